//! The queries, in SQL that every dialect and every schema of Zhin's accepts.

use super::{Record, Sql};
use crate::js;
use crate::model::{Actor, Role, Row, SessionDigest, SessionInfo, StoredSession, Summary};
use crate::say::tr;
use crate::source::file::MIB;
use anyhow::{Result, bail};
use std::collections::HashMap;

const MOST_ROWS: usize = 200_000;
const LARGEST_SESSION: usize = 256 * MIB;
/// The range of a JavaScript date.
const LATEST_TIME: i64 = 8_640_000_000_000_000;

fn text(record: &Record, column: &str) -> Option<String> {
    record.text(column).map(|text| js::import(&text).into_owned())
}

/// A search column, which Zhin writes as `k1:` and the value with `%` and NUL escaped.
fn decoded(record: &Record, column: &str) -> Option<String> {
    let value = text(record, column)?;
    Some(
        value
            .strip_prefix("k1:")
            .map_or(value.clone(), |rest| rest.replace("%00", "\0").replace("%25", "%")),
    )
}

fn time(record: &Record, column: &str) -> i64 {
    record.number(column).unwrap_or(0).clamp(-LATEST_TIME, LATEST_TIME)
}

fn check_rows(rows: usize, table: &'static str) -> Result<()> {
    if rows > MOST_ROWS {
        bail!(tr!(
            "{table} has over {n} rows to read, which is the limit",
            "{table} 需要读取的行数超过了 {n} 的上限",
            table = crate::say::Text::own(table),
            n = MOST_ROWS
        ));
    }
    Ok(())
}

/// Newest first.
pub fn sessions(sql: &mut dyn Sql) -> Result<Vec<SessionInfo>> {
    if !sql.has_table("agent_sessions")? {
        bail!(tr!(
            "it has no agent_sessions table: the bot has stored no chat here",
            "其中没有 agent_sessions 表：机器人还没有在这里保存过对话"
        ));
    }
    let mut sessions = Vec::new();
    sql.each("SELECT * FROM agent_sessions", None, &mut |record| {
        sessions.push(SessionInfo {
            id: Some(text(record, "session_id").unwrap_or_default()),
            key: text(record, "session_key").unwrap_or_default(),
            status: text(record, "status").unwrap_or_else(|| "active".into()),
            leaf: record.number("active_leaf_message_id"),
            created_at: time(record, "created_at"),
            updated_at: time(record, "updated_at"),
            source_kind: text(record, "source_kind"),
            source_scope: text(record, "source_scope").or_else(|| text(record, "scene_type")),
            source_id: decoded(record, "source_id").or_else(|| text(record, "scene_id")),
        });
        check_rows(sessions.len(), "agent_sessions")
    })?;
    sessions.sort_by(|a, b| {
        (b.updated_at, b.created_at, &b.id).cmp(&(a.updated_at, a.created_at, &a.id))
    });
    Ok(sessions)
}

pub fn session(sql: &mut dyn Sql, info: SessionInfo) -> Result<StoredSession> {
    let id = js::export(info.handle()).into_owned();
    // MySQL compares text without regard to letter case.
    let is_own = |record: &Record| record.text("session_id").as_deref() == Some(&id);
    let (mut rows, mut bytes, mut has_links) = (Vec::new(), 0, true);
    let query = format!(
        "SELECT m.{} AS numbered, m.* FROM agent_messages m WHERE m.session_id = ?",
        sql.row_number()
    );
    sql.each(&query, Some(&id), &mut |record| {
        let payload = record.text("payload").unwrap_or_default();
        has_links = record.cell("parent_id").is_some();
        bytes += payload.len();
        if bytes > LARGEST_SESSION {
            bail!(tr!(
                "the session is over the limit of {n} MiB",
                "该会话超过了 {n} MiB 的上限",
                n = LARGEST_SESSION / MIB
            ));
        }
        rows.extend(is_own(record).then(|| Row {
            id: record.number("id").or_else(|| record.number("numbered")).unwrap_or_default(),
            parent: record.number("parent_id"),
            role: Role::parse(&record.text("role").unwrap_or_default()),
            payload: payload.as_ref().into(),
            extra: record.text("extra").unwrap_or_default().into_owned(),
            timestamp: time(record, "timestamp"),
        }));
        check_rows(rows.len(), "agent_messages")
    })?;
    if !has_links {
        link_by_time(&mut rows);
    }
    rows.sort_by_key(|row| row.id);
    let mut summaries = Vec::new();
    if sql.has_table("agent_summaries")? {
        sql.each("SELECT * FROM agent_summaries WHERE session_id = ?", Some(&id), &mut |record| {
            summaries.extend(is_own(record).then(|| Summary {
                text: text(record, "summary").unwrap_or_default(),
                anchor: record.number("anchor_message_id"),
                branch_anchor: record.number("branch_anchor_message_id"),
                created_at: time(record, "created_at"),
            }));
            check_rows(summaries.len(), "agent_summaries")
        })?;
    }
    summaries.sort_by_key(|summary| summary.created_at);
    Ok(StoredSession { info, rows, summaries })
}

