//! The vectorizer. It takes any loop with the `vector` axis, whether or not there are loops inside it, and runs it in
//! strips: a few vectors of neighbouring iterations, statement by statement.

mod branches;
mod control;
mod liveness;
mod tidy;
mod values;
mod variance;

use std::collections::BTreeSet;

use uir::polynomial::Polynomial;
use uir::{
    Axis, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Function, Isa, Scalar, Stmt, StmtKind, Usage, Variable,
};

use super::{Writer, each_loop, offset, sweep};
use crate::target;
use control::Strip;

/// A loop of up to this many whole strips becomes straight code, in which the loop around it can keep vectors.
const MOST_WRITTEN_OUT: u32 = 8;

/// How many iterations a strip has: `parts` vectors of `lanes` each.
#[derive(Clone, Copy)]
struct Shape {
    lanes: u32,
    parts: u32,
    /// The signed integer that fills a register at this many lanes. Lane numbers are compared in it.
    counter: Scalar,
}

impl Shape {
    fn new(isa: Isa, lanes: u32, parts: u32) -> Self {
        let integers = [Scalar::I64, Scalar::I32, Scalar::I16, Scalar::I8];
        let counter = integers.into_iter().find(|scalar| scalar.bytes() * lanes <= target::registers(isa).bytes);
        Self { lanes, parts, counter: counter.unwrap_or(Scalar::I8) }
    }

    fn width(self) -> u32 {
        self.lanes * self.parts
    }
}

pub fn run(function: &mut Function) {
    each_loop(function, &mut |writer, each, isa, out| match each.axis {
        Axis::Vector { limit } => strips(writer, For { axis: Axis::Loop, ..each }, limit, isa, out),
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

fn strips(mut writer: Writer, mut each: For, limit: Option<u32>, isa: Isa, out: &mut Block) {
    let (start, trips) = (each.start.clone(), known_trips(writer.function, &each));
    let shape = is_supported(&each.body).then(|| {
        writer.normalize(out, &mut each);
        choose_shape(writer.function, &each, limit, isa)
    });
    let Some(shape) = shape.flatten() else { return out.push(writer.stmt(StmtKind::For(each))) };
    let width = shape.width();
    if isa != Isa::Avx512 {
        widen_results(writer.function, &mut each.body, shape.counter);
    }
    if let Some(trips) = trips.filter(|trips| trips % width == 0 && trips / width <= MOST_WRITTEN_OUT) {
        let mut strip = Strip::new(writer, &each, shape, out);
        for first in (0..trips).step_by(width as usize) {
            let mut body = strip.whole();
            uir::substitute(&mut body, strip.base, &offset(&start, first));
            uir::refresh(strip.writer.function, &mut body);
            out.extend(body);
        }
        return strip.finish(out);
    }
    let whole = Expr::binary(BinaryOp::And, each.trips(), Expr::index(-i64::from(width)));
    let rest = writer.bind(out, "rest", Expr::exact(BinaryOp::Add, each.start.clone(), whole).simplified());
    let mut narrowest = u32::MAX;
    uir::each_access(&each.body, &mut |access, _| {
        narrowest = narrowest.min(writer.function[access.buffer].element.bytes())
    });
    let masked = target::registers(isa).masked_from.is_some_and(|bytes| bytes <= narrowest);

    let mut strip = Strip::new(writer, &each, shape, out);
    let body = strip.whole();
    out.push(strip.writer.counted(strip.base, [each.start.clone(), rest.clone()], width.into(), body));
    if masked {
        let mut last = vec![strip.writer.stmt(StmtKind::Let(strip.base, rest.clone()))];
        last.extend(strip.partial(&each.end));
        out.push(strip.writer.stmt(StmtKind::If(Expr::compare(CompareOp::Lt, rest, each.end), last, vec![])));
    } else {
        out.push(strip.writer.stmt(StmtKind::For(For { start: rest, ..each })));
    }
    strip.finish(out);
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

/// The most lanes at which no value outgrows a register, and as many vectors as there are registers to keep in flight.
fn choose_shape(function: &mut Function, each: &For, limit: Option<u32>, isa: Isa) -> Option<Shape> {
    let registers = target::registers(isa);
    let known = (function.variables.len(), function.labels);
    let writer = Writer { function, span: uir::Span::default() };
    let trial = Strip::new(writer, each, Shape::new(isa, registers.bytes, 1), &mut Block::new()).whole();
    let mut widest = 1;
    uir::each_stmt(&trial, &mut |stmt| match &stmt.kind {
        StmtKind::Store(access, value) => {
            widest = access.index.iter().map(subscript_bytes).fold(widest.max(bytes(value)), u32::max)
        }
        _ => widest = stmt.exprs().into_iter().map(bytes).fold(widest, u32::max),
    });
    let (mut carried, mut in_flight) = (0, target::VECTORS_IN_FLIGHT);
    uir::each_stmt(&trial, &mut |stmt| {
        if let StmtKind::For(For { body, .. }) | StmtKind::While { body, .. } = &stmt.kind {
            let in_registers = |var: &uir::VarId| {
                function[*var].ty.is_vector() && (function[*var].ty.scalar != Scalar::Bool || isa != Isa::Avx512)
            };
            carried = carried.max(Usage::of(body).changed_outside().filter(in_registers).count() as u32);
            // Transposed blocks take several registers for each vector, and a stream for each lane.
            uir::each_access(body, &mut |access, _| {
                if sweep::is_strided(function, access) {
                    in_flight = 2;
                }
            });
        }
    });
    function.variables.truncate(known.0);
    function.labels = known.1;
    let limit = 1 << limit.unwrap_or(u32::MAX).max(1).ilog2();
    let lanes = (registers.bytes / widest).min(limit);
    let room = (registers.count * 3 / 4 / carried.max(1)).clamp(1, in_flight);
    let parts = if uir::has_loop(&each.body) { (1 << room.ilog2()).min(limit / lanes) } else { 1 };
    (lanes > 1).then(|| Shape::new(isa, lanes, parts))
}

/// The bytes in a lane of the widest vector that an expression builds.
fn bytes(expr: &Expr) -> u32 {
    let own = if expr.ty.is_vector() { expr.ty.scalar.bytes() } else { 1 };
    match &expr.kind {
        ExprKind::Load(access) => access.index.iter().map(subscript_bytes).fold(own, u32::max),
        ExprKind::Call(call) => {
            call.args.iter().map(bytes).chain(call.order.iter().map(subscript_bytes)).fold(own, u32::max)
        }
        _ => expr.operands().into_iter().map(bytes).fold(own, u32::max),
    }
}

/// A subscript's own ramp or widening is never built as a vector.
fn subscript_bytes(subscript: &Expr) -> u32 {
    match &subscript.kind {
        ExprKind::Ramp { .. } | ExprKind::Broadcast(_) => 1,
        ExprKind::Cast { value, .. } if subscript.ty.scalar == Scalar::I64 => bytes(value),
        _ => bytes(subscript),
    }
}
