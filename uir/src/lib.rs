//! UIR: the one structured representation that every stage reads and writes.
//!
//! Expressions are pure trees, statements form a tree of blocks, and a counted loop carries an [`Axis`] that says how
//! its iterations may be run. An axis never changes a result.

mod expr;
mod function;
pub mod math;
pub mod site;
mod stmt;
mod types;
mod walk;

pub use expr::{Access, BinaryOp, Call, CompareOp, Expr, ExprKind, UnaryOp};
pub use function::{Buffer, BufferId, Function, Held, Origin, Param, VarId, Variable};
pub use stmt::{Assumption, Axis, Block, Footprint, For, Isa, LabelId, LoopId, Span, Stmt, StmtKind};
pub use types::{Scalar, Type};
pub use walk::{each_expr, each_stmt, each_stmt_mut, rewrite_exprs};
