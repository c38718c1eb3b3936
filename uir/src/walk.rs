//! Traversals of expressions and statements.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Access, Assumption, Axis, Block, BufferId, Expr, ExprKind, Footprint, Function, Stmt, StmtKind, VarId};

/// Writes each listing once, for shared and for mutable references.
macro_rules! listings {
    ($operands:ident, $exprs:ident, $blocks:ident, $iter:ident, $deref:ident $(, $mut:tt)?) => {
        impl Expr {
            /// The direct operands, subscripts and masks included.
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match &$($mut)? self.kind {
                    ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::LongDouble(_) | ExprKind::Var(_) => vec![],
                    ExprKind::Unary(_, a)
                    | ExprKind::Cast { value: a, .. }
                    | ExprKind::Broadcast(a)
                    | ExprKind::Rank(a)
| ExprKind::Bits(a)
                    | ExprKind::Fold(_, a) => vec![a],
                    ExprKind::Binary { left: a, right: b, .. }
                    | ExprKind::Compare(_, a, b)
                    | ExprKind::Ramp { base: a, stride: b }
                    | ExprKind::Lane(a, b)
                    | ExprKind::Shuffle(a, b, _) => vec![a, b],
                    ExprKind::Select(a, b, c) => vec![a, b, c],
                    ExprKind::Load(access) | ExprKind::Readable(access) => {
                        access.index.$iter().chain(access.mask.$deref()).collect()
                    }
                    ExprKind::Call(call) => {
                        call.args.$iter().chain(call.mask.$deref()).chain(call.order.$iter()).collect()
                    }
                }
            }
        }

        impl Footprint {
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                self.first.$iter().chain(self.last.$iter()).chain([&$($mut)? self.touched]).collect()
            }
        }

        impl Assumption {
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match self {
                    Self::Holds(condition) | Self::Pays(condition) => vec![condition],
                    Self::Disjoint { footprints, .. } => footprints.$iter().flat_map(Footprint::$exprs).collect(),
                    Self::Distinct(footprint) => footprint.$exprs(),
                    Self::Isa(_) => vec![],
                }
            }
        }

        impl Stmt {
            /// The expressions that the statement holds itself, not those of nested statements.
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match &$($mut)? self.kind {
                    StmtKind::Let(_, e)
                    | StmtKind::Assign(_, e)
                    | StmtKind::Reduce(_, _, e)
                    | StmtKind::Allocate { rows: e, .. }
                    | StmtKind::If(e, ..)
                    | StmtKind::While { condition: e, .. }
                    | StmtKind::Assume(e) => vec![e],
                    StmtKind::Store(access, e) => access.index.$iter().chain(access.mask.$deref()).chain([e]).collect(),
                    StmtKind::Prefetch(access) => access.index.$iter().collect(),
                    StmtKind::For(each) => match &$($mut)? each.axis {
                        Axis::Thread { work } => vec![&$($mut)? each.start, &$($mut)? each.end, work],
                        _ => vec![&$($mut)? each.start, &$($mut)? each.end],
                    },
                    StmtKind::Version { assumptions, .. } => assumptions.$iter().flat_map(Assumption::$exprs).collect(),
                    StmtKind::Labelled(..) | StmtKind::Exit(_) => vec![],
                }
            }

            /// The directly nested blocks.
            pub fn $blocks(&$($mut)? self) -> Vec<&$($mut)? Block> {
                match &$($mut)? self.kind {
                    StmtKind::If(_, a, b) | StmtKind::Version { fast: a, fallback: b, .. } => vec![a, b],
                    StmtKind::For(each) => vec![&$($mut)? each.body],
                    StmtKind::While { body, .. } | StmtKind::Labelled(_, body) => vec![body],
                    _ => vec![],
                }
            }
        }
    };
}

listings!(operands, exprs, blocks, iter, as_deref);
listings!(operands_mut, exprs_mut, blocks_mut, iter_mut, as_deref_mut, mut);

impl Expr {
    /// Visits this expression and all within it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }

