//! The way into one region's fast code, as three functions over a frame that holds the region's parameters:
//! `NAME` is inlined at the site and turns small calls away, `NAME_guard` tests the rest, and `NAME_run` does the work.

use itertools::Itertools;
use uir::{Assumption, Expr, ExprKind, Isa, Param, Stmt, StmtKind};

use crate::folding::{Foldable, foldable_calls};
use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};
use crate::text::{declaration, definition, parameters};
use crate::value::{Kind, float_suffix, scalar_name};

/// The frame's member for the parameter at `position`. The site names it, after the user's macros are defined.
pub fn member(stem: &str, position: usize) -> String {
    format!("{stem}_{position}")
}

/// One parameter, as the functions declare it.
struct Local {
    ty: String,
    name: String,
    member: String,
    param: Param,
}

/// Whether fast code only looks at memory before a last version, which falls back to the region's original.
fn inspects(fast: &[Stmt], original: &[Stmt]) -> bool {
    let Some((Stmt { kind: StmtKind::Version { fallback, .. }, .. }, before)) = fast.split_last() else { return false };
    let stores = uir::any_stmt(before, &|stmt| matches!(stmt.kind, StmtKind::Store(..)));
    fallback == original && !stores && uir::Usage::of(before).changed_outside().next().is_none()
}

