//! Direction and distance vectors, over the loops of the source.

use uir::{LoopId, Span};

use crate::{Dependence, Kind, Model, Place, Result};

/// The signs that a dependence's distance can have in one loop. `Less` means that the sink's iteration is later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Less,
    Equal,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Any,
}

impl Direction {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::Equal => "=",
            Self::Greater => ">",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Any => "*",
        }
    }

    fn of(least: Option<i64>, greatest: Option<i64>) -> Self {
        match (least, greatest) {
            (Some(1..), _) => Self::Less,
            (_, Some(..0)) => Self::Greater,
            (Some(0), Some(0)) => Self::Equal,
            (Some(0), _) => Self::LessOrEqual,
            (_, Some(0)) => Self::GreaterOrEqual,
            _ => Self::Any,
        }
    }
}

/// A dependence that a loop of the source carries.
#[derive(Clone, Debug, PartialEq)]
pub struct Carried {
    pub kind: Kind,
    /// The name of the array or variable.
    pub array: String,
    /// Whether it is a variable, so that the spans are those of whole statements.
    pub scalar: bool,
    /// Whether both accesses are known exactly, rather than conservatively.
    pub certain: bool,
    pub source: Span,
    pub sink: Span,
    /// One entry per loop that encloses both accesses, outermost first.
    pub direction: Vec<Direction>,
    /// In iterations, where that is constant.
    pub distance: Vec<Option<i64>>,
}

impl<'c> Dependence<'c> {
    /// The loop of the source that carries this dependence, and the dependence's vectors.
    pub fn carried(&self, model: &Model<'c>) -> Result<Option<(LoopId, Carried)>> {
        let (source, sink) = (&model.statements[self.source.0], &model.statements[self.sink.0]);
        let Some(carrier) = self.level.and_then(|level| model.loops[source.loops[level]].source) else {
            return Ok(None);
        };
        let common = source.common_depth(sink);
        let pairs = self.pairs.project_out_inputs(common..source.loops.len());
        let distances = pairs.project_out_outputs(common..sink.loops.len()).deltas();
        let (mut direction, mut distance) = (Vec::new(), Vec::new());
        for level in (0..common).filter(|level| model.loops[source.loops[*level]].source.is_some()) {
            let [least, greatest] =
                if Some(level) < self.level { [Some(0); 2] } else { distances.constant_bounds(level)? };
            direction.push(Direction::of(least, greatest));
            distance.push(least.filter(|_| least == greatest));
        }
        let carried = Carried {
            kind: self.kind,
            array: model.name(self.place).to_owned(),
            scalar: matches!(self.place, Place::Variable(_)),
            certain: [&source.references[self.source.1], &sink.references[self.sink.1]]
                .iter()
                .all(|reference| reference.certain || reference.index.is_empty()),
            source: source.references[self.source.1].span,
            sink: sink.references[self.sink.1].span,
            direction,
            distance,
        };
        Ok(Some((carrier, carried)))
    }
}
