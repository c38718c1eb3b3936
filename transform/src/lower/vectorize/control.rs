//! Vector statements. Control that differs between lanes becomes masks.
//!
//! Idle lanes never store, fault or call. Code that is the same in all lanes stays scalar, so whatever of it could
//! fault runs only while at least one lane is active.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use uir::{BinaryOp, Block, Expr, ExprKind, For, LabelId, Stmt, StmtKind, Type, UnaryOp, Usage, VarId};

use super::carried::{Carried, Cursor};
use super::liveness::Blends;
use super::variance::Variance;
use super::{Shape, branches, tidy};
use crate::lower::Writer;
use crate::weight;

/// A side of a branch that costs more cycles than this is skipped when no lane takes it.
const WORTH_SKIPPING: f64 = 8.0;

/// The lanes that run a side of a branch, a labelled block or a partial strip.
struct Mask {
    parts: Vec<VarId>,
    /// The label of the source that lanes leave this mask by, if it is a labelled block's.
    label: Option<LabelId>,
    /// For a side of a branch, the lanes that pass it by.
    others: Option<Vec<Expr>>,
    /// Where to go when no lane is left, once something needs to.
    done: Option<LabelId>,
}

impl Mask {
    fn new(parts: Vec<VarId>) -> Self {
        Self { parts, label: None, others: None, done: None }
    }

    /// Whether it is the mask of a partial strip.
    fn is_outermost(&self) -> bool {
        self.label.is_none() && self.others.is_none()
    }
}

pub struct Strip<'a> {
    pub writer: Writer<'a>,
    pub shape: Shape,
    /// The loop's counter, and the scalar that has its value in the first lane.
    pub counter: VarId,
    pub base: VarId,
    pub variance: Variance,
    /// The vectors of each variable that differs between lanes.
    pub variables: BTreeMap<VarId, Vec<VarId>>,
    pub declared: BTreeSet<VarId>,
    pub carried: &'a Carried,
    pub cursors: BTreeMap<VarId, Vec<Cursor>>,
    /// Per variable from outside that lanes assign, the iteration that did so last.
    pub stamps: BTreeMap<VarId, VarId>,
    body: Rc<Block>,
    blends: Blends,
    masks: Vec<Mask>,
    /// Per reduction into a variable from outside, the partial results of the lanes.
    pub partials: BTreeMap<(VarId, BinaryOp, Type), VarId>,
    /// In a strip that overlaps the one before, the first iteration that is new.
    pub fresh: Option<Expr>,
}

impl<'a> Strip<'a> {
    pub fn new(mut writer: Writer<'a>, each: &For, carried: &'a Carried, shape: Shape) -> Self {
        let (base, mut body) = (writer.function.copy_variable(each.var), each.body.clone());
        let first = writer.function.read(base);
        let varying: Vec<_> = carried.varying().collect();
        let variance = branches::expose(&mut writer, &mut body, each.var, &varying, &first, shape.width());
        Self {
            writer,
            shape,
            counter: each.var,
            base,
            blends: Blends::of(&body, &variance),
            variance,
            variables: BTreeMap::new(),
            declared: Usage::of(&body).declared,
            body: Rc::new(body),
            masks: vec![],
            partials: BTreeMap::new(),
            fresh: None,
            carried,
            cursors: BTreeMap::new(),
            stamps: BTreeMap::new(),
        }
    }

    /// The code of a strip whose lanes all run.
    pub fn whole(&mut self) -> Block {
        tidy::run(self.block(&self.body.clone()))
    }

    /// The code of a strip whose first lane runs, and the others if they come before `end`.
    pub fn partial(&mut self, end: &Expr) -> Block {
        let mut out = Block::new();
        let parts = (0..self.shape.parts).map(|part| self.before(end, part)).collect();
        let parts = self.declare_masks(&mut out, parts);
        out.extend(self.masked(Mask::new(parts), &self.body.clone()));
        tidy::run(out)
    }

    pub fn mask(&self, part: u32) -> Option<Expr> {
        self.masks.last().map(|mask| self.writer.function.read(mask.parts[part as usize]))
    }

