//! The interjection judge's calls, which only the table of decisions has.

use super::queries::{decoded, time};
use super::sql::{Result, Sql};
use crate::js;
use crate::model::{
    Judgment, LoggedCall, ProviderCount, SessionInfo, SessionStatus, count, string_at,
};
use crate::source::error::StoreError;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

const TABLE: &str = "ai_decision_events";
/// A dozen groups that are judged every 30 s for a month.
const MOST_JUDGMENTS: usize = 1_000_000;

pub fn judgments(sql: &mut dyn Sql, since: i64) -> Result<Vec<Judgment>> {
    if !sql.has_table(TABLE)? {
        return Ok(Vec::new());
    }
    let mut chats = HashMap::new();
    let mut judgments = Vec::new();
    let query = format!("SELECT * FROM {TABLE} WHERE kind = 'ambient_decision' AND ts >= {since}");
    sql.each(&query, None, &mut |record| {
        let at = time(record, "ts");
        let payload = js::parse(&record.text("payload").unwrap_or_default()).unwrap_or_default();
        let calls = calls_in(&payload, at);
        if calls.is_empty() {
            return Ok(());
        }
        if judgments.len() == MOST_JUDGMENTS {
            return Err(StoreError::TooManyRows { table: TABLE, limit: MOST_JUDGMENTS });
        }
        let place = ["platform", "instance_id", "scene_id"]
            .map(|column| decoded(record, column).unwrap_or_default());
        let chat = chats.entry(place).or_insert_with_key(|place| Arc::new(chat_at(place)));
        judgments.push(Judgment { at, chat: chat.clone(), calls });
        Ok(())
    })?;
    Ok(judgments)
}

/// A scene is written `group:42`.
fn chat_at([platform, instance, scene]: &[String; 3]) -> SessionInfo {
    let (scope, id) = scene.split_once(':').unwrap_or(("group", scene));
    SessionInfo {
        key: format!("{platform}:{instance}:{scope}:{id}"),
        status: SessionStatus::Unstored,
        source_platform: Some(platform.clone()),
        source_scope: Some(scope.into()),
        source_id: Some(id.into()),
        ..SessionInfo::default()
    }
}

/// A skipped decision was throttled, or its call failed; without a count it is taken to be free.
fn calls_in(payload: &Value, at: i64) -> Vec<LoggedCall> {
    let mut calls = Vec::new();
    for (judge, decision) in [("judge", "decision"), ("compareJudge", "compareDecision")] {
        let usage = &payload[format!("{judge}Usage")];
        let input = count(&usage["inputTokens"]).filter(|&input| input > 0);
        let count = input.map(|input| ProviderCount {
            input,
            cached: count(&usage["cacheReadTokens"]),
            written: count(&usage["cacheWriteTokens"]),
            output: count(&usage["outputTokens"]),
        });
        let model = string_at(payload, &format!("{judge}Model"));
        let is_named = judge == "judge" || model.is_some() || payload[decision].is_string();
        let has_failed = !payload[format!("{judge}Error")].is_null();
        if count.is_some() || (is_named && !has_failed && payload[decision] != "skipped") {
            let service = string_at(payload, &format!("{judge}Profile"));
            calls.push(LoggedCall { service, model, ended_at: Some(at), count, receipt: None });
        }
    }
    calls
}
