//! Expressions. They have no effect but for `errno` and floating-point flags, and no conversion is implicit.

use crate::math::Routine;
use crate::{BufferId, Scalar, Span, Type, VarId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ExprKind {
    /// A scalar integer or `Bool`, within the range of its type.
    Int(i128),
    /// A scalar `F32` or `F64`: the bits of the `f64` that has the same value.
    Float(u64),
    /// A `LongDouble` in C's notation without a suffix or sign, such as `1e400`.
    LongDouble(String),
    Var(VarId),
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have the result's type. Integers wrap; `exact` records the fact that this one does not.
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
        exact: bool,
    },
    /// Both operands have one type. The result is `Bool`, with as many lanes.
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    /// C's conversion, lane by lane. A float that the integer type cannot hold gives an unspecified value.
    /// `exact` records the fact that an integer keeps its value.
    Cast {
        value: Box<Expr>,
        exact: bool,
    },
    /// The same bits, as a float for a signed integer of its size or the other way round.
    Bits(Box<Expr>),
    /// `condition ? then : otherwise`. A scalar condition evaluates one side only; a mask evaluates both.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Lanes that the access masks off read as zero.
    Load(Access),
    Call(Call),
    /// A scalar in every lane.
    Broadcast(Box<Expr>),
    /// `base + lane * stride`, wrapping, from two scalar integers of the result's lane type.
    Ramp {
        base: Box<Expr>,
        stride: Box<Expr>,
    },
    /// One lane of a vector or mask, chosen by a scalar `I64`.
    Lane(Box<Expr>, Box<Expr>),
    /// Lane `k` of the result is lane `picks[k]` of the two vectors laid end to end. The two have one type.
    Shuffle(Box<Expr>, Box<Expr>, Vec<u32>),
    /// All lanes of an integer vector or mask combined by an associative operator. `Or` of a mask is "any lane".
    /// A result that is a vector of integers has in each lane the fold of an equal run of neighbours.
    Fold(BinaryOp, Box<Expr>),
    /// In each lane, as an `I32`, how many of the lanes before it are on in a mask.
    Rank(Box<Expr>),
    /// A scalar `Bool` that may always be false. If it is true, and one lane of this vector access is within its
    /// buffer, then loading any of them does no harm. It touches no memory.
    Readable(Access),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum UnaryOp {
    Neg,
    /// Bitwise on integers, logical on `Bool`.
    Not,
}

/// `Add` to `Div` take integers and floats; `And`, `Or` and `Xor` integers and `Bool`; the rest integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Integers truncate, and trap on a zero divisor or an overflow.
    Div,
    Rem,
    /// Rounds down. The divisor is positive.
    FloorDiv,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width of the type.
    Shl,
    /// Arithmetic on signed types. The count is taken modulo the width of the type.
    Shr,
    Min,
    Max,
}

impl BinaryOp {
    /// The value that leaves the other operand unchanged, for the operators that an integer reduction may use.
    pub fn identity(self, scalar: Scalar) -> Option<i128> {
        match self {
            Self::Add | Self::Or | Self::Xor => Some(0),
            Self::Mul => Some(1),
            Self::And => Some(scalar.wrap(-1)),
            Self::Min => Some(scalar.range().1),
            Self::Max => Some(scalar.range().0),
            _ => None,
        }
    }
}

/// As in C: only `Ne` holds when an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// An element of a buffer, or one element per lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Access {
    pub buffer: BufferId,
    /// One subscript per dimension, outermost first. The element's offset is their row-major combination, so a
    /// subscript may spill into the next row. A scalar subscript is an `I64`. In a vector access at least one is a
    /// vector, of `I64` or `I32`; a unit `Ramp` in the last place, with scalars before it, is a contiguous access.
    pub index: Vec<Expr>,
    /// In a vector access, the lanes that touch memory. `None` is all of them.
    pub mask: Option<Box<Expr>>,
    pub span: Span,
}

