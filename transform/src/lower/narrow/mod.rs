//! Undoes C's integer promotions in vector loops, so that narrow data gets more lanes. A value can be narrow because
//! of its range, or because only its low bits are used. The widest value sets the lanes, so a loop is narrowed as a
//! whole or not at all.

mod clamps;
mod ranges;

use std::collections::{BTreeMap, BTreeSet};

use uir::{Access, Axis, BinaryOp, Block, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use super::vectorize::{Variance, recurrent};
use ranges::{Range, Ranges, hull};

/// The signed and the unsigned type of each width that is tried.
const WIDTHS: [[Scalar; 2]; 3] = [[Scalar::I8, Scalar::U8], [Scalar::I16, Scalar::U16], [Scalar::I32, Scalar::U32]];

pub fn run(function: &mut Function) {
    super::each_loop(function, &mut |writer, mut each, _, out| {
        if let Axis::Vector { .. } = each.axis {
            narrow(writer.function, &mut each);
        }
        out.push(writer.stmt(StmtKind::For(each)));
    });
}

fn narrow(function: &mut Function, each: &mut For) {
    // Carried variables are recognised by their form.
    if !recurrent(&each.body).is_empty() {
        return;
    }
    clamps::run(&mut each.body);
    let (ranges, variance) = (Ranges::of(&each.body), Variance::of(&each.body, [each.var]));
    let mut declared = BTreeSet::new();
    uir::each_stmt(&each.body, &mut |stmt| {
        declared.extend(stmt.target().filter(|_| matches!(stmt.kind, StmtKind::Let(..))));
    });
    for types in WIDTHS {
        let known = function.variables.len();
        let is_wide = |scalar: Scalar| scalar.is_integer() && scalar.bytes() > types[1].bytes();
        let mut held = BTreeMap::new();
        for &var in &declared {
            if variance.variable(var) && is_wide(function[var].ty.scalar) {
                held.insert(var, function.add_variable(function[var].name.clone(), types[1]));
            }
        }
        let declared = Usage::of(&each.body).declared;
        let narrower = Narrower { ranges: &ranges, variance: &variance, counter: each.var, declared, types, held };
        match narrower.block(&each.body) {
            Some(body) => return each.body = body,
            None => function.variables.truncate(known),
        }
    }
}

/// Each method gives `None` if something that differs between lanes would stay wide.
struct Narrower<'a> {
    ranges: &'a Ranges,
    variance: &'a Variance,
    counter: VarId,
    declared: BTreeSet<VarId>,
    types: [Scalar; 2],
    /// For each wide variable, the one that holds its low bits.
    held: BTreeMap<VarId, VarId>,
}

