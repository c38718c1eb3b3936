//! The forms of a region among which the search chooses. Storage cannot be changed by editing a schedule tree, so each
//! change that may open a better schedule is a model of its own.

use std::collections::BTreeSet;

use dependence::scalars::Prepared;
use dependence::{Graph, Mode, Model};

use crate::schedule::{self, Choice};
use crate::verdict::Decline;
use itertools::Itertools;

/// A form with more scratch must promise this share of the time or less.
const MARGIN: f64 = 0.75;
/// The same for one that only has tiles. They gain more than the estimate if the sizes turn out large.
const MARGIN_OF_TILES: f64 = 0.92;

/// Tiles may lie inside this many loops, less one.
const TILED_DEPTHS: usize = 2;

pub struct Variant<'c> {
    pub prepared: Prepared,
    pub model: Model<'c>,
    pub graph: Graph<'c>,
    pub choice: Choice,
}

impl<'c> Variant<'c> {
    /// The forms of a region that are worth having, best first, given its plain model and dependences.
    pub fn ranked(
        prepared: Prepared,
        model: Model<'c>,
        graph: Graph<'c>,
        fast_math: bool,
    ) -> Result<Vec<Self>, Decline> {
        let plain = Self::new(prepared, model, graph, None)?;
        // A form that cannot be analysed within the limits is only one choice less.
        let peeled = plain.improved(plain.prepared.peeled());
        let base = peeled.as_ref().unwrap_or(&plain);
        let reordered = base.improved(fast_math.then(|| base.prepared.reordered()).flatten());
        let base = reordered.as_ref().unwrap_or(base);
        let mut others: Vec<_> = [base.expanded(), base.handed_over(), base.distant()]
            .into_iter()
            .filter_map(|other| other.ok().flatten())
            .collect();
        others.extend(base.improved(base.prepared.binned()));
        others.extend((0..TILED_DEPTHS).flat_map(|depth| base.tiled(depth).unwrap_or_default()));
        let margin = |other: &Self| if other.choice.scratch { MARGIN } else { MARGIN_OF_TILES };
        others.retain(|other| other.choice.cycles < margin(other) * base.choice.cycles);
        others.extend(base.in_destinations().ok().flatten().filter(|other| other.choice.cycles < base.choice.cycles));
        others.extend(peeled.into_iter().chain(reordered));
        others.retain(|other| other.choice.judge().is_ok());
        others.sort_by(|a, b| a.choice.cycles.total_cmp(&b.choice.cycles));
        match plain.choice.judge() {
            Ok(()) => others.push(plain),
            Err(decline) if others.is_empty() => return Err(decline),
            Err(_) => {}
        }
        Ok(others)
    }

    fn new(
        prepared: Prepared,
        mut model: Model<'c>,
        mut graph: Graph<'c>,
        original: Option<f64>,
    ) -> Result<Self, Decline> {
        if model.assume_apart(&graph)? {
            graph = Graph::new(&model)?;
        }
        if model.privatize_arrays(&graph)? {
            graph = Graph::new(&model)?;
        }
        if schedule::split::run(&mut model, &graph)? {
            graph = Graph::new(&model)?;
        }
        let choice = Choice::search(&model, &graph, original)?;
        Ok(Self { prepared, model, graph, choice })
    }

    fn rescheduled(&self, prepared: Prepared, model: Model<'c>) -> Result<Option<Self>, Decline> {
        model.context.renew();
        let graph = Graph::new(&model)?;
        Self::new(prepared, model, graph, Some(self.choice.original)).map(Some)
    }

    /// The form for a rewritten region, if it is clearly better.
    fn improved(&self, prepared: Option<Prepared>) -> Option<Self> {
        self.model.context.renew();
        let prepared = prepared?;
        let other = Model::new(self.model.context, &prepared)
            .map_err(Decline::from)
            .and_then(|model| self.rescheduled(prepared, model));
        other
            .inspect_err(|decline| log::debug!("a form fails: {decline}"))
            .ok()?
            .filter(|other| other.choice.cycles < MARGIN * self.choice.cycles)
    }

    /// The tilings below `depth` loops. Variables that tie loops of the tiled nest together are expanded first.
    fn tiled(&self, depth: usize) -> Result<Vec<Self>, Decline> {
        self.model.context.renew();
        let (mut model, mut any) = (self.model.clone(), false);
        for private in self.model.privates.iter().filter(|private| private.depth <= depth + 2) {
            if !private.statements.iter().map(|id| &self.model.statements[*id].loops).all_equal() {
                any |= model.expand(private.place, depth)?;
            }
        }
        let graph = any.then(|| Graph::new(&model)).transpose()?;
        let search = |model: Model<'c>| {
            model.context.renew();
            let graph = Graph::new(&model).ok()?;
            let choice = Choice::search(&model, &graph, Some(self.choice.original)).ok()?;
            choice.is_parallel.then(|| Self { prepared: self.prepared.clone(), model, graph, choice })
        };
        Ok(schedule::tiling::propose(&model, graph.as_ref().unwrap_or(&self.graph), depth)?
            .into_iter()
            .filter_map(search)
            .collect())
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
        if any { self.rescheduled(self.prepared.clone(), model) } else { Ok(None) }
    }

    /// Sums are kept where they end up, so that their operands can be packed a panel at a time.
    fn in_destinations(&self) -> Result<Option<Self>, Decline> {
        let mut model = self.model.clone();
        let any = self.choice.scratch && model.keep_in_destinations()?;
        if any { self.rescheduled(self.prepared.clone(), model) } else { Ok(None) }
    }

    /// The guard sees to it that values are handed on no sooner than a whole vector later.
    fn distant(&self) -> Result<Option<Self>, Decline> {
        let mut model = self.model.clone();
        let any =
            self.choice.lengths.is_empty() && model.assume_distant(&self.graph, crate::target::WIDEST.bytes.into())?;
        if any { self.rescheduled(self.prepared.clone(), model) } else { Ok(None) }
    }

    /// Recurrences that kept their statements sequential are split from the work that feeds them.
    fn handed_over(&self) -> Result<Option<Self>, Decline> {
        let writes =
            |id: &usize| self.model.statements[*id].references.iter().filter(|reference| reference.mode == Mode::Write);
        let candidates: BTreeSet<_> =
            self.choice.sequential.iter().flat_map(writes).map(|reference| reference.place).collect();
        let Some((prepared, blocks)) = self.prepared.hand_over(&candidates) else { return Ok(None) };
        let mut model = Model::new(self.model.context, &prepared)?;
        for statement in model.statements.clone() {
            let recurs = statement.references.iter().any(|reference| prepared.recurrences.contains(&reference.place));
            let block = statement.loops.iter().position(|id| blocks.contains(&model.loops[*id].counter));
            for (reference, block) in itertools::iproduct!(&statement.references, block.filter(|_| recurs)) {
                model.expand(reference.place, block + 1)?;
            }
        }
        self.rescheduled(prepared, model)
    }
}
