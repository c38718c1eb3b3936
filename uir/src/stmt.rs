//! Statements, loop axes and the assumptions that guard fast code.

use crate::{Access, BinaryOp, BufferId, Expr, VarId};

/// A range of bytes in the user's file. Spans take no part in comparisons, so that equal code is equal wherever it
/// was written.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Ord for Span {
    fn cmp(&self, _: &Self) -> std::cmp::Ordering {
        std::cmp::Ordering::Equal
    }
}

impl PartialOrd for Span {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// A loop of the user's file, numbered in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelId(pub u32);

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// Declares a variable until the end of the block. Blocks that do not enclose one another may declare the same
    /// variable. One that is declared inside a parallel loop is private to the iteration.
    Let(VarId, Expr),
    /// If the variable is declared outside an enclosing loop of independent iterations, no other iteration of that loop uses it.
    Assign(VarId, Expr),
    /// `var = var op value` on a wrapping integer, with an operator that has an [identity](BinaryOp::identity).
    /// Iterations of a parallel loop may all reduce into one variable, by one operator, if none reads it.
    Reduce(VarId, BinaryOp, Expr),
    /// Evaluates everything, then writes the lanes in ascending order.
    Store(Access, Expr),
    /// A hint that an element will soon be used. It touches no memory, so its scalar subscripts may lie anywhere.
    Prefetch(Access),
    /// Declares a buffer of [`Origin::Local`](crate::Origin::Local) until the end of the block. Its outermost extent
    /// is `rows`, an `I64` over value parameters. It starts zeroed; `cleared` is false where no zero is ever read.
    Allocate {
        buffer: BufferId,
        rows: Expr,
        cleared: bool,
    },
    /// The condition is a scalar `Bool`.
    If(Expr, Block, Block),
    For(For),
    /// The condition is a scalar `Bool`.
    While {
        condition: Expr,
        body: Block,
        source: Option<LoopId>,
    },
    Labelled(LabelId, Block),
    /// Continues after the enclosing block with that label. It never leaves independent iterations or a `Version`.
    Exit(LabelId),
    /// The code stands for the user's C only if this scalar `Bool` holds whenever it is reached, as when an unsigned
    /// counter must not wrap. Running it does nothing; the analysis proves it or makes it an [`Assumption`].
    Assume(Expr),
    /// Runs `fast` if all the assumptions hold, tested in order, else `fallback`. Both have the same effect.
    Version {
        assumptions: Vec<Assumption>,
        fast: Block,
        fallback: Block,
    },
}

/// `var` takes `start`, `start + step`, … while it is below `end`, or above it when `step` is negative.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    /// A scalar integer of any type that holds all these values. The loop declares it and nothing assigns it.
    pub var: VarId,
    /// Both bounds are `I64` and are evaluated once, on entry.
    pub start: Expr,
    pub end: Expr,
    /// Never zero.
    pub step: i64,
    pub axis: Axis,
    pub body: Block,
    pub source: Option<LoopId>,
}

/// How the iterations of a counted loop may be run. Running them in order is always right.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// In order.
    Loop,
    /// Independent iterations, this many jammed together as the rows of a register tile.
    Unroll(u32),
    /// Neighbouring iterations in lockstep, statement by statement; at most `limit` at once, if there is one.
    /// That is a promise about memory only: variables and exits have the effect that they have in order.
    Vector { limit: Option<u32> },
    /// Independent iterations, shared among threads. `work` is an `F64`, evaluated on entry: the estimated
    /// nanoseconds that the whole loop takes on one thread.
    Thread { work: Expr },
    /// Independent iterations, one per GPU block.
    Global,
    /// Independent iterations, one per thread of a GPU block.
    Local,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assumption {
    /// A scalar `Bool` without loads, on which the fast code's correctness rests.
    Holds(Expr),
    /// No byte lies in both footprints. With `unless_same`, the two buffers may instead be one: the same address and
    /// extents. The fast code is then right for that too, as long as it keeps its loads and stores in order.
    Disjoint { footprints: Box<[Footprint; 2]>, unless_same: bool },
    /// No two rows of a buffer with tables share a byte of the footprint, and none shares one with the tables.
    Distinct(Box<Footprint>),
    /// A scalar `Bool` without loads: the fast code is worth entering. `UIR_FORCE=1` makes it true.
    Pays(Expr),
    /// The processor has these instructions and the user allows them. The fast code is compiled for them.
    Isa(Isa),
}

/// The elements of a buffer from `first` to `last` inclusive in address order, or none unless `touched`.
///
/// With tables, that holds row by row, and the tables' own entries count too. Each counter runs from `first` to `last`
/// of its subscript, and may be used by later subscripts and by `touched`. A guard reads the entries that lead to a
/// touched row or to a range that is not empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    pub buffer: BufferId,
    /// One `I64` per table. The footprint declares them.
    pub counters: Vec<VarId>,
    /// A scalar `Bool`.
    pub touched: Expr,
    /// One `I64` per dimension, without loads.
    pub first: Vec<Expr>,
    pub last: Vec<Expr>,
}

/// An instruction set. Code outside any [`Assumption::Isa`] is `Baseline`: SSE2 or NEON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    Baseline,
    Avx2,
    /// With the F, VL, DQ and BW extensions.
    Avx512,
}

impl Assumption {
    pub fn footprints(&self) -> &[Footprint] {
        match self {
            Self::Disjoint { footprints, .. } => &footprints[..],
            Self::Distinct(footprint) => std::slice::from_ref(footprint),
            Self::Holds(_) | Self::Pays(_) | Self::Isa(_) => &[],
        }
    }
}

impl For {
    /// How many times the body runs, as an `I64`. It repeats the bounds.
    pub fn trips(&self) -> Expr {
        let towards = if self.step > 0 { BinaryOp::Max } else { BinaryOp::Min };
        let span = self.distance(Expr::binary(towards, self.end.clone(), self.start.clone()));
        let stride = self.step.saturating_abs();
        let padded = Expr::exact(BinaryOp::Add, span, Expr::index(stride - 1));
        Expr::binary(BinaryOp::FloorDiv, padded, Expr::index(stride)).simplified()
    }

    /// How many iterations come before the one in which the counter has this value.
    pub fn iteration(&self, counter: Expr) -> Expr {
        Expr::binary(BinaryOp::FloorDiv, self.distance(counter), Expr::index(self.step.saturating_abs())).simplified()
    }

    fn distance(&self, counter: Expr) -> Expr {
        let (start, counter) = (self.start.clone(), counter.cast_exact(crate::Scalar::I64));
        if self.step > 0 {
            Expr::exact(BinaryOp::Sub, counter, start)
        } else {
            Expr::exact(BinaryOp::Sub, start, counter)
        }
    }
}
