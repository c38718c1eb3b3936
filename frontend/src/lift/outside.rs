//! Gives the variables and memory outside the region their UIR variables and buffers, each with the C that names it
//! at the site and checks of its type.

use std::collections::BTreeSet;

use uir::{Access, BinaryOp, Buffer, BufferId, Expr, Origin, Scalar, VarId};

use super::expr::sum;
use super::place::{Cell, Object, Root, Step};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Storage;
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::{Name, Tokens};

#[derive(Default)]
pub struct Outside {
    pub scalars: Vec<OuterScalar>,
    pub arrays: Vec<OuterArray>,
    /// Pointers that are read once, at the site.
    pub pointers: Vec<Root>,
    /// The arrays of structs, as the site names them.
    structs: Vec<String>,
    pub checks: BTreeSet<String>,
    pub names: BTreeSet<Name>,
    pub discarded: BTreeSet<Name>,
    pub initializers: Vec<Tokens>,
}

pub struct OuterScalar {
    pub var: VarId,
    /// It has no symbol if it is only computed from what the user declared.
    pub root: Root,
    /// Whether it is known to keep the value that it has at the site.
    pub fixed: bool,
}

pub struct OuterArray {
    pub buffer: BufferId,
    /// A pointer, an array, or a number that lies behind a pointer.
    pub root: Root,
}

