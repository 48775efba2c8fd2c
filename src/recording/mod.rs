//! Recorded calls: tying captures to turns, and reading one call into its sections.

mod cache;
pub mod capture;
pub mod landmarks;
pub mod link;
mod traced_body;

use crate::model::{Attempt, Block, Body, Format, Known, Origin, RecordedTurn, Writers, strings};
use crate::sdk;
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::catalog::SPECIALIST_LEAD;
use crate::zhin::prompt::section::{
    CAPABILITIES, Kind, RUNTIME, SCENE, Section, block_id, segment_of, title_of,
};
use crate::zhin::prompt::split::{Split, SplitHints, split_ranked};
pub use cache::RecordingCache;
use serde_json::Value;
use std::sync::Arc;
use traced_body::Places;

/// One attempt at a call, parsed and split into its sections.
pub struct Recording {
    pub turn: Arc<RecordedTurn>,
    pub call: usize,
    /// From 1.
    pub attempt: usize,
    pub origin: Origin,
    pub raw: RawBody,
    pub body: Body,
    pub split: Split,
    /// The headings that its trace lists as skipped; `None` if it has no such list.
    pub skipped: Option<Vec<String>>,
    places: Places,
}

/// A request as it was recorded.
#[derive(Clone, Debug)]
pub enum RawBody {
    /// What Zhin gave the SDK, less what it redacted.
    SdkInput(Arc<str>),
    /// The bytes that went to the provider.
    Http { writers: Writers, text: Arc<str> },
}

impl RawBody {
    fn bytes(&self) -> usize {
        let (Self::SdkInput(text) | Self::Http { text, .. }) = self;
        text.len()
    }
}

/// Which attempt at which call; both count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AttemptRef {
    pub call: usize,
    pub attempt: usize,
}

impl Recording {
    /// `own_rules` is that of [`SplitHints`].
    fn read(
        turn: &Arc<RecordedTurn>,
        at: AttemptRef,
        rules: &PromptRules,
        own_rules: &dyn Fn() -> usize,
        neighbour: Option<&Self>,
    ) -> Option<Self> {
        let call = turn.calls.get(at.call.checked_sub(1)?)?;
        let attempt = call.attempts.get(at.attempt.checked_sub(1)?)?;
        let neighbour = neighbour.map(|known| (&known.body, &known.places));
        let (raw, body, places) = read_body(attempt, neighbour)?;
        let budget = turn.context_budget();
        let first_part = if let [first, _] = &body.system[..] { Some(first.len()) } else { None };
        let has_own_prompt = call.is_side_call || turn.is_scheduled;
        let hints = SplitHints {
            budget: if has_own_prompt { &Value::Null } else { &budget },
            asks_for_json: body.asks_for_json || body.output_schema.is_some(),
            own_rules,
            first_part,
        };
        let split = if has_own_prompt { split_ranked } else { rules.split };
        let split = split(&body.system_text(), &hints);
        let capture = attempt.exchange.as_ref().map(|exchange| exchange.place.clone());
        let origin = Origin::Recording { turn_id: turn.id.clone(), call: at.call, capture };
        let mut recording = Self {
            turn: turn.clone(),
            call: at.call,
            attempt: at.attempt,
            origin,
            raw,
            body,
            split,
            skipped: budget.is_object().then(|| strings(&budget["bootstrap_skipped"])),
            places,
        };
        if recording.split.is_guess
            && matches!(recording.format(), Some(Format::Anthropic | Format::Google))
        {
            // The divider before the scene is gone, so the breakpoint is somewhere inside the last section.
            for section in recording.split.sections.iter_mut().filter(|section| section.id == SCENE)
            {
                section.rank.kind = Kind::Appended;
            }
        }
        Some(recording)
    }

    fn is_of(&self, turn: &Arc<RecordedTurn>, at: AttemptRef) -> bool {
        Arc::ptr_eq(&self.turn, turn) && self.call == at.call && self.attempt == at.attempt
    }

    /// Its system prompt is a schedule's or a specialist's, and says nothing of other turns'.
    pub fn is_exceptional(&self) -> bool {
        let has_specialist = |catalogs: &str| catalogs.starts_with(SPECIALIST_LEAD);
        self.turn.is_scheduled || self.section_text(CAPABILITIES).is_some_and(has_specialist)
    }

    pub fn model_id(&self) -> Option<&str> {
        self.turn.calls.get(self.call - 1)?.model.as_deref()
    }

    pub fn section_text(&self, id: &str) -> Option<&str> {
        self.split
            .sections
            .iter()
            .find(|section| section.id == id)
            .map(|section| section.text.as_str())
    }

    /// An item of the `# Runtime` section, such as `Timezone`.
    pub fn runtime_item(&self, name: &str) -> Option<&str> {
        let mut lines = self.section_text(RUNTIME)?.lines();
        lines.find_map(|line| {
            line.strip_prefix(" - ")?
                .strip_prefix(name)?
                .strip_prefix(": ")?
                .split_whitespace()
                .next()
        })
    }

    pub fn format(&self) -> Option<Format> {
        let named = self.runtime_item("Sdk").and_then(Format::parse);
        match self.raw {
            RawBody::SdkInput(_) => named,
            RawBody::Http { writers, .. } => Some(writers.given(named)),
        }
    }

    /// Each section as one block.
    pub fn sections(&self, known: Known) -> impl Iterator<Item = Section> {
        self.split.sections.iter().map(move |found| {
            let block = Block {
                id: block_id(&found.id),
                segment: segment_of(&found.id),
                title: title_of(&found.id, &found.text),
                text: found.text.clone(),
                known,
                origin: self.origin.clone(),
                ..Block::default()
            };
            Section { id: found.id.clone(), rank: found.rank, blocks: vec![block] }
        })
    }
}

fn read_body(
    attempt: &Attempt,
    neighbour: Option<(&Body, &Places)>,
) -> Option<(RawBody, Body, Places)> {
    let Some(exchange) = &attempt.exchange else {
        let json = attempt.body.json()?;
        let (body, places) = traced_body::read(&json, neighbour)?;
        return Some((RawBody::SdkInput(json), body, places));
    };
    let value = attempt.body.value()?;
    let text = value.as_str()?;
    let body = sdk::decode(exchange.writers.likeliest, &crate::js::parse(text).ok()?);
    Some((RawBody::Http { writers: exchange.writers, text: text.into() }, body, Places::default()))
}

/// Reads the bodies of a session's calls in order, and splits none into sections.
#[derive(Default)]
pub struct BodyReader {
    last: Option<(Body, Places)>,
}

impl BodyReader {
    pub fn read(&mut self, attempt: &Attempt) -> Option<&Body> {
        let neighbour = self.last.as_ref().map(|(body, places)| (body, places));
        let (_, body, places) = read_body(attempt, neighbour)?;
        let (body, _) = self.last.insert((body, places));
        Some(body)
    }
}
