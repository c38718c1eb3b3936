//! Generates loops and expressions, and copies them into plain Rust trees.

use std::ffi::c_int;

use crate::object::{Name, Raw, Value, object};
use crate::relation::PARAMETER;
use crate::{Affine, Context, Error, Result, Schedule, Set};

#[derive(Clone, Debug, PartialEq)]
pub enum Ast {
    /// Counts the iterator of that depth from `first` to `last` inclusive. isl leaves out loops that run once.
    For {
        depth: usize,
        first: AstExpr,
        last: AstExpr,
        step: i64,
        body: Box<Ast>,
    },
    If(AstExpr, Box<Ast>, Option<Box<Ast>>),
    Block(Vec<Ast>),
    Mark(usize, Box<Ast>),
    /// An instance of a statement, with the value of each dimension.
    Statement(usize, Vec<AstExpr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AstExpr {
    Int(i64),
    Parameter(usize),
    Iterator(usize),
    /// `Min` and `Max` have two operands or more.
    Op(AstOp, Vec<AstExpr>),
}

/// Conditions are integers, as in C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AstOp {
    And,
    Or,
    Max,
    Min,
    Neg,
    Add,
    Sub,
    Mul,
    FloorDiv,
    /// C's remainder.
    Rem,
    Select,
    Eq,
    Le,
    Lt,
    Ge,
    Gt,
}

/// The members of `enum isl_ast_expr_op_type`, in order. Its exact division and its division of a non-negative
/// number both agree with rounding down.
const OPS: [AstOp; 22] = {
    use AstOp::*;
    [
        And, And, Or, Or, Max, Min, Neg, Add, Sub, Mul, FloorDiv, FloorDiv, FloorDiv, Rem, Rem, Select, Select, Eq, Le,
        Lt, Ge, Gt,
    ]
};

object!(Build, isl_ast_build_copy, isl_ast_build_free);
object!(Node, isl_ast_node_copy, isl_ast_node_free);
object!(Nodes, isl_ast_node_list_copy, isl_ast_node_list_free);
object!(Term, isl_ast_expr_copy, isl_ast_expr_free);

type Getter = unsafe extern "C" fn(Raw) -> Raw;

unsafe extern "C" {
    fn isl_ast_build_from_context(known: Raw) -> Raw;
    fn isl_ast_build_node_from_schedule(build: Raw, schedule: Raw) -> Raw;
    fn isl_ast_build_expr_from_set(build: Raw, set: Raw) -> Raw;
    fn isl_ast_build_expr_from_pw_aff(build: Raw, affine: Raw) -> Raw;
    fn isl_ast_node_get_type(node: Raw) -> c_int;
    fn isl_ast_node_for_get_iterator(node: Raw) -> Raw;
    fn isl_ast_node_for_get_init(node: Raw) -> Raw;
    fn isl_ast_node_for_get_cond(node: Raw) -> Raw;
    fn isl_ast_node_for_get_inc(node: Raw) -> Raw;
    fn isl_ast_node_for_get_body(node: Raw) -> Raw;
    fn isl_ast_node_if_get_cond(node: Raw) -> Raw;
    fn isl_ast_node_if_get_then(node: Raw) -> Raw;
    fn isl_ast_node_if_has_else(node: Raw) -> c_int;
    fn isl_ast_node_if_get_else(node: Raw) -> Raw;
    fn isl_ast_node_block_get_children(node: Raw) -> Raw;
    fn isl_ast_node_mark_get_id(node: Raw) -> Raw;
    fn isl_ast_node_mark_get_node(node: Raw) -> Raw;
    fn isl_ast_node_user_get_expr(node: Raw) -> Raw;
    fn isl_ast_node_list_size(list: Raw) -> c_int;
    fn isl_ast_node_list_get_at(list: Raw, position: c_int) -> Raw;
    fn isl_ast_expr_get_type(term: Raw) -> c_int;
    fn isl_ast_expr_get_val(term: Raw) -> Raw;
    fn isl_ast_expr_get_id(term: Raw) -> Raw;
    fn isl_ast_expr_get_op_type(term: Raw) -> c_int;
    fn isl_ast_expr_get_op_n_arg(term: Raw) -> c_int;
    fn isl_ast_expr_get_op_arg(term: Raw, position: c_int) -> Raw;
}

// SAFETY, for the unsafe blocks of this file: the getters keep their argument and give their result, which is put in
// an owner at once. isl checks for null and for the kind of node.

impl<'c> Build<'c> {
    fn new(known: &Set<'c>) -> Self {
        Self { raw: unsafe { isl_ast_build_from_context(known.share()) }, context: known.context }
    }
}

impl<'c> Schedule<'c> {
    /// The loops that run this schedule for the parameter values in `known`.
    pub fn generate(&self, known: &Set<'c>) -> Result<Ast> {
        let raw = unsafe { isl_ast_build_node_from_schedule(Build::new(known).raw, self.share()) };
        Node { raw, context: self.context }.read()
    }
}

impl<'c> Set<'c> {
    /// The test for this set of parameter values, among those in `known`.
    pub fn to_expr(&self, known: &Set<'c>) -> Result<AstExpr> {
        let raw = unsafe { isl_ast_build_expr_from_set(Build::new(known).raw, self.share()) };
        Term { raw, context: self.context }.read()
    }
}

impl<'c> Affine<'c> {
    /// This function of the parameters, for those in `known`. It must be defined somewhere.
    pub fn to_expr(&self, known: &Set<'c>) -> Result<AstExpr> {
        let raw = unsafe { isl_ast_build_expr_from_pw_aff(Build::new(known).raw, self.share()) };
        Term { raw, context: self.context }.read()
    }
}

fn number(context: &Context, raw: Raw) -> Result<usize> {
    Ok(Name { raw, context }.parts()?.1)
}

impl<'c> Node<'c> {
    fn term(&self, get: Getter) -> Term<'c> {
        Term { raw: unsafe { get(self.raw) }, context: self.context }
    }

