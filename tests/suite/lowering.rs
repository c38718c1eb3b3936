//! Given schedules are lowered as their comments say, and keep their meaning.

use uirc_c::pipeline::{lower, on_workers};

use crate::harness::each_program;
use crate::stages::check_region;

#[test]
fn given_schedules_are_lowered_as_expected() {
    each_program("tests/lowering", |path| on_workers(|| Ok(check_file(path))).map(|count| assert!(count > 0)).unwrap());
}

/// Returns how many comments it checked.
fn check_file(path: &str) -> usize {
    let (text, mut count) = (std::fs::read_to_string(path).unwrap(), 0);
    for (function, comments) in uir::text::parse(&text).unwrap().iter().zip(text.split("\nfunction ")) {
        let place = format!("{path}: {}", function.name);
        assert!(check_region(function, function, &place) >= 4, "{place} is out of bounds for most inputs");
        let lowered = lower(function, |_, _| {}).unwrap().to_string();
        for (key, wanted) in [("// gives: ", true), ("// never: ", false)] {
            for piece in comments.lines().filter_map(|line| line.strip_prefix(key)) {
                assert!(lowered.contains(piece) == wanted, "{place}, `{key}{piece}`:\n{lowered}");
                count += 1;
            }
        }
    }
    count
}
