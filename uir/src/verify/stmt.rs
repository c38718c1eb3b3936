//! The rules of statements: scopes, exits, loops and versions.

use super::expr::reducible;
use super::{Checked, Entity, MAX_LANES, Place, Verifier, require};
use crate::{Assumption, Axis, Expr, ExprKind, Footprint, For, Origin, Scalar, Stmt, StmtKind, VarId};
use crate::{each_expr, each_stmt};
use std::collections::HashMap;

impl<'a> Verifier<'a> {
    /// Checks a block at `place`, with the counter or label that its statement declares.
    pub(super) fn block(&mut self, block: &'a [Stmt], place: Place, bound: Option<Entity>) -> Checked {
        let (outer, owner) = (self.place, self.at);
        self.place = Place { depth: outer.depth + 1, ..place };
        bound.map_or(Ok(()), |entity| self.declare(entity, false))?;
        for stmt in block {
            self.at = Some(stmt);
            self.stmt(stmt)?;
        }
        self.scope.retain(|_, declaration| declaration.depth <= outer.depth);
        (self.place, self.at) = (outer, owner);
        Ok(())
    }

    /// The place of a nested block that no exit may leave.
    fn sealed(&self) -> Place {
        Place { sealed: self.place.depth + 1, ..self.place }
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Checked {
        let function = self.function;
        match &stmt.kind {
            StmtKind::Let(var, value) => {
                self.describe(Entity::Variable(*var))?;
                self.expect(value, function[*var].ty, "the value")?;
                self.declare(Entity::Variable(*var), true)
            }
            StmtKind::Assign(var, value) => self.assignment(*var, value),
            StmtKind::Reduce(var, op, value) => {
                self.assignment(*var, value)?;
                reducible(*op, value.ty.scalar)
            }
            StmtKind::Prefetch(access) => {
                require!(!self.access(access)?.is_vector(), "a prefetch has a vector subscript");
                Ok(())
            }
            StmtKind::Store(access, value) => {
                let ty = self.access(access)?;
                self.expect(value, ty, "the value")
            }
            StmtKind::Allocate { buffer, rows, .. } => {
                self.extent(rows)?;
                self.declare(Entity::Buffer(*buffer), false)?;
                require!(function[*buffer].origin == Origin::Local, "only a local buffer can be allocated");
                Ok(())
            }
            StmtKind::If(condition, ..) | StmtKind::While { condition, .. } | StmtKind::Assume(condition) => {
                self.expect(condition, Scalar::Bool, "the condition")?;
                stmt.blocks().into_iter().try_for_each(|block| self.block(block, self.place, None))
            }
            StmtKind::For(each) => self.counted(each),
            StmtKind::Labelled(label, body) => self.block(body, self.place, Some(Entity::Label(*label))),
            StmtKind::Exit(label) => {
                let target = self.find(Entity::Label(*label))?;
                require!(target.depth > self.place.sealed, "an exit leaves a parallel loop or a version");
                Ok(())
            }
            StmtKind::Version { assumptions, fast, fallback } => {
                assumptions.iter().try_for_each(|assumption| self.assumption(assumption))?;
                let in_isa = self.place.in_isa || assumptions.iter().any(|each| matches!(each, Assumption::Isa(_)));
                self.block(fast, Place { in_isa, ..self.sealed() }, None)?;
                self.block(fallback, self.sealed(), None)
            }
        }
    }

    fn assignment(&mut self, var: VarId, value: &Expr) -> Checked {
        let declaration = self.find(Entity::Variable(var))?;
        require!(declaration.assignable, "a value parameter or counter is assigned");
        self.expect(value, self.function[var].ty, "the value")
    }

    fn counted(&mut self, For { var, start, end, step, axis, body, .. }: &'a For) -> Checked {
        self.describe(Entity::Variable(*var))?;
        let ty = self.function[*var].ty;
        require!(ty.scalar.is_integer() && !ty.is_vector(), "a counter has type {ty}");
        require!(*step != 0, "the step is zero");
        self.expect(start, Scalar::I64, "a bound")?;
        self.expect(end, Scalar::I64, "a bound")?;
        let mut place = self.sealed();
        match axis {
            Axis::Loop => return self.block(body, self.place, Some(Entity::Variable(*var))),
            Axis::Unroll(rows) => require!((1..=MAX_LANES).contains(rows), "the unroll factor is not 1 to {MAX_LANES}"),
            Axis::Vector { limit } => {
                require!(*limit != Some(0), "the limit on lanes is zero");
                return self.block(body, Place { in_vector: true, ..self.place }, Some(Entity::Variable(*var)));
            }
            Axis::Thread { work } => {
                self.expect(work, Scalar::F64, "the estimate of work")?;
                require!(!place.in_isa, "a thread loop is inside a version on an instruction set");
                require!(!place.in_vector, "a thread loop is inside a vector loop");
            }
            Axis::Global => place.in_global = true,
            Axis::Local => require!(place.in_global, "a local loop is outside any global loop"),
        }
        self.block(body, place, Some(Entity::Variable(*var)))?;
        self.shared_reductions(body)
    }

    /// Each iteration may hold only a partial result of such a reduction.
    fn shared_reductions(&self, body: &[Stmt]) -> Checked {
        let mut operators = HashMap::new();
        each_stmt(body, &mut |stmt| match stmt.kind {
            StmtKind::Reduce(var, op, _) if self.scope.contains_key(&Entity::Variable(var)) => {
                operators.insert(var, op);
            }
            _ => {}
        });
        let mut misused = None;
        each_expr(body, &mut |expr| misused = misused.or(expr.as_var().filter(|var| operators.contains_key(var))));
        each_stmt(body, &mut |stmt| match stmt.kind {
            StmtKind::Reduce(var, op, _) if operators.get(&var).is_some_and(|other| *other != op) => {
                misused = Some(var)
            }
            StmtKind::Assign(var, _) if operators.contains_key(&var) => misused = Some(var),
            _ => {}
        });
        misused.map_or(Ok(()), |var| {
            Err(format!("a parallel loop reduces into {:?} and also uses it in another way", self.function[var].name))
        })
    }

    fn assumption(&mut self, assumption: &Assumption) -> Checked {
        let has_effect = |expr: &Expr| match &expr.kind {
            ExprKind::Load(_) => true,
            ExprKind::Call(call) => call.routine.sets_errno(),
            _ => false,
        };
        let is_pure = !assumption.exprs().into_iter().any(|expr| expr.any(&has_effect));
        require!(is_pure, "an assumption loads from memory or can set errno");
        match assumption {
            Assumption::Holds(condition) | Assumption::Pays(condition) => {
                self.expect(condition, Scalar::Bool, "an assumption")
            }
            _ => assumption.footprints().iter().try_for_each(|footprint| self.footprint(footprint)),
        }
    }

    fn footprint(&mut self, Footprint { buffer, counters, touched, first, last }: &Footprint) -> Checked {
        self.buffer(*buffer, first.len())?;
        let tables = self.buffer(*buffer, last.len())?.tables;
        require!(counters.len() == tables, "a footprint has {} counters for {tables} tables", counters.len());
        for (position, corners) in first.iter().zip(last).enumerate() {
            <[_; 2]>::from(corners).into_iter().try_for_each(|each| self.expect(each, Scalar::I64, "a subscript"))?;
            if let Some(&counter) = counters.get(position) {
                self.declare(Entity::Variable(counter), false)?;
                require!(self.function[counter].ty == Scalar::I64.into(), "the counter of a footprint is not an i64");
            }
        }
        self.expect(touched, Scalar::Bool, "the condition of a footprint")?;
        counters.iter().for_each(|counter| _ = self.scope.remove(&Entity::Variable(*counter)));
        Ok(())
    }
}
