//! A small safe wrapper of libisl: integer sets, relations and loop generation.
//!
//! isl passes a failure on as a null object, which every operation accepts. So building an object never fails here,
//! and asking a question about one returns a [`Result`]. Each object borrows its [`Context`].

mod ast;
mod context;
mod object;
mod relation;
mod schedule;

pub use ast::{Ast, AstExpr, AstOp};
pub use context::{Context, Error, Result};
pub use relation::{Affine, Map, Set};
pub use schedule::Schedule;
