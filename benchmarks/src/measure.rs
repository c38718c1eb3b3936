//! Times one program's builds in turn, round after round, so that a burst of other load does not fall on one of them.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::command::{self, Failure, Problem};
use crate::peer::Peer;
use crate::results::{Outcome, Row, Timing};
use crate::toolchain::{Built, Toolchain, Workbench};
use crate::trace::FastPath;

pub struct Session {
    pub toolchain: Toolchain,
    pub peers: Vec<Peer>,
    pub rounds: u32,
    pub small: bool,
}

struct Sample {
    digest: String,
    seconds: f64,
    fast_path: FastPath,
}

impl Sample {
    fn parse(stdout: &str, stderr: &str) -> Result<Sample, Failure> {
        let field = |text: &str, key| text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()));
        let missing = |what| Failure { problem: Problem::NoResult, detail: format!("it printed no {what}") };
        let digest = field(stdout, "digest ").filter(|digest| !digest.is_empty());
        let seconds = field(stderr, "seconds ").and_then(|text| text.parse().ok());
        let seconds = seconds.filter(|&seconds: &f64| seconds.is_finite() && seconds > 0.0);
        let digest = digest.ok_or_else(|| missing("`digest HEX` on stdout"))?;
        let seconds = seconds.ok_or_else(|| missing("`seconds T` on stderr, with T above 0"))?;
        Ok(Sample { digest, seconds, fast_path: FastPath::from_trace(stderr, seconds) })
    }

    fn take(command: &mut Command) -> Result<Sample, Failure> {
        let output = command::finish(command, Problem::Crash)?;
        Sample::parse(&String::from_utf8_lossy(&output.stdout), &String::from_utf8_lossy(&output.stderr))
    }
}

/// One build on one thread count. After a failure it does not run again.
struct Series {
    binary: Built,
    threads: u32,
    samples: Vec<Sample>,
}

impl Series {
    fn outcome(&self, digest: &str) -> Outcome {
        match &self.binary {
            Err(failure) => Outcome::Failed(failure.clone()),
            Ok(_) => Outcome::Timed(Timing {
                seconds: self.samples.iter().map(|sample| sample.seconds).fold(f64::INFINITY, f64::min),
                same_bits: self.samples.iter().all(|sample| sample.digest == digest),
            }),
        }
    }
}

impl Session {
    pub fn measure(&self, program: &Path) -> Result<Row> {
        let name = program.file_stem().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        let folder = tempfile::tempdir()?;
        let bench = Workbench { toolchain: &self.toolchain, program, folder: folder.path() };
        eprint!("{name}: building");
        let series = |binary, threads| Series { binary, threads, samples: Vec::new() };
        let all_threads = |binary| series(binary, self.toolchain.threads);
        let translated = bench.translated();
        let mut own = [all_threads(bench.reference()), series(translated.clone(), 1), all_threads(translated)];
        let mut peers: Vec<Vec<Series>> =
            self.peers.iter().map(|peer| peer.builds(&bench).into_iter().map(all_threads).collect()).collect();

        eprint!(", round");
        for round in 1..=self.rounds {
            eprint!(" {round}");
            for series in own.iter_mut().chain(peers.iter_mut().flatten()) {
                let Ok(binary) = &series.binary else { continue };
                match Sample::take(&mut self.command(&bench, binary, series.threads)) {
                    Ok(sample) => series.samples.push(sample),
                    Err(failure) => series.binary = Err(failure),
                }
            }
        }
        let fast_path = self.trace(&bench, &mut own[2]);
        eprintln!();

        let digest = own[0].samples.first().map_or("", |sample| &sample.digest);
        let [mut reference, one_thread, all_threads] = own.each_ref().map(|series| series.outcome(digest));
        if reference.timing().is_some_and(|timing| !timing.same_bits) {
            let detail = "its digest changes from run to run".into();
            reference = Outcome::Failed(Failure { problem: Problem::Unstable, detail });
        }
        let fastest = |builds: &Vec<Series>| Outcome::fastest(builds.iter().map(|series| series.outcome(digest)));
        let peers = self.peers.iter().map(|peer| peer.name()).zip(peers.iter().map(fastest)).collect();
        Ok(Row { fast_path, ..Row::new(name, reference, peers, one_thread, all_threads) })
    }

    /// Tracing reads the clock at every region, so it gets a run of its own whose time does not count.
    fn trace(&self, bench: &Workbench, series: &mut Series) -> Option<FastPath> {
        let mut command = self.command(bench, series.binary.as_ref().ok()?, series.threads);
        let sample = Sample::take(command.env("UIR_TRACE", "1"));
        sample.map(|sample| sample.fast_path).map_err(|failure| series.binary = Err(failure)).ok()
    }

    fn command(&self, bench: &Workbench, binary: &Path, threads: u32) -> Command {
        let mut command = bench.command(binary);
        command.args(self.small.then_some("small"));
        command.envs(["UIR_NUM_THREADS", "OMP_NUM_THREADS"].map(|variable| (variable, threads.to_string())));
        command.env_remove("UIR_TRACE");
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_found_among_other_output() {
        let sample = Sample::parse("hello\ndigest 1f\n", "seconds 2.5e-1\nuir: in.c:3 fast=1\n").unwrap();
        assert_eq!((sample.digest.as_str(), sample.seconds), ("1f", 0.25));
    }

    #[test]
    fn a_missing_digest_or_an_unusable_time_is_no_result() {
        for (stdout, stderr) in
            [("", "seconds 1"), ("digest ", "seconds 1"), ("digest 1", "seconds 0"), ("digest 1", "seconds nan")]
        {
            assert_eq!(Sample::parse(stdout, stderr).err().unwrap().problem, Problem::NoResult);
        }
    }

    #[test]
    fn the_best_round_gives_the_time_and_any_round_can_differ() {
        let samples = [("digest a", "seconds 3"), ("digest a", "seconds 1"), ("digest b", "seconds 2")];
        let samples = samples.map(|(stdout, stderr)| Sample::parse(stdout, stderr).unwrap()).into();
        let series = Series { binary: Ok("unused".into()), threads: 1, samples };
        assert_eq!(series.outcome("a"), Outcome::Timed(Timing { seconds: 1.0, same_bits: false }));
    }
}
