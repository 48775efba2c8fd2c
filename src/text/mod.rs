//! The product's own words, in English and Chinese.
//!
//! A [`Text`] is not yet a string: it holds both languages, and keeps users' data apart from our
//! words. Only the presenter turns it into one, so no message can skip the masking by oversight.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

/// Something to say, in whichever language and under whichever masking it will be shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    /// Holds no user data, and reads the same in both languages.
    Own(Cow<'static, str>),
    /// A user's name, id, path or title.
    Data(Arc<str>),
    Public(Arc<str>),
    /// The start of a user's text, on one line. It is cut only after it is masked.
    Excerpt {
        data: Arc<str>,
        characters: usize,
    },
    /// Each `{name}` stands for the argument of that name.
    Template {
        english: &'static str,
        chinese: &'static str,
        arguments: Arc<[(&'static str, Text)]>,
    },
    Joined {
        items: Arc<[Text]>,
        /// In English and in Chinese.
        separators: [&'static str; 2],
    },
}

impl Default for Text {
    fn default() -> Self {
        Self::own("")
    }
}

impl Text {
    pub fn own(words: impl Into<Cow<'static, str>>) -> Self {
        Self::Own(words.into())
    }

    /// For prose: in Chinese, a comma or a semicolon between the items becomes its own.
    pub fn join(items: impl IntoIterator<Item = impl Arg>, separator: &'static str) -> Self {
        let chinese = match separator {
            ", " => "、",
            "; " => "；",
            other => other,
        };
        Self::joined(items, [separator, chinese])
    }

    /// For a list in a config, which is the same in both languages.
    pub fn join_as_code(
        items: impl IntoIterator<Item = impl Arg>,
        separator: &'static str,
    ) -> Self {
        Self::joined(items, [separator; 2])
    }

    fn joined(items: impl IntoIterator<Item = impl Arg>, separators: [&'static str; 2]) -> Self {
        let items: Arc<[Self]> = items.into_iter().map(|item| item.to_text()).collect();
        // So that a list of one equals its item.
        if let [only] = &*items {
            return only.clone();
        }
        Self::Joined { items, separators }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Own(words) => words.is_empty(),
            Self::Data(data) | Self::Public(data) | Self::Excerpt { data, .. } => data.is_empty(),
            Self::Template { .. } => false,
            Self::Joined { items, .. } => items.is_empty(),
        }
    }
}

impl From<&'static str> for Text {
    fn from(words: &'static str) -> Self {
        Self::own(words)
    }
}

impl From<&Self> for Text {
    fn from(text: &Self) -> Self {
        text.clone()
    }
}

/// A value that can be put into a message.
pub trait Arg {
    fn to_text(&self) -> Text;
}

macro_rules! args {
    ($($kind:ty),+ => |$value:ident| $text:expr) => {
        $(impl Arg for $kind {
            fn to_text(&self) -> Text {
                let $value = self;
                $text
            }
        })+
    };
}

args!(Text => |text| text.clone());
args!(str, String => |data| Text::Data(data[..].into()));
args!(Arc<str> => |data| Text::Data(data.clone()));
args!(Path, PathBuf => |path| Text::Data(path.to_string_lossy().into()));
args!(std::io::Error => |error| match error.raw_os_error() {
    Some(_) => Text::own(error.to_string()),
    None => Text::Data(error.to_string().into()),
});
// Counts get thousands separators; line numbers and row ids do not.
args!(usize, u64 => |count| Text::own(grouped(&count.to_string())));
args!(u32, i64 => |number| Text::own(number.to_string()));

impl<T: Arg + ?Sized> Arg for &T {
    fn to_text(&self) -> Text {
        (**self).to_text()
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

/// A message in English and in Chinese.
macro_rules! tr {
    ($english:literal, $chinese:literal $(, $name:ident = $value:expr)* $(,)?) => {{
        // The compiler checks both templates against the names. `concat!` rules out captures.
        if false {
            _ = format!(concat!($english) $(, $name = "")*);
            _ = format!(concat!($chinese) $(, $name = "")*);
        }
        $crate::text::Text::Template {
            english: $english,
            chinese: $chinese,
            arguments: ::std::sync::Arc::new([$((stringify!($name), $crate::text::Arg::to_text(&$value))),*]),
        }
    }};
}

/// A message that reads the same in both languages.
macro_rules! text {
    ($template:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::text::tr!($template, $template $(, $name = $value)*)
    };
}

pub(crate) use text;
pub(crate) use tr;

/// Words from a table of both languages. They must hold no braces.
pub fn pick(english: &'static str, chinese: &'static str) -> Text {
    Text::Template { english, chinese, arguments: Arc::default() }
}

pub fn by_language(english: Text, chinese: Text) -> Text {
    let arguments = Arc::new([("english", english), ("chinese", chinese)]);
    Text::Template { english: "{english}", chinese: "{chinese}", arguments }
}

/// One value as a message.
pub fn shown(value: impl Arg) -> Text {
    value.to_text()
}

/// A count with the English words that depend on it. Chinese has the same words for any count.
pub fn counted(count: usize, one: &'static str, many: &'static str) -> Text {
    let words = Text::own(if count == 1 { one } else { many });
    let arguments = Arc::new([("count", shown(count)), ("words", words)]);
    Text::Template { english: "{count} {words}", chinese: "{count}", arguments }
}

/// `+1,200`, `-35` or `±0`.
pub fn change(from: usize, to: usize) -> Text {
    let sign = match to.cmp(&from) {
        std::cmp::Ordering::Greater => '+',
        std::cmp::Ordering::Less => '-',
        std::cmp::Ordering::Equal => '±',
    };
    Text::own(format!("{sign}{}", grouped(&to.abs_diff(from).to_string())))
}

pub fn percent(part: usize, whole: usize) -> Text {
    Text::own(format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64))
}

pub fn excerpt(data: &str, characters: usize) -> Text {
    Text::Excerpt { data: data.into(), characters }
}

/// To the nearest of seconds, minutes, hours or days.
pub fn duration(millis: i64) -> Text {
    let rounded = |unit: i64| (millis + unit / 2) / unit;
    match millis {
        ..90_000 => tr!("{n} s", "{n} 秒", n = rounded(1_000)),
        90_000..3_570_000 => tr!("{n} min", "{n} 分钟", n = rounded(60_000)),
        3_570_000..172_800_000 => tr!("{n} h", "{n} 小时", n = rounded(3_600_000)),
        _ => tr!("{n} days", "{n} 天", n = rounded(86_400_000)),
    }
}

/// A name that says nothing about a user, and so stays under `--redact`. Secrets are still masked.
pub fn public(name: &str) -> Text {
    Text::Public(name.into())
}

/// As an error it shows only our own English words, since users' data has not been masked.
impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Own(words) => f.write_str(words),
            Self::Template { english, .. } => f.write_str(english),
            _ => f.write_str("…"),
        }
    }
}

impl std::error::Error for Text {}
