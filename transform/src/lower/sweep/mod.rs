//! Sweeps: sequential loops whose vectors move through memory at a steady pace. Values that one step leaves for the
//! next stay in registers, and lanes that each run along a row get their elements in transposed blocks.
//!
//! The rewritten loop takes the steps that it can. The loop as it was takes the rest: the last few, or all of them if
//! the rows turn out too close together.

mod cells;
mod forward;
mod transpose;

use uir::{Axis, BinaryOp, Block, CompareOp, Expr, For, Function, StmtKind};

use super::{Writer, each_loop};
use cells::Cells;
pub use cells::{Aliases, in_lane, is_strided, offsets, replace_load, unconditional_loads};

pub fn run(function: &mut Function) {
    let aliases = Aliases::of(&function.body);
    each_loop(function, &mut |mut writer, each, _, out| {
        let known = (writer.function.variables.len(), writer.function.labels);
        match is_sweep(&each).then(|| rewrite(&mut writer, each.clone(), &aliases)).flatten() {
            Some(block) => out.extend(block),
            None => {
                writer.function.variables.truncate(known.0);
                writer.function.labels = known.1;
                out.push(writer.stmt(StmtKind::For(each)));
            }
        }
    });
}

fn is_sweep(each: &For) -> bool {
    let mut has_vectors = false;
    uir::each_access(&each.body, &mut |access, _| has_vectors |= access.index.iter().any(|s| s.ty.is_vector()));
    let nested =
        uir::any_stmt(&each.body, &|stmt| matches!(stmt.kind, StmtKind::Allocate { .. } | StmtKind::Version { .. }));
    has_vectors && each.axis == Axis::Loop && !nested && !uir::has_loop(&each.body) && !uir::escapes(&each.body)
}

fn rewrite(writer: &mut Writer, mut each: For, aliases: &Aliases) -> Option<Block> {
    let mut out = Block::new();
    writer.normalize(&mut out, &mut each);
    let (mut fast, mut prologue) = (each.clone(), Block::new());
    uir::refresh(writer.function, &mut fast.body);

    let cells = Cells::of(writer.function, &fast, aliases);
    let mut conditions = cells.conditions();
    let reach = forward::run(writer, &mut fast, &cells, &mut prologue);
    let cells = Cells::of(writer.function, &fast, aliases);
    conditions.extend(cells.conditions().into_iter().filter(|new| !conditions.contains(new)).collect::<Vec<_>>());
    let steps = transpose::run(writer, &mut fast, &cells);
    if reach.is_none() && steps.is_none() {
        return None;
    }

    let (reach, steps) = (reach.unwrap_or(0), steps.unwrap_or(1));
    conditions.push(Expr::compare(CompareOp::Ge, each.trips(), Expr::index(reach.max(steps).into())));
    let taken =
        writer.bind(&mut out, "swept", conditions.into_iter().fold(Expr::boolean(true), Expr::and).simplified());
    let whole = Expr::binary(BinaryOp::And, each.trips(), Expr::index(-i64::from(steps)));
    let end = Expr::exact(BinaryOp::Add, each.start.clone(), whole);
    let rest = writer.bind(&mut out, "rest", Expr::select(taken.clone(), end, each.start.clone()).simplified());
    prologue.push(writer.counted(fast.var, [each.start.clone(), rest.clone()], steps.into(), fast.body));
    out.push(writer.stmt(StmtKind::If(taken, prologue, vec![])));
    out.push(writer.stmt(StmtKind::For(For { start: rest, ..each })));
    Some(out)
}
