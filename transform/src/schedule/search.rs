//! Builds schedule trees from the outside in. At each depth it distributes the statements into the components of the
//! open dependences, fuses neighbours again where that is cheaper, and tries each loop that may come next.

use std::collections::BTreeMap;

use dependence::{Graph, Model};
use isl::Result;
use itertools::Itertools;
use uir::Isa;

use super::constraints::{Constraints, Open};
use super::profile::Profile;
use super::tree::{Header, Role, Row, Tree, points};
use super::{align, cost, legality};
use crate::target;

/// After this many statements have been priced, only the source's order of loops is tried.
const BUDGET: usize = 40_000;
/// The trip counts at which a schedule is priced again, to find the least that is worth lanes.
const SHORT_TRIPS: [f64; 7] = [4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0];

pub struct Search<'a, 'c> {
    pub model: &'a Model<'c>,
    pub profiles: Vec<Profile>,
    pub constraints: Constraints<'a, 'c>,
    fused: BTreeMap<(Vec<usize>, Vec<Header>), Option<Plan>>,
    spent: usize,
}

#[derive(Clone)]
struct Plan {
    tree: Tree,
    cost: f64,
}

/// A loop that may come next.
pub struct Candidate {
    pub row: Row,
    pub carried: Vec<Open>,
}

impl Candidate {
    pub fn sequential(&self) -> Header {
        Header { recurrent: self.carried.iter().any(|open| open.edge.flow), ..Header::new(&self.row, 1, Role::Loop) }
    }
}

impl<'a, 'c> Search<'a, 'c> {
    pub fn new(model: &'a Model<'c>, graph: &'a Graph<'c>) -> Result<Self> {
        let profiles = Profile::of_all(model)?;
        Ok(Self { model, profiles, constraints: Constraints::new(model, graph), fused: BTreeMap::new(), spent: 0 })
    }

    pub fn cost(&self, path: &[Header], tree: &Tree) -> f64 {
        cost::cycles(&self.profiles, path, tree)
    }

    /// The cycles of a whole tree, per instance of the statement that runs most.
    pub fn cost_per_instance(&self, tree: &Tree) -> f64 {
        (self.cost(&[], tree) + target::ENTRY) / self.profiles.iter().map(Profile::instances).fold(1.0, f64::max)
    }

    /// The fewest iterations of a loop of the model at which a tree costs no more than `cycles` per instance.
    pub fn break_even(&mut self, tree: &Tree, each: usize, cycles: f64) -> f64 {
        let places = |id: usize| self.model.statements[id].loops.iter().position(|other| *other == each);
        let places: Vec<_> = (0..self.profiles.len())
            .filter_map(|id| places(id).map(|dimension| (id, dimension, self.profiles[id].trips[dimension])))
            .collect();
        let assumed = places.iter().map(|place| place.2).fold(0.0, f64::max);
        let mut cost_at = |trips: f64| {
            places.iter().for_each(|&(id, dimension, assumed)| self.profiles[id].trips[dimension] = assumed.min(trips));
            self.cost_per_instance(tree)
        };
        let least =
            SHORT_TRIPS.into_iter().take_while(|trips| *trips < assumed).find(|trips| cost_at(*trips) <= cycles);
        cost_at(assumed);
        least.unwrap_or(assumed.min(SHORT_TRIPS[SHORT_TRIPS.len() - 1]))
    }

    /// The dimensions of a statement that no band of the path runs over.
    pub fn unused(&self, id: usize, path: &[Header]) -> Vec<usize> {
        (0..self.model.statements[id].loops.len())
            .filter(|dimension| points(path).all(|row| row[&id] != *dimension))
            .collect()
    }

    /// Those of them that may come next. Tiles come in their order, just below the loops that stay outside them.
    fn next(&self, id: usize, path: &[Header]) -> Vec<usize> {
        let (statement, unused) = (&self.model.statements[id], self.unused(id, path));
        match unused.iter().find(|dimension| **dimension >= statement.own_depth()) {
            Some(_) if unused[0] < statement.tiles[0].depth => vec![unused[0]],
            Some(tile) => vec![*tile],
            None => unused,
        }
    }

    /// The cheapest tree for a group of statements below a path, if they can be completed from there.
    pub fn plan(&mut self, group: &[usize], path: &[Header]) -> Result<Option<Tree>> {
        let mut parts: Vec<(Vec<usize>, Plan)> = Vec::new();
        for component in self.constraints.components(group, path)? {
            let Some(plan) = self.fuse(&component, path, true)? else { return Ok(None) };
            if let Some((before, earlier)) = parts.last_mut().filter(|_| self.spent < 2 * BUDGET) {
                let both: Vec<_> = before.iter().chain(&component).copied().sorted().collect();
                if let Some(fused) =
                    self.fuse(&both, path, false)?.filter(|fused| fused.cost <= earlier.cost + plan.cost)
                {
                    (*before, *earlier) = (both, fused);
                    continue;
                }
            }
            parts.push((component, plan));
        }
        Ok(Some(Tree::sequence(parts.into_iter().map(|(_, plan)| plan.tree).collect())))
    }

