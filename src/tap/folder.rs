//! Writing in a folder of captures, whose files only this user may read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{Result, Write};
use std::path::Path;

fn create(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(super) fn open_to_append(folder: &Path, name: &str) -> Result<File> {
    create(folder)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(folder.join(name))
}

/// A crash or a full disk leaves the old text, never half of the new.
pub fn replace(folder: &Path, name: &str, text: &str) -> Result<()> {
    create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Several providers' `tap`s share a folder. They take turns while the result is held.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let file = open_to_append(folder, "tap.lock")?;
    // Where the file system has no locks, a call is still better recorded than not.
    _ = file.lock();
    Ok(file)
}
