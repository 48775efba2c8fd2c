//! The JSON of `why` for one turn.

use super::WhyReport;
use super::view::LARGEST_SHOWN;
use crate::measure::CallRow;
use crate::reports::Presenter;
use crate::reports::json::{FindingJson, Keyed, PricingJson, TallyJson, finding, pricing, tally};
use crate::reports::show::json::{BlockJson, CallJson, block, call};
use serde::Serialize;

const LONGEST_QUOTATION: usize = 500;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WhyJson {
    #[serde(flatten)]
    call: CallJson,
    findings: Vec<AdviceJson>,
    tokenizer: String,
    call_tokens: Vec<usize>,
    at_least: bool,
    saves_together: usize,
    saves_cost: Option<f64>,
    total: usize,
    provider: Option<TallyJson>,
    #[serde(flatten)]
    pricing: PricingJson,
    started_at: Option<i64>,
    sender: Option<String>,
    question: Option<String>,
    reply: Option<String>,
    largest: Vec<BlockJson>,
    config: Option<String>,
    failed_calls: usize,
    ledger: Option<LedgerJson>,
    healthy: bool,
    unknown_tokens: Option<usize>,
    upgrade: Option<UpgradeJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AdviceJson {
    #[serde(flatten)]
    finding: FindingJson,
    already_fixed: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LedgerJson {
    stored: usize,
    removed: Keyed<i64>,
    sent: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct UpgradeJson {
    rules: &'static str,
    saves: i64,
}

pub(super) fn why(why: &WhyReport, presenter: &Presenter) -> WhyJson {
    let saved = |before: usize, after: usize| before as i64 - after as i64;
    let ledger = why.ledger.as_ref().map(|ledger| {
        let removed =
            ledger.steps.iter().map(|step| (step.switch.name(), saved(step.before, step.after)));
        LedgerJson { stored: ledger.stored, removed: Keyed(removed.collect()), sent: ledger.sent }
    });
    let story = why.story.as_ref();
    let words = |text: &str| presenter.say(&crate::text::excerpt(text, LONGEST_QUOTATION));
    WhyJson {
        call: call(&why.judged.largest, presenter),
        saves_cost: why.judged.saves_cost,
        total: why.judged.total(),
        provider: story.filter(|story| story.tally.input > 0).map(|story| tally(&story.tally)),
        pricing: pricing(&why.pricing, presenter),
        started_at: story.map(|story| story.started_at),
        sender: story.and_then(|story| story.sender.as_deref()).map(|name| presenter.data(name)),
        question: story.map(|story| words(&story.question)),
        reply: story.and_then(|story| story.reply.as_deref()).map(words),
        largest: why
            .judged
            .largest
            .largest_blocks(LARGEST_SHOWN)
            .into_iter()
            .map(|each| block(each, presenter))
            .collect(),
        findings: why
            .judged
            .findings()
            .map(|each| AdviceJson {
                finding: finding(each, presenter),
                already_fixed: each.is_fixed,
            })
            .collect(),
        tokenizer: presenter.say(&why.inspector.tokenizer.label()),
        call_tokens: why.judged.calls.iter().map(CallRow::tokens).collect(),
        at_least: !why.judged.is_complete(),
        saves_together: why.judged.saves_together,
        config: why.judged.config.as_ref().map(|lines| presenter.say(lines)),
        failed_calls: why.judged.failed_calls,
        ledger,
        healthy: why.judged.is_healthy(),
        unknown_tokens: why.judged.largest.unknown_tokens(),
        upgrade: why.upgrade.as_ref().map(|upgrade| UpgradeJson {
            rules: upgrade.rules.name,
            saves: saved(upgrade.before, upgrade.after),
        }),
    }
}
