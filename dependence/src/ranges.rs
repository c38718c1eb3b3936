//! Bounds on subscripts that are not affine: remainders, clamped indexes, the index of a minimum, a bisection.
//!
//! The region is run on sets. A state has a dimension for each integer that the subscripts depend on, and holds at least
//! the values that these can have together. What comes from memory may be anything.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use isl::{Affine, Set};
use itertools::{Itertools, iproduct};
use uir::polynomial::Polynomial;
use uir::{Access, BinaryOp, CompareOp, Expr, ExprKind, For, LabelId, Stmt, StmtKind, UnaryOp, Usage, VarId};

use crate::affine::{Scope, between};
use crate::references::{MAX_SPREAD, Shape};
use crate::{Model, Result};

const MAX_VARIABLES: usize = 12;
/// Nothing is known of the variables that a loop changes, if it has more.
const MAX_CARRIED: usize = 4;
/// No parameter comes near this, so a subscript that does has no bound.
const FAR: i64 = 1 << 55;

impl<'c> Model<'c> {
    /// A bounded set around the subscripts with which `body` uses a buffer, or only writes it.
    pub(crate) fn range(&mut self, body: &[Stmt], shape: &Shape<'c>, only_writes: bool) -> Result<Option<Set<'c>>> {
        let mut accesses = Vec::new();
        uir::each_access(body, &mut |access, writes| {
            accesses.extend((access.buffer == shape.buffer && (writes || !only_writes)).then_some(access))
        });
        let variables = self.relevant(body, &accesses);
        if variables.len() > MAX_VARIABLES {
            return Ok(None);
        }
        let (facts, rank) = (self.facts.clone(), self.function[shape.buffer].rank() + shape.layout.strides.len());
        let dimensions = variables.iter().map(|var| self.function.read(*var)).collect();
        let start = Scope { dimensions, domain: Set::universe(self.context, variables.len()) };
        let space = Set::universe(self.context, rank);
        let mut run =
            Run { model: self, shape, only_writes, variables, used: space.complement(), exits: BTreeMap::new() };
        run.block(body, start)?;
        let used = run.used.intersect_parameters(&self.facts.ranges);
        let near = (0..rank).map(|at| between(&space.constant(-FAR), &space.dimension(at), &space.constant(FAR)));
        if used.is_subset(&near.fold(space.clone(), |all, each| all.intersect(&each)))? {
            return Ok(Some(used.gist_parameters(&self.facts.ranges).coalesce()));
        }
        self.facts = facts;
        Ok(None)
    }

    /// The integers from which the subscripts are computed, and those that they are compared or counted with.
    fn relevant(&self, body: &[Stmt], accesses: &[&Access]) -> Vec<VarId> {
        let integers = |expr: &Expr| {
            let mut found = BTreeSet::new();
            each_part(expr, &mut |part| found.extend(part.as_var().filter(|_| part.ty.scalar.is_integer())));
            &found - &self.facts.invariant
        };
        let mut all: BTreeSet<_> = accesses.iter().flat_map(|access| &access.index).flat_map(integers).collect();
        loop {
            let known = all.clone();
            uir::each_stmt(body, &mut |stmt| {
                let counts = |each: &For| Usage::of(&each.body).changed_outside().any(|var| known.contains(&var));
                let operands: BTreeSet<_> = stmt.exprs().into_iter().flat_map(integers).collect();
                let matters = match &stmt.kind {
                    StmtKind::If(..) | StmtKind::While { .. } => !operands.is_disjoint(&known),
                    StmtKind::For(each) if counts(each) => true,
                    _ => stmt.target().is_some_and(|var| known.contains(&var)),
                };
                if matters {
                    all.extend(operands.into_iter().chain(stmt.target()));
                }
            });
            if all.len() == known.len() {
                return all.into_iter().collect();
            }
        }
    }
}

fn is_data(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Load(_)) || expr.operands().iter().any(|operand| operand.ty.scalar.is_float())
}

