//! Lays the results out as a table, with a note under it for each failure.

use crate::command::Problem;
use crate::results::{Columns, Entry, Outcome, Results, Summary};
use crate::trace::FastPath;

pub fn render(results: &Results) -> String {
    let mut header = vec!["program".to_owned(), "gcc -O3".to_owned()];
    header.extend(results.all.geomean.peers.keys().cloned());
    let (one_thread, all_threads) = ("uirc-c on 1", &format!("uirc-c on {}", results.threads));
    header.extend(["best peer", one_thread, all_threads, "fast path"].map(str::to_owned));

    let mut lines = vec![header];
    let mut notes = Vec::new();
    for row in &results.programs {
        let mut note = |column: &str, outcome: &Outcome| {
            if let Outcome::Failed(failure) = outcome {
                notes.push(format!("{}, {column}: {}", row.name, failure.detail));
            }
        };
        note("gcc -O3", &row.reference);
        row.columns.peers.iter().for_each(|(peer, entry)| note(peer, &entry.outcome));
        note(one_thread, &row.columns.one_thread.outcome);
        note(all_threads, &row.columns.all_threads.outcome);
        lines.push(line(&row.name, time_cell(&row.reference), &row.columns, entry_cell, path_cell(row.fast_path)));
    }
    if results.programs.len() > 1 {
        lines.extend(results.classes.iter().map(|(class, summary)| summary_line(&format!("{class} geomean"), summary)));
        lines.push(summary_line("geomean", &results.all));
    }

    let width = |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let align = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", width(column)),
        _ => format!("  {cell:>0$}", width(column)),
    };
    let mut text: Vec<String> = lines.iter().map(|cells| cells.iter().enumerate().map(align).collect()).collect();
    text.push("\nSpeed-ups over gcc -O3, for uirc-c by thread count. * marks a result with different bits.".into());
    text.push("Fast path: whether most of the kernel's time was spent in uirc-c's fast code, and the share.".into());
    text.extend(notes);
    text.join("\n")
}

fn line<T>(name: &str, time: String, columns: &Columns<T>, cell: impl Fn(&T) -> String, path: String) -> Vec<String> {
    let mut cells = vec![name.to_owned(), time];
    cells.extend(columns.peers.values().map(&cell));
    cells.extend([speedup_cell(columns.best_peer), cell(&columns.one_thread), cell(&columns.all_threads), path]);
    cells
}

fn summary_line(name: &str, summary: &Summary) -> Vec<String> {
    let path = format!("{} of {}", summary.on_fast_path, summary.count);
    line(name, String::new(), &summary.geomean, |&speedup| speedup_cell(speedup), path)
}

fn path_cell(path: Option<FastPath>) -> String {
    path.map_or("-".into(), |path| format!("{} {:3.0}%", if path.taken { "yes" } else { "no" }, 100.0 * path.share))
}

fn speedup_cell(speedup: f64) -> String {
    format!("{speedup:.2}x")
}

fn time_cell(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Timed(timing) => format!("{:.1} ms", timing.seconds * 1e3),
        Outcome::Failed(failure) => match failure.problem {
            Problem::NoBuild => "no build",
            Problem::Crash => "crash",
            Problem::Hang => "hang",
            Problem::NoResult => "no result",
            Problem::Unstable => "unstable",
        }
        .to_owned(),
    }
}

fn entry_cell(entry: &Entry) -> String {
    match entry.speedup.zip(entry.outcome.timing()) {
        Some((speedup, timing)) => format!("{}{}", if timing.same_bits { "" } else { "*" }, speedup_cell(speedup)),
        None => time_cell(&entry.outcome),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn shows_speedups_geomeans_differences_and_failures() {
        let expected = "\
program            gcc -O3  native   polly  best peer  uirc-c on 1  uirc-c on 2  fast path
fir              8000.0 ms   0.50x   crash      1.00x        2.00x        8.00x   yes  97%
wave             8000.0 ms   2.00x  *4.00x      4.00x        2.00x       *2.00x          -
signal geomean               0.50x   1.00x      1.00x        2.00x        8.00x     1 of 1
stencil geomean              2.00x   4.00x      4.00x        2.00x        2.00x     0 of 1
geomean                      1.00x   2.00x      2.00x        2.00x        4.00x     1 of 2

Speed-ups over gcc -O3, for uirc-c by thread count. * marks a result with different bits.
Fast path: whether most of the kernel's time was spent in uirc-c's fast code, and the share.
fir, polly: signal: 11";
        assert_eq!(super::render(&crate::results::tests::example()), expected);
    }
}
