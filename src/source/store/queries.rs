//! The queries, in SQL that every dialect and every schema of Zhin's accepts.

use super::sql::{Result, Sql, SqlRow, Visit};
use crate::js;
use crate::model::{
    Actor, LoggedCall, LoggedTurn, ModelCatalog, ProviderCount, Role, Row, RowIds, SessionDigest,
    SessionInfo, SessionStatus, SessionSummary, StoredSession, StoredTurn, Summary, ToolCounts,
};
use crate::source::error::{MIB, StoreError};
use std::collections::{BTreeMap, HashMap};

const MOST_ROWS: usize = 200_000;
/// A change to one of this many newest rows shows in the stamp.
const WATCHED_ROWS: usize = 200;
const LARGEST_SESSION: usize = 256 * MIB;
/// The range of a JavaScript date.
const LATEST_TIME: i64 = 8_640_000_000_000_000;

fn text(record: &SqlRow, column: &str) -> Option<String> {
    record.text(column).map(|text| js::import(&text).into_owned())
}

/// A search column, which Zhin writes as `k1:` and the value with `%` and NUL escaped.
pub(super) fn decoded(record: &SqlRow, column: &str) -> Option<String> {
    let value = text(record, column)?;
    Some(
        value
            .strip_prefix("k1:")
            .map_or(value.clone(), |rest| rest.replace("%00", "\0").replace("%25", "%")),
    )
}

pub(super) fn time(record: &SqlRow, column: &str) -> i64 {
    record.number(column).unwrap_or(0).clamp(-LATEST_TIME, LATEST_TIME)
}

fn check_rows(rows: usize, table: &'static str) -> Result<()> {
    if rows > MOST_ROWS {
        return Err(StoreError::TooManyRows { table, limit: MOST_ROWS });
    }
    Ok(())
}

/// Newest first.
pub fn sessions(sql: &mut dyn Sql) -> Result<Vec<SessionInfo>> {
    if !sql.has_table("agent_sessions")? {
        return Err(StoreError::NoSessions);
    }
    let mut sessions = Vec::new();
    sql.each("SELECT * FROM agent_sessions", None, &mut |record| {
        sessions.push(session_info(record));
        check_rows(sessions.len(), "agent_sessions")
    })?;
    sessions.sort_by(|a, b| {
        (b.updated_at, b.created_at, &b.id).cmp(&(a.updated_at, a.created_at, &a.id))
    });
    Ok(sessions)
}

fn session_info(record: &SqlRow) -> SessionInfo {
    SessionInfo {
        id: Some(text(record, "session_id").unwrap_or_default()),
        key: text(record, "session_key").unwrap_or_default(),
        status: text(record, "status").and_then(|status| status.parse().ok()).unwrap_or_default(),
        leaf: record.number("active_leaf_message_id"),
        created_at: time(record, "created_at"),
        updated_at: time(record, "updated_at"),
        source_kind: text(record, "source_kind"),
        source_scope: text(record, "source_scope").or_else(|| text(record, "scene_type")),
        source_id: decoded(record, "source_id").or_else(|| text(record, "scene_id")),
        source_root: decoded(record, "source_root"),
        source_platform: decoded(record, "source_platform"),
        source_instance: decoded(record, "source_instance"),
        source_thread: decoded(record, "source_thread_id"),
        source_subject: decoded(record, "source_subject"),
    }
}

pub fn session(sql: &mut dyn Sql, listed: &SessionInfo) -> Result<StoredSession> {
    let id = js::export(listed.handle());
    let mut info = listed.clone();
    each_of_session(
        sql,
        "SELECT * FROM agent_sessions WHERE session_id = ?",
        &id,
        &mut |record| {
            info = session_info(record);
            Ok(())
        },
    )?;
    Ok(StoredSession { info, rows: rows(sql, &id)?, summaries: summaries(sql, &id)? })
}

fn each_of_session(sql: &mut dyn Sql, query: &str, id: &str, visit: Visit) -> Result<()> {
    sql.each(query, Some(id), &mut |record| {
        // MySQL compares text without regard to letter case.
        if record.text("session_id").as_deref() == Some(id) { visit(record) } else { Ok(()) }
    })
}

