//! Plain values that the other layers pass around.

mod block;
mod body;
mod config;
mod diagnostic;
mod message;
mod provider;
mod recorded;
mod scene;
mod snapshot;
mod store;

mod usage;
mod weighed;
mod workspace;

pub use block::*;
pub use body::*;
pub use config::*;
pub use diagnostic::*;
pub use message::*;
pub use provider::*;
pub use recorded::*;
pub use scene::*;
pub use snapshot::*;
pub use store::*;

pub use usage::*;
pub use weighed::*;
pub use workspace::*;

/// A string field of a JSON object, if it is a string.
pub fn string_at(value: &serde_json::Value, key: &str) -> Option<String> {
    value[key].as_str().map(str::to_owned)
}

/// The items of a JSON array; nothing for any other value.
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings of a JSON array.
pub fn strings(value: &serde_json::Value) -> Vec<String> {
    items(value).iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()
}

/// A finite JSON number of at least 0, rounded down.
pub fn count(value: &serde_json::Value) -> Option<usize> {
    // The cap keeps sums of absurd figures from overflowing.
    value.as_f64().filter(|n| *n >= 0.0).map(|n| n.min(f64::from(u32::MAX)) as usize)
}

/// Epoch milliseconds, within the range of a JavaScript date.
pub fn millis(value: &serde_json::Value) -> Option<i64> {
    value.as_f64().map(|n| n.clamp(-8.64e15, 8.64e15) as i64)
}

/// A time outside the calendar's range counts as the nearest that is inside.
pub fn local_time(millis: i64, zone: &jiff::tz::TimeZone) -> jiff::civil::DateTime {
    let edge = if millis < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    zone.to_datetime(jiff::Timestamp::from_millisecond(millis).unwrap_or(edge))
}

/// Leaves out the keys that do not apply.
pub fn present(mut object: serde_json::Value) -> serde_json::Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
