//! A sum that ends up in an array cell can be kept in that cell all along. Its loop can then be cut into panels, with no
//! scratch to hold the sums in between.

use uir::{Expr, ExprKind, Stmt, StmtKind};

use crate::storage::keep_in;
use crate::{Mode, Model, Place, Reference, Result};

impl<'c> Model<'c> {
    /// Does so for each private variable that it can. Returns whether there was one.
    pub fn keep_in_destinations(&mut self) -> Result<bool> {
        let before = self.privates.len();
        for position in (0..before).rev() {
            let Some(store) = self.destination(position)? else { continue };
            let private = self.privates.remove(position);
            let (Place::Variable(var), Place::Buffer(buffer)) = (private.place, store.place) else { continue };
            let cell = uir::Access { buffer, index: store.index.clone(), mask: None, span: store.span };
            for &id in &private.statements {
                let statement = &mut self.statements[id];
                let cells = statement.domain.select(0..private.depth).then(&store.cells);
                let always = statement.body.iter().any(|stmt| stmt.target() == Some(var));
                for reference in statement.references.iter_mut().filter(|reference| reference.place == private.place) {
                    *reference =
                        Reference { mode: reference.mode, cells: cells.clone(), certain: always, ..store.clone() };
                }
                keep_in(&mut statement.body, var, &cell, self.function[buffer].element);
            }
            self.cached.insert(buffer);
            let last = private.statements[private.statements.len() - 1];
            if matches!(&self.statements[last].body[0].kind, StmtKind::Store(_, Expr { kind: ExprKind::Load(read), .. }) if *read == cell)
            {
                self.replace(last, vec![]);
            }
        }
        Ok(self.privates.len() < before)
    }

    /// The store that ends the life of a variable which its first statement sets, if nothing else needs that cell meanwhile.
    fn destination(&self, position: usize) -> Result<Option<Reference<'c>>> {
        let private = &self.privates[position];
        let (Place::Variable(var), &[first, _, .., last]) = (private.place, &private.statements[..]) else {
            return Ok(None);
        };
        let (start, end) = (&self.statements[first], &self.statements[last]);
        let ([Stmt { kind: StmtKind::Assign(set, value), .. }], [Stmt { kind: StmtKind::Store(cell, _), .. }]) =
            (&start.body[..], &end.body[..])
        else {
            return Ok(None);
        };
        let plain = *set == var && !value.uses(var) && self.function[cell.buffer].element == value.ty.scalar;
        let store = end.references.iter().find(|reference| reference.mode == Mode::Write && reference.certain);
        let Some(store) = store.filter(|_| plain && start.loops == end.loops && end.loops.len() == private.depth)
        else {
            return Ok(None);
        };
        for (id, statement) in self.statements.iter().enumerate().take(last + 1).skip(first) {
            let runs = statement.domain.project_out(private.depth..statement.loops.len());
            if private.statements.contains(&id) && !(runs.is_subset(&end.domain)? && runs.is_subset(&start.domain)?) {
                return Ok(None);
            }
            for other in statement.references.iter().filter(|other| !std::ptr::eq(*other, store)) {
                let clashes =
                    other.place == store.place && !store.conflicts(other).agreeing(private.depth).is_empty()?;
                if clashes || (other.place == private.place && matches!(other.mode, Mode::Reduce(_))) {
                    return Ok(None);
                }
            }
        }
        Ok(Some(store.clone()))
    }
}
