//! What the cost model needs to know of each statement, whatever its schedule.

use std::collections::{BTreeMap, BTreeSet};

use dependence::{Fill, Loop, Mode, Model, Place, Reference, Statement};
use uir::polynomial::Polynomial;
use uir::{Access, BufferId, Expr, ExprKind, Scalar, Stmt, StmtKind, Usage, VarId};

use crate::weight::{self, UNKNOWN_TRIPS};

/// The size assumed of a symbolic extent, by how many dimensions the region's arrays have.
const ASSUMED_EXTENT: [f64; 4] = [100_000.0, 1000.0, 200.0, 64.0];
/// An outer loop of so many iterations, or fewer, is no dimension of the data.
const FEW_CHANNELS: i128 = 16;
/// The size assumed of a border whose width is a radius that only the run knows.
const BORDER_TRIPS: f64 = 3.0;
/// A longer stride, in elements, leads to another row.
const LEAST_ROW: f64 = 16.0;
/// What one round of a loop that ends on data waits for: its test, and the values that feed it.
const ROUND_LATENCY: f64 = 10.0;

#[derive(Default)]
pub struct Profile {
    /// The trip count of each dimension.
    pub trips: Vec<f64>,
    pub streams: Vec<Stream>,
    /// Cycles of one instance, in all, as scalar code.
    pub scalar: f64,
    /// Cycles of its arithmetic: as scalar code, per vector, and per lane for what has no vector form.
    pub arithmetic: f64,
    pub per_vector: f64,
    pub per_lane: f64,
    /// Cycles from a value that the previous iteration made to the one that replaces it.
    pub latency: f64,
    /// Cycles that the loops inside one instance spend waiting, if it runs alone.
    pub inner_latency: f64,
    /// The bytes in the widest value that it computes.
    pub widest: u32,
    /// The places that it updates again and again, and so keeps in registers.
    pub accumulators: BTreeSet<Place>,
    /// For each dimension, the dimensions that its bounds depend on.
    pub bounded_by: Vec<Vec<usize>>,
    /// The dimension whose loop is a whole tile long wherever it runs.
    pub full: Option<usize>,
    /// Whether it is the border of a loop, or the start or end of a wavefront.
    pub is_edge: bool,
    pub vectorizable: bool,
    pub allocates: bool,
    pub branches: bool,
    pub has_loops: bool,
    /// Whether it has a loop whose trip count comes from data.
    pub diverges: bool,
    pub hides_counted_loop: bool,
    /// Whether it has a loop with an exit that can get lanes of its own.
    pub searches: bool,
}

/// The accesses of a statement that have one subscript.
pub struct Stream {
    pub buffer: BufferId,
    /// Its number among the statement's references, if it is a certain read.
    pub reference: Option<usize>,
    pub written: bool,
    /// Whether a branch may skip it.
    pub is_masked: bool,
    pub bytes: f64,
    /// Bytes per step of each dimension, where that is regular.
    pub strides: Vec<Option<f64>>,
    /// How often one instance runs it.
    pub repeats: f64,
}

impl Profile {
    pub fn of_all(model: &Model) -> isl::Result<Vec<Self>> {
        let rank = model.statements.iter().map(|statement| rank(model, statement)).max().unwrap_or(0);
        let assumed = ASSUMED_EXTENT[rank.clamp(1, ASSUMED_EXTENT.len()) - 1];
        model.statements.iter().map(|statement| Self::new(model, statement, assumed)).collect()
    }

    fn new(model: &Model, statement: &Statement, assumed: f64) -> isl::Result<Self> {
        let counters: Vec<_> = statement.loops.iter().map(|id| model.loops[*id].var).collect();
        let mut builder = Builder {
            model,
            statement,
            assumed,
            counters,
            usage: Usage::of(&statement.body),
            regular: vec![],
            delays: BTreeMap::new(),
            seen: BTreeSet::new(),
            is_masked: false,
            profile: Self { widest: 1, vectorizable: true, ..Self::default() },
        };
        for (dimension, each) in statement.loops.iter().map(|id| &model.loops[*id]).enumerate() {
            let trips = builder.trips(dimension)?;
            builder.profile.trips.push(trips);
            let uses =
                |other: &usize| each.start.uses(builder.counters[*other]) || each.end.uses(builder.counters[*other]);
            builder.profile.bounded_by.push((0..dimension).filter(uses).collect());
        }
        let own = statement.own_depth();
        for (number, tile) in statement.tiles.iter().enumerate() {
            let Some(covered) = tile.covers else { continue };
            let whole = builder.extent(covered, statement.domain.constant_bounds(covered)?);
            builder.profile.trips[own + number] =
                if tile.fill == Fill::Edge { 1.0 } else { (whole / tile.size as f64).max(1.0) };
            builder.profile.trips[covered] = whole.min(tile.size as f64);
            builder.profile.full = builder.profile.full.or((tile.fill == Fill::Full).then_some(covered));
        }
        builder.block(&statement.body, 1.0);

        let is_border = statement.loops.iter().any(|id| model.borders.contains(&model.loops[*id].counter));
        builder.profile.is_edge = is_border || statement.tiles.iter().any(|tile| tile.fill == Fill::Edge);
        Ok(builder.profile)
    }

