//! Executes statements.

use super::arithmetic::binary;
use super::expr::unspecified;
use super::{Error, Machine, Memory, Number};
use crate::{Assumption, Axis, BufferId, Expr, Footprint, For, LabelId, Stmt, StmtKind};
use itertools::izip;

/// The label that an exit is on its way to, if one is.
type Flow = Result<Option<LabelId>, Error>;

impl Machine<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) -> Flow {
        self.spend(1)?;
        for stmt in block {
            self.spend(1)?;
            if let Some(label) = self.stmt(stmt)? {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Flow {
        match &stmt.kind {
            StmtKind::Let(var, value) | StmtKind::Assign(var, value) => {
                self.variables[var.0 as usize] = self.eval(value)?;
            }
            StmtKind::Reduce(var, op, value) => {
                for (term, total) in izip!(self.eval(value)?, &mut self.variables[var.0 as usize]) {
                    *total = binary(*op, *total, term, value.ty.scalar)?;
                }
            }
            StmtKind::Store(access, value) => {
                for (place, number) in izip!(self.places(access)?, self.eval(value)?) {
                    if let Some(place) = place {
                        self.buffers[access.buffer.0 as usize].elements[place] = number;
                    }
                }
            }
            StmtKind::Allocate { buffer, rows, cleared } => self.allocate(*buffer, rows, *cleared)?,
            StmtKind::If(condition, then, otherwise) => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                return self.block(chosen);
            }
            StmtKind::For(each) => return self.counted(each),
            StmtKind::While { condition, body, .. } => {
                while self.holds(condition)? {
                    if let Some(label) = self.block(body)? {
                        return Ok(Some(label));
                    }
                }
            }
            StmtKind::Labelled(label, body) => return Ok(self.block(body)?.filter(|target| target != label)),
            StmtKind::Exit(label) => return Ok(Some(*label)),
            StmtKind::Prefetch(_) => {}
            StmtKind::Assume(condition) => {
                if !self.holds(condition)? {
                    return Err(Error::FalseAssumption(stmt.span));
                }
            }
            StmtKind::Version { assumptions, fast, fallback } => {
                for assumption in assumptions {
                    if !self.grants(assumption)? {
                        return self.block(fallback);
                    }
                }
                return self.block(fast);
            }
        }
        Ok(None)
    }

    fn allocate(&mut self, buffer: BufferId, rows: &Expr, cleared: bool) -> Result<(), Error> {
        let (rows, extents) = (self.eval(rows)?, self.extents(buffer)?);
        let count =
            extents.iter().chain([&rows]).map(|extent| extent[0].int().max(0) as u64).fold(1, u64::saturating_mul);
        self.spend(count)?;
        let element = self.function[buffer].element;
        let fill = if cleared { Number::Int(0).convert(element)? } else { unspecified(element)? };
        self.buffers[buffer.0 as usize] = Memory { elements: vec![fill; count as usize], origin: 0 };
        Ok(())
    }

    fn counted(&mut self, each: &For) -> Flow {
        let (start, end, step) = (self.integer(&each.start)?, self.integer(&each.end)?, i128::from(each.step));
        let trips = ((end - start) * step.signum() + step.abs() - 1).div_euclid(step.abs());
        // Lockstep lanes keep their order: a vector loop may carry dependences that point forwards.
        let backwards = self.options.backwards && !matches!(each.axis, Axis::Loop | Axis::Vector { .. });
        for trip in 0..trips {
            let counter = start + step * if backwards { trips - 1 - trip } else { trip };
            if self.function[each.var].ty.scalar.wrap(counter) != counter {
                return Err(Error::Overflow);
            }
            self.variables[each.var.0 as usize] = vec![Number::Int(counter)];
            if let Some(label) = self.block(&each.body)? {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    fn grants(&mut self, assumption: &Assumption) -> Result<bool, Error> {
        Ok(match assumption {
            Assumption::Holds(condition) => self.holds(condition)?,
            Assumption::Pays(condition) => self.options.force || self.holds(condition)?,
            Assumption::Isa(isa) => *isa <= self.options.isa,
            Assumption::Distinct(_) => true,
            Assumption::Disjoint { footprints: f, unless_same } if f.iter().any(|each| !each.counters.is_empty()) => {
                f[0].buffer != f[1].buffer || *unless_same
            }
            Assumption::Disjoint { footprints: f, unless_same } => match (self.offsets(&f[0])?, self.offsets(&f[1])?) {
                (Some(x), Some(y)) if f[0].buffer == f[1].buffer && !unless_same => x.1.min(y.1) < x.0.max(y.0),
                _ => true,
            },
        })
    }

    /// The offsets of a footprint's first and last element, if it has any.
    fn offsets(&mut self, footprint: &Footprint) -> Result<Option<(i128, i128)>, Error> {
        if !self.holds(&footprint.touched)? {
            return Ok(None);
        }
        let extents = self.extents(footprint.buffer)?;
        let mut offset = |corner| self.eval_all(corner).map(|index| Self::offset(&index, &extents, 0));
        Ok(Some((offset(&footprint.first)?, offset(&footprint.last)?)))
    }
}
