//! `uirc-c cc`: a build behaves as it does without the launcher, but for its fast loops.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use itertools::Itertools;

use crate::harness::{FORCED, Sandbox, UIRC, in_repository, succeed, text};

const BOTH: [&str; 2] = ["fill.c:3", "include/kernels.h:11"];

/// A copy of `tests/fixtures/project`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    succeed(&mut sandbox.command("cp", &["-r", &in_repository("tests/fixtures/project/."), "."]));
    sandbox
}

fn launcher(sandbox: &Sandbox, line: &str) -> Command {
    sandbox.command(UIRC, &["cc"].into_iter().chain(line.split(' ')).collect_vec())
}

/// The files at the top of a folder, with the contents of depfiles.
fn files(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let names = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name().display().to_string());
    names.map(|name| (name.clone(), if name.ends_with(".d") { sandbox.read(&name) } else { String::new() })).collect()
}

/// The same project built with and without the launcher.
struct Twins {
    plain: Sandbox,
    launched: Sandbox,
}

impl Twins {
    fn new() -> Self {
        Self { plain: project(), launched: project() }
    }

    fn write(&self, name: &str, contents: &str) {
        [&self.plain, &self.launched].iter().for_each(|sandbox| sandbox.write(name, contents));
    }

    /// Runs gcc in both, where it must print, return and leave the same. Standard input is `main.c`.
    fn gcc(&self, args: &str) -> Output {
        let input = || File::open(self.plain.path("main.c")).unwrap();
        let expected = self.plain.command("gcc", &args.split(' ').collect_vec()).stdin(input()).output().unwrap();
        let mut command = launcher(&self.launched, &format!("gcc {args}"));
        let output = command.env("UIR_LOG", "include/log").stdin(input()).output().unwrap();
        let shown = |output: &Output| (output.status, text(&output.stdout), text(&output.stderr));
        assert_eq!(shown(&output), shown(&expected), "{args}");
        assert_eq!(files(&self.launched), files(&self.plain), "{args}");
        output
    }

    /// Runs `a.out` in both, and returns the places whose fast code ran.
    fn fast_places(&self) -> Vec<String> {
        let output = self.launched.run_like(&self.plain.run("a.out", &[]), "a.out", FORCED, "the launcher's build");
        let trace = text(&output.stderr);
        let places = trace.lines().filter_map(|line| line.strip_prefix("uir: ")?.split_once(" fast="));
        places.filter(|(_, calls)| !calls.starts_with("0 ")).map(|(place, _)| place.into()).sorted().collect()
    }
}

#[test]
fn separate_steps_keep_their_depfiles_warnings_and_debug_information() {
    let twins = Twins::new();
    let warned = twins.gcc("-O2 -g3 -Wall -Iinclude -MD -MP -MF first.d -MT target -c main.c -o main.o");
    assert!(text(&warned.stderr).contains("main.c:7:12: warning: unused variable"));
    twins.gcc("-O2 -g -I include -DSCALE=7 -fPIC -Wp,-MMD,second.d -c fill.c");
    twins.gcc("-shared fill.o -o libfill.so");
    twins.gcc("main.o ./libfill.so");
    assert_eq!(twins.fast_places(), BOTH);

    let debug = text(&succeed(&mut twins.launched.command("readelf", &["--debug-dump=info,macro", "main.o"])).stdout);
    let name = debug.lines().find(|line| line.contains("DW_AT_name")).unwrap();
    assert!(name.ends_with(" main.c") && debug.contains("SCALE 3"), "{name}");
    let log = twins.launched.read("include/log");
    assert!(log.contains("main.c:10: main: sequential: ") && !log.contains("never_called"), "{log}");
}

#[test]
fn a_build_gives_the_same_object_twice() {
    let sandbox = project();
    let objects = [(); 2].map(|()| {
        succeed(&mut launcher(&sandbox, "gcc -O2 -g -Iinclude -c fill.c"));
        fs::read(sandbox.path("fill.o")).unwrap()
    });
    assert!(objects[0] == objects[1] && text(&objects[0]).contains("uir_parallel_for"));
}

#[test]
fn several_sources_are_built_in_one_step_under_any_dialect_and_options() {
    for options in ["-O2 -flto -MMD", "-std=c89 -pedantic-errors -Werror -include stddef.h", "-Ofast -march=native"] {
        let twins = Twins::new();
        assert!(twins.gcc(&format!("{options} -Iinclude main.c fill.c")).status.success());
        assert_eq!(twins.fast_places(), BOTH, "{options}");
    }
}

#[test]
fn response_files_and_languages_are_followed() {
    let twins = Twins::new();
    twins.write("outer", "-O1 '-DSCALE=(2 + 3)' @inner\n-x none fill.c");
    twins.write("inner", "-I\"include\" -x c odd\\ name.txt -xc empty.txt");
    twins.write("odd name.txt", &twins.plain.read("main.c"));
    twins.write("empty.txt", "int none = SCALE;\n");
    assert!(twins.gcc("@outer").status.success());
    assert_eq!(twins.fast_places(), BOTH);
}

