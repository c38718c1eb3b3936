//! Integer expressions as polynomials, in which subscripts and bounds can be compared and taken apart.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use crate::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

/// A sorted product of atoms: integer expressions that are not sums or products. The empty product is 1.
pub type Monomial = Vec<Expr>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial {
    terms: BTreeMap<Monomial, i128>,
}

/// The condition that a polynomial's value lies in the range of a type, so that computing it there does not wrap.
pub type NoWrap = (Polynomial, Scalar);

/// A product that would have more terms, or a larger coefficient, stays an atom.
const MAX_TERMS: usize = 64;
const MAX_COEFFICIENT: i128 = 1 << 62;

impl Polynomial {
    pub fn constant(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn atom(expr: Expr) -> Self {
        Self::term(vec![expr], 1)
    }

    pub fn term(monomial: Monomial, coefficient: i128) -> Self {
        [(monomial, coefficient)].into_iter().collect()
    }

    /// The polynomial with the value of `expr`. An operation that may wrap is an atom.
    pub fn exact(expr: &Expr) -> Self {
        Reader { conditions: None }.value(expr)
    }

    /// A polynomial that gives `expr` when wrapped into its type.
    pub fn wrapped(expr: &Expr) -> Self {
        Reader { conditions: None }.congruent(expr)
    }

    /// The polynomial with the value of `expr`, provided that the conditions which come with it hold.
    pub fn assuming(expr: &Expr) -> (Self, Vec<NoWrap>) {
        let mut reader = Reader { conditions: Some(Vec::new()) };
        (reader.value(expr), reader.conditions.unwrap_or_default())
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.terms.iter().map(|(monomial, coefficient)| (monomial, *coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Expr> {
        self.terms.keys().flatten()
    }

    /// The terms whose monomial passes the test.
    pub fn filter(&self, keep: impl Fn(&Monomial) -> bool) -> Self {
        self.terms.iter().filter(|(monomial, _)| keep(monomial)).map(|(m, c)| (m.clone(), *c)).collect()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.terms.values().sum())
    }

    pub fn uses(&self, var: VarId) -> bool {
        self.atoms().any(|atom| atom.uses(var))
    }

    /// The factor of `var`, if the polynomial is linear in it.
    pub fn slope(&self, var: VarId) -> Option<Self> {
        let slope = |(monomial, coefficient): (&Monomial, i128)| {
            let (own, rest): (Monomial, Monomial) = monomial.iter().cloned().partition(|atom| atom.uses(var));
            match &own[..] {
                [] => Some((rest, 0)),
                [atom] if atom.as_var() == Some(var) => Some((rest, coefficient)),
                _ => None,
            }
        };
        self.terms().map(slope).collect()
    }

    /// The quotient and remainder of long division, by the divisor's term of highest degree.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        let Some((lead, factor)) = divisor.terms().max_by_key(|(monomial, _)| monomial.len()) else {
            return (quotient, remainder);
        };
        for _ in 0..MAX_TERMS {
            let divisible = remainder.terms().filter(|(_, coefficient)| coefficient % factor == 0);
            let parts = divisible.filter_map(|(monomial, coefficient)| Some((without(monomial, lead)?, coefficient)));
            let Some((rest, coefficient)) = parts.max_by_key(|(rest, _)| rest.len()) else { break };
            let part = Self::term(rest, coefficient / factor);
            remainder = &remainder - &(&part * divisor);
            quotient = &quotient + &part;
        }
        (quotient, remainder)
    }

    /// Computes the polynomial in `scalar`: with wrapping in an integer type, approximately in `F64`.
    pub fn to_expr(&self, scalar: Scalar) -> Expr {
        let number =
            |value: i128| if scalar.is_float() { Expr::float(value as f64, scalar) } else { Expr::int(value, scalar) };
        let term = |monomial: &Monomial, coefficient: i128| {
            let factors = monomial.iter().map(|atom| atom.clone().cast(scalar));
            let factors = factors.chain((coefficient != 1).then(|| number(coefficient)));
            factors.reduce(|a, b| Expr::binary(BinaryOp::Mul, a, b)).unwrap_or_else(|| number(1))
        };
        let mut terms: Vec<_> = self.terms().collect();
        terms.sort_by_key(|(monomial, coefficient)| (monomial.is_empty(), *coefficient < 0));
        let sum = terms.into_iter().fold(None, |sum, (monomial, coefficient)| match sum {
            None => Some(term(monomial, coefficient)),
            Some(sum) if coefficient < 0 => Some(Expr::binary(BinaryOp::Sub, sum, term(monomial, -coefficient))),
            Some(sum) => Some(Expr::binary(BinaryOp::Add, sum, term(monomial, coefficient))),
        });
        sum.unwrap_or_else(|| number(0))
    }

    fn is_small(&self) -> bool {
        self.terms.len() <= MAX_TERMS && self.terms.values().all(|coefficient| coefficient.abs() <= MAX_COEFFICIENT)
    }
}

/// `monomial / factors`, if it divides.
fn without(monomial: &Monomial, factors: &Monomial) -> Option<Monomial> {
    factors.iter().try_fold(monomial.clone(), |mut rest, factor| {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
        Some(rest)
    })
}

impl FromIterator<(Monomial, i128)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, i128)>>(terms: I) -> Self {
        let mut sum = BTreeMap::<Monomial, i128>::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort();
            let total = sum.entry(monomial).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self { terms: sum }
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.terms.clone().into_iter().chain(other.terms.clone()).collect()
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self.terms.clone().into_iter().chain(other.terms().map(|(m, c)| (m.clone(), c.saturating_neg()))).collect()
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let product = |(a, x): (&Monomial, i128), (b, y): (&Monomial, i128)| {
            ([&a[..], b].concat(), x.saturating_mul(y).max(-i128::MAX))
        };
        self.terms().flat_map(|a| other.terms().map(move |b| product(a, b))).collect()
    }
}

