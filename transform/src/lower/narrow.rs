//! Undoes C's integer promotions where the result is cut back anyway, so that narrow data gets more lanes.

use uir::{Axis, BinaryOp, Expr, ExprKind, For, Function, Scalar, StmtKind};

pub fn run(function: &mut Function) {
    uir::each_stmt_mut(&mut function.body, &mut |stmt| {
        if let StmtKind::For(For { axis: Axis::Vector { .. }, body, .. }) = &mut stmt.kind {
            uir::rewrite_exprs(body, &mut |expr| {
                let ExprKind::Cast { value, .. } = &expr.kind else { return };
                let (to, from) = (expr.ty.scalar, value.ty.scalar);
                if to.is_integer() && from.is_integer() && to.bytes() < from.bytes() && !expr.ty.is_vector() {
                    *expr = narrowed(value, to).unwrap_or_else(|| expr.clone());
                }
            });
        }
    });
}

/// The low bits of a value, computed without anything wider.
fn narrowed(value: &Expr, to: Scalar) -> Option<Expr> {
    let fits = |expr: &Expr| to.range().0 <= expr.range().0 && expr.range().1 <= to.range().1;
    match &value.kind {
        ExprKind::Int(_) | ExprKind::Var(_) => Some(value.clone().cast(to)),
        ExprKind::Cast { value: inner, .. } if !inner.ty.scalar.is_float() && inner.ty.scalar.bytes() <= to.bytes() => {
            Some(inner.clone().cast(to))
        }
        ExprKind::Unary(op, inner) => Some(Expr::unary(*op, narrowed(inner, to)?)),
        ExprKind::Select(condition, a, b) => Some(Expr::select(*condition.clone(), narrowed(a, to)?, narrowed(b, to)?)),
        ExprKind::Binary { op, left, right, .. } => {
            let short = right.as_int().is_some_and(|count| (0..(8 * to.bytes()).into()).contains(&count));
            let narrows = match op {
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => true,
                BinaryOp::Shl => short,
                BinaryOp::Shr => short && fits(left),
                BinaryOp::Min | BinaryOp::Max => fits(left) && fits(right),
                _ => false,
            };
            narrows.then(|| Some(Expr::binary(*op, narrowed(left, to)?, narrowed(right, to)?)))?
        }
        _ => None,
    }
}
