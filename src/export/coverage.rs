//! Which chats, turns and rows an export holds.

use crate::bot::{Bot, Sweep};
use crate::measure::{Period, PeriodChoice, Work, entry_of};
use crate::model::{Diagnostic, RecordedTurn, SessionInfo, StoredSession};
use crate::rebuild::{Rebuilder, TurnName};
use crate::reports::subject::{Subject, Target, billed_keys_of};
use crate::text::{Text, tr};
use crate::zhin::turns::{Turn, parent_in_id};
use anyhow::Result;
use std::collections::HashSet;
use std::sync::Arc;

/// With none of them, it is everything on record.
pub struct ExportChoice {
    pub turn: Option<TurnName>,
    pub chats: Option<String>,
    pub period: Option<PeriodChoice>,
}

/// One epoch of a chat, up to the last turn that was asked for.
pub struct CoveredChat {
    pub name: Text,
    /// With every earlier row, since a larger budget may reach any of them.
    pub session: StoredSession,
    pub recorded: Vec<Arc<RecordedTurn>>,
    /// Those that were asked for.
    pub turns: usize,
    pub last_turn_at: Option<i64>,
}

pub struct Coverage {
    /// Newest first.
    pub chats: Vec<CoveredChat>,
    /// `None` is every chat.
    pub keys: Option<HashSet<String>>,
    pub period: Option<Period>,
    /// Of recordings and figures. They go back over the period before, which reports compare with.
    pub since: i64,
    pub until: Option<i64>,
    pub failures: Vec<Diagnostic>,
}

impl Coverage {
    pub fn of(asked: &ExportChoice, work: &Work) -> Result<Self> {
        match (&asked.turn, &asked.period) {
            (Some(_), Some(_)) => Err(tr!(
                "export takes a turn or a period, not both",
                "export 只能指定轮次或时间段之一"
            )
            .into()),
            (Some(turn), None) => Self::of_turn(turn, asked, work.bot),
            (None, _) => Self::of_chats(asked, work),
        }
    }

    fn of_turn(turn: &TurnName, asked: &ExportChoice, bot: &Bot) -> Result<Self> {
        let target = Target { session: asked.chats.clone(), turn: turn.clone(), call: None };
        let Subject { rebuilder, at, .. } = Subject::open(bot, &target)?;
        let conversation = &rebuilder.conversation;
        let until = conversation.turn(at.turn).map(|turn| turn.started_at + 1);
        let known = bot.diagnostics();
        let failures =
            rebuilder.snapshot.store_diagnostics.iter().filter(|failure| !known.contains(failure));
        Ok(Self {
            chats: vec![CoveredChat { turns: 1, ..CoveredChat::of(&rebuilder, 0, 0, until) }],
            keys: Some([conversation.session.info.key.clone()].into()),
            failures: failures.cloned().collect(),
            period: None,
            since: 0,
            until,
        })
    }

    fn of_chats(asked: &ExportChoice, work: &Work) -> Result<Self> {
        let bot = work.bot;
        let period = asked.period.as_ref().map(|choice| Period::of(choice, work)).transpose()?;
        let has_end = asked.period.as_ref().is_some_and(|choice| choice.until.is_some());
        let until = period.as_ref().filter(|_| has_end).map(|period| period.until);
        let (first, since) =
            period.as_ref().map_or((0, 0), |period| (period.since, period.previous_since));
        let keys = asked.chats.as_deref().map(|names| keys_named(bot, names, since)).transpose()?;

        let sweep = Sweep { since: first, keys: keys.as_ref(), cancel: work.cancel };
        let (mut chats, failures) = sweep.run(bot, |snapshot| {
            Ok(CoveredChat::of(&Rebuilder::new(snapshot), first, since, until))
        })?;
        if period.is_some() {
            chats.retain(|chat| chat.turns > 0);
        } else {
            let found: HashSet<String> =
                chats.iter().map(|chat| chat.session.info.handle().into()).collect();
            let is_empty =
                |info: &&SessionInfo| sweep.wants(&info.key) && !found.contains(info.handle());
            for info in bot.sessions.iter().filter(is_empty) {
                chats.push(CoveredChat::of(
                    &Rebuilder::new(bot.snapshot(&bot.read_session(info))),
                    0,
                    0,
                    None,
                ));
            }
        }
        // A session's id names one epoch of its chat.
        let is_named =
            |chat: &CoveredChat| asked.chats.is_some() && chat.session.info.id == asked.chats;
        if chats.iter().any(is_named) {
            chats.retain(is_named);
        }
        chats.sort_by_cached_key(|chat| {
            let info = &chat.session.info;
            std::cmp::Reverse((info.updated_at, info.created_at, info.id.clone()))
        });
        Ok(Self { chats, keys, period, since, until, failures })
    }

