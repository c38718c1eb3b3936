//! Operations that widen their lanes as they go, so that the wide operands never exist.

use itertools::Itertools;
use uir::{BinaryOp, Expr, ExprKind, Isa, Scalar, Type};

use crate::printer::Printer;
use crate::value::{Value, as_integers, padded_lanes, scalar_name, size};

/// What a conversion converts.
fn narrow(expr: &Expr) -> Option<&Expr> {
    if let ExprKind::Cast { value, .. } = &expr.kind {
        Some(&**value).filter(|value| value.ty.scalar.is_integer())
    } else {
        None
    }
}

/// The operands of `max(a, b) - min(a, b)`.
fn distance(expr: &Expr) -> Option<[&Expr; 2]> {
    let ExprKind::Binary { op: BinaryOp::Sub, left, right, .. } = &expr.kind else { return None };
    let ExprKind::Binary { op: BinaryOp::Max, left: a, right: b, .. } = &left.kind else { return None };
    (**right == Expr::binary(BinaryOp::Min, *a.clone(), *b.clone())).then_some([a, b])
}

impl Printer<'_> {
    /// The sums of runs of `terms`, if they are widened values or products whose sums take as many bytes as they do.
    pub fn widening_sums(&mut self, terms: &Expr, to: Type) -> Option<Value> {
        let in_place = |value: &&Expr| size(value.ty) == size(to) && self.fits(to);
        if let ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } = &terms.kind {
            let factor = |expr| narrow(expr).filter(in_place).filter(|value| value.ty.scalar == Scalar::I16);
            let factors = [factor(left).filter(|_| to.scalar == Scalar::I32)?, factor(right)?];
            let factors = self.exprs(factors);
            return Some(self.add_runs("pmaddwd", "short", &factors, to, |a, b| format!("(unsigned)({a} * {b})")));
        }
        let value = narrow(terms).filter(in_place)?;
        if value.ty.scalar == Scalar::U8 && to.scalar.bytes() == 8 {
            let zero = Expr::zero(value.ty);
            let operands = self.exprs(distance(value).unwrap_or([value, &zero]));
            return Some(self.add_runs("psadbw", "char", &operands, to, |a, b| format!("__builtin_abs({a} - {b})")));
        }
        (value.ty.lanes == 2 * to.lanes).then(|| {
            let (half, value) = (4 * i128::from(to.scalar.bytes()), self.expr(value));
            self.compose("add_halves", to, &[value], |printer, params| {
                let both = printer.reinterpret(&params[0], as_integers(to, params[0].ty().scalar.is_signed()));
                let raised = printer.shift_by_constant(BinaryOp::Shl, &both, half);
                let [low, high] = [raised, both].map(|lanes| printer.shift_by_constant(BinaryOp::Shr, &lanes, half));
                let sums = printer.binary(BinaryOp::Add, &low, &high);
                printer.reinterpret(&sums, to)
            })
        })
    }

    /// An x86 instruction that adds runs of `term`. Its builtin for SSE2 takes vectors of `element`.
    fn add_runs(
        &mut self,
        mnemonic: &str,
        element: &str,
        args: &[Value; 2],
        to: Type,
        term: fn(&str, &str) -> String,
    ) -> Value {
        if self.scope.isa != Isa::Baseline {
            return self.instruction(&format!("v{mnemonic} %2, %1, %0"), to, args);
        }
        self.apply(mnemonic, to, args, |printer, params| {
            let (a, b, run) = (&params[0], &params[1], params[0].ty().lanes / to.lanes);
            let portable = printer.build(to, |_, lane| {
                let terms = (lane * run..(lane + 1) * run).map(|at| term(&format!("{a}[{at}]"), &format!("{b}[{at}]")));
                format!("({})({})", scalar_name(to.scalar), terms.format(" + "))
            });
            format!(
                "#ifdef __x86_64__\ntypedef {element} v_ __attribute__((__vector_size__(16)));\n\
                 return ({})__builtin_ia32_{mnemonic}128((v_){a}, (v_){b});\n#else\nreturn {portable};\n#endif",
                printer.type_name(to)
            )
        })
    }

    /// Puts one narrow element in each lane of `to`, given its byte offset in two registers laid end to end. One
    /// shuffle fetches the word that holds it, and another moves bytes within words.
    pub fn spread(&mut self, registers: [&Value; 2], offsets: &[u32], element: Scalar, to: Type) -> Value {
        let (word, bytes) = (to.scalar.bytes(), element.bytes());
        let [low, high] = registers.map(|register| self.reinterpret(register, as_integers(to, false)));
        let words = self.pick(&low, &high, offsets.iter().map(|offset| offset / word));
        let raw = Type { scalar: Scalar::U8, lanes: word * padded_lanes(to) };
        // A signed element goes to the top of its word, from where a shift extends it.
        let padding = if element.is_signed() { word - bytes } else { 0 };
        let control = self.build(raw, |_, at| match (at % word).checked_sub(padding).filter(|byte| *byte < bytes) {
            Some(byte) => ((at - at % word + offsets[(at / word) as usize] % word + byte) % 16).to_string(),
            None => "128".into(),
        });
        let placed = self.instruction("vpshufb %2, %1, %0", as_integers(to, true), &[words, control]);
        let extended = self.shift_by_constant(BinaryOp::Shr, &placed, (8 * padding).into());
        self.reinterpret(&extended, to)
    }
}
