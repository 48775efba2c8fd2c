//! Lines of text with meanings, not colours.

use crate::model::{Segment, Severity};
use crate::project::CallRef;
use crate::say::Text;
use crate::zhin::release::Switch;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Heading,
    /// Our annotation, as opposed to sent text.
    Note,
    Link,
    Good,
    Warn,
    Bad,
    Added,
    Removed,
    Key,
    Border,
    Focus,
    Selected,
    Match,
    Token,
    JsonKey,
    JsonString,
    JsonLiteral,
    Segment(Segment),
    /// A bar or gutter. Without colour it is drawn with the segment's letter.
    Fill(Segment),
    /// A word inside a bar.
    Label(Segment),
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        [Self::Bad, Self::Warn, Self::Note][severity as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

/// What Enter does on a line.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Call {
        at: CallRef,
        block: Option<String>,
    },
    File {
        path: String,
        line: u32,
    },
    Session(String),
    Turn(String),
    Day(String),
    Switch(Switch),
    Budget(usize),
    /// An index into the list of keys.
    Command(usize),
    /// Indexes into the request on view.
    Block {
        block: usize,
        mark: Option<usize>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// Repeated on each row when the line wraps.
    pub gutter: Vec<Span>,
    pub spans: Vec<Span>,
    /// Set at the right edge, after a run of `fill`.
    pub right: Vec<Span>,
    pub fill: Option<char>,
    /// Cut at the edge, not wrapped.
    pub clipped: bool,
    pub link: Option<Link>,
}

pub type Doc = Vec<Line>;

/// Words that may be shown: our own, or data that has passed through `privacy`.
pub trait Words {
    fn into_string(self) -> String;
}

impl Words for &'static str {
    fn into_string(self) -> String {
        self.into()
    }
}

impl Words for Text {
    fn into_string(self) -> String {
        self.into()
    }
}

impl Words for &Text {
    fn into_string(self) -> String {
        self.to_string()
    }
}

pub fn span(tone: Tone, words: impl Words) -> Span {
    Span { text: words.into_string(), tone }
}

pub fn line(tone: Tone, words: impl Words) -> Line {
    Line::default().add(tone, words)
}

/// A line for each line of the words.
pub fn lines(tone: Tone, words: &Text) -> impl Iterator<Item = Line> {
    words.as_str().split('\n').map(move |row| line(tone, Text::own(row)))
}

impl Line {
    pub fn of(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }

    pub fn add(mut self, tone: Tone, words: impl Words) -> Self {
        self.spans.push(span(tone, words));
        self
    }

    pub fn right(mut self, tone: Tone, words: impl Words) -> Self {
        self.right.push(span(tone, words));
        self
    }

    pub fn gutter(mut self, tone: Tone, words: impl Words) -> Self {
        self.gutter.push(span(tone, words));
        self
    }

    pub fn indent(self, columns: usize) -> Self {
        self.gutter(Tone::Plain, Text::own(" ".repeat(columns)))
    }

    pub fn clipped(self) -> Self {
        Self { clipped: true, ..self }
    }

    pub fn link(self, link: impl Into<Option<Link>>) -> Self {
        Self { link: link.into(), ..self }
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// Gives byte ranges of [`Self::text`] another tone.
    pub fn paint(&mut self, ranges: impl IntoIterator<Item = (Range<usize>, Tone)>) {
        let mut ranges = ranges.into_iter().peekable();
        if ranges.peek().is_none() {
            return;
        }
        let text = self.text();
        let mut tones: Vec<Tone> = self
            .spans
            .iter()
            .flat_map(|span| std::iter::repeat_n(span.tone, span.text.len()))
            .collect();
        for (range, tone) in ranges {
            tones[range.start.min(text.len())..range.end.min(text.len())].fill(tone);
        }
        self.spans.clear();
        for (at, c) in text.char_indices() {
            match self.spans.last_mut().filter(|last| last.tone == tones[at]) {
                Some(last) => last.text.push(c),
                None => self.spans.push(Span { text: c.into(), tone: tones[at] }),
            }
        }
    }
}
