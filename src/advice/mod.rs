//! What could be changed to make a turn smaller, and what each change and all of them would save.

pub mod budgets;
mod calls;
mod case;
mod contexts;
mod edit;
mod messages;
mod prefix;
mod prompt;
mod remedy;
mod repeats;
mod saving;
mod sections;
mod tools;

use crate::analysis::{Finding, Inspector, Topic};
use crate::measure::{CallRow, Size, SourceChoice, Work, billed_calls};
use crate::model::{Block, BudgetKey, Cancelled, Segment, ToolCounts};
use crate::rebuild::{CallRef, Request, TurnRef, first_recording};
use crate::text::{Text, tr};
use crate::zhin::turns::Turn;
use budgets::SceneBudgets;
use case::JudgedTurn;
pub use case::Precision;
pub use edit::{Edit, config_lines, edited, restart_note};
pub use prefix::cache_breaks;
pub use remedy::Advice;
use remedy::Remedy;
use saving::total;
use std::sync::{Arc, OnceLock};

/// With more of a call unknown than this, having found nothing proves nothing.
const MOST_UNKNOWN_SHARE: f64 = 0.2;
/// A finding is left out if the larger ones leave it less than this part of its saving.
const LEAST_OWN_SHARE: f64 = 0.25;

/// How much of a turn the findings rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Enough,
    /// The provider counted `counted` tokens in the largest call, and `unknown` of them are not known here.
    Partial {
        unknown: usize,
        counted: usize,
    },
    /// Parts are unknown, and no count says how large they are.
    Unmeasured,
}

/// What was found in one turn.
pub struct Judgement {
    pub coverage: Completeness,
    /// The dearest first; without prices, the largest.
    pub advice: Vec<Advice>,
    /// With every finding applied at once.
    pub saves_together: usize,
    pub saves_cost: Option<f64>,
    /// The config lines for all of them.
    pub config: Option<Text>,
    /// The calls that did not fail; all of them if each did.
    pub calls: Vec<CallRow>,
    pub failed_calls: usize,
    pub largest: Arc<Request>,
    pub last: Arc<Request>,
}

/// What a turn is judged with besides its own session. Each is worked out only when a finding needs it.
pub struct BotFacts<'a> {
    work: &'a Work<'a>,
    tool_counts: OnceLock<Option<ToolCounts>>,
    budgets: OnceLock<Vec<SceneBudgets>>,
}

impl<'a> BotFacts<'a> {
    pub fn new(work: &'a Work) -> Self {
        Self { work, tool_counts: OnceLock::new(), budgets: OnceLock::new() }
    }

    fn tool_counts(&self) -> Option<&ToolCounts> {
        self.tool_counts.get_or_init(|| self.work.bot.tool_counts()).as_ref()
    }

    fn budgets(&self, key: BudgetKey) -> Option<&SceneBudgets> {
        // Once the work is cancelled, nobody reads its result.
        let scenes = self.budgets.get_or_init(|| budgets::reference(self.work).unwrap_or_default());
        scenes.iter().find(|scene| scene.key == key)
    }
}

