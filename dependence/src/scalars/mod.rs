//! Rewrites of scalar variables that expose a region's parallelism. Each keeps the meaning of the function.

mod borders;
mod bounds;
mod choices;
mod cursors;
mod forward;
mod hand_over;
mod histograms;
mod inductions;
mod last_values;
mod magnitudes;
mod partial_sums;
pub(crate) mod reductions;
mod webs;
mod wrap_around;

use std::collections::BTreeSet;

use uir::{Block, Function, Param, Span, Stmt, StmtKind, VarId};

use crate::Place;

/// A region whose variables are each declared as far inside as they can be.
#[derive(Clone)]
pub struct Prepared {
    pub function: Function,
    /// Copies of the incoming `Result` parameters, as `(copy, parameter)`. The body reads the copies without
    /// declaring them, and assigns the parameters only at its very end.
    pub incoming: Vec<(VarId, VarId)>,
    /// The variables that no statement of the body changes.
    pub invariant: BTreeSet<VarId>,
    /// The places whose updates have been split from the work that feeds them.
    pub recurrences: BTreeSet<Place>,
    /// The counters of loops over the few iterations at the border of another.
    pub borders: BTreeSet<VarId>,
    /// The buffers whose updates have been put off, so that no other name may reach them.
    pub cached: BTreeSet<uir::BufferId>,
}

impl Prepared {
    pub fn new(plain: &Function) -> Self {
        let mut function = plain.clone();
        let mut body = std::mem::take(&mut function.body);
        let (mut incoming, mut invariant) = (Vec::new(), BTreeSet::new());
        for param in &plain.params {
            match *param {
                Param::Value(var) => _ = invariant.insert(var),
                Param::Result(var) => {
                    let (copy, working) = (function.copy_variable(var), function.copy_variable(var));
                    uir::rename(&mut body, &|other| if other == var { working } else { other });
                    body.insert(0, Stmt::new(StmtKind::Let(working, function.read(copy)), Span::default()));
                    body.push(Stmt::new(StmtKind::Assign(var, function.read(working)), Span::default()));
                    incoming.push((copy, var));
                    invariant.insert(copy);
                }
                Param::Buffer(_) => {}
            }
        }
        inductions::run(&mut function, &mut body);
        wrap_around::run(&mut function, &mut body);
        forward::run(&mut body, &invariant);
        while bounds::secure_quotients(&mut body, &invariant)
            | bounds::count_from_zero(&mut function, &mut body, &invariant)
        {
            forward::run(&mut body, &invariant);
        }
        webs::run(&mut function, &mut body);
        last_values::run(&mut function, &mut body);
        webs::run(&mut function, &mut body);
        cursors::run(&mut body);
        reductions::run(&mut body);
        choices::run(&mut function, &mut body);
        magnitudes::run(&mut function, &mut body);
        function.body = body;
        Self {
            function,
            incoming,
            invariant,
            recurrences: BTreeSet::new(),
            borders: BTreeSet::new(),
            cached: BTreeSet::new(),
        }
    }

    /// The region with its floating-point sums reordered, if it has any. This changes its results.
    pub fn reordered(&self) -> Option<Self> {
        let mut function = self.function.clone();
        let mut body = std::mem::take(&mut function.body);
        let any = partial_sums::run(&mut function, &mut body, true);
        function.body = body;
        any.then(|| Self { function, ..self.clone() })
    }

    /// The region with bins of its own for each block of a histogram, if it has one.
    pub fn binned(&self) -> Option<Self> {
        let mut function = self.function.clone();
        let mut body = std::mem::take(&mut function.body);
        let cached = histograms::run(&mut function, &mut body);
        function.body = body;
        (!cached.is_empty()).then(|| Self { function, cached, ..self.clone() })
    }

    /// The region with the borders of its loops split off, if any loop has them.
    pub fn peeled(&self) -> Option<Self> {
        let mut function = self.function.clone();
        let mut body = std::mem::take(&mut function.body);
        let mut peeler =
            borders::Peeler { function: &mut function, invariant: &self.invariant, borders: BTreeSet::new() };
        peeler.block(&mut body, &Default::default());
        let borders = Some(peeler.borders).filter(|borders| !borders.is_empty())?;
        forward::run(&mut body, &self.invariant);
        function.body = body;
        Some(Self { function, borders, ..self.clone() })
    }

    /// The region with the recurrences through some of `candidates` split off, and the counters of its new loops over
    /// blocks. `None` if there is no such recurrence.
    pub fn hand_over(&self, candidates: &BTreeSet<Place>) -> Option<(Self, Vec<VarId>)> {
        let mut function = self.function.clone();
        let mut body = std::mem::take(&mut function.body);
        let (recurrences, blocks) = hand_over::run(&mut function, &mut body, candidates);
        function.body = body;
        (!blocks.is_empty()).then(|| (Self { function, recurrences, ..self.clone() }, blocks))
    }

    /// The declarations that must precede the body.
    pub fn prologue(&self) -> Block {
        let declare = |&(copy, var)| Stmt::new(StmtKind::Let(copy, self.function.read(var)), Span::default());
        self.incoming.iter().map(declare).collect()
    }
}
