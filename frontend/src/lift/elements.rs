//! Turns small local arrays into a variable per element, by unrolling the short loops that index them. Such variables
//! can be private to an iteration and live in registers, so that the loop around them can take lanes. The
//! elements of a constant table become literals in the same way.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use uir::{Access, Block, BufferId, Expr, ExprKind, For, Function, Stmt, StmtKind, Usage, VarId};

use super::Lifter;
use super::place::Root;
use crate::semantic::tree::Initializer;
use crate::semantic::types::Extent;
use crate::text::Tokens;

const MAX_ELEMENTS: i128 = 81;
const MAX_TRIPS: i128 = 27;
/// A loop whose count is a multiple of this fills whole vectors by itself.
const WHOLE_VECTOR: i128 = 8;
/// How many statements unrolling may go through.
const BUDGET: usize = 1500;

/// The extents of each array.
type Arrays = BTreeMap<BufferId, Vec<i128>>;

impl<'a> Lifter<'a> {
    pub fn table(&self, root: &Root) -> Option<&'a (Initializer, Tokens)> {
        self.symbol(root.symbol.filter(|_| root.ty.dimensions().1.arithmetic().is_some())?).table.as_ref()
    }

    pub fn elements_to_variables(&mut self) {
        let mut arrays = self.small_arrays();
        while !arrays.is_empty() {
            let tables = self.outside.arrays.iter().filter(|each| arrays.contains_key(&each.buffer));
            let tables = tables.filter_map(|each| Some((each.buffer, &self.table(&each.root)?.0))).collect();
            let mut unroller = Unroller { function: &mut self.function, arrays: &arrays, tables, budget: BUDGET };
            let block = unroller.block(self.block.clone(), &mut Constants::new(), true);
            let unresolved = unresolved(&block, &arrays);
            if unresolved.is_empty() {
                self.block = block;
                arrays.iter().for_each(|(buffer, extents)| self.dissolve(*buffer, extents));
                // An array that an unrolled loop declares has been copied with it.
                return self.elements_to_variables();
            }
            arrays.retain(|buffer, _| !unresolved.contains(buffer));
        }
    }

    /// Those that the region declares, and those of its function that it writes and no pointer can reach, and tables.
    fn small_arrays(&self) -> Arrays {
        let (mut arrays, written) = (Vec::<(BufferId, Option<Vec<i128>>)>::new(), uir::written(&self.block));
        uir::each_stmt(&self.block, &mut |stmt| {
            if let StmtKind::Allocate { buffer, rows, .. } = &stmt.kind {
                arrays.push((
                    *buffer,
                    [rows].into_iter().chain(&self.function[*buffer].inner).map(Expr::as_int).collect(),
                ));
            }
        });
        for each in &self.outside.arrays {
            let (extents, element) = each.root.ty.dimensions();
            let count =
                |extent: &Extent| if let Extent::Constant(count) = extent { Some(i128::from(*count)) } else { None };
            let is_taken = match written.contains(&each.buffer) {
                true => each.root.symbol.is_some_and(|id| self.is_confined(id)),
                false => self.table(&each.root).is_some(),
            };
            if is_taken && element.arithmetic().is_some() && each.root.behind.is_none() {
                arrays.push((each.buffer, extents.into_iter().map(count).collect()));
            }
        }
        let is_small = |extents: &Vec<i128>| {
            extents.iter().try_fold(1, |all: i128, each| all.checked_mul(*each)).is_some_and(|all| all <= MAX_ELEMENTS)
        };
        arrays.into_iter().filter_map(|(buffer, extents)| Some((buffer, extents.filter(is_small)?))).collect()
    }

    fn dissolve(&mut self, buffer: BufferId, extents: &[i128]) {
        let outer = self.outside.arrays.extract_if(.., |each| each.buffer == buffer).next().map(|each| each.root);
        if let Some((_, declaration)) = outer.as_ref().and_then(|root| self.table(root)) {
            return self.outside.initializers.push(*declaration);
        }
        let (name, element) = (self.function[buffer].name.clone(), self.function[buffer].element);
        let mut variables = BTreeMap::new();
        for cell in extents.iter().map(|extent| 0..*extent).multi_cartesian_product() {
            let text = format!("{name}[{}]", cell.iter().join("]["));
            let var = match &outer {
                Some(root) => {
                    let ty = root.ty.dimensions().1.clone();
                    self.outer_scalar(&text.clone(), Root { text, ty, ..root.clone() }, element)
                }
                None => self.function.add_variable(text, element),
            };
            variables.insert(cell, var);
        }
        let variable =
            |access: &Access| cell(access, extents).filter(|_| access.buffer == buffer).map(|cell| variables[&cell]);
        uir::rewrite_exprs(&mut self.block, &mut |expr| {
            if let ExprKind::Load(access) = &expr.kind
                && let Some(var) = variable(access)
            {
                expr.kind = ExprKind::Var(var);
            }
        });
        uir::expand_stmts(&mut self.block, &mut |stmt| match &stmt.kind {
            StmtKind::Store(access, value) if let Some(var) = variable(access) => {
                vec![Stmt::new(StmtKind::Assign(var, value.clone()), stmt.span)]
            }
            StmtKind::Allocate { buffer: own, .. } if *own == buffer => {
                variables.values().map(|var| Stmt::new(StmtKind::Let(*var, Expr::zero(element)), stmt.span)).collect()
            }
            _ => vec![stmt],
        });
    }
}

