//! Variables that carry a value from one iteration to the next. Lanes give each of these forms the result of running in
//! order: the last value assigned, an extremum with its companions, a prefix, and a cursor that packs or unpacks.

mod cursors;
mod extrema;
mod prefixes;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use uir::{BinaryOp, Block, CompareOp, Expr, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use super::control::Strip;
use crate::lower::offset;
use crate::lower::sweep::Aliases;
pub use cursors::Cursor;
use extrema::Extremum;
use prefixes::Prefix;

/// What the declarations that [`Carried::expose`] has put in a body stand for, by the variable that they declare.
#[derive(Default)]
pub struct Carried {
    cursors: BTreeSet<VarId>,
    prefixes: BTreeMap<VarId, Prefix>,
    extrema: BTreeMap<VarId, Extremum>,
}

impl Carried {
    /// Rewrites a loop's body for lanes. `None` if a variable has none of the forms; the body is then of no use.
    pub fn expose(function: &mut Function, body: &mut Block, counter: VarId, aliases: &Aliases) -> Option<Self> {
        if recurrent(body).is_empty() {
            return Some(Self::default());
        }
        let cursors = cursors::expose(function, body);
        let prefixes = prefixes::expose(function, body, aliases);
        let (extrema, settled) = extrema::expose(function, body, counter);
        recurrent(body).is_subset(&settled).then_some(Self { cursors, prefixes, extrema })
    }

    /// The variables that differ between lanes, whatever their declarations say.
    pub fn varying(&self) -> impl Iterator<Item = VarId> {
        self.cursors.iter().chain(self.prefixes.keys()).copied()
    }
}

/// The variables from outside a body that it changes, unless it only assigns them or only reduces by one operator.
pub fn recurrent(body: &[Stmt]) -> BTreeSet<VarId> {
    let usage = Usage::of(body);
    usage.changed_outside().filter(|var| usage.read.contains(var) || operator(body, *var).is_none()).collect()
}

/// If all changes of a variable are alike: the operator that they reduce by, or `None` for assignments.
fn operator(body: &[Stmt], var: VarId) -> Option<Option<BinaryOp>> {
    let mut operators = Vec::new();
    uir::each_stmt(body, &mut |stmt| match stmt.kind {
        StmtKind::Assign(target, _) if target == var => operators.push(None),
        StmtKind::Reduce(target, op, _) if target == var => operators.push(Some(op)),
        _ => {}
    });
    operators.into_iter().all_equal_value().ok()
}

/// How often a block reads or changes a variable.
fn mentions(block: &[Stmt], var: VarId) -> usize {
    let mut count = 0;
    uir::each_expr(block, &mut |expr| count += usize::from(expr.as_var() == Some(var)));
    uir::each_stmt(block, &mut |stmt| count += usize::from(stmt.target() == Some(var)));
    count
}

/// Edits each block that an iteration runs at most once, outer ones first.
fn each_straight_block(block: &mut Block, edit: &mut impl FnMut(&mut Block)) {
    edit(block);
    for stmt in block.iter_mut().filter(|stmt| matches!(stmt.kind, StmtKind::If(..) | StmtKind::Labelled(..))) {
        stmt.blocks_mut().into_iter().for_each(|inner| each_straight_block(inner, edit));
    }
}

impl Strip<'_> {
    /// Returns false if the statement carries nothing.
    pub fn carry(&mut self, stmt: &Stmt, out: &mut Block) -> bool {
        let carried = self.carried;
        match &stmt.kind {
            StmtKind::Let(own, shared) if carried.cursors.contains(own) => self.cursor(*own, shared, out),
            StmtKind::Let(own, term) if carried.prefixes.contains_key(own) => {
                self.prefix(*own, &carried.prefixes[own], term, out);
            }
            StmtKind::If(condition, then, _) => {
                let Some((key, extremum)) = carried.extrema.iter().find(|(key, _)| condition.uses(**key)) else {
                    return false;
                };
                (0..self.shape.parts).for_each(|part| self.extremum(*key, extremum, condition, then, part, out));
            }
            StmtKind::Assign(var, value) if !self.declared.contains(var) => {
                (0..self.shape.parts).for_each(|part| self.last_value(*var, value, part, out));
            }
            _ => return false,
        }
        true
    }

    /// The last active lane assigns, unless a later iteration has done so in an earlier statement.
    fn last_value(&mut self, var: VarId, value: &Expr, part: u32, out: &mut Block) {
        let stamp = *self.stamps.entry(var).or_insert_with(|| self.writer.function.add_variable("latest", Scalar::I64));
        let last = self.mask(part).map_or(Expr::index((self.shape.lanes - 1).into()), |mask| self.end_lane(mask, true));
        let lane = self.writer.bind(out, "lane", last);
        let number = self.iteration(part, &lane);
        let mut assign = vec![self.writer.stmt(StmtKind::Assign(var, value.clone()))];
        if value.sets_errno() {
            assign[0].kind =
                StmtKind::Assign(var, self.writer.bind(out, "value", self.vector(value, part)).lane(lane.clone()));
        } else {
            assign = self.replay(&assign, part, &lane);
        }
        assign.push(self.writer.stmt(StmtKind::Assign(stamp, number.clone())));
        let is_latest = Expr::compare(CompareOp::Ge, number, self.writer.function.read(stamp));
        let condition = Expr::compare(CompareOp::Ge, lane, Expr::index(0)).simplified().and(is_latest);
        out.push(self.writer.stmt(StmtKind::If(condition, assign, vec![])));
    }

    /// The number of a mask's first or `last` lane, or of the lane just beyond the other end if it has none.
    fn end_lane(&self, mask: Expr, last: bool) -> Expr {
        let (lanes, number) = (self.shape.lanes, |value| Expr::int(value, self.shape.counter));
        let (op, none) = if last { (BinaryOp::Max, -1) } else { (BinaryOp::Min, lanes.into()) };
        let numbers = Expr::select(mask, Expr::ramp(number(0), number(1), lanes), number(none).broadcast(lanes));
        Expr::fold(op, numbers).cast(Scalar::I64)
    }

    fn iteration(&self, part: u32, lane: &Expr) -> Expr {
        Expr::exact(BinaryOp::Add, offset(&self.writer.function.read(self.base), part * self.shape.lanes), lane.clone())
    }

    /// Scalar code for one lane. It assigns nothing that has lanes.
    fn replay(&mut self, block: &[Stmt], part: u32, lane: &Expr) -> Block {
        let mut block = block.to_vec();
        uir::refresh(self.writer.function, &mut block);
        uir::rewrite_exprs(&mut block, &mut |expr| match expr.as_var() {
            Some(var) if var == self.counter => *expr = self.iteration(part, lane),
            Some(var) if self.variance.variable(var) => *expr = self.vector(expr, part).lane(lane.clone()),
            _ => {}
        });
        block
    }
}
