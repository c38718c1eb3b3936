//! Finds the bytes of a loop statement, with the pragmas that belong to it.
//!
//! The output may be built with other options, so pragmas count even where they are now skipped or defined away.

use std::ops::Range;

use super::definitions::Definitions;
use crate::syntax::{LoopSyntax, statement_end};
use crate::text::Token;
use crate::{Obstacle, Unit, refuse};

#[derive(PartialEq)]
enum Pragma {
    /// Must come right before a loop, and only guides the compiler.
    Hint,
    /// `omp simd`, which may also reach the loops inside.
    Simd,
    /// OpenMP or OpenACC on the next statement.
    Construct,
    /// OpenMP or OpenACC that stands alone.
    Standalone,
    Other,
}

fn classify(words: &[&str]) -> Pragma {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    match words.iter().position(|word| matches!(*word, "omp" | "acc")).map(|at| words.get(at + 1).copied()) {
        Some(Some("simd")) if !has(&["parallel", "for"]) => Pragma::Simd,
        Some(Some(
            "barrier" | "flush" | "taskwait" | "taskyield" | "declare" | "threadprivate" | "wait" | "update",
        )) => Pragma::Standalone,
        Some(_) => Pragma::Construct,
        None if has(&[
            "ivdep",
            "unroll",
            "nounroll",
            "unroll_and_jam",
            "novector",
            "vector",
            "loop",
            "loop_count",
            "simd",
        ]) =>
        {
            Pragma::Hint
        }
        None => Pragma::Other,
    }
}

fn words<'a>(tokens: impl Iterator<Item = &'a Token>) -> Vec<&'a str> {
    tokens.flat_map(|token| token.text.split(['"', ' ', '('])).filter(|word| !word.is_empty()).collect()
}

/// The pragmas that some bytes of the user's file could give, each with its offset.
fn possible_pragmas(unit: &Unit, definitions: &Definitions, bytes: &Range<u32>) -> Vec<(u32, Pragma)> {
    let main = &unit.text.main;
    let directives = main.directives_in(bytes).iter().filter(|each| each.name() == "pragma");
    let mut pragmas: Vec<_> =
        directives.map(|each| (each.bytes.start, classify(&words(each.operands().iter())))).collect();
    for (own, _) in definitions.invocations(bytes) {
        let all = words(own.iter().chain(definitions.reachable(own)));
        pragmas.extend(all.contains(&"_Pragma").then(|| (own[0].start, classify(&all))));
    }
    pragmas
}

/// Where the loop's leading pragmas start, and the bytes of the statement itself.
pub fn bytes(unit: &Unit, syntax: &LoopSyntax, definitions: &Definitions) -> Result<(u32, Range<u32>), Obstacle> {
    let (main, tokens, header) = (&unit.text.main, syntax.statement, syntax.header);
    let source = |index: usize| unit.text.placements.get(index).and_then(|each| Some(&each.as_ref()?.source));
    let (Some(before), Some(first), Some(last)) =
        (source(tokens.start - 1), source(tokens.start), source(tokens.end - 1))
    else {
        return refuse("its text cannot be located in the file", header);
    };
    if !tokens.range().all(|index| source(index).is_some()) {
        return refuse("part of its text cannot be located in the file", header);
    } else if before == first || Some(last) == source(tokens.end) {
        return refuse("a macro hides where it starts or ends", header);
    }
    let statement = first.start..last.end;
    if main.group(statement.start) != main.group(statement.end) {
        return refuse("it starts and ends on different sides of an `#if`", header);
    }
    check_openmp(unit, syntax, definitions)?;

    let leading = possible_pragmas(unit, definitions, &(before.end..statement.start));
    let hints = leading.iter().filter(|(_, pragma)| matches!(pragma, Pragma::Hint | Pragma::Simd));
    let mut start = hints.map(|(offset, _)| *offset).min().unwrap_or(statement.start);
    let closed =
        main.conditionals.iter().filter(|each| each.bytes.contains(&start) && each.bytes.end <= statement.start);
    start = closed.map(|each| each.bytes.start).min().unwrap_or(start);
    let renumbers = main.directives_in(&(start..statement.start)).iter().any(|each| each.renumbers());
    if start < before.end || main.group(start) != main.group(statement.start) || renumbers {
        return refuse("a directive separates it from its pragma", header);
    }
    Ok((start, statement))
}

fn check_openmp(unit: &Unit, syntax: &LoopSyntax, definitions: &Definitions) -> Result<(), Obstacle> {
    let (text, statement) = (&unit.text, syntax.statement);
    let function = unit.outline.items[syntax.item].tokens();
    let placed: Vec<_> =
        function.range().filter_map(|index| Some((index, &text.placements[index].as_ref()?.source))).collect();
    let bytes = placed.first().map_or(0, |first| first.1.start)..placed.last().map_or(0, |last| last.1.end);
    let next_token = |offset| placed.get(placed.partition_point(|(_, source)| source.end <= offset)).map(|each| each.0);
    let possible = possible_pragmas(unit, definitions, &bytes)
        .into_iter()
        .filter_map(|(offset, pragma)| Some((next_token(offset)?, pragma)));
    let printed = text
        .output
        .pragmas()
        .filter(|(index, _)| function.contains(*index))
        .map(|(index, words)| (index, classify(&words)));
    for (index, pragma) in possible.chain(printed) {
        let covers = || index <= statement.start && statement.start < statement_end(&text.output, &unit.outline, index);
        match pragma {
            Pragma::Construct | Pragma::Standalone if index != statement.start && statement.contains(index) => {
                return refuse("it contains an OpenMP or OpenACC pragma", syntax.header);
            }
            Pragma::Simd if index == statement.start => {}
            Pragma::Construct | Pragma::Simd if covers() => {
                return refuse("it is under an OpenMP or OpenACC pragma", syntax.header);
            }
            _ => {}
        }
    }
    Ok(())
}