/// What Zhin's upgrade does to the first schema.
fn link_by_time(rows: &mut [Row]) {
    rows.sort_by_key(|row| (row.timestamp, row.id));
    let mut previous = None;
    for row in rows {
        row.parent = previous.replace(row.id);
    }
}

pub fn digests(sql: &mut dyn Sql) -> Result<HashMap<String, SessionDigest>> {
    let mut digests: HashMap<String, SessionDigest> = HashMap::new();
    sql.each(
        "SELECT session_id, COUNT(*) AS total FROM agent_messages GROUP BY session_id",
        None,
        &mut |record| {
            let rows = record.number("total").unwrap_or(0) as usize;
            digests.insert(
                text(record, "session_id").unwrap_or_default(),
                SessionDigest { rows, speaker: None },
            );
            Ok(())
        },
    )?;
    let query = format!(
        "SELECT m.* FROM agent_messages m JOIN (SELECT MAX({0}) AS newest FROM agent_messages WHERE role = 'user' \
         AND payload NOT LIKE '%[Untrusted conversation events%' GROUP BY session_id) n ON m.{0} = n.newest",
        sql.row_number()
    );
    sql.each(&query, None, &mut |record| {
        let [payload, extra] = ["payload", "extra"]
            .map(|column| js::parse(&record.text(column).unwrap_or_default()).unwrap_or_default());
        let speaker = Actor::from_json(&payload["actor"])
            .or_else(|| Actor::from_legacy_sender(&extra["sender"]));
        digests.entry(text(record, "session_id").unwrap_or_default()).or_default().speaker =
            speaker;
        Ok(())
    })?;
    Ok(digests)
}

/// A summary, and the session that it belongs to.
#[derive(Clone, PartialEq)]
pub struct SessionSummary {
    pub session_id: String,
    pub text: String,
    pub created_at: i64,
}

pub fn all_summaries(sql: &mut dyn Sql) -> Result<Vec<SessionSummary>> {
    let mut summaries = Vec::new();
    if !sql.has_table("agent_summaries")? {
        return Ok(summaries);
    }
    sql.each("SELECT * FROM agent_summaries", None, &mut |record| {
        summaries.push(SessionSummary {
            session_id: text(record, "session_id").unwrap_or_default(),
            text: text(record, "summary").unwrap_or_default(),
            created_at: time(record, "created_at"),
        });
        check_rows(summaries.len(), "agent_summaries")
    })?;
    Ok(summaries)
}

pub struct StoredTurn {
    pub id: String,
    pub session_id: String,
}

pub fn find_turns(sql: &mut dyn Sql, prefix: &str) -> Result<Vec<StoredTurn>> {
    let row = prefix.strip_prefix("row:").and_then(|id| id.parse::<i64>().ok());
    let pattern = format!(
        "%\"turnId\"%\"{}%",
        prefix.replace('!', "!!").replace('%', "!%").replace('_', "!_")
    );
    let (condition, parameter) = match row {
        Some(id) => (format!("{} = {id}", sql.row_number()), None),
        None => ("role = 'user' AND payload LIKE ? ESCAPE '!'".into(), Some(pattern.as_str())),
    };
    let mut turns = Vec::new();
    sql.each(
        &format!("SELECT session_id, payload FROM agent_messages WHERE {condition}"),
        parameter,
        &mut |record| {
            let payload =
                js::parse(&record.text("payload").unwrap_or_default()).unwrap_or_default();
            let id = if row.is_some() {
                Some(prefix)
            } else {
                payload["cause"]["turnId"].as_str().filter(|id| id.starts_with(prefix))
            };
            turns.extend(id.map(|id| StoredTurn {
                id: id.into(),
                session_id: text(record, "session_id").unwrap_or_default(),
            }));
            check_rows(turns.len(), "agent_messages")
        },
    )?;
    Ok(turns)
}

pub fn stamp(sql: &mut dyn Sql) -> Result<Vec<Option<i64>>> {
    let query = "SELECT COUNT(*) AS a, MAX(updated_at) AS b, SUM(active_leaf_message_id) AS c, \
                 (SELECT MAX(id) FROM agent_messages) AS d, (SELECT COUNT(*) FROM agent_summaries) AS e FROM agent_sessions";
    let mut stamp = Vec::new();
    sql.each(query, None, &mut |record| {
        stamp.extend(["a", "b", "c", "d", "e"].map(|column| record.number(column)));
        Ok(())
    })?;
    Ok(stamp)
}
