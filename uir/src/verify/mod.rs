//! Checks that a function is well formed, so that no later stage has to.
//!
//! Tables and parameters:
//! - A type has a power of two of lanes, at most [`MAX_LANES`]. `LongDouble` has no vectors.
//! - A parameter is listed once. It is a scalar, or a buffer that is not `Local`.
//! - Extents and the rows of an allocation are scalar `I64` over value parameters, without loads or calls.
//! - A held buffer is a one-dimensional parameter of `U8` that no statement accesses. A `Local` one has no tables.
//!
//! Scopes:
//! - Variables, buffers and labels exist, are used only in their scope, and are not declared again inside it.
//! - Only `Local` buffers are allocated.
//! - Nothing assigns a value parameter or a counter.
//! - An exit leaves no independent loop (one whose axis is neither `Loop` nor `Vector`) and no `Version`.
//!
//! Types:
//! - Every expression has the type that its operands give it, and every operator takes its operands' type.
//! - A constant is a value of its type; a `LongDouble` is one of C's floating constants.
//! - An access or footprint has one subscript per dimension, and a footprint one `I64` counter per table.
//! - Masks, subscripts and orders agree in their lanes.
//! - Conditions are scalar `Bool`, bounds scalar `I64`, and an estimate of work scalar `F64`.
//! - Assumptions load nothing and call nothing that can set `errno`.
//! - A shuffle picks each of its lanes, from lanes that exist. A constant lane number exists.
//! - Reductions and folds use an operator with an identity. All orders of calls have one length.
//!
//! Loops:
//! - A counter is a scalar integer, a step is not zero, an unroll factor is 1 to [`MAX_LANES`], a lane limit not zero.
//! - An independent loop that reduces into an outer variable does so by one operator, and does not otherwise use it.
//! - No thread loop is inside a vector loop, or inside the fast code of a version on an instruction set.
//! - A vector loop holds only scalar code. A local loop is inside a global one.
//!
//! Whether the iterations of a parallel loop are independent, and accesses in bounds, depends on the inputs. The
//! [interpreter](crate::interpret) shows that.

mod expr;
mod stmt;

use crate::{Buffer, BufferId, Expr, ExprKind, Function, LabelId, Origin, Param, Scalar, Span, Type, VarId};
use std::collections::HashMap;

pub const MAX_LANES: u32 = 256;

#[derive(Clone, Debug, thiserror::Error)]
#[error("in function `{}`: {message}{}", function.escape_debug(), statement.as_ref().map(|text| format!(", in `{text}`")).unwrap_or_default())]
pub struct VerifyError {
    pub function: String,
    pub message: String,
    /// The head of the innermost statement at fault, in the text form.
    pub statement: Option<String>,
    pub span: Span,
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let mut verifier = Verifier { function, scope: HashMap::new(), place: Place::default(), order: None, at: None };
    verifier.function().map_err(|message| VerifyError {
        function: function.name.clone(),
        message,
        statement: verifier.at.map(|stmt| crate::text::excerpt(function, stmt)),
        span: verifier.at.map(|stmt| stmt.span).unwrap_or_default(),
    })
}

type Checked<T = ()> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    }};
}
use require;

/// Something that has a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Entity {
    Variable(VarId),
    Buffer(BufferId),
    Label(LabelId),
}

/// What surrounds a statement.
#[derive(Clone, Copy, Default)]
struct Place {
    /// How many blocks.
    depth: u32,
    /// The depth of the innermost block that no exit may leave.
    sealed: u32,
    in_vector: bool,
    in_isa: bool,
    in_global: bool,
}

#[derive(Clone, Copy)]
struct Declaration {
    depth: u32,
    assignable: bool,
}

struct Verifier<'a> {
    function: &'a Function,
    scope: HashMap<Entity, Declaration>,
    place: Place,
    /// The length of the calls' orders.
    order: Option<usize>,
    at: Option<&'a crate::Stmt>,
}

impl<'a> Verifier<'a> {
    fn function(&mut self) -> Checked {
        let function = self.function;
        function.variables.iter().try_for_each(|variable| well_formed(variable.ty))?;
        for &param in &function.params {
            match param {
                Param::Value(var) | Param::Result(var) => {
                    self.declare(Entity::Variable(var), matches!(param, Param::Result(_)))?;
                    require!(!function[var].ty.is_vector(), "the parameter {:?} is a vector", function[var].name);
                }
                Param::Buffer(buffer) => {
                    self.declare(Entity::Buffer(buffer), false)?;
                    let Buffer { name, origin, .. } = &function[buffer];
                    require!(*origin != Origin::Local, "the parameter {name:?} is a local buffer");
                }
            }
        }
        for Buffer { name, element, tables, inner, origin, held, .. } in &function.buffers {
            inner.iter().try_for_each(|extent| self.extent(extent))?;
            require!(*tables == 0 || *origin != Origin::Local, "the local buffer {name:?} has tables");
            let is_bytes = *element == Scalar::U8 && inner.is_empty() && *tables == 0 && *origin != Origin::Local;
            require!(held.is_none() || is_bytes, "the held buffer {name:?} is not a parameter of type u8[]");
        }
        self.block(&function.body, self.place, None)
    }

    fn extent(&mut self, extent: &Expr) -> Checked {
        self.expect(extent, Scalar::I64, "an extent")?;
        let varies = |expr: &Expr| match expr.kind {
            ExprKind::Var(var) => !self.function.params.contains(&Param::Value(var)),
            ExprKind::Load(_) | ExprKind::Call(_) => true,
            _ => expr.ty.is_vector(),
        };
        require!(!extent.any(&varies), "an extent depends on more than value parameters");
        Ok(())
    }

    fn describe(&self, entity: Entity) -> Checked<String> {
        let Function { variables, buffers, labels, .. } = self.function;
        let (noun, number, name) = match entity {
            Entity::Variable(VarId(id)) => {
                ("variable", id, variables.get(id as usize).map(|v| format!("{:?}", v.name)))
            }
            Entity::Buffer(BufferId(id)) => ("buffer", id, buffers.get(id as usize).map(|b| format!("{:?}", b.name))),
            Entity::Label(LabelId(id)) => ("label", id, (id < *labels).then(|| id.to_string())),
        };
        name.map(|name| format!("the {noun} {name}")).ok_or_else(|| format!("{noun} {number} does not exist"))
    }

    fn declare(&mut self, entity: Entity, assignable: bool) -> Checked {
        let description = self.describe(entity)?;
        let earlier = self.scope.insert(entity, Declaration { depth: self.place.depth, assignable });
        require!(earlier.is_none(), "{description} is declared again within its scope");
        Ok(())
    }

    fn find(&self, entity: Entity) -> Checked<Declaration> {
        match self.scope.get(&entity) {
            Some(declaration) => Ok(*declaration),
            None => Err(format!("{} is used outside its scope", self.describe(entity)?)),
        }
    }

    fn buffer(&self, buffer: BufferId, subscripts: usize) -> Checked<&'a Buffer> {
        self.find(Entity::Buffer(buffer))?;
        let buffer = &self.function[buffer];
        let (name, rank) = (&buffer.name, buffer.rank());
        require!(subscripts == rank, "the buffer {name:?} takes {rank} subscripts, not {subscripts}");
        Ok(buffer)
    }
}

fn well_formed(ty: Type) -> Checked {
    require!(
        ty.lanes.is_power_of_two() && ty.lanes <= MAX_LANES,
        "the lanes of {ty} are not a power of two up to {MAX_LANES}"
    );
    require!(!ty.is_vector() || ty.scalar != Scalar::LongDouble, "longdouble has no vectors");
    Ok(())
}