/// A past turn is judged as it was sent, unless a what-if is in force or it has no recording.
pub fn judge(
    inspector: &Inspector,
    turn: TurnRef,
    bot: &BotFacts,
    exactness: Precision,
) -> Result<Judgement, Cancelled> {
    let snapshot = &inspector.rebuilder.snapshot;
    let is_stored = inspector.conversation().turn(turn).is_none_or(Turn::is_stored);
    let request = |at: CallRef| {
        let recorded = if is_stored { None } else { inspector.recorded(at) };
        Arc::new(recorded.unwrap_or_else(|| inspector.request(at)))
    };
    let mut calls = billed_calls(&inspector.rebuilder, turn);
    let is_step = |call: &CallRow| !inspector.conversation().is_side_call(call.at);
    keep_if_any(&mut calls, is_step);
    let failed_calls = calls.iter().filter(|call| call.facts.failure.is_some()).count();
    keep_if_any(&mut calls, |call| call.facts.failure.is_none());
    let first = request(calls[0].at);
    let mut largest = first.clone();
    let mut last = first.clone();
    for call in &mut calls {
        bot.work.cancel.check()?;
        if call.at != first.at {
            let earlier = std::mem::replace(&mut last, request(call.at));
            if earlier.total() >= largest.total() {
                largest = earlier;
            }
        }
        call.size = Some(Arc::new(Size::of(&last)));
        call.facts.model = last.model_id().map(Into::into);
        call.price(snapshot);
    }
    if last.total() >= largest.total() {
        largest = last.clone();
    }
    // An edit can be rebuilt only where today's files give what was sent.
    let is_todays = |request: &Request| {
        !request.is_recorded() || inspector.rebuilt(request.at).total() == request.total()
    };
    let may_rebuild =
        exactness != Precision::Projecting || (is_stored && is_todays(&first) && is_todays(&last));
    let case = JudgedTurn {
        rules: last.release.rules,
        calls: &calls,
        first: &first,
        last: &last,
        exactness: if may_rebuild { exactness } else { Precision::Counting },
        inspector,
        bot,
    };
    let mut advice = all_advice(&case)?;
    leave_out_later_sections(&case, &mut advice);
    let mut advice = worth_following(&case, advice);
    if exactness != Precision::Summing {
        note_made_fixes(&case, &mut advice);
    }
    let remedies: Vec<&Remedy> = advice.iter().map(|advice| &advice.remedy).collect();
    let together = case.savings(&remedies);
    let edits: Vec<&Edit> = remedies.iter().filter_map(|remedy| remedy.edit.as_ref()).collect();
    let config = config_lines(&inspector.workspace().config, &edits);
    let saves_cost = case.cost_of(&together);
    for Advice { finding, remedy } in &mut advice {
        if remedy.edit.as_ref().is_some_and(Edit::is_of_config) {
            finding.snippet.clone_from(&config);
        }
    }
    Ok(Judgement {
        coverage: coverage(&largest),
        saves_together: total(&together),
        saves_cost,
        advice,
        config,
        calls,
        failed_calls,
        largest,
        last,
    })
}

fn keep_if_any(calls: &mut Vec<CallRow>, is_wanted: impl Fn(&CallRow) -> bool) {
    if calls.iter().any(&is_wanted) {
        calls.retain(is_wanted);
    }
}

/// A turn without a recording is rebuilt from today's files. A section that the scene's next recording lacks came later.
fn leave_out_later_sections(case: &JudgedTurn, advice: &mut Vec<Advice>) {
    let JudgedTurn { inspector, last, .. } = *case;
    let Some(turn) = inspector.conversation().turn(last.at.turn) else { return };
    if last.is_recorded()
        || inspector.source == SourceChoice::Projected
        || inspector.is_what_if(last.at.turn)
    {
        return;
    }
    let recorded = &inspector.conversation().recorded.turns;
    let later = &recorded[recorded.partition_point(|other| other.started_at <= turn.started_at)..];
    let mut peers =
        later.iter().filter(|other| other.scene == last.scene && other.parent.is_none());
    let Some(next) = peers.find_map(|other| first_recording(&inspector.rebuilder, other)) else {
        return;
    };
    let is_later = |block: &Block| {
        let mut headings = block.text.lines().filter(|line| line.starts_with('#'));
        let is_lacking =
            |heading: &str| !next.body.system.iter().any(|text| text.contains(heading.trim_end()));
        block.segment == Segment::Bootstrap && headings.any(is_lacking)
    };
    advice.retain(|advice| {
        !advice.finding.block.as_ref().and_then(|id| last.block(id)).is_some_and(is_later)
    });
}

/// A recording keeps what was wrong then, though the files may have been mended since.
fn note_made_fixes(case: &JudgedTurn, advice: &mut [Advice]) {
    let JudgedTurn { inspector, last, .. } = *case;
    if !last.is_recorded() {
        return;
    }
    let files = inspector.workspace();
    let today = std::cell::LazyCell::new(|| inspector.rebuilt(last.at));
    let is_no_longer_sent = |block: &Block| {
        block.segment == Segment::Bootstrap && !today.block(&block.id).is_some_and(Block::is_sent)
    };
    for Advice { finding, remedy } in advice {
        let is_made = remedy.edit.as_ref().is_some_and(|edit| edited(files, &[edit]) == *files);
        if is_made
            || finding.block.as_ref().and_then(|id| last.block(id)).is_some_and(is_no_longer_sent)
        {
            finding.is_fixed = true;
            finding.fix = Some(already_fixed());
            finding.snippet = None;
            remedy.edit = None;
        }
    }
}

