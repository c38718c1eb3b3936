//! `uirc-c cc COMPILER ARGS…`, which stands in for the compiler in a build.
//!
//! The command first runs exactly as given, so its diagnostics, status and side files are the compiler's own. If it
//! succeeds, a second process replaces its output by one with fast loops. Whatever becomes of that process, even a
//! crash, the original can still be compiled again.

mod invocation;
mod log;
mod rebuild;
mod response;
mod suitability;

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail};

use crate::command::say;
use invocation::Invocation;

pub use rebuild::rebuild;

/// The subcommand of the second process.
pub const REBUILD: &str = "cc-rebuild";

/// `words` is the compiler and its arguments.
pub fn launch(words: &[OsString]) -> ExitCode {
    let mut original = Command::new(&words[0]);
    original.args(&words[1..]);
    let invocation = Invocation::new(words);
    let status = match invocation.compiles_c_files() {
        true => original.status(),
        false => Err(original.exec()),
    };
    let status = match status {
        Ok(status) => status,
        Err(error) => {
            say(&format!("cannot run the C compiler `{}`: {error}", words[0].display()));
            return ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    if !status.success() {
        return exit_code(status);
    }
    let Err(error) = rebuild_apart(words) else { return ExitCode::SUCCESS };
    let sources = itertools::join(invocation.sources().map(|(_, path)| path.display()), ", ");
    say(&format!("{sources}: {error:#}; compiling the original"));
    // The failed attempt may have removed the output. The warnings have been shown already.
    match capture(&mut original, &[]) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn rebuild_apart(words: &[OsString]) -> Result<()> {
    let status = std::env::current_exe().and_then(|own| Command::new(own).arg(REBUILD).args(words).status());
    match status.context("cannot start the translation")? {
        status if status.success() => Ok(()),
        status => bail!("the translation failed ({status})"),
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Runs the compiler with further arguments and without showing its diagnostics, and returns what it printed.
fn capture(compiler: &mut Command, args: &[&str]) -> Result<Vec<u8>> {
    let output = compiler.args(args).output().context("cannot run the C compiler")?;
    if !output.status.success() {
        let diagnostics = String::from_utf8_lossy(&output.stderr);
        let first = diagnostics.lines().find(|line| line.contains("error")).or(diagnostics.lines().next());
        bail!("{}", first.map_or(output.status.to_string(), Into::into));
    }
    Ok(output.stdout)
}
