//! Finds the assignments that must leave idle lanes as they are: those to a variable which such a lane may still read.

use std::collections::{BTreeMap, BTreeSet};

use uir::{LabelId, Stmt, StmtKind, Usage, VarId};

use super::variance::Variance;

type Live = BTreeSet<VarId>;

/// Holds the addresses of the assignments that need no blend, so a copy of a statement gets one.
pub struct Blends(BTreeSet<*const Stmt>);

impl Blends {
    pub fn of(body: &[Stmt], variance: &Variance) -> Self {
        let mut walk = Walk { variance, after: BTreeMap::new(), plain: BTreeSet::new() };
        walk.block(body, Live::new(), &Live::new());
        Self(walk.plain)
    }

    pub fn has(&self, stmt: &Stmt) -> bool {
        !self.0.contains(&std::ptr::from_ref(stmt))
    }
}

struct Walk<'a> {
    variance: &'a Variance,
    /// What is live after each labelled block.
    after: BTreeMap<LabelId, Live>,
    plain: BTreeSet<*const Stmt>,
}

impl Walk<'_> {
    /// What is live before a block, given what is after it. `waiting` is live where the idle lanes will go on.
    fn block(&mut self, block: &[Stmt], after: Live, waiting: &Live) -> Live {
        block.iter().rfold(after, |after, stmt| self.stmt(stmt, after, waiting))
    }

    fn stmt(&mut self, stmt: &Stmt, mut live: Live, waiting: &Live) -> Live {
        let waiting_too = |splits: bool, more: &Live| if splits { waiting | more } else { waiting.clone() };
        match &stmt.kind {
            StmtKind::Let(var, _) => _ = live.remove(var),
            StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => {
                self.plain.extend((!waiting.contains(var)).then_some(std::ptr::from_ref(stmt)));
                if let StmtKind::Assign(..) = stmt.kind {
                    live.remove(var);
                }
            }
            StmtKind::If(condition, then, otherwise) => {
                let splits = self.variance.expr(condition);
                let second = self.block(otherwise, live.clone(), &waiting_too(splits, &live));
                live = &self.block(then, live, &waiting_too(splits, &second)) | &second;
            }
            StmtKind::Labelled(label, body) => {
                self.after.insert(*label, live.clone());
                let waiting = waiting_too(self.variance.label(*label), &live);
                live = self.block(body, live, &waiting);
            }
            StmtKind::Exit(label) => live = self.after.get(label).cloned().unwrap_or_default(),
            StmtKind::For(uir::For { body, .. }) | StmtKind::While { body, .. } => {
                // The next round may read whatever the loop reads, or leave by any exit.
                let usage = Usage::of(std::slice::from_ref(stmt));
                live.extend(usage.read.difference(&usage.declared));
                uir::each_stmt(body, &mut |stmt| {
                    if let StmtKind::Exit(label) = stmt.kind {
                        live.extend(
                            self.after.get(&label).into_iter().flatten().filter(|var| !usage.declared.contains(var)),
                        );
                    }
                });
                self.block(body, live.clone(), waiting);
            }
            _ => {}
        }
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |expr| live.extend(expr.as_var())));
        live
    }
}
