//! Local rewrites of scalar integer expressions, and the ranges of their values. Floating point is never touched.

use crate::polynomial::Polynomial;
use crate::{BinaryOp, CompareOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

impl Expr {
    /// Folds constants and conversions, and finds minima and maxima, here and in all operands.
    pub fn simplify(&mut self) {
        self.rewrite(&mut |expr| {
            if let Some(simpler) = step(expr).filter(|_| !expr.ty.is_vector()) {
                *expr = simpler;
            }
        });
    }

    pub fn simplified(mut self) -> Self {
        self.simplify();
        self
    }

    /// Bounds on the value of an integer or `Bool`.
    pub fn range(&self) -> (i128, i128) {
        self.range_given(&|_| None)
    }

    /// The same, with what is known of variables.
    pub fn range_given(&self, known: &impl Fn(VarId) -> Option<(i128, i128)>) -> (i128, i128) {
        let (whole, range) = (self.ty.scalar.range(), |operand: &Self| operand.range_given(known));
        let (least, greatest) = match &self.kind {
            ExprKind::Int(value) => (*value, *value),
            ExprKind::Var(var) => known(*var).unwrap_or(whole),
            ExprKind::Cast { value, .. } if !value.ty.scalar.is_float() => range(value),
            ExprKind::Unary(UnaryOp::Neg, value) => Some(range(value)).map_or(whole, |(a, b)| (-b, -a)),
            ExprKind::Select(_, then, otherwise) => {
                let (a, b) = (range(then), range(otherwise));
                (a.0.min(b.0), a.1.max(b.1))
            }
            ExprKind::Binary { op, left, right, .. } => match (range(left), self.absolute_of()) {
                (a, Some(_)) if whole.0 < a.0 && whole.0 < 0 => (0, a.1.max(-a.0)),
                (a, _) => binary_range(*op, a, range(right), self.ty.scalar).unwrap_or(whole),
            },
            _ => whole,
        };
        if whole.0 <= least && greatest <= whole.1 { (least, greatest) } else { whole }
    }

    /// The `x` of `max(x, 0 - x)`.
    pub fn absolute_of(&self) -> Option<&Self> {
        let ExprKind::Binary { op: BinaryOp::Max, left: value, right: negated, .. } = &self.kind else { return None };
        let ExprKind::Binary { op: BinaryOp::Sub, left: zero, right, .. } = &negated.kind else { return None };
        (zero.as_int() == Some(0) && right == value).then_some(value)
    }

    /// Whether this operation itself reads memory, sets `errno` or may trap, so that it must run only where it did.
    pub fn is_guarded(&self) -> bool {
        match &self.kind {
            ExprKind::Load(_) => true,
            ExprKind::Call(call) => call.routine.sets_errno(),
            ExprKind::Binary { op: BinaryOp::Div | BinaryOp::Rem, right, .. } => {
                self.ty.scalar.is_integer() && right.range().0 <= 0 && right.range().1 >= -1
            }
            _ => false,
        }
    }

    pub fn sets_errno(&self) -> bool {
        self.any(&|expr| matches!(&expr.kind, ExprKind::Call(call) if call.routine.sets_errno()))
    }

    /// Both conditions, the second evaluated only if the first holds.
    pub fn and(self, other: Self) -> Self {
        match (self.as_int(), other.as_int()) {
            (Some(1), _) => other,
            (Some(_), _) | (_, Some(1)) => self,
            _ => Self::select(self, other, Self::boolean(false)),
        }
    }

    /// The logical or bitwise complement.
    pub fn negated(self) -> Self {
        Self::unary(UnaryOp::Not, self)
    }
}

fn binary_range(op: BinaryOp, a: (i128, i128), b: (i128, i128), scalar: Scalar) -> Option<(i128, i128)> {
    let constant = (b.0 == b.1).then_some(b.0);
    Some(match op {
        BinaryOp::Add => (a.0 + b.0, a.1 + b.1),
        BinaryOp::Sub => (a.0 - b.1, a.1 - b.0),
        BinaryOp::Mul => {
            let corners = [a.0.checked_mul(b.0)?, a.0.checked_mul(b.1)?, a.1.checked_mul(b.0)?, a.1.checked_mul(b.1)?];
            (corners.into_iter().min()?, corners.into_iter().max()?)
        }
        BinaryOp::Min => (a.0.min(b.0), a.1.min(b.1)),
        BinaryOp::Max => (a.0.max(b.0), a.1.max(b.1)),
        BinaryOp::And => (0, [a, b].into_iter().filter(|side| side.0 >= 0).map(|side| side.1).min()?),
        BinaryOp::Rem if b.0 > 0 => (if a.0 < 0 { 1 - b.1 } else { 0 }, b.1 - 1),
        BinaryOp::Div => constant.filter(|divisor| *divisor > 0).map(|divisor| (a.0 / divisor, a.1 / divisor))?,
        BinaryOp::Or | BinaryOp::Xor if a.0.min(b.0) >= 0 => (0, (2 << (a.1 | b.1 | 1).ilog2()) - 1),
        BinaryOp::Shl => {
            let factor = 1 << constant?.rem_euclid((8 * scalar.bytes()).into());
            (a.0.checked_mul(factor)?, a.1.checked_mul(factor)?)
        }
        BinaryOp::Shr => {
            let count = constant?.rem_euclid((8 * scalar.bytes()).into());
            (a.0 >> count, a.1 >> count)
        }
        _ => return None,
    })
}

fn step(expr: &Expr) -> Option<Expr> {
    let scalar = expr.ty.scalar;
    match &expr.kind {
        ExprKind::Binary { op, left, right, .. } if !scalar.is_float() => binary(*op, left, right),
        ExprKind::Compare(op, left, right) => compare(*op, left, right),
        ExprKind::Unary(UnaryOp::Neg, value) => Some(Expr::int(-value.as_int()?, scalar)),
        ExprKind::Unary(UnaryOp::Not, value) => match &value.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => Some(*inner.clone()),
            _ => Some(Expr::int(!value.as_int()?, scalar)),
        },
        ExprKind::Cast { value, exact } if !scalar.is_float() => cast(value, scalar, *exact),
        ExprKind::Select(condition, then, otherwise) => match condition.as_int() {
            Some(holds) => Some(if holds != 0 { *then.clone() } else { *otherwise.clone() }),
            None => extremum(condition, then, otherwise),
        },
        _ => None,
    }
}

