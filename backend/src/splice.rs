//! Inserts the prelude and the guarded calls into the user's file, of which no byte changes or moves to another line.

use itertools::Itertools;
use uir::Param;
use uir::site::{Macro, MacroState, Position};

use crate::Lowered;
use crate::prelude::Prelude;
use crate::printer::Printer;
use crate::region::member;
use crate::text::{comment, definition, string_literal, words};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The user's file with each region's fast code added. Regions do not nest.
pub fn splice(source: &[u8], file_name: &[u8], regions: &[Lowered]) -> Vec<u8> {
    let file = string_literal(file_name);
    let mut prelude = Prelude::default();
    prelude.may_be_host = mentions(source, "uir_parallel_for");
    let (mut builds, mut reports, mut sites) = (Vec::new(), String::new(), Vec::new());
    for region in regions.iter().sorted_by_key(|region| region.site.start.offset) {
        let stem = stem(&mut prelude, source, region);
        prelude.functions += &format!("{}\n", comment(&format!("Line {}: {}", region.line, region.summary)));
        let mut printer = Printer::new(&mut prelude, &region.function, stem.clone());
        printer.region();
        assert_eq!(printer.error, None, "lowering keeps each mask within one instruction set");
        builds.extend(build_test(&stem, &region.site.macros));
        reports += &format!("uir_v1_report({file}, {}, &{stem}_tally);\n", region.line);
        sites.push((stem, region));
    }

    let mut done = if source.starts_with(BOM) { BOM.len() } else { 0 };
    let mut output = source[..done].to_vec();
    if !regions.is_empty() {
        prelude.functions +=
            &definition("static __attribute__((__destructor__(101))) void uir_v1_report_regions(void)", &reports);
        output.extend(prelude.render(&builds));
    }
    output.extend(format!("#line 1 {file}\n").bytes());
    for (stem, region) in sites {
        let (start, end) = (&region.site.start, &region.site.end);
        output.extend(&source[done..start.offset]);
        output.extend(opening(&stem, region));
        output.extend(resume(source, start));
        output.extend(&source[start.offset..end.offset]);
        output.extend(b" }}");
        output.extend(resume(source, end));
        done = end.offset;
    }
    output.extend(&source[done..]);
    output
}

fn mentions(source: &[u8], name: &str) -> bool {
    source.windows(name.len()).any(|text| text == name.as_bytes())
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
    text.extend(format!(";\n}}\n#else\n#define {stem}_call(...) {count}\n#endif\n").bytes());
    text
}

/// The text before a region, on one line. It leaves two braces open, and is one statement with what follows.
fn opening(stem: &str, region: &Lowered) -> Vec<u8> {
    let site = &region.site;
    let params = || region.function.params.iter().zip(&site.arguments).enumerate();
    let mut text = format!("{{ {} UIR_V1_QUIET ", comment(&format!("uirc-c: {}", region.summary))).into_bytes();
    let mut add = |parts: &[&[u8]]| text.extend(parts.concat());
    let has_macros = !site.macros.is_empty();
    if has_macros {
        add(&[format!("{stem}_call(").as_bytes()]);
    }
    add(&[format!("struct {stem} {stem}_frame = {{").as_bytes()]);
    for (_, (param, argument)) in params() {
        add(&[if matches!(param, Param::Buffer(_)) { b"(void *)(" } else { b"(" }, argument, b"), "]);
    }
    let same = if has_macros { format!("{stem}_same()") } else { "1".into() };
    add(&[format!("0}}; if ({stem}(&{stem}_frame, {same}").as_bytes()]);
    for check in &site.checks {
        add(&[b" && (", check, b")"]);
    }
    add(&[b")) {"]);
    for (position, (_, argument)) in params().filter(|(_, (param, _))| matches!(param, Param::Result(_))) {
        add(&[b" (", argument, format!(") = {stem}_frame.{};", member(stem, position)).as_bytes()]);
    }
    add(&[b" } else", if has_macros { b")" } else { b"" }, b" { UIR_V1_LOUD "]);
    text
}

/// Puts what follows back in its column, on a new line with the old number. That is left out where the place may be
/// in a conditional group: a build that skips the group would count the new lines and ignore the `#line`.
fn resume(source: &[u8], position: &Position) -> Vec<u8> {
    let (before, after) = source.split_at(position.offset);
    if matches!(after.first(), None | Some(b'\n' | b'\r')) || mentions(after, "endif") {
        return Vec::new();
    }
    let line = before.rsplit(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    let blanks = line.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }).collect_vec();
    [format!("\n#line {} ", position.line).as_bytes(), &position.file, b"\n", &blanks].concat()
}
