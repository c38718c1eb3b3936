//! Finds the extent of an indirect access at run time. A scan is the part of the region that computes the subscripts,
//! and it keeps only their least and greatest values. It loads nothing that the region would not, and stores nothing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{
    Access, BinaryOp, Block, BufferId, CompareOp, Expr, ExprKind, Footprint, For, LabelId, Scalar, Span, Stmt,
    StmtKind, Usage, VarId,
};

use crate::Model;

/// Substitution copies formulas, so their size is capped.
const MAX_NODES: usize = 64;

/// Plain UIR that computes some integers.
pub struct Scan {
    /// Each with the value that it must start from.
    pub results: Vec<(VarId, Expr)>,
    pub body: Block,
}

/// A subscript that is `offset + factor * value`, for values between two variables.
#[derive(PartialEq)]
struct Term {
    offset: Expr,
    factor: i64,
    limits: [VarId; 2],
}

/// A table of rows, and the fixed part of a subscript into it.
type RowOffset = (BufferId, Expr);

/// The scan for some buffers, while it is being built. Its `Reduce` statements on `results` are the probes.
pub(crate) struct Slice {
    results: Vec<(VarId, Expr)>,
    body: Block,
    /// By buffer, and whether they are of its table.
    terms: BTreeMap<(BufferId, bool), Vec<Term>>,
    /// The limits of each value. Those that pick a row are not shared, since they must be exact.
    limits: BTreeMap<(Expr, Option<RowOffset>), [VarId; 2]>,
}

fn stmt(kind: StmtKind) -> Stmt {
    Stmt::new(kind, Span::default())
}

impl Slice {
    pub fn new(model: &mut Model, region: &[Stmt], buffers: &BTreeSet<BufferId>) -> Self {
        let mut slice = Self { results: vec![], body: vec![], terms: BTreeMap::new(), limits: BTreeMap::new() };
        let mut body = region.to_vec();
        uir::expand_stmts(&mut body, &mut |mut each| {
            let mut probes = each.exprs().into_iter().flat_map(|expr| slice.probes(model, expr, buffers)).collect_vec();
            match &mut each.kind {
                StmtKind::Store(access, _) => probes.extend(slice.probe(model, access, buffers)),
                StmtKind::While { body, .. } => body.extend(probes.clone()),
                _ => {}
            }
            probes.push(each);
            probes
        });
        slice.body = sliced(&body, slice.results.iter().map(|result| result.0).collect());
        slice
    }

    /// The scan that stops at the first of the model's checks to fail, and the condition that none did.
    pub fn of_checks(model: &mut Model, region: &[Stmt]) -> (Self, Expr) {
        let mut slice = Self { results: vec![], body: vec![], terms: BTreeMap::new(), limits: BTreeMap::new() };
        let zero = Expr::int(0, Scalar::I32);
        let (failed, end) = (slice.add_result(model, "failed", zero.clone()), model.function.add_label());
        let mut body = region.to_vec();
        uir::each_stmt_mut(&mut body, &mut |each| match &each.kind {
            StmtKind::Assume(condition) if model.facts.checks.contains(&each.span.range()) => {
                let stop = [StmtKind::Assign(failed, Expr::int(1, Scalar::I32)), StmtKind::Exit(end)];
                each.kind = StmtKind::If(condition.clone().negated(), stop.map(stmt).into(), vec![]);
            }
            _ => {}
        });
        slice.body = sliced(&[stmt(StmtKind::Labelled(end, body))], BTreeSet::from([failed]));
        (slice, Expr::compare(CompareOp::Eq, model.function.read(failed), zero))
    }

    /// Whether the region has deeper loops than it, or calls, so that running it in order costs little.
    pub fn is_shallow(&self, region: &[Stmt]) -> bool {
        fn depth(block: &[Stmt]) -> usize {
            let own = |each: &Stmt| usize::from(matches!(each.kind, StmtKind::For(_) | StmtKind::While { .. }));
            block
                .iter()
                .flat_map(|each| each.blocks().into_iter().map(|inner| own(each) + depth(inner)))
                .max()
                .unwrap_or(0)
        }
        depth(&self.body) < depth(region)
            || uir::any_stmt(region, &|each| each.exprs().iter().any(|expr| expr.sets_errno()))
    }

