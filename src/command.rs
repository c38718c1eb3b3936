//! Carries out a command line, and turns whatever goes wrong into one message.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use crate::arguments::{Emit, Format, Job, Request, Task};
use crate::output::Output;
use crate::pipeline::{self, Translation};
use crate::{launcher, report};

pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let result = match Request::parse(args).unwrap_or_else(|error| error.exit()) {
        Request::Launch(words) => return launcher::launch(&words),
        Request::Rebuild(words) => pipeline::on_workers(|| launcher::rebuild(&words)),
        Request::File(job) => pipeline::on_workers(|| run(&job)),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

pub(crate) fn say(message: &str) {
    // With stderr closed there is nobody to tell.
    _ = writeln!(std::io::stderr(), "uirc-c: {}", report::readable(message.as_bytes()));
}

fn run(Job { task, files, options, fast_math }: &Job) -> Result<()> {
    let input = &files.input;
    let output = Output::new(files.output.as_deref(), input)?;
    if input.extension().is_some_and(|extension| extension == "uir") {
        return output.write(&render_uir(input, *task)?);
    }
    let translation = Translation::new(input, options, *fast_math)?;
    translation.failures.iter().for_each(|failure| say(failure));
    output.write(&match task {
        Task::Translate(Emit::C) => translation.to_c(),
        Task::Translate(Emit::Uir) => translation.to_uir().into(),
        Task::Report(Format::Text) => report::text(&translation, output.is_terminal())?,
        Task::Report(Format::Json) => report::json(&translation)?,
    })?;
    if let Task::Translate(_) = task {
        say(&report::summary(&translation));
    }
    // The process is about to end, which frees a million tokens faster.
    std::mem::forget(translation);
    Ok(())
}

fn render_uir(input: &Path, task: Task) -> Result<Vec<u8>> {
    let name = input.display();
    let Task::Translate(emit) = task else { bail!("{name}: a report needs a C file, not UIR") };
    let text = std::fs::read_to_string(input).with_context(|| format!("cannot read {name}"))?;
    let functions = uir::text::parse(&text).map_err(|error| anyhow!("{name}:{error}"))?;
    functions.iter().try_for_each(uir::verify).with_context(|| name.to_string())?;
    match emit {
        Emit::C => pipeline::standalone(&functions).with_context(|| name.to_string()),
        Emit::Uir => Ok(uir::text::print(&functions).into()),
    }
}
