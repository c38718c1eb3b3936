//! Chooses the operands that are worth a packed copy.

use isl::Result;

use super::profile::{Profile, Stream};
use super::search::Search;
use super::tree::{Header, Role, Tree};
use crate::target;

/// A packed value must be read this many times for the copy to pay.
const LEAST_REUSE: f64 = 12.0;
/// The same for a value that goes to all lanes, whose copy saves less on each read.
const LEAST_STRIPS: f64 = 4.0;

/// A statement within a band over strips of its lanes.
struct Strips<'a> {
    id: usize,
    profile: &'a Profile,
    outside: &'a [Header],
    header: &'a Header,
    inside: &'a [&'a Header],
}

impl Strips<'_> {
    fn moves(&self, stream: &Stream, header: &Header) -> bool {
        stream.strides[header.row[&self.id]] != Some(0.0)
    }

    fn trips(&self, header: &Header) -> f64 {
        let dimension = header.row[&self.id];
        let tiles = self.outside.iter().filter(|above| above.row[&self.id] == dimension);
        tiles.map(|above| above.tile as f64).fold(self.profile.trips[dimension], f64::min)
    }

    /// Whether each strip reads its vectors again and again.
    fn repeats(&self, stream: &Stream) -> bool {
        let points = || self.inside.iter().filter(|below| below.tile == 1);
        let reuse: f64 = points().filter(|below| !self.moves(stream, below)).map(|below| self.trips(below)).product();
        // Only a loop outside the one that the load moves in reads the copy again.
        let mut within = points().skip_while(|below| self.moves(stream, below));
        let again = within.any(|below| self.moves(stream, below) && !matches!(below.role, Role::Vector { .. }));
        self.moves(stream, self.header) && again && reuse >= LEAST_REUSE
    }

    /// Whether all strips read the same scalars for the rows of a register tile, from a new line at every step.
    fn shares(&self, stream: &Stream) -> bool {
        let rows = self.inside.iter().find(|below| matches!(below.role, Role::Unroll(_)));
        let step = self.inside.last().filter(|last| last.role == Role::Loop);
        let stride = step.and_then(|step| stream.strides[step.row[&self.id]]);
        !self.moves(stream, self.header)
            && rows.is_some_and(|rows| self.moves(stream, rows))
            && stride.is_some_and(|stride| stride.abs() > 4.0 * target::LINE_BYTES)
            && self.trips(self.header) >= LEAST_STRIPS * self.header.tile as f64
    }
}

impl Search<'_, '_> {
    /// Marks the loads to be packed, if a tree starts with a band over strips of lanes.
    pub fn choose_packs(&mut self, tree: &mut Tree, path: &[Header]) -> Result<()> {
        let Tree::Band(header @ Header { tile: 2.., .. }, child) = tree else { return Ok(()) };
        let whole_strip = Role::Vector { limit: u32::try_from(header.tile).ok() };
        let mut wanted = Vec::new();
        child.each_statement(&mut Vec::new(), &mut |id, inside| {
            if inside.iter().any(|below| below.role == whole_strip && below.row[&id] == header.row[&id]) {
                let strips = Strips { id, profile: &self.profiles[id], outside: path, header, inside };
                for stream in
                    strips.profile.streams.iter().filter(|stream| strips.repeats(stream) || strips.shares(stream))
                {
                    wanted.extend(stream.reference.map(|number| ((id, number), strips.shares(stream))));
                }
            }
        });
        for (load, shared) in wanted {
            if !self.constraints.is_fed(load, &header.row, path)? {
                if shared { &mut header.shared_packs } else { &mut header.packs }.push(load);
            }
        }
        Ok(())
    }
}
