//! Reordered sums, for fast math. A sum becomes a fixed number of partial sums per block of terms, so its order does
//! not depend on the vector width or the thread count.

use uir::{
    Access, Axis, BinaryOp, Block, Buffer, Expr, ExprKind, For, Function, Origin, Param, Scalar, Span, Stmt, StmtKind,
    Usage, VarId,
};

/// Enough partial sums to hide the latency of an addition in the widest vectors.
const WIDTH: i64 = 32;
/// Rows of [`WIDTH`] terms in a block, which is enough work for a thread.
const ROWS: i64 = 512;

/// Returns whether any sum was reordered. Only a loop that is `outermost` is cut into blocks.
pub fn run(function: &mut Function, block: &mut Block, outermost: bool) -> bool {
    let mut any = false;
    for mut stmt in std::mem::take(block) {
        if let StmtKind::For(each) = &stmt.kind
            && let sums = sums(function, each)
            && !sums.is_empty()
        {
            block.extend(Splitter { function, each, span: stmt.span }.split(&sums, outermost));
            any = true;
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|inner| any |= run(function, inner, false));
        block.push(stmt);
    }
    any
}

/// The floating-point variables that a long innermost loop only adds to.
fn sums(function: &Function, each: &For) -> Vec<VarId> {
    let usage = Usage::of(&each.body);
    let unsteady = |expr: &Expr| expr.is_guarded() || expr.as_var().is_some_and(|var| usage.changed.contains(&var));
    let short = each.trips().as_int().is_some_and(|trips| trips < (2 * WIDTH).into());
    if short
        || uir::has_loop(&each.body)
        || uir::escapes(&each.body)
        || each.start.any(&unsteady)
        || each.end.any(&unsteady)
    {
        return vec![];
    }
    let other_use = |stmt: &Stmt, var| match &stmt.kind {
        StmtKind::Assign(target, value) if *target == var => !is_term(value, var),
        _ => stmt.exprs().iter().any(|expr| expr.uses(var)),
    };
    let is_sum =
        |var: &VarId| function[*var].ty.scalar.is_float() && !uir::any_stmt(&each.body, &|stmt| other_use(stmt, *var));
    usage.changed_outside().filter(is_sum).collect()
}

/// Whether a value is a variable plus terms that do not use it.
fn is_term(value: &Expr, var: VarId) -> bool {
    match &value.kind {
        _ if !value.ty.scalar.is_float() => false,
        ExprKind::Cast { value, .. } => is_term(value, var),
        ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Sub, left, right, .. } if !right.uses(var) => {
            is_term(left, var)
        }
        ExprKind::Binary { op: BinaryOp::Add, left, right, .. } if !left.uses(var) => is_term(right, var),
        _ => value.as_var() == Some(var),
    }
}

struct Splitter<'a> {
    function: &'a mut Function,
    each: &'a For,
    span: Span,
}

impl Splitter<'_> {
    fn split(&mut self, sums: &[VarId], outermost: bool) -> Block {
        let (each, span) = (self.each, self.span);
        let with = |op, value: &Expr, number| Expr::exact(op, value.clone(), Expr::index(number));
        let rows = Expr::binary(BinaryOp::FloorDiv, each.trips(), Expr::index(WIDTH)).simplified();
        let later = |expr: &Expr| expr.as_var().is_some_and(|var| !self.function.params.contains(&Param::Value(var)));
        let blocked = outermost && !rows.any(&later);
        let blocks = with(BinaryOp::Add, &Expr::binary(BinaryOp::FloorDiv, rows.clone(), Expr::index(ROWS)), 1);
        let blocks = if blocked { blocks.simplified() } else { Expr::index(1) };
        let [block, row, lane] = ["block", "row", "lane"].map(|name| self.function.add_variable(name, Scalar::I64));
        let [b, r, l] = [block, row, lane].map(|var| self.function.read(var));
        let value = |number: Expr| {
            Expr::exact(BinaryOp::Add, each.start.clone(), with(BinaryOp::Mul, &number, each.step)).simplified()
        };
        let mut body = each.body.clone();
        let counter = value(Expr::exact(BinaryOp::Add, with(BinaryOp::Mul, &r, WIDTH), l.clone()));
        uir::substitute(&mut body, each.var, &counter.cast_exact(self.function[each.var].ty.scalar));

        let (mut out, mut totals) = (Block::new(), Block::new());
        for &sum in sums {
            let (name, element) = (self.function[sum].name.clone(), self.function[sum].ty.scalar);
            let inner = vec![Expr::index(WIDTH)];
            let buffer = self.function.add_buffer(Buffer::new(name, element, inner, Origin::Local));
            out.push(Stmt::new(StmtKind::Allocate { buffer, rows: blocks.clone(), cleared: true }, span));
            let cell = Access {
                buffer,
                index: vec![if blocked { b.clone() } else { Expr::index(0) }, l.clone()],
                mask: None,
                span,
            };
            crate::storage::keep_in(&mut body, sum, &cell, element);
            let total = Expr::binary(BinaryOp::Add, self.function.read(sum), Expr::new(ExprKind::Load(cell), element));
            totals.push(Stmt::new(StmtKind::Assign(sum, total), span));
        }
        let first = with(BinaryOp::Mul, &b, ROWS);
        let range = if blocked {
            [first.clone(), Expr::binary(BinaryOp::Min, rows.clone(), with(BinaryOp::Add, &first, ROWS))]
        } else {
            [Expr::index(0), rows.clone()]
        };
        let counted = |var, [start, end]: [Expr; 2], source, body| {
            vec![Stmt::new(StmtKind::For(For { var, start, end, step: 1, axis: Axis::Loop, body, source }), span)]
        };
        let lanes = |source, body| counted(lane, [Expr::index(0), Expr::index(WIDTH)], source, body);
        for (source, nest) in
            [(each.source, counted(row, range, None, lanes(each.source, body))), (None, lanes(None, totals))]
        {
            let mut nest = if blocked { counted(block, [Expr::index(0), blocks.clone()], source, nest) } else { nest };
            uir::refresh(self.function, &mut nest);
            out.extend(nest);
        }
        let rest = For { start: value(with(BinaryOp::Mul, &rows, WIDTH)), source: None, ..each.clone() };
        out.push(Stmt::new(StmtKind::For(rest), span));
        out
    }
}
