//! Explains what became of each loop of the source.

use std::collections::BTreeMap;

use dependence::{Carried, Graph, Kind, Model};
use itertools::Itertools;
use uir::{Function, LoopId, Span, StmtKind};

use crate::schedule::{Header, Role, Tree};
use crate::{LoopReport, Rung};

/// Why a region is left alone.
#[derive(Debug, thiserror::Error)]
pub enum Decline {
    #[error(transparent)]
    Analysis(#[from] dependence::Error),
    #[error("no schedule is expected to beat the original code")]
    NoGain,
    #[error("it only copies or fills, which the C compiler does as fast")]
    Moves,
    #[error("the loops inside it do better on their own")]
    Inner,
    #[error("the schedule that was found failed the legality check")]
    Illegal,
}

impl From<isl::Error> for Decline {
    fn from(error: isl::Error) -> Self {
        Self::Analysis(error.into())
    }
}

/// What the loop's own form says of it.
#[derive(Clone, Copy)]
enum Form {
    Uncounted,
    EarlyExit,
    Counted,
}

struct Verdict {
    form: Form,
    /// Whether it has loops inside it.
    outer: bool,
    /// Whether it is a dimension of the model, rather than part of a statement.
    analysed: bool,
    rungs: Vec<Rung>,
    /// What the schedule does with it.
    actions: Vec<String>,
    dependences: Vec<Carried>,
}

pub struct Verdicts<'a> {
    source: &'a [u8],
    loops: BTreeMap<LoopId, Verdict>,
    /// Whether the dependences were found.
    analysed: bool,
}

impl<'a> Verdicts<'a> {
    pub fn new(plain: &Function, source: &'a [u8]) -> Self {
        let mut loops = BTreeMap::new();
        uir::each_stmt(&plain.body, &mut |stmt| {
            let (id, form, body) = match &stmt.kind {
                StmtKind::For(each) => {
                    (each.source, if uir::escapes(&each.body) { Form::EarlyExit } else { Form::Counted }, &each.body)
                }
                StmtKind::While { source, body, .. } => (*source, Form::Uncounted, body),
                _ => return,
            };
            let outer = uir::has_loop(body);
            loops.extend(id.map(|id| {
                (id, Verdict { form, outer, analysed: false, rungs: vec![], actions: vec![], dependences: vec![] })
            }));
        });
        Self { source, loops, analysed: false }
    }

    pub fn record_dependences<'c>(&mut self, model: &Model<'c>, graph: &Graph<'c>) -> dependence::Result<()> {
        for each in &model.loops {
            each.source
                .into_iter()
                .for_each(|id| _ = self.loops.entry(id).and_modify(|verdict| verdict.analysed = true));
        }
        for dependence in &graph.dependences {
            if let Some((id, carried)) = dependence.carried(model)? {
                self.loops.entry(id).and_modify(|verdict| verdict.dependences.push(carried));
            }
        }
        self.analysed = true;
        Ok(())
    }

    pub fn record_schedule(&mut self, model: &Model, tree: &Tree) {
        tree.each_statement(&mut Vec::new(), &mut |id, path| {
            let statement = &model.statements[id];
            self.record_searches(&statement.body);
            for (position, header) in path.iter().enumerate() {
                let dimension = header.row[&id];
                let tile = dimension.checked_sub(statement.own_depth()).map(|number| statement.tiles[number]);
                let Some(own) = tile.map_or(Some(dimension), |tile| tile.covers) else { continue };
                let each = &model.loops[statement.loops[own]];
                let Some(verdict) = each.source.and_then(|source| self.loops.get_mut(&source)) else { continue };
                if model.borders.contains(&each.counter) {
                    verdict.actions.push("are split into an interior and borders".into());
                    break;
                }
                let moved = path[..position]
                    .iter()
                    .any(|above| (dimension + 1..statement.own_depth()).contains(&above.row[&id]));
                verdict.actions.extend(tile.map(|_| "run in tiles".into()));
                let skewed = statement.loops.get(dimension + 1).is_some_and(|inner| model.loops[*inner].lag != 0);
                verdict.record(header, [moved, skewed], model, &path[position + 1..]);
            }
        });
    }

    fn record_searches(&mut self, body: &[uir::Stmt]) {
        uir::each_stmt(body, &mut |stmt| {
            let StmtKind::For(uir::For { axis: uir::Axis::Vector { .. }, source: Some(id), .. }) = stmt.kind else {
                return;
            };
            let Some(verdict) = self.loops.get_mut(&id) else { return };
            verdict.rungs.push(Rung::VectorInner);
            verdict.actions.push("run in SIMD lanes, and in order where one would leave".into());
        });
    }

    pub fn finish(self, decline: Option<&Decline>) -> Vec<LoopReport> {
        let (source, analysed) = (self.source, self.analysed);
        let report = |(id, mut verdict): (LoopId, Verdict)| {
            verdict.rungs.sort_unstable();
            verdict.rungs.dedup();
            verdict.dependences.sort_by_key(|carried| (carried.kind, carried.sink.start, carried.source.start));
            let reason = match decline {
                Some(decline) if !analysed => decline.to_string(),
                _ => verdict.reason(decline, source),
            };
            let dependences = (analysed && verdict.analysed).then_some(verdict.dependences);
            LoopReport { id, rungs: verdict.rungs, reason, dependences }
        };
        self.loops.into_iter().map(report).collect()
    }
}

