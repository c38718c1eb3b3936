//! Reads a gcc or clang command line, and derives from it the commands that the launcher runs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::response;

/// Options whose value may be the next word. One that is missing here matters only if its value is a file's name.
const WITH_VALUE: &str = "-o --output -x --language -I -D -U -A -B -L -l -T -u -e -z -F -MF -MT -MQ -MJ -include \
    --include -imacros --imacros -include-pch -iquote -isystem -idirafter -iprefix -iwithprefix -iwithprefixbefore \
    -isysroot -imultilib -ivfsoverlay --sysroot -specs --specs --param -target -arch -mllvm -Xlinker -Xassembler \
    -Xpreprocessor -Xclang -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper --config --serialize-diagnostics \
    --define-macro --undefine-macro --include-directory";

/// Options with which nothing is compiled.
const WITHOUT_CODE: &str = "-E --preprocess -M -MM --dependencies --user-dependencies -fsyntax-only --analyze -### \
    --version --help --target-help -dumpversion -dumpfullversion -dumpmachine -dumpspecs -show -showme --showme";

/// Options that change only what is printed, and how a warning counts.
const COSMETIC: &str = "-P -C -CC -H -v -dD -dI -dM -dN -dU -pedantic-errors --pedantic-errors \
    -fdirectives-only -fdebug-cpp";

enum Argument {
    /// An option with its value. Also any other word that names no file, such as the `gcc` of `ccache gcc`.
    Option(Vec<OsString>),
    /// With the language that `-x` gave it.
    Input(PathBuf, Option<OsString>),
}

pub struct Invocation {
    compiler: OsString,
    arguments: Vec<Argument>,
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

/// The value of an option that has one of these names, whether it is joined or separate.
fn value<'a>(option: &'a [OsString], short: &str, long: &str) -> Option<&'a OsStr> {
    match option {
        [name, value] if name == short || name == long => Some(value),
        [joined] => [short.into(), format!("{long}=")]
            .iter()
            .find_map(|name| joined.as_bytes().strip_prefix(name.as_bytes()))
            .map(OsStr::from_bytes),
        _ => None,
    }
}

/// Whether the first run has done all that an option is for.
fn is_spent(option: &str) -> bool {
    let prefixes = ["-M", "-Wp,-M", "--write-dependencies", "--write-user-dep", "-Werror", "--serialize-diag"];
    is_listed(COSMETIC, option) || prefixes.iter().any(|prefix| option.starts_with(prefix))
}

impl Invocation {
    pub fn new(words: &[OsString]) -> Self {
        let (mut arguments, mut language) = (Vec::new(), None);
        let mut rest = response::expand(&words[1..]).into_iter();
        while let Some(word) = rest.next() {
            let is_option = word.as_bytes().starts_with(b"-") && word != "-";
            if !is_option && (word == "-" || word.as_bytes().starts_with(b"@") || Path::new(&word).exists()) {
                arguments.push(Argument::Input(word.into(), language.clone()));
                continue;
            }
            let separate = is_listed(WITH_VALUE, &word.to_string_lossy()).then(|| rest.next()).flatten();
            let option: Vec<_> = [word].into_iter().chain(separate).collect();
            match value(&option, "-x", "--language") {
                Some(name) => language = (name != "none").then(|| name.into()),
                None => arguments.push(Argument::Option(option)),
            }
        }
        Self { compiler: words[0].clone(), arguments }
    }

    fn option_words(&self) -> impl Iterator<Item = &[OsString]> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Option(words) => Some(&words[..]),
            Argument::Input(..) => None,
        })
    }

    /// The options in order, without their separate values, and with those that `-Xclang` passes on.
    pub fn options(&self) -> Vec<String> {
        let names = self.option_words().filter_map(|words| words.get(usize::from(words[0] == "-Xclang")));
        names.map(|name| name.to_string_lossy().into()).collect()
    }

    /// The C files, each with its place among the arguments.
    pub fn sources(&self) -> impl Iterator<Item = (usize, &Path)> {
        self.arguments.iter().enumerate().filter_map(|(place, argument)| match argument {
            Argument::Input(path, language) if language.as_deref().or(path.extension()) == Some("c".as_ref()) => {
                Some((place, &**path))
            }
            _ => None,
        })
    }

    /// Whether the command turns C into code, and can be run twice: it reads and writes no stream.
    pub fn compiles_c_files(&self) -> bool {
        let is_stream = |path: &Path| path == "-" || path.starts_with("/proc") || path.starts_with("/dev/fd");
        let is_file = |path: &Path| path.is_file() && !is_stream(path) && path.parent() != Some("/dev".as_ref());
        let reads_files = self.arguments.iter().all(|each| !matches!(each, Argument::Input(path, _) if !is_file(path)));
        let output = self.option_words().filter_map(|words| value(words, "-o", "--output")).last().map(Path::new);
        let writes_file = output.is_none_or(|path| is_file(path) || !path.exists() && !is_stream(path));
        let stops_early = |option: &String| is_listed(WITHOUT_CODE, option) || option.starts_with("-print-");
        self.sources().next().is_some() && reads_files && writes_file && !self.options().iter().any(stops_early)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
        command
    }

    /// Preprocesses one file to standard output. The user's macros and forced headers are only for the user's files.
    pub fn preprocessor(&self, file: &Path, is_users: bool) -> Command {
        let is_dropped = |option: &str| {
            let has = |prefixes: &[&str]| prefixes.iter().any(|prefix| option.starts_with(prefix));
            let defines = has(&["-D", "-U", "-include", "-imacros", "--imacros", "--include=", "-Wp,", "-Xpreproc"]);
            is_spent(option)
                || has(&["-o", "--output", "-ftime-trace"])
                || matches!(option, "-c" | "-S")
                || !is_users && (defines || option == "--include")
        };
        let mut command = self.command();
        command.args(self.option_words().filter(|words| !is_dropped(&words[0].to_string_lossy())).flatten());
        // Only the driver knows what it makes of a name that ends in `.c`: g++ takes it for C++.
        let is_named_c = |each: &Argument| matches!(each, Argument::Input(path, Some(_)) if path == file);
        command.args(["-w", "-E"]);
        if !is_users || self.arguments.iter().any(is_named_c) {
            command.args(["-x", "c"]);
        }
        command.arg(file);
        command
    }

    /// The whole command, with preprocessed files in the places of some sources.
    pub fn with_replacements(&self, replacements: &BTreeMap<usize, PathBuf>) -> Command {
        let (mut command, mut current) = (self.command(), OsStr::new("none"));
        for (place, argument) in self.arguments.iter().enumerate() {
            match argument {
                Argument::Option(words) if is_spent(&words[0].to_string_lossy()) => {}
                Argument::Option(words) => _ = command.args(words),
                Argument::Input(path, language) => {
                    let replacement = replacements.get(&place);
                    let language = language.as_deref().filter(|_| replacement.is_none()).unwrap_or("none".as_ref());
                    if std::mem::replace(&mut current, language) != language {
                        command.arg("-x").arg(language);
                    }
                    command.arg(replacement.unwrap_or(path));
                }
            }
        }
        command.arg("-w");
        command
    }
}
