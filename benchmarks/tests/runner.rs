//! Runs the runner with shell scripts in place of uirc-c and Pluto, so that each can be made to misbehave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Writes a translator that passes its `.c` argument through a `sed` script.
fn mock(path: &Path, edit: &str) {
    let script = format!(
        "#!/bin/sh\nwhile [ \"$1\" != -o ]; do case $1 in *.c) source=$1;; esac; shift; done\n\
         sed '{edit}' \"$source\" > \"$2\"\n"
    );
    fs::write(path, script).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Returns the exit code, the one program's JSON row and stderr.
fn measure(uirc_edit: &str, pluto_edit: &str, arguments: &[&str]) -> (i32, Value, String) {
    let tools = tempfile::tempdir().unwrap();
    mock(&tools.path().join("uirc-c"), uirc_edit);
    mock(&tools.path().join("polycc"), pluto_edit);
    let output = Command::new(env!("CARGO_BIN_EXE_uirc-benchmarks"))
        .env("PATH", format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap()))
        .args(["--json", "--rounds=1", "-DQUICK", "--uirc"])
        .arg(tools.path().join("uirc-c"))
        .args(arguments)
        .output()
        .unwrap();
    let results: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    (output.status.code().unwrap(), results["programs"][0].clone(), stderr)
}

const OTHER_BITS: &str = "s/acc = 0.0f/acc = 1.0f/";

#[test]
fn a_peer_may_differ() {
    let (code, row, _) = measure("", OTHER_BITS, &["kernels/fir.c", "--peers=pluto"]);
    assert_eq!(code, 0);
    assert_eq!(row["all_threads"]["same_bits"], true);
    assert!(row["one_thread"]["speedup"].is_f64());
    assert_eq!(row["peers"]["pluto"]["same_bits"], false);
}

#[test]
fn uirc_may_not_differ() {
    let (code, row, stderr) = measure(OTHER_BITS, "s/bench_report()/3/", &["kernels/fir.c", "--peers=pluto"]);
    assert_eq!(code, 1);
    assert_eq!(row["one_thread"]["same_bits"], false);
    assert_eq!(row["peers"]["pluto"]["problem"], "crash");
    assert!(stderr.ends_with("to keep the results of fir\n"), "{stderr}");
}

#[test]
fn the_class_comes_from_the_table_and_the_fast_path_from_a_traced_run() {
    let traced = r#"s/bench_init(.*)/if (getenv("UIR_TRACE")) fputs("uir: a.c:1 fast=1 seconds=999.0\\n", stderr)/"#;
    for (edit, taken) in [(traced, true), ("", false)] {
        let (code, row, _) = measure(edit, "", &["kernels/fir.c", "--no-peers"]);
        assert_eq!((code, &row["class"]), (0, &Value::from("stencil")));
        assert_eq!(row["fast_path"]["taken"], taken);
    }
}

#[test]
fn a_hang_is_ended_and_shown() {
    let hang = r#"s/bench_init(.*)/while (atoi(getenv("UIR_NUM_THREADS")) > 1) {}/"#;
    let (code, row, _) = measure(hang, "", &["kernels/fir.c", "--no-peers", "--threads=2", "--timeout=3"]);
    assert_eq!((code, &row["all_threads"]["problem"]), (1, &Value::from("hang")));
}

#[test]
fn a_folder_without_programs_is_an_error() {
    let (code, _, stderr) = measure("", "", &["src"]);
    assert_eq!((code, stderr.as_str()), (1, "error: cannot take programs from src: it holds no .c file\n"));
}
