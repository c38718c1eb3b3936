//! Recovers the dimensions of a flat subscript such as `(z * ny + y) * nx + x`, whose strides are not constants.

use std::collections::BTreeMap;

use uir::Expr;
use uir::polynomial::{Monomial, Polynomial};

/// A way to read the outermost subscript of a buffer as `origin + Σ subscript × stride`.
#[derive(Clone, Default, PartialEq)]
pub struct Layout {
    /// The part that all accesses share, such as an offset into a larger array.
    pub origin: Polynomial,
    /// Largest first, each a multiple of the next. The last stride, 1, is left out.
    pub strides: Vec<Polynomial>,
}

impl Layout {
    /// Guesses the layout from all subscripts of a buffer. Any guess is safe, since subscripts are checked against it.
    pub fn guess(subscripts: &[&Polynomial], is_invariant: &impl Fn(&Expr) -> bool) -> Self {
        let mut multiples = BTreeMap::<Polynomial, i128>::new();
        for subscript in subscripts {
            let mut factors = BTreeMap::<Monomial, Polynomial>::new();
            for (monomial, coefficient) in subscript.terms() {
                let (fixed, varying): (Monomial, Monomial) = monomial.iter().cloned().partition(is_invariant);
                let factor = factors.entry(varying).or_default();
                *factor = &*factor + &Polynomial::term(fixed, coefficient);
            }
            factors.remove(&Monomial::new());
            for factor in factors.values().filter(|factor| factor.as_constant().is_none()) {
                let (primitive, multiple) = primitive(factor);
                multiples.entry(primitive).and_modify(|known| *known = gcd(*known, multiple)).or_insert(multiple);
            }
        }
        let mut strides: Vec<_> =
            multiples.iter().map(|(primitive, k)| primitive * &Polynomial::constant(*k)).collect();
        strides.sort_by_key(|stride| std::cmp::Reverse(stride.terms().map(|(monomial, _)| monomial.len()).max()));
        if strides.is_empty() || strides.windows(2).any(|pair| pair[0].divide(&pair[1]).1.as_constant() != Some(0)) {
            return Self::default();
        }
        let mut fixed = subscripts.iter().map(|s| s.filter(|m| !m.is_empty() && m.iter().all(is_invariant)));
        let origin = fixed.next().filter(|first| fixed.all(|other| other == *first)).unwrap_or_default();
        // Whole rows need no shift: `(i + 1) * n + j` is in bounds as it stands.
        let origin = if origin.divide(&strides[strides.len() - 1]).0 == Polynomial::default() {
            origin
        } else {
            Polynomial::default()
        };
        Self { origin, strides }
    }

    /// The extent of each recovered dimension but the outermost.
    pub fn extents(&self) -> Vec<Polynomial> {
        let next = self.strides.iter().skip(1).cloned().chain([Polynomial::constant(1)]);
        self.strides.iter().zip(next).map(|(stride, next)| stride.divide(&next).0).collect()
    }

    pub fn split(&self, subscript: &Polynomial) -> Vec<Polynomial> {
        let mut rest = subscript - &self.origin;
        let mut parts = Vec::new();
        for stride in &self.strides {
            let (quotient, remainder) = rest.divide(stride);
            parts.push(quotient);
            rest = remainder;
        }
        parts.push(rest);
        parts
    }
}

/// A polynomial as a multiple of one whose coefficients share no factor and whose leading one is positive.
fn primitive(polynomial: &Polynomial) -> (Polynomial, i128) {
    let multiple = polynomial.terms().fold(0, |common, (_, coefficient)| gcd(common, coefficient));
    let sign = polynomial.terms().max_by_key(|(monomial, _)| monomial.len()).map_or(1, |(_, lead)| lead.signum());
    (polynomial.divide(&Polynomial::constant(multiple * sign)).0, multiple)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