struct Reader {
    /// Where conditions may be taken on, those taken so far.
    conditions: Option<Vec<NoWrap>>,
}

impl Reader {
    fn value(&mut self, expr: &Expr) -> Polynomial {
        let scalar = expr.ty.scalar;
        match &expr.kind {
            ExprKind::Int(value) => Polynomial::constant(*value),
            ExprKind::Binary { exact: true, .. } => self.arithmetic(expr, Self::value),
            ExprKind::Cast { value, exact }
                if value.ty.scalar.is_integer() && (*exact || scalar.holds(value.ty.scalar)) =>
            {
                self.value(value)
            }
            // Narrow types are there to wrap, so nothing is assumed of them.
            _ if self.conditions.is_some() && scalar.bytes() >= 4 => {
                let polynomial = self.congruent(expr);
                if polynomial != Polynomial::atom(expr.clone()) {
                    self.conditions.get_or_insert_default().push((polynomial.clone(), scalar));
                }
                polynomial
            }
            _ => Polynomial::atom(expr.clone()),
        }
    }

    fn congruent(&mut self, expr: &Expr) -> Polynomial {
        let bits = 8 * expr.ty.scalar.bytes();
        match &expr.kind {
            // Adding a large unsigned number is how unsigned code subtracts a small one.
            ExprKind::Int(value) if *value >= 1 << (bits - 1) => Polynomial::constant(value - (1 << bits)),
            ExprKind::Int(value) => Polynomial::constant(*value),
            ExprKind::Binary { .. } => self.arithmetic(expr, Self::congruent),
            ExprKind::Unary(UnaryOp::Neg, value) => &Polynomial::default() - &self.congruent(value),
            ExprKind::Cast { value, .. } if value.ty.scalar.is_integer() => {
                if 8 * value.ty.scalar.bytes() >= bits {
                    self.congruent(value)
                } else {
                    self.value(value)
                }
            }
            _ => Polynomial::atom(expr.clone()),
        }
    }

    fn arithmetic(&mut self, expr: &Expr, read: fn(&mut Self, &Expr) -> Polynomial) -> Polynomial {
        let ExprKind::Binary { op, left, right, .. } = &expr.kind else { unreachable!("only called on a binary") };
        let shift = right.as_int().filter(|count| (0..(8 * expr.ty.scalar.bytes() - 1).into()).contains(count));
        let result = match (op, shift) {
            (BinaryOp::Add, _) => Some(&read(self, left) + &read(self, right)),
            (BinaryOp::Sub, _) => Some(&read(self, left) - &read(self, right)),
            (BinaryOp::Mul, _) => Some(&read(self, left) * &read(self, right)),
            (BinaryOp::Shl, Some(count)) => Some(&read(self, left) * &Polynomial::constant(1 << count)),
            _ => None,
        };
        result.filter(Polynomial::is_small).unwrap_or_else(|| Polynomial::atom(expr.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BinaryOp::{Add, Mul};

    fn var(number: u32, scalar: Scalar) -> Expr {
        Expr::var(VarId(number), scalar)
    }

    #[test]
    fn a_padded_row_length_divides_a_flat_subscript() {
        let [i, j, n] = [0, 1, 2].map(|number| var(number, Scalar::I32));
        let row = Expr::exact(Add, n, Expr::int(2, Scalar::I32));
        let next = Expr::exact(Add, i, Expr::int(1, Scalar::I32));
        let flat = Expr::exact(Add, Expr::exact(Mul, next.clone(), row.clone()), j.clone());
        let expected = (Polynomial::exact(&next), Polynomial::atom(j));
        assert_eq!(Polynomial::exact(&flat).divide(&Polynomial::exact(&row)), expected);
    }

    #[test]
    fn widening_a_sum_that_may_wrap_needs_a_condition() {
        let sum = Expr::binary(Add, var(0, Scalar::U32), Expr::int(-1, Scalar::U32));
        let wide = sum.clone().cast(Scalar::I64);
        let previous = &Polynomial::atom(var(0, Scalar::U32)) - &Polynomial::constant(1);
        assert_eq!(Polynomial::wrapped(&wide), Polynomial::atom(sum));
        assert_eq!(Polynomial::assuming(&wide), (previous.clone(), vec![(previous, Scalar::U32)]));
    }
}
