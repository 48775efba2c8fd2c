//! Findings about the skill catalog and the output schema.

use super::Edit;
use super::case::JudgedTurn;
use super::remedy::{Advice, Remedy};
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Block, BlockId, MarkKind, Segment};
use crate::text::{shown, tr};
use crate::zhin::prompt::catalog::first_sentence;
use serde_json::Value;

const LONG_TRIGGER: usize = 30;
const SHORT_TRIGGER_UNITS: usize = 20;
const SMALLEST_SCHEMA_SAVING: usize = 100;

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    let mut advice = Vec::from_iter(long_schema(case));
    if case.rules.prompt.catalog.clips_triggers {
        advice.extend(case.last.blocks.iter().filter_map(|block| long_trigger(case, block)));
    }
    advice
}

fn long_trigger(case: &JudgedTurn, block: &Block) -> Option<Advice> {
    let BlockId::Skill(name) = &block.id else { return None };
    let tokenizer = &case.inspector.tokenizer;
    let sentence = first_sentence(block.text.split_once(": ")?.1);
    if tokenizer.count(&sentence) <= LONG_TRIGGER && !block.has_mark(MarkKind::Cut) {
        return None;
    }
    let text = js::head(&sentence, SHORT_TRIGGER_UNITS);
    let kept = block
        .tokens
        .saturating_sub(tokenizer.count(&sentence).saturating_sub(tokenizer.count(&text)));
    let message = tr!(
        "the description of skill {name} opens with a long sentence, which every call lists",
        "技能 {name} 的描述以一个长句开头，每次调用都会列出它",
        name = name
    );
    let fix = tr!(
        "end its first sentence within {n} characters; the rest is not sent",
        "请让第一句在 {n} 字以内结束；后面的内容不会发送",
        n = SHORT_TRIGGER_UNITS
    );
    let finding =
        Finding::new(Topic::LongSkillDescription, message, fix).at_block(case.last.at.call, block);
    let remedy = Remedy {
        keeps: vec![(block.id.clone(), kept)],
        edit: Some(Edit::Description { skill: name.clone(), text }),
        ..Remedy::default()
    };
    Some(Advice { finding: finding.about(shown(name)), remedy })
}

fn long_schema(case: &JudgedTurn) -> Option<Advice> {
    let block = case
        .last
        .blocks
        .iter()
        .find(|block| block.segment == Segment::OutputSchema && block.is_json)?;
    let mut schema = block.json()?;
    remove_descriptions(&mut schema);
    let kept = case.inspector.tokenizer.count(&js::stringify(&schema));
    if block.tokens < kept + SMALLEST_SCHEMA_SAVING {
        return None;
    }
    let message = tr!(
        "the output schema is {n} tokens, much of it descriptions",
        "输出格式占 {n} tokens，其中很多是描述文字",
        n = block.tokens
    );
    let fix = tr!(
        "remove the descriptions from ai.agent.outputSchema",
        "请删去 ai.agent.outputSchema 中的 description"
    );
    let finding =
        Finding::new(Topic::LongOutputSchema, message, fix).at_block(case.last.at.call, block);
    Some(Advice {
        finding,
        remedy: Remedy { keeps: vec![(block.id.clone(), kept)], ..Remedy::default() },
    })
}

fn remove_descriptions(schema: &mut Value) {
    for item in schema.as_array_mut().into_iter().flatten() {
        remove_descriptions(item);
    }
    if let Some(map) = schema.as_object_mut() {
        map.retain(|key, value| key != "description" || !value.is_string());
        for value in map.values_mut() {
            remove_descriptions(value);
        }
    }
}
