//! Puts the scans that find the extent of indirect accesses in front of a region's fast code. Each is scheduled like a
//! region of its own, so that it gets lanes and threads too.

use std::collections::BTreeSet;

use dependence::{Inspection, Scan};
use uir::{Block, Expr, Function, Param, Span, Stmt, StmtKind, Usage};

/// Code that runs `fast` if all the inspections pass, and else `original`.
pub fn around(function: &mut Function, inspections: Vec<Inspection>, fast: Block, original: &Block) -> Block {
    let stmt = |kind| Stmt::new(kind, Span::default());
    inspections.into_iter().rev().fold(fast, |fast, Inspection { scans, assumptions }| {
        let mut block = Block::new();
        for Scan { results, body } in scans {
            block.extend(results.into_iter().map(|(var, start)| stmt(StmtKind::Let(var, start))));
            block.push(stmt(StmtKind::If(Expr::boolean(true), scheduled(function, body), vec![])));
        }
        block.push(stmt(StmtKind::Version { assumptions, fast, fallback: original.clone() }));
        block
    })
}

fn scheduled(function: &mut Function, mut body: Block) -> Block {
    uir::refresh(function, &mut body);
    let (mut usage, mut buffers) = (Usage::of(&body), BTreeSet::new());
    uir::each_access(&body, &mut |access, _| _ = buffers.insert(access.buffer));
    for extent in buffers.iter().flat_map(|buffer| &function[*buffer].inner) {
        extent.walk(&mut |expr| usage.read.extend(expr.as_var()));
    }
    let scalars = usage.read.difference(&usage.declared).map(|&var| match usage.changed.contains(&var) {
        true => Param::Result(var),
        false => Param::Value(var),
    });
    let params = scalars.chain(buffers.into_iter().map(Param::Buffer)).collect();
    let scan = Function { params, body, ..function.clone() };
    let scan = crate::schedule(&scan, b"", false).scheduled.unwrap_or(scan);
    *function = Function { params: std::mem::take(&mut function.params), body: vec![], ..scan };
    scan.body
}
