//! Unroll-and-jam: runs several independent iterations of a loop through its inner loops together.
//!
//! Each iteration keeps its own order, so sums keep theirs. Any interleaving of independent iterations is legal; the
//! only question is which loops and branches the copies can share.

use itertools::Itertools;
use uir::{Axis, BinaryOp, Block, CompareOp, Expr, For, Function, Scalar, Stmt, StmtKind, Usage, VarId};

use super::{Writer, offset};

/// A larger factor, which only hand-written UIR can ask for, is cut to this.
const MAX_ROWS: u32 = 32;

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    uir::expand_stmts(&mut body, &mut |stmt| match stmt.kind {
        StmtKind::For(each @ For { axis: Axis::Unroll(rows), .. }) => {
            unroll(Writer { function, span: stmt.span }, each, rows.clamp(1, MAX_ROWS))
        }
        _ => vec![stmt],
    });
    function.body = body;
}

fn unroll(mut writer: Writer, mut each: For, rows: u32) -> Block {
    let mut out = Block::new();
    writer.normalize(&mut out, &mut each);
    let group = writer.function.copy_variable(each.var);
    let first = writer.function.read(group);
    let copy = |row: u32| {
        let mut copy = each.body.clone();
        uir::substitute(&mut copy, each.var, &offset(&first, row));
        uir::refresh(writer.function, &mut copy);
        copy
    };
    let copies: Vec<_> = (0..rows).map(copy).collect();
    let usage = Usage::of(&copies.concat());
    let inner = usage.declared.union(&usage.changed).copied().collect();
    let whole = Expr::compare(CompareOp::Le, offset(&first, rows), each.end.clone());
    let mut jammer = Jammer { writer, inner, conditions: vec![whole] };
    let jammed = jammer.block(copies);
    let Jammer { writer, conditions, .. } = jammer;
    let last = Expr::binary(BinaryOp::Min, offset(&first, rows), each.end.clone());
    let apart = writer.counted(each.var, [first, last], 1, each.body);
    let condition = conditions.into_iter().unique().fold(Expr::boolean(true), Expr::and);
    out.push(writer.counted(
        group,
        [each.start, each.end],
        rows.into(),
        vec![writer.stmt(StmtKind::If(condition, jammed, vec![apart]))],
    ));
    out
}

struct Jammer<'a> {
    writer: Writer<'a>,
    /// The variables without a value before the group starts.
    inner: Vec<VarId>,
    /// What must hold of a group of rows for the jammed code to serve it.
    conditions: Vec<Expr>,
}