    fn probes(&mut self, model: &mut Model, expr: &Expr, buffers: &BTreeSet<BufferId>) -> Block {
        let mut parts = expr.operands().into_iter().map(|operand| self.probes(model, operand, buffers)).collect_vec();
        match (&expr.kind, &mut parts[..]) {
            (ExprKind::Select(test, ..), [_, then, otherwise]) => {
                *then = vec![stmt(StmtKind::If(*test.clone(), std::mem::take(then), std::mem::take(otherwise)))];
            }
            (ExprKind::Load(access), _) => parts.push(self.probe(model, access, buffers)),
            _ => {}
        }
        parts.concat()
    }

    fn probe(&mut self, model: &mut Model, access: &Access, buffers: &BTreeSet<BufferId>) -> Block {
        if !buffers.contains(&access.buffer) {
            return vec![];
        }
        let rows =
            access.index[..model.function[access.buffer].tables].iter().map(|row| (Polynomial::wrapped(row), true));
        let mut in_row = access.index.clone();
        in_row[..model.function[access.buffer].tables].fill(Expr::index(0));
        let mut probes = Vec::new();
        for (subscript, is_row) in rows.chain([(model.offset(access.buffer, &in_row), false)]).collect_vec() {
            let fixed = subscript.filter(|monomial| monomial.iter().all(|atom| model.facts.is_invariant(atom)));
            let (offset, varying) = (crate::speculated(fixed.to_expr(Scalar::I64)), &subscript - &fixed);
            // A narrow index fills more lanes than the subscript that is made of it.
            let (value, factor) = match varying.terms().collect_vec()[..] {
                [(atoms, factor)]
                    if atoms.len() == 1 && atoms[0].ty.scalar.is_integer() && atoms[0].ty.scalar.bytes() < 8 =>
                {
                    (atoms[0].clone(), factor as i64)
                }
                _ => (varying.to_expr(Scalar::I64), 1),
            };
            let key = (value.clone(), is_row.then(|| (access.buffer, offset.clone())));
            let limits = match self.limits.get(&key) {
                Some(limits) => *limits,
                None => self.add_limits(model, value.ty.scalar),
            };
            self.limits.insert(key, limits);
            probes.extend(widen(limits, [value.clone(), value]));
            let (terms, term) =
                (self.terms.entry((access.buffer, is_row)).or_default(), Term { offset, factor, limits });
            terms.extend((!terms.contains(&term)).then_some(term));
        }
        probes
    }

    fn add_limits(&mut self, model: &mut Model, scalar: Scalar) -> [VarId; 2] {
        [("least", scalar.range().1), ("greatest", scalar.range().0)]
            .map(|(name, start)| self.add_result(model, name, Expr::int(start, scalar)))
    }

    fn add_result(&mut self, model: &mut Model, name: &str, start: Expr) -> VarId {
        let var = model.function.add_variable(name, start.ty);
        self.results.push((var, start));
        var
    }

    pub fn loaded(&self) -> BTreeSet<BufferId> {
        let mut loaded = BTreeSet::new();
        uir::each_access(&self.body, &mut |access, _| _ = loaded.insert(access.buffer));
        loaded
    }

    /// Whether it is a small share of the region's work.
    pub fn is_light(&self, region: &[Stmt]) -> bool {
        let arithmetic = |block: &[Stmt]| {
            let mut count = 0;
            uir::each_expr(block, &mut |expr| {
                count += usize::from(expr.ty.scalar.is_float() && matches!(expr.kind, ExprKind::Binary { .. }))
            });
            count
        };
        let is_heavy =
            |each: &Stmt| matches!(each.kind, StmtKind::While { .. }) || each.exprs().iter().any(|e| e.sets_errno());
        2 * arithmetic(&self.body) <= arithmetic(region) && !uir::any_stmt(&self.body, &is_heavy)
    }

