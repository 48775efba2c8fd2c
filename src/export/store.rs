//! The store's rows and figures, as an export holds them.

use super::cleaner::Cleaner;
use super::coverage::Coverage;
use crate::bot::Bot;
use crate::js;
use crate::measure::{Half, Traffic, Work};
use crate::model::{
    Cancelled, Content, DIGEST_HELD, Diagnostic, Judgment, LoggedCall, LoggedTurn, Receipt,
    ScheduledRun, SessionInfo, Severity, StoredSession, Summary, ToolCounts,
};
use crate::source::export::format::{ExportedRow, ExportedSession, JudgedChat, Tables};
use crate::text::Text;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

pub fn session(session: &StoredSession, cleaner: &Cleaner) -> ExportedSession {
    let row = |row: &crate::model::Row| ExportedRow {
        id: row.id,
        parent: row.parent,
        role: row.role.name().into(),
        timestamp: row.timestamp,
        payload: cleaned_payload(&row.payload, cleaner),
        extra: cleaner.json(&row.extra).into(),
    };
    let summary =
        |summary: &Summary| Summary { text: cleaner.text(&summary.text), ..summary.clone() };
    ExportedSession {
        info: info(&session.info, cleaner),
        rows: session.rows.iter().map(row).collect(),
        summaries: session.summaries.iter().map(summary).collect(),
    }
}

/// Zhin leaves out a repeated block only if its digest holds, and must still seem to once the text is changed.
fn cleaned_payload(payload: &str, cleaner: &Cleaner) -> String {
    let cleaned = cleaner.json(payload).into_owned();
    if cleaned == payload || !payload.contains("contextRef") {
        return cleaned;
    }
    let (Ok(original), Ok(mut message)) = (js::parse(payload), js::parse(&cleaned)) else {
        return cleaned;
    };
    for (place, block) in original["content"].as_array().into_iter().flatten().enumerate() {
        let Content::Text(block) = Content::from_json(block) else { continue };
        let digest_holds = block.context_ref.is_some_and(|context| context.digest_holds);
        let context = message.pointer_mut(&format!("/content/{place}/contextRef"));
        if digest_holds && let Some(Value::Object(context)) = context {
            context.insert(DIGEST_HELD.into(), true.into());
        }
    }
    js::stringify(&message)
}

fn info(info: &SessionInfo, cleaner: &Cleaner) -> SessionInfo {
    let id = |id: &Option<String>| id.as_deref().map(|id| cleaner.id(id));
    SessionInfo {
        id: id(&info.id),
        key: cleaner.id(&info.key),
        source_id: id(&info.source_id),
        source_root: id(&info.source_root),
        source_platform: id(&info.source_platform),
        source_instance: id(&info.source_instance),
        source_thread: id(&info.source_thread),
        source_subject: id(&info.source_subject),
        ..info.clone()
    }
}

/// What the store knows of the covered chats, apart from its rows.
pub struct Figures {
    pub logged: Vec<LoggedTurn>,
    pub judgments: Vec<Judgment>,
    runs: Vec<ScheduledRun>,
    tool_counts: Option<ToolCounts>,
    pub failures: Vec<Diagnostic>,
}

impl Figures {
    pub fn of(coverage: &Coverage, work: &Work) -> Result<Self, Cancelled> {
        let bot = work.bot;
        let mut failures = coverage.failures.clone();
        let mut logged = or_noted(bot.logged_turns(coverage.since), &mut failures);
        logged.retain(|turn| coverage.holds(turn.started_at) && coverage.wants(&turn.session.key));
        logged.extend(of_chats_left_out(coverage, &logged, work)?);
        let judgments = crate::measure::judgments_of(bot, coverage.since, coverage.keys.as_ref());
        let mut judgments = or_noted(judgments, &mut failures);
        judgments.retain(|judgment| coverage.holds(judgment.at));
        let mut runs = or_noted(bot.scheduled_runs(), &mut failures);
        runs.retain(|run| coverage.holds(run.at) && coverage.keys.is_none());
        Ok(Self { logged, judgments, runs, tool_counts: bot.tool_counts(), failures })
    }

