//! Splits bytes into lines of preprocessing tokens.

use std::collections::HashMap;
use std::sync::Arc;

use logos::Logos;

pub type Name = Arc<str>;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
pub enum Kind {
    #[regex(br"([a-zA-Z_$\x80-\xff]|\\[uU])([a-zA-Z0-9_$\x80-\xff]|\\[uU])*")]
    Word,
    #[regex(br"\.?[0-9]([0-9a-zA-Z_.]|[eEpP][+-]|'[0-9a-fA-F])*")]
    Number,
    #[regex(br"(u8|[uUL])?'([^'\\\r\n]|\\[^\r\n])*'")]
    Character,
    #[regex(br#"(u8|[uUL])?"([^"\\\r\n]|\\[^\r\n])*""#)]
    #[regex(br#"(u8|[uUL])?R"[^ ()\\"\t\r\n]*\("#, raw_string)]
    String,
    #[regex(br"\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|%:%:|<:|:>|<%|%>|%:|[-+*/%&|^<>=!]=")]
    #[regex(br"[-+*/%&|^<>=!~?:;,.#(){}\[\]]")]
    Punctuator,
    #[regex(br"\r\n|\r|\n")]
    Newline,
    #[regex(br"[ \t\x0b\x0c\x00]+")]
    #[regex(br"//[^\r\n]*", allow_greedy = true)]
    #[token(b"/*", block_comment)]
    Blank,
}

fn block_comment(lexer: &mut logos::Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 2));
}

/// GNU C has the `R"delimiter(…)delimiter"` of C++.
fn raw_string(lexer: &mut logos::Lexer<Kind>) {
    let delimiter = lexer.slice().split(|byte| b"\"(".contains(byte)).nth(1).unwrap_or_default();
    let closing = [b")", delimiter, b"\""].concat();
    lexer.bump(memchr::memmem::find(lexer.remainder(), &closing).map_or(0, |start| start + closing.len()));
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    /// One spelling for each meaning: digraphs and universal character names are translated.
    pub text: Name,
    /// Whether white space comes before it.
    pub spaced: bool,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

/// A line that has tokens. It ends at `end`, before its line break.
pub struct Line {
    pub tokens: Vec<Token>,
    pub end: u32,
}

/// The text must be free of line splices.
pub fn lines(text: &[u8]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut tokens = Vec::new();
    let mut spaced = true;
    // Headers repeat a few thousand words, and allocating each use anew would be most of the work.
    let mut known: HashMap<&[u8], Name> = HashMap::new();
    let after_last = (Ok(Kind::Newline), text.len()..text.len());
    for (kind, range) in Kind::lexer(text).spanned().chain([after_last]) {
        let kind = kind.unwrap_or(Kind::Punctuator);
        let (start, end) = (range.start as u32, range.end as u32);
        match kind {
            Kind::Newline if !tokens.is_empty() => lines.push(Line { tokens: std::mem::take(&mut tokens), end: start }),
            Kind::Newline | Kind::Blank => {}
            _ => {
                let text = known.entry(&text[range]).or_insert_with_key(|bytes| spelling(kind, bytes)).clone();
                tokens.push(Token { kind, text, spaced, start, end });
            }
        }
        spaced = matches!(kind, Kind::Newline | Kind::Blank);
    }
    lines
}

fn spelling(kind: Kind, bytes: &[u8]) -> Name {
    match &*String::from_utf8_lossy(bytes) {
        "<:" => "[".into(),
        ":>" => "]".into(),
        "<%" => "{".into(),
        "%>" => "}".into(),
        "%:" => "#".into(),
        "%:%:" => "##".into(),
        word if kind == Kind::Word && word.contains('\\') => decode_universal_names(word).unwrap_or(word.into()).into(),
        text => text.into(),
    }
}

fn decode_universal_names(word: &str) -> Option<String> {
    let mut parts = word.split('\\');
    let mut decoded = parts.next()?.to_string();
    for part in parts {
        let (digits, rest) = part[1..].split_at_checked(if part.starts_with('u') { 4 } else { 8 })?;
        decoded.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
        decoded.push_str(rest);
    }
    Some(decoded)
}

/// The offset at which each physical line starts.
pub struct LineStarts(Vec<u32>);

impl LineStarts {
    pub fn new(text: &[u8]) -> Self {
        let breaks =
            (0..text.len()).filter(|&at| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
        Self([0].into_iter().chain(breaks.map(|at| at as u32 + 1)).collect())
    }

    /// Counts from one.
    pub fn line(&self, offset: u32) -> u32 {
        self.0.partition_point(|&start| start <= offset) as u32
    }

    pub fn start(&self, line: u32) -> u32 {
        self.0.get(line.saturating_sub(1) as usize).copied().unwrap_or(u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(text: &[u8]) -> Vec<String> {
        lines(text).iter().map(|line| itertools::join(line.tokens.iter().map(|token| &token.text), " ")).collect()
    }

    #[test]
    fn comments_join_lines_and_literals_hide_comments() {
        assert_eq!(spell(b"a/*\n*/+=1e+3 // b\r\n\"/*\xe9\" '\\''\rc"), ["a += 1e+3", "\"/*\u{fffd}\" '\\''", "c"]);
    }

    #[test]
    fn spellings_are_unified() {
        assert_eq!(spell(br"gr\u00f6\U000000dfe<:0:>"), ["größe [ 0 ]"]);
    }
}
