//! Changes of storage that take dependences away: a scratch array gets a copy per iteration, and a scalar a cell per
//! iteration. Both rewrite the accesses and leave the order of the statements alone.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use isl::{Map, Set};
use uir::polynomial::Polynomial;
use uir::{Access, BinaryOp, Buffer, BufferId, Expr, ExprKind, Origin, Param, Scalar, Span, Stmt, StmtKind};

use crate::{Graph, Loop, Mode, Model, Place, Private, Reference, Result, Statement};

/// One dimension of a box around some cells.
pub struct Side {
    pub least: Polynomial,
    pub extent: Expr,
}

impl Side {
    /// The subscript, within the box, of a value of this dimension.
    pub fn subscript(&self, value: &Expr) -> Expr {
        (&Polynomial::wrapped(value) - &self.least).to_expr(Scalar::I64)
    }
}

/// Makes a block read and write a cell in place of a variable.
pub(crate) fn keep_in(block: &mut [Stmt], var: uir::VarId, cell: &Access, element: Scalar) {
    uir::substitute(block, var, &Expr::new(ExprKind::Load(cell.clone()), element));
    uir::each_stmt_mut(block, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(target, value) if *target == var => stmt.kind = StmtKind::Store(cell.clone(), value.clone()),
        _ => {}
    });
}

impl<'c> Model<'c> {
    /// The box around some dimensions of a set, if its size is known when the region starts.
    pub fn sides(&self, cells: &Set<'c>, dimensions: impl Iterator<Item = usize>) -> Result<Option<Vec<Side>>> {
        if cells.is_empty()? {
            return Ok(None);
        }
        let side = |dimension| {
            let bounds = match cells.constant_bounds(dimension)? {
                [Some(least), Some(greatest)] => [least, greatest].map(Expr::index),
                _ => self.bounds(cells, dimension)?,
            };
            let [least, greatest] = bounds.map(|bound| Polynomial::wrapped(&bound));
            let extent = (&(&greatest - &least) + &Polynomial::constant(1)).to_expr(Scalar::I64);
            Ok(Side { least, extent: Expr::binary(BinaryOp::Max, extent, Expr::index(1)).simplified() })
        };
        let sides = dimensions.map(side).collect::<Result<Vec<_>>>()?;
        let later = |expr: &Expr| expr.as_var().is_some_and(|var| !self.function.params.contains(&Param::Value(var)));
        Ok(sides.iter().all(|side| !side.extent.any(&later)).then_some(sides))
    }

    /// A new buffer that is written before it is read, and its declaration.
    pub fn scratch(&mut self, name: String, element: Scalar, mut extents: Vec<Expr>, span: Span) -> (BufferId, Stmt) {
        let rows = extents.remove(0);
        let buffer = self.function.add_buffer(Buffer::new(name, element, extents, Origin::Local));
        (buffer, Stmt::new(StmtKind::Allocate { buffer, rows, cleared: false }, span))
    }

    /// Gives a private variable a cell for each iteration of its loops from `depth` inwards. Its statements may then
    /// be distributed over those loops. Returns whether that was possible.
    pub fn expand(&mut self, place: Place, depth: usize) -> Result<bool> {
        let position = self.privates.iter().position(|private| private.place == place && private.depth > depth);
        let (Place::Variable(var), Some(position)) = (place, position) else { return Ok(false) };
        let private = self.privates[position].clone();
        let references =
            || private.statements.iter().flat_map(|id| &self.statements[*id].references).filter(|r| r.place == place);
        let used = references().map(|reference| reference.cells.range()).reduce(|a, b| a.union(&b).coalesce());
        let used = used.filter(|_| references().all(|reference| !matches!(reference.mode, Mode::Reduce(_))));
        let Some(sides) = used.map(|used| self.sides(&used, depth..private.depth)).transpose()?.flatten() else {
            return Ok(false);
        };
        let loops = &self.statements[private.statements[0]].loops[depth..];
        let index: Vec<_> = sides
            .iter()
            .zip(loops)
            .map(|(side, id)| side.subscript(&self.function.read(self.loops[*id].var)))
            .collect();
        let (name, element, span) =
            (self.function[var].name.clone(), self.function[var].ty.scalar, private.declaration.span);
        let (buffer, declaration) =
            self.scratch(name, element, sides.into_iter().map(|side| side.extent).collect(), span);
        let cell = Access { buffer, index, mask: None, span };
        for id in &private.statements {
            let statement = &mut self.statements[*id];
            let always = statement.body.iter().any(|stmt| stmt.target() == Some(var));
            for reference in statement.references.iter_mut().filter(|reference| reference.place == place) {
                (reference.place, reference.index, reference.certain) =
                    (Place::Buffer(buffer), cell.index.clone(), always);
            }
            keep_in(&mut statement.body, var, &cell, element);
        }
        self.privates[position] = Private { place: Place::Buffer(buffer), depth, declaration, ..private };
        Ok(true)
    }

