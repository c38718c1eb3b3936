//! The run-time tests that make a model true: parameters in range, subscripts within rows, buffers apart.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{Assumption, BinaryOp, BufferId, CompareOp, Expr, Footprint, Param, Scalar, Stmt};

use crate::affine::PARAMETER_LIMIT;
use crate::expression::speculated;
use crate::references::Shape;
use crate::scan::{Scan, Slice};
use crate::{Error, Model, Result};

const MAX_OVERLAP_TESTS: usize = 400;

pub struct Guard {
    /// In an order in which each is safe to evaluate.
    pub assumptions: Vec<Assumption>,
    /// What must follow, in order, where the extent of an access comes from data.
    pub inspections: Vec<Inspection>,
}

/// Scans, and the tests of what they find.
pub struct Inspection {
    pub scans: Vec<Scan>,
    pub assumptions: Vec<Assumption>,
}

/// A buffer, and whether only the part that is written counts.
type Part = (BufferId, bool);

/// Two parts that must be disjoint, or one twice if its rows must be.
type Test = [Part; 2];

impl Guard {
    /// About how many rows the first tests go through, as an `F64`, if there are any.
    pub fn rows(&self) -> Option<Expr> {
        let footprints =
            self.assumptions.iter().flat_map(Assumption::footprints).filter(|each| !each.counters.is_empty());
        let count = |footprint: &Footprint| {
            let sides = footprint.counters.iter().zip(footprint.first.iter().zip(&footprint.last));
            sides.rev().fold(Expr::float(1.0, Scalar::F64), |inner, (counter, (first, last))| {
                let beyond = Expr::binary(BinaryOp::Add, last.clone(), Expr::index(1));
                let length = Expr::binary(BinaryOp::Sub, beyond, first.clone()).cast(Scalar::F64);
                Expr::binary(BinaryOp::Mul, length, inner.with(*counter, first))
            })
        };
        footprints
            .unique_by(|each| each.buffer)
            .map(count)
            .reduce(|a, b| Expr::binary(BinaryOp::Add, a, b))
            .map(speculated)
    }
}

impl<'c> Model<'c> {
    /// `region` is the body that the model was made from.
    pub fn guard(&mut self, region: &[Stmt]) -> Result<Guard> {
        let (mut tests, mut later) = (self.overlap_tests()?, Vec::new());
        let mut footprints = BTreeMap::new();
        for part in tests.iter().flatten().copied().unique() {
            footprints.extend(self.known_footprint(region, part, &mut later)?.map(|footprint| (part, footprint)));
        }
        for shape in self.shapes.iter().filter(|shape| shape.written && shape.layout.is_unordered) {
            let used = shape.used.as_ref().ok_or_else(|| Error::Strides(self.function[shape.buffer].name.clone()))?;
            if !used.is_empty()? {
                later.push(self.strides_apart(&shape.layout, used, self.function[shape.buffer].tables)?);
            }
        }
        let conditions = self.conditions()?.into_iter().chain(later).filter(|each| each.as_int() != Some(1)).unique();
        let assumptions = conditions.map(Assumption::Holds).chain(take_ready(&mut tests, &footprints)).collect();
        let mut inspections = Vec::from_iter(self.check_data(region, &tests)?);
        while !tests.is_empty() {
            let scans = self.inspect(region, &tests, &mut footprints)?;
            inspections.push(Inspection { scans, assumptions: take_ready(&mut tests, &footprints) });
        }
        Ok(Guard { assumptions, inspections })
    }

    fn conditions(&self) -> Result<Vec<Expr>> {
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
        Ok(conditions)
    }

