//! Forward substitution: replaces integer variables by their formulas, so that `k = i * n + j; a[k]` is affine.

use std::collections::{BTreeMap, BTreeSet};

use uir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, Usage, VarId};

/// Substitution copies formulas, so their size is capped.
const MAX_NODES: usize = 96;

pub fn run(body: &mut [Stmt], invariant: &BTreeSet<VarId>) {
    Formulas { known: BTreeMap::new(), stable: invariant.clone() }.block(body);
}

#[derive(Clone)]
pub struct Formulas {
    /// The current value of variables, in terms of stable ones.
    pub known: BTreeMap<VarId, Expr>,
    /// Variables that keep their value while they are in scope.
    pub stable: BTreeSet<VarId>,
}

impl Formulas {
    pub fn block(&mut self, block: &mut [Stmt]) {
        block.iter_mut().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        if matches!(stmt.kind, StmtKind::While { .. }) {
            self.forget(stmt);
        }
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |expr| {
                if let Some(formula) = expr.as_var().and_then(|var| self.known.get(&var)) {
                    *expr = formula.clone();
                }
            });
            expr.simplify();
        }
        match &mut stmt.kind {
            StmtKind::Let(var, value) | StmtKind::Assign(var, value) => self.define(*var, value.clone()),
            StmtKind::If(condition, then, otherwise) => {
                let (mut taken, mut skipped) = (self.clone(), self.clone());
                taken.block(then);
                skipped.block(otherwise);
                for var in std::mem::take(&mut self.known).into_keys() {
                    let (Some(a), Some(b)) = (taken.known.remove(&var), skipped.known.remove(&var)) else { continue };
                    if a == b {
                        self.known.insert(var, a);
                    } else {
                        self.define(var, Expr::select(condition.clone(), a, b).simplified());
                    }
                }
            }
            StmtKind::Labelled(_, body) => {
                self.clone().block(body);
                self.forget(stmt);
            }
            _ => {
                self.forget(stmt);
                let counter = stmt.target();
                for inner in stmt.blocks_mut() {
                    let mut inside = self.clone();
                    inside.stable.extend(counter);
                    inside.block(inner);
                }
            }
        }
    }

    fn forget(&mut self, stmt: &Stmt) {
        for var in Usage::of(std::slice::from_ref(stmt)).changed {
            self.known.remove(&var);
        }
    }

    fn define(&mut self, var: VarId, value: Expr) {
        let mut nodes = 0;
        value.walk(&mut |_| nodes += 1);
        if nodes <= MAX_NODES && !value.any(&|expr| !self.is_index_arithmetic(expr)) {
            self.known.insert(var, value);
        } else {
            self.known.remove(&var);
        }
    }

    fn is_index_arithmetic(&self, expr: &Expr) -> bool {
        match expr.kind {
            _ if expr.ty.scalar.is_float() || expr.is_guarded() => false,
            ExprKind::Var(var) => self.stable.contains(&var),
            ExprKind::Binary { op: BinaryOp::Xor, .. } => false,
            _ => true,
        }
    }
}