    /// Where a loop carries dependences only through arrays that each iteration writes before it reads them, gives
    /// each iteration its own. Returns whether any changed.
    pub fn privatize_arrays(&mut self, graph: &Graph<'c>) -> Result<bool> {
        let mut carriers = BTreeMap::<_, BTreeSet<BufferId>>::new();
        for dependence in &graph.dependences {
            if let (Some(level), Place::Buffer(buffer)) = (dependence.level, dependence.place) {
                carriers.entry((level, self.statements[dependence.source.0].loops[level])).or_default().insert(buffer);
            }
        }
        let mut any = false;
        for ((level, id), buffers) in carriers.into_iter().rev() {
            let plans = buffers.iter().map(|buffer| self.rewritten(*buffer, id, level + 1));
            let Some(plans) = plans.map(Result::transpose).collect::<Option<Result<Vec<_>>>>().transpose()? else {
                continue;
            };
            for (buffer, (written, side)) in buffers.into_iter().zip(plans) {
                self.privatize(buffer, id, level + 1, &written, &side)?;
                any = true;
            }
        }
        Ok(any)
    }

    /// The references to a buffer within a loop, in the order in which one iteration of the innermost makes them.
    fn references_in(&self, buffer: BufferId, id: usize) -> Vec<(&Statement<'c>, &Reference<'c>)> {
        let inside = self.statements.iter().filter(|statement| statement.loops.contains(&id));
        let all = inside.flat_map(|statement| statement.references.iter().map(move |reference| (statement, reference)));
        all.filter(|(_, reference)| reference.place == Place::Buffer(buffer)).collect()
    }

    /// If each iteration of a loop reads only cells of a buffer that it has written: the cells that each writes, and
    /// the range of their outermost subscript.
    fn rewritten(&self, buffer: BufferId, id: usize, depth: usize) -> Result<Option<(Map<'c>, Side)>> {
        let references = self.references_in(buffer, id);
        let shape = self.shapes.iter().find(|shape| shape.buffer == buffer);
        let plain = shape.is_some_and(|shape| shape.layout.strides.is_empty())
            && self.function[buffer].tables == 0
            && self.function[buffer].origin != Origin::Local;
        let sure =
            || references.iter().enumerate().filter(|(_, (_, write))| write.mode == Mode::Write && write.certain);
        let per_iteration = |(statement, reference): &(&Statement, &Reference<'c>)| {
            reference.cells.project_out_inputs(depth..statement.loops.len())
        };
        let written = sure().map(|(_, write)| per_iteration(write)).reduce(|a, b| a.union(&b));
        let Some(written) = written.filter(|_| plain && references.iter().any(|(_, read)| read.mode == Mode::Read))
        else {
            return Ok(None);
        };
        for (position, entry @ (reader, read)) in references.iter().enumerate() {
            let covered = if read.mode == Mode::Read {
                let earlier = sure().map(|(place, (writer, write))| {
                    let (pairs, common) = (reader.domain.cross(&writer.domain), reader.common_depth(writer));
                    let carried =
                        (depth..common).map(|level| pairs.agreeing(level).ordered(level, Ordering::Greater, level));
                    let before = carried.chain((place < position).then(|| pairs.agreeing(common)));
                    before.map(|pairs| pairs.then(&write.cells).to_set()).collect::<Vec<_>>()
                });
                earlier.flatten().fold(read.cells.to_set(), |left, cells| left.subtract(&cells)).is_empty()?
            } else {
                per_iteration(entry).to_set().is_subset(&written.to_set())?
            };
            if !covered {
                return Ok(None);
            }
        }
        Ok(self.sides(&written.range().coalesce(), 0..1)?.and_then(|mut sides| Some((written, sides.pop()?))))
    }

