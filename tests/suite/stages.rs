//! Each stage's UIR means what the plain UIR means, by the interpreter, and survives its text form.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use uir::interpret::{Argument, Memory, Number, Options, Outcome, run};
use uir::{Function, Isa, Param, Scalar};
use uirc_c::pipeline::{Translation, lower, on_workers};

use crate::harness::each_program;

/// For each try, the range of the integer parameters. The larger ones fill whole vectors and leave a remainder.
const SIZES: [(i128, i128); 6] = [(0, 2), (1, 4), (3, 7), (9, 12), (17, 20), (33, 70)];

/// Inputs that take the plain code more steps than this are left out.
const FUEL: u64 = 40_000;

#[test]
fn every_stage_keeps_the_meaning_and_round_trips() {
    let (regions, compared) = (AtomicUsize::new(0), AtomicUsize::new(0));
    each_program("tests/programs", |source| {
        let translation =
            on_workers(|| Translation::new(Path::new(source), &frontend::Options::default(), false)).unwrap();
        assert_eq!(translation.failures, [""; 0]);
        for region in &translation.regions {
            let line = translation.unit.loops()[region.id.0 as usize].line;
            compared.fetch_add(
                check_region(&region.plain, &region.scheduled, &format!("{source}:{line}")),
                Ordering::Relaxed,
            );
            regions.fetch_add(1, Ordering::Relaxed);
        }
    });
    let (regions, compared) = (regions.into_inner(), compared.into_inner());
    assert!(compared >= regions, "only {compared} inputs ran in bounds, for {regions} regions");
}

/// Returns on how many inputs the stages were compared.
pub fn check_region(plain: &Function, scheduled: &Function, place: &str) -> usize {
    let mut stages = vec![("schedule", scheduled.clone())];
    lower(scheduled, |pass, function| stages.push((pass, function.clone()))).unwrap();
    stages.dedup_by(|later, earlier| later.1 == earlier.1);
    check_round_trip(plain, place);
    stages.iter().for_each(|(_, function)| check_round_trip(function, place));

    let mut runner = TestRunner::deterministic();
    let cases: Vec<_> = SIZES.iter().filter_map(|&sizes| case(plain, sizes, &mut runner)).collect();
    for (arguments, expected) in &cases {
        let scalars: Vec<_> = arguments.iter().filter(|each| matches!(each, Argument::Scalar(_))).collect();
        for (stage, function) in &stages {
            for (isa, backwards) in settings(function) {
                let context = format!("{place} after `{stage}` at {isa}, backwards: {backwards}, on {scalars:?}");
                let options = Options { isa, backwards, force: true, ..Options::default() };
                let outcome = run(function, arguments, options).unwrap_or_else(|error| panic!("{context}: {error}"));
                assert!(outcome.arguments == expected.arguments, "{context}: the results differ");
                assert_eq!(outcome.errno, expected.errno, "{context}");
            }
        }
    }
    cases.len()
}

/// Both directions, and each instruction set if the function tells them apart.
fn settings(function: &Function) -> Vec<(Isa, bool)> {
    let mut settings = vec![(Isa::Baseline, false), (Isa::Baseline, true)];
    if function.to_string().contains("isa(") {
        settings.extend([(Isa::Avx2, true), (Isa::Avx512, true)]);
    }
    settings
}

fn check_round_trip(function: &Function, place: &str) {
    let functions = std::slice::from_ref(function);
    let parsed = uir::text::parse(&uir::text::print(functions)).unwrap_or_else(|error| panic!("{place}: {error}"));
    // Unlike `==`, this also compares the spans.
    assert!(format!("{parsed:?}") == format!("{functions:?}"), "{place} does not round-trip:\n{function}");
}

/// Random arguments on which the plain function is defined, and its outcome. Buffers end where its accesses do, so
/// that a stage which reaches further fails.
fn case(
    plain: &Function,
    (least, greatest): (i128, i128),
    runner: &mut TestRunner,
) -> Option<(Vec<Argument>, Outcome)> {
    let mut draw = |least: i128, scalar: Scalar| {
        let float = (-4.0..4.0_f64).new_tree(runner).unwrap().current();
        let int = (least..=greatest).new_tree(runner).unwrap().current();
        if scalar.is_float() { Number::Float(float) } else { Number::Int(int) }.convert(scalar).ok()
    };
    let mut arguments = Vec::new();
    for param in &plain.params {
        arguments.push(match *param {
            Param::Value(var) | Param::Result(var) => Argument::Scalar(draw(least, plain[var].ty.scalar)?),
            Param::Buffer(buffer) => {
                // A prime period, so that no two rows are alike.
                let period: Vec<_> = (0..1009).map(|_| draw(0, plain[buffer].element)).collect::<Option<_>>()?;
                Argument::Buffer(Memory { elements: period.repeat(32), origin: 1000 })
            }
        });
    }
    let options = Options { check_exact: true, fuel: FUEL, ..Options::default() };
    let reached = run(plain, &arguments, options).ok()?.reached;
    for (param, argument) in plain.params.iter().zip(&mut arguments) {
        if let (Param::Buffer(buffer), Argument::Buffer(Memory { elements, origin })) = (param, argument) {
            let range = reached[buffer.0 as usize].clone().unwrap_or(*origin..*origin);
            let start = range.start.min(*origin);
            (*elements, *origin) = (elements[start..range.end].to_vec(), *origin - start);
        }
    }
    let expected = run(plain, &arguments, options).unwrap();
    Some((arguments, expected))
}
