//! The turns of many sessions, read once and measured under any number of scenarios.

use super::billed::{KnownTurn, join, judgment_rows, merge_captured};
use super::outline::{SessionOutline, Sizes};
use super::{CallRow, DAY, Scenario, Work, listed};
use crate::bot::naming::session_entry;
use crate::bot::{Bot, Session, Sweep};
use crate::model::{
    Cancelled, Diagnostic, Judgment, SessionDigest, SessionEntry, Snapshot, Workspace,
};
use crate::rebuild::{CallRef, Rebuilder};
use crate::recording::RecordingCache;
use crate::text::Text;
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

pub struct Traffic {
    /// The bot's own facts, with no session.
    pub snapshot: Snapshot,
    pub sessions: Vec<Rebuilder>,
    /// Names each session, and then each that only the usage tables know.
    pub entries: Vec<SessionEntry>,
    /// Every call as it was billed, by the time of its turn. These have no size.
    pub billed: Vec<CallRow>,
    /// Earlier turns were left out.
    pub since: i64,
    /// Some of the bot's chats were left out.
    pub is_partial: bool,
    /// What could not be read.
    pub failures: Vec<Diagnostic>,
    outlines: OnceLock<Vec<SessionOutline>>,
}

impl Traffic {
    /// The turns from `since` on, of the sessions that have one of `keys`, or else of all.
    pub fn read(
        work: &Work,
        since: i64,
        keys: Option<&HashSet<String>>,
    ) -> Result<Self, Cancelled> {
        let bot = work.bot;
        let sweep = Sweep { since, keys, cancel: work.cancel };
        let recordings = Arc::new(RecordingCache::new(rayon::current_num_threads()));
        let (sessions, mut failures) =
            sweep.run(bot, |snapshot| Ok(Rebuilder::sharing(snapshot, recordings.clone())))?;
        let mut logged = bot.logged_turns(since).unwrap_or_else(|failure| {
            failures.push(Diagnostic::error(failure));
            Vec::new()
        });
        logged.retain(|turn| sweep.wants(&turn.session.key));
        let snapshot = bot.snapshot(&Session::default());
        let known = known_turns(work, &sessions, since)?;
        let mut billed = join(known, &logged, &snapshot);
        let judgments = judgments_of(bot, since, keys).unwrap_or_else(|failure| {
            failures.push(Diagnostic::error(failure));
            Vec::new()
        });
        billed.extend(
            work.each(&judgments, |judgment| Ok(judgment_rows(judgment, &snapshot)))?
                .into_iter()
                .flatten(),
        );
        billed.sort_by_key(|row| row.turn.started_at);
        merge_captured(&mut billed, &snapshot);
        billed.retain(|row| row.turn.started_at >= since);
        let mut entries: Vec<SessionEntry> = sessions.iter().map(entry_of).collect();
        let mut named: HashSet<String> =
            entries.iter().map(|entry| entry.info.key.clone()).collect();
        let in_tables = logged
            .iter()
            .map(|turn| &turn.session)
            .chain(judgments.iter().map(|judgment| &*judgment.chat));
        for session in in_tables.filter(|session| named.insert(session.key.clone())) {
            let info = bot.choose(Some(&session.key)).unwrap_or(session);
            entries.push(session_entry(
                info,
                &SessionDigest::default(),
                &bot.recorded,
                &bot.workspace.config,
            ));
        }
        Ok(Self {
            is_partial: keys.is_some(),
            since,
            outlines: OnceLock::new(),
            snapshot,
            sessions,
            entries,
            billed,
            failures,
        })
    }

    /// Every turn of one session that is at hand.
    pub fn of_session(work: &Work, rebuilder: &Rebuilder) -> Result<Self, Cancelled> {
        let sessions = vec![rebuilder.clone()];
        let snapshot = rebuilder.snapshot.clone();
        Ok(Self {
            billed: join(known_turns(work, &sessions, i64::MIN)?, &[], &snapshot),
            entries: vec![entry_of(rebuilder)],
            is_partial: work.bot.sessions.len() > 1,
            since: i64::MIN,
            failures: Vec::new(),
            outlines: OnceLock::new(),
            sessions,
            snapshot,
        })
    }

    /// The billed rows with the size that each was sent in: as recorded, else as today's files give it.
    /// One from before `since` that has no recording may be left with no size.
    pub fn as_sent(&self, work: &Work, since: i64) -> Result<Vec<CallRow>, Cancelled> {
        self.as_sent_under(work, since, None)
    }

    /// The same, with other files than today's for the calls that have no recording.
    pub(super) fn as_sent_under(
        &self,
        work: &Work,
        since: i64,
        files: Option<Arc<Workspace>>,
    ) -> Result<Vec<CallRow>, Cancelled> {
        let assumed = Scenario { files, ..Scenario::default() };
        let assumed = assumed.with(|what_if| what_if.zone = work.scenario.what_if.zone.clone());
        let mut sizes = work.each(self.outlines(work)?, |outline| outline.as_recorded(work))?;
        let lacking: HashSet<usize> = self
            .billed
            .iter()
            .filter(|row| row.turn.started_at >= since)
            .filter_map(|row| row.session.filter(|&session| !sizes[session].contains_key(&row.at)))
            .collect();
        let lacking = Vec::from_iter(lacking);
        let outlines = self.outlines(work)?;
        let rebuilt = work.each(&lacking, |&session| outlines[session].rebuilt(work, &assumed))?;
        for (session, rebuilt) in lacking.into_iter().zip(rebuilt) {
            for (at, size) in rebuilt {
                sizes[session].entry(at).or_insert(size);
            }
        }
        Ok(with_sizes(&self.billed, &sizes))
    }

