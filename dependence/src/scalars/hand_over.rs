//! Mixed nests. An ordered sum, a scatter, or another recurrence that the rest of a loop never reads, is split from the
//! work that feeds it: the work hands its values over in temporaries, and the loop is cut into blocks. With a cell per
//! iteration of a block for each temporary, the work is parallel, and only the recurrence runs in order.

use std::collections::BTreeSet;

use uir::{Axis, BinaryOp, Block, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use crate::Place;

/// Iterations per block, by how many loops lie between the cut one and the recurrence. A block is enough work for
/// threads, and its cells stay in the cache.
const BLOCK: [i64; 3] = [16384, 128, 16];

/// Splits off the recurrences through `candidates`. Returns their places, and the counters of the loops over blocks.
pub fn run(function: &mut Function, block: &mut Block, candidates: &BTreeSet<Place>) -> (BTreeSet<Place>, Vec<VarId>) {
    let (mut recurrences, mut counters) = (BTreeSet::new(), Vec::new());
    for stmt in block {
        if let StmtKind::For(each) = &mut stmt.kind {
            let is_split = |place: &Place| is_worth_it(&each.body, *place) && only_updated(&each.body, *place);
            let split: BTreeSet<_> = candidates.iter().copied().filter(is_split).collect();
            if !split.is_empty() && ![&each.start, &each.end].iter().any(|bound| bound.any(&Expr::is_guarded)) {
                let depth = separate(function, &mut each.body, &split);
                counters.push(cut(function, each, BLOCK[depth.min(BLOCK.len() - 1)], stmt.span));
                recurrences.extend(split);
                continue;
            }
        }
        for inner in stmt.blocks_mut() {
            let found = run(function, inner, candidates);
            recurrences.extend(found.0);
            counters.extend(found.1);
        }
    }
    (recurrences, counters)
}

/// Whether a loop's body changes a place from outside. Updates in memory cost so much that the work needs a call or a
/// division.
fn is_worth_it(body: &[Stmt], place: Place) -> bool {
    let buffer = match place {
        Place::Variable(var) => return Usage::of(body).changed_outside().any(|changed| changed == var),
        Place::Buffer(buffer) => buffer,
    };
    let mut is_heavy = false;
    uir::each_expr(body, &mut |expr| {
        let is_slow = matches!(expr.kind, ExprKind::Call(_) | ExprKind::Binary { op: BinaryOp::Div, .. });
        is_heavy |= is_slow && expr.ty.scalar.is_float() && !place.is_in(expr);
    });
    let is_own =
        uir::any_stmt(body, &|stmt| matches!(stmt.kind, StmtKind::Allocate { buffer: own, .. } if own == buffer));
    is_heavy && !is_own && uir::written(body).contains(&buffer)
}

impl Place {
    fn is_in(self, expr: &Expr) -> bool {
        expr.any(&|part| match (&part.kind, self) {
            (ExprKind::Var(own), Self::Variable(var)) => *own == var,
            (ExprKind::Load(access), Self::Buffer(buffer)) => access.buffer == buffer,
            _ => false,
        })
    }

    pub(crate) fn is_changed_by(self, stmt: &Stmt) -> bool {
        let block = std::slice::from_ref(stmt);
        match self {
            Self::Variable(var) => Usage::of(block).changed.contains(&var),
            Self::Buffer(buffer) => uir::written(block).contains(&buffer),
        }
    }

    fn is_mentioned_by(self, stmt: &Stmt) -> bool {
        self.is_changed_by(stmt)
            || uir::any_stmt(std::slice::from_ref(stmt), &|each| each.exprs().into_iter().any(|expr| self.is_in(expr)))
    }
}

/// The statement as one assignment or store, if it is that or `if (…) var = …` with a condition that reads `var`.
fn update(stmt: &Stmt, place: Place) -> Option<Stmt> {
    let kind = match (&stmt.kind, place) {
        (StmtKind::Assign(target, _), Place::Variable(var)) if *target == var => stmt.kind.clone(),
        (StmtKind::Store(access, _), Place::Buffer(buffer)) if access.buffer == buffer => stmt.kind.clone(),
        (StmtKind::If(condition, then, otherwise), Place::Variable(var))
            if condition.uses(var) && otherwise.is_empty() && then.len() == 1 =>
        {
            let value = update(&then[0], place)?.exprs()[0].clone();
            let unchanged = Expr::var(var, value.ty);
            StmtKind::Assign(var, Expr::select(condition.clone(), value, unchanged))
        }
        _ => return None,
    };
    Some(Stmt::new(kind, stmt.span)).filter(|update| update.exprs().into_iter().all(|expr| is_separable(expr, place)))
}

/// Whether the parts without the place can all be computed first, and what is left touches no other memory.
fn is_separable(value: &Expr, place: Place) -> bool {
    let are_separable = || value.operands().iter().all(|operand| is_separable(operand, place));
    match &value.kind {
        _ if !place.is_in(value) => true,
        ExprKind::Load(access) if place == Place::Buffer(access.buffer) => are_separable(),
        _ if value.is_guarded() => false,
        ExprKind::Select(condition, then, otherwise) => {
            let risky = |expr: &Expr| expr.is_guarded() && !condition.any(&|known| known == expr);
            let eager = !condition.any(&|expr| matches!(expr.kind, ExprKind::Select(..)));
            eager && !then.any(&risky) && !otherwise.any(&risky) && are_separable()
        }
        _ => are_separable(),
    }
}

/// Whether a loop's body mentions the place only in updates, all directly in one counted loop that runs to its end.
/// Stores are taken in the innermost loop that is long.
fn only_updated(body: &[Stmt], place: Place) -> bool {
    fn is_direct(stmt: &Stmt, place: Place) -> bool {
        update(stmt, place).is_some()
            || !place.is_mentioned_by(stmt)
            || (matches!(stmt.kind, StmtKind::If(..) | StmtKind::Labelled(..))
                && !stmt.exprs().into_iter().any(|expr| place.is_in(expr))
                && stmt.blocks().into_iter().flatten().all(|inner| is_direct(inner, place)))
    }
    !uir::escapes(body)
        && match &body.iter().filter(|stmt| place.is_mentioned_by(stmt)).collect::<Vec<_>>()[..] {
            [Stmt { kind: StmtKind::For(each), .. }] => {
                (matches!(place, Place::Variable(_)) || each.trips().as_int().is_some())
                    && !place.is_in(&each.start)
                    && !place.is_in(&each.end)
                    && only_updated(&each.body, place)
            }
            all => all.iter().all(|stmt| is_direct(stmt, place)),
        }
}

/// Moves the updates in a loop's body to its end. Returns how many loops lie between it and the deepest.
fn separate(function: &mut Function, body: &mut Block, split: &BTreeSet<Place>) -> usize {
    let usage = Usage::of(body);
    let stores_else = uir::written(body).into_iter().any(|buffer| !split.contains(&Place::Buffer(buffer)));
    let mut mover =
        Mover { function, split, usage, stores_else, declarations: Block::new(), updates: Block::new(), depth: 0 };
    mover.block(body, false);
    body.splice(..0, mover.declarations);
    body.extend(mover.updates);
    mover.depth
}

struct Mover<'a> {
    function: &'a mut Function,
    split: &'a BTreeSet<Place>,
    usage: Usage,
    /// Whether the work stores anything, so that no load may move past it.
    stores_else: bool,
    declarations: Block,
    updates: Block,
    depth: usize,
}