    pub fn instances(&self) -> f64 {
        self.trips.iter().product()
    }

    /// Whether it computes nothing.
    pub fn is_move(&self) -> bool {
        self.arithmetic == 0.0 && !self.has_loops
    }

    /// Whether a C compiler would vectorize it along a dimension.
    pub fn is_plain(&self, dimension: usize) -> bool {
        let unit = |stream: &Stream| stream.strides[dimension].is_some_and(|stride| stride.abs() <= stream.bytes);
        self.vectorizable && !self.branches && !self.has_loops && self.per_lane == 0.0 && self.streams.iter().all(unit)
    }
}

struct Builder<'a, 'c> {
    model: &'a Model<'c>,
    statement: &'a Statement<'c>,
    assumed: f64,
    counters: Vec<VarId>,
    usage: Usage,
    /// Counters of inner loops that are the same in every instance.
    regular: Vec<VarId>,
    /// How long after a recurrent value each temporary is ready.
    delays: BTreeMap<VarId, f64>,
    seen: BTreeSet<(Access, bool)>,
    /// Whether a branch may skip the statement at hand.
    is_masked: bool,
    profile: Profile,
}

impl Builder<'_, '_> {
    fn trips(&self, dimension: usize) -> isl::Result<f64> {
        let domain = &self.statement.domain;
        // An inner loop is left free: in a nest that the user has tiled, its counter would fix this one.
        let tiles = self.statement.own_depth().max(dimension + 1)..self.counters.len();
        let others = (0..dimension).chain(tiles);
        let neighbours =
            others.fold(domain.cross(domain), |pairs, other| pairs.ordered(other, std::cmp::Ordering::Equal, other));
        Ok(self.extent(dimension, [Some(0), neighbours.deltas().constant_bounds(dimension)?[1]]))
    }

    /// How many values a dimension takes, given what is known of its least and greatest.
    fn extent(&self, dimension: usize, bounds: [Option<i64>; 2]) -> f64 {
        if let [Some(least), Some(greatest)] = bounds {
            return (greatest - least) as f64 + 1.0;
        }
        if self.model.borders.contains(&self.model.loops[self.statement.loops[dimension]].counter) {
            return BORDER_TRIPS;
        }
        // A row of constant length bounds the loop that runs along it.
        let rows = self.statement.references.iter().filter_map(|reference| match reference.place {
            Place::Buffer(buffer) => {
                Some(reference.index.iter().rev().zip(self.model.function[buffer].inner.iter().rev()))
            }
            Place::Variable(_) => None,
        });
        let lengths = rows.flatten().filter(|(subscript, _)| subscript.uses(self.counters[dimension]));
        lengths.filter_map(|(_, extent)| extent.as_int()).min().map_or(self.assumed, |length| length as f64)
    }

    fn block(&mut self, block: &[Stmt], repeats: f64) {
        for stmt in block {
            self.profile.scalar += repeats * weight::scalar(stmt);
            for expr in weight::computed(stmt) {
                weight::each_operation(expr, &mut |expr| self.operation(expr, repeats));
            }
            let mut repeats = repeats;
            match &stmt.kind {
                StmtKind::Store(access, value) => {
                    self.stream(access, true, repeats);
                    self.result(
                        Place::Buffer(access.buffer),
                        value,
                        value.any(&|e| matches!(&e.kind, ExprKind::Load(read) if read == access)),
                    );
                }
                StmtKind::Let(var, value) | StmtKind::Assign(var, value) if self.usage.declared.contains(var) => {
                    self.delays.extend(self.delay(value).map(|delay| (*var, delay)));
                }
                StmtKind::Assign(var, value) => self.result(Place::Variable(*var), value, value.uses(*var)),
                StmtKind::Reduce(var, ..) => {
                    self.profile.arithmetic += 0.25 * repeats;
                    self.profile.per_vector += 0.5 * repeats;
                    self.profile.accumulators.insert(Place::Variable(*var));
                }
                StmtKind::Allocate { .. } => (self.profile.allocates, self.profile.vectorizable) = (true, false),
                StmtKind::If(..) => self.profile.branches = true,
                StmtKind::For(each) => {
                    let fixed = !uir::escapes(&each.body)
                        && [&each.start, &each.end].iter().all(|bound| self.is_regular(bound));
                    self.regular.extend(fixed.then_some(each.var));
                    self.profile.diverges |= !fixed;
                    self.profile.hides_counted_loop |= !uir::escapes(&each.body);
                    self.profile.has_loops = true;
                    self.profile.searches |= crate::searches::is_search(self.model, each);
                    repeats *= each.trips().as_int().map_or(UNKNOWN_TRIPS, |trips| trips as f64);
                    self.profile.inner_latency += repeats * if uir::escapes(&each.body) { ROUND_LATENCY } else { 3.0 };
                }
                StmtKind::While { .. } => {
                    (self.profile.has_loops, self.profile.diverges) = (true, true);
                    repeats *= UNKNOWN_TRIPS;
                    self.profile.inner_latency += ROUND_LATENCY * repeats;
                }
                _ => {}
            }
            let was_masked = self.is_masked;
            self.is_masked |= matches!(stmt.kind, StmtKind::If(..));
            stmt.blocks().into_iter().for_each(|inner| self.block(inner, repeats));
            self.is_masked = was_masked || uir::escapes(std::slice::from_ref(stmt));
        }
    }

