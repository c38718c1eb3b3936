//! Chooses how a region runs, and turns that choice into explicit code.
//!
//! [`schedule`] searches for the cheapest schedule tree, puts it through the one legality check and generates loops
//! with axes. [`LOWERING`] then spells the axes out for each instruction set.

mod fast_math;
mod in_place;
mod inspect;
mod lower;
mod nest;
mod schedule;
mod searches;
mod target;
mod variants;
mod verdict;
mod weight;
mod work;

use dependence::scalars::Prepared;
use dependence::{Carried, Graph, Model};
use uir::{Assumption, BufferId, ExprKind, Function, LoopId, Span, Stmt, StmtKind};

use variants::Variant;
use verdict::{Decline, Verdicts};

/// isl's operations for each form of a region.
const QUOTA: u32 = 30_000_000;

pub struct Outcome {
    /// The region with axes on its loops, or `None` to leave it alone.
    pub scheduled: Option<Function>,
    pub loops: Vec<LoopReport>,
}

pub struct LoopReport {
    pub id: LoopId,
    /// Empty for a loop that stays sequential.
    pub rungs: Vec<Rung>,
    pub reason: String,
    /// Those that the loop carries. The first is the one that the reason names, if it names any.
    /// `None` if the analysis gave up.
    pub dependences: Option<Vec<Carried>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rung {
    Thread,
    VectorInner,
    VectorOuter,
    CrossLane,
    Ilp,
}

impl Rung {
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::VectorInner => "vector-inner",
            Self::VectorOuter => "vector-outer",
            Self::CrossLane => "cross-lane",
            Self::Ilp => "ilp",
        }
    }
}

pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Function),
}

/// From scheduled UIR to UIR with explicit vectors and no `unroll` or `vector` axis.
pub const LOWERING: &[Pass] = &[
    Pass { name: "steady", run: lower::steady::run },
    Pass { name: "jam", run: lower::jam::run },
    Pass { name: "channels", run: lower::channels::run },
    Pass { name: "reuse", run: lower::reuse::run },
    Pass { name: "narrow", run: lower::narrow::run },
    Pass { name: "specialize", run: lower::specialize::run },
    Pass { name: "vectorize", run: lower::vectorize::run },
    Pass { name: "interleave", run: lower::interleave::run },
    Pass { name: "sweep", run: lower::sweep::run },
];

/// Schedules a region in plain UIR. `source` is the file that its spans index, which the reasons quote.
/// With `fast_math`, the result may give other bits.
pub fn schedule(plain: &Function, source: &[u8], fast_math: bool) -> Outcome {
    let context = isl::Context::new(QUOTA);
    let mut verdicts = Verdicts::new(plain, source);
    let scheduled = attempt(&context, plain, &mut verdicts, fast_math);
    let loops = verdicts.finish(scheduled.as_ref().err());
    Outcome { scheduled: scheduled.ok(), loops }
}

fn attempt(
    context: &isl::Context,
    plain: &Function,
    verdicts: &mut Verdicts,
    fast_math: bool,
) -> Result<Function, Decline> {
    let mut prepared = Prepared::new(plain);
    if fast_math {
        fast_math::relax_calls(&mut prepared.function.body);
    }
    let model = Model::new(context, &prepared)?;
    let graph = Graph::new(&model)?;
    verdicts.record_dependences(&model, &graph)?;
    let mut failure = Decline::NoGain;
    for variant in Variant::ranked(prepared, model, graph, fast_math)? {
        context.renew();
        match realize(plain, variant, verdicts, fast_math) {
            Ok(function) => return Ok(function),
            Err(decline) => {
                log::debug!("the best form fails: {decline}");
                failure = decline
            }
        }
    }
    Err(failure)
}

/// Checks a form's schedule, and generates its guard and its loops.
fn realize(plain: &Function, variant: Variant, verdicts: &mut Verdicts, fast_math: bool) -> Result<Function, Decline> {
    let Variant { prepared, mut model, graph, choice } = variant;
    let legal = schedule::legality::check(&model, &graph, &choice.tree)?;
    let guard = model.guard(&prepared.function.body)?;
    let mut assumptions = vec![Assumption::Pays(work::pays(&prepared, &model, &choice, guard.rows()))];
    assumptions.extend(guard.assumptions);
    searches::mark(&mut model, &choice.tree);
    let mut fast = nest::generate(&mut model, legal)?;
    model.cached.extend(in_bounds(&plain.body));

    for assumption in &mut assumptions {
        if let Assumption::Disjoint { footprints, unless_same } = assumption {
            let buffers = footprints.each_ref().map(|footprint| footprint.buffer);
            let uncached = buffers.iter().all(|buffer| !model.cached.contains(buffer));
            let in_place = if uncached && in_place::is_likely(&plain.body, buffers) {
                Graph::in_place(&model, buffers)?
            } else {
                None
            };
            *unless_same =
                in_place.is_some_and(|graph| schedule::legality::check(&model, &graph, &choice.tree).is_ok());
        }
    }

    verdicts.record_schedule(&model, &choice.tree);

    // The guard runs before the prologue, so it reads the parameters themselves.
    for (&(copy, param), assumption) in itertools::iproduct!(&prepared.incoming, 0..assumptions.len()) {
        assumptions[assumption].exprs_mut().into_iter().for_each(|expr| *expr = expr.with(copy, &plain.read(param)));
    }
    let mut function = model.function;
    if fast_math {
        fast_math::fuse(&mut fast);
    }
    work::annotate(&mut function, &mut fast);
    let fast = [prepared.prologue(), inspect::around(&mut function, guard.inspections, fast, &plain.body)].concat();
    let version = StmtKind::Version { assumptions, fast, fallback: plain.body.clone() };
    function.body = vec![Stmt::new(version, plain.body.first().map_or(Span::default(), |stmt| stmt.span))];
    Ok(function)
}

/// The buffers that the bounds of counted loops read. UIR reads them once, and C in every iteration.
fn in_bounds(body: &[Stmt]) -> Vec<BufferId> {
    let mut buffers = Vec::new();
    uir::each_stmt(body, &mut |stmt| {
        for bound in stmt.exprs().into_iter().filter(|_| matches!(stmt.kind, StmtKind::For(_))) {
            bound.walk(&mut |part| {
                if let ExprKind::Load(access) = &part.kind {
                    buffers.push(access.buffer);
                }
            });
        }
    });
    buffers
}
