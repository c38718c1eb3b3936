//! Lists the macros that options could set so that the loop no longer means what was lifted.
//!
//! The lift rests on some text: the loop, the declarations that it reaches by name, and the parts of its function that
//! could change what is known of its variables. That text depends on the conditions around it and the macros in it, and
//! those macros on the conditions around their definitions.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use uir::site::{Macro, MacroState};

use super::definitions::Definitions;
use super::pragma;
use crate::lift::Lifted;
use crate::semantic::Function;
use crate::syntax::{LoopSyntax, is_keyword};
use crate::text::{DYNAMIC, Kind, RawFile, Source, Text, Token, Tokens};
use crate::{Obstacle, Unit, refuse};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    /// As by `#ifdef`.
    Existence,
    /// Where it is ordinary for an option to define it.
    Setting,
    /// As an ordinary name, which counts only if an option did define it.
    Name,
}

struct Search<'a> {
    text: &'a Text,
    definitions: &'a Definitions<'a>,
    uses: HashSet<(&'a str, Use)>,
    conditionals: HashSet<*const Range<u32>>,
    pastes: bool,
}

pub fn macros<'a>(
    unit: &'a Unit,
    definitions: &'a Definitions<'a>,
    syntax: &LoopSyntax,
    function: &Function,
    lifted: &Lifted,
    bytes: Range<u32>,
) -> Result<Vec<Macro>, Obstacle> {
    let text = &unit.text;
    let mut search = Search { text, definitions, uses: HashSet::new(), conditionals: HashSet::new(), pastes: false };
    let body = text.span(unit.outline.items[syntax.item].body.unwrap_or_default()).unwrap_or_default();
    // These pragmas count whether or not they are skipped.
    let optional = text.main.conditionals.iter().filter(|each| body.range().contains(&(each.bytes.start as usize)));
    let optional = optional.filter(|each| pragma::holds_only_loop_pragmas(&text.main, &each.bytes));
    search.conditionals.extend(optional.map(|each| &raw const each.bytes));
    search.text(&text.main, &bytes);
    if search.uses.contains(&("__COUNTER__", Use::Name)) {
        return refuse("it uses `__COUNTER__`", syntax.header);
    }
    declarations(unit, function, syntax.statement).into_iter().for_each(|tokens| search.declaration(tokens));
    lifted.initializers.iter().for_each(|&tokens| search.declaration(tokens));
    search.surroundings(&(body.start..bytes.start), lifted);
    search.surroundings(&(bytes.end..body.end), lifted);
    search.optional_headers();
    search.pasted_names();
    Ok(search.listed())
}

/// The user's declarations of every name in `region`, and of every name in those.
fn declarations(unit: &Unit, function: &Function, region: Tokens) -> Vec<Tokens> {
    let (output, outline) = (&unit.text.output, &unit.outline);
    let visible = function
        .locals
        .iter()
        .filter(|local| local.scope.contains(region.start))
        .into_group_map_by(|local| &local.name);
    let (mut found, mut seen, mut done) = (vec![region], HashSet::new(), 0);
    while let Some(tokens) = found.get(done) {
        done += 1;
        for name in output.tokens[tokens.range()].iter().map(|token| &token.text).filter(|name| seen.insert(*name)) {
            let items = outline.names.get(name).into_iter().flatten().chain(outline.tags.get(name));
            found.extend(
                items.map(|&item| outline.items[item].tokens()).filter(|item| !output.in_system_header(item.end - 1)),
            );
            found.extend(visible.get(name).into_iter().flatten().flat_map(|local| local.declaration));
        }
    }
    found.into_iter().skip(1).filter(|tokens| tokens.start < tokens.end).unique().collect()
}

impl<'a> Search<'a> {
    fn name(&mut self, name: &'a str, how: Use) {
        if !self.uses.insert((name, how)) {
            return;
        }
        // The one system macro that users are meant to switch.
        if name == "assert" {
            self.name("NDEBUG", Use::Existence);
        }
        let definitions = self.definitions;
        definitions.of(name).iter().for_each(|(file, directive)| self.around(file, &directive.bytes));
        if how != Use::Existence {
            self.tokens(definitions.bodies(name), how);
        }
    }

