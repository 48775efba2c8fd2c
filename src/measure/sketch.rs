//! A week's turns as bare numbers, for CI, which has no store. It holds no text, and no name or id but the models'.

use super::biller::Biller;
use super::history::{Copies, History, messages_part};
use super::window::HistoryWindow;
use super::{
    CallRow, DAY, Label, Memory, Prompt, Scenario, Simulation, Size, SizedPart, Tally, Traffic,
    TurnInfo, Work, by_turn, digest,
};
use crate::analysis::baseline::from_files_alone;
use crate::model::{Area, Cancelled, Cost, Origin, ProviderCount, Scene, Segment};
use crate::rebuild::{CallFacts, CallRef, FirstCall, TurnRef, sizes_as_history};
use crate::zhin::history::Limits;
use crate::zhin::release::{RuleSet, Setting};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// Of the turns before the week, so many are kept for its first histories.
const EARLIER_TURNS: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sketch {
    pub since: i64,
    pub until: i64,
    /// That of the simulation, on the records that this was made of.
    pub error: Option<f64>,
    /// Calls that were billed, and are not here.
    pub left_out: usize,
    release: String,
    biller: Biller,
    models: Vec<String>,
    prompts: Vec<BuiltIns>,
    chats: Vec<Vec<SketchedTurn>>,
}

/// The parts of a prompt that come from no file: tools, the text before the bootstrap files, and the
/// text after. Each has its tokens, and a number that is equal where its text is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct BuiltIns {
    parts: [(u32, u32); 3],
    is_complete: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct SketchedTurn {
    /// Its place in [`Scene::ALL`].
    scene: u8,
    /// The tokens of each of its rows, once that is history.
    rows: Vec<u32>,
    /// The tokens of the `AGENTS.md` that was stored with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    copy: Option<u32>,
    /// Where a release has no window to work out again, the tokens, messages and turns of its
    /// history, and whether the start of that had moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    history: Option<(u32, u16, u16, bool)>,
    /// None for a turn before the week.
    calls: Vec<SketchedCall>,
}

/// Seconds since the week's start, the places of its model and its prompt, the turn's own tokens and
/// messages so far, and the provider's input, cached and output tokens.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct SketchedCall(u32, usize, usize, u32, u16, Option<[u32; 3]>);

fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    let place = list.iter().position(|known| *known == item).unwrap_or(list.len());
    if place == list.len() {
        list.push(item);
    }
    place
}

fn is_from_a_file(part: &SizedPart, label: &Label) -> bool {
    part.segment == Segment::Bootstrap || matches!(label.origin, Origin::File { .. })
}

fn history_of(size: &Size) -> (u32, u16, u16, bool) {
    let parts = || size.messages.iter().filter(|part| part.area == Area::History);
    let tokens = parts().map(|part| part.tokens as u32).sum();
    (
        tokens,
        parts().map(|part| part.messages).sum(),
        size.memory.turns as u16,
        size.memory.has_moved,
    )
}

impl BuiltIns {
    fn of(prompt: &Prompt, texts: &mut Vec<u64>) -> Self {
        let mut groups = [(0, 0); 3];
        let mut group = 1;
        for (part, label) in prompt.labelled_parts() {
            if is_from_a_file(part, label) {
                group = 2;
                continue;
            }
            let (tokens, content) = &mut groups[if part.area == Area::Tools { 0 } else { group }];
            *tokens += part.tokens as u32;
            *content = digest((*content, part.content));
        }
        Self {
            parts: groups.map(|(tokens, content)| (tokens, place_in(texts, content) as u32)),
            is_complete: prompt.is_complete,
        }
    }

    fn around(self, files: &Prompt) -> Prompt {
        let mut prompt = Prompt { is_complete: self.is_complete, ..files.clone() };
        let places = [0, 1, prompt.parts.len() + 2];
        for ((place, (tokens, content)), area) in
            places.into_iter().zip(self.parts).zip([Area::Tools, Area::System, Area::System])
        {
            let part = SizedPart {
                content: content.into(),
                tokens: tokens as usize,
                is_marked: files.marks_messages && place != 1,
                area,
                ..SizedPart::default()
            };
            prompt.insert(place, part, Label::default());
        }
        prompt
    }
}

