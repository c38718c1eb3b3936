//! C's lexical level: indented lines, identifiers, string literals and comments.

use std::fmt;

/// Lines of C, indented by the braces that they open and close.
#[derive(Default)]
pub struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// Adds one or more lines.
    pub fn line(&mut self, lines: impl AsRef<str>) {
        for line in lines.as_ref().lines().map(str::trim) {
            self.depth -= usize::from(line.starts_with('}'));
            if !line.starts_with('#') {
                self.text.extend(std::iter::repeat_n("    ", self.depth));
            }
            self.text.extend([line, "\n"]);
            self.depth += usize::from(line.ends_with('{'));
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// A definition, followed by a blank line.
pub fn definition(header: &str, body: &str) -> String {
    let mut code = Code::default();
    code.line(format!("{header} {{"));
    code.line(body);
    format!("{code}}}\n\n")
}

/// `name` declared with the type `ty`.
pub fn declaration(ty: &str, name: &str) -> String {
    if ty.ends_with('*') { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

/// A parameter list, without its parentheses.
pub fn parameters(declarations: impl IntoIterator<Item = String>) -> String {
    let list = itertools::join(declarations, ", ");
    if list.is_empty() { "void".into() } else { list }
}

/// The letters and digits of any name, joined by single underscores.
pub fn words(name: &str) -> String {
    itertools::join(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()), "_")
}

/// An expression without the parentheses that enclose all of it.
pub fn bare(expression: &str) -> &str {
    let Some(inner) = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return expression };
    let mut depth = 0;
    let balanced = inner.bytes().all(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth >= 0
    });
    if balanced { inner } else { expression }
}

/// A string literal of these bytes. `?` is escaped because it could start a trigraph.
pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A comment on one line, which no text can end early or nest.
pub fn comment(text: &str) -> String {
    let printable: String = text.chars().map(|c| if c.is_ascii_graphic() { c } else { ' ' }).collect();
    format!("/* {} */", printable.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ? "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_enclosing_parentheses_are_dropped() {
        assert_eq!(bare("((a) + (b))"), "(a) + (b)");
        assert_eq!(bare("(a) + (b)"), "(a) + (b)");
    }

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(comment("a */*/ b\n#c"), "/* a * / * / b #c */");
        assert_eq!(string_literal(b"a\"\\\n\xe91??/"), r#""a\"\\\012\3511\?\?/""#);
    }
}
