//! Finds the cells that each statement reads and writes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use isl::{Affine, Map, Set};
use uir::polynomial::{NoWrap, Polynomial};
use uir::{Access, BufferId, Expr, ExprKind, Scalar, Span, Stmt, StmtKind, Usage, VarId};

use crate::affine::{Facts, Scope, between};
use crate::delinearize::Layout;
use crate::{Mode, Model, Place, Reference, Result};

/// An index from data counts as bounded if it has at most this many values, as one of 16 bits does.
pub const MAX_SPREAD: i128 = 1 << 16;

/// How the whole region uses a buffer.
#[derive(Clone)]
pub struct Shape<'c> {
    pub buffer: BufferId,
    pub layout: Layout,
    pub written: bool,
    /// The subscripts used, in the dimensions of the tables, of the layout and then the buffer's own. `None` if there is no bound.
    pub used: Option<Set<'c>>,
}

/// One load or store, with the inner loops and affine branches between it and its statement.
struct Sighting<'c> {
    statement: usize,
    access: Access,
    mode: Mode,
    scope: Scope<'c>,
    certain: bool,
    subscripts: Vec<Polynomial>,
    conditions: Vec<NoWrap>,
}

/// The extent of each dimension but the outermost, where it has one.
type Extents = Vec<Option<Polynomial>>;

/// The value of each subscript, where it is affine.
type Values<'c> = Vec<Option<Affine<'c>>>;

/// A stride may be negative, as in an image that is stored from the bottom up.
fn below_magnitude<'c>(value: &Affine<'c>, extent: &Affine<'c>) -> Set<'c> {
    value.less(extent).union(&value.less(&extent.times(-1)))
}

/// Subscripts as polynomials, and the conditions on which that rests.
pub fn analysed(index: &[Expr]) -> (Vec<Polynomial>, Vec<NoWrap>) {
    let (subscripts, conditions): (_, Vec<_>) = index.iter().map(Polynomial::assuming).unzip();
    // Addresses wrap at 64 bits just as these subscripts do.
    (subscripts, conditions.into_iter().flatten().filter(|(_, scalar)| scalar.bytes() < 8).collect())
}

struct Search<'a, 'c> {
    model: &'a mut Model<'c>,
    statement: usize,
    /// The ranges of variables that are set once.
    ranges: BTreeMap<VarId, (i128, i128)>,
    changed: BTreeSet<VarId>,
    found: Vec<Sighting<'c>>,
}

