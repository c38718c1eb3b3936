//! Speed-ups, best peers and geomeans. These types are also the JSON output.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::command::Failure;
use crate::trace::FastPath;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Timing {
    pub seconds: f64,
    /// Whether every run printed the reference's digest.
    pub same_bits: bool,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Timed(Timing),
    Failed(Failure),
}

impl Outcome {
    pub fn timing(&self) -> Option<Timing> {
        match self {
            Outcome::Timed(timing) => Some(*timing),
            Outcome::Failed(_) => None,
        }
    }

    pub fn fastest(outcomes: impl Iterator<Item = Outcome>) -> Outcome {
        let seconds = |outcome: &Outcome| outcome.timing().map_or(f64::INFINITY, |timing| timing.seconds);
        outcomes.min_by(|a, b| seconds(a).total_cmp(&seconds(b))).expect("every peer has a build")
    }
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Over the reference, if both ran.
    pub speedup: Option<f64>,
}

/// One value for each thing that is compared with the reference.
#[derive(Serialize)]
pub struct Columns<T> {
    pub peers: BTreeMap<String, T>,
    /// The highest speed-up among the peers and the reference itself.
    pub best_peer: f64,
    pub one_thread: T,
    pub all_threads: T,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub class: Option<String>,
    /// Absent if the translation failed.
    pub fast_path: Option<FastPath>,
    pub reference: Outcome,
    #[serde(flatten)]
    pub columns: Columns<Entry>,
}

impl Row {
    pub fn new(name: String, reference: Outcome, peers: Vec<(String, Outcome)>, one: Outcome, all: Outcome) -> Row {
        let entry = |outcome: Outcome| {
            let speedup = reference.timing().zip(outcome.timing()).map(|(base, own)| base.seconds / own.seconds);
            Entry { outcome, speedup }
        };
        let peers: BTreeMap<_, _> = peers.into_iter().map(|(peer, outcome)| (peer, entry(outcome))).collect();
        let best_peer = peers.values().filter_map(|entry| entry.speedup).fold(1.0, f64::max);
        let columns = Columns { peers, best_peer, one_thread: entry(one), all_threads: entry(all) };
        Row { name, class: None, fast_path: None, reference, columns }
    }
}

/// In a geomean a failure counts as 1, since its user would go back to the reference.
fn geomean(rows: &[&Row]) -> Columns<f64> {
    let mean = |speedup: &dyn Fn(&Columns<Entry>) -> Option<f64>| {
        let logs: f64 = rows.iter().filter_map(|row| speedup(&row.columns)).map(f64::ln).sum();
        (logs / rows.len() as f64).exp()
    };
    let peers = rows.iter().take(1).flat_map(|row| row.columns.peers.keys());
    Columns {
        peers: peers.map(|peer| (peer.clone(), mean(&|columns| columns.peers[peer].speedup))).collect(),
        best_peer: mean(&|columns| Some(columns.best_peer)),
        one_thread: mean(&|columns| columns.one_thread.speedup),
        all_threads: mean(&|columns| columns.all_threads.speedup),
    }
}

/// The figures of a class, or of all programs.
#[derive(Serialize)]
pub struct Summary {
    pub geomean: Columns<f64>,
    pub count: usize,
    pub on_fast_path: usize,
}

impl Summary {
    fn of(rows: &[&Row]) -> Summary {
        let on_fast_path = rows.iter().filter(|row| row.fast_path.is_some_and(|path| path.taken)).count();
        Summary { geomean: geomean(rows), count: rows.len(), on_fast_path }
    }
}

#[derive(Serialize)]
pub struct Results {
    pub threads: u32,
    pub programs: Vec<Row>,
    pub classes: BTreeMap<String, Summary>,
    #[serde(flatten)]
    pub all: Summary,
}

impl Results {
    pub fn new(threads: u32, mut programs: Vec<Row>) -> Results {
        programs.sort_by(|a, b| a.class.cmp(&b.class));
        let rows: Vec<&Row> = programs.iter().collect();
        let classes = rows.chunk_by(|a, b| a.class == b.class);
        let classes = classes.filter_map(|rows| Some((rows[0].class.clone()?, Summary::of(rows)))).collect();
        Results { threads, classes, all: Summary::of(&rows), programs }
    }

    /// The programs whose reference or translation failed, or whose translation gave other bits.
    pub fn faulty_programs(&self) -> Vec<&str> {
        let sound = |row: &Row| {
            let outcomes = [&row.reference, &row.columns.one_thread.outcome, &row.columns.all_threads.outcome];
            outcomes.iter().all(|outcome| outcome.timing().is_some_and(|timing| timing.same_bits))
        };
        self.programs.iter().filter(|row| !sound(row)).map(|row| row.name.as_str()).collect()
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::command::Problem;

    fn timed(seconds: f64, same_bits: bool) -> Outcome {
        Outcome::Timed(Timing { seconds, same_bits })
    }

    fn crash() -> Outcome {
        Outcome::Failed(Failure { problem: Problem::Crash, detail: "signal: 11".into() })
    }

    pub fn example() -> Results {
        let row = |name: &str, native, polly, all_threads| {
            let peers = vec![("native".into(), native), ("polly".into(), polly)];
            Row::new(name.into(), timed(8.0, true), peers, timed(4.0, true), all_threads)
        };
        let fir = row("fir", timed(16.0, true), crash(), timed(1.0, true));
        let fir = Row { class: Some("signal".into()), fast_path: Some(FastPath { share: 0.97, taken: true }), ..fir };
        let wave = row("wave", timed(4.0, true), timed(2.0, false), timed(4.0, false));
        Results::new(2, vec![Row { class: Some("stencil".into()), ..wave }, fir])
    }

    #[test]
    fn the_best_peer_is_chosen_per_program_and_never_loses_to_the_reference() {
        let best: Vec<f64> = example().programs.iter().map(|row| row.columns.best_peer).collect();
        assert_eq!(best, [1.0, 4.0]);
    }

    #[test]
    fn only_uirc_is_held_to_the_same_bits() {
        assert_eq!(example().faulty_programs(), ["wave"]);
    }

    #[test]
    fn a_peer_gets_its_fastest_working_build() {
        let builds = [crash(), timed(3.0, true), timed(2.0, false)];
        assert_eq!(Outcome::fastest(builds.into_iter()), timed(2.0, false));
    }
}
