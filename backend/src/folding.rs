//! The libm calls that gcc folds when it knows their arguments, which can change their bits.

use std::collections::{HashMap, HashSet};

use uir::{Call, Expr, ExprKind, Function, Param, Stmt, StmtKind, UnaryOp, VarId, each_stmt};

/// Definitions are copied into their uses, so long ones are left out.
const LONGEST_DEFINITION: usize = 64;

/// What the variables in scope that never change are, in terms of those that no `Let` declares.
pub struct Definitions {
    changing: HashSet<VarId>,
    values: HashMap<VarId, Expr>,
}

impl Definitions {
    pub fn new(block: &[Stmt]) -> Self {
        let mut changing = HashSet::new();
        each_stmt(block, &mut |stmt| {
            if let StmtKind::Assign(var, _) | StmtKind::Reduce(var, ..) = stmt.kind {
                changing.insert(var);
            }
        });
        Self { changing, values: HashMap::new() }
    }

    pub fn declare(&mut self, var: VarId, value: &Expr) {
        let value = self.expand(value);
        let mut length = 0;
        value.walk(&mut |_| length += 1);
        if self.changing.contains(&var) || length > LONGEST_DEFINITION {
            self.forget(var);
        } else {
            self.values.insert(var, value);
        }
    }

    pub fn forget(&mut self, var: VarId) {
        self.values.remove(&var);
    }

    fn expand(&self, expr: &Expr) -> Expr {
        let mut expanded = expr.clone();
        expanded.rewrite(&mut |part| {
            if let Some(value) = part.as_var().and_then(|var| self.values.get(&var)) {
                *part = value.clone();
            }
        });
        expanded
    }

    /// The expression without variables that `expr` equals, if there is one. It has no call, which must not repeat.
    pub fn constant(&self, expr: &Expr) -> Option<Expr> {
        let is_open = |part: &Expr| matches!(part.kind, ExprKind::Var(_) | ExprKind::Load(_) | ExprKind::Call(_));
        Some(self.expand(expr)).filter(|expanded| !expanded.any(&is_open))
    }
}

fn depends_only_on(expr: &Expr, allowed: &impl Fn(VarId) -> bool) -> bool {
    !expr.any(&|part| matches!(part.kind, ExprKind::Load(_)) || part.as_var().is_some_and(|var| !allowed(var)))
}

/// The value of a literal from -2 to 2, through signs and conversions, none of which can round it.
pub fn small_whole_number(expr: &Expr) -> Option<i32> {
    let value = match &expr.kind {
        ExprKind::Int(value) => *value as f64,
        ExprKind::Float(bits) => f64::from_bits(*bits),
        ExprKind::Broadcast(value) => return small_whole_number(value),
        ExprKind::Cast { value, .. } if expr.ty.scalar.is_float() => return small_whole_number(value),
        ExprKind::Unary(UnaryOp::Neg, value) if expr.ty.scalar.is_float() || expr.ty.scalar.is_signed() => {
            return small_whole_number(value).map(|number| -number);
        }
        _ => return None,
    };
    (-2..=2).find(|&number| f64::from(number) == value)
}

/// A call that gcc folds in the user's text if it can work out some parameters, which fast code receives at run time.
#[derive(PartialEq)]
pub enum Foldable {
    /// The exponent of a `pow`, which becomes a product or a quotient.
    Exponent(Expr),
    /// A whole call, which gcc rounds correctly and libm may not.
    Call(Expr),
}

pub fn foldable_calls(function: &Function, plain: &[Stmt]) -> Vec<Foldable> {
    let is_parameter = |var| function.params.contains(&Param::Value(var));
    let from_parameters = |expr: &Expr| depends_only_on(expr, &is_parameter) && !depends_only_on(expr, &|_| false);
    let mut definitions = Definitions::new(plain);
    let mut found = Vec::new();
    each_stmt(plain, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                let ExprKind::Call(Call { routine, args, .. }) = &part.kind else { return };
                let whole = Some(definitions.expand(part)).filter(|call| !routine.exact && from_parameters(call));
                let exponent = (routine.name == "pow").then(|| definitions.expand(&args[1])).filter(from_parameters);
                for call in exponent.map(Foldable::Exponent).into_iter().chain(whole.map(Foldable::Call)) {
                    if !found.contains(&call) {
                        found.push(call);
                    }
                }
            });
        }
        if let StmtKind::Let(var, value) = &stmt.kind {
            definitions.declare(*var, value);
        }
    });
    found
}
