//! Parses one declaration or function body with lang-c.
//!
//! lang-c gets a respelling of the tokens without what it cannot read or reads wrongly. Attributes are left out, and
//! literals, odd names and odd types become placeholders; the checker reads the real ones from the tokens.

use std::collections::BTreeSet;

use lang_c::ast::{ExternalDeclaration, Statement};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::{Node, Span};

use super::outline::{EXOTIC_TYPES, Outline, is_asm, is_keyword, is_type_keyword, is_typeof};
use crate::text::{Kind, Name, Output, Tokens};
use crate::{Obstacle, refuse};

const MAX_TOKENS: usize = 100_000;
const MAX_LIST_TOKENS: usize = 300;
const MAX_BRACKETS: usize = 200;
/// The parser reads the inside of a subscript, call or declarator twice, so its work doubles with each that is open.
const MAX_WORK: u64 = 1 << 21;

/// Where each token stands in the text that was parsed.
#[derive(Default)]
pub struct Parsed {
    /// The offset of each word, with the index of its token.
    words: Vec<(usize, usize)>,
    whole: Tokens,
}

impl Parsed {
    fn word_from(&self, offset: usize) -> usize {
        self.words.partition_point(|(start, _)| *start < offset)
    }

    pub fn tokens(&self, span: Span) -> Tokens {
        let inside = &self.words[self.word_from(span.start)..self.word_from(span.end.max(span.start))];
        inside.first().zip(inside.last()).map_or_else(Tokens::default, |(first, last)| Tokens::new(first.1, last.1 + 1))
    }

    /// The same with the attributes on either side.
    pub fn padded(&self, span: Span) -> Tokens {
        let start = self.word_from(span.start).checked_sub(1).map_or(self.whole.start, |word| self.words[word].1 + 1);
        Tokens::new(start, self.words.get(self.word_from(span.end)).map_or(self.whole.end, |word| word.1))
    }
}

/// Parses a declaration, or a function definition with its body left empty.
pub fn parse_head(output: &Output, outline: &Outline, item: usize) -> Result<(ExternalDeclaration, Parsed), Obstacle> {
    let ending = if outline.items[item].body.is_some() { "{}" } else { "" };
    Respelling { output, outline, item, hidden: &[] }.parse("", outline.items[item].head, ending)
}

/// Parses a body apart from its head, since lang-c would not let a parameter hide a typedef.
pub fn parse_body(
    output: &Output,
    outline: &Outline,
    item: usize,
    parameters: &[Name],
) -> Result<(Node<Statement>, Parsed), Obstacle> {
    let body = outline.items[item].body.unwrap_or_default();
    match (Respelling { output, outline, item, hidden: parameters }).parse("void __uir(void)", body, "")? {
        (ExternalDeclaration::FunctionDefinition(function), parsed) => Ok((function.node.statement, parsed)),
        _ => refuse("the function cannot be parsed", body),
    }
}

struct Respelling<'a> {
    output: &'a Output,
    outline: &'a Outline,
    item: usize,
    hidden: &'a [Name],
}

