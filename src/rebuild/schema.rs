//! The schema that a call's reply must follow. Only the running bot has it.

use super::Conditions;
use crate::js;
use crate::model::{Area, Block, BlockId, Config, Known, Model, Origin, Segment, count};
use crate::recording::Recording;
use crate::zhin::prompt::section::Kind;
use serde_json::Value;

pub enum OutputSchema {
    Absent,
    Borrowed(Value, Origin),
    /// The provider is only asked for JSON.
    Unsent,
    /// With its size, if a trace gives that.
    Unknown(Option<usize>),
}

impl OutputSchema {
    pub fn of(conditions: &Conditions, config: &Config, traced_sizes: &Value) -> Self {
        let lender = match &conditions.lenders.any {
            Some(lender) if !changes_output_mode(lender, &conditions.model) => lender,
            None if !conditions.release.rules.prompt.has_output_schema
                && !config.has_output_schema =>
            {
                return Self::Absent;
            }
            _ => return Self::Unknown(count(&traced_sizes["segments"]["output_schema"])),
        };
        match lender.body.output_schema.clone() {
            Some(schema) => Self::Borrowed(schema, lender.origin.clone()),
            None if lender.body.asks_for_json => Self::Unsent,
            None => Self::Absent,
        }
    }

    pub fn asks_for_json(&self) -> bool {
        matches!(self, Self::Unsent)
    }

    pub fn value(&self) -> Option<Value> {
        let Self::Borrowed(schema, _) = self else { return None };
        Some(schema.clone())
    }

    pub fn block(&self) -> Option<Block> {
        match self {
            Self::Absent | Self::Unsent => None,
            Self::Borrowed(schema, origin) => {
                Some(schema_block(schema, Known::Borrowed, origin.clone()))
            }
            Self::Unknown(size) => {
                let unknown = Block::unknown(BlockId::SCHEMA, Area::Schema.label(), *size);
                Some(Block { area: Area::Schema, segment: Segment::OutputSchema, ..unknown })
            }
        }
    }
}

pub fn schema_block(schema: &Value, known: Known, origin: Origin) -> Block {
    Block {
        id: BlockId::SCHEMA,
        area: Area::Schema,
        segment: Segment::OutputSchema,
        title: Area::Schema.label(),
        text: js::stringify(schema),
        is_json: true,
        known,
        origin,
        ..Block::default()
    }
}

/// Under another provider family the reply's schema may travel in a form that was never recorded.
fn changes_output_mode(lender: &Recording, model: &Model) -> bool {
    let in_prompt =
        lender.split.sections.iter().any(|section| section.rank.kind == Kind::Instruction);
    let other_family =
        lender.format().zip(model.format).is_some_and(|(then, now)| then.sdk() != now.sdk());
    other_family
        && (in_prompt || lender.body.output_schema.is_some())
        && in_prompt != model.schema_in_prompt()
}
