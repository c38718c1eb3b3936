//! Restartable strips, for loops that can be left early. A probe first finds whether any lane would leave. If one
//! would, or if the probe cannot read that far, the strip has committed nothing and runs again in order.

use itertools::Itertools;
use uir::{Access, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Function, LabelId, Stmt, StmtKind, UnaryOp, Usage};

use super::control::Strip;
use super::slice::Slicer;
use crate::lower::sweep::{Aliases, offsets};
use crate::lower::{Writer, offset};

/// The probe, in the scalar form of one iteration, and where it exits to.
pub struct Probe {
    pub body: Block,
    restart: LabelId,
}

impl Probe {
    /// Takes the exits out of a loop's body. `None` if lanes beyond an exit could do harm by finding it.
    pub fn split(function: &mut Function, each: &mut For, aliases: &Aliases) -> Option<Self> {
        let (restart, mut inside) = (function.add_label(), Vec::new());
        uir::each_stmt(&each.body, &mut |stmt| {
            if let StmtKind::Labelled(label, _) = stmt.kind {
                inside.push(label);
            }
        });
        uir::each_stmt_mut(&mut each.body, &mut |stmt| match &mut stmt.kind {
            StmtKind::Exit(label) if !inside.contains(label) => *label = restart,
            _ => {}
        });
        let leaves = |block: &[Stmt]| {
            block
                .split_last()
                .is_some_and(|(last, others)| last.kind == StmtKind::Exit(restart) && !uir::escapes(others))
        };
        uir::each_stmt_mut(&mut each.body, &mut |stmt| {
            let is_branch = matches!(stmt.kind, StmtKind::If(..));
            stmt.blocks_mut()
                .into_iter()
                .filter(|side| is_branch && leaves(side))
                .for_each(|side| _ = side.drain(..side.len() - 1));
        });
        let unknown = Usage::of(&each.body).changed_outside().collect();
        let mut body = Slicer { aliases, unknown: &unknown }.slice(function, &each.body, &[])?;
        uir::expand_stmts(&mut body, &mut |stmt| one_test_each(stmt, restart));
        uir::expand_stmts(&mut each.body, &mut |stmt| match &stmt.kind {
            StmtKind::Exit(label) if *label == restart => vec![],
            StmtKind::If(_, then, otherwise)
                if then.is_empty() && otherwise.is_empty() && !stmt.exprs()[0].sets_errno() =>
            {
                vec![]
            }
            _ => vec![stmt],
        });
        let safety = Safety { function, each, declared: Usage::of(&body).declared, restart };
        safety.block(&body, true, false).then_some(Self { body, restart })
    }

    /// The probe in the lanes of a strip.
    fn in_lanes(&self, strip: &mut Strip, each: &For) -> Block {
        let writer = Writer { function: strip.writer.function, span: strip.writer.span };
        let mut own = Strip::new(writer, &For { body: self.body.clone(), ..each.clone() }, strip.carried, strip.shape);
        let (mut lanes, base) = (own.whole(), own.base);
        uir::substitute(&mut lanes, base, &strip.writer.function.read(strip.base));
        uir::expand_stmts(&mut lanes, &mut |stmt| {
            let mut loads = Vec::new();
            stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |part| loads.extend(vector_load(part))));
            let restart = || vec![strip.writer.stmt(StmtKind::Exit(self.restart))];
            let check = |load: Access| {
                let readable = Expr::new(ExprKind::Readable(load), uir::Scalar::Bool);
                strip.writer.stmt(StmtKind::If(readable.negated(), restart(), vec![]))
            };
            loads.into_iter().unique().map(check).chain([stmt]).collect()
        });
        lanes
    }

    /// The whole loop, given the strip of what is left of its body, and the loop as it was.
    pub fn restartable(&self, strip: &mut Strip, original: For) -> Block {
        let (width, mut lanes, mut out) = (strip.shape.width(), self.in_lanes(strip, &original), Block::new());
        let next = strip.writer.declare(&mut out, "next", original.start.clone());
        let position = strip.writer.function.read(next);
        lanes.insert(0, strip.writer.stmt(StmtKind::Let(strip.base, position.clone())));
        lanes.extend(strip.whole());
        lanes.push(strip.writer.stmt(StmtKind::Assign(next, offset(&position, width))));

        let [before, after] = strip.around();
        let writer = &mut strip.writer;
        let repeat = |condition, body| StmtKind::While { condition, body, source: None };
        let left = Expr::binary(BinaryOp::Sub, original.end.clone(), position.clone());
        let strips = writer.stmt(repeat(Expr::compare(CompareOp::Ge, left.clone(), Expr::index(width.into())), lanes));
        let mut round = [before, vec![writer.stmt(StmtKind::Labelled(self.restart, vec![strips]))], after].concat();
        let length = Expr::binary(BinaryOp::Min, left, Expr::index(width.into()));
        let stop = writer.bind(&mut round, "stop", Expr::exact(BinaryOp::Add, position.clone(), length));
        let is_unfinished = Expr::compare(CompareOp::Lt, position.clone(), original.end.clone());
        round.push(writer.stmt(StmtKind::For(For { start: position, end: stop.clone(), ..original })));
        round.push(writer.stmt(StmtKind::Assign(next, stop)));
        out.push(writer.stmt(repeat(is_unfinished, round)));
        out
    }
}

