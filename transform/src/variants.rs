//! The forms of a region among which the search chooses. Storage cannot be changed by editing a schedule tree, so each
//! change that may open a better schedule is a model of its own.

use std::collections::BTreeSet;

use dependence::scalars::Prepared;
use dependence::{Graph, Mode, Model, Place};

use crate::schedule::{self, Choice};
use crate::verdict::Decline;

/// A form with more scratch must promise this share of the time or less.
const MARGIN: f64 = 0.75;

pub struct Variant<'c> {
    pub prepared: Prepared,
    pub model: Model<'c>,
    pub graph: Graph<'c>,
    pub choice: Choice,
}

impl<'c> Variant<'c> {
    /// The best form of a region, given its plain model and dependences.
    pub fn best(prepared: Prepared, model: Model<'c>, graph: Graph<'c>) -> Result<Self, Decline> {
        let plain = Self::new(prepared, model, graph)?;
        let original = plain.choice.original;
        // A form that cannot be analysed within the limits is only one choice less.
        let others = [plain.expanded(), plain.handed_over()].into_iter().filter_map(|other| other.ok().flatten());
        let cheapest = others.min_by(|a, b| a.choice.cycles.total_cmp(&b.choice.cycles));
        let mut best = cheapest.filter(|other| other.choice.cycles < MARGIN * plain.choice.cycles).unwrap_or(plain);
        best.choice.original = original;
        best.choice.judge()?;
        Ok(best)
    }

    fn new(prepared: Prepared, mut model: Model<'c>, mut graph: Graph<'c>) -> Result<Self, Decline> {
        if model.privatize_arrays(&graph)? {
            graph = Graph::new(&model)?;
        }
        if schedule::split::run(&mut model, &graph)? {
            graph = Graph::new(&model)?;
        }
        let choice = Choice::search(&model, &graph)?;
        Ok(Self { prepared, model, graph, choice })
    }

    fn rescheduled(prepared: Prepared, model: Model<'c>) -> Result<Option<Self>, Decline> {
        let graph = Graph::new(&model)?;
        Self::new(prepared, model, graph).map(Some)
    }

    /// Each accumulator of an inner loop becomes a row, so that the loop may move outwards.
    fn expanded(&self) -> Result<Option<Self>, Decline> {
        let (mut model, mut any) = (self.model.clone(), false);
        for private in self.model.privates.iter().filter(|private| private.depth > 0) {
            let accumulates = |id: &usize| {
                let statement = &self.model.statements[*id];
                statement.loops.len() > private.depth
                    && statement.references.iter().any(|r| r.place == private.place && r.mode == Mode::Write)
            };
            if private.statements.iter().any(accumulates) {
                any |= model.expand(private.place, private.depth - 1)?;
            }
        }
        if any { Self::rescheduled(self.prepared.clone(), model) } else { Ok(None) }
    }

    /// Recurrences that kept their statements sequential are split from the work that feeds them.
    fn handed_over(&self) -> Result<Option<Self>, Decline> {
        let writes =
            |id: &usize| self.model.statements[*id].references.iter().filter(|reference| reference.mode == Mode::Write);
        let variable = |reference: &dependence::Reference| {
            if let Place::Variable(var) = reference.place { Some(var) } else { None }
        };
        let candidates: BTreeSet<_> = self.choice.sequential.iter().flat_map(writes).filter_map(variable).collect();
        let Some((prepared, blocks)) = self.prepared.hand_over(&candidates) else { return Ok(None) };
        let mut model = Model::new(self.model.context, &prepared)?;
        for statement in model.statements.clone() {
            let recurs =
                statement.references.iter().filter_map(variable).any(|var| prepared.recurrences.contains(&var));
            let block = statement.loops.iter().position(|id| blocks.contains(&model.loops[*id].counter));
            for (reference, block) in itertools::iproduct!(&statement.references, block.filter(|_| recurs)) {
                model.expand(reference.place, block + 1)?;
            }
        }
        Self::rescheduled(prepared, model)
    }
}
