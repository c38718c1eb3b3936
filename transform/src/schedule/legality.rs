//! The one exact legality check. Loops are generated only from a tree that has passed it.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use dependence::{Dependence, Graph, Kind, Mode, Model, Place, Private};
use isl::Map;
use itertools::Itertools;

use super::tree::{Header, Role, Tree, points};
use crate::verdict::Decline;

/// A tree that keeps every dependence, and whose parallel bands are parallel.
pub struct Legal<'a>(&'a Tree);

impl<'a> Legal<'a> {
    pub fn tree(&self) -> &'a Tree {
        self.0
    }
}

pub fn check<'a, 'c>(model: &Model<'c>, graph: &Graph<'c>, tree: &'a Tree) -> Result<Legal<'a>, Decline> {
    let mut paths = vec![Vec::new(); model.statements.len()];
    let mut order = vec![None; model.statements.len()];
    let mut count = 0;
    tree.each_statement(&mut Vec::new(), &mut |id, path| {
        (paths[id], order[id]) = (path.to_vec(), Some(count));
        count += 1;
    });
    let complete = |id: usize| {
        let mut used: Vec<_> =
            paths[id].iter().filter(|header| header.tile == 1).map(|header| header.row[&id]).collect();
        used.sort_unstable();
        order[id].is_some() && used.into_iter().eq(0..model.statements[id].loops.len())
    };
    let mut legal =
        count == order.len() && (0..order.len()).all(complete) && keeps_scalars(model, tree, &mut Vec::new());
    let mut courses = BTreeMap::new();
    for dependence in &graph.dependences {
        if !legal {
            break;
        }
        let course = match courses.entry(dependence.relation) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(follow(model, dependence, &paths)?),
        };
        legal = keeps(model, dependence, course, &paths, order[dependence.source.0] < order[dependence.sink.0])?;
    }
    if legal { Ok(Legal(tree)) } else { Err(Decline::Illegal) }
}

/// What a band does to those pairs of a dependence that the bands above it run in one iteration.
struct Crossing<'c> {
    reverses: bool,
    /// The pairs that it parts, if there are any and it is parallel.
    carried: Option<Map<'c>>,
    /// Whether it parts them all.
    is_last: bool,
}

/// Follows a dependence down the bands that its two statements share.
fn follow<'c>(
    model: &Model<'c>,
    dependence: &Dependence<'c>,
    paths: &[Vec<&Header>],
) -> isl::Result<Vec<Crossing<'c>>> {
    let (source, sink) = (dependence.source.0, dependence.sink.0);
    let shared = paths[source].iter().zip(&paths[sink]).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
    let times = |id: usize| {
        let domain = model.statements[id].domain.space();
        let time = |header: &&Header| domain.dimension(header.row[&id]).floor_divide(header.tile).to_map();
        paths[id][..shared].iter().map(time).fold(domain.to_map(), |times, time| times.beside(&time))
    };
    let (mut open, mut course) = (dependence.pairs.apply_domain(&times(source)).then(&times(sink)), Vec::new());
    for (depth, header) in paths[source][..shared].iter().enumerate() {
        let reverses = !open.ordered(depth, Ordering::Greater, depth).is_empty()?;
        let forward = open.ordered(depth, Ordering::Less, depth);
        let carried = (header.role != Role::Loop && !forward.is_empty()?).then_some(forward);
        open = open.ordered(depth, Ordering::Equal, depth);
        let is_last = open.is_empty()?;
        course.push(Crossing { reverses, carried, is_last });
        if is_last {
            break;
        }
    }
    Ok(course)
}

/// Whether the bands on a dependence's course keep it. `precedes` is the order of its statements below those.
fn keeps(
    model: &Model,
    dependence: &Dependence,
    course: &[Crossing],
    paths: &[Vec<&Header>],
    precedes: bool,
) -> isl::Result<bool> {
    let (source, sink) = (dependence.source.0, dependence.sink.0);
    for (depth, (header, crossing)) in paths[source].iter().zip(course).enumerate() {
        if header.shared_packs.iter().any(|load| feeds(model, dependence, *load)) {
            return Ok(false);
        }
        if crossing.reverses && !(dependence.commutes && header.role == Role::Loop) {
            return Ok(false);
        }
        let allowed = match (&crossing.carried, header.role) {
            (None, _) => true,
            (Some(carried), Role::Vector { limit })
                if [source, sink].iter().all(|id| paths[*id].len() == depth + 1) =>
            {
                let [nearest, _] = carried.deltas().constant_bounds(depth)?;
                let apart = limit.is_some_and(|limit| nearest >= Some(limit.into()));
                // Lanes give variables the values that they have in order.
                matches!(dependence.place, Place::Variable(_))
                    || apart
                    || ((precedes || source == sink) && survives_lockstep(model, dependence))
            }
            _ => false,
        };
        if !allowed || crossing.is_last {
            return Ok(allowed);
        }
        if header.packs.iter().any(|load| feeds(model, dependence, *load)) {
            return Ok(false);
        }
    }
    Ok(precedes || dependence.commutes)
}

