//! Borders. An index that is clamped or wraps around, and a test for the edge, matter only in the first and last few
//! iterations of a loop. Those become loops of their own, and the interior is left with plain subscripts.

use std::collections::{BTreeMap, BTreeSet};

use uir::polynomial::Polynomial;
use uir::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, VarId};

/// The most iterations that a border, or a loop across a stencil's window, is taken to have.
const FEW: i128 = 32;

/// The least and greatest value of each counter that runs across a window.
type Windows = BTreeMap<VarId, [Polynomial; 2]>;

pub struct Peeler<'a> {
    pub function: &'a mut Function,
    pub invariant: &'a BTreeSet<VarId>,
    /// The counters of the new loops over borders.
    pub borders: BTreeSet<VarId>,
}

impl Peeler<'_> {
    /// Splits the innermost loops that have borders.
    pub fn block(&mut self, block: &mut Block, windows: &Windows) {
        for mut stmt in std::mem::take(block) {
            let (before, mut inside) = (self.borders.len(), windows.clone());
            let range = if let StmtKind::For(each) = &stmt.kind { range(each, self.invariant) } else { None };
            let short =
                range.as_ref().is_some_and(|[least, most]| (most - least).as_constant().is_some_and(|span| span < FEW));
            inside.extend(stmt.target().zip(range.clone()).filter(|_| short));
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, &inside));
            let pieces = range
                .filter(|_| !short && self.borders.len() == before)
                .and_then(|range| self.split(&stmt, range, windows));
            block.extend(pieces.unwrap_or_else(|| vec![stmt]));
        }
    }

    fn split(&mut self, stmt: &Stmt, range: [Polynomial; 2], windows: &Windows) -> Option<Block> {
        let StmtKind::For(each) = &stmt.kind else { return None };
        let mut interior = Interior {
            function: self.function,
            invariant: self.invariant,
            counter: each.var,
            range,
            windows: windows.clone(),
            margins: [vec![], vec![]],
            assumed: vec![],
        };
        let body = (!uir::escapes(&each.body)).then(|| interior.block(each.body.clone()))?;
        let margins = interior.margins;
        if margins.iter().all(Vec::is_empty) {
            return None;
        }
        let mut conditions = Vec::new();
        let [left, right] = margins.map(|margins| widest(margins, &mut conditions));
        let (low, high) =
            (Expr::exact(BinaryOp::Add, each.start.clone(), left), Expr::exact(BinaryOp::Sub, each.end.clone(), right));
        let [low, high] = [low, high].map(Expr::simplified);
        conditions.push(Expr::compare(CompareOp::Le, low.clone(), high.clone()));
        let mut out: Block =
            conditions.into_iter().map(|condition| Stmt::new(StmtKind::Assume(condition), stmt.span)).collect();
        let mut border = |start: &Expr, end: &Expr| {
            let mut piece =
                [Stmt::new(StmtKind::For(For { start: start.clone(), end: end.clone(), ..each.clone() }), stmt.span)];
            uir::refresh(self.function, &mut piece);
            self.borders.extend(piece[0].target());
            piece
        };
        // The analysis should see that a border stays within the loop, even for sizes that the guard rules out.
        out.extend(border(&each.start, &Expr::binary(BinaryOp::Min, low.clone(), each.end.clone())));
        out.push(Stmt::new(StmtKind::For(For { start: low, end: high.clone(), body, ..each.clone() }), stmt.span));
        out.extend(border(&Expr::binary(BinaryOp::Max, high, each.start.clone()), &each.end));
        Some(out)
    }
}

/// The least and greatest value of a rising counter, if they are known when the region starts.
fn range(each: &For, invariant: &BTreeSet<VarId>) -> Option<[Polynomial; 2]> {
    let varies = |expr: &Expr| expr.is_guarded() || expr.as_var().is_some_and(|var| !invariant.contains(&var));
    (each.step == 1 && !each.start.any(&varies) && !each.end.any(&varies))
        .then(|| [Polynomial::exact(&each.start), &Polynomial::exact(&each.end) - &Polynomial::constant(1)])
}

/// The largest of some margins. Where that cannot be told now, it is one of `conditions`.
fn widest(mut margins: Vec<Polynomial>, conditions: &mut Vec<Expr>) -> Expr {
    margins.push(Polynomial::default());
    margins.sort_by_key(|margin| (margin.as_constant().is_none(), margin.filter(Vec::is_empty).as_constant()));
    margins.dedup();
    let widest = &margins[margins.len() - 1];
    for excess in margins.iter().map(|margin| widest - margin).filter(|excess| excess.as_constant().is_none()) {
        conditions.push(Expr::compare(CompareOp::Ge, excess.to_expr(Scalar::I64), Expr::index(0)));
    }
    widest.to_expr(Scalar::I64)
}

/// Simplifies a loop's body for the iterations away from its ends, and notes how far away they must be.
struct Interior<'a> {
    function: &'a mut Function,
    invariant: &'a BTreeSet<VarId>,
    counter: VarId,
    range: [Polynomial; 2],
    windows: Windows,
    /// How many iterations to leave out at the start and at the end: at least each of these.
    margins: [Vec<Polynomial>; 2],
    /// What the statement being simplified needs, so that its unsigned arithmetic does not wrap.
    assumed: Vec<Expr>,
}

