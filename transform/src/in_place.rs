//! Decides which two buffers fast code should accept at one address. Allowing for that costs all other calls speed
//! if both are written, or if a cell of the input is read again after the same cell of the output is stored.

use itertools::Itertools;
use uir::{Access, BufferId, Stmt, StmtKind};

/// Whether two buffers are an input and an output that callers may well make one.
pub fn is_likely(body: &[Stmt], buffers: [BufferId; 2]) -> bool {
    let written = uir::written(body);
    !buffers.iter().all(|buffer| written.contains(buffer)) && !reads_again(body, buffers, &mut Vec::new())
}

/// `stores` has those that may come before a block, and gains its own.
fn reads_again(block: &[Stmt], buffers: [BufferId; 2], stores: &mut Vec<Access>) -> bool {
    block.iter().any(|stmt| {
        let is_stored = |load: &Access| {
            let is_twin = |store: &Access| store.buffer != load.buffer && store.index == load.index;
            buffers.contains(&load.buffer) && stores.iter().any(is_twin)
        };
        let is_reread = |part: &uir::Expr| matches!(&part.kind, uir::ExprKind::Load(load) if is_stored(load));
        if stmt.exprs().iter().any(|expr| expr.any(&is_reread)) {
            return true;
        }
        if let StmtKind::Store(access, _) = &stmt.kind {
            stores.extend(buffers.contains(&access.buffer).then(|| access.clone()));
        }
        // The sides of a branch do not follow one another, and what follows an exit does not follow its side.
        let before = stores.clone();
        stmt.blocks().into_iter().any(|inner| {
            let mut own = before.clone();
            let found = reads_again(inner, buffers, &mut own);
            if !inner.last().is_some_and(|last| matches!(last.kind, StmtKind::Exit(_))) {
                *stores = stores.drain(..).chain(own).unique().collect();
            }
            found
        })
    })
}
