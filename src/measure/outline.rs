//! Measuring a whole period, under Zhin's estimate. Each distinct prompt is rebuilt once, and the
//! history is taken from the window's own count, so a week can be run again under many scenarios.

use super::history::{Copies, History, messages_part, resize};
use super::{Label, Memory, Prompt, Scenario, Size, SizedPart, Work, digest};
use crate::analysis::{Inspector, SourceChoice};
use crate::model::{Area, Body, Cancelled, Known, Model, PartKind, SdkRole, estimate_text};
use crate::rebuild::{
    CallRef, CallSetup, Rebuilder, TurnRef, first_calls, tail_tokens, unpadded, with_made_rows,
};
use crate::recording::BodyReader;
use crate::sdk::why_dropped;
use crate::zhin::history::{MEDIA_TOKENS, MESSAGE_TOKENS, estimate_messages, last_turn_start};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) type Sizes = HashMap<CallRef, Arc<Size>>;

/// What one recording holds.
struct Sent {
    /// The digest of its tools, output schema and system prompt.
    prompt: u64,
    messages: Arc<[SizedPart]>,
    /// The tokens of the per-turn blocks behind the current message.
    tail: usize,
    /// No row holds these, so a rebuild borrows them with the per-turn blocks.
    media_items: usize,
}

impl Sent {
    fn of(body: &Body, model: &Model) -> Self {
        let tools =
            body.tools.iter().map(|tool| (&tool.name, &tool.description, tool.schema.text()));
        let prompt = digest((&body.system, Vec::from_iter(tools), &body.output_schema));
        let dropped = why_dropped(body, model);
        let turn_start = last_turn_start(&body.messages, |message| message.role == SdkRole::User);
        let mut messages = Vec::new();
        for (index, message) in body.messages.iter().enumerate() {
            let tail_start = message.tail_start().filter(|_| index >= turn_start);
            for (place, part) in message.parts.iter().enumerate() {
                let text = part.shown_text();
                let own = match &part.kind {
                    _ if dropped.iter().any(|(other, _)| std::ptr::eq(*other, part)) => 0,
                    PartKind::File { .. } => MEDIA_TOKENS,
                    PartKind::Result { id, name, .. } => {
                        estimate_text(&text) + estimate_text(&format!("{name}:{id}"))
                    }
                    _ if tail_start.is_some_and(|start| place >= start) => {
                        estimate_text(unpadded(&text, tail_start == Some(place)))
                    }
                    _ => estimate_text(&text),
                };
                let area = if index < turn_start { Area::History } else { Area::Turn };
                let tokens = own + if place == 0 { MESSAGE_TOKENS } else { 0 };
                let content = digest(text.trim_end());
                messages.push(messages_part(area, content, tokens, usize::from(place == 0)));
            }
        }
        let parts = body.messages.iter().flat_map(|message| &message.parts);
        let media_items = parts.filter(|part| part.is_media()).count();
        Self { prompt, messages: messages.into(), tail: tail_tokens(body), media_items }
    }
}

/// A prompt, and the per-turn blocks of the call that it was rebuilt for.
struct PromptSample {
    prompt: Arc<Prompt>,
    tail: usize,
    recorded_tail: Option<usize>,
    is_complete: bool,
}

/// What no scenario changes about one session's calls.
pub(super) struct SessionOutline {
    rebuilder: Rebuilder,
    /// The same, or for a session without rows one that is made of its recordings.
    replayed: Rebuilder,
    pub is_from_recordings: bool,
    calls: Vec<CallRef>,
    sent: HashMap<CallRef, Arc<Sent>>,
}

impl SessionOutline {
    pub fn of(work: &Work, rebuilder: &Rebuilder, calls: Vec<CallRef>) -> Result<Self, Cancelled> {
        let conversation = &rebuilder.conversation;
        let last = conversation.last_turn().first_call();
        let model =
            std::cell::LazyCell::new(|| CallSetup::of(rebuilder, last, &Default::default()).model);
        let mut bodies = BodyReader::default();
        let mut sent = HashMap::new();
        for &at in &calls {
            work.cancel.check()?;
            let Some(attempt) = conversation.attempts(at).last() else { continue };
            let read = || Some(Arc::new(Sent::of(bodies.read(attempt)?, &model)));
            let known =
                work.cache.get((conversation.turn_id(at.turn), attempt.body.span, &model.id), read);
            sent.extend(Option::clone(&known).map(|known| (at, known)));
        }
        let recalled = with_made_rows(rebuilder)
            .filter(|recalled| !recalled.conversation.session.rows.is_empty());
        Ok(Self {
            is_from_recordings: recalled.is_some(),
            replayed: recalled.unwrap_or_else(|| rebuilder.clone()),
            rebuilder: rebuilder.clone(),
            calls,
            sent,
        })
    }

