//! Writes a result: never over the input, and to a file either whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub enum Output {
    Stdout,
    Path(PathBuf),
}

fn is_same(a: &io::Result<Metadata>, b: &io::Result<Metadata>) -> bool {
    matches!((a, b), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

impl Output {
    pub fn new(path: Option<&Path>, input: &Path) -> Result<Self> {
        let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
        let (output, metadata) = match path.filter(|path| *path != "-").map(|path| (path, fs::metadata(path))) {
            Some((path, metadata)) if !is_same(&metadata, &stdout) => (Self::Path(path.into()), metadata),
            _ => (Self::Stdout, stdout),
        };
        if input.is_file() && is_same(&metadata, &fs::metadata(input)) {
            bail!("refusing to write over the input {}", input.display());
        }
        Ok(output)
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Stdout) && io::stdout().is_terminal()
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Stdout => {
                let mut stdout = io::stdout().lock();
                stdout.write_all(bytes).and_then(|()| stdout.flush()).context("cannot write to standard output")
            }
            Self::Path(path) => write_path(path, bytes).with_context(|| format!("cannot write {}", path.display())),
        }
    }
}

fn write_path(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening shows whether the file may be written, which renaming over it would not ask.
    let existing = match File::options().append(true).open(path) {
        Ok(file) => Some(file),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let metadata = existing.as_ref().map(File::metadata).transpose()?;
    let (folder, target) = follow_links(path)?;
    let is_stream = is_descriptor(&folder) || metadata.as_ref().is_some_and(|metadata| !metadata.is_file());
    if let Some(mut stream) = existing.filter(|_| is_stream) {
        return stream.write_all(bytes);
    }
    let mut scratch =
        tempfile::Builder::new().prefix(".uirc-c").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Some(metadata) = metadata {
        scratch.as_file().set_permissions(metadata.permissions())?;
    }
    scratch.write_all(bytes)?;
    scratch.persist(target)?;
    Ok(())
}

/// Whether the folder's entries stand for open descriptors, as `/dev/stderr` does.
fn is_descriptor(folder: &Path) -> bool {
    folder.starts_with("/proc") || folder.starts_with("/dev/fd")
}

/// The file to which a path leads, which need not exist, and its folder. A cycle of links has failed to open before.
fn follow_links(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let path = Path::new(".").join(path);
    let folder = path.parent().unwrap_or(&path).canonicalize()?;
    match fs::read_link(&path) {
        Ok(next) if !is_descriptor(&folder) => follow_links(&folder.join(next)),
        _ => Ok((folder, path)),
    }
}
