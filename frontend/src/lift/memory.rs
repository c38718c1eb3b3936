//! Copies of whole objects, number by number: the assignment of structs, and `memcpy`, `memmove` and `memset`.

use uir::polynomial::Polynomial;
use uir::{Axis, BinaryOp, CompareOp, Expr, For, Scalar, StmtKind};

use super::expr::{Value, convert, sum, unsupported_type};
use super::place::{Object, Place, Step, offset};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::tree;
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::Tokens;

/// No object has more elements.
const MAX_COUNT: i128 = 1 << 56;

/// Where the bytes come from.
#[derive(Clone)]
enum Source {
    Place(Place),
    Byte(Expr),
}

impl Source {
    fn map(&self, step: impl FnOnce(Place) -> Result<Place>) -> Result<Self> {
        if let Self::Place(place) = self { step(place.clone()).map(Self::Place) } else { Ok(self.clone()) }
    }
}

impl Lifter<'_> {
    pub fn copy(&mut self, to: &Place, from: &Place, ty: &Type, at: Tokens) -> Result<()> {
        self.fill(to, &Source::Place(from.clone()), ty, at)
    }

    fn fill(&mut self, to: &Place, from: &Source, ty: &Type, at: Tokens) -> Result<()> {
        self.spend()?;
        let records = &self.program.records;
        let is_outside = matches!(to, Place::Object(object) if object.root.local.is_none());
        let member = |lifter: &mut Self, step: Step, ty: &Type| {
            let from = from.map(|place| lifter.part(place, step.clone(), at))?;
            lifter.fill(&lifter.part(to.clone(), step, at)?, &from, ty, at)
        };
        let value = match (&ty.kind, from) {
            _ if ty.qualifiers.volatile => return refuse("it accesses a volatile or atomic object", at),
            (_, Source::Byte(_)) | (TypeKind::Record(_), _) if is_outside && ty.has_padding(records) => {
                return refuse("it stores a whole object that has padding", at);
            }
            (TypeKind::Array(element, Extent::Constant(count)), _) => {
                return self
                    .repeat(Expr::index(*count as i64), at, |lifter, k| member(lifter, Step::Index(k), element));
            }
            (&TypeKind::Record(record), _) if records[record].is_plain() => {
                let mut fields = records[record].fields.iter().enumerate();
                return fields.try_for_each(|(field, (_, ty))| member(self, Step::Field { record, field }, ty));
            }
            (TypeKind::Arithmetic(_) | TypeKind::Pointer(_), Source::Place(from)) => self.read(from, ty, at)?,
            (TypeKind::Arithmetic(number), Source::Byte(byte)) => match filled(byte, number.scalar()) {
                Some(value) => Value::Number(value),
                None => return refuse("it fills numbers with bytes other than zero", at),
            },
            _ => return unsupported_type(ty, at),
        };
        self.write(to, value, at)
    }

    fn repeat(&mut self, count: Expr, at: Tokens, body: impl FnOnce(&mut Self, Expr) -> Result<()>) -> Result<()> {
        if count.as_int() == Some(1) {
            return body(self, Expr::index(0));
        }
        let var = self.function.add_variable("element", Scalar::I64);
        let (body, ()) = self.capture(|lifter| body(lifter, lifter.function.read(var)))?;
        let each = For { var, start: Expr::index(0), end: count, step: 1, axis: Axis::Loop, body, source: None };
        self.emit(StmtKind::For(each), at);
        Ok(())
    }

    /// Lifts a call of `memcpy`, `memmove` or `memset`.
    pub fn memory_call(&mut self, name: &str, arguments: &[tree::Expr], at: Tokens) -> Result<Value> {
        let cannot = |why: &str| refuse(format!("it calls `{name}` {why}"), at);
        let Ok([to, from, bytes]) = <[Value; 3]>::try_from(self.arguments(arguments, at)?) else {
            return cannot("oddly");
        };
        let (result, bytes) = (to.pointer(at)?, convert(bytes.number(at)?, Scalar::U64));
        let from = match name {
            "memset" => Source::Byte(self.freeze("byte", convert(from.number(at)?, Scalar::U8), at)),
            _ => Source::Place(from.pointer(at)?),
        };
        let Some((to, from, ty, size)) = self.units(result.clone(), from, &bytes) else {
            return cannot("on objects that differ in type or have no known layout");
        };
        let Some(is_backwards) = (if name == "memmove" { goes_backwards(&to, &from) } else { Some(false) }) else {
            return cannot("in a direction that is not known");
        };
        let (result, to) = (self.freeze_pointer(result, at), self.freeze_pointer(to, at));
        let (from, count) =
            (from.map(|place| Ok(self.freeze_pointer(place, at)))?, self.element_count(bytes, size, at));
        let count = self.freeze("count", count, at);
        for place in [&to].into_iter().chain(if let Source::Place(from) = &from { Some(from) } else { None }) {
            self.stay_in_member(place, &count, at)?;
        }
        let (mut block, ()) = self.capture(|lifter| {
            lifter.repeat(count.clone(), at, |lifter, k| {
                let last = sum(BinaryOp::Sub, count, Expr::index(1));
                let k = if is_backwards { sum(BinaryOp::Sub, last, k) } else { k };
                let moved = |place| offset(place, BinaryOp::Add, k.clone(), at);
                lifter.fill(&moved(to)?, &from.map(moved)?, &ty, at)
            })
        })?;
        self.copies += stores(&block);
        self.block.append(&mut block);
        Ok(Value::Pointer(result))
    }

    /// The first of the objects that a call goes through, with their type and size. Rows that it covers whole stay rows.
    fn units(&mut self, mut to: Place, mut from: Source, bytes: &Expr) -> Option<(Place, Source, Type, u64)> {
        let (records, at) = (&self.program.records, Tokens::default());
        let first = |place: Place| super::place::extend(place, Step::Index(Expr::index(0)), at);
        loop {
            let Place::Object(object) = &to else { return None };
            let ty = self.type_of(object).clone();
            let other = match &from {
                Source::Place(Place::Object(other)) => self.type_of(other).clone(),
                Source::Place(_) => return None,
                Source::Byte(_) => ty.clone(),
            };
            let size = ty.layout(records).map(|layout| layout.size).filter(|size| *size > 0);
            let [rank, other_rank] = [&ty, &other].map(|ty| ty.dimensions().0.len());
            match size.filter(|_| ty.same_shape(&other) && !ty.has_padding(records)) {
                Some(size) if rank == 0 || quotient(bytes, size).is_some() => {
                    self.check_size(object, size);
                    return Some((to, from, ty, size));
                }
                _ if rank + other_rank == 0 => return None,
                _ if rank < other_rank => from = from.map(first).ok()?,
                _ => to = first(to).ok()?,
            }
        }
    }

    /// The members of a struct are different buffers, so a call must not run from one into the next.
    fn stay_in_member(&mut self, place: &Place, count: &Expr, at: Tokens) -> Result<()> {
        let Place::Object(object) = place else { return Ok(()) };
        let mut array = object.clone();
        let direct = || object.steps.iter().rev().take_while(|step| **step != Step::Follow);
        if let Some(Step::Index(first)) = array.steps.pop()
            && direct().any(|step| matches!(step, Step::Field { .. }))
        {
            let end = sum(BinaryOp::Add, first, count.clone());
            let fits = Expr::compare(CompareOp::Le, end, self.length(&array, at)?).simplified();
            if fits.as_int() != Some(1) {
                self.emit(StmtKind::Assume(fits), at);
            }
        }
        Ok(())
    }

    /// A count of bytes in the C text holds only as long as the objects have their size.
    fn check_size(&mut self, object: &Object, size: u64) {
        if let (None, Ok(sample)) = (object.root.local, self.sample(object, Tokens::default())) {
            self.outside.checks.insert(format!("sizeof {} == {size}", sample.text));
        }
    }

    fn element_count(&mut self, bytes: Expr, size: u64, at: Tokens) -> Expr {
        let constant = |value: i128| Expr::int(value, Scalar::U64);
        let count = quotient(&bytes, size).unwrap_or_else(|| {
            let rest = Expr::binary(BinaryOp::Rem, bytes.clone(), constant(size.into()));
            self.emit(StmtKind::Assume(Expr::compare(CompareOp::Eq, rest, constant(0))), at);
            Expr::binary(BinaryOp::Div, bytes, constant(size.into())).cast(Scalar::I64)
        });
        // The product that gave the bytes may have wrapped.
        if size > 1 && (count.range().0 < -MAX_COUNT || count.range().1 > MAX_COUNT) {
            let is_small = Expr::compare(CompareOp::Le, count.clone().cast(Scalar::U64), constant(MAX_COUNT));
            self.emit(StmtKind::Assume(is_small), at);
        }
        count
    }

    pub fn only_copies(&self) -> bool {
        let mut computes = false;
        uir::each_expr(&self.block, &mut |expr| {
            computes |= expr.ty.scalar.is_float() && !expr.operands().iter().all(|each| each.ty.scalar.is_integer())
        });
        self.copies > 0 && self.copies == stores(&self.block) && !computes
    }
}

