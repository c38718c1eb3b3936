//! `--fast-math` changes the last bits, in a way that does not depend on the thread count.

use crate::harness::{Sandbox, fast_lines, text};

const SOURCE: &str = "tests/fixtures/fast_math.c";

#[test]
fn sums_are_reordered_alike_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    let source = &std::path::absolute(SOURCE).unwrap().display().to_string();
    let decision = |flags: &[&str]| sandbox.report(&[&[&source[..]], flags].concat())[0]["decision"].to_string();
    assert_eq!(decision(&[]), r#"["sequential"]"#);
    assert_eq!(decision(&["--fast-math"]), r#"["thread","vector-inner"]"#);

    sandbox.uirc(&["--fast-math", source, "-o", "out.c"]);
    sandbox.gcc_original(&[source]);
    let beside = format!("-I{}", source.trim_end_matches("fast_math.c"));
    assert_eq!(sandbox.gcc("translated", &["out.c", &beside]), [""; 0]);
    let code = text(&std::fs::read(sandbox.path("out.c")).unwrap());
    assert!(code.contains("vfmadd231pd") && code.contains("_ZGVeN16v_logf"));

    let numbers = |output: &[u8]| text(output).lines().map(|line| line.parse().unwrap()).collect::<Vec<f64>>();
    let exact = numbers(&sandbox.run("original", &[]).stdout);
    for isa in ["baseline", "avx2", "avx512"] {
        let settings =
            |threads| [("UIR_FORCE", "1"), ("UIR_TRACE", "1"), ("UIR_ISA", isa), ("UIR_NUM_THREADS", threads)];
        let alone = sandbox.run("translated", &settings("1"));
        assert!(fast_lines(&alone).contains(&7), "{}", text(&alone.stderr));
        sandbox.run_like(&alone, "translated", &settings("7"), SOURCE);
        let relaxed = numbers(&alone.stdout);
        assert_ne!(relaxed, exact);
        for (relaxed, exact) in itertools::zip_eq(relaxed, &exact) {
            assert!((relaxed - exact).abs() <= 1e-4 * exact, "{relaxed} is far from {exact} at {isa}");
        }
    }
}
