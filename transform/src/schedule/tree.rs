//! Schedule trees. Distribution is a sequence, interchange is the order of bands, and tiling is a second band over
//! the same row.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

/// For each statement, the dimension that a loop runs over.
pub type Row = BTreeMap<usize, usize>;

#[derive(Clone, Debug)]
pub enum Tree {
    Leaf(usize),
    Sequence(Vec<Tree>),
    Band(Header, Box<Tree>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Header {
    pub row: Row,
    /// The loop runs over `floor(dimension / tile)`. A band with a tile of 1 is a point band.
    pub tile: i64,
    pub role: Role,
    /// Whether a value flows from one iteration to the next.
    pub recurrent: bool,
    /// References, by statement and number, that each iteration first copies into contiguous scratch.
    pub packs: Vec<(usize, usize)>,
    /// Those that are copied once, before the loop, for all its iterations.
    pub shared_packs: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Loop,
    Thread,
    Unroll(u32),
    Vector { limit: Option<u32> },
}

impl Header {
    pub fn new(row: &Row, tile: i64, role: Role) -> Self {
        Self { row: row.clone(), tile, role, recurrent: false, packs: Vec::new(), shared_packs: Vec::new() }
    }

    pub fn all_packs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.packs.iter().chain(&self.shared_packs).copied()
    }
}

/// The point bands of a path. Each uses up one dimension of every statement below it.
pub fn points(path: &[Header]) -> impl Iterator<Item = &Row> {
    path.iter().filter(|header| header.tile == 1).map(|header| &header.row)
}

impl Tree {
    pub fn sequence(mut children: Vec<Self>) -> Self {
        if children.len() == 1 { children.remove(0) } else { Self::Sequence(children) }
    }

    pub fn under(self, headers: &[Header]) -> Self {
        headers.iter().rev().fold(self, |child, header| Self::Band(header.clone(), Box::new(child)))
    }

    /// Visits the statements in order, each with the bands around it.
    pub fn each_statement<'a>(&'a self, path: &mut Vec<&'a Header>, visit: &mut impl FnMut(usize, &[&'a Header])) {
        match self {
            Self::Leaf(id) => visit(*id, path),
            Self::Sequence(children) => children.iter().for_each(|child| child.each_statement(path, visit)),
            Self::Band(header, child) => {
                path.push(header);
                child.each_statement(path, visit);
                path.pop();
            }
        }
    }

    pub fn statements(&self) -> Vec<usize> {
        let mut statements = Vec::new();
        self.each_statement(&mut Vec::new(), &mut |id, _| statements.push(id));
        statements
    }

    pub fn without_threads(&self) -> Self {
        match self {
            Self::Leaf(id) => Self::Leaf(*id),
            Self::Sequence(children) => Self::Sequence(children.iter().map(Self::without_threads).collect()),
            Self::Band(header, child) => {
                let role = if header.role == Role::Thread { Role::Loop } else { header.role };
                Self::Band(Header { role, ..header.clone() }, Box::new(child.without_threads()))
            }
        }
    }
}

/// A band shows as the dimension of each statement, its tile, its role and a `p` for each pack.
impl fmt::Display for Tree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (header, child) = match self {
            Self::Leaf(id) => return write!(out, "S{id}"),
            Self::Sequence(children) => return write!(out, "{{{}}}", children.iter().format("; ")),
            Self::Band(header, child) => (header, child),
        };
        write!(out, "{}", header.row.values().format(""))?;
        if header.tile > 1 {
            write!(out, "/{}", header.tile)?;
        }
        match header.role {
            Role::Loop => {}
            Role::Thread => write!(out, "T")?,
            Role::Unroll(rows) => write!(out, "U{rows}")?,
            Role::Vector { limit } => write!(out, "V{}", limit.iter().format(""))?,
        }
        write!(out, "{} {child}", "p".repeat(header.all_packs().count()))
    }
}
