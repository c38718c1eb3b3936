//! The types of values.

/// The type of one lane. `Bool` is C's `_Bool`, one byte in memory; `LongDouble` is whatever the target's is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    LongDouble,
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::LongDouble => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::LongDouble)
    }

    /// True for the signed and unsigned integers, not for `Bool`.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The signed integer as large as a float, or the float as large as a signed integer.
    pub fn counterpart(self) -> Option<Self> {
        let pairs = [(Self::F32, Self::I32), (Self::F64, Self::I64)];
        pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find_map(|(own, other)| (own == self).then_some(other))
    }

    /// The least and greatest value of an integer type or `Bool`.
    pub fn range(self) -> (i128, i128) {
        let bits = 8 * self.bytes().min(8);
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => (0, (1 << bits) - 1),
        }
    }

    /// Whether every value of the integer type `other` is also a value of this one.
    pub fn holds(self, other: Self) -> bool {
        self.range().0 <= other.range().0 && other.range().1 <= self.range().1
    }

    /// Reduces `value` into the range of this integer type, as two's complement does.
    pub fn wrap(self, value: i128) -> i128 {
        let (least, greatest) = self.range();
        value.wrapping_sub(least).rem_euclid(greatest - least + 1) + least
    }
}

/// A scalar (`lanes == 1`) or a vector. A vector of `Bool` is a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Type {
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }
}
