//! From a legal schedule tree to loops. The statements are first rewritten in terms of the loops that they will run
//! in; there, scratch copies and register accumulators are just more statements, whose loops isl generates too.

mod emit;
mod pack;
mod promote;

use dependence::{Model, Reference, Result};
use isl::Set;
use uir::{Block, BufferId, LoopId, Scalar, Span, VarId};

use crate::schedule::legality::{Legal, is_pending};
use crate::schedule::{Header, Role, Tree};

enum Node<'c> {
    Statement(Placed<'c>),
    Sequence(Vec<Node<'c>>),
    Loop(Level, Box<Node<'c>>),
    /// Declarations that last as long as the node.
    Declare(Block, Box<Node<'c>>),
}

#[derive(Clone)]
struct Level {
    var: VarId,
    role: Role,
    source: Option<LoopId>,
    span: Span,
}

/// A statement whose dimensions are the loops around it.
struct Placed<'c> {
    counters: Vec<VarId>,
    domain: Set<'c>,
    body: Block,
    references: Vec<Reference<'c>>,
    /// Its number in the model, unless it was added here.
    origin: Option<usize>,
    /// The dimension of that statement, and the tile, of each loop around it.
    bands: Vec<(usize, i64)>,
}

impl<'c> Placed<'c> {
    fn added(counters: Vec<VarId>, domain: Set<'c>, stmt: uir::Stmt) -> Node<'c> {
        Node::Statement(Self {
            counters,
            domain: domain.coalesce(),
            body: vec![stmt],
            references: vec![],
            origin: None,
            bands: vec![],
        })
    }
}

impl<'c> Node<'c> {
    /// The buffers that are declared in it.
    fn allocations(&self) -> Vec<BufferId> {
        match self {
            Self::Statement(_) => vec![],
            Self::Sequence(children) => children.iter().flat_map(Self::allocations).collect(),
            Self::Loop(_, child) => child.allocations(),
            Self::Declare(declarations, child) => {
                let buffer = |stmt: &uir::Stmt| {
                    if let uir::StmtKind::Allocate { buffer, .. } = stmt.kind { Some(buffer) } else { None }
                };
                declarations.iter().filter_map(buffer).chain(child.allocations()).collect()
            }
        }
    }
    fn statements(&mut self) -> Vec<&mut Placed<'c>> {
        match self {
            Self::Statement(placed) => vec![placed],
            Self::Sequence(children) => children.iter_mut().flat_map(Self::statements).collect(),
            Self::Loop(_, child) | Self::Declare(_, child) => child.statements(),
        }
    }
}

pub fn generate(model: &mut Model, legal: Legal) -> Result<Block> {
    let node = Placer { model, path: vec![], levels: vec![] }.scope(legal.tree(), |_| true)?;
    let node = promote::run(model, node, &mut Vec::new())?;
    emit::run(model, &node)
}

struct Placer<'a, 'c> {
    model: &'a mut Model<'c>,

    path: Vec<Header>,
    levels: Vec<Level>,
}

impl<'c> Placer<'_, 'c> {
    /// Places a tree, and declares the private places that were `pending` above the last band and are no longer.
    fn scope(&mut self, tree: &Tree, pending: impl Fn(&dependence::Private) -> bool) -> Result<Node<'c>> {
        let below = tree.statements();
        let own = self.model.privates.iter().filter(|private| below.contains(&private.statements[0]));
        let due = own.filter(|private| pending(private) && !is_pending(private, &self.path));
        let declarations: Block = due.map(|private| private.declaration.clone()).collect();
        let node = self.place(tree)?;
        Ok(if declarations.is_empty() { node } else { Node::Declare(declarations, Box::new(node)) })
    }

    fn place(&mut self, tree: &Tree) -> Result<Node<'c>> {
        match tree {
            Tree::Leaf(id) => Ok(Node::Statement(self.statement(*id))),
            Tree::Sequence(children) => {
                children.iter().map(|child| self.place(child)).collect::<Result<_>>().map(Node::Sequence)
            }
            Tree::Band(header, child) => {
                let statements = &self.model.statements;
                let (id, dimension) = header
                    .row
                    .iter()
                    .max_by_key(|(id, _)| statements[**id].loops.len())
                    .expect("a band has a statement");
                let each = &self.model.loops[statements[*id].loops[*dimension]];
                let name =
                    format!("{}{}", self.model.function[each.var].name, if header.tile == 1 { "" } else { "_tile" });
                let (source, span) = (each.source, each.span);
                let level =
                    Level { var: self.model.function.add_variable(name, Scalar::I64), role: header.role, source, span };
                let above = self.path.clone();
                self.path.push(header.clone());
                self.levels.push(level.clone());
                let body = self.scope(child, |private| is_pending(private, &above))?;
                let body = pack::run(self.model, &header.packs, self.path.len(), body)?;
                self.path.pop();
                self.levels.pop();
                pack::run(self.model, &header.shared_packs, self.path.len(), Node::Loop(level, Box::new(body)))
            }
        }
    }

    fn statement(&self, id: usize) -> Placed<'c> {
        let statement = &self.model.statements[id];
        let space = statement.domain.space();
        let time = |header: &Header| space.dimension(header.row[&id]).floor_divide(header.tile).to_map();
        let times = self.path.iter().fold(space.to_map(), |times, header| times.beside(&time(header)));
        let points = self.path.iter().zip(&self.levels).filter(|(header, _)| header.tile == 1);
        let renamed: std::collections::BTreeMap<_, _> =
            points.map(|(header, level)| (self.model.loops[statement.loops[header.row[&id]]].var, level.var)).collect();
        let rename = |var| *renamed.get(&var).unwrap_or(&var);
        // Subscripts are put in one form, so that equal ones are equal as text across statements.
        let canonical = |index: &mut Vec<uir::Expr>| {
            for subscript in index.iter_mut().filter(|subscript| !subscript.any(&uir::Expr::is_guarded)) {
                *subscript = uir::polynomial::Polynomial::wrapped(subscript).to_expr(Scalar::I64);
            }
        };
        let mut body = statement.body.clone();
        uir::expand_stmts(&mut body, &mut |stmt| {
            if let uir::StmtKind::Assume(_) = stmt.kind { vec![] } else { vec![stmt] }
        });
        uir::rename(&mut body, &rename);
        uir::rewrite_accesses(&mut body, &mut |access| canonical(&mut access.index));
        let mut references = statement.references.clone();
        for reference in &mut references {
            reference.cells = reference.cells.apply_domain(&times);
            reference.index.iter_mut().for_each(|subscript| subscript.rename(&rename));
            canonical(&mut reference.index);
        }
        let counters = self.levels.iter().map(|level| level.var).collect();
        let bands = self.path.iter().map(|header| (header.row[&id], header.tile)).collect();
        Placed {
            counters,
            domain: statement.domain.apply(&times).coalesce(),
            body,
            references,
            origin: Some(id),
            bands,
        }
    }
}
