//! Why a turn is large: what could change, and what each change and all of them would save.

mod calls;
mod case;
mod contexts;
mod messages;
mod prefix;
mod prompt;
mod remedy;
mod repeats;
mod sections;
mod tools;

use super::story::{Story, story};
use super::upgrade::{Upgrade, upgrade};
use super::{Finding, Inspector, SourceChoice};
use crate::model::{Cancel, Cancelled, ToolCounts};
use crate::rebuild::{CallRef, Request, TurnRef};
use crate::text::Text;
use crate::zhin::turns::Turn;
pub use case::{CallSize, Measure};
use case::{Case, total};
use remedy::{Advice, Remedy};
pub use remedy::{Setting, config_lines};

/// With more of a call unknown than this, having found nothing proves nothing.
const MOST_UNKNOWN_SHARE: f64 = 0.2;
/// A finding is left out if the larger ones leave it less than this part of its saving.
const LEAST_OWN_SHARE: f64 = 0.25;

/// How much of a turn the findings rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Enough,
    /// The provider counted `counted` tokens in the largest call, and `unknown` of them are not known here.
    Partial {
        unknown: usize,
        counted: usize,
    },
    /// Parts are unknown, and no count says how large they are.
    Unmeasured,
}

pub struct Why {
    pub coverage: Coverage,
    pub upgrade: Option<Upgrade>,
    /// The dearest first; without prices, the largest.
    pub findings: Vec<Finding>,
    /// With every finding applied at once.
    pub saves_together: usize,
    pub saves_cost: Option<f64>,
    pub story: Option<Story>,
    pub pricing: super::prices::Pricing,
    /// The config lines for all of them.
    pub config: Option<Text>,
    /// The calls that did not fail; all of them if each did.
    pub calls: Vec<CallSize>,
    pub failed_calls: usize,
    pub largest: Request,
    pub last: Request,
}

/// What a turn is judged with, besides its own session.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub tool_counts: &'a (dyn Fn() -> Option<&'a ToolCounts> + Sync),
    pub cancel: &'a Cancel,
}

pub fn why(
    inspector: &Inspector,
    turn: TurnRef,
    surroundings: Surroundings,
) -> Result<Why, Cancelled> {
    let mut why = judge(inspector, turn, surroundings, Measure::Projecting)?;
    why.upgrade = upgrade(inspector, &why);
    why.story = story(&inspector.projector, turn, &inspector.what_if, true);
    Ok(why)
}

/// A turn is judged under today's files, unless its recording is asked for or is all there is.
pub fn judge(
    inspector: &Inspector,
    turn: TurnRef,
    surroundings: Surroundings,
    measure: Measure,
) -> Result<Why, Cancelled> {
    let conversation = inspector.conversation();
    let prefers_recording = inspector.source == SourceChoice::Recorded
        || !conversation.turn(turn).is_none_or(Turn::is_stored);
    let request = |at: CallRef| {
        let recorded = if prefers_recording { inspector.recorded(at) } else { None };
        recorded.unwrap_or_else(|| inspector.projected(at))
    };
    let steps: Vec<CallRef> =
        conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at)).collect();
    let answered: Vec<CallRef> =
        steps.iter().copied().filter(|&at| conversation.facts(at).failure.is_none()).collect();
    let failed_calls = steps.len() - answered.len();
    let judged = if answered.is_empty() { steps } else { answered };
    let first = request(judged.first().copied().unwrap_or(turn.first_call()));
    let mut calls = vec![CallSize::of(&first, &inspector.projector, None)];
    let mut largest: Option<Request> = None;
    let mut last: Option<Request> = None;
    for &at in judged.iter().skip(1) {
        surroundings.cancel.check()?;
        let next = request(at);
        calls.push(CallSize::of(&next, &inspector.projector, calls.last()));
        if let Some(earlier) = last
            .replace(next)
            .filter(|earlier| earlier.total() >= largest.as_ref().unwrap_or(&first).total())
        {
            largest = Some(earlier);
        }
    }
    let last = last.unwrap_or_else(|| first.clone());
    let is_recorded = last.is_recorded() || first.is_recorded();
    let measure =
        if is_recorded && measure == Measure::Projecting { Measure::Counting } else { measure };
    let case = Case {
        inspector,
        rules: last.release.rules,
        calls: &calls,
        first: &first,
        last: &last,
        measure,
        tool_counts: &|| (surroundings.tool_counts)(),
    };
    let mut advice = worth_following(&case, all_advice(&case, surroundings.cancel)?);
    let remedies: Vec<&Remedy> = advice.iter().map(|advice| &advice.remedy).collect();
    let together = case.savings(&remedies);
    let saves_together = total(&together);
    let saves_cost = case.cost_of(&together);
    let settings = Vec::from_iter(remedies.iter().filter_map(|remedy| remedy.setting.as_ref()));
    let config = config_lines(&inspector.workspace().config, &settings);
    for Advice { finding, .. } in advice.iter_mut().filter(|advice| advice.remedy.setting.is_some())
    {
        finding.snippet.clone_from(&config);
    }
    let largest = largest.unwrap_or(first);
    let largest = if largest.total() > last.total() { largest } else { last.clone() };
    let findings = advice.into_iter().map(|advice| advice.finding).collect();
    Ok(Why {
        coverage: coverage(&largest),
        upgrade: None,
        story: None,
        pricing: super::prices::Pricing::of(&inspector.projector.snapshot),
        saves_cost,
        findings,
        saves_together,
        config,
        calls,
        failed_calls,
        largest,
        last,
    })
}

