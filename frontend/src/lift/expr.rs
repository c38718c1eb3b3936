//! Lifts expressions.

use uir::{BinaryOp, Block, CompareOp, Expr, Scalar, Span, Stmt, StmtKind, UnaryOp, Usage};

use super::place::{Cell, Place, Step, extend, offset};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::tree::{self, ExprKind};
use crate::semantic::types::{Arithmetic, Type, TypeKind};
use crate::text::{Kind, Tokens};

pub enum Value {
    Number(Expr),
    Pointer(Place),
    /// A temporary that holds it.
    Struct(Place),
    Void,
}

impl Value {
    pub fn number(self, at: Tokens) -> Result<Expr> {
        match self {
            Self::Number(number) => Ok(number),
            _ => refuse("a pointer is used as a number", at),
        }
    }

    pub fn pointer(self, at: Tokens) -> Result<Place> {
        match self {
            Self::Pointer(place) => Ok(place),
            _ => refuse("a number is used as a pointer", at),
        }
    }

    fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Number(number) => vec![number],
            Self::Pointer(Place::Object(object)) => object.indexes().collect(),
            _ => vec![],
        }
    }
}

/// Adds or subtracts subscripts.
pub fn sum(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    match (left.as_int(), right.as_int()) {
        (Some(a), Some(b)) => Expr::int(if op == BinaryOp::Add { a + b } else { a - b }, left.ty.scalar),
        (_, Some(0)) => left,
        (Some(0), _) if op == BinaryOp::Add => right,
        _ => Expr::exact(op, left, right),
    }
}

pub fn is_literal(value: &Expr) -> bool {
    matches!(value.kind, uir::ExprKind::Int(_) | uir::ExprKind::Float(_))
}

/// C's conversion. A literal stays a literal, as the C compiler may fold a libm call on one.
pub fn convert(value: Expr, to: Scalar) -> Expr {
    let from = value.ty.scalar;
    match value.kind {
        _ if from == to => value,
        uir::ExprKind::Int(number) if to == Scalar::Bool => Expr::boolean(number != 0),
        uir::ExprKind::Int(number) if to == Scalar::F32 => Expr::float((number as f32).into(), to),
        uir::ExprKind::Int(number) if to == Scalar::F64 => Expr::float(number as f64, to),
        uir::ExprKind::Float(bits) if to == Scalar::F32 => Expr::float((f64::from_bits(bits) as f32).into(), to),
        uir::ExprKind::Float(bits) if to == Scalar::F64 => Expr::float(f64::from_bits(bits), to),
        uir::ExprKind::LongDouble(ref text) if let (Scalar::F64, Some(number)) = (to, spelled_double(text)) => {
            Expr::float(number, to)
        }
        uir::ExprKind::Cast { value, .. } if to == Scalar::Bool && value.ty.scalar == Scalar::Bool => *value,
        _ if to == Scalar::Bool => Expr::compare(CompareOp::Ne, value, Expr::zero(from)),
        _ if !from.is_float() && !to.is_float() && from != Scalar::Bool && to.holds(from) => value.cast_exact(to),
        _ => value.cast(to),
    }
}

/// gcc writes `DBL_MAX` and its kin as `long double` constants. Within twenty digits of a `double`, rounding twice
/// gives that `double` too.
fn spelled_double(text: &str) -> Option<f64> {
    let number = text.parse().ok()?;
    format!("{number:.30e}").starts_with(text.get(..21)?).then_some(number)
}

fn arithmetic(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let cannot_overflow = left.ty.scalar.is_signed() && matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
    if cannot_overflow { Expr::exact(op, left, right) } else { Expr::binary(op, left, right) }
}

/// Whether `writer` changes anything that `other` uses.
fn disturbs(writer: &[Stmt], other: &[Stmt]) -> bool {
    let (usage, mut clash) = (Usage::of(other), false);
    uir::each_access(writer, &mut |store, writes| {
        if writes {
            uir::each_access(other, &mut |access, _| clash |= access.buffer == store.buffer);
        }
    });
    clash || Usage::of(writer).changed_outside().any(|var| usage.mentions(var))
}

