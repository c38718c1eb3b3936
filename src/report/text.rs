//! The text report: an excerpt of the source for each loop, with what holds it back underlined.

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::{self, termcolor::Buffer};
use dependence::Carried;
use frontend::SourceLoop;
use itertools::Itertools;
use uir::Span;

use super::source::{Source, readable};
use crate::pipeline::Translation;
use crate::verdict::{Verdict, decision};

/// How many of a loop's dependences are underlined, and how many listed. The JSON report has them all.
const UNDERLINED: usize = 2;
const LISTED: usize = 8;

pub fn text(Translation { path, unit, verdicts, .. }: &Translation, on_terminal: bool) -> anyhow::Result<Vec<u8>> {
    let name = readable(path.as_os_str().as_encoded_bytes());
    if verdicts.is_empty() {
        return Ok(format!("{name} has no loops\n").into());
    }
    let source = Source::new(unit.source());
    let file = SimpleFile::new(name, &source.text);
    let colour = on_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
    for (each, verdict) in unit.loops().iter().zip(verdicts) {
        term::emit_to_write_style(&mut buffer, &term::Config::default(), &file, &diagnostic(&source, each, verdict))?;
    }
    Ok(buffer.into_inner())
}

fn diagnostic(source: &Source, each: &SourceLoop, verdict: &Verdict) -> Diagnostic<()> {
    let secondary = |span, message: String| Label::secondary((), source.range(span)).with_message(message);
    let dependences = verdict.dependences.as_deref().unwrap_or_default();

    let mut labels = vec![Label::primary((), source.range(each.span))];
    let obstacle = verdict.obstacle.filter(|span| span.range() != each.span.range());
    labels.extend(obstacle.map(|span| secondary(span, "the obstacle".into())));
    for (number, carried) in (1..).zip(dependences).take(UNDERLINED) {
        labels.push(secondary(carried.source, format!("source of ({number})")));
        labels.push(secondary(carried.sink, format!("sink of ({number})")));
    }

    let mut notes = vec![verdict.reason.clone()];
    notes.extend(
        (1..).zip(dependences).take(LISTED).map(|(number, each)| format!("({number}) {}", describe(source, each))),
    );
    if dependences.len() > LISTED {
        notes.push(format!("and {} more, which `--format json` lists", dependences.len() - LISTED));
    }

    let title = format!("loop in `{}`: {}", each.function, decision(&verdict.rungs).join(", "));
    let notes = notes.iter().map(|note| readable(note.as_bytes())).collect();
    Diagnostic::note().with_message(readable(title.as_bytes())).with_labels(labels).with_notes(notes)
}

fn describe(source: &Source, carried: &Carried) -> String {
    let quote = |span: Span| source.excerpt(span).split_whitespace().join(" ");
    let (kind, from, to) = (carried.kind.name(), quote(carried.source), quote(carried.sink));
    let direction = carried.direction.iter().map(|direction| direction.symbol()).join(", ");
    let distance = carried.distance.iter().map(|distance| distance.map_or("?".into(), |d| d.to_string())).join(", ");
    format!("{kind} dependence from `{from}` to `{to}`, direction ({direction}), distance ({distance})")
}
