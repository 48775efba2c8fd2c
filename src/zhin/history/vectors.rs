//! Zhin's own results for each history rule.

use super::window::{Candidates, Window};
use super::*;
use crate::model::{
    Alias, Bound, Config, Origin, Row, Scene, SessionInfo, StoredSession, Summary, count,
    estimate_text, items,
};
use crate::testing::{assert_json, vectors};
use crate::zhin::release::ADR_0043;
use crate::zhin::rows::SessionRows;
use serde_json::{Value, json};
use std::sync::Arc;

fn messages(list: &Value) -> Vec<Message> {
    let message = |value: &Value| {
        let parts =
            items(&value["aliasParts"]).iter().map(|part| part.as_str().map(Into::into)).collect();
        let alias = count(&value["aliasSeq"]).map(|number| Arc::new(Alias { number, parts }));
        Message { alias, ..Message::new(value, Origin::Draft) }
    };
    items(list).iter().map(message).collect()
}

/// Keeps only what the vectors keep.
fn reduced(messages: &[Message]) -> Value {
    let keep = |value: &mut Value, keys: &[&str]| {
        value.as_object_mut().unwrap().retain(|key, _| keys.contains(&key.as_str()))
    };
    let reduce = |message: &Message| {
        let mut value = message.to_json();
        let name = if message.role == Role::Event { "name" } else { "" };
        keep(&mut value, &["role", "content", "toolCallId", "toolName", "isError", "kind", name]);
        for block in value.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
            keep(block, &["type", "text", "thinking", "id", "name", "arguments"]);
        }
        value
    };
    messages.iter().map(reduce).collect()
}

fn zone(input: &Value) -> TimeZone {
    TimeZone::get(input["time_zone"].as_str().unwrap()).unwrap()
}

fn limits(input: &Value) -> Limits {
    Limits {
        budget: Bound::from_number(count(&input["history_tokens"]).unwrap()),
        max_messages: count(&input["max_messages"]).map_or(Bound::Unlimited, Bound::AtMost),
    }
}

fn remembered(input: &Value) -> Option<Anchor> {
    let [role, time, id] =
        input["remembered_anchor"].as_str()?.splitn(3, ':').collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    let message = json!({"role": role, "timestamp": time.parse::<i64>().unwrap(), "messageId": id});
    Some(Anchor::of(&Message::new(&message, Origin::Draft)))
}

fn spelled(anchor: Option<Anchor>) -> Value {
    anchor
        .as_ref()
        .map(Anchor::key)
        .map(|(role, time, id)| format!("{}:{time}:{id}", role.name()))
        .into()
}

#[test]
fn estimate() {
    for (name, input, expected) in vectors("estimate", 42) {
        let tokens = input["text"].as_str().map_or_else(
            || estimate_messages(&messages(&json!([input["message"]]))),
            estimate_text,
        );
        assert_json(&tokens.into(), &expected, &name);
    }
}

#[test]
fn trim() {
    for (name, input, expected) in vectors("trim", 29) {
        let mut list = messages(&input["messages"]);
        list = trim::trim_finished_tools(
            list,
            Shaping { annotate: true, ..measuring(&TimeZone::UTC) },
        );
        let trimmed: Value = list.iter().map(Message::to_json).collect();
        assert_json(
            &json!({"last_turn_start": last_turn_start(&list, is_user), "messages": trimmed}),
            &expected,
            &name,
        );
    }
}

#[test]
fn aliases() {
    for (name, input, expected) in vectors("aliases", 24) {
        let scanned: Vec<_> = items(&input["payloads"])
            .iter()
            .map(|payload| alias::scan(payload.as_str().unwrap()))
            .collect();
        let mut numbering = alias::Numbering::default();
        let spell = |alias: Arc<Alias>| json!({"aliasSeq": alias.number, "aliasParts": alias.parts.iter().map(|part| part.as_deref()).collect::<Vec<_>>()});
        let aliases: Value =
            scanned.iter().map(|row| numbering.next(&row.slots).map(spell)).collect();
        assert_json(&aliases, &expected, &name);
    }
}

