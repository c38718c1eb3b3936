//! Counting the lanes of a mask, and moving the active ones to or from neighbouring places in memory.

use uir::{Access, BinaryOp, Expr, ExprKind, Scalar, Type};

use super::subscript::Linear;
use crate::printer::Printer;
use crate::value::{Kind, Value, integer, lane_letters, padded_lanes};

/// Whether each active lane's element follows that of the active lane before it.
pub fn is_packed(access: &Access, linear: &Linear) -> bool {
    let [(Expr { kind: ExprKind::Rank(mask), .. }, scale)] = &linear.vectors[..] else { return false };
    scale.as_int() == Some(1) && linear.stride.as_int() == Some(0) && access.mask.as_ref() == Some(mask)
}

impl Printer<'_> {
    pub fn rank(&mut self, mask: &Value, ty: Type) -> Value {
        self.apply("rank", ty, std::slice::from_ref(mask), |printer, params| {
            let (sums, zero) = (Value::new("r_", ty), printer.number(0, ty));
            let ones = printer.convert(&params[0], ty.scalar);
            let mut body = format!("{} r_ = {ones};\n", printer.type_name(ty));
            for by in (0..ty.lanes.ilog2()).map(|step| 1 << step) {
                let picks: Vec<_> = (ty.lanes - by..2 * ty.lanes - by).collect();
                body += &format!("r_ += {};\n", printer.shuffle(&zero, &sums, &picks));
            }
            format!("{body}return r_ - {ones};")
        })
    }

    /// The folds that only count the lanes of a mask, or find its first or last.
    pub fn fold_of_mask(&mut self, op: BinaryOp, vector: &Expr) -> Option<Value> {
        let (lanes, scalar) = (vector.ty.lanes, vector.ty.scalar);
        let numbers = Expr::ramp(Expr::int(0, scalar), Expr::int(1, scalar), lanes);
        let is_all = |vector: &Expr, number: i128| *vector == Expr::int(number, scalar).broadcast(lanes);
        let (mask, text) = match (op, &vector.kind) {
            _ if !scalar.is_signed() => return None,
            (BinaryOp::Add, ExprKind::Cast { value, .. }) if value.ty.scalar == Scalar::Bool => {
                (value, "__builtin_popcountl(a_)".into())
            }
            (BinaryOp::Min, ExprKind::Select(mask, own, none)) if **own == numbers && is_all(none, lanes.into()) => {
                (mask, format!("a_ ? __builtin_ctzl(a_) : {lanes}"))
            }
            (BinaryOp::Max, ExprKind::Select(mask, own, none)) if **own == numbers && is_all(none, -1) => {
                (mask, "a_ ? 63 - __builtin_clzl(a_) : -1".into())
            }
            _ => return None,
        };
        let mask = self.expr(mask);
        let bits = self.mask_bits(&mask);
        Some(self.apply(&format!("lanes {text}"), scalar, &[bits], |_, _| format!("return {text};")))
    }

    pub fn store_packed(&mut self, base: &Value, value: &Value, mask: &Value) -> Value {
        let ty = value.ty();
        self.apply("store_packed", Kind::Void, &[base.clone(), value.clone(), mask.clone()], |printer, params| {
            let (base, value, mask) = (&params[0], &params[1], &params[2]);
            if let Some(wide) = printer.packing_type(ty) {
                let (packed, first) = (printer.repack("compress", value, mask, wide), printer.as_many_first(mask));
                return format!("{};", printer.store_run(base, &packed, Some(&first)));
            }
            let whole = printer.store_run(base, value, None);
            printer.store_some(mask, &format!("{whole};"), &format!("*{base}++ = {value}[lane_];"))
        })
    }

    pub fn load_packed(&mut self, base: &Value, ty: Type, mask: &Value) -> Value {
        self.apply("load_packed", ty, &[base.clone(), mask.clone()], |printer, params| {
            let (base, mask) = (&params[0], &params[1]);
            if let Some(wide) = printer.packing_type(ty) {
                let first = printer.as_many_first(mask);
                let packed = printer.load_run(base, ty, Some(&first));
                return format!("return {};", printer.repack("expand", &packed, mask, wide));
            }
            let whole = printer.load_run(base, ty, None);
            printer.load_some(mask, &whole, &format!("*{base}++"))
        })
    }

    /// The lanes in which an instruction can pack those of `ty`.
    fn packing_type(&self, ty: Type) -> Option<Type> {
        let wide = if ty.scalar.bytes() < 4 { ty.with_scalar(integer(4, false)) } else { ty };
        (self.has_avx512_for(wide) && padded_lanes(wide) == wide.lanes).then_some(wide)
    }

    fn repack(&mut self, mnemonic: &str, value: &Value, mask: &Value, wide: Type) -> Value {
        let prefix = if wide.scalar.is_float() { "v" } else { "vp" };
        let template = format!("{prefix}{mnemonic}{} %1, %0%{{%2%}}%{{z%}}", lane_letters(wide.scalar));
        let widened = self.convert(value, wide.scalar);
        let moved = self.instruction(&template, wide, &[widened, mask.clone()]);
        self.convert(&moved, value.ty().scalar)
    }

    /// A mask register with as many lanes on, all at the start.
    fn as_many_first(&mut self, mask: &Value) -> Value {
        Value::new(format!("((1u << __builtin_popcountl({})) - 1)", self.mask_bits(mask)), mask.kind)
    }
}
