//! The cost model's memory side. For each cache it finds the outermost loop whose single iterations fit, and charges
//! for all the lines that this loop touches, each time that it runs.

use std::collections::BTreeMap;

use uir::BufferId;

use super::cost::{Level, Placed};
use super::profile::Stream;
use super::tree::Role;
use crate::target::{self, LINE_BYTES};

/// The prefetcher finds a run only after about this many bytes.
const PREFETCH_LAG: f64 = 512.0;

/// A stream as the caches see it: bytes per step and steps for each loop, outermost first.
struct Walk {
    buffer: BufferId,
    bytes: f64,
    repeats: f64,
    steps: Vec<(f64, f64)>,
}

impl Walk {
    fn new(statement: &Placed, levels: &[Level], stream: &Stream) -> Self {
        let mut strides: Vec<_> =
            stream.strides.iter().map(|stride| stride.map_or(LINE_BYTES / 4.0, f64::abs)).collect();
        let mut scale = vec![1.0; strides.len()];
        if statement.is_packed(stream) {
            // The copy is dense. Lanes are innermost in it, and the rows of a register tile cost what long rows would.
            let mut points: Vec<_> =
                levels.iter().filter(|level| level.header.tile == 1 && strides[level.dimension] != 0.0).collect();
            points.sort_by_key(|level| !matches!(level.header.role, Role::Unroll(_)));
            let mut dense = stream.bytes;
            for level in points.into_iter().rev() {
                (strides[level.dimension], dense) = (dense, dense * level.trips);
            }
        }
        let mut steps = Vec::new();
        for level in levels.iter().rev() {
            steps.push((strides[level.dimension] * scale[level.dimension], level.trips));
            scale[level.dimension] *= level.trips;
        }
        steps.reverse();
        Self { buffer: stream.buffer, bytes: stream.bytes, repeats: stream.repeats, steps }
    }

    /// Walks with one key touch the same lines, but for a few at the edges.
    fn key(&self) -> (BufferId, Vec<u64>) {
        (self.buffer, self.steps.iter().map(|(stride, _)| *stride as u64).filter(|stride| *stride != 0).collect())
    }

    /// The bytes of the lines that the loops from `depth` inwards touch.
    fn footprint(&self, depth: usize) -> f64 {
        let mut steps: Vec<_> =
            self.steps[depth.min(self.steps.len())..].iter().filter(|(stride, _)| *stride != 0.0).collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut run, mut runs) = (self.bytes * self.repeats, 1.0);
        for (stride, trips) in steps {
            if *stride <= 1.5 * run.max(LINE_BYTES) {
                run += stride * (trips - 1.0);
            } else {
                runs *= trips;
            }
        }
        runs * run.max(LINE_BYTES)
    }

    /// How much dearer than in a long run its misses are.
    fn penalty(&self) -> f64 {
        let mut run = self.bytes * self.repeats;
        for &(stride, trips) in self.steps.iter().rev() {
            if stride <= 1.5 * run.max(LINE_BYTES) {
                run += stride * (trips - 1.0);
            } else if trips > 2.0 * target::STREAMS as f64 {
                break;
            }
        }
        1.0 + PREFETCH_LAG / (run + 2.0 * LINE_BYTES)
    }
}

/// The cycles that each statement waits for memory.
pub fn cycles(statements: &[Placed]) -> Vec<f64> {
    let walks = statements.iter().map(|statement| {
        // Lanes and jammed rows advance together, so in time they are the innermost loops.
        let (together, mut levels): (Vec<Level>, Vec<Level>) =
            statement.levels.iter().partition(|level| level.is_simultaneous());
        let sequential = levels.len();
        let innermost = statement.levels.last().filter(|level| level.is_simultaneous()).map_or(0, |_| together.len());
        levels.extend(together);
        let walks: Vec<_> =
            statement.profile.streams.iter().map(|stream| Walk::new(statement, &levels, stream)).collect();
        levels.truncate(sequential + innermost);
        (levels, walks)
    });
    let walks: Vec<_> = walks.collect();
    let mut working_sets = BTreeMap::<usize, BTreeMap<_, f64>>::new();
    for (levels, walks) in &walks {
        for ((depth, level), walk) in itertools::iproduct!(levels.iter().enumerate(), walks) {
            let bytes = working_sets.entry(level.identity()).or_default().entry(walk.key()).or_default();
            *bytes = bytes.max(walk.footprint(depth + 1));
        }
    }
    // Walks over the same lines pay once, for the most that any of them misses.
    let mut charged = BTreeMap::<_, f64>::new();
    let statement = |(levels, walks): &(Vec<Level>, Vec<Walk>)| {
        let mut cycles = 0.0;
        for ((number, cache), walk) in itertools::iproduct!(target::CACHES.iter().enumerate(), walks) {
            let fits = |level: &Level| working_sets[&level.identity()].values().sum::<f64>() <= cache.bytes;
            let Some(depth) = levels.iter().position(fits).or(levels.len().checked_sub(1)) else { continue };
            // What fits in the last cache as a whole is taken to be there already.
            let warm = depth == 0 && number + 1 == target::CACHES.len() && walk.footprint(0) <= cache.bytes;
            if !warm {
                let runs: f64 = levels[..depth].iter().map(|level| level.trips).product();
                let due = runs * walk.footprint(depth) / LINE_BYTES
                    * cache.miss
                    * if number == 0 { 1.0 } else { walk.penalty() };
                let paid = charged.entry((number, levels[depth].identity(), walk.key())).or_default();
                cycles += (due - *paid).max(0.0);
                *paid = paid.max(due);
            }
        }
        cycles
    };
    walks.iter().map(statement).collect()
}
