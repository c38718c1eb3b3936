//! Pointers that the region's loop hands round, as when two grids are swapped after each time step. The body is lifted
//! once for each arrangement, until the first comes back, and the copies become one iteration. So every access is to one
//! known array, as if the steps were written out.

use std::collections::{BTreeMap, BTreeSet};

use uir::{BinaryOp, Block, CompareOp, Expr, For, Scalar, Stmt, StmtKind, VarId};

use super::place::{Object, Place, PointerVariable, Root, Step};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Storage;
use crate::text::Tokens;

const MAX_PERIOD: usize = 4;

/// By the text of each place that the loop has set: the place, and the pointer from the site that it holds now.
type Arrangement = BTreeMap<String, (Root, Object)>;

#[derive(Default)]
pub struct Rotation {
    now: Arrangement,
    /// The places that are read before they are set.
    incoming: BTreeSet<String>,
    /// One per store. Their declarations show whether each iteration makes it exactly once.
    marks: Vec<VarId>,
}

impl Lifter<'_> {
    /// The pointer that a place outside the region holds at this point.
    pub fn rotated_pointer(&mut self, holder: &Object, at: Tokens) -> Result<Object> {
        let text = self.settle(holder, holder.steps.len(), at)?.text;
        if let Some((_, pointer)) = self.rotation.now.get(&text) {
            return Ok(pointer.clone());
        }
        self.rotation.incoming.insert(text);
        self.outer_pointer(holder, at)
    }

    /// Stores a pointer in a place outside the region.
    pub fn rotate(&mut self, holder: &Object, value: Place, at: Tokens) -> Result<()> {
        let symbol = holder.root.symbol.filter(|_| holder.steps.is_empty());
        match value {
            Place::Object(pointer) if pointer.is_unmoved_pointer() && self.row(holder).is_none() => {
                let place = self.settle(holder, holder.steps.len(), at)?;
                self.assume_alike(holder, pointer.clone(), at)?;
                self.rotation.now.insert(place.text.clone(), (place, pointer));
                let mark = self.declare("stored", Expr::index(0), at);
                self.rotation.marks.push(mark);
                Ok(())
            }
            _ => {
                self.lessons.moving.extend(symbol);
                self.lessons.rotates = true;
                refuse(format!("it stores a pointer in `{}`", holder.root.text), at)
            }
        }
    }

    /// Assumes that a pointer to rows gets one to rows of the same length.
    fn assume_alike(&mut self, holder: &Object, mut new: Object, at: Tokens) -> Result<()> {
        let mut old = self.outer_pointer(holder, at)?;
        while self.type_of(&old).is_array() && !self.type_of(&old).same_shape(self.type_of(&new)) {
            let alike = Expr::compare(CompareOp::Eq, self.length(&old, at)?, self.length(&new, at)?);
            self.emit(StmtKind::Assume(alike), at);
            for row in [&mut old, &mut new] {
                row.steps.push(Step::Index(Expr::index(0)));
            }
        }
        Ok(())
    }

    /// The code of the region's loop.
    pub fn rotating_loop(&mut self) -> Result<Block> {
        let (at, mut copies, mut arrangements) = (self.syntax.header, Vec::new(), Vec::new());
        let first = self.repetition(self.region)?;
        if self.rotation.now.is_empty() {
            return Ok(first);
        }
        let mut block = first.clone();
        loop {
            let marks = std::mem::take(&mut self.rotation.marks);
            let Some(each) = counted(&block).filter(|each| is_steady(each, &marks)) else {
                return refuse("it changes pointers, and not just once in each step of a counted loop", at);
            };
            copies.push(each.clone());
            arrangements.push(self.rotation.now.clone());
            let Rotation { now, incoming, .. } = &self.rotation;
            if now.iter().all(|(text, (_, pointer))| !incoming.contains(text) || pointer.root.text == *text) {
                break;
            } else if copies.len() == MAX_PERIOD {
                return refuse("the pointers that it changes do not come back to their places", at);
            }
            // A pointer that each step sets afresh may point into another array in the next.
            let is_fresh = |pointer: &PointerVariable| pointer.outer.is_some() && !pointer.keeps_incoming;
            self.frame
                .variables
                .retain(|_, place| !matches!(place, Place::Pointer(at) if is_fresh(&self.pointers[*at])));
            block = self.repetition(self.region)?;
        }
        let steps = &copies[0];
        if copies.iter().any(|each| (&each.start, &each.end, each.step) != (&steps.start, &steps.end, steps.step)) {
            return refuse("its bound depends on the pointers that it changes", at);
        }
        let mut joined = self.final_pointers(steps.trips(), &arrangements, at)?;
        joined.push(StmtKind::For(self.joined(copies)));
        let replace = |stmt: Stmt| match stmt.kind {
            StmtKind::For(_) => joined.drain(..).map(|kind| Stmt::new(kind, stmt.span)).collect(),
            _ => vec![stmt],
        };
        Ok(first.into_iter().flat_map(replace).collect())
    }

    fn joined(&mut self, copies: Vec<For>) -> For {
        let mut all = For { step: copies[0].step * copies.len() as i64, ..copies[0].clone() };
        for (ahead, For { var, mut body, end, step, .. }) in (1..).zip(copies.into_iter().skip(1)) {
            let counter = self.function.read(all.var).cast_exact(Scalar::I64);
            let counter = Expr::exact(BinaryOp::Add, counter, Expr::index(ahead * step));
            uir::substitute(&mut body, var, &counter.clone().cast_exact(self.function[var].ty.scalar));
            let runs = Expr::compare(if step > 0 { CompareOp::Lt } else { CompareOp::Gt }, counter, end);
            all.body.push(Stmt::new(StmtKind::If(runs, body, vec![]), self.frame.span));
        }
        all
    }

    /// Gives each place that may be read afterwards the pointer that it has after so many steps.
    fn final_pointers(&mut self, trips: Expr, arrangements: &[Arrangement], at: Tokens) -> Result<Vec<StmtKind>> {
        let (last, mut code) = (&arrangements[arrangements.len() - 1], Vec::new());
        let is_stable = |text: &String| {
            let is_behind = |other: &String| text.strip_prefix(other).is_some_and(|rest| rest.starts_with(['-', '[']));
            !last.keys().any(is_behind) && arrangements[0].contains_key(text)
        };
        for (text, (place, _)) in last {
            let symbol = place.symbol.filter(|_| place.behind.is_none());
            if !is_stable(text)
                || symbol.is_some_and(|id| self.symbol(id).storage == Storage::Register && self.is_live(id))
            {
                return refuse(format!("it changes the pointer `{text}`, which may be read afterwards"), at);
            } else if let Some(id) = symbol.filter(|id| !self.is_live(*id)) {
                self.outside.discarded.insert(self.symbol(id).name.clone());
                continue;
            }
            let var = self.function.add_variable(text, Scalar::U64);
            let before = Expr::binary(BinaryOp::Sub, trips.clone(), Expr::index(1));
            let phase = Expr::binary(BinaryOp::Rem, before, Expr::index(arrangements.len() as i64));
            let mut value = self.function.read(var);
            for (number, arrangement) in (0..).zip(arrangements) {
                let root = &arrangement[text].1.root;
                let address = self.computed(&root.text, format!("(unsigned long){}", root.text), Scalar::U64, &[root]);
                value = Expr::select(Expr::compare(CompareOp::Eq, phase.clone(), Expr::index(number)), address, value);
            }
            let has_run = Expr::compare(CompareOp::Gt, trips.clone(), Expr::index(0));
            code.push(StmtKind::Assign(var, Expr::select(has_run, value, self.function.read(var))));
            self.outside.changed_pointers.push((var, place.clone()));
        }
        Ok(code)
    }
}

fn counted(block: &[Stmt]) -> Option<&For> {
    block.iter().find_map(|stmt| if let StmtKind::For(each) = &stmt.kind { Some(each) } else { None })
}

/// Whether every iteration runs each of the marked stores once.
fn is_steady(each: &For, marks: &[VarId]) -> bool {
    !uir::escapes(&each.body) && marks.iter().all(|mark| each.body.iter().any(|stmt| stmt.target() == Some(*mark)))
}