#[test]
fn headers() {
    for (name, input, expected) in vectors("headers", 28) {
        let zone = zone(&input);
        let rules = Shaping { annotate: true, ..measuring(&zone) };
        assert_json(
            &reduced(&headers::add_headers(messages(&input["messages"]), rules)),
            &expected,
            &name,
        );
    }
}

impl window::Messages for &[Message] {
    fn without(&self, gap: std::ops::Range<usize>) -> Vec<Message> {
        [&self[..gap.start], &self[gap.end..]].concat()
    }
}

#[test]
fn window() {
    for (name, input, expected) in vectors("window", 50) {
        if let Some(scene) = input["scene"].as_str() {
            let mut config = Config::default();
            crate::source::config::read_budgets(&input["config"], &mut config);
            let scene = Scene::parse(&scene.replace("masterPrivate", "master-private")).unwrap();
            assert_json(&config.budget(scene.budget_key()).to_number().into(), &expected, &name);
            continue;
        }
        let list = messages(&input["messages"]);
        let candidates = Candidates::of(&list);
        let mut anchor = remembered(&input);
        let time_zone = zone(&input);
        let window = Window {
            candidates: &candidates,
            messages: &list[..],
            shaping: measuring(&time_zone),
            limits: limits(&input),
        };
        let start = window.select(&mut anchor);
        assert_json(
            &json!({"start": start, "dropped": start - candidates.head, "anchor": spelled(anchor)}),
            &expected,
            &name,
        );
    }
}

#[test]
fn history() {
    for (name, input, expected) in vectors("history", 32) {
        let row = |row: &Value| Row {
            ids: alias::scan(row["payload"].as_str().unwrap()),
            id: row["id"].as_i64().unwrap(),
            parent: row["parent_id"].as_i64(),
            role: Role::parse(row["role"].as_str().unwrap()),
            payload: row["payload"].as_str().unwrap().into(),
            extra: row["extra"].as_str().unwrap_or_default().into(),
            timestamp: row["timestamp"].as_i64().unwrap(),
        };
        let summary = |summary: &Value| Summary {
            text: summary["summary"].as_str().unwrap().into(),
            anchor: summary["anchor_message_id"].as_i64(),
            branch_anchor: summary["branch_anchor_message_id"].as_i64(),
            created_at: summary["created_at"].as_i64().unwrap(),
        };
        let mut session = StoredSession {
            info: SessionInfo {
                leaf: input["active_leaf_message_id"].as_i64(),
                ..SessionInfo::default()
            },
            rows: items(&input["rows"]).iter().map(row).collect(),
            summaries: items(&input["summaries"]).iter().map(summary).collect(),
        };
        session.rows.sort_by_key(|row| row.id);
        session.summaries.sort_by_key(|summary| summary.created_at);
        let loaded = SessionRows::new(session.into()).history(
            None,
            count(&input["tail_limit"]).unwrap(),
            &|_, _| {},
        );
        let list = &TurnList::new(loaded.messages, messages(&input["current"]));
        let zone = zone(&input);
        let mut anchor = remembered(&input);
        let passes = Passes::plan(list);
        let windows = TurnWindows::new(&passes, &list, measuring(&zone), limits(&input));
        let start = windows.run(&mut anchor);
        let head = windows.last().candidates.head;
        let mut kept = list.repaired();
        kept.drain(head..start);
        let rules = Shaping { annotate: true, ..measuring(&zone) };
        let form = EventForm::parse(input["mid_conversation_system"].as_str().unwrap()).unwrap();
        let mut measured = kept.clone();
        measured = binary::omit_inline_binary(measured, rules);
        let actual = json!({
            "dropped": start - head,
            "anchor": spelled(anchor),
            "projected_tokens": estimate_messages(&rules.measured(measured)),
            "messages": reduced(&Shaping { event_form: form, ..rules }.finish(kept)),
        });
        assert_json(&actual, &expected, &name);
    }
}

fn measuring(zone: &TimeZone) -> Shaping<'_> {
    Shaping::measuring(&ADR_0043.history, zone)
}
