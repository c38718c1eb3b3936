//! The shape of the preprocessed text: its top-level declarations, its loops, and syntax trees on demand.

mod loops;
mod outline;
mod parse;

pub use loops::{LoopSyntax, find_loops, statement_end};
pub use outline::{Outline, is_asm, is_keyword};
pub use parse::{Parsed, parse_body, parse_head};