    fn shape(&self, buffer: BufferId) -> Option<&Shape<'c>> {
        self.shapes.iter().find(|shape| shape.buffer == buffer)
    }

    /// Whether a buffer is written, if it is used at all.
    fn is_written(&self, buffer: BufferId) -> Option<bool> {
        self.function[buffer].held.map(|held| held.written).or(self.shape(buffer).map(|shape| shape.written))
    }

    /// Whether a buffer has all its values before the region starts, so that a scan can read it.
    fn is_input(&self, buffer: BufferId) -> bool {
        self.function.params.contains(&Param::Buffer(buffer)) && self.is_written(buffer) == Some(false)
    }

    fn overlap_tests(&self) -> Result<Vec<Test>> {
        let used = self.function.params.iter().filter_map(|param| match *param {
            Param::Buffer(buffer) => Some((buffer, self.is_written(buffer)?)),
            _ => None,
        });
        let mut tests = Vec::new();
        for ((a, a_written), (b, b_written)) in used.clone().tuple_combinations() {
            let (first, second) = (&self.function[a], &self.function[b]);
            // Reads cannot clash with a buffer that is only read. That matters where their extent is hard to find.
            let part = |buffer, both: bool| {
                (buffer, !both && self.shape(buffer).is_some_and(|shape| shape.written && shape.used.is_none()))
            };
            if (a_written || b_written) && (first.may_overlap(second) || first.tables + second.tables > 0) {
                tests.push([part(a, b_written), part(b, a_written)]);
            }
        }
        if tests.len() > MAX_OVERLAP_TESTS {
            return Err(Error::TooMany(MAX_OVERLAP_TESTS, "pairs of arrays that may overlap"));
        }
        let rows = used.filter(|(buffer, written)| *written && self.function[*buffer].tables > 0);
        Ok(tests.into_iter().chain(rows.map(|(buffer, _)| [(buffer, false); 2])).collect())
    }

    /// The footprint of a part, if it follows from the parameters.
    fn known_footprint(
        &mut self,
        region: &[Stmt],
        (buffer, only_writes): Part,
        conditions: &mut Vec<Expr>,
    ) -> Result<Option<Footprint>> {
        let Some(shape) = self.shape(buffer).cloned() else {
            return Ok(self.function[buffer].held.map(|held| {
                let (first, last) = (vec![Expr::index(0)], vec![Expr::index(i64::from(held.bytes) - 1)]);
                Footprint { buffer, counters: vec![], touched: Expr::boolean(true), first, last }
            }));
        };
        let facts = self.facts.clone();
        let used = if shape.used.is_some() { shape.used.clone() } else { self.range(region, &shape, only_writes)? };
        let dimensions = self.function[buffer].rank() + shape.layout.strides.len();
        match used {
            Some(used) if self.rows_exist(buffer, &used, dimensions)? => {
                self.footprint(buffer, &shape.layout, &used, conditions).map(Some)
            }
            _ => {
                self.facts = facts;
                Ok(None)
            }
        }
    }

    /// The scan that tests the conditions on data, if there are any. It comes first, since other scans rest on them too.
    fn check_data(&mut self, region: &[Stmt], untested: &[Test]) -> Result<Option<Inspection>> {
        if self.facts.checks.is_empty() {
            return Ok(None);
        }
        // The rows past a failed check may not exist, and the scan cannot be trusted until they have been tested.
        if self.shapes.iter().any(|shape| self.function[shape.buffer].tables > 0) {
            return Err(Error::Unchecked);
        }
        let (slice, passed) = Slice::of_checks(self, region);
        let is_safe =
            |buffer: &BufferId| self.is_input(*buffer) && untested.iter().flatten().all(|part| part.0 != *buffer);
        if !(slice.loaded().iter().all(is_safe) && slice.is_light(region) && slice.is_shallow(region)) {
            return Err(Error::Unchecked);
        }
        self.cached.extend(slice.loaded());
        Ok(Some(Inspection { scans: slice.scans(self), assumptions: vec![Assumption::Holds(passed)] }))
    }

    /// Scans for as many of the missing footprints as can be found now. A scan runs ahead of the region's stores, so it
    /// must not be led astray by memory that they may turn out to change.
    fn inspect(
        &mut self,
        region: &[Stmt],
        tests: &[Test],
        footprints: &mut BTreeMap<Part, Footprint>,
    ) -> Result<Vec<Scan>> {
        let untested: BTreeSet<_> = tests.iter().flatten().map(|part| part.0).collect();
        let missing = tests.iter().flatten().filter(|part| !footprints.contains_key(part)).copied().collect_vec();
        let mut ready = BTreeSet::new();
        for buffer in missing.iter().map(|part| part.0).unique() {
            let slice = Slice::new(self, region, &BTreeSet::from([buffer]));
            let loaded = slice.loaded();
            if self.function[buffer].tables <= 1
                && loaded.iter().all(|other| self.is_input(*other))
                && (loaded.is_disjoint(&untested) || slice.is_oblivious())
                && slice.is_light(region)
            {
                ready.insert(buffer);
            }
        }
        if ready.is_empty() {
            let (unbounded, name) = (missing[0], |part: Part| self.function[part.0].name.clone());
            let other = tests
                .iter()
                .find(|test| test.contains(&unbounded))
                .and_then(|test| test.iter().find(|part| **part != unbounded));
            return Err(other.map_or_else(
                || Error::Rows(name(unbounded)),
                |other| Error::Unbounded { unbounded: name(unbounded), other: name(*other) },
            ));
        }
        let slice = Slice::new(self, region, &ready);
        self.cached.extend(slice.loaded());
        for buffer in ready {
            let footprint = slice.footprint(self, buffer);
            footprints.extend(missing.iter().filter(|part| part.0 == buffer).map(|part| (*part, footprint.clone())));
        }
        Ok(slice.scans(self))
    }
}

/// Removes the tests whose footprints are known, and returns them as assumptions.
fn take_ready(tests: &mut Vec<Test>, footprints: &BTreeMap<Part, Footprint>) -> Vec<Assumption> {
    let ready = tests.extract_if(.., |test| test.iter().all(|part| footprints.contains_key(part)));
    let assumption = |test: Test| match test.map(|part| footprints[&part].clone()) {
        [footprint, _] if test[0] == test[1] => Assumption::Distinct(Box::new(footprint)),
        footprints => Assumption::Disjoint { footprints: Box::new(footprints), unless_same: false },
    };
    ready.map(assumption).collect()
}

fn at_most(polynomial: &Polynomial, limit: f64) -> Expr {
    Expr::compare(CompareOp::Le, speculated(polynomial.to_expr(Scalar::F64)), Expr::float(limit, Scalar::F64))
}

/// The test that a polynomial is far from overflowing `I64`, unless its atoms' ranges show that.
pub fn small_magnitude(polynomial: &Polynomial) -> Option<Expr> {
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
