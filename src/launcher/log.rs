//! Appends what became of each loop to the file that `UIR_LOG` names. A build's own output stays the compiler's.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::command::say;
use crate::pipeline::Translation;
use crate::report::readable;
use crate::verdict::decision;

pub fn left_alone(source: &Path, reason: &str) {
    append([format!("{}: left as it is: {reason}", source.display())]);
}

pub fn loops(Translation { unit, verdicts, .. }: &Translation) {
    append(unit.loops().iter().zip(verdicts).map(|(each, verdict)| {
        let decision = decision(&verdict.rungs).join(", ");
        format!("{}:{}: {}: {decision}: {}", each.file.display(), each.line, each.function, verdict.reason)
    }));
}

fn append(lines: impl IntoIterator<Item = String>) {
    let Some(path) = std::env::var_os("UIR_LOG").filter(|path| !path.is_empty()) else { return };
    let text: String = lines.into_iter().map(|line| readable(line.as_bytes()).replace('\n', " ") + "\n").collect();
    // One write, so that the jobs of a parallel build do not mix their lines.
    let written =
        File::options().append(true).create(true).open(&path).and_then(|mut log| log.write_all(text.as_bytes()));
    if let Err(error) = written {
        say(&format!("cannot write {}: {error}", path.display()));
    }
}
