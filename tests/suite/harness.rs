//! Runs uirc-c, gcc and the programs that they make, each test in a folder of its own.

use std::ffi::OsStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use itertools::iproduct;
use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

pub const UIRC: &str = env!("CARGO_BIN_EXE_uirc-c");

pub type Settings<'a> = &'a [(&'a str, &'a str)];

/// Takes every fast path, on several threads, and says which ran.
pub const FORCED: Settings = &[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "3"), ("UIR_TRACE", "1")];

pub fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Checks every C or UIR file of a folder, or with `ONLY=name` those whose path contains that, and names all that fail.
pub fn each_program(folder: &str, check: impl Fn(&str) + Sync) {
    let paths = std::fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut programs: Vec<_> = paths
        .map(|path| path.display().to_string())
        .filter(|path| path.ends_with(".c") || path.ends_with(".uir"))
        .collect();
    assert!(!programs.is_empty(), "{folder} has no programs");
    programs.retain(|path| path.contains(&std::env::var("ONLY").unwrap_or_default()));
    programs.sort();
    let fails = |path: &&String| catch_unwind(AssertUnwindSafe(|| check(path))).is_err();
    // Threads print into the log of the test that started them, so each test starts its own.
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let failed: Vec<_> = pool.install(|| programs.par_iter().filter(fails).collect());
    assert!(failed.is_empty(), "these programs failed: {failed:#?}");
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        text(&std::fs::read(self.path(name)).unwrap())
    }

    /// A command that runs here, free of the user's settings. One that hangs is ended.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "300"]).arg(program).args(args).current_dir(&self.0).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"UIR_") || name.as_encoded_bytes().starts_with(b"OMP_") {
                command.env_remove(name);
            }
        }
        command.env("LC_ALL", "C").env("CC", "gcc");
        command
    }

    /// Runs uirc-c, which must succeed on every region.
    pub fn uirc(&self, args: &[&str]) -> Output {
        let output = succeed(&mut self.command(UIRC, args));
        let messages = text(&output.stderr);
        assert!(!messages.contains("INTERNAL ERROR") && !messages.contains("panicked"), "uirc-c {args:?}: {messages}");
        output
    }

    /// The loops of the JSON report.
    pub fn report(&self, args: &[&str]) -> Vec<Value> {
        let output = self.uirc(&[&["report", "--format", "json"], args].concat());
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["loops"].as_array().unwrap().clone()
    }

    /// Builds a program as users do, and returns the warnings.
    pub fn gcc(&self, program: &str, args: &[&str]) -> Vec<String> {
        let args = [&["-O3", "-Wall", "-Wextra", "-o", program], args, &["-lm"]].concat();
        let messages = text(&succeed(&mut self.command("gcc", &args)).stderr);
        messages.lines().filter_map(|line| line.split_once("warning: ")).map(|(_, warning)| warning.into()).collect()
    }

    /// Builds the reference for a translation's results.
    pub fn gcc_original(&self, args: &[&str]) -> Vec<String> {
        self.gcc("original", &[&["-ffp-contract=off"], args].concat())
    }

    pub fn run(&self, program: &str, settings: Settings) -> Output {
        self.command(self.path(program), &[]).envs(settings.iter().copied()).output().unwrap()
    }

    /// Runs a program, which must print and return what `expected` did.
    pub fn run_like(&self, expected: &Output, program: &str, settings: Settings, context: &str) -> Output {
        let output = self.run(program, settings);
        let shown = |output: &Output| format!("{}\n{}{}", output.status, text(&output.stdout), text(&output.stderr));
        let is_same = (output.status, &output.stdout) == (expected.status, &expected.stdout);
        assert!(is_same, "{context} under {settings:?} gave {}\nbut the original {}", shown(&output), shown(expected));
        output
    }

    /// Translates a file into the program `translated`, which must warn of nothing new and behave as the original
    /// does under every setting.
    pub fn check_translation(&self, source: &str, flags: &[&str]) {
        let beside = format!("-I{}", Path::new(".").join(source).parent().unwrap().display());
        self.uirc(&[&[source, "-o", "out.c"], flags].concat());
        let mut known = self.gcc_original(&[&[source], flags].concat());
        for warning in self.gcc("translated", &[&["out.c", &beside], flags].concat()) {
            let position = known.iter().position(|other| *other == warning);
            known.swap_remove(position.unwrap_or_else(|| panic!("{source} has a new warning: {warning}")));
        }
        let expected = self.run("original", &[]);
        assert!(!expected.stdout.is_empty(), "{source} prints nothing");
        self.run_like(&expected, "translated", &[], source);
        for (threads, isa) in iproduct!(["1", "2", "7"], ["baseline", "avx2", "avx512"]) {
            let settings = [("UIR_FORCE", "1"), ("UIR_NUM_THREADS", threads), ("UIR_ISA", isa)];
            self.run_like(&expected, "translated", &settings, source);
        }
    }
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, text(&output.stderr));
    output
}

/// The lines of the regions whose fast code ran, by `UIR_TRACE`.
pub fn fast_lines(output: &Output) -> Vec<u64> {
    let fast_line = |line: &str| {
        let (place, counts) = line.strip_prefix("uir: ")?.split_once(" fast=")?;
        (!counts.starts_with("0 ")).then(|| place.rsplit_once(':').unwrap().1.parse().unwrap())
    };
    text(&output.stderr).lines().filter_map(fast_line).collect()
}
