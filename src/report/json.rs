//! The JSON report. Tools rely on these fields: add to them, but change none.

use serde::Serialize;
use uir::Span;

use super::source::Source;
use crate::pipeline::Translation;
use crate::verdict::decision;

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    loops: Vec<Loop<'a>>,
}

#[derive(Serialize)]
struct Loop<'a> {
    file: &'a str,
    function: &'a str,
    line: u32,
    decision: Vec<&'static str>,
    reason: &'a str,
    dependences: Vec<Dependence<'a>>,
}

#[derive(Serialize)]
struct Dependence<'a> {
    kind: &'static str,
    array: &'a str,
    source: Place<'a>,
    sink: Place<'a>,
    direction: Vec<&'static str>,
    distance: &'a [Option<i64>],
}

#[derive(Serialize)]
struct Place<'a> {
    line: usize,
    text: &'a str,
}

pub fn json(Translation { path, unit, verdicts, .. }: &Translation) -> anyhow::Result<Vec<u8>> {
    let (file, source) = (path.to_string_lossy(), Source::new(unit.source()));
    let place = |span: Span| Place { line: source.line(span.start), text: source.excerpt(span) };
    let loops = unit.loops().iter().zip(verdicts).map(|(each, verdict)| {
        let dependences = verdict.dependences.iter().flatten().map(|carried| Dependence {
            kind: carried.kind.name(),
            array: &carried.array,
            source: place(carried.source),
            sink: place(carried.sink),
            direction: carried.direction.iter().map(|direction| direction.symbol()).collect(),
            distance: &carried.distance,
        });
        Loop {
            file: &file,
            function: &each.function,
            line: each.line,
            decision: decision(&verdict.rungs),
            reason: &verdict.reason,
            dependences: dependences.collect(),
        }
    });
    Ok((serde_json::to_string_pretty(&Report { version: 1, loops: loops.collect() })? + "\n").into())
}
