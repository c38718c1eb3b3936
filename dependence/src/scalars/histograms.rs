//! Integer histograms. Each block of iterations counts into bins of its own, so the blocks are independent. Their counts
//! are added up afterwards.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use uir::{
    Access, Axis, BinaryOp, Block, Buffer, CompareOp, Expr, ExprKind, For, Function, Origin, Param, Scalar, Stmt,
    StmtKind, Usage, VarId,
};

use super::hand_over::cut;

/// Iterations per block, for a loop without and with loops inside. Clearing and merging its bins is then little work.
const BLOCK: [i64; 2] = [32768, 32];
const MOST_BINS: i128 = 1024;

/// Returns the buffers that hold the histograms.
pub fn run(function: &mut Function, body: &mut Block) -> BTreeSet<uir::BufferId> {
    let mut buffers = BTreeSet::new();
    for mut stmt in std::mem::take(body) {
        let Some((counted, bins)) = find(function, &stmt) else {
            body.push(stmt);
            continue;
        };
        let (span, at) = (stmt.span, |kind| Stmt::new(kind, counted.span));
        let StmtKind::For(each) = &mut stmt.kind else { unreachable!("a histogram is a loop") };
        let size = Expr::index(BLOCK[usize::from(uir::has_loop(&each.body))]);
        let blocks =
            Expr::binary(BinaryOp::FloorDiv, Expr::exact(BinaryOp::Add, each.trips(), size.clone()), size.clone());
        let Buffer { name, element, .. } = function[counted.buffer].clone();
        let own = function.add_buffer(Buffer::new(name, element, vec![Expr::index(bins)], Origin::Local));
        let source = each.source;
        let first = cut(function, each, size.as_int().expect("it is a constant") as i64, span);
        each.source = source;
        let block = Expr::binary(BinaryOp::FloorDiv, function.read(first), size);
        uir::rewrite_accesses(&mut each.body, &mut |access| {
            if access.buffer == counted.buffer {
                (access.buffer, access.index) = (own, vec![block.clone(), access.index[0].clone()]);
            }
        });

        let [row, bin] = ["block", "bin"].map(|name| function.add_variable(name, Scalar::I64));
        let load = |buffer, index| Expr::new(ExprKind::Load(Access { buffer, index, ..counted.clone() }), element);
        let count = load(own, vec![function.read(row), function.read(bin)]);
        let sum = Expr::binary(BinaryOp::Add, load(counted.buffer, vec![function.read(bin)]), count.clone());
        let add = at(StmtKind::Store(Access { index: vec![function.read(bin)], ..counted.clone() }, sum));
        // A bin that nothing fell in may not exist.
        let merge = at(StmtKind::If(Expr::compare(CompareOp::Ne, count, Expr::zero(element)), vec![add], vec![]));
        let over = |var, end, inner| {
            at(StmtKind::For(For {
                var,
                start: Expr::index(0),
                end,
                step: 1,
                axis: Axis::Loop,
                body: vec![inner],
                source: None,
            }))
        };
        let merge = over(row, blocks.clone(), over(bin, Expr::index(bins), merge));
        body.extend([at(StmtKind::Allocate { buffer: own, rows: blocks, cleared: true }), stmt, merge]);
        buffers.insert(counted.buffer);
    }
    buffers
}

/// A store to the histogram of a loop, and how many bins that can have.
fn find(function: &Function, stmt: &Stmt) -> Option<(Access, i64)> {
    let StmtKind::For(each) = &stmt.kind else { return None };
    let is_unknown = |part: &Expr| {
        part.is_guarded() || part.as_var().is_some_and(|var| !function.params.contains(&Param::Value(var)))
    };
    if uir::escapes(&each.body) || each.start.any(&is_unknown) || each.end.any(&is_unknown) {
        return None;
    }
    let (changed, mut ranges, mut updates) = (Usage::of(&each.body).changed, BTreeMap::<VarId, _>::new(), Vec::new());
    uir::each_stmt(&each.body, &mut |stmt| match &stmt.kind {
        StmtKind::Let(var, value) if value.ty.scalar.is_integer() && !changed.contains(var) => {
            ranges.insert(*var, value.range_given(&|var| ranges.get(&var).copied()));
        }
        StmtKind::Store(access, value) if access.index.len() == 1 && is_increment(access, value) => {
            updates.push((access, access.index[0].range_given(&|var| ranges.get(&var).copied())));
        }
        _ => {}
    });
    let mut accessed = Vec::new();
    uir::each_access(&each.body, &mut |access, _| accessed.push(access.buffer));
    let buffers: BTreeSet<_> = updates.iter().map(|(access, _)| access.buffer).collect();
    buffers.into_iter().find_map(|buffer| {
        let own = updates.iter().filter(|(access, _)| access.buffer == buffer).collect_vec();
        let greatest = own.iter().map(|(_, (least, greatest))| if *least < 0 { MOST_BINS } else { *greatest }).max()?;
        let is_alone = accessed.iter().filter(|other| **other == buffer).count() == 2 * own.len();
        (is_alone && (1..MOST_BINS).contains(&greatest)).then(|| (own[0].0.clone(), greatest as i64 + 1))
    })
}

fn is_increment(access: &Access, value: &Expr) -> bool {
    let ExprKind::Binary { op: BinaryOp::Add, left, right, .. } = &value.kind else { return false };
    // With a negative term, a block's own sum could overflow where the whole does not.
    value.ty.scalar.is_integer() && matches!(&left.kind, ExprKind::Load(old) if old == access) && right.range().0 >= 0
}
