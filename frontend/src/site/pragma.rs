//! Reads the pragmas of a function.
//!
//! A translated file may be built with other options, so its pragmas count even where they are now skipped or defined
//! away.

use std::ops::Range;

use super::definitions::Definitions;
use crate::Unit;
use crate::syntax::statement_end;
use crate::text::{RawFile, Text, Token, Tokens};

pub const OPENMP: &str = "_OPENMP";
const OPENACC: &str = "_OPENACC";

const HINTS: &[&str] =
    &["ivdep", "unroll", "nounroll", "unroll_and_jam", "novector", "vector", "loop", "loop_count", "simd"];
const STANDALONE: &[&str] =
    &["barrier", "flush", "taskwait", "taskyield", "wait", "update", "enter", "exit", "cancel", "cancellation", "scan"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Must come right before a loop, and only guides the compiler.
    Hint,
    Simd,
    /// `omp parallel for`, with or without `simd`.
    ParallelLoop,
    /// Any other OpenMP on a loop, such as an `omp for` that shares it among the threads of an outer team.
    Loop,
    /// OpenMP on a statement of any kind.
    Block,
    /// OpenACC, or OpenMP for another device.
    Offload,
    Standalone,
    Other,
}

pub struct Pragma<'a> {
    pub kind: Kind,
    /// With the definitions of the macros among them at the end.
    pub words: Vec<&'a str>,
    /// Whether the words are the pragma itself, and not just all that it could be made of.
    is_exact: bool,
    /// Where it starts in the text to be changed, if that is known.
    pub offset: Option<u32>,
    /// The statement after it.
    pub statement: Tokens,
}

fn classify(words: &[&str], is_exact: bool) -> Kind {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let Some(at) = words.iter().position(|word| matches!(*word, "omp" | "acc")) else {
        return if has(HINTS) { Kind::Hint } else { Kind::Other };
    };
    match words[at..] {
        [_, "declare" | "threadprivate" | "routine", ..] if is_exact => Kind::Other,
        [_, word, ..] | [_, "target", word, ..] if STANDALONE.contains(&word) && is_exact => Kind::Standalone,
        ["acc", ..] | [_, "target" | "teams" | "metadirective", ..] => Kind::Offload,
        [_, "simd", ..] if !has(&["parallel", "for"]) => Kind::Simd,
        [_, "parallel", "for", ..] if is_exact => Kind::ParallelLoop,
        _ if has(&["for", "simd", "loop", "taskloop", "distribute", "tile", "unroll"]) => Kind::Loop,
        _ => Kind::Block,
    }
}

fn words<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Vec<&'a str> {
    tokens.into_iter().map(|token| &*token.text).collect()
}

/// Whether a conditional switches nothing but pragmas that [`of_function`] finds.
pub fn holds_only_loop_pragmas(file: &RawFile, bytes: &Range<u32>) -> bool {
    file.tokens_in(bytes).is_empty()
        && file.directives_in(bytes).iter().all(|directive| match directive.name() {
            "pragma" => classify(&words(directive.operands()), true) != Kind::Other,
            name => name.starts_with("if") || name.starts_with("el") || name == "endif",
        })
}

/// Whether this build defines the macro that a kind of pragma comes with.
pub fn is_on(text: &Text, switch: &str) -> bool {
    text.macros.get(switch, text.start_time()).is_some()
}

