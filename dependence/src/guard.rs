//! The run-time tests that make a model true: parameters in range, subscripts within rows, buffers apart.

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{Assumption, BinaryOp, BufferId, CompareOp, Expr, Footprint, Origin, Param, Scalar};

use crate::affine::PARAMETER_LIMIT;
use crate::expression::speculated;
use crate::references::Shape;
use crate::{Error, Model, Result};

const MAX_OVERLAP_TESTS: usize = 400;

impl<'c> Model<'c> {
    /// The assumptions, in an order in which each is safe to evaluate.
    pub fn guard(&self) -> Result<Vec<Assumption>> {
        let mut conditions: Vec<_> = self.facts.parameters.iter().filter_map(|monomial| in_range(monomial)).collect();
        conditions.extend(self.facts.conditions.iter().cloned().map(speculated));
        for wrong in &self.facts.excluded {
            conditions.push(self.membership(wrong)?.negated().simplified());
        }
        for (terms, scalar) in &self.facts.ceilings {
            let mut sum = Polynomial::default();
            for (stride, factor) in terms.iter().filter(|(_, factor)| factor.is_empty() != Ok(true)) {
                let [_, greatest] = self.bounds(factor, 0)?;
                sum = &sum + &(&Polynomial::term(stride.clone(), 1) * &Polynomial::atom(greatest));
            }
            conditions.push(at_most(&sum, scalar.range().1.min(1 << 52) as f64));
        }
        let tests = self.overlap_tests(&mut conditions)?;
        let conditions = conditions.into_iter().filter(|condition| condition.as_int() != Some(1)).unique();
        Ok(conditions.map(Assumption::Holds).chain(tests).collect())
    }

    fn overlap_tests(&self, conditions: &mut Vec<Expr>) -> Result<Vec<Assumption>> {
        let shape = |buffer: BufferId| self.shapes.iter().find(|shape| shape.buffer == buffer);
        let used = self.function.params.iter().filter_map(|param| match *param {
            Param::Buffer(buffer) => {
                let written =
                    self.function[buffer].held.map(|held| held.written).or(shape(buffer).map(|shape| shape.written));
                Some((buffer, written?))
            }
            _ => None,
        });
        let unsettled = |&((a, a_written), (b, b_written)): &((BufferId, bool), (BufferId, bool))| {
            (a_written || b_written) && [a, b].iter().any(|buffer| self.function[*buffer].origin == Origin::Pointer)
        };
        let pairs: Vec<_> = used.tuple_combinations().filter(unsettled).map(|(a, b)| (a.0, b.0)).collect();
        if pairs.len() > MAX_OVERLAP_TESTS {
            return Err(Error::TooMany(MAX_OVERLAP_TESTS, "pairs of arrays that may overlap"));
        }
        let mut footprints = std::collections::BTreeMap::new();
        for (buffer, other) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).unique_by(|pair| pair.0) {
            let footprint = match (self.function[buffer].held, shape(buffer)) {
                (Some(held), _) => {
                    let last = vec![Expr::index(i64::from(held.bytes) - 1)];
                    Some(Footprint { buffer, touched: Expr::boolean(true), first: vec![Expr::index(0)], last })
                }
                (None, shape) => shape.map(|shape| self.footprint(shape, conditions)).transpose()?.flatten(),
            };
            let name = |buffer: BufferId| self.function[buffer].name.clone();
            footprints.insert(
                buffer,
                footprint.ok_or_else(|| Error::Unbounded { unbounded: name(buffer), other: name(other) })?,
            );
        }
        Ok(pairs
            .iter()
            .map(|(a, b)| Assumption::Disjoint {
                footprints: Box::new([a, b].map(|buffer| footprints[buffer].clone())),
                unless_same: false,
            })
            .collect())
    }

    /// The box around the subscripts used. Strides are not negative, so its corners have the extreme addresses.
    fn footprint(&self, shape: &Shape<'c>, conditions: &mut Vec<Expr>) -> Result<Option<Footprint>> {
        let Some(used) = &shape.used else { return Ok(None) };
        let (buffer, strides) = (shape.buffer, &shape.layout.strides);
        let rank = self.function[buffer].rank();
        if used.is_empty()? {
            let (first, last) = (vec![Expr::index(0); rank], vec![Expr::index(0); rank]);
            return Ok(Some(Footprint { buffer, touched: Expr::boolean(false), first, last }));
        }
        let bounds =
            (0..rank + strides.len()).map(|dimension| self.bounds(used, dimension)).collect::<Result<Vec<_>>>()?;
        let [first, last] = [0, 1].map(|side| {
            let mut corner = bounds.iter().map(|bounds| bounds[side].clone());
            let rows: Vec<_> =
                strides.iter().zip(&mut corner).map(|(stride, row)| stride * &Polynomial::exact(&row)).collect();
            let mut corner: Vec<_> = corner.collect();
            if !strides.is_empty() {
                let flat =
                    rows.iter().fold(&shape.layout.origin + &Polynomial::exact(&corner[0]), |sum, row| &sum + row);
                conditions.extend(small_magnitude(&flat));
                corner[0] = speculated(flat.to_expr(Scalar::I64));
            }
            corner
        });
        for stride in strides {
            conditions.extend(small_magnitude(stride));
            conditions.push(Expr::compare(CompareOp::Ge, speculated(stride.to_expr(Scalar::I64)), Expr::index(0)));
        }
        Ok(Some(Footprint { buffer, touched: self.membership(&used.parameters())?, first, last }))
    }
}

fn at_most(polynomial: &Polynomial, limit: f64) -> Expr {
    Expr::compare(CompareOp::Le, speculated(polynomial.to_expr(Scalar::F64)), Expr::float(limit, Scalar::F64))
}

/// The test that a polynomial is far from overflowing `I64`, unless its atoms' ranges show that.
fn small_magnitude(polynomial: &Polynomial) -> Option<Expr> {
    bounded_by(polynomial, (1u64 << 62) as f64)
}

fn in_range(monomial: &[Expr]) -> Option<Expr> {
    let [atom] = monomial else { return bounded_by(&Polynomial::term(monomial.to_vec(), 1), PARAMETER_LIMIT as f64) };
    let limit = i128::from(PARAMETER_LIMIT);
    let test = |op, bound| Expr::compare(op, speculated(atom.clone()), Expr::int(bound, atom.ty.scalar));
    let (least, greatest) = atom.range();
    let tests =
        [(least < -limit).then(|| test(CompareOp::Ge, -limit)), (greatest > limit).then(|| test(CompareOp::Le, limit))];
    tests.into_iter().flatten().reduce(Expr::and)
}

/// Floating point cannot wrap, and the limits leave room for its rounding.
fn bounded_by(polynomial: &Polynomial, limit: f64) -> Option<Expr> {
    let magnitude = |atom: &Expr| atom.range().1.max(-atom.range().0) as f64;
    let worst: f64 =
        polynomial.terms().map(|(monomial, k)| monomial.iter().map(magnitude).product::<f64>() * k.abs() as f64).sum();
    (worst > limit).then(|| {
        Expr::binary(BinaryOp::And, at_most(polynomial, limit), at_most(&(&Polynomial::default() - polynomial), limit))
    })
}
