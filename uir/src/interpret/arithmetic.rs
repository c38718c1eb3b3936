//! Operators and conversions on one lane.

use super::{Error, Number};
use crate::{BinaryOp, CompareOp, Scalar, UnaryOp};

impl Number {
    /// C's conversion. A float that is out of an integer type's range gives some value of that type.
    pub fn convert(self, scalar: Scalar) -> Result<Self, Error> {
        Ok(match (self, scalar) {
            (_, Scalar::LongDouble) => return Err(Error::Unsupported),
            (_, Scalar::Bool) => Self::Int((self.float() != 0.0).into()),
            // Through `f64` a wide integer would round twice.
            (Self::Int(value), Scalar::F32) => Self::Float((value as f32).into()),
            (Self::Float(value), Scalar::F32) => Self::Float((value as f32).into()),
            (_, Scalar::F64) => Self::Float(self.float()),
            _ => Self::Int(scalar.wrap(self.int())),
        })
    }

    /// The number of type `scalar` with the same bits.
    pub(super) fn bits(self, scalar: Scalar) -> Self {
        match scalar {
            Scalar::I32 => Self::Int(scalar.wrap((self.float() as f32).to_bits().into())),
            Scalar::I64 => Self::Int(scalar.wrap(self.float().to_bits().into())),
            Scalar::F32 => Self::Float(f32::from_bits(self.int() as u32).into()),
            _ => Self::Float(f64::from_bits(self.int() as u64)),
        }
    }

    pub(super) fn int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub(super) fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

pub fn unary(op: UnaryOp, value: Number, scalar: Scalar) -> Number {
    match (op, value) {
        (UnaryOp::Neg, Number::Float(value)) => Number::Float(-value),
        (UnaryOp::Neg, _) => Number::Int(scalar.wrap(-value.int())),
        (UnaryOp::Not, _) => Number::Int(scalar.wrap(!value.int())),
    }
}

pub fn binary(op: BinaryOp, left: Number, right: Number, scalar: Scalar) -> Result<Number, Error> {
    unbounded(op, left, right, scalar)?.convert(scalar)
}

/// The result before it is wrapped or rounded to the type. An `f64` has more than twice the digits of an `f32`, so
/// rounding first to one and then to the other is the same as rounding once.
pub fn unbounded(op: BinaryOp, left: Number, right: Number, scalar: Scalar) -> Result<Number, Error> {
    if let (Number::Float(a), Number::Float(b)) = (left, right) {
        return Ok(Number::Float(match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            _ => a / b,
        }));
    }
    let (a, b) = (left.int(), right.int());
    let count = b.rem_euclid((8 * scalar.bytes()).into());
    Ok(Number::Int(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div | BinaryOp::Rem if b == 0 || scalar.wrap(a / b) != a / b => return Err(Error::Division),
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        BinaryOp::FloorDiv if b <= 0 => return Err(Error::Division),
        BinaryOp::FloorDiv => a.div_euclid(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::Shr => a >> count,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
    }))
}

pub fn compare(op: CompareOp, left: Number, right: Number) -> Number {
    let ordering = match (left, right) {
        (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
        _ => left.float().partial_cmp(&right.float()),
    };
    let holds = ordering.map_or(op == CompareOp::Ne, |ordering| op.holds(ordering));
    Number::Int(holds.into())
}
