//! Prints whole functions for other C to call, with no user's file around them.

use std::collections::HashSet;

use itertools::Itertools;
use uir::{Function, Param};

use crate::Error;
use crate::prelude::Prelude;
use crate::printer::Printer;
use crate::text::{declaration, definition, parameters};
use crate::value::{Kind, scalar_name};

const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double \
    else enum extern false float for goto if inline int linux long main nullptr register restrict return short \
    signed sizeof static static_assert struct switch thread_local true typedef typeof union unix unsigned void \
    volatile while";

/// One exported C function for each, over its parameters in order. A `Result` is passed by address.
pub fn standalone(functions: &[Function]) -> Result<Vec<u8>, Error> {
    let mut prelude = Prelude::default();
    let mut names = HashSet::new();
    for function in functions {
        let name = exported_name(&function.name)?;
        if !names.insert(name.clone()) {
            return Err(Error::DuplicateName(name));
        }
        let stem = prelude.unique(&format!("uir_{name}"));
        export(Printer::new(&mut prelude, function, stem), &name)?;
    }
    Ok(prelude.render(b""))
}

fn exported_name(name: &str) -> Result<String, Error> {
    let spelled: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let reserved =
        KEYWORDS.split_whitespace().contains(&spelled.as_str()) || spelled.to_lowercase().starts_with("uir_");
    let valid = spelled.starts_with(|c: char| c.is_ascii_alphabetic()) && !reserved;
    if valid { Ok(spelled) } else { Err(Error::BadName(name.into())) }
}

fn export(mut printer: Printer, name: &str) -> Result<(), Error> {
    let function = printer.function;
    let (mut list, mut before, mut after) = (Vec::new(), String::new(), String::new());
    for param in &function.params {
        match *param {
            Param::Value(var) => {
                list.push(declaration(scalar_name(function[var].ty.scalar), &printer.variable_name(var)))
            }
            Param::Result(var) => {
                let (ty, name) = (scalar_name(function[var].ty.scalar), printer.variable_name(var));
                list.push(format!("{ty} *uir_at_{name}"));
                before += &format!("{ty} {name} = *uir_at_{name};\n");
                after += &format!("*uir_at_{name} = {name};\n");
            }
            // Not `restrict`: a version's fallback runs when buffers do overlap.
            Param::Buffer(buffer) => {
                let ty = printer.type_name(Kind::Pointer(function[buffer].element));
                list.push(declaration(&ty, &printer.buffer_name(buffer)));
            }
        }
    }
    let body = printer.entry(&function.body, "__builtin_trap();");
    printer.prelude.functions +=
        &definition(&format!("void {name}({})", parameters(list)), &format!("{before}{body}{after}"));
    printer.error.map_or(Ok(()), Err)
}
