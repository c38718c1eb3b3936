//! A source file as the user wrote it: its tokens, its directives and how its conditionals nest.

use std::ops::Range;

use super::token::{self, LineStarts, Token};

pub struct RawFile {
    pub bytes: Vec<u8>,
    /// All tokens outside directives, in skipped groups too.
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    pub conditionals: Vec<Conditional>,
    pub lines: LineStarts,
}

pub struct Directive {
    /// The tokens after `#`.
    pub tokens: Vec<Token>,
    pub bytes: Range<u32>,
    /// The `#if`, `#elif` or `#else` that opens the group in force after this directive.
    pub group: Option<usize>,
}

/// Everything from an `#if` to its `#endif`.
pub struct Conditional {
    pub bytes: Range<u32>,
    /// The directives that open its groups.
    pub heads: Vec<usize>,
}

impl Directive {
    pub fn name(&self) -> &str {
        self.tokens.first().map_or("", |token| &token.text)
    }

    pub fn renumbers(&self) -> bool {
        self.name() == "line" || self.name().parse::<u32>().is_ok()
    }

    pub fn operands(&self) -> &[Token] {
        self.tokens.get(1..).unwrap_or_default()
    }
}

impl RawFile {
    /// A file of which only the lines are known.
    pub fn unread(bytes: Vec<u8>) -> Self {
        Self { lines: LineStarts::new(&bytes), bytes, tokens: vec![], directives: vec![], conditionals: vec![] }
    }

    pub fn new(bytes: Vec<u8>) -> Self {
        let (spliced, offsets) = remove_splices(&bytes);
        let mut file = Self::unread(bytes);
        let mut open: Vec<Conditional> = Vec::new();
        for mut line in token::lines(&spliced) {
            for token in &mut line.tokens {
                (token.start, token.end) = (offsets[token.start as usize], offsets[token.end as usize - 1] + 1);
            }
            if !line.tokens[0].is("#") {
                file.tokens.append(&mut line.tokens);
                continue;
            }
            let bytes = line.tokens.remove(0).start..offsets[line.end as usize];
            let mut directive = Directive { tokens: line.tokens, bytes: bytes.clone(), group: None };
            let index = file.directives.len();
            match (directive.name(), open.last_mut()) {
                ("if" | "ifdef" | "ifndef", _) => open.push(Conditional { bytes, heads: vec![index] }),
                ("elif" | "elifdef" | "elifndef" | "else", Some(conditional)) => conditional.heads.push(index),
                ("endif", Some(conditional)) => {
                    conditional.bytes.end = bytes.end;
                    file.conditionals.extend(open.pop());
                }
                _ => {}
            }
            directive.group = open.last().and_then(|conditional| conditional.heads.last().copied());
            file.directives.push(directive);
        }
        file
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.lines.line(offset)
    }

    /// The indexes of the tokens that start in a range of bytes.
    pub fn token_indexes(&self, bytes: &Range<u32>) -> Range<usize> {
        let first_from = |offset| self.tokens.partition_point(|token| token.start < offset);
        first_from(bytes.start)..first_from(bytes.end.max(bytes.start))
    }

    pub fn tokens_in(&self, bytes: &Range<u32>) -> &[Token] {
        &self.tokens[self.token_indexes(bytes)]
    }

    pub fn directives_before(&self, offset: u32) -> usize {
        self.directives.partition_point(|directive| directive.bytes.start < offset)
    }

    pub fn directives_in(&self, bytes: &Range<u32>) -> &[Directive] {
        &self.directives[self.directives_before(bytes.start)..self.directives_before(bytes.end.max(bytes.start))]
    }

    /// The innermost conditional group around an offset, named by the directive that opens it.
    pub fn group(&self, offset: u32) -> Option<usize> {
        self.directives[self.directives_before(offset).checked_sub(1)?].group
    }

    /// Whether a conditional other than an include guard can skip a directive.
    pub fn is_optional(&self, directive: &Directive) -> bool {
        let is_guarded = match &self.directives[..] {
            [test, definition, .., last] => {
                let is_whole = |each: &Conditional| each.heads == [0] && each.bytes.end == last.bytes.end;
                let name = |each: &Directive| each.operands().first().map(|name| name.text.clone());
                (test.name(), definition.name(), definition.operands().len()) == ("ifndef", "define", 1)
                    && name(test) == name(definition)
                    && self.conditionals.last().is_some_and(is_whole)
                    && self.tokens_in(&(last.bytes.end..u32::MAX)).is_empty()
            }
            _ => false,
        };
        directive.group.is_some_and(|head| head != 0 || !is_guarded)
    }

    /// Whether `#line` parts the compiler's line numbers from the file's own.
    pub fn is_renumbered(&self) -> bool {
        self.directives.iter().any(Directive::renumbers)
    }
}

/// The text without its byte order mark and line splices, and the raw offset of each byte and of the end.
fn remove_splices(bytes: &[u8]) -> (Vec<u8>, Vec<u32>) {
    let (mut text, mut offsets) = (Vec::with_capacity(bytes.len()), Vec::with_capacity(bytes.len() + 1));
    let mut at = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    while at < bytes.len() {
        if bytes[at] == b'\\' {
            // gcc and clang both allow blanks between the backslash and the line break.
            let next = at + 1 + bytes[at + 1..].iter().take_while(|byte| b" \t\x0b\x0c".contains(byte)).count();
            if let Some(line_break) = [&b"\r\n"[..], b"\n", b"\r"].iter().find(|each| bytes[next..].starts_with(each)) {
                at = next + line_break.len();
                continue;
            }
        }
        text.push(bytes[at]);
        offsets.push(at as u32);
        at += 1;
    }
    offsets.push(bytes.len() as u32);
    (text, offsets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spliced_token_covers_its_raw_bytes() {
        let file = RawFile::new(b"\xef\xbb\xbffo\\ \r\nr x".to_vec());
        assert!(file.tokens[0].is("for"));
        assert_eq!((file.tokens[0].start, file.tokens[0].end, file.line(file.tokens[1].start)), (3, 10, 2));
    }

    #[test]
    fn groups_nest() {
        let file = RawFile::new(b"a\n#if X\nb\n#if Y\n#endif\nc\n#else\nd\n#endif\ne".to_vec());
        let groups: Vec<_> = file.tokens.iter().map(|token| file.group(token.start)).collect();
        assert_eq!(groups, [None, Some(0), Some(0), Some(3), None]);
    }
}
