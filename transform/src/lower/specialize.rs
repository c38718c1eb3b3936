//! Repeats each kernel, the largest piece with lanes and no threads, once per instruction set.

use uir::{Assumption, Axis, Block, For, Function, Isa, Stmt, StmtKind};

pub fn run(function: &mut Function) {
    specialize(&mut function.body);
}

fn specialize(block: &mut Block) {
    for stmt in block {
        let whole = std::slice::from_ref(&*stmt);
        let has = |test: fn(&StmtKind) -> bool| uir::any_stmt(whole, &|stmt| test(&stmt.kind));
        let chosen = matches!(&stmt.kind, StmtKind::Version { assumptions, .. } if assumptions.iter().any(|a| matches!(a, Assumption::Isa(_))));
        if chosen || !has(|kind| matches!(kind, StmtKind::For(For { axis: Axis::Vector { .. }, .. }))) {
            continue;
        }
        let divides = has(|kind| {
            matches!(
                kind,
                StmtKind::Version { .. } | StmtKind::For(For { axis: Axis::Thread { .. } | Axis::Global, .. })
            )
        });
        if divides || uir::escapes(whole) {
            stmt.blocks_mut().into_iter().for_each(specialize);
            continue;
        }
        let kernel = stmt.clone();
        for isa in [Isa::Avx2, Isa::Avx512] {
            let (fast, fallback) = (vec![kernel.clone()], vec![stmt.clone()]);
            *stmt =
                Stmt::new(StmtKind::Version { assumptions: vec![Assumption::Isa(isa)], fast, fallback }, kernel.span);
        }
    }
}
