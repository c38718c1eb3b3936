//! Cuts a region into statements under affine loops and branches.

use std::collections::{BTreeMap, BTreeSet};

use isl::{Context, Set};
use uir::math::Routine;
use uir::{BinaryOp, Block, Expr, ExprKind, For, Scalar, Span, Stmt, StmtKind, Usage, VarId};

use crate::affine::{Facts, Scope};
use crate::scalars::Prepared;
use crate::{Error, Loop, Model, Place, Private, Result, Statement};

/// Dependences are found pair by pair, so a longer run of plain statements is kept as one.
const MAX_RUN: usize = 8;
const MAX_STATEMENTS: usize = 200;
const MAX_DEPTH: usize = 12;

/// Where a statement stands.
#[derive(Clone)]
struct Position<'a, 'c> {
    loops: Vec<usize>,
    scope: Scope<'c>,
    /// Conditions on data that enclose its loops. They are tested around the statement instead.
    predicates: Vec<Expr>,
    /// Places whose updates are to be statements of their own.
    apart: &'a BTreeSet<Place>,
}

impl<'c> Model<'c> {
    pub fn new(context: &'c Context, prepared: &Prepared) -> Result<Self> {
        let mut function = prepared.function.clone();
        let body = std::mem::take(&mut function.body);
        let facts = Facts::new(context, prepared.invariant.clone());
        let mut model = Self {
            context,
            function,
            loops: vec![],
            statements: vec![],
            privates: vec![],
            cached: prepared
                .recurrences
                .iter()
                .filter_map(|place| place.buffer())
                .chain(prepared.cached.clone())
                .collect(),
            assumed: Set::universe(context, 0).parameters(),
            borders: prepared.borders.clone(),
            facts,
            shapes: vec![],
        };
        let scope = Scope { dimensions: vec![], domain: Set::universe(context, 0) };
        model.block(body, &Position { loops: vec![], scope, predicates: vec![], apart: &prepared.recurrences })?;
        model.keep_last_copies();
        model.find_references()?;
        model.limit_rows()?;
        // A check has now left its condition and its reads to the guard, and has nothing to run.
        model.statements.retain(|statement| !matches!(statement.body[..], [Stmt { kind: StmtKind::Assume(_), .. }]));
        for private in &mut model.privates {
            let uses =
                |statement: &Statement| statement.references.iter().any(|reference| reference.place == private.place);
            private.statements = (0..model.statements.len()).filter(|id| uses(&model.statements[*id])).collect();
        }
        model.privates.retain(|private| !private.statements.is_empty());
        model.order_errors();
        Ok(model)
    }

    fn block(&mut self, block: Block, position: &Position<'_, 'c>) -> Result<()> {
        let runs = runs(&block, position.apart);
        let mut rest = block.into_iter();
        for (length, shared) in runs {
            let mut run: Block = rest.by_ref().take(length).collect();
            for stmt in &mut run {
                self.hoist_declaration(stmt, &shared, position);
            }
            run.retain(|stmt| !matches!(stmt.kind, StmtKind::Allocate { .. }));
            match <[Stmt; 1]>::try_from(run) {
                Ok([stmt]) => self.stmt(stmt, position)?,
                Err(run) => self.statement(run, position)?,
            }
        }
        Ok(())
    }

    /// Takes a declaration out of its statement, if others need it.
    fn hoist_declaration(&mut self, stmt: &mut Stmt, shared: &BTreeSet<VarId>, position: &Position<'_, 'c>) {
        let (place, declaration) = match &stmt.kind {
            StmtKind::Allocate { buffer, .. } => (Place::Buffer(*buffer), stmt.clone()),
            StmtKind::Let(var, value) if shared.contains(var) => {
                let (var, declaration) = (*var, Stmt::new(StmtKind::Let(*var, Expr::zero(value.ty)), stmt.span));
                stmt.kind = StmtKind::Assign(var, value.clone());
                (Place::Variable(var), declaration)
            }
            _ => return,
        };
        self.privates.push(Private { place, depth: position.loops.len(), statements: vec![], declaration });
    }

