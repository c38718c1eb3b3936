//! Interleaved channels. Strided vector stores that together leave no gap become shuffles and contiguous stores.

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{Access, Axis, Block, Expr, Function, Isa, Scalar, Stmt, StmtKind, Usage};

use super::sweep::{Aliases, in_lane, offsets};
use super::{Writer, each_loop, offset};
use crate::target;

/// More channels than this take more shuffles than their lanes would take stores.
pub const MOST_CHANNELS: i128 = 4;

pub fn run(function: &mut Function) {
    let aliases = Aliases::of(&function.body);
    each_loop(function, &mut |mut writer, mut each, isa, out| {
        let mut first = 0;
        while first < each.body.len() && each.axis == Axis::Loop {
            if let Some(group) = Group::find(writer.function, &each.body, first, &aliases) {
                group.merge(&mut writer, &mut each.body, isa);
            }
            first += 1;
        }
        out.push(writer.stmt(StmtKind::For(each)));
    });
}

struct Group {
    /// Where each channel's store is in the block, by rising address.
    positions: Vec<usize>,
    lowest: Access,
}

impl Group {
    /// The group that starts with a statement, if its stores can all wait for the last.
    fn find(function: &Function, block: &[Stmt], first: usize, aliases: &Aliases) -> Option<Self> {
        let StmtKind::Store(own, _) = &block[first].kind else { return None };
        let [start, stride] = offsets(function, own).filter(|_| own.mask.is_none())?;
        let channels = stride.as_constant().filter(|stride| (2..=MOST_CHANNELS).contains(stride))?;
        let distance = |other: &Access| {
            let [base, _] = offsets(function, other).filter(|[_, across]| *across == stride)?;
            (&base - &start).as_constant()
        };
        let mut members = vec![(0, first, own)];
        for (position, stmt) in block.iter().enumerate().skip(first + 1) {
            let (stmt, mut is_clear) = (std::slice::from_ref(stmt), true);
            uir::each_access(stmt, &mut |other, _| {
                let is_apart = |distance: i128| members.iter().all(|member| (distance - member.0) % channels != 0);
                is_clear &= !aliases.may_share(own.buffer, other.buffer) || distance(other).is_some_and(is_apart);
            });
            let changed = Usage::of(stmt).changed;
            let moves = |part: &Expr| part.is_guarded() || part.as_var().is_some_and(|var| changed.contains(&var));
            if !is_clear
                || uir::escapes(stmt)
                || members.iter().any(|member| member.2.index.iter().any(|s| s.any(&moves)))
            {
                return None;
            }
            match &stmt[0].kind {
                StmtKind::Store(other, _) if other.buffer == own.buffer && other.mask.is_none() => {
                    members.push((distance(other)?, position, other));
                }
                _ => {}
            }
            if members.len() == channels as usize {
                members.sort();
                let positions = members.iter().map(|member| member.1).collect();
                let is_dense = members[members.len() - 1].0 - members[0].0 < channels;
                return is_dense.then(|| Self { positions, lowest: in_lane(members[0].2, 0) });
            }
        }
        None
    }

    fn merge(self, writer: &mut Writer, block: &mut Block, isa: Isa) {
        let channels = self.positions.len() as u32;
        let types = self.positions.iter().filter_map(|position| Some(block[*position].exprs().pop()?.ty));
        let Ok(ty) = types.into_iter().all_equal_value() else { return };
        // SSE2 can zip bytes and words, but not shuffle them.
        if ty.scalar == Scalar::Bool || (isa == Isa::Baseline && ty.scalar.bytes() < 4 && channels > 2) {
            return;
        }
        let mut vectors = Vec::new();
        for position in &self.positions {
            let StmtKind::Store(_, value) = &block[*position].kind else { unreachable!("a member is a store") };
            let var = writer.function.add_variable("channel", ty);
            block[*position].kind = StmtKind::Let(var, value.clone());
            vectors.push(writer.function.read(var));
        }
        let mut out = Block::new();
        while vectors.len() > 1 && 2 * vectors[0].ty.lanes * ty.scalar.bytes() <= target::registers(isa).bytes {
            let join =
                |pair: &[Expr]| Expr::shuffle(pair[0].clone(), pair[pair.len() - 1].clone(), 0..2 * pair[0].ty.lanes);
            vectors = vectors.chunks(2).map(|pair| writer.bind(&mut out, "channels", join(pair))).collect();
        }
        let (mut done, total) = (0, channels * ty.lanes);
        while done < total {
            let length = vectors[0].ty.lanes.min(1 << (total - done).ilog2());
            let picks = (done..done + length).map(|at| at % channels * ty.lanes + at / channels).collect_vec();
            let mut access = self.lowest.clone();
            let last = access.index.last_mut().expect("an access has a subscript");
            *last = Expr::ramp(offset(&Polynomial::wrapped(last).to_expr(Scalar::I64), done), Expr::index(1), length);
            out.push(writer.stmt(StmtKind::Store(access, picked(&vectors, &picks))));
            done += length;
        }
        let after = self.positions.iter().max().expect("a group has members") + 1;
        block.splice(after..after, out);
    }
}

/// A shuffle of any number of vectors laid end to end.
fn picked(vectors: &[Expr], picks: &[u32]) -> Expr {
    let lanes = vectors[0].ty.lanes;
    if vectors.len() <= 2 {
        return Expr::shuffle(vectors[0].clone(), vectors[vectors.len() - 1].clone(), picks.iter().copied());
    }
    let (last, others) = vectors.split_last().expect("there are several");
    let first_of_last = others.len() as u32 * lanes;
    let earlier = picks.iter().map(|pick| if *pick < first_of_last { *pick } else { 0 }).collect_vec();
    let merged = (0..).zip(picks).map(|(lane, pick)| pick.checked_sub(first_of_last).map_or(lane, |own| lanes + own));
    Expr::shuffle(picked(others, &earlier), last.clone(), merged)
}