fn all_advice(case: &Case, cancel: &Cancel) -> Result<Vec<Advice>, Cancelled> {
    let mut finders: Vec<fn(&Case) -> Vec<Advice>> =
        vec![contexts::advice, messages::advice, repeats::advice, calls::advice];
    // A sub-agent has a prompt and tools of its own, which the chat's files and settings do not decide.
    if !case.inspector.conversation().turn(case.last.at.turn).is_some_and(Turn::is_nested) {
        finders.extend([sections::advice, prompt::advice, prefix::advice, tools::advice]);
    }
    let mut advice = Vec::new();
    for find in finders {
        cancel.check()?;
        advice.extend(find(case));
    }
    Ok(advice)
}

/// Measures each, and leaves out what saves nothing or what larger ones would mostly have saved.
fn worth_following(case: &Case, mut all: Vec<Advice>) -> Vec<Advice> {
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
    all.sort_by_key(|advice| std::cmp::Reverse(advice.finding.tokens));
    let counting = Case { measure: Measure::Counting, ..*case };
    let mut left_in_turn: usize = case.calls.iter().map(|call| call.total).sum();
    let mut kept: Vec<Advice> = Vec::new();
    for advice in all {
        let own = advice.finding.tokens.unwrap_or(0);
        let mut remedies: Vec<&Remedy> = kept.iter().map(|kept| &kept.remedy).collect();
        let without = total(&counting.savings(&remedies));
        remedies.push(&advice.remedy);
        let added = total(&counting.savings(&remedies)).saturating_sub(without);
        if added as f64 >= own as f64 * LEAST_OWN_SHARE && own <= left_in_turn {
            left_in_turn -= own;
            kept.push(advice);
        }
    }
    kept.sort_by(|a, b| b.finding.cost.unwrap_or(0.0).total_cmp(&a.finding.cost.unwrap_or(0.0)));
    kept
}

impl Why {
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.coverage == Coverage::Enough && self.failed_calls == 0
    }

    pub fn total(&self) -> usize {
        self.calls.iter().map(|call| call.total).sum()
    }

    pub fn is_complete(&self) -> bool {
        self.calls.iter().all(|call| call.is_complete)
    }
}

fn coverage(call: &Request) -> Coverage {
    // What the provider counted says nothing about another release's request.
    let provider = if call.release.is_what_if() { None } else { call.provider };
    let Some(provider) = provider else {
        return if call.is_complete() { Coverage::Enough } else { Coverage::Unmeasured };
    };
    let unknown = provider.input.saturating_sub(call.total());
    // Tokenizers disagree by up to half, so with no part missing only a larger gap means anything.
    let allowed_share = if call.is_complete() { 0.5 } else { MOST_UNKNOWN_SHARE };
    if unknown as f64 <= provider.input as f64 * allowed_share {
        return Coverage::Enough;
    }
    Coverage::Partial { unknown, counted: provider.input }
}
