//! Queries over every turn of one session. They share their work out among the cores, and take
//! from an earlier answer what a new turn leaves as it was.

use super::{Report, Subject};
use crate::analysis::Inspector;
use crate::analysis::budgets::SessionModel;
use crate::analysis::prices::Pricing;
use crate::analysis::replay::{
    self, Observed, Outcome, Overhead, RecordedSizes, Replay, outcome, stored_first_calls,
};
use crate::analysis::timeline::{self, Bar, Timeline};
use crate::model::{Bound, Cancel, Cancelled};
use crate::rebuild::{CallRef, Conditions, TurnRef};
use crate::text::Text;
use crate::zhin::release::Setting;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

pub fn timeline(
    Subject { inspector, at }: &Subject,
    earlier: Option<&Report>,
    cancel: &Cancel,
) -> Result<Timeline, Cancelled> {
    let (calls, left_out) = timeline::calls_around(inspector.conversation(), at.turn);
    let mut known: HashMap<CallRef, &Bar> = HashMap::new();
    if let Some(Report::Timeline(then, timeline)) = earlier {
        let first_changed = TurnRef::Past(inspector.turns_unchanged_since(&then.inspector));
        let has_no_lender = inspector.conversation().recorded.turns.is_empty()
            && then.inspector.conversation().recorded.turns.is_empty();
        let holds = |bar: &&Bar| bar.at.turn < first_changed && (bar.is_final || has_no_lender);
        known.extend(timeline.bars.iter().filter(holds).map(|bar| (bar.at, bar)));
    }
    // A run of new bars reads one call more than it has, so runs are long.
    let run_length = calls.len().div_ceil(2 * rayon::current_num_threads()).max(8);
    let alike = calls.chunk_by(|a, b| known.contains_key(a) == known.contains_key(b));
    let runs: Vec<&[CallRef]> = alike.flat_map(|run| run.chunks(run_length)).collect();
    let bars_of = |run: &[CallRef]| {
        let kept: Option<Vec<Bar>> = run.iter().map(|at| known.get(at).copied().cloned()).collect();
        kept.map_or_else(|| timeline::bars(inspector, run, cancel), Ok)
    };
    let bars: Vec<Vec<Bar>> = runs.into_par_iter().map(bars_of).collect::<Result<_, _>>()?;
    let zone = Conditions::of(&inspector.projector, *at, &inspector.what_if).zone;
    Ok(Timeline { bars: bars.into_iter().flatten().collect(), left_out, zone })
}

/// `measure` for the first call of each stored turn that has a recording.
fn of_recorded_turns<T: Send>(
    inspector: &Inspector,
    cancel: &Cancel,
    measure: impl Fn(CallRef) -> T + Sync,
) -> Result<HashMap<CallRef, T>, Cancelled> {
    let conversation = inspector.conversation();
    let calls: Vec<CallRef> = stored_first_calls(conversation)
        .filter(|&at| !conversation.attempts(at).is_empty())
        .collect();
    calls.into_par_iter().map(|at| cancel.check().map(|()| (at, measure(at)))).collect()
}