impl Mover<'_> {
    fn block(&mut self, block: &mut Block, conditional: bool) {
        for mut stmt in std::mem::take(block) {
            let Some((place, mut update)) = self.split.iter().find_map(|place| Some((*place, update(&stmt, *place)?)))
            else {
                let has_updates = self.split.iter().any(|place| place.is_changed_by(&stmt));
                match &mut stmt.kind {
                    StmtKind::For(each) if has_updates => {
                        self.depth = self.depth.max(1 + separate(self.function, &mut each.body, self.split));
                    }
                    _ => stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, true)),
                }
                block.push(stmt);
                continue;
            };
            let mut handed = Vec::new();
            update.exprs_mut().into_iter().for_each(|expr| self.hand_over(expr, place, &mut handed));
            if conditional {
                let taken = self.function.add_variable("taken", Scalar::Bool);
                handed.push((taken, Expr::boolean(true)));
                update = Stmt::new(StmtKind::If(self.function.read(taken), vec![update], vec![]), stmt.span);
            }
            for (temporary, value) in handed {
                if conditional {
                    self.declarations.push(Stmt::new(StmtKind::Let(temporary, Expr::zero(value.ty)), stmt.span));
                }
                block.push(Stmt::new(
                    if conditional { StmtKind::Assign(temporary, value) } else { StmtKind::Let(temporary, value) },
                    stmt.span,
                ));
            }
            self.updates.push(update);
        }
    }

    /// Replaces each largest part without the place by a temporary. A subscript that is made of counters, or read with them, stays.
    fn hand_over(&mut self, value: &mut Expr, place: Place, handed: &mut Vec<(VarId, Expr)>) {
        let is_set = |var: VarId| self.usage.declared.contains(&var) || self.usage.changed.contains(&var);
        let is_data = |part: &Expr| match &part.kind {
            _ if part.ty.scalar.is_float() => true,
            ExprKind::Load(access) => self.stores_else || self.split.contains(&Place::Buffer(access.buffer)),
            _ => part.is_guarded() || part.as_var().is_some_and(is_set),
        };
        let is_plain = value.as_var().is_none() && value.operands().is_empty()
            || matches!(place, Place::Buffer(_)) && !value.any(&is_data);
        if place.is_in(value) {
            value.operands_mut().into_iter().for_each(|operand| self.hand_over(operand, place, handed));
        } else if !is_plain {
            let known = handed.iter().find(|(_, known)| known == value).map(|(temporary, _)| *temporary);
            let temporary = known.unwrap_or_else(|| self.function.add_variable("term", value.ty));
            let part = std::mem::replace(value, self.function.read(temporary));
            handed.extend(known.is_none().then_some((temporary, part)));
        }
    }
}

/// Makes a loop one over blocks of its iterations, and returns the new counter.
pub fn cut(function: &mut Function, each: &mut For, size: i64, span: uir::Span) -> VarId {
    let counter = function[each.var].clone();
    let (first, place) =
        (function.add_variable("block", Scalar::I64), function.add_variable(counter.name, Scalar::I64));
    let number = Expr::exact(BinaryOp::Add, function.read(first), function.read(place));
    let value =
        Expr::exact(BinaryOp::Add, each.start.clone(), Expr::exact(BinaryOp::Mul, number, Expr::index(each.step)));
    let mut body = std::mem::take(&mut each.body);
    uir::substitute(&mut body, each.var, &value.cast_exact(counter.ty.scalar));
    let end =
        Expr::binary(BinaryOp::Min, Expr::exact(BinaryOp::Sub, each.trips(), function.read(first)), Expr::index(size));
    let inner = For { var: place, start: Expr::index(0), end, step: 1, axis: Axis::Loop, body, source: each.source };
    let body = vec![Stmt::new(StmtKind::For(inner), span)];
    *each =
        For { var: first, start: Expr::index(0), end: each.trips(), step: size, axis: Axis::Loop, body, source: None };
    first
}
