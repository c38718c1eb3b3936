//! Writes out the macro invocations that hide where a loop starts or ends, so that a site can go between their tokens.
//!
//! `FILL(a)` becomes `do { for (…) … } while (0) UIR_V1_FOLDED(FILL(a))`, where the last macro expands to nothing. Only
//! macros that hold statements and that no option can change are written out, so the text means the same in any build.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use itertools::Itertools;
use uir::site::Site;

use super::macros::{DYNAMIC, Piece};
use super::{Directive, Kind, Macros, RawFile, Text, Token, Tokens, lines};

const OPENING: &str = " UIR_V1_FOLDED(";

/// The offsets of one unfolded invocation.
pub struct Unfolding {
    /// The text that was written out.
    text: Range<usize>,
    /// The invocation as the user wrote it, between [`OPENING`] and a parenthesis.
    invocation: Range<usize>,
}

impl Text {
    /// Makes the two ends of each statement visible where it can.
    pub fn unfold(&mut self, statements: impl Iterator<Item = Tokens>) {
        let source = |index: usize| Some(self.placements.get(index)?.as_ref()?.source.clone());
        let ends = statements.flat_map(|statement| [statement.start, statement.end]).sorted();
        let hidden =
            ends.filter_map(|end| Some((end, source(end).filter(|own| Some(own) == source(end - 1).as_ref())?)));
        let hidden = hidden.dedup_by(|a, b| a.1 == b.1).collect_vec();
        if hidden.is_empty() {
            return;
        }
        let names = self.statement_macros();
        let macros = self.macros.only(|name| names.contains(name));
        let written =
            hidden.into_iter().filter_map(|(index, bytes)| Some((self.write_out(&macros, index, &bytes)?, bytes)));
        self.insert(&written.collect_vec());
        self.place_tokens();
    }

    /// The user's macros that no option can change, and that lead to a statement's punctuation.
    fn statement_macros(&self) -> HashSet<&str> {
        let may_vary = |file: &RawFile, each: &Directive| {
            let first = each.operands().first().filter(|_| each.name().starts_with("include"));
            first.is_some_and(|first| first.kind == Kind::Word || first.kind == Kind::String && file.is_optional(each))
        };
        let headers_vary = self.files().any(|file| file.directives.iter().any(|each| may_vary(file, each)));
        let (mut bodies, mut optional) = (HashMap::<&str, Vec<&Token>>::new(), HashSet::new());
        for (index, file) in self.files().enumerate() {
            for directive in &file.directives {
                if let ("define" | "undef", [name, body @ ..]) = (directive.name(), directive.operands()) {
                    bodies.entry(&name.text).or_default().extend(body);
                    optional.extend((file.is_optional(directive) || index > 0 && headers_vary).then_some(&*name.text));
                }
            }
        }
        let mut found = HashSet::from([";", "{", "}", "for", "while"]);
        while let more @ [_, ..] = &bodies
            .extract_if(|name, body| !optional.contains(name) && body.iter().any(|token| found.contains(&*token.text)))
            .collect_vec()[..]
        {
            found.extend(more.iter().map(|(name, _)| *name));
        }
        found.retain(|name| !optional.contains(name));
        found
    }

    /// The invocation at `bytes` with `macros` expanded, if that gives the same tokens. One of those is at `index`.
    fn write_out(&self, macros: &Macros, index: usize, bytes: &Range<u32>) -> Option<String> {
        let (raw, time) = (self.main.tokens_in(bytes), self.stretch(bytes.start).time);
        let text = spell(&macros.expand(raw.iter().map(Piece::from).collect(), time));

        let mut input: VecDeque<_> =
            lines(text.as_bytes()).iter().flat_map(|line| &line.tokens).map(Piece::from).collect();
        let mut replayed = Vec::new();
        while !input.is_empty() {
            replayed.append(&mut self.expand_next(&mut input, time));
        }
        let is_from = |index: &usize| self.placements[*index].as_ref().is_some_and(|each| each.source == *bytes);
        let first = (0..index).rev().take_while(is_from).last()?;
        let printed = (first..self.placements.len()).take_while(is_from).map(|index| self.output.at(index));
        let is_one_line = self.main.line(bytes.start) == self.main.line(bytes.end);
        let agrees = |piece: &Piece, printed: &str| match &*piece.token.text {
            "__COUNTER__" => false,
            "__LINE__" => is_one_line,
            word => word == printed || DYNAMIC.contains(&word),
        };
        let is_same = replayed.iter().zip_longest(printed).all(|pair| pair.both().is_some_and(|(a, b)| agrees(a, b)));
        let is_balanced =
            raw.iter().filter(|each| each.is("(")).count() == raw.iter().filter(|each| each.is(")")).count();
        // Tokens do not keep the bytes that are not UTF-8.
        let is_spelled = !text.contains(['\u{fffd}', '\n']) && self.main.directives_in(bytes).is_empty();
        (is_same && is_balanced && is_spelled).then_some(text)
    }