impl Sketch {
    /// Of the seven days up to the bot's last turn; `None` if it has no stored turn in them.
    pub fn of(work: &Work) -> Result<Option<Self>, Cancelled> {
        let until = work.bot.last_active().unwrap_or(0) + 1;
        let traffic = Traffic::read(work, until - 7 * DAY, None)?;
        let Some(first) = traffic.billed.first() else { return Ok(None) };
        let simulation = Simulation::new(work, &traffic)?;
        let mut sketch = Self {
            // Whole days, since a bot is busier at some hours.
            since: until
                - ((until - work.bot.first_active().unwrap_or(0).min(first.turn.started_at) - 1)
                    / DAY
                    + 1)
                .min(7)
                    * DAY,
            release: work.next_release().own().name.into(),
            error: simulation.error(|_| true),
            left_out: Tally::of(&traffic.billed).calls,
            biller: simulation.biller.clone(),
            models: Vec::new(),
            prompts: Vec::new(),
            chats: Vec::new(),
            until,
        };

        let rows = traffic.measure(work, &Scenario::default(), &simulation.as_sent)?;
        let mut texts = Vec::new();
        let mut histories = HashMap::new();
        let has_window = work.next_release().own().has(Setting::HistoryTokens);
        let mut calls: HashMap<(Option<usize>, TurnRef), Vec<SketchedCall>> = HashMap::new();
        for row in by_turn(&rows).flatten().filter(|row| row.is_billed && row.is_step) {
            if let Some(size) = row.size.as_ref().filter(|size| !size.is_recorded) {
                calls
                    .entry((row.session, row.at.turn))
                    .or_default()
                    .push(sketch.call(row, size, &mut texts));
                histories.insert((row.session, row.at.turn), history_of(size));
            }
        }
        for (session, rebuilder) in traffic.sessions.iter().enumerate() {
            let conversation = &rebuilder.conversation;
            let sizes = sizes_as_history(rebuilder, &Default::default());
            let mut turns = Vec::new();
            for (place, turn) in conversation.past_turns().filter(|(_, turn)| turn.is_stored()) {
                let kept = turn
                    .rows
                    .iter()
                    .filter_map(|&row| sizes.get(&conversation.session.rows[row].id));
                let scene = conversation.scene(place, &work.bot.workspace.config);
                turns.push(SketchedTurn {
                    scene: Scene::ALL.iter().position(|known| *known == scene).unwrap_or(0) as u8,
                    rows: kept.map(|&tokens| tokens as u32).collect(),
                    copy: Copies::stored_with(conversation, place)
                        .filter(|_| !has_window)
                        .map(|tokens| tokens as u32),
                    history: histories.remove(&(Some(session), place)).filter(|_| !has_window),
                    calls: calls.remove(&(Some(session), place)).unwrap_or_default(),
                });
            }
            if let Some(first) = turns.iter().position(|turn| !turn.calls.is_empty()) {
                sketch.chats.push(turns.split_off(first.saturating_sub(EARLIER_TURNS)));
            }
        }
        Ok(Some(sketch).filter(|sketch| !sketch.chats.is_empty()))
    }

    fn call(&mut self, row: &CallRow, size: &Size, texts: &mut Vec<u64>) -> SketchedCall {
        self.left_out -= 1;
        let own = || size.messages.iter().filter(|part| part.area == Area::Turn);
        let billed = row.count.map(|count| {
            [Some(count.input), count.cached, count.output].map(|tokens| tokens.unwrap_or(0) as u32)
        });
        SketchedCall(
            ((row.time() - self.since).max(0) / 1_000) as u32,
            place_in(&mut self.models, row.model().into()),
            place_in(&mut self.prompts, BuiltIns::of(&size.prompt, texts)),
            own().map(|part| part.tokens as u32).sum(),
            own().map(|part| part.messages).sum(),
            billed,
        )
    }

    /// A file may have been edited by hand.
    pub fn is_sound(&self) -> bool {
        let is_known = |SketchedCall(_, model, prompt, ..): &SketchedCall| {
            *model < self.models.len() && *prompt < self.prompts.len()
        };
        let is_sound = |turn: &SketchedTurn| {
            usize::from(turn.scene) < Scene::ALL.len() && turn.calls.iter().all(is_known)
        };
        (0..self.until).contains(&self.since)
            && self.until < 1 << 47
            && self.biller.is_sound()
            && self.release().is_some()
            && self.error.is_none_or(|error| error >= 0.0)
            && self.chats.iter().flatten().any(|turn| !turn.calls.is_empty())
            && self.chats.iter().flatten().all(is_sound)
    }

