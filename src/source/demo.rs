//! The built-in samples.

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static CLEAN: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/book-club");
static FAULTY: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/faulty");

pub fn unpack_sample(faulty: bool) -> std::io::Result<TempDir> {
    let folder = super::file::private_folder()?;
    if faulty { &FAULTY } else { &CLEAN }.extract(folder.path())?;
    Ok(folder)
}
