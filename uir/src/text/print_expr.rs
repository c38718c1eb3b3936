//! Prints expressions, with no more parentheses and suffixes than the parser needs.

use super::literal;
use super::print_stmt::Printer;
use super::spelling::{COMPARE, PREFIX, SELECT, precedence};
use crate::{Access, Call, Expr, ExprKind, Scalar, Span};
use itertools::Itertools;

impl Printer<'_> {
    pub fn expr(&self, expr: &Expr) -> String {
        self.operand(expr, SELECT, None)
    }

    /// Prints an expression in a place that expects the given type.
    pub fn expr_as(&self, expr: &Expr, expected: Scalar) -> String {
        self.operand(expr, SELECT, Some(expected))
    }

    pub fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).join(", ")
    }

    pub fn access(&self, access: &Access) -> String {
        let Access { buffer, index, mask, span } = access;
        format!("{}[{}{}]{}", self.buffer(*buffer), self.list(index), self.mask(mask), self.span("", *span))
    }

    pub fn span(&self, gap: &str, Span { start, end }: Span) -> String {
        if self.complete && (start, end) != (0, 0) { format!("{gap}@{start}:{end}") } else { String::new() }
    }

    fn mask(&self, mask: &Option<Box<Expr>>) -> String {
        mask.as_ref().map(|mask| format!(" if {}", self.expr(mask))).unwrap_or_default()
    }

    /// Two operands of one type, of which a number may lean on the other for it.
    fn pair(&self, left: &Expr, right: &Expr, floors: (u8, u8)) -> (String, String) {
        let lent = |other: &Expr| (!literal::is_number(other)).then_some(other.ty.scalar);
        (self.operand(left, floors.0, lent(right)), self.operand(right, floors.1, lent(left)))
    }

    fn infix(&self, left: &Expr, operator: &str, right: &Expr, level: u8) -> (String, u8) {
        let (left, right) = self.pair(left, right, (level, level + 1));
        (format!("{left} {operator} {right}"), level)
    }

    fn arguments(&self, left: &Expr, right: &Expr) -> String {
        let (left, right) = self.pair(left, right, (SELECT, SELECT));
        format!("{left}, {right}")
    }

    fn call(&self, Call { routine, args, mask, order }: &Call) -> String {
        let order = if order.is_empty() { String::new() } else { format!(" order {}", self.list(order)) };
        format!("{}({}{}{order})", routine.spelling(), self.list(args), self.mask(mask))
    }

    fn operand(&self, expr: &Expr, floor: u8, expected: Option<Scalar>) -> String {
        let (text, level) = self.bare(expr, expected);
        if level < floor { format!("({text})") } else { text }
    }

    /// The text, and the precedence of its outermost operator.
    fn bare(&self, expr: &Expr, expected: Option<Scalar>) -> (String, u8) {
        let mark = |exact: &bool| if *exact { "!" } else { "" };
        let text = match &expr.kind {
            ExprKind::Int(value) => literal::print_int(*value, expr.ty.scalar, expected),
            ExprKind::Float(bits) => literal::print_float(*bits, expr.ty.scalar, expected),
            ExprKind::LongDouble(digits) => format!("ld\"{digits}\""),
            ExprKind::Var(var) => self.variable(*var),
            // Without parentheses a minus sign would be part of the number.
            ExprKind::Unary(op, value) if literal::is_number(value) => format!("{op}({})", self.expr(value)),
            ExprKind::Unary(op, value) => format!("{op}{}", self.operand(value, PREFIX, None)),
            ExprKind::Binary { op, left, right, exact } => match precedence(*op) {
                Some(level) => return self.infix(left, &format!("{op}{}", mark(exact)), right, level),
                None => format!("{op}{}({})", mark(exact), self.arguments(left, right)),
            },
            ExprKind::Compare(op, left, right) => return self.infix(left, &op.to_string(), right, COMPARE),
            ExprKind::Cast { value, exact } => format!("{}{}({})", expr.ty.scalar, mark(exact), self.expr(value)),
            ExprKind::Select(condition, then, otherwise) => {
                let (then, otherwise) = self.pair(then, otherwise, (SELECT + 1, SELECT));
                return (format!("{} ? {then} : {otherwise}", self.operand(condition, SELECT + 1, None)), SELECT);
            }
            ExprKind::Load(access) => self.access(access),
            ExprKind::Bits(value) => format!("bits({})", self.expr(value)),
            ExprKind::Rank(mask) => format!("rank({})", self.expr(mask)),
            ExprKind::Readable(access) => format!("readable({})", self.access(access)),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Broadcast(value) => format!("broadcast({}, {})", self.expr(value), expr.ty.lanes),
            ExprKind::Ramp { base, stride } => format!("ramp({}, {})", self.arguments(base, stride), expr.ty.lanes),
            ExprKind::Lane(vector, lane) => format!("lane({}, {})", self.expr(vector), self.expr(lane)),
            ExprKind::Shuffle(a, b, picks) => {
                format!("shuffle({}, [{}])", self.arguments(a, b), picks.iter().join(", "))
            }
            ExprKind::Fold(op, vector) if expr.ty.is_vector() => {
                format!("fold({op}, {}, {})", self.expr(vector), expr.ty.lanes)
            }
            ExprKind::Fold(op, vector) => format!("fold({op}, {})", self.expr(vector)),
        };
        (text, PREFIX)
    }
}
