//! Turns the set of subscripts that a region uses into a footprint that a guard can test.

use std::collections::BTreeSet;

use isl::Set;
use uir::polynomial::Polynomial;
use uir::{BinaryOp, BufferId, CompareOp, Expr, ExprKind, Footprint, Scalar, Stmt, StmtKind, VarId};

use crate::affine::Scope;
use crate::delinearize::Layout;
use crate::expression::speculated;
use crate::guard::small_magnitude;
use crate::{Error, Model, Result};

/// Behind several tables, the size of a footprint and the time to find it grow steeply with its pieces.
const MAX_ROW_BLOCKS: usize = 3;

impl<'c> Model<'c> {
    /// The footprint around `used`, which has the dimensions of the buffer's shape. It rests on `conditions`.
    pub(crate) fn footprint(
        &mut self,
        buffer: BufferId,
        layout: &Layout,
        used: &Set<'c>,
        conditions: &mut Vec<Expr>,
    ) -> Result<Footprint> {
        let (tables, rank) = (self.function[buffer].tables, self.function[buffer].rank());
        let counters: Vec<_> = (0..tables).map(|_| self.function.add_variable("row", Scalar::I64)).collect();
        let mut footprint = Footprint { buffer, counters, touched: Expr::boolean(false), first: vec![], last: vec![] };
        if used.is_empty()? {
            return Ok(Footprint { first: vec![Expr::index(1); rank], last: vec![Expr::index(0); rank], ..footprint });
        }
        // The counters are parameters only for as long as this takes.
        let facts = self.facts.clone();
        let mut row = used.clone();
        for (table, &counter) in footprint.counters.iter().enumerate() {
            let (exists, [first, last]) = (self.membership(&row.parameters())?, self.bounds(&row, table)?);
            footprint.first.push(Expr::select(exists.clone(), first, Expr::index(1)).simplified());
            footprint.last.push(Expr::select(exists, last, Expr::index(0)).simplified());
            row = self.fix(&row, table, counter)?;
        }
        footprint.touched = self.membership(&row.parameters())?;
        // Conditions cannot use the counters, so with strides every row gets the same box. So it does behind several
        // tables, where bounds row by row take long to find.
        let within = if layout.strides.is_empty() && tables <= 1 { &row } else { used };
        let bounds = (tables..rank + layout.strides.len()).map(|dimension| self.bounds(within, dimension));
        let bounds = bounds.collect::<Result<Vec<_>>>()?;
        self.facts = facts;
        footprint.first.extend(corner(layout, &bounds, 0, conditions));
        footprint.last.extend(corner(layout, &bounds, 1, conditions));
        Ok(footprint)
    }

    /// Refuses a region whose rows would take too long to describe.
    pub(crate) fn limit_rows(&self) -> Result<()> {
        for shape in &self.shapes {
            let (tables, rank) = (self.function[shape.buffer].tables, self.function[shape.buffer].rank());
            let Some(used) = shape.used.as_ref().filter(|_| tables > 1) else { continue };
            if used.project_out(tables..rank + shape.layout.strides.len()).coalesce().pieces()? > MAX_ROW_BLOCKS {
                return Err(Error::TooMany(MAX_ROW_BLOCKS, "separate blocks of rows behind one table of tables"));
            }
        }
        Ok(())
    }

