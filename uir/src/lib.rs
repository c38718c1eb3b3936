//! UIR: the one structured representation that every stage reads and writes.
//!
//! Expressions are pure trees, statements form a tree of blocks, and a counted loop carries an [`Axis`] that says how
//! its iterations may be run. An axis never changes a result.

mod expr;
mod function;
pub mod interpret;
pub mod math;
pub mod polynomial;
mod simplify;
pub mod site;
mod stmt;
pub mod text;
mod types;
mod verify;
mod walk;

pub use expr::{Access, BinaryOp, Call, CompareOp, Expr, ExprKind, UnaryOp};
pub use function::{Buffer, BufferId, Function, Held, Origin, Param, VarId, Variable};
pub use stmt::{Assumption, Axis, Block, Footprint, For, Isa, LabelId, LoopId, Span, Stmt, StmtKind};
pub use types::{Scalar, Type};
pub use verify::{MAX_LANES, VerifyError, verify};
pub use walk::*;
