//! Reads a C file and lifts its loops to plain UIR.
//!
//! `text` ties the preprocessor's output to the bytes of the user's file, `syntax` parses it one declaration at a
//! time, `semantic` gives it types, `lift` turns a loop into a function and `site` says how to put that back.

mod host;
mod lift;
mod preprocessed;
mod semantic;
mod site;
mod syntax;
mod text;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread::ScopedJoinHandle;

use uir::site::Site;
use uir::{LoopId, Span};

pub use preprocessed::Preprocessed;
pub use syntax::without_loop_declarations;

use host::Compiler;
use semantic::Program;
use syntax::{LoopSyntax, Outline};
use text::{Output, Probed, RawFile, Text, Tokens};

/// Of a file, before and after preprocessing. Its tokens can take fifty times as much memory.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-I`, `-D`, `-U`, `-include` and `-std=`, in the user's order.
    pub preprocessor_args: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{} is larger than the limit of {} MiB, with its headers and macros", .0.display(), MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("cannot run the C compiler `{name}`: {reason}; install one or set CC")]
    NoCompiler { name: String, reason: String },
    #[error("cannot write a temporary file: {0}")]
    Scratch(io::Error),
    /// The host compiler's own diagnostic, with its file and line.
    #[error("{0}")]
    Invalid(String),
}

#[derive(Clone, Debug)]
pub struct SourceLoop {
    pub file: PathBuf,
    pub function: String,
    /// The line of the file itself, whatever `#line` says. In preprocessed text only the latter is known.
    pub line: u32,
    /// The loop's header.
    pub span: Span,
    pub parent: Option<LoopId>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub function: uir::Function,
    pub site: Site,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: String,
    pub span: Span,
}

/// Why some tokens cannot be handled.
#[derive(Clone, Debug)]
struct Obstacle {
    reason: String,
    at: Tokens,
}

fn refuse<T>(reason: impl Into<String>, at: Tokens) -> Result<T, Obstacle> {
    Err(Obstacle { reason: reason.into(), at })
}

/// A valid C file, ready for its loops to be lifted.
pub struct Unit {
    text: Text,
    outline: Outline,
    program: Program,
    syntax: Vec<LoopSyntax>,
    loops: Vec<SourceLoop>,
    /// The raw tokens that may invoke a macro, found once for all loops.
    invocations: OnceLock<Vec<usize>>,
    is_portable: OnceLock<bool>,
}

pub fn parse(path: &Path, options: &Options) -> Result<Unit, Error> {
    let source = read(path)?;
    let compiler = Compiler::find(options)?;
    on_big_stack(|| {
        let main = RawFile::new(source);
        // The compiler's three runs take most of the time that a file without work costs.
        let (checked, output, probed) = std::thread::scope(|scope| {
            let checked = scope.spawn(|| compiler.check(path));
            let probed = scope.spawn(|| Probed::new(&compiler, &main, path));
            let output = compiler.preprocess(path).map(|printed| Output::read(&printed));
            (finish(checked), output, finish(probed))
        });
        let output = checked.and(output)?;
        let outline = Outline::new(&output);
        let syntax = syntax::find_loops(&output, &outline);
        let mut text = Text::new(main, output);
        if !syntax.is_empty() {
            text.align(&probed?);
            text.unfold(syntax.iter().map(|each| each.statement));
        }
        Ok(Unit::new(path, text, outline, syntax))
    })
}

/// The compiler reads the file again, so a pipe will not do.
fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |error| Error::Unreadable { path: path.into(), error };
    match path.metadata().map_err(unreadable)? {
        found if !found.is_file() => Err(unreadable(io::Error::other("it is not a regular file"))),
        found if found.len() > MAX_BYTES as u64 => Err(Error::TooLarge(path.into())),
        _ => std::fs::read(path).map_err(unreadable),
    }
}

impl Unit {
    fn new(path: &Path, text: Text, outline: Outline, syntax: Vec<LoopSyntax>) -> Self {
        let program = Program::check(&text, &outline, syntax.iter().map(|each| each.item));
        let loops = syntax.iter().map(|each| {
            let (span, source) = (text.span(each.header).unwrap_or_default(), text.output.sources[each.header.start]);
            let (file, line) = match text.is_preprocessed() {
                true => (text::path_of(text.output.name(source)), source.line),
                false => (path.into(), text.main.line(span.start)),
            };
            SourceLoop { file, function: outline.items[each.item].name.to_string(), line, span, parent: each.parent }
        });
        let (invocations, is_portable) = Default::default();
        Self { loops: loops.collect(), text, outline, program, syntax, invocations, is_portable }
    }

    /// The user's file, with the macros that hide loops written out. Every span indexes it.
    pub fn source(&self) -> &[u8] {
        &self.text.main.bytes
    }

    /// The text to splice these sites into: [`Self::source`], with the macros that hide none of them put back.
    pub fn source_for<'a>(&self, sites: impl IntoIterator<Item = &'a mut Site>) -> Vec<u8> {
        self.text.refold(&mut Vec::from_iter(sites))
    }

    /// Every loop of the user's file in source order: `LoopId(i)` is `loops()[i]`.
    pub fn loops(&self) -> &[SourceLoop] {
        &self.loops
    }

    /// Lifts a loop statement with all that is inside it.
    pub fn lift(&self, id: LoopId) -> Result<Region, Refusal> {
        let syntax = &self.syntax[id.0 as usize];
        let region = on_big_stack(|| {
            let function = self.program.functions[&syntax.item].as_ref().map_err(Obstacle::clone)?;
            let lifted = lift::region(self, syntax, function)?;
            let site = site::describe(self, syntax, function, &lifted)?;
            let SourceLoop { function, line, .. } = &self.loops[id.0 as usize];
            Ok(Region { function: uir::Function { name: format!("{function}_{line}"), ..lifted.function }, site })
        });
        region.map_err(|Obstacle { reason, at }| {
            let span = self.text.span(at).unwrap_or(self.loops[id.0 as usize].span);
            Refusal { reason, span }
        })
    }

    /// Leaves a site to its original in builds with OpenMP. Returns false if this build is known to be one.
    pub fn yield_to_openmp(&self, site: &mut Site) -> bool {
        site::require_off(&self.text, site, site::OPENMP)
    }
}

/// The parser and the walks over its trees recurse as deeply as the input nests.
fn on_big_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(1 << 29).spawn_scoped(scope, work);
        finish(thread.expect("the system can start a thread"))
    })
}

fn finish<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