    /// Whether it makes the same loads whatever the memory holds.
    pub fn is_oblivious(&self) -> bool {
        let mut from_data = BTreeSet::new();
        loop {
            let known = from_data.clone();
            let is_data = |expr: &Expr| {
                expr.any(&|part| part.is_guarded() || part.as_var().is_some_and(|var| known.contains(&var)))
            };
            uir::each_stmt(&self.body, &mut |each| {
                from_data.extend(each.target().filter(|_| each.exprs().into_iter().any(is_data)))
            });
            if from_data.len() > known.len() {
                continue;
            }
            let steered = |expr: &Expr| match &expr.kind {
                ExprKind::Select(test, ..) => {
                    is_data(test) && expr.operands()[1..].iter().any(|arm| arm.any(&Expr::is_guarded))
                }
                _ => expr.is_guarded() && expr.operands().into_iter().any(is_data),
            };
            return !uir::any_stmt(&self.body, &|each| {
                let only_probes = |block: &&Block| {
                    block.iter().all(
                        |probe| matches!(&probe.kind, StmtKind::Reduce(_, _, value) if !value.any(&Expr::is_guarded)),
                    )
                };
                let branches = !each.blocks().iter().all(only_probes);
                each.exprs().into_iter().any(|expr| expr.any(&steered) || branches && is_data(expr))
            });
        }
    }

    /// The box around the subscripts of a buffer with at most one table, once the scans have run.
    pub fn footprint(&self, model: &mut Model, buffer: BufferId) -> Footprint {
        let read = |term: &Term| term.limits.map(|var| model.function.read(var));
        let is_used = |term: &Term| Expr::compare(CompareOp::Le, read(term)[0].clone(), read(term)[1].clone());
        let terms = |is_row| self.terms.get(&(buffer, is_row)).into_iter().flatten();
        let corner = |side: usize, op: BinaryOp| {
            let limit = |is_row| {
                let none = Expr::int(op.identity(Scalar::I64).unwrap_or_default(), Scalar::I64);
                let each = terms(is_row).map(|term| {
                    let value = read(term)[side ^ usize::from(term.factor < 0)].clone().cast(Scalar::I64);
                    let scaled = Expr::exact(BinaryOp::Mul, value, Expr::index(term.factor));
                    Expr::select(is_used(term), Expr::exact(BinaryOp::Add, scaled, term.offset.clone()), none.clone())
                });
                each.fold(none.clone(), |a, b| Expr::binary(op, a, b)).simplified()
            };
            let buffer = &model.function[buffer];
            let rows = (0..buffer.tables).map(|_| limit(true));
            rows.chain(buffer.inner.iter().map(|_| Expr::index(0))).chain([limit(false)]).collect()
        };
        let (first, last) = (corner(0, BinaryOp::Min), corner(1, BinaryOp::Max));
        let touched = terms(false).map(is_used).fold(Expr::boolean(false), |a, b| Expr::binary(BinaryOp::Or, a, b));
        let counters = (0..model.function[buffer].tables).map(|_| model.function.add_variable("row", Scalar::I64));
        Footprint { buffer, counters: counters.collect(), touched: touched.simplified(), first, last }
    }

