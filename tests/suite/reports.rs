//! What reports say and how they look.

use serde_json::json;

use crate::harness::{Sandbox, text};

const SOURCE: &str = include_str!("../fixtures/report.c");

fn report(source: &[u8], format: &str) -> String {
    let output = Sandbox::with("in.c", source).uirc(&["report", "in.c", "--format", format]);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn json() {
    insta::assert_snapshot!(report(SOURCE.as_bytes(), "json"));
}

#[test]
fn annotated_source() {
    insta::assert_snapshot!(report(SOURCE.as_bytes(), "text"));
}

#[test]
fn vectors_count_the_loops_outside_a_region() {
    let loops = Sandbox::with("in.c", SOURCE).report(&["in.c"]);
    let expected = json!([{
        "kind": "flow", "array": "a", "source": {"line": 7, "text": "a[i][j]"},
        "sink": {"line": 7, "text": "a[i][j - 1]"}, "direction": ["=", "<"], "distance": [0, 1],
    }]);
    assert_eq!(loops[1]["dependences"], expected);
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    for format in ["text", "json"] {
        assert_eq!(report(windows.as_bytes(), format), report(SOURCE.as_bytes(), format));
    }
}

#[test]
fn latin1_and_escape_bytes_move_no_underline() {
    let with_comment = |comment: &[u8]| {
        let (before, after) = SOURCE.split_once("0.5 * ").unwrap();
        report(&[before.as_bytes(), b"0.5 * /*", comment, b"*/", after.as_bytes()].concat(), "text")
    };
    assert_eq!(with_comment(b"\xe9\x1b\xfc").replace('\u{fffd}', "~"), with_comment(b"~~~"));
}

#[test]
fn a_file_without_loops_is_copied_and_has_an_empty_report() {
    let sandbox = Sandbox::with("in.c", "int x;\n");
    assert_eq!(text(&sandbox.uirc(&["report", "in.c"]).stdout), "in.c has no loops\n");
    assert!(sandbox.report(&["in.c"]).is_empty());
    assert!(text(&sandbox.uirc(&["in.c"]).stdout).ends_with("int x;\n"));
}
