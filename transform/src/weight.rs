//! What single operations cost, in cycles.

use uir::{BinaryOp, Expr, ExprKind, Scalar};

/// The trip count assumed of a loop whose bounds come from data.
pub const UNKNOWN_TRIPS: f64 = 32.0;

pub const LOAD: f64 = 0.4;
pub const STORE: f64 = 0.7;

#[derive(Clone, Copy, Default)]
pub struct Weight {
    /// Throughput on a scalar.
    pub scalar: f64,
    /// Throughput on a whole vector, if there is an instruction for that.
    pub vector: Option<f64>,
    pub latency: f64,
}

/// The cost of an expression's own operation. Loads are left to the caller, who knows their strides.
pub fn of(expr: &Expr) -> Weight {
    let weight = |scalar, vector, latency| Weight { scalar, vector, latency };
    let float = expr.ty.scalar.is_float();
    match &expr.kind {
        _ if expr.operands().is_empty() => weight(0.0, Some(0.0), 0.0),
        ExprKind::Load(_) | ExprKind::Bits(_) => weight(0.0, Some(0.0), 0.0),
        ExprKind::Binary { op: BinaryOp::Div, .. } if float => weight(4.0, Some(7.0), 13.0),
        ExprKind::Binary { op: BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv, right, .. } => {
            match right.as_int() {
                Some(divisor) if divisor.count_ones() == 1 => weight(0.6, Some(1.0), 2.0),
                Some(_) if expr.ty.scalar.bytes() < 8 => weight(1.5, Some(4.0), 6.0),
                Some(_) => weight(1.5, None, 6.0),
                None if expr.ty.scalar.bytes() < 8 => weight(7.0, Some(60.0), 14.0),
                None => weight(7.0, None, 14.0),
            }
        }
        ExprKind::Binary { op: BinaryOp::Mul, .. } if matches!(expr.ty.scalar, Scalar::I64 | Scalar::U64) => {
            weight(0.5, Some(2.0), 3.0)
        }
        ExprKind::Call(call) => match call.routine.name {
            "sqrt" => weight(7.0, Some(12.0), 20.0),
            "fabs" | "copysign" => weight(0.3, Some(0.5), 1.0),
            "floor" | "ceil" | "trunc" | "rint" => weight(3.0, Some(1.0), 4.0),
            "fma" if call.routine.relaxed => weight(0.7, Some(0.5), 4.0),
            _ if call.routine.relaxed => weight(25.0, Some(30.0), 40.0),
            "fmin" | "fmax" | "round" | "nearbyint" => weight(6.0, Some(3.0), 8.0),
            _ if call.routine.exact => weight(6.0, None, 8.0),
            _ => weight(25.0, None, 40.0),
        },
        ExprKind::Select(..) => weight(0.8, Some(0.6), 2.0),
        _ if float => weight(0.35, Some(0.5), 3.0),
        _ => weight(0.25, Some(0.45), 1.0),
    }
}

/// Visits the operations that compute a value. Subscripts are left out unless they load or divide: their arithmetic
/// becomes the increment of a pointer.
pub fn each_operation<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    visit(expr);
    match &expr.kind {
        ExprKind::Load(access) => access.index.iter().for_each(|subscript| each_indirection(subscript, visit)),
        ExprKind::Call(call) => call.args.iter().for_each(|argument| each_operation(argument, visit)),
        _ => expr.operands().into_iter().for_each(|operand| each_operation(operand, visit)),
    }
}

fn each_indirection<'a>(subscript: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    if subscript.any(&Expr::is_guarded) {
        each_operation(subscript, visit);
    }
}

/// The expressions of a statement whose values it computes: all but a store's affine subscripts.
pub fn computed(stmt: &uir::Stmt) -> Vec<&Expr> {
    match &stmt.kind {
        uir::StmtKind::Store(access, value) => {
            access.index.iter().filter(|subscript| subscript.any(&Expr::is_guarded)).chain([value]).collect()
        }
        uir::StmtKind::For(_) | uir::StmtKind::Assume(_) => vec![],
        _ => stmt.exprs(),
    }
}

/// The scalar cost of a statement, without the statements in it.
pub fn scalar(stmt: &uir::Stmt) -> f64 {
    let mut cycles = match stmt.kind {
        uir::StmtKind::Store(..) => STORE,
        uir::StmtKind::Reduce(..) => 0.25,
        _ => 0.0,
    };
    for expr in computed(stmt) {
        each_operation(expr, &mut |expr| {
            cycles += if let ExprKind::Load(_) = expr.kind { LOAD } else { of(expr).scalar }
        });
    }
    cycles
}