impl Lifter<'_> {
    pub fn number(&mut self, expr: &tree::Expr) -> Result<Expr> {
        self.value(expr)?.number(expr.at)
    }

    pub fn truth(&mut self, expr: &tree::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        self.convert(value, &Arithmetic::Bool.into(), expr.at)?.number(expr.at)
    }

    /// Evaluates an expression for its effects alone.
    pub fn effect(&mut self, expr: &tree::Expr) -> Result<()> {
        match &expr.kind {
            ExprKind::Assign(..) | ExprKind::Update { .. } => self.assignment(expr, false).map(drop),
            ExprKind::Convert(operand) if matches!(expr.ty.kind, TypeKind::Void) => self.effect(operand),
            ExprKind::Sequence(statements, last) => {
                self.statements(statements)?;
                last.iter().try_for_each(|last| self.effect(last))
            }
            _ => {
                if let Value::Number(number) = self.value(expr)?
                    && number.any(&|part| matches!(part.kind, uir::ExprKind::Call(_)))
                {
                    self.declare("unused", number, expr.at);
                }
                Ok(())
            }
        }
    }

    pub fn value(&mut self, expr: &tree::Expr) -> Result<Value> {
        self.spend()?;
        self.note_plain_char(expr);
        let (at, scalar) = (expr.at, expr.ty.scalar().unwrap_or(Scalar::I32));
        Ok(Value::Number(match &expr.kind {
            ExprKind::Int(value) => Expr::int(*value, scalar),
            ExprKind::Float(value) => Expr::float(*value, scalar),
            ExprKind::LongDouble(text) => Expr::new(uir::ExprKind::LongDouble(text.clone()), scalar),
            ExprKind::Symbol(symbol) if let Some(literal) = self.symbol(*symbol).constant() => {
                self.outside.names.insert(self.symbol(*symbol).name.clone());
                return self.value(literal);
            }
            ExprKind::Symbol(symbol) if let Some(literal) = self.frame.literals.get(symbol) => literal.clone(),
            ExprKind::Symbol(_) | ExprKind::Dereference(_) | ExprKind::Member(..) | ExprKind::Literal(_) => {
                let place = self.place(expr)?;
                return self.read(&place, &expr.ty, at);
            }
            ExprKind::Address(object) => return self.place(object).map(Value::Pointer),
            ExprKind::Decay(array) => {
                return extend(self.place(array)?, Step::Index(Expr::index(0)), at).map(Value::Pointer);
            }
            ExprKind::Convert(_) if matches!(expr.ty.kind, TypeKind::Void) => {
                return self.effect(expr).map(|()| Value::Void);
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand)?;
                return self.convert(value, &expr.ty, at);
            }
            ExprKind::Unary(UnaryOp::Neg, operand) if scalar.is_signed() => {
                Expr::exact(BinaryOp::Sub, Expr::zero(scalar), self.number(operand)?)
            }
            ExprKind::Unary(op, operand) => Expr::unary(*op, self.number(operand)?),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = self.operands(left, right, at)?;
                arithmetic(*op, left, right)
            }
            ExprKind::Compare(op, left, right) => {
                let (left, right) = self.operands(left, right, at)?;
                Expr::compare(*op, left, right).cast(scalar)
            }
            ExprKind::Offset(op, pointer, count) => {
                let (place, count) = self.pair(pointer, count, at)?;
                let place = place.pointer(at)?;
                self.require_type(&place, &pointer.ty, at)?;
                return offset(place, *op, count.number(at)?, at).map(Value::Pointer);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                return self.conditional(condition, [then, otherwise], expr);
            }
            ExprKind::Assign(..) | ExprKind::Update { .. } => return self.assignment(expr, true),
            ExprKind::Sequence(statements, last) => {
                self.statements(statements)?;
                return last.as_ref().map_or(Ok(Value::Void), |last| self.value(last));
            }
            ExprKind::Call { name, symbol, arguments } => return self.call(name, *symbol, arguments, expr),
            ExprKind::SizeOf(operand) => match self.capture(|lifter| lifter.place(operand))? {
                (effects, Place::Object(object)) if effects.is_empty() => self.size_of(&object, at)?,
                _ => return refuse("this size is not known", at),
            },
            ExprKind::Opaque(reason, _) => return refuse(reason, at),
        }))
    }

    /// A compiler option can change the sign of `char`, so the site checks it where it matters.
    fn note_plain_char(&mut self, expr: &tree::Expr) {
        let is_character = || self.unit.text.output.tokens[expr.at.start].kind == Kind::Character;
        let signed = match (expr.ty.arithmetic(), expr.as_int()) {
            (Some(Arithmetic::Char { signed }), _) => signed,
            (_, Some(value)) if !(0..128).contains(&value) && is_character() => self.program.char_is_signed,
            _ => return,
        };
        self.outside.checks.insert(format!("(char)-1 {} 0", if signed { '<' } else { '>' }));
    }

    pub fn convert(&mut self, value: Value, to: &Type, at: Tokens) -> Result<Value> {
        match (value, &to.kind) {
            (Value::Number(number), TypeKind::Arithmetic(to)) => Ok(Value::Number(convert(number, to.scalar()))),
            (Value::Pointer(place), TypeKind::Pointer(to)) => self.convert_pointer(place, to, at).map(Value::Pointer),
            (Value::Pointer(Place::Object(object)), TypeKind::Arithmetic(Arithmetic::Bool)) => {
                self.is_not_null(&object, at).map(Value::Number)
            }
            (Value::Struct(place), _) if self.has_type(&place, to) => Ok(Value::Struct(place)),
            (_, TypeKind::Arithmetic(_) | TypeKind::Pointer(_)) => {
                refuse("it converts between a pointer and a number", at)
            }
            _ => unsupported_type(to, at),
        }
    }

    /// Emits the effects of operands that C may evaluate in any order, provided that the order does not matter.
    pub fn unsequenced(&mut self, operands: Vec<(Block, Value)>, at: Tokens) -> Result<Vec<Value>> {
        for (index, (writer, _)) in operands.iter().enumerate().filter(|(_, (effects, _))| !effects.is_empty()) {
            for (_, (effects, value)) in operands.iter().enumerate().filter(|(other, _)| *other != index) {
                let uses =
                    value.exprs().into_iter().map(|expr| Stmt::new(StmtKind::Assume(expr.clone()), Span::default()));
                if disturbs(writer, effects) || disturbs(writer, &uses.collect::<Block>()) {
                    return refuse("the result depends on the order in which operands are evaluated", at);
                }
            }
        }
        let (effects, values): (Vec<Block>, _) = operands.into_iter().unzip();
        self.block.extend(effects.into_iter().flatten());
        Ok(values)
    }

    fn both(&mut self, first: (Block, Value), second: (Block, Value), at: Tokens) -> Result<(Value, Value)> {
        let mut values = self.unsequenced(vec![first, second], at)?;
        Ok((values.remove(0), values.remove(0)))
    }

    fn pair(&mut self, left: &tree::Expr, right: &tree::Expr, at: Tokens) -> Result<(Value, Value)> {
        let (left, right) = (self.capture(|lifter| lifter.value(left))?, self.capture(|lifter| lifter.value(right))?);
        self.both(left, right, at)
    }

    /// Two numbers, or the positions of two pointers.
    fn operands(&mut self, left: &tree::Expr, right: &tree::Expr, at: Tokens) -> Result<(Expr, Expr)> {
        match self.pair(left, right, at)? {
            (Value::Pointer(a), Value::Pointer(b)) => {
                self.require_type(&a, &left.ty, at)?;
                self.require_type(&b, &left.ty, at)?;
                self.positions(a, b, at)
            }
            (a, b) => Ok((a.number(at)?, b.number(at)?)),
        }
    }

    fn conditional(&mut self, condition: &tree::Expr, arms: [&tree::Expr; 2], whole: &tree::Expr) -> Result<Value> {
        let (condition, at) = (self.truth(condition)?, whole.at);
        if let Some(known) = condition.as_int() {
            return self.value(arms[usize::from(known == 0)]);
        } else if whole.ty.scalar().is_none() {
            return self.choose(condition, arms, whole);
        }
        let ((mut then, a), (mut otherwise, b)) =
            (self.capture(|lifter| lifter.value(arms[0]))?, self.capture(|lifter| lifter.value(arms[1]))?);
        let (a, b) = (a.number(at)?, b.number(at)?);
        // Logical operators stay `Bool`, so that a condition is not a comparison of numbers.
        let is_truth = |expr: &Expr| {
            matches!(expr.as_int(), Some(0 | 1))
                || matches!(&expr.kind, uir::ExprKind::Cast { value, .. } if value.ty.scalar == Scalar::Bool)
        };
        let scalar = a.ty.scalar;
        let inner = if is_truth(&a) && is_truth(&b) { Scalar::Bool } else { scalar };
        let (a, b) = (convert(a, inner), convert(b, inner));
        let chosen = match (a.as_int(), b.as_int()) {
            _ if !then.is_empty() || !otherwise.is_empty() => {
                let result = self.declare("chosen", Expr::zero(inner), at);
                then.push(Stmt::new(StmtKind::Assign(result, a), self.span(at)));
                otherwise.push(Stmt::new(StmtKind::Assign(result, b), self.span(at)));
                self.emit(StmtKind::If(condition, then, otherwise), at);
                self.function.read(result)
            }
            (Some(1), Some(0)) => condition,
            (Some(0), Some(1)) => condition.negated(),
            _ => Expr::select(condition, a, b),
        };
        Ok(Value::Number(convert(chosen, scalar)))
    }

    fn assignment(&mut self, whole: &tree::Expr, is_used: bool) -> Result<Value> {
        let (target, source, update) = match &whole.kind {
            ExprKind::Update { op, target, value, within, postfix } => {
                (target, value, Some((*op, within.scalar(), *postfix)))
            }
            ExprKind::Assign(target, value) => (target, value, None),
            _ => return self.value(whole),
        };
        self.note_plain_char(target);
        let at = whole.at;
        let source = self.capture(|lifter| lifter.value(source))?;
        let (effects, place) = self.capture(|lifter| lifter.place(target))?;
        let old = update.map(|_| self.read(&place, &target.ty, target.at)).transpose()?;
        let (source, old) = self.both(source, (effects, old.unwrap_or(Value::Pointer(place.clone()))), at)?;
        if target.ty.pointee().is_some() {
            let (new, kept) = match update {
                Some((op, _, postfix)) => {
                    let old = old.pointer(at)?;
                    self.require_type(&old, &target.ty, at)?;
                    let kept = (postfix && is_used).then(|| self.freeze_pointer(old.clone(), at));
                    (offset(old, op, source.number(at)?, at)?, kept)
                }
                None => (source.pointer(at)?, None),
            };
            self.store_pointer(&place, new, at)?;
            return kept.map_or_else(|| self.load_pointer(&place, at), Ok).map(Value::Pointer);
        }
        if let Value::Struct(value) = source {
            let place = self.freeze_pointer(place, at);
            return self.copy(&place, &value, &target.ty, at).map(|()| Value::Struct(value));
        }
        let Some(scalar) = target.ty.scalar() else { return unsupported_type(&target.ty, at) };
        let (cell, mut new, mut result) = (self.cell(&place, target.at)?, source.number(at)?, None);
        if let Some((op, within, postfix)) = update {
            let old = old.number(at)?;
            result = (postfix && is_used).then(|| self.freeze("old", old.clone(), at));
            new = convert(arithmetic(op, convert(old, within), new), scalar);
        }
        match cell {
            Cell::Variable(var) => {
                self.emit(StmtKind::Assign(var, new), at);
                result.get_or_insert(self.function.read(var));
            }
            Cell::Element(access) => {
                if is_used && result.is_none() {
                    new = result.insert(self.freeze("stored", new, at)).clone();
                }
                self.emit(StmtKind::Store(access, new), at);
            }
        }
        Ok(result.map_or(Value::Void, Value::Number))
    }
}

pub fn unsupported_type<T>(ty: &Type, at: Tokens) -> Result<T> {
    match ty.dimensions().1.kind {
        TypeKind::Record(_) => {
            refuse("it declares or copies a union, or a struct with a member that is not supported", at)
        }
        TypeKind::Pointer(_) => refuse("it declares or fills an array of pointers", at),
        _ => refuse("it uses a bit-field, or a type other than C's integers and real numbers", at),
    }
}
