//! The product's own temporary folders, and the built-in sample.

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static CLEAN: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/book-club");
static FAULTY: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/faulty");

/// Only this user can read it, and it is deleted when dropped.
pub fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("zhin-inspect-").tempdir()
}

pub fn unpack_sample(faulty: bool) -> std::io::Result<TempDir> {
    let folder = private_folder()?;
    if faulty { &FAULTY } else { &CLEAN }.extract(folder.path())?;
    Ok(folder)
}
