//! Thread loops. The body becomes a function over a range of iterations, which the caller either calls directly or
//! hands to `uir_parallel_for` in chunks, through a context struct.

use itertools::Itertools;
use uir::{Assumption, Block, Expr, For, Isa, Scalar, Stmt, StmtKind};

use super::Labels;
use super::outline::{Capture, Role, arguments};
use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};
use crate::text::{Code, declaration};
use crate::value::Value;

const BOUNDS: [&str; 2] = ["uir_first", "uir_end"];

impl Printer<'_> {
    /// A loop without an estimate of its `work` always forks.
    pub(super) fn thread_loop(&mut self, each: &For, work: Option<&Expr>, code: &mut Code) {
        self.prelude.include(Runtime::Fork);
        let (body, params) = self.range_function("body", each, self.scope.isa);
        let captures = &params[BOUNDS.len()..];
        let chunk = self.chunk_function(&body, captures);

        let (first, end) = (self.expr(&each.start), self.expr(&each.end));
        let range = format!("uir_first, uir_end, {}", Value::int(each.step.into(), Scalar::I64));
        let work = work.map_or("1e9".into(), |work| self.with_overflow(Overflow::Wraps, work).bare().to_string());
        code.line(format!("{{\nlong uir_first = {}, uir_end = {};", first.bare(), end.bare()));
        code.line(format!("int uir_chunks = uir_v1_count_chunks({range}, {work});\nif (uir_chunks) {{"));
        code.line(format!("struct {chunk} uir_context = {{{{0}}, {}}};", arguments(captures)));
        code.line(format!("uir_v1_run_chunks(&uir_context.uir_fork, {chunk}, uir_chunks, {range});\n}} else {{"));
        if captures.iter().any(|capture| capture.role == Role::Memory) {
            code.line("char *uir_memory = (char *)uir_v1_slot(uir_scratch, 0) + uir_v1_line;");
        }
        code.line(format!("{body}({});\n}}\n}}", arguments(&params)));
    }

    /// Defines a function that runs a range of a loop's iterations. Returns its name and parameters.
    fn range_function(&mut self, purpose: &str, each: &For, isa: Isa) -> (String, Vec<Capture>) {
        let (captures, scope) = self.captures(&each.body, isa, Some(each.var));
        let mut params = Vec::from(BOUNDS.map(|name| Capture::new("long", name, Role::Value)));
        params.extend(captures);
        (self.outline(purpose, &params, scope, |printer, code| printer.range(each, code)), params)
    }

    /// The choice of an instruction set for the whole body is made once, and not in each iteration.
    fn range(&mut self, each: &For, code: &mut Code) {
        if let [Stmt { kind: StmtKind::Version { assumptions, fast, fallback }, .. }] = &each.body[..]
            && let [test @ Assumption::Isa(isa)] = &assumptions[..]
            && *isa > self.scope.isa
        {
            let over = |body: &Block| For { body: body.clone(), ..each.clone() };
            let (name, params) = self.range_function(&format!("{isa:?}").to_lowercase(), &over(fast), *isa);
            code.line(format!("#ifdef __x86_64__\nif {} {{", self.test(test)));
            code.line(format!("{name}({});\n}} else\n#endif\n{{", arguments(&params)));
            self.range(&over(fallback), code);
            return code.line("}");
        }
        let [first, end] = BOUNDS.map(|name| Value::new(name, Scalar::I64));
        self.counted_loop(each, &first, &end, &mut Labels::new(), code);
    }

    /// Defines the context and the function that `uir_parallel_for` calls, and returns the name of both.
    fn chunk_function(&mut self, body: &str, captures: &[Capture]) -> String {
        let name = self.prelude.unique(&format!("{body}_chunk"));
        let fields = captures.iter().map(|capture| format!("    {};\n", declaration(&capture.ty, &capture.name)));
        let fields: String = fields.collect();
        self.prelude.functions += &format!("struct {name} {{\n    struct uir_v1_fork uir_fork;\n{fields}}};\n\n");

        const LOCK: &str = "&uir_context->uir_fork.lock_";
        let (mut before, mut merges, mut after) = (String::new(), String::new(), String::new());
        let mut args = vec!["uir_chunk.first_".to_string(), "uir_chunk.end_".into()];
        for capture in captures {
            let field = format!("uir_context->{}", capture.name);
            args.push(match capture.role {
                Role::Reduced(var, op) => {
                    let ty = self.function[var].ty;
                    let identity = op.identity(ty.scalar).expect("a reduction's operator has an identity");
                    let identity = self.broadcast(&Value::int(identity, ty.scalar), ty.lanes);
                    let own = Value::new(self.variable_name(var), identity.kind);
                    before += &format!("{} {own} = {};\n", self.type_name(own.kind), identity.bare());
                    let merged = self.binary(op, &Value::new(format!("(*{field})"), own.kind), &own);
                    merges += &format!("*{field} = {};\n", merged.bare());
                    format!("&{own}")
                }
                Role::Errors => {
                    before += "struct uir_v1_errors uir_errors[1];\nuir_v1_open_errors(uir_errors);\n";
                    after += &format!("uir_v1_merge_errors({field}, uir_errors, {LOCK});\n");
                    capture.name.clone()
                }
                Role::Memory => {
                    before += "char *uir_memory = uir_v1_claim(uir_context->uir_scratch);\n";
                    after += "uir_v1_unclaim(uir_memory);\n";
                    capture.name.clone()
                }
                Role::Value | Role::Buffer | Role::Copied(_) => field,
            });
        }
        if !merges.is_empty() {
            merges = format!("uir_v1_lock({LOCK});\n{merges}uir_v1_unlock({LOCK});\n");
        }
        let text = format!(
            "struct {name} *uir_context = uir_argument;\n\
             struct uir_v1_chunk uir_chunk = uir_v1_begin_chunk(&uir_context->uir_fork, uir_index);\n\
             {before}{body}({});\n{after}{merges}uir_v1_end_chunk(&uir_context->uir_fork, uir_chunk);",
            args.iter().join(", ")
        );
        self.define(&name, "int uir_index, void *uir_argument", &text);
        name
    }
}
