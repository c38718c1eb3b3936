//! Replaces each `@FILE` of a command line by the words in the file, as gcc does.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// gcc gives up after this many files, which ends a cycle.
const MAX_FILES: usize = 2000;

/// A word stays as it is unless it names a regular file. Reading a pipe would take its contents from the compiler.
pub fn expand(words: &[OsString]) -> Vec<OsString> {
    let (mut pending, mut expanded, mut files) = (Vec::from_iter(words.iter().rev().cloned()), Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        match path.filter(|path| files < MAX_FILES && path.is_file()).and_then(|path| std::fs::read(path).ok()) {
            Some(text) => {
                files += 1;
                pending.extend(split(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// Unlike a shell, gcc knows no comments, and a backslash escapes inside either kind of quotes.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (byte, quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'"' | b'\'', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_group_words() {
        let words = super::split(br#" -DA="b c"  'd\'e' "" f\ g #h"#);
        assert_eq!(words, ["-DA=b c", "d'e", "", "f g", "#h"]);
    }
}
