//! Branches. One that cannot be lifted, such as the message of a failed check, is assumed never to run if a guard can
//! test that.

use uir::{Block, Expr, StmtKind};

use super::expr::Value;
use super::{Lifter, Result};
use crate::semantic::tree::{self, ExprKind, StmtKind as Tree};
use crate::semantic::types::TypeKind;
use crate::text::Tokens;

impl Lifter<'_> {
    pub fn branch(&mut self, test: Expr, sides: [&[tree::Stmt]; 2], at: Tokens) -> Result<()> {
        if let Some(known) = test.as_int() {
            let other = sides[usize::from(known != 0)];
            // What is never taken matters only if a jump can enter it.
            if self.frame.function.gotos.is_empty() && self.frame.switches == 0 || other.is_empty() {
                return self.statements(sides[usize::from(known == 0)]);
            }
        }
        let (then, otherwise) = (self.side(&test, sides[0])?, self.side(&test, sides[1])?);
        match (then, otherwise) {
            (Some(then), Some(otherwise)) => self.emit(StmtKind::If(test, then, otherwise), at),
            (then, otherwise) => {
                let conditions = [then.is_none().then(|| test.clone().negated()), otherwise.is_none().then_some(test)];
                conditions.into_iter().flatten().for_each(|condition| self.emit(StmtKind::Assume(condition), at));
                self.block.extend(then.or(otherwise).unwrap_or_default());
            }
        }
        Ok(())
    }

    /// `None` if the side is assumed never to run.
    fn side(&mut self, test: &Expr, statements: &[tree::Stmt]) -> Result<Option<Block>> {
        let (Some(first), Some(last)) = (statements.first(), statements.last()) else { return Ok(Some(vec![])) };
        let tokens = Tokens::new(first.at.start, last.at.end);
        if self.lessons.skipped.contains(&tokens) {
            return Ok(None);
        }
        let is_doubtful = self.can_skip(test, last, tokens);
        let lessons = is_doubtful.then(|| self.lessons.clone());
        let lifted = self.capture(|lifter| lifter.statements(statements));
        if lifted.is_err() && lessons.is_some_and(|before| before == self.lessons) {
            self.lessons.skipped.push(tokens);
        }
        lifted.map(|(block, ())| Some(block))
    }

    /// If the branch does run, all of the region runs as written. That may cost no loop beside the branch its own fast
    /// code, unless the program ends there.
    fn can_skip(&self, test: &Expr, last: &tree::Stmt, tokens: Tokens) -> bool {
        let ends = |expr: &tree::Expr| matches!(expr.kind, ExprKind::Call { symbol: Some(id), .. } if self.symbol(id).no_return);
        let is_beside = |each: &tree::Loop| {
            let place = self.callers.iter().chain([&self.frame]).nth(1).map_or(tokens.start, |frame| frame.call);
            self.region.at.contains(each.at.start) && !each.at.contains(place)
        };
        let is_entered = self.frame.switches > 0 || !self.frame.function.gotos.is_empty();
        !is_entered
            && match &last.kind {
                Tree::Expr(expr) if ends(expr) => {
                    !test.any(&|part| part.ty.scalar.is_float() && part.as_var().is_some())
                }
                _ => self.is_setting(test) && !self.home().loops.values().any(|each| is_beside(each)),
            }
    }

    /// `test ? a : b` for pointers, structs and `void`.
    pub fn choose(&mut self, test: Expr, arms: [&tree::Expr; 2], whole: &tree::Expr) -> Result<Value> {
        let at = whole.at;
        if matches!(whole.ty.kind, TypeKind::Void) {
            let [then, otherwise] =
                arms.map(|arm| tree::Stmt { kind: Tree::Expr(without_cast(arm).clone()), at: arm.at });
            return self.branch(test, [&[then], &[otherwise]], at).map(|()| Value::Void);
        }
        let chosen = self.new_local("?:", &whole.ty, false, at)?;
        let mut side =
            |arm| self.capture(|lifter| lifter.value(arm).and_then(|value| lifter.write(&chosen, value, at)));
        let ((then, ()), (otherwise, ())) = (side(arms[0])?, side(arms[1])?);
        self.emit(StmtKind::If(test, then, otherwise), at);
        self.read(&chosen, &whole.ty, at)
    }
}

fn without_cast(expr: &tree::Expr) -> &tree::Expr {
    if let ExprKind::Convert(operand) = &expr.kind { operand } else { expr }
}