    /// Each call as its recording has it, where there is one.
    pub fn as_recorded(&self, work: &Work) -> Result<Sizes, Cancelled> {
        let scenario = Scenario { source: SourceChoice::Recorded, ..Scenario::default() };
        let prompts = Prompts::new(work, &scenario, &self.rebuilder);
        let mut sizes = Sizes::new();
        for at in &self.calls {
            work.cancel.check()?;
            let Some(sent) = self.sent.get(at) else { continue };
            let size = Size {
                prompt: prompts.of(*at, Some(sent)).prompt.clone(),
                messages: sent.messages.clone(),
                is_recorded: true,
                is_complete: true,
                memory: Memory::default(),
                expectation: None,
            };
            sizes.insert(*at, Arc::new(size));
        }
        Ok(sizes)
    }

    /// Each step of a stored turn as the scenario would have sent it, had the bot never restarted.
    pub fn rebuilt(&self, work: &Work, scenario: &Scenario) -> Result<Sizes, Cancelled> {
        let conversation = &self.rebuilder.conversation;
        let replayed = scenario.inspector(&self.replayed);
        let prompts = Prompts::new(work, scenario, &self.replayed);
        let todays = Prompts::new(work, &scenario.unchanged(), &self.replayed);
        let own_turns: HashMap<&str, TurnRef> =
            conversation.past_turns().map(|(place, turn)| (turn.id.as_str(), place)).collect();
        let mut history = History::default();
        let mut sizes = Sizes::new();
        let mut copies = Copies::under(scenario.files.as_deref());
        for mut first in first_calls(&replayed.rebuilder, &replayed.what_if, work.cancel)? {
            let rules = replayed.release(first.turn).rules;
            let stored = Copies::stored_with(replayed.conversation(), first.turn)
                .filter(|_| rules.history.stores_turn_context);
            let is_abandoned =
                replayed.conversation().turn(first.turn).is_some_and(|turn| turn.abandoned);
            copies.replace(&mut first, stored, is_abandoned);
            let turn_id = replayed.conversation().turn_id(first.turn);
            let own_turn = if self.is_from_recordings {
                own_turns.get(turn_id).copied()
            } else {
                Some(first.turn)
            };
            let name = digest((conversation.session.info.handle(), turn_id));
            let mut messages = history.at(&first, name, rules, replayed.scene(first.turn));
            let Some(turn) =
                own_turn.filter(|turn| self.calls.binary_search(&turn.first_call()).is_ok())
            else {
                continue;
            };
            let memory = Memory {
                turns: first.turns_remembered,
                millis: first.millis_remembered,
                has_moved: first.moved,
            };
            let mut own: Option<(usize, usize)> = None;
            let mut first_total = None;
            for at in conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at)) {
                let in_replay = CallRef { turn: first.turn, ..at };
                let sent = self.sent.get(&at).map(|sent| &**sent);
                let sample = prompts.of(in_replay, sent);
                let (tokens, count) = own_messages(&replayed, in_replay);
                messages.push(match own.replace((tokens, count)) {
                    None => {
                        messages_part(Area::Turn, digest((name, "tail")), sample.tail_of(sent), 0)
                    }
                    Some((tokens_before, count_before)) => {
                        let added = tokens.saturating_sub(tokens_before);
                        messages_part(
                            Area::Turn,
                            digest((name, count)),
                            added,
                            count.saturating_sub(count_before),
                        )
                    }
                });
                let first_total: usize = *first_total
                    .get_or_insert_with(|| messages.iter().map(|part| part.tokens).sum());
                if let Some(&growth) = first.growth.get(&at.call) {
                    resize(&mut messages, first_total.saturating_add_signed(growth));
                }
                let mut prompt = sample.prompt.clone();
                if prompt.borrowed == 0 && replayed.release(first.turn).is_what_if() {
                    prompt = with_built_ins(&prompt, todays.of(in_replay, sent).prompt.borrowed);
                }
                let size = Size {
                    messages: messages.as_slice().into(),
                    is_recorded: false,
                    is_complete: sample.is_complete,
                    expectation: None,
                    prompt,
                    memory,
                };
                sizes.insert(at, Arc::new(size));
            }
        }
        Ok(sizes)
    }
}