    /// The scans to run, in order. Short inner loops that share out one stretch of an index array, as the rows of a
    /// sparse matrix do, are first only measured. If they fill the stretch, one long loop scans it.
    pub fn scans(mut self, model: &mut Model) -> Vec<Scan> {
        let mut body = std::mem::take(&mut self.body);
        uir::expand_stmts(&mut body, &mut |mut each| {
            let StmtKind::For(inner) = &mut each.kind else { return vec![each] };
            if let Some(probes) = without_temporaries(&inner.body) {
                inner.body = probes;
            }
            at_ends(inner).unwrap_or_else(|| vec![each])
        });
        // What lies between the real iterations must not choose a row.
        let is_flat = self.terms.keys().all(|(_, is_row)| !is_row);
        let (mut measured, mut long, mut filled) = (body.clone(), Vec::new(), Expr::boolean(true));
        uir::expand_stmts(&mut measured, &mut |each| match each.kind {
            StmtKind::For(inner) if is_flat && is_stretch(model, &inner) => {
                let (limits, total) =
                    (self.add_limits(model, Scalar::I64), self.add_result(model, "total", Expr::index(0)));
                let [start, end] = limits.map(|var| model.function.read(var));
                let length = |start: &Expr, end: &Expr| Expr::binary(BinaryOp::Sub, end.clone(), start.clone());
                filled =
                    filled.clone().and(Expr::compare(CompareOp::Le, length(&start, &end), model.function.read(total)));
                let mut measures = Vec::from(widen(limits, [inner.start.clone(), inner.end.clone()]));
                measures.push(stmt(StmtKind::Reduce(total, BinaryOp::Add, length(&inner.start, &inner.end))));
                let runs = Expr::compare(CompareOp::Lt, inner.start.clone(), inner.end.clone());
                long.push(stmt(StmtKind::For(For { start, end, ..inner })));
                vec![stmt(StmtKind::If(runs, measures, vec![]))]
            }
            _ => vec![each],
        });
        let mut bodies = vec![measured];
        if !long.is_empty() {
            let sides = [(filled.clone(), long), (filled.negated(), body)];
            bodies.extend(sides.map(|(test, body)| vec![stmt(StmtKind::If(test, body, vec![]))]));
        }
        let mut results = Some(self.results);
        let scan = |mut body: Block| {
            uir::each_stmt_mut(&mut body, &mut |each| match &mut each.kind {
                StmtKind::Reduce(var, op, value) => {
                    each.kind = StmtKind::Assign(*var, Expr::binary(*op, model.function.read(*var), value.clone()))
                }
                StmtKind::For(inner) => inner.source = None,
                _ => {}
            });
            Scan { results: results.take().unwrap_or_default(), body }
        };
        bodies.into_iter().map(scan).collect()
    }
}

fn widen(limits: [VarId; 2], [low, high]: [Expr; 2]) -> [Stmt; 2] {
    [StmtKind::Reduce(limits[0], BinaryOp::Min, low), StmtKind::Reduce(limits[1], BinaryOp::Max, high)].map(stmt)
}

/// Straight code with its own variables replaced by their values, if that leaves only reductions.
fn without_temporaries(body: &[Stmt]) -> Option<Block> {
    let (usage, mut values, mut rest) = (Usage::of(body), BTreeMap::<VarId, Expr>::new(), Block::new());
    for mut each in body.iter().cloned() {
        let mut nodes = 0;
        for expr in each.exprs_mut() {
            expr.rewrite(&mut |part| *part = part.as_var().and_then(|var| values.get(&var)).unwrap_or(part).clone());
            expr.walk(&mut |_| nodes += 1);
        }
        let is_carried = |value: &Expr| usage.changed_outside().any(|var| value.uses(var));
        match each.kind {
            _ if nodes > MAX_NODES => return None,
            StmtKind::Let(var, value) | StmtKind::Assign(var, value)
                if usage.declared.contains(&var) && !is_carried(&value) =>
            {
                values.insert(var, value);
            }
            StmtKind::Reduce(var, ..) if !usage.declared.contains(&var) => rest.push(each),
            _ => return None,
        }
    }
    Some(rest)
}

/// The values of a body that only takes minima and maxima.
fn extremes(body: &[Stmt]) -> Option<Vec<&Expr>> {
    let changed = Usage::of(body).changed;
    let values = body.iter().map(|each| match &each.kind {
        StmtKind::Reduce(_, BinaryOp::Min | BinaryOp::Max, value) if !changed.iter().any(|var| value.uses(*var)) => {
            Some(value)
        }
        _ => None,
    });
    values.collect()
}