fn stores(block: &[uir::Stmt]) -> usize {
    let mut count = 0;
    uir::each_access(block, &mut |_, writes| count += usize::from(writes));
    count
}

/// `bytes / size`, if its form shows that nothing remains.
pub fn quotient(bytes: &Expr, size: u64) -> Option<Expr> {
    let (count, rest) = Polynomial::wrapped(bytes).divide(&Polynomial::constant(size.into()));
    (rest.as_constant() == Some(0)).then(|| count.to_expr(Scalar::I64))
}

/// The number whose bytes are all alike.
fn filled(byte: &Expr, scalar: Scalar) -> Option<Expr> {
    match byte.as_int() {
        Some(0) => Some(Expr::zero(scalar)),
        _ if !scalar.is_integer() => None,
        _ => Some(
            Expr::binary(BinaryOp::Mul, byte.clone().cast(scalar), Expr::int(0x0101_0101_0101_0101, scalar))
                .simplified(),
        ),
    }
}

/// Whether a move must start at its end. Two names for one array must come out right too, so the subscripts decide.
fn goes_backwards(to: &Place, from: &Source) -> Option<bool> {
    let (Place::Object(to), Source::Place(Place::Object(from))) = (to, from) else { return None };
    let ((Step::Index(i), rows), (Step::Index(j), others)) = (to.steps.split_last()?, from.steps.split_last()?) else {
        return None;
    };
    (rows == others).then_some((&Polynomial::wrapped(i) - &Polynomial::wrapped(j)).as_constant()? > 0)
}
