//! Integer reductions into a variable from outside the loop. Each lane has a partial result, and the lanes are folded
//! as late as can be. Narrow terms of a wide sum are added to their neighbours as they are widened.

use uir::{BinaryOp, Block, Expr, ExprKind, For, Scalar, StmtKind, Type, Usage, VarId};

use super::control::Strip;
use crate::lower::Writer;

/// The form of a term of a sum.
enum Term {
    Bytes(Expr),
    /// Of two `I16`.
    Product(Expr, Expr),
    /// An `I32` in a sum of 64 bits.
    Half(Expr),
}

impl Strip<'_> {
    pub fn reduce(&mut self, var: VarId, op: BinaryOp, value: &Expr, part: u32, out: &mut Block) {
        let sums = self.term(value).filter(|_| op == BinaryOp::Add).map(|term| self.sums(&term, value.ty.scalar, part));
        let ty = sums.as_ref().map_or(value.ty.with_lanes(self.shape.lanes), |sums| sums.ty);
        let partial =
            *self.partials.entry((var, op, ty)).or_insert_with(|| self.writer.function.add_variable("partial", ty));
        let old = self.writer.function.read(partial);
        let new = match sums {
            Some(sums) => Expr::binary(op, old, sums),
            None => self.counted_once(Expr::binary(op, old.clone(), self.vector(value, part)), old, part),
        };
        out.push(self.writer.stmt(StmtKind::Assign(partial, new)));
    }

    /// The statements that come before and after all strips.
    pub fn around(&self) -> [Block; 2] {
        let (mut before, mut after) = (Block::new(), Block::new());
        for (&(var, op, ty), &partial) in &self.partials {
            before.push(self.writer.stmt(StmtKind::Let(partial, identity(op, ty))));
            let folded = Expr::fold(op, self.writer.function.read(partial)).cast(self.writer.function[var].ty.scalar);
            after.push(self.writer.stmt(StmtKind::Reduce(var, op, folded)));
        }
        let never = |stamp: &VarId| self.writer.stmt(StmtKind::Let(*stamp, Expr::index(i64::MIN)));
        before.extend(self.stamps.values().map(never));
        [before, after]
    }

    fn term(&self, value: &Expr) -> Option<Term> {
        let (room, wide) = (self.shape.counter.bytes(), value.ty.scalar.bytes());
        let narrow = |expr: &Expr, ty: Scalar| match &expr.kind {
            ExprKind::Cast { value, .. } if !value.ty.scalar.is_float() && ty.holds(value.ty.scalar) => {
                Some(value.clone().cast(ty))
            }
            ExprKind::Int(number) if ty.wrap(*number) == *number => Some(Expr::int(*number, ty)),
            _ => None,
        };
        // Each sum is at least two lanes wide.
        let lanes = self.shape.lanes;
        if let ExprKind::Binary { op: BinaryOp::Mul, left, right, .. } = &value.kind {
            let (left, right) = (narrow(left, Scalar::I16)?, narrow(right, Scalar::I16)?);
            return match wide {
                4.. if lanes >= wide => Some(Term::Product(left, right)),
                8 if lanes >= 4 => {
                    Some(Term::Half(Expr::binary(BinaryOp::Mul, left.cast(Scalar::I32), right.cast(Scalar::I32))))
                }
                _ => None,
            };
        }
        // A count takes the width of the lanes, whatever it is.
        let is_count = matches!(value.range(), (0, 1)) || value.as_int().is_some();
        let term = |ty: Scalar, least_lanes| {
            narrow(value, ty).filter(|_| lanes >= least_lanes && ty.bytes() < wide && (!is_count || ty.bytes() >= room))
        };
        (term(Scalar::U8, 16).map(Term::Bytes))
            .or_else(|| term(Scalar::I16, wide).map(|term| Term::Product(term, Expr::int(1, Scalar::I16))))
            .or_else(|| term(Scalar::I32, 4).map(Term::Half))
    }

    /// A vector with fewer, wider lanes that add up to the terms of the active ones.
    fn sums(&self, term: &Term, wide: Scalar, part: u32) -> Expr {
        let active = |expr: &Expr| {
            let vector = self.vector(expr, part);
            let is_zeroed = matches!(vector.kind, ExprKind::Load(_)) && self.fresh.is_none();
            if is_zeroed { vector } else { self.counted_once(vector.clone(), Expr::zero(vector.ty), part) }
        };
        let fold = |vector: Expr, run: u32| Expr::fold_to(BinaryOp::Add, vector.clone(), vector.ty.lanes / run);
        match term {
            Term::Bytes(term) => fold(active(term).cast(Scalar::U64), 8),
            Term::Half(term) => fold(active(term).cast(Scalar::I64), 2),
            Term::Product(left, right) => {
                let [left, right] = [active(left), self.vector(right, part)].map(|factor| factor.cast(Scalar::I32));
                let pairs = fold(Expr::binary(BinaryOp::Mul, left, right), 2);
                if wide.bytes() == 4 {
                    return pairs;
                }
                // Two products can add up to 2^31, which is one too many for an `I32`.
                let number = |number, ty: Type| Expr::int(number, ty.scalar).broadcast(ty.lanes);
                let sums = fold(Expr::binary(BinaryOp::Sub, pairs.clone(), number(1, pairs.ty)).cast(Scalar::I64), 2);
                Expr::binary(BinaryOp::Add, sums.clone(), number(2, sums.ty))
            }
        }
    }

    /// `new` in the active lanes that no earlier strip has run.
    fn counted_once(&self, new: Expr, old: Expr, part: u32) -> Expr {
        let new = self.merged(new, old.clone(), part);
        match &self.fresh {
            Some(first) => Expr::select(self.before(first, part), old, new),
            None => new,
        }
    }
}

fn identity(op: BinaryOp, ty: Type) -> Expr {
    Expr::int(op.identity(ty.scalar).expect("a reduction has an identity"), ty.scalar).broadcast(ty.lanes)
}

/// Keeps partial results in their lanes throughout a sequential loop that does not read their sum.
pub fn fold_after(mut writer: Writer, mut each: For, out: &mut Block) {
    let (usage, mut after) = (Usage::of(&each.body), Block::new());
    let is_sealed = uir::any_stmt(&each.body, &|stmt| matches!(stmt.kind, StmtKind::Version { .. }));
    let body = (!is_sealed && !uir::escapes(&each.body)).then(|| each.body.clone());
    uir::each_stmt_mut(&mut each.body, &mut |stmt| {
        let (StmtKind::Reduce(var, op, value), Some(body)) = (&stmt.kind, &body) else { return };
        let folded = if let ExprKind::Cast { value, .. } = &value.kind { value } else { value };
        let ExprKind::Fold(by, vector) = &folded.kind else { return };
        let is_other = |other: &uir::Stmt| {
            other.target() == Some(*var) && !matches!(other.kind, StmtKind::Reduce(_, own, _) if own == *op)
        };
        let commutes =
            folded.ty == value.ty || (*op == BinaryOp::Add && folded.ty.scalar.bytes() >= value.ty.scalar.bytes());
        if by == op && commutes && !value.ty.is_vector() && !usage.read.contains(var) && !uir::any_stmt(body, &is_other)
        {
            let total = writer.declare(out, "partial", identity(*op, vector.ty));
            let folded = Expr::fold(*op, writer.function.read(total)).cast(value.ty.scalar);
            after.push(writer.stmt(StmtKind::Reduce(*var, *op, folded)));
            stmt.kind = StmtKind::Reduce(total, *op, *vector.clone());
        }
    });
    out.push(writer.stmt(StmtKind::For(each)));
    out.extend(after);
}
