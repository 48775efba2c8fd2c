//! The one reader of a trace line, which builds no body, and the turns that the index makes of it.

use super::error::MIB;
use super::flaw::Flaw;
use crate::js::{Cursor, parse_raw};
use crate::model::{
    Attempt, CallFailure, Deferred, PromptLayout, ProviderCount, RecordedCall, RecordedTurn, Scene,
    SceneKind, Segment, count, has_master_role, items, millis, scalar_text, string_at, strings,
};
use crate::zhin::display_name::{display_name, sender_of};
use serde_json::Value;
use std::sync::Arc;
use strum::VariantArray;

/// A JSON value as it is written.
pub type Raw<'a> = Option<&'a str>;

/// A segment that we do not know has no name.
type SegmentSizes = Vec<(Option<Segment>, f64)>;

/// Twice what Zhin lets its whole trace folder hold by default.
pub const LINE_LIMIT: usize = 128 * MIB;

const DEEPEST_SUB_AGENT: usize = 60;

/// One turn's fields, found in one pass.
#[derive(Default)]
pub struct TraceRecord<'a> {
    pub turn_id: Raw<'a>,
    version: Raw<'a>,
    model_selection: Raw<'a>,
    pub session_key: Raw<'a>,
    pub principal: Raw<'a>,
    pub origin: Raw<'a>,
    trigger: Raw<'a>,
    pub started_at: Raw<'a>,
    ended_at: Raw<'a>,
    model_calls: Raw<'a>,
    context_budget: Raw<'a>,
    pub timeline: Raw<'a>,
    tool_calls: Raw<'a>,
    requests: Vec<RequestRecord<'a>>,
    pub termination: Raw<'a>,
    /// Of each entry of `model_calls`.
    pub figures: Vec<CallFigures<'a>>,
    /// From `context_budget`.
    pub segments: Option<SegmentSizes>,
    pub subagents: Vec<TraceRecord<'a>>,
}

/// What the provider counted for one call, as written.
pub struct CallFigures<'a> {
    pub provider: Raw<'a>,
    pub model: Raw<'a>,
    pub input: Raw<'a>,
    pub output: Raw<'a>,
    pub cached: Raw<'a>,
    pub written: Raw<'a>,
}

impl<'a> CallFigures<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let keys = [
            "provider",
            "model",
            "prompt_tokens",
            "completion_tokens",
            "cache_read_tokens",
            "cache_write_tokens",
        ];
        let [provider, model, input, output, cached, written] = cursor.pick(keys)?;
        Some(Self { provider, model, input, output, cached, written })
    }
}

/// The inner `None` is a budget with no segments.
fn read_segments(cursor: &mut Cursor) -> Option<Option<SegmentSizes>> {
    let mut segments = None;
    cursor.object(|cursor, key| {
        if key != "segments" || !(cursor.starts_with(b'{') || cursor.starts_with(b'[')) {
            return cursor.raw_value().map(drop);
        }
        let found = segments.insert(Vec::with_capacity(Segment::VARIANTS.len()));
        let mut add = |cursor: &mut Cursor, name: &str| {
            found.extend(
                number(Some(cursor.raw_value()?)).map(|tokens| (name.parse().ok(), tokens)),
            );
            Some(())
        };
        if cursor.starts_with(b'[') {
            cursor.list(|cursor| add(cursor, "")).map(drop)
        } else {
            cursor.object(add)
        }
    })?;
    Some(segments)
}

/// One entry of a turn's `requests`.
struct RequestRecord<'a> {
    request_id: Raw<'a>,
    provider: Raw<'a>,
    model: Raw<'a>,
    status: Raw<'a>,
    started_at: Raw<'a>,
    body_status: Raw<'a>,
    body: Raw<'a>,
    estimated_tokens: Raw<'a>,
}

impl<'a> RequestRecord<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let keys = [
            "request_id",
            "provider",
            "model",
            "status",
            "started_at",
            "body_status",
            "body",
            "estimated_tokens",
        ];
        let [request_id, provider, model, status, started_at, body_status, body, estimated_tokens] =
            cursor.pick(keys)?;
        Some(Self {
            request_id,
            provider,
            model,
            status,
            started_at,
            body_status,
            body,
            estimated_tokens,
        })
    }
}

