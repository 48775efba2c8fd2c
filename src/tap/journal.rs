//! The folder of captures: private files by day, with the oldest deleted first.

use crate::source::file::names_in;
use jiff::civil::Date;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{Read, Result, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// A day goes on in a new file at this share of the cap, so that the cap never takes all of it.
const FILES_IN_CAP: u64 = 8;

#[derive(Clone, Copy)]
pub struct Retention {
    pub days: u16,
    pub bytes: u64,
}

pub struct Journal {
    pub folder: PathBuf,
    pub retention: Retention,
}

/// A file that has a name of ours. No other is ever deleted.
struct Part {
    day: Date,
    number: u32,
    bytes: u64,
}

impl Journal {
    fn path(&self, day: Date, number: u32) -> PathBuf {
        self.folder.join(format!("tap-{day}-{number:04}.jsonl"))
    }

    /// The oldest first.
    fn parts(&self) -> Vec<Part> {
        let part = |name: &String| {
            let (day, number) =
                name.strip_prefix("tap-")?.strip_suffix(".jsonl")?.rsplit_once('-')?;
            let (day, number) = (day.parse().ok()?, number.parse().ok()?);
            Some(Part { day, number, bytes: self.path(day, number).metadata().ok()?.len() })
        };
        let mut parts: Vec<Part> =
            names_in(&self.folder).unwrap_or_default().iter().filter_map(part).collect();
        parts.sort_by_key(|part| (part.day, part.number));
        parts
    }

    /// Deletes what is too old, and then as much as leaves `room` under the cap. Returns the newest file left.
    fn prune(&self, today: Date, room: u64) -> Option<Part> {
        let first_day =
            today.saturating_sub(jiff::Span::new().days(i64::from(self.retention.days) - 1));
        let parts = self.parts();
        let mut total: u64 = parts.iter().map(|part| part.bytes).sum();
        let mut newest = None;
        for part in parts {
            let is_due = part.day < first_day || total + room > self.retention.bytes;
            if is_due && std::fs::remove_file(self.path(part.day, part.number)).is_ok() {
                total -= part.bytes;
            } else {
                newest = Some(part);
            }
        }
        newest
    }

    pub(super) fn append(&self, line: &[u8]) -> Result<()> {
        let today = today();
        if line.len() as u64 > self.retention.bytes {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        let number = match self.prune(today, line.len() as u64).filter(|part| part.day == today) {
            Some(part) if part.bytes < self.retention.bytes / FILES_IN_CAP => part.number,
            Some(part) => part.number.saturating_add(1),
            None => 1,
        };
        let mut file =
            self.open(&self.path(today, number), File::options().read(true).append(true))?;
        let length = file.metadata()?.len();
        if is_torn(&mut file, length)? {
            file.write_all(b"\n")?;
        }
        // Half a line would be reported each time that the file is read.
        file.write_all(line).inspect_err(|_| _ = file.set_len(length))
    }

    fn open(&self, path: &Path, options: &mut OpenOptions) -> Result<File> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
        }
        folder.recursive(true).create(&self.folder)?;
        options.create(true).open(path)
    }

    fn upstream_file(&self, port: u16) -> PathBuf {
        self.folder.join(format!("upstream-{port}.txt"))
    }

    /// Once the config names `tap`, only this file still tells where that port leads.
    pub fn start(&self, port: u16, upstream: &str) -> Result<()> {
        self.prune(today(), 0);
        self.open(&self.upstream_file(port), File::options().write(true).truncate(true))?
            .write_all(upstream.as_bytes())
    }

    pub fn upstream_of(&self, port: u16) -> Option<String> {
        Some(std::fs::read_to_string(self.upstream_file(port)).ok()?.trim().into())
    }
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
