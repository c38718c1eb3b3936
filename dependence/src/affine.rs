//! Turns integer expressions into isl's functions and sets, and keeps the facts that a guard must establish for that.

use std::collections::BTreeSet;

use isl::{Affine, Context, Set};
use uir::polynomial::{Monomial, NoWrap, Polynomial};
use uir::{BinaryOp, CompareOp, Expr, ExprKind, Scalar, UnaryOp, VarId};

use crate::Result;

/// The guard keeps every parameter within this magnitude, so that loop bounds made from them cannot overflow.
pub const PARAMETER_LIMIT: i64 = 1 << 40;
/// A larger factor marks a hash rather than an index.
const MAX_FACTOR: i128 = 1 << 30;
/// A remainder by a larger number is slow to reason about, and hardly ever separates accesses.
const MAX_MODULUS: i128 = 16;
const MAX_PIECES: usize = 16;

/// The dimensions that an expression may depend on, and the points at which it is evaluated.
#[derive(Clone)]
pub struct Scope<'c> {
    pub dimensions: Vec<Expr>,
    pub domain: Set<'c>,
}

impl<'c> Scope<'c> {
    pub fn within(&self, condition: &Set<'c>) -> Self {
        Self { dimensions: self.dimensions.clone(), domain: self.domain.intersect(condition).coalesce() }
    }

    pub fn extended(&self, dimension: Expr) -> Self {
        Self { dimensions: [&self.dimensions[..], &[dimension]].concat(), domain: self.domain.extend(1) }
    }
}