pub fn replay(
    inspector: &Inspector,
    earlier: Option<&Report>,
    cancel: &Cancel,
) -> Result<Replay, Cancelled> {
    let chosen = Inspector {
        tokenizer: Arc::default(),
        ..inspector.with_what_if(|what_if| what_if.window = None)
    };
    let current = chosen.with_what_if(|what_if| *what_if = what_if.baseline());
    let conversation = inspector.conversation();
    let scene = inspector.scene(conversation.last_turn());
    let release = inspector.release(conversation.last_turn());

    let mut known: HashMap<CallRef, RecordedSizes> = HashMap::new();
    if let Some(Report::Replay(then, replay)) = earlier {
        // They are the sizes with no what-if, so they outlast a change of it.
        let as_now = then.inspector.with_what_if(|what_if| *what_if = inspector.what_if.clone());
        let is_comparable = then.inspector.what_if.baseline() == inspector.what_if.baseline();
        let first_changed = TurnRef::Past(
            inspector.turns_unchanged_since(&Inspector { source: inspector.source, ..as_now }),
        );
        known
            .extend(replay.sizes.iter().filter(|(at, _)| is_comparable && at.turn < first_changed));
    }
    let sizes = of_recorded_turns(&current, cancel, |at| {
        known.get(&at).copied().unwrap_or_else(|| RecordedSizes::of(&current, at))
    })?;
    let current_overheads = replay::overheads(&current, |at| Some(sizes.get(&at)?.overhead));
    let overheads_of = |other: &Inspector| {
        if other.what_if.changes_only_history(&current.what_if) {
            return Ok(current_overheads.clone());
        }
        let own = of_recorded_turns(other, cancel, |at| Overhead::under(other, at))?;
        Ok(replay::with_same_built_ins(
            replay::overheads(other, |at| own.get(&at).copied()),
            &current_overheads,
        ))
    };
    let chosen_overheads = overheads_of(&chosen)?;
    let mut replay = Replay {
        release,
        scene,
        turns: chosen_overheads.len(),
        is_complete: chosen_overheads.iter().all(|overhead| overhead.is_complete),
        provider: Observed::of(
            stored_first_calls(conversation)
                .filter_map(|at| Some(conversation.provider_count(at)?.input))
                .collect(),
        ),
        recorded: Observed::of(sizes.values().filter_map(|size| size.recorded).collect()),
        current: Outcome::default(),
        chosen: None,
        upgraded: None,
        by_budget: Vec::new(),
        config_lines: Text::default(),
        pricing: Pricing::of(&inspector.projector.snapshot),
        sizes,
    };
    if release.rules.has(Setting::HistoryTokens) {
        let in_use =
            [&current, &chosen].map(|each| each.projector.limits(scene, &each.what_if).budget);
        replay.by_budget =
            by_budget(&chosen, replay::budgets_around(in_use), &chosen_overheads, cancel)?;
        replay.config_lines = replay::budget_config(
            &inspector.workspace().config,
            scene,
            in_use[1],
            inspector.what_if.max_messages,
        );
    }
    replay.current = outcome(&current, &current_overheads, cancel)?;
    if chosen.what_if != current.what_if {
        replay.chosen = Some(outcome(&chosen, &chosen_overheads, cancel)?);
    }
    if let Some(rules) = release.rules.upgrade() {
        let upgraded = chosen.with_what_if(|what_if| what_if.rules = Some(rules));
        replay.upgraded = Some((rules, outcome(&upgraded, &overheads_of(&upgraded)?, cancel)?));
    }
    Ok(replay)
}

fn by_budget(
    chosen: &Inspector,
    budgets: Vec<Bound>,
    overheads: &[Overhead],
    cancel: &Cancel,
) -> Result<Vec<Outcome>, Cancelled> {
    let model = SessionModel::of(chosen, cancel)?;
    let under = |budget: Bound| {
        let inspector = chosen.with_what_if(|what_if| what_if.budget = Some(budget));
        let calls = crate::rebuild::first_calls(&inspector.projector, &inspector.what_if, cancel)?;
        let cost = model
            .as_ref()
            .map(|model| model.priced(&calls, None).iter().map(|turn| turn.cost).sum());
        Ok(Outcome { cost, ..replay::outcome_of(&inspector, &calls, overheads) })
    };
    budgets.into_par_iter().map(under).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Snapshot, StoredSession};
    use crate::rebuild::{Projector, WhatIf};
    use crate::render::{Presenter, json};
    use crate::testing::{random, snapshot_of};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(random::seeded(16))]

        #[test]
        fn an_earlier_timeline_changes_no_result(rows in random::rows(), new_rows in 0..12_usize) {
            let then = snapshot_of(StoredSession { rows: rows[..rows.len().saturating_sub(new_rows)].into(), ..StoredSession::default() });
            let now = Snapshot { session: Arc::new(StoredSession { rows, ..StoredSession::default() }), ..then.clone() };
            let tokenizer = Arc::default();
            let answer = |snapshot: &Snapshot, earlier: Option<&Report>| {
                let inspector = Inspector::new(Projector::new(snapshot.clone()), Arc::clone(&tokenizer), WhatIf::default());
                let subject = Subject { at: inspector.conversation().last_turn().first_call(), inspector };
                Report::Timeline(subject.clone(), timeline(&subject, earlier, &Cancel::default()).unwrap())
            };
            let [carried_on, fresh] = [Some(&answer(&then, None)), None].map(|earlier| json::report(&answer(&now, earlier), &Presenter::default()));
            prop_assert_eq!(carried_on, fresh);
        }
    }
}