    /// The same rows with the size and the model that a scenario would have given each step. A call
    /// that no scenario decides, such as a sub-agent's, stays as it was sent.
    pub fn measure(
        &self,
        work: &Work,
        scenario: &Scenario,
        as_sent: &[CallRow],
    ) -> Result<Vec<CallRow>, Cancelled> {
        self.measure_some(work, scenario, as_sent, |_| true)
    }

    /// The same for the sessions whose places are wanted. The others stay as they were sent.
    pub fn measure_some(
        &self,
        work: &Work,
        scenario: &Scenario,
        as_sent: &[CallRow],
        is_wanted: impl Fn(usize) -> bool + Sync,
    ) -> Result<Vec<CallRow>, Cancelled> {
        let outlines = Vec::from_iter(self.outlines(work)?.iter().enumerate());
        let sizes = work.each(&outlines, |&(session, outline)| {
            if is_wanted(session) { outline.rebuilt(work, scenario) } else { Ok(Sizes::new()) }
        })?;
        let mut rows = with_sizes(as_sent, &sizes);
        listed::apply(&self.sessions, &self.snapshot.workspace, &mut rows, as_sent, scenario);
        if let Some(model) = &scenario.model {
            let config = &scenario.files.as_ref().unwrap_or(&self.snapshot.workspace).config;
            let offering = config.services.iter().filter(|service| service.models.contains(model));
            let service =
                offering.min_by_key(|service| !service.is_default).map(|service| &service.name);
            for of_turn in rows.chunk_by_mut(|a, b| Arc::ptr_eq(&a.turn, &b.turn)) {
                // A sub-agent or a summary that had its turn's model is taken to have none of its own.
                let own = of_turn[0].turn.is_counted.then(|| of_turn[0].model().to_owned());
                for row in of_turn
                    .iter_mut()
                    .filter(|row| row.is_step || own.as_deref() == Some(row.model()))
                {
                    row.send_to(model, service);
                }
            }
        }
        Ok(rows)
    }

    /// The session has no rows, so its turns are replayed from their recordings.
    pub fn is_from_recordings(&self, session: usize) -> bool {
        self.outlines.get().is_some_and(|outlines| outlines[session].is_from_recordings)
    }

    fn outlines(&self, work: &Work) -> Result<&[SessionOutline], Cancelled> {
        if let Some(outlines) = self.outlines.get() {
            return Ok(outlines);
        }
        let mut calls: Vec<(&Rebuilder, Vec<CallRef>)> =
            self.sessions.iter().map(|session| (session, Vec::new())).collect();
        for row in &self.billed {
            if let Some(session) = row.session {
                calls[session].1.push(row.at);
            }
        }
        for (_, calls) in &mut calls {
            calls.sort();
        }
        let outlines = work.each(&calls, |(rebuilder, calls)| {
            SessionOutline::of(work, rebuilder, calls.clone())
        })?;
        Ok(self.outlines.get_or_init(|| outlines))
    }
}

/// A judgment names its group, and no session.
pub fn judgments_of(
    bot: &Bot,
    since: i64,
    keys: Option<&HashSet<String>>,
) -> Result<Vec<Judgment>, Text> {
    let mut judgments = bot.judgments(since)?;
    if let Some(keys) = keys.filter(|_| !judgments.is_empty()) {
        let chosen = bot.entries().0.into_iter().filter(|entry| keys.contains(&entry.info.key));
        let groups: HashSet<_> =
            chosen.filter(|entry| entry.scene.is_shared()).map(|entry| entry.scene_id).collect();
        judgments.retain(|Judgment { chat, .. }| {
            keys.contains(&chat.key) || groups.contains(&chat.source_id)
        });
    }
    Ok(judgments)
}

fn known_turns(
    work: &Work,
    sessions: &[Rebuilder],
    since: i64,
) -> Result<Vec<KnownTurn>, Cancelled> {
    let places = Vec::from_iter(0..sessions.len());
    let of_session = |&place: &usize| {
        let rebuilder = &sessions[place];
        // The rows of a turn just outside may be those of a logged turn just inside.
        let near =
            rebuilder.conversation.past_turns().filter(|(_, turn)| turn.started_at + DAY >= since);
        Ok(Vec::from_iter(near.map(|(turn, _)| KnownTurn::of(rebuilder, turn, place))))
    };
    Ok(work.each(&places, of_session)?.into_iter().flatten().collect())
}

fn with_sizes(rows: &[CallRow], sizes: &[Sizes]) -> Vec<CallRow> {
    let mut rows = rows.to_vec();
    for row in &mut rows {
        if let Some(size) = row.session.and_then(|session| sizes[session].get(&row.at)) {
            row.size = Some(size.clone());
        }
    }
    rows
}

/// A session, named by whoever spoke last.
pub fn entry_of(rebuilder: &Rebuilder) -> SessionEntry {
    let conversation = &rebuilder.conversation;
    let speaker = conversation.turns.iter().rev().find_map(|turn| conversation.speaker(turn));
    let digest = SessionDigest { rows: conversation.session.rows.len(), speaker: speaker.cloned() };
    session_entry(
        &conversation.session.info,
        &digest,
        &conversation.recorded,
        &rebuilder.snapshot.workspace.config,
    )
}
