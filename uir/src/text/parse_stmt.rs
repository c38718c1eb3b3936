//! Reads statements.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use crate::{Assumption, Axis, Block, Expr, Footprint, For, LabelId, LoopId, Origin, Scalar, Stmt, StmtKind};

impl Parser<'_> {
    /// The statements after an opening brace, and the closing brace.
    pub fn block(&mut self) -> Parsed<Block> {
        let mut block = Vec::new();
        while !self.eat("}") {
            block.push(self.nested(Self::stmt)?);
        }
        Ok(block)
    }

    fn stmt(&mut self) -> Parsed<Stmt> {
        let mut stmt = Stmt::new(self.head()?, Default::default());
        self.expect(if stmt.blocks().is_empty() { ";" } else { "{" })?;
        stmt.span = self.span()?;
        for (position, block) in stmt.blocks_mut().into_iter().enumerate() {
            if position == 0 || self.clause("else", |p| p.expect("{"))?.is_some() {
                *block = self.block()?;
            }
        }
        Ok(stmt)
    }

    /// A statement up to its semicolon or first brace. Its blocks are left empty.
    fn head(&mut self) -> Parsed<StmtKind> {
        let is_name = matches!(self.peek().token, Token::Word | Token::Quoted);
        if is_name && self.ahead(1).text == "=" {
            let (var, ty) = self.before("=", Self::variable)?;
            return Ok(StmtKind::Assign(var, self.expr_as(Some(ty.scalar))?));
        }
        if is_name && self.ahead(1).text == "[" {
            let (access, ty) = self.before("=", Self::access)?;
            return Ok(StmtKind::Store(access, self.expr_as(Some(ty.scalar))?));
        }
        Ok(match self.advance().text {
            "let" => self.binding()?,
            "reduce" => self.parenthesized(Self::reduction)?,
            "allocate" => {
                let (buffer, rows) = self.declare_buffer(Origin::Local, Self::expr)?;
                StmtKind::Allocate { buffer, rows, cleared: !self.eat("uncleared") }
            }
            "if" => StmtKind::If(self.expr()?, Vec::new(), Vec::new()),
            "for" => StmtKind::For(self.counted()?),
            "while" => StmtKind::While { condition: self.expr()?, source: self.source()?, body: Vec::new() },
            "label" => {
                let label: u32 = self.integer()?;
                self.tables.labels = self.tables.labels.max(label.saturating_add(1));
                StmtKind::Labelled(LabelId(label), Vec::new())
            }
            "exit" => StmtKind::Exit(LabelId(self.integer()?)),
            "prefetch" => StmtKind::Prefetch(self.access()?.0),
            "assume" => StmtKind::Assume(self.expr()?),
            "version" => {
                let assumptions = self.parenthesized(|p| p.list(Self::assumption))?;
                StmtKind::Version { assumptions, fast: Vec::new(), fallback: Vec::new() }
            }
            _ => return self.refuse_last("a statement or `}`"),
        })
    }

    fn refuse_last<T>(&mut self, what: &str) -> Parsed<T> {
        self.position -= 1;
        Err(self.expected(what))
    }

    fn binding(&mut self) -> Parsed<StmtKind> {
        let (at, name) = (self.peek(), self.name()?);
        let ty = self.before("=", |p| p.clause(":", Self::ty))?;
        let value = self.expr_as(ty.map(|ty| ty.scalar))?;
        Ok(StmtKind::Let(self.declare_variable(at, name, ty.unwrap_or(value.ty))?, value))
    }

    fn reduction(&mut self) -> Parsed<StmtKind> {
        let op = self.before(",", Self::spelled)?;
        let (var, ty) = self.before(",", Self::variable)?;
        Ok(StmtKind::Reduce(var, op, self.expr_as(Some(ty.scalar))?))
    }

    fn counted(&mut self) -> Parsed<For> {
        let (at, name) = (self.peek(), self.name()?);
        let ty = self.before("in", |p| p.clause(":", Self::ty))?.unwrap_or(Scalar::I64.into());
        Ok(For {
            var: self.declare_variable(at, name, ty)?,
            start: self.before("..", Self::expr)?,
            end: self.expr()?,
            step: self.clause("step", Self::integer)?.unwrap_or(1),
            axis: self.axis()?,
            source: self.source()?,
            body: Vec::new(),
        })
    }

    fn axis(&mut self) -> Parsed<Axis> {
        if matches!(self.peek().text, "source" | "{") {
            return Ok(Axis::Loop);
        }
        Ok(match self.advance().text {
            "loop" => Axis::Loop,
            "unroll" => Axis::Unroll(self.parenthesized(Self::integer)?),
            "vector" => Axis::Vector { limit: self.clause("(", |p| p.before(")", Self::integer))? },
            "thread" => Axis::Thread { work: self.parenthesized(|p| p.expr_as(Some(Scalar::F64)))? },
            "global" => Axis::Global,
            "local" => Axis::Local,
            _ => return self.refuse_last("an axis or `{`"),
        })
    }

    fn source(&mut self) -> Parsed<Option<LoopId>> {
        Ok(self.clause("source", Self::integer)?.map(LoopId))
    }

    fn assumption(&mut self) -> Parsed<Assumption> {
        match self.advance().text {
            "holds" => self.parenthesized(Self::expr).map(Assumption::Holds),
            "pays" => self.parenthesized(Self::expr).map(Assumption::Pays),
            "distinct" => {
                self.parenthesized(Self::footprint).map(|footprint| Assumption::Distinct(Box::new(footprint)))
            }
            "isa" => self.parenthesized(Self::spelled).map(Assumption::Isa),
            word @ ("disjoint" | "disjoint_or_same") => {
                let unless_same = word != "disjoint";
                let footprints =
                    self.parenthesized(|p| Ok(Box::new([p.before(",", Self::footprint)?, p.footprint()?])))?;
                Ok(Assumption::Disjoint { footprints, unless_same })
            }
            _ => self.refuse_last("`holds`, `disjoint`, `disjoint_or_same`, `distinct`, `pays` or `isa`"),
        }
    }

    fn footprint(&mut self) -> Parsed<Footprint> {
        let mut counters = Vec::new();
        while self.ahead(1).text != "[" && self.eat("for") {
            let (at, name) = (self.peek(), self.before(":", Self::name)?);
            counters.push(self.declare_variable(at, name, Scalar::I64.into())?);
        }
        let (buffer, _, first) = self.before("..", Self::subscripted)?;
        let last = self.list(Self::expr)?;
        let touched = self.before("]", |p| p.clause("if", Self::expr))?.unwrap_or(Expr::boolean(true));
        Ok(Footprint { buffer, counters, touched, first, last })
    }
}
