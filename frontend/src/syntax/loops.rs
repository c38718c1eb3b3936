//! Finds loops from tokens, so that they can be listed even where the function cannot be parsed.

use std::collections::{HashMap, HashSet};

use uir::LoopId;

use super::outline::{Item, Outline};
use crate::text::{Output, Tokens};

pub struct LoopSyntax {
    /// The function's place in the outline.
    pub item: usize,
    pub header: Tokens,
    pub statement: Tokens,
    pub parent: Option<LoopId>,
}

pub fn find_loops(output: &Output, outline: &Outline) -> Vec<LoopSyntax> {
    let mut loops: Vec<LoopSyntax> = Vec::new();
    let mut statements = Statements { output, outline, ends: HashMap::new() };
    // A header's unused functions are in every file that includes it, and in none of the objects.
    let used = output.owns_headers.then(|| used_items(output, outline));
    let bodies = outline.items.iter().enumerate().filter_map(|(index, item)| Some((index, item.body?)));
    for (item, body) in bodies.filter(|(item, _)| used.as_ref().is_none_or(|used| used.contains(item))) {
        let mut around: Vec<usize> = Vec::new();
        let mut closing_whiles = HashSet::new();
        for at in body.range().filter(|&at| output.is_own(at)) {
            let header_end = match output.at(at) {
                "for" | "while" if !closing_whiles.contains(&at) => outline.after(at + 1),
                "do" => {
                    let closing = statements.end(at + 1);
                    closing_whiles.insert(closing);
                    // `do … while (0)` only groups statements.
                    if (1..4).map(|ahead| output.at(closing + ahead)).eq(["(", "0", ")"]) {
                        continue;
                    }
                    at + 1
                }
                _ => continue,
            };
            while around.pop_if(|outer| !loops[*outer].statement.contains(at)).is_some() {}
            let parent = around.last().map(|&outer| LoopId(outer as u32));
            around.push(loops.len());
            let statement = Tokens::new(at, statements.end(at).min(body.end));
            loops.push(LoopSyntax { item, header: Tokens::new(at, header_end.min(body.end)), statement, parent });
        }
    }
    loops
}

/// The items that can reach the object file.
fn used_items(output: &Output, outline: &Outline) -> HashSet<usize> {
    let has =
        |item: &Item, words: &[&str]| item.head.range().any(|at| words.contains(&output.at(at).trim_matches('_')));
    let is_root = |item: &&Item| {
        let is_exported = !has(item, &["static", "inline"]) && (item.body.is_some() || has(item, &["="]));
        is_exported || has(item, &["constructor", "destructor", "used"])
    };
    let roots = outline.items.iter().filter(is_root).filter(|item| output.is_own(item.head.start));
    outline.reachable(output, roots.map(Item::tokens))
}

/// The index after the statement that starts at a token.
pub fn statement_end(output: &Output, outline: &Outline, start: usize) -> usize {
    Statements { output, outline, ends: HashMap::new() }.end(start)
}

struct Statements<'a> {
    output: &'a Output,
    outline: &'a Outline,
    ends: HashMap<usize, usize>,
}

impl Statements<'_> {
    fn end(&mut self, start: usize) -> usize {
        if let Some(&end) = self.ends.get(&start) {
            return end;
        }
        let Self { output, outline, .. } = *self;
        let at = outline.skip_attributes(output, start);
        let end = match output.at(at) {
            "{" => outline.after(at),
            "for" | "while" | "switch" => self.end(outline.after(at + 1)),
            "if" => match self.end(outline.after(at + 1)) {
                end if output.at(end) == "else" => self.end(end + 1),
                end => end,
            },
            "do" => outline.after(self.end(at + 1) + 1) + 1,
            "case" => self.end(self.past(":", at)),
            _ if output.at(at + 1) == ":" => self.end(at + 2),
            _ => self.past(";", at),
        };
        self.ends.insert(start, end);
        end
    }

    /// The index after the next `mark` that is outside brackets and conditional expressions.
    fn past(&self, mark: &str, mut at: usize) -> usize {
        let mut conditionals = 0;
        loop {
            match self.output.at(at) {
                "" | "}" => return at,
                "?" => conditionals += 1,
                ":" if conditionals > 0 => conditionals -= 1,
                text if text == mark => return at + 1,
                _ => {}
            }
            at = self.outline.after(at);
        }
    }
}
