//! Wrap-around variables, as `j` in `for (i = 0, j = n - 1; i < n; j = i++)`. What the iteration before left in one is a
//! formula in the counter, so only the first iteration needs its old value.

use std::collections::{BTreeMap, BTreeSet};

use uir::{BinaryOp, Block, CompareOp, Expr, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use super::forward::Formulas;
use super::last_values::exposed;

pub fn run(function: &mut Function, body: &mut Block) {
    uir::expand_stmts(body, &mut |mut stmt| {
        let mut out = Block::new();
        if let StmtKind::For(each) = &mut stmt.kind {
            // One variable may feed another.
            while let Some((var, left)) = find(function, each) {
                let (start, initial) = (function.add_variable("bound", Scalar::I64), function.copy_variable(var));
                out.push(Stmt::new(
                    StmtKind::Let(start, std::mem::replace(&mut each.start, function.read(start))),
                    stmt.span,
                ));
                out.push(Stmt::new(StmtKind::Let(initial, function.read(var)), stmt.span));
                let counter = function.read(each.var).cast_exact(Scalar::I64);
                let before = Expr::exact(BinaryOp::Sub, counter.clone(), Expr::index(each.step));
                let left = left.with(each.var, &before.cast_exact(function[each.var].ty.scalar));
                let value = Expr::select(
                    Expr::compare(CompareOp::Eq, counter, function.read(start)),
                    function.read(initial),
                    left,
                );
                each.body.insert(0, Stmt::new(StmtKind::Assign(var, value), stmt.span));
            }
        }
        out.push(stmt);
        out
    });
}

/// A variable that an iteration reads before it sets it, and the formula that it leaves there.
fn find(function: &Function, each: &For) -> Option<(VarId, Expr)> {
    let (usage, mut incoming) = (Usage::of(&each.body), BTreeSet::new());
    exposed(&each.body, &mut BTreeSet::new(), &mut incoming);
    let candidates: Vec<_> =
        usage.changed_outside().filter(|var| incoming.contains(var) && function[*var].ty.scalar.is_integer()).collect();
    if candidates.is_empty() || each.start.sets_errno() {
        return None;
    }
    let stable = usage.read.iter().filter(|var| !usage.declared.contains(var) && !usage.changed.contains(var));
    let mut formulas = Formulas { known: BTreeMap::new(), stable: stable.copied().collect() };
    formulas.block(&mut each.body.clone());
    candidates.into_iter().find_map(|var| Some((var, formulas.known.remove(&var).filter(|left| left.uses(each.var))?)))
}
