//! C's types on an LP64 target, with their conversions and natural layout.

use std::sync::Arc;

use uir::Scalar;

use super::tree::Expr;
use crate::text::Name;

/// In order of conversion rank, each unsigned type after its signed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arithmetic {
    Bool,
    Char { signed: bool },
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
    LongDouble,
}

impl Arithmetic {
    fn facts(self) -> (&'static str, Scalar) {
        match self {
            Self::Bool => ("_Bool", Scalar::Bool),
            Self::Char { signed } => ("char", if signed { Scalar::I8 } else { Scalar::U8 }),
            Self::SignedChar => ("signed char", Scalar::I8),
            Self::UnsignedChar => ("unsigned char", Scalar::U8),
            Self::Short => ("short", Scalar::I16),
            Self::UnsignedShort => ("unsigned short", Scalar::U16),
            Self::Int => ("int", Scalar::I32),
            Self::Unsigned => ("unsigned", Scalar::U32),
            Self::Long => ("long", Scalar::I64),
            Self::UnsignedLong => ("unsigned long", Scalar::U64),
            Self::LongLong => ("long long", Scalar::I64),
            Self::UnsignedLongLong => ("unsigned long long", Scalar::U64),
            Self::Float => ("float", Scalar::F32),
            Self::Double => ("double", Scalar::F64),
            Self::LongDouble => ("long double", Scalar::LongDouble),
        }
    }

    /// A type that computes as a scalar does.
    pub fn of(scalar: Scalar) -> Self {
        use Arithmetic::*;
        let all =
            [Bool, SignedChar, UnsignedChar, Short, UnsignedShort, Int, Unsigned, Long, UnsignedLong, Float, Double];
        all.into_iter().find(|each| each.scalar() == scalar).unwrap_or(LongDouble)
    }

    pub fn spelling(self) -> &'static str {
        self.facts().0
    }

    pub fn scalar(self) -> Scalar {
        self.facts().1
    }

    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::UnsignedLong, Self::LongLong) => Self::UnsignedLongLong,
            (_, higher) => higher.promoted(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub constant: bool,
    /// Also set for `_Atomic`.
    pub volatile: bool,
    pub restrict: bool,
    /// An enumeration or a realigned type. It computes as `kind` does, but its identity and layout are its own.
    pub distinct: bool,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Arithmetic(Arithmetic),
    Pointer(Arc<Type>),
    Array(Arc<Type>, Extent),
    Record(usize),
    /// With its result.
    Function(Arc<Type>),
    /// Complex, vector, bit-field and all other types that are not modelled.
    Other,
}

#[derive(Clone, Debug)]
pub enum Extent {
    Constant(u64),
    /// As the expression was when the declaration ran.
    Variable(Arc<Expr>),
    Unknown,
}

#[derive(Debug, Default)]
pub struct Record {
    pub is_union: bool,
    /// An anonymous member has an empty name.
    pub fields: Vec<(Name, Type)>,
    /// Known if it is complete, and no attribute or pragma moves its fields.
    pub layout: Option<Layout>,
    /// The token after its definition.
    pub defined: usize,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    pub offsets: Vec<u64>,
}

impl From<TypeKind> for Type {
    fn from(kind: TypeKind) -> Self {
        Self { kind, qualifiers: Qualifiers::default() }
    }
}

impl From<Arithmetic> for Type {
    fn from(arithmetic: Arithmetic) -> Self {
        TypeKind::Arithmetic(arithmetic).into()
    }
}

impl Type {
    pub fn arithmetic(&self) -> Option<Arithmetic> {
        match self.kind {
            TypeKind::Arithmetic(arithmetic) => Some(arithmetic),
            _ => None,
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        self.arithmetic().map(Arithmetic::scalar)
    }

    pub fn pointee(&self) -> Option<&Type> {
        match &self.kind {
            TypeKind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..) | TypeKind::Record(_))
    }

    /// The type of a numbered element of an array, or member of a struct whose members are all understood.
    pub fn member<'a>(&'a self, number: usize, records: &'a [Record]) -> Option<&'a Type> {
        match &self.kind {
            TypeKind::Array(element, Extent::Constant(count)) if (number as u64) < *count => Some(element),
            TypeKind::Record(record) if records[*record].is_plain() => Some(&records[*record].fields.get(number)?.1),
            _ => None,
        }
    }

