//! Values used after a loop. A temporary that each iteration sets before it reads it, and that is also read after the
//! loop, becomes a private variable and a plain copy to the outside. Of the copies only the last matters.

use std::collections::BTreeSet;

use uir::{Block, Function, Span, Stmt, StmtKind, Usage, VarId};

pub fn run(function: &mut Function, block: &mut Block) {
    for stmt in block {
        if let StmtKind::For(each) = &mut stmt.kind {
            let usage = Usage::of(&each.body);
            let mut incoming = BTreeSet::new();
            exposed(&each.body, &mut BTreeSet::new(), &mut incoming);
            for var in usage.changed_outside().filter(|var| usage.read.contains(var) && !incoming.contains(var)) {
                let private = function.copy_variable(var);
                uir::rename(&mut each.body, &|other| if other == var { private } else { other });
                copy_out(
                    &mut each.body,
                    private,
                    &Stmt::new(StmtKind::Assign(var, function.read(private)), Span::default()),
                );
                each.body.insert(0, Stmt::new(StmtKind::Let(private, uir::Expr::zero(function[var].ty)), stmt.span));
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| run(function, inner));
    }
}

/// Collects the variables that the block may read before it has set them.
pub fn exposed(block: &[Stmt], set: &mut BTreeSet<VarId>, incoming: &mut BTreeSet<VarId>) {
    for stmt in block {
        for expr in stmt.exprs() {
            expr.walk(&mut |expr| incoming.extend(expr.as_var().filter(|var| !set.contains(var))));
        }
        let mut ends = stmt.blocks().into_iter().map(|inner| {
            let mut end = set.clone();
            exposed(inner, &mut end, incoming);
            end
        });
        match (&stmt.kind, ends.next(), ends.next()) {
            (StmtKind::If(..), Some(a), Some(b)) => *set = &a & &b,
            (StmtKind::Let(var, _) | StmtKind::Assign(var, _), ..) => _ = set.insert(*var),
            _ => {}
        }
    }
}

/// Copies once at the end of a block that is sure to set the variable and to reach its end, else after each assignment.
fn copy_out(block: &mut Block, private: VarId, copy: &Stmt) {
    let sets = |stmt: &Stmt| stmt.target() == Some(private);
    if let Some(first) = block.iter().find(|stmt| sets(stmt)).filter(|_| !uir::escapes(block)) {
        block.push(Stmt { span: first.span, ..copy.clone() });
        return;
    }
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| copy_out(inner, private, copy));
        let after = sets(&stmt).then(|| Stmt { span: stmt.span, ..copy.clone() });
        block.push(stmt);
        block.extend(after);
    }
}
