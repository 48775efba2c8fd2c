//! A recorded call, parsed and split into its sections.

use super::prompt::section::{Kind, RUNTIME, SCENE, Section, segment_of, title_of};
use super::prompt::split::{Split, split_prompt};
use crate::model::{Block, Body, Format, Known, Origin, TurnTrace};
use serde_json::Value;
use std::sync::{Arc, Mutex, PoisonError};

/// Enough for the calls that one projection borrows from, and their neighbours.
const KEPT_RECORDINGS: usize = 12;

pub struct Recording {
    pub turn: Arc<TurnTrace>,
    pub call: usize,
    pub json: Arc<Value>,
    pub body: Body,
    pub split: Split,
    pub budget: Value,
}

impl Recording {
    fn read(turn: &Arc<TurnTrace>, call: usize, own_rules: impl FnOnce() -> usize) -> Option<Self> {
        let traced = turn.calls.get(call.checked_sub(1)?)?;
        let json = traced.body.as_ref()?.value()?;
        let (body, budget) = (Body::from_json(&json), turn.context_budget());
        let sizes = if traced.is_side_call { &Value::Null } else { &budget };
        let split = split_prompt(&body.system_text(), sizes, own_rules);
        let mut recording =
            Self { turn: turn.clone(), call, json: Arc::new(json), body, split, budget };
        if recording.split.is_guess
            && matches!(recording.format(), Some(Format::Anthropic | Format::Google))
        {
            // The divider before the scene is gone, so the breakpoint is somewhere inside the last section.
            let scene = recording.split.sections.iter_mut().filter(|section| section.id == SCENE);
            scene.for_each(|section| section.rank.0 = Kind::Appended);
        }
        Some(recording)
    }

    pub fn origin(&self) -> Origin {
        Origin::Trace { turn_id: self.turn.id.clone(), call: self.call }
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
        Format::parse(self.runtime_item("Sdk")?)
    }

    /// Each section as one block.
    pub fn sections(&self, known: Known) -> impl Iterator<Item = Section> {
        self.split.sections.iter().map(move |found| {
            let block = Block {
                id: found.id.clone(),
                segment: segment_of(&found.id),
                title: title_of(&found.id, &found.text),
                text: found.text.clone(),
                known,
                origin: self.origin(),
                ..Block::default()
            };
            Section { id: found.id.clone(), rank: found.rank, blocks: vec![block] }
        })
    }
}

/// The recordings used last.
#[derive(Default)]
pub struct Recordings(Mutex<Vec<Arc<Recording>>>);

impl Recordings {
    pub fn get(
        &self,
        turn: &Arc<TurnTrace>,
        call: usize,
        own_rules: impl FnOnce() -> usize,
    ) -> Option<Arc<Recording>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept()
            .extract_if(.., |known| Arc::ptr_eq(&known.turn, turn) && known.call == call)
            .next();
        let recording = known.or_else(|| Recording::read(turn, call, own_rules).map(Arc::new))?;
        let mut kept = kept();
        kept.insert(0, recording.clone());
        kept.truncate(KEPT_RECORDINGS);
        Some(recording)
    }
}
