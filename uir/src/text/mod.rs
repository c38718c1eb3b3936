//! The text form of UIR, which `docs/uir.md` describes. Parsing what was printed gives back the same functions.
//!
//! Stored files must stay readable, so no word is reserved but the constants `true`, `false`, `inf` and `nan`: a
//! keyword is known by its place, and adding one cannot capture a name in an old file.

mod declarations;
mod lexer;
mod literal;
mod parse_expr;
mod parse_stmt;
mod parser;
mod print_expr;
mod print_stmt;
mod spelling;

use crate::Function;
use print_stmt::Printer;
use std::fmt;

/// The version on the first line.
pub const VERSION: u32 = 1;

/// How deep blocks and expressions may nest in a file. Every stage recurses over them.
pub const MAX_DEPTH: usize = 1000;

/// What is wrong with a text, and where. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// A whole file, with spans and the numbering of variables, buffers and labels.
pub fn print(functions: &[Function]) -> String {
    let bodies: String =
        functions.iter().map(|function| format!("\n{}", Printer::new(function, true).finish())).collect();
    format!("uir {VERSION}\n{bodies}")
}

/// Reads a whole file. Only [`verify`](crate::verify()) tells whether the functions are well formed.
pub fn parse(text: &str) -> Result<Vec<Function>, Error> {
    parser::Parser::new(text).file()
}

/// For reading: leaves out the version line, the spans and the numbering.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Printer::new(self, false).finish())
    }
}

/// The first line of a statement, to show in a message.
pub(crate) fn excerpt(function: &Function, stmt: &crate::Stmt) -> String {
    Printer::new(function, false).head(stmt)
}
