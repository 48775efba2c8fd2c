//! Reading one file within a limit, and naming what is wrong with its encoding.

use crate::js;
use crate::say::{Text, tr};
use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

pub const MIB: usize = 1 << 20;
pub const CONFIG_LIMIT: usize = MIB;
pub const TEXT_LIMIT: usize = 16 * MIB;

pub fn cannot_read(path: &Path, error: &std::io::Error) -> Text {
    tr!("cannot read {path}: {error}", "无法读取 {path}：{error}", path = path, error = error)
}

/// `None` if there is no such file. A pipe or a device is refused, since reading it may never end.
pub fn open(path: &Path, limit: usize) -> Result<Option<(File, std::fs::Metadata)>, Text> {
    let metadata = match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(|error| cannot_read(path, &error))?,
    };
    if !metadata.is_file() {
        return Err(tr!("{path} is not a regular file", "{path} 不是普通文件", path = path));
    }
    if metadata.len() > limit as u64 {
        return Err(too_large(path, limit));
    }
    Ok(Some((File::open(path).map_err(|error| cannot_read(path, &error))?, metadata)))
}

fn too_large(path: &Path, limit: usize) -> Text {
    tr!(
        "{path} is over the limit of {n} MiB",
        "{path} 超过了 {n} MiB 的上限",
        path = path,
        n = limit / MIB
    )
}

pub fn read_all(reader: impl Read, path: &Path, limit: usize) -> Result<Vec<u8>, Text> {
    let mut bytes = Vec::new();
    reader
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| cannot_read(path, &error))?;
    if bytes.len() > limit { Err(too_large(path, limit)) } else { Ok(bytes) }
}

pub fn read(path: &Path, limit: usize) -> Result<Option<Vec<u8>>, Text> {
    open(path, limit)?.map(|(file, _)| read_all(file, path, limit)).transpose()
}

/// As Node reads a file: UTF-8, with U+FFFD for bad bytes.
pub fn decode(bytes: &[u8]) -> String {
    js::import(&String::from_utf8_lossy(bytes)).into_owned()
}

/// For bytes that are not UTF-8: the encoding that they seem to have, and the first bad line.
pub fn other_encoding(bytes: &[u8]) -> Option<(Text, u32)> {
    let sample = &bytes[..bytes.len().min(256)];
    let has_wide_bom = bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF");
    if has_wide_bom || sample.iter().filter(|&&byte| byte == 0).count() * 16 > sample.len() {
        return Some((Text::own("UTF-16"), 1));
    }
    let valid = std::str::from_utf8(bytes).err()?.valid_up_to();
    let gbk = encoding_rs::GB18030.decode_without_bom_handling_and_without_replacement(bytes);
    let name = gbk.map_or_else(|| tr!("a legacy encoding", "某种旧式编码"), |_| Text::own("GBK"));
    Some((name, 1 + memchr::memchr_iter(b'\n', &bytes[..valid]).count() as u32))
}

pub fn not_utf8(path: &Path, bytes: &[u8]) -> Option<Text> {
    let (encoding, line) = other_encoding(bytes)?;
    Some(tr!(
        "{path}:{line}: saved as {encoding}, not UTF-8; save it again as UTF-8",
        "{path}:{line}：文件编码是 {encoding}，不是 UTF-8；请另存为 UTF-8",
        path = path,
        line = line,
        encoding = encoding
    ))
}

/// A file that the user names for us, not for Zhin. It may be a pipe, or `-` for standard input,
/// and may have a BOM, also that of UTF-16.
pub fn read_named(path: &Path, limit: usize) -> Result<String, Text> {
    let bytes = match path.to_str() {
        Some("-") => read_all(std::io::stdin(), path, limit)?,
        _ => read_all(File::open(path).map_err(|error| cannot_read(path, &error))?, path, limit)?,
    };
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => Ok(encoding.decode(&bytes).0.into_owned()),
        None => not_utf8(path, &bytes)
            .map_or_else(|| Ok(String::from_utf8_lossy(&bytes).into_owned()), Err),
    }
}

pub fn read_named_json(path: &Path, limit: usize) -> Result<serde_json::Value, Text> {
    super::document::parse_json(&read_named(path, limit)?).map_err(|fault| fault.in_file(path))
}

/// The names in a folder, sorted; none if it cannot be listed.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// When the file was last written, in epoch milliseconds.
pub fn saved_at(path: &Path) -> Option<i64> {
    let time = path.metadata().and_then(|metadata| metadata.modified()).ok()?;
    Some(jiff::Timestamp::try_from(time).ok()?.as_millisecond())
}

/// Bytes as text, with U+FFFD for those that are not UTF-8.
pub fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}
