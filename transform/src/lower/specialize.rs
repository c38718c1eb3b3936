//! Repeats each kernel, the largest piece with lanes and no threads, once per instruction set.

use uir::{Assumption, Axis, Block, For, Function, Isa, Stmt, StmtKind};

pub fn run(function: &mut Function) {
    specialize(&mut function.body);
}

fn specialize(block: &mut Block) {
    if is_kernel(block) {
        return repeat(block);
    }
    for stmt in block {
        let mut alone = vec![stmt.clone()];
        match &stmt.kind {
            StmtKind::Version { assumptions, .. } if assumptions.iter().any(|a| matches!(a, Assumption::Isa(_))) => {}
            _ if is_kernel(&alone) => {
                repeat(&mut alone);
                *stmt = alone.remove(0);
            }
            _ => stmt.blocks_mut().into_iter().for_each(specialize),
        }
    }
}

fn is_kernel(block: &[Stmt]) -> bool {
    let divides = |stmt: &Stmt| {
        matches!(
            stmt.kind,
            StmtKind::Version { .. } | StmtKind::For(For { axis: Axis::Thread { .. } | Axis::Global, .. })
        )
    };
    uir::any_stmt(block, &|stmt| matches!(stmt.kind, StmtKind::For(For { axis: Axis::Vector { .. }, .. })))
        && !uir::any_stmt(block, &divides)
        && !uir::escapes(block)
}

fn repeat(block: &mut Block) {
    let kernel = block.clone();
    for isa in [Isa::Avx2, Isa::Avx512] {
        let (assumptions, fast, fallback) = (vec![Assumption::Isa(isa)], kernel.clone(), std::mem::take(block));
        block.push(Stmt::new(StmtKind::Version { assumptions, fast, fallback }, kernel[0].span));
    }
}