    fn tokens(&mut self, tokens: impl Iterator<Item = &'a Token>, how: Use) {
        let mut after_defined = false;
        for token in tokens {
            self.pastes |= token.is("##");
            if token.kind == Kind::Word && !token.is("defined") {
                self.name(&token.text, if after_defined { Use::Existence } else { how });
            }
            after_defined = token.is("defined") || after_defined && token.is("(");
        }
    }

    /// The conditions around and within some bytes.
    fn around(&mut self, file: &'a RawFile, bytes: &Range<u32>) {
        for conditional in
            file.conditionals.iter().filter(|each| each.bytes.start < bytes.end && bytes.start < each.bytes.end)
        {
            if self.conditionals.insert(&conditional.bytes) {
                for head in conditional.heads.iter().map(|&head| &file.directives[head]) {
                    self.tokens(
                        head.operands().iter(),
                        if head.name().ends_with("def") { Use::Existence } else { Use::Setting },
                    );
                }
            }
        }
    }

    fn text(&mut self, file: &'a RawFile, bytes: &Range<u32>) {
        self.around(file, bytes);
        let tokens = file.tokens_in(bytes);
        self.tokens(tokens.iter(), Use::Name);
        // Builds do redefine these, as in -Dfloat=double and -Dsqrt=sqrtf.
        for (token, next) in tokens.iter().tuple_windows() {
            let is_call =
                token.kind == Kind::Word && next.is("(") && !is_keyword(&token.text) && !token.text.starts_with('_');
            if matches!(&*token.text, "float" | "double" | "restrict")
                || is_call && !self.definitions.is_macro(&token.text)
            {
                self.name(&token.text, Use::Setting);
            }
        }
    }

    fn declaration(&mut self, tokens: Tokens) {
        let text = self.text;
        for (_, part) in &tokens.range().chunk_by(|&index| text.output.sources[index].inclusion) {
            let Some((first, last)) = part.minmax().into_option() else { continue };
            let Some(file) = text.file_of(text.output.sources[first]) else { continue };
            let bytes = match (&text.placements[first], &text.placements[last]) {
                (Some(first), Some(last)) => first.source.start..last.source.end,
                _ => {
                    line_bytes(file, text.output.sources[first]).start..line_bytes(file, text.output.sources[last]).end
                }
            };
            self.text(file, &with_vanished_neighbours(file, bytes));
        }
    }

    /// Follows what, in the rest of the function, options could turn into a use of the loop's variables.
    fn surroundings(&mut self, bytes: &Range<u32>, lifted: &Lifted) {
        let main = &self.text.main;
        for conditional in main.conditionals.iter().filter(|each| bytes.contains(&each.bytes.start)) {
            let tokens = main.tokens_in(&conditional.bytes);
            if self.matters(tokens, tokens.last(), lifted) {
                self.text(main, &conditional.bytes);
            }
        }
        for (own, next) in self.definitions.invocations(bytes) {
            if self.matters(own, next, lifted) {
                self.tokens(own.iter(), Use::Name);
            }
        }
    }

    /// Whether optional text could read a discarded variable, bypass its next assignment, take the address of any
    /// variable of the loop, or declare another of that name.
    fn matters(&self, own: &'a [Token], closing: Option<&Token>, lifted: &Lifted) -> bool {
        let hidden = self.definitions.reachable(own);
        let all = || own.iter().chain(hidden.iter().copied());
        let has = |words: &[&str]| all().any(|token| words.contains(&&*token.text));
        let count = |text: &str| all().filter(|token| token.is(text)).count();
        let is_complete = closing.is_none_or(|token| token.is(";") || token.is("}"));
        let steers = has(&["goto", "break", "continue", "setjmp"])
            || count("{") != count("}")
            || !is_complete && has(&["if", "else", "for", "while"]);
        let mut depth = 0;
        let is_only_argument = own.iter().all(|token| {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            depth > 0 || !lifted.names.contains(&token.text)
        });
        let names_any = all().any(|token| lifted.names.contains(&token.text));
        all().any(|token| lifted.discarded.contains(&token.text))
            || steers && !lifted.discarded.is_empty()
            || names_any
                && (has(&["&"]) || !is_only_argument || hidden.iter().any(|token| lifted.names.contains(&token.text)))
    }

