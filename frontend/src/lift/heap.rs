//! Scratch that the loop gets from `malloc` or `calloc` where it declares the pointer, as an array of its own.

use uir::{BinaryOp, CompareOp, Expr, Scalar, StmtKind};

use super::expr::{Value, convert};
use super::memory::quotient;
use super::place::{Place, Step, extend};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Symbol;
use crate::semantic::tree::{self, ExprKind};
use crate::text::Tokens;

impl Lifter<'_> {
    /// The initial value of a pointer, if it is newly allocated memory for numbers.
    pub fn allocation(&mut self, pointer: &Symbol, mut value: &tree::Expr) -> Option<Result<Value>> {
        while let ExprKind::Convert(operand) = &value.kind {
            value = operand;
        }
        let ExprKind::Call { name, symbol, arguments } = &value.kind else { return None };
        let is_plain =
            matches!((&**name, arguments.len()), ("malloc", 1) | ("calloc", 2)) && self.is_library(name, *symbol);
        let element = pointer.ty.pointee()?.scalar().filter(|_| is_plain)?;
        Some(self.allocate(pointer, element, arguments, value.at))
    }

    fn allocate(&mut self, pointer: &Symbol, element: Scalar, factors: &[tree::Expr], at: Tokens) -> Result<Value> {
        let mut bytes = Expr::int(1, Scalar::U64);
        for factor in self.arguments(factors, at)? {
            bytes = Expr::binary(BinaryOp::Mul, bytes, convert(factor.number(at)?, Scalar::U64));
        }
        let count = quotient(&self.resolved(bytes), element.bytes().into());
        let Some(count) = count.filter(|count| self.spell(count, &|_| None).is_some()) else {
            return refuse(format!("the size of `{}` is not known before the loop", pointer.name), at);
        };
        // The original would be refused the memory.
        self.emit(StmtKind::Assume(Expr::compare(CompareOp::Ge, count.clone(), Expr::index(0))), at);
        let array = self.heap_array(pointer, count, factors.len() == 2, at);
        extend(array, Step::Index(Expr::index(0)), at).map(Value::Pointer)
    }

    /// `free` has nothing to do for such memory.
    pub fn free(&mut self, argument: &tree::Expr, at: Tokens) -> Result<Value> {
        match self.value(argument)? {
            Value::Pointer(place) if self.pointers_before_allocation(&place).is_some() => Ok(Value::Void),
            _ => refuse("it calls `free`", at),
        }
    }

    /// For a pointer into such memory, how many pointer variables are older than it. They could outlive the array.
    pub fn pointers_before_allocation(&self, place: &Place) -> Option<usize> {
        if let Place::Object(object) = place { self.locals[object.root.local?].older_pointers } else { None }
    }
}