    /// Whether this expression or one within it passes the test.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// Whether a part that passes the test is evaluated whichever way the scalar conditions go.
    pub fn always_evaluates(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self)
            || match &self.kind {
                ExprKind::Select(condition, ..) => condition.always_evaluates(test),
                _ => self.operands().into_iter().any(|operand| operand.always_evaluates(test)),
            }
    }

    pub fn uses(&self, var: VarId) -> bool {
        self.any(&|expr| expr.as_var() == Some(var))
    }

    /// Edits this expression and all within it, operands first. What an edit puts in is not visited.
    pub fn rewrite(&mut self, edit: &mut impl FnMut(&mut Expr)) {
        self.operands_mut().into_iter().for_each(|operand| operand.rewrite(edit));
        edit(self);
    }

    pub fn rename(&mut self, new: &impl Fn(VarId) -> VarId) {
        self.rewrite(&mut |expr| {
            if let ExprKind::Var(var) = &mut expr.kind {
                *var = new(*var);
            }
        });
    }

    /// Puts `new` in place of each largest part that equals `old`.
    pub fn replace(&mut self, old: &Expr, new: &Expr) {
        if self == old {
            *self = new.clone();
        } else {
            self.operands_mut().into_iter().for_each(|operand| operand.replace(old, new));
        }
    }

    /// A copy with `value` in place of `var`.
    pub fn with(&self, var: VarId, value: &Expr) -> Expr {
        let mut copy = self.clone();
        copy.rewrite(&mut |expr| {
            if expr.as_var() == Some(var) {
                *expr = value.clone();
            }
        });
        copy
    }
}

impl Stmt {
    /// The variable that the statement itself declares or changes.
    pub fn target(&self) -> Option<VarId> {
        match &self.kind {
            StmtKind::Let(var, _) | StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => Some(*var),
            StmtKind::For(each) => Some(each.var),
            _ => None,
        }
    }

    pub fn target_mut(&mut self) -> Option<&mut VarId> {
        match &mut self.kind {
            StmtKind::Let(var, _) | StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => Some(var),
            StmtKind::For(each) => Some(&mut each.var),
            _ => None,
        }
    }
}

/// Visits every statement at any depth, parents first.
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| each_stmt(inner, visit));
    }
}

/// Edits every statement at any depth, nested ones first.
pub fn each_stmt_mut(block: &mut [Stmt], edit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        stmt.blocks_mut().into_iter().for_each(|inner| each_stmt_mut(inner, edit));
        edit(stmt);
    }
}

/// Visits every expression at any depth, parents first.
pub fn each_expr<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Expr)) {
    each_stmt(block, &mut |stmt| stmt.exprs().into_iter().for_each(|expr| expr.walk(visit)));
}

/// Edits every expression at any depth, operands first.
pub fn rewrite_exprs(block: &mut [Stmt], edit: &mut impl FnMut(&mut Expr)) {
    each_stmt_mut(block, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(edit)));
}

/// Puts `value` in place of every read of `var`.
pub fn substitute(block: &mut [Stmt], var: VarId, value: &Expr) {
    rewrite_exprs(block, &mut |expr| {
        if expr.as_var() == Some(var) {
            *expr = value.clone();
        }
    });
}

/// Renames variables wherever they are declared, changed or read.
pub fn rename(block: &mut [Stmt], new: &impl Fn(VarId) -> VarId) {
    each_stmt_mut(block, &mut |stmt| {
        if let Some(var) = stmt.target_mut() {
            *var = new(*var);
        }
    });
    each_stmt_mut(block, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| expr.rename(new)));
}

