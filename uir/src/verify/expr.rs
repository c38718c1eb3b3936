//! The typing rules of expressions.

use super::{Checked, Entity, Verifier, require, well_formed};
use crate::{Access, BinaryOp, Call, Expr, ExprKind, Scalar, Type, UnaryOp};
use logos::Logos;

impl Verifier<'_> {
    /// Checks an expression that must have the given type.
    pub(super) fn expect(&mut self, expr: &Expr, ty: impl Into<Type>, role: &str) -> Checked {
        let (found, ty) = (self.expr(expr)?, ty.into());
        require!(found == ty, "{role} has type {found}, not {ty}");
        Ok(())
    }

    fn expr(&mut self, expr: &Expr) -> Checked<Type> {
        well_formed(expr.ty)?;
        require!(!(self.place.in_vector && expr.ty.is_vector()), "a vector loop holds a value of type {}", expr.ty);
        let derived = self.derive(expr)?;
        require!(derived == expr.ty, "an expression of type {derived} is marked as {}", expr.ty);
        Ok(derived)
    }

    /// The type that the operands give an expression.
    fn derive(&mut self, expr: &Expr) -> Checked<Type> {
        let Type { scalar, lanes } = expr.ty;
        Ok(match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::LongDouble(_) => {
                require!(is_value_of(&expr.kind, scalar), "a constant is not a value of type {scalar}");
                scalar.into()
            }
            ExprKind::Var(var) => {
                self.find(Entity::Variable(*var))?;
                self.function[*var].ty
            }
            ExprKind::Unary(op, value) => {
                let fits = if *op == UnaryOp::Neg { scalar != Scalar::Bool } else { !scalar.is_float() };
                require!(fits, "`{op}` does not take {scalar}");
                self.expr(value)?
            }
            ExprKind::Binary { op, left, right, .. } => {
                require!(takes(*op, scalar), "`{op}` does not take {scalar}");
                self.pair(left, right)?
            }
            ExprKind::Compare(_, left, right) => self.pair(left, right)?.with_scalar(Scalar::Bool),
            ExprKind::Cast { value, .. } => self.expr(value)?.with_scalar(scalar),
            ExprKind::Select(condition, then, otherwise) => {
                let lanes = if condition.ty.is_vector() { lanes } else { 1 };
                self.expect(condition, Type { scalar: Scalar::Bool, lanes }, "a condition")?;
                self.pair(then, otherwise)?
            }
            ExprKind::Load(access) => self.access(access)?,
            ExprKind::Bits(value) => {
                let from = self.expr(value)?;
                require!(from.scalar.counterpart() == Some(scalar), "the bits of {from} are not a {scalar}");
                from.with_scalar(scalar)
            }
            ExprKind::Rank(mask) => {
                self.expect(mask, Type { scalar: Scalar::Bool, lanes }, "the operand of a rank")?;
                vector(expr.ty.with_scalar(Scalar::I32))?
            }
            ExprKind::Readable(access) => {
                require!(access.mask.is_none(), "a test for readable lanes has a mask");
                vector(self.access(access)?).map(|_| Scalar::Bool.into())?
            }
            ExprKind::Call(call) => self.call(call, expr.ty)?,
            ExprKind::Broadcast(value) => {
                self.expect(value, scalar, "the operand of a broadcast")?;
                vector(expr.ty)?
            }
            ExprKind::Ramp { base, stride } => {
                require!(scalar.is_integer(), "a ramp does not take {scalar}");
                self.expect(base, scalar, "the base of a ramp")?;
                self.expect(stride, scalar, "the stride of a ramp")?;
                vector(expr.ty)?
            }
            ExprKind::Lane(value, lane) => {
                let ty = vector(self.expr(value)?)?;
                self.expect(lane, Scalar::I64, "a lane number")?;
                let lane = lane.as_int().unwrap_or(0);
                require!((0..ty.lanes.into()).contains(&lane), "{ty} has no lane {lane}");
                ty.with_lanes(1)
            }
            ExprKind::Shuffle(a, b, picks) => {
                require!(picks.len() == lanes as usize, "a shuffle of {lanes} lanes has {} picks", picks.len());
                let from = vector(self.pair(a, b)?)?;
                require!(picks.iter().all(|&pick| pick < 2 * from.lanes), "a shuffle picks a lane that does not exist");
                vector(from.with_lanes(lanes))?
            }
            ExprKind::Fold(op, value) => {
                reducible(*op, scalar)?;
                let from = vector(self.expr(value)?)?;
                require!(
                    lanes == 1 || (lanes < from.lanes && scalar.is_integer()),
                    "{from} does not fold to {lanes} lanes"
                );
                from.with_lanes(lanes)
            }
        })
    }

    fn pair(&mut self, left: &Expr, right: &Expr) -> Checked<Type> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        require!(left == right, "the operands have different types, {left} and {right}");
        Ok(left)
    }

    /// Checks an access, and gives the type of what it loads or stores.
    pub(super) fn access(&mut self, access: &Access) -> Checked<Type> {
        let buffer = self.buffer(access.buffer, access.index.len())?;
        require!(buffer.held.is_none(), "the held buffer {:?} is accessed", buffer.name);
        let lanes = access.index.iter().map(|subscript| subscript.ty.lanes).max().unwrap_or(1);
        for subscript in &access.index {
            let scalar = if subscript.ty.scalar == Scalar::I32 { Scalar::I32 } else { Scalar::I64 };
            let ty = if subscript.ty.is_vector() { Type { scalar, lanes } } else { Scalar::I64.into() };
            self.expect(subscript, ty, "a subscript")?;
        }
        self.mask(&access.mask, lanes)?;
        Ok(Type { scalar: buffer.element, lanes })
    }

    fn mask(&mut self, mask: &Option<Box<Expr>>, lanes: u32) -> Checked {
        let Some(mask) = mask else { return Ok(()) };
        require!(lanes > 1, "a scalar operation has a mask");
        self.expect(mask, Type { scalar: Scalar::Bool, lanes }, "a mask")
    }

    fn call(&mut self, Call { routine, args, mask, order }: &Call, ty: Type) -> Checked<Type> {
        let name = routine.name;
        require!(ty.scalar.is_float(), "`{name}` does not take {ty}");
        require!(args.len() == routine.arity, "`{name}` takes {} arguments, not {}", routine.arity, args.len());
        args.iter().try_for_each(|arg| self.expect(arg, ty, "an argument"))?;
        self.mask(mask, ty.lanes)?;
        for place in order {
            let lanes = if place.ty.is_vector() { ty.lanes } else { 1 };
            self.expect(place, Type { scalar: Scalar::I64, lanes }, "the order of a call")?;
            require!(*self.order.get_or_insert(order.len()) == order.len(), "the orders of two calls differ in length");
        }
        Ok(ty)
    }
}

