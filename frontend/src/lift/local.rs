//! What the region declares: variables, and the temporaries that hold values. An array or struct is taken apart by its
//! members, so that each is a variable, a pointer, or a buffer with a dimension for every array on the way to it.

use std::collections::BTreeMap;

use uir::{Access, Buffer, BufferId, Expr, Origin, Scalar, StmtKind};

use super::expr::{Value, convert, unsupported_type};
use super::place::{Cell, Object, Place, Root, Step, extend};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Symbol;
use crate::semantic::tree::Initializer;
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::Tokens;

/// By the numbers of the fields that lead to them.
#[derive(Default)]
pub struct Local {
    singles: BTreeMap<Vec<usize>, Place>,
    arrays: BTreeMap<Vec<usize>, BufferId>,
    /// If it is on the heap, how many pointer variables there were before it.
    pub older_pointers: Option<usize>,
}

fn fields(object: &Object) -> Vec<usize> {
    object
        .steps
        .iter()
        .filter_map(|step| if let Step::Field { field, .. } = step { Some(*field) } else { None })
        .collect()
}

impl Lifter<'_> {
    /// A new object with the values of its initializer. Those that it leaves out are zero.
    pub fn initialized(&mut self, name: &str, ty: &Type, values: Option<&Initializer>, at: Tokens) -> Result<Place> {
        let pointers = self.pointers.len();
        let place = self.new_local(name, ty, values.is_some(), at)?;
        let pointers = pointers..self.pointers.len();
        for (path, value) in values.into_iter().flatten() {
            let (mut part, mut ty) = (place.clone(), ty);
            let stored = self.value(value)?;
            for &number in path {
                let step = match ty.kind {
                    TypeKind::Record(record) => Step::Field { record, field: number },
                    _ => Step::Index(Expr::index(number as i64)),
                };
                let Some(inner) = ty.member(number, &self.program.records) else { return unsupported_type(ty, at) };
                (part, ty) = (self.part(part, step, at)?, inner);
            }
            self.write(&part, stored, value.at)?;
        }
        match self.pointers[pointers].iter().find(|pointer| values.is_some() && pointer.target.is_none()) {
            Some(pointer) => refuse(format!("the pointer `{}` starts as null", pointer.name), at),
            None => Ok(place),
        }
    }

    pub fn new_local(&mut self, name: &str, ty: &Type, cleared: bool, at: Tokens) -> Result<Place> {
        let (mut local, mut pending) = (Local::default(), vec![(name.to_string(), ty, vec![], vec![])]);
        while let Some((name, ty, path, mut extents)) = pending.pop() {
            self.spend()?;
            match &ty.kind {
                TypeKind::Array(element, extent) => {
                    extents.push(self.local_extent(&name, extent, at)?);
                    pending.push((name, element, path, extents));
                }
                TypeKind::Record(record) if self.program.records[*record].is_plain() => {
                    for (number, (field, ty)) in self.program.records[*record].fields.iter().enumerate().rev() {
                        pending.push((format!("{name}.{field}"), ty, [&path[..], &[number]].concat(), extents.clone()));
                    }
                }
                TypeKind::Arithmetic(number) if extents.is_empty() => {
                    local.singles.insert(path, Place::Variable(self.declare(&name, Expr::zero(number.scalar()), at)));
                }
                TypeKind::Arithmetic(number) => {
                    let rows = extents.remove(0);
                    let buffer = self.function.add_buffer(Buffer::new(name, number.scalar(), extents, Origin::Local));
                    self.emit(StmtKind::Allocate { buffer, rows, cleared }, at);
                    local.arrays.insert(path, buffer);
                }
                TypeKind::Pointer(_) if extents.is_empty() => {
                    _ = local.singles.insert(path, self.new_pointer(&name, None, false))
                }
                _ => return unsupported_type(ty, at),
            }
        }
        let root = Root { local: Some(self.locals.len()), ..Root::object(name.into(), ty.clone(), Origin::Local) };
        let place = local.singles.get(&vec![]).cloned().unwrap_or(Place::Object(Object::new(root)));
        self.locals.push(local);
        Ok(place)
    }

    /// An array of the numbers that a pointer is for.
    pub fn heap_array(&mut self, pointer: &Symbol, rows: Expr, cleared: bool, at: Tokens) -> Place {
        let element = pointer.ty.pointee().cloned().expect("it is a pointer");
        let scalar = element.scalar().expect("it points at numbers");
        let buffer = self.function.add_buffer(Buffer::new(&*pointer.name, scalar, vec![], Origin::Local));
        self.emit(StmtKind::Allocate { buffer, rows, cleared }, at);
        let ty = TypeKind::Array(element.into(), Extent::Unknown).into();
        let root = Root { local: Some(self.locals.len()), ..Root::object(pointer.name.to_string(), ty, Origin::Local) };
        self.locals.push(Local {
            arrays: [(vec![], buffer)].into(),
            older_pointers: Some(self.pointers.len()),
            ..Local::default()
        });
        Place::Object(Object::new(root))
    }

    fn local_extent(&mut self, name: &str, extent: &Extent, at: Tokens) -> Result<Expr> {
        let extent = match extent {
            Extent::Constant(count) => Some(Expr::index(*count as i64)),
            Extent::Variable(size) if at.contains(size.at.start) => Some(convert(self.number(size)?, Scalar::I64)),
            _ => None,
        };
        match extent.map(|extent| self.resolved(extent)).filter(|extent| self.spell(extent, &|_| None).is_some()) {
            Some(extent) => Ok(extent),
            None => refuse(format!("the size of `{name}` is not known before the loop"), at),
        }
    }

    /// A member or an element.
    pub fn part(&self, whole: Place, step: Step, at: Tokens) -> Result<Place> {
        if let Step::Field { record, .. } = step {
            let is_local = matches!(&whole, Place::Object(object) if object.root.local.is_some());
            if self.program.records[record].is_union {
                return refuse("unions are not supported", at);
            } else if !is_local && self.program.records[record].defined > self.region.at.start {
                return refuse("the struct is defined after the loop starts", at);
            }
        }
        let place = extend(whole, step, at)?;
        let Place::Object(object) = &place else { return Ok(place) };
        Ok(object
            .root
            .local
            .and_then(|local| self.locals[local].singles.get(&fields(object)).cloned())
            .unwrap_or(place))
    }

    pub fn local_cell(&self, object: &Object, at: Tokens) -> Result<Cell> {
        let buffer = object.root.local.and_then(|local| self.locals[local].arrays.get(&fields(object)));
        let Some(&buffer) = buffer else { return refuse("it reinterprets a pointer", at) };
        Ok(Cell::Element(Access {
            buffer,
            index: object.indexes().cloned().collect(),
            mask: None,
            span: self.span(at),
        }))
    }

    /// The value at a place. That of a struct is a copy.
    pub fn read(&mut self, place: &Place, ty: &Type, at: Tokens) -> Result<Value> {
        match ty.kind {
            TypeKind::Arithmetic(_) => {
                let setting = self.setting(place, ty, at);
                let cell = self.cell(setting.as_ref().unwrap_or(place), at)?;
                Ok(Value::Number(self.load(&cell)))
            }
            TypeKind::Pointer(_) => self.load_pointer(place, at).map(Value::Pointer),
            TypeKind::Record(_) => {
                let copy = self.new_local("copy", ty, false, at)?;
                self.copy(&copy, place, ty, at).map(|()| Value::Struct(copy))
            }
            _ => unsupported_type(ty, at),
        }
    }

    /// Stores a value that has the type of the place.
    pub fn write(&mut self, place: &Place, value: Value, at: Tokens) -> Result<()> {
        match value {
            Value::Number(number) => {
                let kind = match self.cell(place, at)? {
                    Cell::Variable(var) => StmtKind::Assign(var, number),
                    Cell::Element(access) => StmtKind::Store(access, number),
                };
                self.emit(kind, at);
                Ok(())
            }
            Value::Pointer(target) => self.store_pointer(place, target, at),
            Value::Struct(Place::Object(from)) => self.copy(place, &Place::Object(from.clone()), &from.root.ty, at),
            _ => refuse("a value is missing", at),
        }
    }
}