impl Jammer<'_> {
    /// Merges copies of one block.
    fn block(&mut self, copies: Vec<Block>) -> Block {
        let mut copies: Vec<_> = copies.into_iter().map(Vec::into_iter).collect();
        let mut out = Block::new();
        while let Some(twins) = copies.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>() {
            self.stmt(twins, &mut out);
        }
        out
    }

    fn is_known_before(&self, expr: &Expr) -> bool {
        !expr.any(&|expr| expr.is_guarded() || expr.as_var().is_some_and(|var| self.inner.contains(&var)))
    }

    fn stmt(&mut self, mut twins: Vec<Stmt>, out: &mut Block) {
        let first = std::slice::from_ref(&twins[0]);
        if !uir::has_loop(first) || uir::escapes(first) {
            return out.extend(twins);
        }
        let inner = |twins: &mut [Stmt], side: usize| {
            twins.iter_mut().map(|twin| std::mem::take(twin.blocks_mut()[side])).collect()
        };
        let heads: Vec<_> = twins
            .iter()
            .map(|twin| twin.exprs()[..].first().copied().cloned())
            .collect::<Option<_>>()
            .unwrap_or_default();
        match &twins[0].kind {
            StmtKind::If(condition, ..) if heads.iter().all_equal() && !condition.sets_errno() => {
                let kind =
                    StmtKind::If(heads[0].clone(), self.block(inner(&mut twins, 0)), self.block(inner(&mut twins, 1)));
                out.push(self.writer.stmt(kind));
            }
            StmtKind::If(condition, _, otherwise) if otherwise.is_empty() && self.is_known_before(condition) => {
                self.conditions.extend(heads.into_iter().map(dependence::speculated));
                out.extend(self.block(inner(&mut twins, 0)));
            }
            StmtKind::For(_) => {
                let loops = twins
                    .into_iter()
                    .filter_map(|twin| if let StmtKind::For(each) = twin.kind { Some(each) } else { None });
                self.counted(loops.collect(), out);
            }
            _ => out.extend(twins),
        }
    }

    fn counted(&mut self, loops: Vec<For>, out: &mut Block) {
        let first = &loops[0];
        let (same_start, same_end) =
            (loops.iter().map(|each| &each.start).all_equal(), loops.iter().map(|each| &each.end).all_equal());
        let pure = !first.start.sets_errno() && !first.end.sets_errno();
        let bounds = [first.start.clone(), first.end.clone()];
        match first.axis {
            Axis::Loop | Axis::Vector { .. } if pure && same_start && same_end => out.push(self.shared(&loops, bounds)),
            Axis::Vector { .. } if bounds.iter().all(|bound| self.is_known_before(bound)) => {
                let pairs = loops
                    .iter()
                    .flat_map(|each| [(&each.start, &bounds[0]), (&each.end, &bounds[1])])
                    .filter(|(a, b)| a != b);
                self.conditions.extend(
                    pairs.map(|(a, b)| dependence::speculated(Expr::compare(CompareOp::Eq, a.clone(), b.clone()))),
                );
                out.push(self.shared(&loops, bounds));
            }
            Axis::Loop if first.step == 1 && self.writer.function[first.var].ty.scalar == Scalar::I64 => {
                self.ragged(loops, [same_start, same_end], out);
            }
            _ => out.extend(loops.into_iter().map(|each| self.writer.stmt(StmtKind::For(each)))),
        }
    }

    /// One loop for all rows.
    fn shared(&mut self, loops: &[For], [start, end]: [Expr; 2]) -> Stmt {
        let var = self.writer.function.copy_variable(loops[0].var);
        self.inner.push(var);
        let body = |each: &For| {
            let mut body = each.body.clone();
            uir::rename(&mut body, &|other| if other == each.var { var } else { other });
            body
        };
        let body = self.block(loops.iter().map(body).collect());
        self.writer.stmt(StmtKind::For(For {
            var,
            start,
            end,
            body,
            step: loops[0].step,
            axis: loops[0].axis.clone(),
            source: loops[0].source,
        }))
    }

    /// Rows share the range that they have in common. Each runs what it has before and after that alone.
    fn ragged(&mut self, mut loops: Vec<For>, [same_start, same_end]: [bool; 2], out: &mut Block) {
        loops.iter_mut().for_each(|each| self.writer.normalize(out, each));
        let extreme = |op, bound: fn(&For) -> &Expr| {
            loops.iter().map(|each| bound(each).clone()).reduce(|a, b| Expr::binary(op, a, b)).expect("there is a row")
        };
        let low = self.writer.bind(out, "low", extreme(BinaryOp::Max, |each| &each.start));
        let high = self.writer.bind(
            out,
            "high",
            Expr::binary(BinaryOp::Max, low.clone(), extreme(BinaryOp::Min, |each| &each.end)),
        );
        for each in loops.iter().filter(|_| !same_start) {
            let end = Expr::binary(BinaryOp::Min, low.clone(), each.end.clone());
            out.push(self.writer.stmt(StmtKind::For(For { end, ..each.clone() })));
        }
        out.push(self.shared(&loops, [low, high.clone()]));
        for each in loops.into_iter().filter(|_| !same_end) {
            out.push(self.writer.stmt(StmtKind::For(For { start: high.clone(), ..each })));
        }
    }
}
