//! The parts that several JSON documents have. Their fields are a contract.

use crate::analysis::cache::Expectation;
use crate::analysis::verify::Discrepancy;
use crate::analysis::{Finding, Verdict};
use crate::measure::prices::TABLE;
use crate::measure::{Pricing, Tally};
use crate::model::{BlockId, ProviderCount, Segment};
use crate::render::Presenter;
use crate::text::Text;
use crate::zhin::release::Detected;
use serde::{Serialize, Serializer};

/// An object whose keys are names of ours, in a given order.
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct Keyed<T>(
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, T>"))]
    pub  Vec<(&'static str, T)>,
);

impl<T: Serialize> Serialize for Keyed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

pub fn by_segment(segments: &[(Segment, usize)]) -> Keyed<usize> {
    Keyed(segments.iter().map(|&(segment, tokens)| (segment.name(), tokens)).collect())
}

pub fn names(names: &[String], presenter: &Presenter) -> Vec<String> {
    names.iter().map(|name| presenter.data(name)).collect()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum SourceJson {
    Recorded,
    Projected,
}

pub fn source(is_recorded: bool) -> SourceJson {
    if is_recorded { SourceJson::Recorded } else { SourceJson::Projected }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ProviderJson {
    input: usize,
    cached: Option<usize>,
    output: Option<usize>,
    cache_write: Option<usize>,
}

pub fn provider(count: Option<ProviderCount>) -> Option<ProviderJson> {
    count.map(|count| ProviderJson {
        input: count.input,
        cached: count.cached,
        output: count.output,
        cache_write: count.written,
    })
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CacheJson {
    idle_ms: Option<i64>,
    expected: usize,
    at_most: bool,
    reported: Option<usize>,
    reason: &'static str,
    explanation: String,
    order: &'static str,
    minimum: Option<usize>,
    source: Option<&'static str>,
}

pub fn cache(expectation: &Expectation, presenter: &Presenter) -> CacheJson {
    CacheJson {
        idle_ms: expectation.idle,
        expected: expectation.expected,
        at_most: expectation.is_upper_bound,
        reported: expectation.reported,
        reason: expectation.reason.into(),
        explanation: presenter.say(&expectation.explanation()),
        order: expectation.rules.order.into(),
        minimum: expectation.rules.minimum,
        source: expectation.rules.source,
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RulesJson {
    name: &'static str,
    evidence: String,
    what_if: bool,
}

pub fn rules(release: Detected, presenter: &Presenter) -> RulesJson {
    RulesJson {
        name: release.rules.name,
        evidence: presenter.say(&release.evidence()),
        what_if: release.is_what_if(),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum VerdictJson {
    Match,
    Differs { part: &'static str, cause: String },
    Unavailable { reason: String },
}

pub fn verdict(verdict: &Verdict, presenter: &Presenter) -> VerdictJson {
    match verdict {
        Verdict::Match => VerdictJson::Match,
        Verdict::Differs(Discrepancy { part, cause }) => {
            VerdictJson::Differs { part: part.name(), cause: presenter.say(cause) }
        }
        Verdict::Unavailable(reason) => VerdictJson::Unavailable { reason: presenter.say(reason) },
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FindingJson {
    rule: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<&'static str>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_per_call: Option<usize>,
    /// Left out for `check`, and null without a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
}

pub fn findings(findings: &[Finding], presenter: &Presenter) -> Vec<FindingJson> {
    findings.iter().map(|each| finding(each, presenter)).collect()
}

pub fn finding(finding: &Finding, presenter: &Presenter) -> FindingJson {
    let say = |text: &Option<Text>| text.as_ref().map(|text| presenter.say(text));
    FindingJson {
        rule: finding.topic.name(),
        severity: finding.severity.map(Into::into),
        message: presenter.say(&finding.message),
        file: finding.file.as_deref().map(|file| presenter.data(file)),
        line: finding.line,
        tokens: finding.tokens,
        tokens_per_call: finding.tokens_per_call,
        cost: finding.severity.is_none().then_some(finding.cost),
        effect: say(&finding.effect),
        fix: say(&finding.fix),
        suggestion: say(&finding.snippet),
        call: finding.call,
        block: say(&finding.block.as_ref().map(BlockId::label)),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TallyJson {
    turns: usize,
    calls: usize,
    input: usize,
    cached: usize,
    output: usize,
    cost: Option<f64>,
    basis: Vec<&'static str>,
    pub at_least: bool,
}

pub fn tally(tally: &Tally) -> TallyJson {
    let Tally { turns, calls, input, cached, output, cost, uncounted } = *tally;
    TallyJson {
        turns,
        calls,
        input,
        cached,
        output,
        cost: cost.amount(),
        basis: cost.bases().map(Into::into).collect(),
        at_least: uncounted > 0 || cost.is_partial(),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PricingJson {
    currency: String,
    prices: PricesJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PricesJson {
    table: Option<&'static str>,
    file: Option<String>,
}

pub fn pricing(pricing: &Pricing, presenter: &Presenter) -> PricingJson {
    let file = pricing.file.as_ref().map(|path| presenter.data(&path.to_string_lossy()));
    PricingJson {
        currency: pricing.currency.code().into(),
        prices: PricesJson { table: pricing.uses_table().then_some(TABLE), file },
    }
}
