//! Rewrites that let more loop bounds and subscripts be read as affine.

use std::collections::BTreeSet;

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Function, Scalar, Span, Stmt, StmtKind, VarId};

fn varies(expr: &Expr, invariant: &BTreeSet<VarId>) -> bool {
    expr.any(&|part| {
        part.is_guarded() || part.ty.scalar.is_float() || part.as_var().is_some_and(|var| !invariant.contains(&var))
    })
}

/// A quotient of two invariants is one too, once it cannot trap. A divisor of zero was never used, and a negative one
/// is left to the original. Returns whether there was any.
pub fn secure_quotients(body: &mut Block, invariant: &BTreeSet<VarId>) -> bool {
    let mut divisors = BTreeSet::new();
    uir::rewrite_exprs(body, &mut |expr| {
        if expr.is_guarded()
            && let ExprKind::Binary { left, right, .. } = &mut expr.kind
            && right.range().1 > 0
            && !varies(left, invariant)
            && !varies(right, invariant)
        {
            divisors.insert(Expr::clone(right));
            **right = Expr::binary(BinaryOp::Max, Expr::clone(right), Expr::int(1, right.ty.scalar));
        }
    });
    let is_natural = |divisor: &Expr| {
        let test = Expr::compare(CompareOp::Ge, crate::speculated(divisor.clone()), Expr::zero(divisor.ty));
        Stmt::new(StmtKind::Assume(test), Span::default())
    };
    body.splice(..0, divisors.iter().filter(|divisor| divisor.range().0 < 0).map(is_natural));
    !divisors.is_empty()
}

/// Makes a loop count from zero if only its length is affine, as in `for (p = a + i * n; p < a + i * n + m; p++)`.
/// Returns whether there was any.
pub fn count_from_zero(function: &mut Function, body: &mut Block, invariant: &BTreeSet<VarId>) -> bool {
    let is_product = |atoms: &Vec<Expr>| atoms.len() > 1 && atoms.iter().any(|atom| varies(atom, invariant));
    let is_affine = |value: &Polynomial| !value.terms().any(|(atoms, _)| is_product(atoms));
    let mut any = false;
    uir::expand_stmts(body, &mut |mut stmt| {
        let StmtKind::For(each) = &mut stmt.kind else { return vec![stmt] };
        let [(start, before), (end, after)] = [&each.start, &each.end].map(Polynomial::assuming);
        let length = &end - &start;
        if is_affine(&start)
            || !is_affine(&length)
            || each.start.any(&Expr::is_guarded)
            || each.end.any(&Expr::is_guarded)
        {
            return vec![stmt];
        }
        any = true;
        let span = stmt.span;
        let (first, var) = (
            function.add_variable("first", Scalar::I64),
            function.add_variable(function[each.var].name.clone(), Scalar::I64),
        );
        // Where the bounds do not wrap, they are these polynomials.
        let limits = before.into_iter().chain(after).flat_map(|(part, scalar)| {
            let same = Expr::compare(CompareOp::Eq, part.to_expr(scalar).cast(Scalar::I64), part.to_expr(Scalar::I64));
            [StmtKind::Assume(same)]
        });
        let mut block: Block =
            limits.chain([StmtKind::Let(first, each.start.clone())]).map(|kind| Stmt::new(kind, span)).collect();
        let counter = Expr::exact(BinaryOp::Add, function.read(first), function.read(var));
        uir::substitute(&mut each.body, each.var, &counter.cast_exact(function[each.var].ty.scalar));
        let body = std::mem::take(&mut each.body);
        *each = For { var, start: Expr::index(0), end: length.to_expr(Scalar::I64), body, ..each.clone() };
        block.push(stmt);
        block
    });
    any
}
