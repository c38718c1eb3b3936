//! Decides whether the loops inside a region get fast code of their own too, for when its guard fails.

use std::collections::BTreeSet;

use uir::{Assumption, BufferId, Function, Stmt, StmtKind};

/// Whether the guard keeps two arrays apart that none of the nests inside the region's loop uses together. One array
/// under two names, as after `double **q = mesh->q`, then fails it though each nest would pass its own.
pub fn is_worth_it(plain: &Function, scheduled: &Function) -> bool {
    let nests: Vec<_> = plain.body.iter().flat_map(Stmt::blocks).flatten().filter_map(buffers_of_nest).collect();
    let mut is_wider = false;
    uir::each_stmt(&scheduled.body, &mut |stmt| {
        let StmtKind::Version { assumptions, .. } = &stmt.kind else { return };
        for pair in assumptions.iter().map(Assumption::footprints).filter(|footprints| footprints.len() == 2) {
            let [a, b] = [0, 1].map(|side| nests.iter().map(move |nest| nest.contains(&pair[side].buffer)));
            let is_alike = plain[pair[0].buffer].element == plain[pair[1].buffer].element;
            is_wider |=
                is_alike && a.clone().any(|uses| uses) && b.clone().any(|uses| uses) && !a.zip(b).any(|(a, b)| a && b);
        }
    });
    is_wider
}

fn buffers_of_nest(stmt: &Stmt) -> Option<BTreeSet<BufferId>> {
    let (block, mut buffers) = (std::slice::from_ref(stmt), BTreeSet::new());
    uir::each_access(block, &mut |access, _| _ = buffers.insert(access.buffer));
    uir::has_loop(block).then_some(buffers)
}
