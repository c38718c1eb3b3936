//! Recognises counted loops.
//!
//! A loop is counted when it compares an integer with an invariant bound, and one statement that every iteration runs
//! adds a constant to that integer. The `For` counts in exact arithmetic, so where C's counter could wrap instead, an
//! `Assume` says that it does not.

use std::collections::HashSet;

use itertools::Itertools;
use uir::{
    Axis, BinaryOp, Block, CompareOp, Expr, ExprKind, For, LabelId, LoopId, Scalar, Span, Stmt, StmtKind, Usage, VarId,
};

use super::Lifter;
use super::expr::sum;

/// Unsigned 64-bit counters and bounds stay below this, which leaves room to add steps in an `I64`.
const LARGEST_UNSIGNED: i128 = 1 << 62;
const LARGEST_STEP: i128 = 1 << 31;

/// A loop after its initializer.
#[derive(Clone)]
pub struct Pieces {
    /// The side effects of the condition.
    pub test: Block,
    pub condition: Expr,
    /// With the step.
    pub body: Block,
    pub tests_first: bool,
    /// Where `break` goes.
    pub end: LabelId,
    pub source: Option<LoopId>,
    pub span: Span,
}

impl Pieces {
    fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt::new(kind, self.span)
    }

    fn leave_unless(&self, condition: Expr) -> Stmt {
        self.stmt(StmtKind::If(condition.negated(), vec![self.stmt(StmtKind::Exit(self.end))], vec![]))
    }

    pub fn uncounted(self) -> Block {
        let leave = vec![self.leave_unless(self.condition.clone())];
        let (condition, body) = match self.tests_first {
            true if self.test.is_empty() => (self.condition, self.body),
            true => (Expr::boolean(true), [self.test, leave, self.body].concat()),
            false if self.condition.as_int() == Some(0) => return [self.body, self.test].concat(),
            false => (Expr::boolean(true), [self.body, self.test, leave].concat()),
        };
        vec![Stmt::new(StmtKind::While { condition, body, source: self.source }, self.span)]
    }

    /// An equal loop whose condition is one pure test, between statements that run before it and when it ends.
    fn rotated(&self) -> Option<(Block, Self, Block)> {
        let (mut before, mut rotated, mut after) = (vec![], Self { test: vec![], ..self.clone() }, vec![]);
        match self.test.iter().map(|stmt| &stmt.kind).collect::<Vec<_>>()[..] {
            [] => {}
            // As in `--k >= 0`.
            [StmtKind::Assign(..)] => {
                before.extend(self.test.iter().filter(|_| self.tests_first).cloned());
                rotated.body.extend(self.test.clone());
            }
            // As in `k-- > 0`.
            [StmtKind::Let(old, value), StmtKind::Assign(var, _)]
                if self.tests_first && value.as_var() == Some(*var) && !self.condition.uses(*var) =>
            {
                rotated.condition = self.condition.with(*old, value);
                rotated.body.insert(0, self.test[1].clone());
                after.push(self.test[1].clone());
            }
            _ => return None,
        }
        // As in `i < n && a[i] != 0`.
        while let ExprKind::Select(first, second, otherwise) = rotated.condition.kind.clone()
            && otherwise.as_int() == Some(0)
            && self.tests_first
            && self.test.is_empty()
        {
            match both_bounds(&first, &second, &self.body) {
                Some(tighter) => rotated.condition = tighter,
                None => {
                    rotated.body.insert(0, self.leave_unless(*second));
                    rotated.condition = *first;
                }
            }
        }
        Some((before, rotated, after))
    }
}

/// `i < a && i <= b` as one comparison.
fn both_bounds(first: &Expr, second: &Expr, body: &[Stmt]) -> Option<Expr> {
    let bound = |test: &Expr| {
        let ExprKind::Compare(op, counter, bound) = &test.kind else { return None };
        let scalar = Some(bound.ty.scalar).filter(|scalar| scalar.is_integer() && is_invariant(bound, body))?;
        let wide = if scalar.bytes() < 8 { bound.clone().cast_exact(Scalar::I64) } else { *bound.clone() };
        let (op, past) = match op {
            CompareOp::Le if scalar.bytes() < 8 => (CompareOp::Lt, 1),
            CompareOp::Ge if scalar.bytes() < 8 => (CompareOp::Gt, -1),
            CompareOp::Lt | CompareOp::Gt => (*op, 0),
            _ => return None,
        };
        Some((op, counter.as_var().map(|_| counter.clone().cast_exact(wide.ty.scalar))?, plus(wide, past)))
    };
    let ((op, counter, a), (other_op, other, b)) = (bound(first)?, bound(second)?);
    let tighter = if op == CompareOp::Lt { BinaryOp::Min } else { BinaryOp::Max };
    ((op, &counter) == (other_op, &other) && !b.any(&Expr::is_guarded))
        .then(|| Expr::compare(op, counter, Expr::binary(tighter, a, b)))
}

