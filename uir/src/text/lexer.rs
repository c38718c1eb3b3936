//! Tokens, and the quoting of names.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*(#[0-9]+)?", priority = 1)]
    Word,
    #[regex(r#""([^"\\\n]|\\[^\n])*"(#[0-9]+)?"#)]
    Quoted,
    #[regex(r"([0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|inf|nan(:[0-9]+)?)(_[iuf][0-9]+)?", priority = 2)]
    Number,
    #[regex(r#"ld"[^"\n]*""#)]
    LongDouble,
    #[token("true")]
    #[token("false")]
    Truth,
    #[regex(r"@[0-9]+:[0-9]+")]
    Span,
    #[regex(r"[-+*/%&|^~!<>=?:;,(){}\[\]]|<<|>>|<=|>=|==|!=|\.\.")]
    Symbol,
    Unknown,
    End,
}

#[derive(Clone, Copy)]
pub struct Lexeme<'a> {
    pub token: Token,
    pub text: &'a str,
    pub offset: usize,
}

/// All tokens, the last being `End`. Stray characters are tokens too, so that a file of a later version gets as far
/// as the check of its version.
pub fn lex(text: &str) -> Vec<Lexeme<'_>> {
    let lexemes = Token::lexer(text).spanned().map(|(token, range)| Lexeme {
        token: token.unwrap_or(Token::Unknown),
        offset: range.start,
        text: &text[range],
    });
    lexemes.chain([Lexeme { token: Token::End, text: "", offset: text.len() }]).collect()
}

/// A name, and the number that tells it from others of the same text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: String,
    pub copy: u32,
}

impl Name {
    /// Reads a `Word` or `Quoted` token.
    pub fn read(lexeme: Lexeme) -> Option<Self> {
        let (text, copy) = match lexeme.text.rsplit_once('#') {
            Some((text, copy)) if !lexeme.text.ends_with('"') => (text, copy.parse().ok()?),
            _ => (lexeme.text, 1),
        };
        match lexeme.token {
            Token::Word => Some(Self { text: text.into(), copy }),
            Token::Quoted => Some(Self { text: serde_json::from_str(text).ok()?, copy }),
            _ => None,
        }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let first = lex(&self.text)[0];
        if first.token == Token::Word && first.text == self.text && !self.text.contains('#') {
            write!(f, "{}", self.text)?;
        } else {
            write!(f, "{}", serde_json::Value::from(self.text.as_str()))?;
        }
        if self.copy == 1 { Ok(()) } else { write!(f, "#{}", self.copy) }
    }
}
