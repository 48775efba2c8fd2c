//! Unpacking someone else's zip into memory, within limits. Nothing of it reaches the disk.

use super::format::{FORMAT, MANIFEST, Manifest, SIZE_LIMIT, VERSION, unpacked_limit};
use crate::source::error::MIB;
use crate::text::{Text, shown, tr};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use zip::ZipArchive;

const MOST_ENTRIES: usize = 10_000;
const MANIFEST_LIMIT: usize = MIB;
/// Blank lines pack into next to nothing, and each costs time.
const MOST_LINES: usize = 4_000_000;

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// The text of each entry that the manifest lists.
pub struct Entries(pub BTreeMap<String, String>);

pub fn damaged(place: &str, cause: Text) -> Text {
    tr!(
        "the export is damaged: {place}: {cause}",
        "导出文件已损坏：{place}：{cause}",
        place = place,
        cause = cause
    )
}

fn too_large(limit: usize) -> Text {
    tr!(
        "it unpacks to over the limit of {n} MiB; export fewer days or chats",
        "解压后超过了 {n} MiB 的上限；请减少导出的天数或会话",
        n = limit / MIB
    )
}

fn no_export() -> Text {
    tr!(
        "this is no export of zhin-inspect; make one with `zhin-inspect export -o FILE`",
        "这不是 zhin-inspect 的导出文件；请用 `zhin-inspect export -o FILE` 生成"
    )
}

pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Text> {
    serde_json::from_str(text).map_err(|error| damaged(name, shown(error.to_string())))
}

impl Entries {
    pub fn take(&mut self, name: &str, limit: usize) -> Result<String, Text> {
        let text = self.0.remove(name).ok_or_else(|| damaged(name, missing()))?;
        if text.len() > limit {
            return Err(damaged(name, too_large(limit)));
        }
        Ok(text)
    }
}

fn missing() -> Text {
    tr!("it is missing", "缺少这一项")
}

/// Whether an export may be written over this file, which is one itself.
pub fn is_export(file: std::fs::File) -> bool {
    let Ok(mut zip) = ZipArchive::new(file) else { return false };
    let Ok(entry) = zip.by_name(MANIFEST) else { return false };
    serde_json::from_reader(entry.take(MANIFEST_LIMIT as u64))
        .is_ok_and(|manifest: Value| manifest["format"] == FORMAT)
}

pub fn unpack(bytes: &[u8]) -> Result<(Manifest, Entries), Text> {
    if !bytes.starts_with(b"PK") {
        return Err(no_export());
    }
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(|_| {
        tr!(
            "the export is damaged or cut short; copy it again, and with ssh or Docker use no terminal (-T)",
            "导出文件已损坏或不完整；请重新复制，使用 ssh 或 Docker 时不要分配终端（-T）"
        )
    })?;
    if zip.len() > MOST_ENTRIES {
        return Err(tr!("it has over {n} entries", "条目超过 {n} 个", n = MOST_ENTRIES));
    }
    let size = checked_size(&mut zip)?;
    let manifest = manifest(&mut zip)?;
    let limit = unpacked_limit(bytes.len());
    if size > limit as u64 {
        return Err(too_large(limit));
    }
    let mut names = Vec::from_iter(&manifest.entries);
    names.sort();
    names.dedup();
    let read = |name: &String| Ok((name.clone(), text_of(&mut zip.clone(), name, SIZE_LIMIT)?));
    let entries: BTreeMap<String, String> =
        names.into_par_iter().with_max_len(1).map(read).collect::<Result<_, Text>>()?;
    let line_ends = |text: &String| {
        memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).take(MOST_LINES + 1).count()
    };
    if entries.values().map(line_ends).sum::<usize>() > MOST_LINES {
        return Err(tr!("it has over {n} lines", "行数超过 {n}", n = MOST_LINES));
    }
    Ok((manifest, Entries(entries)))
}

/// What the entries declare that they unpack to.
fn checked_size(zip: &mut Zip) -> Result<u64, Text> {
    let mut size: u64 = 0;
    for index in 0..zip.len() {
        let entry =
            zip.by_index_raw(index).map_err(|error| damaged("zip", shown(error.to_string())))?;
        let name = String::from_utf8_lossy(entry.name_raw());
        // We would follow neither, but whoever unpacks the file by hand might.
        if entry.is_symlink() || !stays_inside(&name) {
            return Err(damaged(&name, leads_outside()));
        }
        size = size.saturating_add(entry.size());
    }
    Ok(size)
}

pub fn stays_inside(path: &str) -> bool {
    let has_drive = path.as_bytes().get(1) == Some(&b':');
    !path.starts_with(['/', '\\']) && !has_drive && path.split(['/', '\\']).all(|part| part != "..")
}

pub fn leads_outside() -> Text {
    tr!("it leads outside the export", "它指向导出文件之外")
}

fn manifest(zip: &mut Zip) -> Result<Manifest, Text> {
    if zip.index_for_name(MANIFEST).is_none() {
        return Err(no_export());
    }
    let text = text_of(zip, MANIFEST, MANIFEST_LIMIT)?;
    let head: Value = parse(MANIFEST, &text)?;
    if head["format"] != FORMAT {
        return Err(no_export());
    }
    if let Some(version) = head["version"].as_u64().filter(|&version| version != VERSION) {
        return Err(tr!(
            "the export is of version {version}, and this release reads version {known}; upgrade zhin-inspect",
            "导出文件的格式版本是 {version}，本版本只能读取 {known}；请升级 zhin-inspect",
            version = version,
            known = VERSION
        ));
    }
    parse(MANIFEST, &text)
}

/// An entry is read no further than the size that it declares.
fn text_of(zip: &mut Zip, name: &str, limit: usize) -> Result<String, Text> {
    zip.index_for_name(name).ok_or_else(|| damaged(name, missing()))?;
    let entry = zip.by_name(name).map_err(|error| damaged(name, shown(error.to_string())))?;
    let size = entry.size();
    if size > limit as u64 {
        return Err(damaged(name, too_large(limit)));
    }
    let mut text = String::with_capacity(size as usize + 1);
    entry.take(size + 1).read_to_string(&mut text).map_err(|error| damaged(name, shown(error)))?;
    if text.len() as u64 != size {
        return Err(damaged(name, tr!("its size is not as declared", "大小与声明的不符")));
    }
    Ok(text)
}
