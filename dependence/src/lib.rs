//! Dependence analysis of a region in plain UIR.
//!
//! [`scalars`] first takes away the dependences that only reused variables cause. A [`Model`] then describes the
//! region as statements with affine domains and accesses, exactly where it can and conservatively elsewhere, and keeps
//! each assumption that it needed. A [`Graph`] holds the dependences between those statements.

mod affine;
mod delinearize;
mod destination;
mod distances;
mod expression;
mod extract;
mod footprint;
mod graph;
mod guard;
mod model;

mod ranges;
mod references;
pub mod scalars;
mod scan;
mod space;
mod storage;
mod updates;
mod vectors;

pub use expression::speculated;
pub use graph::{Dependence, Graph, Kind, components, distance};
pub use guard::{Guard, Inspection};
pub use model::{Loop, Mode, Model, Place, Private, Reference, Statement};
pub use scan::Scan;
pub use space::{Fill, Tile};
pub use storage::Side;
pub use vectors::{Carried, Direction};

/// Why a region cannot be analysed or guarded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Isl(#[from] isl::Error),
    #[error("a counter may wrap around or a check may fail, which cannot be ruled out before the loop starts")]
    Unchecked,
    #[error("`{unbounded}` may overlap `{other}`, and the part of it that the loop uses is not known beforehand")]
    Unbounded { unbounded: String, other: String },
    #[error("the rows of `{0}` may overlap, and which of them the loop uses is not known beforehand")]
    Rows(String),
    #[error(
        "the strides of `{0}` may make its elements overlap, and which of them the loop uses is not known beforehand"
    )]
    Strides(String),
    #[error("the nest has more than {0} {1}")]
    TooMany(usize, &'static str),
}

pub type Result<T> = std::result::Result<T, Error>;