    fn stmt(&mut self, stmt: Stmt, position: &Position<'_, 'c>) -> Result<()> {
        let span = stmt.span;
        match stmt.kind {
            StmtKind::For(each) => self.counted(each, span, position),
            StmtKind::If(condition, then, otherwise) => {
                let mut sides = [position.clone(), position.clone()];
                if let Some(set) = self.facts.attempt(&position.scope, |convert| convert.branch(&condition))? {
                    sides[0].scope = position.scope.within(&set);
                    sides[1].scope = position.scope.within(&set.complement());
                } else if [&then, &otherwise].iter().any(|side| has_counted_loop(side)) {
                    let var = self.function.add_variable("taken", Scalar::Bool);
                    let mut test = Stmt::new(StmtKind::Let(var, condition), span);
                    self.hoist_declaration(&mut test, &BTreeSet::from([var]), position);
                    self.statement(vec![test], position)?;
                    sides[0].predicates.push(self.function.read(var));
                    sides[1].predicates.push(self.function.read(var).negated());
                } else {
                    return self.statement(vec![Stmt::new(StmtKind::If(condition, then, otherwise), span)], position);
                }
                self.block(then, &sides[0])?;
                self.block(otherwise, &sides[1])
            }
            _ => self.statement(vec![stmt], position),
        }
    }

    fn counted(&mut self, mut each: For, span: Span, position: &Position<'_, 'c>) -> Result<()> {
        let counter = self.function[each.var].clone();
        let var = self.function.add_variable(counter.name, Scalar::I64);
        let dimension = self.function.read(var);
        let negate = |value: &Expr| Expr::exact(BinaryOp::Sub, Expr::index(0), value.clone()).simplified();
        let (start, end, value) = match each.step {
            1 => (each.start.clone(), each.end.clone(), dimension.clone()),
            -1 => (negate(&each.start), negate(&each.end), negate(&dimension)),
            step => {
                let moved = Expr::exact(BinaryOp::Mul, dimension.clone(), Expr::index(step));
                (Expr::index(0), each.trips(), Expr::exact(BinaryOp::Add, each.start.clone(), moved))
            }
        };
        let inside = position.scope.extended(dimension.clone());
        let range = self.facts.attempt(&inside, |convert| {
            let sign = each.step.signum();
            let before_end = convert.value(&value)?.times(sign).less(&convert.value(&each.end)?.times(sign));
            Some(convert.value(&start)?.at_most(&convert.value(&dimension)?).intersect(&before_end))
        })?;
        let Some(range) = range.filter(|_| position.loops.len() < MAX_DEPTH) else {
            return self.statement(vec![Stmt::new(StmtKind::For(each), span)], position);
        };
        uir::substitute(&mut each.body, each.var, &value.cast_exact(counter.ty.scalar));
        uir::each_stmt_mut(&mut each.body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(Expr::simplify));
        let loops = [&position.loops[..], &[self.loops.len()]].concat();
        self.loops.push(Loop { var, counter: each.var, start, end, lag: 0, source: each.source, span });
        self.block(each.body, &Position { loops, scope: inside.within(&range), ..position.clone() })
    }

    fn statement(&mut self, mut body: Block, position: &Position<'_, 'c>) -> Result<()> {
        if body.is_empty() || position.scope.domain.is_empty()? {
            return Ok(());
        }
        if self.statements.len() == MAX_STATEMENTS {
            return Err(Error::TooMany(MAX_STATEMENTS, "statements"));
        }
        for predicate in position.predicates.iter().rev() {
            let span = body[0].span;
            body = vec![Stmt::new(StmtKind::If(predicate.clone(), body, vec![]), span)];
        }
        let (loops, domain) = (position.loops.clone(), position.scope.domain.clone());
        self.statements.push(Statement { loops, tiles: vec![], domain, body, references: vec![] });
        Ok(())
    }

    /// Proves a condition of the front end's, or leaves it to the guard.
    pub(crate) fn assume(&mut self, condition: &Expr, span: Span, scope: &Scope<'c>) -> Result<()> {
        let required =
            self.facts.attempt(scope, |convert| convert.condition(condition).map(|set| convert.require(&set)))?;
        match required {
            Some(()) => {}
            None if self.facts.is_invariant(condition) => self.facts.conditions.push(condition.clone()),
            None => self.facts.checks.push(span.range()),
        }
        Ok(())
    }