fn vector_load(expr: &Expr) -> Option<Access> {
    let ExprKind::Load(access) = &expr.kind else { return None };
    expr.ty.is_vector().then(|| Access { mask: None, ..access.clone() })
}

/// Spells out `&&` and `||` as branches, so that it shows which loads come before which exits.
fn one_test_each(stmt: Stmt, restart: LabelId) -> Block {
    let StmtKind::If(condition, then, otherwise) = &stmt.kind else { return vec![stmt] };
    let branch = |condition: Expr, then| {
        one_test_each(Stmt::new(StmtKind::If(condition.simplified(), then, vec![]), stmt.span), restart)
    };
    let (choice, is_negated) = match &condition.kind {
        _ if then.is_empty() && !otherwise.is_empty() => return branch(condition.clone().negated(), otherwise.clone()),
        ExprKind::Unary(UnaryOp::Not, choice) => (&**choice, true),
        _ => (condition, false),
    };
    let ExprKind::Select(first, a, b) = &choice.kind else { return vec![stmt] };
    let (first, second, rest) = match (a.as_int(), b.as_int()) {
        (_, Some(rest)) => (*first.clone(), *a.clone(), rest),
        (Some(rest), _) => (first.clone().negated(), *b.clone(), rest),
        _ => return vec![stmt],
    };
    let second = if is_negated { second.negated() } else { second };
    match (rest != 0) != is_negated {
        _ if !otherwise.is_empty() => vec![stmt],
        false => branch(first, branch(second, then.clone())),
        true if then.len() == 1 && then[0].kind == StmtKind::Exit(restart) => {
            [branch(first.negated(), then.clone()), branch(second, then.clone())].concat()
        }
        true => vec![stmt],
    }
}

/// A load is safe within the page that its first active lane reads, if the original reaches it in that lane. It does
/// unless an earlier lane is yet to leave.
struct Safety<'a> {
    function: &'a Function,
    each: &'a For,
    declared: std::collections::BTreeSet<uir::VarId>,
    restart: LabelId,
}

impl Safety<'_> {
    /// `is_reached` tells if the first active lane is one that the original runs, and `exits_later` if exits follow.
    fn block(&self, block: &[Stmt], is_reached: bool, exits_later: bool) -> bool {
        let exits = |block: &[Stmt]| uir::any_stmt(block, &|stmt| stmt.kind == StmtKind::Exit(self.restart));
        block.iter().enumerate().all(|(place, stmt)| {
            let (blocks, exits_later) = (stmt.blocks(), exits_later || exits(&block[place + 1..]));
            let inner = |(side, inner): (usize, &&Block)| {
                let exits_later = exits_later || blocks[side + 1..].iter().any(|other| exits(other));
                self.block(inner, !exits_later, exits_later)
            };
            stmt.exprs().iter().all(|expr| self.expr(expr, is_reached)) && blocks.iter().enumerate().all(inner)
        })
    }

    fn expr(&self, expr: &Expr, is_reached: bool) -> bool {
        match &expr.kind {
            ExprKind::Load(access) => is_reached && self.is_regular(access),
            ExprKind::Select(condition, then, otherwise) => {
                let is_new = |part: &Expr| part.is_guarded() && !condition.any(&|known| known == part);
                self.expr(condition, is_reached) && !then.any(&is_new) && !otherwise.any(&is_new)
            }
            _ => !expr.is_guarded() && expr.operands().iter().all(|operand| self.expr(operand, is_reached)),
        }
    }

    fn is_regular(&self, access: &Access) -> bool {
        let counter = self.each.var;
        let moves = |part: &Expr| {
            part.is_guarded() || part.as_var().is_some_and(|var| var == counter || self.declared.contains(&var))
        };
        offsets(self.function, access).is_some_and(|[offset, _]| {
            let slope = offset.slope(counter).and_then(|slope| slope.as_constant());
            slope.is_some_and(|slope| slope.abs() <= 4)
                && offset.atoms().all(|atom| atom.as_var() == Some(counter) || !atom.any(&moves))
        })
    }
}
