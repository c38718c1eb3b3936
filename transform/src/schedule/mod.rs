//! The search for a schedule tree. Heuristics and the cost model only propose; [`legality`] accepts.

mod align;
mod constraints;
mod cost;
mod kernels;
pub mod legality;
mod packs;
mod profile;
mod search;
pub mod split;
pub mod tiling;
mod traffic;
mod tree;

use dependence::{Graph, Model};
pub use tree::{Header, Role, Tree};

use crate::target;
use crate::verdict::Decline;
use profile::Profile;
use search::Search;

/// A schedule must promise this share of the original's time or less, since the estimates are rough. The first is for
/// one that leaves its heaviest statement sequential, which the C compiler may treat better in the user's own text.
const MARGIN: [f64; 2] = [0.6, 0.85];

pub struct Choice {
    pub tree: Tree,
    /// The cycles of the tree, of the source's order and of the tree on one thread, per instance of the statement that
    /// runs most. That makes the forms of one region comparable.
    pub cycles: f64,
    pub original: f64,
    alone: f64,
    /// Whether the heaviest statement gets a rung.
    pub is_parallel: bool,
    /// The statements that get no rung.
    pub sequential: Vec<usize>,
    /// Whether one of those has a loop inside it that would be affine if the values around it were parameters.
    hides_loop: bool,

    /// Whether the fast code needs scratch memory.
    pub scratch: bool,
    /// Empty if the heaviest statement has no lanes.
    pub lengths: Vec<Length>,
}

/// A loop around the heaviest statement that must not be short.
pub struct Length {
    pub statement: usize,
    pub dimension: usize,
    /// With fewer iterations, so many lanes would idle that the original is faster.
    pub least_trips: f64,
}

impl Choice {
    /// `original` is known where the model is not the region's plain one.
    pub fn search<'c>(model: &Model<'c>, graph: &Graph<'c>, original: Option<f64>) -> Result<Self, Decline> {
        let mut search = Search::new(model, graph)?;
        if original.is_none() && only_moves(model, &search.profiles) {
            return Err(Decline::Moves);
        }
        let all: Vec<_> = (0..model.statements.len()).collect();
        let tree = search.plan(&all, &[])?.ok_or(Decline::NoGain)?;

        let original = match original {
            Some(cycles) => cycles,
            None => {
                let tree = search.original(&all, &[])?;
                search.cost_per_instance(&tree)
            }
        };
        let work = |id: &usize| search.profiles[*id].instances() * search.profiles[*id].scalar;
        let heaviest = all.iter().copied().rev().max_by(|a, b| work(a).total_cmp(&work(b)));
        let (mut in_lanes, mut sequential) = (None, Vec::new());
        let mut scratch = model.privates.iter().any(|private| matches!(private.place, dependence::Place::Buffer(_)));
        tree.each_statement(&mut Vec::new(), &mut |id, path| {
            scratch |= path.iter().any(|header| header.all_packs().next().is_some());
            sequential.extend(path.iter().all(|header| header.role == Role::Loop).then_some(id));
            let vector = path.iter().find(|header| matches!(header.role, Role::Vector { .. }));
            in_lanes = in_lanes.or(vector.filter(|_| Some(id) == heaviest).map(|header| (id, header.row[&id])));
        });
        let searches = in_lanes.is_none() && heaviest.is_some_and(|id| search.profiles[id].searches);
        let gain = if searches { crate::searches::GAIN } else { 1.0 };
        let (cycles, unthreaded) = (search.cost_per_instance(&tree) / gain, tree.without_threads());
        let alone = search.cost_per_instance(&unthreaded) / gain;
        log::debug!("{cycles:.3} cycles against {original:.3}: {tree}");
        let mut lengths = Vec::new();
        if let Some((statement, dimension)) = in_lanes {
            let loops = &model.statements[statement].loops;
            let least_trips = search.break_even(&unthreaded, loops[dimension], original.max(alone));
            lengths.push(Length { statement, dimension, least_trips });
            // A wavefront spends its first steps filling its lanes, and a sweep its last ones outside the transposed blocks.
            let lag = loops.get(dimension + 1).map_or(0, |inner| model.loops[*inner].lag);
            for dimension in (dimension + 1..model.statements[statement].own_depth()).filter(|_| lag > 0) {
                lengths.push(Length { statement, dimension, least_trips: tiling::LEAST_SWEEP });
            }
        }
        Ok(Self {
            cycles,
            original,
            alone,
            hides_loop: sequential.iter().any(|id| search.profiles[*id].hides_counted_loop),

            is_parallel: heaviest.is_some_and(|id| !sequential.contains(&id)),
            tree,
            sequential,
            scratch,
            lengths,
        })
    }

    /// Whether the schedule is worth having.
    pub fn judge(&self) -> Result<(), Decline> {
        match () {
            _ if self.cycles > MARGIN[usize::from(self.is_parallel)] * self.original => Err(Decline::NoGain),
            _ if self.hides_loop => Err(Decline::Inner),
            _ => Ok(()),
        }
    }

    /// The work below which the original code is faster.
    pub fn least_cycles(&self) -> f64 {
        match () {
            _ if self.alone > MARGIN[1] * self.original => 6.0 * target::FORK,
            _ if self.scratch => 40.0 * target::ENTRY,
            _ => 12.0 * target::ENTRY,
        }
    }
}

/// Whether a region computes nothing and cannot gain: it is one loop along its arrays, or its guard would have to go
/// through tables of tables, which takes longer than the copying.
fn only_moves(model: &Model, profiles: &[Profile]) -> bool {
    let mut streams = profiles.iter().flat_map(|profile| &profile.streams);
    let has_tables = streams.any(|stream| model.function[stream.buffer].tables > 1);
    profiles.iter().all(|profile| {
        profile.is_move() && (has_tables || profile.trips.is_empty() || profile.trips.len() == 1 && profile.is_plain(0))
    })
}
