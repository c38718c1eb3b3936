//! Interchange in imperfect nests: picks, for statements that do not share a loop, the loops that run as one.
//!
//! In LU, the update's `k` loop pairs with the `j` loop around the division, and that frees the update's `j` loop.

use std::collections::BTreeMap;

use good_lp::{Expression, ProblemVariables, Solution, SolverModel, constraint, microlp, variable};

use super::constraints::{Constraints, Open};
use super::tree::Row;

/// The integer program is solved by branching, so its size is capped.
const MAX_CHOICES: usize = 24;

/// One of `choices` for each statement, such that no edge points backwards and as few as possible point forwards.
pub fn propose(
    constraints: &mut Constraints,
    edges: &[Open],
    choices: &BTreeMap<usize, Vec<usize>>,
) -> isl::Result<Option<Row>> {
    if choices.values().map(Vec::len).sum::<usize>() > MAX_CHOICES {
        return Ok(None);
    }
    let mut variables = ProblemVariables::new();
    let (mut picks, mut rules, mut objective) = (BTreeMap::new(), Vec::new(), Expression::default());
    for (id, dimensions) in choices {
        let mut picked = Expression::default();
        for dimension in dimensions {
            let pick = variables.add(variable().binary());
            picks.insert((*id, *dimension), pick);
            picked += pick;
            // Among equals, keep the source's order.
            objective += pick * (*dimension as f64 / 64.0);
        }
        rules.push(constraint!(picked == 1));
    }
    let mut clashes = BTreeMap::new();
    for open in edges {
        let (source, sink) = (open.edge.source, open.edge.sink);
        for (&a, &b) in
            itertools::iproduct!(&choices[&source], &choices[&sink]).filter(|(a, b)| source != sink || a == b)
        {
            let signs = constraints.signs(open, a, b)?;
            if signs.forward || signs.backward {
                *clashes.entry(((source, a), (sink, b))).or_insert(false) |= signs.backward;
            }
        }
    }
    for ((first, second), backward) in clashes {
        let carried = variables.add(variable().min(0).max(if backward { 0 } else { 1 }));
        rules.push(constraint!(picks[&first] + picks[&second] - carried <= 1));
        objective += carried;
    }
    let solution = variables.minimise(objective).using(microlp).with_all(rules).solve().ok();
    let row: Option<Row> = solution.map(|solution| {
        picks.into_iter().filter(|(_, pick)| solution.value(*pick) > 0.5).map(|(key, _)| key).collect()
    });
    Ok(row.filter(|row| row.len() == choices.len()))
}