    fn operation(&mut self, expr: &Expr, repeats: f64) {
        let (weight, profile) = (weight::of(expr), &mut self.profile);
        profile.vectorizable &= expr.ty.scalar != Scalar::LongDouble;
        // Counters, and sums that are cut back to a narrow type, are computed in the width that is needed.
        let widened =
            matches!(&expr.kind, ExprKind::Int(_)) || (expr.ty.scalar == Scalar::I64 && !expr.any(&Expr::is_guarded));
        if !widened {
            profile.widest = profile.widest.max(expr.ty.scalar.bytes().min(8));
        }
        profile.branches |= matches!(expr.kind, ExprKind::Call(_)) && expr.sets_errno();
        profile.arithmetic += repeats * weight.scalar;
        match weight.vector {
            Some(cycles) => profile.per_vector += repeats * cycles,
            None => profile.per_lane += repeats * (weight.scalar + 1.5),
        }
        if let ExprKind::Load(access) = &expr.kind {
            self.stream(access, false, repeats);
        }
    }

    fn stream(&mut self, access: &Access, written: bool, repeats: f64) {
        if !self.seen.insert((access.clone(), written)) {
            return;
        }
        let bytes = self.model.function[access.buffer].element.bytes();
        let same = |reference: &dependence::Reference| {
            reference.place == Place::Buffer(access.buffer)
                && reference.index == access.index
                && reference.mode == Mode::Read
                && reference.certain
        };
        let reference = self.statement.references.iter().position(same).filter(|_| !written);
        let strides =
            self.strides(access).into_iter().map(|stride| stride.map(|stride| stride * f64::from(bytes))).collect();
        self.profile.widest = self.profile.widest.max(bytes.min(8));
        self.profile.streams.push(Stream {
            buffer: access.buffer,
            reference,
            written,
            is_masked: self.is_masked,
            bytes: bytes.into(),
            strides,
            repeats,
        });
    }

    fn strides(&self, access: &Access) -> Vec<Option<f64>> {
        let offset = self.model.offset(access.buffer, &self.following_cursors(&access.index));
        let size = |slope: Polynomial| {
            slope.terms().map(|(monomial, k)| k as f64 * self.assumed.powi(monomial.len() as i32)).sum()
        };
        let stride = |(dimension, counter): (usize, &VarId)| {
            if offset.atoms().any(|atom| self.changes_with(atom, dimension)) {
                return None;
            }
            // A clamped or periodic subscript still moves by whole rows, as far as the caches can tell.
            let rows = || {
                Some(size(roughly_linear(&offset, *counter).slope(*counter)?))
                    .filter(|stride: &f64| stride.abs() > LEAST_ROW)
            };
            offset.slope(*counter).map(size).or_else(rows)
        };
        let mut strides: Vec<Option<f64>> =
            self.counters.iter().enumerate().take(self.statement.own_depth()).map(stride).collect();
        // A loop over the user's own tiles moves the loop within them.
        for (inner, outer) in (0..strides.len()).rev().flat_map(|inner| (0..inner).map(move |outer| (inner, outer))) {
            let start = Polynomial::wrapped(&self.model.loops[self.statement.loops[inner]].start);
            if let Some(size) =
                start.slope(self.counters[outer]).and_then(|slope| slope.as_constant()).filter(|size| size.abs() > 1)
            {
                strides[outer] = strides[outer].zip(strides[inner]).map(|(own, within)| own + within * size as f64);
            }
        }
        for tile in &self.statement.tiles {
            strides.push(
                tile.covers.map_or(Some(0.0), |covered| strides[covered].map(|stride| stride * tile.size as f64)),
            );
        }
        strides
    }