fn rows(sql: &mut dyn Sql, session_id: &str) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut bytes = 0;
    let mut has_links = true;
    let query = format!(
        "SELECT m.{} AS numbered, m.* FROM agent_messages m WHERE m.session_id = ?",
        sql.row_number()
    );
    each_of_session(sql, &query, session_id, &mut |record| {
        let row = row_of(record);
        has_links = record.cell("parent_id").is_some();
        bytes += row.payload.len();
        if bytes > LARGEST_SESSION {
            return Err(StoreError::SessionTooLarge { limit: LARGEST_SESSION });
        }
        rows.push(row);
        check_rows(rows.len(), "agent_messages")
    })?;
    put_in_order(&mut rows, has_links);
    Ok(rows)
}

fn put_in_order(rows: &mut [Row], has_links: bool) {
    if !has_links {
        link_by_time(rows);
    }
    rows.sort_by_key(|row| row.id);
}

fn row_of(record: &SqlRow) -> Row {
    Row {
        id: record.number("id").or_else(|| record.number("numbered")).unwrap_or_default(),
        parent: record.number("parent_id"),
        role: Role::parse(&record.text("role").unwrap_or_default()),
        payload: record.text("payload").unwrap_or_default().as_ref().into(),
        extra: record.text("extra").unwrap_or_default().into_owned(),
        timestamp: time(record, "timestamp"),
        ids: RowIds::default(),
    }
}

fn summary_of(record: &SqlRow) -> Summary {
    Summary {
        text: text(record, "summary").unwrap_or_default(),
        anchor: record.number("anchor_message_id"),
        branch_anchor: record.number("branch_anchor_message_id"),
        created_at: time(record, "created_at"),
    }
}

/// Each session that has a row from `since` on, by its id. Not every store has an index, so all are
/// read in one pass, and together they have the limits of one.
pub fn sessions_since(sql: &mut dyn Sql, since: i64) -> Result<HashMap<String, StoredSession>> {
    let empty = |info: SessionInfo| {
        (info.handle().to_owned(), StoredSession { info, ..StoredSession::default() })
    };
    let mut all: HashMap<String, StoredSession> = sessions(sql)?.into_iter().map(empty).collect();
    let mut bytes = 0;
    let mut has_links = true;
    let mut query = format!("SELECT m.{} AS numbered, m.* FROM agent_messages m", sql.row_number());
    if since > -LATEST_TIME {
        query += &format!(
            " WHERE m.session_id IN (SELECT session_id FROM agent_messages WHERE timestamp >= {since})"
        );
    }
    sql.each(&query, None, &mut |record| {
        let Some(session) = text(record, "session_id").and_then(|id| all.get_mut(&id)) else {
            return Ok(());
        };
        has_links = record.cell("parent_id").is_some();
        bytes += session.rows.push_mut(row_of(record)).payload.len();
        if bytes > LARGEST_SESSION {
            return Err(StoreError::SessionTooLarge { limit: LARGEST_SESSION });
        }
        check_rows(session.rows.len(), "agent_messages")
    })?;
    all.retain(|_, session| !session.rows.is_empty());
    if sql.has_table("agent_summaries")? {
        sql.each("SELECT * FROM agent_summaries ORDER BY created_at", None, &mut |record| {
            if let Some(session) = text(record, "session_id").and_then(|id| all.get_mut(&id)) {
                session.summaries.push(summary_of(record));
            }
            Ok(())
        })?;
    }
    for session in all.values_mut() {
        put_in_order(&mut session.rows, has_links);
    }
    Ok(all)
}

fn summaries(sql: &mut dyn Sql, session_id: &str) -> Result<Vec<Summary>> {
    let mut summaries = Vec::new();
    if !sql.has_table("agent_summaries")? {
        return Ok(summaries);
    }
    each_of_session(
        sql,
        "SELECT * FROM agent_summaries WHERE session_id = ?",
        session_id,
        &mut |record| {
            summaries.push(summary_of(record));
            check_rows(summaries.len(), "agent_summaries")
        },
    )?;
    summaries.sort_by_key(|summary| summary.created_at);
    Ok(summaries)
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
        let [payload, extra] =
            ["payload", "extra"].map(|column| record.text(column).unwrap_or_default());
        let speaker = speaker_of(&payload, &extra);
        digests.entry(text(record, "session_id").unwrap_or_default()).or_default().speaker =
            speaker;
        Ok(())
    })?;
    Ok(digests)
}

