//! What the preprocessor printed: tokens with the file and line that each came from, and the directives it kept.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::token::{self, Kind, LineStarts, Token};

#[derive(Default)]
pub struct Output {
    pub tokens: Vec<Token>,
    /// One per token.
    pub sources: Vec<Source>,
    /// The first is the user's file.
    pub inclusions: Vec<Inclusion>,
    pub directives: Vec<Kept>,
    /// The file names of the line markers, as string literals.
    pub names: Vec<Vec<u8>>,
    /// How many of the directives the compiler itself supplied.
    pub built_in: usize,
    /// Whether loops may be taken in headers other than the system's.
    pub owns_headers: bool,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub inclusion: usize,
    /// What `__LINE__` is there.
    pub line: u32,
    /// An index into [`Output::names`].
    pub name: u32,
}

/// One reading of a file.
pub struct Inclusion {
    pub path: PathBuf,
    pub system: bool,
    /// Where its `#include` stands.
    pub from: Option<Source>,
}

/// A `#pragma`, `#define` or `#undef`, without the `#`.
pub struct Kept {
    pub tokens: Vec<Token>,
    /// The index of the next token of the output.
    pub before: usize,
    /// Where its `#` is in the printed text.
    pub offset: u32,
    pub source: Source,
}

impl Kept {
    /// The tokens after `#pragma`.
    pub fn pragma(&self) -> Option<&[Token]> {
        self.tokens.split_first().filter(|(name, _)| name.is("pragma")).map(|(_, rest)| rest)
    }
}

impl Output {
    pub fn read(text: &[u8]) -> Self {
        let main = Inclusion { path: PathBuf::new(), system: false, from: None };
        let mut output = Self { inclusions: vec![main], names: vec![b"\"\"".into()], ..Self::default() };
        let starts = LineStarts::new(text);
        let (mut inclusion, mut shift) = (0, 0u32);
        for token::Line { mut tokens, .. } in token::lines(text) {
            let physical = starts.line(tokens[0].start);
            let here = Source { inclusion, line: physical.wrapping_add(shift), name: output.names.len() as u32 - 1 };
            match &tokens[..] {
                [hash, line, file, flags @ ..]
                    if hash.is("#") && line.kind == Kind::Number && file.kind == Kind::String =>
                {
                    let line: u32 = line.text.parse().unwrap_or(0);
                    let flag = |flag| flags.iter().any(|each| each.is(flag));
                    shift = line.wrapping_sub(physical + 1);
                    let name = &text[file.start as usize..file.end as usize];
                    output.names.push(name.into());
                    if flag("1") {
                        inclusion = output.inclusions.len();
                        output.inclusions.push(Inclusion { path: path_of(name), system: flag("3"), from: Some(here) });
                    } else if let Some(from) = output.inclusions[inclusion].from.as_mut().filter(|_| flag("2")) {
                        from.line = line.saturating_sub(1);
                        inclusion = from.inclusion;
                    }
                }
                [hash, ..] if hash.is("#") => {
                    let (offset, before) = (hash.start, output.tokens.len());
                    output.directives.push(Kept { tokens: tokens.split_off(1), before, offset, source: here });
                    if output.name(here) == b"\"<built-in>\"" && output.built_in + 1 == output.directives.len() {
                        output.built_in += 1;
                    }
                }
                _ => {
                    output.tokens.append(&mut tokens);
                    output.sources.resize(output.tokens.len(), here);
                }
            }
        }
        output
    }

    /// The text of a token, or nothing past the end.
    pub fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.text)
    }

    /// Whether a token is in text that the translation can change.
    pub fn is_own(&self, index: usize) -> bool {
        self.sources[index].inclusion == 0 || self.owns_headers && !self.in_system_header(index)
    }

    /// What `__FILE__` is at a place, as a string literal.
    pub fn name(&self, source: Source) -> &[u8] {
        &self.names[source.name as usize]
    }

    pub fn in_system_header(&self, index: usize) -> bool {
        self.inclusions[self.sources[index].inclusion].system
    }

    /// The words of each pragma, with the index of the token after it.
    pub fn pragmas(&self) -> impl Iterator<Item = (usize, Vec<&str>)> {
        let pragmas = self.directives.iter().filter_map(|each| Some((each.before, each.pragma()?)));
        pragmas.map(|(before, tokens)| (before, tokens.iter().map(|token| &*token.text).collect()))
    }
}

/// The path that a string literal spells.
pub fn path_of(literal: &[u8]) -> PathBuf {
    OsString::from_vec(unescape(&literal[1..literal.len() - 1])).into()
}

/// The bytes that the inside of a narrow string or character literal stands for. Universal names stay as they are.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = text {
        let digits = |text: &[u8], radix, most| {
            let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((0u8, 0), |(value, count), digit| (value.wrapping_mul(radix as u8) + digit as u8, count + 1))
        };
        let (byte, used) = match (first, rest) {
            (b'\\', [b'0'..=b'7', ..]) => digits(rest, 8, 3),
            (b'\\', [b'x', hex @ ..]) => {
                let (value, count) = digits(hex, 16, usize::MAX);
                (value, count + 1)
            }
            (b'\\', [letter, ..]) if !b"uU".contains(letter) => {
                let control = b"abtnvfreE".iter().position(|each| each == letter);
                (control.map_or(*letter, |index| b"\x07\x08\t\n\x0b\x0c\r\x1b\x1b"[index]), 1)
            }
            _ => (*first, 0),
        };
        bytes.push(byte);
        text = &rest[used..];
    }
    bytes
}
