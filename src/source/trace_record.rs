//! One turn record, read without building its bodies.

use super::flaw::Flaw;
use crate::js::{self, parse_raw};
use crate::model::{
    Deferred, ProviderCount, Scene, SceneKind, TraceCall, TurnTrace, count, has_master_role, items,
    millis, scalar_text, string_at, strings,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::sync::Arc;

type Raw<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
pub struct Record<'a> {
    #[serde(borrow)]
    turn_id: Raw<'a>,
    session_key: Raw<'a>,
    principal: Raw<'a>,
    origin: Raw<'a>,
    trigger: Raw<'a>,
    started_at: Raw<'a>,
    ended_at: Raw<'a>,
    model_calls: Raw<'a>,
    context_budget: Raw<'a>,
    timeline: Raw<'a>,
    requests: Option<Vec<RequestRecord<'a>>>,
    subagents: Option<Vec<Record<'a>>>,
}

#[derive(Deserialize)]
struct RequestRecord<'a> {
    #[serde(borrow)]
    request_id: Raw<'a>,
    model: Raw<'a>,
    body_status: Raw<'a>,
    body: Raw<'a>,
    estimated_tokens: Raw<'a>,
}

fn text(raw: Raw) -> Option<String> {
    parse_raw(raw).as_str().map(Into::into)
}

impl Record<'_> {
    /// The turn, then its nested turns. Nothing if it has no id.
    pub fn turns(
        &self,
        parent: Option<&TurnTrace>,
        defer: &dyn Fn(&RawValue) -> Deferred,
    ) -> Vec<Arc<TurnTrace>> {
        let Some(id) = text(self.turn_id) else { return Vec::new() };
        let [principal, origin, trigger] =
            [self.principal, self.origin, self.trigger].map(parse_raw);
        let kind = origin["scope"]
            .as_str()
            .filter(|_| origin["kind"] == "im")
            .and_then(SceneKind::of_chat);
        let person =
            string_at(&principal, "display_name").filter(|_| kind == Some(SceneKind::Private));
        let started_at = millis(&parse_raw(self.started_at)).unwrap_or_default();
        // A sub-agent that outlives its parent is saved as a line of its own.
        let named_parent = [":subagent:", ":actor:"]
            .iter()
            .find_map(|word| Some(id.rsplit_once(word)?.0.to_owned()));
        let turn = Arc::new(TurnTrace {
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
            chat_name: string_at(&origin["conversation"], "name").or(person),
            message_id: scalar_text(&origin["messageId"])
                .or_else(|| scalar_text(&trigger["message_id"])),
            trigger: string_at(&trigger, "text"),

            calls: self.calls(defer),
            context_budget: self.context_budget.map(defer),
            timeline: self.timeline.map(defer),
            started_at,
            id,
        });
        let nested =
            self.subagents.iter().flatten().flat_map(|nested| nested.turns(Some(&turn), defer));
        [turn.clone()].into_iter().chain(nested).collect()
    }

    pub fn quoted_figure(&self) -> Option<Flaw> {
        Flaw::quoted_figure(self.started_at, self.model_calls)
    }

    fn calls(&self, defer: &dyn Fn(&RawValue) -> Deferred) -> Vec<TraceCall> {
        let answers = parse_raw(self.model_calls);
        let Some(requests) = self.requests.as_ref().filter(|requests| !requests.is_empty()) else {
            return items(&answers).iter().map(answered_call).collect();
        };
        let estimates: Vec<Value> =
            requests.iter().map(|request| parse_raw(request.estimated_tokens)).collect();
        let largest_system =
            estimates.iter().filter_map(|estimate| count(&estimate["system"])).max().unwrap_or(0);
        let call = |(request, estimate): (&RequestRecord, &Value)| {
            let id = parse_raw(request.request_id);
            let answer =
                items(&answers).iter().find(|answer| !id.is_null() && answer["request_id"] == id);
            let has_tools = count(&estimate["tools"]) != Some(0);
            TraceCall {
                model: text(request.model),
                body: request.body.filter(|body| body.get().starts_with('{')).map(defer),
                body_status: text(request.body_status),
                // Side calls carry no label, but they have no tools and a short prompt of their own.
                is_side_call: !has_tools
                    && count(&estimate["system"]).is_some_and(|tokens| tokens * 2 < largest_system),
                estimated: count(&estimate["total"]),
                has_tools,
                ..answer.map(answered_call).unwrap_or_default()
            }
        };
        requests.iter().zip(&estimates).map(call).collect()
    }
}

fn answered_call(answer: &Value) -> TraceCall {
    let reported =
        |key: &str, flag: &str| count(&answer[key]).filter(|_| answer["reported"][flag] != false);
    let provider =
        reported("prompt_tokens", "input").filter(|&input| input > 0).map(|input| ProviderCount {
            input,
            cached: reported("cache_read_tokens", "cacheRead"),
            output: reported("completion_tokens", "output"),
        });
    let answered = !matches!(answer["stop_reason"].as_str(), Some("error" | "aborted"));
    TraceCall { model: string_at(answer, "model"), provider, answered, ..TraceCall::default() }
}

/// Cheap enough for every body: its length and both ends.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let edge = bytes.len().min(96);
    BuildHasherDefault::<DefaultHasher>::default().hash_one((
        bytes.len(),
        &bytes[..edge],
        &bytes[bytes.len() - edge..],
    ))
}

pub fn parse_span(bytes: &[u8]) -> Option<Value> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => js::parse(text).ok(),
        Err(_) => js::parse(&String::from_utf8_lossy(bytes)).ok(),
    }
}
