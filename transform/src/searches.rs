//! Loops that can be left early. They are no dimension of a schedule but part of a statement, and get lanes there.

use std::collections::BTreeSet;

use dependence::Model;
use uir::{Axis, Block, BufferId, CompareOp, Expr, ExprKind, For, Stmt, StmtKind, Usage};

use crate::lower::vectorize;
use crate::schedule::{Role, Tree};

/// What lanes are taken to gain on a search.
pub const GAIN: f64 = 3.0;
/// A loop that is known to be shorter than this would not fill a strip or two.
const LEAST_TRIPS: i128 = 32;

/// Gives lanes to the searches of the statements that have none around them.
pub fn mark(model: &mut Model, tree: &Tree) {
    tree.each_statement(&mut Vec::new(), &mut |id, path| {
        if path.iter().all(|header| matches!(header.role, Role::Loop | Role::Thread)) {
            let mut body = std::mem::take(&mut model.statements[id].body);
            let stored = mark_block(model, &mut body);
            // No other name may reach what the lanes store.
            model.cached.extend(stored);
            model.statements[id].body = body;
        }
    });
}

fn mark_block(model: &Model, block: &mut Block) -> BTreeSet<BufferId> {
    let mut stored = BTreeSet::new();
    uir::each_stmt_mut(block, &mut |stmt| match &mut stmt.kind {
        StmtKind::For(each) if is_search(model, each) => {
            each.axis = Axis::Vector { limit: None };
            stored.extend(uir::written(&each.body));
        }
        _ => {}
    });
    stored
}

/// Whether a loop with an exit may run in lanes, and is likely to run for long enough.
pub fn is_search(model: &Model, each: &For) -> bool {
    uir::escapes(&each.body)
        && !uir::has_loop(&each.body)
        && each.trips().as_int().is_none_or(|trips| trips >= LEAST_TRIPS)
        && !uir::any_stmt(&each.body, &ends_a_match)
        && keeps_to_its_cells(model, each)
        && vectorize::accepts(&model.function, each)
}

/// Two sequences are mostly compared to find that they differ at once.
fn ends_a_match(stmt: &Stmt) -> bool {
    let loads = |side: &Expr| side.any(&|part| matches!(part.kind, ExprKind::Load(_)));
    let StmtKind::If(condition, then, _) = &stmt.kind else { return false };
    let (test, leaves) = match &condition.kind {
        ExprKind::Unary(_, opposite) => (&**opposite, !uir::escapes(then)),
        _ => (condition, uir::escapes(then)),
    };
    let unequal = if leaves { CompareOp::Ne } else { CompareOp::Eq };
    matches!(&test.kind, ExprKind::Compare(op, left, right) if *op == unequal && loads(left) && loads(right))
}

/// Whether each iteration has its own cell of every buffer that the loop writes, and touches no other.
fn keeps_to_its_cells(model: &Model, each: &For) -> bool {
    let (mut accesses, usage) = (Vec::new(), Usage::of(&each.body));
    uir::each_access(&each.body, &mut |access, written| accesses.push((access, written)));
    let moves = |part: &Expr| {
        part.is_guarded()
            || part
                .as_var()
                .is_some_and(|var| var == each.var || usage.declared.contains(&var) || usage.changed.contains(&var))
    };
    accesses.iter().filter(|(_, written)| *written).all(|(store, _)| {
        let offset = model.offset(store.buffer, &store.index);
        offset.slope(each.var).and_then(|slope| slope.as_constant()).is_some_and(|slope| slope.abs() == 1)
            && offset.atoms().all(|atom| atom.as_var() == Some(each.var) || !atom.any(&moves))
            && accesses.iter().all(|(other, _)| other.buffer != store.buffer || other.index == store.index)
    })
}
