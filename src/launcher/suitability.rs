//! Tells the builds in which a file is better left as it is, from the options and from the compiler's own macros.

use frontend::Preprocessed;

/// Each reason with the options that it holds for. A `*` stands for any ending.
const UNSUITABLE: &[(&str, &[&str])] = &[
    (
        "is meant to observe the loops as they are written",
        &["-fsanitize=*", "--coverage", "-fprofile-arcs", "-fprofile-*generate*", "-finstrument-functions*"],
    ),
    ("uses a profile of the loops as they are written", &["-fprofile-*use*", "-fbranch-probabilities"]),
    (
        "changes the meaning of C",
        &[
            "-fwrapv*",
            "-ftrapv",
            "-fno-strict-overflow",
            "-fshort-enums",
            "-fshort-wchar",
            "-fpack-struct*",
            "-fsso-struct=*",
            "-fsingle-precision-constant",
            "-fexec-charset=*",
            "-fnon-call-exceptions",
            "-mlong-double-128",
            "-fno-builtin",
        ],
    ),
    (
        "rules out the C library, registers or instructions that fast code needs",
        &["-ffreestanding", "-nostdlib", "-nodefaultlibs", "-nolibc", "-mgeneral-regs-only", "-mabi=ms", "-masm=intel"],
    ),
    ("needs the source itself", &["-include-pch", "-fmodules", "-traditional*", "-fpreprocessed", "-finput-charset=*"]),
];

fn matches(pattern: &str, option: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == option,
        Some((start, rest)) => option.strip_prefix(start).is_some_and(|tail| tail.contains(rest.trim_end_matches('*'))),
    }
}

/// Why these options rule translation out.
pub fn objection_to_options(options: &[String]) -> Option<String> {
    let level = options.iter().rfind(|option| option.starts_with("-O"));
    if let Some(level) = level.filter(|level| matches!(level.as_str(), "-O0" | "-Og" | "-Os" | "-Oz")) {
        return Some(format!("`{level}` asks for something other than speed"));
    }
    let is_utf8 = |option: &&String| option.to_lowercase().replace('-', "").ends_with("charset=utf8");
    options.iter().filter(|option| !is_utf8(option)).find_map(|option| {
        let name = option.strip_prefix("-fno-builtin-").unwrap_or_default();
        let is_libm = [name, name.strip_suffix(['f', 'l']).unwrap_or(name)].map(uir::math::routine) != [None; 2];
        let wanted = if is_libm { "-fno-builtin" } else { option };
        let (reason, _) = UNSUITABLE.iter().find(|(_, patterns)| patterns.iter().any(|each| matches(each, wanted)))?;
        Some(format!("`{option}` {reason}"))
    })
}

/// Why the compiler, as it is set up for this file, rules translation out.
pub fn objection_to_file(file: &Preprocessed) -> Option<String> {
    let has = |name| file.predefined(name).is_some();
    let has_vectors = has("__x86_64__") && has("__SSE2_MATH__") || has("__AARCH64EL__") && has("__ARM_NEON");
    if has("__cplusplus") {
        Some("it is compiled as C++".into())
    } else if !has("__GNUC__") || has("__NVCOMPILER") || has("__INTEL_COMPILER") {
        Some("the compiler is neither gcc nor clang".into())
    } else if !(has("__linux__") && has("__LP64__") && has_vectors) {
        Some("the target is not 64-bit Linux with SSE2 or NEON arithmetic".into())
    } else {
        let name = file.macro_in_pragma().filter(|_| has("__clang__"))?;
        Some(format!("clang would not expand `{name}` in a pragma of preprocessed text"))
    }
}
