//! A `return` or `goto` that leaves the region. The fast code only notes which was reached, and the site then jumps.

use uir::site::Jump;
use uir::{Expr, LabelId, Scalar, StmtKind, VarId};

use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::tree;
use crate::text::{Name, Tokens};

#[derive(Default)]
pub struct Departures {
    /// The end of the region.
    pub label: Option<LabelId>,
    /// Each with its flag.
    pub all: Vec<(VarId, Departure)>,
    /// Whether one was refused only because the branch around it may yet be assumed never to run.
    pub is_wanted: bool,
}

pub enum Departure {
    Return(Option<VarId>),
    Goto(Name),
}

impl Departure {
    pub fn jump(&self, position: impl Fn(VarId) -> usize) -> Jump {
        match self {
            Self::Return(value) => Jump::Return(value.map(position)),
            Self::Goto(label) => Jump::Goto(label.to_string()),
        }
    }
}

impl Departures {
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.all
            .iter()
            .flat_map(|(flag, departure)| {
                [Some(*flag), if let Departure::Return(value) = departure { *value } else { None }]
            })
            .flatten()
    }
}

impl Lifter<'_> {
    pub fn leave_by_return(&mut self, value: Option<&tree::Expr>, at: Tokens) -> Result<()> {
        let mut result = None;
        if let Some(value) = value {
            let Some(scalar) = value.ty.scalar().filter(|_| self.home().returns_number) else {
                return refuse("a `return` leaves it with a value that is not a number", at);
            };
            let (var, number) = (self.function.add_variable("returned", scalar), self.number(value)?);
            self.emit(StmtKind::Assign(var, number), at);
            result = Some(var);
        }
        self.leave(Departure::Return(result), at)
    }

    pub fn leave_by_goto(&mut self, label: &Name, at: Tokens) -> Result<()> {
        let is_outside = |(name, token): &(Name, usize)| name == label && !self.region.at.contains(*token);
        if !self.callers.is_empty() || !self.home().labels.iter().any(is_outside) {
            return refuse("a `goto` jumps backwards or enters a block", at);
        }
        self.leave(Departure::Goto(label.clone()), at)
    }

    fn leave(&mut self, departure: Departure, at: Tokens) -> Result<()> {
        if !self.lessons.leaves {
            self.departures.is_wanted = true;
            return refuse("a jump leaves it", at);
        }
        let flag = self.function.add_variable("left", Scalar::I32);
        let label = *self.departures.label.get_or_insert_with(|| self.function.add_label());
        self.departures.all.push((flag, departure));
        self.emit(StmtKind::Assign(flag, Expr::int(1, Scalar::I32)), at);
        self.emit(StmtKind::Exit(label), at);
        Ok(())
    }
}
