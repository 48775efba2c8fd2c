//! Reading fields of JSON that may hold anything.

use crate::js;
use serde_json::Value;

/// A string field of a JSON object, if it is a string.
pub fn string_at(value: &Value, key: &str) -> Option<String> {
    value[key].as_str().map(str::to_owned)
}

/// The items of a JSON array; nothing for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings of a JSON array.
pub fn strings(value: &Value) -> Vec<String> {
    items(value).iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()
}

/// A finite JSON number of at least 0, rounded down.
pub fn count(value: &Value) -> Option<usize> {
    // The cap keeps sums of absurd figures from overflowing.
    value.as_f64().filter(|n| *n >= 0.0).map(|n| n.min(f64::from(u32::MAX)) as usize)
}

/// Epoch milliseconds, within the range of a JavaScript date.
pub fn millis(value: &Value) -> Option<i64> {
    value.as_f64().map(|n| n.clamp(-8.64e15, 8.64e15) as i64)
}

/// A time outside the calendar's range counts as the nearest that is inside.
pub fn local_time(millis: i64, zone: &jiff::tz::TimeZone) -> jiff::civil::DateTime {
    let edge = if millis < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    zone.to_datetime(jiff::Timestamp::from_millisecond(millis).unwrap_or(edge))
}

/// Leaves out the keys that do not apply.
pub fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => number.as_f64().map(js::number),
        _ => None,
    }
}