#[test]
fn commands_that_make_no_code_or_fail_are_the_compilers_own() {
    let twins = Twins::new();
    twins.write("invalid.c", "int f(void) { for (;;) return missing; }\n");
    twins.write("cycle", "@cycle");
    for args in [
        "--version",
        "-Iinclude -E fill.c",
        "-Iinclude -M fill.c",
        "-Iinclude -fsyntax-only -Wall main.c",
        "-Iinclude -S fill.c -o -",
        "-Iinclude -S fill.c -o /dev/stdout",
        "-Iinclude -c -x c - -o piped.o",
        "-Iinclude -Wall -Werror -c main.c",
        "-c invalid.c",
        "-c absent.c",
        "-Iinclude -c fill.c --no-such-option",
        "@cycle",
    ] {
        twins.gcc(args);
    }
    assert!(!twins.launched.path("include/log").exists());
    let output = launcher(&twins.launched, "./absent-cc -c fill.c").output().unwrap();
    assert_eq!(output.status.code(), Some(127));
    assert!(text(&output.stderr).starts_with("uirc-c: cannot run the C compiler `./absent-cc`"));
}

#[test]
fn builds_that_fast_code_would_not_suit_are_left_alone() {
    let is_x86 = cfg!(target_arch = "x86_64");
    let targets = ["-m32", "-mfpmath=387"].into_iter().filter(|_| is_x86);
    let options = ["-O0", "-fwrapv", "-fsanitize=address", "--coverage", "-fno-builtin-powf", "-finput-charset=latin1"];
    for option in options.into_iter().chain(targets) {
        let twins = Twins::new();
        twins.gcc(&format!("-O2 {option} -Iinclude -S fill.c"));
        assert!(!twins.launched.read("fill.s").contains("uir_"), "{option}");
        assert!(twins.launched.read("include/log").starts_with("fill.c: left as it is: "), "{option}");
    }
}

#[test]
fn a_driver_for_another_language_keeps_its_choice() {
    // Like g++, this one does not take a `.c` file for C unless it is told to.
    let sandbox = project();
    sandbox.write("other", "#!/bin/sh\nexec gcc -x assembler-with-cpp \"$@\"\n");
    fs::set_permissions(sandbox.path("other"), Permissions::from_mode(0o755)).unwrap();
    sandbox.write("data.c", "#ifndef __ASSEMBLER__\n#include \"fill.c\"\n#endif\n");
    let output = succeed(&mut launcher(&sandbox, "./other -O2 -Iinclude -c data.c"));
    assert!(output.stderr.is_empty() && !sandbox.read("data.o").contains("fill_short"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn march_fuses_nothing_and_leaves_gccs_vectorizer_on() {
    let sandbox = project();
    let product = "void product(double *restrict z, double *x, double *y) {
        z[0] = x[0] * y[0] - x[1] * y[1]; z[1] = x[0] * y[1] + x[1] * y[0]; }";
    for (more, is_vectorized) in [("", true), ("typedef float v __attribute__((vector_size(64)));", false)] {
        sandbox.write("both.c", format!("#include \"fill.c\"\n{product}\n{more}\n"));
        succeed(&mut launcher(&sandbox, "gcc -O3 -march=x86-64-v4 -Iinclude -S both.c"));
        let assembly = sandbox.read("both.s");
        assert!(assembly.contains("uir_") && !assembly.contains("vfm"), "{more}");
        assert!(assembly.contains("vmulpd") || !is_vectorized);
    }
}

#[test]
fn masks_of_doubles_build_at_o2() {
    let sandbox = Sandbox::new();
    let output = sandbox.uirc(&["cc", "gcc", "-O2", "-S", &in_repository("tests/fixtures/wide_masks.c")]);
    assert_eq!(text(&output.stderr), "");
    assert!(sandbox.read("wide_masks.s").contains("uir_"));
}

#[test]
fn a_failed_translation_is_reported_and_the_original_is_compiled() {
    // The first compiler rejects the translation, and the second ends the process that makes it.
    for failure in ["*.i*) rm fill.o; echo 'error: not today' >&2; exit 1", "*-E*) kill -KILL $PPID; exit 1"] {
        let sandbox = project();
        sandbox.write("fussy", format!("#!/bin/sh\ncase \"$*\" in {failure};; esac\nexec gcc \"$@\"\n"));
        fs::set_permissions(sandbox.path("fussy"), Permissions::from_mode(0o755)).unwrap();
        succeed(&mut sandbox.command("gcc", &["-Iinclude", "-c", "fill.c", "-o", "expected.o"]));
        let output = succeed(launcher(&sandbox, "./fussy -Iinclude -c fill.c").env("TMPDIR", sandbox.path("")));
        let message = text(&output.stderr);
        assert!(message.contains("uirc-c: fill.c: ") && message.ends_with("compiling the original\n"), "{message}");
        assert!(sandbox.read("fill.o") == sandbox.read("expected.o"));
    }
}
