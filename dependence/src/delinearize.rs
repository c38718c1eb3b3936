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
    /// Set if the strides are unrelated instead, as in `i * row_stride + j * column_stride`.
    pub is_unordered: bool,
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
        strides.sort_by_key(|stride| std::cmp::Reverse(degree(stride)));
        let is_unordered = strides.windows(2).any(|pair| pair[0].divide(&pair[1]).1.as_constant() != Some(0));
        if is_unordered {
            strides = independent(strides);
        }
        // Strides that no subscript has together are different views of the memory, and no dimensions of one.
        let has_all =
            |subscript: &&Polynomial| strides.iter().all(|stride| subscript.divide(stride).0 != Polynomial::default());
        if strides.is_empty() || is_unordered && !subscripts.iter().any(has_all) {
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
        Self { origin, strides, is_unordered }
    }

    /// The extent of each recovered dimension but the outermost, where it has one.
    pub fn extents(&self) -> Vec<Option<Polynomial>> {
        let next = self.strides.iter().skip(1).cloned().chain([Polynomial::constant(1)]);
        self.strides
            .iter()
            .zip(next)
            .map(|(stride, next)| (!self.is_unordered).then(|| stride.divide(&next).0))
            .collect()
    }

    /// The subscripts with the flat one, which is at `position`, taken apart.
    pub fn split(&self, subscripts: &[Polynomial], position: usize) -> Vec<Polynomial> {
        let mut rest = &subscripts[position] - &self.origin;
        let mut parts = subscripts[..position].to_vec();
        for stride in &self.strides {
            let (quotient, remainder) = rest.divide(stride);
            parts.push(quotient);
            rest = remainder;
        }
        parts.push(rest);
        parts.extend_from_slice(&subscripts[position + 1..]);
        parts
    }
}

/// The strides without those that are sums of others, as that of a diagonal is.
fn independent(mut strides: Vec<Polynomial>) -> Vec<Polynomial> {
    strides.sort_by_key(|stride| stride.terms().count());
    let mut kept: Vec<Polynomial> = Vec::new();
    for stride in strides {
        let is_sum = stride.terms().count() > 1
            && kept.iter().fold(stride.clone(), |rest, other| rest.divide(other).1) == Polynomial::default();
        kept.extend((!is_sum).then_some(stride));
    }
    kept.sort_by_key(|stride| std::cmp::Reverse(degree(stride)));
    kept
}

fn degree(polynomial: &Polynomial) -> Option<usize> {
    polynomial.terms().map(|(monomial, _)| monomial.len()).max()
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
