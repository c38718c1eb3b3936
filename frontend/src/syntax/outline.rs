//! Splits the unit into top-level declarations and indexes the names that each declares, from tokens alone. Only the
//! declarations that a loop needs are ever parsed, so an odd one costs no more than its users.

use std::collections::{HashMap, HashSet};

use crate::text::{Kind, Name, Output, Tokens};

#[derive(Default)]
pub struct Outline {
    pub items: Vec<Item>,
    /// The items that declare each ordinary identifier.
    pub names: HashMap<Name, Vec<usize>>,
    /// The item that defines each tag.
    pub tags: HashMap<Name, usize>,
    /// The first item that makes each name a type.
    pub typedefs: HashMap<Name, usize>,
    /// For each opening bracket, the index after its partner. For other tokens, the next index.
    after: Vec<usize>,
}

pub struct Item {
    /// The last name that it declares.
    pub name: Name,
    /// All of it but a function's body.
    pub head: Tokens,
    pub body: Option<Tokens>,
}

impl Item {
    pub fn tokens(&self) -> Tokens {
        Tokens::new(self.head.start, self.body.unwrap_or(self.head).end)
    }
}

/// Types that lang-c does not know or that have no UIR counterpart.
pub const EXOTIC_TYPES: &[&str] = &[
    "__int128",
    "__int128_t",
    "__uint128_t",
    "__float128",
    "__float80",
    "__ibm128",
    "__fp16",
    "__bf16",
    "_Float16",
    "_Float128",
    "_Float64x",
    "_Decimal32",
    "_Decimal64",
    "_Decimal128",
    "__auto_type",
    "_Complex",
    "__complex__",
    "__builtin_va_list",
];

pub fn is_type_keyword(word: &str) -> bool {
    matches!(word, "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" | "_Bool")
        || matches!(word, "__signed" | "__signed__")
        || word.starts_with('_') && EXOTIC_TYPES.contains(&word)
}

pub fn is_typeof(word: &str) -> bool {
    matches!(word, "typeof" | "__typeof" | "__typeof__")
}

pub fn is_asm(word: &str) -> bool {
    matches!(word, "asm" | "__asm" | "__asm__")
}

pub fn is_keyword(word: &str) -> bool {
    let plain = word.strip_prefix("__").map_or(word, |rest| rest.trim_end_matches("__"));
    matches!(plain, "const" | "volatile" | "restrict" | "inline")
        || matches!(word, "typedef" | "extern" | "static" | "auto" | "register" | "_Thread_local" | "__thread")
        || matches!(word, "_Noreturn" | "_Atomic" | "__extension__" | "_Nonnull" | "_Nullable" | "sizeof" | "_Generic")
        || matches!(word, "if" | "else" | "for" | "while" | "do" | "switch" | "return" | "case" | "goto")
        || is_type_keyword(word)
        || is_typeof(word)
}