/// The pragmas in a function that bear on its loops.
pub fn of_function<'a>(unit: &'a Unit, definitions: &Definitions<'a>, item: usize) -> Vec<Pragma<'a>> {
    let (text, function) = (&unit.text, unit.outline.items[item].tokens());
    let mut pragmas = Vec::new();
    let mut add = |words: Vec<&'a str>, is_exact, offset, before| {
        let statement = Tokens::new(before, statement_end(&text.output, &unit.outline, before));
        pragmas.push(Pragma { kind: classify(&words, is_exact), words, is_exact, offset, statement });
    };
    let directives = &text.output.directives;
    let inside = directives[directives.partition_point(|each| each.before <= function.start)..].iter();
    for kept in inside.take_while(|each| each.before < function.end) {
        if let Some(tokens) = kept.pragma() {
            add(words(tokens), true, text.is_preprocessed().then_some(kept.offset), kept.before);
        }
    }
    if !text.is_preprocessed() {
        let placed: Vec<_> =
            function.range().filter_map(|index| Some((index, &text.placements[index].as_ref()?.source))).collect();
        let bytes = placed.first().map_or(0, |first| first.1.start)..placed.last().map_or(0, |last| last.1.end);
        for (offset, words, is_exact) in written(&text.main, definitions, &bytes) {
            if let Some(&(before, _)) = placed.get(placed.partition_point(|(_, source)| source.end <= offset)) {
                add(words, is_exact, Some(offset), before);
            }
        }
    }
    // -fopenmp-simd defines no macro.
    let may_act = |each: &Pragma| !text.is_preprocessed() || is_on(text, each.switch()) || each.has("simd");
    pragmas.retain(|each| each.kind == Kind::Hint || each.kind != Kind::Other && may_act(each));
    pragmas
}

/// The pragmas that some bytes of the user's file could give: the offset, the words and whether those are exact.
fn written<'a>(main: &'a RawFile, definitions: &Definitions<'a>, bytes: &Range<u32>) -> Vec<(u32, Vec<&'a str>, bool)> {
    let expanded = |tokens: &'a [Token]| words(tokens.iter().chain(definitions.reachable(tokens)));
    let mut found = Vec::new();
    for directive in main.directives_in(bytes).iter().filter(|each| each.name() == "pragma") {
        let all = expanded(directive.operands());
        // A macro that stands for a number hides no clause and no variable.
        let is_exact = !all[directive.operands().len()..].iter().any(|word| is_name(word));
        found.push((directive.bytes.start, all, is_exact));
    }
    for (own, _) in definitions.invocations(bytes) {
        let all = expanded(own);
        if all.contains(&"_Pragma") {
            let parts = all.iter().flat_map(|word| word.split(|c: char| c.is_ascii() && !is_name_part(c)));
            found.push((own[0].start, parts.filter(|word| !word.is_empty()).collect(), false));
        }
    }
    found
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| is_name_part(c) && !c.is_ascii_digit())
}

impl<'a> Pragma<'a> {
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// The macro that is defined in the builds in which the pragma acts.
    pub fn switch(&self) -> &'static str {
        if self.has("acc") && !self.has("omp") { OPENACC } else { OPENMP }
    }

    /// Whether nothing may come between it and its loop.
    pub fn binds_loop(&self) -> bool {
        !matches!(self.kind, Kind::Block | Kind::Standalone | Kind::Other)
    }

    /// Each word outside parentheses with the words in the parentheses after it. If the pragma is not known exactly,
    /// any word could be a clause over any other.
    pub fn clauses(&self) -> Vec<(&'a str, &[&'a str])> {
        if !self.is_exact {
            return self.words.iter().map(|word| (*word, &self.words[..])).collect();
        }
        let (mut clauses, mut rest) = (Vec::new(), &self.words[..]);
        while let [name, after @ ..] = rest {
            let mut depth = 0;
            let inside = after.iter().take_while(|&&word| {
                depth += i32::from(word == "(") - i32::from(word == ")");
                depth > 0
            });
            let close = inside.count();
            clauses.extend(is_name(name).then(|| (*name, after.get(1..close).unwrap_or_default())));
            rest = after.get(close + usize::from(close > 0)..).unwrap_or_default();
        }
        clauses
    }

    /// How many nested loops it applies to.
    pub fn depth(&self) -> usize {
        let depths = self.clauses().into_iter().map(|clause| match clause {
            ("collapse" | "ordered", [count]) => count.parse().unwrap_or(usize::MAX),
            ("collapse" | "ordered" | "sizes" | "tile", [_, ..]) => usize::MAX,
            _ => 1,
        });
        if self.binds_loop() { depths.max().unwrap_or(1) } else { 0 }
    }
}