impl Narrower<'_> {
    fn bytes(&self) -> u32 {
        self.types[1].bytes()
    }

    fn is_wide(&self, expr: &Expr) -> bool {
        expr.ty.scalar.bytes() > self.bytes()
    }

    fn fitting(&self, range: Range) -> Option<Scalar> {
        self.types.into_iter().find(|scalar| scalar.range().0 <= range.0 && range.1 <= scalar.range().1)
    }

    fn block(&self, block: &[Stmt]) -> Option<Block> {
        let mut out = Block::new();
        for stmt in block {
            out.extend(self.stmt(stmt)?.into_iter().map(|kind| Stmt::new(kind, stmt.span)));
        }
        Some(out)
    }

    fn stmt(&self, stmt: &Stmt) -> Option<Vec<StmtKind>> {
        let held = stmt.target().and_then(|var| self.held.get(&var).copied());
        let low = |value: &Expr| self.low(value, 8 * self.bytes());
        let kind = match (&stmt.kind, held) {
            (StmtKind::Let(_, value), Some(held)) => StmtKind::Let(held, low(value)?),
            (StmtKind::Assign(_, value), Some(held)) => StmtKind::Assign(held, low(value)?),
            (StmtKind::Reduce(var, op, value), Some(held)) => {
                StmtKind::Assign(held, low(&Expr::binary(*op, Expr::var(*var, value.ty), value.clone()))?)
            }
            (StmtKind::Reduce(var, BinaryOp::Add, value), _) if self.is_wide(value) && !self.declared.contains(var) => {
                let add = |term| StmtKind::Reduce(*var, BinaryOp::Add, term);
                return Some(self.terms(value)?.into_iter().map(add).collect());
            }
            (StmtKind::Assign(var, value), _) if !self.declared.contains(var) && self.is_from_counter(value) => {
                stmt.kind.clone()
            }
            (StmtKind::Store(access, value), _) => StmtKind::Store(self.access(access)?, self.same(value)?),
            _ => {
                let mut copy = stmt.clone();
                for expr in copy.exprs_mut() {
                    *expr = if let StmtKind::For(_) = stmt.kind { self.restored(expr) } else { self.same(expr) }?;
                }
                for block in copy.blocks_mut() {
                    *block = self.block(block)?;
                }
                copy.kind
            }
        };
        Some(vec![kind])
    }

    /// The terms of a wide sum, each a narrow value or a product of two, which the vectorizer widens as it adds them.
    fn terms(&self, value: &Expr) -> Option<Vec<Expr>> {
        let scalar = value.ty.scalar;
        let term_type = self.types[usize::from(self.bytes() == 1)];
        let widened = |term: &Expr| Some(self.exactly(term, term_type)?.cast(scalar));
        let product = match &value.kind {
            _ if !self.variance.expr(value) => return Some(vec![value.clone()]),
            ExprKind::Binary { op: BinaryOp::Add, left, right, .. } if widened(value).is_none() => {
                return Some([self.terms(left)?, self.terms(right)?].concat());
            }
            ExprKind::Cast { value: inner, .. } if matches!(inner.ty.scalar, Scalar::I32 | Scalar::U32) => inner,
            _ => value,
        };
        let term = match &product.kind {
            ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } if term_type == Scalar::I16 => {
                Expr::binary(BinaryOp::Mul, widened(left)?, widened(right)?)
            }
            _ => widened(value)?,
        };
        Some(vec![term])
    }

    /// Whether only the counter makes it differ between lanes. The vectorizer needs no wide lanes for that.
    fn is_from_counter(&self, expr: &Expr) -> bool {
        let is_data = |part: &Expr| match part.kind {
            ExprKind::Var(var) => var != self.counter && self.variance.variable(var),
            _ => part.is_guarded() && self.variance.expr(part),
        };
        !expr.any(&is_data)
    }

    fn access(&self, access: &Access) -> Option<Access> {
        let index = access.index.iter().map(|subscript| self.restored(subscript)).collect::<Option<_>>()?;
        Some(Access { index, ..access.clone() })
    }

    /// A subscript or a bound as it is, but for the variables that it reads.
    fn restored(&self, expr: &Expr) -> Option<Expr> {
        if self.is_from_counter(expr) {
            return Some(expr.clone());
        }
        if expr.as_var().is_some() {
            return Some(self.whole(expr).filter(|_| self.bytes() >= 4)?.cast(expr.ty.scalar));
        }
        let mut copy = (self.bytes() >= 4 && !expr.ty.is_vector()).then(|| expr.clone())?;
        for operand in copy.operands_mut() {
            *operand = if self.is_wide(operand) { self.restored(operand) } else { self.same(operand) }?;
        }
        Some(copy)
    }

    /// The same value in the same type.
    fn same(&self, expr: &Expr) -> Option<Expr> {
        let (mut copy, scalar) = (expr.clone(), expr.ty.scalar);
        let is_wide_integer = |operand: &Expr| operand.ty.scalar.is_integer() && self.is_wide(operand);
        match &mut copy.kind {
            _ if !self.variance.expr(expr) => {}
            _ if self.is_wide(expr) => return None,
            ExprKind::Compare(..) | ExprKind::Cast { .. } if !scalar.is_float() && self.is_from_counter(expr) => {}
            ExprKind::Compare(op, left, right) if is_wide_integer(left) => {
                let [left, right] = self.pair(left, right)?;
                return Some(Expr::compare(*op, left, right));
            }
            ExprKind::Cast { value, .. } if is_wide_integer(value) => {
                let value = if scalar.is_integer() { self.low(value, 8 * scalar.bytes()) } else { self.whole(value) };
                return Some(value?.cast(scalar).simplified());
            }
            ExprKind::Load(access) => *access = self.access(access)?,
            ExprKind::Call(call) => call.args = call.args.iter().map(|arg| self.same(arg)).collect::<Option<_>>()?,
            _ => {
                for operand in copy.operands_mut() {
                    *operand = self.same(operand)?;
                }
            }
        }
        Some(copy)
    }

    /// An integer's value in a narrow type, if its range allows that.
    fn exactly(&self, expr: &Expr, scalar: Scalar) -> Option<Expr> {
        let (least, greatest) = self.ranges.range(expr);
        let fits = scalar.range().0 <= least && greatest <= scalar.range().1;
        fits.then(|| Some(self.low(expr, 8 * self.bytes())?.cast(scalar).simplified()))?
    }

    fn whole(&self, expr: &Expr) -> Option<Expr> {
        self.exactly(expr, self.fitting(self.ranges.range(expr))?)
    }

    /// Two integers' values in one narrow type.
    fn pair(&self, left: &Expr, right: &Expr) -> Option<[Expr; 2]> {
        let scalar = self.fitting(hull(self.ranges.range(left), self.ranges.range(right)))?;
        Some([self.exactly(left, scalar)?, self.exactly(right, scalar)?])
    }

    /// An unsigned narrow value that agrees with an integer in its lowest `bits`.
    fn low(&self, expr: &Expr, bits: u32) -> Option<Expr> {
        let value = match &expr.kind {
            _ if !self.is_wide(expr) || !self.variance.expr(expr) => self.same(expr)?,
            ExprKind::Var(var) => self.held.get(var).map_or(expr.clone(), |held| Expr::var(*held, self.types[1])),
            ExprKind::Cast { value, .. } if !value.ty.scalar.is_float() => self.low(value, bits)?,
            ExprKind::Unary(op, value) => Expr::unary(*op, self.low(value, bits)?),
            ExprKind::Select(condition, then, otherwise) => {
                Expr::select(self.same(condition)?, self.low(then, bits)?, self.low(otherwise, bits)?)
            }
            ExprKind::Binary { op, left, right, .. } => match expr.absolute_of().map(|inner| &inner.kind) {
                Some(ExprKind::Binary { op: BinaryOp::Sub, left, right, .. }) if self.pair(left, right).is_some() => {
                    let [a, b] = self.pair(left, right)?;
                    let [larger, smaller] =
                        [BinaryOp::Max, BinaryOp::Min].map(|op| Expr::binary(op, a.clone(), b.clone()));
                    let is_signed = expr.ty.scalar.is_signed();
                    is_signed.then(|| Expr::binary(BinaryOp::Sub, larger, smaller))?
                }
                _ => self.binary(*op, left, right, bits)?,
            },
            _ => return None,
        };
        Some(value.cast(self.types[1]))
    }

    /// No instruction multiplies bytes, and none divides.
    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr, bits: u32) -> Option<Expr> {
        let width = 8 * self.bytes();
        let constant = right.as_int().filter(|constant| *constant > 0);
        let count = constant.filter(|count| *count < width.into()).map(|count| count as u32);
        let [left, right] = match op {
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem if width == 8 => return None,
            BinaryOp::And if constant.is_some() => {
                [self.low(left, bits.min(constant?.ilog2() + 1))?, self.low(right, bits)?]
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                [self.low(left, bits)?, self.low(right, bits)?]
            }
            BinaryOp::Shl => [self.low(left, bits)?, Expr::int(count?.into(), self.types[1])],
            BinaryOp::Shr if count? + bits <= width => [self.low(left, count? + bits)?, self.low(right, width)?],
            BinaryOp::Shr | BinaryOp::Min | BinaryOp::Max => self.pair(left, right)?,
            BinaryOp::Div | BinaryOp::Rem if constant.is_some() => self.pair(left, right)?,
            _ => return None,
        };
        Some(Expr::binary(op, left, right))
    }
}