pub fn already_fixed() -> Text {
    tr!("your files already have the fix", "你的文件已经改好了")
}

fn all_advice(case: &JudgedTurn) -> Result<Vec<Advice>, Cancelled> {
    let mut finders: Vec<fn(&JudgedTurn) -> Vec<Advice>> =
        vec![contexts::advice, messages::advice, repeats::advice, calls::advice];
    // A sub-agent has a prompt and tools of its own, which the chat's files and settings do not decide.
    if !case.inspector.conversation().turn(case.last.at.turn).is_some_and(Turn::is_nested) {
        finders.extend([sections::advice, prompt::advice, prefix::advice, tools::advice]);
    }
    let mut advice = Vec::new();
    for find in finders {
        case.bot.work.cancel.check()?;
        advice.extend(find(case));
    }
    Ok(advice)
}

/// Measures each, and leaves out what saves nothing or what larger ones would mostly have saved.
fn worth_following(case: &JudgedTurn, mut all: Vec<Advice>) -> Vec<Advice> {
    for Advice { finding, remedy } in all
        .iter_mut()
        .filter(|advice| !advice.remedy.keeps.is_empty() || !advice.remedy.skipped.is_empty())
    {
        let savings = case.savings(&[remedy]);
        finding.tokens = Some(total(&savings));
        finding.cost = case.cost_of(&savings);
        if remedy.skipped.is_empty() {
            finding.tokens_per_call =
                savings.iter().map(|saving| saving.tokens.max(0) as usize).max();
        }
    }
    all.retain(|advice| advice.finding.tokens != Some(0));
    // A long turn is the vaguest finding, so it must not crowd out one that names a cause.
    let is_last_resort = |advice: &Advice| advice.finding.topic == Topic::TooManyCalls;
    all.sort_by_key(|advice| (is_last_resort(advice), std::cmp::Reverse(advice.finding.tokens)));
    let counting = JudgedTurn { exactness: Precision::Counting, ..*case };
    let mut left_in_turn: usize = case.calls.iter().map(CallRow::tokens).sum();
    let mut kept: Vec<Advice> = Vec::new();
    for mut advice in all {
        let mut own = advice.finding.tokens.unwrap_or(0);
        let mut remedies: Vec<&Remedy> = kept.iter().map(|kept| &kept.remedy).collect();
        let without = counting.savings(&remedies);
        remedies.push(&advice.remedy);
        let with = counting.savings(&remedies);
        let added = total(&with).saturating_sub(total(&without));
        let adds_enough = added as f64 >= own as f64 * LEAST_OWN_SHARE;
        if is_last_resort(&advice) && own > left_in_turn {
            own = added;
            advice.finding.tokens = Some(added);
            let costs = case.cost_of(&with).zip(case.cost_of(&without));
            advice.finding.cost = costs.map(|(with, without)| (with - without).max(0.0));
        }
        if adds_enough && own <= left_in_turn {
            left_in_turn -= own;
            kept.push(advice);
        }
    }
    kept.sort_by(|a, b| b.finding.cost.unwrap_or(0.0).total_cmp(&a.finding.cost.unwrap_or(0.0)));
    kept
}

impl Judgement {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.advice.iter().map(|advice| &advice.finding)
    }

    pub fn is_healthy(&self) -> bool {
        self.advice.is_empty() && self.coverage == Completeness::Enough && self.failed_calls == 0
    }

    pub fn total(&self) -> usize {
        self.calls.iter().map(CallRow::tokens).sum()
    }

    pub fn is_complete(&self) -> bool {
        self.calls.iter().flat_map(|call| &call.size).all(|size| size.is_complete)
    }
}

fn coverage(call: &Request) -> Completeness {
    // What the provider counted says nothing about another release's request.
    let provider = if call.release.is_what_if() { None } else { call.provider };
    let Some(provider) = provider else {
        return if call.is_complete() { Completeness::Enough } else { Completeness::Unmeasured };
    };
    let unknown = provider.input.saturating_sub(call.total());
    // Tokenizers disagree by up to half, so with no part missing only a larger gap means anything.
    let allowed_share = if call.is_complete() { 0.5 } else { MOST_UNKNOWN_SHARE };
    if unknown as f64 <= provider.input as f64 * allowed_share {
        return Completeness::Enough;
    }
    Completeness::Partial { unknown, counted: provider.input }
}
