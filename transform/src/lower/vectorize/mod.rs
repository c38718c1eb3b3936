//! The vectorizer. It takes any loop with the `vector` axis, whether or not there are loops inside it, and runs it in
//! strips: a few vectors of neighbouring iterations, statement by statement.

mod branches;
mod carried;
mod control;
mod liveness;
mod partials;
mod restart;
mod shape;
mod slice;
mod tidy;
mod values;
mod variance;

use std::collections::BTreeSet;

use uir::polynomial::Polynomial;
use uir::{Axis, BinaryOp, Block, CompareOp, Expr, For, Function, Isa, Scalar, Stmt, StmtKind, Usage, Variable};

use super::sweep::Aliases;
use super::{Writer, each_loop, offset};
use crate::target;
use carried::Carried;
pub use carried::recurrent;
use control::Strip;
use restart::Probe;
use shape::Shape;
pub use variance::Variance;

/// A loop of up to this many whole strips becomes straight code, in which the loop around it can keep vectors.
const MOST_WRITTEN_OUT: u32 = 8;

pub fn run(function: &mut Function) {
    let aliases = Aliases::of(&function.body);
    each_loop(function, &mut |writer, each, isa, out| match each.axis {
        Axis::Vector { limit } => vectorize(writer, For { axis: Axis::Loop, ..each }, limit, isa, &aliases, out),
        Axis::Loop => partials::fold_after(writer, each, out),
        _ => out.push(writer.stmt(StmtKind::For(each))),
    });
}

/// Whether lanes can run a body. Running the loop in order instead is always right.
fn is_supported(body: &[Stmt]) -> bool {
    !uir::any_stmt(body, &|stmt| {
        let sequential = !matches!(&stmt.kind, StmtKind::For(each) if each.axis != Axis::Loop);
        !sequential
            || matches!(stmt.kind, StmtKind::Allocate { .. } | StmtKind::Version { .. } | StmtKind::Prefetch(_))
            || stmt
                .exprs()
                .iter()
                .any(|expr| expr.any(&|expr| expr.ty.is_vector() || expr.ty.scalar == Scalar::LongDouble))
    })
}

/// The trip count of an innermost loop that needs no normalizing, if it is a constant and the start can be repeated.
fn known_trips(function: &Function, each: &For) -> Option<u32> {
    let changed = Usage::of(&each.body).changed;
    let unsteady = |expr: &Expr| expr.is_guarded() || expr.as_var().is_some_and(|var| changed.contains(&var));
    let plain = each.step == 1 && function[each.var].ty.scalar == Scalar::I64 && !uir::has_loop(&each.body);
    let trips = (&Polynomial::exact(&each.end) - &Polynomial::exact(&each.start)).as_constant()?;
    u32::try_from(trips).ok().filter(|_| plain && !each.start.any(&unsteady) && !each.end.any(&unsteady))
}

/// A loop in the form that lanes run.
struct Exposed {
    each: For,
    probe: Option<Probe>,
    carried: Carried,
}

impl Exposed {
    fn new(function: &mut Function, each: &For, aliases: &Aliases) -> Option<Self> {
        let mut each = is_supported(&each.body).then(|| each.clone())?;
        let probe = if uir::escapes(&each.body) { Some(Probe::split(function, &mut each, aliases)?) } else { None };
        let carried = Carried::expose(function, &mut each.body, each.var, aliases)?;
        Some(Self { each, probe, carried })
    }
}

/// Whether a loop would get lanes, as far as its variables and exits go.
pub fn accepts(function: &Function, each: &For) -> bool {
    Exposed::new(&mut function.clone(), each, &Aliases::of(&[])).is_some()
}

fn vectorize(mut writer: Writer, mut original: For, limit: Option<u32>, isa: Isa, aliases: &Aliases, out: &mut Block) {
    let (start, trips) = (original.start.clone(), known_trips(writer.function, &original));
    let limit = limit.into_iter().chain(trips.and_then(u32::checked_next_power_of_two)).min();
    writer.normalize(out, &mut original);
    let planned = Exposed::new(writer.function, &original, aliases).and_then(|exposed| {
        let mut all = exposed.each.clone();
        all.body.extend(exposed.probe.iter().flat_map(|probe| probe.body.clone()));
        Some((shape::choose(writer.function, &all, &exposed.carried, limit, isa)?, exposed))
    });
    let Some((shape, Exposed { mut each, probe, carried })) = planned else {
        return out.push(writer.stmt(StmtKind::For(original)));
    };
    if isa != Isa::Avx512 {
        widen_results(writer.function, &mut each.body, shape.counter);
    }
    let mut strip = Strip::new(writer, &each, &carried, shape);
    if let Some(probe) = probe {
        return out.extend(probe.restartable(&mut strip, original));
    }
    let strips = match trips.filter(|trips| trips % shape.width() == 0 && trips / shape.width() <= MOST_WRITTEN_OUT) {
        Some(trips) => written_out(&mut strip, &start, trips),
        None => looped(&mut strip, &each, original, isa, aliases),
    };
    let [before, after] = strip.around();
    out.extend([before, strips, after].concat());
}