    /// Puts each text before its invocation, whose tokens then no longer count. No line moves.
    fn insert(&mut self, written: &[(String, Range<u32>)]) {
        let (old, mut bytes, mut done) = (&self.main.bytes, Vec::new(), 0);
        for (text, range) in written {
            bytes.extend(&old[std::mem::replace(&mut done, range.end as usize)..range.start as usize]);
            let mut append = |part: &[u8], after: &str| {
                let start = bytes.len();
                bytes.extend([part, after.as_bytes()].concat());
                start..start + part.len()
            };
            let text = append(text.as_bytes(), OPENING);
            self.unfoldings.push(Unfolding { text, invocation: append(&old[range.start as usize..done], ")") });
        }
        bytes.extend(&old[done..]);
        for stretch in &mut self.stretches {
            if let Some(last) = written.partition_point(|(_, range)| range.end <= stretch.start).checked_sub(1) {
                stretch.start += self.unfoldings[last].invocation.end as u32 + 1 - written[last].1.end;
            }
        }
        self.main = RawFile::new(bytes);
        self.main.tokens.retain(|token| {
            let next = self.unfoldings.partition_point(|each| each.invocation.end < token.start as usize);
            self.unfoldings.get(next).is_none_or(|each| (token.start as usize) < each.text.end)
        });
    }

    /// The user's file with only those unfoldings that these sites need. Their positions move to match.
    pub fn refold(&self, sites: &mut [&mut Site]) -> Vec<u8> {
        let is_needed = |each: &&Unfolding| {
            sites
                .iter()
                .any(|site| each.text.contains(&site.start.offset) || each.text.contains(&(site.end.offset - 1)))
        };
        let unneeded = self.unfoldings.iter().filter(|each| !is_needed(each));
        let cuts = unneeded.flat_map(|Unfolding { text, invocation }| {
            [text.start..invocation.start, invocation.end..invocation.end + 1]
        });
        let cuts = cuts.collect_vec();
        for Site { start, end, group_ends, .. } in sites {
            for position in [start, end].into_iter().chain(group_ends) {
                position.offset -= cuts.iter().filter(|cut| cut.end <= position.offset).map(Range::len).sum::<usize>();
            }
        }
        let (mut bytes, mut done) = (Vec::new(), 0);
        for cut in cuts {
            bytes.extend(&self.main.bytes[std::mem::replace(&mut done, cut.end)..cut.start]);
        }
        [&bytes, &self.main.bytes[done..]].concat()
    }
}

/// Keeps the spacing, which `#` can see, except where tokens would run together.
fn spell(pieces: &[Piece]) -> String {
    let is_operator = |token: &Token| token.kind == Kind::Punctuator && !"()[]{};,".contains(&*token.text);
    let touch = |a: &Token, b: &Token| {
        is_operator(a) && is_operator(b) || a.kind != Kind::Punctuator && b.kind != Kind::Punctuator
    };
    let mut text = String::new();
    for (index, Piece { token, .. }) in pieces.iter().enumerate() {
        let is_apart = index == 0 || token.spaced || touch(&pieces[index - 1].token, token);
        text.extend([if is_apart { " " } else { "" }, &token.text]);
    }
    text
}
