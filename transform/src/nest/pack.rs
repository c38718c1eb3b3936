//! Packing. An operand that is read many times is first copied into scratch, in the order of its use, with the lanes or
//! the rows of a register tile innermost. Its loads are then contiguous and sequential, whatever its layout.

use dependence::{Model, Place, Result, Side};
use isl::Set;
use uir::polynomial::Polynomial;
use uir::{Access, Buffer, Expr, ExprKind, Stmt, StmtKind};

use super::{Level, Node, Placed};
use crate::schedule::Role;

/// Puts copies for `loads`, given by statement and number, in front of a node that lies within `depth` loops.
pub fn run<'c>(model: &mut Model<'c>, loads: &[(usize, usize)], depth: usize, mut node: Node<'c>) -> Result<Node<'c>> {
    let (mut allocations, mut copies, mut levels) = (Vec::new(), Vec::new(), Vec::new());
    collect_levels(&node, &mut levels);
    let inside = node.allocations();
    let mut statements = node.statements();
    for &(id, number) in loads {
        let Some(placed) = statements.iter_mut().find(|placed| placed.origin == Some(id)) else { continue };
        if inside.iter().all(|buffer| placed.references[number].place != Place::Buffer(*buffer))
            && let Some((allocation, copy)) = pack(model, placed, number, depth, &levels)?
        {
            allocations.push(allocation);
            copies.push(copy);
        }
    }
    if copies.is_empty() {
        return Ok(node);
    }
    copies.push(node);
    Ok(Node::Declare(allocations, Box::new(Node::Sequence(copies))))
}

/// Redirects a statement's load to new scratch. Returns its declaration and the loops that fill it.
fn pack<'c>(
    model: &mut Model<'c>,
    placed: &mut Placed<'c>,
    number: usize,
    depth: usize,
    levels: &[Level],
) -> Result<Option<(Stmt, Node<'c>)>> {
    let reference = placed.references[number].clone();
    let Place::Buffer(buffer) = reference.place else { return Ok(None) };
    let level =
        |position: usize| levels.iter().find(|level| level.var == placed.counters[position]).expect("it is below");
    let moves = |position: &usize| {
        let point = placed.bands.iter().position(|band| *band == (placed.bands[*position].0, 1));
        point.is_some_and(|point| reference.index.iter().any(|subscript| subscript.uses(placed.counters[point])))
    };
    let (side_by_side, rows): (Vec<_>, Vec<_>) = (depth..placed.counters.len())
        .filter(moves)
        .partition(|position| matches!(level(*position).role, Role::Vector { .. } | Role::Unroll(_)));
    let (&[lane], false) = (&side_by_side[..], rows.is_empty()) else { return Ok(None) };

    // Every load with these subscripts is redirected, so the copy covers them all. Each must be certain.
    let twins =
        placed.references.iter().filter(|other| other.place == reference.place && other.index == reference.index);
    let read = twins.map(|twin| twin.certain.then(|| twin.cells.domain())).reduce(|a, b| Some(a?.union(&b?)));
    let Some(read) = read.flatten() else { return Ok(None) };
    let positions = [&rows[..], &[lane]].concat();
    let Some(sides) = sides(model, placed, &read, &positions)? else { return Ok(None) };
    let counters = positions.iter().map(|position| model.function.read(placed.counters[*position]));
    let index = sides.iter().zip(counters).map(|(side, counter)| side.subscript(&counter)).collect();
    let (Buffer { name, element, .. }, span) = (model.function[buffer].clone(), reference.span);
    let extents = sides.into_iter().map(|side| side.extent).collect();
    let (scratch, allocation) = model.scratch(format!("{name}_packed"), element, extents, span);
    model.cached.insert(buffer);
    let original = Access { buffer, index: reference.index.clone(), mask: None, span };
    let packed = Access { buffer: scratch, index, mask: None, span };

    let offset = model.offset(buffer, &reference.index);
    let slope = rows.last().and_then(|row| offset.slope(placed.counters[*row])?.as_constant());
    let mut kept: Vec<_> = (0..depth).chain(rows).collect();
    // Lanes that each run along a row go outside the loop that does, so that the copy is transposed in registers.
    kept.insert(kept.len() - usize::from(matches!(slope, Some(1 | -1))), lane);
    let copy = Stmt::new(StmtKind::Store(packed.clone(), Expr::new(ExprKind::Load(original.clone()), element)), span);
    let counters = kept.iter().map(|position| placed.counters[*position]).collect();
    let copy = Placed::added(counters, read.select(kept.iter().copied()).range(), copy);
    // A copy in front of a thread loop can have threads of its own.
    let threaded = (level(depth).role == Role::Thread).then_some(kept[depth]);
    let copy = kept[depth..].iter().rev().fold(copy, |child, &position| {
        let role = match () {
            _ if position == lane => Role::Vector { limit: None },
            _ if Some(position) == threaded => Role::Thread,
            _ => Role::Loop,
        };
        Node::Loop(Level { role, source: None, ..level(position).clone() }, Box::new(child))
    });
    uir::rewrite_accesses(&mut placed.body, &mut |access| {
        if *access == original {
            *access = packed.clone();
        }
    });
    Ok(Some((allocation, copy)))
}

/// The box of the copy, along some of a statement's loops. A loop within a tile needs only the room of that tile.
fn sides<'c>(model: &Model<'c>, placed: &Placed<'c>, read: &Set<'c>, positions: &[usize]) -> Result<Option<Vec<Side>>> {
    let side = |&position: &usize| {
        let tile = placed.bands[..position].iter().rposition(|band| band.0 == placed.bands[position].0);
        let Some(tile) = tile.filter(|_| placed.bands[position].1 == 1) else {
            return Ok(model.sides(read, [position].into_iter())?.and_then(|mut sides| sides.pop()));
        };
        let size = placed.bands[tile].1;
        let least = &Polynomial::atom(model.function.read(placed.counters[tile])) * &Polynomial::constant(size.into());
        Ok(Some(Side { least, extent: Expr::index(size) }))
    };
    positions.iter().map(side).collect::<Result<Vec<_>>>().map(|sides| sides.into_iter().collect())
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
