//! Changes of the iteration space that keep the order of execution: splitting a statement's domain, skewing a loop and
//! adding dimensions that number tiles. They change which schedules can be written down, not which are legal.

use isl::{Affine, Map, Set};
use uir::polynomial::Polynomial;
use uir::{BinaryOp, Expr, Scalar};

use crate::{Loop, Model, Result, Statement};

/// A dimension that is a function of a statement's own. It comes after them, as a loop of one iteration, and a
/// schedule moves it outwards.
#[derive(Clone, Copy)]
pub struct Tile {
    /// How many of the statement's own loops stay outside it.
    pub depth: usize,
    /// The dimension that it steps through, if the statement has one, and about how far in each step.
    pub covers: Option<usize>,
    pub size: i64,
    pub fill: Fill,
}

/// How a statement fills the tiles along one dimension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Any,
    /// Each wholly or not at all, so that the loop within has a constant length.
    Full,
    /// It runs only at one end of the dimension, for about the tile's size.
    Edge,
}

impl<'c> Statement<'c> {
    /// How many of its dimensions are loops of the source.
    pub fn own_depth(&self) -> usize {
        self.loops.len() - self.tiles.len()
    }

    /// Gives the instances new coordinates.
    fn relabel(&mut self, map: &Map<'c>) {
        self.domain = self.domain.apply(map).coalesce();
        self.references.iter_mut().for_each(|reference| reference.cells = reference.cells.apply_domain(map));
    }
}

impl<'c> Model<'c> {
    /// Replaces a statement by copies that run where each of `cuts` is negative, zero and positive. Returns false,
    /// and changes nothing, if a cut is not affine.
    pub fn split(&mut self, id: usize, cuts: &[Polynomial]) -> Result<bool> {
        let scope = self.scope(id);
        let values = self
            .facts
            .attempt(&scope, |convert| cuts.iter().map(|cut| convert.polynomial(cut)).collect::<Option<Vec<_>>>())?;
        let Some(values) = values else { return Ok(false) };
        let zero = scope.domain.constant(0);
        let sides = values.iter().map(|value| vec![value.less(&zero), value.equal(&zero), zero.less(value)]);
        self.partition(id, &sides.collect::<Vec<_>>())?;
        Ok(true)
    }

    /// Replaces a statement by a copy for each way to pick one part from each partition of its space.
    pub fn partition(&mut self, id: usize, partitions: &[Vec<Set<'c>>]) -> Result<()> {
        let domains = partitions.iter().fold(vec![self.statements[id].domain.clone()], |domains, parts| {
            itertools::iproduct!(domains, parts).map(|(domain, part)| domain.intersect(part)).collect()
        });
        let mut pieces = Vec::new();
        for domain in domains {
            if !domain.is_empty()? {
                let mut piece = Statement { domain, ..self.statements[id].clone() };
                piece
                    .references
                    .iter_mut()
                    .for_each(|reference| reference.cells = reference.cells.intersect_domain(&piece.domain));
                pieces.push(piece);
            }
        }
        self.replace(id, pieces);
        Ok(())
    }

    /// Puts any number of statements in the place of one.
    pub(crate) fn replace(&mut self, id: usize, pieces: Vec<Statement<'c>>) {
        let count = pieces.len();
        self.statements.splice(id..=id, pieces);
        let first = |old: usize| if old > id { old - 1 + count } else { old };
        for private in &mut self.privates {
            private.statements = private.statements.iter().flat_map(|old| first(*old)..first(old + 1)).collect();
        }
    }

    /// Adds a multiple of the enclosing loop's dimension to that of a loop. No statement may have tiles yet.
    pub fn skew(&mut self, id: usize, factor: i64) {
        self.loops[id].lag = factor;
        for statement in &mut self.statements {
            let Some(level) = statement.loops.iter().position(|each| *each == id) else { continue };
            let [outer, inner] = [level - 1, level].map(|level| self.loops[statement.loops[level]].var);
            let space = statement.domain.space();
            let skewed = |dimension| {
                space
                    .dimension(dimension)
                    .plus(&space.dimension(level - 1).times(factor * i64::from(dimension == level)))
            };
            statement
                .relabel(&(0..statement.loops.len()).fold(space.to_map(), |map, k| map.beside(&skewed(k).to_map())));
            let lag = Expr::exact(BinaryOp::Mul, self.function.read(outer), Expr::index(factor));
            let value = Expr::exact(BinaryOp::Sub, self.function.read(inner), lag).simplified();
            uir::substitute(&mut statement.body, inner, &value);
            for subscript in statement.references.iter_mut().flat_map(|reference| &mut reference.index) {
                *subscript = subscript.with(inner, &value);
            }
        }
    }

    /// Gives statements that have no tiles yet further dimensions, with these values. Returns false, and changes
    /// nothing, if a tile would hold only part of what one copy of a private place lives for.
    pub fn tile(&mut self, tiles: &std::collections::BTreeMap<usize, Vec<(Affine<'c>, Tile)>>) -> Result<bool> {
        let numbers = |id: &usize| {
            let domain = &self.statements[*id].domain;
            tiles[id].iter().fold(domain.to_map(), |map, (value, _)| map.beside(&value.to_map()))
        };
        let depth = tiles.values().flatten().map(|(_, tile)| tile.depth).min().unwrap_or(0);
        for private in self.privates.iter().filter(|private| private.depth > depth) {
            let by_copy = |id| numbers(id).apply_domain(&self.statements[*id].domain.select(0..private.depth));
            let inside: Vec<_> = private.statements.iter().filter(|id| tiles.contains_key(id)).map(by_copy).collect();
            let whole = inside.len() == private.statements.len();
            match inside.into_iter().reduce(|a, b| a.union(&b)) {
                Some(numbers) if !whole || numbers.functions()?.is_none() => return Ok(false),
                _ => {}
            }
        }
        let maps: Vec<_> = tiles.keys().map(numbers).collect();
        for ((id, tiles), numbers) in tiles.iter().zip(maps) {
            let statement = &mut self.statements[*id];
            statement.relabel(&statement.domain.select(0..statement.loops.len()).beside(&numbers));
            for (_, tile) in tiles {
                let covered = &self.loops[statement.loops[tile.covers.unwrap_or(tile.depth)]];
                let var = self.function.add_variable(format!("{}_tile", self.function[covered.var].name), Scalar::I64);
                let each = Loop {
                    var,
                    counter: var,
                    start: Expr::index(0),
                    end: Expr::index(1),
                    lag: 0,
                    source: None,
                    span: covered.span,
                };
                statement.loops.push(self.loops.len());
                statement.tiles.push(*tile);
                self.loops.push(each);
            }
        }
        Ok(true)
    }
}
