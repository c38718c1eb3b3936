//! Turns a C program into executables, with the same `-I` and `-D` flags for every compiler.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::command::{self, Failure, Problem};

/// On x86-64 plain `gcc -O3` fuses no multiply-add. Elsewhere it must be told not to.
const PLAIN: &[&str] = if cfg!(target_arch = "x86_64") { &[] } else { &["-ffp-contract=off"] };

pub struct Toolchain {
    pub uirc: PathBuf,
    pub includes: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub threads: u32,
    pub timeout: u32,
}

/// One program, and the scratch folder in which it is built and run.
pub struct Workbench<'a> {
    pub toolchain: &'a Toolchain,
    pub program: &'a Path,
    pub folder: &'a Path,
}

pub type Built = Result<PathBuf, Failure>;

impl Workbench<'_> {
    pub fn reference(&self) -> Built {
        self.compile("gcc", self.program, PLAIN, "reference")
    }

    pub fn translated(&self) -> Built {
        let source = self.produce(self.preprocessing(&self.toolchain.uirc).arg(self.program), "translated.c")?;
        self.compile("gcc", &source, PLAIN, "translated")
    }

    pub fn compile(&self, compiler: &str, source: &Path, flags: &[&str], name: &str) -> Built {
        self.produce(self.preprocessing(compiler).arg("-O3").arg(source).args(flags).arg("-lm"), name)
    }

    /// Runs a tool that writes the file named after `-o`.
    pub fn produce(&self, tool: &mut Command, name: &str) -> Built {
        let product = self.folder.join(name);
        command::finish(tool.arg("-o").arg(&product), Problem::NoBuild)?;
        Ok(product)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        command::limited(program, self.folder, self.toolchain.timeout)
    }

    /// The program's own folder is searched too, since a translation of it lies elsewhere.
    fn preprocessing(&self, tool: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(tool);
        for folder in self.program.parent().into_iter().chain(self.toolchain.includes.iter().map(PathBuf::as_path)) {
            command.arg("-I").arg(folder);
        }
        command.args(self.toolchain.defines.iter().map(|define| format!("-D{define}")));
        command
    }
}

/// Builds uirc-c from the checkout that this runner came from.
pub fn build_uirc() -> Result<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["build", "--release", "--package=uirc-c", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cannot build uirc-c");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map_while(Result::ok)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no uirc-c executable")
}
