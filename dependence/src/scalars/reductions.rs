//! Integer reductions. Wrapping arithmetic is associative and commutative, so their updates may be reordered.

use uir::{BinaryOp, CompareOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp, VarId};

pub fn run(body: &mut [Stmt]) {
    uir::each_stmt_mut(body, &mut |stmt| {
        let update = match &stmt.kind {
            StmtKind::Assign(var, value) => update(*var, value).map(|update| (*var, update)),
            StmtKind::If(condition, then, otherwise) => conditional_extremum(condition, then, otherwise),
            _ => None,
        };
        if let Some((var, (op, operand))) = update {
            stmt.kind = StmtKind::Reduce(var, op, operand);
        }
    });
}

/// `if (x > best) best = x;`
fn conditional_extremum(condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Option<(VarId, (BinaryOp, Expr))> {
    let ([Stmt { kind: StmtKind::Assign(var, value), .. }], []) = (then, otherwise) else { return None };
    let ExprKind::Compare(CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge, ..) = condition.kind else {
        return None;
    };
    let current = Expr::var(*var, value.ty);
    // Narrow operands are compared after promotion, which keeps their order.
    let wide = condition.operands()[0].ty.scalar;
    if !value.ty.scalar.is_integer() || !wide.is_integer() || !wide.holds(value.ty.scalar) {
        return None;
    }
    let chosen = Expr::select(condition.clone(), value.clone().cast(wide), current.cast(wide)).simplified();
    match chosen.kind {
        ExprKind::Binary { op, .. } if !value.uses(*var) => Some((*var, (op, value.clone()))),
        _ => None,
    }
}

/// The operator and operand such that `value` is `var op operand`.
fn update(var: VarId, value: &Expr) -> Option<(BinaryOp, Expr)> {
    let scalar = value.ty.scalar;
    if !scalar.is_integer() {
        return None;
    }
    match &value.kind {
        // C computes narrow updates in `int`. The low bits of a ring operation depend only on the low bits.
        ExprKind::Cast { value: wide, .. } if wide.ty.scalar.bytes() >= scalar.bytes() => {
            let (op, operand) = update(var, wide).filter(|(op, _)| !matches!(op, BinaryOp::Min | BinaryOp::Max))?;
            Some((op, operand.cast(scalar)))
        }
        ExprKind::Binary { op, left, right, .. } => {
            let (op, own, other) = match (*op, left.uses(var), right.uses(var)) {
                (BinaryOp::Sub, true, false) => (BinaryOp::Add, left, Expr::unary(UnaryOp::Neg, *right.clone())),
                (op, true, false) => (op, left, *right.clone()),
                (op, false, true) => (op, right, *left.clone()),
                _ => return None,
            };
            op.identity(scalar)?;
            if is_copy(own, var, op) {
                return Some((op, other));
            }
            let ExprKind::Binary { .. } = own.kind else { return None };
            let (inner, operand) = update(var, own)?;
            (inner == op).then(|| (op, Expr::binary(op, operand, other)))
        }
        _ => None,
    }
}

/// Whether `expr` is `var`, or for a ring operation `var` in a type at least as wide.
fn is_copy(expr: &Expr, var: VarId, op: BinaryOp) -> bool {
    match &expr.kind {
        ExprKind::Cast { value, .. } if !matches!(op, BinaryOp::Min | BinaryOp::Max) => {
            value.as_var() == Some(var) && value.ty.scalar.bytes() <= expr.ty.scalar.bytes()
        }
        _ => expr.as_var() == Some(var),
    }
}