    /// The one that the bot ran when this was made.
    pub fn release(&self) -> Option<&'static RuleSet> {
        RuleSet::named(&self.release)
    }

    /// As the provider would have billed them under a scenario.
    pub fn run(&self, work: &Work, scenario: &Scenario) -> Vec<CallRow> {
        self.biller.bill(
            self.rows(work, scenario),
            &scenario.prices_in(&work.bot.snapshot(&Default::default())),
        )
    }

    /// With the provider's own counts.
    pub fn billed(&self, work: &Work) -> Vec<CallRow> {
        let snapshot = work.bot.snapshot(&Default::default());
        let mut rows = self.rows(work, &Scenario::default());
        for row in &mut rows {
            row.price(&snapshot);
        }
        rows
    }

    fn rows(&self, work: &Work, scenario: &Scenario) -> Vec<CallRow> {
        let work = Work { scenario, ..*work };
        let release = work.next_release().or_named(self.release());
        let inspector = work.without_session(release);
        let from_files = Scene::ALL.map(|scene| {
            let mut prompt = Prompt::labelled(&from_files_alone(&inspector, scene));
            let others: Vec<u64> = prompt
                .labelled_parts()
                .filter(|(part, label)| !is_from_a_file(part, label))
                .map(|(part, _)| part.id)
                .collect();
            prompt.remove(|part| others.contains(&part.id));
            prompt
        });
        let config = &work.files().config;
        let mut rows = Vec::new();
        for (chat, turns) in self.chats.iter().enumerate() {
            let mut prompts: HashMap<(u8, usize), Arc<Prompt>> = HashMap::new();
            let mut history = History::default();
            let mut window = HistoryWindow::default();
            let mut copies = Copies::under(scenario.files.as_deref());
            for (index, turn) in turns.iter().enumerate() {
                let scene = Scene::ALL[usize::from(turn.scene)];
                let mut limits = Limits::default();
                if release.rules.has(Setting::HistoryTokens) {
                    limits = inspector.rebuilder.limits(scene, &scenario.what_if);
                }
                let mut first = window.first_call(limits, config.row_limit);
                window.add(&turn.rows);
                if let Some((tokens, messages, turns, moved)) = turn.history {
                    first = FirstCall {
                        history: tokens as usize,
                        messages: messages.into(),
                        turns_remembered: turns.into(),
                        moved,
                        ..first
                    };
                }
                first.own = turn.calls.first().map_or(0, |call| call.3 as usize);
                copies.replace(&mut first, turn.copy.map(|tokens| tokens as usize), false);
                let name = digest((chat, index));
                let mut messages = history.at(&first, name, release.rules, scene);
                let Some(&SketchedCall(seconds, _, _, own, count, _)) = turn.calls.first() else {
                    continue;
                };
                let info = Arc::new(TurnInfo {
                    id: format!("{chat}:{index}"),
                    session_key: chat.to_string(),
                    place: None,
                    started_at: self.since + i64::from(seconds) * 1_000,
                    opening: Default::default(),
                    is_counted: true,
                    is_judgment: false,
                    scene,
                });
                let mut so_far = (own, count);
                for (place, &SketchedCall(seconds, model, prompt, own, count, billed)) in
                    turn.calls.iter().enumerate()
                {
                    let added =
                        [own.saturating_sub(so_far.0), count.saturating_sub(so_far.1).into()]
                            .map(|amount| amount as usize);
                    so_far = (own, count);
                    messages.push(messages_part(
                        Area::Turn,
                        digest((name, place)),
                        added[0],
                        added[1],
                    ));
                    let around = || {
                        Arc::new(self.prompts[prompt].around(&from_files[usize::from(turn.scene)]))
                    };
                    let prompt = prompts.entry((turn.scene, prompt)).or_insert_with(around).clone();
                    let memory =
                        Memory { turns: first.turns_remembered, millis: 0, has_moved: first.moved };
                    let size = Size {
                        messages: messages.as_slice().into(),
                        is_recorded: false,
                        is_complete: prompt.is_complete,
                        expectation: None,
                        prompt,
                        memory,
                    };
                    let model = scenario.model.as_ref().unwrap_or(&self.models[model]).clone();
                    rows.push(CallRow {
                        turn: info.clone(),
                        is_first: place == 0,
                        session: Some(chat),
                        at: CallRef { turn: TurnRef::Past(index), call: place + 1 },
                        facts: CallFacts {
                            sent_at: Some(self.since + i64::from(seconds) * 1_000),
                            model: Some(model),
                            ..CallFacts::default()
                        },
                        is_step: true,
                        is_billed: true,
                        count: billed.map(|tokens| tokens.map(|tokens| tokens as usize)).map(
                            |[input, cached, output]| ProviderCount {
                                input,
                                cached: Some(cached),
                                written: None,
                                output: Some(output),
                            },
                        ),
                        cost: Cost::default(),
                        size: Some(Arc::new(size)),
                    });
                }
            }
        }
        rows
    }
}
