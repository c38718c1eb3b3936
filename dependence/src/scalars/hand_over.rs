//! Mixed nests. An ordered sum, or another recurrence that the rest of a loop never reads, is split from the work that
//! feeds it: the work hands its values over in temporaries, and the loop is cut into blocks. With a cell per iteration
//! of a block for each temporary, the work is parallel, and only the recurrence runs in order.

use std::collections::BTreeSet;

use uir::{Axis, BinaryOp, Block, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

/// Iterations per block, by how many loops lie between the cut one and the recurrence. A block is enough work for
/// threads, and its cells stay in the cache.
const BLOCK: [i64; 3] = [16384, 128, 16];

/// Splits off the recurrences through `candidates`. Returns their variables, and the counters of the loops over blocks.
pub fn run(function: &mut Function, block: &mut Block, candidates: &BTreeSet<VarId>) -> (BTreeSet<VarId>, Vec<VarId>) {
    let (mut recurrences, mut counters) = (BTreeSet::new(), Vec::new());
    for stmt in block {
        if let StmtKind::For(each) = &mut stmt.kind {
            let outside =
                Usage::of(&each.body).changed_outside().filter(|var| candidates.contains(var)).collect::<Vec<_>>();
            let split: BTreeSet<_> = outside.into_iter().filter(|var| only_updated(&each.body, *var)).collect();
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

/// The new value, if the statement is `var = …` or `if (…) var = …` with a condition that reads `var`.
fn update(stmt: &Stmt, var: VarId) -> Option<Expr> {
    let value = match &stmt.kind {
        StmtKind::Assign(target, value) if *target == var => value.clone(),
        StmtKind::If(condition, then, otherwise) if condition.uses(var) && otherwise.is_empty() && then.len() == 1 => {
            let value = update(&then[0], var)?;
            let unchanged = Expr::var(var, value.ty);
            Expr::select(condition.clone(), value, unchanged)
        }
        _ => return None,
    };
    is_separable(&value, var).then_some(value)
}

/// Whether the parts without `var` can all be computed first, and what is left touches no memory.
fn is_separable(value: &Expr, var: VarId) -> bool {
    match &value.kind {
        _ if !value.uses(var) => true,
        _ if value.is_guarded() => false,
        ExprKind::Select(condition, then, otherwise) => {
            let risky = |expr: &Expr| expr.is_guarded() && !condition.any(&|known| known == expr);
            let eager = !condition.any(&|expr| matches!(expr.kind, ExprKind::Select(..)));
            eager
                && !then.any(&risky)
                && !otherwise.any(&risky)
                && value.operands().iter().all(|operand| is_separable(operand, var))
        }
        _ => value.operands().iter().all(|operand| is_separable(operand, var)),
    }
}

/// Whether a loop's body mentions the variable only in updates, all directly in one counted loop that runs to its end.
fn only_updated(body: &[Stmt], var: VarId) -> bool {
    let mentions = |stmt: &&Stmt| Usage::of(std::slice::from_ref(stmt)).mentions(var);
    let own = |stmt: &Stmt| stmt.exprs().iter().any(|expr| expr.uses(var));
    fn direct(stmt: &Stmt, var: VarId) -> bool {
        update(stmt, var).is_some()
            || !Usage::of(std::slice::from_ref(stmt)).mentions(var)
            || (matches!(stmt.kind, StmtKind::If(..) | StmtKind::Labelled(..))
                && !stmt.exprs().iter().any(|expr| expr.uses(var))
                && stmt.blocks().into_iter().flatten().all(|inner| direct(inner, var)))
    }
    !uir::escapes(body)
        && match &body.iter().filter(mentions).collect::<Vec<_>>()[..] {
            [stmt @ Stmt { kind: StmtKind::For(each), .. }] => !own(stmt) && only_updated(&each.body, var),
            all => all.iter().all(|stmt| direct(stmt, var)),
        }
}

/// Moves the updates in a loop's body to its end. Returns how many loops lie between it and the deepest.
fn separate(function: &mut Function, body: &mut Block, split: &BTreeSet<VarId>) -> usize {
    let mut mover = Mover { function, split, declarations: Block::new(), updates: Block::new(), depth: 0 };
    mover.block(body, false);
    body.splice(..0, mover.declarations);
    body.extend(mover.updates);
    mover.depth
}

struct Mover<'a> {
    function: &'a mut Function,
    split: &'a BTreeSet<VarId>,
    declarations: Block,
    updates: Block,
    depth: usize,
}

impl Mover<'_> {
    fn block(&mut self, block: &mut Block, conditional: bool) {
        for mut stmt in std::mem::take(block) {
            let Some((var, mut value)) = self.split.iter().find_map(|var| Some((*var, update(&stmt, *var)?))) else {
                match &mut stmt.kind {
                    StmtKind::For(each) if self.split.iter().any(|var| Usage::of(&each.body).mentions(*var)) => {
                        self.depth = self.depth.max(1 + separate(self.function, &mut each.body, self.split));
                    }
                    _ => stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, true)),
                }
                block.push(stmt);
                continue;
            };
            let mut handed = Vec::new();
            self.hand_over(&mut value, var, &mut handed);
            let mut update = Stmt::new(StmtKind::Assign(var, value), stmt.span);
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

    /// Replaces each largest part without `var` by a temporary.
    fn hand_over(&mut self, value: &mut Expr, var: VarId, handed: &mut Vec<(VarId, Expr)>) {
        if value.uses(var) {
            value.operands_mut().into_iter().for_each(|operand| self.hand_over(operand, var, handed));
        } else if value.as_var().is_some() || !value.operands().is_empty() {
            let known = handed.iter().find(|(_, known)| known == value).map(|(temporary, _)| *temporary);
            let temporary = known.unwrap_or_else(|| self.function.add_variable("term", value.ty));
            let part = std::mem::replace(value, self.function.read(temporary));
            handed.extend(known.is_none().then_some((temporary, part)));
        }
    }
}

/// Makes a loop one over blocks of its iterations, and returns the new counter.
fn cut(function: &mut Function, each: &mut For, size: i64, span: uir::Span) -> VarId {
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
