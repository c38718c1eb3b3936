//! Says how a lifted loop attaches to the user's file: where its text is, and what must still hold when that is built.

mod definitions;
mod depends;
mod locate;
mod openmp;
mod pragma;

use itertools::Itertools;
use uir::Param;
use uir::site::{Macro, MacroState, Site};

use crate::lift::Lifted;
use crate::semantic::Function;
use crate::syntax::LoopSyntax;
use crate::text::{self, Kind, Text};
use crate::{Obstacle, Unit, refuse};
use definitions::Definitions;
use openmp::Review;

pub use pragma::OPENMP;

pub fn describe(unit: &Unit, syntax: &LoopSyntax, function: &Function, lifted: &Lifted) -> Result<Site, Obstacle> {
    let (text, definitions) = (&unit.text, Definitions::new(unit));
    let pragmas = pragma::of_function(unit, &definitions, syntax.item);
    let (mut site, statement) = locate::site(text, syntax, &pragmas)?;
    let start = site.start.offset as u32;
    let terms = Review { unit, definitions: &definitions, syntax, function, lifted }.terms(&pragmas, start)?;
    if !text.is_preprocessed() {
        if let Some(name) = macro_among_names(text, lifted, [start, statement.start]) {
            return refuse(format!("`{name}` is also a macro where the loop starts"), syntax.header);
        }
        site.macros = depends::macros(unit, &definitions, syntax, function, lifted, start..statement.end)?;
    }
    for (switch, reason) in terms.forbidden {
        if !require_off(text, &mut site, switch) {
            return refuse(reason, syntax.header);
        }
    }
    let bytes = |all: &[String]| all.iter().map(|each| each.clone().into_bytes()).collect();
    let results = lifted.function.params.iter().positions(|param| matches!(param, Param::Result(_)));
    Ok(Site {
        arguments: bytes(&lifted.arguments),
        pointers: lifted.pointers.clone(),
        checks: bytes(&lifted.checks),
        shared: results.filter(|position| terms.is_enclosed || lifted.shared.contains(position)).collect(),
        fresh: if terms.is_enclosed { vec![] } else { lifted.fresh.clone() },
        jumps: lifted.jumps.clone(),
        has_threads: terms.has_threads,
        in_portable_file: *unit.is_portable.get_or_init(|| is_portable(text)),
        ..site
    })
}

/// Keeps the fast code from builds that define a macro. Returns false if this build is one of them.
pub fn require_off(text: &Text, site: &mut Site, switch: &str) -> bool {
    if !text.is_preprocessed() && site.macros.iter().all(|each| each.name != switch) {
        site.macros.push(Macro { name: switch.into(), state: MacroState::Undefined });
    }
    !pragma::is_on(text, switch)
}

/// Skipped groups count too, since they are where `-march` brings such code in.
fn is_portable(text: &Text) -> bool {
    let is_tied = |word: &str| {
        word.starts_with("__builtin_ia32_") || word.ends_with("intrin") || word.trim_matches('_') == "vector_size"
    };
    let is_fma = |word: &str| matches!(word.trim_start_matches("__builtin_"), "fma" | "fmaf");
    let compiled = |at| is_tied(text.output.at(at)) || is_fma(text.output.at(at)) && !text.output.in_system_header(at);
    let directives = text.files().flat_map(|file| &file.directives).flat_map(|each| &each.tokens);
    let mut written = text.files().flat_map(|file| &file.tokens).chain(directives);
    !(0..text.output.tokens.len()).any(compiled)
        && !written.any(|token| is_tied(&token.text) || is_fma(&token.text) || token.text.ends_with("intrin.h\""))
}

/// A name in the site's own text that would be expanded at one of these offsets.
fn macro_among_names(text: &Text, lifted: &Lifted, offsets: [u32; 2]) -> Option<text::Name> {
    let lines = lifted.arguments.iter().chain(&lifted.checks).flat_map(|each| text::lines(each.as_bytes()));
    let mut names = lines.flat_map(|line| line.tokens).filter(|token| token.kind == Kind::Word).map(|word| word.text);
    names.find(|name| {
        offsets.iter().any(|&at| text.macros.stringify(name, text.stretch(at).time) != format!("\"{name}\""))
    })
}
