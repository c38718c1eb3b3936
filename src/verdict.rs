//! Merges what the attempts at regions found into one verdict per loop of the source.

use dependence::{Carried, Direction};
use frontend::Unit;
use itertools::Itertools;
use transform::Rung;
use uir::{LoopId, Span};

use crate::pipeline::Attempt;

#[derive(Clone, Default)]
pub struct Verdict {
    pub rungs: Vec<Rung>,
    pub reason: String,
    /// What the front end could not handle.
    pub obstacle: Option<Span>,
    /// With a direction and distance for every enclosing loop of the source. `None` if no region analysed the loop.
    pub dependences: Option<Vec<Carried>>,
}

/// The report's words for some rungs.
pub fn decision<'a>(rungs: impl IntoIterator<Item = &'a Rung>) -> Vec<&'static str> {
    let names: Vec<_> = rungs.into_iter().map(|rung| rung.name()).unique().collect();
    if names.is_empty() { vec!["sequential"] } else { names }
}

/// A loop and those around it, innermost first.
fn nest(unit: &Unit, id: LoopId) -> impl Iterator<Item = LoopId> {
    std::iter::successors(Some(id), |id| unit.loops()[id.0 as usize].parent)
}

/// `attempts` has outer loops before inner ones.
pub fn gather(unit: &Unit, attempts: &[(LoopId, Attempt)]) -> Vec<Verdict> {
    let reason = "it runs in order within each iteration of the loop around it".into();
    let mut verdicts = vec![Verdict { reason, ..Verdict::default() }; unit.loops().len()];
    let is_taken = |id| attempts.iter().any(|(root, attempt)| *root == id && matches!(attempt, Attempt::Scheduled(..)));
    // A region inside another runs only if that one's guard fails.
    for (root, attempt) in attempts.iter().filter(|(root, _)| !nest(unit, *root).skip(1).any(is_taken)) {
        let own = &mut verdicts[root.0 as usize];
        let reports = match attempt {
            Attempt::Refused(refusal) => {
                (own.reason, own.obstacle) = (refusal.reason.clone(), Some(refusal.span));
                continue;
            }
            Attempt::Failed(error) => {
                own.reason = format!("uirc-c failed on this loop: {error:#}");
                continue;
            }
            Attempt::Declined(reports) | Attempt::Scheduled(reports, _) => {
                own.reason = "it has no iterations to run side by side".into();
                reports
            }
        };
        let outside = nest(unit, *root).count() - 1;
        // The loops of an inlined function have a verdict of their own, from where they are written.
        for report in reports.iter().filter(|report| nest(unit, report.id).contains(root)) {
            let verdict = &mut verdicts[report.id.0 as usize];
            verdict.reason = report.reason.clone();
            if let Attempt::Scheduled(..) = attempt {
                verdict.rungs = report.rungs.clone();
            }
            // The outermost region knows most about the values of the counters.
            let found =
                report.dependences.as_ref().map(|found| found.iter().map(|each| widen(each, outside)).collect());
            verdict.dependences = verdict.dependences.take().or(found);
        }
    }
    verdicts
}

/// A dependence inside a region stays within one iteration of each of the loops outside it.
fn widen(carried: &Carried, outside: usize) -> Carried {
    let mut carried = carried.clone();
    carried.direction.splice(..0, vec![Direction::Equal; outside]);
    carried.distance.splice(..0, vec![Some(0); outside]);
    carried
}
