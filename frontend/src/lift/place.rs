//! Lvalues and pointers. A pointer is known as the place that it points at, so it needs no value at run time but its
//! subscripts.

use std::rc::Rc;

use uir::{Access, BinaryOp, Expr, Origin, Scalar, StmtKind, VarId};

use super::expr::{Value, sum, unsupported_type};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Storage;
use crate::semantic::tree::{self, ExprKind, SymbolId};
use crate::semantic::types::{Extent, Type, TypeKind};
use crate::text::Tokens;

#[derive(Clone)]
pub enum Place {
    Variable(VarId),
    /// An index into the lifter's pointer variables.
    Pointer(usize),
    Object(Object),
}

/// A part of something in memory, or of a variable from outside.
#[derive(Clone)]
pub struct Object {
    pub root: Rc<Root>,
    pub steps: Vec<Step>,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    Index(Expr),
    Field {
        record: usize,
        field: usize,
    },
    /// Goes on from where a pointer in memory points. A subscript comes next.
    Follow,
}

/// An object that can be named at the site, a pointer that has a value there, or an aggregate of the region's own.
#[derive(Clone)]
pub struct Root {
    pub text: String,
    /// For a pointer, the first step is an index.
    pub ty: Type,
    /// Whether `text` is the value of a pointer, not an lvalue.
    pub is_pointer: bool,
    pub origin: Origin,
    /// The variable that it is, or is a part of.
    pub symbol: Option<SymbolId>,
    /// What evaluating `text` dereferences.
    pub needs: Vec<String>,
    /// What reading the object itself dereferences.
    pub behind: Option<String>,
    /// Its number, if the region declares it.
    pub local: Option<usize>,
}

/// A pointer that the region declares or changes.
pub struct PointerVariable {
    pub name: String,
    /// What it points at. Where it can change, every subscript is a variable.
    pub target: Option<Place>,
    /// The variable outside the region, if it is one.
    pub outer: Option<SymbolId>,
    /// Whether one assignment alone changes it.
    pub is_set_once: bool,
    /// Subscript variables that no statement declares.
    pub undeclared: Vec<VarId>,
    /// Whether those, at zero, stand for the value that the pointer came in with.
    pub keeps_incoming: bool,
}

/// Where a number is read or written.
pub enum Cell {
    Variable(VarId),
    Element(Access),
}

impl Step {
    pub fn index(&self) -> Option<&Expr> {
        if let Self::Index(index) = self { Some(index) } else { None }
    }
}

impl Root {
    pub fn object(text: String, ty: Type, origin: Origin) -> Self {
        Self { text, ty, is_pointer: false, origin, symbol: None, needs: vec![], behind: None, local: None }
    }
}

impl Object {
    pub fn new(root: Root) -> Self {
        let steps = if root.is_pointer { vec![Step::Index(Expr::index(0))] } else { vec![] };
        Self { root: Rc::new(root), steps }
    }

    /// Whether it is just what a pointer from outside points at.
    pub fn is_unmoved_pointer(&self) -> bool {
        self.root.is_pointer && self.steps == [Step::Index(Expr::index(0))]
    }

    /// How many steps only pick a member of the struct that the root is, or points at.
    pub fn named_steps(&self) -> usize {
        let fields = |from: usize| {
            from + self.steps[from..].iter().take_while(|step| matches!(step, Step::Field { .. })).count()
        };
        let is_arrow = self.root.is_pointer
            && matches!(&self.steps[..], [Step::Index(index), Step::Field { .. }, ..] if index.as_int() == Some(0))
            && self.steps.get(fields(1)) != Some(&Step::Follow);
        fields(usize::from(is_arrow))
    }

    /// Whether it lies behind a pointer that the loop loads.
    pub fn is_row(&self) -> bool {
        self.steps.contains(&Step::Follow)
    }

    pub fn indexes(&self) -> impl Iterator<Item = &Expr> {
        self.steps.iter().filter_map(Step::index)
    }

    fn indexes_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.steps.iter_mut().filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
    }

    /// Whether the two differ only in their subscripts.
    pub fn is_like(&self, other: &Self) -> bool {
        let alike = |(a, b): (&Step, &Step)| a == b || matches!((a, b), (Step::Index(_), Step::Index(_)));
        (&self.root.text, self.root.local, self.steps.len()) == (&other.root.text, other.root.local, other.steps.len())
            && self.steps.iter().zip(&other.steps).all(alike)
    }
}

