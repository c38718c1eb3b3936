//! In-register transposes. Where each lane runs along a row of its own, a few steps are taken together: a run of each
//! row is loaded at the first of them or stored at the last, and shuffles turn rows into steps.

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{Access, BinaryOp, Block, Expr, ExprKind, For, Scalar, StmtKind, Type};

use super::cells::{Cells, Touch, WINDOW, in_lane, replace_load};
use crate::lower::{Writer, offset};
use crate::target;

/// The bytes within which x86 shuffles are cheapest.
const SEGMENT: u32 = 16;
/// How far ahead rows are prefetched.
const PREFETCH_BYTES: u32 = 256;
/// How many operations the steps that are taken together may have.
const MOST_OPERATIONS: usize = 6000;

/// How many steps one block of a vector type covers. Runs of half a register are joined as they are loaded, which
/// saves the dearest round of shuffles and half of the registers.
pub fn block_steps(ty: Type) -> u32 {
    let segment = SEGMENT / ty.scalar.bytes();
    (ty.lanes / 2).min(2 * segment).max(segment).min(ty.lanes).min(WINDOW)
}

/// Returns how many steps the new body takes, unless nothing changed.
pub fn run(writer: &mut Writer, each: &mut For, cells: &Cells) -> Option<u32> {
    let chosen = (0..cells.touches.len()).filter(|at| can_move(cells, *at)).map(|at| &cells.touches[at]).collect_vec();
    let steps = chosen.iter().map(|touch| block_steps(touch.ty)).max()?;
    let mut operations = 0;
    uir::each_expr(&each.body, &mut |_| operations += 1);
    if operations * steps as usize > MOST_OPERATIONS {
        return None;
    }

    let counter = writer.function.read(each.var);
    let (mut out, mut blocks) = (Block::new(), vec![Vec::new(); chosen.len()]);
    if chosen.iter().map(|touch| i64::from(touch.ty.lanes)).sum::<i64>() > 2 * target::STREAMS {
        chosen.iter().for_each(|touch| prefetch(writer, touch, &counter, steps, &mut out));
    }
    for step in 0..steps {
        let mut body = each.body.clone();
        uir::substitute(&mut body, each.var, &offset(&counter, step));
        let at_step = |touch: &Touch, step: u32| {
            let mut access = touch.access.clone();
            access
                .index
                .iter_mut()
                .for_each(|subscript| *subscript = subscript.with(each.var, &offset(&counter, step)));
            access
        };
        uir::refresh(writer.function, &mut body);
        for (position, mut stmt) in body.into_iter().enumerate() {
            let mut is_kept = true;
            for (touch, block) in chosen.iter().zip(&mut blocks).filter(|(touch, _)| touch.position == position) {
                let (length, course) = (block_steps(touch.ty), touch.course.as_ref().expect("it can move"));
                let rises = course.along.as_constant() == Some(1);
                let first = step - step % length;
                let lowest = at_step(touch, if rises { first } else { first + length - 1 });
                let rows = Rows { access: lowest, ty: touch.ty, length };
                match &stmt.kind {
                    StmtKind::Store(_, value) if touch.written => {
                        let value = writer.bind(&mut out, "step", value.clone());
                        block.insert(if rises { block.len() } else { 0 }, value);
                        if block.len() == length as usize {
                            rows.store(writer, std::mem::take(block), &mut out);
                        }
                        is_kept = false;
                    }
                    _ => {
                        if step == first {
                            *block = rows.load(writer, &mut out);
                        }
                        replace_load(
                            &mut stmt,
                            &at_step(touch, step),
                            &block.remove(if rises { 0 } else { block.len() - 1 }),
                        );
                    }
                }
            }
            out.extend(is_kept.then_some(stmt));
        }
    }
    each.body = out;
    Some(steps)
}

/// Asks for what lies ahead in the rows, where the hardware cannot follow so many. A line lasts for several rounds of
/// `steps`, so the rows take turns.
fn prefetch(writer: &mut Writer, touch: &Touch, counter: &Expr, steps: u32, out: &mut Block) {
    let (bytes, course) = (touch.ty.scalar.bytes(), touch.course.as_ref().expect("it can move"));
    let turns = (target::LINE_BYTES as u32 / (steps * bytes)).clamp(1, touch.ty.lanes);
    let turns = if writer.function[touch.access.buffer].tables > 0 { 1 } else { turns };
    let round = Expr::binary(BinaryOp::Shr, counter.clone(), Expr::index(steps.ilog2().into()));
    let turn = Polynomial::atom(Expr::binary(BinaryOp::And, round, Expr::index((turns - 1).into())));
    let ahead = &(&turn * &course.across) + &(&course.along * &Polynomial::constant((PREFETCH_BYTES / bytes).into()));
    for lane in (0..touch.ty.lanes).step_by(turns as usize) {
        let mut access = in_lane(&touch.access, lane);
        let last = access.index.last_mut().expect("an access has a subscript");
        *last = Expr::binary(BinaryOp::Add, last.clone(), ahead.to_expr(Scalar::I64));
        out.push(writer.stmt(StmtKind::Prefetch(access)));
    }
}