impl<'c> Search<'_, 'c> {
    fn block(&mut self, block: &[Stmt], scope: &Scope<'c>, mut certain: bool) -> Result<()> {
        for stmt in block {
            for expr in stmt.exprs() {
                self.expr(expr, scope, certain)?;
            }
            match &stmt.kind {
                StmtKind::Store(access, _) => self.sight(access, Mode::Write, scope, certain)?,
                StmtKind::Assume(condition) => self.model.assume(condition, stmt.span, scope)?,
                StmtKind::Let(var, value) if value.ty.scalar.is_integer() && !self.changed.contains(var) => {
                    self.ranges.insert(*var, value.range());
                }
                StmtKind::If(condition, then, otherwise) => {
                    let ([taken, skipped], exact) = self.branches(condition, scope)?;
                    self.block(then, &taken, certain && exact)?;
                    self.block(otherwise, &skipped, certain && exact)?;
                }
                StmtKind::For(each) => {
                    let counter = self.model.function.read(each.var);
                    let inside = scope.extended(counter.clone());
                    let range = self.model.facts.attempt(&inside, |convert| {
                        let (start, end, counter) =
                            (convert.value(&each.start)?, convert.value(&each.end)?, convert.value(&counter)?);
                        let [start, counter, end] = [start, counter, end].map(|value| value.times(each.step.signum()));
                        Some(start.at_most(&counter).intersect(&counter.less(&end)))
                    })?;
                    self.block(&each.body, &range.map_or(scope.clone(), |range| inside.within(&range)), false)?;
                }
                StmtKind::Labelled(_, body) => self.block(body, scope, certain)?,
                _ => stmt.blocks().into_iter().try_for_each(|inner| self.block(inner, scope, false))?,
            }
            certain &= !uir::escapes(std::slice::from_ref(stmt));
        }
        Ok(())
    }

    /// The scopes of a branch's two sides, and whether they are exact.
    fn branches(&mut self, condition: &Expr, scope: &Scope<'c>) -> Result<([Scope<'c>; 2], bool)> {
        if let Some(set) = self.model.facts.attempt(scope, |convert| convert.branch(condition))? {
            return Ok(([scope.within(&set), scope.within(&set.complement())], true));
        }
        // In `i > 0 && a[i - 1] > 0`, the affine part still narrows the side that is taken.
        let taken = match &condition.kind {
            ExprKind::Select(first, second, rest) if rest.as_int() == Some(0) => {
                let ([taken, _], _) = self.branches(first, scope)?;
                let ([taken, _], _) = self.branches(second, &taken)?;
                taken
            }
            _ => scope.clone(),
        };
        Ok(([taken, scope.clone()], false))
    }

    fn expr(&mut self, expr: &Expr, scope: &Scope<'c>, certain: bool) -> Result<()> {
        if !expr.any(&|expr| matches!(expr.kind, ExprKind::Load(_))) {
            return Ok(());
        }
        if let ExprKind::Select(condition, then, otherwise) = &expr.kind {
            self.expr(condition, scope, certain)?;
            let ([taken, skipped], exact) = self.branches(condition, scope)?;
            self.expr(then, &taken, certain && exact)?;
            return self.expr(otherwise, &skipped, certain && exact);
        }
        expr.operands().into_iter().try_for_each(|operand| self.expr(operand, scope, certain))?;
        match &expr.kind {
            ExprKind::Load(access) => self.sight(access, Mode::Read, scope, certain),
            _ => Ok(()),
        }
    }

    fn sight(&mut self, access: &Access, mode: Mode, scope: &Scope<'c>, mut certain: bool) -> Result<()> {
        let (subscripts, conditions) = analysed(&access.index);
        let mut scope = scope.clone();
        for atom in subscripts.iter().flat_map(Polynomial::atoms).collect::<BTreeSet<_>>() {
            let (least, greatest) =
                atom.as_var().and_then(|var| self.ranges.get(&var).copied()).unwrap_or(atom.range());
            let bounded = greatest - least < MAX_SPREAD && least.abs() < MAX_SPREAD;
            if bounded && self.model.facts.attempt(&scope, |convert| convert.value(atom))?.is_none() {
                scope = scope.extended(atom.clone());
                let (space, value) = (&scope.domain, scope.domain.dimension(scope.dimensions.len() - 1));
                scope = scope.within(&between(&space.constant(least as i64), &value, &space.constant(greatest as i64)));
                certain = false;
            }
        }
        let statement = self.statement;
        self.found.push(Sighting { statement, access: access.clone(), mode, scope, certain, subscripts, conditions });
        Ok(())
    }
}