impl Lifter<'_> {
    pub fn place(&mut self, expr: &tree::Expr) -> Result<Place> {
        if expr.ty.dimensions().1.qualifiers.volatile {
            return refuse("it accesses a volatile or atomic object", expr.at);
        }
        match &expr.kind {
            ExprKind::Symbol(symbol) => self.variable(*symbol, expr.at),
            ExprKind::Dereference(pointer) => self.typed_pointer(pointer),
            ExprKind::Member(whole, record, field) => {
                let whole = self.place(whole)?;
                self.part(whole, Step::Field { record: *record, field: *field }, expr.at)
            }
            ExprKind::Literal(values) => self.initialized("literal", &expr.ty, Some(values), expr.at),
            _ => match self.value(expr)? {
                Value::Struct(place) => Ok(place),
                _ => unsupported_type(&expr.ty, expr.at),
            },
        }
    }

    fn variable(&mut self, id: SymbolId, at: Tokens) -> Result<Place> {
        if let Some(place) = self.frame.variables.get(&id) {
            return Ok(place.clone());
        }
        let symbol = self.symbol(id);
        let name = symbol.name.to_string();
        let mut visible = self.home().locals.iter().filter(|local| local.scope.contains(self.region.at.start));
        let is_shadowed = visible.any(|local| {
            local.name == symbol.name && (symbol.storage == Storage::Global || local.scope.start > symbol.declared)
        });
        if !self.callers.is_empty()
            && (symbol.storage != Storage::Global || symbol.declared > self.region.at.start || is_shadowed)
        {
            return refuse(format!("a helper uses `{name}`, which cannot be named at the loop"), at);
        } else if is_shadowed && symbol.storage != Storage::Global {
            return refuse(format!("a size depends on `{name}`, which cannot be named at the loop"), at);
        } else if symbol.storage != Storage::Global && self.region.at.contains(symbol.declared) {
            return refuse(format!("a jump passes the declaration of `{name}`"), at);
        }
        self.outside.names.insert(symbol.name.clone());
        if symbol.ty.pointee().is_none()
            || !self.is_changed(id)
            || self.lessons.rotates && !self.lessons.moving.contains(&id)
        {
            return Ok(Place::Object(self.named(id)));
        } else if symbol.escapes || symbol.storage == Storage::Register && self.is_live(id) {
            self.lessons.rotates = true;
            return refuse(format!("it changes the pointer `{name}`, which may be read afterwards"), at);
        } else if !self.is_live(id) {
            self.outside.discarded.insert(symbol.name.clone());
        }
        Ok(self.add_pointer(id, Some(id)))
    }

    pub fn named(&self, id: SymbolId) -> Object {
        let symbol = self.symbol(id);
        let origin = if symbol.aliased { Origin::Pointer } else { Origin::Object };
        Object::new(Root { symbol: Some(id), ..Root::object(symbol.name.to_string(), symbol.ty.clone(), origin) })
    }

    /// Whether the region's own text changes a variable.
    pub fn is_changed(&self, symbol: SymbolId) -> bool {
        self.symbol(symbol).changes.iter().any(|&token| self.region.at.contains(token))
    }

    /// Whether anything may read a variable after the region.
    pub fn is_live(&self, id: SymbolId) -> bool {
        let symbol = self.symbol(id);
        !self.is_confined(id) || symbol.pinned || self.home().flow.is_live_after(self.region, id)
    }

    /// Whether it is a local whose address goes nowhere but where the lifting follows it.
    pub fn is_confined(&self, id: SymbolId) -> bool {
        let is_lifted = |&token: &usize| {
            self.region.at.contains(token) && !self.lessons.skipped.iter().any(|each| each.contains(token))
        };
        self.symbol(id).is_local()
            && self.symbol(id).exposures.iter().all(is_lifted)
            && !self.outside.reinterpreted.contains(&id)
    }

    /// A pointer variable that has no value yet.
    pub fn new_pointer(&mut self, name: &str, outer: Option<SymbolId>, is_set_once: bool) -> Place {
        let name = name.into();
        self.pointers.push(PointerVariable {
            name,
            target: None,
            outer,
            is_set_once,
            undeclared: vec![],
            keeps_incoming: false,
        });
        Place::Pointer(self.pointers.len() - 1)
    }

    fn add_pointer(&mut self, id: SymbolId, outer: Option<SymbolId>) -> Place {
        let symbol = self.symbol(id);
        let place =
            self.new_pointer(&symbol.name, outer, outer.is_none() && !symbol.escapes && symbol.changes.len() == 1);
        self.frame.variables.insert(id, place.clone());
        place
    }

    pub fn declare_pointer(&mut self, id: SymbolId, mut target: Option<Place>, at: Tokens) {
        let symbol = self.symbol(id);
        let can_change = symbol.escapes || !symbol.changes.is_empty();
        if let Some(Place::Object(object)) = &mut target {
            for index in object.indexes_mut().filter(|index| can_change || index.as_int().is_none()) {
                *index = Expr::var(self.declare(&symbol.name, index.clone(), at), Scalar::I64);
            }
        }
        self.add_pointer(id, None);
        self.pointers.last_mut().expect("it was just added").target = target;
    }

    /// Gives a pointer variable its target, with a variable for each subscript.
    fn aim(&mut self, pointer: usize, mut object: Object) -> Object {
        let variable = &mut self.pointers[pointer];
        for index in object.indexes_mut() {
            let var = self.function.add_variable(&variable.name, Scalar::I64);
            variable.undeclared.push(var);
            *index = self.function.read(var);
        }
        variable.target = Some(Place::Object(object.clone()));
        object
    }

    pub fn load_pointer(&mut self, place: &Place, at: Tokens) -> Result<Place> {
        match place {
            Place::Object(object) => match self.row(object) {
                Some(row) => Ok(Place::Object(row)),
                None => self.rotated_pointer(object, at).map(Place::Object),
            },
            Place::Pointer(pointer) => match &self.pointers[*pointer] {
                PointerVariable { target: Some(target), .. } => Ok(target.clone()),
                PointerVariable { outer: Some(symbol), .. } => {
                    let incoming = self.outer_pointer(&self.named(*symbol), at)?;
                    self.pointers[*pointer].keeps_incoming = true;
                    Ok(Place::Object(self.aim(*pointer, incoming)))
                }
                PointerVariable { name, .. } => refuse(format!("the pointer `{name}` is read before it is set"), at),
            },
            Place::Variable(_) => refuse("a number is read as a pointer", at),
        }
    }

    pub fn store_pointer(&mut self, place: &Place, value: Place, at: Tokens) -> Result<()> {
        let pointer = match place {
            Place::Pointer(pointer) => *pointer,
            Place::Object(holder) => return self.rotate(holder, value, at),
            Place::Variable(_) => return refuse("a pointer is stored in a number", at),
        };
        let outlives = |older| pointer < older || self.pointers[pointer].outer.is_some();
        if self.pointers_before_allocation(&value).is_some_and(outlives) {
            return refuse(
                format!("the pointer `{}` may outlive the memory that it gets", self.pointers[pointer].name),
                at,
            );
        }
        let target = match (self.pointers[pointer].target.clone(), &value) {
            (None, Place::Object(value)) if self.pointers[pointer].is_set_once && value.is_unmoved_pointer() => {
                self.pointers[pointer].target = Some(Place::Object(value.clone()));
                return Ok(());
            }
            (None, Place::Object(value)) if value.indexes().next().is_some() => Some(self.aim(pointer, value.clone())),
            (Some(Place::Object(target)), Place::Object(value)) if target.is_like(value) => Some(target),
            _ => None,
        };
        let name = self.pointers[pointer].name.clone();
        let (Some(target), Place::Object(value)) = (target, value) else {
            self.lessons.rotates |= self.pointers[pointer].outer.is_some();
            return refuse(format!("the pointer `{name}` does not stay within one array"), at);
        };
        let mut moves: Vec<_> =
            target.indexes().zip(value.indexes().cloned()).filter(|(old, new)| *old != new).collect();
        if moves.len() > 1 {
            moves.iter_mut().for_each(|(_, new)| *new = self.freeze(&name, new.clone(), at));
        }
        for (old, new) in moves {
            let Some(var) = old.as_var() else {
                return refuse(format!("the pointer `{name}` is changed indirectly"), at);
            };
            self.emit(StmtKind::Assign(var, new), at);
        }
        Ok(())
    }

    /// The pointer as it is now, whatever later statements change.
    pub fn freeze_pointer(&mut self, mut place: Place, at: Tokens) -> Place {
        if let Place::Object(object) = &mut place {
            object.indexes_mut().for_each(|index| *index = self.freeze("old", index.clone(), at));
        }
        place
    }

    /// A pointer whose type agrees with what it points at, which one that went through `void *` need not.
    fn typed_pointer(&mut self, expr: &tree::Expr) -> Result<Place> {
        let place = self.value(expr)?.pointer(expr.at)?;
        self.require_type(&place, &expr.ty, expr.at)?;
        Ok(place)
    }

    pub fn step_type<'t>(&'t self, ty: &'t Type, step: &Step) -> &'t Type {
        match (step, &ty.kind) {
            (Step::Field { record, field }, _) => &self.program.records[*record].fields[*field].1,
            (Step::Index(_), TypeKind::Pointer(element) | TypeKind::Array(element, _)) => element,
            (Step::Index(_) | Step::Follow, _) => ty,
        }
    }

    pub fn type_of<'t>(&'t self, object: &'t Object) -> &'t Type {
        object.steps.iter().fold(&object.root.ty, |ty, step| self.step_type(ty, step))
    }

    /// How many elements two pointers lie from a common start.
    pub fn positions(&mut self, a: Place, b: Place, at: Tokens) -> Result<(Expr, Expr)> {
        if let (Place::Object(mut a), Place::Object(mut b)) = (a, b)
            && let (Some(Step::Index(i)), Some(Step::Index(j))) = (a.steps.pop(), b.steps.pop())
        {
            if let Some(rows) = self.row_distance(&a, &b) {
                return Ok((i, sum(BinaryOp::Add, rows, j)));
            } else if a.steps.is_empty() && b.steps.is_empty() && a.root.local.or(b.root.local).is_none() {
                return Ok((i, sum(BinaryOp::Add, self.distance(&a.root, &b.root, at)?, j)));
            }
        }
        refuse("it compares pointers into different arrays", at)
    }

    /// How many elements lie from the start of row `a` to that of row `b`, in one array.
    fn row_distance(&self, a: &Object, b: &Object) -> Option<Expr> {
        let (mut ty, mut rows) = (&a.root.ty, a.is_like(b).then(|| Expr::index(0))?);
        for steps in a.steps.iter().zip(&b.steps) {
            ty = self.step_type(ty, steps.0);
            match (steps, &ty.kind) {
                ((from, to), _) if from == to && rows.as_int() == Some(0) => {}
                ((Step::Index(from), Step::Index(to)), TypeKind::Array(_, Extent::Constant(count))) => {
                    let apart = sum(BinaryOp::Add, rows, sum(BinaryOp::Sub, to.clone(), from.clone()));
                    rows = Expr::exact(BinaryOp::Mul, apart, Expr::index(*count as i64));
                }
                _ => return None,
            }
        }
        Some(rows)
    }

    pub fn load(&self, cell: &Cell) -> Expr {
        match cell {
            Cell::Variable(var) => self.function.read(*var),
            Cell::Element(access) => {
                Expr::new(uir::ExprKind::Load(access.clone()), self.function[access.buffer].element)
            }
        }
    }

    pub fn cell(&mut self, place: &Place, at: Tokens) -> Result<Cell> {
        match place {
            Place::Variable(var) => Ok(Cell::Variable(*var)),
            Place::Object(object) => self.object_cell(object, at),
            Place::Pointer(_) => refuse("a pointer is read as a number", at),
        }
    }
}

pub fn extend(place: Place, step: Step, at: Tokens) -> Result<Place> {
    let Place::Object(mut object) = place else { return refuse("it reinterprets a pointer", at) };
    object.steps.push(step);
    Ok(Place::Object(object))
}

/// Moves a pointer by a number of elements.
pub fn offset(mut place: Place, op: BinaryOp, count: Expr, at: Tokens) -> Result<Place> {
    let count =
        if Scalar::I64.holds(count.ty.scalar) { count.cast_exact(Scalar::I64) } else { count.cast(Scalar::I64) };
    if let Place::Object(object) = &mut place
        && let Some(Step::Index(index)) = object.steps.last_mut()
    {
        *index = sum(op, index.clone(), count);
    } else if count.as_int() != Some(0) {
        return refuse("it steps a pointer that is not into an array", at);
    }
    Ok(place)
}
