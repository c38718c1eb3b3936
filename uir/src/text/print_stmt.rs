//! Prints functions and statements. It also takes ill-formed ones, since messages about them quote it.

use super::lexer::Name;
use crate::{
    Assumption, Axis, Buffer, BufferId, Expr, Footprint, For, Function, Held, LoopId, Origin, Param, Scalar, Stmt,
    StmtKind, VarId, each_stmt,
};
use itertools::Itertools;
use std::collections::HashMap;

pub struct Printer<'a> {
    function: &'a Function,
    /// Whether to print spans and the numbering.
    pub complete: bool,
    variables: Vec<String>,
    buffers: Vec<String>,
    out: String,
}

impl<'a> Printer<'a> {
    pub fn new(function: &'a Function, complete: bool) -> Self {
        let mut copies = HashMap::new();
        let mut unique = |text: &'a String| {
            let copy = *copies.entry(text).and_modify(|copy| *copy += 1).or_insert(1);
            Name { text: text.clone(), copy }.to_string()
        };
        let variables = function.variables.iter().map(|variable| unique(&variable.name)).collect();
        let buffers = function.buffers.iter().map(|buffer| unique(&buffer.name)).collect();
        Self { function, complete, variables, buffers, out: String::new() }
    }

    pub fn finish(mut self) -> String {
        let function = self.function;
        let params = function.params.iter().map(|param| match *param {
            Param::Value(var) => self.declare_variable(var),
            Param::Result(var) => format!("result {}", self.declare_variable(var)),
            Param::Buffer(buffer) => self.declare_buffer(buffer, None),
        });
        let name = Name { text: function.name.clone(), copy: 1 };
        let numbering = if self.complete { self.numbering() } else { String::new() };
        self.out = format!("function {name}({}){numbering} {{\n", wrapped(params.collect()));
        self.block(&function.body, 1);
        self.out + "}\n"
    }

    /// The clauses that number variables, buffers and labels, where the order of the declarations does not.
    fn numbering(&self) -> String {
        let function = self.function;
        let (mut variables, mut buffers, mut labels) = (Vec::new(), Vec::new(), 0);
        for param in &function.params {
            match *param {
                Param::Value(var) | Param::Result(var) => variables.push(var.0),
                Param::Buffer(buffer) => buffers.push(buffer.0),
            }
        }
        each_stmt(&function.body, &mut |stmt| match stmt.kind {
            StmtKind::Let(var, _) | StmtKind::For(For { var, .. }) => variables.push(var.0),
            StmtKind::Allocate { buffer, .. } => buffers.push(buffer.0),
            StmtKind::Version { ref assumptions, .. } => {
                let footprints = assumptions.iter().flat_map(Assumption::footprints);
                variables.extend(footprints.flat_map(|footprint| &footprint.counters).map(|counter| counter.0));
            }
            StmtKind::Labelled(label, _) => labels = labels.max(label.0.saturating_add(1)),
            _ => {}
        });
        let mut text = table("variables", &variables, &self.variables, |id| self.declare_variable(VarId(id)));
        text += &table("buffers", &buffers, &self.buffers, |id| self.declare_buffer(BufferId(id), None));
        if labels != function.labels {
            text += &format!("\nlabels({})", function.labels);
        }
        text
    }

    pub fn variable(&self, var: VarId) -> String {
        self.variables.get(var.0 as usize).cloned().unwrap_or_else(|| format!("<variable {}>", var.0))
    }

    pub fn buffer(&self, buffer: BufferId) -> String {
        self.buffers.get(buffer.0 as usize).cloned().unwrap_or_else(|| format!("<buffer {}>", buffer.0))
    }

    fn declare_variable(&self, var: VarId) -> String {
        let ty = self.function.variables.get(var.0 as usize).map(|variable| format!(": {}", variable.ty));
        self.variable(var) + &ty.unwrap_or_default()
    }

    /// `rows` is given in an allocation.
    fn declare_buffer(&self, buffer: BufferId, rows: Option<&Expr>) -> String {
        let name = self.buffer(buffer);
        let Some(Buffer { element, tables, inner, origin, held, structs, .. }) =
            self.function.buffers.get(buffer.0 as usize)
        else {
            return name;
        };
        let implied = if rows.is_some() { Origin::Local } else { Origin::Pointer };
        let origin = if *origin == implied { String::new() } else { format!("{origin} ") };
        let rows = rows.map(|rows| self.expr(rows)).unwrap_or_default();
        let inner = inner.iter().map(|extent| format!("[{}]", self.expr(extent))).join("");
        let held =
            held.map(|Held { bytes, written }| format!(" held({bytes}{})", if written { ", written" } else { "" }));
        let structs = structs.map(|number| format!(" structs({number})")).unwrap_or_default();
        format!(
            "{name}: {origin}{element}{}[{rows}]{inner}{}{structs}",
            "[*]".repeat(*tables),
            held.unwrap_or_default()
        )
    }

    fn line(&mut self, depth: usize, text: &str) {
        for line in text.lines() {
            self.out += &format!("{}{line}\n", "  ".repeat(depth));
        }
    }

    fn block(&mut self, block: &[Stmt], depth: usize) {
        for stmt in block {
            let blocks = stmt.blocks();
            let end = if blocks.is_empty() { ";" } else { " {" };
            self.line(depth, &format!("{}{end}{}", self.head(stmt), self.span(" ", stmt.span)));
            let [first, rest @ ..] = &blocks[..] else { continue };
            self.block(first, depth + 1);
            for other in rest.iter().filter(|other| !other.is_empty()) {
                self.line(depth, "} else {");
                self.block(other, depth + 1);
            }
            self.line(depth, "}");
        }
    }

    /// A statement up to its semicolon or first brace.
    pub fn head(&self, stmt: &Stmt) -> String {
        let value = |value: &Expr| self.expr_as(value, value.ty.scalar);
        match &stmt.kind {
            StmtKind::Let(var, init) => format!("let {} = {}", self.declare_variable(*var), value(init)),
            StmtKind::Assign(var, new) => format!("{} = {}", self.variable(*var), value(new)),
            StmtKind::Reduce(var, op, term) => format!("reduce({op}, {}, {})", self.variable(*var), value(term)),
            StmtKind::Store(access, new) => format!("{} = {}", self.access(access), value(new)),
            StmtKind::Prefetch(access) => format!("prefetch {}", self.access(access)),
            StmtKind::Allocate { buffer, rows, cleared } => {
                let flag = if *cleared { "" } else { " uncleared" };
                format!("allocate {}{flag}", self.declare_buffer(*buffer, Some(rows)))
            }
            StmtKind::If(condition, ..) => format!("if {}", self.expr(condition)),
            StmtKind::For(each) => self.counted(each),
            StmtKind::While { condition, source, .. } => format!("while {}{}", self.expr(condition), origin(*source)),
            StmtKind::Labelled(label, _) => format!("label {}", label.0),
            StmtKind::Exit(label) => format!("exit {}", label.0),
            StmtKind::Assume(condition) => format!("assume {}", self.expr(condition)),
            StmtKind::Version { assumptions, .. } => {
                format!("version({})", wrapped(assumptions.iter().map(|each| self.assumption(each)).collect()))
            }
        }
    }

    fn counted(&self, For { var, start, end, step, axis, source, .. }: &For) -> String {
        let is_index = self.function.variables.get(var.0 as usize).is_some_and(|each| each.ty == Scalar::I64.into());
        let counter = if is_index { self.variable(*var) } else { self.declare_variable(*var) };
        let step = if *step == 1 { String::new() } else { format!(" step {step}") };
        let axis = match axis {
            Axis::Loop => String::new(),
            Axis::Unroll(rows) => format!(" unroll({rows})"),
            Axis::Vector { limit: None } => " vector".into(),
            Axis::Vector { limit: Some(limit) } => format!(" vector({limit})"),
            Axis::Thread { work } => format!(" thread({})", self.expr_as(work, Scalar::F64)),
            Axis::Global => " global".into(),
            Axis::Local => " local".into(),
        };
        format!("for {counter} in {} .. {}{step}{axis}{}", self.expr(start), self.expr(end), origin(*source))
    }

    fn assumption(&self, assumption: &Assumption) -> String {
        match assumption {
            Assumption::Holds(condition) => format!("holds({})", self.expr(condition)),
            Assumption::Disjoint { footprints, unless_same } => {
                let [a, b] = footprints.each_ref().map(|footprint| self.footprint(footprint));
                format!("disjoint{}({a}, {b})", if *unless_same { "_or_same" } else { "" })
            }
            Assumption::Distinct(footprint) => format!("distinct({})", self.footprint(footprint)),
            Assumption::Pays(condition) => format!("pays({})", self.expr(condition)),
            Assumption::Isa(isa) => format!("isa({isa})"),
        }
    }

    fn footprint(&self, Footprint { buffer, counters, touched, first, last }: &Footprint) -> String {
        let touched =
            if *touched == Expr::boolean(true) { String::new() } else { format!(" if {}", self.expr(touched)) };
        let counters: String = counters.iter().map(|counter| format!("for {}: ", self.variable(*counter))).collect();
        format!("{counters}{}[{} .. {}{touched}]", self.buffer(*buffer), self.list(first), self.list(last))
    }
}

fn origin(source: Option<LoopId>) -> String {
    source.map(|id| format!(" source {}", id.0)).unwrap_or_default()
}

/// Lists `names` in order, unless `declared` has them so. One that nothing else declares is declared here.
fn table(keyword: &str, declared: &[u32], names: &[String], declare: impl Fn(u32) -> String) -> String {
    if declared.iter().copied().unique().eq(0..names.len() as u32) {
        return String::new();
    }
    let mut entries =
        (0..).zip(names).map(|(id, name)| if declared.contains(&id) { name.clone() } else { declare(id) });
    format!("\n{keyword}({})", entries.join(", "))
}

/// A list on one line if it is short, else one item a line.
fn wrapped(items: Vec<String>) -> String {
    let line = items.join(", ");
    if line.len() <= 90 { line } else { format!("\n  {}\n", items.join(",\n  ")) }
}