/// Visits an expression and its parts, but not what a load or a floating-point operation takes.
fn each_part<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    visit(expr);
    expr.operands().into_iter().filter(|_| !is_data(expr)).for_each(|operand| each_part(operand, visit));
}

/// Drops all but the first dimensions of a scope.
fn truncated<'c>(scope: &Scope<'c>, count: usize) -> Scope<'c> {
    let domain = scope.domain.project_out(count..scope.dimensions.len()).coalesce();
    Scope { dimensions: scope.dimensions[..count].to_vec(), domain }
}

fn joined<'c>(a: &Scope<'c>, b: &Set<'c>) -> Scope<'c> {
    Scope { dimensions: a.dimensions.clone(), domain: a.domain.union(b).coalesce() }
}

/// The scope with a dimension for a value of which only its type and form are known.
fn with_unknown<'c>(scope: &Scope<'c>, value: &Expr) -> Scope<'c> {
    let scope = scope.extended(value.clone());
    let (space, (least, greatest)) = (&scope.domain, value.range());
    let dimension = space.dimension(scope.dimensions.len() - 1);
    let above = (least.abs() < MAX_SPREAD).then(|| space.constant(least as i64).at_most(&dimension));
    let below = (greatest.abs() < MAX_SPREAD).then(|| dimension.at_most(&space.constant(greatest as i64)));
    above.into_iter().chain(below).fold(scope.clone(), |scope, limit| scope.within(&limit))
}

struct Run<'a, 'c> {
    model: &'a mut Model<'c>,
    shape: &'a Shape<'c>,
    only_writes: bool,
    variables: Vec<VarId>,
    used: Set<'c>,
    /// The states on their way to the end of each labelled block.
    exits: BTreeMap<LabelId, Set<'c>>,
}

