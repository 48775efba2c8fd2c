//! How long a folder keeps its captures. The folder itself remembers that.

use super::folder;
use crate::source::error::MIB;
use crate::source::file;
use serde::{Deserialize, Serialize};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;

const FILE: &str = "retention.json";
const DEFAULT_DAYS: u16 = 14;
const DEFAULT_MEBIBYTES: u32 = 1_024;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    /// With `None`, nothing is deleted for its age.
    pub days: Option<NonZeroU16>,
    pub mebibytes: NonZeroU32,
}

impl Retention {
    pub(super) fn remembered(folder: &Path) -> Option<Self> {
        let bytes = file::read(&folder.join(FILE), file::CONFIG_LIMIT).ok()??;
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()
    }

    pub(super) fn remember(self, folder: &Path) -> std::io::Result<()> {
        folder::replace(folder, FILE, &serde_json::to_string(&self)?)
    }

    /// For a folder that remembers nothing. Files that span more than the defaults allow were kept
    /// on purpose, and for how long is not known.
    pub(super) fn fitting(folder: &Path, days: i64, bytes: u64) -> Self {
        let was_longer = days > DEFAULT_DAYS.into() || file::may_exist(&folder.join(FILE));
        let multiple = bytes.div_ceil(u64::from(DEFAULT_MEBIBYTES) * MIB as u64);
        let mebibytes = DEFAULT_MEBIBYTES.saturating_mul(multiple.max(1) as u32);
        Self {
            days: NonZeroU16::new(DEFAULT_DAYS).filter(|_| !was_longer),
            mebibytes: NonZeroU32::new(mebibytes).unwrap_or(NonZeroU32::MAX),
        }
    }

    pub(super) fn bytes(self) -> u64 {
        u64::from(self.mebibytes.get()) * MIB as u64
    }
}