/// Moves an invariant term from one side of a comparison to the other, as in `i + lag < n`.
fn isolated(side: &Expr, bound: &Expr, body: &[Stmt]) -> (Expr, Expr) {
    let wide = |value: &Expr| value.clone().cast_exact(Scalar::I64);
    let moves = |term: &Expr| term.as_int().is_none() && is_invariant(term, body);
    match &side.kind {
        ExprKind::Binary { op, left, right, exact: true } if side.ty.scalar == Scalar::I32 => {
            let (rest, inverse, term) = match op {
                BinaryOp::Add | BinaryOp::Sub if moves(right) => {
                    (left, if *op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add }, right)
                }
                BinaryOp::Add if moves(left) => (right, BinaryOp::Sub, left),
                _ => return (side.clone(), bound.clone()),
            };
            (wide(rest), sum(inverse, wide(bound), wide(term)))
        }
        _ => (side.clone(), bound.clone()),
    }
}

/// `counter + offset`, converted to `scalar`.
struct Affine {
    counter: VarId,
    offset: i128,
    scalar: Scalar,
    /// Whether C promises that the sum does not wrap.
    exact: bool,
}

fn affine(expr: &Expr) -> Option<Affine> {
    let scalar = Some(expr.ty.scalar).filter(|scalar| scalar.is_integer())?;
    let counter = |expr: &Expr| match &expr.kind {
        ExprKind::Cast { value, .. } if value.ty.scalar.is_integer() && value.ty.scalar.bytes() <= scalar.bytes() => {
            value.as_var()
        }
        _ => expr.as_var(),
    };
    let ExprKind::Binary { op, left, right, exact } = &expr.kind else {
        return Some(Affine { counter: counter(expr)?, offset: 0, scalar, exact: true });
    };
    let (counter, offset) = match op {
        BinaryOp::Add if left.as_int().is_some() => (counter(right)?, left.as_int()?),
        BinaryOp::Add => (counter(left)?, right.as_int()?),
        BinaryOp::Sub => (counter(left)?, -right.as_int()?),
        _ => return None,
    };
    let offset = if scalar.bytes() == 8 { Scalar::I64.wrap(offset) } else { Scalar::I32.wrap(offset) };
    (offset.abs() < LARGEST_STEP).then_some(Affine { counter, offset, scalar, exact: *exact })
}

/// The place in the body of the only statement that changes the counter, and the value that it assigns.
fn only_change(body: &[Stmt], counter: VarId) -> Option<(usize, &Expr)> {
    let changes = |stmt: &Stmt| uir::any_stmt(std::slice::from_ref(stmt), &|each| each.target() == Some(counter));
    let at = body.iter().position(changes).filter(|&at| !body[at + 1..].iter().any(changes))?;
    if let StmtKind::Assign(_, value) = &body[at].kind { Some((at, value)) } else { None }
}

/// That place, the step, and whether it cannot wrap.
fn increment(body: &[Stmt], counter: VarId) -> Option<(usize, i128, bool)> {
    let (at, value) = only_change(body, counter)?;
    let (sum, narrowed) = match &value.kind {
        ExprKind::Cast { value, .. } => (&**value, true),
        _ => (value, false),
    };
    let step = affine(sum).filter(|step| step.counter == counter && step.offset != 0)?;
    Some((at, step.offset, step.exact && !narrowed))
}

fn is_invariant(expr: &Expr, block: &[Stmt]) -> bool {
    let (usage, stored) = (Usage::of(block), uir::written(block));
    !expr.any(&|part| match &part.kind {
        ExprKind::Var(var) => usage.changed.contains(var) || usage.declared.contains(var),
        ExprKind::Load(access) => stored.contains(&access.buffer),
        ExprKind::Call(call) => call.routine.sets_errno(),
        _ => false,
    })
}

/// The conditions under which a `For` does what the C loop does.
#[derive(Default)]
struct Conditions(Vec<Expr>);

