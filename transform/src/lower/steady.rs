//! The steady state of a wavefront. Its lanes are the rows of a tile, which start and end one after another. In the steps
//! between, all rows run, so the vector loop has a constant length and no row is at the border.

use std::cmp::Ordering;

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{Axis, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use super::{Writer, each_loop};

const MOST_ROWS: i128 = 64;
/// A test that changes its answer this close to a bound is a test for the border.
const NEAR: i128 = 16;

pub fn run(function: &mut Function) {
    each_loop(function, &mut |mut writer, each, _, out| match Steady::find(writer.function, &each) {
        Some(steady) => steady.split(&mut writer, each, out),
        None => out.push(writer.stmt(StmtKind::For(each))),
    });
}

struct Steady {
    /// The vector loop over a whole tile.
    rows: For,
    /// Linear in the step and the row. None is negative in the steady state.
    limits: Vec<Polynomial>,
}

fn number(value: i128) -> Polynomial {
    Polynomial::constant(value)
}

/// The operands of nested minima or maxima.
fn leaves(bound: &Expr, by: BinaryOp) -> Vec<Polynomial> {
    match &bound.kind {
        ExprKind::Binary { op, left, right, .. } if *op == by => [leaves(left, by), leaves(right, by)].concat(),
        _ => vec![Polynomial::exact(bound)],
    }
}

/// What is not negative where a row is at a bound or past it.
fn reaches(row: &Polynomial, bound: &Polynomial) -> Polynomial {
    let quotient = bound.terms().find_map(|(monomial, factor)| match &monomial[..] {
        [atom @ Expr { kind: ExprKind::Binary { op: BinaryOp::FloorDiv, left, right, .. }, .. }] if factor == 1 => {
            Some((Polynomial::atom(atom.clone()), Polynomial::exact(left), right.as_int()?))
        }
        _ => None,
    });
    let Some((quotient, dividend, divisor)) = quotient else { return row - bound };
    &(&(&(row - &(bound - &quotient)) * &number(divisor)) + &number(divisor - 1)) - &dividend
}

/// A polynomial's constant factor of a variable, and the rest.
fn linear(polynomial: &Polynomial, var: VarId) -> Option<(i128, Polynomial)> {
    let rest = polynomial.filter(|monomial| monomial.iter().all(|atom| !atom.uses(var)));
    Some((polynomial.slope(var)?.as_constant()?, rest))
}

impl Steady {
    fn find(function: &Function, steps: &For) -> Option<Self> {
        let [Stmt { kind: StmtKind::For(rows @ For { axis: Axis::Vector { .. }, step: 1, .. }), .. }] = &steps.body[..]
        else {
            return None;
        };
        let changed = Usage::of(&steps.body).changed;
        let moves = |part: &Expr| part.is_guarded() || part.as_var().is_some_and(|var| changed.contains(&var));
        let is_plain = steps.axis == Axis::Loop
            && steps.step == 1
            && [steps.var, rows.var].iter().all(|var| function[*var].ty.scalar == Scalar::I64);
        if !is_plain
            || rows.start.any(&moves)
            || rows.end.any(&moves)
            || uir::has_loop(&rows.body)
            || uir::escapes(&rows.body)
        {
            return None;
        }
        let (starts, ends) = (leaves(&rows.start, BinaryOp::Max), leaves(&rows.end, BinaryOp::Min));
        let is_tile = |(start, end): &(&Polynomial, &Polynomial)| {
            !start.uses(steps.var)
                && (*end - *start).as_constant().is_some_and(|length| (2..=MOST_ROWS).contains(&length))
        };
        let (start, end) = starts.iter().cartesian_product(&ends).find(is_tile)?;
        let row = Polynomial::atom(function.read(rows.var));
        let after = starts.iter().filter(|other| *other != start).map(|other| reaches(&row, other));
        let before = ends.iter().filter(|other| *other != end).map(|other| &number(-1) - &reaches(&row, other));
        let limits = after.chain(before).collect_vec();
        let is_linear = limits.iter().all(|limit| linear(limit, steps.var).is_some());
        let first = start.to_expr(Scalar::I64);
        let length = Expr::int((end - start).as_constant()?, Scalar::I64);
        let rows = For { start: first.clone(), end: Expr::exact(BinaryOp::Add, first, length), ..rows.clone() };
        (is_linear && limits.iter().any(|limit| limit.uses(steps.var))).then_some(Self { rows, limits })
    }

    /// Decides the tests for the border, by keeping further away from it.
    fn decide_tests(&mut self) {
        let mut decide = |left: &Expr, right: &Expr| {
            let difference = &Polynomial::exact(left) - &Polynomial::exact(right);
            let sides = [(&number(0) - &difference, Ordering::Less), (difference, Ordering::Greater)];
            let is_near = |side: &Polynomial| {
                self.limits.iter().any(|limit| (side - limit).as_constant().is_some_and(|gap| gap.abs() <= NEAR))
            };
            let (side, ordering) = sides.into_iter().find(|(side, _)| is_near(side))?;
            self.limits.push(&side - &number(1));
            Some(ordering)
        };
        uir::rewrite_exprs(&mut self.rows.body, &mut |expr| {
            if let ExprKind::Compare(op, left, right) = &expr.kind
                && left.ty.scalar.is_integer()
                && let Some(ordering) = decide(left, right)
            {
                *expr = Expr::boolean(op.holds(ordering));
            }
        });
        uir::expand_stmts(&mut self.rows.body, &mut |mut stmt| {
            stmt.exprs_mut().into_iter().for_each(Expr::simplify);
            match stmt.kind {
                StmtKind::If(condition, then, otherwise) if condition.as_int().is_some() => {
                    if condition.as_int() == Some(1) { then } else { otherwise }
                }
                _ => vec![stmt],
            }
        });
    }

    /// The steps that are steady, if any can be.
    fn range(&self, steps: &For) -> ([Expr; 2], Expr) {
        let (mut low, mut high, mut possible) = (steps.start.clone(), steps.end.clone(), Expr::boolean(true));
        for limit in self.limits.iter().unique_by(|limit| limit.to_expr(Scalar::I64)) {
            let (across, rest) = linear(limit, self.rows.var).expect("a limit is linear in the row");
            let worst = if across > 0 {
                Polynomial::wrapped(&self.rows.start)
            } else {
                &Polynomial::wrapped(&self.rows.end) - &number(1)
            };
            let (along, rest) = linear(&(&rest + &(&worst * &number(across))), steps.var).expect("and in the step");
            let over = |dividend: Polynomial| {
                Expr::binary(BinaryOp::FloorDiv, dividend.to_expr(Scalar::I64), Expr::int(along.abs(), Scalar::I64))
            };
            match along {
                0 => possible = possible.and(Expr::compare(CompareOp::Ge, rest.to_expr(Scalar::I64), Expr::index(0))),
                1.. => low = Expr::binary(BinaryOp::Max, low, over(&number(along - 1) - &rest)),
                _ => high = Expr::binary(BinaryOp::Min, high, over(&rest - &number(along))),
            }
        }
        ([low, high], possible)
    }

    /// One copy of the loop as it was, without lanes, takes the steps before and after.
    fn split(mut self, writer: &mut Writer, mut steps: For, out: &mut Block) {
        self.decide_tests();
        writer.normalize(out, &mut steps);
        let ([low, high], possible) = self.range(&steps);
        let low = Expr::select(possible, Expr::binary(BinaryOp::Min, low, steps.end.clone()), steps.end.clone());
        let low = writer.bind(out, "low", low.simplified());
        let high = writer.bind(out, "high", Expr::binary(BinaryOp::Max, low.clone(), high).simplified());
        let mut whole = vec![writer.stmt(StmtKind::For(self.rows))];
        uir::refresh(writer.function, &mut whole);
        let steady = writer.counted(steps.var, [low.clone(), high.clone()], 1, whole);

        if let StmtKind::For(rows) = &mut steps.body[0].kind {
            rows.axis = Axis::Loop;
        }
        let side = writer.function.add_variable("side", Scalar::I64);
        let is_first = Expr::compare(CompareOp::Eq, writer.function.read(side), Expr::index(0));
        let bounds = [(steps.start, high), (low, steps.end)].map(|(a, b)| Expr::select(is_first.clone(), a, b));
        let sides = vec![
            writer.counted(steps.var, bounds, 1, steps.body),
            writer.stmt(StmtKind::If(is_first, vec![steady], vec![])),
        ];
        out.push(writer.counted(side, [Expr::index(0), Expr::index(2)], 1, sides));
    }
}
