//! Writes out the loops over a few interleaved channels inside a vector loop, so that their stores can be merged.

use uir::{Axis, Block, Expr, For, Function, Stmt, StmtKind};

use super::interleave::MOST_CHANNELS;
use super::sweep::offsets;

pub fn run(function: &mut Function) {
    super::each_loop(function, &mut |writer, mut each, _, out| {
        if let Axis::Vector { .. } = each.axis {
            let lanes = each.var;
            uir::expand_stmts(&mut each.body, &mut |stmt| {
                written_out(writer.function, &stmt, lanes).unwrap_or(vec![stmt])
            });
        }
        out.push(writer.stmt(StmtKind::For(each)));
    });
}

fn written_out(function: &mut Function, stmt: &Stmt, lanes: uir::VarId) -> Option<Block> {
    let StmtKind::For(For { var, start, end, step: 1, body, .. }) = &stmt.kind else { return None };
    let (start, end, mut interleaves) = (start.as_int()?, end.as_int()?, false);
    uir::each_access(body, &mut |access, written| {
        let slope = |var| offsets(function, access).and_then(|[offset, _]| offset.slope(var)?.as_constant());
        interleaves |= written
            && slope(*var) == Some(1)
            && slope(lanes).is_some_and(|stride| (end - start..=MOST_CHANNELS).contains(&stride));
    });
    let copy = |channel| {
        let mut copy = body.clone();
        uir::substitute(&mut copy, *var, &Expr::int(channel, function[*var].ty.scalar));
        uir::refresh(function, &mut copy);
        copy
    };
    (interleaves && !uir::has_loop(body)).then(|| (start..end).flat_map(copy).collect())
}