    /// A header of the user's that options bring in or leave out could define anything.
    fn optional_headers(&mut self) {
        let text = self.text;
        for file in text.files() {
            for directive in file.directives.iter().filter(|each| each.name().starts_with("include")) {
                if directive.operands().first().is_some_and(|first| !first.is("<")) {
                    self.around(file, &directive.bytes);
                    self.tokens(directive.operands().iter(), Use::Name);
                }
            }
        }
        for from in text.output.inclusions.iter().filter(|each| !each.system).filter_map(|each| each.from) {
            if let Some(file) = text.file_of(from) {
                self.around(file, &line_bytes(file, from));
            }
        }
    }

    /// `##` can spell the name of a macro that appears nowhere.
    fn pasted_names(&mut self) {
        let mut known = 0;
        while self.pastes && std::mem::replace(&mut known, self.uses.len()) != known {
            let stems: HashSet<&str> = self.uses.iter().map(|each| each.0).collect();
            let definitions = self.definitions;
            let spelled =
                definitions.names().filter(|name| name.char_indices().any(|(at, _)| stems.contains(&name[..at])));
            spelled.for_each(|name| self.name(name, Use::Name));
        }
    }

    fn listed(&self) -> Vec<Macro> {
        let (macros, time) = (&self.text.macros, self.text.start_time());
        let mut states = BTreeMap::new();
        for &(name, how) in self.uses.iter().filter(|(name, _)| !DYNAMIC.contains(name) && !is_operator(name)) {
            let state = match (macros.get(name, time), how) {
                (None, Use::Name) => continue,
                (None, _) => MacroState::Undefined,
                (Some(_), Use::Existence) => MacroState::Defined,
                (Some(definition), _) => {
                    let samples = |names: &Vec<_>| {
                        format!("({})", (0..names.len()).map(|index| format!("uir_{index}")).join(", "))
                    };
                    let probe = format!("{name}{}", definition.parameters.as_ref().map(samples).unwrap_or_default());
                    MacroState::Expands { literal: macros.stringify(&probe, time).into_bytes(), probe }
                }
            };
            let known = states.entry(name).or_insert(MacroState::Undefined);
            *known = state.max(known.clone());
        }
        states.into_iter().map(|(name, state)| Macro { name: name.into(), state }).collect()
    }
}

/// Words of the preprocessor itself, which no option sets.
fn is_operator(name: &str) -> bool {
    name.starts_with("__has_") || name.starts_with("__is_") || matches!(name, "__VA_ARGS__" | "__VA_OPT__" | "_Pragma")
}

fn line_bytes(file: &RawFile, source: Source) -> Range<u32> {
    if file.is_renumbered() { 0..u32::MAX } else { file.lines.start(source.line)..file.lines.start(source.line + 1) }
}

/// Widens a declaration over neighbours that are skipped or expand to nothing, such as an optional `restrict`.
fn with_vanished_neighbours(file: &RawFile, bytes: Range<u32>) -> Range<u32> {
    let ends_declaration = |token: &&Token| matches!(&*token.text, ";" | "{" | "}");
    let inside = file.token_indexes(&bytes);
    let before = file.tokens[..inside.start].iter().rev().take_while(|token| !ends_declaration(token));
    let after = file.tokens[inside.end.saturating_sub(1)..]
        .iter()
        .take_while(|token| !ends_declaration(token) && !token.is("="));
    before.last().map_or(bytes.start, |token| token.start)
        ..after.last().map_or(bytes.end, |token| token.end.max(bytes.end))
}