    pub fn tables(&self, bot: &Bot, cleaner: &Cleaner) -> Tables {
        let calls =
            |calls: &[LoggedCall]| calls.iter().map(|logged| call(logged, cleaner)).collect();
        let turn = |turn: &LoggedTurn| LoggedTurn {
            id: cleaner.id(&turn.id),
            session: info(&turn.session, cleaner),
            calls: calls(&turn.calls),
            ..*turn
        };
        let mut judged = BTreeMap::new();
        for Judgment { at, chat, calls: own } in &self.judgments {
            let new = || JudgedChat { chat: info(chat, cleaner), judgments: Vec::new() };
            judged.entry(&chat.key).or_insert_with(new).judgments.push((*at, calls(own)));
        }
        let tool_counts = self.tool_counts.as_ref().map(|counts| ToolCounts {
            by_name: counts
                .by_name
                .iter()
                .map(|(name, &count)| (cleaner.id(name), count))
                .collect(),
            model_calls: counts.model_calls,
        });
        // A line that could not be read is marked in its place.
        let unread =
            bot.recorded.diagnostics.iter().filter(|fault| fault.severity == Severity::Error);
        Tables {
            has_store: bot.is_store_readable(),
            failure: bot.store_failure().map(|failure| cleaner.notice(&failure)),
            notices: self
                .failures
                .iter()
                .chain(unread)
                .map(|fault| cleaner.notice(fault))
                .collect(),
            catalogs: bot
                .catalogs()
                .iter()
                .map(|catalog| cleaner.settings(&catalog.graph))
                .collect(),
            logged_turns: self.logged.iter().map(turn).collect(),
            judged_chats: judged.into_values().collect(),
            scheduled_runs: self.runs.clone(),
            tool_counts,
        }
    }
}

fn or_noted<T>(read: Result<Vec<T>, Text>, failures: &mut Vec<Diagnostic>) -> Vec<T> {
    read.unwrap_or_else(|failure| {
        failures.push(Diagnostic::error(failure));
        Vec::new()
    })
}

fn call(call: &LoggedCall, cleaner: &Cleaner) -> LoggedCall {
    LoggedCall {
        service: call.service.as_deref().map(|service| cleaner.id(service)),
        model: call.model.as_deref().map(|model| cleaner.model(model)),
        receipt: call.receipt.as_ref().map(|receipt| Receipt {
            upstream: receipt.upstream.as_deref().map(|upstream| cleaner.address(upstream)),
            path: cleaner.path(&receipt.path),
            usage: receipt.usage,
        }),
        ..*call
    }
}

/// A chat that spoke only in the period before counts in the comparison, so its bill comes along, and no word.
fn of_chats_left_out(
    coverage: &Coverage,
    logged: &[LoggedTurn],
    work: &Work,
) -> Result<Vec<LoggedTurn>, Cancelled> {
    let Some(period) = &coverage.period else { return Ok(Vec::new()) };
    let exported: HashSet<&str> =
        coverage.chats.iter().map(|chat| chat.session.info.handle()).collect();
    let in_tables: HashSet<&str> = logged.iter().map(|turn| turn.session.key.as_str()).collect();
    let is_left_out = |info: &&SessionInfo| {
        coverage.wants(&info.key)
            && !exported.contains(info.handle())
            && !in_tables.contains(info.key.as_str())
    };
    let left_out = work.bot.sessions.iter().filter(is_left_out);
    let keys: HashSet<String> = left_out
        .filter(|info| info.updated_at >= coverage.since)
        .map(|info| info.key.clone())
        .collect();
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let mut turns: Vec<LoggedTurn> = Vec::new();
    for row in Traffic::read(work, coverage.since, Some(&keys))?.billed {
        let is_left_out =
            row.turn.place.as_ref().is_some_and(|place| !exported.contains(&*place.session));
        if !is_left_out || period.half_of(row.turn.started_at) != Some(Half::Previous) {
            continue;
        }
        // A request for a summary is no turn, so it is billed with the turn before it.
        if turns.is_empty() || (row.is_first && row.turn.is_counted) {
            turns.push(LoggedTurn {
                id: row.turn.id.clone(),
                session: SessionInfo {
                    key: row.turn.session_key.clone(),
                    ..SessionInfo::default()
                },
                started_at: row.turn.started_at,
                ended_at: row.turn.started_at,
                calls: Vec::new(),
            });
        }
        if let Some(turn) = turns.last_mut().filter(|_| row.is_billed) {
            turn.calls.push(LoggedCall {
                receipt: row.facts.receipt.as_deref().cloned(),
                ended_at: Some(row.time()),
                service: row.facts.service,
                model: row.facts.model,
                count: row.count,
            });
        }
    }
    Ok(turns)
}
