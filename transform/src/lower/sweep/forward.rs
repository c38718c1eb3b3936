//! Replaces a load by vectors that this step or one shortly before has loaded or stored, moved across lanes as needed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use uir::{Block, Expr, ExprKind, For, StmtKind, VarId};

use super::cells::{Cells, in_lane, replace_load};
use crate::lower::{Writer, offset};

/// How many steps a value may wait in registers.
const FARTHEST: u32 = 4;

/// An earlier access that has some of a load's cells.
struct Source {
    touch: usize,
    steps: u32,
    /// For each lane of the load that it serves, its own lane.
    lanes: BTreeMap<u32, u32>,
}

impl Source {
    fn moves_lanes(&self) -> bool {
        self.lanes.iter().any(|(to, from)| to != from)
    }
}

/// Returns how many steps the `prologue` reads ahead, unless nothing changed.
pub fn run(writer: &mut Writer, each: &mut For, cells: &Cells, prologue: &mut Block) -> Option<u32> {
    let plans: BTreeMap<_, _> = (0..cells.touches.len()).filter_map(|at| Some((at, plan(cells, at)?))).collect();
    let reach = plans.values().flatten().map(|source| source.steps).max()?;
    let kept = plans.iter().flat_map(|(at, sources)| sources.iter().map(|source| source.touch).chain([*at]));
    let name = |writer: &Writer, at: usize| writer.function[cells.touches[at].access.buffer].name.clone();
    let values: BTreeMap<_, _> =
        kept.unique().map(|at| (at, writer.function.add_variable(name(writer, at), cells.touches[at].ty))).collect();

    let (mut body, mut handover) = (Block::new(), Block::new());
    for (position, mut stmt) in std::mem::take(&mut each.body).into_iter().enumerate() {
        for (&at, &var) in values.iter().filter(|(at, _)| cells.touches[**at].position == position) {
            let (touch, read) = (&cells.touches[at], writer.function.read(var));
            let load = Expr::new(ExprKind::Load(touch.access.clone()), touch.ty);
            let value = match (&mut stmt.kind, plans.get(&at)) {
                (StmtKind::Store(_, value), _) if touch.written => std::mem::replace(value, read.clone()),
                (_, None) => load,
                (_, Some(sources)) => {
                    let mut vector = |source: &Source| {
                        let first = |step| load.with(each.var, &offset(&each.start, step));
                        let delayed = delay(writer, values[&source.touch], source, first, prologue, &mut handover);
                        (delayed, source.lanes.clone())
                    };
                    assemble(&load, sources.iter().map(&mut vector).collect())
                }
            };
            body.push(writer.stmt(StmtKind::Let(var, value)));
            if !touch.written {
                replace_load(&mut stmt, &touch.access, &read);
            }
        }
        body.push(stmt);
    }
    each.body = [body, handover].concat();
    Some(reach)
}

/// The value that `var` had some steps ago. Until there is one, the load's own `first` values stand in for it.
fn delay(
    writer: &mut Writer,
    var: VarId,
    source: &Source,
    first: impl Fn(u32) -> Expr,
    prologue: &mut Block,
    handover: &mut Block,
) -> Expr {
    let name = writer.function[var].name.clone();
    let start = |step| {
        let loaded = writer.bind(prologue, &name, first(step));
        let back = |own| source.lanes.iter().find(|(_, from)| **from == own).map_or(own, |(to, _)| *to);
        let picks = (0..loaded.ty.lanes).map(back);
        writer.declare(prologue, &name, Expr::shuffle(loaded.clone(), loaded, picks))
    };
    let queue: Vec<_> = (0..source.steps).map(start).chain([var]).collect();
    for (older, newer) in queue.iter().tuple_windows() {
        handover.push(writer.stmt(StmtKind::Assign(*older, writer.function.read(*newer))));
    }
    writer.function.read(queue[0])
}

