//! Keeping captures tied to the store as either of them changes.

use crate::model::{Config, RecordIndex, SessionInfo, SessionSummary, StoredSession};
use crate::recording::capture::{Capture, Digest};
use crate::recording::landmarks::{Landmarks, SummaryLandmark, TurnLandmarks};
use crate::recording::link::join;
use crate::source::records::Records;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

const MOST_READ_SINGLY: usize = 4;

/// The landmarks of each session, as of its last change.
#[derive(Clone, Default)]
pub struct Linker {
    sessions: HashMap<String, (SessionInfo, Arc<[TurnLandmarks]>)>,
    summaries: Vec<SessionSummary>,
    /// Rises with every change.
    pub revision: u64,
}

fn entry(
    session: &StoredSession,
    config: &Config,
) -> (String, (SessionInfo, Arc<[TurnLandmarks]>)) {
    let landmarks = TurnLandmarks::of_session(session, config);
    (session.info.handle().into(), (session.info.clone(), landmarks.into()))
}

impl Linker {
    /// Takes a session's landmarks from rows that are at hand.
    pub fn learn(&mut self, session: &StoredSession, config: &Config) {
        self.sessions.extend([entry(session, config)]);
        self.revision += 1;
    }

    /// Reads the sessions that have changed. One that cannot be read keeps its last landmarks.
    pub fn refresh(&mut self, records: &dyn Records, sessions: &[SessionInfo], config: &Config) {
        let handles: HashSet<&str> = sessions.iter().map(SessionInfo::handle).collect();
        let known = self.sessions.len();
        self.sessions.retain(|handle, _| handles.contains(handle.as_str()));
        if self.sessions.len() < known {
            self.revision += 1;
        }
        let is_known = |info: &SessionInfo| {
            self.sessions.get(info.handle()).is_some_and(|(known, _)| known == info)
        };
        let changed: Vec<&SessionInfo> = sessions.iter().filter(|info| !is_known(info)).collect();
        // Not every store has an index, so reading one session can cost as much as reading all.
        if changed.len() > MOST_READ_SINGLY
            && let Ok(mut all) = records.sessions_since(i64::MIN)
        {
            let take = |info: &SessionInfo| {
                all.remove(info.handle())
                    .unwrap_or(StoredSession { info: info.clone(), ..StoredSession::default() })
            };
            let read: Vec<StoredSession> = changed.into_iter().map(take).collect();
            self.sessions.par_extend(read.into_par_iter().map(|session| entry(&session, config)));
            self.revision += 1;
        } else {
            for session in changed.into_iter().flat_map(|info| records.session(info)) {
                self.learn(&session, config);
            }
        }
        if !sessions.is_empty()
            && let Ok(summaries) = records.summaries()
            && summaries != self.summaries
        {
            self.summaries = summaries;
            self.revision += 1;
        }
    }

    pub fn join(
        &self,
        traces: &RecordIndex,
        captures: &[Arc<Capture>],
        config: &Config,
    ) -> RecordIndex {
        let mut turns: Vec<&TurnLandmarks> =
            self.sessions.values().flat_map(|(_, turns)| turns.iter()).collect();
        let stored: HashSet<&String> = turns.iter().map(|turn| &turn.id).collect();
        let unstored = traces.turns.iter().filter(|trace| !stored.contains(&trace.id));
        let traced: Vec<TurnLandmarks> =
            unstored.map(|trace| TurnLandmarks::of_trace(trace)).collect();
        turns.extend(&traced);
        let summaries: Vec<SummaryLandmark> =
            self.summaries.iter().filter_map(|summary| self.landmark(summary)).collect();
        join(traces, captures, &Landmarks::new(turns, &summaries), config)
    }

    fn landmark(&self, summary: &SessionSummary) -> Option<SummaryLandmark> {
        let (info, _) = self.sessions.get(&summary.session_id)?;
        Some(SummaryLandmark {
            session_key: info.key.clone(),
            text: Digest::of(&summary.text),
            created_at: summary.created_at,
        })
    }
}
