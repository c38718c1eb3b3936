//! Packing. A strip of lanes first copies an operand that it reads many times into scratch, lanes innermost. Its loads
//! are then aligned, contiguous and sequential, whatever the operand's layout.

use dependence::{Model, Place, Result, Side};
use uir::polynomial::Polynomial;
use uir::{Access, Buffer, Expr, ExprKind, Stmt, StmtKind};

use super::{Level, Node, Placed};
use crate::schedule::{Header, Role};

/// `node` is the body of the loop over strips, which is the last band of `path`.
pub fn run<'c>(model: &mut Model<'c>, path: &[Header], mut node: Node<'c>) -> Result<Node<'c>> {
    let (depth, strips) = (path.len(), &path[path.len() - 1]);
    let (mut allocations, mut copies) = (Vec::new(), Vec::new());
    let mut levels = Vec::new();
    collect_levels(&node, &mut levels);
    let inside = node.allocations();
    let mut statements = node.statements();
    for &(id, number) in &strips.packs {
        let Some(placed) = statements.iter_mut().find(|placed| placed.origin == Some(id)) else { continue };
        let reference = placed.references[number].clone();
        let Place::Buffer(buffer) = reference.place else { continue };
        if inside.contains(&buffer) {
            continue;
        }
        let level =
            |position: usize| levels.iter().find(|level| level.var == placed.counters[position]).expect("it is below");
        let moves =
            |position: &usize| reference.index.iter().any(|subscript| subscript.uses(placed.counters[*position]));
        let (lanes, rows): (Vec<_>, Vec<_>) = (depth..placed.counters.len())
            .filter(moves)
            .partition(|position| matches!(level(*position).role, Role::Vector { .. }));
        let (&[lane], false) = (&lanes[..], rows.is_empty()) else {
            continue;
        };

        // Every load with these subscripts is redirected, so the copy covers them all. Each must be certain.
        let twins =
            placed.references.iter().filter(|other| other.place == reference.place && other.index == reference.index);
        let read = twins.map(|twin| twin.certain.then(|| twin.cells.domain())).reduce(|a, b| Some(a?.union(&b?)));
        let Some(read) = read.flatten() else { continue };
        let Some(mut sides) = model.sides(&read, rows.iter().copied())? else { continue };
        // Within a tile, the copy need only cover that tile.
        let within = |tile: usize| {
            let first = &Polynomial::atom(model.function.read(placed.counters[tile]))
                * &Polynomial::constant(path[tile].tile.into());
            Side { least: first, extent: Expr::index(path[tile].tile) }
        };
        for (side, row) in sides.iter_mut().zip(&rows) {
            let tile =
                path.iter().position(|header| header.tile > 1 && Some(header.row[&id]) == placed.dimensions[*row]);
            tile.into_iter().for_each(|tile| *side = within(tile));
        }
        sides.push(within(depth - 1));
        let counters = rows.iter().chain([&lane]).map(|position| model.function.read(placed.counters[*position]));
        let index = sides.iter().zip(counters).map(|(side, counter)| side.subscript(&counter)).collect();
        let (Buffer { name, element, .. }, span) = (model.function[buffer].clone(), reference.span);
        let extents = sides.into_iter().map(|side| side.extent).collect();
        let (scratch, allocation) = model.scratch(format!("{name}_packed"), element, extents, span);
        allocations.push(allocation);
        model.cached.insert(buffer);
        let original = Access { buffer, index: reference.index.clone(), mask: None, span };
        let packed = Access { buffer: scratch, index, mask: None, span };

        let offset = model.offset(buffer, &reference.index);
        let slope = rows.last().and_then(|row| offset.slope(placed.counters[*row])?.as_constant());
        let mut kept: Vec<_> = (0..depth).chain(rows).collect();
        // Lanes that each run along a row go outside the loop that does, so that the copy is transposed in registers.
        kept.insert(kept.len() - usize::from(matches!(slope, Some(1 | -1))), lane);
        let projection = read.select(kept.iter().copied());
        let copy =
            Stmt::new(StmtKind::Store(packed.clone(), Expr::new(ExprKind::Load(original.clone()), element)), span);
        let copy =
            Placed::added(kept.iter().map(|position| placed.counters[*position]).collect(), projection.range(), copy);
        copies.push(kept[depth..].iter().rev().fold(copy, |child, position| {
            let role = if *position == lane { Role::Vector { limit: None } } else { Role::Loop };
            Node::Loop(Level { role, source: None, ..level(*position).clone() }, Box::new(child))
        }));
        uir::rewrite_accesses(&mut placed.body, &mut |access| {
            if *access == original {
                *access = packed.clone();
            }
        });
    }
    copies.push(node);
    let node = Node::Sequence(copies);
    Ok(if allocations.is_empty() { node } else { Node::Declare(allocations, Box::new(node)) })
}

fn collect_levels(node: &Node, levels: &mut Vec<Level>) {
    match node {
        Node::Statement(_) => {}
        Node::Sequence(children) => children.iter().for_each(|child| collect_levels(child, levels)),
        Node::Declare(_, child) => collect_levels(child, levels),
        Node::Loop(level, child) => {
            levels.push(level.clone());
            collect_levels(child, levels);
        }
    }
}
