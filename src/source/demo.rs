//! The product's own temporary folders, and the built-in sample.

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/book-club");

/// Only this user can read it, and it is deleted when dropped.
pub fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("zhin-inspect-").tempdir()
}

pub fn unpack_sample() -> std::io::Result<TempDir> {
    let folder = private_folder()?;
    SAMPLE.extract(folder.path())?;
    Ok(folder)
}
