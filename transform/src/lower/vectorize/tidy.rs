//! Shortens the lives of masks in a strip's code. There are few registers for them, and C compilers move no assembly.

use uir::{Block, Expr, ExprKind, Scalar, Stmt, StmtKind, Usage};

pub fn run(mut block: Block) -> Block {
    uir::expand_stmts(&mut block, &mut |mut stmt| {
        stmt.blocks_mut().into_iter().for_each(sink_masks);
        match stmt.kind {
            StmtKind::Labelled(label, mut body) => {
                body.pop_if(|last| last.kind == StmtKind::Exit(label));
                let is_left = uir::any_stmt(&body, &|stmt| stmt.kind == StmtKind::Exit(label));
                if is_left { vec![Stmt::new(StmtKind::Labelled(label, body), stmt.span)] } else { body }
            }
            _ => vec![stmt],
        }
    });
    sink_masks(&mut block);
    block
}

/// Drops the masks that nothing reads, and computes those that are read once where they are.
fn sink_masks(block: &mut Block) {
    for at in (0..block.len()).rev() {
        let ([.., stmt], later) = block.split_at_mut(at + 1) else { continue };
        let StmtKind::Let(var, value) = &stmt.kind else { continue };
        let has_effects = |expr: &Expr| expr.is_guarded() || matches!(expr.kind, ExprKind::Call(_));
        if value.ty.scalar != Scalar::Bool || !value.ty.is_vector() || value.any(&has_effects) {
            continue;
        }
        let mut reads = 0;
        uir::each_expr(later, &mut |expr| reads += usize::from(expr.as_var() == Some(*var)));
        if reads > 1 || uir::any_stmt(later, &|stmt| stmt.target() == Some(*var)) {
            continue;
        }
        if reads == 1 {
            let is_reader = |stmt: &Stmt| stmt.exprs().iter().any(|expr| expr.uses(*var));
            let Some(reader) = later.iter().position(is_reader) else { continue };
            let is_stale = Usage::of(&later[..reader]).changed.iter().any(|changed| value.uses(*changed));
            if is_stale || matches!(later[reader].kind, StmtKind::While { .. }) {
                continue;
            }
            uir::substitute(&mut later[reader..=reader], *var, value);
        }
        block.remove(at);
    }
}
