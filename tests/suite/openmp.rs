//! Loops under the user's OpenMP pragmas give the original's results, with and without `-fopenmp`.

use crate::harness::{FORCED, Sandbox, fast_lines, in_repository, text};

/// Runs the program `translated`, and compares the regions that ran with the fixture's comments.
fn check(sandbox: &Sandbox, source: &str, flags: &[&str]) {
    sandbox.gcc_original(&[&[source], flags].concat());
    let settings = [FORCED, &[("OMP_NUM_THREADS", "3")]].concat();
    let output = sandbox.run_like(&sandbox.run("original", &settings), "translated", &settings, source);
    let fast = fast_lines(&output);
    for (line, code) in (1..).zip(text(&std::fs::read(source).unwrap()).lines()) {
        let runs = match code.rsplit("/* ").next() {
            Some("both */") => true,
            Some("unless skipped */") => !flags.contains(&"-DSKIPPED"),
            Some("serial */") => !flags.contains(&"-fopenmp"),
            _ => continue,
        };
        assert_eq!(fast.contains(&line), runs, "line {line} with {flags:?}");
    }
}

#[test]
fn one_translation_serves_builds_with_and_without_openmp() {
    let (source, sandbox) = (in_repository("tests/fixtures/openmp.c"), Sandbox::new());
    sandbox.uirc(&[&source, "-o", "out.c"]);
    for flags in [&["-Wno-unknown-pragmas"][..], &["-fopenmp"], &["-fopenmp", "-DSKIPPED"]] {
        assert_eq!(sandbox.gcc("translated", &[&["out.c"], flags].concat()), [""; 0]);
        check(&sandbox, &source, flags);
    }
}

#[test]
fn the_launcher_knows_whether_openmp_is_on() {
    let (source, sandbox) = (in_repository("tests/fixtures/openmp.c"), Sandbox::new());
    for flag in ["-fno-openmp", "-fopenmp"] {
        assert_eq!(text(&sandbox.uirc(&["cc", "gcc", "-O2", flag, &source, "-o", "translated"]).stderr), "");
        check(&sandbox, &source, &[flag]);
    }
}
