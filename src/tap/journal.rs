//! The captures of a folder: files by day, with the oldest deleted first.

use super::folder;
use super::retention::Retention;
use jiff::civil::Date;
use std::fs::File;
use std::io::{ErrorKind, Read, Result, Seek, SeekFrom, Write};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

/// A day goes on in a new file at this share of the cap, so that the cap never takes all of it.
const FILES_IN_CAP: u64 = 8;

pub struct Journal {
    pub folder: PathBuf,
    pub retention: Retention,
    /// What the folder said when it was last asked.
    remembered: Option<Retention>,
}

/// The limit that a file was deleted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RetentionLimit {
    Days(NonZeroU16),
    Mebibytes(NonZeroU32),
}

pub struct Deletion {
    pub file: String,
    pub limit: RetentionLimit,
}

/// A file that has a name of ours. No other is ever deleted.
struct JournalFile {
    day: Date,
    number: u32,
    bytes: u64,
}

impl Journal {
    /// A limit that is not given is the one that the folder had. Nothing is written yet.
    pub fn new(folder: PathBuf, days: Option<u16>, mebibytes: Option<u32>) -> Self {
        let remembered = Retention::remembered(&folder);
        let earlier = remembered.unwrap_or_else(|| retention_fitting(&folder));
        let retention = Retention {
            days: days.and_then(NonZeroU16::new).or(earlier.days),
            mebibytes: mebibytes.and_then(NonZeroU32::new).unwrap_or(earlier.mebibytes),
        };
        Self { folder, retention, remembered }
    }

    pub fn start(&mut self, deleted: &mut Vec<Deletion>) -> Result<()> {
        let _turn = folder::lock(&self.folder)?;
        // On a full disk, there is room for the limits only after they are applied.
        self.prune(today(), 0, deleted)?;
        self.retention.remember(&self.folder)?;
        self.remembered = Some(self.retention);
        Ok(())
    }

    pub(super) fn append(&mut self, line: &[u8], deleted: &mut Vec<Deletion>) -> Result<()> {
        let _turn = folder::lock(&self.folder)?;
        // Another `tap` may have been given other limits since.
        if let Some(newer) =
            Retention::remembered(&self.folder).filter(|&now| Some(now) != self.remembered)
        {
            self.retention = newer;
            self.remembered = Some(newer);
        }
        if line.len() as u64 > self.retention.bytes() {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let today = today();
        let left = self.prune(today, line.len() as u64, deleted)?;
        let number = match left.last().filter(|part| part.day == today) {
            Some(part) if part.bytes < self.retention.bytes() / FILES_IN_CAP => part.number,
            Some(part) => part.number.saturating_add(1),
            None => 1,
        };
        let mut file = folder::open_to_append(&self.folder, &file_name(today, number))?;
        let length = file.metadata()?.len();
        if is_torn(&mut file, length)? {
            file.write_all(b"\n")?;
        }
        // Half a line would be reported each time that the file is read.
        file.write_all(line).inspect_err(|_| _ = file.set_len(length))
    }

    /// Deletes what is too old, and then as much as leaves `room` under the cap. Returns the rest.
    fn prune(
        &self,
        today: Date,
        room: u64,
        deleted: &mut Vec<Deletion>,
    ) -> Result<Vec<JournalFile>> {
        let parts = parts(&self.folder, today)?;
        let mut total: u64 = parts.iter().map(|part| part.bytes).sum();
        let mut left = Vec::new();
        for part in parts {
            let age = days_between(part.day, today);
            let too_old = self.retention.days.filter(|days| age >= days.get().into());
            let is_too_large = total + room > self.retention.bytes();
            let too_large = is_too_large.then_some(self.retention.mebibytes);
            let file = file_name(part.day, part.number);
            if let Some(limit) =
                too_old.map(RetentionLimit::Days).or(too_large.map(RetentionLimit::Mebibytes))
                && std::fs::remove_file(self.folder.join(&file)).is_ok()
            {
                total -= part.bytes;
                deleted.push(Deletion { file, limit });
            } else {
                left.push(part);
            }
        }
        Ok(left)
    }
}

fn retention_fitting(folder: &Path) -> Retention {
    let today = today();
    // Starting reports a folder that cannot be listed, and then deletes nothing.
    let parts = parts(folder, today).unwrap_or_default();
    let days: Vec<Date> = parts.iter().map(|part| part.day).filter(|&day| day <= today).collect();
    let span =
        days.first().zip(days.last()).map_or(0, |(&first, &last)| days_between(first, last) + 1);
    Retention::fitting(folder, span, parts.iter().map(|part| part.bytes).sum())
}

fn file_name(day: Date, number: u32) -> String {
    format!("tap-{day}-{number:04}.jsonl")
}

/// The oldest first. A wrong clock wrote what is dated in the future, so that is older than today's.
fn parts(folder: &Path, today: Date) -> Result<Vec<JournalFile>> {
    let part = |name: &String| {
        let (day, number) = name.strip_prefix("tap-")?.strip_suffix(".jsonl")?.rsplit_once('-')?;
        let (day, number) = (day.parse().ok()?, number.parse().ok()?);
        let bytes = folder.join(name).metadata().ok()?.len();
        (*name == file_name(day, number)).then_some(JournalFile { day, number, bytes })
    };
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        names.extend(entry?.file_name().into_string());
    }
    let mut parts: Vec<JournalFile> = names.iter().filter_map(part).collect();
    parts.sort_by_key(|part| (part.day == today, part.day, part.number));
    Ok(parts)
}

fn days_between(first: Date, last: Date) -> i64 {
    last.duration_since(first).as_hours() / 24
}

/// In UTC, as Zhin's trace files are.
fn today() -> Date {
    jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date()
}

/// A kill can leave a last line without its end.
fn is_torn(file: &mut File, length: u64) -> Result<bool> {
    let Some(last) = length.checked_sub(1) else { return Ok(false) };
    let mut byte = [0];
    file.seek(SeekFrom::Start(last))?;
    file.read_exact(&mut byte)?;
    Ok(byte != *b"\n")
}
