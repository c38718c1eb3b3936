//! Decides what the user's OpenMP and OpenACC pragmas mean for a lifted loop.
//!
//! A pragma proves nothing: the lift is the loop's meaning with every pragma ignored. With OpenMP on, that is still
//! what a team of one thread makes of `omp parallel for`, unless a variable that the pragma makes private is used
//! afterwards. Where the two may differ, the fast code is only for builds without OpenMP.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::definitions::Definitions;
use super::pragma::{self, Kind, OPENMP, Pragma, is_name};
use crate::lift::Lifted;
use crate::semantic::types::TypeKind;
use crate::semantic::{Function, Symbol};
use crate::syntax::{LoopSyntax, is_keyword};
use crate::text::{self, Tokens};
use crate::{Obstacle, Unit, refuse};

#[derive(Default)]
pub struct Terms {
    /// The macros that must not be defined, each with the reason.
    pub forbidden: BTreeMap<&'static str, String>,
    /// Whether the original would run on several threads.
    pub has_threads: bool,
    /// Whether the loop is inside a construct, where other threads may share the function's variables.
    pub is_enclosed: bool,
}

pub struct Review<'a> {
    pub unit: &'a Unit,
    pub definitions: &'a Definitions<'a>,
    pub syntax: &'a LoopSyntax,
    pub function: &'a Function,
    pub lifted: &'a Lifted,
}