/// Gives new names to the variables, buffers and labels that a block declares, so that it can stand beside a copy.
pub fn refresh(function: &mut Function, block: &mut [Stmt]) {
    let variables: BTreeMap<_, _> =
        Usage::of(block).declared.into_iter().map(|var| (var, function.copy_variable(var))).collect();
    rename(block, &|var| *variables.get(&var).unwrap_or(&var));
    let (mut buffers, mut labels) = (BTreeMap::new(), BTreeMap::new());
    each_stmt(block, &mut |stmt| match stmt.kind {
        StmtKind::Allocate { buffer, .. } => _ = buffers.insert(buffer, function.add_buffer(function[buffer].clone())),
        StmtKind::Labelled(label, _) => _ = labels.insert(label, function.add_label()),
        _ => {}
    });
    rewrite_accesses(block, &mut |access| access.buffer = *buffers.get(&access.buffer).unwrap_or(&access.buffer));
    each_stmt_mut(block, &mut |stmt| match &mut stmt.kind {
        StmtKind::Allocate { buffer, .. } => *buffer = buffers[buffer],
        StmtKind::Labelled(label, _) | StmtKind::Exit(label) => *label = *labels.get(label).unwrap_or(label),
        _ => {}
    });
}

/// Replaces each statement, nested ones first, by any number of statements.
pub fn expand_stmts(block: &mut Block, expand: &mut impl FnMut(Stmt) -> Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| expand_stmts(inner, expand));
        block.extend(expand(stmt));
    }
}

/// Whether any statement at any depth passes the test.
pub fn any_stmt(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| any_stmt(inner, test)))
}

/// Whether the block has a loop of either kind.
pub fn has_loop(block: &[Stmt]) -> bool {
    any_stmt(block, &|stmt| matches!(stmt.kind, StmtKind::For(_) | StmtKind::While { .. }))
}

/// Whether an exit in the block leads out of it.
pub fn escapes(block: &[Stmt]) -> bool {
    let (mut inside, mut escapes) = (BTreeSet::new(), false);
    each_stmt(block, &mut |stmt| match stmt.kind {
        StmtKind::Labelled(label, _) => _ = inside.insert(label),
        StmtKind::Exit(label) => escapes |= !inside.contains(&label),
        _ => {}
    });
    escapes
}

/// What a block does with variables, at any depth.
#[derive(Default)]
pub struct Usage {
    /// By a `Let`, or as a loop's counter.
    pub declared: BTreeSet<VarId>,
    /// By an `Assign` or a `Reduce`.
    pub changed: BTreeSet<VarId>,
    /// In an expression.
    pub read: BTreeSet<VarId>,
}

impl Usage {
    pub fn of(block: &[Stmt]) -> Self {
        let mut usage = Self::default();
        each_stmt(block, &mut |stmt| match stmt.kind {
            StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) => _ = usage.changed.insert(var),
            _ => usage.declared.extend(stmt.target()),
        });
        each_expr(block, &mut |expr| usage.read.extend(expr.as_var()));
        usage
    }

    /// The variables from outside the block that it changes.
    pub fn changed_outside(&self) -> impl Iterator<Item = VarId> {
        self.changed.difference(&self.declared).copied()
    }

    pub fn mentions(&self, var: VarId) -> bool {
        self.declared.contains(&var) || self.changed.contains(&var) || self.read.contains(&var)
    }
}

/// Visits every load and store at any depth, with whether it writes.
pub fn each_access<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Access, bool)) {
    each_stmt(block, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(&mut |expr| {
                if let ExprKind::Load(access) = &expr.kind {
                    visit(access, false);
                }
            });
        }
        if let StmtKind::Store(access, _) = &stmt.kind {
            visit(access, true);
        }
    });
}

/// Edits every load and store at any depth.
pub fn rewrite_accesses(block: &mut [Stmt], edit: &mut impl FnMut(&mut Access)) {
    rewrite_exprs(block, &mut |expr| {
        if let ExprKind::Load(access) | ExprKind::Readable(access) = &mut expr.kind {
            edit(access);
        }
    });
    each_stmt_mut(block, &mut |stmt| {
        if let StmtKind::Store(access, _) | StmtKind::Prefetch(access) = &mut stmt.kind {
            edit(access);
        }
    });
}

/// The buffers that a block stores to.
pub fn written(block: &[Stmt]) -> BTreeSet<BufferId> {
    let mut buffers = BTreeSet::new();
    each_access(block, &mut |access, writes| buffers.extend(writes.then_some(access.buffer)));
    buffers
}
