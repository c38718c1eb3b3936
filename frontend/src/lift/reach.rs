//! Decides what the site may dereference. Arguments are evaluated before the loop, which may not run at all, so a
//! pointer is followed there only under conditions in which the original follows it too.

use std::collections::{BTreeSet, HashMap};

use uir::{BinaryOp, BufferId, CompareOp, Expr, ExprKind, For, Scalar, Stmt, StmtKind, UnaryOp, VarId};

use super::Lifter;
use super::outside::OuterArray;

/// For each object that is known to be there, the conditions under which it is, as C to evaluate in order.
pub type Proofs = HashMap<String, Vec<String>>;

/// Buffers that are one number, with the C that reads it and the object that holds it.
pub type Singles = HashMap<BufferId, (String, String)>;

/// Formulas are put into one another, so their length is capped.
const MAX_TEXT: usize = 400;

fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I32 => "int",
        Scalar::U32 => "unsigned",
        Scalar::I64 => "long",
        Scalar::U64 => "unsigned long",
        _ => "",
    }
}

impl Lifter<'_> {
    /// C for an integer expression that has the same value at the site.
    pub fn spell(&self, expr: &Expr, other: &dyn Fn(&Expr) -> Option<String>) -> Option<String> {
        let ty = type_name(expr.ty.scalar);
        match &expr.kind {
            _ if let Some(text) = other(expr) => Some(text),
            ExprKind::Var(var) => self
                .outside
                .scalars
                .iter()
                .find(|each| each.var == *var && each.fixed && each.root.needs.is_empty())
                .map(|each| each.root.text.clone()),
            ExprKind::Int(value) if (0..1 << 31).contains(value) => Some(value.to_string()),
            ExprKind::Cast { value, exact: true } => self.spell(value, other),
            _ if ty.is_empty() => None,
            ExprKind::Int(value) => Some(format!("({ty}){}ul", *value as u64)),
            ExprKind::Cast { value, .. } if !value.ty.scalar.is_float() => {
                Some(format!("({ty}){}", self.spell(value, other)?))
            }
            ExprKind::Binary { op: op @ (BinaryOp::Min | BinaryOp::Max), left, right, .. } => {
                let (a, b) = (self.spell(left, other)?, self.spell(right, other)?);
                let order = if *op == BinaryOp::Min { '<' } else { '>' };
                Some(format!("(({ty}){a} {order} ({ty}){b} ? ({ty}){a} : ({ty}){b})"))
                    .filter(|text| text.len() < MAX_TEXT)
            }
            ExprKind::Binary { op, left, right, .. } => {
                let symbol = match op {
                    BinaryOp::Add => '+',
                    BinaryOp::Sub => '-',
                    BinaryOp::Mul => '*',
                    BinaryOp::Div if right.as_int() > Some(0) => '/',
                    _ => return None,
                };
                Some(format!("(({ty}){} {symbol} ({ty}){})", self.spell(left, other)?, self.spell(right, other)?))
            }
            _ => None,
        }
    }

    pub fn singles(&self) -> Singles {
        let single = |OuterArray { buffer, root }: &OuterArray| match &root.behind {
            _ if self.function[*buffer].rank() > 1 || root.ty.is_array() => None,
            Some(behind) => Some((*buffer, (root.text.clone(), behind.clone()))),
            None => Some((*buffer, (format!("{}[0]", root.text), format!("{}[0]", root.text)))),
        };
        let mut singles: Singles = self.outside.arrays.iter().filter_map(single).collect();
        uir::each_access(&self.block, &mut |access, _| {
            if access.index[0].as_int() != Some(0) {
                singles.remove(&access.buffer);
            }
        });
        singles
    }

    pub fn proofs(&self, singles: &Singles) -> Proofs {
        let is_settled = |&&id: &&usize| self.symbol(id).is_settled() && self.home().gotos.is_empty();
        let earlier = self.region.dereferenced.iter().filter(is_settled);
        let proofs = earlier.map(|&id| (format!("{}[0]", self.symbol(id).name), vec![])).collect();
        let changed = uir::Usage::of(&self.block).changed;
        let mut walk = OneIteration {
            lifter: self,
            singles,
            changed: &changed,
            written: uir::written(&self.block),
            proofs,
            conditions: vec![],
            known: HashMap::new(),
        };
        let unchanged =
            self.outside.scalars.iter().filter(|each| !changed.contains(&each.var) && each.root.needs.is_empty());
        walk.known.extend(unchanged.map(|each| (each.var, each.root.text.clone())));
        walk.block(&self.block);
        walk.proofs
    }
}

/// Follows one iteration of each loop for as long as the site can tell where that goes.
struct OneIteration<'a> {
    lifter: &'a Lifter<'a>,
    singles: &'a Singles,
    changed: &'a BTreeSet<VarId>,
    written: BTreeSet<BufferId>,
    proofs: Proofs,
    conditions: Vec<String>,
    known: HashMap<VarId, String>,
}