/// The tokens and the number of the turn's own messages at one of its calls.
fn own_messages(inspector: &Inspector, at: CallRef) -> (usize, usize) {
    let conversation = inspector.conversation();
    let Some(turn) = conversation.turn(at.turn) else { return (0, 0) };
    let messages = conversation.rows.unsaved(turn, turn.replies_before(at.call), &|_, _| {});
    (estimate_messages(&messages), messages.len())
}

/// A release that has not run has lent nothing, so its own text is taken to be as long as today's.
fn with_built_ins(prompt: &Prompt, tokens: usize) -> Arc<Prompt> {
    let mut prompt = prompt.clone();
    let place = prompt.parts.partition_point(|part| part.area < Area::System);
    prompt.insert(place, SizedPart { tokens, ..SizedPart::default() }, Label::default());
    Arc::new(prompt)
}

impl PromptSample {
    /// The per-turn blocks differ from turn to turn by as much as their recordings do.
    fn tail_of(&self, sent: Option<&Sent>) -> usize {
        match sent.zip(self.recorded_tail) {
            Some((sent, recorded_tail)) => (self.tail + sent.tail).saturating_sub(recorded_tail),
            None => self.tail,
        }
    }
}

/// The distinct prompts of one session under one scenario.
struct Prompts<'a> {
    work: &'a Work<'a>,
    inspector: Inspector,
    settings: u64,
}

impl<'a> Prompts<'a> {
    fn new(work: &'a Work, scenario: &Scenario, rebuilder: &Rebuilder) -> Self {
        let mut inspector = scenario.inspector(&rebuilder.without_history());
        inspector.tokenizer = Arc::default();
        inspector.what_if.budget = None;
        inspector.what_if.budgets.clear();
        inspector.what_if.max_messages = None;
        if inspector.source == SourceChoice::Auto {
            inspector.source = SourceChoice::Projected;
        }
        Self { settings: work.cache.number_of(&inspector), inspector, work }
    }

    fn of(&self, at: CallRef, sent: Option<&Sent>) -> Arc<PromptSample> {
        let inspector = &self.inspector;
        let conversation = inspector.conversation();
        let is_recorded = inspector.source == SourceChoice::Recorded;
        let own_scene = conversation.scene(at.turn, &inspector.workspace().config);
        let release = inspector.release(at.turn);
        let borrows =
            sent.is_none() || release.is_what_if() || inspector.scene(at.turn) != own_scene;
        // A call with no recording borrows from the nearest ones before it.
        let lenders = sent.is_none().then(|| {
            let earlier = || {
                conversation
                    .turns_back_from(at.turn)
                    .filter_map(|turn| turn.record.as_ref())
                    .filter(|record| record.layout.is_some())
            };
            [earlier().next(), earlier().find(|record| record.scene == own_scene)]
                .map(|record| record.map(|record| &record.id))
        });
        let key = (
            self.settings,
            lenders,
            conversation.session.info.handle(),
            (own_scene, release.rules.name, conversation.facts(at).model),
            sent.map(|sent| (sent.prompt, sent.media_items)),
            borrows.then(|| conversation.recorded.newest()),
            // Which tools stay then depends on all that the session has called.
            (inspector.workspace().config.replaces_resident && !is_recorded)
                .then_some(conversation.session.rows.len()),
        );
        self.work.cache.get(key, || {
            let request = inspector.request(at);
            PromptSample {
                prompt: Arc::new(Prompt::labelled(&request)),
                tail: request.tokens_where(|block| {
                    block.area == Area::Turn && block.known == Known::Borrowed
                }),
                recorded_tail: sent.map(|sent| sent.tail),
                is_complete: request.is_complete(),
            }
        })
    }
}
