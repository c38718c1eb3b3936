//! Reads expressions by precedence climbing, and infers the type of each from its operands.

use super::lexer::{Lexeme, Token};
use super::literal;
use super::parser::{Parsed, Parser};
use super::spelling::{COMPARE, SELECT, Spelled, precedence};
use crate::math::{self, Routine};
use crate::{Access, BinaryOp, Call, CompareOp, Expr, ExprKind, Scalar, Type, UnaryOp};

enum Operand<'a> {
    Typed(Expr),
    /// A number without a suffix, which waits for a type.
    Number {
        negative: bool,
        digits: Lexeme<'a>,
    },
}

impl Operand<'_> {
    fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Typed(expr) => Some(expr.ty.scalar),
            Self::Number { .. } => None,
        }
    }
}

fn binary(op: BinaryOp, exact: bool, (left, right): (Expr, Expr)) -> Expr {
    if exact { Expr::exact(op, left, right) } else { Expr::binary(op, left, right) }
}

impl<'a> Parser<'a> {
    pub fn expr(&mut self) -> Parsed<Expr> {
        self.expr_as(None)
    }

    pub fn expr_as(&mut self, expected: Option<Scalar>) -> Parsed<Expr> {
        let operand = self.operand(SELECT)?;
        self.settle(operand, expected)
    }

    /// An access, and the type of what it loads.
    pub fn access(&mut self) -> Parsed<(Access, Type)> {
        let (buffer, scalar, index) = self.subscripted()?;
        let mask = self.before("]", Self::mask)?;
        let lanes = index.iter().map(|subscript| subscript.ty.lanes).max().unwrap_or(1);
        Ok((Access { buffer, index, mask, span: self.span()? }, Type { scalar, lanes }))
    }

    fn mask(&mut self) -> Parsed<Option<Box<Expr>>> {
        Ok(self.clause("if", Self::expr)?.map(Box::new))
    }

    fn settle(&self, operand: Operand, expected: Option<Scalar>) -> Parsed<Expr> {
        match operand {
            Operand::Typed(expr) => Ok(expr),
            Operand::Number { negative, digits } => {
                let scalar = expected.unwrap_or_else(|| literal::default_type(digits.text));
                literal::read(negative, digits.text, scalar)
                    .ok_or_else(|| self.error(digits, format!("this number is not a value of type {scalar}")))
            }
        }
    }

    fn settle_pair(&self, left: Operand, right: Operand) -> Parsed<(Expr, Expr)> {
        let scalar = left.scalar().or(right.scalar());
        Ok((self.settle(left, scalar)?, self.settle(right, scalar)?))
    }

    /// Two operands of one type, with `separator` between them.
    fn pair(&mut self, separator: &str) -> Parsed<(Expr, Expr)> {
        let left = self.before(separator, |p| p.operand(SELECT))?;
        let right = self.operand(SELECT)?;
        self.settle_pair(left, right)
    }