    /// The cheapest tree that keeps a group in one loop. Only a `cyclic` group has loops paired up that differ.
    fn fuse(&mut self, group: &[usize], path: &[Header], cyclic: bool) -> Result<Option<Plan>> {
        if group.iter().any(|id| self.unused(*id, path).is_empty()) {
            let leaf = if let [id] = group { Some(Tree::Leaf(*id)) } else { None };
            return Ok(leaf.map(|tree| Plan { cost: self.cost(path, &tree), tree }));
        }
        let key = (group.to_vec(), path.to_vec());
        if let Some(plan) = self.fused.get(&key) {
            return Ok(plan.clone());
        }
        let candidates = self.candidates(group, path, cyclic)?;
        let mut best: Option<Plan> = None;
        for headers in self.openings(group, path, &candidates)? {
            let mut below = path.to_vec();
            let admitted = headers.iter().all(|header| {
                let admitted = legality::admits(self.model, &below, header);
                below.push(header.clone());
                admitted
            });
            let Some(inner) = (if admitted { self.plan(group, &below)? } else { None }) else { continue };
            let mut tree = inner;
            for depth in (path.len()..below.len()).rev() {
                tree = tree.under(&below[depth..=depth]);
                self.choose_packs(&mut tree, &below[..depth])?;
            }
            self.spent += group.len();
            let cost = self.cost(path, &tree);
            // A later opening is further from the source, so it has to be clearly better.
            if best.as_ref().is_none_or(|best| cost < 0.99 * best.cost) {
                best = Some(Plan { tree, cost });
            }
        }
        self.fused.insert(key, best.clone());
        Ok(best)
    }

    pub fn candidates(&mut self, group: &[usize], path: &[Header], cyclic: bool) -> Result<Vec<Candidate>> {
        let edges = self.constraints.open(group, path)?;
        let mut choices: BTreeMap<_, _> = group.iter().map(|id| (*id, self.next(*id, path))).collect();
        let lead = *group.iter().rev().max_by_key(|id| choices[id].len()).expect("a group is not empty");
        let statements = &self.model.statements;
        let mut candidates = Vec::new();
        for dimension in choices[&lead].clone() {
            let shared = |id: &usize| {
                statements[*id].common_depth(&statements[lead]) > dimension && choices[id].contains(&dimension)
            };
            let tile = |id: &usize| choices[id][0].checked_sub(statements[*id].own_depth());
            let row = if group.iter().any(|id| tile(id).is_some()) {
                group.iter().map(tile).all_equal().then(|| group.iter().map(|id| (*id, choices[id][0])).collect())
            } else if !cyclic && !group.iter().map(|id| self.profiles[*id].full).all_equal() {
                // Full tiles keep a loop of their own, with no test in it.
                None
            } else if group.iter().all(shared) {
                Some(group.iter().map(|id| (*id, dimension)).collect())
            } else if cyclic {
                let all = choices.insert(lead, vec![dimension]);
                let row = align::propose(&mut self.constraints, &edges, &choices)?;
                choices.extend(all.map(|all| (lead, all)));
                row
            } else {
                None
            };
            let Some(row) = row.filter(|row| legality::admits(self.model, path, &Header::new(row, 1, Role::Loop)))
            else {
                continue;
            };
            candidates.extend(self.constraints.carried(&edges, &row)?.map(|carried| Candidate { row, carried }));
            if self.spent > BUDGET && !candidates.is_empty() {
                break;
            }
        }
        Ok(candidates)
    }

    /// The source's own order, with the narrow lanes that a C compiler gives a plain innermost loop.
    pub fn original(&mut self, group: &[usize], path: &[Header]) -> Result<Tree> {
        let (statements, depth) = (&self.model.statements, path.len());
        let mut children = Vec::new();
        for run in group.chunk_by(|a, b| statements[*a].common_depth(&statements[*b]) > depth) {
            if statements[run[0]].loops.len() == depth {
                children.push(Tree::Leaf(run[0]));
                continue;
            }
            let row: Row = run.iter().map(|id| (*id, depth)).collect();
            let edges = self.constraints.open(run, path)?;
            let candidate = Candidate { carried: self.constraints.carried(&edges, &row)?.unwrap_or(edges), row };
            let mut header = candidate.sequential();
            let plain = |id: &usize| statements[*id].loops.len() == depth + 1 && self.profiles[*id].is_plain(depth);
            if run.iter().all(plain) && candidate.carried.iter().all(|open| open.edge.survives_lockstep) {
                let limit = target::registers(Isa::Baseline).bytes / self.widest(run);
                header = Header::new(&candidate.row, 1, Role::Vector { limit: Some(limit) });
            }
            let inner = self.original(run, &[path, std::slice::from_ref(&header)].concat())?;
            children.push(inner.under(&[header]));
        }
        Ok(Tree::sequence(children))
    }

    /// The bytes in the widest value of a group, which sets its number of lanes.
    pub fn widest(&self, group: &[usize]) -> u32 {
        group.iter().map(|id| self.profiles[*id].widest).max().unwrap_or(1)
    }
}