impl Conditions {
    /// Fails if the value cannot lie in the range.
    fn within(&mut self, value: &Expr, least: i128, greatest: i128) -> Option<()> {
        let (low, high) = value.range();
        if high < least || greatest < low {
            return None;
        }
        let needed = [(low < least, CompareOp::Ge, least), (greatest < high, CompareOp::Le, greatest)]
            .into_iter()
            .filter(|each| each.0);
        self.0.extend(needed.map(|(_, op, limit)| Expr::compare(op, value.clone(), Expr::int(limit, value.ty.scalar))));
        Some(())
    }
}

fn plus(value: Expr, constant: i128) -> Expr {
    let (op, scalar) = (if constant < 0 { BinaryOp::Sub } else { BinaryOp::Add }, value.ty.scalar);
    match Expr::int(constant.abs(), scalar) {
        constant if scalar.bytes() >= 4 => sum(op, value, constant),
        _ => plus(value.cast_exact(Scalar::I64), constant).cast_exact(scalar),
    }
}

fn final_value(start: Expr, end: Expr, step: i128) -> Expr {
    let limit = Expr::binary(if step > 0 { BinaryOp::Max } else { BinaryOp::Min }, start.clone(), end);
    if step.abs() == 1 {
        return limit;
    }
    let span = plus(sum(BinaryOp::Sub, limit, start.clone()), step - step.signum());
    let trips = Expr::binary(BinaryOp::Div, span, Expr::int(step, Scalar::I64));
    sum(BinaryOp::Add, start, Expr::exact(BinaryOp::Mul, trips, Expr::int(step, Scalar::I64)))
}

struct Count {
    counter: VarId,
    /// Where the increment is in the body.
    increment: usize,
    start: Expr,
    end: Expr,
    step: i128,
    /// The counter's value when the loop ends without an exit.
    last: Expr,
    conditions: Conditions,
}