impl Lifter<'_> {
    /// Folds the first steps into the text.
    pub fn settle(&self, object: &Object, steps: usize, at: Tokens) -> Result<Root> {
        let mut root = Root::clone(&object.root);
        // Set after a zero subscript on a pointer, so that a field can be written with an arrow.
        let mut arrow = None;
        for step in &object.steps[..steps] {
            let text = match step {
                Step::Field { record, field } => match (&*self.program.records[*record].fields[*field].0, &arrow) {
                    ("", _) => root.text.clone(),
                    (name, Some(_)) => format!("{}->{name}", arrow.take().unwrap_or_default()),
                    (name, None) => format!("{}.{name}", root.text),
                },
                Step::Follow => {
                    return refuse(format!("it takes a different pointer from `{}` as it runs", root.text), at);
                }
                Step::Index(index) => {
                    let Some(subscript) = self.spell(index, &|_| None) else {
                        return refuse(format!("it takes a different pointer from `{}` as it runs", root.text), at);
                    };
                    let text = format!("{}[{subscript}]", root.text);
                    arrow = (root.is_pointer && index.as_int() == Some(0)).then(|| root.text.clone());
                    if root.is_pointer || index.as_int().is_none() {
                        (root.behind, root.origin) = (Some(text.clone()), Origin::Pointer);
                    }
                    text
                }
            };
            root = Root { text, ty: self.step_type(&root.ty, step).clone(), is_pointer: false, ..root };
        }
        Ok(root)
    }

    /// The pointer that an object holds. It is read at the site, so the region must not change it.
    pub fn outer_pointer(&mut self, object: &Object, at: Tokens) -> Result<Object> {
        let held = self.settle(object, object.steps.len(), at)?;
        // The promise of a local `restrict` covers its whole scope, and is of use while it stays with one array.
        let promises = |symbol| {
            let symbol = self.symbol(symbol);
            symbol.is_local() && symbol.ty.qualifiers.restrict && !symbol.replaced && !symbol.escapes
        };
        let origin = if held.symbol.is_some_and(promises) { Origin::Restrict } else { Origin::Pointer };
        let needs = held.needs.iter().chain(&held.behind).cloned().collect();
        let root = Root { is_pointer: true, origin, symbol: None, needs, behind: None, ..held.clone() };
        if self.outside.pointers.iter().all(|known| known.text != held.text) {
            self.outside.pointers.push(held);
        }
        Ok(Object::new(root))
    }

    /// Whether a store through some pointer could change the object.
    pub fn is_reachable(&self, root: &Root) -> bool {
        root.behind.is_some()
            || root.symbol.map(|symbol| self.symbol(symbol)).is_some_and(|symbol| {
                symbol.escapes && symbol.storage != Storage::Register && !symbol.ty.dimensions().1.qualifiers.constant
            })
    }

    fn outer_scalar(&mut self, name: &str, root: Root, scalar: Scalar) -> VarId {
        if let Some(known) = self.outside.scalars.iter().find(|known| known.root.text == root.text) {
            return known.var;
        }
        let fixed = root.symbol.is_none_or(|id| {
            let symbol = self.symbol(id);
            symbol.ty.arithmetic().is_some()
                && !self.is_changed(id)
                && (!symbol.escapes || symbol.ty.qualifiers.constant)
        });
        let var = self.function.add_variable(name, scalar);
        self.outside.scalars.push(OuterScalar { var, root, fixed });
        var
    }

    /// A value that the site computes from some roots.
    fn computed(&mut self, name: &str, text: String, scalar: Scalar, from: &[&Root]) -> Expr {
        let needs = from.iter().flat_map(|root| root.needs.clone()).collect();
        let var = self.outer_scalar(name, Root { text, symbol: None, behind: None, needs, ..from[0].clone() }, scalar);
        self.function.read(var)
    }

    /// How many elements `to` lies after `from`.
    pub fn distance(&mut self, from: &Root, to: &Root, at: Tokens) -> Result<Expr> {
        let element = self.step_type(&from.ty, &Step::Index(Expr::index(0)));
        if element.layout(&self.program.records).is_none_or(|layout| layout.size == 0) {
            return refuse("it compares pointers to elements of unknown size", at);
        }
        let text = format!("((long)((unsigned long){1} - (unsigned long){0}) / (long)sizeof *{0})", from.text, to.text);
        Ok(self.computed(&format!("{} - {}", to.text, from.text), text, Scalar::I64, &[from, to]))
    }

    pub fn is_not_null(&mut self, object: &Object, at: Tokens) -> Result<Expr> {
        let root = &object.root;
        if !root.is_pointer && root.origin != Origin::Pointer && !object.is_row() {
            return Ok(Expr::boolean(true));
        } else if !object.is_unmoved_pointer() {
            return refuse("it tests a pointer that it computes", at);
        }
        Ok(self.computed(&root.text, format!("({} != 0)", root.text), Scalar::Bool, &[root]))
    }

    pub fn size_of(&mut self, object: &Object, at: Tokens) -> Result<Expr> {
        let zeroed = object
            .steps
            .iter()
            .map(|step| if let Step::Index(_) = step { Step::Index(Expr::index(0)) } else { step.clone() });
        let sample =
            self.settle(&Object { root: object.root.clone(), steps: zeroed.collect() }, object.steps.len(), at)?;
        if sample.allocation.is_some()
            || sample.symbol.is_some_and(|symbol| !self.symbol(symbol).is_local()) && sample.ty.is_array()
        {
            return refuse("the size of this array is not known", at);
        }
        let text = format!("sizeof {}", sample.text);
        Ok(self.computed(&text, text.clone(), Scalar::U64, &[&sample]))
    }

    pub fn object_cell(&mut self, object: &Object, at: Tokens) -> Result<Cell> {
        if let Some(buffer) = object.root.allocation {
            return Ok(Cell::Element(Access {
                buffer,
                index: object.indexes().cloned().collect(),
                mask: None,
                span: self.span(at),
            }));
        }
        let is_field = |step: &&Step| matches!(step, Step::Field { .. });
        let fields = |from: usize| from + object.steps[from..].iter().take_while(is_field).count();
        let is_arrow = object.root.is_pointer
            && matches!(&object.steps[..], [Step::Index(index), Step::Field { .. }, ..] if index.as_int() == Some(0))
            && object.steps.get(fields(1)) != Some(&Step::Follow);
        let named = fields(usize::from(is_arrow));
        let (root, steps) = (self.settle(object, named, at)?, &object.steps[named..]);
        let Some(element) = steps.iter().fold(&root.ty, |ty, step| self.step_type(ty, step)).arithmetic() else {
            return refuse("it reinterprets a pointer", at);
        };
        let mut parts: Vec<_> = steps.split(|step| *step == Step::Follow).collect();
        let structs = parts[0].iter().any(|step| is_field(&step)).then(|| self.structs_number(&root));
        let (steps, mut sample) = (parts.pop().unwrap_or_default(), root.clone());
        let mut index =
            parts.iter().map(|table| self.table_subscript(&mut sample, table, at)).collect::<Result<Vec<_>>>()?;
        let rank = steps.iter().take_while(|step| !is_field(step)).count();
        index.extend(steps[..rank].iter().filter_map(Step::index).cloned());
        let mut inner = self.dimensions(&mut sample, rank, at)?;
        if !parts.is_empty() && inner.iter().any(|extent| extent.as_int().is_none()) {
            return refuse("the size of this array is not known", at);
        } else if rank < steps.len() {
            let (extent, subscript) = self.record_dimension(&mut sample, &steps[rank..], element.scalar(), at)?;
            inner.push(extent);
            index.push(subscript);
        }
        self.check_type(&sample.text, element.spelling());
        if steps.is_empty() && root.behind.is_none() {
            return Ok(Cell::Variable(self.outer_scalar(&root.text.clone(), root, element.scalar())));
        }
        index.resize(index.len().max(1), Expr::index(0));
        let buffer =
            Buffer { tables: parts.len(), structs, ..Buffer::new(&root.text, element.scalar(), inner, root.origin) };
        let known = self.outside.arrays.iter().map(|known| known.buffer).find(|&known| self.function[known] == buffer);
        let buffer = known.unwrap_or_else(|| {
            let buffer = self.function.add_buffer(buffer);
            self.outside.arrays.push(OuterArray { buffer, root });
            buffer
        });
        Ok(Cell::Element(Access { buffer, index, mask: None, span: self.span(at) }))
    }

    fn structs_number(&mut self, root: &Root) -> u32 {
        let all = &mut self.outside.structs;
        all.extend((!all.contains(&root.text)).then(|| root.text.clone()));
        all.iter().take_while(|text| **text != root.text).count() as u32
    }

    pub fn check_type(&mut self, text: &str, ty: &str) {
        self.outside.checks.insert(format!("__builtin_types_compatible_p(__typeof__({text}), {ty})"));
    }

    /// Moves `sample` to its first element.
    pub fn enter(&self, sample: &mut Root) {
        sample.text.push_str("[0]");
        sample.ty = self.step_type(&sample.ty, &Step::Index(Expr::index(0))).clone();
    }

    /// Moves `sample` through some dimensions, and gives the extents of all but the first.
    fn dimensions(&mut self, sample: &mut Root, rank: usize, at: Tokens) -> Result<Vec<Expr>> {
        let mut extents = Vec::new();
        for dimension in 0..rank {
            let row = sample.clone();
            self.enter(sample);
            let (TypeKind::Array(_, extent), 1..) = (&row.ty.kind, dimension) else { continue };
            let (whole, part) = (format!("sizeof {}", row.text), format!("sizeof {}", sample.text));
            let quotient = if sample.ty.arithmetic().is_some() {
                format!("{whole} / {part}")
            } else {
                format!("{whole} / ({part} + !{part})")
            };
            let (extent, bound) = match extent {
                Extent::Constant(count) => (Expr::index(*count as i64), count.to_string()),
                Extent::Variable(_) => (
                    self.computed(
                        &format!("{}_extent", row.text.replace("[0]", "")),
                        format!("(long)({quotient})"),
                        Scalar::I64,
                        &[&row],
                    ),
                    String::new(),
                ),
                Extent::Unknown => return refuse("the size of this array is not known", at),
            };
            self.check_type(&row.text, &format!("__typeof__({})[{bound}]", sample.text));
            extents.push(extent);
        }
        Ok(extents)
    }

    /// Treats each struct of an array as a row of elements. Gives the row's extent and the subscript within it.
    pub fn record_dimension(
        &mut self,
        sample: &mut Root,
        steps: &[Step],
        element: Scalar,
        at: Tokens,
    ) -> Result<(Expr, Expr)> {
        let records = &self.program.records;
        let unit = u64::from(element.bytes());
        let layout = |ty: &Type| match ty.layout(records) {
            Some(layout) if layout.size % unit == 0 => Ok(layout),
            _ => refuse("the layout of this struct is not known", at),
        };
        let elements = |bytes: u64| Expr::index((bytes / unit) as i64);
        let (extent, mut subscript) = (elements(layout(&sample.ty)?.size), Expr::index(0));
        for step in steps {
            let (outer, text) = (layout(&sample.ty)?, sample.text.clone());
            self.outside.checks.insert(format!("sizeof {text} == {}", outer.size));
            let distance = match step {
                Step::Field { record, field } => {
                    let ((name, ty), offset) = (&records[*record].fields[*field], outer.offsets[*field]);
                    if name.is_empty() {
                        return refuse("anonymous members in arrays of structs are not supported", at);
                    }
                    self.outside.checks.insert(format!("__builtin_offsetof(__typeof__({text}), {name}) == {offset}"));
                    (sample.text, sample.ty) = (format!("{text}.{name}"), ty.clone());
                    elements(offset)
                }
                Step::Follow => return refuse("it reinterprets a pointer", at),
                Step::Index(index) => {
                    self.enter(sample);
                    Expr::exact(BinaryOp::Mul, index.clone(), elements(layout(&sample.ty)?.size)).simplified()
                }
            };
            subscript = sum(BinaryOp::Add, subscript, distance);
        }
        Ok((extent, subscript))
    }
}
