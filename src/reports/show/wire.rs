//! A request's HTTP body, with what may differ from the bytes that the bot sent.

use super::wire_caveats as caveats;
use crate::js;
use crate::model::{Diagnostic, Format, Workspace};
use crate::rebuild::{Recorded, Request};
use crate::recording::RawBody;
use crate::render::conceal::conceal_value;
use crate::reports::Presenter;
use crate::sdk::{encode, without_sources};
use crate::text::Text;
use crate::zhin::bridge;
use serde_json::Value;

pub struct Wire {
    pub format: Format,
    /// With the entries that tell which block each object came from.
    pub sourced: Value,
    /// The body with secrets masked, and its bytes.
    pub concealed: Value,
    pub text: String,
    /// The SDK throws before it sends anything.
    pub refusal: Option<Text>,
    pub exactness: Exactness,
    pub caveats: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exactness {
    /// The bytes were recorded as they were sent.
    Captured,
    /// Exact if the call had the options that are assumed.
    IfAssumed,
    Inexact,
}

pub fn wire(request: &Request, workspace: &Workspace, presenter: &Presenter) -> Wire {
    if let Some(Recorded { raw: RawBody::Http { text, .. }, .. }) = &request.recorded
        && !request.is_for_another_provider()
    {
        return captured(request, text, presenter);
    }
    let model = &request.model;
    let mut body = request.body.clone();
    if request.is_recorded() {
        bridge::adapt(&mut body, &request.prompt, model, &request.release.rules.bridge);
    }
    let sourced = encode(&body, model);
    let plain = without_sources(&sourced);
    let concealed = conceal_value(&plain, presenter);
    let (caveats, is_exact) = caveats::of(request, &body, workspace, concealed != plain);
    Wire {
        format: model.format.unwrap_or_default(),
        text: js::stringify(&concealed),
        refusal: crate::sdk::refusal(&body),
        exactness: if is_exact { Exactness::IfAssumed } else { Exactness::Inexact },
        sourced,
        concealed,
        caveats,
    }
}

fn captured(request: &Request, text: &str, presenter: &Presenter) -> Wire {
    let plain = js::parse(text).unwrap_or_default();
    let concealed = conceal_value(&plain, presenter);
    // Parsing drops a repeated key, whose value the bytes still hold.
    let is_masked = concealed != plain || presenter.content(text) != text || !request.is_verbatim();
    Wire {
        format: request.model.format.unwrap_or_default(),
        sourced: with_sources(&plain, &encode(&request.body, &request.model)),
        text: if is_masked { js::stringify(&concealed) } else { text.into() },
        concealed,
        refusal: None,
        exactness: if is_masked { Exactness::Inexact } else { Exactness::Captured },
        caveats: Vec::from_iter(is_masked.then(|| caveats::not_exact(caveats::masked()))),
    }
}

/// Each field that comes out of `encoded` the same is taken from there, for its sources.
fn with_sources(plain: &Value, encoded: &Value) -> Value {
    let mut sourced = plain.clone();
    for (key, field) in sourced.as_object_mut().into_iter().flatten() {
        if js::stringify(&without_sources(&encoded[key])) == js::stringify(field) {
            *field = encoded[key].clone();
        }
    }
    sourced
}
