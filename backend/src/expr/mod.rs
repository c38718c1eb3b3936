//! Prints expressions. This file takes the tree apart; the others work on values that are already printed.

mod arithmetic;
mod call;
mod convert;
mod lanes;
mod mask;
mod memory;
mod packing;
mod relaxed;
mod rows;
mod subscript;
mod widening;

pub use call::sets_errno;
pub use rows::entry;
pub use subscript::row_major;
use uir::{BinaryOp, CompareOp, Expr, ExprKind, Scalar, Type, UnaryOp, VarId};

use crate::printer::{Binding, Overflow, Printer};
use crate::value::{Kind, Value, scalar_name};

impl Printer<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        self.raises_flags |= ty.scalar.is_float();
        match &expr.kind {
            ExprKind::Int(value) => Value::int(*value, ty.scalar),
            ExprKind::Float(bits) => Value::float(f64::from_bits(*bits), ty.scalar),
            ExprKind::LongDouble(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Value::new(format!("{digits}.0L"), ty)
            }
            ExprKind::LongDouble(digits) => Value::new(format!("{digits}L"), ty),
            ExprKind::Var(var) => self.variable(*var),
            ExprKind::Unary(op, operand) => {
                let operand = self.expr(operand);
                self.unary(*op, &operand)
            }
            ExprKind::Binary { op, left, right, exact } => self.binary_expr(*op, left, right, *exact),
            ExprKind::Compare(op, left, right) => {
                let [left, right] = self.exprs([left, right]);
                self.compare(*op, &left, &right)
            }
            ExprKind::Cast { value, .. } if ty == Scalar::I64.into() => self.widened(value),
            ExprKind::Cast { value, .. } => {
                if let Some(widened) = self.load_widened(value, ty) {
                    return widened;
                }
                let value = self.expr(value);
                self.convert(&value, ty.scalar)
            }
            ExprKind::Select(condition, then, otherwise) => self.select_expr(condition, then, otherwise),
            ExprKind::Load(access) => self.load(access, ty),
            ExprKind::Bits(value) => {
                let value = self.expr(value);
                self.same_bits(&value, ty)
            }
            ExprKind::Rank(mask) => {
                let mask = self.expr(mask);
                self.rank(&mask, ty)
            }
            ExprKind::Readable(access) => self.readable(access),
            ExprKind::Call(call) => self.call(call, ty),
            ExprKind::Broadcast(value) => {
                let value = self.expr(value);
                self.broadcast(&value, ty.lanes)
            }
            ExprKind::Ramp { base, stride } => {
                let [base, stride] = self.exprs([base, stride]);
                self.ramp(base, stride, ty)
            }
            ExprKind::Lane(vector, lane) => {
                let [vector, lane] = self.exprs([vector, lane]);
                self.lane(&vector, lane.bare())
            }
            ExprKind::Shuffle(low, high, picks) => {
                let [low, high] = self.exprs([low, high]);
                self.shuffle(&low, &high, picks)
            }
            ExprKind::Fold(op, vector) => self.fold_expr(*op, vector, ty),
        }
    }

    fn fold_expr(&mut self, op: BinaryOp, vector: &Expr, ty: Type) -> Value {
        let special = match op {
            _ if !ty.is_vector() => self.fold_of_mask(op, vector),
            BinaryOp::Add => self.widening_sums(vector, ty),
            _ => None,
        };
        special.unwrap_or_else(|| {
            let vector = self.expr(vector);
            if ty.is_vector() { self.fold_runs(op, vector, ty.lanes) } else { self.fold(op, vector) }
        })
    }

    fn exprs<const N: usize>(&mut self, exprs: [&Expr; N]) -> [Value; N] {
        exprs.map(|expr| self.expr(expr))
    }

    /// An lvalue, unless the variable is a loop's counter.
    pub fn variable(&mut self, var: VarId) -> Value {
        let (name, ty) = (self.variable_name(var), self.function[var].ty);
        let text = match self.binding(var) {
            Binding::Counter if ty.scalar != Scalar::I64 => format!("(({}){name})", scalar_name(ty.scalar)),
            Binding::Shared => format!("(*{name})"),
            _ => name,
        };
        Value::new(text, self.storage(ty))
    }

    /// A scalar converted to `I64`. Arithmetic that cannot wrap is redone in 64 bits, where the C compiler sees that
    /// a subscript is linear in the counters.
    fn widened(&mut self, expr: &Expr) -> Value {
        let keeps_value = expr.ty.scalar.is_integer() && Scalar::I64.holds(expr.ty.scalar);
        match &expr.kind {
            ExprKind::Var(var) if self.binding(*var) == Binding::Counter => {
                Value::new(self.variable_name(*var), Scalar::I64)
            }
            ExprKind::Int(value) => Value::int(Scalar::I64.wrap(*value), Scalar::I64),
            ExprKind::Cast { value, exact: true } if value.ty.scalar.is_integer() => self.widened(value),
            ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), left, right, exact: true }
                if keeps_value && self.overflow == Overflow::Impossible =>
            {
                let (left, right) = (self.widened(left), self.widened(right));
                self.exact_binary(*op, &left, &right)
            }
            _ => {
                let value = self.expr(expr);
                self.convert(&value, Scalar::I64)
            }
        }
    }

    fn binary_expr(&mut self, op: BinaryOp, left: &Expr, right: &Expr, exact: bool) -> Value {
        let left = self.expr(left);
        match (op, left.kind, &right.kind) {
            (BinaryOp::And, Kind::Bits(_), ExprKind::Unary(UnaryOp::Not, off)) => {
                let off = self.expr(off);
                return self.mask_without(&left, &off);
            }
            (BinaryOp::And, Kind::Bits(_), ExprKind::Compare(op, a, b))
                if self.fits(a.ty) && a.ty.scalar != Scalar::Bool =>
            {
                let [a, b] = self.exprs([a, b]);
                return self.compare_to_bits(*op, &a, &b, Some(&left));
            }
            _ => {}
        }
        let constant = self.definitions.constant(right);
        let right = constant.as_ref().unwrap_or(right);
        let uniform = if let ExprKind::Broadcast(scalar) = &right.kind { scalar } else { right };
        match (op, uniform.as_int()) {
            (BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv, Some(divisor)) if divisor != 0 => {
                self.divide_by_constant(op, &left, divisor)
            }
            (BinaryOp::Shl | BinaryOp::Shr, Some(count)) => self.shift_by_constant(op, &left, count),
            (BinaryOp::Shl | BinaryOp::Shr, None) => {
                let count = self.expr(uniform);
                self.binary(op, &left, &count)
            }
            _ => {
                let right = self.expr(right);
                if exact { self.exact_binary(op, &left, &right) } else { self.binary(op, &left, &right) }
            }
        }
    }

    fn select_expr(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        if let Some(op) = extremum(condition, then, otherwise).filter(|_| self.has_avx_for(then.ty)) {
            let [then, otherwise] = self.exprs([then, otherwise]);
            return self.binary(op, &then, &otherwise);
        }
        let [condition, then, otherwise] = self.exprs([condition, then, otherwise]);
        self.select(&condition, &then, &otherwise)
    }
}

/// Recognises `a < b ? a : b` and its like on vectors. x86 defines its minimum so, for NaN and zeros too.
fn extremum(condition: &Expr, then: &Expr, otherwise: &Expr) -> Option<BinaryOp> {
    let ExprKind::Compare(op, left, right) = &condition.kind else { return None };
    let (less, greater) = match op {
        _ if !then.ty.is_vector() || then.ty.scalar == Scalar::Bool => return None,
        CompareOp::Lt => (&**left, &**right),
        CompareOp::Gt => (&**right, &**left),
        _ => return None,
    };
    if (then, otherwise) == (less, greater) {
        Some(BinaryOp::Min)
    } else {
        ((then, otherwise) == (greater, less)).then_some(BinaryOp::Max)
    }
}
