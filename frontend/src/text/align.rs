//! Matches the preprocessor's output with the raw tokens of the user's file.
//!
//! A second run of the preprocessor sees only the file's directives, with a probe in place of each stretch of text.
//! That tells which stretches are compiled, their `__LINE__` and `__FILE__`, and the macros in force. Expansion is then
//! replayed on those stretches and compared with the real output.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use uir::Span;

use super::macros::{Macros, Piece};
use super::{Output, Placement, RawFile, Stretch, Text};
use crate::Error;
use crate::host::Compiler;

const PROBE: &str = "__uir_probe";

/// What the second run printed.
pub struct Probed {
    printed: Vec<u8>,
    output: Output,
}

impl Probed {
    pub fn new(compiler: &Compiler, file: &RawFile, path: &Path) -> Result<Self, Error> {
        let printed = compiler.preprocess_beside(path, &probed_directives(file, path))?;
        Ok(Self { output: Output::read(&printed), printed })
    }
}

impl Text {
    pub fn align(&mut self, Probed { printed, output: probed }: &Probed) {
        self.macros = Macros::new(&probed.directives);
        for (index, (probe, offset, line, file)) in probed.tokens.iter().tuple_windows().enumerate() {
            if let (true, Ok(offset), Ok(line)) = (probe.is(PROBE), offset.text.parse(), line.text.parse::<u32>()) {
                self.stretches.push(Stretch {
                    start: offset,
                    line_shift: line.wrapping_sub(self.main.line(offset)),
                    file: printed[file.start as usize..file.end as usize].to_vec(),
                    time: probed.directives.partition_point(|each| each.before <= index),
                });
            }
        }
        self.place_tokens();
        self.read_headers();
    }

    pub(super) fn place_tokens(&mut self) {
        let compiled = self.stretches.iter().skip(1).flat_map(|stretch| {
            let next = self.main.directives.get(self.main.directives_before(stretch.start));
            self.main.tokens_in(&(stretch.start..next.map_or(u32::MAX, |directive| directive.bytes.start)))
        });
        let compiled: Vec<_> = compiled.collect();
        let mut input: VecDeque<Piece> = compiled.iter().copied().map(Piece::from).collect();
        let own: Vec<usize> = (0..self.output.tokens.len()).filter(|&index| self.output.is_own(index)).collect();
        let mut placements = vec![None; self.output.tokens.len()];
        let (mut next, mut lost) = (0, false);
        while let Some(start) = input.front().map(|piece| piece.token.start) {
            let position = self.position(start, start);
            let first = compiled.len() - input.len();
            let pieces = self.expand_next(&mut input, self.stretch(start).time);
            if lost {
                // After a mismatch, start again where both sides begin the same line.
                let line_of = |index: &usize| self.output.sources[*index].line;
                next += own[next..].iter().take_while(|index| line_of(index) < position.line).count();
                let begins_line = self.main.line(compiled[first - 1].end) < self.main.line(start);
                if !begins_line || own.get(next).map(line_of) != Some(position.line) {
                    continue;
                }
            }
            let agrees = |(piece, index): (&Piece, &usize)| piece.unknown || piece.token.is(self.output.at(*index));
            lost = pieces.len() > own.len() - next || !pieces.iter().zip(&own[next..]).all(agrees);
            if !lost {
                let source = start..compiled[compiled.len() - input.len() - 1].end;
                for Piece { token, .. } in pieces {
                    let span = Span { start: token.start, end: token.end };
                    placements[own[next]] = Some(Placement { span, source: source.clone() });
                    next += 1;
                }
            }
        }
        self.placements = placements;
    }

    /// The tokens that the next raw token or invocation adds to the output, where `_Pragma` is a directive.
    pub(super) fn expand_next(&self, input: &mut VecDeque<Piece>, time: usize) -> Vec<Piece> {
        let mut pieces = self.macros.expand_next(input, time);
        while let Some(at) = pieces.iter().position(|piece| piece.token.is("_Pragma")) {
            while pieces.len() < at + 4 && !input.is_empty() {
                pieces.append(&mut self.macros.expand_next(input, time));
            }
            pieces.drain(at..pieces.len().min(at + 4));
        }
        pieces
    }

    fn read_headers(&mut self) {
        let mut known = HashMap::new();
        for inclusion in &self.output.inclusions[1..] {
            // Names such as <built-in> are not files.
            let header = *known.entry(&inclusion.path).or_insert_with(|| {
                let bytes = (!inclusion.system).then(|| std::fs::read(&inclusion.path).ok())??;
                self.headers.push(RawFile::new(bytes));
                Some(self.headers.len())
            });
            self.file_of_inclusion.push(header);
        }
    }
}

/// The file's directives on their own lines. The first probe stands before the file's first line.
fn probed_directives(file: &RawFile, path: &Path) -> Vec<u8> {
    let probe = |offset: u32| format!("{PROBE} {offset} __LINE__ __FILE__").into_bytes();
    let name =
        path.as_os_str().as_encoded_bytes().iter().format_with("", |byte, put| put(&format_args!("\\{byte:03o}")));
    let mut text = [probe(0), format!("\n#line 1 \"{name}\"\n").into_bytes()].concat();
    let mut line = 1;
    let mut put = |bytes: Range<u32>, content: &[u8]| {
        text.extend((line..file.line(bytes.start)).map(|_| b'\n'));
        text.extend(content);
        line = file.line(bytes.end);
    };
    let mut done = 0;
    for directive in file.directives.iter().map(|each| Some(each.bytes.clone())).chain([None]) {
        if let Some(first) = file.tokens_in(&(done..directive.as_ref().map_or(u32::MAX, |bytes| bytes.start))).first() {
            put(first.start..first.start, &probe(first.start));
        }
        if let Some(bytes) = directive {
            done = bytes.end;
            put(bytes.clone(), &file.bytes[bytes.start as usize..bytes.end as usize]);
        }
    }
    text.push(b'\n');
    text
}
