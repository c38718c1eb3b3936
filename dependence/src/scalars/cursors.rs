//! Cursors, as in `if (keep) out[k++] = x`. The step is moved to the end of its branch, so that subscripts name the
//! cursor itself.

use uir::{BinaryOp, Block, Expr, Stmt, StmtKind, Usage};

pub fn run(body: &mut Block) {
    uir::each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::If(_, then, otherwise) = &mut stmt.kind {
            [then, otherwise].into_iter().for_each(step_last);
        }
    });
}

fn step_last(block: &mut Block) {
    let is_step =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(var, value) if *value == next(&Expr::var(*var, value.ty)));
    let Some(place) = block.iter().position(is_step).filter(|_| !uir::escapes(block)) else { return };
    let mut moved = block.clone();
    let step = moved.remove(place);
    let StmtKind::Assign(var, after) = &step.kind else { return };
    let usage = Usage::of(&moved);
    if usage.changed.contains(var) || !usage.read.contains(var) {
        return;
    }
    uir::substitute(&mut moved[place..], *var, after);
    for at in (0..moved.len()).rev() {
        if let StmtKind::Let(copy, value) = moved[at].kind.clone()
            && (value.as_var() == Some(*var) || value == *after)
            && !usage.changed.contains(&copy)
        {
            moved.remove(at);
            uir::substitute(&mut moved, copy, &value);
        }
    }
    moved.push(step);
    *block = moved;
}

/// `cursor + 1`, as C has it for the type.
fn next(cursor: &Expr) -> Expr {
    let add = if cursor.ty.scalar.is_signed() { Expr::exact } else { Expr::binary };
    add(BinaryOp::Add, cursor.clone(), Expr::int(1, cursor.ty.scalar))
}
