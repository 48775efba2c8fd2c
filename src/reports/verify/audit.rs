//! Every recorded request of a bot, against its rebuild.

use crate::analysis::verify::Discrepancy;
use crate::analysis::{Inspector, Verdict};
use crate::model::{Cancel, Cancelled, CapturePlace, OtherRequest};
use crate::recording::link::UNPLACED_KEY;
use crate::text::tr;
use crate::zhin::release::{RELEASES, RuleSet};
use std::cmp::Reverse;
use std::collections::HashMap;

/// One recorded request.
pub struct AuditedCall {
    pub sent_at: i64,
    pub session_key: Option<String>,
    /// Zhin's id, if the request belongs to a turn that has one.
    pub turn_id: Option<String>,
    /// What to give as `TURN` to see the request.
    pub selector: Option<String>,
    pub call: usize,
    pub attempt: usize,
    pub capture: Option<CapturePlace>,
    pub rules: Option<&'static RuleSet>,
    pub verdict: Verdict,
}

/// The requests that have one outcome for one reason.
pub struct VerdictGroup<'a> {
    pub verdict: &'a Verdict,
    pub count: usize,
    pub first: &'a AuditedCall,
}

#[derive(Default)]
pub struct Audit {
    /// In order of time.
    pub calls: Vec<AuditedCall>,
}

impl Audit {
    pub fn add_session(&mut self, inspector: &Inspector, cancel: &Cancel) -> Result<(), Cancelled> {
        let conversation = inspector.conversation();
        let key = &conversation.session.info.key;
        for (turn_ref, turn) in conversation.past_turns() {
            cancel.check()?;
            let Some(record) = &turn.record else { continue };
            for (at, call) in conversation.calls_of(turn_ref).zip(&record.calls) {
                if !call.has_body() {
                    continue;
                }
                let rebuilt =
                    crate::rebuild::rebuild_call(&inspector.rebuilder, at, &inspector.what_if);
                for (attempt, sending) in (1..).zip(&call.attempts) {
                    self.calls.push(AuditedCall {
                        sent_at: sending.sent_at,
                        session_key: (key != UNPLACED_KEY).then(|| key.clone()),
                        turn_id: (turn.is_stored() || record.is_traced).then(|| turn.id.clone()),
                        selector: Some(turn.id.clone()),
                        call: at.call,
                        attempt,
                        capture: sending.exchange.as_ref().map(|exchange| exchange.place.clone()),
                        rules: Some(rebuilt.release.rules),
                        verdict: inspector.verify_attempt(&rebuilt, attempt),
                    });
                }
            }
        }
        self.calls.sort_by_key(|call| call.sent_at);
        Ok(())
    }

    pub fn add_other_requests(&mut self, requests: &[OtherRequest]) {
        for request in requests {
            self.calls.push(AuditedCall {
                sent_at: request.sent_at,
                session_key: None,
                turn_id: None,
                selector: None,
                call: 1,
                attempt: 1,
                capture: Some(request.place.clone()),
                rules: None,
                verdict: Verdict::Unavailable(tr!(
                    "{path} is no model call",
                    "{path} 不是模型调用",
                    path = request.path
                )),
            });
        }
        self.calls.sort_by_key(|call| call.sent_at);
    }

    pub fn has_difference(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.verdict, Verdict::Differs(_)))
    }

    /// Matches, then differences, then what cannot be checked; the commonest of each first.
    pub fn outcomes(&self) -> Vec<VerdictGroup<'_>> {
        let mut outcomes: Vec<VerdictGroup> = Vec::new();
        let mut places = HashMap::new();
        for call in &self.calls {
            let key = match &call.verdict {
                Verdict::Match => None,
                Verdict::Differs(Discrepancy { part, cause }) => Some((Some(part), cause)),
                Verdict::Unavailable(reason) => Some((None, reason)),
            };
            let place = *places.entry(key).or_insert(outcomes.len());
            if place == outcomes.len() {
                outcomes.push(VerdictGroup { verdict: &call.verdict, count: 0, first: call });
            }
            outcomes[place].count += 1;
        }
        outcomes.sort_by_key(|outcome| {
            let rank = match outcome.verdict {
                Verdict::Match => 0,
                Verdict::Differs(_) => 1,
                Verdict::Unavailable(_) => 2,
            };
            (rank, Reverse(outcome.count))
        });
        outcomes
    }

    /// Each release that was in use, with its number of requests.
    pub fn releases(&self) -> Vec<(&'static RuleSet, usize)> {
        let count = |rules: &'static RuleSet| {
            self.calls.iter().filter(|call| call.rules == Some(rules)).count()
        };
        RELEASES
            .into_iter()
            .map(|rules| (rules, count(rules)))
            .filter(|(_, count)| *count > 0)
            .collect()
    }
}
