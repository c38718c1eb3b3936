//! Whole programs keep their results, and their loops get the rungs that their comments expect.

use std::collections::BTreeSet;
use std::path::Path;

use uir::LoopId;

use crate::harness::{FORCED, Sandbox, each_program, fast_lines, text};

#[test]
fn traps_print_what_the_original_prints() {
    each_program("tests/traps", |source| Sandbox::new().check_translation(source, &[]));
}

#[test]
fn programs_get_their_rungs_and_keep_their_results() {
    each_program("tests/programs", |source| check_with_expectations(source, &[]));
}

#[test]
fn benchmarks_get_their_rungs_and_keep_their_digests() {
    each_program("benchmarks/kernels", |source| check_with_expectations(source, &["-DQUICK"]));
}

fn check_with_expectations(source: &str, flags: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.check_translation(source, flags);

    let loops = sandbox.report(&[&[source], flags].concat());
    let mut parallel = Vec::new();
    for (line, code) in (1_u32..).zip(text(&std::fs::read(source).unwrap()).lines()) {
        let Some((_, expected)) = code.split_once("// expect:") else { continue };
        let mut parts = expected.split('"');
        let expected: BTreeSet<_> = parts.next().unwrap().split(',').map(str::trim).collect();
        let id =
            loops.iter().position(|each| each["line"] == line).unwrap_or_else(|| panic!("{source}:{line} has no loop"));
        let decision = loops[id]["decision"].as_array().unwrap().iter().map(|rung| rung.as_str().unwrap());
        assert_eq!(decision.collect::<BTreeSet<_>>(), expected, "{source}:{line}: {}", loops[id]["reason"]);
        let reason = loops[id]["reason"].as_str().unwrap();
        parts.step_by(2).for_each(|phrase| assert!(reason.contains(phrase), "{source}:{line}: {reason}"));
        parallel.extend((!expected.contains("sequential")).then_some(id));
    }
    if parallel.is_empty() {
        return;
    }

    let fast = fast_lines(&sandbox.run("translated", FORCED));
    let options = frontend::Options { preprocessor_args: flags.iter().map(Into::into).collect() };
    let unit = frontend::parse(Path::new(source), &options).unwrap();
    // A region also runs the loops of the helpers that it calls.
    let mut ran = BTreeSet::new();
    for (id, _) in (0..).zip(unit.loops()).filter(|(_, each)| fast.contains(&each.line.into())) {
        let Ok(region) = unit.lift(LoopId(id)) else { continue };
        uir::each_stmt(&region.function.body, &mut |stmt| _ = ran.insert(stmt.span.start));
    }
    for each in parallel.into_iter().map(|id| &unit.loops()[id]) {
        assert!(ran.contains(&each.span.start), "{source}:{} never ran its fast code", each.line);
    }
}
