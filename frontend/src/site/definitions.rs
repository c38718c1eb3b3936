//! Every `#define` and `#undef` in the user's files, in skipped groups too: all that a name could mean under any options.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::Unit;
use crate::text::{Directive, RawFile, Text, Token};

pub struct Definitions<'a> {
    text: &'a Text,
    unit: &'a Unit,
    by_name: HashMap<&'a str, Vec<(&'a RawFile, &'a Directive)>>,
}

impl<'a> Definitions<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let text = &unit.text;
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in text.files() {
            for directive in &file.directives {
                if let ("define" | "undef", [name, ..]) = (directive.name(), directive.operands()) {
                    by_name.entry(&*name.text).or_default().push((file, directive));
                }
            }
        }
        Self { text, unit, by_name }
    }

    pub fn of(&self, name: &str) -> &[(&'a RawFile, &'a Directive)] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the user's files or options may make the name a macro.
    pub fn is_macro(&self, name: &str) -> bool {
        self.by_name.contains_key(name) || self.text.macros.get(name, self.text.start_time()).is_some()
    }

    /// What may be an invocation in some bytes of the user's file, with the token after it.
    pub fn invocations(&self, bytes: &Range<u32>) -> Vec<(&'a [Token], Option<&'a Token>)> {
        let (tokens, inside) = (&self.text.main.tokens, self.text.main.token_indexes(bytes));
        let is_invoked = |name: &str| matches!(name, "_Pragma" | "assert") || self.is_macro(name);
        let all = self
            .unit
            .invocations
            .get_or_init(|| (0..tokens.len()).filter(|&at| is_invoked(&tokens[at].text)).collect());
        let found = all.iter().filter(|at| inside.contains(at)).map(|&at| (at, invocation(tokens, at)));
        found.map(|(at, own)| (own, tokens.get(at + own.len()))).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name
            .keys()
            .copied()
            .chain(self.text.macros.names().map(|name| &**name))
            .filter(|name| self.is_macro(name))
    }

    /// The tokens of all the definitions of a name.
    pub fn bodies(&self, name: &str) -> impl Iterator<Item = &'a Token> {
        let given = self.text.macros.get(name, self.text.start_time()).into_iter().flat_map(|each| &each.body);
        self.of(name).iter().flat_map(|(_, directive)| &directive.operands()[1..]).chain(given)
    }

    /// The tokens of all the definitions that some text could expand.
    pub fn reachable(&self, tokens: &'a [Token]) -> Vec<&'a Token> {
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        let mut pending: Vec<&Token> = tokens.iter().collect();
        while let Some(token) = pending.pop() {
            if seen.insert(&token.text) {
                pending.extend(self.bodies(&token.text).inspect(|each| found.push(*each)));
            }
        }
        found
    }
}

/// The token at an index with the parenthesized arguments after it.
fn invocation(tokens: &[Token], at: usize) -> &[Token] {
    let mut depth = 0;
    let arguments = tokens[at + 1..].iter().take_while(|token| {
        let is_inside = depth > 0;
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        is_inside || depth > 0
    });
    &tokens[at..=at + arguments.count()]
}
