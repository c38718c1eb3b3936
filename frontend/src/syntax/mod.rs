//! The shape of the preprocessed text: its top-level declarations, its loops, and syntax trees on demand.

mod c89;
mod loops;
mod outline;
mod parse;

pub use c89::without_loop_declarations;
pub use loops::{LoopSyntax, find_loops, statement_end};
pub use outline::{Outline, is_asm, is_keyword};
pub use parse::{Parsed, parse_body, parse_head};
