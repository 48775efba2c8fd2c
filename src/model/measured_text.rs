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
    quarters_by_lead_bytes(text.as_bytes()).unwrap_or_else(|| quarters_by_characters(text))
}

/// The first two bytes of a character nearly always settle its weight, and a loop over pairs of
/// bytes vectorises. `None` if the text has one that they do not settle.
fn quarters_by_lead_bytes(bytes: &[u8]) -> Option<usize> {
    // So that the sum of a run fits in a byte.
    const RUN: usize = 128;
    let Some((last, leads)) = bytes.split_last() else { return Some(0) };
    let mut quarters = usize::from(last.is_ascii());
    for (leads, seconds) in leads.chunks(RUN).zip(bytes[1..].chunks(RUN)) {
        let mut sum = 0_u8;
        let mut is_unsettled = false;
        for (&lead, &second) in leads.iter().zip(seconds) {
            let is_cjk = (0xE4..=0xE9).contains(&lead)
                | ((lead == 0xE3) & (second <= 0x83))
                | ((lead == 0xEF) & (second >= 0xBC));
            is_unsettled |= ((lead >= 0xE3) & !is_cjk & (lead != 0xF0))
                | ((lead == 0xE4) & (second == 0xB7))
                | ((lead == 0xEF) & (second == 0xBF));
            sum += u8::from(lead & 0xC0 != 0x80) + 3 * u8::from(is_cjk) + u8::from(lead == 0xF0);
        }
        if is_unsettled {
            return None;
        }
        quarters += usize::from(sum);
    }
    Some(quarters)
}

fn quarters_by_characters(text: &str) -> usize {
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

#[test]
fn both_ways_of_counting_agree_on_every_character() {
    for character in '\0'..=char::MAX {
        let text = format!("{character}a{character}");
        assert_eq!(quarter_tokens(&text), quarters_by_characters(&text), "{character:?}");
    }
    for long in ["中".repeat(500), "a".repeat(500), "a中🌱".repeat(500)] {
        assert_eq!(quarters_by_lead_bytes(long.as_bytes()), Some(quarters_by_characters(&long)));
    }
}
