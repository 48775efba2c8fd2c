//! What a rebuild borrows from turns that are not exported, without what was said in them.

use super::cleaner::Cleaner;
use super::coverage::Coverage;
use super::redactor::Redactor;
use crate::bot::{Bot, Session};
use crate::js;
use crate::model::{RecordedTurn, Scene};
use crate::rebuild::{Rebuilder, first_recording, newest_lender};
use crate::recording::{RawBody, Recording};
use crate::source::export::format::{ExportedLender, LentCapture};
use crate::zhin::history::strip::{is_tool_index, is_turn_catalog};
use crate::zhin::prompt::section::{
    APPENDED, Kind, RANKED_SECTIONS, SCENE, WORKSPACE_LAST_SECTIONS,
};
use crate::zhin::release::RELEASES;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

/// A body's keys that belong to the bot, and not to the chat.
const SHARED_KEYS: [&str; 8] = [
    "tools",
    "tool_choice",
    "toolConfig",
    "output_schema",
    "output_config",
    "response_format",
    "text",
    "generationConfig",
];
const HISTORY_KEYS: [&str; 3] = ["messages", "contents", "input"];

/// For each scene and release, the newest recording, unless that is exported anyway.
pub fn lenders(bot: &Bot, coverage: &Coverage, cleaner: &Cleaner) -> Vec<ExportedLender> {
    let rebuilder = Rebuilder::new(bot.snapshot(&Session::default()));
    let exported: HashSet<&str> = coverage.recorded().map(|turn| turn.id.as_str()).collect();
    let newest_of_each = coverage.chats.iter().filter_map(|chat| {
        chat.recorded.iter().rev().find_map(|turn| first_recording(&rebuilder, turn))
    });
    let mut lenders = BTreeMap::new();
    let own_lines = std::cell::LazyCell::new(|| {
        newest_of_each.flat_map(|own| lines_of(&own.body.system_text())).collect::<HashSet<_>>()
    });
    for (rules, scene) in
        RELEASES.into_iter().flat_map(|rules| Scene::ALL.map(|scene| (rules, scene)))
    {
        let recording = newest_lender(&rebuilder, rules, |turn| turn.scene == scene);
        // A trace without bodies still gives sizes.
        let mut newest_first = bot.recorded.lenders().iter().rev();
        let sized = || {
            newest_first.find(|turn| {
                turn.scene == scene
                    && turn.layout == Some(rules.prompt.layout)
                    && turn.context_budget.is_some()
            })
        };
        let Some(turn) = recording.as_ref().map(|recording| &recording.turn).or_else(sized) else {
            continue;
        };
        if !exported.contains(turn.id.as_str()) {
            let make = || lender(turn, recording.as_deref(), &own_lines, cleaner);
            lenders.entry(turn.id.clone()).or_insert_with(make);
        }
    }
    lenders.into_values().collect()
}

fn lines_of(text: &str) -> Vec<String> {
    text.split('\n').map(String::from).collect()
}

fn lender(
    turn: &RecordedTurn,
    recording: Option<&Recording>,
    own_lines: &HashSet<String>,
    cleaner: &Cleaner,
) -> ExportedLender {
    let number = recording.map_or(1, |recording| recording.call);
    let call = turn.calls.get(number - 1);
    let exchange = call.and_then(|call| call.attempts.last()?.exchange.as_ref());
    let budget = turn.context_budget.as_ref().and_then(|budget| budget.json());
    let body = recording.and_then(|recording| without_chat(recording, own_lines));
    ExportedLender {
        turn_id: cleaner.id(&turn.id),
        call: number.try_into().unwrap_or(u16::MAX),
        scene: turn.scene.name().into(),
        layout: turn.layout,
        started_at: turn.started_at,
        model: call.and_then(|call| Some(cleaner.model(call.model.as_ref()?))),
        service: call.and_then(|call| Some(cleaner.id(call.service.as_ref()?))),
        context_budget: budget.map(|json| cleaner.json(&json).into()),
        capture: exchange.map(|exchange| LentCapture {
            file: cleaner.text(&exchange.place.file),
            line: exchange.place.line,
            path: cleaner.path(&exchange.receipt.path),
        }),
        body: body.map(|body| cleaner.json(&body).into()),
    }
}

/// The body with no history, and with filler for all but the bot's own text.
fn without_chat(recording: &Recording, own_lines: &HashSet<String>) -> Option<String> {
    let (RawBody::SdkInput(text) | RawBody::Http { text, .. }) = &recording.raw;
    let Value::Object(mut body) = js::parse(text).ok()? else { return None };
    let shared: Vec<(String, Value)> = SHARED_KEYS
        .iter()
        .filter_map(|&key| Some((key.into(), body.get_mut(key)?.take())))
        .collect();
    for key in HISTORY_KEYS {
        if let Some(Value::Array(messages)) = body.get_mut(key) {
            remove_history(messages);
        }
    }
    let mut redactor =
        Redactor::sparing(public_lines(recording).chain(own_lines.iter().cloned()).collect());
    let body = Value::Object(body);
    redactor.value(&body);
    redactor.start_filling();
    let mut filled = redactor.value(&body);
    filled.as_object_mut()?.extend(shared);
    Some(js::stringify(&filled))
}

/// The system prompt stays, and the message that carries the tool index.
fn remove_history(messages: &mut Vec<Value>) {
    let is_user = |message: &Value| message["role"] == "user";
    let has_context =
        |message: &Value| is_user(message) && js::stringify(message).contains("[Context source: ");
    let own = messages.iter().rposition(has_context).or_else(|| messages.iter().rposition(is_user));
    let prompt = messages
        .iter()
        .take_while(|message| message["role"] == "system" || message["role"] == "developer")
        .count();
    let mut places = 0..;
    messages.retain(|_| places.next().is_some_and(|place| place < prompt || Some(place) == own));
}

/// Those of Zhin's own sections and lists. A plugin's section may speak of the chat.
fn public_lines(recording: &Recording) -> impl Iterator<Item = String> {
    let mut sections = Vec::from_iter(&recording.split.sections);
    // Where the sections are guessed, the scene line may have run into the last.
    if recording.split.is_guess {
        sections.pop();
    }
    sections.retain(|section| {
        let is_built_in =
            RANKED_SECTIONS.iter().chain(&WORKSPACE_LAST_SECTIONS).any(|own| own.id == section.id);
        is_built_in
            && section.rank.kind != Kind::Scene
            && ![SCENE, APPENDED].contains(&section.id.as_str())
    });
    let tails = recording
        .body
        .messages
        .iter()
        .filter_map(|message| Some(&message.parts[message.tail_start()?..]));
    let lists = tails
        .flatten()
        .filter_map(|part| part.text())
        .filter(|text| is_tool_index(text) || is_turn_catalog(text));
    sections.into_iter().map(|section| section.text.as_str()).chain(lists).flat_map(lines_of)
}