    fn child(&self, get: Getter) -> Result<Box<Ast>> {
        Self { raw: unsafe { get(self.raw) }, context: self.context }.read().map(Box::new)
    }

    fn read(&self) -> Result<Ast> {
        let context = self.context;
        // The cases are the members of `enum isl_ast_node_type`.
        match unsafe { isl_ast_node_get_type(self.raw) } {
            1 => self.read_loop(),
            2 => {
                let has_else = context.truth(unsafe { isl_ast_node_if_has_else(self.raw) })?;
                let otherwise = has_else.then(|| self.child(isl_ast_node_if_get_else)).transpose()?;
                Ok(Ast::If(
                    self.term(isl_ast_node_if_get_cond).read()?,
                    self.child(isl_ast_node_if_get_then)?,
                    otherwise,
                ))
            }
            3 => {
                let list = Nodes { raw: unsafe { isl_ast_node_block_get_children(self.raw) }, context };
                let size = unsafe { isl_ast_node_list_size(list.raw) };
                context.truth(size)?;
                let child = |k| Self { raw: unsafe { isl_ast_node_list_get_at(list.raw, k) }, context }.read();
                (0..size).map(child).collect::<Result<_>>().map(Ast::Block)
            }
            4 => {
                let mark = number(context, unsafe { isl_ast_node_mark_get_id(self.raw) })?;
                Ok(Ast::Mark(mark, self.child(isl_ast_node_mark_get_node)?))
            }
            5 => {
                let operands = self.term(isl_ast_node_user_get_expr).operands()?;
                let (name, values) = operands.split_first().ok_or(Error::Invalid)?;
                let statement = number(context, unsafe { isl_ast_expr_get_id(name.raw) })?;
                Ok(Ast::Statement(statement, values.iter().map(Term::read).collect::<Result<_>>()?))
            }
            _ => Err(context.error()),
        }
    }

    fn read_loop(&self) -> Result<Ast> {
        let iterator = self.term(isl_ast_node_for_get_iterator).read()?;
        let condition = self.term(isl_ast_node_for_get_cond).read()?;
        let step = self.term(isl_ast_node_for_get_inc).read()?;
        let (&AstExpr::Iterator(depth), AstExpr::Op(test, sides), AstExpr::Int(step)) = (&iterator, condition, step)
        else {
            return Err(Error::Invalid);
        };
        let last = match (test, &sides[..]) {
            (AstOp::Le, [left, bound]) if *left == iterator => bound.clone(),
            (AstOp::Lt, [left, bound]) if *left == iterator => {
                AstExpr::Op(AstOp::Sub, vec![bound.clone(), AstExpr::Int(1)])
            }
            _ => return Err(Error::Invalid),
        };
        let first = self.term(isl_ast_node_for_get_init).read()?;
        Ok(Ast::For { depth, first, last, step, body: self.child(isl_ast_node_for_get_body)? })
    }
}

impl Term<'_> {
    fn operands(&self) -> Result<Vec<Self>> {
        let count = unsafe { isl_ast_expr_get_op_n_arg(self.raw) };
        self.context.truth(count)?;
        Ok((0..count)
            .map(|k| Self { raw: unsafe { isl_ast_expr_get_op_arg(self.raw, k) }, context: self.context })
            .collect())
    }

    fn read(&self) -> Result<AstExpr> {
        let context = self.context;
        // The cases are the members of `enum isl_ast_expr_type`.
        match unsafe { isl_ast_expr_get_type(self.raw) } {
            0 => {
                let op = OPS.get(unsafe { isl_ast_expr_get_op_type(self.raw) } as usize).ok_or(Error::Invalid)?;
                Ok(AstExpr::Op(*op, self.operands()?.iter().map(Self::read).collect::<Result<_>>()?))
            }
            1 => match (Name { raw: unsafe { isl_ast_expr_get_id(self.raw) }, context }).parts()? {
                (PARAMETER, number) => Ok(AstExpr::Parameter(number)),
                (_, depth) => Ok(AstExpr::Iterator(depth)),
            },
            2 => {
                let value = Value { raw: unsafe { isl_ast_expr_get_val(self.raw) }, context };
                value.integer()?.map(AstExpr::Int).ok_or(Error::Invalid)
            }
            _ => Err(context.error()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marked_loop_is_generated_with_its_bounds() {
        let context = Context::new(1_000_000);
        let line = Set::universe(&context, 1);
        let i = line.dimension(0);
        let domain = line.constant(2).at_most(&i).intersect(&i.at_most(&line.parameter(7)));
        let schedule = Schedule::statement(3, &domain).looped(0, &[(3, domain.clone())]).marked(5);
        let body = Box::new(Ast::Statement(3, vec![AstExpr::Iterator(0)]));
        let expected = Ast::For { depth: 0, first: AstExpr::Int(2), last: AstExpr::Parameter(7), step: 1, body };
        assert_eq!(schedule.generate(&line.parameters()), Ok(Ast::Mark(5, Box::new(expected))));
    }
}
