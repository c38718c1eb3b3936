//! The passes that turn axes into explicit code. They trust the axes, and need no dependence analysis.

pub mod channels;
pub mod interleave;
pub mod jam;
pub mod narrow;
pub mod reuse;
pub mod specialize;
pub mod steady;
pub mod sweep;
pub mod vectorize;

use uir::{Assumption, Axis, Block, Expr, For, Function, Isa, Scalar, Span, Stmt, StmtKind, VarId};

/// Appends statements to a block, all with one span.
pub struct Writer<'a> {
    pub function: &'a mut Function,
    pub span: Span,
}

impl Writer<'_> {
    pub fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt::new(kind, self.span)
    }

    /// Declares a variable with a value.
    pub fn declare(&mut self, out: &mut Block, name: &str, value: Expr) -> VarId {
        let var = self.function.add_variable(name, value.ty);
        out.push(self.stmt(StmtKind::Let(var, value)));
        var
    }

    /// A value that is computed here, once, however often it is used.
    pub fn bind(&mut self, out: &mut Block, name: &str, value: Expr) -> Expr {
        if value.as_int().is_some() {
            return value;
        }
        let var = self.declare(out, name, value);
        self.function.read(var)
    }

    /// A sequential loop.
    pub fn counted(&self, var: VarId, [start, end]: [Expr; 2], step: i64, body: Block) -> Stmt {
        self.stmt(StmtKind::For(For { var, start, end, step, axis: Axis::Loop, body, source: None }))
    }

    /// Makes a loop count upwards by one in an `I64`, between bounds that are computed once.
    pub fn normalize(&mut self, out: &mut Block, each: &mut For) {
        each.start = self.bind(out, "first", each.start.clone());
        each.end = self.bind(out, "end", each.end.clone());
        let counter = self.function[each.var].clone();
        if each.step != 1 || counter.ty.scalar != Scalar::I64 {
            let var = self.function.add_variable(counter.name, Scalar::I64);
            let moved = Expr::binary(uir::BinaryOp::Mul, self.function.read(var), Expr::index(each.step));
            let value = Expr::binary(uir::BinaryOp::Add, each.start.clone(), moved).simplified();
            uir::substitute(&mut each.body, each.var, &value.cast_exact(counter.ty.scalar));
            (each.end, each.start, each.step, each.var) =
                (self.bind(out, "trips", each.trips()), Expr::index(0), 1, var);
        }
    }
}

/// `value + amount` for an `I64` that is far from overflowing.
pub fn offset(value: &Expr, amount: impl Into<i64>) -> Expr {
    Expr::exact(uir::BinaryOp::Add, value.clone(), Expr::index(amount.into())).simplified()
}

/// Lets `lower` replace each counted loop, nested ones first. It is told the loop's instruction set.
pub fn each_loop(function: &mut Function, lower: &mut impl FnMut(Writer, For, Isa, &mut Block)) {
    let mut body = std::mem::take(&mut function.body);
    loops_in(function, &mut body, Isa::Baseline, lower);
    function.body = body;
}

fn loops_in(
    function: &mut Function,
    block: &mut Block,
    isa: Isa,
    lower: &mut impl FnMut(Writer, For, Isa, &mut Block),
) {
    for mut stmt in std::mem::take(block) {
        match &mut stmt.kind {
            StmtKind::Version { assumptions, fast, fallback } => {
                let chosen = assumptions
                    .iter()
                    .filter_map(|assumption| if let Assumption::Isa(isa) = assumption { Some(*isa) } else { None });
                loops_in(function, fast, chosen.fold(isa, Isa::max), lower);
                loops_in(function, fallback, isa, lower);
            }
            _ => stmt.blocks_mut().into_iter().for_each(|inner| loops_in(function, inner, isa, lower)),
        }
        match stmt.kind {
            StmtKind::For(each) => lower(Writer { function, span: stmt.span }, each, isa, block),
            _ => block.push(stmt),
        }
    }
}
