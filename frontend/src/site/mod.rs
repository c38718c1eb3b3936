//! Says how a lifted loop attaches to the user's file: where its text is, and what must still hold when that is built.

mod definitions;
mod depends;
mod locate;

use uir::site::Site;

use crate::lift::Lifted;
use crate::semantic::Function;
use crate::syntax::LoopSyntax;
use crate::text::{self, Kind};
use crate::{Obstacle, Unit, refuse};
use definitions::Definitions;

pub fn describe(unit: &Unit, syntax: &LoopSyntax, function: &Function, lifted: &Lifted) -> Result<Site, Obstacle> {
    let (text, definitions) = (&unit.text, Definitions::new(unit));
    let (start, statement) = locate::bytes(unit, syntax, &definitions)?;
    let (before, inside) = (text.stretch(start).time, text.stretch(statement.start).time);
    for line in lifted.arguments.iter().chain(&lifted.checks).flat_map(|each| text::lines(each.as_bytes())) {
        for word in line.tokens.iter().filter(|token| token.kind == Kind::Word) {
            if [before, inside]
                .iter()
                .any(|&time| text.macros.stringify(&word.text, time) != format!("\"{}\"", word.text))
            {
                return refuse(format!("`{}` is also a macro where the loop starts", word.text), syntax.header);
            }
        }
    }
    let bytes = |all: &[String]| all.iter().map(|each| each.clone().into_bytes()).collect();
    Ok(Site {
        start: text.position(start, statement.start),
        end: text.position(statement.end, statement.end - 1),
        arguments: bytes(&lifted.arguments),
        checks: bytes(&lifted.checks),
        macros: depends::macros(unit, &definitions, syntax, function, lifted, start..statement.end)?,
    })
}
