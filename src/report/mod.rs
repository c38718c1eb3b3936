//! Shows the verdicts: as a summary, as annotated source, or as JSON.

mod json;
mod source;
mod text;

pub use json::json;
pub use source::readable;
pub use text::text;

use crate::pipeline::Translation;
use crate::verdict::decision;

/// How many loops the summary names.
const LISTED: usize = 8;

pub fn summary(Translation { path, unit, verdicts, .. }: &Translation) -> String {
    let taken: Vec<_> = unit.loops().iter().zip(verdicts).filter(|(_, verdict)| !verdict.rungs.is_empty()).collect();
    let noun = if verdicts.len() == 1 { "loop" } else { "loops" };
    let mut text = format!("{}: parallelized {} of {} {noun}", path.display(), taken.len(), verdicts.len());
    if taken.len() < verdicts.len() {
        text += "; `uirc-c report` gives the reasons";
    }
    for (each, verdict) in taken.iter().take(LISTED) {
        text += &format!("\n  line {} in {}: {}", each.line, each.function, decision(&verdict.rungs).join(", "));
    }
    if taken.len() > LISTED {
        text += &format!("\n  and {} more", taken.len() - LISTED);
    }
    text
}
