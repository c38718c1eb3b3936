//! The command line: its options, its errors and its care for files.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;

use crate::harness::{Sandbox, UIRC, in_repository, succeed, text};

const VALID: &str = "void f(int n, int *a) {\n    for (int i = 0; i < n; i++)\n        a[i] = i;\n}\n";

fn assert_fails(command: &mut Command, expected: &str) {
    let output = command.output().unwrap();
    let message = text(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{command:?}: {message}");
    assert!(message.starts_with("uirc-c: ") && message.lines().count() == 1, "{command:?}: {message}");
    assert!(message.contains(expected), "{command:?}: {message}");
}

#[test]
fn bad_input_gets_one_message_and_leaves_the_output_alone() {
    let sandbox = Sandbox::with("out.c", "earlier");
    fs::create_dir(sandbox.path("folder")).unwrap();
    File::create(sandbox.path("huge.c")).unwrap().set_len(65 << 20).unwrap();
    succeed(&mut sandbox.command("mkfifo", &["pipe.c"]));
    for (name, contents, expected) in [
        ("huge.c", None, "larger than the limit of 64 MiB"),
        ("pipe.c", None, "not a regular file"),
        ("missing.c", None, "cannot read missing.c"),
        ("missing.uir", None, "cannot read missing.uir"),
        ("folder", None, "cannot read folder"),
        ("header.c", Some(&b"#include \"absent.h\"\n"[..]), "absent.h"),
        ("invalid.c", Some(b"int x;\nint f(void) { return y; }\n"), "invalid.c:2:"),
        ("binary.c", Some(b"\x7fELF\x01\xff\xfe"), "binary.c:1:"),
        ("syntax.uir", Some(b"uir 1\nfunction f() { let }"), "syntax.uir:2:20: expected a name"),
        ("later.uir", Some(b"uir 2\n"), "UIR version 2"),
        ("types.uir", Some(b"uir 1 function f() { if 1 {} }"), "the condition has type i64"),
        ("binary.uir", Some(b"\xff"), "cannot read binary.uir"),
        ("name.uir", Some(b"uir 1 function int() {}"), "`int`"),
    ] {
        contents.inspect(|contents| sandbox.write(name, contents));
        assert_fails(&mut sandbox.command(UIRC, &[name, "-o", "out.c"]), expected);
        assert_eq!(sandbox.read("out.c"), "earlier");
    }
    assert_fails(&mut sandbox.command(UIRC, &["report", "later.uir"]), "needs a C file");
}

#[test]
fn the_deepest_uir_is_translated_and_deeper_is_refused() {
    let nested = |depth| format!("uir 1 function f(result x: f64) {{ x = {}x; }}", "-".repeat(depth));
    let sandbox = Sandbox::with("deep.uir", nested(uir::text::MAX_DEPTH - 10));
    sandbox.uirc(&["deep.uir", "-o", "out.c"]);
    sandbox.write("deeper.uir", nested(1_000_000));
    assert_fails(&mut sandbox.command(UIRC, &["deeper.uir"]), "levels deep");
}

#[test]
fn a_missing_compiler_is_named() {
    let sandbox = Sandbox::with("in.c", VALID);
    assert_fails(sandbox.command(UIRC, &["in.c"]).env("CC", sandbox.path("absent-cc")), "absent-cc");
}

#[test]
fn cc_may_have_several_words() {
    let sandbox = Sandbox::with("in.c", "#ifndef FROM_CC\n#error lost\n#endif\n");
    succeed(sandbox.command(UIRC, &["in.c"]).env("CC", format!("{UIRC} cc gcc -DFROM_CC")));
}

#[test]
fn an_unwritable_output_is_an_error() {
    let sandbox = Sandbox::with("in.c", VALID);
    symlink("cycle", sandbox.path("cycle")).unwrap();
    for output in ["absent/out.c", ".", "in.c/out.c", "cycle"] {
        assert_fails(&mut sandbox.command(UIRC, &["in.c", "-o", output]), &format!("cannot write {output}"));
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_fails(sandbox.command(UIRC, &["report", "in.c"]).stdout(writer), "cannot write to standard output");
}

#[test]
fn the_input_is_never_written_over() {
    let sandbox = Sandbox::with("in.c", VALID);
    symlink("in.c", sandbox.path("soft.c")).unwrap();
    fs::hard_link(sandbox.path("in.c"), sandbox.path("hard.c")).unwrap();
    for output in ["in.c", "./in.c", "soft.c", "hard.c"] {
        assert_fails(&mut sandbox.command(UIRC, &["in.c", "-o", output]), "over the input");
        assert_fails(&mut sandbox.command(UIRC, &["report", "in.c", "-o", output]), "over the input");
    }
    let appended = File::options().append(true).open(sandbox.path("in.c")).unwrap();
    assert_fails(sandbox.command(UIRC, &["in.c"]).stdout(appended), "over the input");
    assert_eq!(sandbox.read("in.c"), VALID);
}

#[test]
fn files_get_ordinary_permissions_and_links_stay_links() {
    let sandbox = Sandbox::with("in.c", VALID);
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    symlink("out.c", sandbox.path("link.c")).unwrap();
    sandbox.uirc(&["in.c", "-o", "link.c"]);
    assert_eq!(mode("out.c"), mode("in.c"));
    let translated = sandbox.read("out.c");

    sandbox.write("out.c", "earlier");
    fs::set_permissions(sandbox.path("out.c"), Permissions::from_mode(0o640)).unwrap();
    sandbox.uirc(&["in.c", "-o", "link.c"]);
    assert_eq!((mode("out.c"), sandbox.read("out.c")), (0o640, translated));
    assert!(sandbox.path("link.c").is_symlink());
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 3);
}

#[test]
fn streams_are_written_to_and_not_replaced() {
    let sandbox = Sandbox::with("in.c", VALID);
    let translated = text(&sandbox.uirc(&["in.c"]).stdout);
    assert_eq!(text(&sandbox.uirc(&["in.c", "-o", "-"]).stdout), translated);

    succeed(&mut sandbox.command("mkfifo", &["fifo"]));
    let mut reader = sandbox.command("cat", &["fifo"]);
    let reader = std::thread::spawn(move || succeed(&mut reader).stdout);
    sandbox.uirc(&["in.c", "-o", "fifo"]);
    assert!(fs::metadata(sandbox.path("fifo")).unwrap().file_type().is_fifo());
    assert_eq!(text(&reader.join().unwrap()), translated);

    // The devices come after the pipe of the test's own, which shows that nothing of the kind is replaced.
    assert!(sandbox.uirc(&["in.c", "-o", "/dev/null"]).stdout.is_empty());
    sandbox.write("log", "earlier\n");
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    succeed(sandbox.command(UIRC, &["in.c", "-o", "/dev/stdout"]).stdout(log));
    assert_eq!(sandbox.read("log"), format!("earlier\n{translated}"));
}

#[test]
fn preprocessor_options_work_as_in_gcc() {
    let conditions = "#include <found.h>\n#if X != 2 || !FIRST || __STDC_VERSION__ != 199901\n#error wrong\n#endif\n";
    let sandbox = Sandbox::with("in.c", conditions);
    fs::create_dir(sandbox.path("include")).unwrap();
    sandbox.write("include/found.h", "");
    sandbox.write("first.h", "#define FIRST 1\n");
    let args = ["in.c", "-Iinclude", "-DX=1", "-U", "X", "-D", "X=2", "-include", "first.h", "-std=c99"];
    sandbox.uirc(&args);
    assert_fails(&mut sandbox.command(UIRC, &[&args[..], &["-UX"]].concat()), "#error wrong");
}

#[test]
fn the_output_does_not_depend_on_the_number_of_workers() {
    let (source, sandbox) = (in_repository("tests/traps/carried_interchange.c"), Sandbox::new());
    let translate = |workers| succeed(sandbox.command(UIRC, &[&source]).env("RAYON_NUM_THREADS", workers));
    assert!(translate("1") == translate("5"));
}

#[test]
fn the_summary_help_and_version_say_what_users_need() {
    let sandbox = Sandbox::with("in.c", VALID);
    let summary = text(&sandbox.uirc(&["in.c", "-o", "out.c"]).stderr);
    assert!(summary.starts_with("uirc-c: in.c: parallelized 1 of 1 loop\n  line 2 in f: "), "{summary}");
    assert!(text(&sandbox.uirc(&["--help"]).stdout).contains("Examples:"));
    assert_eq!(text(&sandbox.uirc(&["--version"]).stdout), format!("uirc-c {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_call_in_place_is_allowed_for_only_where_it_is_likely() {
    let allows = |body: &str| {
        let source = format!("void f(int n, float *in, float *out) {{ for (int i = 0; i < n; i++) {{ {body} }} }}\n");
        let uir = text(&Sandbox::with("in.c", source).uirc(&["in.c", "--emit", "uir"]).stdout);
        assert!(uir.contains("disjoint"), "{uir}");
        uir.contains("disjoint_or_same")
    };
    assert!(allows("out[i] = 3 / in[i];"));
    assert!(allows("if (in[i] > 0) out[i] = 3 / in[i]; else out[i] = 5 / in[i];"));
    assert!(allows("if (in[i] > 0) { out[i] = 3 / in[i]; continue; } out[i] = 5 / in[i];"));
    assert!(!allows("out[i] = 3 / in[i]; in[i] = 1;"));
    assert!(!allows("out[i] = 3 / in[i]; out[i] += in[i];"));
}