    /// Lanes pack and unpack at a cursor much as if it were the innermost counter.
    fn following_cursors(&self, index: &[Expr]) -> Vec<Expr> {
        let mut index = index.to_vec();
        uir::each_stmt(&self.statement.body, &mut |stmt| match (
            &stmt.kind,
            self.counters[..self.statement.own_depth()].last(),
        ) {
            (StmtKind::Reduce(var, uir::BinaryOp::Add, step), Some(counter))
                if step.as_int() == Some(1) && !self.usage.declared.contains(var) =>
            {
                let counter = self.model.function.read(*counter).cast_exact(step.ty.scalar);
                index.iter_mut().for_each(|subscript| *subscript = subscript.with(*var, &counter));
            }
            _ => {}
        });
        index
    }

    /// Whether an expression reads a variable that may change from one step of a dimension to the next.
    fn changes_with(&self, expr: &Expr, dimension: usize) -> bool {
        let changes =
            |var: VarId| match self.model.privates.iter().find(|private| private.place == Place::Variable(var)) {
                Some(private) => private.depth > dimension || self.usage.changed.contains(&var),
                None => self.usage.declared.contains(&var) && !self.regular.contains(&var),
            };
        expr.any(&|expr| expr.as_var().is_some_and(changes))
    }

    fn is_regular(&self, bound: &Expr) -> bool {
        !self.changes_with(bound, 0) && self.counters.iter().all(|counter| !bound.uses(*counter))
    }

    fn result(&mut self, place: Place, value: &Expr, accumulates: bool) {
        let delay = self.delay(value);
        self.profile.latency = self.profile.latency.max(delay.unwrap_or(0.0));
        if accumulates || (delay.is_some() && matches!(place, Place::Variable(_))) {
            self.profile.accumulators.insert(place);
        }
    }

    /// The longest chain of operations from a value that a recurrence may pass through.
    fn delay(&self, expr: &Expr) -> Option<f64> {
        match &expr.kind {
            ExprKind::Var(var) => self.delays.get(var).copied().or_else(|| {
                let private = self.model.privates.iter().find(|private| private.place == Place::Variable(*var))?;
                let writes = |id: &usize| {
                    let other = &self.model.statements[*id];
                    other.loops == self.statement.loops
                        && other.references.iter().any(|r| r.place == private.place && r.mode != Mode::Read)
                };
                private.statements.iter().any(writes).then_some(0.0)
            }),
            ExprKind::Load(access) => {
                let mut stores = self
                    .statement
                    .references
                    .iter()
                    .filter(|r| r.place == Place::Buffer(access.buffer) && r.mode == Mode::Write);
                let offset = self.model.offset(access.buffer, &access.index);
                stores.find_map(|store| {
                    match (&self.model.offset(access.buffer, &store.index) - &offset)
                        .atoms()
                        .any(|atom| self.counters.iter().any(|c| atom.uses(*c)))
                    {
                        true => None,
                        false => Some(if store.index == access.index { 0.0 } else { 1.0 }),
                    }
                })
            }
            _ => expr
                .operands()
                .into_iter()
                .filter_map(|operand| self.delay(operand))
                .reduce(f64::max)
                .map(|delay| delay + weight::of(expr).latency),
        }
    }
}

/// Puts a counter in place of each atom that is computed from it alone, with no load.
fn roughly_linear(offset: &Polynomial, counter: VarId) -> Polynomial {
    let plain = |atom: &Expr| match atom.uses(counter) && !atom.any(&|expr| matches!(expr.kind, ExprKind::Load(_))) {
        true => Expr::var(counter, Scalar::I64),
        false => atom.clone(),
    };
    offset.terms().map(|(monomial, coefficient)| (monomial.iter().map(plain).collect(), coefficient)).collect()
}

/// How many long dimensions a statement's data has. A time loop around it, or a loop over a few channels, says nothing
/// of the size of its arrays.
fn rank(model: &Model, statement: &Statement) -> usize {
    let loops = statement.loops[..statement.own_depth()].iter().map(|id| &model.loops[*id]);
    let moves = |reference: &Reference, each: &Loop| reference.index.iter().any(|subscript| subscript.uses(each.var));
    let is_few = |each: &Loop| each.start.as_int().zip(each.end.as_int()).is_some_and(|(a, b)| b - a <= FEW_CHANNELS);
    let long: Vec<_> =
        loops.skip_while(|each| is_few(each) || !statement.references.iter().any(|r| moves(r, each))).collect();
    let spanned = statement.references.iter().map(|r| long.iter().filter(|each| moves(r, each)).count());
    spanned.max().unwrap_or(0).max(long.len().min(2))
}
