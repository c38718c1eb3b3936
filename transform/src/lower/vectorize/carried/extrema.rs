//! Extrema with companions, such as an index. Lanes only test whether any of them beats the best so far, which soon
//! becomes rare. Then the one that would win runs the original assignments, so ties and zeros come out as they did.

use std::collections::{BTreeMap, BTreeSet};

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, Function, Scalar, Stmt, StmtKind, UnaryOp, Usage, VarId};

use super::{each_straight_block, mentions};
use crate::lower::vectorize::control::Strip;

pub struct Extremum {
    /// What a key has to beat.
    best: Expr,
    is_greatest: bool,
    /// Whether a key that ties takes over.
    is_last: bool,
    /// Whether a NaN passes the test. The order of the keys then matters.
    admits_nan: bool,
    /// Whether libm chooses between zeros of different signs.
    mixes_zeros: bool,
}

/// Declares the key of each extremum before its test. Returns them by key, and the variables that they set.
pub fn expose(
    function: &mut Function,
    body: &mut Block,
    counter: VarId,
) -> (BTreeMap<VarId, Extremum>, BTreeSet<VarId>) {
    let usage = Usage::of(body);
    let outside: BTreeSet<_> = usage.changed_outside().collect();
    uir::each_stmt_mut(body, &mut |stmt| as_branch(stmt, &outside));
    let (whole, mut extrema, mut settled) = (body.clone(), BTreeMap::new(), BTreeSet::new());
    each_straight_block(body, &mut |block| {
        for mut stmt in std::mem::take(block) {
            let site = std::slice::from_ref(&stmt);
            let changed = Usage::of(site).changed;
            let is_alone =
                changed.iter().all(|var| outside.contains(var) && mentions(site, *var) == mentions(&whole, *var));
            let moves = |part: &Expr| part.as_var().is_some_and(|var| var == counter || usage.declared.contains(&var));
            if let Some((term, extremum)) =
                recognize(&stmt, &outside).filter(|(_, found)| is_alone && !found.best.any(&moves))
            {
                let key = function.add_variable("key", term.ty);
                uir::each_stmt_mut(std::slice::from_mut(&mut stmt), &mut |stmt| {
                    stmt.exprs_mut().into_iter().for_each(|expr| expr.replace(&term, &function.read(key)));
                });
                block.push(Stmt::new(StmtKind::Let(key, term), stmt.span));
                extrema.insert(key, extremum);
                settled.extend(changed);
            }
            block.push(stmt);
        }
    });
    (extrema, settled)
}

fn uses_any(expr: &Expr, variables: &BTreeSet<VarId>) -> bool {
    expr.any(&|part| part.as_var().is_some_and(|var| variables.contains(&var)))
}

/// Writes an update of a variable from outside as a branch on it, with one side.
fn as_branch(stmt: &mut Stmt, outside: &BTreeSet<VarId>) {
    let alone = |kind| vec![Stmt::new(kind, stmt.span)];
    let (condition, then) = match &stmt.kind {
        StmtKind::Assign(var, value) if outside.contains(var) && value.uses(*var) => match &value.kind {
            ExprKind::Select(test, new, old) if old.as_var() == Some(*var) => {
                (*test.clone(), alone(StmtKind::Assign(*var, *new.clone())))
            }
            ExprKind::Select(test, old, new) if old.as_var() == Some(*var) => {
                (test.clone().negated(), alone(StmtKind::Assign(*var, *new.clone())))
            }
            _ => {
                let Some((loses, term)) = library_update(*var, value) else { return };
                (Expr::compare(loses, term.clone(), Expr::var(*var, value.ty)).negated(), vec![stmt.clone()])
            }
        },
        StmtKind::If(condition, then, otherwise) if uses_any(condition, outside) => {
            match (&condition.kind, &then[..], &otherwise[..]) {
                (_, [], _) => (condition.clone().negated().simplified(), otherwise.clone()),
                (ExprKind::Select(first, second, no), _, []) if no.as_int() == Some(0) && !uses_any(first, outside) => {
                    (*first.clone(), alone(StmtKind::If(*second.clone(), then.clone(), vec![])))
                }
                _ => return,
            }
        }
        _ => return,
    };
    stmt.kind = StmtKind::If(condition, then, vec![]);
}

/// For `fmin(var, term)` or `fmax(var, term)`, how a term that changes nothing compares with the variable, and the term.
fn library_update(var: VarId, value: &Expr) -> Option<(CompareOp, &Expr)> {
    let ExprKind::Call(call) = &value.kind else { return None };
    let loses = match call.routine.name {
        "fmin" => CompareOp::Gt,
        "fmax" => CompareOp::Lt,
        _ => return None,
    };
    let own = call.args.iter().position(|arg| arg.as_var() == Some(var))?;
    Some((loses, &call.args[1 - own]))
}

