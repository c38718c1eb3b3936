//! The input as text: the user's files, the preprocessor's output, and the map from the second to the first.

mod align;
mod macros;
mod output;
mod raw;
mod token;
mod unfold;

use std::ops::Range;

use uir::Span;
use uir::site::Position;

pub use align::Probed;
pub use macros::{DYNAMIC, Macros};
pub use output::{Output, Source, path_of, unescape};
pub use raw::{Directive, RawFile};
pub use token::{Kind, Name, Token, lines};

/// A run of tokens of the preprocessor's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tokens {
    pub start: usize,
    pub end: usize,
}

impl Tokens {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, index: usize) -> bool {
        self.range().contains(&index)
    }
}

/// Where a token of the output stands in the user's file.
#[derive(Clone)]
pub struct Placement {
    /// The token itself, or the innermost invocation whose definition holds it.
    pub span: Span,
    /// The token itself, or the outermost invocation around it.
    pub source: Range<u32>,
}

/// Text between two directives that is compiled.
#[derive(Default)]
pub struct Stretch {
    start: u32,
    line_shift: u32,
    file: Vec<u8>,
    /// When to look macros up.
    pub time: usize,
}

pub struct Text {
    pub main: RawFile,
    pub output: Output,
    pub macros: Macros,
    /// One per token of the output. Tokens of headers, and any that could not be matched, have none.
    pub placements: Vec<Option<Placement>>,
    /// The first is empty, and stands before the file's first line.
    stretches: Vec<Stretch>,
    /// The headers that are not the system's.
    headers: Vec<RawFile>,
    /// An index into [`Self::files`].
    file_of_inclusion: Vec<Option<usize>>,
    unfoldings: Vec<unfold::Unfolding>,
}

impl Text {
    pub fn new(main: RawFile, output: Output) -> Self {
        let (macros, file_of_inclusion) = (Macros::default(), vec![Some(0)]);
        let (placements, stretches, headers, unfoldings) = Default::default();
        Self { main, output, macros, placements, stretches, headers, file_of_inclusion, unfoldings }
    }

    /// Takes the preprocessor's own output as the file to change, so that each token stands for itself.
    pub fn preprocessed(bytes: Vec<u8>, output: Output, macros: Macros) -> Self {
        let mut text = Self::new(RawFile::unread(bytes), Output { owns_headers: true, ..output });
        let place = |(index, &Token { start, end, .. }): (usize, &Token)| {
            text.output.is_own(index).then_some(Placement { span: Span { start, end }, source: start..end })
        };
        text.placements = text.output.tokens.iter().enumerate().map(place).collect();
        text.stretches.push(Stretch { time: text.output.built_in, ..Stretch::default() });
        Self { macros, ..text }
    }

    pub fn is_preprocessed(&self) -> bool {
        self.output.owns_headers
    }

    /// The user's file, then the user's headers.
    pub fn files(&self) -> impl Iterator<Item = &RawFile> {
        [&self.main].into_iter().chain(&self.headers)
    }

    pub fn file_of(&self, source: Source) -> Option<&RawFile> {
        self.files().nth(self.file_of_inclusion[source.inclusion]?)
    }

    /// The bytes of the user's file that produce these tokens, if it is that file which does.
    pub fn span(&self, tokens: Tokens) -> Option<Span> {
        let spans =
            tokens.range().filter(|&index| self.output.is_own(index)).map(|index| match &self.placements[index] {
                Some(placement) => placement.span,
                None => {
                    let start =
                        self.main.lines.start(self.output.sources[index].line).min(self.main.bytes.len() as u32);
                    Span { start, end: start }
                }
            });
        spans.reduce(|a, b| Span { start: a.start.min(b.start), end: a.end.max(b.end) })
    }

    /// When to look up the macros that stand before the file's first line.
    pub fn start_time(&self) -> usize {
        self.stretches.first().map_or(0, |stretch| stretch.time)
    }

    /// The last stretch that starts at or before an offset.
    pub fn stretch(&self, offset: u32) -> &Stretch {
        &self.stretches[self.stretches.partition_point(|stretch| stretch.start <= offset) - 1]
    }

    /// The position of `offset`, numbered as the text at `anchor` is.
    pub fn position(&self, offset: u32, anchor: u32) -> Position {
        let stretch = self.stretch(anchor);
        let line = self.main.line(offset).wrapping_add(stretch.line_shift);
        Position { offset: offset as usize, line, file: stretch.file.clone() }
    }
}
