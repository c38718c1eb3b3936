//! Privatization. Splits each variable into webs, the groups of assignments that reach common reads; drops the
//! assignments that reach none; and declares each web in the innermost block that holds all of it.
//!
//! That block is always right: a value that is carried round a loop is also read in the first iteration, so its web
//! has an assignment before the loop. A web declared inside a loop is private to the iteration.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;
use uir::{Block, Expr, Function, LabelId, Stmt, StmtKind, Usage, VarId};

pub fn run(function: &mut Function, body: &mut Block) {
    let first = function.variables.len() as u32;
    let mut versions = Versions { function, joins: BTreeMap::new(), exits: BTreeMap::new() };
    versions.block(body, &mut Current::new());
    let joins = versions.joins;
    let is_version = |var: VarId| var.0 >= first;
    let live = sweep(body, &joins, &is_version);
    let mut webs = UnionFind::<u32>::new(function.variables.len());
    for (join, sources) in joins.iter().filter(|(join, _)| live.contains(join)) {
        sources.iter().for_each(|source| _ = webs.union(join.0, source.0));
    }
    uir::rename(body, &|var| VarId(webs.find(var.0)));
    let undeclared = Usage::of(body).changed.into_iter().filter(|var| is_version(*var)).collect();
    declare(function, body, undeclared);
}

/// The version of each variable that reaches a point.
type Current = BTreeMap<VarId, VarId>;

/// Gives every assignment a variable of its own, and every meeting of control flow one that joins them.
struct Versions<'a> {
    function: &'a mut Function,
    joins: BTreeMap<VarId, Vec<VarId>>,
    exits: BTreeMap<LabelId, Vec<Current>>,
}

impl Versions<'_> {
    fn block(&mut self, block: &mut Block, current: &mut Current) {
        block.iter_mut().for_each(|stmt| self.stmt(stmt, current));
    }

    fn stmt(&mut self, stmt: &mut Stmt, current: &mut Current) {
        if let StmtKind::Reduce(var, op, value) = &stmt.kind {
            stmt.kind = StmtKind::Assign(*var, Expr::binary(*op, self.function.read(*var), value.clone()));
        }
        if !matches!(stmt.kind, StmtKind::While { .. }) {
            stmt.exprs_mut().into_iter().for_each(|expr| read(expr, current));
        }
        match &mut stmt.kind {
            StmtKind::Assign(var, _) if !current.contains_key(var) => {}
            StmtKind::Let(var, value) | StmtKind::Assign(var, value) => {
                let version = self.function.copy_variable(*var);
                current.insert(*var, version);
                stmt.kind = StmtKind::Assign(version, value.clone());
            }
            StmtKind::For(each) => self.repeat(None, &mut each.body, current),
            StmtKind::While { condition, body, .. } => self.repeat(Some(condition), body, current),
            StmtKind::Labelled(label, body) => {
                let mut end = current.clone();
                self.block(body, &mut end);
                let mut ends = self.exits.remove(label).unwrap_or_default();
                ends.push(end);
                self.join(current, &ends);
            }
            StmtKind::Exit(label) => self.exits.entry(*label).or_default().push(current.clone()),
            StmtKind::If(_, a, b) | StmtKind::Version { fast: a, fallback: b, .. } => {
                let mut ends = [current.clone(), current.clone()];
                self.block(a, &mut ends[0]);
                self.block(b, &mut ends[1]);
                self.join(current, &ends);
            }
            _ => {}
        }
    }

    fn repeat(&mut self, condition: Option<&mut Expr>, body: &mut Block, current: &mut Current) {
        let mut heads = Vec::new();
        for var in Usage::of(body).changed_outside() {
            let Some(version) = current.get_mut(&var) else { continue };
            let head = self.function.copy_variable(var);
            heads.push((var, head, std::mem::replace(version, head)));
        }
        condition.into_iter().for_each(|condition| read(condition, current));
        let mut end = current.clone();
        self.block(body, &mut end);
        self.joins.extend(heads.into_iter().map(|(var, head, entry)| (head, vec![entry, end[&var]])));
    }

    fn join(&mut self, current: &mut Current, ends: &[Current]) {
        for (var, version) in current {
            if ends.iter().any(|end| end[var] != *version) {
                *version = self.function.copy_variable(*var);
                self.joins.insert(*version, ends.iter().map(|end| end[var]).collect());
            }
        }
    }
}

fn read(expr: &mut Expr, current: &Current) {
    expr.rename(&|var| *current.get(&var).unwrap_or(&var));
}

/// Removes the statements without effect, and returns the versions that are read.
fn sweep(
    body: &mut Block,
    joins: &BTreeMap<VarId, Vec<VarId>>,
    is_version: &impl Fn(VarId) -> bool,
) -> BTreeSet<VarId> {
    let removable = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if is_version(*var) && !value.sets_errno() => Some(*var),
        _ => None,
    };
    loop {
        let (mut needs, mut pending) = (joins.clone(), Vec::new());
        uir::each_stmt(body, &mut |stmt| {
            let reads = removable(stmt).map_or(&mut pending, |var| needs.entry(var).or_default());
            stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut |expr| reads.extend(expr.as_var())));
        });
        let mut live = BTreeSet::new();
        while let Some(var) = pending.pop() {
            if live.insert(var) {
                pending.extend(needs.get(&var).into_iter().flatten());
            }
        }
        let mut settled = true;
        uir::expand_stmts(body, &mut |stmt| {
            let hollow = matches!(stmt.kind, StmtKind::If(..) | StmtKind::For(_) | StmtKind::Labelled(..))
                && stmt.blocks().iter().all(|block| block.is_empty())
                && !stmt.exprs().iter().any(|expr| expr.sets_errno());
            settled &= !hollow;
            if hollow || removable(&stmt).is_some_and(|var| !live.contains(&var)) { vec![] } else { vec![stmt] }
        });
        if settled {
            return live;
        }
    }
}

/// Declares variables of which the block holds every mention.
fn declare(function: &Function, block: &mut Block, mut pending: BTreeSet<VarId>) {
    let usages: Vec<_> = block.iter().map(|stmt| Usage::of(std::slice::from_ref(stmt))).collect();
    let mut last = BTreeMap::new();
    for (place, usage) in usages.iter().enumerate() {
        last.extend(usage.read.iter().chain(&usage.changed).map(|var| (*var, place)));
    }
    for (place, (mut stmt, usage)) in std::mem::take(block).into_iter().zip(&usages).enumerate() {
        let mut here: BTreeSet<_> =
            usage.read.union(&usage.changed).copied().filter(|var| pending.remove(var)).collect();
        let in_header: BTreeSet<_> =
            here.iter().copied().filter(|var| stmt.exprs().iter().any(|e| e.uses(*var))).collect();
        let inner: Vec<_> = stmt.blocks().into_iter().map(|block| Usage::of(block)).collect();
        for (block, usage) in stmt.blocks_mut().into_iter().zip(&inner) {
            let alone = |var: &VarId| {
                let blocks = inner.iter().filter(|usage| usage.mentions(*var)).count();
                last[var] == place && !in_header.contains(var) && usage.mentions(*var) && blocks == 1
            };
            declare(function, block, here.extract_if(.., alone).collect());
        }
        if let StmtKind::Assign(var, value) = &stmt.kind
            && !value.uses(*var)
            && here.remove(var)
        {
            stmt.kind = StmtKind::Let(*var, value.clone());
        }
        block
            .extend(here.into_iter().map(|var| Stmt::new(StmtKind::Let(var, Expr::zero(function[var].ty)), stmt.span)));
        block.push(stmt);
    }
}
