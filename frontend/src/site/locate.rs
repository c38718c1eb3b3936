//! Finds the bytes of a loop statement, with the pragmas that belong to it.

use std::ops::Range;

use uir::site::{Position, Site};

use super::pragma::{Kind, Pragma};
use crate::syntax::LoopSyntax;
use crate::text::{Source, Text};
use crate::{Obstacle, refuse};

/// A site that has only its places, and the bytes of the statement itself. `pragmas` are those of the function.
pub fn site(text: &Text, syntax: &LoopSyntax, pragmas: &[Pragma]) -> Result<(Site, Range<u32>), Obstacle> {
    let (main, tokens, header) = (&text.main, syntax.statement, syntax.header);
    let leading = || pragmas.iter().filter(|each| each.statement.start == tokens.start && each.binds_loop());
    let first_pragma = leading().filter_map(|each| each.offset).min();
    let source = |index: usize| text.placements.get(index).and_then(|each| Some(&each.as_ref()?.source));
    let (Some(before), Some(first), Some(last)) =
        (source(tokens.start - 1), source(tokens.start), source(tokens.end - 1))
    else {
        return refuse("its text cannot be located in the file", header);
    };
    let statement = first.start..last.end;
    let mut start = first_pragma.unwrap_or(statement.start);

    if text.is_preprocessed() {
        let output = &text.output;
        let pragma = output.directives.iter().find(|each| each.offset == start).map(|each| each.source);
        let position = |offset: u32, source: Source| Position {
            offset: offset as usize,
            line: source.line,
            file: output.name(source).into(),
        };
        let start = position(start, pragma.unwrap_or(output.sources[tokens.start]));
        let end = position(statement.end, output.sources[tokens.end - 1]);
        return Ok((Site { start, end, ..Site::default() }, statement));
    }

    if !tokens.range().all(|index| source(index).is_some()) {
        return refuse("part of its text cannot be located in the file", header);
    } else if before == first || Some(last) == source(tokens.end) {
        return refuse("a macro hides where it starts or ends", header);
    } else if main.group(statement.start) != main.group(statement.end) {
        return refuse("it starts and ends on different sides of an `#if`", header);
    } else if first_pragma.is_none() && leading().any(|each| each.kind != Kind::Hint) {
        return refuse("its pragma cannot be located in the file", header);
    }
    let around = |offset: u32| main.conditionals.iter().filter(move |each| each.bytes.contains(&offset));
    let closed = around(start).filter(|each| each.bytes.end <= statement.start);
    start = closed.map(|each| each.bytes.start).min().unwrap_or(start);

    let is_directive = main.directives_in(&(start..start + 1)).len() == 1;
    let groups: Vec<_> = around(statement.start).filter(|_| is_directive).collect();
    let numbered = start..groups.iter().map(|each| each.bytes.end).max().unwrap_or(statement.start);
    let renumbers = main.directives_in(&numbered).iter().any(|each| each.renumbers());
    if start < before.end || main.group(start) != main.group(statement.start) || renumbers {
        return refuse("a directive separates it from its pragma", header);
    }
    let ends = groups.iter().flat_map(|each| {
        each.heads
            .iter()
            .map(|&head| main.directives[head].bytes.end)
            .chain([each.bytes.end])
            .filter(|&end| end > start)
    });
    let site = Site {
        start: text.position(start, statement.start),
        end: text.position(statement.end, statement.end - 1),
        group_ends: ends.map(|end| text.position(end, statement.start)).collect(),
        ..Site::default()
    };
    Ok((site, statement))
}
