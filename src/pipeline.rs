//! The order of the stages: lift, schedule, lower, splice. The verifier runs after each step that makes UIR.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use backend::Lowered;
use frontend::{Refusal, SourceLoop, Unit};
use rayon::prelude::*;
use transform::{LOWERING, LoopReport, Rung};
use uir::{Function, LoopId};

use crate::verdict::{self, Verdict};

/// Every stage recurses as deeply as the input nests. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

/// A C file with a decision for each loop.
pub struct Translation {
    pub path: PathBuf,
    pub unit: Unit,
    /// The loop statements that get fast code, in source order.
    pub regions: Vec<Region>,
    /// The code for each of `regions`.
    lowered: Vec<Lowered>,
    /// One per loop of the unit.
    pub(crate) verdicts: Vec<Verdict>,
    /// Faults of the compiler, each of which cost one loop its fast code.
    pub failures: Vec<String>,
}

pub struct Region {
    pub id: LoopId,
    pub plain: Function,
    pub scheduled: Function,
}

/// What came of taking one loop statement as a region.
pub(crate) enum Attempt {
    Refused(Refusal),
    Declined(Vec<LoopReport>),
    Scheduled(Vec<LoopReport>, Box<(Region, Lowered)>),
    Failed(anyhow::Error),
}

impl Translation {
    /// Call this inside [`on_workers`].
    pub fn new(path: &Path, options: &frontend::Options, fast_math: bool) -> Result<Self> {
        Ok(Self::of(path, frontend::parse(path, options)?, fast_math))
    }

    pub(crate) fn of(path: &Path, unit: Unit, fast_math: bool) -> Self {
        let attempts = attempt_inside(&unit, None, fast_math);
        let verdicts = verdict::gather(&unit, &attempts);
        let (mut regions, mut lowered, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (id, attempt) in attempts {
            match attempt {
                Attempt::Scheduled(_, code) => {
                    regions.push(code.0);
                    lowered.push(code.1);
                }
                Attempt::Failed(error) => failures.push(format!(
                    "{}:{}: INTERNAL ERROR, please report it; the loop is left as it is: {error:#}",
                    unit.loops()[id.0 as usize].file.display(),
                    unit.loops()[id.0 as usize].line
                )),
                Attempt::Refused(_) | Attempt::Declined(_) => {}
            }
        }
        Self { path: path.into(), unit, regions, lowered, verdicts, failures }
    }

    pub fn to_c(&self) -> Vec<u8> {
        let mut lowered = self.lowered.clone();
        let source = self.unit.source_for(lowered.iter_mut().map(|region| &mut region.site));
        backend::splice(&source, self.path.as_os_str().as_bytes(), &lowered)
    }

    /// For a unit of preprocessed text: the prelude, and that text with the calls of it.
    pub(crate) fn to_preprocessed(&self) -> (Vec<u8>, Vec<u8>) {
        backend::splice_preprocessed(self.unit.source(), &self.lowered)
    }

    /// Each function is named for its C function and line, with a further number where a line has several.
    pub fn to_uir(&self) -> String {
        let mut taken = HashSet::new();
        let named = self.regions.iter().map(|Region { id, scheduled, .. }| {
            let SourceLoop { function, line, .. } = &self.unit.loops()[id.0 as usize];
            let numbered = (2..).map(|copy| format!("{function}_{line}_{copy}"));
            let mut names = [format!("{function}_{line}")].into_iter().chain(numbered);
            Function { name: names.find(|name| taken.insert(name.clone())).unwrap_or_default(), ..scheduled.clone() }
        });
        uir::text::print(&named.collect::<Vec<_>>())
    }
}

/// Tries each loop directly inside `parent`, and the loops inside those that get no fast code. Regions are
/// independent, so they run side by side; the result is in source order all the same.
fn attempt_inside(unit: &Unit, parent: Option<LoopId>, fast_math: bool) -> Vec<(LoopId, Attempt)> {
    let ids: Vec<_> =
        (0..).zip(unit.loops()).filter(|(_, each)| each.parent == parent).map(|(id, _)| LoopId(id)).collect();
    let with_inner = |id| {
        let attempt = contain_panic(|| attempt(unit, id, fast_math)).unwrap_or_else(Attempt::Failed);
        let inner = match &attempt {
            Attempt::Scheduled(_, code) if !crate::nesting::is_worth_it(&code.0.plain, &code.0.scheduled) => Vec::new(),
            _ => attempt_inside(unit, Some(id), fast_math),
        };
        [(id, attempt)].into_iter().chain(inner)
    };
    ids.into_par_iter().flat_map_iter(with_inner).collect()
}

fn attempt(unit: &Unit, id: LoopId, fast_math: bool) -> Result<Attempt> {
    let frontend::Region { function: plain, mut site } = match unit.lift(id) {
        Ok(region) => region,
        Err(refusal) => return Ok(Attempt::Refused(refusal)),
    };
    check(&plain, "lift")?;

    let outcome = transform::schedule(&plain, unit.source(), fast_math);
    let Some(scheduled) = outcome.scheduled else { return Ok(Attempt::Declined(outcome.loops)) };
    check(&scheduled, "schedule")?;

    // Lanes alone are no match for all the cores that the user's pragma would use.
    let is_free = |report: &LoopReport| report.id == id && report.dependences.as_ref().is_some_and(Vec::is_empty);
    let may_thread = outcome.loops.iter().any(|report| report.rungs.contains(&Rung::Thread) || is_free(report));
    if site.has_threads && !may_thread && !unit.yield_to_openmp(&mut site) {
        let reason = "OpenMP gives it threads, which cannot be proved safe".into();
        return Ok(Attempt::Refused(Refusal { reason, span: unit.loops()[id.0 as usize].span }));
    }

    let function = lower(&scheduled, |_, _| {})?;

    let summary = verdict::decision(outcome.loops.iter().flat_map(|report| &report.rungs)).join(", ");
    let lowered = Lowered { function, site, line: unit.loops()[id.0 as usize].line, summary, fast_math };
    // Splicing the region alone charges a fault in printing it to this loop, and not to the whole file.
    backend::splice(unit.source(), b"", std::slice::from_ref(&lowered));
    Ok(Attempt::Scheduled(outcome.loops, Box::new((Region { id, plain, scheduled }, lowered))))
}

/// Runs the lowering passes, showing `observe` the name and result of each.
pub fn lower(scheduled: &Function, mut observe: impl FnMut(&'static str, &Function)) -> Result<Function> {
    let mut function = scheduled.clone();
    for pass in LOWERING {
        (pass.run)(&mut function);
        check(&function, pass.name)?;
        observe(pass.name, &function);
    }
    Ok(function)
}

/// Renders verified, scheduled functions as a C file of their own.
pub fn standalone(functions: &[Function]) -> Result<Vec<u8>> {
    let lowered: Vec<_> = functions.iter().map(|function| lower(function, |_, _| {})).collect::<Result<_>>()?;
    Ok(backend::standalone(&lowered)?)
}

fn check(function: &Function, stage: &str) -> Result<()> {
    uir::verify(function).with_context(|| format!("the stage `{stage}` made invalid UIR"))
}

/// Runs `work` on a pool of threads with large stacks. A panic becomes an error.
pub fn on_workers<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().context("cannot start threads")?;
    pool.install(|| contain_panic(work))
}

fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("an internal check failed: {}", message.unwrap_or("it gave no message")))
    })
}