/// Whether a dependence may bring a value to a load, given by statement and number, or to one with the same text.
pub fn feeds(model: &Model, dependence: &Dependence, (id, number): (usize, usize)) -> bool {
    let references = &model.statements[id].references;
    let is_load = |(statement, other): (usize, usize)| {
        statement == id
            && (references[other].place, &references[other].index)
                == (references[number].place, &references[number].index)
    };
    match dependence.kind {
        Kind::Flow => is_load(dependence.sink),
        Kind::Anti => dependence.commutes && is_load(dependence.source),
        Kind::Output => false,
    }
}

/// Whether lanes keep a dependence between iterations, given that its statements run in its order: each statement
/// finishes in all lanes before the next starts, and so does each access of a statement without loops.
pub fn survives_lockstep(model: &Model, dependence: &Dependence) -> bool {
    let statement = &model.statements[dependence.source.0];
    let places = |number: usize| {
        let (reference, mut found) = (&statement.references[number], Vec::new());
        uir::each_access(&statement.body, &mut |access, written| {
            let is_same = reference.place == Place::Buffer(access.buffer) && reference.index == access.index;
            found.push(is_same && written == (reference.mode == Mode::Write));
        });
        found.into_iter().positions(|is_same| is_same).minmax().into_option()
    };
    let is_in_order = || {
        let places = places(dependence.source.1).zip(places(dependence.sink.1));
        !uir::has_loop(&statement.body) && places.is_some_and(|((_, last), (first, _))| last <= first)
    };
    matches!(dependence.place, Place::Buffer(_)) && (dependence.source.0 != dependence.sink.0 || is_in_order())
}

/// Whether a private place still has to be declared below the end of `path`.
pub fn is_pending(private: &Private, path: &[Header]) -> bool {
    let first = private.statements[0];
    points(path).filter(|row| row.get(&first).is_some_and(|dimension| *dimension < private.depth)).count()
        < private.depth
}

/// Whether a band may come next as far as variables go. A private place has one copy at a time, so the loops that it
/// is private to must be the outermost around all its statements. A reduction's variable is incomplete until its
/// parallel loop ends, so nothing in that loop may use it in another way.
pub fn admits(model: &Model, path: &[Header], header: &Header) -> bool {
    let row = &header.row;
    let present = |private: &&Private| private.statements.iter().any(|id| row.contains_key(id));
    let pending: Vec<_> = model.privates.iter().filter(present).filter(|private| is_pending(private, path)).collect();
    let together = pending.iter().all(|private| {
        // The model keeps each copy within one tile.
        let tile = |id: &usize| {
            row.get(id)?
                .checked_sub(model.statements[*id].own_depth())
                .filter(|number| model.statements[*id].tiles[*number].depth < private.depth)
        };
        let dimension = row.get(&private.statements[0]).filter(|dimension| **dimension < private.depth);
        private.statements.iter().all(|id| tile(id).is_some())
            || (dimension.is_some() && private.statements.iter().all(|id| row.get(id) == dimension))
    });
    let references = || row.keys().flat_map(|id| &model.statements[*id].references);
    let shared = references().filter(|reference| pending.iter().all(|private| private.place != reference.place));
    let mut reduced = shared.filter(|reference| matches!(reference.mode, Mode::Reduce(_)));
    let pure = matches!(header.role, Role::Loop | Role::Vector { .. })
        || reduced
            .all(|reduction| references().all(|other| other.place != reduction.place || other.mode == reduction.mode));
    let in_registers = matches!(header.role, Role::Unroll(_) | Role::Vector { .. });
    together && pure && !(in_registers && pending.iter().any(|private| matches!(private.place, Place::Buffer(_))))
}

fn keeps_scalars(model: &Model, tree: &Tree, path: &mut Vec<Header>) -> bool {
    match tree {
        Tree::Leaf(_) => true,
        Tree::Sequence(children) => children.iter().all(|child| keeps_scalars(model, child, path)),
        Tree::Band(header, child) => {
            let mut below = child.statements();
            below.sort_unstable();
            let admitted = header.row.keys().eq(&below) && admits(model, path, header);
            path.push(header.clone());
            let kept = admitted && keeps_scalars(model, child, path);
            path.pop();
            kept
        }
    }
}