impl Interior<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |expr| {
                    let known = self.assumed.len();
                    match self.resolve(expr) {
                        Some(simpler) => *expr = simpler,
                        None => self.assumed.truncate(known),
                    }
                    expr.simplify();
                });
            }
            out.extend(self.assumed.drain(..).map(|condition| Stmt::new(StmtKind::Assume(condition), stmt.span)));
            match &mut stmt.kind {
                StmtKind::If(condition, then, otherwise) if condition.as_int().is_some() => {
                    let mut taken =
                        self.block(std::mem::take(if condition.as_int() == Some(0) { otherwise } else { then }));
                    uir::refresh(self.function, &mut taken);
                    out.extend(taken);
                    continue;
                }
                StmtKind::For(each) => match range(each, self.invariant) {
                    Some(range) => _ = self.windows.insert(each.var, range),
                    None => _ = self.windows.remove(&each.var),
                },
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(std::mem::take(inner)));
            out.push(stmt);
        }
        out
    }

    /// What a comparison, a minimum, a maximum or a remainder comes to.
    fn resolve(&mut self, expr: &Expr) -> Option<Expr> {
        let (ExprKind::Compare(_, left, right)
        | ExprKind::Binary { op: BinaryOp::Min | BinaryOp::Max | BinaryOp::Rem, left, right, .. }) = &expr.kind
        else {
            return None;
        };
        if !left.ty.scalar.is_integer() || !expr.uses(self.counter) || expr.sets_errno() {
            return None;
        }
        let (a, b) = (self.value(left), self.value(right));
        let difference = &a - &b;
        match expr.kind {
            ExprKind::Compare(op, ..) => {
                let positive = &difference - &Polynomial::constant(1);
                let above = match op {
                    CompareOp::Lt | CompareOp::Ge => self.is_natural(&difference)?,
                    CompareOp::Le | CompareOp::Gt => self.is_natural(&positive)?,
                    CompareOp::Eq | CompareOp::Ne => {
                        self.is_natural(&difference).filter(|above| Some(*above) == self.is_natural(&positive))?
                    }
                };
                Some(Expr::boolean(op.holds(above.cmp(&!above))))
            }
            ExprKind::Binary { op: BinaryOp::Rem, .. } => match self.is_natural(&difference)? {
                false => self.is_natural(&a)?.then(|| *left.clone()),
                true => (!self.is_natural(&(&difference - &b))?)
                    .then(|| Expr::exact(BinaryOp::Sub, *left.clone(), *right.clone())),
            },
            ExprKind::Binary { op, .. } => {
                Some(*if self.is_natural(&difference)? == (op == BinaryOp::Max) { left } else { right }.clone())
            }
            _ => None,
        }
    }

    fn value(&mut self, expr: &Expr) -> Polynomial {
        let (value, conditions) = Polynomial::assuming(expr);
        for (part, scalar) in conditions {
            // `x - 1` on an unsigned counter wraps only in the border.
            self.is_natural(&part);
            let (least, greatest) = scalar.range();
            for (op, limit) in [(CompareOp::Ge, least), (CompareOp::Le, greatest.min(i64::MAX.into()))] {
                self.assumed.push(Expr::compare(op, part.to_expr(Scalar::I64), Expr::int(limit, Scalar::I64)));
            }
        }
        value
    }

    /// Whether a value is zero or more, if that changes only near an end of the loop.
    fn is_natural(&mut self, value: &Polynomial) -> Option<bool> {
        match value.slope(self.counter)?.as_constant()? {
            1 => {}
            -1 => return self.is_natural(&(&Polynomial::constant(-1) - value)).map(|natural| !natural),
            _ => return None,
        }
        // It is from here on, where the threshold may lie anywhere in a window.
        let threshold = &Polynomial::atom(self.function.read(self.counter)) - value;
        let (mut extremes, mut radii) = ([threshold.clone(), threshold.clone()], Vec::new());
        for (var, ends) in self.windows.iter().filter(|(var, _)| threshold.uses(**var)) {
            let slope = threshold.slope(*var)?.as_constant()?;
            for (extreme, end) in extremes.iter_mut().zip(if slope > 0 { [0, 1] } else { [1, 0] }) {
                *extreme = &extreme.filter(|term| !term.iter().any(|atom| atom.uses(*var)))
                    + &(&ends[end] * &Polynomial::constant(slope));
            }
            ends.iter().flat_map(Polynomial::atoms).for_each(|atom| atom.walk(&mut |expr| radii.extend(expr.as_var())));
        }
        radii.retain(|var| !self.range.iter().any(|end| end.uses(*var)));
        let is_narrow = |margin: &Polynomial| {
            let other = |expr: &Expr| expr.is_guarded() || expr.as_var().is_some_and(|var| !radii.contains(&var));
            margin.filter(Vec::is_empty).as_constant() <= Some(FEW) && !margin.atoms().any(|atom| atom.any(&other))
        };
        let margins = [&extremes[1] - &self.range[0], &(&self.range[1] + &Polynomial::constant(1)) - &extremes[0]];
        let (side, margin) = margins.into_iter().enumerate().find(|(_, margin)| is_narrow(margin))?;
        self.margins[side].push(margin);
        Some(side == 0)
    }
}
