//! A week's turns as bare numbers, for CI, which has no store. It holds no text, and no name or id but the models'.

use super::biller::Biller;
use super::outline::{History, messages_part};
use super::{
    CallRow, DAY, Label, Memory, Part, Prompt, Scenario, Simulation, Size, Tally, Traffic,
    TurnInfo, Work, by_turn, digest,
};
use crate::analysis::baseline::from_files_alone;
use crate::model::{Area, Bound, Cancelled, Config, Cost, Origin, ProviderCount, Scene, Segment};
use crate::rebuild::{CallFacts, CallRef, FirstCall, TurnRef, sizes_as_history};
use crate::zhin::history::Limits;
use crate::zhin::history::window::SHARE_AFTER_A_MOVE;
use crate::zhin::release::Setting;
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
    biller: Biller,
    models: Vec<String>,
    prompts: Vec<BuiltIns>,
    chats: Vec<Vec<Turn>>,
}

/// The parts of a prompt that come from no file: tools, the text before the bootstrap files, and the
/// text after. Each has its tokens, and a number that is equal where its text is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct BuiltIns {
    parts: [(u32, u32); 3],
    is_complete: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Turn {
    /// Its place in [`Scene::ALL`].
    scene: u8,
    rows: u16,
    /// Its tokens once it is history.
    kept: u32,
    /// None for a turn before the week.
    calls: Vec<Call>,
}

/// Seconds since the week's start, the places of its model and its prompt, the turn's own tokens and
/// messages so far, and the provider's input, cached and output tokens.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Call(u32, usize, usize, u32, u16, Option<[u32; 3]>);

fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    let place = list.iter().position(|known| *known == item).unwrap_or(list.len());
    if place == list.len() {
        list.push(item);
    }
    place
}

fn is_from_a_file(part: &Part, label: &Label) -> bool {
    part.segment == Segment::Bootstrap || matches!(label.origin, Origin::File { .. })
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
            let part = Part {
                content: content.into(),
                tokens: tokens as usize,
                is_marked: files.marks_messages && place != 1,
                area,
                ..Part::default()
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
            since: first.turn.started_at.div_euclid(DAY) * DAY,
            error: simulation.error(|_| true),
            left_out: Tally::of(&traffic.billed).calls,
            biller: simulation.biller.clone(),
            models: Vec::new(),
            prompts: Vec::new(),
            chats: Vec::new(),
            until,
        };
        sketch.since = sketch.since.max(until - 7 * DAY);
        let rows = traffic.measure(work, &Scenario::default(), &simulation.as_sent)?;
        let mut texts = Vec::new();
        let mut calls: HashMap<(Option<usize>, TurnRef), Vec<Call>> = HashMap::new();
        for row in by_turn(&rows).flatten().filter(|row| row.is_billed && row.is_step) {
            if let Some(size) = row.size.as_ref().filter(|size| !size.is_recorded) {
                calls
                    .entry((row.session, row.at.turn))
                    .or_default()
                    .push(sketch.call(row, size, &mut texts));
            }
        }
        for (session, projector) in traffic.sessions.iter().enumerate() {
            let conversation = &projector.conversation;
            let sizes = sizes_as_history(projector, &Default::default());
            let mut turns = Vec::new();
            for (place, turn) in conversation.past_turns() {
                let kept: Vec<usize> = turn
                    .rows
                    .iter()
                    .filter_map(|&row| sizes.get(&conversation.session.rows[row].id).copied())
                    .collect();
                let scene = conversation.scene(place, &work.bot.workspace.config);
                turns.push(Turn {
                    scene: Scene::ALL.iter().position(|known| *known == scene).unwrap_or(0) as u8,
                    rows: kept.len() as u16,
                    kept: kept.iter().sum::<usize>() as u32,
                    calls: calls.remove(&(Some(session), place)).unwrap_or_default(),
                });
            }
            if let Some(first) = turns.iter().position(|turn| !turn.calls.is_empty()) {
                sketch.chats.push(turns.split_off(first.saturating_sub(EARLIER_TURNS)));
            }
        }
        Ok(Some(sketch).filter(|sketch| !sketch.chats.is_empty()))
    }

    fn call(&mut self, row: &CallRow, size: &Size, texts: &mut Vec<u64>) -> Call {
        self.left_out -= 1;
        let own = || size.messages.iter().filter(|part| part.area == Area::Turn);
        let billed = row.count.map(|count| {
            [Some(count.input), count.cached, count.output].map(|tokens| tokens.unwrap_or(0) as u32)
        });
        Call(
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
        let is_known = |Call(_, model, prompt, ..): &Call| {
            *model < self.models.len() && *prompt < self.prompts.len()
        };
        let is_sound = |turn: &Turn| {
            usize::from(turn.scene) < Scene::ALL.len() && turn.calls.iter().all(is_known)
        };
        (0..self.until).contains(&self.since)
            && self.until < 1 << 47
            && self.chats.iter().flatten().all(is_sound)
    }

    /// As the provider would have billed them under a scenario.
    pub fn run(&self, work: &Work, scenario: &Scenario) -> Vec<CallRow> {
        self.biller.bill(self.rows(work, scenario), &work.bot.snapshot(&Default::default()))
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
        let release = work.next_release();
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
            let mut start = 0;
            for (index, turn) in turns.iter().enumerate() {
                let scene = Scene::ALL[usize::from(turn.scene)];
                let mut limits = Limits::default();
                if release.rules.has(Setting::HistoryTokens) {
                    limits = inspector.projector.limits(scene, &scenario.what_if);
                }
                let first = first_call(&turns[..index], &mut start, limits, config);
                let name = digest((chat, index));
                let mut messages = history.at(&first, name);
                let Some(Call(seconds, ..)) = turn.calls.first() else { continue };
                let info = Arc::new(TurnInfo {
                    id: format!("{chat}:{index}"),
                    session_key: chat.to_string(),
                    place: None,
                    started_at: self.since + i64::from(*seconds) * 1_000,
                    opening: Default::default(),
                    is_counted: true,
                    is_judgment: false,
                    scene,
                });
                let mut so_far = (0, 0);
                for (place, &Call(seconds, model, prompt, own, count, billed)) in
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
                        messages: messages.clone(),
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

/// Zhin's window over whole turns, of which only the sizes are left. `start` is the one that it remembers.
fn first_call(earlier: &[Turn], start: &mut usize, limits: Limits, config: &Config) -> FirstCall {
    let rows =
        |from: usize| earlier[from..].iter().map(|turn| usize::from(turn.rows)).sum::<usize>();
    let tokens = |from: usize| earlier[from..].iter().map(|turn| turn.kept as usize).sum::<usize>();
    let fits = |from: usize, share: f64| {
        let is_within_budget = limits.budget == Bound::Unlimited
            || tokens(from) as f64 <= limits.budget.to_number() as f64 * share;
        rows(from) <= config.row_limit && limits.max_messages.allows(rows(from)) && is_within_budget
    };
    let remembered = *start;
    if !fits(remembered, 1.0) {
        // A start that is no longer loaded is forgotten, and the window is filled afresh.
        let share = if rows(remembered) > config.row_limit { 1.0 } else { SHARE_AFTER_A_MOVE };
        *start =
            (remembered..earlier.len()).find(|&from| fits(from, share)).unwrap_or(earlier.len());
    }
    FirstCall {
        turn: TurnRef::Past(earlier.len()),
        messages: rows(*start),
        history: tokens(*start),
        turns_remembered: earlier.len() - *start,
        millis_remembered: 0,
        own: 0,
        moved: *start != remembered,
    }
}
