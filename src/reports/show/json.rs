//! The JSON of `show`, and the parts of it that `why` and `diff` have too.

use super::RequestReport;
use crate::model::{Block, Format, Mark, Message, Model, Origin, Segment, Thinking, turn_label};
use crate::rebuild::{Recorded, Request};
use crate::recording::RawBody;
use crate::render::Presenter;
use crate::render::conceal::{conceal_value, with_concealed_blocks};
use crate::reports::json::{
    Keyed, ProviderJson, RulesJson, SourceJson, VerdictJson, by_segment, names, provider, rules,
    source, verdict,
};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CallJson {
    source: SourceJson,
    session_key: Option<String>,
    turn_id: String,
    call: usize,
    scene: &'static str,
    rules: RulesJson,
    failure: Option<&'static str>,
}
pub fn call(request: &Request, presenter: &Presenter) -> CallJson {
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BlockJson {
    id: String,
    segment: &'static str,
    title: String,
    tokens: usize,
    known: &'static str,
    origin: OriginJson,
    marks: Vec<MarkJson>,
}

pub fn block(block: &Block, presenter: &Presenter) -> BlockJson {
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ModelJson {
    id: Option<String>,
    service: Option<String>,
    format: SettingJson<Option<&'static str>>,
    output_limit: SettingJson<usize>,
    temperature: SettingJson<Option<f64>>,
    thinking: SettingJson<Option<&'static str>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AttemptJson {
    number: usize,
    of: usize,
    status: Option<u16>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TokensJson {
    tokenizer: String,
    total: usize,
    segments: Keyed<usize>,
    at_least: bool,
    provider: Option<ProviderJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct HistoryJson {
    budget: usize,
    tokens: usize,
    first_row: Option<i64>,
    dropped: usize,
    unsent_tokens: usize,
    start: &'static str,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BootstrapJson {
    text: String,
    skipped: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