impl Outline {
    pub fn new(output: &Output) -> Self {
        let mut outline = Self { after: (1..=output.tokens.len()).collect(), ..Self::default() };
        let mut open = Vec::new();
        for (index, token) in output.tokens.iter().enumerate() {
            match &*token.text {
                "(" | "[" | "{" => open.push(index),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|start| outline.after[start] = index + 1),
                _ => {}
            }
        }
        let mut at = 0;
        while at < output.tokens.len() {
            let item = outline.read_item(output, at);
            at = item.tokens().end;
            outline.items.push(item);
        }
        outline
    }

    /// The item that defines a function.
    pub fn definition(&self, name: &str) -> Option<usize> {
        self.names.get(name)?.iter().copied().rfind(|&item| self.items[item].body.is_some())
    }

    /// The items that declare a name in some tokens, or in another such item.
    pub fn reachable(&self, output: &Output, from: impl IntoIterator<Item = Tokens>) -> HashSet<usize> {
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(from));
        while let Some(tokens) = pending.pop() {
            let items = output.tokens[tokens.range()].iter().filter_map(|token| self.names.get(&token.text)).flatten();
            pending.extend(items.filter(|&&item| found.insert(item)).map(|&item| self.items[item].tokens()));
        }
        found
    }

    /// Steps over one token or one bracketed group.
    pub fn after(&self, index: usize) -> usize {
        self.after.get(index).copied().unwrap_or(index + 1)
    }

    /// The index after the attribute or alignment specifier that starts here, if one does.
    pub fn after_attribute(&self, output: &Output, at: usize) -> Option<usize> {
        match output.at(at) {
            "__attribute__" | "__attribute" | "_Alignas" => Some(self.after(at + 1)),
            "[" if output.at(at + 1) == "[" => Some(self.after(at)),
            _ => None,
        }
    }

    pub fn skip_attributes(&self, output: &Output, mut at: usize) -> usize {
        while let Some(next) = self.after_attribute(output, at) {
            at = next;
        }
        at
    }

    fn read_item(&mut self, output: &Output, start: usize) -> Item {
        let item = self.items.len();
        let mut name: Name = "".into();
        let (mut is_typedef, mut has_type, mut named, mut initializer) = (false, false, false, false);
        // Set by the parameter declarations of an old-style definition, whose semicolons do not end the item.
        let mut old_style = false;
        let mut at = start;
        while at < output.tokens.len() {
            at = self.skip_attributes(output, at);
            let word = output.at(at);
            let is_word = output.tokens.get(at).is_some_and(|token| token.kind == Kind::Word);
            let mut next = self.after(at);
            old_style |= named && !initializer && is_word && !is_asm(word) && output.at(at - 1) == ")";
            match word {
                ";" if !old_style => return Item { name, head: Tokens::new(start, next), body: None },
                "{" if !initializer => {
                    return Item { name, head: Tokens::new(start, at), body: Some(Tokens::new(at, next)) };
                }
                "struct" | "union" | "enum" => (next, has_type) = (self.read_tagged(output, at), true),
                _ if old_style => {}
                "=" => initializer = true,
                "," => (named, initializer) = (false, false),
                _ if named => {}
                "(" => next = at + 1,
                "typedef" => is_typedef = true,
                _ if is_asm(word) || word == "_Static_assert" => named = true,
                _ if is_typeof(word) || matches!(word, "_Atomic" | "_BitInt") && output.at(next) == "(" => {
                    (next, has_type) = (self.after(next), true);
                }
                _ if is_type_keyword(word) || !has_type && self.typedefs.contains_key(word) => has_type = true,
                "bool" if !has_type => has_type = true,
                // A type that the compiler has built in.
                _ if word.starts_with('_') && !has_type && !is_keyword(word) && output.at(next) != "(" => {
                    has_type = true
                }
                _ if is_word && !is_keyword(word) => {
                    (name, named) = (output.tokens[at].text.clone(), true);
                    self.names.entry(name.clone()).or_default().push(item);
                    if is_typedef {
                        self.typedefs.entry(name.clone()).or_insert(item);
                    }
                }
                _ => {}
            }
            at = next;
        }
        Item { name, head: Tokens::new(start, output.tokens.len()), body: None }
    }

    /// Indexes the tags and enumerators in a struct, union or enum specifier, and returns its end.
    fn read_tagged(&mut self, output: &Output, keyword: usize) -> usize {
        let item = self.items.len();
        let tag = self.skip_attributes(output, keyword + 1);
        let open = if output.at(tag) == "{" { tag } else { tag + 1 };
        if output.at(open) != "{" {
            return open;
        }
        if open != tag {
            self.tags.insert(output.tokens[tag].text.clone(), item);
        }
        let (mut at, end) = (open + 1, self.after(open));
        while at + 1 < end {
            if output.at(keyword) == "enum" && matches!(output.at(at - 1), "{" | ",") {
                self.names.entry(output.tokens[at].text.clone()).or_default().push(item);
            }
            let nested = matches!(output.at(at), "struct" | "union" | "enum");
            at = if nested { self.read_tagged(output, at) } else { self.after(at) };
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn names_are_found_in_every_kind_of_declaration() {
        let source = b"typedef struct __attribute__((packed)) s { enum { A, B = 2 } e; } T, *P;
            T (*f(int x))[2], g = { 1, 2 }; int old(a, b) int a, b; { return a; } unsigned __int128 w __asm__(\"v\");";
        let outline = Outline::new(&Output::read(source));
        assert_eq!(outline.names.keys().sorted().join(" "), "A B P T f g old w");
        assert_eq!(outline.typedefs.keys().sorted().join(" "), "P T");
        assert_eq!(outline.items.iter().map(|item| item.body.is_some()).collect_vec(), [false, false, true, false]);
    }
}
