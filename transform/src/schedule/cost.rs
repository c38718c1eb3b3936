//! The cost model: the cycles that a schedule tree is expected to take.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::profile::{Profile, Stream};
use super::traffic;
use super::tree::{Header, Role, Tree};
use crate::{target, weight};

/// Starting and leaving a loop, and one step of it.
const LOOP_ENTRY: f64 = 4.0;
const LOOP_STEP: f64 = 0.4;
/// The C compiler unrolls a loop of this many iterations in full.
const WRITTEN_OUT: f64 = 8.0;
/// A vector loaded or stored whole, and a lane of one that is put together or taken apart.
const VECTOR_LOAD: f64 = 0.7;
const VECTOR_STORE: f64 = 1.3;
const LANE_LOAD: f64 = 0.9;
const LANE_STORE: f64 = 1.3;
/// What a vector costs on top when its lanes run along rows, which are moved in blocks and transposed.
const TRANSPOSE: f64 = 1.5;
const SHUFFLE: f64 = 0.5;
/// The share of lanes that still work in a loop which each leaves in its own time.
const DIVERGENT_USE: f64 = 0.6;

/// A band, as one statement sees it.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub header: &'a Header,
    pub dimension: usize,
    pub trips: f64,
}

impl Level<'_> {
    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self.header).addr()
    }

    pub fn is_simultaneous(&self) -> bool {
        matches!(self.header.role, Role::Unroll(_) | Role::Vector { .. })
    }
}

/// A statement in its loops.
pub struct Placed<'a> {
    pub id: usize,
    pub profile: &'a Profile,
    pub levels: Vec<Level<'a>>,
}

impl Placed<'_> {
    pub fn runs(&self, depth: usize) -> f64 {
        self.levels[..depth].iter().map(|level| level.trips).product()
    }

    pub fn is_packed(&self, stream: &Stream) -> bool {
        stream
            .reference
            .is_some_and(|number| self.levels.iter().any(|level| level.header.all_packs().contains(&(self.id, number))))
    }

    /// Cycles per instance: what it issues, and what it waits for.
    fn instance(&self) -> (f64, f64) {
        let profile = self.profile;
        let vector = self.levels.iter().position(|level| matches!(level.header.role, Role::Vector { .. }));
        let unroll = self.levels.iter().find(|level| matches!(level.header.role, Role::Unroll(_)));
        let rows = unroll.map_or(1.0, |level| level.trips);
        // A few whole vectors are written out, which leaves the loop around them innermost.
        let written_out = vector.is_some_and(|position| {
            position + 1 == self.levels.len() && profile.full == Some(self.levels[position].dimension)
        });
        let innermost = self
            .levels
            .iter()
            .nth_back(written_out.into())
            .filter(|level| !level.is_simultaneous() && !profile.has_loops);
        let (mut lanes, mut strip) = (1.0, 1.0);
        if let Some(level) = vector.map(|position| self.levels[position]) {
            let Role::Vector { limit } = level.header.role else { unreachable!("it was found by its role") };
            let width = f64::from((target::WIDEST.bytes / profile.widest).min(limit.unwrap_or(u32::MAX)));
            let has_inner = innermost.is_some() || profile.has_loops;
            let whole = if written_out {
                level.trips.max(width)
            } else if has_inner {
                f64::from(limit.unwrap_or(1)).max(width)
            } else {
                width
            };
            let used =
                level.trips / (level.trips / whole).ceil() / whole * if profile.diverges { DIVERGENT_USE } else { 1.0 };
            (lanes, strip) = (width * used, whole * used);
        }
        let mut issue = match vector {
            Some(_) => profile.per_vector / lanes + profile.per_lane,
            None => profile.arithmetic,
        };
        for stream in &profile.streams {
            let still = |level: &Level| stream.strides[level.dimension] == Some(0.0);
            let along = |level: &Level| stream.strides[level.dimension].map(f64::abs) == Some(stream.bytes);
            // Stores that leave gaps go under masks at best, and loads that come near them have to wait.
            let stores = profile.streams.iter().filter(|other| other.written && other.buffer == stream.buffer);
            let filled: f64 = stores.map(|other| other.repeats).sum();
            let is_interleaved =
                |channels: f64| (0.0..=4.0).contains(&channels) && (filled == 0.0 || filled >= channels);
            let [scalar, whole, lane] = if stream.written {
                [weight::STORE, VECTOR_STORE, LANE_STORE]
            } else {
                [weight::LOAD, VECTOR_LOAD, LANE_LOAD]
            };
            let mut cycles = match vector.map(|position| stream.strides[self.levels[position].dimension]) {
                None => scalar,
                Some(Some(0.0)) => scalar / strip,
                Some(Some(stride)) if stride.abs() == stream.bytes || self.is_packed(stream) => whole / lanes,
                // Interleaved channels are shuffled out of whole vectors, or into them.
                Some(Some(stride)) if !stream.is_masked && is_interleaved(stride / stream.bytes) => {
                    (whole + SHUFFLE) * stride / stream.bytes / lanes
                }
                Some(Some(_)) if !profile.branches && innermost.is_some_and(along) => (whole + TRANSPOSE) / lanes,
                Some(_) => lane,
            };
            cycles /= unroll.filter(|level| still(level)).map_or(1.0, |_| rows);
            cycles /= innermost.filter(|level| still(level)).map_or(1.0, |level| level.trips);
            issue += cycles * stream.repeats;
        }
        // A packed copy that grows with a size may turn out too large for the cache.
        let grows = |stream: &Stream| {
            self.is_packed(stream)
                && self.levels.iter().any(|level| {
                    level.header.tile == 1
                        && level.trips > target::PANEL_STEPS as f64
                        && stream.strides[level.dimension] != Some(0.0)
                })
        };
        if profile.streams.iter().any(grows) {
            issue *= 1.1;
        }
        // An inner loop whose bounds differ between lanes runs under masks at its ends.
        let ragged = vector.is_some_and(|position| {
            let lanes = self.levels[position].dimension;
            self.levels[position + 1..].iter().any(|level| profile.bounded_by[level.dimension].contains(&lanes))
        });
        let latency =
            profile.inner_latency + innermost.filter(|level| level.header.recurrent).map_or(0.0, |_| profile.latency);
        (if ragged { 1.2 * issue } else { issue }, latency / (rows * strip))
    }

    /// The cycles of each loop around the statement, by the loop's identity.
    fn overheads(&self) -> impl Iterator<Item = (usize, f64)> {
        let mut together = 1.0;
        self.levels.iter().enumerate().map(move |(depth, level)| {
            let entries = self.runs(depth) / together;
            if level.is_simultaneous() {
                together *= level.trips.min(f64::from(target::WIDEST.bytes / self.profile.widest));
            }
            let cycles = entries * LOOP_ENTRY + self.runs(depth + 1) / together * LOOP_STEP;
            (level.identity(), if self.profile.trips[level.dimension] <= WRITTEN_OUT { 0.0 } else { cycles })
        })
    }
}

