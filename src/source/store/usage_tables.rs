//! The tables in which the newest Zhin logs each turn's and each call's tokens.

use super::queries::{check_rows, decoded, time};
use super::sql::{Result, Sql};
use crate::model::{LoggedCall, LoggedTurn, ProviderCount, SessionInfo, SessionStatus};
use std::collections::BTreeMap;

const TURNS: &str = "agent_usage_turns";
const CALLS: &str = "agent_usage_calls";

pub fn turns_since(sql: &mut dyn Sql, since: i64) -> Result<Vec<LoggedTurn>> {
    if !sql.has_table(TURNS)? || !sql.has_table(CALLS)? {
        return Ok(Vec::new());
    }
    let mut turns = BTreeMap::new();
    sql.each(&format!("SELECT * FROM {TURNS} WHERE started_at >= {since}"), None, &mut |record| {
        let row_id = decoded(record, "id").unwrap_or_default();
        let session = SessionInfo {
            key: decoded(record, "session_key").unwrap_or_default(),
            status: SessionStatus::Unstored,
            source_scope: decoded(record, "conversation_kind"),
            source_id: decoded(record, "conversation_id"),
            ..SessionInfo::default()
        };
        let id = decoded(record, "turn_id").unwrap_or_else(|| row_id.clone());
        turns.insert(
            row_id,
            LoggedTurn {
                id,
                session,
                started_at: time(record, "started_at"),
                ended_at: time(record, "ended_at"),
                calls: Vec::new(),
            },
        );
        check_rows(turns.len(), TURNS)
    })?;
    sql.each(&format!("SELECT * FROM {CALLS}"), None, &mut |record| {
        let Some(turn) = decoded(record, "root_id").and_then(|id| turns.get_mut(&id)) else {
            return Ok(());
        };
        let tokens = |column: &str| Some(record.number(column)?.clamp(0, u32::MAX.into()) as usize);
        let count = tokens("input_tokens").filter(|&input| input > 0).map(|input| ProviderCount {
            input,
            cached: tokens("cache_read_tokens"),
            written: tokens("cache_write_tokens"),
            output: tokens("output_tokens"),
        });
        let has_failed = record
            .text("stop_reason")
            .is_some_and(|reason| crate::model::CallFailure::parse(&reason).is_some());
        if count.is_some() || !has_failed {
            let ended_at = record.number("ended_at").map(|_| time(record, "ended_at"));
            turn.calls.push(LoggedCall {
                service: decoded(record, "provider"),
                model: decoded(record, "model"),
                ended_at,
                count,
            });
        }
        Ok(())
    })?;
    Ok(turns.into_values().collect())
}
