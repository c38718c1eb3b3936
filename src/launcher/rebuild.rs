//! Runs a command that has succeeded again, with translations in place of the sources that have loops to speed up.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use frontend::Preprocessed;

use super::invocation::Invocation;
use super::{capture, log, suitability};
use crate::command::say;
use crate::pipeline::Translation;

pub fn rebuild(words: &[OsString]) -> Result<()> {
    let invocation = Invocation::new(words);
    if let Some(reason) = suitability::objection_to_options(&invocation.options()) {
        invocation.sources().for_each(|(_, source)| log::left_alone(source, &reason));
        return Ok(());
    }
    let scratch = tempfile::Builder::new().prefix("uirc-c").tempdir().context("cannot make a temporary folder")?;
    let mut replacements = BTreeMap::new();
    for (place, source) in invocation.sources() {
        let Some(text) = translate(&invocation, source, scratch.path())? else { continue };
        // The compiler names its outputs after the file.
        let folder = scratch.path().join(place.to_string());
        let file = folder.join(source.file_name().unwrap_or_default()).with_extension("i");
        fs::create_dir(folder).and_then(|()| fs::write(&file, text)).context("cannot write a temporary file")?;
        replacements.insert(place, file);
    }
    if !replacements.is_empty() {
        capture(&mut invocation.with_replacements(&replacements), &[]).context("cannot compile the translation")?;
    }
    Ok(())
}

/// The preprocessed text of a source with its fast code, if it gets any.
fn translate(invocation: &Invocation, source: &Path, scratch: &Path) -> Result<Option<Vec<u8>>> {
    let printed = capture(&mut invocation.preprocessor(source, true), &["-dD"]).context("cannot preprocess")?;
    let suitable = Preprocessed::new(source, printed)
        .map_err(|error| error.to_string())
        .and_then(|file| suitability::objection_to_file(&file).map_or(Ok(file), Err));
    let Ok(mut file) = suitable.inspect_err(|reason| log::left_alone(source, reason)) else { return Ok(None) };
    // gcc only passes them on to the debugger.
    if file.predefined("__clang__").is_some() {
        file.erase_definitions();
    }
    let is_c89 = file.predefined("__STDC_VERSION__").is_none_or(|version| *version < *"1999");

    let fast_math = file.predefined("__FAST_MATH__").is_some();
    let translation = Translation::of(source, file.into_unit(), fast_math);
    translation.failures.iter().for_each(|failure| say(failure));
    log::loops(&translation);
    if translation.regions.is_empty() {
        return Ok(None);
    }

    let (prelude, text) = translation.to_preprocessed();
    let path = scratch.join("prelude.c");
    fs::write(&path, prelude).context("cannot write a temporary file")?;
    let prelude =
        capture(&mut invocation.preprocessor(&path, false), &["-P"]).context("cannot preprocess fast code")?;
    let prelude = if is_c89 { frontend::without_loop_declarations(&prelude) } else { prelude };
    Ok(Some(with_prelude(&text, &prelude)))
}

/// The first line marker names the source, and gcc's second may name the working directory. They must stay first.
fn with_prelude(text: &[u8], prelude: &[u8]) -> Vec<u8> {
    let mut lines = text.split_inclusive(|&byte| byte == b'\n');
    let source = lines.next().unwrap_or_default();
    let directory = lines.next().filter(|line| line.ends_with(b"//\"\n")).unwrap_or_default();
    let rest = &text[source.len() + directory.len()..];
    [source, directory, b"# 1 \"<uirc-c>\"\n", prelude, b"\n", source, rest].concat()
}
