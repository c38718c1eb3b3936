//! Wavefronts, for two loops that both carry dependences, as in an in-place sweep or an alignment table. With each row
//! lagging behind the one before, the rows of a tile are independent, and so are the tiles of a diagonal.

use std::cmp::Ordering;

use dependence::{Fill, Model, Result, Tile, distance};
use isl::{Affine, Set};

use super::Cycle;

const MAX_LAG: i64 = 16;
/// A tile has two vectors of rows or more, and enough steps to make up for filling and draining them.
const ROWS: i64 = 16;
const COLUMNS: i64 = 256;

pub fn propose<'c>(cycle: &Cycle<'_, 'c>) -> Result<Option<Model<'c>>> {
    let (depth, statements) = (cycle.depth, &cycle.model.statements);
    if !cycle.shares(depth + 2) {
        return Ok(None);
    }
    let mut lag = 1;
    for dependence in cycle.dependences.iter().filter(|dependence| dependence.level == Some(depth)) {
        let least = |level| {
            let [source, sink] =
                [dependence.source.0, dependence.sink.0].map(|id| statements[id].domain.dimension(level));
            distance(&dependence.pairs, &source, &sink).map(|[least, _]| least)
        };
        let (Some(down), Some(along)) = (least(depth)?, least(depth + 1)?) else { return Ok(None) };
        lag = lag.max((down - along).div_euclid(down));
    }
    if lag > MAX_LAG {
        return Ok(None);
    }
    let mut model = cycle.model.clone();
    model.skew(statements[cycle.statements[0]].loops[depth + 1], lag);
    let points = cycle.statements.iter().map(|id| {
        let domain = &model.statements[*id].domain;
        domain.project_out(depth + 2..model.statements[*id].loops.len())
    });
    let points = points.reduce(|a, b| a.union(&b).coalesce()).expect("a cycle has a statement");
    let top = points.constant_bounds(depth)?[0].unwrap_or(0);
    let band = |space: &Set<'c>| space.dimension(depth).minus(&space.constant(top)).floor_divide(ROWS);
    let is_innermost = cycle.statements.iter().all(|id| statements[*id].loops.len() == depth + 2);
    let pieces = match is_innermost {
        true => split(&mut model, &cycle.statements, phases(&points, &band(&points.space()), depth))?,
        false => cycle.statements.iter().map(|id| (*id, Fill::Any)).collect(),
    };
    let tiles = |&(id, fill): &(usize, Fill)| {
        let domain = &model.statements[id].domain;
        let diagonal = band(domain).plus(&domain.dimension(depth + 1).floor_divide(COLUMNS));
        let tile = |level, size, fill| Tile { depth, covers: Some(level), size, fill };
        let (steps, rows) = match fill {
            Fill::Edge => (tile(depth + 1, lag * ROWS, fill), tile(depth, ROWS, Fill::Any)),
            _ => (tile(depth + 1, COLUMNS, Fill::Any), tile(depth, ROWS, fill)),
        };
        (id, vec![(diagonal, steps), (band(domain), rows)])
    };
    let tiles = pieces.iter().map(tiles).collect();
    Ok(model.tile(&tiles)?.then_some(model))
}

/// The steps of a band of rows before all its rows have started, those in which all run, and those after. Last come
/// the bands that never fill. Apart, each has simple bounds.
fn phases<'c>(points: &Set<'c>, band: &Affine<'c>, depth: usize) -> [Set<'c>; 4] {
    let space = points.space();
    let step = space.select((0..depth).chain([depth + 1])).beside(&band.to_map());
    let full = points.subtract(&points.complement().apply(&step).apply(&step.reverse())).coalesce();
    let later = space.cross(&space).agreeing(depth + 1).ordered(depth + 1, Ordering::Less, depth + 1);
    let [before, after] =
        [later.reverse(), later].map(|order| full.apply(&order).intersect(points).subtract(&full).coalesce());
    let partial = points.subtract(&full.union(&before).union(&after)).coalesce();
    [before, full, after, partial]
}

/// Splits statements into their phases, and returns the new numbers.
fn split<'c>(model: &mut Model<'c>, statements: &[usize], phases: [Set<'c>; 4]) -> Result<Vec<(usize, Fill)>> {
    let (mut pieces, known) = (Vec::new(), model.statements.len());
    for id in statements {
        let first = id + model.statements.len() - known;
        model.partition(first, &[phases.to_vec()])?;
        for piece in first..=id + model.statements.len() - known {
            pieces.push((
                piece,
                if model.statements[piece].domain.is_subset(&phases[1])? { Fill::Full } else { Fill::Edge },
            ));
        }
    }
    Ok(pieces)
}