impl Respelling<'_> {
    fn parse(&self, opening: &str, tokens: Tokens, ending: &str) -> Result<(ExternalDeclaration, Parsed), Obstacle> {
        let words = self.words(tokens)?;
        let is_type = |at: &usize| {
            let name = &self.output.tokens[*at].text;
            self.outline.typedefs.get(name).is_some_and(|&first| first < self.item) && !self.hidden.contains(name)
        };
        let types: BTreeSet<&str> = words.iter().filter(|(at, _)| is_type(at)).map(|(_, word)| word.as_str()).collect();
        let types = types.iter().filter(|name| !is_keyword(name));
        let mut text: String = types.map(|name| format!("typedef int {name};")).chain([opening.into()]).collect();
        let mut parsed = Parsed { words: vec![], whole: tokens };
        for (at, word) in &words {
            parsed.words.push((text.len(), *at));
            text.extend([word, " "]);
        }
        text.push_str(ending);
        let at = match parse_preprocessed(&Config::with_clang(), text).map(|mut parse| parse.unit.0.pop()) {
            Ok(Some(declaration)) => return Ok((declaration.node, parsed)),
            Ok(None) => tokens.start,
            Err(error) => {
                parsed.words.iter().rfind(|(start, _)| *start <= error.offset).map_or(tokens.start, |each| each.1)
            }
        };
        refuse(format!("the syntax at `{}` is not supported", self.output.at(at)), Tokens::new(at, at + 1))
    }

    /// The words to parse, each with the token that it stands for.
    fn words(&self, tokens: Tokens) -> Result<Vec<(usize, String)>, Obstacle> {
        let mut words: Vec<(usize, String)> = Vec::new();
        let (mut weights, mut work) = (vec![1u64], 0);
        let mut at = tokens.start;
        while at < tokens.end {
            let (word, next) = self.word(at, &words);
            let weight = weights.last().copied().unwrap_or(1);
            let previous = words.last().map_or("", |(_, word)| word);
            match &*word {
                // Parentheses around an expression are the one thing that the parser remembers.
                "(" if groups_expression(previous) && self.output.at(next) != "*" => weights.push(1),
                "(" | "[" => weights.push(weight * 2),
                "{" => weights.push(weight),
                ")" | "]" | "}" => drop(weights.pop()),
                _ => {}
            }
            work += weight;
            if words.len() > MAX_TOKENS {
                return refuse(format!("the function is longer than the limit of {MAX_TOKENS} tokens"), tokens);
            } else if weights.len() > MAX_BRACKETS || work > MAX_WORK {
                return refuse("the function nests brackets too deeply", Tokens::new(at, at + 1));
            }
            words.extend(word.split_whitespace().map(|part| (at, part.into())));
            at = next;
        }
        Ok(words)
    }

    /// The respelling of what starts at a token, and the index after that.
    fn word(&self, at: usize, before: &[(usize, String)]) -> (String, usize) {
        let Self { output, outline, .. } = *self;
        if let Some(next) = outline.after_attribute(output, at) {
            return (String::new(), next);
        }
        let (token, next) = (&output.tokens[at], at + 1);
        let (word, next) = match (&*token.text, output.at(next)) {
            _ if matches!(token.kind, Kind::Number | Kind::Character) => ("0", next),
            _ if token.kind == Kind::String => ("\"\"", next),
            ("__extension__", _) => ("", next),
            ("__thread", _) => ("_Thread_local", next),
            ("bool", _) if !outline.names.contains_key("bool") && !self.hidden.contains(&token.text) => ("_Bool", next),
            ("_BitInt", "(") => ("_Complex", outline.after(next)),
            // No loop needs the contents of a long table.
            ("=", "{") if outline.items[self.item].body.is_none() && !self.is_short_list(next) => {
                ("= { 0 }", outline.after(next))
            }
            ("?", ":") => ("? 0", next),
            // C23 lets a label end a block or precede a declaration.
            (":", following) if following == "}" || self.starts_declaration(next) => (": ;", next),
            ("_Static_assert", "(") => ("_Static_assert ( 0 , \"\" )", outline.after(next)),
            (word, _) if word.starts_with('_') && EXOTIC_TYPES.contains(&word) => ("_Complex", next),
            (word, "(") if is_typeof(word) => ("__typeof__", next),
            (word, "(") if is_asm(word) && self.ends_declarator(before) => ("", outline.after(next)),
            (word, following)
                if is_asm(word)
                    && (following == "(" || is_keyword(following))
                    && following != "goto"
                    && output.at(next + 1) != "goto" =>
            {
                ("0", outline.after((next..next + 3).find(|&open| output.at(open) == "(").unwrap_or(next)))
            }
            (
                "__builtin_types_compatible_p" | "__builtin_convertvector" | "__builtin_offsetof" | "__builtin_va_arg",
                "(",
            ) => ("0", outline.after(next)),
            (word, _) if !word.is_ascii() || word.contains('$') => {
                return (word.bytes().fold("__uir".into(), |name, byte| format!("{name}{byte:02x}")), next);
            }
            (word, _) => (word, next),
        };
        (word.into(), next)
    }

    /// Whether the braces at a token hold a few plain numbers.
    fn is_short_list(&self, open: usize) -> bool {
        let tokens = &self.output.tokens[open..self.outline.after(open)];
        tokens.len() <= MAX_LIST_TOKENS
            && tokens
                .iter()
                .all(|token| token.kind == Kind::Number || matches!(&*token.text, "{" | "}" | "," | "-" | "+"))
    }

    fn starts_declaration(&self, at: usize) -> bool {
        let (word, output) = (self.output.at(at), self.output);
        let is_named = output.tokens.get(at + 1).is_some_and(|next| next.kind == Kind::Word);
        is_type_keyword(word)
            || is_typeof(word)
            || matches!(word, "const" | "static" | "register" | "struct" | "union" | "enum" | "typedef")
            || self.outline.typedefs.contains_key(word) && is_named
    }

    /// Tells the place of an `asm` label from that of an `asm` statement.
    fn ends_declarator(&self, before: &[(usize, String)]) -> bool {
        let Some((last, word)) = before.last() else { return false };
        let opens_last = |(at, _): &(usize, String)| self.outline.after(*at) == last + 1 && at != last;
        match before.iter().rposition(opens_last).filter(|_| word == ")") {
            Some(open @ 1..) => !matches!(&*before[open - 1].1, "if" | "for" | "while" | "switch"),
            _ => !matches!(&**word, ";" | "{" | "}" | ":" | "else" | "do"),
        }
    }
}

/// Whether a parenthesis after this word starts an operand, not a list of arguments or parameters.
fn groups_expression(previous: &str) -> bool {
    matches!(previous, "if" | "for" | "while" | "switch" | "return")
        || !previous.ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last))
}
