//! Runs each loop of a program as C, with its arguments printed before and after, and replays it in the interpreter.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use frontend::Region;
use uir::interpret::{self, Argument, Memory, Number};
use uir::{LoopId, Param, Scalar};

/// How many elements of each buffer are compared.
const WINDOW: usize = 224;

/// The type of a parameter, and how many numbers stand for it.
fn shape(region: &Region, param: Param) -> (Scalar, usize) {
    match param {
        Param::Value(var) | Param::Result(var) => (region.function[var].ty.scalar, 1),
        Param::Buffer(id) => (region.function[id].element, if region.function[id].held.is_some() { 0 } else { WINDOW }),
    }
}

/// C that prints one line. Values and buffers are those of the site; only results are read anew at the end.
fn probes(index: usize, region: &Region) -> (String, String) {
    let (mut before, mut print) = (String::from("{"), format!("printf(\"{index}\");"));
    for check in &region.site.checks {
        before += &format!("_Static_assert({}, \"\");", String::from_utf8_lossy(check));
    }
    for (k, (&param, argument)) in region.function.params.iter().zip(&region.site.arguments).enumerate() {
        let (argument, (scalar, count)) = (String::from_utf8_lossy(argument), shape(region, param));
        let ty = match scalar {
            Scalar::F32 => "float".into(),
            Scalar::F64 => "double".into(),
            _ => format!("__{}INT{}_TYPE__", if scalar.is_signed() { "" } else { "U" }, 8 * scalar.bytes()),
        };
        before += &match param {
            Param::Value(_) => format!("{ty} v{k} = {argument}; const {ty} *p{k} = &v{k};"),
            Param::Result(_) => format!("const void *p{k} = &{argument};"),
            Param::Buffer(_) => format!("const void *p{k} = {argument};"),
        };
        let (format, wide) = if scalar.is_float() { ("%.17g", "double") } else { ("%ld", "long") };
        print += &format!(
            "for (int e = 0; e < {count}; e++) printf(\" {format}\", p{k} ? ({wide})((const {ty} *)p{k})[e] : 0);"
        );
    }
    (format!("{before}{print}puts(\"\");"), format!(" {print}puts(\"\");}}"))
}

fn arguments(region: &Region, line: &str) -> Vec<Argument> {
    let mut words = line.split(' ').skip(1);
    let argument = |&param: &Param| {
        let (scalar, count) = shape(region, param);
        let read = |word: &str| match scalar.is_float() {
            true => Number::Float(word.parse().unwrap()),
            false => Number::Int(scalar.wrap(word.parse().unwrap())),
        };
        let elements: Vec<Number> = words.by_ref().take(count).map(read).collect();
        if count == 1 { Argument::Scalar(elements[0]) } else { Argument::Buffer(Memory { elements, origin: 0 }) }
    };
    region.function.params.iter().map(argument).collect()
}

/// Compares every run of every loop, and names the functions whose assumptions never held.
fn compare(path: &Path) -> Vec<String> {
    let unit = frontend::parse(path, &Default::default()).unwrap();
    let outermost = (0..).zip(unit.loops()).filter(|(_, each)| each.parent.is_none() && each.function != "main");
    let outermost = outermost.filter(|(_, each)| !matches!(&*each.function, "dot" | "find"));
    let lift = |(id, each): (u32, &frontend::SourceLoop)| {
        unit.lift(LoopId(id)).unwrap_or_else(|refusal| panic!("{}: {}", each.function, refusal.reason))
    };
    let regions: Vec<Region> = outermost.map(lift).collect();

    let mut source = String::from_utf8(unit.source().to_vec()).unwrap();
    for (index, region) in regions.iter().enumerate().rev() {
        let (before, after) = probes(index, region);
        source.insert_str(region.site.end.offset, &after);
        source.insert_str(region.site.start.offset, &before);
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("probed.c"), source).unwrap();
    let flags = ["probed.c", "-o", "probed", "-lm", "-ffp-contract=off"];
    assert!(Command::new("gcc").args(flags).current_dir(&folder).status().unwrap().success());
    let run = Command::new(folder.path().join("probed")).output().unwrap();
    assert!(run.status.success());

    let (printed, mut compared) = (String::from_utf8(run.stdout).unwrap(), BTreeSet::new());
    for pair in printed.lines().collect::<Vec<_>>().chunks(2) {
        let region = &regions[pair[0].split(' ').next().unwrap().parse::<usize>().unwrap()];
        let options = interpret::Options { check_exact: true, ..Default::default() };
        match interpret::run(&region.function, &arguments(region, pair[0]), options) {
            Ok(outcome) => assert!(outcome.arguments == arguments(region, pair[1]), "{}", region.function),
            Err(interpret::Error::FalseAssumption(_)) => continue,
            Err(error) => panic!("{error}\n{}", region.function),
        }
        compared.insert(&region.function.name);
    }
    let skipped = regions.iter().map(|region| &region.function.name).filter(|name| !compared.contains(name));
    skipped.map(|name| name.rsplit_once('_').unwrap().0.into()).collect()
}

#[test]
fn lifted_loops_do_what_the_c_does() {
    // The counter of `narrow` always wraps, against what its loop assumes.
    assert_eq!(compare(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/meaning.c").as_ref()), ["narrow"]);
}

#[test]
fn counters_agree_across_types_and_near_their_limits() {
    let types = [
        ("signed char", "int"),
        ("unsigned char", "unsigned"),
        ("int", "unsigned long"),
        ("unsigned", "long"),
        ("unsigned long", "unsigned long"),
    ];
    let body = "{ sum = sum * 3 + i; if (++trips > 9) break; }";
    let (mut source, mut calls) = (String::from("#include <stdio.h>\nunsigned long sum;\n"), String::new());
    let tests =
        [("<", "++", "+= 3"), ("<=", "++", "+= 3"), ("!=", "++", "-= 2"), (">", "--", "-= 3"), (">=", "--", "+= -2")];
    for ((counter, bound), (test, unit, step)) in itertools::iproduct!(types, tests) {
        for each in [
            format!("for (; i {test} n; i {step}) {body}"),
            format!("for (; i + 2 {test} n; i{unit}) {body}"),
            format!("while (i{unit} {test} n) {body}"),
            format!("while ({unit}i {test} n) {body}"),
        ] {
            let name = format!("f{}", source.len());
            source += &format!("long {name}({counter} i, {bound} n) {{ int trips = 0; {each} return i; }}\n");
            calls += &format!("{name}(values[k / 7], values[k % 7]);");
        }
    }
    source += &format!(
        "int main(void) {{ long values[] = {{-127, -2, 0, 1, 6, 126, 254}}; for (int k = 0; k < 49; k++) {{ {calls} }} }}"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("counters.c"), source).unwrap();
    assert_eq!(compare(&folder.path().join("counters.c")), [""; 0]);
}
