//! The ways in which a loop, or a few together, can open a subtree: in order, on threads, in lanes or as a register
//! tile.

use dependence::{Loop, Private};
use isl::Result;
use itertools::Itertools;
use uir::{Axis, For};

use super::search::{Candidate, Search};
use super::tree::{Header, Role, Row};
use crate::lower::vectorize;
use crate::target;

/// How many of the innermost loops are tried in every order: around a register tile, and inside one.
const PERMUTED: [usize; 2] = [4, 2];
/// A loop with no more iterations than this is better written out than put in lanes.
const FEW_TRIPS: f64 = 4.0;

impl Search<'_, '_> {
    /// The runs of bands that may come next, those nearest to the source first.
    pub fn openings(&mut self, group: &[usize], path: &[Header], candidates: &[Candidate]) -> Result<Vec<Vec<Header>>> {
        let in_registers = path.iter().any(|header| matches!(header.role, Role::Unroll(_) | Role::Vector { .. }));
        let left = group.iter().map(|id| self.unused(*id, path).len()).max().unwrap_or(0);
        let orders = if left > PERMUTED[usize::from(in_registers)] { 1 } else { candidates.len() };
        let mut openings: Vec<_> =
            candidates.iter().take(orders).map(|candidate| vec![candidate.sequential()]).collect();
        if in_registers {
            return Ok(openings);
        }
        let threaded = path.iter().any(|header| header.role == Role::Thread);
        let outer_roles: &[Role] = if threaded { &[Role::Loop] } else { &[Role::Loop, Role::Thread] };
        let parallel: Vec<_> =
            candidates.iter().filter(|candidate| candidate.carried.is_empty()).map(|c| &c.row).collect();
        // Kernels lie within tiles, and edges are too little work to be worth the code of one.
        let has_tiles = |id: usize| self.unused(id, path).last() >= Some(&self.model.statements[id].own_depth());
        if group.iter().any(|id| has_tiles(*id) || self.profiles[*id].is_edge) {
            openings.extend(parallel.iter().filter(|_| !threaded).map(|row| vec![Header::new(row, 1, Role::Thread)]));
            return Ok(openings);
        }
        let depth = group
            .iter()
            .map(|id| self.unused(*id, path).len() + usize::from(self.profiles[*id].has_loops))
            .max()
            .unwrap_or(0);
        let vectorizable = group.iter().all(|id| self.profiles[*id].vectorizable);
        let lanes = target::WIDEST.bytes / self.widest(group);
        let sums =
            group.iter().flat_map(|id| &self.profiles[*id].accumulators).collect::<std::collections::BTreeSet<_>>();
        let sums = sums.len().max(1) as u32;

        let trips =
            |row: &Row| row.iter().map(|(id, dimension)| self.profiles[*id].trips[*dimension]).fold(0.0, f64::max);
        // A short loop gets vectors that it fills.
        let filled = |row: &Row, lanes: u32| lanes.min((trips(row) as u32).next_power_of_two());

        for &row in &parallel {
            if !threaded {
                openings.push(vec![Header::new(row, 1, Role::Thread)]);
            }
            if vectorizable && depth == 1 && trips(row) > FEW_TRIPS {
                let limit = Some(filled(row, lanes)).filter(|filled| *filled < lanes);
                let vector = Header::new(row, 1, Role::Vector { limit });
                openings.push(vec![vector.clone()]);
                if !threaded {
                    openings.push(vec![Header::new(row, self.chunk(group, lanes), Role::Thread), vector]);
                }
            }
        }
        if vectorizable && depth == 1 {
            for candidate in
                candidates.iter().filter(|candidate| !candidate.carried.is_empty() && trips(&candidate.row) > FEW_TRIPS)
            {
                openings.extend(self.lockstep(candidate, lanes)?.map(|header| vec![header]));
            }
        }
        // Among equals the lanes go to the inner loop, along which results are usually stored.
        for (&row, &role) in itertools::iproduct!(parallel.iter().rev(), outer_roles).filter(|_| depth > 1) {
            if group.iter().all(|id| !self.profiles[*id].diverges && !self.profiles[*id].allocates) {
                let rows = even_share(trips(row), (target::SCALARS_IN_FLIGHT / sums).max(2));
                openings.push(vec![Header::new(row, rows.into(), role), Header::new(row, 1, Role::Unroll(rows))]);
            }
            if !vectorizable || trips(row) <= FEW_TRIPS {
                continue;
            }
            let strip = filled(row, lanes * target::VECTORS_IN_FLIGHT);
            let vector = |strip: u32| Header::new(row, 1, Role::Vector { limit: Some(strip) });
            for strip in [strip, lanes.min(strip)].into_iter().dedup() {
                openings.push(vec![Header::new(row, strip.into(), role), vector(strip)]);
            }
            for other in candidates.iter().filter(|other| disjoint(&other.row, row)) {
                if other.carried.is_empty() && depth > 2 && group.iter().all(|id| !self.profiles[*id].diverges) {
                    // A quarter of the registers is left for operands.
                    let most = (target::WIDEST.count * 3 / 4 / strip.div_ceil(lanes) / sums)
                        .clamp(2, target::SCALARS_IN_FLIGHT);
                    let rows = even_share(trips(&other.row), most);
                    let points = [Header::new(&other.row, 1, Role::Unroll(rows)), vector(strip)];
                    let tiles = |outer, inner| {
                        [Header::new(row, strip.into(), outer), Header::new(&other.row, rows.into(), inner)]
                    };
                    let ([strips, blocks], [inner_strips, outer_blocks]) =
                        (tiles(role, Role::Loop), tiles(Role::Loop, role));
                    let by_strips = [&[strips, blocks], &points[..]].concat();
                    for ordered in candidates.iter().filter(|each| !each.carried.is_empty() && disjoint(&each.row, row))
                    {
                        let steps = Header::new(&ordered.row, target::PANEL_STEPS, Role::Loop);
                        openings.extend(
                            (trips(&ordered.row) > target::PANEL_STEPS as f64)
                                .then(|| [&[steps], &by_strips[..]].concat()),
                        );
                    }
                    openings.push(by_strips);
                    openings.push([&[outer_blocks, inner_strips], &points[..]].concat());
                } else if !other.carried.is_empty() && depth == 2 {
                    // A few steps of the ordered loop at a time, along whole rows.
                    let columns = Header::new(row, (target::PAGE_BYTES / 2 / self.widest(group)).into(), role);
                    let steps =
                        [Header::new(&other.row, target::STREAMS, Role::Loop), vector(strip), other.sequential()];
                    openings.push((role == Role::Thread).then_some(columns).into_iter().chain(steps).collect());
                }
            }
        }
        Ok(openings)
    }