fn vector(ty: Type) -> Checked<Type> {
    require!(ty.is_vector(), "an operation on lanes has the scalar type {ty}");
    Ok(ty)
}

fn takes(op: BinaryOp, scalar: Scalar) -> bool {
    match op {
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => scalar != Scalar::Bool,
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !scalar.is_float(),
        _ => scalar.is_integer(),
    }
}

pub(super) fn reducible(op: BinaryOp, scalar: Scalar) -> Checked {
    let is_associative = !scalar.is_float() && takes(op, scalar) && op.identity(scalar).is_some();
    require!(is_associative, "`{op}` cannot reduce values of type {scalar}");
    Ok(())
}

#[derive(Logos)]
enum FloatingConstant {
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")]
    #[regex(r"0[xX]([0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)[pP][+-]?[0-9]+")]
    Digits,
}

fn is_value_of(constant: &ExprKind, scalar: Scalar) -> bool {
    match (constant, scalar) {
        (&ExprKind::Int(value), _) => !scalar.is_float() && scalar.wrap(value) == value,
        (ExprKind::Float(_), Scalar::F64) => true,
        (&ExprKind::Float(bits), Scalar::F32) => {
            let value = f64::from_bits(bits);
            value.is_nan() || f64::from(value as f32) == value
        }
        // The back end copies these digits into C.
        (ExprKind::LongDouble(digits), Scalar::LongDouble) => {
            let mut lexer = FloatingConstant::lexer(digits);
            matches!(lexer.next(), Some(Ok(_))) && lexer.remainder().is_empty()
        }
        _ => false,
    }
}