fn binary(op: BinaryOp, left: &Expr, right: &Expr) -> Option<Expr> {
    let scalar = left.ty.scalar;
    let fold = |a: i128, b: i128| match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Sub => Some(a - b),
        BinaryOp::Mul => Some(a.wrapping_mul(b)),
        BinaryOp::Div if b > 0 => Some(a / b),
        BinaryOp::Rem if b > 0 => Some(a % b),
        BinaryOp::FloorDiv if b > 0 => Some(a.div_euclid(b)),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::Shl => Some(a << b.rem_euclid((8 * scalar.bytes()).into())),
        BinaryOp::Shr => Some(a >> b.rem_euclid((8 * scalar.bytes()).into())),
        BinaryOp::Min => Some(a.min(b)),
        BinaryOp::Max => Some(a.max(b)),
        BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv => None,
    };
    match (op, left.as_int(), right.as_int()) {
        (_, Some(a), Some(b)) => Some(Expr::int(fold(a, b)?, scalar)),
        (BinaryOp::Sub, _, Some(0)) | (BinaryOp::Div | BinaryOp::FloorDiv, _, Some(1)) => Some(left.clone()),
        (BinaryOp::Div | BinaryOp::FloorDiv, _, Some(divisor)) if divisor > 1 => {
            // A multiple of the divisor, as in the iteration number of a strided loop.
            let (quotient, remainder) = Polynomial::exact(left).divide(&Polynomial::constant(divisor));
            let whole = remainder.as_constant() == Some(0) && !left.any(&Expr::is_guarded);
            whole.then(|| quotient.to_expr(scalar))
        }
        (_, _, Some(b)) if op.identity(scalar) == Some(b) => Some(left.clone()),
        (_, Some(a), _) if op.identity(scalar) == Some(a) => Some(right.clone()),
        _ => None,
    }
}

fn compare(op: CompareOp, left: &Expr, right: &Expr) -> Option<Expr> {
    if let (ExprKind::Cast { value, .. }, Some(0), CompareOp::Ne) = (&left.kind, right.as_int(), op)
        && value.ty.scalar == Scalar::Bool
    {
        return Some(*value.clone());
    }
    Some(Expr::boolean(op.holds(left.as_int()?.cmp(&right.as_int()?))))
}

fn cast(value: &Expr, scalar: Scalar, exact: bool) -> Option<Expr> {
    match &value.kind {
        ExprKind::Int(number) if scalar == Scalar::Bool => Some(Expr::boolean(*number != 0)),
        ExprKind::Int(number) => Some(Expr::int(*number, scalar)),
        ExprKind::Cast { value: inner, exact: kept } if !inner.ty.scalar.is_float() && value.ty.scalar.is_integer() => {
            let kept = *kept || value.ty.scalar.holds(inner.ty.scalar);
            let truncates = scalar.is_integer() && scalar.bytes() <= value.ty.scalar.bytes();
            match (kept, exact || scalar.holds(value.ty.scalar)) {
                (true, true) => Some(inner.clone().cast_exact(scalar)),
                _ => (kept || truncates).then(|| inner.clone().cast(scalar)),
            }
        }
        _ => None,
    }
}

/// `a < b ? a : b` and its kin, on integers.
fn extremum(condition: &Expr, then: &Expr, otherwise: &Expr) -> Option<Expr> {
    let ExprKind::Compare(op, left, right) = &condition.kind else { return None };
    let less = match op {
        _ if !then.ty.scalar.is_integer() || condition.sets_errno() => return None,
        CompareOp::Lt | CompareOp::Le => true,
        CompareOp::Gt | CompareOp::Ge => false,
        CompareOp::Eq | CompareOp::Ne => return None,
    };
    let picks_left = match (&**left, &**right) {
        sides if sides == (then, otherwise) => true,
        sides if sides == (otherwise, then) => false,
        _ => return None,
    };
    Some(Expr::binary(if less == picks_left { BinaryOp::Min } else { BinaryOp::Max }, then.clone(), otherwise.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_conversions_that_keep_the_value_cancel() {
        let x = Expr::var(VarId(0), Scalar::I64);
        assert_eq!(x.clone().cast_exact(Scalar::I32).cast(Scalar::I64).simplified(), x);
        let truncated = x.cast(Scalar::I32).cast(Scalar::I64);
        assert_eq!(truncated.clone().simplified(), truncated);
    }

    #[test]
    fn a_range_that_wraps_is_the_whole_type() {
        let byte = Expr::var(VarId(0), Scalar::U8).cast(Scalar::U32);
        assert_eq!(Expr::binary(BinaryOp::Add, byte.clone(), Expr::int(3, Scalar::U32)).range(), (3, 258));
        assert_eq!(Expr::binary(BinaryOp::Sub, byte, Expr::int(3, Scalar::U32)).range(), Scalar::U32.range());
    }
}