    /// The last iteration to write each cell also copies it to the array itself, which may be read afterwards.
    fn privatize(&mut self, array: BufferId, id: usize, depth: usize, written: &Map<'c>, side: &Side) -> Result<()> {
        let Buffer { name, element, inner, .. } = self.function[array].clone();
        let (span, rank) = (self.loops[id].span, inner.len() + 1);
        let extents: Vec<_> = [side.extent.clone()].into_iter().chain(inner).collect();
        let (buffer, declaration) = self.scratch(name, element, extents.clone(), span);
        let shifted = |index: &mut Vec<Expr>| index[0] = side.subscript(&index[0]);
        let uses = |statement: &Statement| {
            statement.references.iter().any(|reference| reference.place == Place::Buffer(array))
        };
        let (inside, outside): (Vec<_>, Vec<_>) =
            (0..self.statements.len()).partition(|k| self.statements[*k].loops.contains(&id));
        let last = &self.statements[inside[inside.len() - 1]];
        let fixed = outside
            .iter()
            .map(|k| &self.statements[*k])
            .filter(|other| uses(other))
            .map(|other| other.common_depth(last))
            .max()
            .unwrap_or(0);
        let mut loops = last.loops[..depth].to_vec();
        let mut statements: Vec<_> = inside.iter().copied().filter(|k| uses(&self.statements[*k])).collect();
        for k in &statements {
            let statement = &mut self.statements[*k];
            for reference in statement.references.iter_mut().filter(|reference| reference.place == Place::Buffer(array))
            {
                (reference.place, reference.cells) =
                    (Place::Buffer(buffer), statement.domain.select(0..depth).beside(&reference.cells));
                shifted(&mut reference.index);
            }
            uir::rewrite_accesses(&mut statement.body, &mut |access| {
                if access.buffer == array {
                    access.buffer = buffer;
                    shifted(&mut access.index);
                }
            });
        }

        let by_cell = written.to_set().select((0..fixed).chain(depth..depth + rank).chain(fixed..depth));
        let domain = by_cell.range().last(fixed + rank).apply(&by_cell.reverse()).coalesce();
        let mut index = Vec::new();
        for (dimension, extent) in extents.into_iter().enumerate() {
            let var = self.function.add_variable("cell", Scalar::I64);
            let start = if dimension == 0 { side.least.to_expr(Scalar::I64) } else { Expr::index(0) };
            index.push(self.function.read(var));
            loops.push(self.loops.len());
            self.loops.push(Loop {
                var,
                counter: var,
                end: Expr::binary(BinaryOp::Add, start.clone(), extent),
                start,
                lag: 0,
                source: None,
                span,
            });
        }
        let target = Access { buffer: array, index, mask: None, span };
        let mut source = Access { buffer, ..target.clone() };
        shifted(&mut source.index);
        let reference = |access: &Access, mode, first| {
            let (place, index, cells) =
                (Place::Buffer(access.buffer), access.index.clone(), domain.select(first..depth + rank));
            Reference { place, mode, index, cells, certain: true, span }
        };
        let references = vec![reference(&source, Mode::Read, 0), reference(&target, Mode::Write, depth)];
        let body = vec![Stmt::new(StmtKind::Store(target, Expr::new(ExprKind::Load(source), element)), span)];
        let place = inside[inside.len() - 1] + 1;
        self.statements.insert(place, Statement { loops, tiles: vec![], domain, body, references });
        self.privates
            .iter_mut()
            .flat_map(|private| &mut private.statements)
            .filter(|k| **k >= place)
            .for_each(|k| *k += 1);
        statements.push(place);
        self.privates.push(Private { place: Place::Buffer(buffer), depth, statements, declaration });
        self.cached.insert(array);
        Ok(())
    }
}