impl Printer<'_> {
    /// Defines the frame and the functions. `NAME(frame, same_build)` returns whether the fast code ran.
    /// Only a region with the `same_bits` as the original may take turns with it.
    pub fn region(&mut self, same_bits: bool) {
        let function = self.function;
        let (assumptions, fast, plain): (&[Assumption], &[Stmt], &[Stmt]) = match &function.body[..] {
            [Stmt { kind: StmtKind::Version { assumptions, fast, fallback }, .. }]
                if self.isa_under(assumptions) == Isa::Baseline =>
            {
                self.original = inspects(fast, fallback).then_some(fallback);
                (assumptions, fast, fallback)
            }
            body => (&[], body, body),
        };
        self.prelude.include(Runtime::Region);
        let locals = function.params.iter().enumerate().map(|(at, &param)| self.local(at, param)).collect_vec();
        let stem = self.stem.clone();
        let members = locals.iter().map(|local| match local.param {
            Param::Buffer(_) => format!("    void *{};\n", local.member),
            _ => format!("    {} {};\n", local.ty, local.member),
        });
        let members: String = members.collect();
        self.prelude.functions += &format!("struct {stem} {{\n{members}    char {stem}_end;\n}};\n\n");
        self.prelude.functions += &format!("static struct uir_v1_tally {stem}_tally;\n\n");

        self.run_function(&locals, fast);
        let unpack: String = locals
            .iter()
            .map(|local| format!("{} = uir_frame->{};\n", declaration(&local.ty, &local.name), local.member))
            .collect();
        self.guard_function(&locals, &unpack, assumptions, same_bits);
        self.site_function(&locals, &unpack, assumptions, plain);
    }

    fn local(&mut self, position: usize, param: Param) -> Local {
        let (kind, name) = match param {
            Param::Value(var) | Param::Result(var) => (self.function[var].ty.into(), self.variable_name(var)),
            Param::Buffer(buffer) => (Kind::Pointer(self.function[buffer].element), self.buffer_name(buffer)),
        };
        Local { ty: self.type_name(kind), name, member: member(&self.stem, position), param }
    }

    /// The C compiler honours `restrict` only on parameters, and it is true only once the guard has passed.
    fn run_function(&mut self, locals: &[Local], fast: &[Stmt]) {
        let stem = self.stem.clone();
        let mut body = format!("int uir_outcome = uir_v1_fast;\n{}", self.entry(fast, "return uir_v1_memory;"));
        let mut list = vec![format!("struct {stem} *uir_frame")];
        for Local { ty, name, member, param } in locals {
            list.push(if matches!(param, Param::Buffer(buffer) if self.is_unaliased(*buffer)) {
                format!("{ty}__restrict {name}")
            } else {
                declaration(ty, name)
            });
            if matches!(param, Param::Result(_)) {
                body += &format!("uir_frame->{member} = {name};\n");
            }
        }
        let header = format!("UIR_V1_OUTLINE int {stem}_run({})", parameters(list));
        self.prelude.functions += &definition(&header, &(body + "return uir_outcome;"));
    }

    fn guard_function(&mut self, locals: &[Local], unpack: &str, assumptions: &[Assumption], same_bits: bool) {
        let stem = self.stem.clone();
        let mut body = format!("unsigned long uir_entered = uir_v1_enter();\nint uir_overflow = 0;\n{unpack}");
        let mut tests = self.tests(assumptions);
        if same_bits {
            self.prelude.include(Runtime::Trial);
            self.prelude.functions += &format!("static __thread struct uir_v1_trial {stem}_trial;\n\n");
            let test = format!("(uir_v1_prefers_fast(&{stem}_trial, uir_v1_clock) || uir_v1_get_settings()->force)");
            // The other tests are part of what the fast code costs.
            tests.insert(tests.iter().take_while(|(_, why)| *why == "small").count(), (test, "slower"));
        }
        if self.raises_flags {
            self.prelude.include(Runtime::FloatTraps);
            tests.push(("uir_v1_traps_masked()".into(), "traps"));
        }
        for (test, why) in tests {
            body += &format!("if (!uir_why && !{test}) uir_why = uir_v1_{why};\n");
        }
        let args: String = locals.iter().map(|local| format!(", {}", local.name)).collect();
        body += &format!("if (!uir_why) uir_why = {stem}_run(uir_frame{args});\n");
        body += &format!("return uir_v1_leave(&{stem}_tally, uir_entered, uir_why);");
        let header = format!("UIR_V1_OUTLINE int {stem}_guard(struct {stem} *uir_frame, int uir_why)");
        self.prelude.functions += &definition(&header, &body);
    }

    /// The frame that escapes is a copy, so a small call builds none.
    fn site_function(&mut self, locals: &[Local], unpack: &str, assumptions: &[Assumption], plain: &[Stmt]) {
        let stem = self.stem.clone();
        let mut wanted = vec!["uir_same_build".to_string()];
        for assumption in assumptions {
            let Assumption::Pays(condition) = assumption else { break };
            wanted.push(self.with_overflow(Overflow::Wraps, condition).text);
        }
        let mut body = format!(
            "{unpack}if (UIR_V1_OFTEN(!({})) && UIR_V1_OFTEN(uir_v1_plain())) return 0;\n",
            wanted.join(" && ")
        );
        body += "int uir_why = uir_same_build ? uir_v1_fast : uir_v1_build;\n";
        for call in foldable_calls(self.function, plain) {
            body += &self.folding_test(&call);
        }
        let values: String = locals.iter().map(|local| format!("{}, ", local.name)).collect();
        body += &format!(
            "struct {stem} uir_copy = {{{values}0}};\nif (!{stem}_guard(&uir_copy, uir_why) || uir_why) return 0;\n"
        );
        for local in locals.iter().filter(|local| matches!(local.param, Param::Result(_))) {
            body += &format!("uir_frame->{0} = uir_copy.{0};\n", local.member);
        }
        let header = format!("UIR_V1_SITE int {stem}(struct {stem} *uir_frame, int uir_same_build)");
        self.prelude.functions += &definition(&header, &(body + "return 1;"));
    }

    /// Selects the original where the C compiler knows the parameters of a call, and folds it to other bits.
    fn folding_test(&mut self, call: &Foldable) -> String {
        let (Foldable::Exponent(expr) | Foldable::Call(expr)) = call;
        let mut known = Vec::new();
        expr.walk(&mut |part| known.extend(part.as_var()));
        let known =
            known.into_iter().unique().map(|var| format!("__builtin_constant_p({})", self.variable(var))).join(" && ");
        let mut unordered = expr.clone();
        unordered.rewrite(&mut |part: &mut Expr| {
            if let ExprKind::Call(call) = &mut part.kind {
                call.order.clear();
            }
        });
        let (ty, value) = (scalar_name(expr.ty.scalar), self.with_overflow(Overflow::Wraps, &unordered));
        let differs = match (call, &unordered.kind) {
            (Foldable::Call(_), ExprKind::Call(call)) => {
                let args = call
                    .args
                    .iter()
                    .map(|arg| format!("(volatile {ty}){{{}}}", self.with_overflow(Overflow::Wraps, arg)));
                let args = args.collect_vec().join(", ");
                format!("uir_folded != __builtin_{}{}({args})", call.routine.name, float_suffix(expr.ty.scalar))
            }
            _ => "uir_folded == 2 || uir_folded == -1".into(),
        };
        format!(
            "if ({known}) {{\nint uir_errno = *uir_libc_errno_location();\nvolatile {ty} uir_folded = {};\n\
             if ({differs}) uir_why = uir_v1_constant;\n*(volatile int *)uir_libc_errno_location() = uir_errno;\n}}\n",
            value.bare()
        )
    }
}