impl Verdict {
    fn record(&mut self, header: &Header, [moved, skewed]: [bool; 2], model: &Model, below: &[&Header]) {
        let (rung, action) = match header.role {
            Role::Thread => (Some(Rung::Thread), "are shared among threads".into()),
            Role::Vector { .. } if skewed => {
                (Some(Rung::CrossLane), "run in SIMD lanes, each a little behind the one before".into())
            }
            Role::Vector { .. } if self.outer => (Some(Rung::VectorOuter), "run side by side in SIMD lanes".into()),
            Role::Vector { .. } => (Some(Rung::VectorInner), "run in SIMD lanes".into()),
            Role::Unroll(rows) if below.iter().any(|header| matches!(header.role, Role::Vector { .. })) => {
                (Some(Rung::Ilp), format!("form the {rows} rows of a register tile"))
            }
            Role::Unroll(rows) => (Some(Rung::Ilp), format!("run {rows} at a time to hide latency")),
            Role::Loop if moved && header.tile == 1 => (None, "keep their order, further inside the nest".into()),
            Role::Loop if header.tile == crate::target::PANEL_STEPS => (None, "run in panels".into()),
            Role::Loop => (None, String::new()),
        };
        self.rungs.extend(rung);
        let packed = header.all_packs().map(|(id, number)| model.name(model.statements[id].references[number].place));
        let packed = packed.unique().join(" and ");
        self.actions
            .extend([action, if packed.is_empty() { packed } else { format!("read a packed copy of {packed}") }]);
    }

    fn reason(&self, decline: Option<&Decline>, source: &[u8]) -> String {
        let actions = match &self.actions.iter().filter(|action| !action.is_empty()).unique().collect::<Vec<_>>()[..] {
            [first @ .., last] if !first.is_empty() => format!("{}, and {last}", first.iter().join(", ")),
            others => others.iter().join(""),
        };
        let obstacle = match (self.form, self.dependences.first()) {
            (Form::Uncounted, _) => "its trip count is not known when it starts".into(),
            (Form::EarlyExit, _) => "it can be left before its last iteration".into(),
            (_, Some(carried)) => describe(carried, source),
            _ if self.analysed => String::new(),
            _ => "its bounds are not affine, it has no effect, or it lies within a loop that is not counted".into(),
        };
        match (obstacle.is_empty(), actions.is_empty(), decline) {
            (true, false, _) => format!("its iterations are independent; they {actions}"),
            (true, true, Some(decline)) => format!("its iterations are independent, but {decline}"),
            (true, true, None) => "its iterations are independent, but other loops of the nest pay better".into(),
            (false, false, _) if self.rungs.is_empty() => format!("{obstacle}; its iterations {actions}"),
            (false, false, _) => format!("{obstacle}; as far as that allows, its iterations {actions}"),
            (false, true, _) => obstacle,
        }
    }
}

fn describe(carried: &Carried, source: &[u8]) -> String {
    let quote = |span: Span| match source.get(span.range()).filter(|text| !text.is_empty() && !carried.scalar) {
        Some(text) => String::from_utf8_lossy(text).split_whitespace().join(" "),
        None => carried.array.clone(),
    };
    let (first, second) = (quote(carried.source), quote(carried.sink));
    let (subject, earlier) = match carried.distance.iter().find(|distance| **distance != Some(0)) {
        Some(Some(1)) => ("each iteration", "the one before".into()),
        Some(Some(distance)) => ("each iteration", format!("the one {distance} before")),
        _ => ("an iteration", "an earlier one".into()),
    };
    let (now, before) = match carried.kind {
        Kind::Flow => ("reads", "wrote"),
        Kind::Anti => ("overwrites", "read"),
        Kind::Output => ("overwrites", "wrote"),
    };
    let alias = if first == second { String::new() } else { format!(" as {first}") };
    if carried.certain {
        format!("{subject} {now} {second}, which {earlier} {before}{alias}")
    } else {
        format!("{subject} {now} {second}, which {earlier} may have {}{alias}", before.replace("wrote", "written"))
    }
}
