//! Time tiling. An instance's place is the cell that it writes. If each dependence reaches only so far per time step,
//! then time and the outermost dimension of space can be cut into diamonds, of which a whole row can run at once, and
//! the other dimensions into leaning slabs. A tile takes many steps on data that stays in the cache.

use std::collections::{BTreeMap, BTreeSet};

use dependence::{Fill, Mode, Model, Place, Result, Statement, Tile, distance};
use good_lp::{Expression, ProblemVariables, Solution, SolverModel, constraint, microlp, variable};
use isl::Affine;

use super::Cycle;
use crate::target;

/// A stencil that reaches further in a step leaves a tile too few steps.
const MAX_SLOPE: i64 = 8;
const LEAST_STEPS: i64 = 4;

/// A function of each statement's instances.
type Coordinate<'c> = BTreeMap<usize, Affine<'c>>;

pub fn propose<'c>(cycle: &Cycle<'_, 'c>) -> Result<Option<Model<'c>>> {
    let statements = &cycle.model.statements;
    let mut places = BTreeMap::new();
    for id in &cycle.statements {
        let Some(place) = place(&statements[*id], cycle.depth)? else { return Ok(None) };
        places.insert(*id, place);
    }
    let rank = places.values().map(Vec::len).max().unwrap_or(0);
    if rank == 0 || !cycle.shares(cycle.depth + 1) || places.values().any(|place| place.len() != rank) {
        return Ok(None);
    }
    let coordinate = |axis: usize, sign: i64| places.iter().map(|(id, place)| (*id, place[axis].times(sign))).collect();
    let (Some((rising, up)), Some((falling, down))) =
        (lean(cycle, &coordinate(0, 1))?, lean(cycle, &coordinate(0, -1))?)
    else {
        return Ok(None);
    };
    if up + down == 0 {
        return Ok(None);
    }
    let sizes = sizes(cycle, rank, up + down);
    let mut slabs = Vec::new();
    for (axis, size) in sizes.iter().enumerate().skip(1) {
        slabs.extend(lean(cycle, &coordinate(axis, 1))?.map(|(value, _)| (axis, value, *size)));
    }
    let mut tiles = BTreeMap::new();
    for (id, place) in &places {
        let tile = |axis: usize, size| {
            Ok::<_, isl::Error>(Tile {
                depth: cycle.depth,
                covers: runs_along(&statements[*id], &place[axis], cycle.depth)?,
                size,
                fill: Fill::Any,
            })
        };
        let [rising, falling] = [&rising, &falling].map(|side| side[id].floor_divide(sizes[0]));
        let steps =
            Tile { depth: cycle.depth, covers: Some(cycle.depth), size: sizes[0] / (up + down), fill: Fill::Any };
        let mut own = vec![(rising.plus(&falling), steps), (rising, tile(0, sizes[0])?)];
        for (axis, value, size) in &slabs {
            own.push((value[id].floor_divide(*size), tile(*axis, *size)?));
        }
        tiles.insert(*id, own);
    }
    let mut model = cycle.model.clone();
    Ok(model.tile(&tiles)?.then_some(model))
}

/// The subscripts of the first cell that all instances write, but for those that take turns among a few time levels.
/// `None` if each step writes new cells, which leaves a tile nothing to use again.
fn place<'c>(statement: &Statement<'c>, time: usize) -> Result<Option<Vec<Affine<'c>>>> {
    let pairs = statement.domain.cross(&statement.domain).agreeing(time);
    for write in statement.references.iter().filter(|r| r.mode == Mode::Write && matches!(r.place, Place::Buffer(_))) {
        if !statement.domain.is_subset(&write.cells.domain())? {
            continue;
        }
        let mut place = Vec::new();
        for subscript in write.cells.functions()?.unwrap_or_default() {
            let in_a_step = distance(&pairs.agreeing(time + 1), &subscript, &subscript)?[1];
            match (in_a_step, distance(&pairs, &subscript, &subscript)?[1]) {
                (Some(0), Some(1..=2)) => {}
                (Some(0), None | Some(3..)) => return Ok(None),
                _ => place.push(subscript),
            }
        }
        return Ok(Some(place));
    }
    Ok(None)
}

/// The loop inside the time loop along which a subscript moves.
fn runs_along<'c>(statement: &Statement<'c>, subscript: &Affine<'c>, time: usize) -> isl::Result<Option<usize>> {
    let value = subscript.to_map();
    let same = value.then(&value.reverse());
    for dimension in time + 1..statement.loops.len() {
        if same.deltas().constant_bounds(dimension)? == [Some(0); 2] {
            return Ok(Some(dimension));
        }
    }
    Ok(None)
}

/// `space + slope × time + shift`, with a shift per statement, such that it falls along no dependence; and the slope.
fn lean<'c>(cycle: &Cycle<'_, 'c>, space: &Coordinate<'c>) -> Result<Option<(Coordinate<'c>, i64)>> {
    let time = |id: usize| cycle.model.statements[id].domain.dimension(cycle.depth);
    let mut reaches = BTreeSet::new();
    for dependence in &cycle.dependences {
        let (source, sink) = (dependence.source.0, dependence.sink.0);
        let [Some(least), _] = distance(&dependence.pairs, &space[&source], &space[&sink])? else { return Ok(None) };
        reaches.insert((source, sink, least, distance(&dependence.pairs, &time(source), &time(sink))?[0].unwrap_or(0)));
    }
    let mut variables = ProblemVariables::new();
    let slope = variables.add(variable().integer().min(0).max(MAX_SLOPE as f64));
    let shifts: BTreeMap<_, _> = space.keys().map(|id| (*id, variables.add(variable().min(0)))).collect();
    let objective = 1024.0 * slope + shifts.values().sum::<Expression>();
    let rules = reaches.into_iter().map(|(source, sink, least, steps)| {
        constraint!(steps as f64 * slope + shifts[&sink] - shifts[&source] + least as f64 >= 0)
    });
    let Ok(solution) = variables.minimise(objective).using(microlp).with_all(rules).solve() else { return Ok(None) };
    let value = |variable| solution.value(variable).round() as i64;
    let leaning = |(&id, place): (&usize, &Affine<'c>)| {
        (
            id,
            place
                .plus(&time(id).times(value(slope)))
                .plus(&cycle.model.statements[id].domain.constant(value(shifts[&id]))),
        )
    };
    Ok(Some((space.iter().map(leaning).collect(), value(slope))))
}

/// A tile's extent along each axis of space. `spread` is how far a diamond's two sides move apart in a step.
fn sizes(cycle: &Cycle, rank: usize, spread: i64) -> Vec<i64> {
    let references = cycle.statements.iter().flat_map(|id| &cycle.model.statements[*id].references);
    let buffers: BTreeSet<_> = references.map(|reference| reference.place).collect();
    let element = |place: &Place| {
        if let Place::Buffer(buffer) = place { cycle.model.function[*buffer].element.bytes() } else { 0 }
    };
    let cell = f64::from(buffers.iter().map(element).sum::<u32>().max(1));
    let whole = |side: f64| (side as i64 / spread).max(LEAST_STEPS) * spread;
    if rank == 1 {
        return vec![whole(target::CACHES[0].bytes / cell)];
    }
    // Rows are long enough for the prefetcher, and the tile leaves room for its successor.
    let row = target::PAGE_BYTES / buffers.iter().map(element).max().unwrap_or(1).max(1);
    let rows = target::CACHES[1].bytes / 2.0 / cell / f64::from(row);
    let mut sizes = vec![whole(rows.powf(1.0 / (rank - 1) as f64)); rank - 1];
    sizes.push(row.into());
    sizes
}
