//! Runs a compiler or a benchmark under a time limit, and says how it failed.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    NoBuild,
    Crash,
    Hang,
    /// The program printed no digest or no time.
    NoResult,
    /// The reference's digest changed between runs.
    Unstable,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    pub problem: Problem,
    pub detail: String,
}

/// A command that `timeout` ends together with its children: a compiler's orphan would disturb later timings.
pub fn limited(program: impl AsRef<OsStr>, folder: &Path, seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", &seconds.to_string()]).arg(program).current_dir(folder);
    command
}

/// Runs a [`limited`] command. Any failure but a hang is reported as `problem`.
pub fn finish(command: &mut Command, problem: Problem) -> Result<Output, Failure> {
    const TIMED_OUT: i32 = 124;
    let output = command.output().map_err(|error| Failure { problem, detail: format!("timeout: {error}") })?;
    match output.status.code() {
        Some(0) => Ok(output),
        Some(TIMED_OUT) => Err(Failure { problem: Problem::Hang, detail: "it ran past the time limit".into() }),
        _ => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let message = stderr.lines().find(|line| line.contains("error:")).or(stderr.lines().next());
            let detail = message.map_or(output.status.to_string(), |line| format!("{}: {line:.200}", output.status));
            Err(Failure { problem, detail })
        }
    }
}
