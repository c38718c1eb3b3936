//! Slices: the part of a loop's body that decides one thing, as code without effects that can run ahead of the rest.

use std::collections::BTreeSet;

use uir::{Block, BufferId, ExprKind, Function, LabelId, Span, Stmt, StmtKind, Usage, VarId};

use crate::lower::sweep::Aliases;

pub struct Slicer<'a> {
    pub aliases: &'a Aliases,
    /// The variables whose value in a later iteration is not known yet.
    pub unknown: &'a BTreeSet<VarId>,
}

impl Slicer<'_> {
    /// What decides the `wanted` variables and the exits out of `block`. `None` if that cannot run before the block.
    pub fn slice(&self, function: &mut Function, block: &[Stmt], wanted: &[VarId]) -> Option<Block> {
        let mut cut = Cut { relevant: wanted.iter().copied().collect(), ..Cut::new(self.aliases) };
        let mut slice = loop {
            (cut.stored, cut.is_overtaking) = (vec![], false);
            let slice = cut.block(block);
            let known = cut.relevant.len();
            cut.relevant.extend(Usage::of(&slice).read);
            if cut.relevant.len() == known {
                break slice;
            }
        };
        let has_effect = |stmt: &Stmt| stmt.exprs().iter().any(|expr| expr.sets_errno());
        let usage = Usage::of(&slice);
        if cut.is_overtaking
            || uir::has_loop(&slice)
            || uir::any_stmt(&slice, &has_effect)
            || !usage.read.is_disjoint(self.unknown)
        {
            return None;
        }
        for var in usage.changed_outside().filter(|var| !wanted.contains(var)) {
            slice.insert(0, Stmt::new(StmtKind::Let(var, function.read(var)), Span::default()));
            let copy = function.copy_variable(var);
            uir::rename(&mut slice[1..], &|other| if other == var { copy } else { other });
            *slice[0].target_mut().expect("it is a declaration") = copy;
        }
        uir::refresh(function, &mut slice);
        Some(slice)
    }
}

struct Cut<'a> {
    aliases: &'a Aliases,
    relevant: BTreeSet<VarId>,
    /// The labels inside the block whose exits skip nothing relevant.
    idle: BTreeSet<LabelId>,
    stored: Vec<BufferId>,
    /// Whether the slice has a load that comes after a store which it may depend on.
    is_overtaking: bool,
}

impl<'a> Cut<'a> {
    fn new(aliases: &'a Aliases) -> Self {
        Self { aliases, relevant: BTreeSet::new(), idle: BTreeSet::new(), stored: vec![], is_overtaking: false }
    }

    fn block(&mut self, block: &[Stmt]) -> Block {
        block.iter().filter_map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let is_stored = |buffer| self.stored.iter().any(|stored| self.aliases.may_share(*stored, buffer));
        let overtakes = stmt
            .exprs()
            .iter()
            .any(|expr| expr.any(&|part| matches!(&part.kind, ExprKind::Load(load) if is_stored(load.buffer))));
        let is_relevant = |stmt: &Stmt| stmt.target().is_some_and(|var| self.relevant.contains(&var));
        let is_own = match &stmt.kind {
            StmtKind::Store(access, _) => {
                self.stored.push(access.buffer);
                false
            }
            StmtKind::Exit(label) => !self.idle.contains(label),
            StmtKind::Labelled(label, body) => {
                let matters = uir::any_stmt(body, &is_relevant) || uir::escapes(std::slice::from_ref(stmt));
                _ = if matters { self.idle.remove(label) } else { self.idle.insert(*label) };
                false
            }
            _ => is_relevant(stmt),
        };
        let mut copy = stmt.clone();
        copy.blocks_mut().into_iter().for_each(|inner| *inner = self.block(inner));
        let is_kept = is_own || copy.blocks().iter().any(|inner| !inner.is_empty());
        self.is_overtaking |= is_kept && overtakes;
        is_kept.then_some(copy)
    }
}
