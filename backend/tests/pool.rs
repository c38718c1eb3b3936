//! Builds the C programs in `pool/` with the default thread pool at their top, and runs them.
//! Each program says what it checks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pool");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// Builds `pool/NAME.c`. Tests run side by side, so each set of flags gets its own file.
fn build(name: &str, flags: &[&str]) -> PathBuf {
    let variant: String = flags.concat().chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    let binary = scratch(&format!("{name}-{variant}"));
    let mut gcc = Command::new("gcc");
    gcc.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pool"));
    gcc.args(["-O2", "-D_GNU_SOURCE", "-include", "../../runtime/pool.c", &format!("{name}.c")]);
    stdout_of(gcc.args(flags).arg("-o").arg(&binary));
    binary
}

fn on_threads(binary: &Path, threads: u32) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().env("UIR_NUM_THREADS", threads.to_string());
    command
}

fn passes(name: &str, flags: &[&str], thread_counts: &[u32]) {
    let binary = build(name, flags);
    for &threads in thread_counts {
        stdout_of(&mut on_threads(&binary, threads));
    }
}

#[test]
fn each_index_runs_once() {
    passes("indexes", &[], &[1, 2, 7, 33]);
}

#[test]
fn a_region_keeps_the_faster_code() {
    passes("trials", &[], &[1]);
}

#[test]
fn thread_sanitizer_finds_no_race() {
    // With the widest address randomisation, older sanitizer runtimes cannot start at all.
    let starts = on_threads(&build("quota", &["-fsanitize=thread"]), 1).args(["", ""]).output().unwrap();
    if starts.status.success() {
        passes("indexes", &["-fsanitize=thread"], &[2, 7]);
    } else {
        eprintln!("skipped: ThreadSanitizer does not run on this machine");
    }
}

#[test]
fn even_work_stays_put_and_uneven_work_moves() {
    passes("balance", &[], &[2]);
}

#[test]
fn workers_come_and_go_unnoticed() {
    assert_eq!(stdout_of(&mut on_threads(&build("workers", &[]), 7)), "done\n");
}

#[test]
fn survives_fork() {
    passes("fork", &[], &[2, 7]);
}

#[test]
fn survives_failing_thread_creation() {
    passes("no_threads", &[], &[7]);
}

#[test]
fn outputs_linked_together_share_one_pool() {
    passes("linked", &["library.c", "-flto"], &[3]);
}

#[test]
fn survives_dlclose() {
    let library = build("library", &["-shared", "-fPIC"]);
    stdout_of(on_threads(&build("unload", &[]), 7).arg(library));
}

#[test]
fn uses_openmp_threads() {
    for name in ["openmp", "indexes", "fork"] {
        passes(name, &["-fopenmp"], &[3]);
    }
}

#[test]
fn thresholds_follow_the_workers() {
    passes("thresholds", &[], &[2]);
}

#[test]
fn settings_come_from_the_environment() {
    let binary = build("settings", &[]);
    let with = |variables: &[(&str, &str)]| stdout_of(Command::new(&binary).env_clear().envs(variables.to_vec()));
    let (one, five) = ("threads=1 force=0 trace=0 forks=00", "threads=5 force=0 trace=0 forks=01");
    assert_eq!(with(&[]), one);
    assert_eq!(with(&[("UIR_NUM_THREADS", "5"), ("CLEAR", "1")]), one);
    assert_eq!(with(&[("UIR_NUM_THREADS", " 5 "), ("OMP_NUM_THREADS", "3")]), five);
    assert_eq!(with(&[("UIR_FORCE", "1"), ("UIR_TRACE", "1")]), "threads=1 force=1 trace=1 forks=11");
    assert_eq!(with(&[("UIR_FORCE", "0"), ("UIR_TRACE", "10")]), one);
    for junk in ["", "0", "-3", "many", "4x", "18446744073709551620", "1025"] {
        assert_eq!(with(&[("UIR_NUM_THREADS", junk), ("OMP_NUM_THREADS", "5,2")]), five, "{junk}");
    }
    for (isa, cap) in [("baseline", "0"), ("avx2", "1"), ("avx512", "2"), ("mmx", "2")] {
        stdout_of(on_threads(&binary, 1).env("UIR_ISA", isa).arg(cap));
    }
}

#[test]
fn the_tightest_cgroup_quota_caps_the_threads() {
    let mount = scratch("cgroup");
    for (file, text) in [
        ("jobs/cpu.max", "250000 100000\n"),
        ("jobs/free/cpu.max", "max 100000\n"),
        ("jobs/tight/cpu.max", "5000 100000\n"),
        ("cpu/cpu.cfs_quota_us", "400000\n"),
        ("cpu/cpu.cfs_period_us", "50000\n"),
        ("cpu/free/cpu.cfs_quota_us", "-1\n"),
    ] {
        let path = mount.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let binary = build("quota", &[]);
    for (membership, cpus) in [
        ("", "64"),
        ("0::/\n", "64"),
        ("0::/jobs/free\n", "3"),
        ("0::/jobs/tight\n", "1"),
        ("3:cpuset:/jobs\n2:cpuacct:/jobs\n", "64"),
        ("2:cpuacct,cpu:/free\n0::/\n", "8"),
        ("1:cpu,cpuacct:/hidden/by/a/container\n", "8"),
        (&format!("0::/{}", "x".repeat(5000)), "64"),
    ] {
        let file = mount.join("membership");
        fs::write(&file, membership).unwrap();
        assert_eq!(stdout_of(Command::new(&binary).arg(file).arg(&mount)), cpus, "{membership}");
    }
}

#[test]
fn the_ranks_of_a_node_share_its_cpus() {
    let binary = build("ranks", &[]);
    let threads = |variables: &[(&str, &str)]| stdout_of(Command::new(&binary).env_clear().envs(variables.to_vec()));
    for name in ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"] {
        assert_eq!(threads(&[(name, "1024")]), "1");
        assert_eq!(threads(&[(name, "1024"), ("OMP_NUM_THREADS", "3")]), "3");
        for alone in ["1", "0", "many", "99999999999"] {
            assert_eq!(threads(&[(name, alone)]), threads(&[]), "{alone}");
        }
    }
}

#[test]
fn coexists_with_the_users_names_macros_and_warnings() {
    let macros = ["N", "n", "i", "SIZE", "min", "count", "size", "body", "index", "weak", "cold"];
    let macros = macros.map(|name| format!("-D{name}=1"));
    let mut flags = vec!["-std=c99", "-O3", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"];
    flags.extend(macros.iter().map(String::as_str));
    passes("user_names", &flags, &[3]);
}
