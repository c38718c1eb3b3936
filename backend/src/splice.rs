//! Inserts the prelude and the guarded calls into the user's file, of which no byte changes or moves to another line.

use itertools::Itertools;
use uir::Param;
use uir::site::{Jump, Macro, MacroState, Position, Site};

use crate::Lowered;
use crate::prelude::Prelude;
use crate::printer::Printer;
use crate::region::member;
use crate::text::{comment, definition, string_literal, words};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// What the text around the sites is.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Source,
    /// The preprocessor's output, in which no macro is expanded and no `#line` is read.
    Preprocessed,
}

/// The user's file with each region's fast code added.  One may lie in the original text of another.
pub fn splice(source: &[u8], file_name: &[u8], regions: &[Lowered]) -> Vec<u8> {
    let file = string_literal(file_name);
    let (prelude, text) = generate(source, regions, Form::Source, |_| file.clone());
    let (mark, text) = text.split_at(if source.starts_with(BOM) { BOM.len() } else { 0 });
    [mark, &prelude, format!("#line 1 {file}\n").as_bytes(), text].concat()
}

/// The prelude, which has yet to be preprocessed, and the preprocessed `source` with the calls of it.
pub fn splice_preprocessed(source: &[u8], regions: &[Lowered]) -> (Vec<u8>, Vec<u8>) {
    generate(source, regions, Form::Preprocessed, |region| String::from_utf8_lossy(&region.site.start.file).into())
}

/// `file` gives the string literal by which `UIR_TRACE` names a region's file.
fn generate(source: &[u8], regions: &[Lowered], form: Form, file: impl Fn(&Lowered) -> String) -> (Vec<u8>, Vec<u8>) {
    if regions.is_empty() {
        return (Vec::new(), source.into());
    }
    let mut prelude = Prelude::default();
    prelude.may_be_host = mentions(source, "uir_parallel_for");
    prelude.is_portable = regions.iter().all(|region| region.site.in_portable_file);
    let (mut builds, mut reports, mut insertions) = (Vec::new(), String::new(), Vec::new());
    for region in regions.iter().sorted_by_key(|region| region.site.start.offset) {
        let stem = stem(&mut prelude, source, region);
        prelude.functions += &format!("{}\n", comment(&format!("Line {}: {}", region.line, region.summary)));
        let mut printer = Printer::new(&mut prelude, &region.function, stem.clone());
        printer.region(!region.fast_math);
        assert_eq!(printer.error, None, "lowering keeps each mask within one instruction set");
        builds.extend(build_test(&stem, &region.site.macros));
        reports += &format!("uir_v1_report({}, {}, &{stem}_tally);\n", file(region), region.line);

        let Site { start, end, group_ends, .. } = &region.site;
        insertions.push((start.offset, [opening(&stem, region, form), resume(source, start, form)].concat()));
        insertions.push((end.offset, [b" }}".into(), resume(source, end, form)].concat()));
        insertions.extend(group_ends.iter().map(|end| (end.offset, numbering(end.line + 1, &end.file, form))));
    }
    prelude.functions +=
        &definition("static __attribute__((__destructor__(101))) void uir_v1_report_regions(void)", &reports);

    let (mut text, mut done) = (Vec::new(), 0);
    for (offset, inserted) in insertions.into_iter().sorted_by_key(|(offset, _)| *offset) {
        text.extend(&source[std::mem::replace(&mut done, offset)..offset]);
        text.extend(inserted);
    }
    text.extend(&source[done..]);
    (prelude.render(&builds), text)
}

fn mentions(source: &[u8], name: &str) -> bool {
    memchr::memmem::find(source, name.as_bytes()).is_some()
}

/// What the names of a region start with: its function and line, and nothing that the user's file contains.
fn stem(prelude: &mut Prelude, source: &[u8], region: &Lowered) -> String {
    let name = words(&region.function.name);
    let line = format!("_{}", region.line);
    let mut stem = format!("uir_{}{line}", name.strip_suffix(&line).unwrap_or(&name));
    // Not numbered: a second region on the line would be named like a member of the first one's frame.
    while mentions(source, &stem) || prelude.unique(&stem) != stem {
        stem.push('x');
    }
    stem
}