pub fn speaker_of(payload: &str, extra: &str) -> Option<Actor> {
    let [payload, extra] = [payload, extra].map(|text| js::parse(text).unwrap_or_default());
    Actor::from_json(&payload["actor"]).or_else(|| Actor::from_legacy_sender(&extra["sender"]))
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

/// The credentials are in a table of their own, which is never read.
pub fn catalogs(sql: &mut dyn Sql) -> Result<Vec<ModelCatalog>> {
    let mut catalogs = Vec::new();
    if !sql.has_table("agent_inference_graphs")? {
        return Ok(catalogs);
    }
    sql.each(
        "SELECT g.id, g.value FROM agent_inference_graphs g ORDER BY g.revision DESC",
        None,
        &mut |record| {
            let graph = js::parse(&record.text("value").unwrap_or_default()).unwrap_or_default();
            catalogs.push(ModelCatalog { id: text(record, "id").unwrap_or_default(), graph });
            check_rows(catalogs.len(), "agent_inference_graphs")
        },
    )?;
    Ok(catalogs)
}

pub fn stamp(sql: &mut dyn Sql) -> Result<Vec<Option<i64>>> {
    let id = sql.row_number();
    let newest_rows = format!("{id} > (SELECT MAX({id}) FROM agent_messages) - {WATCHED_ROWS}");
    let figures = [
        (
            "agent_sessions",
            "COUNT(*) AS a, MAX(updated_at) AS b, SUM(LENGTH(status)) AS c",
            "1 = 1",
        ),
        ("agent_sessions", "SUM(active_leaf_message_id) AS a", "1 = 1"),
        (
            "agent_messages",
            &format!("COUNT(*) AS a, MAX({id}) AS b, SUM(LENGTH(payload)) AS c"),
            &newest_rows,
        ),
        ("agent_summaries", "COUNT(*) AS a, MAX(created_at) AS b", "1 = 1"),
        ("agent_inference_graphs", "COUNT(*) AS a, SUM(revision) AS b", "1 = 1"),
    ];
    let mut stamp = Vec::new();
    for (table, columns, condition) in figures {
        if sql.has_table(table)? {
            sql.each(
                &format!("SELECT {columns} FROM {table} WHERE {condition}"),
                None,
                &mut |record| {
                    stamp.extend(["a", "b", "c"].map(|column| record.number(column)));
                    Ok(())
                },
            )?;
        }
    }
    Ok(stamp)
}

pub fn tool_counts(sql: &mut dyn Sql) -> Result<ToolCounts> {
    let mut counts = ToolCounts::default();
    sql.each(
        "SELECT COUNT(*) AS total FROM agent_messages WHERE role = 'assistant'",
        None,
        &mut |record| {
            counts.model_calls = record.number("total").unwrap_or(0) as usize;
            Ok(())
        },
    )?;
    sql.each(
        "SELECT payload FROM agent_messages WHERE role = 'toolResult'",
        None,
        &mut |record| {
            let payload = record.text("payload").unwrap_or_default();
            if let Ok([Some(name)]) = js::pick_fields(&payload, ["toolName"]) {
                counts.add(&js::raw_string(name).unwrap_or_default());
            }
            Ok(())
        },
    )?;
    Ok(counts)
}

const TURNS: &str = "agent_usage_turns";
const CALLS: &str = "agent_usage_calls";

/// From the tables in which the newest Zhin logs each turn's and each call's tokens.
pub fn logged_turns(sql: &mut dyn Sql, since: i64) -> Result<Vec<LoggedTurn>> {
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
                receipt: None,
            });
        }
        Ok(())
    })?;
    Ok(turns.into_values().collect())
}
