//! Runs the host's C compiler, which preprocesses the input and judges whether it is valid.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::{Error, MAX_BYTES, Options};

pub struct Compiler {
    path: PathBuf,
    args: Vec<OsString>,
}

impl Compiler {
    pub fn find(options: &Options) -> Result<Self, Error> {
        let target = env!("TARGET");
        let mut build = cc::Build::new();
        // The default flags, such as -fPIC, would change the predefined macros.
        build.target(target).host(target).opt_level(0).debug(false).no_default_flags(true).warnings(false);
        let tool = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler();
        let tool = tool.map_err(|error| Error::NoCompiler { name: "cc".into(), reason: error.to_string() })?;
        // As in `CC="gcc -funsigned-char"` and `CC="uirc-c cc gcc"`. The tool's own list would add CFLAGS.
        let words = std::env::var("CC").unwrap_or_default();
        let words = words.split_whitespace().skip_while(|word| *word != tool.path()).skip(1);
        Ok(Self {
            path: tool.path().into(),
            args: words.map(Into::into).chain(options.preprocessor_args.clone()).collect(),
        })
    }

    pub fn check(&self, file: &Path) -> Result<(), Error> {
        self.accept(self.run(&["-fsyntax-only".into()], file)?).map(drop)
    }

    pub fn preprocess(&self, file: &Path) -> Result<Vec<u8>, Error> {
        let printed = self.accept(self.run(&["-E".into()], file)?)?;
        if printed.len() > MAX_BYTES { Err(Error::TooLarge(file.into())) } else { Ok(printed) }
    }

    /// Preprocesses `text` as if it stood beside `file`, keeping the macro definitions in the output.
    pub fn preprocess_beside(&self, file: &Path, text: &[u8]) -> Result<Vec<u8>, Error> {
        let folder = tempfile::tempdir().map_err(Error::Scratch)?;
        let scratch = folder.path().join("uir-directives.c");
        std::fs::write(&scratch, text).map_err(Error::Scratch)?;
        let beside = Path::new(".").join(file.parent().unwrap_or(file));
        Ok(self.run(&["-E".into(), "-dD".into(), "-iquote".into(), beside.into()], &scratch)?.stdout)
    }

    fn run(&self, mode: &[OsString], file: &Path) -> Result<Output, Error> {
        let looks_like_option = matches!(file.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
        let file = if looks_like_option { Path::new(".").join(file) } else { file.into() };
        let mut command = Command::new(&self.path);
        command.args(&self.args).args(mode).args(["-w", "-x", "c"]).arg(file).env("LC_ALL", "C");
        // The file may be /dev/stdin.
        command.stdin(Stdio::inherit());
        command.output().map_err(|error| self.unusable(error.to_string()))
    }

    fn accept(&self, output: Output) -> Result<Vec<u8>, Error> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let diagnostics = String::from_utf8_lossy(&output.stderr);
        Err(match diagnostics.lines().find(|line| line.contains("error: ")) {
            Some(line) => Error::Invalid(line.into()),
            None => self.unusable(format!("{} {}", output.status, diagnostics.trim()).trim().into()),
        })
    }

    fn unusable(&self, reason: String) -> Error {
        Error::NoCompiler { name: self.path.display().to_string(), reason }
    }
}
