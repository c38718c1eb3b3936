//! Index-set splitting. A statement such as `a[i] += a[k]`, with `k` fixed, depends on itself only through the one
//! iteration that writes the cell which all of them read. Before, at and after that iteration it is parallel.

use dependence::{Graph, Model, Place, Statement};
use uir::polynomial::Polynomial;

/// Each cut makes three statements of one.
const MAX_CUTS: usize = 2;

/// Returns whether any statement was split.
pub fn run<'c>(model: &mut Model<'c>, graph: &Graph<'c>) -> dependence::Result<bool> {
    let mut any = false;
    for id in (0..model.statements.len()).rev() {
        let cuts = cuts(model, graph, id);
        if !cuts.is_empty() && cuts.len() <= MAX_CUTS {
            any |= model.split(id, &cuts)?;
        }
    }
    Ok(any)
}

/// For each loop that is blocked only in this way, the difference of the written and the read subscript.
fn cuts(model: &Model, graph: &Graph, id: usize) -> Vec<Polynomial> {
    let statement = &model.statements[id];
    let alone =
        |level: usize| model.statements.iter().filter(|other| other.common_depth(statement) > level).count() == 1;
    let cut_at = |level: usize| {
        let carried = graph.dependences.iter().filter(|d| d.source.0 == id && d.sink.0 == id && d.level == Some(level));
        let mut cuts = carried.map(|dependence| cut(model, statement, level, [dependence.source.1, dependence.sink.1]));
        let first = cuts.next()??;
        cuts.all(|other| other.as_ref() == Some(&first)).then_some(first)
    };
    (0..statement.loops.len()).filter(|level| alone(*level)).filter_map(cut_at).collect()
}

fn cut(model: &Model, statement: &Statement, level: usize, references: [usize; 2]) -> Option<Polynomial> {
    let counter = |level: usize| model.loops[statement.loops[level]].var;
    let [mut write, mut read] = references.map(|number| &statement.references[number]);
    if write.mode == dependence::Mode::Read {
        std::mem::swap(&mut write, &mut read);
    }
    let plain = matches!(write.place, Place::Buffer(_)) && read.mode == dependence::Mode::Read;
    let inner = || (level + 1..statement.loops.len()).map(counter);
    if !plain || read.index.iter().any(|subscript| subscript.uses(counter(level))) {
        return None;
    }
    let differences =
        write.index.iter().zip(&read.index).map(|(w, r)| &Polynomial::wrapped(w) - &Polynomial::wrapped(r));
    let difference = differences.into_iter().find(|difference| difference.uses(counter(level)))?;
    // A flat subscript differs by a whole number of rows.
    let (difference, rest) = difference.divide(&difference.slope(counter(level))?);
    (rest.as_constant() == Some(0) && !inner().any(|counter| difference.uses(counter))).then_some(difference)
}
