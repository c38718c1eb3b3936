//! The polyhedral description of a region: statements, the points at which they run and the cells that they touch.

use std::collections::BTreeSet;

use isl::{Context, Map, Set};
use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, BufferId, Expr, Function, LoopId, Span, Stmt, VarId};

use crate::affine::Facts;
use crate::references::Shape;

#[derive(Clone)]
pub struct Model<'c> {
    pub context: &'c Context,
    /// The region's variables and buffers, without a body.
    pub function: Function,
    pub loops: Vec<Loop>,
    /// In source order.
    pub statements: Vec<Statement<'c>>,
    pub privates: Vec<Private>,
    /// The buffers of which the region keeps part in a copy for a while, so that no other name may reach them.
    pub cached: BTreeSet<BufferId>,
    pub(crate) facts: Facts<'c>,
    pub(crate) shapes: Vec<Shape<'c>>,
}

/// A counted loop with affine bounds, as a dimension that rises by one in each iteration.
#[derive(Clone)]
pub struct Loop {
    /// The dimension, an `I64`: the counter, its negation, or for a longer step the number of the iteration.
    pub var: VarId,
    /// The counter of the loop in UIR.
    pub counter: VarId,
    /// The dimension runs from `start` up to `end`, which it does not reach.
    pub start: Expr,
    pub end: Expr,
    pub source: Option<LoopId>,
    pub span: Span,
}

/// Code that is scheduled as one piece. Branches on data and loops without affine bounds are inside it.
#[derive(Clone)]
pub struct Statement<'c> {
    /// The loops around it, outermost first. They are the dimensions of its domain.
    pub loops: Vec<usize>,
    pub domain: Set<'c>,
    pub body: Block,
    pub references: Vec<Reference<'c>>,
}

impl Statement<'_> {
    /// How many loops enclose both statements.
    pub fn common_depth(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Buffer(BufferId),
    Variable(VarId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Read,
    Write,
    /// An update that commutes with others of its operator.
    Reduce(BinaryOp),
}

#[derive(Clone)]
pub struct Reference<'c> {
    pub place: Place,
    pub mode: Mode,
    /// The subscripts as the statement's body has them.
    pub index: Vec<Expr>,
    /// From an instance of the statement to the cells that it may touch. Each copy of a private place has its own.
    pub cells: Map<'c>,
    /// Whether `cells` is exact: the instances in its domain do touch the one cell that it gives.
    pub certain: bool,
    pub span: Span,
}

/// A variable or an allocation that is declared inside the region, but outside the statements that use it.
#[derive(Clone)]
pub struct Private {
    pub place: Place,
    /// How many loops enclose the declaration. Each of their iterations has its own copy.
    pub depth: usize,
    pub statements: Vec<usize>,
    pub declaration: Stmt,
}

impl Model<'_> {
    pub fn name(&self, place: Place) -> &str {
        match place {
            Place::Buffer(buffer) => &self.function[buffer].name,
            Place::Variable(var) => &self.function[var].name,
        }
    }

    /// Replaces a statement by copies that run where each of `cuts` is negative, zero and positive. Returns false,
    /// and changes nothing, if a cut is not affine.
    pub fn split(&mut self, id: usize, cuts: &[Polynomial]) -> crate::Result<bool> {
        let scope = self.scope(id);
        let values = self
            .facts
            .attempt(&scope, |convert| cuts.iter().map(|cut| convert.polynomial(cut)).collect::<Option<Vec<_>>>())?;
        let Some(values) = values else { return Ok(false) };
        let zero = scope.domain.constant(0);
        let domains = values.iter().fold(vec![scope.domain.clone()], |domains, value| {
            let sides = [value.less(&zero), value.equal(&zero), zero.less(value)];
            itertools::iproduct!(domains, &sides).map(|(domain, side)| domain.intersect(side)).collect()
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
        let added = pieces.len() - 1;
        self.statements.splice(id..=id, pieces);
        for private in &mut self.privates {
            let renumber = |&old: &usize| old + added * usize::from(old > id)..=old + added * usize::from(old >= id);
            private.statements = private.statements.iter().flat_map(renumber).collect();
        }
        Ok(true)
    }

    /// The number of the element that a buffer's subscripts select.
    pub fn offset(&self, buffer: BufferId, index: &[Expr]) -> Polynomial {
        let extents =
            std::iter::once(Polynomial::default()).chain(self.function[buffer].inner.iter().map(Polynomial::wrapped));
        extents
            .zip(index)
            .fold(Polynomial::default(), |sum, (extent, subscript)| &(&sum * &extent) + &Polynomial::wrapped(subscript))
    }
}
