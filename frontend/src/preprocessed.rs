//! A translation unit as a build's own compiler preprocessed it.
//!
//! Fast code goes straight into this text. So loops in headers and macros are like any others, and no other options
//! need to be allowed for.

use std::path::Path;

use crate::syntax::{Outline, find_loops};
use crate::text::{Macros, Output, Text};
use crate::{Error, MAX_BYTES, Unit, on_big_stack};

pub struct Preprocessed {
    bytes: Vec<u8>,
    output: Output,
    macros: Macros,
}

impl Preprocessed {
    /// `bytes` is what `-E -dD` printed for the valid file at `path`.
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge(path.into()));
        }
        let output = Output::read(&bytes);
        Ok(Self { macros: Macros::new(&output.directives), bytes, output })
    }

    /// The definition of a macro that the compiler itself supplies, without spaces.
    pub fn predefined(&self, name: &str) -> Option<String> {
        Some(self.macros.get(name, self.output.built_in)?.body.iter().map(|token| &*token.text).collect())
    }

    /// A macro in a pragma that clang expands only when it compiles, so that preprocessed text has lost its meaning.
    pub fn macro_in_pragma(&self) -> Option<&str> {
        self.output.directives.iter().enumerate().find_map(|(time, directive)| {
            let (name, operands) = directive.pragma()?.split_first()?;
            let mut words = operands.iter().map(|token| &*token.text).filter(|_| !name.is("omp"));
            words.find(|word| self.macros.get(word, time).is_some())
        })
    }

    /// Overwrites each `#define` with blanks, for a compiler that would obey it in preprocessed text.
    pub fn erase_definitions(&mut self) {
        for directive in &self.output.directives {
            if let [name, .., last] = &directive.tokens[..]
                && name.is("define")
            {
                self.bytes[directive.offset as usize..last.end as usize].fill(b' ');
            }
        }
    }

    /// Its loops are those outside system headers, in functions that are used.
    pub fn into_unit(self) -> Unit {
        on_big_stack(|| {
            let text = Text::preprocessed(self.bytes, self.output, self.macros);
            let outline = Outline::new(&text.output);
            let syntax = find_loops(&text.output, &outline);
            Unit::new(Path::new(""), text, outline, syntax)
        })
    }
}
