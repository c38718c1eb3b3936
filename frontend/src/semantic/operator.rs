//! Types C's operators, inserts their conversions and folds integer constants.

use lang_c::ast::{self, BinaryOperator as B, UnaryOperator as U};
use uir::{BinaryOp, CompareOp, UnaryOp};

use super::Checker;
use super::expr::opaque;
use super::tree::{Expr, ExprKind};
use super::types::{Arithmetic, Type, TypeKind};
use crate::text::Tokens;

impl Checker<'_> {
    pub fn unary(&mut self, unary: &ast::UnaryOperatorExpression, at: Tokens) -> Expr {
        let operator = &unary.operator.node;
        let operand = if *operator == U::Address { self.expr(&unary.operand) } else { self.value(&unary.operand) };
        let int = |value| Expr::int(value, Arithmetic::Int, at);
        let op = match operator {
            U::Address => {
                self.escape(&operand);
                let ty = operand.ty.clone().pointer();
                return Expr::new(ExprKind::Address(Box::new(operand)), ty, at);
            }
            U::Indirection => return self.dereference(operand, at),
            U::PreIncrement | U::PostIncrement => {
                return self.update(BinaryOp::Add, operand, int(1), *operator == U::PostIncrement, at);
            }
            U::PreDecrement | U::PostDecrement => {
                return self.update(BinaryOp::Sub, operand, int(1), *operator == U::PostDecrement, at);
            }
            U::Negate => return choose(operand, int(0), int(1), at),
            U::Plus => None,
            U::Minus => Some(UnaryOp::Neg),
            U::Complement => Some(UnaryOp::Not),
        };
        let Some(ty) = operand.ty.arithmetic().map(Arithmetic::promoted) else {
            return self.unsupported(vec![operand], at);
        };
        let operand = operand.converted(&ty.into());
        match (op, &operand.kind) {
            (None, _) => operand,
            (Some(UnaryOp::Neg), ExprKind::Int(value)) => Expr::int(-value, ty, at),
            (Some(UnaryOp::Not), ExprKind::Int(value)) => Expr::int(!value, ty, at),
            (Some(UnaryOp::Neg), ExprKind::Float(value)) => Expr::new(ExprKind::Float(-value), ty, at),
            (Some(op), _) => Expr::new(ExprKind::Unary(op, Box::new(operand)), ty, at),
        }
    }

    pub fn binary(&mut self, binary: &ast::BinaryOperatorExpression, at: Tokens) -> Expr {
        let (left, right) = (self.value(&binary.lhs), self.value(&binary.rhs));
        let int = |value| Expr::int(value, Arithmetic::Int, at);
        let truth = |value: Expr| value.converted(&Arithmetic::Bool.into()).converted(&Arithmetic::Int.into());
        let (op, assigns) = match &binary.operator.node {
            B::Index => {
                self.subscripted(&left);
                let pointer = self.arithmetic(BinaryOp::Add, left, right, at);
                return self.dereference(pointer, at);
            }
            B::Assign => {
                if let Some(symbol) = left.as_symbol() {
                    self.program.symbols[symbol].replaced = true;
                    self.program.symbols[symbol].changes.push(at.start);
                }
                let ty = left.ty.kind.clone();
                let right = right.converted(&left.ty);
                return Expr::new(ExprKind::Assign(Box::new(left), Box::new(right)), ty, at);
            }
            B::LogicalAnd => return choose(left, truth(right), int(0), at),
            B::LogicalOr => return choose(left, int(1), truth(right), at),
            B::Less => return self.compare(CompareOp::Lt, left, right, at),
            B::Greater => return self.compare(CompareOp::Gt, left, right, at),
            B::LessOrEqual => return self.compare(CompareOp::Le, left, right, at),
            B::GreaterOrEqual => return self.compare(CompareOp::Ge, left, right, at),
            B::Equals => return self.compare(CompareOp::Eq, left, right, at),
            B::NotEquals => return self.compare(CompareOp::Ne, left, right, at),
            each @ (B::Multiply | B::AssignMultiply) => (BinaryOp::Mul, *each != B::Multiply),
            each @ (B::Divide | B::AssignDivide) => (BinaryOp::Div, *each != B::Divide),
            each @ (B::Modulo | B::AssignModulo) => (BinaryOp::Rem, *each != B::Modulo),
            each @ (B::Plus | B::AssignPlus) => (BinaryOp::Add, *each != B::Plus),
            each @ (B::Minus | B::AssignMinus) => (BinaryOp::Sub, *each != B::Minus),
            each @ (B::ShiftLeft | B::AssignShiftLeft) => (BinaryOp::Shl, *each != B::ShiftLeft),
            each @ (B::ShiftRight | B::AssignShiftRight) => (BinaryOp::Shr, *each != B::ShiftRight),
            each @ (B::BitwiseAnd | B::AssignBitwiseAnd) => (BinaryOp::And, *each != B::BitwiseAnd),
            each @ (B::BitwiseXor | B::AssignBitwiseXor) => (BinaryOp::Xor, *each != B::BitwiseXor),
            each @ (B::BitwiseOr | B::AssignBitwiseOr) => (BinaryOp::Or, *each != B::BitwiseOr),
        };
        if assigns { self.update(op, left, right, false, at) } else { self.arithmetic(op, left, right, at) }
    }

    fn arithmetic(&self, op: BinaryOp, left: Expr, right: Expr, at: Tokens) -> Expr {
        use TypeKind::{Arithmetic as Number, Pointer};
        match (left.ty.kind.clone(), right.ty.kind.clone()) {
            (Number(a), Number(b)) => {
                let ty = operation_type(op, a, b);
                let (left, right) = (left.converted(&ty.into()), right.converted(&ty.into()));
                match left.as_int().zip(right.as_int()).and_then(|(a, b)| fold(op, a, b, ty)) {
                    Some(value) => Expr::int(value, ty, at),
                    None => Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, at),
                }
            }
            (ty @ Pointer(_), Number(_)) => Expr::new(ExprKind::Offset(op, Box::new(left), Box::new(right)), ty, at),
            (Number(_), Pointer(_)) => self.arithmetic(op, right, left, at),
            (Pointer(_), Pointer(_)) => {
                Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), Arithmetic::Long, at)
            }
            _ => self.unsupported(vec![left, right], at),
        }
    }

    fn update(&mut self, op: BinaryOp, target: Expr, value: Expr, postfix: bool, at: Tokens) -> Expr {
        if let Some(symbol) = target.as_symbol() {
            self.program.symbols[symbol].changes.push(at.start);
        }
        let (within, value) = match (&target.ty.kind, value.ty.arithmetic()) {
            (TypeKind::Arithmetic(a), Some(b)) => {
                (operation_type(op, *a, b), value.converted(&operation_type(op, *a, b).into()))
            }
            (TypeKind::Pointer(_), Some(b)) => (b, value),
            _ => return self.unsupported(vec![target, value], at),
        };
        let ty = target.ty.kind.clone();
        Expr::new(ExprKind::Update { op, target: Box::new(target), value: Box::new(value), within, postfix }, ty, at)
    }

    fn compare(&self, op: CompareOp, left: Expr, right: Expr, at: Tokens) -> Expr {
        let is_null = |expr: &Expr| {
            matches!(&expr.kind, ExprKind::Convert(zero) if zero.as_int() == Some(0)) || expr.as_int() == Some(0)
        };
        let (left, right) = match (&left.ty.kind, &right.ty.kind) {
            (TypeKind::Arithmetic(a), TypeKind::Arithmetic(b)) => {
                let ty = a.common(*b).into();
                (left.converted(&ty), right.converted(&ty))
            }
            (TypeKind::Pointer(_), _) if is_null(&right) => {
                let zero = Expr::int(0, Arithmetic::Int, at);
                return self.compare(op, left.converted(&Arithmetic::Bool.into()), zero, at);
            }
            (TypeKind::Pointer(_), TypeKind::Pointer(_)) => (left, right),
            _ => return self.unsupported(vec![left, right], at),
        };
        let Some(order) = left.as_int().zip(right.as_int()).map(|(a, b)| a.cmp(&b)) else {
            return Expr::new(ExprKind::Compare(op, Box::new(left), Box::new(right)), Arithmetic::Int, at);
        };
        let holds = match op {
            CompareOp::Eq => order.is_eq(),
            CompareOp::Ne => order.is_ne(),
            CompareOp::Lt => order.is_lt(),
            CompareOp::Le => order.is_le(),
            CompareOp::Gt => order.is_gt(),
            CompareOp::Ge => order.is_ge(),
        };
        Expr::int(holds.into(), Arithmetic::Int, at)
    }

    pub fn conditional(&mut self, conditional: &ast::ConditionalExpression, at: Tokens) -> Expr {
        let (condition, otherwise) = (self.value(&conditional.condition), self.value(&conditional.else_expression));
        let then = match self.output.at(self.at(conditional.then_expression.span).start) {
            "?" if condition.has_effects() || condition.at.range().any(|index| self.output.at(index) == "?") => {
                return opaque("`?:` without a middle operand has side effects", vec![condition, otherwise], at);
            }
            "?" => condition.clone(),
            _ => self.value(&conditional.then_expression),
        };
        let ty = match (&then.ty.kind, &otherwise.ty.kind) {
            (TypeKind::Arithmetic(a), TypeKind::Arithmetic(b)) => a.common(*b).into(),
            (TypeKind::Void, _) | (_, TypeKind::Void) => TypeKind::Void.into(),
            _ if then.ty.same_shape(&otherwise.ty) => then.ty.kind.clone().into(),
            _ => return self.unsupported(vec![condition, then, otherwise], at),
        };
        choose(condition, then.converted(&ty), otherwise.converted(&ty), at)
    }
}

