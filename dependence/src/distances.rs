//! Dependences at a distance that only the run knows, as in `a[i] += a[i + k]`. The guard can rule out the short ones.

use std::cmp::Ordering;

use isl::Map;
use uir::polynomial::Polynomial;

use crate::{Dependence, Graph, Kind, Model, Place, Result};

impl<'c> Model<'c> {
    /// Assumes that fixed subscripts differ, as `next` and `now` do in `u[next][i] = u[now][i - 1]`, where a loop would
    /// otherwise carry a dependence. Returns whether anything was assumed.
    pub fn assume_apart(&mut self, graph: &Graph<'c>) -> Result<bool> {
        let mut any = false;
        for dependence in &graph.dependences {
            let Some(level) = dependence.level.filter(|_| self.is_between_planes(dependence)) else { continue };
            let (wrong, domain) =
                (dependence.pairs.domain().parameters().coalesce(), &self.statements[dependence.sink.0].domain);
            let allowed = self.assumed.subtract(&wrong).coalesce();
            let repeats = domain.cross(domain).ordered(level, Ordering::Less, level).intersect_parameters(&allowed);
            if !wrong.intersect(&self.assumed).is_empty()? && !repeats.is_empty()? {
                self.facts.exclude(wrong)?;
                (self.assumed, any) = (allowed, true);
            }
        }
        Ok(any)
    }

    fn is_between_planes(&self, dependence: &Dependence) -> bool {
        let [source, sink] =
            [dependence.source, dependence.sink].map(|(id, number)| &self.statements[id].references[number]);
        let pairs = source.index.iter().zip(&sink.index).take(source.index.len().saturating_sub(1));
        pairs
            .filter(|(a, b)| self.facts.is_invariant(a) && self.facts.is_invariant(b))
            .any(|(a, b)| (&Polynomial::wrapped(a) - &Polynomial::wrapped(b)).as_constant().is_none())
    }

    /// Assumes that no innermost loop hands a value on within `reach` iterations, wherever that leaves the loop free to
    /// be long. Returns whether anything was assumed.
    pub fn assume_distant(&mut self, graph: &Graph<'c>, reach: i64) -> Result<bool> {
        let mut any = false;
        for dependence in graph.dependences.iter().filter(|dependence| dependence.kind != Kind::Anti) {
            let [source, sink] = [dependence.source.0, dependence.sink.0].map(|id| &self.statements[id]);
            let (Some(level), Place::Buffer(_)) = (dependence.level, dependence.place) else { continue };
            if source.loops != sink.loops || level + 1 != source.loops.len() {
                continue;
            }
            let distances = |pairs: &Map<'c>| pairs.deltas().select([level]).range();
            let carried = distances(&dependence.pairs);
            let near = carried.dimension(0).less(&carried.constant(reach));
            let wrong = carried.intersect(&near).parameters().coalesce();
            let all = source.domain.cross(&source.domain).agreeing(level).ordered(level, Ordering::Less, level);
            let allowed = self.assumed.subtract(&wrong).coalesce();
            let long = distances(&all).subtract(&near).intersect_parameters(&allowed);
            if !wrong.intersect(&self.assumed).is_empty()? && !long.is_empty()? {
                self.facts.exclude(wrong)?;
                (self.assumed, any) = (allowed, true);
            }
        }
        Ok(any)
    }
}