    /// How many iterations of an innermost loop are worth handing to a thread at once.
    fn chunk(&self, group: &[usize], lanes: u32) -> i64 {
        let cycles: f64 = group.iter().map(|id| self.profiles[*id].scalar).sum();
        ((target::FORK / cycles.max(1.0)) as u32).next_power_of_two().max(lanes).into()
    }

    /// Lanes for an innermost loop whose dependences either survive lockstep or reach further than a strip.
    fn lockstep(&self, candidate: &Candidate, lanes: u32) -> Result<Option<Header>> {
        let (mut nearest, carries) = (i64::MAX, std::cell::LazyCell::new(|| self.lanes_can_carry(&candidate.row)));
        for open in &candidate.carried {
            if open.edge.commutes || (!open.edge.in_memory && !*carries) {
                return Ok(None);
            }
            if open.edge.in_memory && !(open.edge.survives_lockstep && open.edge.source <= open.edge.sink) {
                nearest = nearest.min(self.constraints.nearest(open, &candidate.row)?);
            }
        }
        // A load that straddles two recent stores stalls, which costs more than lanes gain.
        let strip = 1 << nearest.max(1).ilog2().min(target::WIDEST.bytes.ilog2());
        let aligned = nearest % strip == 0 || nearest > (8 * lanes).into();
        let limit = (nearest < i64::MAX).then_some(strip as u32);
        Ok((strip > 1 && aligned).then(|| Header::new(&candidate.row, 1, Role::Vector { limit })))
    }

    /// Whether the variables that an innermost loop carries all have a form that lanes can pass on.
    fn lanes_can_carry(&self, row: &Row) -> bool {
        let Some((first, dimension)) = row.first_key_value() else { return false };
        let is_inside = |private: &&Private| row.get(&private.statements[0]).is_some_and(|own| *own < private.depth);
        let declarations = self.model.privates.iter().filter(is_inside).map(|private| private.declaration.clone());
        let body = declarations.chain(row.keys().flat_map(|id| self.model.statements[*id].body.clone())).collect();
        let Loop { var, start, end, .. } = self.model.loops[self.model.statements[*first].loops[*dimension]].clone();
        vectorize::accepts(
            &self.model.function,
            &For { var, start, end, step: 1, axis: Axis::Loop, body, source: None },
        )
    }
}

fn disjoint(a: &Row, b: &Row) -> bool {
    a.values().zip(b.values()).all(|(a, b)| a != b)
}

/// The rows of a register tile: at most `most`, and a divisor of a short loop's trips if there is a large one.
fn even_share(trips: f64, most: u32) -> u32 {
    let is_short = trips < f64::from(8 * most);
    (most.div_ceil(2).max(2)..=most).rev().find(|rows| is_short && (trips as u32).is_multiple_of(*rows)).unwrap_or(most)
}