/// The cycles of all runs of a tree below a path. The path's own loops are not counted.
pub fn cycles(profiles: &[Profile], path: &[Header], tree: &Tree) -> f64 {
    let mut statements = Vec::new();
    tree.each_statement(&mut path.iter().collect(), &mut |id, headers| {
        let mut left = profiles[id].trips.clone();
        let levels = headers.iter().map(|&header| {
            let (dimension, tile) = (header.row[&id], header.tile as f64);
            let trips = (left[dimension] / tile).ceil();
            left[dimension] /= trips;
            Level { header, dimension, trips: if header.tile == 1 { left[dimension] * trips } else { trips } }
        });
        statements.push(Placed { id, profile: &profiles[id], levels: levels.collect() });
    });

    // Statements of one loop body overlap their waits, and those below one thread loop share its forks.
    let mut bodies = BTreeMap::<Option<usize>, [f64; 3]>::new();
    let mut counted = std::collections::BTreeSet::new();
    let mut order = Vec::new();
    for (statement, memory) in statements.iter().zip(traffic::cycles(&statements)) {
        let ((issue, latency), runs) = (statement.instance(), statement.runs(statement.levels.len()));
        let overhead: f64 = statement
            .overheads()
            .skip(path.len())
            .filter(|(band, _)| counted.insert(*band))
            .map(|(_, cycles)| cycles)
            .sum();
        let key = statement.levels.last().map(Level::identity);
        if !bodies.contains_key(&key) {
            order.push((key, statement));
        }
        let body = bodies.entry(key).or_default();
        *body = [body[0] + runs * issue + overhead, body[1].max(runs * latency), body[2] + memory];
    }
    let mut total = 0.0;
    let mut forks: Vec<(usize, f64, f64, f64)> = Vec::new();
    for (key, statement) in order {
        let [issue, latency, memory] = bodies[&key];
        let core = issue.max(latency);
        let cycles = core.max(memory) + 0.3 * core.min(memory);
        match statement.levels.iter().position(|level| level.header.role == Role::Thread) {
            None => total += cycles,
            Some(depth) => {
                let level = statement.levels[depth];
                match forks.iter_mut().find(|fork| fork.0 == level.identity()) {
                    Some(fork) => (fork.1, fork.3) = (fork.1 + cycles, fork.3.max(level.trips)),
                    None => forks.push((
                        level.identity(),
                        cycles,
                        if depth < path.len() { 0.0 } else { statement.runs(depth) },
                        level.trips,
                    )),
                }
            }
        }
    }
    // A loop that turns out too small does not fork, but has paid for the decision.
    let forked = |(_, cycles, count, trips): (usize, f64, f64, f64)| {
        (cycles / target::THREAD_GAIN.min(trips) + count * target::FORK).min(cycles + count * target::ENTRY)
    };
    total + forks.into_iter().map(forked).sum::<f64>()
}