/// Tests the `-D` macros before the user's text can change them. `STEM_same()` tells whether they expand alike.
/// Unless the same ones are defined, the names at the site may not exist, and `STEM_call(...)` drops its argument.
fn build_test(stem: &str, macros: &[Macro]) -> Vec<u8> {
    if macros.is_empty() {
        return Vec::new();
    }
    let defined = macros.iter().map(|Macro { name, state }| {
        format!("{}defined {name}", if *state == MacroState::Undefined { "!" } else { "" })
    });
    let defined = defined.collect_vec().join(" && ");
    let mut text = format!(
        "#if {defined}\n#define {stem}_call(...) __VA_ARGS__\nUIR_V1_INLINE int {stem}_same(void) {{\n    return 1"
    )
    .into_bytes();
    for Macro { state, .. } in macros {
        if let MacroState::Expands { probe, literal } = state {
            text.extend(format!(" &&\n        !__builtin_strcmp(UIR_V1_EXPAND({probe}), ").bytes());
            text.extend(literal);
            text.push(b')');
        }
    }
    let count = format!("uir_v1_leave(&{stem}_tally, uir_v1_enter(), uir_v1_build);");
    // A function, because under OpenMP's `default(none)` the site may name no variable of ours.
    let other = definition(&format!("UIR_V1_INLINE void {stem}_other(void)"), &count);
    text.extend(format!(";\n}}\n#else\n{other}#define {stem}_call(...) {stem}_other();\n#endif\n").bytes());
    text
}

/// The text before a region, on one line. It leaves two braces open, and is one statement with what follows.
fn opening(stem: &str, region: &Lowered, form: Form) -> Vec<u8> {
    let site = &region.site;
    let params = || region.function.params.iter().zip(&site.arguments).enumerate();
    let (quiet, loud) = match form {
        Form::Source => (format!("{} UIR_V1_QUIET ", comment(&format!("uirc-c: {}", region.summary))), "UIR_V1_LOUD "),
        Form::Preprocessed => (String::new(), ""),
    };
    let mut text = format!("{{ {quiet}").into_bytes();
    let mut add = |parts: &[&[u8]]| text.extend(parts.concat());
    let has_macros = !site.macros.is_empty();
    if has_macros {
        add(&[format!("{stem}_call(").as_bytes()]);
    }
    add(&[format!("struct {stem} {stem}_frame = {{").as_bytes()]);
    for (position, (param, argument)) in params() {
        let open: &[u8] = match param {
            Param::Buffer(_) => b"(void *)(",
            _ if site.pointers.contains(&position) => b"uir_v1_get_pointer((void *)",
            _ => b"(",
        };
        add(&[open, if site.fresh.contains(&position) { b"0" } else { argument }, b"), "]);
    }
    let same = if has_macros { format!("{stem}_same()") } else { "1".into() };
    let copy = if site.shared.is_empty() { String::new() } else { format!(", {stem}_before = {stem}_frame") };
    add(&[format!("0}}{copy}; if ({stem}(&{stem}_frame, {same}").as_bytes()]);
    for check in &site.checks {
        add(&[b" && (", check, b")"]);
    }
    add(&[b")) {"]);
    for (position, (_, argument)) in params().filter(|(_, (param, _))| matches!(param, Param::Result(_))) {
        let [old, new] = ["before", "frame"].map(|frame| format!("{stem}_{frame}.{}", member(stem, position)));
        if site.pointers.contains(&position) {
            add(&[b" uir_v1_set_pointer((void *)(", argument, format!("), {new});").as_bytes()]);
            continue;
        } else if site.shared.contains(&position) {
            add(&[format!(" if (__builtin_memcmp(&{old}, &{new}, sizeof {new}))").as_bytes()]);
        }
        add(&[b" (", argument, format!(") = {new};").as_bytes()]);
    }
    for (flag, jump) in &site.jumps {
        let field = |position: usize| format!("{stem}_frame.{}", member(stem, position));
        let jump = match jump {
            Jump::Return(value) => format!("return {}", value.map(field).unwrap_or_default()),
            Jump::Goto(label) => format!("goto {label}"),
        };
        add(&[format!(" if ({}) {jump};", field(*flag)).as_bytes()]);
    }
    add(&[b" } else", if has_macros { b")" } else { b"" }, b" { ", loud.as_bytes()]);
    text
}

/// Puts what follows back in its column, on a new line with the old number. Only a directive needs that. Otherwise it
/// is left out where the place may be in a conditional group: a build that skips the group would count the new lines
/// and ignore the `#line`.
fn resume(source: &[u8], position: &Position, form: Form) -> Vec<u8> {
    let (before, after) = source.split_at(position.offset);
    let is_needed = match after.first() {
        None | Some(b'\n' | b'\r') => false,
        Some(b'#' | b'%') => true,
        _ => form == Form::Source && !mentions(after, "endif"),
    };
    if !is_needed {
        return Vec::new();
    }
    let line = before.rsplit(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    let blanks = line.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }).collect_vec();
    [numbering(position.line, &position.file, form), b"\n".into(), blanks].concat()
}

/// A line break, and the directive that numbers the line after it.
fn numbering(line: u32, file: &[u8], form: Form) -> Vec<u8> {
    let directive = if form == Form::Source { "#line" } else { "#" };
    [format!("\n{directive} {line} ").as_bytes(), file].concat()
}
