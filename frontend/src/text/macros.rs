//! Replays macro expansion, to learn which bytes of the user's file each expanded token came from.
//!
//! The result is only ever compared with what the real preprocessor printed, so a difference costs a loop its
//! position and cannot change a meaning.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use itertools::Itertools;

use super::output::Kept;
use super::token::{self, Kind, Name, Token};

/// Macros whose value the preprocessor computes at each use.
pub const DYNAMIC: &[&str] = &[
    "__LINE__",
    "__FILE__",
    "__FILE_NAME__",
    "__BASE_FILE__",
    "__COUNTER__",
    "__INCLUDE_LEVEL__",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
];

#[derive(Clone)]
pub struct Definition {
    pub parameters: Option<Vec<Name>>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Definition {
    /// Reads what follows the name in a `#define`.
    fn new(tokens: &[Token]) -> Self {
        let has_parameters = tokens.first().is_some_and(|open| open.is("(") && !open.spaced);
        let Some(close) = tokens.iter().position(|token| token.is(")")).filter(|_| has_parameters) else {
            return Self { parameters: None, variadic: false, body: tokens.to_vec() };
        };
        let names = tokens[1..close].split(|token| token.is(",")).filter_map(<[Token]>::first);
        let parameters = names.map(|name| if name.is("...") { "__VA_ARGS__".into() } else { name.text.clone() });
        let variadic = tokens[close - 1].is("...");
        Self { parameters: Some(parameters.collect()), variadic, body: tokens[close + 1..].to_vec() }
    }
}

/// Every `#define` and `#undef` of a run. A *time* is the number of them that have passed.
#[derive(Default)]
pub struct Macros(HashMap<Name, Vec<(usize, Option<Definition>)>>);

/// A token on its way through expansion. Its offsets are those of the raw text that produced it.
#[derive(Clone)]
pub struct Piece {
    pub token: Token,
    /// Only the preprocessor knows its spelling.
    pub unknown: bool,
    /// The macros that produced it, which it must not invoke again.
    hidden: Rc<[Name]>,
}

impl From<&Token> for Piece {
    fn from(token: &Token) -> Self {
        Self { token: token.clone(), unknown: DYNAMIC.contains(&&*token.text), hidden: Rc::default() }
    }
}

impl Macros {
    pub fn new(directives: &[Kept]) -> Self {
        let mut macros = Self::default();
        for (time, directive) in directives.iter().enumerate() {
            let (name, definition) = match &directive.tokens[..] {
                [kind, name, rest @ ..] if kind.is("define") => (name, Some(Definition::new(rest))),
                [kind, name] if kind.is("undef") => (name, None),
                _ => continue,
            };
            macros.0.entry(name.text.clone()).or_default().push((time, definition));
        }
        macros
    }

    pub fn get(&self, name: &str, time: usize) -> Option<&Definition> {
        let history = self.0.get(name)?;
        history[..history.partition_point(|(since, _)| *since < time)].last()?.1.as_ref()
    }

    pub fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|(name, _)| is_kept(name)).map(|(name, all)| (name.clone(), all.clone())).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.keys()
    }

    /// Takes one token or one whole invocation from `input`, and gives what it expands to.
    pub fn expand_next(&self, input: &mut VecDeque<Piece>, time: usize) -> Vec<Piece> {
        let mut output = Vec::new();
        let mut untouched = input.len().saturating_sub(1);
        while input.len() > untouched
            && let Some(piece) = input.pop_front()
        {
            let name = &piece.token.text;
            let definition = self.get(name, time).filter(|_| !piece.hidden.contains(name));
            let invoked =
                |each: &&Definition| each.parameters.is_none() || input.front().is_some_and(|next| next.token.is("("));
            let Some(definition) = definition.filter(invoked) else {
                output.push(piece);
                continue;
            };
            let (arguments, last) = take_arguments(definition, input).unwrap_or((vec![], piece.clone()));
            untouched = untouched.min(input.len());
            let hidden = piece.hidden.iter().filter(|each| last.hidden.contains(each)).chain([name]).cloned().collect();
            let whole = Token { end: last.token.end.max(piece.token.end), ..piece.token.clone() };
            let invocation = Invocation { macros: self, time, definition, arguments, whole, hidden };
            let mut replacement = invocation.substitute(&definition.body);
            space_like(&mut replacement, &piece.token);
            replacement.into_iter().rev().for_each(|each| input.push_front(each));
        }
        output
    }

    pub fn expand(&self, mut input: VecDeque<Piece>, time: usize) -> Vec<Piece> {
        let mut output = Vec::new();
        while !input.is_empty() {
            output.append(&mut self.expand_next(&mut input, time));
        }
        output
    }

    /// The string literal that `#` makes of `text` once that is expanded.
    pub fn stringify(&self, text: &str, time: usize) -> String {
        let lines = token::lines(text.as_bytes());
        quote(&self.expand(lines.iter().flat_map(|line| &line.tokens).map(Piece::from).collect(), time))
    }
}

/// The arguments of a function-like macro, and its closing parenthesis.
fn take_arguments(definition: &Definition, input: &mut VecDeque<Piece>) -> Option<(Vec<Vec<Piece>>, Piece)> {
    let count = definition.parameters.as_ref()?.len();
    input.pop_front();
    let (mut arguments, mut depth) = (vec![vec![]], 0);
    loop {
        let piece = input.pop_front()?;
        match &*piece.token.text {
            ")" if depth == 0 => {
                arguments.resize(count, vec![]);
                return Some((arguments, piece));
            }
            "," if depth == 0 && !(definition.variadic && arguments.len() == count) => {
                arguments.push(vec![]);
                continue;
            }
            text => depth += nesting(text),
        }
        arguments.last_mut()?.push(piece);
    }
}