    /// The points of a set at which a dimension equals a variable.
    fn fix(&mut self, set: &Set<'c>, dimension: usize, var: VarId) -> Result<Set<'c>> {
        self.facts.invariant.insert(var);
        let (scope, var) = (Scope { dimensions: vec![], domain: set.space() }, self.function.read(var));
        let value = self.facts.attempt(&scope, |convert| convert.value(&var))?.ok_or(isl::Error::Invalid)?;
        Ok(set.intersect(&set.dimension(dimension).equal(&value)).coalesce())
    }

    /// Whether a guard may read the entries of the tables that lead to the rows in `used`. It may if the region is
    /// sure to read each of them, or entries of the same table on both sides. That may take on a condition.
    pub(crate) fn rows_exist(&mut self, buffer: BufferId, used: &Set<'c>, dimensions: usize) -> Result<bool> {
        let tables = self.function[buffer].tables;
        let Some(last) = tables.checked_sub(1) else { return Ok(true) };
        let rows = used.project_out(tables..dimensions);
        let mut sure = rows.space().complement();
        for statement in 0..self.statements.len() {
            let scope = self.scope(statement);
            for index in followed(&self.statements[statement].body, buffer, tables) {
                let values = self.facts.attempt(&scope, |convert| {
                    index.iter().map(|each| convert.value(each)).collect::<Option<Vec<_>>>()
                })?;
                let Some(values) = values else { continue };
                let entries = values.iter().fold(scope.domain.to_map(), |map, value| map.beside(&value.to_map()));
                sure = sure.union(&entries.range()).coalesce();
            }
        }
        let pairs = rows.cross(&sure).agreeing(last);
        let reached = |side| pairs.ordered(last, side, last).domain();
        let between = reached(std::cmp::Ordering::Less).intersect(&reached(std::cmp::Ordering::Greater)).union(&sure);
        let scope = Scope { dimensions: vec![], domain: rows };
        self.facts.grant(&scope, &between)
    }

    /// The condition that strides which are no multiples of one another give each tuple of subscripts its own cell:
    /// each steps further than all the shorter ones reach together.
    pub(crate) fn strides_apart(&self, layout: &Layout, used: &Set<'c>, first: usize) -> Result<Expr> {
        let mut steps = Vec::new();
        for (dimension, stride) in (first..).zip(layout.strides.iter().chain([&Polynomial::constant(1)])) {
            let [least, greatest] = self.bounds(used, dimension)?;
            let stride = speculated(stride.to_expr(Scalar::I64));
            let size = Expr::binary(BinaryOp::Max, stride.clone(), Expr::exact(BinaryOp::Sub, Expr::index(0), stride));
            steps.push((size, Expr::exact(BinaryOp::Sub, greatest, least).simplified()));
        }
        let apart = steps.iter().enumerate().map(|(own, (size, spread))| {
            let shorter = steps.iter().enumerate().filter(|(other, _)| *other != own).map(|(_, (other, spread))| {
                let reach = Expr::exact(BinaryOp::Mul, other.clone(), spread.clone());
                Expr::select(Expr::compare(CompareOp::Le, other.clone(), size.clone()), reach, Expr::index(0))
            });
            let reach = shorter.fold(Expr::index(0), |sum, reach| Expr::exact(BinaryOp::Add, sum, reach));
            let single = Expr::compare(CompareOp::Le, spread.clone(), Expr::index(0));
            Expr::select(single, Expr::boolean(true), Expr::compare(CompareOp::Lt, reach, size.clone()))
        });
        let apart = apart.fold(Expr::boolean(true), Expr::and);
        Ok(Expr::select(self.membership(&used.parameters())?, apart, Expr::boolean(true)).simplified())
    }
}

/// The subscripts within a row of the element with the lowest (`side` 0) or highest address in a box.
fn corner(layout: &Layout, bounds: &[[Expr; 2]], side: usize, conditions: &mut Vec<Expr>) -> Vec<Expr> {
    let (strided, own) = bounds.split_at(layout.strides.len());
    let mut corner: Vec<_> = own.iter().map(|bounds| bounds[side].clone()).collect();
    if !strided.is_empty() {
        let mut flat = &layout.origin + &Polynomial::exact(&corner[0]);
        for (stride, bounds) in layout.strides.iter().zip(strided) {
            let descends = Expr::compare(CompareOp::Lt, speculated(stride.to_expr(Scalar::I64)), Expr::index(0));
            let row = Expr::select(descends, bounds[1 - side].clone(), bounds[side].clone());
            flat = &flat + &(stride * &Polynomial::atom(row));
            conditions.extend(small_magnitude(stride));
        }
        conditions.extend(small_magnitude(&flat));
        corner[0] = speculated(flat.to_expr(Scalar::I64));
    }
    corner
}

/// The subscripts into a buffer's tables that every way through a block follows.
fn followed(block: &[Stmt], buffer: BufferId, tables: usize) -> BTreeSet<Vec<Expr>> {
    let mut rows = BTreeSet::new();
    for stmt in block {
        rows.extend(stmt.exprs().into_iter().flat_map(|expr| evaluated(expr, buffer, tables)));
        match &stmt.kind {
            StmtKind::Store(access, _) if access.buffer == buffer => _ = rows.insert(access.index[..tables].to_vec()),
            StmtKind::If(_, then, otherwise) => {
                rows.extend(&followed(then, buffer, tables) & &followed(otherwise, buffer, tables))
            }
            StmtKind::Labelled(_, body) => rows.extend(followed(body, buffer, tables)),
            _ => {}
        }
        if uir::escapes(std::slice::from_ref(stmt)) {
            break;
        }
    }
    rows
}

fn evaluated(expr: &Expr, buffer: BufferId, tables: usize) -> BTreeSet<Vec<Expr>> {
    let inside = |operand: &Expr| evaluated(operand, buffer, tables);
    let mut rows = match &expr.kind {
        ExprKind::Select(condition, then, otherwise) => {
            return &inside(condition) | &(&inside(then) & &inside(otherwise));
        }
        ExprKind::Load(access) if access.buffer == buffer => BTreeSet::from([access.index[..tables].to_vec()]),
        _ => BTreeSet::new(),
    };
    rows.extend(expr.operands().into_iter().flat_map(inside));
    rows
}