    pub fn holds(&self, time: i64) -> bool {
        time >= self.since && self.until.is_none_or(|until| time < until)
    }

    pub fn wants(&self, key: &str) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(key))
    }

    pub fn recorded(&self) -> impl Iterator<Item = &Arc<RecordedTurn>> {
        self.chats.iter().flat_map(|chat| &chat.recorded)
    }
}

/// One name, or else several with commas between them.
fn keys_named(bot: &Bot, names: &str, since: i64) -> Result<HashSet<String>, Text> {
    if let Ok(keys) = billed_keys_of(bot, Some(names), since) {
        return Ok(keys.unwrap_or_default());
    }
    let mut keys = HashSet::new();
    for name in names.split([',', '，']).map(str::trim).filter(|name| !name.is_empty()) {
        keys.extend(billed_keys_of(bot, Some(name), since)?.into_iter().flatten());
    }
    Ok(keys)
}

impl CoveredChat {
    /// Turns are asked for from `first` on, and keep their recordings from `since` on.
    fn of(rebuilder: &Rebuilder, first: i64, since: i64, until: Option<i64>) -> Self {
        let conversation = &rebuilder.conversation;
        let is_in_time = |turn: &Turn| until.is_none_or(|until| turn.started_at < until);
        let in_time: HashSet<&str> = conversation
            .turns
            .iter()
            .filter(|turn| is_in_time(turn))
            .map(|turn| &*turn.id)
            .collect();
        let ran_under_one = |turn: &Turn| {
            let mut parents = std::iter::successors(parent_in_id(&turn.id), |id| parent_in_id(id));
            let named = turn.record.as_ref().and_then(|record| record.parent.as_deref());
            parents.any(|id| in_time.contains(id)) || named.is_some_and(|id| in_time.contains(id))
        };
        let (kept, later): (Vec<&Turn>, Vec<&Turn>) =
            conversation.turns.iter().partition(|turn| is_in_time(turn) || ran_under_one(turn));

        let mut session = StoredSession::clone(&conversation.session);
        if let Some(next) = later.iter().map(|turn| turn.started_at).min() {
            let last_row = kept.iter().flat_map(|turn| turn.rows.iter().chain(&turn.copies)).max();
            cut(&mut session, last_row.map_or(0, |last| last + 1), next);
        }
        let is_asked_for = |turn: &&&Turn| turn.started_at >= first && !turn.is_nested();
        let recent = kept.iter().filter(|turn| turn.started_at >= since);
        Self {
            name: entry_of(rebuilder).name,
            recorded: recent.filter_map(|turn| turn.record.clone()).collect(),
            turns: kept.iter().filter(is_asked_for).count(),
            last_turn_at: kept.iter().map(|turn| turn.started_at).max(),
            session,
        }
    }
}

/// The session as it was with so many rows, before the turn that began at `next`.
fn cut(session: &mut StoredSession, rows: usize, next: i64) {
    session.rows.truncate(rows);
    let last = session.rows.last();
    session.info.leaf = last.map(|row| row.id);
    session.info.updated_at = last.map_or(session.info.created_at, |row| row.timestamp);
    session
        .summaries
        .retain(|summary| summary.created_at < next && summary.anchor <= last.map(|row| row.id));
}