/// A call of a libm function, per lane. The arguments have the result's type, which picks `sinf`, `sin` or `sinl`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Call {
    pub routine: &'static Routine,
    pub args: Vec<Expr>,
    /// In a vector call, the lanes that may set `errno` or cost a call. The others give an unspecified value.
    pub mask: Option<Box<Expr>>,
    /// The call's place in the original execution, as `I64` scalars or vectors that compare lexicographically.
    /// Of the calls that set `errno`, the last in this order decides its value. Either every call of a function that
    /// can set `errno` has an order, all of one length, or none has: then they all set the same value, or they run
    /// one at a time in the original order.
    pub order: Vec<Expr>,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: impl Into<Type>) -> Self {
        Self { kind, ty: ty.into() }
    }

    /// An integer constant, wrapped into the type.
    pub fn int(value: i128, scalar: Scalar) -> Self {
        Self::new(ExprKind::Int(scalar.wrap(value)), scalar)
    }

    /// An `I64` constant: the type of subscripts and loop bounds.
    pub fn index(value: i64) -> Self {
        Self::int(value.into(), Scalar::I64)
    }

    pub fn boolean(value: bool) -> Self {
        Self::int(value.into(), Scalar::Bool)
    }

    /// An `F32` or `F64` constant, which the type must hold exactly.
    pub fn float(value: f64, scalar: Scalar) -> Self {
        Self::new(ExprKind::Float(value.to_bits()), scalar)
    }

    pub fn zero(ty: impl Into<Type>) -> Self {
        let ty = ty.into();
        let zero = match ty.scalar {
            Scalar::LongDouble => Self::new(ExprKind::LongDouble("0.0".into()), ty.scalar),
            Scalar::F32 | Scalar::F64 => Self::float(0.0, ty.scalar),
            _ => Self::int(0, ty.scalar),
        };
        zero.broadcast(ty.lanes)
    }

    pub fn var(var: VarId, ty: impl Into<Type>) -> Self {
        Self::new(ExprKind::Var(var), ty)
    }

    pub fn unary(op: UnaryOp, value: Self) -> Self {
        let ty = value.ty;
        Self::new(ExprKind::Unary(op, Box::new(value)), ty)
    }

    /// A binary operation that may wrap.
    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let ty = left.ty;
        Self::new(ExprKind::Binary { op, left: Box::new(left), right: Box::new(right), exact: false }, ty)
    }

    /// An integer operation that is known not to wrap.
    pub fn exact(op: BinaryOp, left: Self, right: Self) -> Self {
        let ty = left.ty;
        Self::new(ExprKind::Binary { op, left: Box::new(left), right: Box::new(right), exact: true }, ty)
    }

    pub fn compare(op: CompareOp, left: Self, right: Self) -> Self {
        let ty = left.ty.with_scalar(Scalar::Bool);
        Self::new(ExprKind::Compare(op, Box::new(left), Box::new(right)), ty)
    }

    pub fn select(condition: Self, then: Self, otherwise: Self) -> Self {
        let ty = then.ty;
        Self::new(ExprKind::Select(Box::new(condition), Box::new(then), Box::new(otherwise)), ty)
    }

    pub fn ramp(base: Self, stride: Self, lanes: u32) -> Self {
        let ty = base.ty.with_lanes(lanes);
        Self::new(ExprKind::Ramp { base: Box::new(base), stride: Box::new(stride) }, ty)
    }

    pub fn fold(op: BinaryOp, vector: Self) -> Self {
        Self::fold_to(op, vector, 1)
    }

    pub fn shuffle(low: Self, high: Self, picks: impl IntoIterator<Item = u32>) -> Self {
        let picks: Vec<_> = picks.into_iter().collect();
        let ty = low.ty.with_lanes(picks.len() as u32);
        Self::new(ExprKind::Shuffle(Box::new(low), Box::new(high), picks), ty)
    }

    /// Folds runs of neighbouring lanes, so that `lanes` are left.
    pub fn fold_to(op: BinaryOp, vector: Self, lanes: u32) -> Self {
        let ty = vector.ty.with_lanes(lanes);
        Self::new(ExprKind::Fold(op, Box::new(vector)), ty)
    }

    pub fn bits(self, scalar: Scalar) -> Self {
        let ty = self.ty.with_scalar(scalar);
        Self::new(ExprKind::Bits(Box::new(self)), ty)
    }

    pub fn rank(self) -> Self {
        let ty = self.ty.with_scalar(Scalar::I32);
        Self::new(ExprKind::Rank(Box::new(self)), ty)
    }

    pub fn lane(self, lane: Self) -> Self {
        let scalar = self.ty.scalar;
        Self::new(ExprKind::Lane(Box::new(self), Box::new(lane)), scalar)
    }

    /// Converts to `scalar`, unless it has that type already.
    pub fn cast(self, scalar: Scalar) -> Self {
        self.convert(scalar, false)
    }

    /// Converts an integer that `scalar` is known to hold.
    pub fn cast_exact(self, scalar: Scalar) -> Self {
        self.convert(scalar, true)
    }

    fn convert(self, scalar: Scalar, exact: bool) -> Self {
        match self.kind {
            _ if self.ty.scalar == scalar => self,
            ExprKind::Int(value) if scalar.is_integer() => Self::int(value, scalar),
            _ => {
                let ty = self.ty.with_scalar(scalar);
                Self::new(ExprKind::Cast { value: Box::new(self), exact }, ty)
            }
        }
    }

    /// Widens a scalar to `lanes`. A value that has them already stays as it is.
    pub fn broadcast(self, lanes: u32) -> Self {
        if self.ty.lanes == lanes {
            return self;
        }
        let ty = self.ty.with_lanes(lanes);
        Self::new(ExprKind::Broadcast(Box::new(self)), ty)
    }

    pub fn as_int(&self) -> Option<i128> {
        match self.kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_var(&self) -> Option<VarId> {
        match self.kind {
            ExprKind::Var(var) => Some(var),
            _ => None,
        }
    }
}

impl CompareOp {
    /// Whether operands that are ordered in this way pass the comparison.
    pub fn holds(self, ordering: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => ordering.is_eq(),
            Self::Ne => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::Le => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::Ge => ordering.is_ge(),
        }
    }
}
