//! Estimates of work that the output evaluates when it runs, since sizes are seldom known before.

use std::collections::BTreeMap;

use dependence::Model;
use dependence::scalars::Prepared;
use uir::{Axis, BinaryOp, Block, CompareOp, Expr, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use crate::schedule::Choice;
use crate::{target, weight};

/// What lanes are taken to gain. Streams from memory gain less, and then the estimate errs against forking.
const LANE_GAIN: f64 = 4.0;
/// The work that makes up for testing one row of a table of pointers: a few times what that takes.
const NANOSECONDS_PER_ROW: f64 = 12.0;
/// A bound that grows past this, as midpoints are put into it, counts as unknown.
const MAX_NODES: usize = 64;

/// Estimates each loop as its trip count times the work of its middle iteration.
struct Estimator<'a> {
    /// The middle value of each enclosing counter.
    middles: BTreeMap<VarId, Expr>,
    /// Variables without a value where the estimate is evaluated.
    inner: Usage,
    /// Where the estimate may name its intermediate values.
    names: Option<(&'a mut Function, &'a mut Block)>,
}

fn number(value: f64) -> Expr {
    Expr::float(value, Scalar::F64)
}

impl Estimator<'_> {
    fn nanoseconds(&mut self, block: &[Stmt], gain: f64) -> Expr {
        let (mut cycles, mut terms) = (0.0, Vec::new());
        for stmt in block {
            cycles += weight::scalar(stmt);
            match &stmt.kind {
                StmtKind::For(each) => {
                    let trips = self.enter(each.var, &each.start, &each.end, each.step);
                    let gain = if matches!(each.axis, Axis::Vector { .. }) { LANE_GAIN } else { gain };
                    terms.push(Expr::binary(BinaryOp::Mul, trips, self.nanoseconds(&each.body, gain)));
                }
                StmtKind::While { body, .. } => {
                    terms.push(Expr::binary(
                        BinaryOp::Mul,
                        number(weight::UNKNOWN_TRIPS),
                        self.nanoseconds(body, gain),
                    ));
                }
                _ => terms.extend(stmt.blocks().iter().map(|inner| self.nanoseconds(inner, gain))),
            }
        }
        let (fixed, terms): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| term.operands().is_empty());
        let fixed = fixed.iter().filter_map(|term| {
            if let uir::ExprKind::Float(bits) = term.kind { Some(f64::from_bits(bits)) } else { None }
        });
        let own = cycles / gain / target::CYCLES_PER_NANOSECOND + fixed.sum::<f64>();
        let own = (own > 0.0 || terms.is_empty()).then(|| number((own * 1024.0).ceil() / 1024.0));
        terms.into_iter().chain(own).reduce(|a, b| Expr::binary(BinaryOp::Add, a, b)).expect("there is a term")
    }

    /// Notes the middle of a loop, and returns its trip count as an `F64`.
    fn enter(&mut self, var: VarId, start: &Expr, end: &Expr, step: i64) -> Expr {
        self.middles.remove(&var);
        let (Some(start), Some(end)) = (self.bound(start), self.bound(end)) else {
            return number(weight::UNKNOWN_TRIPS);
        };
        let sum = Expr::binary(
            BinaryOp::Add,
            start.clone(),
            Expr::binary(BinaryOp::Sub, end.clone(), Expr::index(step.signum())),
        );
        let middle = self.name(Expr::binary(BinaryOp::Shr, sum.simplified(), Expr::index(1)));
        self.middles.insert(var, middle);
        let range = For { var, start, end, step, axis: Axis::Loop, body: vec![], source: None };
        dependence::speculated(range.trips()).cast(Scalar::F64)
    }

    fn bound(&mut self, bound: &Expr) -> Option<Expr> {
        let unknown = |var| {
            !self.middles.contains_key(&var)
                && (self.inner.declared.contains(&var) || self.inner.changed.contains(&var))
        };
        if bound.any(&|expr| expr.is_guarded() || expr.ty.scalar.is_float() || expr.as_var().is_some_and(unknown)) {
            return None;
        }
        let (mut bound, mut nodes) = (bound.clone(), 0);
        bound.rewrite(&mut |expr| {
            if let Some(middle) = expr.as_var().and_then(|var| self.middles.get(&var)) {
                *expr = middle.clone().cast(expr.ty.scalar);
            }
        });
        bound.walk(&mut |_| nodes += 1);
        (nodes <= MAX_NODES).then(|| self.name(dependence::speculated(bound).simplified()))
    }

    fn name(&mut self, value: Expr) -> Expr {
        match &mut self.names {
            Some((function, block)) if !value.operands().is_empty() => {
                let var = function.add_variable("size", Scalar::I64);
                block.push(Stmt::new(StmtKind::Let(var, value), uir::Span::default()));
                function.read(var)
            }
            _ => value,
        }
    }
}

/// Gives each thread loop the estimate by which it decides whether to fork.
pub fn annotate(function: &mut Function, block: &mut Block) {
    uir::expand_stmts(block, &mut |mut stmt| {
        let mut out = Block::new();
        if let StmtKind::For(For { axis: Axis::Thread { .. }, .. }) = stmt.kind {
            let whole = std::slice::from_ref(&stmt);
            let names = Some((&mut *function, &mut out));
            let work = Estimator { middles: BTreeMap::new(), inner: Usage::of(whole), names }.nanoseconds(whole, 1.0);
            let mut needed = Vec::new();
            work.walk(&mut |expr| needed.extend(expr.as_var()));
            for named in std::mem::take(&mut out).into_iter().rev() {
                if named.target().is_some_and(|var| needed.contains(&var)) {
                    needed.extend(Usage::of(std::slice::from_ref(&named)).read);
                    out.insert(0, named);
                }
            }
            if let StmtKind::For(each) = &mut stmt.kind {
                each.axis = Axis::Thread { work };
            }
        }
        out.push(stmt);
        out
    });
}

/// The test that a call is large enough for the fast code, and long enough in the loop that has the lanes. The work
/// must also dwarf that of a guard which goes through some `rows`.
pub fn pays(prepared: &Prepared, model: &Model, choice: &Choice, rows: Option<Expr>) -> Expr {
    let body = &prepared.function.body;
    let mut estimator = Estimator { middles: BTreeMap::new(), inner: Usage::of(body), names: None };
    let least = choice.least_cycles() / target::CYCLES_PER_NANOSECOND;
    let guard = rows.map(|rows| Expr::binary(BinaryOp::Mul, rows, number(NANOSECONDS_PER_ROW)));
    let least = guard.into_iter().fold(number(least.ceil()), |least, guard| Expr::binary(BinaryOp::Add, least, guard));
    let mut pays = Expr::compare(CompareOp::Ge, estimator.nanoseconds(body, 1.0), least);
    for length in &choice.lengths {
        let loops = model.statements[length.statement].loops[..=length.dimension].iter().map(|id| &model.loops[*id]);
        estimator.inner.declared.extend(model.loops.iter().map(|each| each.var));
        let trips = loops.map(|each| estimator.enter(each.var, &each.start, &each.end, 1)).last();
        pays = trips
            .into_iter()
            .fold(pays, |pays, trips| pays.and(Expr::compare(CompareOp::Ge, trips, number(length.least_trips))));
    }
    pays
}
