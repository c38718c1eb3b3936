//! Register promotion. A cell that a loop writes again and again lives in a variable while the loop runs.

use dependence::{Mode, Model, Place, Reference, Result};
use isl::Set;
use uir::{Access, Expr, ExprKind, Stmt, StmtKind, VarId};

use super::{Node, Placed};
use crate::schedule::Role;

pub fn run<'c>(model: &mut Model<'c>, node: Node<'c>, outer: &mut Vec<VarId>) -> Result<Node<'c>> {
    Ok(match node {
        Node::Statement(_) => node,
        Node::Sequence(children) => {
            Node::Sequence(children.into_iter().map(|child| run(model, child, outer)).collect::<Result<_>>()?)
        }
        Node::Declare(declarations, child) => Node::Declare(declarations, Box::new(run(model, *child, outer)?)),
        Node::Loop(level, mut child) => {
            let (mut declarations, mut loads, mut stores) = (vec![], vec![], vec![]);
            while let Some((access, domain)) =
                if level.role == Role::Loop { find(&mut child, outer.len())? } else { None }
            {
                model.cached.insert(access.buffer);
                let buffer = model.function[access.buffer].clone();
                let var = model.function.add_variable(buffer.name, buffer.element);
                let (value, span) = (model.function.read(var), access.span);
                child.statements().into_iter().for_each(|placed| replace(placed, &access, &value));
                let load = Expr::new(ExprKind::Load(access.clone()), buffer.element);
                declarations.push(Stmt::new(StmtKind::Let(var, Expr::zero(buffer.element)), span));
                loads.push(Placed::added(outer.clone(), domain.clone(), Stmt::new(StmtKind::Assign(var, load), span)));
                stores.push(Placed::added(outer.clone(), domain, Stmt::new(StmtKind::Store(access, value), span)));
            }
            outer.push(level.var);
            let node = Node::Loop(level, Box::new(run(model, *child, outer)?));
            outer.pop();
            if declarations.is_empty() {
                return Ok(node);
            }
            Node::Declare(
                declarations,
                Box::new(Node::Sequence(loads.into_iter().chain([node]).chain(stores).collect())),
            )
        }
    })
}

/// A cell that stays the same below `depth`, and the outer iterations that write it. No other access may touch it
/// meanwhile, and where it is not sure to be written it must not be used at all: a load or store there could fault.
fn find<'c>(node: &mut Node<'c>, depth: usize) -> Result<Option<(Access, Set<'c>)>> {
    let inside = node.allocations();
    let statements = node.statements();
    let references: Vec<_> =
        statements.iter().flat_map(|placed| placed.references.iter().map(|r| (&placed.counters, r))).collect();
    let outer_runs =
        |counters: &[VarId], reference: &Reference<'c>| reference.cells.domain().project_out(depth..counters.len());
    'candidates: for (counters, write) in references.iter().filter(|(_, r)| r.mode == Mode::Write && r.certain) {
        let Place::Buffer(buffer) = write.place else { continue };
        let moves =
            counters[depth..].iter().any(|counter| write.index.iter().any(|subscript| subscript.uses(*counter)));
        if moves || inside.contains(&buffer) {
            continue;
        }
        let domain = outer_runs(counters, write);
        for (counters, other) in references.iter().filter(|(_, other)| other.place == write.place) {
            let harmless = match other.index == write.index {
                true => outer_runs(counters, other).is_subset(&domain)?,
                false => write.conflicts(other).agreeing(depth).is_empty()?,
            };
            if !harmless {
                continue 'candidates;
            }
        }
        return Ok(Some((Access { buffer, index: write.index.clone(), mask: None, span: write.span }, domain)));
    }
    Ok(None)
}

fn replace(placed: &mut Placed, cell: &Access, value: &Expr) {
    placed
        .references
        .retain(|reference| reference.place != Place::Buffer(cell.buffer) || reference.index != cell.index);
    uir::rewrite_exprs(&mut placed.body, &mut |expr| {
        if matches!(&expr.kind, ExprKind::Load(access) if access == cell) {
            *expr = value.clone();
        }
    });
    uir::each_stmt_mut(&mut placed.body, &mut |stmt| match (&stmt.kind, value.as_var()) {
        (StmtKind::Store(access, stored), Some(var)) if access == cell => {
            stmt.kind = StmtKind::Assign(var, stored.clone())
        }
        _ => {}
    });
}