impl OneIteration<'_> {
    fn block(&mut self, block: &[Stmt]) {
        let outer = self.conditions.len();
        for stmt in block {
            stmt.exprs().into_iter().for_each(|expr| self.evaluate(expr));
            match &stmt.kind {
                StmtKind::Store(access, _) => self.touch(access.buffer),
                StmtKind::Labelled(_, body) => self.block(body),
                // Unless it holds, the loop after it says nothing about what the original does.
                StmtKind::Assume(condition) if self.pass(condition, true).is_none() => break,
                StmtKind::Let(var, value) if !self.changed.contains(var) => {
                    self.known.extend(self.spell(value).filter(|text| text.len() < MAX_TEXT).map(|text| (*var, text)));
                }
                StmtKind::For(each) => self.iteration(each),
                StmtKind::If(test, then, otherwise) if otherwise.is_empty() && uir::has_loop(then) => {
                    self.interior(test, then)
                }
                _ => {}
            }
            if uir::escapes(std::slice::from_ref(stmt)) {
                break;
            }
        }
        self.conditions.truncate(outer);
    }

    /// The first iteration, or the middle one if nothing cuts the loop short: inner loops may be empty at an end.
    fn iteration(&mut self, each: &For) {
        let Some((start, end)) = self.spell(&each.start).zip(self.spell(&each.end)) else { return };
        self.conditions.push(format!("(long){start} {} (long){end}", if each.step > 0 { '<' } else { '>' }));

        let runs_through = !uir::escapes(&each.body) && self.lifter.lessons.skipped.is_empty();
        let middle = format!("((long){start} + (long)((unsigned long){end} - (unsigned long){start}) / 2)");
        let takes_middle = each.step.abs() == 1 && runs_through && uir::has_loop(&each.body);
        self.known.insert(each.var, if takes_middle { middle } else { start });
        self.block(&each.body);
        self.conditions.pop();
    }

    /// Follows a branch that keeps some loops away from the edges. In the middle it is taken.
    fn interior(&mut self, test: &Expr, then: &[Stmt]) {
        let is_inner = |var| self.lifter.outside.scalars.iter().all(|each| each.var != var);
        let is_edge = test.any(&|part| part.as_var().is_some_and(is_inner))
            && !test.any(&|part| matches!(part.kind, ExprKind::Compare(CompareOp::Eq | CompareOp::Ne, ..)));
        let outer = self.conditions.len();
        if is_edge && self.pass(test, true).is_some() {
            self.block(then);
        }
        self.conditions.truncate(outer);
    }

    /// Takes on the comparisons of a chain of `&&` or `||` one by one, so that each may prove what the next reads.
    fn pass(&mut self, test: &Expr, holds: bool) -> Option<()> {
        match &test.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.pass(inner, !holds),
            ExprKind::Select(first, then, otherwise) => {
                let (decided, second) = if holds { (otherwise, then) } else { (then, otherwise) };
                (decided.as_int() == Some((!holds).into())).then_some(())?;
                self.pass(first, holds).and_then(|()| self.pass(second, holds))
            }
            _ => {
                self.evaluate(test);
                let text = self.spell_comparison(test)?;
                self.conditions.push(if holds { text } else { format!("!({text})") });
                Some(())
            }
        }
    }

    fn spell(&self, expr: &Expr) -> Option<String> {
        self.lifter.spell(expr, &|expr| match &expr.kind {
            ExprKind::Var(var) => self.known.get(var).cloned(),
            ExprKind::Load(access) if !self.written.contains(&access.buffer) => {
                self.singles.get(&access.buffer).map(|single| single.0.clone())
            }
            _ => None,
        })
    }

    fn spell_comparison(&self, expr: &Expr) -> Option<String> {
        let (op, left, right) = match &expr.kind {
            ExprKind::Compare(op, left, right) if left.ty.scalar.is_integer() => (op, left, right),
            _ => return self.spell(expr),
        };
        let ty = if left.ty.scalar == Scalar::U64 { "unsigned long" } else { "long" };
        let op = match op {
            CompareOp::Eq => "==",
            CompareOp::Ne => "!=",
            CompareOp::Lt => "<",
            CompareOp::Le => "<=",
            CompareOp::Gt => ">",
            CompareOp::Ge => ">=",
        };
        Some(format!("({ty}){} {op} ({ty}){}", self.spell(left)?, self.spell(right)?))
    }

    fn evaluate(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Select(condition, ..) => return self.evaluate(condition),
            ExprKind::Load(access) => self.touch(access.buffer),
            _ => {}
        }
        expr.operands().into_iter().for_each(|operand| self.evaluate(operand));
    }

    fn touch(&mut self, buffer: BufferId) {
        let roots = self.lifter.outside.arrays.iter().filter(|each| each.buffer == buffer).map(|each| &each.root);
        let single = self.singles.get(&buffer).map(|single| &single.1);
        for object in roots.flat_map(|root| root.needs.iter().chain(&root.behind)).chain(single) {
            let known = self.proofs.entry(object.clone()).or_insert_with(|| self.conditions.clone());
            if known.len() > self.conditions.len() {
                known.clone_from(&self.conditions);
            }
        }
    }
}
