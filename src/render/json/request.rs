//! `show`, `why` and `diff`.

use super::common::{
    FindingJson, Keyed, ProviderJson, RulesJson, SourceJson, VerdictJson, by_segment, findings,
    names, provider, rules, source, verdict,
};
use crate::analysis::Tokenizer;
use crate::analysis::diff::{BlockChange, Diff, FirstChange};
use crate::analysis::ledger::Ledger;
use crate::analysis::why::Why;
use crate::js;
use crate::model::{Block, Format, Mark, Message, Model, Origin, Segment, Thinking, turn_label};
use crate::query::RequestReport;
use crate::rebuild::{Recorded, Request};
use crate::recording::RawBody;
use crate::render::Presenter;
use crate::render::conceal::{conceal_value, with_concealed_blocks};
use crate::render::json::common::CacheJson;
use serde::Serialize;
use serde_json::Value;

const LONGEST_QUOTATION: usize = 500;

#[derive(Serialize)]
struct CallJson {
    source: SourceJson,
    session_key: Option<String>,
    turn_id: String,
    call: usize,
    scene: &'static str,
    rules: RulesJson,
    failure: Option<&'static str>,
}
fn call(request: &Request, presenter: &Presenter) -> CallJson {
    CallJson {
        source: source(request.is_recorded()),
        session_key: request.session_key.as_deref().map(|key| presenter.data(key)),
        turn_id: presenter.say(&turn_label(&request.turn_id)),
        call: request.at.call,
        scene: request.scene.name(),
        rules: rules(request.release, presenter),
        failure: request.facts.failure.map(Into::into),
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum OriginJson {
    File { file: String, line: u32 },
    Row { row: i64 },
    Capture { turn_id: String, call: usize, file: String, line: Option<u32> },
    Trace { turn_id: String, call: usize },
    Summary,
    Draft,
    Zhin,
}

fn origin(origin: &Origin, presenter: &Presenter) -> OriginJson {
    match origin {
        Origin::File { path, line } => OriginJson::File { file: presenter.data(path), line: *line },
        Origin::Row(id) => OriginJson::Row { row: *id },
        Origin::Recording { turn_id, call, capture } => {
            let turn_id = presenter.say(&turn_label(turn_id));
            match capture {
                Some(place) => OriginJson::Capture {
                    turn_id,
                    call: *call,
                    file: presenter.data(&place.file),
                    line: place.line,
                },
                None => OriginJson::Trace { turn_id, call: *call },
            }
        }
        Origin::Summary => OriginJson::Summary,
        Origin::Draft => OriginJson::Draft,
        Origin::Zhin => OriginJson::Zhin,
    }
}

#[derive(Serialize)]
struct MarkJson {
    kind: &'static str,
    label: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    uses_budget: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<OriginJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
}

#[derive(Serialize)]
struct BlockJson {
    id: String,
    segment: &'static str,
    title: String,
    tokens: usize,
    known: &'static str,
    origin: OriginJson,
    marks: Vec<MarkJson>,
}

fn block(block: &Block, presenter: &Presenter) -> BlockJson {
    let mark = |mark: &Mark| MarkJson {
        kind: mark.kind.into(),
        label: presenter.say(&mark.label),
        tokens: mark.tokens,
        uses_budget: mark.uses_budget,
        target: mark.target.as_ref().map(|target| origin(target, presenter)),
        help: mark.help.as_ref().map(|help| presenter.say(help)),
    };
    BlockJson {
        id: presenter.say(&block.id.label()),
        segment: block.segment.name(),
        title: presenter.say(&block.full_title()),
        tokens: block.tokens,
        known: block.known.into(),
        origin: origin(&block.origin, presenter),
        marks: block.marks.iter().map(mark).collect(),
    }
}

#[derive(Serialize)]
pub struct ShowJson {
    #[serde(flatten)]
    call: CallJson,
    request: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<AttemptJson>,
    blocks: Vec<BlockJson>,
    tokens: TokensJson,
    history: HistoryJson,
    bootstrap: BootstrapJson,
    time_zone: ZoneJson,
    model: ModelJson,
    verified: VerdictJson,
}

#[derive(Serialize)]
struct ModelJson {
    id: Option<String>,
    service: Option<String>,
    format: SettingJson<Option<&'static str>>,
    output_limit: SettingJson<usize>,
    temperature: SettingJson<Option<f64>>,
    thinking: SettingJson<Option<&'static str>>,
}

#[derive(Serialize)]
struct SettingJson<T> {
    value: T,
    origin: &'static str,
}

fn model(model: &Model, presenter: &Presenter) -> ModelJson {
    let origins = model.origins;
    ModelJson {
        id: model.id.as_deref().map(|id| presenter.data(id)),
        service: model.service_label.as_deref().map(|label| presenter.data(label)),
        format: SettingJson {
            value: model.format.map(Format::name),
            origin: origins.format.into(),
        },
        output_limit: SettingJson { value: model.max_tokens, origin: origins.max_tokens.into() },
        temperature: SettingJson { value: model.temperature, origin: origins.temperature.into() },
        thinking: SettingJson {
            value: model.thinking.map(Thinking::name),
            origin: origins.thinking.into(),
        },
    }
}

#[derive(Serialize)]
struct AttemptJson {
    number: usize,
    of: usize,
    status: Option<u16>,
}

#[derive(Serialize)]
struct TokensJson {
    tokenizer: String,
    total: usize,
    segments: Keyed<usize>,
    at_least: bool,
    provider: Option<ProviderJson>,
}

#[derive(Serialize)]
struct HistoryJson {
    budget: usize,
    tokens: usize,
    first_row: Option<i64>,
    dropped: usize,
    unsent_tokens: usize,
    start: &'static str,
}

#[derive(Serialize)]
struct BootstrapJson {
    text: String,
    skipped: Vec<String>,
}

#[derive(Serialize)]
struct ZoneJson {
    name: String,
    from: &'static str,
}

pub fn show(report: &RequestReport, presenter: &Presenter) -> ShowJson {
    let request = &with_concealed_blocks(&report.inspection.request, presenter);
    let body = match &request.recorded {
        Some(Recorded { raw: RawBody::SdkInput(json), .. }) => {
            crate::js::parse(json).unwrap_or_default()
        }
        _ => request.body.to_json(),
    };
    let messages =
        (!request.is_recorded()).then(|| request.messages.iter().map(Message::to_json).collect());
    let attempt = |recorded: &Recorded| {
        Some(AttemptJson {
            number: recorded.attempt,
            of: recorded.attempts,
            status: recorded.exchange.as_ref()?.status,
        })
    };
    let history = &request.history;
    ShowJson {
        call: call(request, presenter),
        request: conceal_value(&body, presenter),
        messages: messages.map(|messages| conceal_value(&messages, presenter)),
        attempt: request.recorded.as_ref().and_then(attempt),
        blocks: request.blocks.iter().map(|each| block(each, presenter)).collect(),
        tokens: TokensJson {
            tokenizer: presenter.say(&report.inspector.tokenizer.label()),
            total: request.total(),
            segments: by_segment(&request.segments()),
            at_least: !request.is_complete(),
            provider: provider(request.provider),
        },
        history: HistoryJson {
            budget: history.budget.to_number(),
            tokens: history
                .cost
                .unwrap_or_else(|| request.tokens_where(|block| block.segment == Segment::History)),
            first_row: history.first_row,
            dropped: history.dropped,
            unsent_tokens: request.unsent_tokens(),
            start: history.start_from.into(),
        },
        bootstrap: BootstrapJson {
            text: presenter.content(&request.bootstrap_text).into(),
            skipped: names(&request.skipped, presenter),
        },
        time_zone: ZoneJson {
            name: presenter.data(&request.zone.name),
            from: request.zone.from.into(),
        },
        model: model(&request.model, presenter),
        verified: verdict(&report.inspection.verdict, presenter),
    }
}

#[derive(Serialize)]
pub struct WhyJson {
    #[serde(flatten)]
    call: CallJson,
    findings: Vec<FindingJson>,
    tokenizer: String,
    call_tokens: Vec<usize>,
    at_least: bool,
    saves_together: usize,
    saves_cost: Option<f64>,
    total: usize,
    provider: Option<super::period::TallyJson>,
    #[serde(flatten)]
    pricing: super::period::PricingJson,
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
struct LedgerJson {
    stored: usize,
    removed: Keyed<i64>,
    sent: usize,
}

#[derive(Serialize)]
struct UpgradeJson {
    rules: &'static str,
    saves: i64,
}

pub fn why(
    why: &Why,
    ledger: Option<&Ledger>,
    tokenizer: &Tokenizer,
    presenter: &Presenter,
) -> WhyJson {
    let saved = |before: usize, after: usize| before as i64 - after as i64;
    let ledger = ledger.map(|ledger| {
        let removed =
            ledger.steps.iter().map(|step| (step.switch.name(), saved(step.before, step.after)));
        LedgerJson { stored: ledger.stored, removed: Keyed(removed.collect()), sent: ledger.sent }
    });
    let story = why.story.as_ref();
    let words = |text: &str| presenter.say(&crate::text::excerpt(text, LONGEST_QUOTATION));
    WhyJson {
        call: call(&why.largest, presenter),
        saves_cost: why.saves_cost,
        total: why.total(),
        provider: story.filter(|story| story.tally.input > 0).map(|story| {
            super::period::tally(&crate::analysis::spending::Tally { turns: 1, ..story.tally })
        }),
        pricing: super::period::pricing(&why.pricing, presenter),
        started_at: story.map(|story| story.started_at),
        sender: story.and_then(|story| story.sender.as_deref()).map(|name| presenter.data(name)),
        question: story.map(|story| words(&story.question)),
        reply: story.and_then(|story| story.reply.as_deref()).map(words),
        largest: why
            .largest
            .largest_blocks(crate::render::views::why::LARGEST_SHOWN)
            .into_iter()
            .map(|each| block(each, presenter))
            .collect(),
        findings: findings(&why.findings, presenter),
        tokenizer: presenter.say(&tokenizer.label()),
        call_tokens: why.calls.iter().map(|call| call.total).collect(),
        at_least: !why.is_complete(),
        saves_together: why.saves_together,
        config: why.config.as_ref().map(|lines| presenter.say(lines)),
        failed_calls: why.failed_calls,
        ledger,
        healthy: why.is_healthy(),
        unknown_tokens: why.largest.unknown_tokens(),
        upgrade: why.upgrade.as_ref().map(|upgrade| UpgradeJson {
            rules: upgrade.rules.name,
            saves: saved(upgrade.before, upgrade.after),
        }),
    }
}

#[derive(Serialize)]
pub struct DiffJson {
    #[serde(flatten)]
    call: CallJson,
    against: Option<CallJson>,
    cause: &'static str,
    tokenizer: String,
    shared_tokens: usize,
    changed_tokens: usize,
    first_change: Option<FirstChangeJson>,
    provider: Option<ProviderJson>,
    cache: CacheJson,
    blocks: Vec<BlockChangeJson>,
}

#[derive(Serialize)]
struct FirstChangeJson {
    block: String,
    offset: usize,
}

#[derive(Serialize)]
struct BlockChangeJson {
    id: String,
    segment: &'static str,
    tokens_before: Option<usize>,
    tokens_after: Option<usize>,
}

pub fn diff(diff: &Diff, tokenizer: &Tokenizer, presenter: &Presenter) -> DiffJson {
    let first_change = |change: &FirstChange| {
        let block = diff.after.block(&change.block)?;
        Some(FirstChangeJson {
            block: presenter.say(&block.id.label()),
            offset: js::units(&block.text[..change.byte]),
        })
    };
    let block_change = |change: BlockChange| {
        let block = change.block();
        let [tokens_before, tokens_after] = change.tokens();
        BlockChangeJson {
            id: presenter.say(&block.id.label()),
            segment: block.segment.name(),
            tokens_before,
            tokens_after,
        }
    };
    DiffJson {
        call: call(&diff.after, presenter),
        against: diff.before.as_ref().map(|before| call(before, presenter)),
        cause: diff.prefix.cause.name(),
        tokenizer: presenter.say(&tokenizer.label()),
        shared_tokens: diff.prefix.tokens,
        changed_tokens: diff.changed_tokens(),
        first_change: diff.prefix.first_change.as_ref().and_then(first_change),
        provider: provider(diff.after.provider),
        cache: super::common::cache(&diff.cache, presenter),
        blocks: diff.block_changes().into_iter().map(block_change).collect(),
    }
}
