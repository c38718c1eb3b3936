//! Finds the variables that differ between lanes, and the labelled blocks that lanes leave at different times.

use std::collections::{BTreeMap, BTreeSet};

use uir::{Expr, LabelId, Stmt, StmtKind, VarId};

#[derive(Default)]
pub struct Variance {
    variables: BTreeSet<VarId>,
    labels: BTreeSet<LabelId>,
}

/// How many constructs that split the lanes enclose each declaration and label.
#[derive(Default)]
struct Depths {
    variables: BTreeMap<VarId, usize>,
    labels: BTreeMap<LabelId, usize>,
}

impl Variance {
    /// Loops in `body` have the same bounds in every lane, or are about to be rewritten because they do not.
    pub fn of(body: &[Stmt], varying: impl IntoIterator<Item = VarId>) -> Self {
        let mut variance = Self { variables: varying.into_iter().collect(), labels: BTreeSet::new() };
        loop {
            let before = variance.variables.len() + variance.labels.len();
            variance.spread(body, 0, &mut Depths::default());
            if variance.variables.len() + variance.labels.len() == before {
                return variance;
            }
        }
    }

    pub fn variable(&self, var: VarId) -> bool {
        self.variables.contains(&var)
    }

    pub fn label(&self, label: LabelId) -> bool {
        self.labels.contains(&label)
    }

    pub fn expr(&self, expr: &Expr) -> bool {
        expr.any(&|expr| expr.as_var().is_some_and(|var| self.variable(var)))
    }

    fn spread(&mut self, block: &[Stmt], depth: usize, depths: &mut Depths) {
        for stmt in block {
            let mut inside = depth;
            match &stmt.kind {
                StmtKind::Let(var, value) | StmtKind::Assign(var, value) | StmtKind::Reduce(var, _, value) => {
                    if let StmtKind::Let(..) = stmt.kind {
                        depths.variables.insert(*var, depth);
                    }
                    // A variable from outside the loop stays a scalar.
                    if depths.variables.get(var).is_some_and(|declared| *declared < depth || self.expr(value)) {
                        self.variables.insert(*var);
                    }
                }
                StmtKind::If(condition, ..) => inside += usize::from(self.expr(condition)),
                StmtKind::Labelled(label, _) => {
                    inside += usize::from(self.label(*label));
                    depths.labels.insert(*label, inside);
                }
                StmtKind::Exit(label) if depths.labels.get(label).is_some_and(|own| *own < depth) => {
                    _ = self.labels.insert(*label)
                }
                _ => {}
            }
            stmt.blocks().into_iter().for_each(|inner| self.spread(inner, inside, depths));
        }
    }
}
