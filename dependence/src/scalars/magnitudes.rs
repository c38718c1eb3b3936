//! Extrema of magnitudes, such as the largest change in a relaxation. Floats without a sign are ordered as their bits
//! are, and equal ones are the same. So an integer reduction finds the winner, in any order, and the update runs once.

use std::collections::BTreeMap;

use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, Function, Stmt, StmtKind, Usage, VarId};

pub fn run(function: &mut Function, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        let mut after = Block::new();
        if matches!(stmt.kind, StmtKind::For(_)) && !uir::escapes(std::slice::from_ref(&stmt)) {
            for var in Usage::of(std::slice::from_ref(&stmt)).changed_outside() {
                if let Some([start, finish]) = reduce(function, &mut stmt, var) {
                    block.push(Stmt::new(start, stmt.span));
                    after.push(Stmt::new(finish, stmt.span));
                }
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| run(function, inner));
        block.push(stmt);
        block.extend(after);
    }
}

/// Rewrites a loop that mentions a variable only to update it. Returns what must come before and after.
fn reduce(function: &mut Function, whole: &mut Stmt, var: VarId) -> Option<[StmtKind; 2]> {
    let (ty, block) = (function[var].ty, std::slice::from_mut(whole));
    let integer = ty.scalar.counterpart().filter(|other| other.is_integer())?;
    let (mut definitions, mut mentions, changed) = (BTreeMap::new(), Vec::new(), Usage::of(block).changed);
    uir::each_stmt(block, &mut |stmt| match &stmt.kind {
        _ if stmt.target() == Some(var) || stmt.exprs().iter().any(|expr| expr.uses(var)) => {
            mentions.push(stmt.clone())
        }
        StmtKind::Let(own, value) if !changed.contains(own) => _ = definitions.insert(*own, value.clone()),
        _ => {}
    });
    let [Stmt { kind: update @ StmtKind::Assign(target, value), .. }] = &mentions[..] else { return None };
    let (op, term) =
        extremum(var, value).filter(|(_, term)| *target == var && !term.uses(var) && !term.sets_errno())?;
    is_magnitude(term, &definitions, matches!(value.kind, ExprKind::Call(_))).then_some(())?;

    let (key, none) =
        (function.add_variable(function[var].name.clone(), integer), Expr::int(op.identity(integer)?, integer));
    let named = function.add_variable("size", ty);
    uir::expand_stmts(whole.blocks_mut()[0], &mut |stmt| {
        let size = Expr::var(named, ty);
        let bits =
            Expr::select(Expr::compare(CompareOp::Ge, size.clone(), Expr::zero(ty)), size.bits(integer), none.clone());
        let kinds = [StmtKind::Let(named, term.clone()), StmtKind::Reduce(key, op, bits)];
        if stmt.kind == *update { kinds.map(|kind| Stmt::new(kind, stmt.span)).into() } else { vec![stmt] }
    });
    let mut last = value.clone();
    last.replace(term, &function.read(key).bits(ty.scalar));
    let found = Expr::compare(CompareOp::Ne, function.read(key), none.clone());
    Some([
        StmtKind::Let(key, none),
        StmtKind::If(found, vec![Stmt::new(StmtKind::Assign(var, last), whole.span)], vec![]),
    ])
}

/// The operator and the term of an update that a NaN passes by.
fn extremum(var: VarId, value: &Expr) -> Option<(BinaryOp, &Expr)> {
    let (is_least, term) = match &value.kind {
        ExprKind::Call(call) if matches!(call.routine.name, "fmin" | "fmax") => {
            (call.routine.name == "fmin", &call.args[1 - call.args.iter().position(|arg| arg.as_var() == Some(var))?])
        }
        ExprKind::Select(test, term, old) if old.as_var() == Some(var) => match &test.kind {
            ExprKind::Compare(op @ (CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge), left, right)
                if [left, right] == [term, old] || [left, right] == [old, term] =>
            {
                (matches!(op, CompareOp::Lt | CompareOp::Le) == (left == term), &**term)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some((if is_least { BinaryOp::Min } else { BinaryOp::Max }, term))
}

/// Whether a value is NaN or has no sign. libm does not pass by a signalling NaN, so for it one must be `quiet`.
fn is_magnitude(expr: &Expr, definitions: &BTreeMap<VarId, Expr>, quiet: bool) -> bool {
    let definition = |expr: &Expr| expr.as_var().and_then(|var| definitions.get(&var));
    match &expr.kind {
        ExprKind::Var(_) => definition(expr).is_some_and(|value| is_magnitude(value, definitions, quiet)),
        ExprKind::Call(call) if call.routine.name == "fabs" => {
            !quiet
                || matches!(
                    definition(&call.args[0]).unwrap_or(&call.args[0]).kind,
                    ExprKind::Binary { .. } | ExprKind::Cast { .. }
                )
        }
        ExprKind::Call(call) if call.routine.name == "sqrt" => is_magnitude(&call.args[0], definitions, false),
        ExprKind::Cast { value, .. } if value.ty.scalar.is_float() => is_magnitude(value, definitions, false),
        ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } if left == right => true,
        ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Mul | BinaryOp::Div, left, right, .. } => {
            is_magnitude(left, definitions, false) && is_magnitude(right, definitions, false)
        }
        _ => false,
    }
}
