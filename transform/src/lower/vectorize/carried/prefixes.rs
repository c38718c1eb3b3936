//! Prefixes: variables that each iteration sets, or reduces into, without regard to their old value. A slice finds what
//! each lane contributes, shifts across the lanes turn that into the value that each starts with, and the body then
//! runs on a private copy.

use std::collections::BTreeMap;

use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, Function, Scalar, Span, Stmt, StmtKind, Usage, VarId};

use super::{operator, recurrent};
use crate::lower::sweep::Aliases;
use crate::lower::vectorize::control::Strip;
use crate::lower::vectorize::slice::Slicer;

pub struct Prefix {
    var: VarId,
    /// `None` if it is assigned.
    op: Option<BinaryOp>,
}

/// Returns the prefixes by their private copies. Each copy is declared with the lane's contribution as its value.
pub fn expose(function: &mut Function, body: &mut Block, aliases: &Aliases) -> BTreeMap<VarId, Prefix> {
    let (mut pending, mut prefixes) = (recurrent(body), BTreeMap::new());
    let unknown = Usage::of(body).changed_outside().collect();
    let slicer = Slicer { aliases, unknown: &unknown };
    let mentions = |stmt: &Stmt| pending.iter().any(|var| Usage::of(std::slice::from_ref(stmt)).mentions(*var));
    let mut rest = body.split_off(body.iter().position(mentions).unwrap_or(0));
    // One prefix may feed another.
    while let Some((var, (op, slice, term))) =
        pending.iter().find_map(|var| Some((*var, contribution(function, &rest, *var, &slicer)?)))
    {
        let own = function.copy_variable(var);
        body.extend(slice);
        body.push(Stmt::new(StmtKind::Let(own, term), Span::default()));
        uir::rename(&mut rest, &|other| if other == var { own } else { other });
        pending.remove(&var);
        prefixes.insert(own, Prefix { var, op });
    }
    body.extend(rest);
    prefixes
}

/// The operator, the slice and the term that it finds. If only some iterations assign, the term is a choice.
fn contribution(
    function: &mut Function,
    block: &[Stmt],
    var: VarId,
    slicer: &Slicer,
) -> Option<(Option<BinaryOp>, Block, Expr)> {
    let (op, ty) = (operator(block, var)?, function[var].ty);
    let (term, taken) = (function.add_variable("term", ty), function.add_variable("taken", Scalar::Bool));
    let is_certain = op.is_some() || block.iter().any(|stmt| stmt.target() == Some(var));
    let mut changed = block.to_vec();
    uir::expand_stmts(&mut changed, &mut |mut stmt| {
        let Some(target) = stmt.target_mut().filter(|target| **target == var) else { return vec![stmt] };
        *target = term;
        let mark = Stmt::new(StmtKind::Assign(taken, Expr::boolean(true)), stmt.span);
        [stmt].into_iter().chain((!is_certain).then_some(mark)).collect()
    });
    let nothing =
        op.and_then(|op| op.identity(ty.scalar)).map_or(Expr::zero(ty), |identity| Expr::int(identity, ty.scalar));
    let declarations = [(term, nothing), (taken, Expr::boolean(false))];
    let mut slice = Vec::from(declarations.map(|(var, value)| Stmt::new(StmtKind::Let(var, value), Span::default())));
    slice.extend(slicer.slice(function, &changed, &[term, taken])?);
    let term = function.read(term);
    Some((op, slice, if is_certain { term } else { Expr::select(function.read(taken), term, Expr::zero(ty)) }))
}

/// A vector moved up by some lanes, with lanes of `filler` coming in.
fn shifted(filler: Expr, vector: &Expr, by: u32) -> Expr {
    let lanes = vector.ty.lanes;
    Expr::shuffle(filler.broadcast(lanes), vector.clone(), lanes - by..2 * lanes - by)
}

impl Strip<'_> {
    pub(super) fn prefix(&mut self, own: VarId, prefix: &Prefix, term: &Expr, out: &mut Block) {
        let (name, before) = (self.writer.function[own].name.clone(), self.writer.function.read(prefix.var));
        let (last, mut parts) = (Expr::index((self.shape.lanes - 1).into()), Vec::new());
        for part in 0..self.shape.parts {
            let (incoming, after) = match prefix.op {
                Some(op) => {
                    let identity = Expr::int(op.identity(term.ty.scalar).expect("it reduces"), term.ty.scalar);
                    let sums = self.scan(op, &identity, term, part, out);
                    let earlier =
                        Expr::binary(op, before.clone().broadcast(sums.ty.lanes), shifted(identity, &sums, 1));
                    (earlier, Expr::binary(op, before.clone(), sums.lane(last.clone())))
                }
                None => {
                    let values = self.fill(&before, term, part, out);
                    (shifted(before.clone(), &values, 1), values.lane(last.clone()))
                }
            };
            parts.push(self.writer.declare(out, &name, incoming));
            out.push(self.writer.stmt(StmtKind::Assign(prefix.var, after)));
        }
        self.variables.insert(own, parts);
    }

    /// In each lane, its own term and all before it, combined.
    fn scan(&mut self, op: BinaryOp, identity: &Expr, term: &Expr, part: u32, out: &mut Block) -> Expr {
        let terms = self.merged(self.vector(term, part), identity.clone().broadcast(self.shape.lanes), part);
        let mut sums = self.writer.bind(out, "sums", terms);
        for step in 0..self.shape.lanes.ilog2() {
            sums = self.writer.bind(out, "sums", Expr::binary(op, shifted(identity.clone(), &sums, 1 << step), sums));
        }
        sums
    }

    /// In each lane, the value that was last assigned, by it or before it.
    fn fill(&mut self, before: &Expr, term: &Expr, part: u32, out: &mut Block) -> Expr {
        let (taken, term) = match &term.kind {
            ExprKind::Select(taken, term, _) => (Some(self.vector(taken, part)), &**term),
            _ => (None, term),
        };
        let mut values = self.writer.bind(out, "values", self.vector(term, part));
        let Some(taken) = taken.into_iter().chain(self.mask(part)).reduce(|a, b| Expr::binary(BinaryOp::And, a, b))
        else {
            return values;
        };
        let (yes, mut marks) = (Expr::int(1, self.shape.counter), taken.cast(self.shape.counter));
        for by in (0..=self.shape.lanes.ilog2()).map(|step| 1 << step) {
            let known = self.writer.bind(out, "taken", marks);
            let is_known = Expr::compare(CompareOp::Ne, known.clone(), Expr::zero(known.ty));
            values = self.writer.bind(
                out,
                "values",
                Expr::select(is_known, values.clone(), shifted(before.clone(), &values, by)),
            );
            marks = Expr::binary(BinaryOp::Or, shifted(yes.clone(), &known, by), known);
        }
        values
    }
}
