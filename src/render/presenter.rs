//! The one place where words get their language and users' data its mask.

use super::doc::{Line, Span, Tone};
use super::highlight::Highlighter;
use super::row::{Ruler, Run, TextRow, paint};
use crate::js;
use crate::mask::{Found, Masker, Opening};
use crate::model::{REDACTED, Secret};
use crate::text::{Language, Text};
use crate::zhin::history::strip::is_own_context_key;
use crate::zhin::tools::is_built_in;
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Names that Zhin fixes, which say nothing about a user.
const FIXED_NAMES: [&str; 4] = ["SOUL.md", "AGENTS.md", "BOT.md", "TOOLS.md"];

/// Everything that leaves the program passes through one. Its clones number placeholders together.
#[derive(Clone, Default)]
pub struct Presenter {
    pub language: Language,
    pub ruler: Ruler,
    /// Without one, JSON stays plain.
    pub highlighter: Option<Arc<Highlighter>>,
    masker: Arc<Masker>,
    /// Only under `--redact`.
    placeholders: Option<Arc<Placeholders>>,
}

/// Equal data gets equal placeholders. They are numbered, because a hash of a short id can be
/// reversed by trying every id.
#[derive(Default)]
struct Placeholders(Mutex<HashMap<String, usize>>);

impl Placeholders {
    fn of(&self, data: &str) -> String {
        if data.is_empty()
            || FIXED_NAMES.contains(&data)
            || is_built_in(data)
            || is_own_context_key(data)
        {
            return data.into();
        }
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = known.len() + 1;
        format!("[text-{}]", known.entry(data.into()).or_insert(next))
    }
}

impl Presenter {
    pub fn new(language: Language, is_redacting: bool) -> Self {
        Self { language, placeholders: is_redacting.then(Arc::default), ..Self::default() }
    }

    /// From now on these are masked, and no others.
    pub fn set_secrets(&mut self, secrets: &[Secret]) {
        if self.masker.secrets() != secrets {
            self.masker = Arc::new(Masker::new(secrets));
        }
    }

    pub fn is_redacting(&self) -> bool {
        self.placeholders.is_some()
    }

    pub fn say(&self, text: &Text) -> String {
        match text {
            Text::Own(words) => words.to_string(),
            Text::Data(data) => self.data(data),
            Text::Public(name) => Self { placeholders: None, ..self.clone() }.data(name),
            Text::Excerpt { data, characters } => {
                js::clip_chars(&js::collapse_spaces(&self.data(data)), *characters)
            }
            Text::Template { english, chinese, arguments } => match self.language {
                Language::English => self.fill(english, arguments),
                Language::Chinese => self.fill(chinese, arguments),
            },
            Text::Joined { items, separators: [english, chinese] } => {
                let separator = if self.language == Language::Chinese { chinese } else { english };
                items.iter().map(|item| self.say(item)).collect::<Vec<_>>().join(separator)
            }
        }
    }

    fn fill(&self, template: &str, arguments: &[(&str, Text)]) -> String {
        let mut filled = String::new();
        let mut rest = template;
        while let Some(at) = rest.find(['{', '}']) {
            filled += &rest[..at];
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                filled += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let Some((name, after)) = rest[1..].split_once('}') else { break };
            if let Some((_, argument)) = arguments.iter().find(|(known, _)| *known == name) {
                filled += &self.say(argument);
            }
            rest = after;
        }
        filled + rest
    }

    /// A name, id, path or title. A secret shows as its variable, which helps to find a fault.
    pub fn data(&self, data: &str) -> String {
        let label =
            |found: &Found| found.variable.map_or(REDACTED.into(), |name| format!("${{{name}}}"));
        self.conceal(data, Opening::Unknown, label).into_owned()
    }

    /// The text of a request or a file. A secret shows as it does in Zhin's traces.
    pub fn content<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.conceal(text, Opening::Unknown, |_| REDACTED.into())
    }

    /// The same for a text that a cut took away.
    pub fn lost_content<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.conceal(text, Opening::AtCut, |_| REDACTED.into())
    }

    fn conceal<'a>(
        &self,
        text: &'a str,
        opening: Opening,
        label: impl Fn(&Found) -> String,
    ) -> Cow<'a, str> {
        if let Some(placeholders) = &self.placeholders {
            return placeholders.of(text).into();
        }
        let secrets = self.masker.find(text, opening);
        if secrets.is_empty() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in &secrets {
            masked += &text[copied..secret.range.start];
            masked += &label(secret);
            copied = secret.range.end;
        }
        (masked + &text[copied..]).into()
    }

    pub fn row(&self, spans: &[Span]) -> TextRow {
        let mut row: TextRow =
            spans.iter().map(|span| Run { text: self.say(&span.words), tone: span.tone }).collect();
        for run in &mut row {
            self.ruler.fit_drawing(run);
        }
        row
    }

    /// A line's own words, without its gutter and its right edge.
    pub fn plain(&self, line: &Line) -> String {
        line.spans.iter().map(|span| self.say(&span.words)).collect()
    }

    /// One line of JSON, which must be concealed already.
    pub fn json_row(&self, tone: Tone, json: &str) -> TextRow {
        let row = vec![Run { text: json.into(), tone }];
        match &self.highlighter {
            Some(highlighter) => paint(row, highlighter.json(json)),
            None => row,
        }
    }
}

/// What a view is laid out with.
#[derive(Clone, Copy)]
pub struct RenderContext<'a> {
    pub presenter: &'a Presenter,
    pub columns: usize,
}