fn is_linear(value: &Expr, counter: VarId) -> bool {
    let polynomial = if value.ty.scalar == Scalar::I64 { Polynomial::wrapped(value) } else { Polynomial::exact(value) };
    polynomial.slope(counter).is_some()
}

/// What is linear in the counter has its extremes in the first and the last iteration.
fn at_ends(each: &For) -> Option<Block> {
    extremes(&each.body)?.iter().all(|value| is_linear(value, each.var)).then_some(())?;
    let steps = Expr::exact(BinaryOp::Sub, each.trips(), Expr::index(1));
    let last = match each.step {
        1 | -1 => Expr::exact(BinaryOp::Sub, each.end.clone(), Expr::index(each.step)),
        step => Expr::exact(BinaryOp::Add, each.start.clone(), Expr::exact(BinaryOp::Mul, steps, Expr::index(step))),
    };
    let at = |counter: Expr| {
        let mut body = each.body.clone();
        uir::rewrite_exprs(&mut body, &mut |expr| {
            if expr.as_var() == Some(each.var) {
                *expr = counter.clone().cast_exact(expr.ty.scalar);
            }
        });
        body
    };
    let runs =
        Expr::compare(if each.step > 0 { CompareOp::Lt } else { CompareOp::Gt }, each.start.clone(), each.end.clone());
    Some(vec![stmt(StmtKind::If(runs, [at(each.start.clone()), at(last)].concat(), vec![]))])
}

/// Whether a loop's bounds vary and its body depends only on the counter. Its loads must be plain enough that an
/// iteration between two real ones cannot fault.
fn is_stretch(model: &Model, each: &For) -> bool {
    let is_safe = |part: &Expr| match &part.kind {
        ExprKind::Var(var) => *var == each.var || model.facts.invariant.contains(var),
        ExprKind::Load(access) => {
            model.function[access.buffer].tables == 0
                && access
                    .index
                    .iter()
                    .all(|subscript| is_linear(subscript, each.var) && !subscript.any(&Expr::is_guarded))
        }
        ExprKind::Select(..) => false,
        _ => !part.is_guarded(),
    };
    let values = extremes(&each.body).filter(|_| each.step == 1 && !model.facts.is_invariant(&each.start));
    values.is_some_and(|values| !values.iter().any(|value| value.any(&|part| !is_safe(part))))
}

/// The statements that the final values of some variables depend on.
fn sliced(block: &[Stmt], mut needed: BTreeSet<VarId>) -> Block {
    let mut labels = BTreeSet::new();
    loop {
        let (before, kept) = ((needed.len(), labels.len()), keep(block, &needed, &labels));
        needed.extend(Usage::of(&kept).read);
        uir::each_stmt(&kept, &mut |each| {
            if let StmtKind::Labelled(label, _) = each.kind {
                labels.insert(label);
            }
        });
        if before == (needed.len(), labels.len()) {
            return kept;
        }
    }
}

fn keep(block: &[Stmt], needed: &BTreeSet<VarId>, labels: &BTreeSet<LabelId>) -> Block {
    let mut kept = Block::new();
    for each in block {
        let mut each = each.clone();
        each.blocks_mut().into_iter().for_each(|inner| *inner = keep(inner, needed, labels));
        let wanted = match &each.kind {
            StmtKind::Exit(label) => labels.contains(label),
            // One subscript is often used twice in a row.
            StmtKind::Reduce(_, BinaryOp::Min | BinaryOp::Max, _)
                if kept
                    .iter()
                    .rev()
                    .take_while(|last| matches!(last.kind, StmtKind::Reduce(_, BinaryOp::Min | BinaryOp::Max, _)))
                    .contains(&each) =>
            {
                false
            }
            StmtKind::Let(var, _) | StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => needed.contains(var),
            _ => each.blocks().iter().any(|inner| !inner.is_empty()),
        };
        kept.extend(wanted.then_some(each));
    }
    kept
}