pub fn text(raw: Raw) -> Option<String> {
    Some(crate::js::raw_string(raw?)?.into())
}

/// A finite number of at least 0.
pub fn number(raw: Raw) -> Option<f64> {
    raw?.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number))
}

impl<'a> TraceRecord<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        Self::read_nested(cursor, 0)
    }

    fn read_nested(cursor: &mut Cursor<'a>, depth: usize) -> Option<Self> {
        let mut record = Self::default();
        cursor.object(|cursor, key| {
            match key {
                "requests" => record.requests = cursor.list(RequestRecord::read)?,
                "subagents" if depth < DEEPEST_SUB_AGENT => {
                    record.subagents =
                        cursor.list(|cursor| Self::read_nested(cursor, depth + 1))?;
                }
                "model_calls" => {
                    let json;
                    (record.figures, json) =
                        cursor.with_raw(|cursor| cursor.list(CallFigures::read))?;
                    record.set(key, json);
                }
                "context_budget" => {
                    let json;
                    (record.segments, json) = cursor.with_raw(read_segments)?;
                    record.set(key, json);
                }
                _ => record.set(key, cursor.raw_value()?),
            }
            Some(())
        })?;
        Some(record)
    }

    fn set(&mut self, key: &str, json: &'a str) {
        let field = match key {
            "turn_id" => &mut self.turn_id,
            "version" => &mut self.version,
            "model_selection" => &mut self.model_selection,
            "session_key" => &mut self.session_key,
            "principal" => &mut self.principal,
            "origin" => &mut self.origin,
            "trigger" => &mut self.trigger,
            "started_at" => &mut self.started_at,
            "ended_at" => &mut self.ended_at,
            "model_calls" => &mut self.model_calls,
            "context_budget" => &mut self.context_budget,
            "timeline" => &mut self.timeline,
            "termination" => &mut self.termination,
            "tool_calls" => &mut self.tool_calls,
            _ => return,
        };
        *field = Some(json).filter(|json| *json != "null");
    }

    /// The turn, then its nested turns. Nothing if it has no id.
    pub fn turns(
        &self,
        parent: Option<&RecordedTurn>,
        defer: &dyn Fn(&str) -> Deferred,
    ) -> Vec<Arc<RecordedTurn>> {
        let Some(id) = text(self.turn_id) else { return Vec::new() };
        let [principal, origin, trigger] =
            [self.principal, self.origin, self.trigger].map(parse_raw);
        let kind = if origin["kind"] == "im" {
            origin["scope"].as_str().and_then(SceneKind::of_chat)
        } else {
            None
        };
        let person = if kind == Some(SceneKind::Private) {
            string_at(&principal, "display_name")
        } else {
            None
        };
        let started_at = millis(&parse_raw(self.started_at)).unwrap_or_default();
        // A sub-agent that outlives its parent is saved as a line of its own.
        let named_parent = crate::zhin::turns::parent_in_id(&id).map(String::from);
        let turn = Arc::new(RecordedTurn {
            session_key: parent
                .map(|parent| parent.session_key.clone())
                .or_else(|| text(self.session_key))
                .unwrap_or_default(),
            parent: parent.map(|parent| parent.id.clone()).or(named_parent),
            ended_at: millis(&parse_raw(self.ended_at)).unwrap_or(started_at),
            scene: Scene {
                kind: kind.unwrap_or(SceneKind::Other),
                master: has_master_role(&strings(&principal["roles"])),
            },
            chat_name: string_at(&origin["conversation"], "name")
                .or(person)
                .map(|name| crate::js::trim(&name).into()),
            scene_id: scalar_text(&origin["sceneId"]),
            display_name: display_name(&origin, &principal),
            sender: sender_of(&principal),
            profile: string_at(&parse_raw(self.model_selection), "profile_id"),
            is_of_later_format: count(&parse_raw(self.version)) > Some(1),
            message_id: scalar_text(&origin["messageId"])
                .or_else(|| scalar_text(&trigger["message_id"])),
            trigger: string_at(&trigger, "text"),

            calls: self.calls(started_at, defer),
            is_traced: true,
            is_scheduled: false,
            // Only releases with ranked sections write traces.
            layout: Some(PromptLayout::Ranked),
            context_budget: self.context_budget.map(defer),
            timeline: self.timeline.map(defer),
            tool_calls: self.tool_calls.map(defer),
            started_at,
            id,
        });
        let nested = self.subagents.iter().flat_map(|nested| nested.turns(Some(&turn), defer));
        [turn.clone()].into_iter().chain(nested).collect()
    }

    /// The first figure that is written as text, as after a trip through a tool.
    pub fn quoted_figure(&self) -> Option<Flaw> {
        let of_calls = self.figures.iter().flat_map(|call| {
            [
                ("prompt_tokens", call.input),
                ("completion_tokens", call.output),
                ("cache_read_tokens", call.cached),
            ]
        });
        let mut figures = [("started_at", self.started_at)].into_iter().chain(of_calls);
        let (key, _) = figures.find(|(_, raw)| raw.is_some_and(|raw| raw.starts_with('"')))?;
        Some(Flaw::Quoted(key))
    }

    fn calls(&self, started_at: i64, defer: &dyn Fn(&str) -> Deferred) -> Vec<RecordedCall> {
        let answers = parse_raw(self.model_calls);
        let requests = &self.requests;
        if requests.is_empty() {
            return items(&answers).iter().map(answered_call).collect();
        }
        let estimates: Vec<Value> =
            requests.iter().map(|request| parse_raw(request.estimated_tokens)).collect();
        let largest_system =
            estimates.iter().filter_map(|estimate| count(&estimate["system"])).max().unwrap_or(0);
        let call = |(request, estimate): (&RequestRecord, &Value)| {
            let id = parse_raw(request.request_id);
            let answer =
                items(&answers).iter().find(|answer| !id.is_null() && answer["request_id"] == id);
            let has_tools = count(&estimate["tools"]) != Some(0);
            let body = request.body.filter(|body| body.starts_with('{'));
            let sent_at = millis(&parse_raw(request.started_at));
            let attempt = body.map(|body| Attempt {
                body: defer(body),
                sent_at: sent_at.unwrap_or(started_at),
                exchange: None,
            });
            let answered = answer.map(answered_call).unwrap_or_default();
            RecordedCall {
                model: text(request.model),
                service: text(request.provider),
                attempts: Vec::from_iter(attempt),
                body_status: text(request.body_status)
                    .and_then(|status| status.parse().ok())
                    .unwrap_or_default(),
                // Side calls carry no label, but they have no tools and a short prompt of their own.
                is_side_call: !has_tools
                    && count(&estimate["system"]).is_some_and(|tokens| tokens * 2 < largest_system),
                estimated: count(&estimate["total"]),
                failure: text(request.status)
                    .as_deref()
                    .and_then(CallFailure::parse)
                    .or(answered.failure),
                started_at: sent_at,
                has_tools,
                ..answered
            }
        };
        let mut calls: Vec<RecordedCall> = requests.iter().zip(&estimates).map(call).collect();
        // An image's description is billed like any call, and has no request on record.
        let ids: Vec<Value> =
            requests.iter().map(|request| parse_raw(request.request_id)).collect();
        let (tied, untied): (Vec<&Value>, Vec<&Value>) =
            items(&answers).iter().partition(|answer| ids.contains(&answer["request_id"]));
        if !tied.is_empty() {
            calls.extend(
                untied
                    .into_iter()
                    .map(|answer| RecordedCall { is_side_call: true, ..answered_call(answer) }),
            );
        }
        calls
    }
}

fn answered_call(answer: &Value) -> RecordedCall {
    let reported = |key: &str, flag: &str| {
        if answer["reported"][flag] == false { None } else { count(&answer[key]) }
    };
    let provider =
        reported("prompt_tokens", "input").filter(|&input| input > 0).map(|input| ProviderCount {
            input,
            cached: reported("cache_read_tokens", "cacheRead"),
            output: reported("completion_tokens", "output"),
            written: reported("cache_write_tokens", "cacheWrite"),
        });
    let failure = answer["stop_reason"].as_str().and_then(CallFailure::parse);
    RecordedCall {
        model: string_at(answer, "model"),
        service: string_at(answer, "provider"),
        provider,
        answered: failure.is_none(),
        failure,
        ..RecordedCall::default()
    }
}
