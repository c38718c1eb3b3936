//! Finds the system's libisl.

use std::path::Path;
use std::process::Command;

/// gcc itself needs this library, so it is there without any development package.
const RUNTIME: &str = "libisl.so.23";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if pkg_config::Config::new().atleast_version("0.23").probe("isl").is_ok() {
        return;
    }
    let found = Command::new("cc")
        .arg(format!("-print-file-name={RUNTIME}"))
        .output()
        .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_absolute());
    if found {
        println!("cargo::rustc-link-lib=dylib:+verbatim={RUNTIME}");
    } else {
        println!("cargo::error=libisl 0.23 or later is missing: install libisl-dev (Debian) or isl-devel (Fedora)");
    }
}
