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
    /// The buffers that no other name may reach, as the region copies them or moves their accesses out of order.
    pub cached: BTreeSet<BufferId>,
    /// The counters of loops over borders, which have only a few iterations.
    pub borders: BTreeSet<VarId>,
    /// The parameter values for which dependences are wanted. The guard turns the others away.
    pub(crate) assumed: Set<'c>,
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
    /// The multiple of the enclosing loop's dimension that has been added to this one, but not to its bounds.
    pub lag: i64,
    pub source: Option<LoopId>,
    pub span: Span,
}

/// Code that is scheduled as one piece. Branches on data and loops without affine bounds are inside it.
#[derive(Clone)]
pub struct Statement<'c> {
    /// The loops around it, outermost first. They are the dimensions of its domain.
    pub loops: Vec<usize>,
    /// What the last of those are, if they number tiles.
    pub tiles: Vec<crate::Tile>,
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

impl Place {
    pub fn buffer(self) -> Option<BufferId> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }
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

    /// The number of the element that a buffer's subscripts select.
    pub fn offset(&self, buffer: BufferId, index: &[Expr]) -> Polynomial {
        let extents = std::iter::once(Polynomial::default()).chain(self.function[buffer].extents());
        extents
            .zip(index)
            .fold(Polynomial::default(), |sum, (extent, subscript)| &(&sum * &extent) + &Polynomial::wrapped(subscript))
    }
}