    fn declare_masks(&mut self, out: &mut Block, values: Vec<Expr>) -> Vec<VarId> {
        values.into_iter().map(|value| self.writer.declare(out, "active", value)).collect()
    }

    fn any(&self, parts: &[VarId]) -> Expr {
        let union =
            parts.iter().map(|var| self.writer.function.read(*var)).reduce(|a, b| Expr::binary(BinaryOp::Or, a, b));
        Expr::fold(BinaryOp::Or, union.expect("a strip has a part"))
    }

    fn masked(&mut self, mask: Mask, block: &[Stmt]) -> Block {
        self.masks.push(mask);
        let block = self.block(block);
        match self.masks.pop().and_then(|mask| mask.done) {
            Some(done) => vec![self.writer.stmt(StmtKind::Labelled(done, block))],
            None => block,
        }
    }

    /// Leaves the code of the innermost mask.
    fn leave(&mut self) -> Stmt {
        let mask = self.masks.last_mut().expect("lanes leave only under a mask");
        let done = *mask.done.get_or_insert_with(|| self.writer.function.add_label());
        self.writer.stmt(StmtKind::Exit(done))
    }

    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            self.writer.span = stmt.span;
            if !self.carry(stmt, &mut out) {
                self.stmt(stmt, &mut out);
            }
        }
        out
    }

    fn stmt(&mut self, stmt: &Stmt, out: &mut Block) {
        let parts = 0..self.shape.parts;
        let uniform = !stmt.exprs().iter().any(|expr| self.variance.expr(expr));
        match &stmt.kind {
            StmtKind::Let(var, value) if self.variance.variable(*var) => {
                let name = self.writer.function[*var].name.clone();
                let values: Vec<_> = parts.map(|part| self.vector(value, part)).collect();
                let parts = values.into_iter().map(|value| self.writer.declare(out, &name, value)).collect();
                self.variables.insert(*var, parts);
            }
            StmtKind::Assign(var, value) if self.variance.variable(*var) => self.assign(stmt, *var, value, out),
            StmtKind::Reduce(var, op, value) if self.variance.variable(*var) => {
                self.assign(stmt, *var, &Expr::binary(*op, self.writer.function.read(*var), value.clone()), out);
            }
            StmtKind::Reduce(var, op, value) if !self.declared.contains(var) => {
                parts.for_each(|part| self.reduce(*var, *op, value, part, out));
            }
            StmtKind::Store(access, value) if !uniform => {
                // All loads come before any store, as they would in one wide vector.
                let values: Vec<_> = parts.clone().map(|part| self.vector(value, part)).collect();
                let values: Vec<_> = match self.shape.parts {
                    1 => values,
                    _ => values.into_iter().map(|value| self.writer.bind(out, "value", value)).collect(),
                };
                out.extend(
                    parts
                        .zip(values)
                        .map(|(part, value)| self.writer.stmt(StmtKind::Store(self.access(access, part), value))),
                );
            }
            StmtKind::If(condition, then, otherwise) if !uniform => {
                self.branch(condition, [then, otherwise], out);
                self.recheck(stmt, out);
            }
            StmtKind::Labelled(label, body) if self.variance.label(*label) => {
                let all = Expr::boolean(true).broadcast(self.shape.lanes);
                let parts = parts.map(|part| self.mask(part).unwrap_or(all.clone())).collect();
                let parts = self.declare_masks(out, parts);
                out.extend(self.masked(Mask { label: Some(*label), ..Mask::new(parts) }, body));
                self.recheck(stmt, out);
            }
            StmtKind::Exit(label) if self.variance.label(*label) => self.exit(*label, out),
            _ => {
                let mut copy = stmt.clone();
                copy.blocks_mut().into_iter().zip(stmt.blocks()).for_each(|(new, old)| *new = self.block(old));
                out.push(copy);
            }
        }
    }

    fn assign(&mut self, stmt: &Stmt, var: VarId, value: &Expr, out: &mut Block) {
        // Lanes beyond the end of the loop never read anything.
        let mask = self.masks.iter().rev().nth(self.blends.ignored(stmt)).filter(|mask| !mask.is_outermost());
        for (part, target) in (0..).zip(&self.variables[&var]) {
            let (new, old) = (self.vector(value, part), self.writer.function.read(*target));
            let value = match mask {
                Some(mask) => Expr::select(self.writer.function.read(mask.parts[part as usize]), new, old),
                None => new,
            };
            out.push(self.writer.stmt(StmtKind::Assign(*target, value)));
        }
    }

    fn branch(&mut self, condition: &Expr, [then, otherwise]: [&Block; 2], out: &mut Block) {
        let (condition, sides) = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, opposite) => (&**opposite, [(then, true), (otherwise, false)]),
            _ => (condition, [(then, false), (otherwise, true)]),
        };
        let tests = (0..self.shape.parts).map(|part| self.vector(condition, part)).collect();
        let tests: Vec<_> =
            self.declare_masks(out, tests).into_iter().map(|var| self.writer.function.read(var)).collect();
        let taking = |negate| tests.iter().map(move |test| if negate { test.clone().negated() } else { test.clone() });
        for (side, negate) in sides.into_iter().filter(|(side, _)| !side.is_empty()) {
            let within = |(part, test)| {
                self.mask(part).into_iter().fold(test, |test, mask| Expr::binary(BinaryOp::And, mask, test))
            };
            let lanes = (0..).zip(taking(negate)).map(within).collect();
            let lanes = self.declare_masks(out, lanes);
            let any = self.any(&lanes);
            let block = self.masked(Mask { others: Some(taking(!negate).collect()), ..Mask::new(lanes) }, side);
            if self.is_harmless(side) {
                out.extend(block);
            } else {
                out.push(self.writer.stmt(StmtKind::If(any, block, vec![])));
            }
        }
    }

    /// Whether a block is cheap, and does nothing when no lane is active.
    fn is_harmless(&self, block: &[Stmt]) -> bool {
        let (mut cycles, declared) = (0.0, Usage::of(block).declared);
        uir::each_stmt(block, &mut |stmt| cycles += weight::scalar(stmt));
        let scalar_effect = |stmt: &Stmt| {
            let writes = match &stmt.kind {
                StmtKind::Store(access, _) => !access.index.iter().any(|subscript| self.variance.expr(subscript)),
                StmtKind::Assign(var, _) => !self.variance.variable(*var) && !declared.contains(var),
                StmtKind::Exit(label) => !self.variance.label(*label) && uir::escapes(block),
                _ => false,
            };
            writes || stmt.exprs().iter().any(|expr| expr.any(&|expr| expr.is_guarded() && !self.variance.expr(expr)))
        };
        cycles <= WORTH_SKIPPING && !uir::has_loop(block) && !uir::any_stmt(block, &scalar_effect)
    }

    /// The active lanes leave every mask out to that of the label.
    fn exit(&mut self, label: LabelId, out: &mut Block) {
        let target =
            self.masks.iter().rposition(|mask| mask.label == Some(label)).expect("the label encloses its exit");
        let (leaving, outer) = self.masks[target..].split_last().expect("it holds the target");
        for (depth, mask) in outer.iter().rev().enumerate() {
            for (part, var) in mask.parts.iter().enumerate() {
                let staying = match &leaving.others {
                    Some(others) if depth == 0 => others[part].clone(),
                    _ => self.writer.function.read(leaving.parts[part]).negated(),
                };
                let left = Expr::binary(BinaryOp::And, self.writer.function.read(*var), staying);
                out.push(self.writer.stmt(StmtKind::Assign(*var, left)));
            }
        }
        out.push(self.leave());
    }

    /// After a statement that lanes may have left by an exit, goes on only if some remain.
    fn recheck(&mut self, stmt: &Stmt, out: &mut Block) {
        if let Some(mask) = self.masks.last().filter(|_| uir::escapes(std::slice::from_ref(stmt))) {
            let none = self.any(&mask.parts).negated();
            let leave = self.leave();
            out.push(self.writer.stmt(StmtKind::If(none, vec![leave], vec![])));
        }
    }
}
