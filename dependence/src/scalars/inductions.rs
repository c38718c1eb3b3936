//! Induction variables: an integer that every iteration moves by the same amount gets a closed form.

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, Expr, For, Function, Scalar, Span, Stmt, StmtKind, Usage, VarId};

use super::forward::Formulas;

/// Inner loops come first, so that an outer loop sees their whole effect as one step.
pub fn run(function: &mut Function, body: &mut Block) {
    uir::expand_stmts(body, &mut |stmt| match stmt.kind {
        StmtKind::For(each) if !uir::escapes(&each.body) => close(function, each, stmt.span),
        _ => vec![stmt],
    });
}

struct Induction {
    var: VarId,
    /// Holds the value before the loop.
    initial: VarId,
    step: Polynomial,
    /// Whether the steps are known not to wrap.
    exact: bool,
}

fn find(function: &mut Function, each: &For) -> Vec<Induction> {
    let usage = Usage::of(&each.body);
    let integers: Vec<_> = usage.changed_outside().filter(|var| function[*var].ty.scalar.is_integer()).collect();
    let initials: Vec<_> = integers.iter().map(|var| (*var, function.copy_variable(*var))).collect();
    let varies = |var: &VarId| *var == each.var || usage.declared.contains(var) || usage.changed.contains(var);
    let invariant: Vec<_> = usage.read.iter().copied().filter(|var| !varies(var)).collect();
    let mut formulas = Formulas {
        known: initials.iter().map(|&(var, initial)| (var, function.read(initial))).collect(),
        stable: invariant.iter().copied().chain(initials.iter().map(|pair| pair.1)).collect(),
    };
    if !initials.is_empty() {
        formulas.block(&mut each.body.clone());
    }
    let induction = |&(var, initial): &(VarId, VarId)| {
        let after = formulas.known.get(&var)?;
        let steps = [(Polynomial::exact(after), true), (Polynomial::wrapped(after), false)];
        steps.into_iter().find_map(|(after, exact)| {
            let step = &after - &Polynomial::atom(function.read(initial));
            initials.iter().all(|pair| !step.uses(pair.1)).then_some(Induction { var, initial, step, exact })
        })
    };
    initials.iter().filter_map(induction).collect()
}

fn close(function: &mut Function, mut each: For, span: Span) -> Block {
    let inductions = find(function, &each);
    let (mut before, mut after) = (Block::new(), Block::new());
    if !inductions.is_empty() {
        for bound in [&mut each.start, &mut each.end] {
            let var = function.add_variable("bound", Scalar::I64);
            before.push(Stmt::new(StmtKind::Let(var, std::mem::replace(bound, function.read(var))), span));
        }
    }
    for Induction { var, initial, step, exact } in inductions {
        let scalar = function[var].ty.scalar;
        let value_after = |iterations: Expr| {
            let (apply, wide): (fn(_, _, _) -> _, _) =
                if exact { (Expr::exact, Scalar::I64) } else { (Expr::binary, scalar) };
            let moved = step.terms().map(|(monomial, coefficient)| {
                let factors = monomial.iter().map(|atom| atom.clone().cast(wide)).chain([Expr::int(coefficient, wide)]);
                factors.fold(iterations.clone().cast(wide), |product, factor| apply(BinaryOp::Mul, product, factor))
            });
            let value = moved.fold(function.read(initial).cast(wide), |sum, term| apply(BinaryOp::Add, sum, term));
            Stmt::new(StmtKind::Assign(var, value.cast_exact(scalar)), span)
        };
        before.push(Stmt::new(StmtKind::Let(initial, function.read(var)), span));
        after.push(value_after(each.trips()));
        each.body.insert(0, value_after(each.iteration(function.read(each.var))));
    }
    before.push(Stmt::new(StmtKind::For(each), span));
    before.extend(after);
    before
}
