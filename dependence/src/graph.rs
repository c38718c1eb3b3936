//! The dependence graph: every pair of accesses to one cell, of which one writes, in the order that they happen.

use std::cmp::{Ordering, Reverse};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use isl::{Affine, Map, Set};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::DiGraph;

use uir::BufferId;

use crate::references::Shape;
use crate::{Mode, Model, Place, Reference, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Flow,
    Anti,
    Output,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flow => "flow",
            Self::Anti => "anti",
            Self::Output => "output",
        }
    }

    fn between(source: Mode, sink: Mode) -> Option<Self> {
        match (source, sink) {
            (Mode::Read, Mode::Read) => None,
            (Mode::Reduce(a), Mode::Reduce(b)) if a == b => None,
            (Mode::Read, _) => Some(Self::Anti),
            (_, Mode::Write) => Some(Self::Output),
            _ => Some(Self::Flow),
        }
    }
}

pub struct Dependence<'c> {
    pub kind: Kind,
    pub place: Place,
    /// A statement, and one of its references.
    pub source: (usize, usize),
    pub sink: (usize, usize),
    /// The depth of the loop that carries it, or `None` if it lies within one iteration of all common loops.
    pub level: Option<usize>,
    /// From instances of the source to the instances of the sink that must follow them.
    pub pairs: Map<'c>,
    /// Dependences with the same number have the same statements and pairs, as those of a `+=` do.
    pub relation: usize,
    /// Whether both ends are updates with one operator, which may run in either order but not at once.
    pub commutes: bool,
}

/// The least and greatest amount by which, over some pairs, a function of the sink exceeds one of the source.
pub fn distance<'c>(pairs: &Map<'c>, source: &Affine<'c>, sink: &Affine<'c>) -> isl::Result<[Option<i64>; 2]> {
    pairs.apply_domain(&source.to_map()).then(&sink.to_map()).deltas().constant_bounds(0)
}

pub struct Graph<'c> {
    pub dependences: Vec<Dependence<'c>>,
}

impl<'c> Reference<'c> {
    /// The pairs of instances in which this reference and another to the same place may touch one cell.
    pub fn conflicts(&self, other: &Self) -> Map<'c> {
        self.cells.then(&other.cells.reverse())
    }
}

/// A reference, with its statement and its number there.
type Numbered<'a, 'c> = ((usize, usize), &'a Reference<'c>);

fn by_place<'a, 'c>(model: &'a Model<'c>) -> BTreeMap<Place, Vec<Numbered<'a, 'c>>> {
    let mut references = BTreeMap::<Place, Vec<_>>::new();
    for (id, statement) in model.statements.iter().enumerate() {
        for (number, reference) in statement.references.iter().enumerate() {
            references.entry(reference.place).or_default().push(((id, number), reference));
        }
    }
    references
}

impl<'c> Graph<'c> {
    pub fn new(model: &Model<'c>) -> Result<Self> {
        let mut graph = Self { dependences: Vec::new() };
        for references in by_place(model).values() {
            graph.connect(model, references, references)?;
        }
        Ok(graph)
    }

    /// The further dependences that there are if two buffers are one, as in a call in place. `None` unless their
    /// subscripts mean the same, and those of one stay among those of a written one, which are within their rows.
    pub fn in_place(model: &Model<'c>, buffers: [BufferId; 2]) -> Result<Option<Self>> {
        let [Some(a), Some(b)] = buffers.map(|buffer| model.shapes.iter().find(|shape| shape.buffer == buffer)) else {
            return Ok(None);
        };
        let [first, second] = buffers.map(|buffer| &model.function[buffer]);
        let (Some(a_used), Some(b_used)) = (&a.used, &b.used) else { return Ok(None) };
        let alike = a.layout == b.layout && first.element == second.element && first.rank() == second.rank();
        // Recovered rows may start anywhere, so two written buffers need not agree on them.
        let is_vouched = |shape: &Shape| match shape.layout.strides.is_empty() {
            true => shape.written || first.rank() == 1,
            false => shape.written && !(a.written && b.written) && !shape.layout.is_unordered,
        };
        let in_rows = |shape, used: &Set<'c>, other| if is_vouched(shape) { Ok(true) } else { used.is_subset(other) };
        if !(alike && in_rows(a, a_used, b_used)? && in_rows(b, b_used, a_used)?) {
            return Ok(None);
        }
        let references = by_place(model);
        let [Some(a), Some(b)] = buffers.map(|buffer| references.get(&Place::Buffer(buffer))) else { return Ok(None) };
        let mut graph = Self { dependences: Vec::new() };
        graph.connect(model, a, b)?;
        graph.connect(model, b, a)?;
        Ok(Some(graph))
    }

