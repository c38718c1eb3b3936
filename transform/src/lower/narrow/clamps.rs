//! Turns saturation that is written with branches into minima and maxima, which are cheaper and show the range.

use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, Stmt, StmtKind};

pub fn run(body: &mut Block) {
    uir::each_stmt_mut(body, &mut |stmt| {
        stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(&mut clamp));
        if let StmtKind::If(condition, then, otherwise) = &stmt.kind
            && let [[Stmt { kind: StmtKind::Assign(var, a), .. }], [Stmt { kind: StmtKind::Assign(other, b), .. }]] =
                [&then[..], &otherwise[..]]
            && let Some(value) = clamped(condition, a, b).filter(|_| var == other)
        {
            stmt.kind = StmtKind::Assign(*var, value);
        }
    });
}

fn clamp(expr: &mut Expr) {
    if let ExprKind::Select(condition, then, otherwise) = &expr.kind
        && let Some(value) = clamped(condition, then, otherwise)
    {
        *expr = value;
    }
}

/// `v > 9 ? f(9) : f(v)` is `f(min(v, 9))`.
fn clamped(condition: &Expr, then: &Expr, otherwise: &Expr) -> Option<Expr> {
    let ExprKind::Compare(op, value, limit) = &condition.kind else { return None };
    let above = match op {
        _ if limit.as_int().is_none() || !value.ty.scalar.is_integer() || value.sets_errno() => return None,
        CompareOp::Gt | CompareOp::Ge => true,
        CompareOp::Lt | CompareOp::Le => false,
        CompareOp::Eq | CompareOp::Ne => return None,
    };
    let (constant, rest, caps) =
        if then.as_int().is_some() { (then, otherwise, above) } else { (otherwise, then, !above) };
    let op = if caps { BinaryOp::Min } else { BinaryOp::Max };
    let at_limit = replaced(rest, value, limit)?.simplified();
    (at_limit == *constant).then(|| replaced(rest, value, &Expr::binary(op, *value.clone(), *limit.clone())))?
}

/// Conversions and clamps of `old`, applied to `new` instead.
fn replaced(expr: &Expr, old: &Expr, new: &Expr) -> Option<Expr> {
    match &expr.kind {
        _ if expr == old => Some(new.clone()),
        ExprKind::Int(_) => Some(expr.clone()),
        ExprKind::Cast { value, .. } => Some(replaced(value, old, new)?.cast(expr.ty.scalar)),
        ExprKind::Binary { op: op @ (BinaryOp::Min | BinaryOp::Max), left, right, .. } => {
            Some(Expr::binary(*op, replaced(left, old, new)?, replaced(right, old, new)?))
        }
        _ => None,
    }
}
