//! Resolves names and types, for the functions that have loops and all that they use.
//!
//! The host compiler has accepted the file, so nothing here looks for errors. What is not understood becomes an opaque
//! expression or type, which refuses only the loops that touch it.

mod declare;
mod expr;
mod flow;
mod initializer;
mod literal;
mod operator;
mod specifier;
mod stmt;
pub mod tree;
pub mod types;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use lang_c::span::Span;

use crate::syntax::{Outline, Parsed};
use crate::text::{Name, Output, Text, Tokens};
use crate::{Obstacle, refuse};
use flow::Flow;
use tree::{Expr, Loop, Stmt, SymbolId};
use types::{Record, Type};

/// The deepest nesting of statements and expressions, counted together.
const MAX_DEPTH: usize = 400;

#[derive(Default)]
pub struct Program {
    pub symbols: Vec<Symbol>,
    pub records: Vec<Record>,
    pub char_is_signed: bool,
    /// By their place in the outline.
    pub functions: HashMap<usize, Result<Function, Obstacle>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Register,
    /// `static` inside a function.
    Static,
    Global,
}

pub struct Symbol {
    pub name: Name,
    pub ty: Type,
    pub storage: Storage,
    /// The token that first names it.
    pub declared: usize,
    /// Whether code that does not name it may reach it.
    pub escapes: bool,
    /// The tokens at which its address is taken, other than for a subscript.
    pub exposures: Vec<usize>,
    /// Whether it is a function that does not return.
    pub no_return: bool,
    /// Whether it is read where the flow graph does not show it.
    pub pinned: bool,
    /// Whether the linker may make it another object or function.
    pub aliased: bool,
    /// Whether `=` ever sets it, after its declaration.
    pub replaced: bool,
    /// The tokens at which anything changes it.
    pub changes: Vec<usize>,
    /// The initial value of a number, if that is a literal.
    pub literal: Option<Expr>,
    /// The values of a `const` array of integer literals, and the tokens that declare it.
    pub table: Option<(tree::Initializer, Tokens)>,
}

impl Symbol {
    fn expose(&mut self, token: usize) {
        self.escapes = true;
        self.exposures.push(token);
    }

    /// The value of a `const` number.
    pub fn constant(&self) -> Option<&Expr> {
        self.literal.as_ref().filter(|_| self.ty.qualifiers.constant)
    }

    /// Whether it is a local that keeps its first value.
    pub fn is_settled(&self) -> bool {
        self.is_local() && !self.escapes && self.changes.is_empty()
    }

    pub fn is_local(&self) -> bool {
        matches!(self.storage, Storage::Automatic | Storage::Register)
    }
}

#[derive(Default)]
pub struct Function {
    pub parameters: Vec<SymbolId>,
    pub body: Vec<Stmt>,
    /// By their first token.
    pub loops: HashMap<usize, Arc<Loop>>,
    pub flow: Flow,
    pub locals: Vec<Local>,
    /// The label and token of each `goto`.
    pub gotos: Vec<(Name, usize)>,
    /// The name and token of each label.
    pub labels: Vec<(Name, usize)>,
    pub returns_number: bool,
    /// How many `return` statements it has.
    pub returns: usize,
    /// What refuses any loop around it.
    pub hazards: Vec<Obstacle>,
    /// Why code generated in it could not be compiled as usual, or its own code could not be moved out.
    pub restriction: Option<String>,
    pub is_external_inline: bool,
}

/// A name or tag declared inside a function.
pub struct Local {
    pub name: Name,
    /// The tokens that decide its type and any constant value.
    pub declaration: [Tokens; 2],
    pub scope: Tokens,
}

#[derive(Clone)]
enum Entity {
    Symbol(SymbolId),
    Typedef(Type),
    Enumerator(Option<i128>),
}

#[derive(Default)]
struct Scope {
    names: HashMap<Name, Entity>,
    tags: HashMap<Name, Type>,
    end: usize,
}

