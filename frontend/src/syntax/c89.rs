//! Respells the one feature of C99 that gcc refuses under `-std=c89`.

use itertools::Itertools;

use super::{Outline, statement_end};
use crate::text::Output;

/// Turns each `for (FIRST; REST) BODY` of preprocessed text into `{ FIRST; for (; REST) BODY }`.
pub fn without_loop_declarations(text: &[u8]) -> Vec<u8> {
    let output = Output::read(text);
    let (outline, tokens) = (Outline::new(&output), &output.tokens);
    let mut edits = Vec::new();
    for at in (0..tokens.len()).filter(|&at| output.at(at) == "for") {
        let mut first = std::iter::successors(Some(at + 2), |&next| Some(outline.after(next)));
        let semicolon = first.find(|&next| matches!(output.at(next), ";" | "")).and_then(|next| tokens.get(next));
        if let Some((semicolon, last)) = semicolon.zip(tokens.get(statement_end(&output, &outline, at) - 1)) {
            edits.push((tokens[at].start, tokens[at + 1].end, "{ "));
            edits.push((semicolon.end, semicolon.end, " for (;"));
            edits.push((last.end, last.end, " }"));
        }
    }
    let (mut respelled, mut done) = (Vec::new(), 0);
    for (start, end, replacement) in edits.into_iter().sorted() {
        respelled.extend(&text[std::mem::replace(&mut done, end as usize)..start as usize]);
        respelled.extend(replacement.bytes());
    }
    [&respelled, &text[done..]].concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_loops_close_together() {
        let text = b"void f() { if (a) for (int i = ({ 0; }); i; ) for (;;) g(); else h(); }";
        let expected = "void f() { if (a) { int i = ({ 0; }); for (; i; ) { ; for (;;) g(); } } else h(); }";
        assert_eq!(String::from_utf8_lossy(&super::without_loop_declarations(text)), expected);
    }
}