#[derive(Clone)]
pub struct Facts<'c> {
    pub invariant: BTreeSet<VarId>,
    /// isl's parameters: products of invariant atoms.
    pub parameters: Vec<Monomial>,
    /// The values that the parameters can have.
    pub ranges: Set<'c>,
    /// Sets of parameter values for which the model is wrong.
    pub excluded: Vec<Set<'c>>,

    /// Other conditions on which the model rests.
    pub conditions: Vec<Expr>,
    /// The spans of the `Assume` statements that depend on data.
    pub checks: Vec<std::ops::Range<usize>>,
    /// Non-linear values that must not wrap: each is the sum of its terms, a product of parameters times the greatest
    /// value of a one-dimensional set.
    pub ceilings: Vec<(Vec<(Monomial, Set<'c>)>, Scalar)>,
}

impl<'c> Facts<'c> {
    pub fn new(context: &'c Context, invariant: BTreeSet<VarId>) -> Self {
        let ranges = Set::universe(context, 0).parameters();
        Self {
            invariant,
            parameters: vec![],
            ranges,
            excluded: vec![],
            conditions: vec![],
            checks: vec![],
            ceilings: vec![],
        }
    }

    /// Whether an expression has one value in the whole region, and can be evaluated before it.
    pub fn is_invariant(&self, expr: &Expr) -> bool {
        !expr.any(&|expr| {
            expr.is_guarded()
                || expr.ty.scalar.is_float()
                || expr.as_var().is_some_and(|var| !self.invariant.contains(&var))
        })
    }

    /// Takes on a condition at every point of a scope, unless that rules out every execution.
    pub fn grant(&mut self, scope: &Scope<'c>, condition: &Set<'c>) -> Result<bool> {
        let granted = self.attempt(scope, |convert| {
            convert.require(condition);
            Some(())
        })?;
        Ok(granted.is_some())
    }

    /// Runs a conversion, and takes on what it requires. If it fails, or its requirements rule out every execution,
    /// nothing is taken on.
    pub fn attempt<T>(
        &mut self,
        scope: &Scope<'c>,
        convert: impl FnOnce(&mut Converter<'_, 'c>) -> Option<T>,
    ) -> Result<Option<T>> {
        let before = (self.parameters.len(), self.ceilings.len(), self.ranges.clone());
        let mut converter = Converter { facts: self, scope, wrong: Vec::new(), divisions: true };
        let mut converted = convert(&mut converter);
        let wrong = converter.wrong.into_iter().reduce(|a, b| a.union(&b));
        if let Some(wrong) = wrong.filter(|_| converted.is_some()) {
            let wrong = wrong.intersect(&scope.domain).parameters().intersect(&self.ranges);
            if !wrong.is_empty()? {
                if scope.domain.parameters().intersect(&self.ranges).is_subset(&wrong)? {
                    converted = None;
                } else {
                    self.exclude(wrong.coalesce())?;
                }
            }
        }
        if converted.is_none() {
            self.parameters.truncate(before.0);
            self.ceilings.truncate(before.1);
            self.ranges = before.2;
        }
        Ok(converted)
    }

    pub fn exclude(&mut self, wrong: Set<'c>) -> Result<()> {
        let mut kept = Vec::new();
        for known in &self.excluded {
            if wrong.intersect(&self.ranges).is_subset(known)? {
                return Ok(());
            }
            if !known.intersect(&self.ranges).is_subset(&wrong)? {
                kept.push(known.clone());
            }
        }
        kept.push(wrong);
        self.excluded = kept;
        Ok(())
    }
}

pub struct Converter<'a, 'c> {
    facts: &'a mut Facts<'c>,
    scope: &'a Scope<'c>,
    /// Points at which the conversion is wrong.
    wrong: Vec<Set<'c>>,
    /// Whether quotients and remainders of dimensions count as affine.
    divisions: bool,
}

impl<'c> Converter<'_, 'c> {
    /// Makes the conversion rest on a condition at every point of the scope.
    pub fn require(&mut self, condition: &Set<'c>) {
        self.wrong.push(self.scope.domain.subtract(condition));
    }

    pub fn value(&mut self, expr: &Expr) -> Option<Affine<'c>> {
        let (polynomial, conditions) = Polynomial::assuming(expr);
        let value = self.polynomial(&polynomial)?;
        conditions.iter().try_for_each(|condition| self.no_wrap(condition))?;
        Some(value)
    }

    /// Parts that are not affine may cancel.
    fn difference(&mut self, left: &Expr, right: &Expr) -> Option<Affine<'c>> {
        let [(a, first), (b, second)] = [left, right].map(Polynomial::assuming);
        let value = self.polynomial(&(&a - &b))?;
        first.iter().chain(&second).try_for_each(|condition| self.no_wrap(condition))?;
        Some(value)
    }

    /// A branch's condition. Remainders stay out: they would scatter its statements over a lattice.
    pub fn branch(&mut self, expr: &Expr) -> Option<Set<'c>> {
        self.divisions = false;
        self.condition(expr)
    }

    pub fn condition(&mut self, expr: &Expr) -> Option<Set<'c>> {
        let all = self.scope.domain.space();
        Some(match &expr.kind {
            ExprKind::Int(0) => all.complement(),
            ExprKind::Int(_) => all,
            ExprKind::Unary(UnaryOp::Not, inner) => self.condition(inner)?.complement(),
            ExprKind::Binary { op: BinaryOp::And, left, right, .. } => {
                self.condition(left)?.intersect(&self.condition(right)?)
            }
            ExprKind::Binary { op: BinaryOp::Or, left, right, .. } => {
                self.condition(left)?.union(&self.condition(right)?)
            }
            ExprKind::Select(test, then, otherwise) => {
                let test = self.condition(test)?;
                let then = self.under(&test, |this| this.condition(then))?;
                let otherwise = self.under(&test.complement(), |this| this.condition(otherwise))?;
                test.intersect(&then).union(&otherwise.subtract(&test)).coalesce()
            }
            ExprKind::Compare(op, left, right) if !left.ty.scalar.is_float() => {
                let (a, b) = match self.difference(left, right) {
                    Some(difference) => (difference, all.constant(0)),
                    None => (self.value(left)?, self.value(right)?),
                };
                match op {
                    CompareOp::Eq => a.equal(&b),
                    CompareOp::Ne => a.equal(&b).complement(),
                    CompareOp::Lt => a.less(&b),
                    CompareOp::Le => a.at_most(&b),
                    CompareOp::Gt => b.less(&a),
                    CompareOp::Ge => b.at_most(&a),
                }
            }
            ExprKind::Cast { value, .. } if value.ty.scalar.is_integer() => {
                self.value(value)?.equal(&all.constant(0)).complement()
            }
            _ => return None,
        })
    }

    /// Converts something that is evaluated only where `test` holds.
    fn under<T>(&mut self, test: &Set<'c>, convert: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let first = self.wrong.len();
        let converted = convert(self);
        self.wrong[first..].iter_mut().for_each(|wrong| *wrong = wrong.intersect(test));
        converted
    }

    pub fn polynomial(&mut self, polynomial: &Polynomial) -> Option<Affine<'c>> {
        let scope = self.scope;
        polynomial.terms().try_fold(scope.domain.constant(0), |sum, (monomial, coefficient)| {
            let term = match &monomial[..] {
                [] => scope.domain.constant(i64::try_from(coefficient).ok()?),
                _ if coefficient.abs() > MAX_FACTOR => return None,
                [atom] => self.atom(atom)?.times(coefficient as i64),
                _ => self.parameter(monomial)?.times(coefficient as i64),
            };
            Some(sum.plus(&term)).filter(|sum| sum.pieces().is_ok_and(|pieces| pieces <= MAX_PIECES))
        })
    }

    fn atom(&mut self, atom: &Expr) -> Option<Affine<'c>> {
        if let Some(position) = self.scope.dimensions.iter().rposition(|dimension| dimension == atom) {
            return Some(self.scope.domain.dimension(position));
        }
        let wrong = self.wrong.len();
        self.operation(atom).or_else(|| {
            self.wrong.truncate(wrong);
            self.parameter(&vec![atom.clone()])
        })
    }

    fn operation(&mut self, atom: &Expr) -> Option<Affine<'c>> {
        let (op, left, right) = match &atom.kind {
            ExprKind::Binary { op, left, right, .. } => (op, left, right),
            ExprKind::Select(test, then, otherwise) => {
                let test = self.condition(test)?;
                let then = self.under(&test, |this| this.value(then))?;
                let otherwise = self.under(&test.complement(), |this| this.value(otherwise))?;
                return Some(test.indicator().choose(&then, &otherwise).coalesce());
            }
            _ => return None,
        };
        let divides = self.divisions || self.facts.is_invariant(atom);
        let constant =
            right.as_int().filter(|constant| divides && (1..=MAX_FACTOR).contains(constant)).map(|c| c as i64);
        let small = constant.filter(|constant| i128::from(*constant) <= MAX_MODULUS);
        let space = &self.scope.domain;
        Some(match op {
            BinaryOp::Min => self.value(left)?.min(&self.value(right)?),
            BinaryOp::Max => self.value(left)?.max(&self.value(right)?),
            BinaryOp::Div => self.value(left)?.quotient(&space.constant(constant?)),
            BinaryOp::Rem => self.value(left)?.remainder(&space.constant(small?)),
            BinaryOp::FloorDiv => self.value(left)?.floor_divide(constant?),
            BinaryOp::Shr => self.value(left)?.floor_divide(1 << small?),
            BinaryOp::And => {
                let modulus = small.map(|mask| mask + 1).filter(|modulus| modulus.count_ones() == 1)?;
                let value = self.value(left)?;
                value.minus(&value.floor_divide(modulus).times(modulus))
            }
            _ => return None,
        })
    }

    fn parameter(&mut self, monomial: &Monomial) -> Option<Affine<'c>> {
        let facts = &mut *self.facts;
        monomial.iter().all(|atom| facts.is_invariant(atom)).then_some(())?;
        let number = facts.parameters.iter().position(|known| known == monomial).unwrap_or_else(|| {
            let (least, greatest) = if let [atom] = &monomial[..] { atom.range() } else { Scalar::I64.range() };
            let limit = |bound: i128| bound.clamp((-PARAMETER_LIMIT).into(), PARAMETER_LIMIT.into()) as i64;
            let (ranges, number) = (&facts.ranges, facts.parameters.len());
            let point = self.scope.domain.space();
            let range =
                between(&point.constant(limit(least)), &point.parameter(number), &point.constant(limit(greatest)));
            facts.ranges = ranges.intersect(&range.parameters());
            facts.parameters.push(monomial.clone());
            number
        });
        Some(self.scope.domain.parameter(number))
    }

    pub fn no_wrap(&mut self, (polynomial, scalar): &NoWrap) -> Option<()> {
        let space = self.scope.domain.space();
        let (least, greatest) = scalar.range();
        if let Some(value) = self.polynomial(polynomial) {
            let limit = |bound: i128| space.constant(bound.clamp(-(1 << 62), 1 << 62) as i64);
            self.require(&between(&limit(least), &value, &limit(greatest)));
            return Some(());
        }
        // A flat subscript such as `i * n + j`. With no negative part, it is enough to bound it from above.
        let mut terms = Vec::new();
        for (stride, factor) in self.facts.by_stride(polynomial) {
            let factor = self.polynomial(&factor)?;
            for part in stride.iter().map(|atom| self.atom(atom)).collect::<Option<Vec<_>>>()?.iter().chain([&factor]) {
                self.require(&space.constant(0).at_most(part));
            }
            terms.push((stride, self.scope.domain.apply(&factor.to_map())));
        }
        self.facts.ceilings.push((terms, *scalar));
        Some(())
    }
}

impl Facts<'_> {
    /// Groups a polynomial as a sum of products of invariant atoms, each with a factor.
    fn by_stride(&self, polynomial: &Polynomial) -> std::collections::BTreeMap<Monomial, Polynomial> {
        let mut groups = std::collections::BTreeMap::<Monomial, Polynomial>::new();
        for (monomial, coefficient) in polynomial.terms() {
            let (mut stride, mut rest): (Monomial, Monomial) =
                monomial.iter().cloned().partition(|atom| self.is_invariant(atom));
            if monomial.len() == 1 {
                rest.append(&mut stride);
            }
            let group = groups.entry(stride).or_default();
            *group = &*group + &Polynomial::term(rest, coefficient);
        }
        groups
    }
}

pub fn between<'c>(least: &Affine<'c>, value: &Affine<'c>, greatest: &Affine<'c>) -> Set<'c> {
    least.at_most(value).intersect(&value.at_most(greatest))
}