    /// Reads on while the operators bind at least as tightly as `floor`.
    fn operand(&mut self, floor: u8) -> Parsed<Operand<'a>> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let mut left = self.nested(Self::primary)?;
        while let Some(level) = self.next_precedence().filter(|&level| level >= floor) {
            // The operator puts everything to its left one level deeper.
            self.reach(self.deepest + 1)?;
            left = Operand::Typed(self.nested(|p| p.infix(left, level))?);
        }
        self.deepest = self.deepest.max(outer);
        Ok(left)
    }

    fn next_precedence(&self) -> Option<u8> {
        match self.peek().text {
            "?" => Some(SELECT),
            text if CompareOp::spelled(text).is_some() => Some(COMPARE),
            text => precedence(BinaryOp::spelled(text)?),
        }
    }

    fn infix(&mut self, left: Operand, level: u8) -> Parsed<Expr> {
        if self.eat("?") {
            let (then, otherwise) = self.pair(":")?;
            Ok(Expr::select(self.settle(left, None)?, then, otherwise))
        } else if level == COMPARE {
            let (op, right) = (self.spelled()?, self.operand(level + 1)?);
            let (left, right) = self.settle_pair(left, right)?;
            Ok(Expr::compare(op, left, right))
        } else {
            let (op, exact, right) = (self.spelled()?, self.eat("!"), self.operand(level + 1)?);
            Ok(binary(op, exact, self.settle_pair(left, right)?))
        }
    }

    fn primary(&mut self) -> Parsed<Operand<'a>> {
        let (first, second) = (self.peek(), self.ahead(1));
        if first.token == Token::Number || (first.text == "-" && second.token == Token::Number) {
            return self.number();
        }
        let expr = match (first.token, second.text) {
            (Token::Truth, _) => Ok(Expr::boolean(self.advance().text == "true")),
            (Token::LongDouble, _) => {
                let digits = self.advance().text["ld".len()..].trim_matches('"');
                Ok(Expr::new(ExprKind::LongDouble(digits.into()), Scalar::LongDouble))
            }
            (Token::Word, "(" | "!") => self.operation(),
            (Token::Word | Token::Quoted, "[") => {
                self.access().map(|(access, ty)| Expr::new(ExprKind::Load(access), ty))
            }
            (Token::Word | Token::Quoted, _) => self.variable().map(|(var, ty)| Expr::var(var, ty)),
            _ if first.text == "(" => self.parenthesized(Self::expr),
            _ => self.prefixed(),
        };
        expr.map(Operand::Typed)
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        let op = self.take("an expression", |lexeme| UnaryOp::spelled(lexeme.text))?;
        let value = self.nested(Self::primary)?;
        Ok(Expr::unary(op, self.settle(value, None)?))
    }

    fn number(&mut self) -> Parsed<Operand<'a>> {
        let (negative, lexeme) = (self.eat("-"), self.advance());
        let Some((text, suffix)) = lexeme.text.split_once('_') else {
            return Ok(Operand::Number { negative, digits: lexeme });
        };
        let scalar = Scalar::spelled(suffix).ok_or_else(|| self.error(lexeme, format!("`{suffix}` is not a type")))?;
        self.settle(Operand::Number { negative, digits: Lexeme { text, ..lexeme } }, Some(scalar)).map(Operand::Typed)
    }

    /// Anything written as `word(…)`.
    fn operation(&mut self) -> Parsed<Expr> {
        let word = self.advance();
        if let Some(scalar) = Scalar::spelled(word.text) {
            let (exact, value) = (self.eat("!"), Box::new(self.parenthesized(Self::expr)?));
            let ty = value.ty.with_scalar(scalar);
            Ok(Expr::new(ExprKind::Cast { value, exact }, ty))
        } else if let Some(op) = BinaryOp::spelled(word.text) {
            Ok(binary(op, self.eat("!"), self.parenthesized(|p| p.pair(","))?))
        } else if let Some(routine) = math::spelled(word.text) {
            self.parenthesized(|p| p.call(routine))
        } else {
            self.parenthesized(|p| p.vector_operation(word))
        }
    }

    fn call(&mut self, routine: &'static Routine) -> Parsed<Expr> {
        let args = self.list(Self::expr)?;
        let ty = args.first().ok_or_else(|| self.expected("an argument"))?.ty;
        let mask = self.mask()?;
        let order = self.clause("order", |p| p.list(Self::expr))?.unwrap_or_default();
        Ok(Expr::new(ExprKind::Call(Call { routine, args, mask, order }), ty))
    }

    fn vector_operation(&mut self, word: Lexeme) -> Parsed<Expr> {
        match word.text {
            "broadcast" => {
                let value = self.before(",", Self::expr)?;
                let ty = value.ty.with_lanes(self.integer()?);
                Ok(Expr::new(ExprKind::Broadcast(Box::new(value)), ty))
            }
            "ramp" => {
                let (base, stride) = self.before(",", |p| p.pair(","))?;
                Ok(Expr::ramp(base, stride, self.integer()?))
            }
            "bits" => {
                let value = self.expr()?;
                let scalar = value
                    .ty
                    .scalar
                    .counterpart()
                    .ok_or_else(|| self.error(word, format!("`bits` does not take {}", value.ty)))?;
                Ok(value.bits(scalar))
            }
            "rank" => self.expr().map(Expr::rank),
            "readable" => self.access().map(|(access, _)| Expr::new(ExprKind::Readable(access), Scalar::Bool)),
            "lane" => Ok(self.before(",", Self::expr)?.lane(self.expr()?)),
            "shuffle" => {
                let (a, b) = self.before(",", |p| p.pair(","))?;
                self.expect("[")?;
                Ok(Expr::shuffle(a, b, self.before("]", |p| p.list(Self::integer))?))
            }
            "fold" => {
                let (op, vector) = (self.before(",", Self::spelled)?, self.expr()?);
                Ok(Expr::fold_to(op, vector, if self.eat(",") { self.integer()? } else { 1 }))
            }
            other => Err(self.error(word, format!("there is no operation `{other}`"))),
        }
    }
}
