//! The benchmark runner: times C programs built with `gcc -O3`, with uirc-c and with its peers.
//! It knows uirc-c only as a command.

mod classes;
mod command;
mod measure;
mod peer;
mod results;
mod table;
mod toolchain;
mod trace;

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::measure::Session;
use crate::peer::Peer;
use crate::results::{Results, Row};
use crate::toolchain::Toolchain;

/// Times C programs built with gcc -O3, with uirc-c and with its peers, and checks that uirc-c keeps their results.
#[derive(Parser)]
#[command(bin_name = "cargo speedup")]
struct Arguments {
    /// C files, or folders of them [default: benchmarks/kernels]
    programs: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Runs of each build, of which the fastest counts
    #[arg(long, default_value = "3")]
    rounds: NonZeroU32,
    /// Time many calls of a few microseconds each
    #[arg(long)]
    small: bool,
    /// Peers to compare with, separated by commas [default: all that are installed]
    #[arg(long, value_delimiter = ',')]
    peers: Vec<Peer>,
    /// Compare with gcc -O3 only
    #[arg(long, conflicts_with = "peers")]
    no_peers: bool,
    /// Threads for uirc-c and the peers [default: the CPUs available]
    #[arg(long)]
    threads: Option<NonZeroU32>,
    /// Seconds after which a build or a run counts as hung
    #[arg(long, default_value = "120")]
    timeout: NonZeroU32,
    /// The uirc-c to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    uirc: Option<PathBuf>,
    /// Add a folder of headers to every build
    #[arg(short = 'I', value_name = "FOLDER")]
    includes: Vec<PathBuf>,
    /// Define a macro in every build
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut arguments: Arguments) -> Result<()> {
    if arguments.programs.is_empty() {
        arguments.programs.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"));
    }
    let mut programs = Vec::new();
    for path in &arguments.programs {
        programs.extend(programs_at(path).with_context(|| format!("cannot take programs from {}", path.display()))?);
    }
    let classes = programs.iter().map(|program| classes::of(program)).collect::<Result<Vec<_>>>()?;
    let toolchain = Toolchain {
        uirc: match &arguments.uirc {
            Some(path) => existing(path)?,
            None => toolchain::build_uirc()?,
        },
        includes: arguments.includes.iter().map(|path| existing(path)).collect::<Result<_>>()?,
        defines: arguments.defines,
        threads: match arguments.threads {
            Some(threads) => threads.get(),
            None => available_parallelism()?.get().try_into()?,
        },
        timeout: arguments.timeout.get(),
    };
    let peers = if arguments.no_peers { Vec::new() } else { peer::installed(&arguments.peers, &toolchain)? };
    let session = Session { toolchain, peers, rounds: arguments.rounds.get(), small: arguments.small };

    let mut rows = Vec::new();
    for (index, (program, class)) in programs.iter().zip(classes).enumerate() {
        eprint!("[{}/{}] ", index + 1, programs.len());
        rows.push(Row { class, ..session.measure(program)? });
    }
    let results = Results::new(session.toolchain.threads, rows);
    let text = if arguments.json { serde_json::to_string_pretty(&results)? } else { table::render(&results) };
    writeln!(io::stdout(), "{text}")?;
    let faulty = results.faulty_programs();
    ensure!(faulty.is_empty(), "uirc-c was not shown to keep the results of {}", faulty.join(", "));
    Ok(())
}

/// Builds run in scratch folders, so every path is made absolute.
fn existing(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

fn programs_at(path: &Path) -> Result<Vec<PathBuf>> {
    let path = path.canonicalize()?;
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    ensure!(!files.is_empty(), "it holds no .c file");
    files.sort();
    Ok(files)
}
