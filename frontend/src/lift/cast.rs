//! Conversions between pointer types. A pointer keeps the type of what it points at, so each use checks that the two
//! agree.

use uir::{CompareOp, Expr, Origin, Scalar, StmtKind};

use super::expr::convert;
use super::place::{Object, Place, Root, Step};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::tree::{self, ExprKind};
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::Tokens;

/// Whether the types differ at most in lengths that are variable on one side. A conversion sees to those.
fn is_compatible(a: &Type, b: &Type) -> bool {
    match (&a.kind, &b.kind) {
        (TypeKind::Array(a, m), TypeKind::Array(b, n)) => match (m, n) {
            (Extent::Unknown, _) | (_, Extent::Unknown) => false,
            (Extent::Constant(m), Extent::Constant(n)) if m != n => false,
            _ => is_compatible(a, b),
        },
        _ => a.same_shape(b),
    }
}

impl Lifter<'_> {
    pub fn require_type(&self, place: &Place, pointer: &Type, at: Tokens) -> Result<()> {
        match pointer.pointee() {
            Some(Type { kind: TypeKind::Other, .. }) => {
                refuse("it uses a type other than C's integers and real numbers", at)
            }
            Some(ty) if self.has_type(place, ty) && !matches!(ty.kind, TypeKind::Void) => Ok(()),
            _ => refuse("it reinterprets a pointer", at),
        }
    }

    pub fn has_type(&self, place: &Place, ty: &Type) -> bool {
        match place {
            Place::Variable(var) => ty.scalar() == Some(self.function[*var].ty.scalar),
            Place::Pointer(_) => ty.pointee().is_some(),
            Place::Object(object) => {
                let own = self.type_of(object);
                // `void **` is how a helper takes any pointer. What comes out of it is checked again.
                is_compatible(own, ty)
                    || own.pointee().and(ty.pointee()).is_some_and(|to| matches!(to.kind, TypeKind::Void))
            }
        }
    }

    pub fn convert_pointer(&mut self, place: Place, to: &Type, at: Tokens) -> Result<Place> {
        match (&place, to.arithmetic()) {
            (Place::Object(object), _) if to.is_array() && self.has_type(&place, to) => {
                self.assume_extents(object.clone(), to, at).map(|()| place)
            }
            _ if matches!(to.kind, TypeKind::Void) || self.has_type(&place, to) => Ok(place),
            // The result may overlap the same memory under its own type, so a guard has to test them.
            (Place::Object(object), Some(element)) if object.root.local.is_none() => {
                let whole = self.settle(object, object.steps.len(), at)?;
                self.outside.reinterpreted.extend(whole.symbol);
                let address = if object.is_unmoved_pointer() { &object.root.text } else { &format!("&{}", whole.text) };
                let text = format!("(({} *)(const void *){address})", element.spelling());
                let ty = Type::from(element).pointer();
                let root =
                    Root { text, ty, is_pointer: true, origin: Origin::Pointer, symbol: None, behind: None, ..whole };
                Ok(Place::Object(Object::new(root)))
            }
            _ => refuse("it reinterprets a pointer", at),
        }
    }

    /// Assumes that an array has the lengths of another type, as when it is passed for `double a[n][m]`.
    fn assume_extents(&mut self, mut array: Object, mut to: &Type, at: Tokens) -> Result<()> {
        while let TypeKind::Array(element, extent) = &to.kind
            && !self.type_of(&array).same_shape(to)
        {
            let wanted = match extent {
                Extent::Constant(count) => Expr::index(*count as i64),
                Extent::Variable(size) if self.is_settled(size) => convert(self.number(size)?, Scalar::I64),
                _ => return refuse("the size of this array is not known", at),
            };
            let own = self.length(&array, at)?;
            self.emit(StmtKind::Assume(Expr::compare(CompareOp::Eq, own, wanted)), at);
            array.steps.push(Step::Index(Expr::index(0)));
            to = element;
        }
        Ok(())
    }

    /// Whether an expression has the same value wherever it is evaluated.
    fn is_settled(&self, expr: &tree::Expr) -> bool {
        match &expr.kind {
            ExprKind::Symbol(symbol) => self.symbol(*symbol).is_settled() || self.symbol(*symbol).constant().is_some(),
            ExprKind::Int(_) | ExprKind::Convert(_) | ExprKind::Binary(..) => {
                expr.operands().into_iter().all(|operand| self.is_settled(operand))
            }
            _ => false,
        }
    }
}