fn written_out(strip: &mut Strip, start: &Expr, trips: u32) -> Block {
    let mut out = Block::new();
    for first in (0..trips).step_by(strip.shape.width() as usize) {
        let mut body = strip.whole();
        uir::substitute(&mut body, strip.base, &offset(start, first));
        uir::refresh(strip.writer.function, &mut body);
        out.extend(body);
    }
    out
}

/// A loop over whole strips. What is left runs under a mask, as a strip that overlaps the last, or else in order.
fn looped(strip: &mut Strip, exposed: &For, each: For, isa: Isa, aliases: &Aliases) -> Block {
    let (width, mut out) = (strip.shape.width(), Block::new());
    let whole = Expr::binary(BinaryOp::And, each.trips(), Expr::index(-i64::from(width)));
    let rest = strip.writer.bind(&mut out, "rest", Expr::exact(BinaryOp::Add, each.start.clone(), whole).simplified());
    let body = strip.whole();
    out.push(strip.writer.counted(strip.base, [each.start.clone(), rest.clone()], width.into(), body));

    let mut narrowest = u32::MAX;
    uir::each_access(&each.body, &mut |access, _| {
        narrowest = narrowest.min(strip.writer.function[access.buffer].element.bytes())
    });
    let is_left = Expr::compare(CompareOp::Lt, rest.clone(), each.end.clone());
    let in_order = StmtKind::For(For { start: rest.clone(), ..each.clone() });
    let is_masked = target::registers(isa).masked_from.is_some_and(|bytes| bytes <= narrowest);
    let last = if is_masked && strip.shape.parts > 1 {
        StmtKind::If(is_left, one_by_one(strip, exposed, rest), vec![])
    } else if is_masked {
        let base = strip.writer.stmt(StmtKind::Let(strip.base, rest));
        StmtKind::If(is_left, [vec![base], strip.partial(&each.end)].concat(), vec![])
    } else if isa != Isa::Baseline && can_repeat(&each.body, aliases) {
        let base = strip.writer.stmt(StmtKind::Let(strip.base, offset(&each.end, -i64::from(width))));
        let overlaps = is_left.and(Expr::compare(CompareOp::Lt, each.start, rest.clone()));
        strip.fresh = Some(rest);
        StmtKind::If(overlaps, [vec![base], strip.whole()].concat(), vec![strip.writer.stmt(in_order)])
    } else {
        in_order
    };
    out.push(strip.writer.stmt(last));
    out
}

/// The vectors of a partial strip in turn. That is less code, and no load has all its lanes off, which can be slow.
fn one_by_one(strip: &mut Strip, exposed: &For, first: Expr) -> Block {
    let writer = Writer { function: strip.writer.function, span: strip.writer.span };
    let mut single = Strip::new(writer, exposed, strip.carried, Shape { parts: 1, ..strip.shape });
    let body = single.partial(&exposed.end);
    let vectors = single.writer.counted(single.base, [first, exposed.end.clone()], single.shape.lanes.into(), body);
    let [before, after] = single.around();
    [before, vec![vectors], after].concat()
}

/// Whether the last iterations may run twice, reductions apart: the loop reads nothing that it writes.
fn can_repeat(body: &[Stmt], aliases: &Aliases) -> bool {
    let (mut accessed, declared) = ([vec![], vec![]], Usage::of(body).declared);
    uir::each_access(body, &mut |access, written| accessed[usize::from(written)].push(access.buffer));
    !itertools::iproduct!(&accessed[0], &accessed[1]).any(|(read, written)| aliases.may_share(*read, *written))
        && recurrent(body).is_empty()
        && !uir::any_stmt(body, &|stmt| matches!(stmt.kind, StmtKind::Assign(var, _) if !declared.contains(&var)))
}

/// Gives a type as wide as a mask's lanes to each integer that inner loops set and never read, such as a count of
/// rounds. Its blends then need no narrower copy of the mask.
fn widen_results(function: &mut Function, body: &mut Block, wide: Scalar) {
    let (mut set, mut read) = (BTreeSet::new(), BTreeSet::new());
    uir::each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::For(_) | StmtKind::While { .. } => {
            let usage = Usage::of(std::slice::from_ref(stmt));
            set.extend(
                usage.changed_outside().filter(|_| {
                    uir::escapes(std::slice::from_ref(stmt)) || matches!(stmt.kind, StmtKind::While { .. })
                }),
            );
            read.extend(usage.read);
        }
        StmtKind::Reduce(var, BinaryOp::Min | BinaryOp::Max, _) => _ = read.insert(*var),
        _ => {}
    });
    for var in &(&set - &read) & &Usage::of(body).declared {
        let Variable { name, ty } = function[var].clone();
        if ty.scalar.is_integer() && ty.scalar.bytes() < wide.bytes() {
            let new = function.add_variable(name, wide);
            uir::substitute(body, var, &function.read(new).cast(ty.scalar));
            uir::each_stmt_mut(body, &mut |stmt| {
                if let Some(target) = stmt.target_mut().filter(|target| **target == var) {
                    *target = new;
                    stmt.exprs_mut().into_iter().for_each(|value| *value = value.clone().cast(wide));
                }
            });
        }
    }
}