/// The subscripts of an access, if they are constants within the extents.
fn cell(access: &Access, extents: &[i128]) -> Option<Vec<i128>> {
    let within = |(subscript, extent): (&Expr, &i128)| subscript.as_int().filter(|value| (0..*extent).contains(value));
    access.index.iter().zip(extents).map(within).collect()
}

fn unresolved(block: &[Stmt], arrays: &Arrays) -> BTreeSet<BufferId> {
    let mut found = BTreeSet::new();
    uir::each_access(block, &mut |access, _| {
        found
            .extend(arrays.get(&access.buffer).filter(|extents| cell(access, extents).is_none()).map(|_| access.buffer))
    });
    found
}

/// The integers whose values are known.
type Constants = BTreeMap<VarId, Expr>;

struct Unroller<'a> {
    function: &'a mut Function,
    arrays: &'a Arrays,
    tables: BTreeMap<BufferId, &'a Initializer>,
    budget: usize,
}

impl Unroller<'_> {
    /// Folds constants. A loop directly in the outermost block is the region's own, and stays.
    fn block(&mut self, block: Block, known: &mut Constants, is_outermost: bool) -> Block {
        let mut done = Block::new();
        for mut stmt in block {
            self.budget = self.budget.saturating_sub(1);
            let changed = Usage::of(std::slice::from_ref(&stmt)).changed;
            if matches!(stmt.kind, StmtKind::While { .. }) {
                known.retain(|var, _| !changed.contains(var));
            }
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| *part = part.as_var().and_then(|var| known.get(&var)).unwrap_or(part).clone());
                expr.simplify();
                self.fold_tables(expr);
            }
            match &mut stmt.kind {
                StmtKind::Let(var, value) | StmtKind::Assign(var, value) if value.as_int().is_some() => {
                    known.insert(*var, value.clone());
                }
                StmtKind::Let(var, _) => _ = known.remove(var),
                StmtKind::If(test, then, otherwise) if let Some(holds) = test.as_int() => {
                    done.extend(self.block(std::mem::take(if holds != 0 { then } else { otherwise }), known, false));
                    continue;
                }
                kind => {
                    let (original, mut before) = (kind.clone(), known.clone());
                    known.retain(|var, _| !changed.contains(var));
                    let is_loop = matches!(kind, StmtKind::For(_) | StmtKind::While { .. });
                    let keeps_loop = is_outermost && matches!(kind, StmtKind::Labelled(..));
                    for inner in stmt.blocks_mut() {
                        let mut inside = if is_loop { known.clone() } else { before.clone() };
                        *inner = self.block(std::mem::take(inner), &mut inside, keeps_loop);
                    }
                    if let StmtKind::For(each) = original
                        && !is_outermost
                        && !unresolved(std::slice::from_ref(&stmt), self.arrays).is_empty()
                        && let Some(copies) = self.copies(&each)
                    {
                        done.extend(self.block(copies, &mut before, false));
                        *known = before;
                        continue;
                    }
                }
            }
            done.push(stmt);
        }
        done
    }

    fn fold_tables(&self, expr: &mut Expr) {
        expr.rewrite(&mut |part| {
            if let ExprKind::Load(access) = &part.kind
                && let Some(values) = self.tables.get(&access.buffer)
                && let Some(cell) = cell(access, &self.arrays[&access.buffer])
            {
                let given =
                    values.iter().find(|(path, _)| path.iter().map(|number| *number as i128).eq(cell.iter().copied()));
                *part = Expr::int(given.and_then(|(_, value)| value.as_int()).unwrap_or(0), part.ty.scalar);
            } else if !self.tables.is_empty() {
                part.simplify();
            }
        });
    }

    fn copies(&mut self, each: &For) -> Option<Block> {
        let (start, trips) = (each.start.as_int()?, each.trips().as_int()?);
        // The eight neighbours of a cell come from a table of offsets.
        let is_stencil = trips == WHOLE_VECTOR
            && unresolved(&each.body, self.arrays)
                .iter()
                .all(|buffer| self.tables.contains_key(buffer) && self.arrays[buffer] != [WHOLE_VECTOR; 2]);
        if trips > MAX_TRIPS || trips > 0 && trips % WHOLE_VECTOR == 0 && !is_stencil || self.budget == 0 {
            return None;
        }
        let scalar = self.function[each.var].ty.scalar;
        let copy = |trip: i128| {
            let mut body = each.body.clone();
            uir::substitute(&mut body, each.var, &Expr::int(start + trip * i128::from(each.step), scalar));
            uir::refresh(self.function, &mut body);
            body
        };
        Some((0..trips).flat_map(copy).collect())
    }
}