/// What belongs to the top-level item being checked. Checking one may start on another.
#[derive(Default)]
struct Context {
    parsed: Parsed,
    scopes: Vec<Scope>,
    function: Function,
    dereferenced: Vec<SymbolId>,
    depth: usize,
    failure: Option<Obstacle>,
}

struct Checker<'a> {
    output: &'a Output,
    outline: &'a Outline,
    program: Program,
    file: Scope,
    started: HashSet<usize>,
    /// Structs that an item mentions ahead of their definition. That may need the item, so it waits.
    postponed: Vec<usize>,
    /// Definitions that are called, and so may be inlined.
    wanted: Vec<usize>,
    packs: bool,
    context: Context,
}

impl Program {
    pub fn check(text: &Text, outline: &Outline, functions: impl Iterator<Item = usize>) -> Self {
        let predefined = |name| text.macros.stringify(name, text.start_time());
        let supported = [("__SIZEOF_LONG__", 8), ("__SIZEOF_POINTER__", 8), ("__SIZEOF_LONG_DOUBLE__", 16)]
            .iter()
            .all(|(name, value)| predefined(name) == format!("\"{value}\""));
        let mut checker = Checker {
            output: &text.output,
            outline,
            program: Self {
                char_is_signed: text.macros.get("__CHAR_UNSIGNED__", text.start_time()).is_none(),
                ..Self::default()
            },
            file: Scope::default(),
            started: HashSet::new(),
            postponed: vec![],
            wanted: functions.collect(),
            packs: text.output.pragmas().any(|(_, words)| words.first() == Some(&"pack")),
            context: Context::default(),
        };
        while let Some(item) = checker.wanted.pop() {
            if !checker.program.functions.contains_key(&item) {
                let function = match supported {
                    true => checker.function(item),
                    false => refuse("the target is not x86-64 or AArch64 Linux", Tokens::default()),
                };
                checker.program.functions.insert(item, function);
            }
        }
        checker.program
    }
}

impl Checker<'_> {
    fn at(&self, span: Span) -> Tokens {
        self.context.parsed.tokens(span)
    }

    fn name(&self, span: Span) -> Name {
        self.output.tokens[self.at(span).start].text.clone()
    }

    fn scope(&mut self) -> &mut Scope {
        self.context.scopes.last_mut().unwrap_or(&mut self.file)
    }

    fn scoped<T>(&mut self, end: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        self.context.scopes.push(Scope { end, ..Scope::default() });
        let known = self.context.dereferenced.clone();
        let result = check(self);
        self.context.dereferenced.retain(|pointer| known.contains(pointer));
        self.context.scopes.pop();
        result
    }

    /// Counts one level of nesting. Past the limit the whole item fails.
    fn nested<T>(&mut self, at: Tokens, check: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.context.depth >= MAX_DEPTH {
            self.fail(format!("the function nests deeper than the limit of {MAX_DEPTH}"), at);
            return None;
        }
        self.context.depth += 1;
        let result = check(self);
        self.context.depth -= 1;
        Some(result)
    }

    fn fail(&mut self, reason: impl Into<String>, at: Tokens) {
        self.context.failure.get_or_insert(Obstacle { reason: reason.into(), at });
    }

    fn hazard(&mut self, reason: impl Into<String>, at: Tokens) {
        self.context.function.hazards.push(Obstacle { reason: reason.into(), at });
    }

    /// Records that a function declares this name.
    fn note_local(&mut self, name: &Name, declaration: [Tokens; 2]) {
        if let Some(scope) = self.context.scopes.last() {
            let scope = Tokens::new(declaration[1].start, scope.end);
            self.context.function.locals.push(Local { name: name.clone(), declaration, scope });
        }
    }

    fn lookup_local(&self, name: &str) -> Option<&Entity> {
        self.context.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    fn lookup(&mut self, name: &str) -> Option<Entity> {
        self.lookup_local(name).cloned().or_else(|| self.lookup_global(name))
    }

    fn lookup_global(&mut self, name: &str) -> Option<Entity> {
        for &item in self.outline.names.get(name).into_iter().flatten() {
            self.declare_item(item);
        }
        self.file.names.get(name).cloned()
    }
}
