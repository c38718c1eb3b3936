//! Removes assignments to integers that nothing reads. Lifting leaves many: every counter gets its final value, and
//! every `i++` keeps the old one.

use std::collections::{BTreeSet, HashMap};

use uir::{Block, Expr, LabelId, StmtKind, Usage, VarId};

type Live = BTreeSet<VarId>;

/// Returns the variables whose incoming values may be needed.
pub fn run(block: &mut Block, live_out: &Live) -> Live {
    loop {
        let mut pass = Pass { labels: HashMap::new(), removed: false };
        let live_in = pass.block(block, live_out.clone(), true);
        let usage = Usage::of(block);
        uir::expand_stmts(block, &mut |stmt| match &stmt.kind {
            StmtKind::Let(var, value)
                if !usage.read.contains(var) && !usage.changed.contains(var) && is_removable(value) =>
            {
                pass.removed = true;
                vec![]
            }
            _ => vec![stmt],
        });
        if !pass.removed {
            return live_in;
        }
    }
}

/// Floating-point work stays, for the flags and `errno` that it may set.
fn is_removable(value: &Expr) -> bool {
    !value.any(&|expr| expr.ty.scalar.is_float())
}

struct Pass {
    /// What is live after each enclosing labelled block.
    labels: HashMap<LabelId, Live>,
    removed: bool,
}

impl Pass {
    fn block(&mut self, block: &mut Block, mut live: Live, edit: bool) -> Live {
        for at in (0..block.len()).rev() {
            match &mut block[at].kind {
                StmtKind::Assign(var, value) if edit && !live.contains(var) && is_removable(value) => {
                    block.remove(at);
                    self.removed = true;
                    continue;
                }
                StmtKind::Let(var, _) | StmtKind::Assign(var, _) => _ = live.remove(var),
                StmtKind::If(_, then, otherwise) => {
                    live = &self.block(then, live.clone(), edit) | &self.block(otherwise, live, edit)
                }
                StmtKind::For(each) => {
                    live = self.iterate(&mut each.body, live, edit);
                    live.remove(&each.var);
                }
                StmtKind::While { condition, body, .. } => {
                    condition.walk(&mut |expr| live.extend(expr.as_var()));
                    live = self.iterate(body, live, edit);
                }
                StmtKind::Labelled(label, body) => {
                    self.labels.insert(*label, live.clone());
                    live = self.block(body, live, edit);
                }
                StmtKind::Exit(label) => live.clone_from(&self.labels[label]),
                _ => {}
            }
            block[at].exprs().into_iter().for_each(|expr| expr.walk(&mut |expr| live.extend(expr.as_var())));
        }
        live
    }

    /// One pass over the body finds all that the next iteration may read.
    fn iterate(&mut self, body: &mut Block, after: Live, edit: bool) -> Live {
        let head = &self.block(body, after.clone(), false) | &after;
        if edit {
            self.block(body, head.clone(), true);
        }
        head
    }
}
