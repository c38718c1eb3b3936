//! Prints lowered UIR as C.
//!
//! [`splice`] puts generated code before the user's first line and a guarded call around each region; [`standalone`]
//! prints whole functions. The crate knows neither the syntax tree of the user's C nor why a schedule is legal.
//!
//! A generated name either starts with `uir_` or ends in an underscore, which keeps it clear of `-D` macros.

mod expr;
mod folding;
mod prelude;
mod printer;
mod region;
mod splice;
mod standalone;
mod stmt;
mod text;
mod value;

pub use splice::{splice, splice_preprocessed};
pub use standalone::standalone;

/// A region of the user's file, ready to print.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// Its body is one `Version`, whose fallback stands for the user's text.
    pub function: uir::Function,
    pub site: uir::site::Site,
    /// The line that `UIR_TRACE` names.
    pub line: u32,
    /// What was done, for a comment.
    pub summary: String,
    /// Whether its results may differ from those of the original.
    pub fast_math: bool,
}

/// Why valid UIR cannot be printed as standalone functions.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{0}` cannot be the name of a C function")]
    BadName(String),
    #[error("two functions would both be named `{0}` in C")]
    DuplicateName(String),
    #[error("the mask `{0}` is declared outside the version for an instruction set and used inside it")]
    MaskCrossesIsa(String),
}
