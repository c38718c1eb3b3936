//! Finds the assignments that must leave idle lanes as they are: those to a variable which such a lane may still read.

use std::collections::{BTreeMap, BTreeSet};

use uir::{LabelId, Stmt, StmtKind, VarId};

use super::variance::Variance;

type Live = BTreeSet<VarId>;

/// For each assignment, by its address, how many of the innermost masks around it it may ignore.
pub struct Blends(BTreeMap<*const Stmt, usize>);

impl Blends {
    pub fn of(body: &[Stmt], variance: &Variance) -> Self {
        let mut walk = Walk { variance, after: BTreeMap::new(), waiting: vec![], ignored: BTreeMap::new() };
        walk.block(body, Live::new());
        Self(walk.ignored)
    }

    pub fn ignored(&self, stmt: &Stmt) -> usize {
        self.0.get(&std::ptr::from_ref(stmt)).copied().unwrap_or(0)
    }
}

struct Walk<'a> {
    variance: &'a Variance,
    /// What is live after each labelled block.
    after: BTreeMap<LabelId, Live>,
    /// For each enclosing mask, what is live where the lanes that it turns off will go on.
    waiting: Vec<Live>,
    ignored: BTreeMap<*const Stmt, usize>,
}

impl Walk<'_> {
    /// What is live before a block, given what is after it.
    fn block(&mut self, block: &[Stmt], after: Live) -> Live {
        block.iter().rfold(after, |after, stmt| self.stmt(stmt, after))
    }

    /// The same for a block that has a mask if it `splits` the lanes.
    fn masked(&mut self, block: &[Stmt], after: &Live, splits: bool, waiting: &Live) -> Live {
        let depth = self.waiting.len();
        self.waiting.extend(splits.then(|| waiting.clone()));
        let before = self.block(block, after.clone());
        self.waiting.truncate(depth);
        before
    }

    fn stmt(&mut self, stmt: &Stmt, mut live: Live) -> Live {
        match &stmt.kind {
            StmtKind::Let(var, _) => _ = live.remove(var),
            StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => {
                let ignored = self.waiting.iter().rev().take_while(|waiting| !waiting.contains(var)).count();
                self.ignored.insert(std::ptr::from_ref(stmt), ignored);
                if let StmtKind::Assign(..) = stmt.kind {
                    live.remove(var);
                } else {
                    live.insert(*var);
                }
            }
            StmtKind::If(condition, then, otherwise) => {
                let splits = self.variance.expr(condition);
                let second = self.masked(otherwise, &live, splits, &live);
                live = &self.masked(then, &live, splits, &second) | &second;
            }
            StmtKind::Labelled(label, body) => {
                self.after.insert(*label, live.clone());
                live = self.masked(body, &live, self.variance.label(*label), &live);
            }
            StmtKind::Exit(label) => live = self.after.get(label).cloned().unwrap_or_default(),
            StmtKind::For(uir::For { body, .. }) | StmtKind::While { body, .. } => {
                if matches!(&stmt.kind, StmtKind::While { condition, .. } if condition.as_int() == Some(1)) {
                    live.clear();
                }
                read_by(stmt, &mut live);
                live.extend(self.block(body, Live::new()));
                self.block(body, live.clone());
            }
            _ => {}
        }
        read_by(stmt, &mut live);
        live
    }
}

fn read_by(stmt: &Stmt, live: &mut Live) {
    stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |expr| live.extend(expr.as_var())));
}
