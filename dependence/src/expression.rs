//! Turns isl's expressions back into UIR, checking that they cannot overflow.

use isl::{Affine, AstExpr, AstOp, Set};
use uir::polynomial::Polynomial;
use uir::{BinaryOp, CompareOp, Expr, ExprKind, Scalar};

use crate::affine::PARAMETER_LIMIT;
use crate::{Model, Result};

/// An `I64` or `Bool`, with a bound on its magnitude.
type Bounded = (Expr, f64);

const LIMIT: f64 = (1u64 << 62) as f64;

impl<'c> Model<'c> {
    /// An integer expression and a bound on its magnitude, given the same for the iterator of each depth.
    pub fn integer(&self, expr: &AstExpr, iterators: &[Option<Bounded>]) -> Result<Bounded> {
        let (value, magnitude) = self.convert(expr, iterators)?;
        Ok((value.cast(Scalar::I64).simplified(), magnitude))
    }

    pub fn condition(&self, expr: &AstExpr, iterators: &[Option<Bounded>]) -> Result<Expr> {
        Ok(self.convert(expr, iterators)?.0.cast(Scalar::Bool).simplified())
    }

    /// The least and greatest value of a dimension of a set, as expressions of the parameters. They mean nothing
    /// where the set is empty.
    pub fn bounds(&self, set: &Set<'c>, dimension: usize) -> Result<[Expr; 2]> {
        let known = set.parameters().coalesce();
        let write =
            |bound: &Affine<'c>| Ok::<_, crate::Error>(self.integer(&bound.coalesce().to_expr(&known)?, &[])?.0);
        let [least, greatest] = set.bounds(dimension);
        Ok([write(&least)?, write(&greatest)?])
    }

    /// The test for a set of parameter values.
    pub(crate) fn membership(&self, set: &Set<'c>) -> Result<Expr> {
        let set = set.coalesce().gist(&self.facts.ranges).coalesce();
        self.condition(&set.to_expr(&set.space())?, &[])
    }

    fn convert(&self, expr: &AstExpr, iterators: &[Option<Bounded>]) -> Result<Bounded> {
        let (op, operands) = match expr {
            AstExpr::Int(value) => return Ok((Expr::index(*value), value.unsigned_abs() as f64)),
            AstExpr::Iterator(depth) => {
                return Ok(iterators.get(*depth).cloned().flatten().ok_or(isl::Error::Invalid)?);
            }
            AstExpr::Parameter(number) => {
                let monomial = self.facts.parameters.get(*number).ok_or(isl::Error::Invalid)?;
                let magnitudes = monomial.iter().map(Expr::range).map(|(least, greatest)| greatest.max(-least) as f64);
                let magnitude = magnitudes.product::<f64>().min(PARAMETER_LIMIT as f64);
                return Ok((speculated(Polynomial::term(monomial.clone(), 1).to_expr(Scalar::I64)), magnitude));
            }
            AstExpr::Op(op, operands) => (op, operands),
        };
        let (values, sizes): (Vec<_>, Vec<_>) =
            operands.iter().map(|e| self.convert(e, iterators)).collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let integer = |k: usize| values[k].clone().cast(Scalar::I64);
        let truth = |k: usize| values[k].clone().cast(Scalar::Bool);
        let fold = |apply: fn(BinaryOp, Expr, Expr) -> Expr, op| {
            (1..values.len()).fold(integer(0), |sum, k| apply(op, sum, integer(k)))
        };
        let compare = |op| (Expr::compare(op, integer(0), integer(1)), 1.0);
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let (value, magnitude) = match op {
            AstOp::And => (truth(0).and(truth(1)), 1.0),
            AstOp::Or => (Expr::select(truth(0), Expr::boolean(true), truth(1)), 1.0),
            AstOp::Max => (fold(Expr::binary, BinaryOp::Max), largest),
            AstOp::Min => (fold(Expr::binary, BinaryOp::Min), largest),
            AstOp::Neg => (Expr::exact(BinaryOp::Sub, Expr::index(0), integer(0)), largest),
            AstOp::Add => (fold(Expr::exact, BinaryOp::Add), sizes.iter().sum()),
            AstOp::Sub => (fold(Expr::exact, BinaryOp::Sub), sizes.iter().sum()),
            AstOp::Mul => (fold(Expr::exact, BinaryOp::Mul), sizes.iter().product()),
            AstOp::FloorDiv => (fold(Expr::binary, BinaryOp::FloorDiv), sizes[0] / sizes[1] + 1.0),
            AstOp::Rem => (fold(Expr::binary, BinaryOp::Rem), sizes[1]),
            AstOp::Select => (Expr::select(truth(0), integer(1), integer(2)), largest),
            AstOp::Eq => compare(CompareOp::Eq),
            AstOp::Le => compare(CompareOp::Le),
            AstOp::Lt => compare(CompareOp::Lt),
            AstOp::Ge => compare(CompareOp::Ge),
            AstOp::Gt => compare(CompareOp::Gt),
        };
        if magnitude > LIMIT { Err(isl::Error::Overflow.into()) } else { Ok((value, magnitude)) }
    }
}

/// An expression made safe to evaluate where the original does not: it no longer promises not to wrap.
pub fn speculated(mut expr: Expr) -> Expr {
    expr.rewrite(&mut |expr| {
        if let ExprKind::Binary { exact, .. } | ExprKind::Cast { exact, .. } = &mut expr.kind {
            *exact = false;
        }
    });
    expr
}