    fn connect(&mut self, model: &Model<'c>, sources: &[Numbered<'_, 'c>], sinks: &[Numbered<'_, 'c>]) -> Result<()> {
        let update = |&((id, _), reference): &Numbered<'_, 'c>| model.update(&model.statements[id], reference);
        let [before, after] = [sources, sinks].map(|side| side.iter().map(update).collect::<Vec<_>>());
        let twins = [first_twins(sources)?, first_twins(sinks)?];
        let mut known = BTreeMap::new();
        for ((a, &(source, first)), (b, &(sink, second))) in
            itertools::iproduct!(sources.iter().enumerate(), sinks.iter().enumerate())
        {
            let commutes = first.place == second.place && before[a].is_some() && before[a] == after[b];
            let Some(kind) = Kind::between(first.mode, second.mode) else { continue };
            let (number, levels) = match known.entry((twins[0][a], twins[1][b])) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry
                    .insert((self.dependences.len(), by_level(model, [source.0, sink.0], first.conflicts(second))?)),
            };
            for (relation, (level, pairs)) in (*number..).zip(levels.clone()) {
                let place = first.place;
                self.dependences.push(Dependence { kind, place, source, sink, level, pairs, relation, commutes });
            }
        }
        Ok(())
    }
}

/// For each reference, the position of the first of its statement that touches the same cells.
fn first_twins<'c>(references: &[Numbered<'_, 'c>]) -> Result<Vec<usize>> {
    let first_twin = |(own, ((id, _), reference)): (usize, &Numbered<'_, 'c>)| {
        for (position, ((other_id, _), other)) in references[..own].iter().enumerate() {
            if id == other_id && reference.index == other.index && reference.cells.is_plainly_equal(&other.cells)? {
                return Ok(position);
            }
        }
        Ok(own)
    };
    references.iter().enumerate().map(first_twin).collect()
}

/// The conflicts between two statements in which the source comes first, by the loop that carries them.
fn by_level<'c>(
    model: &Model<'c>,
    [source, sink]: [usize; 2],
    conflicts: Map<'c>,
) -> Result<Vec<(Option<usize>, Map<'c>)>> {
    let (mut rest, mut levels) = (conflicts.intersect_parameters(&model.assumed), Vec::new());
    for level in 0..model.statements[source].common_depth(&model.statements[sink]) {
        if rest.is_empty()? {
            return Ok(levels);
        }
        let carried = rest.ordered(level, Ordering::Less, level);
        levels.extend((!carried.is_empty()?).then_some((Some(level), carried)));
        rest = rest.ordered(level, Ordering::Equal, level);
    }
    levels.extend((source < sink && !rest.is_empty()?).then_some((None, rest)));
    Ok(levels)
}

/// The strongly connected components of a graph on statements, in an order that follows the edges and otherwise the
/// source. Each lists its statements in source order.
pub fn components(statements: &[usize], edges: &BTreeSet<(usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<usize, ()>::new();
    let nodes: BTreeMap<_, _> = statements.iter().map(|id| (*id, graph.add_node(*id))).collect();
    graph.extend_with_edges(edges.iter().filter_map(|(from, to)| Some((*nodes.get(from)?, *nodes.get(to)?))));
    let mut graph = petgraph::algo::condensation(graph, true);
    graph.node_weights_mut().for_each(|component| component.sort_unstable());
    let mut waiting: Vec<_> =
        graph.node_indices().map(|node| graph.neighbors_directed(node, Incoming).count()).collect();
    let free = graph.node_indices().filter(|node| waiting[node.index()] == 0);
    let mut ready: BinaryHeap<_> = free.map(|node| Reverse((graph[node][0], node))).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(graph[node].clone());
        for next in graph.neighbors_directed(node, Outgoing) {
            waiting[next.index()] -= 1;
            if waiting[next.index()] == 0 {
                ready.push(Reverse((graph[next][0], next)));
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_follow_edges_and_then_the_source() {
        let edges = BTreeSet::from([(3, 0), (1, 2), (2, 1)]);
        assert_eq!(components(&[0, 1, 2, 3, 4], &edges), [vec![1, 2], vec![3], vec![0], vec![4]]);
    }
}
