//! Blocked forms of triangular nests, such as factorizations and substitutions. The ordered loop runs in blocks, and
//! each loop that it bounds is split into the part within the block and the part beyond it. What lies beyond depends on
//! itself only through its own sums, so it is a matrix product.

use dependence::{Fill, Model, Result, Tile};

use super::Cycle;
use crate::schedule::tree::Row;

/// Steps per block. Longer blocks pass over memory less often, and leave more of the work on the diagonal.
const BLOCK: i64 = 48;
const MAX_PIECES: usize = 24;

pub fn propose<'c>(cycle: &Cycle<'_, 'c>) -> Result<Vec<Model<'c>>> {
    let is_triangular = |(&id, &stepped): (&usize, &usize)| {
        let each = |dimension: usize| &cycle.model.loops[cycle.model.statements[id].loops[dimension]];
        let bounds = |outer: usize, inner: usize| {
            each(inner).start.uses(each(outer).var) || each(inner).end.uses(each(outer).var)
        };
        (cycle.depth..cycle.model.statements[id].loops.len())
            .any(|other| bounds(other, stepped) || bounds(stepped, other))
    };
    cycle
        .rows
        .iter()
        .filter(|row| row.iter().any(is_triangular))
        .filter_map(|row| block(cycle, row).transpose())
        .collect()
}

fn block<'c>(cycle: &Cycle<'_, 'c>, row: &Row) -> Result<Option<Model<'c>>> {
    let size = BLOCK;
    let mut model = cycle.model.clone();
    let tile = |(&id, &dimension): (&usize, &usize)| {
        let number = model.statements[id].domain.dimension(dimension).floor_divide(size);
        (id, vec![(number, Tile { depth: cycle.depth, covers: Some(dimension), size, fill: Fill::Any })])
    };
    if !model.tile(&row.iter().map(tile).collect())? {
        return Ok(None);
    }
    for (&id, &stepped) in row.iter().rev() {
        let (domain, own) = (&model.statements[id].domain, model.statements[id].own_depth());
        let first = domain.dimension(own).times(size);
        let end = first.plus(&domain.constant(size));
        let mut partitions = Vec::new();
        for value in
            (cycle.depth..own).filter(|dimension| *dimension != stepped).map(|dimension| domain.dimension(dimension))
        {
            let (before, beyond) = (value.less(&first), end.at_most(&value));
            // A loop that does not follow the blocks meets only one of them.
            let within = domain.subtract(&before).subtract(&beyond);
            if within.is_empty()?
                || matches!(within.constant_bounds(own)?, [Some(least), Some(greatest)] if least == greatest)
            {
                continue;
            }
            match (domain.intersect(&before).is_empty()?, domain.intersect(&beyond).is_empty()?) {
                (true, false) => partitions.push(vec![beyond.complement(), beyond]),
                (false, true) => partitions.push(vec![before.clone(), before.complement()]),
                _ => {}
            }
        }
        model.partition(id, &partitions)?;
    }
    let added = model.statements.len() - cycle.model.statements.len();
    Ok((1..=MAX_PIECES).contains(&added).then_some(model))
}
