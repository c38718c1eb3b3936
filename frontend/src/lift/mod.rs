//! Lifts one loop statement of the typed tree to a plain UIR function.
//!
//! Lifting an expression appends its side effects to the current block and returns the pure rest. Loops are first
//! lifted piece by piece and then recognised as counted. What the loop takes from outside becomes parameters last.

mod bind;
mod branch;
mod call;
mod cast;
mod counted;
mod elements;
mod expr;
mod heap;
mod leave;
mod local;
mod memory;
mod outside;
mod place;
mod prune;
mod reach;
mod rotate;
mod rows;
mod stmt;
mod structure;

use std::collections::{BTreeSet, HashMap};

use uir::{Block, Expr, LabelId, Span, Stmt, StmtKind, VarId};

use crate::semantic::tree::{self, SymbolId};
use crate::semantic::types::Type;
use crate::semantic::{Function, Program, Symbol};
use crate::syntax::LoopSyntax;
use crate::text::{Name, Tokens};
use crate::{Obstacle, Unit, refuse};
use outside::Outside;
use place::{Place, PointerVariable};

/// The most statements and expressions in one region, with its helpers.
const MAX_SIZE: usize = 20_000;
/// The deepest nesting of blocks in the result, which later stages walk recursively.
const MAX_NESTING: usize = 100;
/// Formulas are put into one another, so their size is capped.
const MAX_FORMULA: usize = 64;
const MAX_ATTEMPTS: usize = 64;

type Result<T> = std::result::Result<T, Obstacle>;

pub struct Lifted {
    pub function: uir::Function,
    pub arguments: Vec<String>,
    /// The positions of the arguments that are the addresses of pointers, for results.
    pub pointers: Vec<usize>,
    /// The positions of the results that other code can reach.
    pub shared: Vec<usize>,
    /// Of those whose values before the loop do not matter.
    pub fresh: Vec<usize>,
    pub jumps: Vec<(usize, uir::site::Jump)>,
    pub checks: Vec<String>,
    /// The variables from outside that the loop names.
    pub names: BTreeSet<Name>,
    /// Those that it changes and does not hand back.
    pub discarded: BTreeSet<Name>,
    /// The initial values that stand in for variables.
    pub initializers: Vec<Tokens>,
}

/// The region's function, or one call of a helper.
struct Frame<'a> {
    function: &'a Function,
    variables: HashMap<SymbolId, Place>,
    /// The parameters that keep a literal argument.
    literals: HashMap<SymbolId, Expr>,
    breaks: Vec<LabelId>,
    continues: Vec<LabelId>,
    /// How many `switch` statements are open.
    switches: usize,
    /// The first token of the call.
    call: usize,
    /// The labels that lie ahead in the enclosing blocks.
    labels: HashMap<Name, LabelId>,
    /// Where a helper's `return` goes, and what it sets.
    result: Option<(LabelId, Option<(Place, Type)>)>,
    /// Stands for code that is not in the user's file.
    span: Span,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, span: Span) -> Self {
        let (variables, literals, labels) = Default::default();
        Self {
            function,
            variables,
            literals,
            breaks: vec![],
            continues: vec![],
            switches: 0,
            call: 0,
            labels,
            result: None,
            span,
        }
    }
}

/// What one attempt at a region finds out too late, and the next knows from the start.
#[derive(Clone, Default, PartialEq)]
struct Lessons {
    /// The tables from which the loop picks pointers as it runs.
    tables: BTreeSet<String>,
    /// The objects that may not be there before the loop.
    doubtful: BTreeSet<String>,
    /// The arrays that the loop writes, and of which it also reads fixed elements.
    written: BTreeSet<String>,
    /// Whether the loop may hand pointers round among their variables.
    rotates: bool,
    /// The pointer variables that it changes in other ways.
    moving: BTreeSet<SymbolId>,
    /// Whether a `return` or `goto` out of the loop is lifted.
    leaves: bool,
    /// The branches that are assumed never to run.
    skipped: Vec<Tokens>,
}

struct Lifter<'a> {
    unit: &'a Unit,
    program: &'a Program,
    syntax: &'a LoopSyntax,
    region: &'a tree::Loop,
    function: uir::Function,
    block: Block,
    frame: Frame<'a>,
    /// Outermost first.
    callers: Vec<Frame<'a>>,
    pointers: Vec<PointerVariable>,
    locals: Vec<local::Local>,
    /// The arrays that stand for `static const` ones. Filling them is too slow, so they must become variables.
    statics: Vec<(String, Tokens)>,
    rotation: rotate::Rotation,
    outside: Outside,
    /// How many of the stores stand for `memcpy` and its kin.
    copies: usize,
    size: usize,
    /// The variables that take values from the elements of arrays.
    loaded: BTreeSet<VarId>,
    /// Those that keep a value which is known before the loop, with that value.
    settled: HashMap<VarId, Expr>,
    departures: leave::Departures,
    lessons: Lessons,
}

