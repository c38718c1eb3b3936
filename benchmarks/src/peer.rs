//! The other optimizing compilers: their flags, and which of them this machine has.

use std::fs;

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::toolchain::{Built, Toolchain, Workbench};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Peer {
    Native,
    Autopar,
    Polly,
    Pluto,
}

const NATIVE: &str = "-march=native";

impl Peer {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no peer is hidden").get_name().to_owned()
    }

    /// Every way to build the program with this peer. The fastest counts.
    pub fn builds(self, bench: &Workbench) -> Vec<Built> {
        let compile = |compiler, flags: &[&str]| bench.compile(compiler, bench.program, flags, &self.name());
        match self {
            Peer::Native => vec![compile("gcc", &[NATIVE])],
            Peer::Autopar => {
                let threads = format!("-ftree-parallelize-loops={}", bench.toolchain.threads);
                vec![compile("gcc", &[NATIVE, "-floop-nest-optimize", &threads])]
            }
            Peer::Polly => {
                let options = ["-polly", "-polly-parallel", "-polly-vectorizer=stripmine"];
                let mut flags = vec![NATIVE, "-lgomp"];
                flags.extend(options.into_iter().flat_map(|option| ["-mllvm", option]));
                vec![compile("clang-19", &flags).or_else(|failure| compile("clang", &flags).or(Err(failure)))]
            }
            Peer::Pluto => vec![pluto(bench, "unrolljam"), pluto(bench, "nounrolljam")],
        }
    }
}

fn pluto(bench: &Workbench, jam: &str) -> Built {
    let mut polycc = bench.command("polycc");
    polycc.arg(bench.program).args(["--tile", "--parallel", &format!("--{jam}")]);
    let source = bench.produce(&mut polycc, &format!("{jam}.c"))?;
    bench.compile("gcc", &source, &[NATIVE, "-fopenmp"], jam)
}

/// Pluto needs the pragmas.
const PROBE: &str = "double a[99];\nint main(void) {\nint i;\n\
                     #pragma scop\nfor (i = 0; i < 99; i++) a[i] = a[i] + 1;\n#pragma endscop\n}\n";

/// The `wanted` peers, which must all be able to build a trivial program. If none is named, all that can.
pub fn installed(wanted: &[Peer], toolchain: &Toolchain) -> Result<Vec<Peer>> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("probe.c");
    fs::write(&program, PROBE)?;
    let bench = Workbench { toolchain, program: &program, folder: folder.path() };
    let mut peers = Vec::new();
    for &peer in Peer::value_variants().iter().filter(|peer| wanted.is_empty() || wanted.contains(peer)) {
        match peer.builds(&bench).swap_remove(0) {
            Ok(_) => peers.push(peer),
            Err(_) if wanted.is_empty() => eprintln!("{} is not installed", peer.name()),
            Err(failure) => bail!("{} is not installed ({})", peer.name(), failure.detail),
        }
    }
    Ok(peers)
}