/// The value of a load from one or two vectors. A lane that the only one lacks comes from memory.
fn assemble(load: &Expr, mut vectors: Vec<(Expr, BTreeMap<u32, u32>)>) -> Expr {
    let ExprKind::Load(access) = &load.kind else { unreachable!("only loads are forwarded") };
    let lanes = load.ty.lanes;
    if let Some(edge) = (0..lanes).find(|lane| vectors.iter().all(|(_, served)| !served.contains_key(lane))) {
        let scalar = Expr::new(ExprKind::Load(in_lane(access, edge)), load.ty.scalar);
        vectors.push((scalar.broadcast(lanes), BTreeMap::from([(edge, lanes - 1 - edge)])));
    }
    // In this order a shift by some lanes picks a run, which is one instruction.
    vectors.sort_by_key(|(_, served)| served.keys().next().copied());
    let picks =
        (0..).zip(&vectors).flat_map(|(at, (_, served))| served.iter().map(move |(to, from)| (*to, at * lanes + from)));
    let picks = picks.sorted().map(|(_, pick)| pick).collect_vec();
    let (low, high) = (vectors[0].0.clone(), vectors[vectors.len() - 1].0.clone());
    let value = if picks.iter().copied().eq(0..lanes) { low } else { Expr::shuffle(low, high, picks) };
    match &access.mask {
        Some(mask) => Expr::select(*mask.clone(), value, Expr::zero(load.ty)),
        None => value,
    }
}

/// The sources that together give a load, all but one lane at most, if that beats reading memory.
fn plan(cells: &Cells, at: usize) -> Option<Vec<Source>> {
    let load = &cells.touches[at];
    let is_stored = cells.rivals(at).any(|other| cells.touches[other].written);
    if load.written || !load.certain || !load.ty.is_vector() || !(load.strided || is_stored) {
        return None;
    }
    let mut candidates = sources(cells, at)?;
    // A contiguous load is as fast as a shuffle, unless it has to wait for a store.
    let waits = candidates.iter().any(|source| cells.touches[source.touch].written && source.steps > 0);
    if !load.strided && !waits {
        return None;
    }
    let (mut chosen, mut missing) = (Vec::new(), load.ty.lanes as usize);
    while chosen.len() < 2 && missing > 0 {
        let merit = |source: &Source| (Reverse(source.lanes.len()), source.moves_lanes(), source.steps);
        let Some(best) = candidates.iter().position_min_by_key(|source| merit(source)) else { break };
        let best = candidates.remove(best);
        candidates.iter_mut().for_each(|other| other.lanes.retain(|lane, _| !best.lanes.contains_key(lane)));
        candidates.retain(|other| !other.lanes.is_empty());
        missing -= best.lanes.len();
        chosen.push(best);
    }
    (missing == 0 || (missing == 1 && chosen.len() == 1 && load.access.mask.is_none())).then_some(chosen)
}

/// Walks back in time from a load. A lane's cell can come from each access to it, up to the last store.
fn sources(cells: &Cells, at: usize) -> Option<Vec<Source>> {
    let load = &cells.touches[at];
    let mut pairs = Vec::new();
    for other in cells.rivals(at) {
        match cells.pair(at, other) {
            Some(pair) => pairs.push((other, pair.tracks)),
            None if cells.touches[other].written => return None,
            None => {}
        }
    }
    let (mut open, mut found): (Vec<u32>, _) = ((0..load.ty.lanes).collect(), Vec::new());
    for steps in 0..=FARTHEST {
        for &(other, [own, theirs]) in pairs.iter().rev().filter(|(other, _)| steps > 0 || *other < at) {
            let touch = &cells.touches[other];
            let hit = |lane: &u32| Some((*lane, theirs.lane(own.cell(*lane, 0), -i64::from(steps))?));
            let source = Source { touch: other, steps, lanes: open.iter().filter_map(hit).collect() };
            if touch.written {
                open.retain(|lane| !source.lanes.contains_key(lane));
            }
            let same_lanes = touch.access.mask == load.access.mask && !source.moves_lanes();
            let unmasked = touch.access.mask.is_none() && load.access.mask.is_none();
            let alike = touch.certain && touch.ty == load.ty && touch.access.buffer == load.access.buffer;
            if alike && (same_lanes || unmasked) && !source.lanes.is_empty() {
                found.push(source);
            }
        }
    }
    Some(found)
}