impl Expr {
    /// The expression as if assigned to the type. An integer constant stays one.
    pub fn converted(self, to: &Type) -> Self {
        let at = self.at;
        match (&self.kind, to.arithmetic()) {
            _ if self.ty.same_shape(to) => self,
            (ExprKind::Int(value), Some(to)) if !to.scalar().is_float() => Self::int(*value, to, at),
            _ => Self::new(ExprKind::Convert(Box::new(self)), to.kind.clone(), at),
        }
    }
}

/// `condition ? then : otherwise`, on arms of one type.
fn choose(condition: Expr, then: Expr, otherwise: Expr, at: Tokens) -> Expr {
    match (condition.as_int(), then.as_int(), otherwise.as_int()) {
        (Some(0), _, Some(_)) if !then.has_effects() => otherwise,
        (Some(value), Some(_), _) if value != 0 && !otherwise.has_effects() => then,
        _ => {
            let ty = then.ty.kind.clone();
            Expr::new(ExprKind::Conditional(Box::new(condition), Box::new(then), Box::new(otherwise)), ty, at)
        }
    }
}

fn operation_type(op: BinaryOp, left: Arithmetic, right: Arithmetic) -> Arithmetic {
    if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { left.promoted() } else { left.common(right) }
}

fn fold(op: BinaryOp, a: i128, b: i128, ty: Arithmetic) -> Option<i128> {
    let count = u32::try_from(b).ok().filter(|&count| count < 8 * ty.scalar().bytes());
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Sub => Some(a - b),
        BinaryOp::Mul => Some(a.wrapping_mul(b)),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => Some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::Shl => Some(a << count?),
        BinaryOp::Shr => Some(a >> count?),
        BinaryOp::FloorDiv | BinaryOp::Min | BinaryOp::Max => None,
    }
}
