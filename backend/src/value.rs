//! Printed values, and the C types that hold them.
//!
//! A vector narrower than 16 bytes sits in the low lanes of one that is not, so that every vector is a whole register.
//! The other lanes hold anything, and whatever touches memory or combines lanes ignores them.

use std::fmt;

use uir::{Isa, Scalar, Type};

/// The bytes of the narrowest vector register.
pub const NARROWEST: u32 = 16;

/// The C type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A scalar, or a vector that is no mask.
    Data(Type),
    /// A mask as one bit per lane, in an AVX-512 mask register.
    Bits(u32),
    /// A mask as a signed vector whose lanes are all ones or all zeros.
    Mask(Type),
    /// The address of an element.
    Pointer(Scalar),
    /// The address of the record of `errno`.
    Errors,
    Void,
}

impl Kind {
    pub fn ty(self) -> Type {
        match self {
            Self::Data(ty) => ty,
            Self::Bits(lanes) | Self::Mask(Type { lanes, .. }) => Type { scalar: Scalar::Bool, lanes },
            Self::Pointer(_) | Self::Errors | Self::Void => Scalar::U64.into(),
        }
    }

    /// A short word for it, such as `f64x8`.
    pub fn tag(self) -> String {
        match self {
            Self::Data(ty) if ty.is_vector() => format!("{}x{}", scalar_tag(ty.scalar), ty.lanes),
            Self::Data(Type { scalar, .. }) | Self::Pointer(scalar) => scalar_tag(scalar).into(),
            Self::Bits(lanes) => format!("k{lanes}"),
            Self::Mask(ty) => format!("m{}x{}", 8 * ty.scalar.bytes(), ty.lanes),
            Self::Errors | Self::Void => String::new(),
        }
    }
}

impl From<Type> for Kind {
    fn from(ty: Type) -> Self {
        Self::Data(ty)
    }
}

impl From<Scalar> for Kind {
    fn from(scalar: Scalar) -> Self {
        Self::Data(scalar.into())
    }
}

/// A C expression that binds as tightly as a postfix one.
#[derive(Clone, Debug)]
pub struct Value {
    pub text: String,
    pub kind: Kind,
}

impl Value {
    pub fn new(text: impl Into<String>, kind: impl Into<Kind>) -> Self {
        Self { text: text.into(), kind: kind.into() }
    }

    pub fn ty(&self) -> Type {
        self.kind.ty()
    }

    /// The text for a place that needs no parentheses.
    pub fn bare(&self) -> &str {
        crate::text::bare(&self.text)
    }

    pub fn int(value: i128, scalar: Scalar) -> Self {
        let suffix = match scalar {
            Scalar::U32 => "u",
            Scalar::I64 => "L",
            Scalar::U64 => "uL",
            _ => "",
        };
        let text = match value {
            0.. => format!("{value}{suffix}"),
            _ if value == scalar.range().0 => format!("({}{suffix} - 1)", value + 1),
            _ => format!("({value}{suffix})"),
        };
        Self::new(text, scalar)
    }

    pub fn float(value: f64, scalar: Scalar) -> Self {
        let (size, suffix) = (value.abs(), float_suffix(scalar));
        let text = match scalar {
            _ if size.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
            _ if size.is_infinite() => format!("__builtin_inf{suffix}()"),
            Scalar::F32 => format!("{:?}f", size as f32),
            _ => format!("{size:?}{suffix}"),
        };
        Self::new(if value.is_sign_negative() { format!("(-{text})") } else { text }, scalar)
    }

    /// A small whole number of any type.
    pub fn number(value: i32, scalar: Scalar) -> Self {
        if scalar.is_float() { Self::float(value.into(), scalar) } else { Self::int(scalar.wrap(value.into()), scalar) }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

pub fn scalar_name(scalar: Scalar) -> &'static str {
    spellings(scalar).0
}

pub fn scalar_tag(scalar: Scalar) -> &'static str {
    spellings(scalar).1
}

fn spellings(scalar: Scalar) -> (&'static str, &'static str) {
    match scalar {
        Scalar::Bool => ("_Bool", "bool"),
        Scalar::I8 => ("signed char", "i8"),
        Scalar::U8 => ("unsigned char", "u8"),
        Scalar::I16 => ("short", "i16"),
        Scalar::U16 => ("unsigned short", "u16"),
        Scalar::I32 => ("int", "i32"),
        Scalar::U32 => ("unsigned", "u32"),
        Scalar::I64 => ("long", "i64"),
        Scalar::U64 => ("unsigned long", "u64"),
        Scalar::F32 => ("float", "f32"),
        Scalar::F64 => ("double", "f64"),
        Scalar::LongDouble => ("long double", "ld"),
    }
}

/// The suffix of this type's libm functions and literals.
pub fn float_suffix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F32 => "f",
        Scalar::LongDouble => "l",
        _ => "",
    }
}

pub fn integer(bytes: u32, signed: bool) -> Scalar {
    let (negative, natural) = match bytes {
        ..=1 => (Scalar::I8, Scalar::U8),
        2 => (Scalar::I16, Scalar::U16),
        4 => (Scalar::I32, Scalar::U32),
        _ => (Scalar::I64, Scalar::U64),
    };
    if signed { negative } else { natural }
}

/// The integer type with lanes as many and as wide.
pub fn as_integers(ty: Type, signed: bool) -> Type {
    ty.with_scalar(integer(ty.scalar.bytes(), signed))
}

/// The bytes of the lanes that count.
pub fn size(ty: Type) -> u32 {
    ty.scalar.bytes() * ty.lanes
}

/// The lanes of the register that holds a vector.
pub fn padded_lanes(ty: Type) -> u32 {
    size(ty).max(NARROWEST) / ty.scalar.bytes()
}

pub fn register_bytes(isa: Isa) -> u32 {
    match isa {
        Isa::Baseline => NARROWEST,
        Isa::Avx2 => 32,
        Isa::Avx512 => 64,
    }
}

/// The end of an x86 mnemonic that gives the type of the lanes: `ps`, `pd`, `b`, `w`, `d` or `q`.
pub fn lane_letters(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F32 => "ps",
        Scalar::F64 => "pd",
        _ => ["b", "w", "d", "q"][scalar.bytes().ilog2() as usize],
    }
}
