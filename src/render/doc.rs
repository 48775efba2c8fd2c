//! Lines of text with meanings, not colours.

use crate::model::{BlockId, Bound, BudgetKey, Segment, Severity, Switch, TurnPlace};
use crate::rebuild::CallRef;
use crate::text::Text;

/// What a span means; the theme gives it a colour.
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
        match severity {
            Severity::Error => Self::Bad,
            Severity::Warning => Self::Warn,
            Severity::Note => Self::Note,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub words: Text,
    pub tone: Tone,
}

/// What Enter does on a line.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Call {
        at: CallRef,
        block: Option<BlockId>,
    },
    File {
        path: String,
        line: u32,
    },
    Session(String),
    Turn(String),
    Day(String),
    /// By the key of the session that names it.
    Chat(String),
    Place(TurnPlace),
    Causes,
    Switch(Switch),
    Budget(BudgetKey, Bound),
    /// By its place in its report.
    Cause {
        number: usize,
        opens: Option<Box<Link>>,
    },
    /// Without a row, the turn itself.
    Message {
        place: TurnPlace,
        row: Option<i64>,
    },
    WindowEdge,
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
    /// It holds a table's heads, which apply down to the next empty line.
    pub is_head: bool,
    /// Shown in a pane of its own while the line is selected.
    pub beneath: Doc,
}

pub type Doc = Vec<Line>;

/// Text that a presenter has already concealed.
pub fn concealed(text: &str) -> Text {
    Text::own(text.to_owned())
}

pub fn span(tone: Tone, words: impl Into<Text>) -> Span {
    Span { words: words.into(), tone }
}

pub fn line(tone: Tone, words: impl Into<Text>) -> Line {
    Line::default().add(tone, words)
}

/// A line for each line of a text that is already concealed.
pub fn lines(tone: Tone, text: &str) -> Doc {
    text.split('\n').map(|row| line(tone, concealed(row))).collect()
}

impl Line {
    pub fn of(spans: Vec<Span>) -> Self {
        Self { spans, ..Self::default() }
    }

    pub fn add(mut self, tone: Tone, words: impl Into<Text>) -> Self {
        self.spans.push(span(tone, words));
        self
    }

    pub fn add_if(self, applies: bool, tone: Tone, words: impl Into<Text>) -> Self {
        if applies { self.add(tone, words) } else { self }
    }

    pub fn right(mut self, tone: Tone, words: impl Into<Text>) -> Self {
        self.right.push(span(tone, words));
        self
    }

    pub fn gutter(mut self, tone: Tone, words: impl Into<Text>) -> Self {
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
}
