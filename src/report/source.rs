//! The user's bytes as text, with the lines and offsets that spans have in it.

use std::ops::Range;

use codespan_reporting::files::line_starts;
use uir::Span;

/// Text that is safe on a terminal. Bytes that are not UTF-8, and control characters, show as U+FFFD.
pub fn readable(bytes: &[u8]) -> String {
    let shown = |c: char| match c {
        '\r' | '\u{feff}' => None,
        '\n' | '\t' => Some(c),
        _ if c.is_control() => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(c),
    };
    String::from_utf8_lossy(bytes).chars().filter_map(shown).collect()
}

pub struct Source {
    bytes: Vec<u8>,
    pub text: String,
    /// Where each line starts in `bytes` and in `text`.
    lines: Vec<(usize, usize)>,
}

impl Source {
    pub fn new(raw: &[u8]) -> Self {
        let is_lone_return = |at: usize| raw[at] == b'\r' && raw.get(at + 1) != Some(&b'\n');
        let bytes: Vec<u8> = (0..raw.len()).map(|at| if is_lone_return(at) { b'\n' } else { raw[at] }).collect();
        let text = readable(&bytes);
        let breaks = (1..).zip(&bytes).filter(|(_, byte)| **byte == b'\n').map(|(next, _)| next);
        let lines = [0].into_iter().chain(breaks).zip(line_starts(&text)).collect();
        Self { bytes, text, lines }
    }

    /// The line of a byte, counting from 1.
    pub fn line(&self, offset: u32) -> usize {
        self.lines.partition_point(|line| line.0 <= offset as usize)
    }

    /// Where a span is in `text`.
    pub fn range(&self, span: Span) -> Range<usize> {
        let place = |offset: u32| {
            let (in_bytes, in_text) = self.lines[self.line(offset) - 1];
            self.text.floor_char_boundary(in_text + readable(&self.bytes[in_bytes..offset as usize]).len())
        };
        place(span.start)..place(span.end)
    }

    pub fn excerpt(&self, span: Span) -> &str {
        &self.text[self.range(span)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_survive_a_bom_crlf_latin1_and_escapes() {
        let bytes = b"\xef\xbb\xbfx\r\n/* \xe9\x1b \xc3\xa9 */ a[i]\r\n";
        let source = Source::new(bytes);
        assert_eq!(source.text, "x\n/* \u{fffd}\u{fffd} \u{e9} */ a[i]\n");
        assert_eq!(source.excerpt(Span { start: 3, end: 4 }), "x");
        assert_eq!((source.line(18), source.excerpt(Span { start: 18, end: 22 })), (2, "a[i]"));
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        let source = Source::new(b"a\rb\r\nc");
        assert_eq!((&*source.text, source.line(2), source.line(5)), ("a\nb\nc", 2, 3));
    }
}
