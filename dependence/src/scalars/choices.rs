//! Branches that only keep the lesser or the greater of two values, or sort them, become choices between values. Those
//! are single instructions, and need no masks.

use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, Function, Stmt, StmtKind, VarId};

pub fn run(function: &mut Function, body: &mut Block) {
    uir::expand_stmts(body, &mut |stmt| {
        let StmtKind::If(condition, then, otherwise) = &stmt.kind else { return vec![stmt] };
        let Some(mut choices) = choices(condition, then).filter(|_| otherwise.is_empty()) else { return vec![stmt] };
        let mut kinds = Vec::new();
        // Each choice reads the old values.
        for (var, value) in choices.iter_mut().skip(1) {
            let new = function.copy_variable(*var);
            kinds.push(StmtKind::Let(new, std::mem::replace(value, function.read(new))));
        }
        kinds.extend(choices.into_iter().map(|(var, value)| StmtKind::Assign(var, value)));
        kinds.into_iter().map(|kind| Stmt::new(kind, stmt.span)).collect()
    });
}

/// The new value of each variable, if all that the branch does is give one compared value to the other.
fn choices(condition: &Expr, then: &[Stmt]) -> Option<Vec<(VarId, Expr)>> {
    let ExprKind::Compare(op, left, right) = &condition.kind else { return None };
    if matches!(op, CompareOp::Eq | CompareOp::Ne) || condition.sets_errno() {
        return None;
    }
    let (left, right) = (unpromoted(left), unpromoted(right));
    let (mut values, mut choices) = (Vec::<(VarId, Expr)>::new(), Vec::new());
    for stmt in then {
        let (StmtKind::Let(var, value) | StmtKind::Assign(var, value)) = &stmt.kind else { return None };
        let known = value.as_var().and_then(|var| values.iter().rfind(|(own, _)| *own == var));
        let value = known.map_or(value, |(_, value)| value).clone();
        let is_stale = known.is_none() && values.iter().any(|(changed, _)| value.uses(*changed));
        if is_stale || values.iter().any(|(own, _)| own == var) || (value != *left && value != *right) {
            return None;
        }
        values.push((*var, value.clone()));
        if let StmtKind::Assign(..) = stmt.kind {
            let (old, takes_left) = (Expr::var(*var, value.ty), value == *left);
            (old == *if takes_left { right } else { left }).then_some(())?;
            let is_less = matches!(op, CompareOp::Lt | CompareOp::Le) == takes_left;
            choices.push(match value.ty.scalar.is_integer() {
                true => (*var, Expr::binary(if is_less { BinaryOp::Min } else { BinaryOp::Max }, old, value)),
                false => (*var, Expr::select(condition.clone(), value, old)),
            });
        }
    }
    Some(choices).filter(|choices| !choices.is_empty())
}

/// An integer before a conversion that keeps its value.
fn unpromoted(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast { value, .. } if is_promotion(expr, value) => value,
        _ => expr,
    }
}

fn is_promotion(to: &Expr, from: &Expr) -> bool {
    to.ty.scalar.is_integer() && from.ty.scalar.is_integer() && to.ty.scalar.holds(from.ty.scalar)
}
