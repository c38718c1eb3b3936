//! Takes a subscript apart into what all lanes share, what grows with the lane, and the vectors that remain.
//! That tells a contiguous access from a gather, and spares building 64-bit lanes that no register would hold.

use uir::{BinaryOp, Buffer, Expr, ExprKind, Scalar};

use crate::printer::Printer;
use crate::value::Value;

fn sum(left: Expr, right: Expr) -> Expr {
    match (left.as_int(), right.as_int()) {
        (Some(left), Some(right)) => Expr::int(left + right, Scalar::I64),
        (Some(0), _) => right,
        (_, Some(0)) => left,
        _ => Expr::exact(BinaryOp::Add, left, right),
    }
}

fn product(left: Expr, right: &Expr) -> Expr {
    match (left.as_int(), right.as_int()) {
        (Some(left), Some(right)) => Expr::int(left * right, Scalar::I64),
        (Some(0), _) | (_, Some(1)) => left,
        (Some(1), _) => right.clone(),
        _ => Expr::exact(BinaryOp::Mul, left, right.clone()),
    }
}

/// The offset of an element from scalar subscripts. With tables, that is within its row.
pub fn row_major(buffer: &Buffer, index: &[Expr]) -> Expr {
    Linear::offset(buffer, index).base
}

/// In each lane, `base + lane * stride`, plus each vector's lane times its scale. All but the vectors are `I64`.
pub struct Linear {
    pub base: Expr,
    pub stride: Expr,
    pub vectors: Vec<(Expr, Expr)>,
}

impl Linear {
    pub fn offset(buffer: &Buffer, index: &[Expr]) -> Self {
        let index = &index[buffer.tables..];
        let mut offset = Self::subscript(&index[0]);
        for (subscript, extent) in index[1..].iter().zip(&buffer.inner) {
            offset = offset.times(extent).plus(Self::subscript(subscript));
        }
        offset
    }

    /// A unit ramp is contiguous by definition, even in 32 bits.
    fn subscript(expr: &Expr) -> Self {
        match &expr.kind {
            ExprKind::Ramp { base, stride } if matches!(stride.as_int(), Some(1 | -1)) => Self::ramp(base, stride),
            _ => Self::of(expr),
        }
    }

    fn ramp(base: &Expr, stride: &Expr) -> Self {
        Self { base: base.clone().cast(Scalar::I64), stride: stride.clone().cast(Scalar::I64), vectors: vec![] }
    }

    pub fn of(expr: &Expr) -> Self {
        let (zero, is_long) = (Expr::index(0), expr.ty.scalar == Scalar::I64);
        match &expr.kind {
            _ if !expr.ty.is_vector() => Self::ramp(expr, &zero),
            ExprKind::Broadcast(value) => Self::ramp(value, &zero),
            ExprKind::Ramp { base, stride } if is_long => Self::ramp(base, stride),
            ExprKind::Cast { value, .. } if value.ty.scalar.is_integer() && is_long => Self::of(value),
            ExprKind::Binary { op, left, right, .. } if is_long => match (op, &left.kind, &right.kind) {
                (BinaryOp::Add, ..) => Self::of(left).plus(Self::of(right)),
                (BinaryOp::Sub, ..) => Self::of(left).plus(Self::of(right).times(&Expr::index(-1))),
                (BinaryOp::Mul, _, ExprKind::Broadcast(factor)) => Self::of(left).times(factor),
                (BinaryOp::Mul, ExprKind::Broadcast(factor), _) => Self::of(right).times(factor),
                _ => Self::opaque(expr),
            },
            _ => Self::opaque(expr),
        }
    }

    fn opaque(vector: &Expr) -> Self {
        Self { base: Expr::index(0), stride: Expr::index(0), vectors: vec![(vector.clone(), Expr::index(1))] }
    }

    fn plus(mut self, other: Self) -> Self {
        self.vectors.extend(other.vectors);
        let (base, stride) = (sum(self.base, other.base), sum(self.stride, other.stride));
        Self { base, stride, ..self }
    }

    fn times(self, factor: &Expr) -> Self {
        let vectors = self.vectors.into_iter().map(|(vector, scale)| (vector, product(scale, factor))).collect();
        Self { base: product(self.base, factor), stride: product(self.stride, factor), vectors }
    }

    /// The distance between neighbouring lanes, if it is a constant.
    pub fn constant_stride(&self) -> Option<i128> {
        self.stride.as_int().filter(|_| self.vectors.is_empty())
    }

    /// All but the base, as arguments of an inline operation.
    pub fn arguments(&self, printer: &mut Printer) -> Vec<Value> {
        let terms = self.vectors.iter().flat_map(|(vector, scale)| [vector, scale]);
        [&self.stride].into_iter().chain(terms).map(|expr| printer.expr(expr)).collect()
    }
}

/// How far a lane is from the base, given the parameters that stand for [`Linear::arguments`].
pub fn distance(params: &[Value], lane: impl std::fmt::Display) -> String {
    let terms = params[1..].chunks(2).map(|term| format!(" + (long){}[{lane}] * {}", term[0], term[1]));
    format!("{lane} * {}{}", params[0], terms.collect::<String>())
}