/// Whether an access runs along rows, and no other comes between it and the edge of its block that it moves to.
fn can_move(cells: &Cells, at: usize) -> bool {
    let touch = &cells.touches[at];
    let along = touch.course.as_ref().and_then(|course| course.along.as_constant());
    let is_in_the_way = |other: usize| {
        let Some([own, theirs]) = cells.pair(at, other).map(|pair| pair.tracks) else { return true };
        let passed = if touch.written { other > at } else { other < at };
        let steps = i64::from(!passed)..block_steps(touch.ty).into();
        let steps = steps.map(|steps| if touch.written { steps } else { -steps });
        steps.cartesian_product(0..touch.ty.lanes).any(|(step, lane)| theirs.lane(own.cell(lane, 0), step).is_some())
    };
    touch.certain
        && touch.strided
        && touch.ty.scalar != Scalar::Bool
        && matches!(along, Some(1 | -1))
        && !cells.rivals(at).filter(|other| touch.written || cells.touches[*other].written).any(is_in_the_way)
}

/// A run of `length` elements from the cell of each lane of an access.
struct Rows {
    access: Access,
    ty: Type,
    length: u32,
}

impl Rows {
    /// The run of a lane, and the condition on which the lane is active.
    fn run(&self, lane: u32) -> (Access, Option<Expr>) {
        let mut access = in_lane(&self.access, lane);
        let last = access.index.last_mut().expect("an access has a subscript");
        *last = Expr::ramp(last.clone(), Expr::index(1), self.length);
        (access, self.access.mask.clone().map(|mask| mask.lane(Expr::index(lane.into()))))
    }

    /// The lanes whose runs lie end to end in one vector.
    fn lanes(&self, vector: u32) -> impl Iterator<Item = u32> {
        (vector..self.ty.lanes).step_by(self.length as usize)
    }

    /// One vector for each column, by rising address.
    fn load(&self, writer: &mut Writer, out: &mut Block) -> Vec<Expr> {
        let ty = self.ty.with_lanes(self.length);
        let run = |lane| {
            let (access, active) = self.run(lane);
            let load = Expr::new(ExprKind::Load(access), ty);
            active.into_iter().fold(load, |load, active| Expr::select(active, load, Expr::zero(ty)))
        };
        let join = |low: Expr, high: Expr| {
            let picks = 0..2 * low.ty.lanes;
            Expr::shuffle(low, high, picks)
        };
        let joined = |vector| self.lanes(vector).map(run).tree_reduce(join).expect("a vector has a run");
        let vectors = (0..self.length).map(|vector| writer.bind(out, "rows", joined(vector))).collect();
        self.transposed(writer, vectors, out)
    }

    fn store(&self, writer: &mut Writer, columns: Vec<Expr>, out: &mut Block) {
        for (vector, rows) in (0..).zip(self.transposed(writer, columns, out)) {
            for lane in self.lanes(vector) {
                let (access, active) = self.run(lane);
                let picks = lane - vector..lane - vector + self.length;
                let store = writer.stmt(StmtKind::Store(access, Expr::shuffle(rows.clone(), rows.clone(), picks)));
                out.push(
                    active
                        .into_iter()
                        .fold(store, |store, active| writer.stmt(StmtKind::If(active, vec![store], vec![]))),
                );
            }
        }
    }

    /// Transposes each square of `length` neighbouring lanes of all the vectors.
    fn transposed(&self, writer: &mut Writer, mut vectors: Vec<Expr>, out: &mut Block) -> Vec<Expr> {
        let (lanes, segment) = (self.ty.lanes, self.length.min(SEGMENT / self.ty.scalar.bytes()));
        // Each round zips the first half of the vectors with the second: `unit` lanes at a time, within `span` lanes.
        let mut round = |vectors: &[Expr], unit: u32, span: u32| {
            let (low, high) = vectors.split_at(vectors.len() / 2);
            let mut zip = |((low, high), half): ((&Expr, &Expr), u32)| {
                let pick = |lane: u32| {
                    let (start, turn) = (lane - lane % span + half * span / 2, lane % span / unit);
                    turn % 2 * lanes + start + turn / 2 * unit + lane % unit
                };
                writer.bind(out, "zipped", Expr::shuffle(low.clone(), high.clone(), (0..lanes).map(pick)))
            };
            low.iter().zip(high).cartesian_product(0..2).map(&mut zip).collect_vec()
        };
        if self.length > segment {
            let zipped = round(&vectors, segment, self.length);
            vectors = zipped.iter().step_by(2).chain(zipped.iter().skip(1).step_by(2)).cloned().collect();
        }
        let within =
            |square: &[Expr]| (0..segment.ilog2()).fold(square.to_vec(), |square, _| round(&square, 1, segment));
        vectors.chunks(segment as usize).flat_map(within).collect()
    }
}
