//! The command line.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

const EXAMPLES: &str = "\
Examples:
  uirc-c in.c -o out.c && gcc -O3 out.c -lm    translate, then build
  uirc-c -Iinclude -DN=512 in.c -o out.c       give gcc the same -I and -D afterwards
  uirc-c report in.c                           explain the decision for each loop
  uirc-c report in.c --format json -o r.json   the same, for tools
  make CC=\"uirc-c cc gcc\"                      build a whole project
  uirc-c in.c --emit uir -o out.uir            write the scheduled loops as UIR
  uirc-c in.uir -o out.c                       render UIR as standalone C functions

CC names the C compiler that preprocesses the input. The translated program reads
UIR_NUM_THREADS, UIR_ISA, UIR_FORCE and UIR_TRACE.";

const LAUNCHER_EXAMPLES: &str = "\
Examples:
  make CC=\"uirc-c cc gcc\"
  cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=\"uirc-c;cc\"
  uirc-c cc mpicc -O2 solver.c -o solver

UIR_LOG names a file to which the decision for each loop is appended.";

/// Rewrites the loops of a C file to use threads and SIMD, keeping every bit of the results.
#[derive(Parser)]
#[command(name = "uirc-c", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    files: Option<Files>,
    /// What to write
    #[arg(long, value_enum, default_value = "c")]
    emit: Emit,
    /// Allow reordered sums, fused multiply-add and vector math functions, which change the results' last bits
    #[arg(long, global = true)]
    fast_math: bool,
    #[command(flatten)]
    preprocessor: Preprocessor,
}

#[derive(Subcommand)]
enum Command {
    /// Show each loop's dependences and what was decided
    Report {
        #[command(flatten)]
        files: Files,
        /// How to write the report
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
        #[command(flatten)]
        preprocessor: Preprocessor,
    },
    /// Run a C compiler, and speed up the loops that it compiles
    #[command(name = "cc", arg_required_else_help = true, after_help = LAUNCHER_EXAMPLES)]
    Launch(Compilation),
    #[command(name = crate::launcher::REBUILD, hide = true)]
    Rebuild(Compilation),
}

#[derive(Args)]
struct Compilation {
    /// The compiler, and then its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    words: Vec<OsString>,
}

#[derive(Args)]
pub struct Files {
    /// A C file, or a UIR file if its name ends in .uir
    pub input: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    C,
    Uir,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub enum Task {
    Translate(Emit),
    Report(Format),
}

pub enum Request {
    File(Job),
    /// A compiler and its arguments.
    Launch(Vec<OsString>),
    Rebuild(Vec<OsString>),
}

pub struct Job {
    pub task: Task,
    pub files: Files,
    pub options: frontend::Options,
    pub fast_math: bool,
}

impl Request {
    pub fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let args: Vec<_> = args.into_iter().collect();
        let is_compilation = args.get(1).is_some_and(|first| first == "cc" || first == crate::launcher::REBUILD);
        let respelled = args.into_iter().map(|arg| if is_compilation { arg } else { with_two_dashes(arg) });
        let line = CommandLine::try_parse_from(respelled)?;
        let (task, files, Preprocessor(preprocessor_args)) = match (line.command, line.files) {
            (Some(Command::Launch(Compilation { words })), _) => return Ok(Self::Launch(words)),
            (Some(Command::Rebuild(Compilation { words })), _) => return Ok(Self::Rebuild(words)),
            (Some(Command::Report { files, format, preprocessor }), _) => (Task::Report(format), files, preprocessor),
            (None, Some(files)) => (Task::Translate(line.emit), files, line.preprocessor),
            (None, None) => {
                return Err(
                    CommandLine::command().error(clap::error::ErrorKind::MissingRequiredArgument, "no input file")
                );
            }
        };
        Ok(Self::File(Job { task, files, options: frontend::Options { preprocessor_args }, fast_math: line.fast_math }))
    }
}

fn prefixed(prefix: &str, rest: &OsStr) -> OsString {
    [OsStr::new(prefix), rest].into_iter().collect()
}

/// gcc's long options have one dash, and clap's have two.
fn with_two_dashes(arg: OsString) -> OsString {
    match arg.as_bytes().strip_prefix(b"-include") {
        Some(b"") => "--include".into(),
        Some(joined) => prefixed("--include=", OsStr::from_bytes(joined)),
        None if arg.as_bytes().starts_with(b"-std=") => prefixed("-", &arg),
        None => arg,
    }
}

/// The preprocessor's options. They keep their order, on which the meaning of `-DX -UX` depends.
struct Preprocessor(Vec<OsString>);

/// The spelling to which gcc's value is joined, the name of the value, and the help.
const PREPROCESSOR_OPTIONS: [(&str, &str, &str); 5] = [
    ("-I", "DIR", "Search DIR for headers"),
    ("-D", "NAME[=VALUE]", "Define a macro"),
    ("-U", "NAME", "Undefine a macro"),
    ("-include", "FILE", "Read FILE before the input; also spelled -include FILE"),
    ("-std=", "STANDARD", "The dialect of C; also spelled -std=STANDARD"),
];

impl Args for Preprocessor {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(PREPROCESSOR_OPTIONS.map(|(spelling, value, help)| {
            let filled = |value: OsString| if value.is_empty() { Err("it is empty") } else { Ok(value) };
            let arg = Arg::new(spelling).value_name(value).help(help).help_heading("Preprocessor options, as in gcc");
            let arg = arg.action(ArgAction::Append).value_parser(OsStringValueParser::new().try_map(filled));
            let name = spelling.trim_matches(['-', '=']);
            if let Ok(letter) = name.parse::<char>() { arg.short(letter) } else { arg.long(name) }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Preprocessor {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut by_position = BTreeMap::new();
        for (spelling, ..) in PREPROCESSOR_OPTIONS {
            let values = matches.get_many::<OsString>(spelling).into_iter().flatten();
            let positions = matches.indices_of(spelling).into_iter().flatten();
            by_position.extend(positions.zip(values.map(|value| prefixed(spelling, value))));
        }
        Ok(Self(by_position.into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preprocessor_options_keep_their_order() {
        for command in ["uirc-c", "uirc-c report"] {
            let line = format!("{command} -DX=1 -I a -U X in.c -include b.h -std=c99 -o out -D X=2 -includec.h -Id");
            let Ok(Request::File(job)) = Request::parse(line.split(' ').map(OsString::from)) else { panic!("{line}") };
            let args = job.options.preprocessor_args;
            assert_eq!(args, ["-DX=1", "-Ia", "-UX", "-includeb.h", "-std=c99", "-DX=2", "-includec.h", "-Id"]);
        }
    }

    #[test]
    fn a_compilers_arguments_are_not_read() {
        let words = ["gcc", "--help", "--", "-std=c99", "-include", "", "--version", "-o"];
        let request = Request::parse(["uirc-c", "cc"].into_iter().chain(words).map(OsString::from));
        assert!(matches!(request, Ok(Request::Launch(found)) if found == words));
    }
}