impl<'a> Review<'a> {
    /// `start` is the offset from which the function's `pragmas` become part of the original.
    pub fn terms(&self, pragmas: &[Pragma<'a>], start: u32) -> Result<Terms, Obstacle> {
        let region = self.syntax.statement;
        let mut terms = Terms::default();
        for each in pragmas.iter().filter(|each| each.kind != Kind::Hint) {
            let is_inside = match each.statement.start == region.start {
                true => each.offset.map_or(each.binds_loop(), |offset| offset >= start),
                false => region.contains(each.statement.start),
            };
            let conflict = if is_inside {
                terms.has_threads |= each.kind == Kind::ParallelLoop;
                self.conflict_inside(each)
            } else if each.kind == Kind::Standalone {
                None
            } else if each.statement.contains(region.start) {
                terms.is_enclosed = true;
                self.check_enclosing(each)?;
                None
            } else {
                // The flow graph takes a store to the private copy for one to the variable itself.
                let mut private = self.private(each).into_iter();
                private.find(|&name| self.lifted.discarded.contains(name) && self.outlives(name, each)).map(outliving)
            };
            terms.forbidden.extend(conflict.map(|reason| (each.switch(), reason)));
        }

        let outline = &self.unit.outline;
        let helpers = outline.reachable(&self.unit.text.output, [region]).into_iter().sorted();
        for item in helpers.filter(|&item| outline.items[item].body.is_some()) {
            for each in pragma::of_function(self.unit, self.definitions, item) {
                if !matches!(each.kind, Kind::Hint | Kind::Simd) {
                    let reason = format!("it calls `{}`, which has an OpenMP pragma", outline.items[item].name);
                    terms.forbidden.insert(each.switch(), reason);
                }
            }
        }
        if let Some(name) = terms.has_threads.then(|| self.thread_local()).flatten() {
            terms.forbidden.insert(OPENMP, format!("each of OpenMP's threads has its own `{name}`"));
        }
        Ok(terms)
    }

    /// Why a pragma on or in the loop cannot be ignored.
    fn conflict_inside(&self, pragma: &Pragma<'a>) -> Option<String> {
        if !matches!(pragma.kind, Kind::ParallelLoop | Kind::Simd) {
            let name = pragma.words.iter().skip_while(|word| !matches!(**word, "omp" | "acc")).take(2).join(" ");
            return Some(format!("`{name}` is left to the C compiler"));
        }
        if let Some((name, _)) = pragma.clauses().into_iter().find(|(name, words)| !keeps_meaning(name, words)) {
            return Some(format!("its OpenMP clause `{name}` is left to the C compiler"));
        }
        self.private(pragma).into_iter().find(|name| self.outlives(name, pragma)).map(outliving)
    }

    /// The site must be legal where it stands, and name the variables that the lift meant.
    fn check_enclosing(&self, pragma: &Pragma<'a>) -> Result<(), Obstacle> {
        let (header, output) = (self.syntax.header, &self.unit.text.output);
        let around = std::iter::successors(self.syntax.parent, |id| self.unit.syntax[id.0 as usize].parent);
        let depth = around.filter(|id| pragma.statement.contains(self.unit.syntax[id.0 as usize].header.start)).count();
        if matches!(pragma.kind, Kind::Simd | Kind::Offload) {
            return refuse("it is inside an OpenMP `simd` or `target` construct, or under OpenACC", header);
        } else if depth < pragma.depth() {
            return refuse("an OpenMP pragma joins it with the loop around it", header);
        }
        let clauses = pragma.clauses();
        let has_default = clauses.iter().any(|(name, words)| *name == "default" && *words != ["shared"]);
        let written: HashSet<_> = self.syntax.statement.range().map(|at| output.at(at)).collect();
        let lines = self.lifted.arguments.iter().flat_map(|each| text::lines(each.as_bytes()));
        let names: Vec<_> = lines.flat_map(|line| line.tokens).map(|token| token.text).collect();
        let globals = names.iter().filter(|name| self.unit.outline.names.contains_key(*name) && !is_keyword(name));
        match globals.filter(|name| !written.contains(&***name)).find(|name| has_default || pragma.has(name)) {
            Some(name) => refuse(format!("a helper uses `{name}`, which an OpenMP clause keeps from the loop"), header),
            None => Ok(()),
        }
    }

    /// The names of which a construct works on copies that it then drops.
    fn private(&self, pragma: &Pragma<'a>) -> Vec<&'a str> {
        let (output, clauses) = (&self.unit.text.output, pragma.clauses());
        let listed = |wanted: &[&str]| -> Vec<&'a str> {
            let lists = clauses.iter().filter(|(name, _)| wanted.contains(name)).flat_map(|(_, words)| *words);
            lists.copied().filter(|word| is_name(word)).collect()
        };
        let mut names = listed(&["private", "firstprivate"]);
        if pragma.has("task")
            || pragma.has("taskloop")
            || listed(&["default"]).iter().any(|how| how.contains("private"))
        {
            names.extend(pragma.statement.range().map(|at| output.at(at)).filter(|word| is_name(word)));
        }
        // `simd` hands its counters back.
        if pragma.kind != Kind::Simd {
            let loops = pragma.statement.range().filter(|&at| output.at(at) == "for").take(pragma.depth());
            names.extend(loops.filter(|at| output.at(at + 3) == "=").map(|at| output.at(at + 2)));
        }
        let kept = if pragma.kind == Kind::ParallelLoop { listed(&["lastprivate"]) } else { vec![] };
        names.into_iter().filter(|name| !kept.contains(name)).unique().collect()
    }

    /// Whether a variable that a construct may change could be read after it.
    fn outlives(&self, name: &str, pragma: &Pragma) -> bool {
        let (construct, whole) = (pragma.statement, self.unit.outline.items[self.syntax.item].tokens());
        let output = &self.unit.text.output;
        let is_named_in = |tokens: Tokens| tokens.range().any(|at| output.at(at) == name);
        let is_visible = |symbol: &Symbol| {
            symbol.declared < construct.start && (!symbol.is_local() || whole.contains(symbol.declared))
        };
        let symbols = self.unit.program.symbols.iter().enumerate();
        symbols.filter(|(_, symbol)| *symbol.name == *name && is_visible(symbol)).any(|(id, symbol)| {
            let is_scalar = symbol.ty.arithmetic().is_some() || matches!(symbol.ty.kind, TypeKind::Pointer(_));
            if !is_scalar || symbol.escapes || symbol.pinned {
                return is_named_in(construct);
            } else if !symbol.changes.iter().any(|&at| construct.contains(at)) {
                return false;
            }
            match self.function.loops.get(&construct.start) {
                Some(each) => self.function.flow.is_live_after(each, id),
                None => {
                    let repeats = self.function.loops.values().any(|each| each.at.contains(construct.start));
                    repeats || !self.function.gotos.is_empty() || is_named_in(Tokens::new(construct.end, whole.end))
                }
            }
        })
    }

    /// A variable of the loop that has a copy in each thread.
    fn thread_local(&self) -> Option<&'a str> {
        let (text, outline) = (&self.unit.text, &self.unit.outline);
        let written = text.files().flat_map(|file| &file.directives).map(|each| &each.tokens);
        let pragmas = written.chain(text.output.directives.iter().map(|each| &each.tokens));
        let listed: Vec<_> =
            pragmas.filter(|tokens| tokens.get(2).is_some_and(|word| word.is("threadprivate"))).collect();
        let has_keyword = |tokens: Tokens| {
            tokens.range().any(|at| matches!(text.output.at(at), "__thread" | "_Thread_local" | "thread_local"))
        };
        let found = self.lifted.names.iter().find(|&name| {
            let globals = outline.names.get(name).into_iter().flatten().map(|&item| outline.items[item].head);
            let locals = self.function.locals.iter().filter(|local| local.name == *name);
            globals.chain(locals.flat_map(|local| local.declaration)).any(has_keyword)
                || listed.iter().any(|tokens| tokens.iter().any(|token| token.text == *name))
        });
        found.map(|name| &**name)
    }
}

fn outliving(name: &str) -> String {
    format!("OpenMP makes `{name}` private, and it may be read afterwards")
}

/// Whether a team of one thread does the same with this part of a pragma as without it, private copies aside.
fn keeps_meaning(name: &str, words: &[&str]) -> bool {
    let is_call = |(name, open): (&&str, &&str)| is_name(name) && *open == "(" && !name.starts_with("omp_get_");
    let assigns = |word: &&str| word.ends_with('=') && !["==", "!=", "<=", ">="].contains(word);
    let has_effects = words.iter().tuple_windows().any(is_call)
        || words.iter().any(|word| assigns(word) || matches!(*word, "++" | "--"));
    match name {
        "reduction" => matches!(words, ["+" | "-" | "*" | "&" | "|" | "^" | "&&" | "||" | "min" | "max", ":", ..]),
        "schedule" | "num_threads" | "if" => !has_effects,
        "omp" | "parallel" | "for" | "simd" | "collapse" | "order" | "proc_bind" => true,
        "private" | "firstprivate" | "lastprivate" | "shared" | "default" => true,
        "safelen" | "simdlen" | "aligned" | "nontemporal" => true,
        _ => false,
    }
}
