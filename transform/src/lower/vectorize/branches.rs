//! Reduces everything by which lanes can part ways to two forms, `if` and an exit from a labelled block. This is
//! still scalar code.

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Scalar, Stmt, StmtKind, VarId};

use super::variance::Variance;
use crate::lower::{Writer, offset};

/// `counter` is `base` in the strip's first lane, and rises by one through its `width` lanes. The `varying`
/// variables differ between lanes too.
pub fn expose(
    writer: &mut Writer,
    body: &mut Block,
    counter: VarId,
    varying: &[VarId],
    base: &Expr,
    width: u32,
) -> Variance {
    uir::expand_stmts(body, &mut |mut stmt| {
        let mut out = Block::new();
        match stmt.kind {
            StmtKind::Assume(_) => {}
            StmtKind::While { condition, body, .. } => out.push(endless(writer, condition, body)),
            _ => {
                stmt.exprs_mut().into_iter().for_each(|expr| spill_choices(writer, expr, &mut out));
                out.push(stmt);
            }
        }
        out
    });
    loop {
        let variance = Variance::of(body, varying.iter().copied().chain([counter]));
        let mut settled = true;
        uir::expand_stmts(body, &mut |stmt| match stmt.kind {
            StmtKind::For(each) if variance.expr(&each.start) || variance.expr(&each.end) => {
                settled = false;
                match [&each.start, &each.end].map(|bound| extremes(bound, &variance, counter, base, width)) {
                    [Some(start), Some(end)] if each.step == 1 => ragged(writer, each, start, end),
                    _ => per_lane(writer, each),
                }
            }
            _ => vec![stmt],
        });
        if settled {
            return variance;
        }
    }
}

/// `while (condition) body` as an endless loop with an exit.
fn endless(writer: &mut Writer, mut condition: Expr, body: Block) -> Stmt {
    let (label, mut round) = (writer.function.add_label(), Block::new());
    if condition.as_int() != Some(1) {
        spill_choices(writer, &mut condition, &mut round);
        round.push(writer.stmt(StmtKind::If(condition.negated(), vec![writer.stmt(StmtKind::Exit(label))], vec![])));
    }
    round.extend(body);
    writer.stmt(StmtKind::Labelled(
        label,
        vec![writer.stmt(StmtKind::While { condition: Expr::boolean(true), body: round, source: None })],
    ))
}

/// Turns each `?:` into an `if` where evaluating the side that is not chosen could fault or set `errno`.
fn spill_choices(writer: &mut Writer, expr: &mut Expr, out: &mut Block) {
    let ty = expr.ty;
    let ExprKind::Select(condition, then, otherwise) = &mut expr.kind else {
        return expr.operands_mut().into_iter().for_each(|operand| spill_choices(writer, operand, out));
    };
    spill_choices(writer, condition, out);
    // What the condition loads is safe to load again.
    let risky = |expr: &Expr| {
        expr.is_guarded() && !(matches!(expr.kind, ExprKind::Load(_)) && condition.any(&|known| known == expr))
    };
    if then.any(&risky) || otherwise.any(&risky) {
        let var = writer.declare(out, "chosen", Expr::zero(ty));
        let [then, otherwise] = [then, otherwise].map(|side| {
            let mut block = Block::new();
            spill_choices(writer, side, &mut block);
            block.push(writer.stmt(StmtKind::Assign(var, *side.clone())));
            block
        });
        out.push(writer.stmt(StmtKind::If(*condition.clone(), then, otherwise)));
        *expr = writer.function.read(var);
    }
}

/// The least and greatest value over a strip of a bound that is linear in the lane.
fn extremes(bound: &Expr, variance: &Variance, counter: VarId, base: &Expr, width: u32) -> Option<[Expr; 2]> {
    if let ExprKind::Binary { op: op @ (BinaryOp::Min | BinaryOp::Max), left, right, .. } = &bound.kind {
        let ([a, b], [c, d]) =
            (extremes(left, variance, counter, base, width)?, extremes(right, variance, counter, base, width)?);
        return Some([Expr::binary(*op, a, c), Expr::binary(*op, b, d)]);
    }
    let polynomial = Polynomial::exact(bound);
    let slope = polynomial.slope(counter)?.as_constant().filter(|slope| slope.abs() <= 2)?;
    let steady = polynomial
        .atoms()
        .all(|atom| atom.as_var() == Some(counter) || !(variance.expr(atom) || atom.any(&Expr::is_guarded)));
    let mut ends =
        [base.clone(), offset(base, width - 1)].map(|lane| polynomial.to_expr(Scalar::I64).with(counter, &lane));
    if slope < 0 {
        ends.reverse();
    }
    steady.then_some(ends)
}

/// A loop whose bounds differ by a little between lanes: all step through the union of their ranges together. In
/// the part that they have in common, nothing is masked.
fn ragged(writer: &mut Writer, each: For, [first, low]: [Expr; 2], [high, last]: [Expr; 2]) -> Block {
    let counter = writer.function[each.var].clone();
    let var = writer.function.add_variable(counter.name, Scalar::I64);
    let (value, mut body) = (writer.function.read(var), each.body);
    uir::substitute(&mut body, each.var, &value.clone().cast(counter.ty.scalar));
    let piece = |writer: &mut Writer, bounds: [Expr; 2], masked: bool| {
        let mut body = body.clone();
        uir::refresh(writer.function, &mut body);
        if masked {
            let (after, before) = (
                Expr::compare(CompareOp::Le, each.start.clone(), value.clone()),
                Expr::compare(CompareOp::Gt, each.end.clone(), value.clone()),
            );
            body = vec![writer.stmt(StmtKind::If(Expr::binary(BinaryOp::And, after, before), body, vec![]))];
        }
        writer.counted(var, bounds, 1, body)
    };
    if uir::has_loop(&body) {
        return vec![piece(writer, [first, last], true)];
    }
    let (head, tail) = (first != low, high != last);
    let high = Expr::binary(BinaryOp::Max, low.clone(), high);
    let pieces = [
        head.then(|| piece(writer, [first, Expr::binary(BinaryOp::Min, low.clone(), last.clone())], true)),
        Some(piece(writer, [low, high.clone()], false)),
        tail.then(|| piece(writer, [high, last], true)),
    ];
    pieces.into_iter().flatten().collect()
}

/// A loop whose bounds are unrelated between lanes: each counts for itself.
fn per_lane(writer: &mut Writer, mut each: For) -> Block {
    let mut out = Block::new();
    let (position, end) = (writer.declare(&mut out, "position", each.start), writer.bind(&mut out, "end", each.end));
    let value = writer.function.read(position);
    each.body.insert(0, writer.stmt(StmtKind::Let(each.var, value.clone().cast(writer.function[each.var].ty.scalar))));
    each.body.push(
        writer.stmt(StmtKind::Assign(position, Expr::binary(BinaryOp::Add, value.clone(), Expr::index(each.step)))),
    );
    let condition = Expr::compare(if each.step > 0 { CompareOp::Lt } else { CompareOp::Gt }, value, end);
    out.push(endless(writer, condition, each.body));
    out
}
