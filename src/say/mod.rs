//! The product's own words, in English and Chinese.
//!
//! Users' data enters a [`Text`] only as an argument of [`tr!`] or [`text!`], where secrets are
//! masked and `--redact` applies. A message therefore cannot leak by oversight.

pub mod privacy;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

static CHINESE: AtomicBool = AtomicBool::new(false);

pub fn set_chinese(chinese: bool) {
    CHINESE.store(chinese, Ordering::Relaxed);
}

pub fn is_chinese() -> bool {
    CHINESE.load(Ordering::Relaxed)
}

pub fn pick(english: &'static str, chinese: &'static str) -> &'static str {
    if is_chinese() { chinese } else { english }
}

/// Words that are safe to show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(String);

impl Text {
    /// For words that hold no user data, or only data that has passed through `privacy`.
    pub fn own(words: impl Into<String>) -> Self {
        Self(words.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(items: impl IntoIterator<Item = impl Arg>, separator: &'static str) -> Self {
        Self(items.into_iter().map(|item| item.shown()).collect::<Vec<_>>().join(separator))
    }

    /// Our own errors are already safe; any other is treated as user data.
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<Self>() {
            Some(text) => text.clone(),
            None => Self(format!("{error:#}").shown()),
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Text {}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl From<Text> for serde_json::Value {
    fn from(text: Text) -> Self {
        text.0.into()
    }
}

impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

/// A value that can be put into a message.
pub trait Arg {
    fn shown(&self) -> String;
}

macro_rules! args {
    ($($kind:ty),+ => |$value:ident| $shown:expr) => {
        $(impl Arg for $kind {
            fn shown(&self) -> String {
                let $value = self;
                $shown
            }
        })+
    };
}

args!(Text => |text| text.0.clone());
args!(str, String, Arc<str> => |data| privacy::conceal(data));
args!(Path, PathBuf => |path| privacy::conceal(&path.to_string_lossy()));
args!(std::io::Error => |error| match error.raw_os_error() {
    Some(_) => error.to_string(),
    None => privacy::conceal(&error.to_string()),
});
// Counts get thousands separators; line numbers and row ids do not.
args!(usize, u64 => |count| grouped(&count.to_string()));
args!(u32, i64 => |number| number.to_string());

impl<T: Arg + ?Sized> Arg for &T {
    fn shown(&self) -> String {
        (**self).shown()
    }
}

fn grouped(digits: &str) -> String {
    let mut out = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// A message that reads the same in both languages. `concat!` rules out implicit captures.
macro_rules! text {
    ($format:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::say::Text::own(format!(concat!($format) $(, $name = $crate::say::Arg::shown(&$value))*))
    };
}

/// A message in English and in Chinese.
macro_rules! tr {
    ($english:literal, $chinese:literal $(, $name:ident = $value:expr)* $(,)?) => {
        if $crate::say::is_chinese() {
            $crate::say::text!($chinese $(, $name = $value)*)
        } else {
            $crate::say::text!($english $(, $name = $value)*)
        }
    };
}

pub(crate) use {text, tr};

/// One value as a message.
pub fn shown(value: impl Arg) -> Text {
    Text(value.shown())
}

/// A count with the English words that depend on it. Chinese has the same words for any count.
pub fn counted(count: usize, one: &'static str, many: &'static str) -> Text {
    match (is_chinese(), count) {
        (true, _) => shown(count),
        (false, 1) => Text(format!("1 {one}")),
        (false, _) => Text(format!("{} {many}", count.shown())),
    }
}

/// `+1,200`, `-35` or `±0`.
pub fn change(from: usize, to: usize) -> Text {
    let sign = match to.cmp(&from) {
        std::cmp::Ordering::Greater => '+',
        std::cmp::Ordering::Less => '-',
        std::cmp::Ordering::Equal => '±',
    };
    Text(format!("{sign}{}", to.abs_diff(from).shown()))
}

pub fn percent(part: usize, whole: usize) -> Text {
    Text(format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64))
}

/// The start of user text, on one line. Secrets are masked before the cut, which could split one.
pub fn excerpt(data: &str, chars: usize) -> Text {
    Text(crate::js::clip_chars(&crate::js::collapse_spaces(&data.shown()), chars))
}
