//! Reads a function's header, and keeps the tables that give its names their numbers.
//!
//! A name means one variable or buffer throughout a function; the verifier checks the scopes.

use super::lexer::{Lexeme, Name, Token};
use super::parser::{Parsed, Parser};
use super::spelling::{Spelled, read_type};
use crate::{Buffer, BufferId, Expr, Function, Held, Origin, Param, Scalar, Type, VarId, Variable};
use std::collections::HashMap;

#[derive(Default)]
pub struct Tables {
    variables: Table<Variable>,
    buffers: Table<Buffer>,
    pub labels: u32,
}

/// Entries in the order in which they were first named. One is `None` until it is declared.
struct Table<T> {
    numbers: HashMap<Name, usize>,
    entries: Vec<(Name, Option<T>)>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), entries: Vec::new() }
    }
}

impl<T: PartialEq> Table<T> {
    fn number(&mut self, name: &Name) -> usize {
        *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.entries.push((name.clone(), None));
            self.entries.len() - 1
        })
    }

    fn declare(&mut self, name: &Name, entry: T) -> Result<u32, String> {
        let number = self.number(name);
        let slot = &mut self.entries[number].1;
        if slot.as_ref().is_some_and(|earlier| *earlier != entry) {
            return Err(format!("`{name}` was declared before with another type"));
        }
        *slot = Some(entry);
        Ok(number as u32)
    }

    fn find(&self, name: &Name, noun: &str) -> Result<(u32, &T), String> {
        let found = self.numbers.get(name).and_then(|&number| Some((number as u32, self.entries[number].1.as_ref()?)));
        found.ok_or_else(|| format!("no {noun} `{name}` is declared"))
    }

    fn finish(self) -> Result<Vec<T>, String> {
        let declared = |(name, entry): (Name, Option<T>)| entry.ok_or(format!("`{name}` is listed but never declared"));
        self.entries.into_iter().map(declared).collect()
    }
}

impl Parser<'_> {
    pub fn function(&mut self) -> Parsed<Function> {
        let keyword = self.peek();
        self.expect("function")?;
        let name = self.name()?.text;

        // The header is read out of order: the clauses after the parameters fix the numbers, and the extents of a
        // buffer may name any parameter.
        let params = self.parenthesized(|p| p.list(Self::skip_item))?;
        let mut listed = self.numbering("variables", |tables, name| tables.variables.number(name))?;
        listed.extend(self.numbering("buffers", |tables, name| tables.buffers.number(name))?);
        self.tables.labels = self.clause("labels", |p| p.parenthesized(Self::integer))?.unwrap_or(0);
        let body = self.position;
        let mut declared = HashMap::new();
        for buffers in [false, true] {
            for &(position, _) in params.iter().chain(&listed).filter(|item| item.1 == buffers) {
                self.position = position;
                declared.insert(position, self.param(buffers)?);
            }
        }
        self.position = body;

        self.expect("{")?;
        let body = self.block()?;
        let Tables { variables, buffers, labels } = std::mem::take(&mut self.tables);
        let variables = variables.finish().map_err(|message| self.error(keyword, message))?;
        let buffers = buffers.finish().map_err(|message| self.error(keyword, message))?;
        let params = params.iter().map(|item| declared[&item.0]).collect();
        Ok(Function { name, params, variables, buffers, labels, body })
    }

    /// Steps over a declaration. Returns where it starts and whether it is a buffer's.
    fn skip_item(&mut self) -> Parsed<(usize, bool)> {
        let (start, mut is_buffer, mut open) = (self.position, false, 0);
        loop {
            let Lexeme { token, text, .. } = self.peek();
            match text {
                "," | ")" if open == 0 => return Ok((start, is_buffer)),
                _ if token == Token::End || text == "{" => return Err(self.expected("`)`")),
                "(" | "[" => open += 1,
                ")" | "]" => open -= 1,
                _ => {}
            }
            is_buffer |= text == "[";
            self.advance();
        }
    }

    /// Numbers the names of an optional clause, and returns those of its items that are declarations.
    fn numbering(&mut self, keyword: &str, number: fn(&mut Tables, &Name) -> usize) -> Parsed<Vec<(usize, bool)>> {
        let item = |p: &mut Self| {
            let name = p.name()?;
            number(&mut p.tables, &name);
            if p.peek().text != ":" {
                return Ok(None);
            }
            p.position -= 1;
            p.skip_item().map(Some)
        };
        let items = self.clause(keyword, |p| p.parenthesized(|p| p.list(item)))?;
        Ok(items.into_iter().flatten().flatten().collect())
    }

    fn param(&mut self, is_buffer: bool) -> Parsed<Param> {
        let param = if is_buffer {
            Param::Buffer(self.declare_buffer(Origin::Pointer, |_| Ok(()))?.0)
        } else {
            let is_result = self.ahead(1).text != ":" && self.eat("result");
            let (at, name) = (self.peek(), self.before(":", Self::name)?);
            let ty = self.ty()?;
            let var = self.declare_variable(at, name, ty)?;
            if is_result { Param::Result(var) } else { Param::Value(var) }
        };
        if matches!(self.peek().text, "," | ")") { Ok(param) } else { Err(self.expected("`,` or `)`")) }
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.take("a type", |lexeme| read_type(lexeme.text))
    }

    pub fn declare_variable(&mut self, at: Lexeme, name: Name, ty: Type) -> Parsed<VarId> {
        let declared = self.tables.variables.declare(&name, Variable { name: name.text.clone(), ty });
        declared.map(VarId).map_err(|message| self.error(at, message))
    }

    /// Reads `name: origin element[*]…[rows][extent]… held(…) structs(…)`.
    pub fn declare_buffer<T>(&mut self, implied: Origin, rows: fn(&mut Self) -> Parsed<T>) -> Parsed<(BufferId, T)> {
        let (at, name) = (self.peek(), self.before(":", Self::name)?);
        let origin = if Origin::spelled(self.peek().text).is_some() { self.spelled()? } else { implied };
        let element = self.before("[", Self::spelled)?;
        let mut tables = 0;
        while self.eat("*") {
            self.expect("]")?;
            self.expect("[")?;
            tables += 1;
        }
        let rows = self.before("]", rows)?;
        let mut inner = Vec::new();
        while self.eat("[") {
            inner.push(self.before("]", Self::expr)?);
        }
        let held = self.clause("held", |p| p.parenthesized(Self::held))?;
        let structs = self.clause("structs", |p| p.parenthesized(Self::integer))?;
        let buffer = Buffer { name: name.text.clone(), element, tables, inner, origin, held, structs };
        let declared = self.tables.buffers.declare(&name, buffer);
        Ok((BufferId(declared.map_err(|message| self.error(at, message))?), rows))
    }

    fn held(&mut self) -> Parsed<Held> {
        Ok(Held { bytes: self.integer()?, written: self.clause(",", |p| p.expect("written"))?.is_some() })
    }

    pub fn variable(&mut self) -> Parsed<(VarId, Type)> {
        let (at, name) = (self.peek(), self.name()?);
        let (number, variable) = self.tables.variables.find(&name, "variable").map_err(|text| self.error(at, text))?;
        Ok((VarId(number), variable.ty))
    }

    /// Reads `name[` and the subscripts after it.
    pub fn subscripted(&mut self) -> Parsed<(BufferId, Scalar, Vec<Expr>)> {
        let (at, name) = (self.peek(), self.before("[", Self::name)?);
        let (number, buffer) = self.tables.buffers.find(&name, "buffer").map_err(|text| self.error(at, text))?;
        Ok((BufferId(number), buffer.element, self.list(Self::expr)?))
    }
}
