//! The parser's position among the tokens, its errors and its limit on nesting.

use super::declarations::Tables;
use super::lexer::{Lexeme, Name, Token, lex};
use super::spelling::Spelled;
use super::{Error, MAX_DEPTH, VERSION};
use crate::{Function, Span};
use std::str::FromStr;

pub type Parsed<T> = Result<T, Error>;

pub struct Parser<'a> {
    text: &'a str,
    lexemes: Vec<Lexeme<'a>>,
    pub position: usize,
    pub depth: usize,
    /// The greatest depth within the chain of operators being read.
    pub deepest: usize,
    pub tables: Tables,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lexemes: lex(text), position: 0, depth: 0, deepest: 0, tables: Tables::default() }
    }

    pub fn file(mut self) -> Parsed<Vec<Function>> {
        if !self.eat("uir") {
            return Err(self.expected(&format!("`uir {VERSION}` at the start of a UIR file")));
        }
        let version = self.peek();
        if self.integer::<u32>()? != VERSION {
            let message = format!("this file has UIR version {}, but only version {VERSION} can be read", version.text);
            return Err(self.error(version, message));
        }
        let mut functions = Vec::new();
        while self.peek().token != Token::End {
            functions.push(self.function()?);
        }
        Ok(functions)
    }

    pub fn peek(&self) -> Lexeme<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Lexeme<'a> {
        self.lexemes[(self.position + distance).min(self.lexemes.len() - 1)]
    }

    pub fn advance(&mut self) -> Lexeme<'a> {
        let lexeme = self.peek();
        self.position += 1;
        lexeme
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn error(&self, at: Lexeme, message: String) -> Error {
        let before = &self.text[..at.offset];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Error { line: before.matches('\n').count() + 1, column, message }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            Lexeme { token: Token::End, .. } => "the end of the file".into(),
            Lexeme { text, .. } => format!("`{:.40}`", text.escape_debug().to_string()),
        };
        self.error(self.peek(), format!("expected {what}, found {found}"))
    }

    /// Consumes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(Lexeme<'a>) -> Option<T>) -> Parsed<T> {
        let value = read(self.peek()).ok_or_else(|| self.expected(what))?;
        self.position += 1;
        Ok(value)
    }

    pub fn name(&mut self) -> Parsed<Name> {
        self.take("a name", Name::read)
    }

    pub fn spelled<T: Spelled>(&mut self) -> Parsed<T> {
        self.take(T::NOUN, |lexeme| T::spelled(lexeme.text))
    }

    pub fn integer<T: FromStr>(&mut self) -> Parsed<T> {
        let sign = if self.eat("-") { "-" } else { "" };
        let what = format!("an integer that fits {}", std::any::type_name::<T>());
        self.take(&what, |lexeme| format!("{sign}{}", lexeme.text).parse().ok())
    }

    /// An optional `@start:end`.
    pub fn span(&mut self) -> Parsed<Span> {
        if self.peek().token != Token::Span {
            return Ok(Span::default());
        }
        self.take("a span with offsets that fit u32", |lexeme| {
            let (start, end) = lexeme.text[1..].split_once(':')?;
            Some(Span { start: start.parse().ok()?, end: end.parse().ok()? })
        })
    }

    /// What `read` reads, followed by `close`.
    pub fn before<T>(&mut self, close: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let value = read(self)?;
        self.expect(close)?;
        Ok(value)
    }

    pub fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        self.before(")", read)
    }

    /// What `read` reads after `keyword`, if that comes next.
    pub fn clause<T>(&mut self, keyword: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| read(self)).transpose()
    }

    /// Items with commas between them. A closing bracket ends the list, also at once or after a comma.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !matches!(self.peek().text, ")" | "]") {
            items.push(read(self)?);
            if !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.reach(self.depth)?;
        let value = read(self);
        self.depth -= 1;
        value
    }

    pub fn reach(&mut self, depth: usize) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(self.error(self.peek(), format!("the code is nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }
}
