//! The search's view of the dependences: which are still open below a path, and which way they point in a loop.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use dependence::{Graph, Kind, Model};
use isl::{Map, Result};

use super::legality;
use super::tree::{Header, Row, points};

/// All the dependences of one sort from one statement to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub source: usize,
    pub sink: usize,
    pub flow: bool,
    pub survives_lockstep: bool,
    pub in_memory: bool,
    pub commutes: bool,
}

/// An edge, with the pairs of dimensions that outer loops hold equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Open {
    pub edge: Edge,
    equal: BTreeSet<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
pub struct Signs {
    pub forward: bool,
    pub backward: bool,
}

/// The search asks the same questions on many paths, so the answers are kept.
pub struct Constraints<'a, 'c> {
    model: &'a Model<'c>,
    graph: &'a Graph<'c>,
    edges: Vec<Edge>,
    /// `None` where no pair is left.
    pairs: BTreeMap<Open, Option<Map<'c>>>,
    signs: BTreeMap<(Open, usize, usize), Signs>,
}

impl<'a, 'c> Constraints<'a, 'c> {
    pub fn new(model: &'a Model<'c>, graph: &'a Graph<'c>) -> Self {
        let (mut merged, mut seen) = (BTreeMap::<Edge, Map>::new(), BTreeSet::new());
        for dependence in &graph.dependences {
            let edge = Edge {
                source: dependence.source.0,
                sink: dependence.sink.0,
                flow: dependence.kind == Kind::Flow,
                survives_lockstep: legality::survives_lockstep(model, dependence),
                in_memory: matches!(dependence.place, dependence::Place::Buffer(_)),
                commutes: dependence.commutes,
            };
            if !seen.insert((edge, dependence.relation)) {
                continue;
            }
            merged
                .entry(edge)
                .and_modify(|all| *all = all.union(&dependence.pairs))
                .or_insert(dependence.pairs.clone());
        }
        let edges = merged.keys().copied().collect();
        let pairs =
            merged.into_iter().map(|(edge, pairs)| (Open { edge, equal: BTreeSet::new() }, Some(pairs))).collect();
        Self { model, graph, edges, pairs, signs: BTreeMap::new() }
    }

    /// The edges within a group that no band of the path carries in full.
    pub fn open(&mut self, group: &[usize], path: &[Header]) -> Result<Vec<Open>> {
        let mut found = Vec::new();
        'edges: for &edge in self.edges.iter().filter(|edge| group.contains(&edge.source) && group.contains(&edge.sink))
        {
            let mut open = Open { edge, equal: BTreeSet::new() };
            for row in points(path) {
                let (outer, (a, b)) = (open.clone(), (row[&edge.source], row[&edge.sink]));
                open.equal.insert((a, b));
                if !self.pairs.contains_key(&open) {
                    let pairs = self.pairs[&outer].as_ref().expect("it is open").ordered(a, Ordering::Equal, b);
                    self.pairs.insert(open.clone(), (!pairs.is_empty()?).then_some(pairs));
                }
                if self.pairs[&open].is_none() {
                    continue 'edges;
                }
            }
            found.push(open);
        }
        Ok(found)
    }

    fn pairs(&self, open: &Open) -> &Map<'c> {
        self.pairs[open].as_ref().expect("it is open")
    }

    /// The signs of the distance from dimension `a` of the source to dimension `b` of the sink.
    pub fn signs(&mut self, open: &Open, a: usize, b: usize) -> Result<Signs> {
        let key = (open.clone(), a, b);
        if let Some(signs) = self.signs.get(&key) {
            return Ok(*signs);
        }
        let occurs = |ordering| self.pairs(open).ordered(a, ordering, b).is_empty().map(|empty| !empty);
        let (forward, backward) = (occurs(Ordering::Less)?, occurs(Ordering::Greater)?);
        let signs = if open.edge.commutes {
            Signs { forward: forward || backward, backward: false }
        } else {
            Signs { forward, backward }
        };
        self.signs.insert(key, signs);
        Ok(signs)
    }

    /// The edges that a loop over `row` would carry, or `None` if it would reverse one.
    pub fn carried(&mut self, edges: &[Open], row: &Row) -> Result<Option<Vec<Open>>> {
        let mut carried = Vec::new();
        for open in edges {
            match self.signs(open, row[&open.edge.source], row[&open.edge.sink])? {
                Signs { backward: true, .. } => return Ok(None),
                Signs { forward: true, .. } => carried.push(open.clone()),
                _ => {}
            }
        }
        Ok(Some(carried))
    }

    /// The shortest distance at which a loop over `row` carries an edge.
    pub fn nearest(&self, open: &Open, row: &Row) -> Result<i64> {
        let (source, sink) = (open.edge.source, open.edge.sink);
        let [from, to] = [source, sink].map(|id| self.model.statements[id].domain.dimension(row[&id]));
        let carried = self.pairs(open).ordered(row[&source], Ordering::Less, row[&sink]);
        Ok(dependence::distance(&carried, &from, &to)?[0].unwrap_or(1))
    }

    /// Whether a statement of a row writes what a load reads later, in one iteration of the path.
    pub fn is_fed(&self, load: (usize, usize), row: &Row, path: &[Header]) -> Result<bool> {
        for dependence in self.graph.dependences.iter().filter(|d| {
            [d.source.0, d.sink.0].iter().all(|id| row.contains_key(id)) && legality::feeds(self.model, d, load)
        }) {
            let equal = |pairs: Map<'c>, row: &Row| {
                pairs.ordered(row[&dependence.source.0], Ordering::Equal, row[&dependence.sink.0])
            };
            if !points(path).fold(dependence.pairs.clone(), equal).is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The parts into which a group can be distributed, in a legal order.
    pub fn components(&mut self, group: &[usize], path: &[Header]) -> Result<Vec<Vec<usize>>> {
        let mut edges: BTreeSet<_> = self
            .open(group, path)?
            .iter()
            .filter(|open| !open.edge.commutes)
            .map(|open| (open.edge.source, open.edge.sink))
            .collect();
        for private in self.model.privates.iter().filter(|private| legality::is_pending(private, path)) {
            edges.extend(private.statements.windows(2).flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])]));
        }
        Ok(dependence::components(group, &edges))
    }
}
