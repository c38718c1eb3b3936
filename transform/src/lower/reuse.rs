//! Keeps the cells that one iteration of a vector loop returns to in variables. Under a mask, a load is dearer than a
//! register, and one that follows a store has to wait until the store has reached the cache.

use itertools::Itertools;
use uir::{Access, Axis, Block, BufferId, Expr, ExprKind, For, Function, Stmt, StmtKind, Usage};

use super::sweep::{Aliases, replace_load, unconditional_loads};
use super::vectorize::recurrent;
use super::{Writer, each_loop};

pub fn run(function: &mut Function) {
    let aliases = Aliases::of(&function.body);
    each_loop(function, &mut |mut writer, mut each, _, out| {
        // Carried variables and exits are recognised by their form.
        if matches!(each.axis, Axis::Vector { .. }) && recurrent(&each.body).is_empty() && !uir::escapes(&each.body) {
            let stores =
                accesses(&each.body).into_iter().filter(|(_, written)| *written).map(|(store, _)| store).collect_vec();
            for store in stores.iter().unique() {
                if is_worth_holding(&each, store, &aliases) {
                    hold(&mut writer, &mut each.body, store);
                }
            }
            let is_stored = |buffer| stores.iter().any(|store| aliases.may_share(store.buffer, buffer));
            let usage = Usage::of(&each.body);
            load_once(&mut writer, &mut each.body, &usage, &is_stored);
        }
        out.push(writer.stmt(StmtKind::For(each)));
    });
}

fn accesses(block: &[Stmt]) -> Vec<(Access, bool)> {
    let mut found = Vec::new();
    uir::each_access(block, &mut |access, written| found.push((access.clone(), written)));
    found
}

/// The loads that a statement makes whenever it is reached.
fn certain_loads(stmt: &Stmt) -> Vec<Access> {
    let mut loads = Vec::new();
    stmt.exprs().into_iter().for_each(|expr| unconditional_loads(expr, &mut loads));
    loads.into_iter().cloned().collect()
}

fn always_stores(block: &[Stmt], cell: &Access) -> bool {
    let stores = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Store(access, _) => access == cell,
        StmtKind::If(_, then, otherwise) => always_stores(then, cell) && always_stores(otherwise, cell),
        _ => false,
    };
    block.iter().take_while(|stmt| !uir::escapes(std::slice::from_ref(stmt))).any(stores)
}

/// Whether an iteration reaches a cell only by this name once it has stored it, and returns to it under a mask.
fn is_worth_holding(each: &For, cell: &Access, aliases: &Aliases) -> bool {
    let usage = Usage::of(&each.body);
    let moves = |part: &Expr| {
        part.is_guarded()
            || part.as_var().is_some_and(|var| usage.declared.contains(&var) || usage.changed.contains(&var))
    };
    let first = each.body.iter().position(|stmt| accesses(std::slice::from_ref(stmt)).contains(&(cell.clone(), true)));
    let (before, after) = each.body.split_at(first.unwrap_or(0));
    let rivals = |block| {
        accesses(block).into_iter().filter(|(other, _)| aliases.may_share(cell.buffer, other.buffer)).collect_vec()
    };
    let later = rivals(after);
    let is_nested =
        |stmt: &Stmt| stmt.blocks().into_iter().any(|inner| accesses(inner).iter().any(|(other, _)| other == cell));
    let returns = later.iter().skip_while(|(_, written)| !written).count() > 1 || uir::has_loop(&after[..1]);
    cell.index.iter().any(|subscript| subscript.uses(each.var))
        && !cell.index.iter().any(|subscript| subscript.any(&moves))
        && rivals(before).iter().all(|(_, written)| !written)
        && later.iter().all(|(other, _)| other == cell)
        && returns
        && after.iter().any(is_nested)
}

/// The cell is loaded at the start if that is sure to be safe, and stored once, at the end.
fn hold(writer: &mut Writer, body: &mut Block, cell: &Access) {
    let (name, ty) = (writer.function[cell.buffer].name.clone(), writer.function[cell.buffer].element);
    let first = body.iter().position(|stmt| accesses(std::slice::from_ref(stmt)).contains(&(cell.clone(), true)));
    let is_stored = always_stores(body, cell);
    let is_safe = is_stored || body.iter().any(|stmt| certain_loads(stmt).contains(cell));
    let mut rest = body.split_off(first.unwrap_or(0));
    let load = Expr::new(ExprKind::Load(cell.clone()), ty);
    let is_overwritten =
        matches!(&rest[0].kind, StmtKind::Store(..)) && !accesses(&rest[..1]).contains(&(cell.clone(), false));
    let is_loaded = is_safe && !is_overwritten && accesses(&rest).contains(&(cell.clone(), false));
    let held = writer.declare(body, &name, if is_loaded { load.clone() } else { Expr::zero(ty) });
    let changed = (!is_stored).then(|| writer.declare(body, "changed", Expr::boolean(false)));
    let current = match changed.filter(|_| !is_safe) {
        Some(changed) => Expr::select(writer.function.read(changed), writer.function.read(held), load),
        None => writer.function.read(held),
    };
    uir::expand_stmts(&mut rest, &mut |mut stmt| {
        replace_load(&mut stmt, cell, &current);
        match stmt.kind {
            StmtKind::Store(access, value) if access == *cell => {
                let mark = changed.map(|changed| StmtKind::Assign(changed, Expr::boolean(true)));
                [StmtKind::Assign(held, value)].into_iter().chain(mark).map(|kind| Stmt::new(kind, stmt.span)).collect()
            }
            _ => vec![stmt],
        }
    });
    body.extend(rest);
    let store = writer.stmt(StmtKind::Store(cell.clone(), writer.function.read(held)));
    body.push(
        changed.into_iter().fold(store, |store, changed| {
            writer.stmt(StmtKind::If(writer.function.read(changed), vec![store], vec![]))
        }),
    );
}

/// Names each load of unchanging memory that is certain, and made again later in a branch or a loop.
fn load_once(writer: &mut Writer, block: &mut Block, usage: &Usage, is_stored: &impl Fn(BufferId) -> bool) {
    let mut rest = std::mem::take(block);
    while !rest.is_empty() {
        for access in certain_loads(&rest[0]).into_iter().unique() {
            let moves = |part: &Expr| match &part.kind {
                ExprKind::Load(inner) => is_stored(inner.buffer),
                _ => part.as_var().is_some_and(|var| usage.changed.contains(&var)),
            };
            let load = Expr::new(ExprKind::Load(access.clone()), writer.function[access.buffer].element);
            let is_conditional = |stmt: &Stmt| {
                let count = |loads: Vec<Access>| loads.iter().filter(|other| **other == access).count();
                count(accesses(std::slice::from_ref(stmt)).into_iter().map(|(other, _)| other).collect())
                    > count(certain_loads(stmt))
            };
            if !load.any(&moves) && !load.sets_errno() && rest.iter().any(is_conditional) {
                let value = writer.bind(block, &writer.function[access.buffer].name.clone(), load);
                uir::each_stmt_mut(&mut rest, &mut |stmt| replace_load(stmt, &access, &value));
            }
        }
        let mut stmt = rest.remove(0);
        stmt.blocks_mut().into_iter().for_each(|inner| load_once(writer, inner, usage, is_stored));
        block.push(stmt);
    }
}
