//! What a capture says of a call's bill, beyond the counts that every record has.

use super::ProviderCount;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The scheme, host and port that `tap` forwarded to. Older captures lack it.
    pub upstream: Option<String>,
    pub path: String,
    pub usage: Option<ReportedUsage>,
}

/// All that a reply says of what it used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedUsage {
    pub count: ProviderCount,
    /// Of the tokens written to the cache, those that it keeps for an hour.
    pub written_for_an_hour: usize,
    /// Of the input, and of the cached input.
    pub audio: usize,
    pub cached_audio: usize,
    pub dollars: Option<f64>,
}

/// A port of `tap`, and where it leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TappedPort {
    pub port: u16,
    pub upstream: url::Url,
    /// It was noted beside the captures that are read, which may thus have gone there.
    pub is_beside_captures: bool,
}
