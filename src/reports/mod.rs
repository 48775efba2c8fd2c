//! Every question that a command or the TUI can ask. Each has a folder with its fold, its view and its JSON.

pub mod budgets;
pub mod causes;
pub mod chat;
pub mod check;
pub mod diff;
pub mod find;
mod json;
pub mod money;
pub mod overview;
pub mod plan;
pub mod replay;
#[cfg(test)]
mod schema;
pub mod scope;
pub mod screen;
#[cfg(test)]
mod secrecy;
pub mod sessions;
pub mod show;
pub mod story;
pub mod subject;
pub mod summary;
pub mod tap;
pub mod timeline;
pub mod usage;
pub mod verify;
pub mod why;

use crate::measure::Work;
use crate::model::Diagnostic;
use crate::render::doc::Doc;
use crate::render::{Presenter, RenderContext};
use crate::text::{Text, shown};
use anyhow::Result;
use serde_json::Value;

pub trait Question: Send + 'static {
    type Answer: Report;

    fn answer(&self, work: &Work) -> Result<Self::Answer>;
}

/// An answer. It holds users' data unmasked, and its words in both languages.
pub trait Report: Send + Sync + 'static {
    /// Its main part.
    fn lines(&self, context: RenderContext) -> Doc;

    fn json(&self, presenter: &Presenter) -> Value;

    /// What a command prints: the lines, with what the TUI has in its frame or a key away.
    fn printed(&self, context: RenderContext) -> Doc {
        self.lines(context)
    }

    /// What came up while answering, beyond the faults of the bot's own files.
    fn notices(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// A check found a fault, so the command exits with 1.
    fn has_failed(&self) -> bool {
        false
    }
}

/// The one way to an answer.
pub fn ask<Q: Question>(question: &Q, work: &Work) -> Result<Q::Answer> {
    let answer = question.answer(work)?;
    work.scenario.tokenizer.check()?;
    Ok(answer)
}

/// An error in both languages, with users' data still to be masked.
pub fn message_of(error: &anyhow::Error) -> Text {
    if let Some(message) = error.downcast_ref::<Text>() {
        return message.clone();
    }
    if let Some(error) = error.downcast_ref::<std::io::Error>() {
        return shown(error);
    }
    shown(error.to_string())
}