pub fn region(unit: &Unit, syntax: &LoopSyntax, function: &Function) -> Result<Lifted> {
    let Some(region) = function.loops.get(&syntax.header.start) else {
        return refuse("it is inside an expression that is not supported", syntax.header);
    };
    if function.is_external_inline {
        return refuse("the function is `inline` without being `static`", syntax.header);
    }
    let span = unit.text.span(syntax.header).unwrap_or_default();
    let mut lessons = Lessons::default();
    for _ in 0..MAX_ATTEMPTS {
        let mut lifter = Lifter {
            unit,
            program: &unit.program,
            syntax,
            region,
            function: uir::Function::default(),
            block: vec![],
            frame: Frame::new(function, span),
            callers: vec![],
            pointers: vec![],
            locals: vec![],
            statics: vec![],
            rotation: rotate::Rotation::default(),
            outside: Outside::default(),
            copies: 0,
            size: 0,
            loaded: BTreeSet::new(),
            settled: HashMap::new(),
            departures: leave::Departures::default(),
            lessons: lessons.clone(),
        };
        lifter.admit(function, region.at)?;
        let lifted = lifter.outermost_loop().and_then(|()| lifter.bind());
        lifter.lessons.leaves |= lifter.departures.is_wanted && lifter.lessons == lessons;
        if lifter.lessons == lessons {
            return lifted;
        }
        lessons = lifter.lessons;
    }
    refuse(
        format!("it has more than the limit of {MAX_ATTEMPTS} checks and pointers that need special care"),
        syntax.header,
    )
}

fn nesting(block: &[Stmt]) -> usize {
    block.iter().flat_map(Stmt::blocks).map(|inner| 1 + nesting(inner)).max().unwrap_or(0)
}

impl<'a> Lifter<'a> {
    fn outermost_loop(&mut self) -> Result<()> {
        let header = self.syntax.header;
        self.statements(&self.region.init)?;
        let mut block = self.rotating_loop()?;
        if let Some(label) = self.departures.label {
            block = vec![Stmt::new(StmtKind::Labelled(label, block), self.frame.span)];
        }
        self.block.append(&mut block);
        if nesting(&self.block) > MAX_NESTING {
            return refuse(format!("its branches nest deeper than the limit of {MAX_NESTING}"), header);
        } else if self.only_copies() {
            return refuse("it only copies or fills memory, which the C library does well", header);
        }
        self.note_written_settings();
        self.elements_to_variables();
        let left = uir::written(&self.block);
        match self.statics.iter().find(|(name, _)| left.iter().any(|buffer| self.function[*buffer].name == *name)) {
            Some((name, at)) => refuse(format!("`{name}` is declared `static` inside it"), *at),
            None => Ok(()),
        }
    }

    /// Refuses what the checker found in part of a function.
    fn admit(&self, function: &Function, part: Tokens) -> Result<()> {
        match (&function.restriction, function.hazards.iter().find(|hazard| part.contains(hazard.at.start))) {
            (Some(reason), _) => refuse(reason, self.syntax.header),
            (_, Some(hazard)) => Err(hazard.clone()),
            _ => Ok(()),
        }
    }

    fn spend(&mut self) -> Result<()> {
        self.size += 1;
        match self.size {
            0..=MAX_SIZE => Ok(()),
            _ => refuse(format!("it is larger than the limit of {MAX_SIZE} operations"), self.syntax.header),
        }
    }

    fn symbol(&self, symbol: SymbolId) -> &'a Symbol {
        &self.program.symbols[symbol]
    }

    /// The function that the region is in.
    fn home(&self) -> &'a Function {
        self.callers.first().unwrap_or(&self.frame).function
    }

    fn span(&self, at: Tokens) -> Span {
        self.unit.text.span(at).unwrap_or(self.frame.span)
    }

    fn emit(&mut self, kind: StmtKind, at: Tokens) {
        if let StmtKind::Let(var, value) | StmtKind::Assign(var, value) = &kind
            && self.is_data(value)
        {
            self.loaded.insert(*var);
        }
        self.block.push(Stmt::new(kind, self.span(at)));
    }

    /// Whether a value comes from the elements of arrays, so that no guard can test it beforehand.
    fn is_data(&self, value: &Expr) -> bool {
        value.any(&|part| match &part.kind {
            uir::ExprKind::Load(access) => access.index.iter().any(|subscript| subscript.as_int().is_none()),
            uir::ExprKind::Var(var) => self.loaded.contains(var),
            _ => part.ty.scalar.is_float(),
        })
    }

    /// Whether a value looks the same all through the region, so that a guard can test it.
    fn is_setting(&self, value: &Expr) -> bool {
        let is_fixed = |var| {
            let outer = self.outside.scalars.iter().find(|each| each.var == var);
            self.settled.contains_key(&var)
                || outer.is_some_and(|each| each.root.symbol.is_none_or(|id| !self.is_changed(id)))
        };
        !self.is_data(value) && !value.any(&|part| part.as_var().is_some_and(|var| !is_fixed(var)))
    }

    /// A value in terms of what comes from outside, as far as variables only pass that on.
    fn resolved(&self, value: Expr) -> Expr {
        let mut resolved = value.clone();
        resolved
            .rewrite(&mut |part| *part = part.as_var().and_then(|var| self.settled.get(&var)).unwrap_or(part).clone());
        let mut nodes = 0;
        resolved.walk(&mut |_| nodes += 1);
        if nodes <= MAX_FORMULA { resolved } else { value }
    }

    /// Collects the statements that some lifting emits.
    fn capture<T>(&mut self, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Block, T)> {
        let outer = std::mem::take(&mut self.block);
        let result = lift(self)?;
        Ok((std::mem::replace(&mut self.block, outer), result))
    }

    fn declare(&mut self, name: &str, value: Expr, at: Tokens) -> VarId {
        let var = self.function.add_variable(name, value.ty);
        self.emit(StmtKind::Let(var, value), at);
        var
    }

    /// The value as it is now, whatever later statements change.
    fn freeze(&mut self, name: &str, value: Expr, at: Tokens) -> Expr {
        if expr::is_literal(&value) {
            return value;
        }
        let var = self.declare(name, value, at);
        self.function.read(var)
    }
}
