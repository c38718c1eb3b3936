//! Builds and runs generated C.
//!
//! `CC` names another compiler, with flags that override `-O3`, and `RUNNER` an emulator for its programs.

mod interpreter;
mod operations;
mod regions;
mod snapshots;
mod statements;

use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

struct Program {
    folder: TempDir,
}

fn words(variable: &str, default: &str) -> Vec<String> {
    std::env::var(variable).unwrap_or(default.into()).split_whitespace().map(String::from).collect()
}

impl Program {
    /// Panics on any warning.
    fn build(sources: &[&[u8]], flags: &[&str]) -> Self {
        let program = Self { folder: TempDir::new().unwrap() };
        let compiler = words("CC", "gcc");
        let mut command = Command::new(&compiler[0]);
        command.args(["-O3", "-std=c99", "-Wall", "-Wextra", "-Werror"]).args(&compiler[1..]).args(flags);
        for (at, source) in sources.iter().enumerate() {
            let path = program.path(&format!("{at}.c"));
            std::fs::write(&path, source).unwrap();
            command.arg(path);
        }
        let output = command.arg("-o").arg(program.path("program")).arg("-lm").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        program
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs it in its folder, with these variables only.
    fn run(&self, variables: &[(&str, &str)]) -> Output {
        let mut line = words("RUNNER", "");
        line.push(self.path("program").display().to_string());
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).current_dir(&self.folder).env_clear().envs(variables.iter().copied());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        output
    }
}
