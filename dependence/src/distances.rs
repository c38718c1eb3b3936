//! Dependences at a distance that only the run knows, as in `a[i] += a[i + k]`. The guard can rule out the short ones.

use std::cmp::Ordering;

use isl::Map;

use crate::{Graph, Kind, Model, Place, Result};

impl<'c> Model<'c> {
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
