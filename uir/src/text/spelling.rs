//! How types, operators and other enumerations are written. The printer and the parser share these tables.

use crate::{BinaryOp, CompareOp, Isa, Origin, Scalar, Type, UnaryOp};
use std::fmt;

pub trait Spelled: Copy + PartialEq + 'static {
    /// What a message calls one of these.
    const NOUN: &'static str;
    const SPELLINGS: &'static [(Self, &'static str)];

    fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|entry| entry.0 == self).expect("the table lists every variant").1
    }

    fn spelled(text: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|entry| entry.1 == text).map(|entry| entry.0)
    }
}

macro_rules! spell {
    ($type:ident, $noun:literal: $($variant:ident $text:literal),+) => {
        impl Spelled for $type {
            const NOUN: &'static str = $noun;
            const SPELLINGS: &'static [(Self, &'static str)] = &[$((Self::$variant, $text)),+];
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(self.spelling())
            }
        }
    };
}

spell!(Scalar, "a scalar type": Bool "bool", I8 "i8", U8 "u8", I16 "i16", U16 "u16", I32 "i32", U32 "u32", I64 "i64",
    U64 "u64", F32 "f32", F64 "f64", LongDouble "longdouble");
spell!(UnaryOp, "an operator": Neg "-", Not "~");
spell!(BinaryOp, "an operator": Add "+", Sub "-", Mul "*", Div "/", Rem "%", FloorDiv "floordiv", And "&", Or "|",
    Xor "^", Shl "<<", Shr ">>", Min "min", Max "max");
spell!(CompareOp, "a comparison": Eq "==", Ne "!=", Lt "<", Le "<=", Gt ">", Ge ">=");
spell!(Origin, "an origin": Pointer "pointer", Object "object", Restrict "restrict", Local "local");
spell!(Isa, "an instruction set": Baseline "baseline", Avx2 "avx2", Avx512 "avx512");

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.lanes == 1 { write!(f, "{}", self.scalar) } else { write!(f, "{}x{}", self.scalar, self.lanes) }
    }
}

pub fn read_type(text: &str) -> Option<Type> {
    let (scalar, lanes) = text.split_once('x').unwrap_or((text, "1"));
    Some(Type { scalar: Scalar::spelled(scalar)?, lanes: lanes.parse().ok()? })
}

// Precedences, as in C. A greater one binds tighter.
pub const SELECT: u8 = 0;
pub const COMPARE: u8 = 4;
pub const PREFIX: u8 = 8;

/// `None` for the operators that are written as calls.
pub fn precedence(op: BinaryOp) -> Option<u8> {
    match op {
        BinaryOp::Or => Some(1),
        BinaryOp::Xor => Some(2),
        BinaryOp::And => Some(3),
        BinaryOp::Shl | BinaryOp::Shr => Some(5),
        BinaryOp::Add | BinaryOp::Sub => Some(6),
        BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => Some(7),
        BinaryOp::FloorDiv | BinaryOp::Min | BinaryOp::Max => None,
    }
}
