//! Vector expressions. A value is uniform, linear in the lane, or varying; only the last needs real vector arithmetic.

use uir::polynomial::Polynomial;
use uir::{Access, BinaryOp, Call, CompareOp, Expr, ExprKind, Scalar};

use super::control::Strip;
use crate::lower::offset;

impl Strip<'_> {
    /// One vector of an expression's values.
    pub fn vector(&self, expr: &Expr, part: u32) -> Expr {
        let lanes = self.shape.lanes;
        if !self.variance.expr(expr) {
            return expr.clone().broadcast(lanes);
        }
        if let Some(ramp) = self.ramp(expr, part).or_else(|| self.lane_test(expr, part)) {
            return ramp;
        }
        let vector = |operand: &Expr| self.vector(operand, part);
        let kind = match &expr.kind {
            ExprKind::Var(var) => match self.cursor_values(*var, part) {
                Some(values) => return values,
                None => ExprKind::Var(self.variables[var][part as usize]),
            },
            ExprKind::Load(access) => ExprKind::Load(self.access(access, part)),
            ExprKind::Call(call) => ExprKind::Call(Call {
                routine: call.routine,
                args: call.args.iter().map(vector).collect(),
                mask: self.mask(part).map(Box::new),
                order: call
                    .order
                    .iter()
                    .map(|place| if self.variance.expr(place) { vector(place) } else { place.clone() })
                    .collect(),
            }),
            // An idle lane divides by one, so that it neither traps nor raises the flag for a division by zero.
            ExprKind::Binary { op, left, right, .. }
                if expr.is_guarded()
                    || (*op == BinaryOp::Div && !matches!(right.kind, ExprKind::Int(_) | ExprKind::Float(_))) =>
            {
                let one = Expr::index(1).cast(expr.ty.scalar).broadcast(lanes);
                return Expr::binary(*op, vector(left), self.merged(vector(right), one, part));
            }
            ExprKind::Binary { op, left, right, .. } => return Expr::binary(*op, vector(left), vector(right)),
            ExprKind::Cast { value, .. } => return vector(value).cast(expr.ty.scalar),
            ExprKind::Select(condition, then, otherwise) if !self.variance.expr(condition) => {
                return Expr::select(*condition.clone(), vector(then), vector(otherwise));
            }
            ExprKind::Select(condition, then, otherwise) if expr.ty.scalar == Scalar::Bool => {
                return match (then.as_int(), otherwise.as_int()) {
                    (_, Some(0)) => Expr::binary(BinaryOp::And, vector(condition), vector(then)),
                    (Some(1), _) => Expr::binary(BinaryOp::Or, vector(condition), vector(otherwise)),
                    _ => Expr::select(vector(condition), vector(then), vector(otherwise)),
                };
            }
            _ => {
                let mut widened = expr.clone();
                widened.operands_mut().into_iter().for_each(|operand| *operand = vector(operand));
                widened.kind
            }
        };
        Expr::new(kind, expr.ty.with_lanes(lanes))
    }

    /// `active` in the lanes that are running, and `idle` in the others.
    pub fn merged(&self, active: Expr, idle: Expr, part: u32) -> Expr {
        match self.mask(part) {
            Some(mask) => Expr::select(mask, active, idle),
            None => active,
        }
    }

    pub fn access(&self, access: &Access, part: u32) -> Access {
        let subscript = |subscript: &Expr| match &subscript.kind {
            _ if !self.variance.expr(subscript) => subscript.clone(),
            ExprKind::Cast { value, .. }
                if self.ramp(subscript, part).is_none()
                    && value.ty.scalar.is_integer()
                    && Scalar::I32.holds(value.ty.scalar) =>
            {
                self.vector(value, part).cast(Scalar::I32)
            }
            _ => self.vector(subscript, part),
        };
        let mut index: Vec<_> =
            access.index.iter().map(|own| self.packed(own, part).unwrap_or_else(|| subscript(own))).collect();
        if let Some(last) = index.iter().all(|subscript| !subscript.ty.is_vector()).then(|| index.last_mut()).flatten()
        {
            *last = last.clone().broadcast(self.shape.lanes);
        }
        Access { buffer: access.buffer, index, mask: self.mask(part).map(Box::new), span: access.span }
    }

    /// The value in a vector's first lane, and the step to the next, if the polynomial is linear in the lane.
    fn linear(&self, polynomial: &Polynomial, scalar: Scalar, part: u32) -> Option<(Expr, Polynomial)> {
        let slope = polynomial.slope(self.counter)?;
        let steady = polynomial.atoms().all(|atom| atom.as_var() == Some(self.counter) || !self.variance.expr(atom));
        let first = polynomial + &(&slope * &Polynomial::constant((part * self.shape.lanes).into()));
        steady.then(|| (first.to_expr(scalar).with(self.counter, &self.writer.function.read(self.base)), slope))
    }

    fn ramp(&self, expr: &Expr, part: u32) -> Option<Expr> {
        let scalar = Some(expr.ty.scalar).filter(|scalar| scalar.is_integer() && !expr.sets_errno())?;
        let (first, slope) = self.linear(&Polynomial::wrapped(expr), scalar, part)?;
        Some(Expr::ramp(first, slope.to_expr(scalar), self.shape.lanes))
    }

    /// A comparison of the counter with a uniform value, as one of lane numbers. That needs no wide lanes.
    fn lane_test(&self, expr: &Expr, part: u32) -> Option<Expr> {
        let ExprKind::Compare(op, left, right) = &expr.kind else { return None };
        let swapped = self.variance.expr(right);
        let (moving, fixed) = if swapped { (right, left) } else { (left, right) };
        if !moving.ty.scalar.is_integer()
            || self.variance.expr(fixed)
            || !Scalar::I64.holds(fixed.ty.scalar)
            || expr.sets_errno()
        {
            return None;
        }
        let (first, slope) = self.linear(&Polynomial::exact(moving), Scalar::I64, part)?;
        let slope = slope.as_constant().filter(|slope| slope.abs() == 1)?;
        let [lanes, bound] = self.lane_numbers(&first, slope, fixed.clone().cast(Scalar::I64));
        Some(if swapped { Expr::compare(*op, bound, lanes) } else { Expr::compare(*op, lanes, bound) })
    }

    /// The lanes of one vector that come before `end`.
    pub fn before(&self, end: &Expr, part: u32) -> Expr {
        let first = offset(&self.writer.function.read(self.base), part * self.shape.lanes);
        let [lanes, bound] = self.lane_numbers(&first, 1, end.clone());
        Expr::compare(CompareOp::Lt, lanes, bound)
    }

    /// Two narrow vectors that compare as `first + lane * slope` and `bound` do.
    fn lane_numbers(&self, first: &Expr, slope: i128, bound: Expr) -> [Expr; 2] {
        let (lanes, scalar) = (self.shape.lanes, self.shape.counter);
        let reach = |amount: i64| Expr::binary(BinaryOp::Add, first.clone(), Expr::index(amount));
        let near = Expr::binary(
            BinaryOp::Max,
            Expr::binary(BinaryOp::Min, bound, reach(lanes.into())),
            reach(-i64::from(lanes)),
        );
        let bound = Expr::binary(BinaryOp::Sub, near, first.clone()).cast(scalar);
        [Expr::ramp(Expr::int(0, scalar), Expr::int(slope, scalar), lanes), bound.broadcast(lanes)]
    }
}
