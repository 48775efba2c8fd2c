//! Reading one file within a limit, and turning its bytes into text.

use super::error::{FileError, MIB};
use crate::js;
use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::SystemTime;
use tempfile::TempDir;

pub const CONFIG_LIMIT: usize = MIB;
pub const TEXT_LIMIT: usize = 16 * MIB;

/// `None` if there is no such file. A pipe or a device is refused, since reading it may never end.
pub fn open(path: &Path, limit: usize) -> Result<Option<(File, Metadata)>, FileError> {
    let metadata = match path.metadata() {
        Err(error) if is_absent(&error) => {
            return Ok(None);
        }
        other => other.map_err(FileError::unreadable(path))?,
    };
    if !metadata.is_file() {
        return Err(FileError::NotRegular(path.into()));
    }
    if metadata.len() > limit as u64 {
        return Err(FileError::TooLarge { path: path.into(), limit });
    }
    match File::open(path) {
        Ok(file) => Ok(Some((file, metadata))),
        // A writer has just deleted it, as SQLite does its log and an editor the file that it saves.
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(FileError::Unreadable(path.into(), error)),
    }
}

pub fn read_all(reader: impl Read, path: &Path, limit: usize) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(FileError::unreadable(path))?;
    if bytes.len() > limit {
        return Err(FileError::TooLarge { path: path.into(), limit });
    }
    Ok(bytes)
}

pub fn read(path: &Path, limit: usize) -> Result<Option<Vec<u8>>, FileError> {
    let Some((file, _)) = open(path, limit)? else { return Ok(None) };
    read_all(file, path, limit).map(Some)
}

/// Bytes as Node reads them: UTF-8, with U+FFFD for any that are not.
pub fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// A file's text as Zhin holds it.
pub fn decode(bytes: &[u8]) -> String {
    js::import(&utf8(bytes)).into_owned()
}

/// The first line with a byte that no UTF-8 text has.
pub fn first_bad_line(bytes: &[u8]) -> Option<u32> {
    let valid = encoding_rs::Encoding::utf8_valid_up_to(bytes);
    let bad = memchr::memchr(0, &bytes[..valid]).unwrap_or(valid);
    (bad < bytes.len()).then(|| 1 + memchr::memchr_iter(b'\n', &bytes[..bad]).count() as u32)
}

pub fn check_utf8(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    match first_bad_line(bytes) {
        Some(line) => Err(FileError::NotUtf8 { path: path.into(), line }),
        None => Ok(()),
    }
}

/// A file that the user names for us, not for Zhin. It may be a pipe, or `-` for standard input,
/// and may start with a byte order mark.
pub fn read_named(path: &Path, limit: usize) -> Result<String, FileError> {
    let bytes = if path == Path::new("-") {
        read_all(std::io::stdin(), path, limit)?
    } else {
        read_all(File::open(path).map_err(FileError::unreadable(path))?, path, limit)?
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(FileError::NotUtf8 {
            path: path.into(),
            line: first_bad_line(&bytes).unwrap_or(1),
        });
    }
    Ok(text.into_owned())
}

/// The names in a folder, sorted; none if there is no such folder.
pub fn names_in(folder: &Path) -> Result<Vec<String>, FileError> {
    let entries = match folder.read_dir() {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        other => other.map_err(FileError::unreadable(folder))?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let entry = entry.map_err(FileError::unreadable(folder))?;
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// False only if it is known not to exist. What lies in a closed folder may.
pub fn may_exist(path: &Path) -> bool {
    !path.metadata().is_err_and(|error| is_absent(&error))
}

/// What differs after any write to a file, unless that falls in the same tick of its clock.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FileStamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    /// The inode and its time of change, which no program can set back.
    identity: (u64, i64, i64),
}

impl FileStamp {
    /// The file is not opened.
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self::from(&path.metadata().ok()?))
    }
}

impl From<&Metadata> for FileStamp {
    fn from(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = (0, 0, 0);
        Self { length: metadata.len(), modified: metadata.modified().ok(), identity }
    }
}

/// When the file was last written, in epoch milliseconds.
pub fn saved_at(path: &Path) -> Option<i64> {
    let time = path.metadata().and_then(|metadata| metadata.modified()).ok()?;
    Some(jiff::Timestamp::try_from(time).ok()?.as_millisecond())
}

/// Only this user can read it, and it is deleted when dropped.
pub fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("zhin-inspect-").tempdir()
}
