//! Wavefronts, for two loops that both carry dependences, as in an in-place sweep or an alignment table. With each row
//! lagging behind the one before, the rows of a tile are independent, and so are the tiles of a diagonal.

use dependence::{Model, Result, Tile, distance};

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
    let (rows, columns) = (ROWS, COLUMNS);
    let tiles = |&id: &usize| {
        let number = |level, size| model.statements[id].domain.dimension(level).floor_divide(size);
        let tile = |level, size| Tile { depth, covers: Some(level), size };
        let diagonal = number(depth, rows).plus(&number(depth + 1, columns));
        (id, vec![(diagonal, tile(depth + 1, columns)), (number(depth, rows), tile(depth, rows))])
    };
    let tiles = cycle.statements.iter().map(tiles).collect();
    Ok(model.tile(&tiles)?.then_some(model))
}
