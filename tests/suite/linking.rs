//! Outputs in other people's builds: their thread pool, their other files and their macros.

use crate::harness::{FORCED, Sandbox, each_program, fast_lines, in_repository, text};

#[test]
fn a_serial_backwards_host_is_used_and_gives_the_same_results() {
    each_program("tests/programs", |source| {
        let sandbox = Sandbox::new();
        sandbox.uirc(&[source, "-o", "out.c"]);
        sandbox.gcc_original(&[source]);
        let host = in_repository("tests/fixtures/backwards_host.c");
        sandbox.gcc("hosted", &["out.c", &host, "-I", &in_repository("tests/programs")]);
        let output = sandbox.run_like(&sandbox.run("original", &[]), "hosted", FORCED, source);
        if text(&std::fs::read(source).unwrap()).contains("// expect: thread") {
            assert!(text(&output.stderr).contains("host used: 1"), "{source} never called the host");
        }
    });
}

#[test]
fn two_outputs_link_together() {
    let (source, sandbox) = (in_repository("tests/fixtures/blend.c"), Sandbox::new());
    sandbox.write("main.c", "int first(void), second(void);\nint main(void) { return first() + second(); }\n");
    for (name, weight) in [("first", "-DWEIGHT=5"), ("second", "-DWEIGHT=7")] {
        let (rename, translated) = (format!("-Dmain={name}"), format!("{name}.c"));
        sandbox.uirc(&[&source, &rename, weight, "-o", &translated]);
        sandbox.gcc(&format!("{name}.o"), &["-c", &rename, weight, &translated]);
        sandbox.gcc(&format!("original-{name}.o"), &["-c", &rename, weight, &source]);
    }
    sandbox.gcc("original", &["main.c", "original-first.o", "original-second.o"]);
    sandbox.gcc("both", &["main.c", "first.o", "second.o"]);
    let output = sandbox.run_like(&sandbox.run("original", &[]), "both", FORCED, "two outputs");
    assert_eq!(fast_lines(&output), [12, 12]);
}

#[test]
fn other_macro_values_at_build_time_select_the_original() {
    let (source, five, seven) = (in_repository("tests/fixtures/blend.c"), &["-DWEIGHT=5"][..], &["-DWEIGHT=7"][..]);
    for (translated_with, built_with) in [(five, five), (five, seven), (five, &[]), (&[], seven)] {
        let sandbox = Sandbox::new();
        sandbox.uirc(&[&[&source, "-o", "out.c"], translated_with].concat());
        sandbox.gcc_original(&[&[source.as_str()], built_with].concat());
        sandbox.gcc("translated", &[&["out.c"], built_with].concat());
        let context = format!("translating with {translated_with:?} and building with {built_with:?}");
        let output = sandbox.run_like(&sandbox.run("original", &[]), "translated", FORCED, &context);
        assert_eq!(fast_lines(&output).is_empty(), translated_with != built_with, "{context}");
    }
}

#[test]
fn a_stored_uir_file_becomes_a_function_that_c_can_call() {
    let sandbox = Sandbox::new();
    sandbox.uirc(&[&in_repository("tests/fixtures/stored.uir"), "-o", "out.c"]);
    let warnings = sandbox.gcc("caller", &["out.c", &in_repository("tests/fixtures/stored_caller.c")]);
    assert_eq!(warnings, [""; 0]);
    for settings in [&[], FORCED] {
        assert_eq!(text(&sandbox.run("caller", settings).stdout), "wrong 0, miscounted 0\n");
    }
}

#[test]
fn emitted_uir_reads_back_and_builds() {
    let sandbox = Sandbox::new();
    sandbox.uirc(&[&in_repository("tests/fixtures/blend.c"), "--emit", "uir", "-o", "out.uir"]);
    let emitted = sandbox.read("out.uir");
    assert!(emitted.starts_with("uir 1\n\nfunction blend_12(") && emitted.contains(" thread("), "{emitted}");
    assert_eq!(text(&sandbox.uirc(&["out.uir", "--emit", "uir"]).stdout), emitted);
    sandbox.uirc(&["out.uir", "-o", "out.c"]);
    assert_eq!(sandbox.gcc("out.o", &["-c", "out.c"]), [""; 0]);
}
