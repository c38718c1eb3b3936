//! The `uirc-c` commands: their arguments, the order of the stages, reports and output files.

mod arguments;
pub mod command;
mod launcher;
mod nesting;
mod output;
pub mod pipeline;
pub mod report;
mod verdict;
