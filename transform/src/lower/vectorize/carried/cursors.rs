//! Cursors: counters that the iterations which take a branch each move on by one. The active lanes then have
//! neighbouring places, in which they are packed or from which they are unpacked.

use std::collections::BTreeSet;

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, Expr, Function, Scalar, Stmt, StmtKind, VarId};

use super::{each_straight_block, mentions, recurrent};
use crate::lower::vectorize::control::Strip;

/// A cursor in one vector.
pub struct Cursor {
    /// Its value in the first active lane.
    first: Expr,
    mask: Expr,
}

/// Gives each iteration its own copy of the cursors, and returns those.
pub fn expose(function: &mut Function, body: &mut Block) -> BTreeSet<VarId> {
    let (whole, recurrent, mut copies) = (body.clone(), recurrent(body), BTreeSet::new());
    each_straight_block(body, &mut |block| {
        let Some((Stmt { kind: StmtKind::Reduce(var, BinaryOp::Add, step), span }, others)) = block.split_last() else {
            return;
        };
        let (var, span) = (*var, *span);
        let is_alone = mentions(block, var) == mentions(&whole, var) && !uir::Usage::of(others).changed.contains(&var);
        // Other types may wrap round within a vector.
        let is_wide = matches!(step.ty.scalar, Scalar::I32 | Scalar::I64 | Scalar::U64);
        if recurrent.contains(&var) && step.as_int() == Some(1) && is_alone && is_wide && !uir::escapes(block) {
            let own = function.copy_variable(var);
            block.pop();
            uir::substitute(block, var, &function.read(own));
            block.insert(0, Stmt::new(StmtKind::Let(own, function.read(var)), span));
            copies.insert(own);
        }
    });
    copies
}

impl Strip<'_> {
    pub(super) fn cursor(&mut self, own: VarId, shared: &Expr, out: &mut Block) {
        let mut parts = Vec::new();
        for part in 0..self.shape.parts {
            let mask = self.mask(part).unwrap_or_else(|| Expr::boolean(true).broadcast(self.shape.lanes));
            let first = self.writer.bind(out, "first", shared.clone());
            let count = Expr::fold(BinaryOp::Add, mask.clone().cast(Scalar::I32)).cast(shared.ty.scalar);
            out.push(self.writer.stmt(StmtKind::Reduce(shared.as_var().expect("it is copied"), BinaryOp::Add, count)));
            parts.push(Cursor { first, mask });
        }
        self.cursors.insert(own, parts);
    }

    pub fn cursor_values(&self, own: VarId, part: u32) -> Option<Expr> {
        let Cursor { first, mask } = &self.cursors.get(&own)?[part as usize];
        Some(Expr::binary(
            BinaryOp::Add,
            first.clone().broadcast(self.shape.lanes),
            mask.clone().rank().cast(first.ty.scalar),
        ))
    }

    /// A subscript that follows a cursor, in the form that the back end packs or unpacks by.
    pub fn packed(&self, subscript: &Expr, part: u32) -> Option<Expr> {
        let (own, cursors) = self.cursors.iter().find(|(own, _)| subscript.uses(**own))?;
        let (Cursor { first, mask }, place) = (&cursors[part as usize], Polynomial::wrapped(subscript));
        let is_steady = place.atoms().all(|atom| atom.as_var() == Some(*own) || !self.variance.expr(atom));
        (is_steady && place.slope(*own)?.as_constant() == Some(1)).then(|| {
            let first = place.to_expr(Scalar::I64).with(*own, first).broadcast(self.shape.lanes);
            Expr::binary(BinaryOp::Add, first, mask.clone().rank().cast(Scalar::I64))
        })
    }
}
