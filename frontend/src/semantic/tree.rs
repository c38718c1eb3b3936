//! The typed tree: C with its names resolved, its conversions explicit and its integer constants folded.

use std::sync::Arc;

use uir::{BinaryOp, CompareOp, UnaryOp};

use super::types::{Arithmetic, Type};
use crate::text::{Name, Tokens};

pub type SymbolId = usize;

/// The values that an initializer gives, each with the numbers of the members and elements that lead to its place.
pub type Initializer = Vec<(Vec<usize>, Expr)>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub at: Tokens,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i128),
    Float(f64),
    LongDouble(String),
    Symbol(SymbolId),
    Dereference(Box<Expr>),
    Address(Box<Expr>),
    /// A pointer to the first element of an array.
    Decay(Box<Expr>),
    /// A field of a record, by their indexes.
    Member(Box<Expr>, usize, usize),
    Convert(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// On arithmetic operands, or `Sub` on two pointers.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A pointer with an integer added or subtracted.
    Offset(BinaryOp, Box<Expr>, Box<Expr>),
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    /// Also `&&`, `||` and `!`.
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// Compound assignment, `++` and `--`. An arithmetic target is combined with the value in the type `within`.
    Update {
        op: BinaryOp,
        target: Box<Expr>,
        value: Box<Expr>,
        within: Arithmetic,
        postfix: bool,
    },
    /// Statements and then a value: the comma operator and statement expressions.
    Sequence(Vec<Stmt>, Option<Box<Expr>>),
    /// The arguments are not converted yet. A function that the compiler has built in has no symbol.
    Call {
        name: Name,
        symbol: Option<SymbolId>,
        arguments: Vec<Expr>,
    },
    /// A compound literal.
    Literal(Initializer),
    /// A size that only the C compiler or the running program knows.
    SizeOf(Box<Expr>),
    /// What cannot be lifted, with the reason and the operands that it may evaluate.
    Opaque(String, Vec<Expr>),
}

impl Expr {
    pub fn new(kind: ExprKind, ty: impl Into<Type>, at: Tokens) -> Self {
        Self { kind, ty: ty.into(), at }
    }

    pub fn int(value: i128, ty: Arithmetic, at: Tokens) -> Self {
        let value = if ty == Arithmetic::Bool { i128::from(value != 0) } else { ty.scalar().wrap(value) };
        Self::new(ExprKind::Int(value), ty, at)
    }

    pub fn as_int(&self) -> Option<i128> {
        match self.kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Convert(operand) => operand.is_literal(),
            kind => matches!(kind, ExprKind::Int(_) | ExprKind::Float(_)),
        }
    }

    pub fn as_symbol(&self) -> Option<SymbolId> {
        match self.kind {
            ExprKind::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// The variable that an lvalue is, or is a member or an element of.
    pub fn variable(&self) -> Option<SymbolId> {
        match &self.kind {
            ExprKind::Member(whole, ..) => whole.variable(),
            ExprKind::Dereference(pointer) => match &pointer.kind {
                ExprKind::Offset(_, start, _) => start.decayed()?.variable(),
                _ => None,
            },
            _ => self.as_symbol(),
        }
    }

    pub fn decayed(&self) -> Option<&Expr> {
        if let ExprKind::Decay(array) = &self.kind { Some(array) } else { None }
    }

    /// The direct operands, apart from statements.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Float(_) | LongDouble(_) | Symbol(_) => vec![],
            Dereference(a) | Address(a) | Decay(a) | Member(a, ..) | Convert(a) | Unary(_, a) | SizeOf(a) => vec![a],
            Binary(_, a, b) | Offset(_, a, b) | Compare(_, a, b) | Assign(a, b) => vec![a, b],
            Update { target, value, .. } => vec![target, value],
            Conditional(a, b, c) => vec![a, b, c],
            Literal(values) => values.iter().map(|each| &each.1).collect(),
            Sequence(_, value) => value.as_deref().into_iter().collect(),
            Call { arguments: all, .. } | Opaque(_, all) => all.iter().collect(),
        }
    }

    /// Whether evaluating it may change anything.
    pub fn has_effects(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Assign(..) | Update { .. } | Sequence(..) | Call { .. } | Opaque(..))
            || self.operands().into_iter().any(Self::has_effects)
    }
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub at: Tokens,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Expr(Expr),
    Declare(SymbolId, Option<Initializer>),
    Block(Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Arc<Loop>),
    Switch(Expr, Vec<Stmt>),
    /// The least and greatest value, or none for `default`. Like a label, it marks the statement after it.
    Case(Option<Box<(Expr, Expr)>>),
    Label(Name),
    Goto(Name),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Debug)]
pub struct Loop {
    pub at: Tokens,
    pub init: Vec<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
    /// False for `do`.
    pub tests_first: bool,
    /// Pointer variables that are always dereferenced on the way to the loop.
    pub dereferenced: Vec<SymbolId>,
}
