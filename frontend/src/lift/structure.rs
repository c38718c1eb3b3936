//! Turns jumps to the end of a block into branches, where that copies no code.

use uir::{Block, Expr, LabelId, Span, Stmt, StmtKind};

/// The statements of `body`, with a label around them only if something still exits to it.
pub fn labelled(label: LabelId, mut body: Block, span: Span) -> Block {
    absorb(label, &mut body);
    if exits_to(label, &body) { vec![Stmt::new(StmtKind::Labelled(label, body), span)] } else { body }
}

/// The same for statements whose declarations must stay in scope afterwards.
pub fn labelled_open(label: LabelId, body: Block, span: Span) -> Block {
    let (mut declarations, mut rest) = (Vec::new(), Vec::new());
    for stmt in body {
        match stmt.kind {
            StmtKind::Let(var, value) if !rest.is_empty() => {
                declarations.push(Stmt::new(StmtKind::Let(var, Expr::zero(value.ty)), stmt.span));
                rest.push(Stmt::new(StmtKind::Assign(var, value), stmt.span));
            }
            StmtKind::Allocate { .. } => declarations.push(stmt),
            _ if rest.is_empty() && !exits_to(label, std::slice::from_ref(&stmt)) => declarations.push(stmt),
            _ => rest.push(stmt),
        }
    }
    [declarations, labelled(label, rest, span)].concat()
}

pub fn exits_to(label: LabelId, block: &[Stmt]) -> bool {
    uir::any_stmt(block, &|stmt| stmt.kind == StmtKind::Exit(label))
}

fn always_exits(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::Exit(_) => true,
        StmtKind::If(_, then, otherwise) => always_exits(then) && always_exits(otherwise),
        _ => false,
    })
}

/// Simplifies a block that ends where `label` does.
fn absorb(label: LabelId, block: &mut Block) {
    for at in 0..block.len() {
        let is_last = at + 1 == block.len();
        match &block[at].kind {
            StmtKind::Exit(target) => return block.truncate(at + usize::from(*target != label)),
            StmtKind::If(_, then, otherwise)
                if exits_to(label, &block[at..=at]) && (is_last || always_exits(then) || always_exits(otherwise)) => {}
            _ => continue,
        }
        let mut rest = block.split_off(at + 1);
        if let StmtKind::If(condition, then, otherwise) = &mut block[at].kind {
            if always_exits(then) {
                otherwise.append(&mut rest)
            } else {
                then.append(&mut rest)
            }
            absorb(label, then);
            absorb(label, otherwise);
            if then.is_empty() {
                *condition = condition.clone().negated();
                std::mem::swap(then, otherwise);
            }
        }
        return;
    }
}