    /// Whether it may have bytes that belong to no value.
    pub fn has_padding(&self, records: &[Record]) -> bool {
        let size = |ty: &Type| ty.layout(records).map(|layout| layout.size);
        match &self.dimensions().1.kind {
            TypeKind::Record(record) => {
                let mut fields = records[*record].fields.iter().map(|field| &field.1);
                size(self.dimensions().1).is_none_or(|whole| fields.clone().filter_map(size).sum::<u64>() != whole)
                    || fields.any(|ty| ty.has_padding(records))
            }
            kind => matches!(kind, TypeKind::Arithmetic(Arithmetic::LongDouble)),
        }
    }

    /// The extents of an array, outermost first, and the type that is left.
    pub fn dimensions(&self) -> (Vec<&Extent>, &Type) {
        let (mut extents, mut ty) = (Vec::new(), self);
        while let TypeKind::Array(element, extent) = &ty.kind {
            extents.push(extent);
            ty = element;
        }
        (extents, ty)
    }

    pub fn pointer(self) -> Self {
        TypeKind::Pointer(Arc::new(self)).into()
    }

    /// The qualifiers of an array are those of its elements.
    pub fn qualified(self, more: Qualifiers) -> Self {
        if let TypeKind::Array(element, extent) = self.kind {
            return TypeKind::Array(Arc::new(Type::clone(&element).qualified(more)), extent).into();
        }
        let Qualifiers { constant, volatile, restrict, distinct } = self.qualifiers;
        let qualifiers = Qualifiers {
            constant: constant || more.constant,
            volatile: volatile || more.volatile,
            restrict: restrict || more.restrict,
            distinct: distinct || more.distinct,
        };
        Self { qualifiers, ..self }
    }

    /// Whether objects of the two types are known to be laid out and read alike.
    pub fn same_shape(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (TypeKind::Void, TypeKind::Void) => true,
            (TypeKind::Arithmetic(a), TypeKind::Arithmetic(b)) => a == b,
            (TypeKind::Record(a), TypeKind::Record(b)) => a == b,
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) => a.same_shape(b),
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => match (m, n) {
                (Extent::Constant(m), Extent::Constant(n)) => m == n && a.same_shape(b),
                (Extent::Variable(m), Extent::Variable(n)) => Arc::ptr_eq(m, n) && a.same_shape(b),
                _ => false,
            },
            _ => false,
        }
    }

    pub fn layout(&self, records: &[Record]) -> Option<Layout> {
        let plain = |size, alignment| Some(Layout { size, alignment, offsets: vec![] });
        match &self.kind {
            TypeKind::Arithmetic(each) => plain(each.scalar().bytes().into(), each.scalar().bytes().into()),
            TypeKind::Pointer(_) => plain(8, 8),
            TypeKind::Array(element, Extent::Constant(count)) => {
                let element = element.layout(records)?;
                plain(element.size.checked_mul(*count)?, element.alignment)
            }
            TypeKind::Record(record) => records[*record].layout.clone(),
            _ => None,
        }
    }
}

impl Record {
    /// Whether it is a struct of numbers, pointers and aggregates.
    pub fn is_plain(&self) -> bool {
        let is_plain = |ty: &Type| !matches!(ty.kind, TypeKind::Other) && !ty.qualifiers.volatile;
        !self.is_union && !self.fields.is_empty() && self.fields.iter().all(|(_, ty)| is_plain(ty.dimensions().1))
    }

    pub fn natural_layout(&self, records: &[Record]) -> Option<Layout> {
        let mut whole = Layout { size: 0, alignment: 1, offsets: vec![] };
        for (_, ty) in &self.fields {
            let qualifiers = ty.dimensions().1.qualifiers;
            let field = ty.layout(records).filter(|_| !qualifiers.distinct && !qualifiers.volatile)?;
            let offset = if self.is_union { 0 } else { whole.size.next_multiple_of(field.alignment) };
            whole.offsets.push(offset);
            whole.size = whole.size.max(offset.checked_add(field.size)?);
            whole.alignment = whole.alignment.max(field.alignment);
        }
        whole.size = whole.size.next_multiple_of(whole.alignment);
        Some(whole)
    }
}
