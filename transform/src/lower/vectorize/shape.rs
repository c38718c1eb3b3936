//! How many lanes and how many vectors a strip has.

use uir::{BinaryOp, Expr, ExprKind, For, Function, Isa, Scalar, StmtKind, Usage};

use super::carried::Carried;
use super::control::Strip;
use crate::lower::{Writer, sweep};
use crate::target;

/// How many iterations a strip has: `parts` vectors of `lanes` each.
#[derive(Clone, Copy)]
pub struct Shape {
    pub lanes: u32,
    pub parts: u32,
    /// The signed integer that fills a register at this many lanes. Lane numbers are compared in it.
    pub counter: Scalar,
}

impl Shape {
    fn new(isa: Isa, lanes: u32, parts: u32) -> Self {
        let integers = [Scalar::I64, Scalar::I32, Scalar::I16, Scalar::I8];
        let counter = integers.into_iter().find(|scalar| scalar.bytes() * lanes <= target::registers(isa).bytes);
        Self { lanes, parts, counter: counter.unwrap_or(Scalar::I8) }
    }

    pub fn width(self) -> u32 {
        self.lanes * self.parts
    }
}

/// The most lanes at which no value outgrows a register, and as many vectors as there are registers to keep in flight.
pub fn choose(function: &mut Function, each: &For, carried: &Carried, limit: Option<u32>, isa: Isa) -> Option<Shape> {
    let registers = target::registers(isa);
    let known = (function.variables.len(), function.labels);
    let writer = Writer { function, span: uir::Span::default() };
    let trial = Strip::new(writer, each, carried, Shape::new(isa, registers.bytes, 1)).whole();
    let mut widest = 1;
    uir::each_stmt(&trial, &mut |stmt| match &stmt.kind {
        StmtKind::Store(access, value) => {
            widest = access
                .index
                .iter()
                .map(|subscript| subscript_bytes(subscript, registers.bytes))
                .fold(widest.max(bytes(value, registers.bytes)), u32::max)
        }
        _ => widest = stmt.exprs().into_iter().map(|expr| bytes(expr, registers.bytes)).fold(widest, u32::max),
    });
    let (mut live, mut in_flight) = (0, target::VECTORS_IN_FLIGHT);
    uir::each_stmt(&trial, &mut |stmt| {
        if let StmtKind::For(For { body, .. }) | StmtKind::While { body, .. } = &stmt.kind {
            let in_registers = |var: &uir::VarId| {
                function[*var].ty.is_vector() && (function[*var].ty.scalar != Scalar::Bool || isa != Isa::Avx512)
            };
            live = live.max(Usage::of(body).changed_outside().filter(in_registers).count() as u32);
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
    let room = (registers.count * 3 / 4 / live.max(1)).clamp(1, in_flight);
    let parts = if uir::has_loop(&each.body) { (1 << room.ilog2()).min(limit / lanes) } else { 1 };
    (lanes > 1).then(|| Shape::new(isa, lanes, parts))
}

/// The bytes, for each of so many lanes, of the widest vector that an expression builds.
fn bytes(expr: &Expr, lanes: u32) -> u32 {
    let own = (expr.ty.scalar.bytes() * expr.ty.lanes).div_ceil(lanes);
    let (in_value, in_subscript) = (|value| bytes(value, lanes), |subscript| subscript_bytes(subscript, lanes));
    match &expr.kind {
        ExprKind::Load(access) => access.index.iter().map(in_subscript).fold(own, u32::max),
        ExprKind::Fold(_, terms) if expr.ty.is_vector() => folded_bytes(terms, lanes),
        ExprKind::Readable(_) => 1,
        ExprKind::Call(call) => {
            call.args.iter().map(in_value).chain(call.order.iter().map(in_subscript)).fold(own, u32::max)
        }
        _ => expr.operands().into_iter().map(in_value).fold(own, u32::max),
    }
}

/// A subscript's own ramp or widening is never built as a vector.
fn subscript_bytes(subscript: &Expr, lanes: u32) -> u32 {
    match &subscript.kind {
        ExprKind::Ramp { .. } | ExprKind::Broadcast(_) => 1,
        ExprKind::Binary { op: BinaryOp::Add, left, right, .. } if subscript.ty.scalar == Scalar::I64 => {
            subscript_bytes(left, lanes).max(subscript_bytes(right, lanes))
        }
        ExprKind::Cast { value, .. } if subscript.ty.scalar == Scalar::I64 => bytes(value, lanes),
        _ => bytes(subscript, lanes),
    }
}

/// Terms are widened only as they are added up.
fn folded_bytes(terms: &Expr, lanes: u32) -> u32 {
    match &terms.kind {
        ExprKind::Cast { value, .. } => bytes(value, lanes),
        _ => terms.operands().into_iter().map(|factor| folded_bytes(factor, lanes)).fold(1, u32::max),
    }
}
