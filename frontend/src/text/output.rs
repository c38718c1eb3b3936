//! What the preprocessor printed: tokens with the file and line that each came from, and the directives it kept.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::token::{self, Kind, LineStarts, Token};

pub struct Output {
    pub tokens: Vec<Token>,
    /// One per token.
    pub sources: Vec<Source>,
    /// The first is the user's file.
    pub inclusions: Vec<Inclusion>,
    pub directives: Vec<Kept>,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub inclusion: usize,
    pub line: u32,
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
}

impl Output {
    pub fn read(text: &[u8]) -> Self {
        let main = Inclusion { path: PathBuf::new(), system: false, from: None };
        let mut output = Self { tokens: vec![], sources: vec![], inclusions: vec![main], directives: vec![] };
        let starts = LineStarts::new(text);
        let (mut inclusion, mut shift) = (0, 0u32);
        for token::Line { mut tokens, .. } in token::lines(text) {
            let physical = starts.line(tokens[0].start);
            let here = Source { inclusion, line: physical.wrapping_add(shift) };
            match &tokens[..] {
                [hash, line, file, flags @ ..]
                    if hash.is("#") && line.kind == Kind::Number && file.kind == Kind::String =>
                {
                    let line: u32 = line.text.parse().unwrap_or(0);
                    let flag = |flag| flags.iter().any(|each| each.is(flag));
                    shift = line.wrapping_sub(physical + 1);
                    if flag("1") {
                        let path = OsString::from_vec(unescape(&text[file.start as usize + 1..file.end as usize - 1]));
                        inclusion = output.inclusions.len();
                        output.inclusions.push(Inclusion { path: path.into(), system: flag("3"), from: Some(here) });
                    } else if let Some(from) = output.inclusions[inclusion].from.as_mut().filter(|_| flag("2")) {
                        from.line = line.saturating_sub(1);
                        inclusion = from.inclusion;
                    }
                }
                [hash, ..] if hash.is("#") => {
                    output.directives.push(Kept { tokens: tokens.split_off(1), before: output.tokens.len() });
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

    pub fn in_main(&self, index: usize) -> bool {
        self.sources[index].inclusion == 0
    }

    pub fn in_system_header(&self, index: usize) -> bool {
        self.inclusions[self.sources[index].inclusion].system
    }

    /// The words of each pragma, with the index of the token after it.
    pub fn pragmas(&self) -> impl Iterator<Item = (usize, Vec<&str>)> {
        let pragmas = self.directives.iter().filter(|each| each.tokens.first().is_some_and(|name| name.is("pragma")));
        pragmas.map(|each| (each.before, each.tokens[1..].iter().map(|token| &*token.text).collect()))
    }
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
