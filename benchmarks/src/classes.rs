//! Reads a program's class from the optional `classes.json` beside it, which lists program names under each class.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn of(program: &Path) -> Result<Option<String>> {
    let table = program.with_file_name("classes.json");
    if !table.exists() {
        return Ok(None);
    }
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let class = || find(&fs::read_to_string(&table)?, &name);
    class().with_context(|| format!("cannot take classes from {}", table.display()))
}

fn find(table: &str, program: &str) -> Result<Option<String>> {
    let mut classes: BTreeMap<String, Vec<String>> = serde_json::from_str(table)?;
    classes.retain(|_, members| members.iter().any(|member| member == program));
    ensure!(classes.len() <= 1, "{program:?} is in more than one class");
    Ok(classes.into_keys().next().map(|class| class.escape_debug().to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_has_at_most_one_class() {
        let table = r#"{"dense": ["a", "b"], "signal": ["b"]}"#;
        assert_eq!(find(table, "a").unwrap().as_deref(), Some("dense"));
        assert_eq!(find(table, "c").unwrap(), None);
        assert_eq!(find(table, "b").unwrap_err().to_string(), "\"b\" is in more than one class");
    }

    #[test]
    fn every_kernel_has_a_class() {
        for kernel in crate::programs_at(Path::new("kernels")).unwrap() {
            assert!(of(&kernel).unwrap().is_some(), "{} is not in classes.json", kernel.display());
        }
    }
}
