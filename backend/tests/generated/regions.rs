//! A spliced file prints what the original prints, and its guards choose as they should.

use backend::Lowered;
use itertools::Itertools;
use uir::site::{Macro, MacroState, Position, Site};

use crate::Program;

const SOURCE: &str = include_str!("programs/regions.c");
const FORCED: &[(&str, &str)] = &[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "3"), ("UIR_TRACE", "1")];

/// The regions of `source` between the markers `/*<*/` and `/*>*/`.
pub fn marked(source: &str, uir: &str, arguments: &[&[&str]]) -> Vec<Lowered> {
    let position = |offset: usize| Position {
        offset,
        line: 1 + source[..offset].matches('\n').count() as u32,
        file: b"\"in.c\"".into(),
    };
    let spans = source.match_indices("/*<*/").zip(source.match_indices("/*>*/"));
    let regions = uir::text::parse(uir).unwrap().into_iter().zip(spans).zip(arguments);
    let regions = regions.map(|((function, ((start, marker), (end, _))), arguments)| {
        let (start, end) = (position(start + marker.len()), position(end));
        let arguments = arguments.iter().map(|argument| argument.as_bytes().into()).collect();
        let (line, checks) = (start.line, vec![b"sizeof(long) == 8".into()]);
        let site = Site { start, end, arguments, checks, ..Site::default() };
        Lowered { function, site, line, summary: "thread */".into(), fast_math: false }
    });
    regions.collect()
}

/// With `appended` at the end of the user's file.
fn spliced(appended: &str) -> Vec<u8> {
    let arguments: &[&[_]] =
        &[&["out", "in", "count", "i"], &["data", "count", "room"], &["data", "count", "exponent"], &["data", "count"]];
    let mut regions = marked(SOURCE, include_str!("programs/regions.uir"), arguments);
    let expands = MacroState::Expands { probe: "FACTOR".into(), literal: b"\"3\"".into() };
    regions[0].site.macros = vec![
        Macro { name: "FACTOR".into(), state: expands },
        Macro { name: "OTHER".into(), state: MacroState::Undefined },
    ];
    backend::splice([SOURCE, appended].concat().as_bytes(), b"in.c", &regions)
}

/// Checks what the program prints under each set of variables, and returns its stderr without the times.
fn traces(flags: &[&str], sources: &[&[u8]], settings: &[&[(&str, &str)]]) -> String {
    let unchanged = backend::splice(SOURCE.as_bytes(), b"in.c", &[]);
    let original = Program::build(&[&unchanged], &[flags, &["-ffp-contract=off"]].concat()).run(&[]).stdout;
    let program = Program::build(sources, flags);
    let traces = settings.iter().map(|variables| {
        let output = program.run(variables);
        assert_eq!(String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&original));
        String::from_utf8_lossy(&output.stderr).lines().filter_map(|line| line.split(" seconds=").next()).join("\n")
    });
    traces.collect_vec().join("\n--\n")
}

#[test]
fn guards_choose_and_trace_tells_why() {
    insta::assert_snapshot!(traces(&["-DFACTOR=3"], &[&spliced("")], &[&[], &[("UIR_TRACE", "1")], FORCED]));
}

#[test]
fn another_build_takes_the_original() {
    for flags in [&["-DFACTOR=4"][..], &["-DFACTOR=3", "-DOTHER"]] {
        assert!(
            traces(flags, &[&spliced("")], &[FORCED]).starts_with("uir: in.c:18 fast=0 gpu=0 original=6 why=build:6\n")
        );
    }
}

#[test]
fn a_host_runs_the_chunks() {
    let host = include_str!("programs/host.c");
    let settings: &[&[_]] = &[&[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "1")]];
    assert!(traces(&["-DFACTOR=3"], &[&spliced(""), host.as_bytes()], settings).starts_with("host\n"));
    assert!(traces(&["-DFACTOR=3"], &[&spliced(host)], settings).starts_with("host\n"));
    assert_eq!(traces(&["-DFACTOR=3"], &[&spliced("/* uir_parallel_for */")], settings), "");
}

/// Every word of the prelude is made a macro, but for C's own and those that are ours by their spelling.
#[test]
fn no_macro_on_the_command_line_reaches_the_prelude() {
    const OF_C: &str = "break case char const continue default defined do double else enum extern float for goto if \
        int long register return short signed sizeof static struct switch typedef union unsigned void volatile while";
    let output = String::from_utf8(spliced("")).unwrap();
    let prelude = output.split("#line 1 ").next().unwrap();
    let words = prelude.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').unique().filter(|word| {
        let ours = word.to_lowercase().starts_with("uir_") || word.ends_with('_');
        word.starts_with(|c: char| c.is_ascii_alphabetic()) && !ours && !OF_C.split(' ').contains(word)
    });
    let defines = words.map(|word| format!("#define {word} ]\n")).join("");
    Program::build(&[format!("{defines}{prelude}\n#undef main\nint main(void) {{}}\n").as_bytes()], &[]).run(&[]);
}

#[test]
fn lines_keep_their_numbers_when_a_build_skips_a_region() {
    let source = "int main(void) {\n#ifndef SKIP\n/*<*/for (;0;) {}/*>*/\n#endif\nreturn __LINE__ - 5;\n}\n";
    let regions = marked(source, "uir 1 function empty() { version(pays(true)) {} }", &[&[]]);
    for flag in ["-DSKIP", "-USKIP"] {
        Program::build(&[&backend::splice(source.as_bytes(), b"in.c", &regions)], &[flag]).run(&[]);
    }
}
