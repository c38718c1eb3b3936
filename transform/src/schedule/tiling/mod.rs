//! Tilings of nests whose outer loop carries a dependence. Each is a model with dimensions that number tiles; the search
//! puts those outermost and schedules the inside of a tile as it does any nest.

mod blocks;
mod time;
mod wavefront;

use dependence::{Dependence, Graph, Model};

use super::search::Search;
use super::tree::{Header, Role, Row};

/// The fewest steps at which a wavefront pays.
pub const LEAST_SWEEP: f64 = 40.0;

/// A cycle of dependences below the first `depth` loops of the source.
struct Cycle<'a, 'c> {
    model: &'a Model<'c>,
    statements: Vec<usize>,
    depth: usize,
    /// Those between its statements, in one iteration of the loops around it.
    dependences: Vec<&'a Dependence<'c>>,
    /// The ordered loops that may come next.
    rows: Vec<Row>,
}

impl Cycle<'_, '_> {
    /// Whether all its statements are in the same loops, to that depth.
    fn shares(&self, depth: usize) -> bool {
        let statement = |id: usize| &self.model.statements[id];
        self.statements.iter().all(|id| statement(*id).common_depth(statement(self.statements[0])) >= depth)
    }
}

/// The tilings of the cycle below `depth` loops that has the most work.
pub fn propose<'c>(model: &Model<'c>, graph: &Graph<'c>, depth: usize) -> dependence::Result<Vec<Model<'c>>> {
    let mut search = Search::new(model, graph)?;
    let mut statements: Vec<_> = (0..model.statements.len()).collect();
    let work = |id: &usize| search.profiles[*id].instances() * search.profiles[*id].scalar;
    let heaviest = statements.iter().copied().max_by(|a, b| work(a).total_cmp(&work(b)));
    let Some(heaviest) = heaviest.filter(|id| model.statements[*id].loops.len() >= depth + 2) else {
        return Ok(vec![]);
    };
    statements.retain(|id| model.statements[*id].common_depth(&model.statements[heaviest]) >= depth);
    let outer = |level| Header::new(&statements.iter().map(|id| (*id, level)).collect(), 1, Role::Loop);
    let path: Vec<_> = (0..depth).map(outer).collect();
    let components = search.constraints.components(&statements, &path)?;
    let statements = components.into_iter().find(|component| component.contains(&heaviest)).unwrap_or_default();
    if statements.iter().any(|id| model.statements[*id].loops.len() == depth) {
        return Ok(vec![]);
    }
    let candidates = search.candidates(&statements, &path, true)?;
    let has_parallel = candidates.iter().any(|candidate| candidate.carried.is_empty());
    let inside = |dependence: &&Dependence| {
        [dependence.source.0, dependence.sink.0].iter().all(|id| statements.contains(id))
            && dependence.level.is_none_or(|level| level >= depth)
    };
    let dependences = graph.dependences.iter().filter(inside).collect();
    let rows = candidates
        .into_iter()
        .filter(|candidate| !candidate.carried.is_empty())
        .map(|candidate| candidate.row)
        .collect();
    let cycle = Cycle { model, statements, depth, dependences, rows };
    let mut models = blocks::propose(&cycle)?;
    if models.is_empty() && !has_parallel {
        models.extend(time::propose(&cycle)?);
        models.extend(wavefront::propose(&cycle)?);
    }
    Ok(models)
}