/// A replacement keeps the white space before what it replaces.
fn space_like(pieces: &mut [Piece], replaced: &Token) {
    if let Some(first) = pieces.first_mut() {
        first.token.spaced = replaced.spaced;
    }
}

fn nesting(text: &str) -> i32 {
    i32::from(text == "(") - i32::from(text == ")")
}

fn quote(pieces: &[Piece]) -> String {
    let words = pieces.iter().enumerate().map(|(index, Piece { token, .. })| {
        let space = if token.spaced && index > 0 { " " } else { "" };
        format!("{space}{}", token.text.replace('\\', r"\\").replace('"', "\\\""))
    });
    format!("\"{}\"", words.format(""))
}

struct Invocation<'a> {
    macros: &'a Macros,
    time: usize,
    definition: &'a Definition,
    arguments: Vec<Vec<Piece>>,
    whole: Token,
    hidden: Rc<[Name]>,
}

impl Invocation<'_> {
    fn argument(&self, token: Option<&Token>) -> Option<&Vec<Piece>> {
        let name = &token?.text;
        self.arguments.get(self.definition.parameters.as_ref()?.iter().position(|each| each == name)?)
    }

    fn own(&self, token: &Token) -> Piece {
        Piece::from(&Token { start: self.whole.start, end: self.whole.end, ..token.clone() })
    }

    fn substitute(&self, body: &[Token]) -> Vec<Piece> {
        let mut output: Vec<Piece> = Vec::new();
        // The operand that `##` would paste onto starts here.
        let mut operand = 0;
        let mut at = 0;
        while at < body.len() {
            let pasted = body[at].is("##") && at + 1 < body.len();
            at += usize::from(pasted);
            let (mut pieces, used) = self.operand(&body[at..], pasted);
            let is_rest =
                self.definition.variadic && self.definition.parameters.iter().flatten().last() == Some(&body[at].text);
            match output[operand..].last_mut().filter(|_| pasted) {
                // GNU C drops the comma of `, ## __VA_ARGS__` when there are no arguments.
                Some(left) if left.token.is(",") && is_rest => {
                    output.truncate(output.len() - usize::from(pieces.is_empty()))
                }
                Some(left) if !pieces.is_empty() => {
                    let right = pieces.remove(0);
                    let text = format!("{}{}", left.token.text, right.token.text).into();
                    *left = Piece {
                        unknown: left.unknown || right.unknown,
                        ..self.own(&Token { text, ..left.token.clone() })
                    };
                }
                Some(_) => {}
                None if pasted && at >= 2 => space_like(&mut pieces, &body[at - 2]),
                None => operand = output.len(),
            }
            output.append(&mut pieces);
            at += used;
        }
        for piece in &mut output {
            piece.hidden = match piece.hidden.is_empty() {
                true => self.hidden.clone(),
                false => piece
                    .hidden
                    .iter()
                    .chain(self.hidden.iter().filter(|each| !piece.hidden.contains(each)))
                    .cloned()
                    .collect(),
            };
        }
        output
    }

    /// The replacement of the first operand in `body`, and how many tokens that operand has.
    fn operand(&self, body: &[Token], pasted: bool) -> (Vec<Piece>, usize) {
        let token = &body[0];
        if let Some(argument) = self.argument(body.get(1)).filter(|_| token.is("#")) {
            let string = Token { kind: Kind::String, text: quote(argument).into(), ..token.clone() };
            return (vec![Piece { unknown: true, ..self.own(&string) }], 2);
        }
        if token.is("__VA_OPT__") {
            let mut depths = body[1..].iter().scan(0, |depth, each| {
                *depth += nesting(&each.text);
                Some(*depth)
            });
            if let Some(close @ 1..) = depths.position(|depth| depth == 0) {
                let present = self.arguments.last().is_some_and(|rest| !rest.is_empty());
                let mut pieces = if present { self.substitute(&body[2..=close]) } else { vec![] };
                space_like(&mut pieces, token);
                return (pieces, close + 2);
            }
        }
        let mut pieces = match self.argument(Some(token)) {
            Some(argument) if pasted || body.get(1).is_some_and(|next| next.is("##")) => argument.clone(),
            Some(argument) => self.macros.expand(argument.iter().cloned().collect(), self.time),
            None => vec![self.own(token)],
        };
        space_like(&mut pieces, token);
        (pieces, 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Output;

    fn expand(definitions: &str, text: &str) -> String {
        Macros::new(&Output::read(definitions.as_bytes()).directives).stringify(text, usize::MAX)
    }

    #[test]
    fn rescanning_takes_arguments_from_the_following_text() {
        assert_eq!(expand("#define f(a) a*g\n#define g(a) f(a)", "f(2)(9)"), r#""2*9*g""#);
    }

    #[test]
    fn pasting_and_variable_arguments() {
        assert_eq!(expand("#define c(a,b) x a##b\n#define N 1", "c(N,2) c(,N)"), r#""x N2 x 1""#);
        assert_eq!(expand("#define p(f,...) q(f,##__VA_ARGS__)", "p(1) p(1,2,3)"), r#""q(1) q(1,2,3)""#);
        assert_eq!(expand("#define p(...) q(0 __VA_OPT__(,)__VA_ARGS__)", "p() p(1)"), r#""q(0) q(0 ,1)""#);
    }
}
