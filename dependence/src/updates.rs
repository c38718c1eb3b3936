//! Updates of array cells that commute, such as `best[i] = max(best[i], x)` on integers.

use uir::{Access, BinaryOp, Expr, ExprKind, Stmt, StmtKind, VarId};

use crate::{Model, Place, Reference, Statement, scalars};

impl<'c> Model<'c> {
    /// The operator, if all that a statement does with a reference's cell is to fold values into it. A sum is left
    /// out: in another order, it could overflow where C says that it does not.
    pub(crate) fn update(&self, statement: &Statement<'c>, reference: &Reference<'c>) -> Option<BinaryOp> {
        let Place::Buffer(buffer) = reference.place else { return None };
        let element = self.function[buffer].element;
        if !element.is_integer() {
            return None;
        }
        let is_cell = |access: &Access| access.buffer == buffer && access.index == reference.index;
        let (var, mut body) = (VarId(u32::MAX), statement.body.clone());
        uir::rewrite_exprs(&mut body, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(access) if is_cell(access)) {
                *expr = Expr::var(var, expr.ty);
            }
        });
        uir::each_stmt_mut(&mut body, &mut |stmt| match &stmt.kind {
            StmtKind::Store(access, value) if is_cell(access) => stmt.kind = StmtKind::Assign(var, value.clone()),
            _ => {}
        });
        scalars::reductions::run(&mut body);
        match &body[..] {
            [Stmt { kind: StmtKind::Reduce(target, op, _), .. }]
                if *target == var && !matches!(op, BinaryOp::Add | BinaryOp::Mul) =>
            {
                Some(*op)
            }
            _ => None,
        }
    }
}
