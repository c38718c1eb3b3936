//! Has isl generate the loops of a nest, and fills them with UIR.

use std::collections::BTreeSet;

use dependence::{Model, Result};
use isl::{Ast, AstExpr, Schedule, Set};
use uir::{Axis, BinaryOp, Block, Expr, For, Scalar, Span, Stmt, StmtKind, Usage};

use super::{Level, Node, Placed};
use crate::schedule::Role;

enum Mark<'a> {
    Loop(usize, &'a Level),
    Declare(&'a Block),
}

#[derive(Default)]
struct Tables<'a, 'c> {
    statements: Vec<&'a Placed<'c>>,
    marks: Vec<Mark<'a>>,
}

impl<'a, 'c> Tables<'a, 'c> {
    fn schedule(&mut self, node: &'a Node<'c>, depth: usize) -> Option<Schedule<'c>> {
        let first = self.statements.len();
        let (schedule, mark) = match node {
            Node::Statement(placed) => {
                self.statements.push(placed);
                return Some(Schedule::statement(first, &placed.domain));
            }
            Node::Sequence(children) => {
                return children.iter().filter_map(|child| self.schedule(child, depth)).reduce(|a, b| a.then(&b));
            }
            Node::Declare(declarations, child) => (self.schedule(child, depth)?, Mark::Declare(declarations)),
            Node::Loop(level, child) => {
                let inner = self.schedule(child, depth + 1)?;
                let below: Vec<_> =
                    self.statements.iter().map(|placed| placed.domain.clone()).enumerate().skip(first).collect();
                (inner.looped(depth, &below), Mark::Loop(depth, level))
            }
        };
        self.marks.push(mark);
        Some(schedule.marked(self.marks.len() - 1))
    }
}

pub fn run<'c>(model: &mut Model<'c>, node: &Node<'c>) -> Result<Block> {
    let mut tables = Tables::default();
    let Some(schedule) = tables.schedule(node, 0) else { return Ok(Block::new()) };
    let ast = schedule.generate(&Set::universe(model.context, 0).parameters())?;
    let mut emitter =
        Emitter { model, tables: &tables, levels: Vec::new(), iterators: Vec::new(), declared: BTreeSet::new() };
    emitter.block(&ast)
}

struct Emitter<'a, 'c> {
    model: &'a mut Model<'c>,
    tables: &'a Tables<'a, 'c>,
    /// By depth: the band being generated, and its iterator with a bound on the magnitude, where it has a loop.
    levels: Vec<&'a Level>,
    iterators: Vec<Option<(Expr, f64)>>,
    /// The marks of the declarations emitted so far.
    declared: BTreeSet<usize>,
}

impl Emitter<'_, '_> {
    fn block(&mut self, ast: &Ast) -> Result<Block> {
        let stmt = |kind| vec![Stmt::new(kind, Span::default())];
        Ok(match ast {
            Ast::Block(children) => {
                children.iter().map(|child| self.block(child)).collect::<Result<Vec<_>>>()?.concat()
            }
            Ast::If(condition, then, otherwise) => {
                let otherwise =
                    otherwise.as_ref().map(|otherwise| self.block(otherwise)).transpose()?.unwrap_or_default();
                stmt(StmtKind::If(self.model.condition(condition, &self.iterators)?, self.block(then)?, otherwise))
            }
            Ast::For { depth, first, last, step, body } => vec![self.counted(*depth, [first, last], *step, body)?],
            Ast::Mark(number, child) => match self.tables.marks[*number] {
                Mark::Loop(depth, level) => {
                    self.levels.truncate(depth);
                    self.levels.push(level);
                    self.block(child)?
                }
                // Two copies of a scope could each hold part of one iteration.
                Mark::Declare(_) if !self.declared.insert(*number) => return Err(isl::Error::Invalid.into()),
                Mark::Declare(declarations) => [declarations.clone(), self.block(child)?].concat(),
            },
            Ast::Statement(number, values) => {
                let placed = self.tables.statements[*number];
                let values = values
                    .iter()
                    .map(|value| Ok(self.model.integer(value, &self.iterators)?.0))
                    .collect::<Result<Vec<_>>>()?;
                let mut body = placed.body.clone();
                uir::rewrite_exprs(&mut body, &mut |expr| {
                    if let Some(position) = placed.counters.iter().position(|counter| Some(*counter) == expr.as_var()) {
                        *expr = values[position].clone();
                    }
                });
                uir::refresh(&mut self.model.function, &mut body);
                body
            }
        })
    }

    fn counted(&mut self, depth: usize, bounds: [&AstExpr; 2], step: i64, body: &Ast) -> Result<Stmt> {
        let level = *self.levels.get(depth).ok_or(isl::Error::Invalid)?;
        let ((start, low), (last, high)) =
            (self.model.integer(bounds[0], &self.iterators)?, self.model.integer(bounds[1], &self.iterators)?);
        let var = self.model.function.copy_variable(level.var);
        self.iterators.resize(depth, None);
        self.iterators.push(Some((self.model.function.read(var), low.max(high))));
        let body = self.block(body)?;
        self.iterators.truncate(depth);
        let axis = match level.role {
            Role::Loop => Axis::Loop,
            Role::Thread => Axis::Thread { work: Expr::zero(Scalar::F64) },
            Role::Unroll(rows) => Axis::Unroll(rows),
            Role::Vector { limit } => Axis::Vector { limit },
        };
        Ok(unswitch(For { var, start, end: successor(last), step, axis, body, source: level.source }, level.span))
    }
}

/// `last + 1`, folded into isl's own constants.
fn successor(last: Expr) -> Expr {
    match last.kind {
        uir::ExprKind::Binary { op: op @ (BinaryOp::Min | BinaryOp::Max), left, right, .. } => {
            Expr::binary(op, successor(*left), successor(*right))
        }
        uir::ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right, .. }
            if right.as_int().is_some() =>
        {
            Expr::exact(op, *left, Expr::exact(op, *right, Expr::index(1))).simplified()
        }
        _ => Expr::exact(BinaryOp::Add, last, Expr::index(1)).simplified(),
    }
}

/// Moves a test that is the whole of a loop's body, and that the loop cannot change, outside it.
fn unswitch(mut each: For, span: Span) -> Stmt {
    if let [Stmt { kind: StmtKind::If(condition, then, otherwise), .. }] = &each.body[..] {
        let changed = Usage::of(then).changed;
        let varies = |expr: &Expr| {
            expr.is_guarded() || expr.as_var().is_some_and(|var| var == each.var || changed.contains(&var))
        };
        if otherwise.is_empty() && !condition.any(&varies) {
            let condition = dependence::speculated(condition.clone());
            each.body = then.clone();
            return Stmt::new(StmtKind::If(condition, vec![unswitch(each, span)], vec![]), span);
        }
    }
    Stmt::new(StmtKind::For(each), span)
}
