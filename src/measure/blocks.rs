//! Measuring calls in full: each is read or rebuilt, just as `show` gives it.

use super::{CallRow, Size, Work, billed_calls, digest};
use crate::analysis::Inspector;
use crate::analysis::cache::expect;
use crate::analysis::cache::prefix::{has_moved, prefix_since};
use crate::analysis::diff::is_comparable;
use crate::model::Cancelled;
use crate::rebuild::{CallRef, Conversation, Request, TurnRef};

/// A run reads one call more than it has, so runs are not short.
const SHORTEST_RUN: usize = 8;

/// A row for each of `calls`, which are in order.
pub fn measure_in_full(
    work: &Work,
    inspector: &Inspector,
    calls: &[CallRef],
) -> Result<Vec<CallRow>, Cancelled> {
    let inspector = &inspector.measuring();
    let mut rows = Vec::new();
    for of_turn in calls.chunk_by(|a, b| a.turn == b.turn) {
        let billed = billed_calls(&inspector.rebuilder, of_turn[0].turn);
        rows.extend(billed.into_iter().filter(|row| of_turn.contains(&row.at)));
    }
    let settings = work.cache.number_of(inspector);
    let pasts = pasts(inspector.conversation());
    let run_length = rows.len().div_ceil(2 * rayon::current_num_threads()).max(SHORTEST_RUN);
    let measure_run = |run: &&[CallRow]| {
        let mut previous = None;
        let mut measured = run.to_vec();
        for row in &mut measured {
            work.cancel.check()?;
            let key = (settings, row.at, inputs_of(inspector, row, &pasts));
            row.size = Some(work.cache.get(key, || size_of(inspector, row, &mut previous)));
            row.price(&inspector.rebuilder.snapshot);
        }
        Ok(measured)
    };
    Ok(work.each(&Vec::from_iter(rows.chunks(run_length)), measure_run)?.concat())
}

/// `previous` is the step that was measured last, which the next is nearly always compared with.
fn size_of(inspector: &Inspector, row: &CallRow, previous: &mut Option<Request>) -> Size {
    let conversation = inspector.conversation();
    let request = inspector.request(row.at);
    let mut size = Size::of(&request);
    if !row.is_step {
        return size;
    }
    let before = conversation.previous_call(row.at).map(|at| {
        previous.take().filter(|known| known.at == at).unwrap_or_else(|| inspector.request(at))
    });
    size.memory.has_moved = before.as_ref().is_some_and(|before| has_moved(before, &request));
    let before = before.as_ref().filter(|before| is_comparable(conversation, before.at, row.at));
    let prefix = prefix_since(before, &request, &inspector.tokenizer);
    size.expectation = Some(expect(before, &request, &prefix));
    *previous = Some(request);
    size
}

/// For each turn and then the next, the digest of the session's rows and recordings up to its end.
fn pasts(conversation: &Conversation) -> Vec<u64> {
    let session = &conversation.session;
    let summaries =
        session.summaries.iter().map(|summary| (&summary.text, summary.anchor, summary.created_at));
    let mut past = digest((session.info.handle(), Vec::from_iter(summaries)));
    let mut rows = session.rows.iter().enumerate().peekable();
    let mut pasts = Vec::new();
    for turn in conversation.turns.iter().map(Some).chain([None]) {
        let last_row = turn.map_or(Some(usize::MAX), |turn| turn.rows.iter().copied().max());
        while let Some((_, row)) = rows.next_if(|(index, _)| Some(*index) <= last_row) {
            past = digest((past, row.id, row.parent, row.timestamp, &row.payload, &row.extra));
        }
        if let Some(turn) = turn {
            let attempts = turn.recorded_calls().iter().flat_map(|call| &call.attempts);
            let spans = Vec::from_iter(attempts.map(|attempt| attempt.body.span));
            past = digest((past, &turn.id, turn.abandoned, turn.calls(), spans));
        }
        pasts.push(past);
    }
    pasts
}

/// A call without a recording of its own borrows from the newest, whichever chat that is of.
fn inputs_of(inspector: &Inspector, row: &CallRow, pasts: &[u64]) -> u64 {
    let conversation = inspector.conversation();
    let past = match row.at.turn {
        TurnRef::Past(index) => pasts[index],
        TurnRef::Next => pasts[pasts.len() - 1],
    };
    let is_unrecorded = |at: CallRef| conversation.attempts(at).is_empty();
    let borrows = is_unrecorded(row.at)
        || conversation.previous_call(row.at).is_some_and(is_unrecorded)
        || inspector.is_what_if(row.at.turn);
    let lenders = borrows.then(|| conversation.recorded.newest());
    digest((past, lenders, inspector.release(row.at.turn).rules.name, &row.facts.model))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::{Cache, Scenario};
    use crate::model::{Bound, RecordIndex, Snapshot};
    use crate::rebuild::Rebuilder;
    use crate::testing::{random, sample_bot, with_work};
    use proptest::prelude::*;
    use std::sync::Arc;

    proptest! {
        #![proptest_config(random::seeded(12))]

        #[test]
        fn what_was_measured_before_changes_no_result(new_rows in 0..20_usize, new_recordings in 0..6_usize, budget in prop::option::of(200..900_usize)) {
            let bot = sample_bot();
            let now = bot.snapshot(&bot.session(None));
            let mut then = now.clone();
            let rows = &mut Arc::make_mut(&mut then.session).rows;
            rows.truncate(rows.len().saturating_sub(new_rows));
            let recorded = &now.recorded.turns[..now.recorded.turns.len().saturating_sub(new_recordings)];
            then.recorded = Arc::new(RecordIndex::new(recorded.into(), Vec::new()));
            let scenario = Scenario::default().with(|what_if| what_if.budget = budget.map(Bound::AtMost));
            let measured = |snapshot: &Snapshot, cache: &Cache| {
                let inspector = scenario.inspector(&Rebuilder::new(snapshot.clone()));
                let conversation = inspector.conversation();
                let calls: Vec<CallRef> = conversation.past_turns().flat_map(|(turn, _)| conversation.calls_of(turn)).collect();
                let rows = with_work(&bot, &scenario, |work| measure_in_full(&Work { cache, ..*work }, &inspector, &calls)).unwrap();
                let figures = |size: &Size| (size.segments(), size.memory.has_moved, size.expectation.as_ref().map(|hit| hit.expected));
                Vec::from_iter(rows.iter().map(|row| figures(row.size.as_ref().unwrap())))
            };
            let used = Cache::default();
            measured(&then, &used);
            prop_assert_eq!(measured(&now, &used), measured(&now, &Cache::default()));
        }
    }
}
