//! The freedoms of `--fast-math` that are local to an expression. They are explicit in UIR, so that an axis still
//! never changes a result.

use uir::{BinaryOp, Call, Expr, ExprKind, Scalar, Stmt, UnaryOp, math};

fn has_vectors(expr: &Expr) -> bool {
    matches!(expr.ty.scalar, Scalar::F32 | Scalar::F64)
}

/// Lets libm's functions come from a vector library.
pub fn relax_calls(block: &mut [Stmt]) {
    uir::rewrite_exprs(block, &mut |expr| {
        let eligible = has_vectors(expr);
        match &mut expr.kind {
            ExprKind::Call(call) if eligible && !call.routine.exact => {
                call.routine = math::relaxed(call.routine.name).unwrap_or(call.routine)
            }
            _ => {}
        }
    });
}

/// Lets each product be fused with the sum that it is a term of.
pub fn fuse(block: &mut [Stmt]) {
    let factors = |term: &Expr| match &term.kind {
        ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } => Some([*left.clone(), *right.clone()]),
        _ => None,
    };
    uir::rewrite_exprs(block, &mut |expr| {
        let ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right, .. } = &expr.kind else { return };
        let signed = |term: Expr| if *op == BinaryOp::Sub { Expr::unary(UnaryOp::Neg, term) } else { term };
        let args = match (factors(left), factors(right)) {
            _ if !has_vectors(expr) || expr.sets_errno() => return,
            (_, Some([a, b])) => vec![signed(a), b, *left.clone()],
            (Some([a, b]), None) => vec![a, b, signed(*right.clone())],
            (None, None) => return,
        };
        let routine = math::relaxed("fma").expect("it is in the table");
        expr.kind = ExprKind::Call(Call { routine, args, mask: None, order: vec![] });
    });
}
