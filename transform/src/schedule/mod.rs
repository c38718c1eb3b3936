//! The search for a schedule tree. Heuristics and the cost model only propose; [`legality`] accepts.

mod align;
mod constraints;
mod cost;
mod kernels;
pub mod legality;
mod profile;
mod search;
pub mod split;
mod traffic;
mod tree;

use dependence::{Graph, Model};
pub use tree::{Header, Role, Tree};

use crate::target;
use crate::verdict::Decline;
use search::Search;

/// A schedule must promise this share of the original's time or less, since the estimates are rough.
const MARGIN: f64 = 0.85;

pub struct Choice {
    pub tree: Tree,
    /// The work below which the original code is faster.
    pub least_cycles: f64,
    pub lanes: Option<Lanes>,
}

/// The loop that has the lanes of the heaviest statement.
pub struct Lanes {
    pub statement: usize,
    pub dimension: usize,
    /// With fewer iterations, most lanes would idle.
    pub least_trips: f64,
}

impl Choice {
    pub fn search<'c>(model: &Model<'c>, graph: &Graph<'c>) -> Result<Self, Decline> {
        let mut search = Search::new(model, graph)?;
        let all: Vec<_> = (0..model.statements.len()).collect();
        let tree = search.plan(&all, &[])?.ok_or(Decline::NoGain)?;
        let original = search.original(&all, &[])?;
        let original = search.cost(&[], &original);
        if search.cost(&[], &tree) + target::ENTRY > MARGIN * original {
            return Err(Decline::NoGain);
        }
        let (mut lanes, mut most, mut packs, mut hidden) = (None, 0.0, false, false);
        tree.each_statement(&mut Vec::new(), &mut |id, path| {
            let profile = &search.profiles[id];
            packs |= path.iter().any(|header| !header.packs.is_empty());
            hidden |= profile.hides_counted_loop && path.iter().all(|header| header.role == Role::Loop);
            let work = profile.trips.iter().product::<f64>() * profile.scalar;
            if work > most {
                most = work;
                let vector = path.iter().position(|header| matches!(header.role, Role::Vector { .. }));
                lanes = vector.map(|position| {
                    let least_trips = if position + 1 == path.len() && !profile.has_loops { 6.0 } else { 3.0 };
                    Lanes { statement: id, dimension: path[position].row[&id], least_trips }
                });
            }
        });
        // Such a loop is affine once the values that vary around it are parameters.
        if hidden {
            return Err(Decline::Inner);
        }
        let alone = search.cost(&[], &tree.without_threads());
        let least_cycles = match () {
            _ if alone > MARGIN * original => 6.0 * target::FORK,
            _ if packs => 40.0 * target::ENTRY,
            _ => 4.0 * target::ENTRY,
        };
        Ok(Self { tree, least_cycles, lanes })
    }
}
