//! Gives the variables and memory outside the region their UIR variables and buffers, each with the C that names it
//! at the site and checks of its type.

use std::collections::BTreeSet;

use uir::{Access, BinaryOp, Buffer, BufferId, Expr, Origin, Scalar, VarId};

use super::expr::sum;
use super::place::{Cell, Object, Place, Root, Step};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Storage;
use crate::semantic::tree::SymbolId;
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::{Name, Tokens};

#[derive(Default)]
pub struct Outside {
    pub scalars: Vec<OuterScalar>,
    pub arrays: Vec<OuterArray>,
    /// Pointers that are read once, at the site.
    pub pointers: Vec<Root>,
    /// Pointers that the region changes, each with the result that stands for its value.
    pub changed_pointers: Vec<(VarId, Root)>,
    /// The variables that the region also reaches under another type.
    pub reinterpreted: BTreeSet<SymbolId>,
    /// The arrays of which single elements are read as if they were variables.
    settings: BTreeSet<String>,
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
            || root.symbol.is_some_and(|id| {
                let symbol = self.symbol(id);
                !self.is_confined(id)
                    && symbol.storage != Storage::Register
                    && !symbol.ty.dimensions().1.qualifiers.constant
            })
    }

    pub fn outer_scalar(&mut self, name: &str, root: Root, scalar: Scalar) -> VarId {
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
    pub fn computed(&mut self, name: &str, text: String, scalar: Scalar, from: &[&Root]) -> Expr {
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

    /// An object of the same type, that the site can name.
    pub fn sample(&self, object: &Object, at: Tokens) -> Result<Root> {
        let mut sample = Root::clone(&object.root);
        for step in &object.steps {
            match step {
                Step::Index(_) => self.enter(&mut sample),
                _ => sample = self.settle(&Object { root: sample.into(), steps: vec![step.clone()] }, 1, at)?,
            }
        }
        Ok(sample)
    }

    /// How many elements an array has.
    pub fn length(&mut self, array: &Object, at: Tokens) -> Result<Expr> {
        if let TypeKind::Array(_, Extent::Constant(count)) = self.type_of(array).kind {
            return Ok(Expr::index(count as i64));
        } else if array.root.local.is_some() {
            return refuse("the size of this array is not known", at);
        }
        let mut sample = self.sample(array, at)?;
        self.extent(&mut sample, at)
    }

    pub fn size_of(&mut self, object: &Object, at: Tokens) -> Result<Expr> {
        let sample = self.sample(object, at)?;
        if sample.local.is_some()
            || sample.symbol.is_some_and(|symbol| !self.symbol(symbol).is_local()) && sample.ty.is_array()
        {
            return refuse("the size of this array is not known", at);
        }
        let text = format!("sizeof {}", sample.text);
        Ok(self.computed(&text, text.clone(), Scalar::U64, &[&sample]))
    }

    /// An integer such as `size[1]` or `levels[k].n` as an object of its own, so that it can be a bound or a stride.
    pub fn setting(&mut self, place: &Place, ty: &Type, at: Tokens) -> Option<Place> {
        let Place::Object(object) = place else { return None };
        let is_wide = ty.scalar().is_some_and(|scalar| scalar.is_integer() && scalar.bytes() >= 4);
        let named = object.named_steps();
        if !is_wide
            || named == object.steps.len()
            || object.is_unmoved_pointer()
            || object.root.local.is_some()
            || self.table(&object.root).is_some()
        {
            return None;
        }
        let (array, element) =
            (self.settle(object, named, at).ok()?, self.settle(object, object.steps.len(), at).ok()?);
        if self.lessons.written.contains(&array.text) {
            return None;
        }
        self.outside.settings.insert(array.text);
        Some(Place::Object(Object::new(element)))
    }

    /// Learns of which arrays no element can be taken for a variable.
    pub fn note_written_settings(&mut self) {
        let names = uir::written(&self.block).into_iter().map(|buffer| &self.function[buffer].name);
        self.lessons.written.extend(names.filter(|name| self.outside.settings.contains(*name)).cloned());
    }

    pub fn object_cell(&mut self, object: &Object, at: Tokens) -> Result<Cell> {
        if object.root.local.is_some() {
            return self.local_cell(object, at);
        }
        let (is_field, named) = (|step: &&Step| matches!(step, Step::Field { .. }), object.named_steps());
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
        if rank > 0 {
            self.enter(sample);
        }
        (1..rank).map(|_| self.extent(sample, at)).collect()
    }

    /// Moves `sample` from an array to its first element, and gives the array's length.
    fn extent(&mut self, sample: &mut Root, at: Tokens) -> Result<Expr> {
        let row = sample.clone();
        self.enter(sample);
        let (whole, part) = (format!("sizeof {}", row.text), format!("sizeof {}", sample.text));
        let divisor = if sample.ty.arithmetic().is_some() { part } else { format!("({part} + !{part})") };
        let (extent, bound) = match row.ty.kind {
            TypeKind::Array(_, Extent::Constant(count)) => (Expr::index(count as i64), count.to_string()),
            TypeKind::Array(_, Extent::Variable(_)) => {
                let name = format!("{}_extent", row.text.replace("[0]", ""));
                (self.computed(&name, format!("(long)({whole} / {divisor})"), Scalar::I64, &[&row]), String::new())
            }
            _ => return refuse("the size of this array is not known", at),
        };
        self.check_type(&row.text, &format!("__typeof__({})[{bound}]", sample.text));
        Ok(extent)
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
