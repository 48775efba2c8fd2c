//! Reading stored rows as Zhin does at the start of a turn.

use super::facts::SenderFacts;
use crate::js;
use crate::model::{Actor, Content, Message, Origin, Role, Row, Summary, TextBlock};
use crate::text::{Text, shown, tr};
use serde_json::json;
use std::sync::Arc;

pub const SUMMARY_LABEL: &str = "[Previous conversation summary]";
const BRANCH_LABEL: &str = "[Alternate branch summary]";
/// Zhin reads only the oldest this many summaries of a session.
const SUMMARY_LIMIT: usize = 500;

/// The row's message, or why Zhin skips it.
pub fn parse_row(row: &Row) -> Result<Message, Text> {
    let value = js::parse(&row.payload).map_err(|error| shown(error.to_string()))?;
    if value["role"].as_str().is_none_or(str::is_empty) {
        return Err(tr!("it has no role", "缺少 role"));
    }
    // The estimate of an event counts its JSON as JavaScript would print it again.
    let json =
        if value["role"] == "event" { js::stringify(&value).into() } else { row.payload.clone() };
    let mut message = Message::from_json(&value, json, Origin::Row(row.id), row.timestamp);
    if message.role == Role::User {
        let extra = js::parse(&row.extra).unwrap_or_default();
        if let Some(sender) = Actor::from_legacy_sender(&extra["sender"]) {
            Arc::make_mut(&mut message.meta).extra_sender = Some(sender);
        }
        let quote =
            extra["quote"]["block"].as_str().map(js::trim).filter(|block| !block.is_empty());
        if message.meta.actor.is_some()
            || quote.is_some()
            || message.texts().any(|block| block.user_input)
        {
            let sender = SenderFacts::of(message.role, &message.meta)
                .map(|facts| facts.user_id.into_owned());
            message.content = prepare(message.content, sender.as_deref(), quote);
        }
    }
    Ok(message)
}

fn prepare(mut blocks: Vec<Content>, sender: Option<&str>, quote: Option<&str>) -> Vec<Content> {
    let is = |block: &Content, test: fn(&TextBlock) -> bool| block.as_text().is_some_and(test);
    if let Some(block) =
        blocks.iter_mut().filter_map(Content::as_text_mut).find(|block| block.user_input)
    {
        block.set_text(&rewrite(&block.text, sender, quote));
        return blocks;
    }
    if blocks.iter().any(|block| is(block, |text| text.per_turn)) {
        let (last, others): (Vec<_>, _) =
            blocks.into_iter().partition(|block| is(block, |text| text.per_turn));
        return [prepare(others, sender, quote), last].concat();
    }
    if let Some(first_host) =
        blocks.iter().position(|block| is(block, |text| text.context_ref.is_some()))
    {
        if first_host == 0 {
            return blocks;
        }
        let rest = blocks.split_off(1);
        return [prepare(blocks, sender, quote), rest].concat();
    }
    if quote.is_none() {
        return blocks;
    }
    let texts: Vec<&str> =
        blocks.iter().filter_map(Content::as_text).map(|block| &*block.text).collect();
    vec![Content::Text(TextBlock::plain(&rewrite(js::trim(&texts.join(" ")), sender, quote)))]
}

fn rewrite(text: &str, sender: Option<&str>, quote: Option<&str>) -> String {
    let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
    let is_own_header =
        SenderFacts::parse(first_line).is_some_and(|facts| Some(&*facts.user_id) == sender);
    let body = if is_own_header { rest } else { text };
    let Some(quote) = quote else { return body.into() };
    let lead = format!("{quote}\n\n[Current message - respond to this]\n");
    format!("{lead}{}", body.trim_start_matches(&lead))
}

/// The stored messages of a turn, and whether the row limit left older ones out.
#[derive(Default)]
pub struct Loaded {
    pub messages: Vec<Message>,
    pub hit_row_limit: bool,
    /// How many rows of the path lie before the first that is loaded.
    pub rows_before: usize,
    /// The id of the last row that a summary stands for.
    pub summarised_to: Option<i64>,
}

/// `path` holds row ids from the root, `message` gives the message at a place in it, and only
/// summaries made by `time` count.
pub fn load(
    path: &[i64],
    message: impl Fn(usize) -> Option<Message>,
    summaries: &[Summary],
    time: i64,
    row_limit: usize,
) -> Loaded {
    let summaries =
        summaries.iter().take(SUMMARY_LIMIT).filter(|summary| summary.created_at <= time);
    let (branches, compactions): (Vec<_>, Vec<_>) =
        summaries.partition(|summary| summary.branch_anchor.is_some());
    let compaction = compactions.last();
    let anchor = compaction.and_then(|summary| summary.anchor).filter(|&anchor| anchor != 0);
    let is_kept = |place: &usize| anchor.is_none_or(|anchor| path[*place] > anchor);
    let mut older = (0..path.len()).rev().filter(is_kept);
    let kept: Vec<usize> = older.by_ref().take(row_limit).collect();
    let mut messages = Vec::with_capacity(kept.len() + 8);
    messages.extend(compaction.map(|summary| summary_message(SUMMARY_LABEL, summary)));
    for &place in kept.iter().rev() {
        messages.extend(message(place));
        let branch = branches.iter().rfind(|summary| summary.branch_anchor == Some(path[place]));
        messages.extend(branch.map(|summary| summary_message(BRANCH_LABEL, summary)));
    }
    let rows_before = kept.last().copied().unwrap_or(path.len());
    Loaded { messages, hit_row_limit: older.next().is_some(), rows_before, summarised_to: anchor }
}

pub fn summary_message(label: &str, summary: &Summary) -> Message {
    let content = json!([{"type": "text", "text": format!("{label}\n{}", summary.text)}]);
    Message::new(
        &json!({"role": "user", "content": content, "timestamp": summary.created_at}),
        Origin::Summary,
    )
}