impl<'c> Model<'c> {
    /// Fills in the references of every statement, and puts their subscripts in the form that was analysed.
    pub(crate) fn find_references(&mut self) -> Result<()> {
        let mut by_buffer = BTreeMap::<BufferId, Vec<Sighting>>::new();
        for statement in 0..self.statements.len() {
            let (body, scope) = (self.statements[statement].body.clone(), self.scope(statement));
            let usage = Usage::of(&body);
            self.find_variables(statement, &usage);
            let mut search =
                Search { model: self, statement, ranges: BTreeMap::new(), changed: usage.changed, found: vec![] };
            search.block(&body, &scope, true)?;
            for sighting in search.found {
                let own = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Allocate { buffer, .. } if buffer == sighting.access.buffer);
                if !uir::any_stmt(&body, &own) {
                    by_buffer.entry(sighting.access.buffer).or_default().push(sighting);
                }
            }
        }
        by_buffer.into_iter().try_for_each(|(buffer, sightings)| self.add_buffer(buffer, sightings))
    }

    pub(crate) fn scope(&self, statement: usize) -> Scope<'c> {
        let statement = &self.statements[statement];
        let dimensions = statement.loops.iter().map(|id| self.function.read(self.loops[*id].var)).collect();
        Scope { dimensions, domain: statement.domain.clone() }
    }

    /// Maps each instance of a statement to the copy of a place that it uses.
    fn copy_of(&self, statement: usize, place: Place) -> Map<'c> {
        let depth = self.privates.iter().find(|private| private.place == place).map_or(0, |private| private.depth);
        self.statements[statement].domain.select(0..depth)
    }

    fn find_variables(&mut self, statement: usize, usage: &Usage) {
        let mut uses = BTreeMap::<(VarId, Mode), Span>::new();
        uir::each_stmt(&self.statements[statement].body, &mut |stmt| {
            let mut record = |var, mode| _ = uses.entry((var, mode)).or_insert(stmt.span);
            stmt.exprs()
                .into_iter()
                .for_each(|expr| expr.walk(&mut |e| e.as_var().into_iter().for_each(|var| record(var, Mode::Read))));
            match stmt.kind {
                StmtKind::Assign(var, _) => record(var, Mode::Write),
                StmtKind::Reduce(var, op, _) => record(var, Mode::Reduce(op)),
                _ => {}
            }
        });
        for ((var, mode), span) in uses {
            let fixed = self.facts.invariant.contains(&var) || self.loops.iter().any(|each| each.var == var);
            if !fixed && !usage.declared.contains(&var) {
                let place = Place::Variable(var);
                let reference = Reference {
                    place,
                    mode,
                    index: vec![],
                    cells: self.copy_of(statement, place),
                    certain: false,
                    span,
                };
                self.statements[statement].references.push(reference);
            }
        }
    }

    fn add_buffer(&mut self, buffer: BufferId, sightings: Vec<Sighting<'c>>) -> Result<()> {
        let tables = self.function[buffer].tables;
        let outermost: Vec<_> = sightings.iter().map(|sighting| &sighting.subscripts[tables]).collect();
        let layout = Layout::guess(&outermost, &|atom| self.facts.is_invariant(atom));
        let written = sightings.iter().any(|sighting| sighting.mode == Mode::Write);
        let mut extents = [vec![None; tables], layout.extents()].concat();
        extents.extend(self.function[buffer].inner.iter().map(|extent| Some(Polynomial::wrapped(extent))));
        let all_values = self.all_subscripts(&sightings, &layout, tables, written.then_some(&extents))?;
        let mut used = Some(Set::universe(self.context, extents.len() + 1).complement());
        let mut rewrites = BTreeMap::<usize, BTreeMap<Vec<Expr>, Option<Vec<Expr>>>>::new();
        let first_new: Vec<_> = self.statements.iter().map(|statement| statement.references.len()).collect();
        for (sighting, values) in sightings.iter().zip(all_values) {
            let known = values.iter().all(Option::is_some);
            let cells = values.iter().fold(sighting.scope.domain.to_map(), |map, value| match value {
                Some(value) => map.beside(&value.to_map()),
                None => map.with_free_output(),
            });
            used = used.filter(|_| known).map(|used| used.union(&cells.range()).coalesce());
            let depth = self.statements[sighting.statement].loops.len();
            let cells = cells.project_out_inputs(depth..sighting.scope.dimensions.len());
            // One text may be seen twice, under different branches. It takes the analysed form only if both do.
            let analysed = known.then(|| sighting.subscripts.iter().map(|p| p.to_expr(Scalar::I64)).collect());
            let rewrite = rewrites.entry(sighting.statement).or_default().entry(sighting.access.index.clone());
            rewrite.and_modify(|earlier| *earlier = earlier.take().filter(|_| known)).or_insert(analysed);
            let place = Place::Buffer(buffer);
            let cells = self.copy_of(sighting.statement, place).beside(&cells).coalesce();
            let (index, span) = (sighting.access.index.clone(), sighting.access.span);
            let reference =
                Reference { place, mode: sighting.mode, index, cells, certain: sighting.certain && known, span };
            self.statements[sighting.statement].references.push(reference);
        }
        for (statement, rewrites) in rewrites {
            let rewrite = |index: &mut Vec<Expr>| {
                if let Some(Some(analysed)) = rewrites.get(index) {
                    index.clone_from(analysed);
                }
            };
            let own = &mut self.statements[statement];
            own.references[first_new[statement]..].iter_mut().for_each(|reference| rewrite(&mut reference.index));
            uir::rewrite_accesses(&mut own.body, &mut |access| {
                if access.buffer == buffer {
                    rewrite(&mut access.index);
                }
            });
        }
        self.shapes.push(Shape { buffer, layout, written, used });
        Ok(())
    }

    /// The values of the subscripts of every access. Those that the layout recovers need not start at zero, as in code that
    /// counts from one: it is enough that they span less than their extent.
    fn all_subscripts(
        &mut self,
        sightings: &[Sighting<'c>],
        layout: &Layout,
        tables: usize,
        extents: Option<&Extents>,
    ) -> Result<Vec<Values<'c>>> {
        let each = |model: &mut Self, loose: &Range<usize>| -> Result<Vec<_>> {
            sightings
                .iter()
                .map(|sighting| model.subscripts(sighting, layout.split(&sighting.subscripts, tables), extents, loose))
                .collect()
        };
        let (facts, recovered) = (self.facts.clone(), tables + 1..tables + 1 + layout.strides.len());
        if let Some(extents) = extents.filter(|_| !recovered.is_empty() && !layout.is_unordered) {
            let (values, mut fit) = (each(self, &recovered)?, true);
            for position in recovered {
                let taken = sightings.iter().zip(&values).filter_map(|(sighting, values)| {
                    Some(sighting.scope.domain.apply(&values[position].as_ref()?.to_map()))
                });
                if let (Some(taken), Some(extent)) =
                    (taken.reduce(|a, b| a.union(&b).coalesce()), &extents[position - 1])
                {
                    fit = fit && self.require_span(&taken, extent)?;
                }
            }
            if fit {
                return Ok(values);
            }
        }
        self.facts = facts;
        each(self, &(0..0))
    }

    /// Assumes that any two of some values differ by less than an extent, if that is possible.
    fn require_span(&mut self, values: &Set<'c>, extent: &Polynomial) -> Result<bool> {
        let scope = Scope { dimensions: vec![], domain: values.cross(values).deltas().coalesce() };
        let granted = self.facts.attempt(&scope, |convert| {
            let within = below_magnitude(&scope.domain.dimension(0), &convert.polynomial(extent)?);
            convert.require(&within);
            Some(())
        })?;
        Ok(granted.is_some())
    }

    /// The value of each subscript, where it is affine. With `extents`, distinct values are distinct cells: every
    /// inner subscript that has an extent is held within it, or else nothing is known. The guard sees to the others,
    /// and the caller to those at the `loose` positions.
    fn subscripts(
        &mut self,
        sighting: &Sighting<'c>,
        mut subscripts: Vec<Polynomial>,
        extents: Option<&Extents>,
        loose: &Range<usize>,
    ) -> Result<Values<'c>> {
        let scope = &sighting.scope;
        let mut values = vec![None; subscripts.len()];
        if self
            .facts
            .attempt(scope, |convert| sighting.conditions.iter().try_for_each(|c| convert.no_wrap(c)))?
            .is_none()
        {
            return Ok(values);
        }
        for position in (0..subscripts.len()).rev() {
            let Some(extent) = extents.filter(|_| position > 0).and_then(|extents| extents[position - 1].as_ref())
            else {
                values[position] = self.facts.attempt(scope, |convert| convert.polynomial(&subscripts[position]))?;
                continue;
            };
            // Division may have put a subscript one row off, as in `i * n + (n - 1 - j)`.
            let moved = |rows: i128| &subscripts[position] - &(&Polynomial::constant(rows) * extent);
            let fits = |facts: &mut Facts<'c>, rows| {
                facts.attempt(scope, |convert| {
                    let (value, extent) = (convert.polynomial(&moved(rows))?, convert.polynomial(extent)?);
                    convert.require(
                        &scope.domain.constant(0).at_most(&value).intersect(&below_magnitude(&value, &extent)),
                    );
                    Some(value)
                })
            };
            let (mut facts, mut found) = (self.facts.clone(), None);
            for rows in [0, -1, 1] {
                if found.is_none() {
                    found = fits(&mut facts, rows)?.map(|value| (rows, value));
                }
            }
            let rows = found.as_ref().map_or(0, |found| found.0);
            values[position] = if loose.contains(&position) {
                self.facts.attempt(scope, |convert| convert.polynomial(&moved(rows)))?
            } else {
                self.facts = facts;
                found.map(|found| found.1)
            };
            subscripts[position - 1] = &subscripts[position - 1] + &Polynomial::constant(rows);
            if values[position].is_none() {
                return Ok(vec![None; subscripts.len()]);
            }
        }
        Ok(values)
    }
}
