//! Packing. A strip of lanes first copies an operand that it reads many times into scratch, lanes innermost. Its loads
//! are then aligned, contiguous and sequential, whatever the operand's layout.

use dependence::scalars::Prepared;
use dependence::{Mode, Model, Place, Result};
use uir::polynomial::Polynomial;
use uir::{Access, BinaryOp, Buffer, Expr, ExprKind, Origin, Scalar, Stmt, StmtKind};

use super::{Level, Node, Placed};
use crate::schedule::{Header, Role};

/// `node` is the body of the loop over strips, which is the last of `depth` loops around it.
pub fn run<'c>(
    model: &mut Model<'c>,
    prepared: &Prepared,
    strips: &Header,
    depth: usize,
    mut node: Node<'c>,
) -> Result<Node<'c>> {
    let (mut allocations, mut copies) = (Vec::new(), Vec::new());
    let mut levels = Vec::new();
    collect_levels(&node, &mut levels);
    let mut statements = node.statements();
    let written: Vec<_> =
        statements.iter().flat_map(|p| &p.references).filter(|r| r.mode != Mode::Read).map(|r| r.place).collect();
    for &(id, number) in &strips.packs {
        let Some(placed) = statements.iter_mut().find(|placed| placed.origin == Some(id)) else { continue };
        let reference = placed.references[number].clone();
        let Place::Buffer(buffer) = reference.place else { continue };
        let level =
            |position: usize| levels.iter().find(|level| level.var == placed.counters[position]).expect("it is below");
        let moves =
            |position: &usize| reference.index.iter().any(|subscript| subscript.uses(placed.counters[*position]));
        let (lanes, rows): (Vec<_>, Vec<_>) = (depth..placed.counters.len())
            .filter(moves)
            .partition(|position| matches!(level(*position).role, Role::Vector { .. }));
        let (&[lane], false, false) = (&lanes[..], rows.is_empty(), written.contains(&reference.place)) else {
            continue;
        };

        // Every load with these subscripts is redirected, so the copy covers them all. Each must be certain.
        let twins =
            placed.references.iter().filter(|other| other.place == reference.place && other.index == reference.index);
        let read = twins.map(|twin| twin.certain.then(|| twin.cells.domain())).reduce(|a, b| Some(a?.union(&b?)));
        let Some(read) = read.flatten() else { continue };
        if read.is_empty()? {
            continue;
        }
        let (mut index, mut extents) = (Vec::new(), Vec::new());
        let counter = |position: usize| Polynomial::atom(model.function.read(placed.counters[position]));
        for &row in &rows {
            let [least, greatest] = model.bounds(&read, row)?.map(|bound| Polynomial::wrapped(&bound));
            let extent = (&(&greatest - &least) + &Polynomial::constant(1)).to_expr(Scalar::I64);
            extents.push(Expr::binary(BinaryOp::Max, extent, Expr::index(1)).simplified());
            index.push((&counter(row) - &least).to_expr(Scalar::I64));
        }
        if prepared.incoming.iter().any(|(copy, _)| extents.iter().any(|extent| extent.uses(*copy))) {
            continue;
        }
        index.push(
            (&counter(lane) - &(&counter(depth - 1) * &Polynomial::constant(strips.tile.into()))).to_expr(Scalar::I64),
        );
        extents.push(Expr::index(strips.tile));

        let Buffer { name, element, .. } = model.function[buffer].clone();
        let scratch = Buffer {
            name: format!("{name}_packed"),
            element,
            inner: extents.split_off(1),
            origin: Origin::Local,
            held: None,
        };
        let (span, scratch) = (reference.span, model.function.add_buffer(scratch));
        allocations
            .push(Stmt::new(StmtKind::Allocate { buffer: scratch, rows: extents.remove(0), cleared: false }, span));
        model.cached.insert(buffer);
        let original = Access { buffer, index: reference.index.clone(), mask: None, span };
        let packed = Access { buffer: scratch, index, mask: None, span };

        let kept: Vec<_> = (0..depth).chain(rows).chain([lane]).collect();
        let projection =
            kept.iter().fold(read.to_map(), |map, position| map.beside(&read.dimension(*position).to_map()));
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