impl Lifter<'_> {
    pub fn counted(&mut self, pieces: &Pieces) -> Option<Block> {
        let (before, pieces, after) = pieces.rotated()?;
        let ExprKind::Compare(op, left, right) = &pieces.condition.kind else { return None };
        let mirrored = match op {
            CompareOp::Lt => CompareOp::Gt,
            CompareOp::Le => CompareOp::Ge,
            CompareOp::Gt => CompareOp::Lt,
            CompareOp::Ge => CompareOp::Le,
            CompareOp::Eq | CompareOp::Ne => *op,
        };
        let sides = [(*op, left, right), (mirrored, right, left)].map(|(op, side, bound)| {
            let (side, bound) = isolated(side, bound, &pieces.body);
            (op, side, bound)
        });
        let count =
            sides.into_iter().find_map(|(op, side, bound)| self.count(&pieces, &before, op, affine(&side)?, &bound));
        let block = match count {
            Some(count) => self.build(pieces, count),
            None => self.strided(&pieces, &before)?,
        };
        Some([before, block, after].concat())
    }

    /// `for (; i < n; i += stride)` as a loop over the numbers of its iterations.
    fn strided(&mut self, pieces: &Pieces, before: &[Stmt]) -> Option<Block> {
        let ExprKind::Compare(op @ (CompareOp::Lt | CompareOp::Le), side, bound) = &pieces.condition.kind else {
            return None;
        };
        let counter = side.as_var().filter(|_| side.ty.scalar.is_integer() && pieces.tests_first)?;
        let ExprKind::Binary { op: BinaryOp::Add, left, right: stride, exact } =
            &only_change(&pieces.body, counter)?.1.kind
        else {
            return None;
        };
        let start = self.start(counter, before, &pieces.body);
        // Unless C promises that the counter does not wrap, a guard must be able to test that.
        let ends = if *exact { vec![] } else { vec![&start, bound] };
        let is_fixed = ends.iter().chain([&&**stride]).all(|value| self.is_setting(value))
            && [bound, stride].iter().all(|value| is_invariant(value, &pieces.body));
        if left != side || !is_fixed || uir::escapes(&pieces.body) {
            return None;
        }
        // The sum of two of these still fits the counter.
        let (mut conditions, half) = (Conditions::default(), side.ty.scalar.range().1.min(LARGEST_UNSIGNED) / 2);
        conditions.within(stride, 1, half)?;
        ends.into_iter().try_for_each(|value| conditions.within(value, -half, half))?;
        let [first, bound, stride] = [&start, bound, stride].map(|value| value.clone().cast_exact(Scalar::I64));
        let span = sum(BinaryOp::Sub, plus(bound, i128::from(*op == CompareOp::Le)), first.clone());
        let padded = sum(BinaryOp::Add, span, plus(stride.clone(), -1));
        let end = Expr::binary(BinaryOp::Div, padded, Expr::binary(BinaryOp::Max, stride.clone(), Expr::index(1)));

        let (from, var) =
            (self.function.add_variable("first", Scalar::I64), self.function.add_variable("iteration", Scalar::I64));
        let value =
            sum(BinaryOp::Add, self.function.read(from), Expr::exact(BinaryOp::Mul, self.function.read(var), stride));
        let body =
            [&[pieces.stmt(StmtKind::Assign(counter, value.cast_exact(side.ty.scalar)))], &pieces.body[..]].concat();
        let each = For { var, start: Expr::index(0), end, step: 1, axis: Axis::Loop, body, source: pieces.source };
        let assumed = conditions.0.into_iter().map(StmtKind::Assume);
        Some(assumed.chain([StmtKind::Let(from, first), StmtKind::For(each)]).map(|kind| pieces.stmt(kind)).collect())
    }

    /// The value that the counter was last given, if that can be evaluated again after the loop.
    fn start(&self, counter: VarId, before: &[Stmt], body: &[Stmt]) -> Expr {
        let earlier = before.iter().rev().chain(self.block.iter().rev());
        let mut since = Vec::new();
        for stmt in earlier.take(8) {
            let (StmtKind::Let(var, value) | StmtKind::Assign(var, value)) = &stmt.kind else { break };
            since.push(stmt.clone());
            if *var == counter && is_invariant(value, &since) && is_invariant(value, body) {
                return value.clone();
            } else if *var == counter {
                break;
            }
        }
        self.function.read(counter)
    }

    fn count(&self, pieces: &Pieces, before: &[Stmt], op: CompareOp, side: Affine, bound: &Expr) -> Option<Count> {
        let Affine { counter, offset, .. } = side;
        let (increment, step, cannot_wrap) = increment(&pieces.body, counter)?;
        let has_exit = uir::escapes(&pieces.body);
        if !is_invariant(bound, &pieces.body) || !pieces.tests_first && has_exit {
            return None;
        }
        let up = step > 0;
        let past = match op {
            CompareOp::Lt | CompareOp::Le if up => i128::from(op == CompareOp::Le),
            CompareOp::Gt | CompareOp::Ge if !up => -i128::from(op == CompareOp::Ge),
            CompareOp::Ne => 0,
            _ => return None,
        };

        // The values of the counter that the comparison sees unchanged.
        let own = self.function[counter].ty.scalar.range();
        let shift = if side.exact { 0 } else { offset };
        let compared = if side.scalar == Scalar::U64 { (0, LARGEST_UNSIGNED) } else { side.scalar.range() };
        let greatest_own = if own.1 > i64::MAX.into() { LARGEST_UNSIGNED } else { own.1 };
        let (least, greatest) = (own.0.max(compared.0 - shift), greatest_own.min(compared.1 - shift));
        // Overflow is undefined, so a loop that has no other way out reaches its bound first.
        let is_promised = cannot_wrap && !has_exit && if up { greatest == own.1 } else { least == own.0 };

        let start = self.start(counter, before, &pieces.body);
        if (own, op, step, offset) == (Scalar::U64.range(), CompareOp::Lt, 1, 0)
            && pieces.tests_first
            && let Some(count) = self.count_between_data(pieces, counter, increment, [&start, bound])
        {
            return Some(count);
        }
        let mut conditions = Conditions::default();
        let first = if pieces.tests_first || is_promised { 0 } else { step };
        conditions.within(&start, least - first.min(0), greatest - first.max(0))?;
        let overshoot = if op == CompareOp::Ne { 0 } else { step - step.signum() };
        let slack = offset - past - overshoot;
        match (is_promised, up) {
            (true, _) => conditions.within(bound, compared.0, compared.1)?,
            (false, true) => conditions.within(bound, compared.0, compared.1.min(greatest + slack))?,
            (false, false) => conditions.within(bound, compared.0.max(least + slack), compared.1)?,
        }

        let start = start.cast_exact(Scalar::I64);
        let mut end = plus(bound.clone().cast_exact(Scalar::I64), past - offset);
        let nearest = plus(start.clone(), if pieces.tests_first { 0 } else { step.signum() });
        if op == CompareOp::Ne {
            conditions.0.push(Expr::compare(if up { CompareOp::Le } else { CompareOp::Ge }, nearest, end.clone()));
            if step.abs() > 1 {
                let rest = Expr::binary(
                    BinaryOp::Rem,
                    sum(BinaryOp::Sub, end.clone(), start.clone()),
                    Expr::int(step.abs(), Scalar::I64),
                );
                conditions.0.push(Expr::compare(CompareOp::Eq, rest, Expr::index(0)));
            }
        } else if !pieces.tests_first {
            end = Expr::binary(if up { BinaryOp::Max } else { BinaryOp::Min }, nearest, end);
        }
        let last = final_value(start.clone(), end.clone(), step).cast_exact(self.function[counter].ty.scalar);
        Some(Count { counter, increment, start, end, step, last, conditions })
    }

    /// `for (size_t k = start[i]; k < start[i + 1]; k++)`, whose bounds no guard can test. They are cut off instead. No loop
    /// lasts long enough to count up to the limit, and a subscript that starts beyond it is outside every array.
    fn count_between_data(
        &self,
        pieces: &Pieces,
        counter: VarId,
        increment: usize,
        bounds: [&Expr; 2],
    ) -> Option<Count> {
        let subscript = self.function.read(counter).cast(Scalar::I64);
        let is_subscript =
            |part: &Expr| matches!(&part.kind, ExprKind::Load(access) if access.index.contains(&subscript));
        let mut sure = pieces.body[..increment].iter().take_while_inclusive(|stmt| stmt.blocks().is_empty());
        let is_small = bounds[0].range().1 <= LARGEST_UNSIGNED
            || sure.any(|stmt| {
                matches!(&stmt.kind, StmtKind::Store(access, _) if access.index.contains(&subscript))
                    || stmt.exprs().into_iter().any(|expr| expr.always_evaluates(&is_subscript))
            });
        let cut = |bound: &Expr| Expr::binary(BinaryOp::Min, bound.clone(), Expr::int(LARGEST_UNSIGNED, Scalar::U64));
        let [start, end] = bounds.map(|bound| cut(bound).simplified().cast_exact(Scalar::I64));
        let last = Expr::binary(BinaryOp::Max, bounds[0].clone(), bounds[1].clone());
        (is_small && bounds.iter().any(|bound| self.is_data(bound))).then_some(Count {
            counter,
            increment,
            start,
            end,
            step: 1,
            last,
            conditions: Conditions::default(),
        })
    }

    fn build(&mut self, mut pieces: Pieces, count: Count) -> Block {
        let Count { counter, increment, start, end, step, last, conditions } = count;
        let mut body = std::mem::take(&mut pieces.body);
        let mut inside = HashSet::new();
        uir::each_stmt(&body, &mut |stmt| {
            if let StmtKind::Labelled(label, _) = stmt.kind {
                inside.insert(label);
            }
        });
        let mut tail = body.split_off(increment + 1);
        body.pop();
        // A body that sees only the stepped value counts in that.
        let shift = if body.is_empty() && !tail.is_empty() { step } else { 0 };
        let var = self.function.copy_variable(counter);
        for (part, ahead) in [(&mut body, 0), (&mut tail, step - shift)] {
            uir::expand_stmts(part, &mut |stmt| match stmt.kind {
                StmtKind::Exit(label) if !inside.contains(&label) => {
                    vec![pieces.stmt(StmtKind::Assign(counter, self.function.read(counter))), stmt]
                }
                _ => vec![stmt],
            });
            let value = if ahead == 0 { self.function.read(var) } else { plus(self.function.read(var), ahead) };
            uir::substitute(part, counter, &value);
        }
        body.append(&mut tail);
        uir::rewrite_exprs(&mut body, &mut |expr| {
            if let (ExprKind::Cast { value, exact }, Scalar::I64) = (&mut expr.kind, expr.ty.scalar) {
                *exact |= value.as_var() == Some(var);
            }
        });
        let (start, end) = (plus(start, shift), plus(end, shift));
        let each = For { var, start, end, step: step as i64, axis: Axis::Loop, body, source: pieces.source };
        let assumed =
            conditions.0.into_iter().filter(|each| each.clone().simplified().as_int() != Some(1)).map(StmtKind::Assume);
        assumed.chain([StmtKind::For(each), StmtKind::Assign(counter, last)]).map(|kind| pieces.stmt(kind)).collect()
    }
}