impl<'c> Run<'_, 'c> {
    fn block(&mut self, block: &[Stmt], mut state: Scope<'c>) -> Result<Scope<'c>> {
        for stmt in block {
            if !matches!(stmt.kind, StmtKind::While { .. }) {
                stmt.exprs().into_iter().try_for_each(|expr| self.loads(expr, &state))?;
            }
            state = match &stmt.kind {
                StmtKind::Store(access, _) => self.record(access, &state).map(|()| state)?,
                StmtKind::Let(var, value) | StmtKind::Assign(var, value) => self.assign(state, *var, value)?,
                StmtKind::Reduce(var, op, value) => {
                    self.assign(state, *var, &Expr::binary(*op, self.model.function.read(*var), value.clone()))?
                }
                StmtKind::If(condition, then, otherwise) => {
                    let (taken, skipped) =
                        (self.given(&state, condition, true)?, self.given(&state, condition, false)?);
                    joined(&self.block(then, taken)?, &self.block(otherwise, skipped)?.domain)
                }
                StmtKind::For(each) => self.counted(each, state)?,
                StmtKind::While { condition, body, .. } => {
                    let head = self.iterate(body, &state, None, &mut |run, head| {
                        run.loads(condition, &head)?;
                        let entered = run.given(&head, condition, true)?;
                        run.block(body, entered)
                    })?;
                    self.given(&head, condition, false)?
                }
                StmtKind::Labelled(label, body) => {
                    let end = self.block(body, state)?;
                    self.exits.remove(label).map_or(end.clone(), |left| joined(&end, &left))
                }
                StmtKind::Exit(label) => {
                    let earlier = self.exits.remove(label).unwrap_or_else(|| state.domain.clone());
                    self.exits.insert(*label, earlier.union(&state.domain).coalesce());
                    state.within(&state.domain.space().complement())
                }
                _ => state,
            };
        }
        Ok(self
            .forget(state, block.iter().filter(|stmt| matches!(stmt.kind, StmtKind::Let(..))).filter_map(Stmt::target)))
    }

    fn counted(&mut self, each: &For, state: Scope<'c>) -> Result<Scope<'c>> {
        let counter = self.model.function.read(each.var);
        let Some(dimension) = self.dimension(each.var) else {
            return self.block(&each.body, state.clone()).map(|_| state);
        };
        let changed = Usage::of(&each.body).changed;
        let (from, before) =
            if each.step > 0 { (CompareOp::Ge, CompareOp::Lt) } else { (CompareOp::Le, CompareOp::Gt) };
        let tests = [(from, &each.start), (before, &each.end)].into_iter();
        let range = tests
            .filter(|(_, bound)| !changed.iter().any(|var| bound.uses(*var)))
            .map(|(op, bound)| Expr::compare(op, counter.clone(), bound.clone()))
            .fold(Expr::boolean(true), Expr::and);
        let entry = self.assign(state, each.var, &each.start)?;
        let any = self.forget(entry.clone(), [each.var]);
        let values = self.given(&any, &range, true)?.domain;
        let next = Expr::exact(BinaryOp::Add, counter.clone(), Expr::int(each.step.into(), counter.ty.scalar));
        let end = self.iterate(&each.body, &entry, Some((dimension, values)), &mut |run, head| {
            let entered = run.given(&head, &range, true)?;
            let end = run.block(&each.body, entered)?;
            run.assign(end, each.var, &next)
        })?;
        Ok(self.forget(end, [each.var]))
    }

    /// The states in which a loop tests whether to go on. Of some likely bounds, which all hold on entry, it keeps those
    /// that an iteration keeps. `counter` is a dimension, and states that have all its values.
    fn iterate(
        &mut self,
        body: &[Stmt],
        entry: &Scope<'c>,
        counter: Option<(usize, Set<'c>)>,
        iteration: &mut dyn FnMut(&mut Self, Scope<'c>) -> Result<Scope<'c>>,
    ) -> Result<Scope<'c>> {
        let carried = Usage::of(body).changed_outside().filter_map(|var| self.dimension(var)).collect_vec();
        let moving = carried.iter().copied().chain(counter.iter().map(|counter| counter.0)).collect_vec();
        let any = self.forget(entry.clone(), moving.iter().map(|at| self.variables[*at]).collect_vec());
        let mut bounds = Vec::new();
        if carried.len() <= MAX_CARRIED {
            let space = &entry.domain;
            let values = |form: &Affine<'c>, states: &Set<'c>| states.apply(&form.to_map());
            for (&own, &other) in iproduct!(&carried, &moving) {
                let (form, second) = (space.dimension(own), space.dimension(other));
                let states = counter.as_ref().filter(|counter| counter.0 == other).map_or(space, |counter| &counter.1);
                bounds.extend(around(&form, &values(&form, space).union(&values(&second, states))));
                if own != other {
                    let difference = form.minus(&second);
                    bounds.extend(around(
                        &difference,
                        &values(&difference, space).union(&values(&space.constant(0), space)),
                    ));
                }
            }
        }
        loop {
            let head = bounds.iter().fold(any.clone(), |head, bound| head.within(bound));
            let (end, count) = (iteration(self, head)?, bounds.len());
            let kept = bounds.into_iter().map(|bound| Ok(end.domain.is_subset(&bound)?.then_some(bound)));
            bounds = kept.flatten_ok().collect::<Result<_>>()?;
            if bounds.len() == count {
                return Ok(joined(entry, &end.domain));
            }
        }
    }

    fn dimension(&self, var: VarId) -> Option<usize> {
        self.variables.iter().position(|own| *own == var)
    }

    /// The state with a new value, on `scope`, for one dimension.
    fn replaced(&self, scope: &Scope<'c>, dimension: usize, value: &Affine<'c>) -> Scope<'c> {
        let (count, domain) = (self.variables.len(), &scope.domain);
        let map = domain.select(0..dimension).beside(&value.to_map()).beside(&domain.select(dimension + 1..count));
        Scope { dimensions: scope.dimensions[..count].to_vec(), domain: map.range().coalesce() }
    }

    fn forget(&self, state: Scope<'c>, variables: impl IntoIterator<Item = VarId>) -> Scope<'c> {
        variables.into_iter().filter_map(|var| self.dimension(var)).fold(state, |state, dimension| {
            let wider = state.extended(Expr::index(0));
            self.replaced(&wider, dimension, &wider.domain.dimension(self.variables.len()))
        })
    }

    fn assign(&mut self, state: Scope<'c>, var: VarId, value: &Expr) -> Result<Scope<'c>> {
        let Some(dimension) = self.dimension(var) else { return Ok(state) };
        let (scope, [value]) = self.values(&state, [value])?;
        Ok(self.replaced(&scope, dimension, &value))
    }

    /// The part of a scope in which a condition may have a given outcome.
    fn given(&mut self, scope: &Scope<'c>, condition: &Expr, holds: bool) -> Result<Scope<'c>> {
        Ok(match &condition.kind {
            ExprKind::Int(value) if (*value != 0) != holds => scope.within(&scope.domain.space().complement()),
            ExprKind::Unary(UnaryOp::Not, inner) => self.given(scope, inner, !holds)?,
            ExprKind::Select(test, then, otherwise) => {
                let (taken, skipped) = (self.given(scope, test, true)?, self.given(scope, test, false)?);
                joined(&self.given(&taken, then, holds)?, &self.given(&skipped, otherwise, holds)?.domain)
            }
            ExprKind::Compare(op, left, right) if left.ty.scalar.is_integer() => {
                let (wider, [a, b]) = self.values(scope, [left, right])?;
                let outcomes =
                    [(Ordering::Less, a.less(&b)), (Ordering::Equal, a.equal(&b)), (Ordering::Greater, b.less(&a))];
                let possible = outcomes.into_iter().filter(|(order, _)| op.holds(*order) == holds);
                let set = possible.fold(wider.domain.space().complement(), |all, (_, set)| all.union(&set));
                truncated(&wider.within(&set), scope.dimensions.len())
            }
            _ => scope.clone(),
        })
    }

    /// Some integers as functions on a scope that has further dimensions for what is not affine in them.
    fn values<const N: usize>(&mut self, scope: &Scope<'c>, exprs: [&Expr; N]) -> Result<(Scope<'c>, [Affine<'c>; N])> {
        let mut scope = scope.clone();
        for expr in exprs {
            scope = self.with_atoms(scope, &Polynomial::assuming(expr).0)?;
            if self.value(&scope, expr)?.is_none() {
                scope = with_unknown(&scope, expr);
            }
        }
        let values: Vec<_> = exprs.iter().map(|expr| self.value(&scope, expr)).flatten_ok().try_collect()?;
        Ok((scope, values.try_into().map_err(|_| isl::Error::Invalid)?))
    }

    fn value(&mut self, scope: &Scope<'c>, expr: &Expr) -> Result<Option<Affine<'c>>> {
        match scope.dimensions.iter().rposition(|dimension| dimension == expr) {
            Some(position) => Ok(Some(scope.domain.dimension(position))),
            None => self.model.facts.attempt(scope, |convert| convert.value(expr)),
        }
    }

    fn with_atoms(&mut self, mut scope: Scope<'c>, polynomial: &Polynomial) -> Result<Scope<'c>> {
        // Data comes first, so that a test of it and a use of it are of one value.
        for atom in polynomial.atoms() {
            each_part(atom, &mut |part| {
                if is_data(part) && part.ty.scalar.is_integer() && !scope.dimensions.contains(part) {
                    scope = with_unknown(&scope, part);
                }
            });
        }
        for atom in polynomial.atoms() {
            if self.value(&scope, atom)?.is_none() {
                scope = self.with_atom(&scope, atom)?;
            }
        }
        Ok(scope)
    }

    fn with_atom(&mut self, scope: &Scope<'c>, atom: &Expr) -> Result<Scope<'c>> {
        let (own, scope) = (scope.dimensions.len(), with_unknown(scope, atom));
        match &atom.kind {
            ExprKind::Select(test, then, otherwise) => {
                let mut all = scope.within(&scope.domain.space().complement());
                for (arm, holds) in [(then, true), (otherwise, false)] {
                    let side = self.given(&scope, test, holds)?;
                    let (side, [value]) = self.values(&side, [arm])?;
                    let chosen = side.within(&side.domain.dimension(own).equal(&value));
                    all = joined(&all, &truncated(&chosen, own + 1).domain);
                }
                Ok(all)
            }
            ExprKind::Binary { op, left, right, .. } if atom.ty.scalar.is_integer() => {
                let (wider, [a, b]) = self.values(&scope, [left, right])?;
                let (result, zero) = (wider.domain.dimension(own), wider.domain.constant(0));
                let towards_zero = between(&zero, &result, &a).union(&between(&a, &result, &zero));
                let (needed, limits) = match op {
                    BinaryOp::Min => (wider.domain.space(), result.equal(&a.min(&b))),
                    BinaryOp::Max => (wider.domain.space(), result.equal(&a.max(&b))),
                    BinaryOp::Rem => {
                        (zero.less(&b), towards_zero.intersect(&result.less(&b)).intersect(&b.times(-1).less(&result)))
                    }
                    BinaryOp::And => (zero.at_most(&b), between(&zero, &result, &b)),
                    BinaryOp::Div => (zero.less(&b), towards_zero),
                    _ => return Ok(scope),
                };
                let granted = self.model.facts.grant(&wider, &needed)?;
                Ok(if granted { truncated(&wider.within(&limits), own + 1) } else { scope })
            }
            _ => Ok(scope),
        }
    }

    fn loads(&mut self, expr: &Expr, scope: &Scope<'c>) -> Result<()> {
        let buffer = self.shape.buffer;
        if self.only_writes
            || !expr.any(&|part| matches!(&part.kind, ExprKind::Load(access) if access.buffer == buffer))
        {
            return Ok(());
        }
        match &expr.kind {
            ExprKind::Select(test, then, otherwise) => {
                let (taken, skipped) = (self.given(scope, test, true)?, self.given(scope, test, false)?);
                return [(test, scope), (then, &taken), (otherwise, &skipped)]
                    .into_iter()
                    .try_for_each(|(part, scope)| self.loads(part, scope));
            }
            ExprKind::Load(access) => self.record(access, scope)?,
            _ => {}
        }
        expr.operands().into_iter().try_for_each(|operand| self.loads(operand, scope))
    }

    fn record(&mut self, access: &Access, scope: &Scope<'c>) -> Result<()> {
        if access.buffer != self.shape.buffer {
            return Ok(());
        }
        let (subscripts, conditions) = crate::references::analysed(&access.index);
        let subscripts = self.shape.layout.split(&subscripts, self.model.function[access.buffer].tables);
        let scope = subscripts.iter().try_fold(scope.clone(), |scope, subscript| self.with_atoms(scope, subscript))?;
        let cells = self.model.facts.attempt(&scope, |convert| {
            conditions.iter().try_for_each(|condition| convert.no_wrap(condition))?;
            subscripts
                .iter()
                .try_fold(scope.domain.to_map(), |map, each| Some(map.beside(&convert.polynomial(each)?.to_map())))
        })?;
        self.used = cells.map_or(self.used.space(), |cells| self.used.union(&cells.range()).coalesce());
        Ok(())
    }
}

/// The states in which a function is at least the least of some values, and those in which it is at most the greatest.
fn around<'c>(form: &Affine<'c>, values: &Set<'c>) -> [Set<'c>; 2] {
    [Ordering::Greater, Ordering::Less].map(|side| {
        let beyond = values.space().cross(values).ordered(0, side, 0).domain();
        beyond.union(values).coalesce().apply(&form.to_map().reverse()).coalesce()
    })
}