/// The key and the form of a branch after which what the key had to beat is the key.
fn recognize(stmt: &Stmt, outside: &BTreeSet<VarId>) -> Option<(Expr, Extremum)> {
    let StmtKind::If(condition, then, otherwise) = &stmt.kind else { return None };
    let (test, is_negated) = match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, test) => (&**test, true),
        _ => (condition, false),
    };
    let ExprKind::Compare(op, left, right) = &test.kind else { return None };
    let is_swapped = uses_any(left, outside);
    let (term, best) = if is_swapped { (&**right, &**left) } else { (&**left, &**right) };
    let is_ordered = !matches!(op, CompareOp::Eq | CompareOp::Ne) && term.ty.scalar != Scalar::Bool;
    if !is_ordered || !otherwise.is_empty() || uses_any(term, outside) || !uses_any(best, outside) || best.sets_errno()
    {
        return None;
    }
    let extremum = Extremum {
        best: best.clone(),
        is_greatest: matches!(op, CompareOp::Gt | CompareOp::Ge) ^ is_swapped ^ is_negated,
        is_last: matches!(op, CompareOp::Le | CompareOp::Ge) ^ is_negated,
        admits_nan: is_negated && term.ty.scalar.is_float(),
        mixes_zeros: false,
    };
    if let [Stmt { kind: StmtKind::Assign(var, value), .. }] = &then[..]
        && let Some((loses, own)) = library_update(*var, value)
    {
        let is_magnitude = matches!(&term.kind, ExprKind::Call(call) if call.routine.name == "fabs");
        let is_its_own = *condition == Expr::compare(loses, own.clone(), Expr::var(*var, value.ty)).negated();
        return is_its_own.then(|| (term.clone(), Extremum { mixes_zeros: !is_magnitude, ..extremum }));
    }
    let mut after = best.clone();
    for stmt in then {
        let StmtKind::Assign(var, value) = &stmt.kind else { return None };
        if uses_any(value, outside) || (value.sets_errno() && value != term) || mentions(then, *var) > 1 {
            return None;
        }
        after = after.with(*var, value);
    }
    (canonical(after) == canonical(term.clone())).then(|| (term.clone(), extremum))
}

fn canonical(mut expr: Expr) -> Expr {
    expr.rewrite(&mut |part| {
        if let ExprKind::Load(access) = &mut part.kind {
            access
                .index
                .iter_mut()
                .for_each(|subscript| *subscript = Polynomial::wrapped(subscript).to_expr(Scalar::I64));
        }
    });
    expr.simplified()
}

/// The value that beats no other.
fn worst(scalar: Scalar, is_greatest: bool) -> Expr {
    match (scalar.is_float(), is_greatest) {
        (true, _) => Expr::float(if is_greatest { f64::NEG_INFINITY } else { f64::INFINITY }, scalar),
        (false, true) => Expr::int(scalar.range().0, scalar),
        (false, false) => Expr::int(scalar.range().1, scalar),
    }
}

impl Strip<'_> {
    pub(super) fn extremum(
        &mut self,
        key: VarId,
        form: &Extremum,
        test: &Expr,
        then: &[Stmt],
        part: u32,
        out: &mut Block,
    ) {
        let and = |a, b| Expr::binary(BinaryOp::And, a, b);
        let any = |mask| Expr::fold(BinaryOp::Or, mask);
        let passing = self.mask(part).into_iter().fold(self.vector(test, part), |test, mask| and(mask, test));
        let (passing, mut rare) = (self.writer.bind(out, "passing", passing), Block::new());
        // Nothing from here on waits for the best so far.
        let keys = self.writer.bind(&mut rare, "keys", self.vector(&self.writer.function.read(key), part));
        let worst = worst(keys.ty.scalar, form.is_greatest).broadcast(self.shape.lanes);
        let op = if form.is_greatest { CompareOp::Gt } else { CompareOp::Lt };
        let numbers = Expr::select(Expr::compare(op, keys.clone(), worst.clone()), keys.clone(), worst.clone());
        let numbers = self.writer.bind(&mut rare, "numbers", self.merged(numbers, worst, part));
        let extreme = self.extreme(numbers, op, &mut rare);

        let mut winning = Block::new();
        let is_extreme = Expr::compare(CompareOp::Eq, keys.clone(), extreme.clone());
        let winners = self.mask(part).into_iter().fold(is_extreme, |test, mask| and(mask, test));
        let lane = self.writer.bind(&mut winning, "lane", self.end_lane(winners, form.is_last));
        winning.extend(self.replay(then, part, &lane));
        if form.admits_nan {
            let is_nan = |value: &Expr| Expr::compare(CompareOp::Ne, value.clone(), value.clone());
            let is_zero = Expr::compare(CompareOp::Eq, extreme.clone(), Expr::zero(extreme.ty));
            let doubts = [any(and(passing.clone(), is_nan(&keys))), is_nan(&form.best)]
                .into_iter()
                .chain(form.mixes_zeros.then(|| any(is_zero)));
            let is_unusual = doubts.reduce(|a, b| Expr::binary(BinaryOp::Or, a, b)).expect("there is a doubt");
            let in_order = self.in_order(self.writer.stmt(StmtKind::If(test.clone(), then.to_vec(), vec![])), part);
            winning = vec![self.writer.stmt(StmtKind::If(is_unusual, vec![in_order], winning))];
        }
        out.push(self.writer.stmt(StmtKind::If(any(passing), [rare, winning].concat(), vec![])));
    }

    /// In every lane, the one that no other beats by `op`.
    fn extreme(&mut self, mut vector: Expr, op: CompareOp, out: &mut Block) -> Expr {
        let lanes = self.shape.lanes;
        for step in 0..lanes.ilog2() {
            let partners = Expr::shuffle(vector.clone(), vector.clone(), (0..lanes).map(|lane| lane ^ (1 << step)));
            let partners = self.writer.bind(out, "partners", partners);
            let better = Expr::select(Expr::compare(op, partners.clone(), vector.clone()), partners, vector);
            vector = self.writer.bind(out, "extreme", better);
        }
        vector
    }

    /// A loop that runs a statement for each active lane.
    fn in_order(&mut self, stmt: Stmt, part: u32) -> Stmt {
        let var = self.writer.function.add_variable("lane", Scalar::I64);
        let lane = self.writer.function.read(var);
        let mut body = self.replay(&[stmt], part, &lane);
        if let Some(mask) = self.mask(part) {
            body = vec![self.writer.stmt(StmtKind::If(mask.lane(lane), body, vec![]))];
        }
        self.writer.counted(var, [Expr::index(0), Expr::index(self.shape.lanes.into())], 1, body)
    }
}
