//! Functions, with their tables of variables and buffers.

use crate::polynomial::Polynomial;
use crate::{Block, Expr, LabelId, Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub u32);

/// Names are the user's where there is one. They are any text, and need not be unique.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
}

/// A row-major array. It need not be aligned, and subscripts may be negative.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: String,
    pub element: Scalar,
    /// How many subscripts come first that each pick a pointer from a table, as `i` does in `rows[i][j]` for a
    /// `double **`. The others are row-major within the row that the last pointer leads to. No statement writes a table.
    pub tables: usize,
    /// The extent of each row-major dimension but the outermost, as an `I64` over value parameters.
    pub inner: Vec<Expr>,
    pub origin: Origin,
    /// Set when the buffer only stands for the memory behind a parameter. No statement accesses such a buffer.
    pub held: Option<Held>,
    /// Buffers with one number are different members of the same structs, so they interleave and do not overlap.
    pub structs: Option<u32>,
}

impl Buffer {
    pub fn new(name: impl Into<String>, element: Scalar, inner: Vec<Expr>, origin: Origin) -> Self {
        Self { name: name.into(), element, tables: 0, inner, origin, held: None, structs: None }
    }

    pub fn rank(&self) -> usize {
        self.tables + self.inner.len() + 1
    }

    /// The extent of each dimension but the outermost, for comparing subscripts. Rows behind a table may be anywhere, so
    /// they are taken to lie a long, symbolic distance apart.
    pub fn extents(&self) -> impl Iterator<Item = Polynomial> {
        let pitch = Polynomial::atom(Expr::index(1 << 20));
        std::iter::repeat_n(pitch, self.tables).chain(self.inner.iter().map(Polynomial::wrapped))
    }

    /// Whether the memory that the two start at may overlap, for all that is known. Rows behind a table always may.
    pub fn may_overlap(&self, other: &Self) -> bool {
        [self.origin, other.origin].contains(&Origin::Pointer)
            && (self.structs.is_none() || self.structs != other.structs)
    }
}

/// What is known of a buffer's overlap with others. Inside a function, distinct buffers never overlap where one is
/// written; for buffers lifted from C, a guard tests each pair that their origins do not settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// May overlap any other parameter.
    Pointer,
    /// A named object. It overlaps no other `Object`.
    Object,
    /// A `restrict` pointer whose promise covers the region. It overlaps no `Object` and no other `Restrict`; a
    /// `Pointer` may have been derived from it.
    Restrict,
    /// Made by an `Allocate`. It overlaps nothing.
    Local,
}

/// The function keeps a value in a variable while the user's C reads it from memory that a pointer could reach: a
/// global, a struct field, a local whose address is taken. The buffer is that memory, as `bytes` elements of `U8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub bytes: u32,
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// A scalar that the function never assigns.
    Value(VarId),
    /// A scalar that is copied in, may be assigned, and is copied out.
    Result(VarId),
    Buffer(BufferId),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    pub params: Vec<Param>,
    pub variables: Vec<Variable>,
    pub buffers: Vec<Buffer>,
    /// How many labels have been handed out.
    pub labels: u32,
    pub body: Block,
}

impl Function {
    pub fn add_variable(&mut self, name: impl Into<String>, ty: impl Into<Type>) -> VarId {
        self.variables.push(Variable { name: name.into(), ty: ty.into() });
        VarId(self.variables.len() as u32 - 1)
    }

    pub fn add_buffer(&mut self, buffer: Buffer) -> BufferId {
        self.buffers.push(buffer);
        BufferId(self.buffers.len() as u32 - 1)
    }

    pub fn add_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId(self.labels - 1)
    }

    /// A new variable with the name and type of `var`.
    pub fn copy_variable(&mut self, var: VarId) -> VarId {
        let Variable { name, ty } = self[var].clone();
        self.add_variable(name, ty)
    }

    /// The expression that reads `var`.
    pub fn read(&self, var: VarId) -> Expr {
        Expr::var(var, self[var].ty)
    }
}

impl std::ops::Index<VarId> for Function {
    type Output = Variable;

    fn index(&self, var: VarId) -> &Variable {
        &self.variables[var.0 as usize]
    }
}

impl std::ops::Index<BufferId> for Function {
    type Output = Buffer;

    fn index(&self, buffer: BufferId) -> &Buffer {
        &self.buffers[buffer.0 as usize]
    }
}
