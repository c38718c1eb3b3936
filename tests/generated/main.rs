//! Random loop nests keep their results. `driver.c` says how they are called and compared.
//!
//! Each kernel depends on its seed alone. CONTRIBUTING.md says how to run more of them.

mod dice;
mod expressions;
#[allow(dead_code)]
#[path = "../suite/harness.rs"]
mod harness;
mod kernel;
mod loops;
mod shapes;
mod statements;

use std::collections::BTreeMap;
use std::process::Output;

use harness::{FORCED, Sandbox, fast_lines, in_repository, text};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;
use uirc_c::pipeline::{Translation, on_workers};
use uirc_c::report;

const QUICK_SEEDS: &str = "0..48";
/// Starting the tools costs as much as several kernels do.
const KERNELS_PER_FILE: usize = 12;
const WATCHED: &str = "gcc -O0 -w -fsanitize=kernel-address,undefined,float-cast-overflow -fno-sanitize=bounds \
                       -fsanitize-undefined-trap-on-error -fsanitize-coverage=trace-pc";
/// Words of the report that show a transformation.
const PHRASES: [&str; 6] = ["register tile", "further inside", "packed copy", "in tiles", "little behind", "borders"];

/// A kernel's seed, and something that is true of it. A remark that starts with `fault` fails the test.
type Remark = (u64, String);

fn program(seeds: &[u64]) -> String {
    let (functions, entries): (String, Vec<_>) = seeds.iter().map(|seed| kernel::Kernel::source(*seed)).unzip();
    format!("#include \"kernel.h\"\n{functions}const struct kernel KERNELS[] = {{{}, {{0}}}};\n", entries.join(", "))
}

fn seed_of(name: &str) -> u64 {
    name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap()
}

/// Makes `NAME.o`, whose table of kernels has that name.
fn compile(sandbox: &Sandbox, command: &str, source: &str, name: &str) -> Output {
    let command = format!("{command} {source} -c -o {name}.o -DKERNELS={name}");
    let words = command.split_whitespace().collect_vec();
    sandbox.command(words[0], &words[1..]).output().unwrap()
}

/// Translates and compiles `in.c`. Returns the report, or what the tools complain of.
fn build(sandbox: &Sandbox) -> Result<Value, String> {
    let compiler = std::env::var("COMPILER").unwrap_or("gcc -O1".into()) + " -Wall -Wextra";
    let watched = compile(sandbox, WATCHED, "in.c", "watched");
    assert!(watched.status.success(), "invalid C: {}", text(&watched.stderr));
    let original = compile(sandbox, &format!("{compiler} -ffp-contract=off"), "in.c", "original");
    let translation = on_workers(|| Translation::new(&sandbox.path("in.c"), &frontend::Options::default(), false));
    let translation = translation.map_err(|error| format!("{error:#}"))?;
    if !translation.failures.is_empty() {
        return Err(translation.failures.join("\n"));
    }
    sandbox.write("out.c", translation.to_c());
    let translated = compile(sandbox, &compiler, "out.c", "translated");
    let (known, messages) = (text(&original.stderr), text(&translated.stderr));
    let is_new = |line: &&str| line.rsplit_once(" [-W").is_some_and(|(_, option)| !known.contains(option));
    match messages.lines().find(|line| line.contains("error") || is_new(line)) {
        None if translated.status.success() => {
            Ok(serde_json::from_slice(&report::json(&translation).unwrap()).unwrap())
        }
        complaint => Err(complaint.unwrap_or(&messages).into()),
    }
}

fn examine(seeds: &[u64]) -> Vec<Remark> {
    let sandbox = Sandbox::with("in.c", program(seeds));
    sandbox.write("kernel.h", include_str!("kernel.h"));
    let report = match (build(&sandbox), seeds) {
        (Ok(report), _) => report,
        (Err(complaint), [seed]) => return vec![(*seed, format!("fault: {complaint}"))],
        (Err(_), _) => return seeds.chunks(seeds.len().div_ceil(3)).flat_map(examine).collect(),
    };
    let driver = in_repository("tests/generated/driver.c");
    sandbox.gcc("driver", &["-O1", &driver, "watched.o", "original.o", "translated.o"]);
    let run = sandbox.run("driver", FORCED);
    assert!(run.status.success(), "the driver gave {} for seeds {seeds:?}", run.status);

    let (mut remarks, fast) = (Vec::new(), fast_lines(&run));
    for line in text(&run.stdout).lines() {
        match line.splitn(3, ' ').collect_tuple().unwrap() {
            ("calls", _, count) if count.parse::<u32>().unwrap() < 10 => {}
            ("calls", name, _) => remarks.push((seed_of(name), "had 10 calls or more".into())),
            (_, name, rest) => remarks.push((seed_of(name), format!("fault {rest}"))),
        }
    }
    for each in report["loops"].as_array().unwrap() {
        let reason = each["reason"].as_str().unwrap();
        let rungs = each["decision"].as_array().unwrap().iter().map(|rung| rung.as_str().unwrap());
        let ran = fast.contains(&each["line"].as_u64().unwrap()).then_some("ran fast code");
        let illegal = reason.contains("failed the legality check").then_some("had an illegal schedule");
        let all = rungs.chain(PHRASES.into_iter().filter(|phrase| reason.contains(phrase))).chain(ran).chain(illegal);
        remarks.extend(all.map(|remark| (seed_of(each["function"].as_str().unwrap()), remark.into())));
    }
    remarks.into_iter().unique().collect()
}

#[test]
fn random_nests_keep_their_results() {
    let range = std::env::var("SEEDS").unwrap_or(QUICK_SEEDS.into());
    let bounds = range.split("..").map(|bound| bound.parse::<u64>().ok()).collect_tuple();
    let Some((Some(first), Some(end))) = bounds else { panic!("SEEDS must look like {QUICK_SEEDS}") };
    let only = std::env::var("ONLY").unwrap_or_default();
    let seeds = (first..end).filter(|seed| kernel::Kernel::source(*seed).0.contains(&only)).collect_vec();
    let is_fault = |remark: &String| remark.starts_with("fault");
    let announce = |(seed, remark): &Remark| {
        if is_fault(remark) {
            let path = format!("{}/kernel{seed}.c", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, program(&[*seed])).unwrap();
            println!("{path}: {remark}");
        }
    };
    let remarks: Vec<_> = seeds.par_chunks(KERNELS_PER_FILE).flat_map_iter(examine).inspect(announce).collect();
    let (faults, others): (Vec<_>, Vec<_>) = remarks.into_iter().map(|(_, remark)| remark).partition(is_fault);
    let tally: BTreeMap<_, _> = others.into_iter().counts().into_iter().collect();
    println!("of {} kernels: {tally:?}", seeds.len());
    assert!(faults.is_empty(), "{} faults, listed above", faults.len());
    // A generator whose kernels are dropped or left alone would test nothing.
    for remark in ["had 10 calls or more", "ran fast code"].into_iter().filter(|_| seeds.len() >= 40) {
        assert!(tally.get(remark).is_some_and(|count| 2 * count > seeds.len()), "too few kernels {remark}");
    }
}
