use std::ops::Deref;
use std::sync::Arc;

/// Shared text that knows its size under Zhin's token estimate, which the window asks for often.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MeasuredText {
    text: Arc<str>,
    quarters: usize,
    units: usize,
}

impl MeasuredText {
    pub fn tokens(&self) -> usize {
        self.quarters.div_ceil(4)
    }

    pub fn units(&self) -> usize {
        self.units
    }

    pub fn suffixed(&self, suffix: &str) -> Self {
        self.grown([&self.text, suffix].concat(), suffix)
    }

    pub fn prefixed(&self, prefix: &str) -> Self {
        self.grown([prefix, &self.text].concat(), prefix)
    }

    fn grown(&self, text: String, added: &str) -> Self {
        Self {
            text: text.into(),
            quarters: self.quarters + quarter_tokens(added),
            units: self.units + crate::js::units(added),
        }
    }
}

impl<T: AsRef<str>> From<&T> for MeasuredText
where
    T: ?Sized,
{
    fn from(text: &T) -> Self {
        let text = text.as_ref();
        Self { quarters: quarter_tokens(text), units: crate::js::units(text), text: text.into() }
    }
}

impl Deref for MeasuredText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

/// Zhin's estimate: a CJK unit is a token, and any other unit a quarter of one.
pub fn estimate_text(text: &str) -> usize {
    quarter_tokens(text).div_ceil(4)
}

fn quarter_tokens(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.chars()
        .map(|c| match u32::from(c) {
            0..0x3000 => 1,
            0x4E00..=0x9FFF
            | 0x3000..=0x30FF
            | 0xFF00..=0xFFEF
            | 0x3400..=0x4DBF
            | 0xAC00..=0xD7AF
            | 0xF900..=0xFAFF => 4,
            _ if crate::js::lone_surrogate(c).is_some() => 1,
            _ => c.len_utf16(),
        })
        .sum()
}
