//! Versions: the tests of assumptions, and a function of its own for the code of each instruction set.

use itertools::Itertools;
use uir::{Assumption, BufferId, Expr, Footprint, Isa, Stmt, StmtKind};

use super::Labels;
use super::outline::arguments;
use crate::expr::row_major;
use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};
use crate::text::Code;
use crate::value::Value;

impl Printer<'_> {
    pub(super) fn version(&mut self, assumptions: &[Assumption], fast: &[Stmt], fallback: &[Stmt], code: &mut Code) {
        let isa = self.isa_under(assumptions);
        let tests = self.tests(assumptions).into_iter().map(|(test, _)| test).join(" && ");
        let declares = tests.contains("uir_overflow");
        if declares {
            code.line("{\nint uir_overflow = 0;");
        }
        let opening = format!("if ({}) {{", if tests.is_empty() { "1" } else { &tests });
        if isa == self.scope.isa {
            code.line(opening);
            self.block(fast, &mut Labels::new(), code);
            code.line("} else {");
        } else {
            let (captures, scope) = self.captures(fast, isa, None);
            let purpose = format!("{isa:?}").to_lowercase();
            let name = self.outline(&purpose, &captures, scope, |printer, code| {
                printer.block(fast, &mut Labels::new(), code);
            });
            code.line(format!("#ifdef __x86_64__\n{opening}\n{name}({});\n}} else\n#endif\n{{", arguments(&captures)));
        }
        match self.original == Some(fallback) {
            true if assumptions.iter().all(|each| each.footprints().is_empty()) => {
                code.line("uir_outcome = uir_v1_assumption;")
            }
            true => code.line("uir_outcome = uir_v1_overlap;"),
            false => self.block(fallback, &mut Labels::new(), code),
        }
        code.line(if declares { "}\n}" } else { "}" });
    }

    /// The instruction set of code that runs under these assumptions.
    pub fn isa_under(&self, assumptions: &[Assumption]) -> Isa {
        assumptions.iter().fold(self.scope.isa, |widest, assumption| match assumption {
            Assumption::Isa(isa) => widest.max(*isa),
            _ => widest,
        })
    }

    pub fn with_overflow(&mut self, overflow: Overflow, expr: &Expr) -> Value {
        // The arithmetic of a guard or an estimate is none of the user's.
        let outer = (std::mem::replace(&mut self.overflow, overflow), self.raises_flags);
        let value = self.expr(expr);
        (self.overflow, self.raises_flags) = outer;
        value
    }

    /// Conditions in parentheses, each with the word by which a trace names its failure. They may need an
    /// `int uir_overflow` that is 0. Rows cost most to test, and nothing else rests on them, so they come last.
    pub fn tests(&mut self, assumptions: &[Assumption]) -> Vec<(String, &'static str)> {
        let (rows, others): (Vec<_>, Vec<_>) = assumptions.iter().partition(|each| self.involves_rows(each));
        let why = |assumption: &Assumption| match assumption {
            Assumption::Pays(_) => "small",
            Assumption::Disjoint { .. } | Assumption::Distinct(_) => "overlap",
            Assumption::Holds(_) | Assumption::Isa(_) => "assumption",
        };
        let mut tests = others.into_iter().map(|each| (self.test(each), why(each))).collect_vec();
        tests.extend((!rows.is_empty()).then(|| (self.row_tests(&rows), "overlap")));
        tests
    }

    pub(super) fn test(&mut self, assumption: &Assumption) -> String {
        let text = match assumption {
            Assumption::Distinct(_) => "1".into(),
            Assumption::Isa(isa) => return format!("(uir_v1_get_settings()->isa >= {})", *isa as u8),
            Assumption::Pays(condition) => {
                return format!("({} || uir_v1_get_settings()->force)", self.with_overflow(Overflow::Wraps, condition));
            }
            Assumption::Holds(condition) => self.with_overflow(Overflow::Reported, condition).text,
            Assumption::Disjoint { footprints, unless_same } => {
                let [one, other] = &**footprints;
                self.prelude.include(Runtime::Guard);
                let touched = [one, other].map(|footprint| &footprint.touched);
                let conditional = touched.into_iter().dedup().filter(|touched| touched.as_int() != Some(1));
                let untouched: String = conditional
                    .map(|touched| format!("!{} || ", self.with_overflow(Overflow::Reported, touched)))
                    .collect();
                let same = unless_same.then(|| self.same(one.buffer, other.buffer)).flatten().unwrap_or_default();
                format!("({untouched}{same}uir_v1_apart({}, {}))", self.bytes(one), self.bytes(other))
            }
        };
        if text.contains("uir_overflow") { format!("({text} && !uir_overflow)") } else { format!("({text})") }
    }

    /// The test that two buffers are one, followed by `||`, if they can be.
    pub(super) fn same(&mut self, one: BufferId, other: BufferId) -> Option<String> {
        let (a, b) = (&self.function[one], &self.function[other]);
        if a.element != b.element || a.rank() != b.rank() || a.tables != b.tables {
            return None;
        }
        let extents = a.inner.iter().zip(&b.inner).filter(|(a, b)| a != b);
        let extents: String = extents.map(|(a, b)| format!(" && {} == {}", self.expr(a), self.expr(b))).collect();
        Some(format!("({} == {}{extents}) || ", self.buffer_name(one), self.buffer_name(other)))
    }

    /// Whether a pointer to the buffer may be `restrict`. It may not where fast code accepts another buffer at the
    /// same address, nor where a version inside the region's own tests it, if that one's fallback runs on overlap.
    pub fn is_unaliased(&self, buffer: BufferId) -> bool {
        let top = self.function.body.first();
        // Tables are only read, so two names for one do no harm.
        let is_flat = self.function[buffer].tables == 0;
        !uir::any_stmt(&self.function.body, &|stmt| {
            let StmtKind::Version { assumptions, fallback, .. } = &stmt.kind else { return false };
            let nested = !top.is_some_and(|top| std::ptr::eq(top, stmt)) && self.original != Some(fallback);
            assumptions.iter().any(|assumption| {
                matches!(assumption, Assumption::Disjoint { footprints, unless_same }
                    if (*unless_same && is_flat || nested) && footprints.iter().any(|footprint| footprint.buffer == buffer))
            })
        })
    }

    fn bytes(&mut self, footprint: &Footprint) -> String {
        let buffer = &self.function[footprint.buffer];
        let [first, last] = [&footprint.first, &footprint.last]
            .map(|index| self.with_overflow(Overflow::Reported, &row_major(buffer, index)));
        let name = self.buffer_name(footprint.buffer);
        format!("uir_v1_elements(&uir_overflow, {name}, sizeof *{name}, {}, {})", first.bare(), last.bare())
    }
}