    /// Of the plain assignments to a variable within loops that never read it, only the last instance matters.
    fn keep_last_copies(&mut self) {
        let usages: Vec<_> = self.statements.iter().map(|statement| Usage::of(&statement.body)).collect();
        for id in 0..self.statements.len() {
            let statement = &self.statements[id];
            let [Stmt { kind: StmtKind::Assign(var, value), .. }] = &statement.body[..] else { continue };
            let reduces = |other: &Statement| {
                uir::any_stmt(&other.body, &|stmt| matches!(stmt.kind, StmtKind::Reduce(target, ..) if target == *var))
            };
            let readers =
                self.statements.iter().zip(&usages).filter(|(other, usage)| usage.read.contains(var) || reduces(other));
            let declared = self.privates.iter().filter(|private| private.place == Place::Variable(*var));
            let fixed = readers
                .map(|(other, _)| statement.common_depth(other))
                .chain(declared.map(|private| private.depth))
                .max();
            if let Some(fixed) = fixed.filter(|fixed| *fixed < statement.loops.len() && !value.sets_errno()) {
                self.statements[id].domain = statement.domain.last(fixed).coalesce();
            }
        }
    }

    /// Where calls can leave different values in `errno`, gives each its place in the original order.
    fn order_errors(&mut self) {
        let mut routines: Vec<&Routine> = Vec::new();
        for statement in &self.statements {
            uir::each_expr(&statement.body, &mut |expr| {
                if let ExprKind::Call(call) = &expr.kind {
                    routines.push(call.routine);
                }
            });
        }
        if !(routines.iter().any(|routine| routine.domain_error) && routines.iter().any(|routine| routine.range_error))
        {
            return;
        }
        let length = 1 + 2 * self.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0);
        let mut firsts = BTreeMap::new();
        for (id, statement) in self.statements.iter_mut().enumerate() {
            let mut order = Vec::new();
            for each in &statement.loops {
                order.extend([
                    Expr::index(*firsts.entry(*each).or_insert(id as i64)),
                    self.function.read(self.loops[*each].var),
                ]);
            }
            order.resize(length, Expr::index(id as i64));
            uir::rewrite_exprs(&mut statement.body, &mut |expr| match &mut expr.kind {
                ExprKind::Call(call) if call.routine.sets_errno() => call.order.clone_from(&order),
                _ => {}
            });
        }
    }
}

fn has_counted_loop(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::For(_) => true,
        StmtKind::If(_, then, otherwise) => has_counted_loop(then) || has_counted_loop(otherwise),
        _ => false,
    })
}

/// Cuts a block into the runs that become statements: each one's length, and the variables that later runs use.
/// A temporary joins its definition to its uses, unless a loop lies between.
fn runs(block: &[Stmt], apart: &BTreeSet<Place>) -> Vec<(usize, BTreeSet<VarId>)> {
    let usages: Vec<_> = block.iter().map(|stmt| Usage::of(std::slice::from_ref(stmt))).collect();
    let mut last_use = BTreeMap::new();
    for (place, usage) in usages.iter().enumerate() {
        last_use.extend(usage.read.iter().chain(&usage.changed).map(|var| (*var, place)));
    }
    let declared = |place: usize| match block[place].kind {
        StmtKind::Let(var, _) => Some((var, last_use.get(&var).copied().unwrap_or(place))),
        _ => None,
    };
    let stands_alone = |place: usize| match &block[place].kind {
        StmtKind::Allocate { .. } => true,
        _ if apart.iter().any(|apart| apart.is_changed_by(&block[place])) => true,
        // A copy to the outside may shrink to its last instance.
        StmtKind::Assign(var, value) => {
            value.as_var().is_some() && usages.iter().all(|usage| !usage.read.contains(var))
        }
        _ => has_counted_loop(&block[place..=place]),
    };
    let alone: Vec<_> = (0..block.len()).map(stands_alone).collect();
    let cut = |whole: bool| {
        let (mut runs, mut start) = (Vec::new(), 0);
        while start < block.len() {
            let limit = if alone[start] {
                start + 1
            } else {
                (start..block.len()).find(|place| alone[*place]).unwrap_or(block.len())
            };
            let (mut end, mut place) = (if whole { limit } else { start + 1 }, start);
            while place < end {
                end = end.max(declared(place).filter(|(_, last)| *last < limit).map_or(0, |(_, last)| last + 1));
                place += 1;
            }
            let shared = (start..end).filter_map(declared).filter(|(_, last)| *last >= end).map(|(var, _)| var);
            runs.push((end - start, shared.collect()));
            start = end;
        }
        runs
    };
    Some(cut(false))
        .filter(|runs| runs.len() <= MAX_RUN + alone.iter().filter(|alone| **alone).count())
        .unwrap_or_else(|| cut(true))
}
