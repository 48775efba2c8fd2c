//! `overview`: where the money went in a period, by chat, model and day, beside the period before.

mod alerts;
mod budget_event;
mod change;
mod changes_view;
mod cost_event;
mod events;
pub(super) mod json;
mod prompt_event;
pub(super) mod screen;
pub(super) mod view;

use crate::measure::prices::{Quotes, RatesUsed};
use crate::measure::{
    CallRow, ChosenTraffic, Half, Period, PeriodChoice, Pricing, Simulation, Tally, Traffic,
    TurnInfo, by_turn, uncounted,
};
use crate::model::{Basis, Scene, SceneKind, SessionEntry, TurnPlace};
use crate::render::json::versioned;
use crate::reports::subject::billed_keys_of;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::Text;
use alerts::Alert;
pub use alerts::AlertLimits;
use anyhow::Result;
use change::Factor;
use cost_event::CostEvent;
use jiff::civil::Date;
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// A platform, where it is known, and the place of its chat in a list.
type ChatOfPlatform = (Option<String>, usize);

#[derive(Default)]
pub struct Overview {
    pub period: PeriodChoice,
    pub limits: AlertLimits,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
    pub order: ChatOrder,
}

/// A period's sum beside that of the period before.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compared {
    pub current: Tally,
    pub previous: Tally,
}

impl Compared {
    fn add(&mut self, half: Half, row: &CallRow) {
        match half {
            Half::Current => self.current.add(row),
            Half::Previous => self.previous.add(row),
        }
    }
}

/// A group or a person, with all of its sessions.
pub struct Chat {
    /// The session that names it best.
    entry: SessionEntry,
    scene: Scene,
    used: Compared,
    /// Those of the period, the dearest first.
    turns: Vec<(Arc<TurnInfo>, Tally)>,
    /// The interjection judge's share of the period.
    judge: Tally,
}

pub struct OverviewReport {
    pub(super) period: Period,
    pub(super) pricing: Pricing,
    pub(super) used: Compared,
    /// Those with a turn in the period, the dearest first.
    chats: Vec<Chat>,
    models: Vec<(String, Compared)>,
    /// The days that have a turn, from the start of the period before. Only `current` is of the period itself.
    days: BTreeMap<Date, Compared>,
    unpriced: Vec<String>,
    /// The parts of the change in cost; none without prices.
    change: Vec<(Factor, f64)>,
    events: Vec<CostEvent>,
    alerts: Vec<Alert>,
    /// Those of the period, with the number of calls that each priced.
    quotes: Vec<(RatesUsed, usize)>,
    /// Why the total is a lower bound, beyond the calls that have a row and no count.
    uncounted: Vec<Text>,
    /// When any session was last written.
    last_active: Option<i64>,
    order: ChatOrder,
    /// It was asked for some chats only.
    is_filtered: bool,
    failures: Vec<Diagnostic>,
}

impl Question for Overview {
    type Answer = OverviewReport;

    fn answer(&self, work: &Work) -> Result<OverviewReport> {
        let period = Period::of(&self.period, work)?;
        let keys = billed_keys_of(work.bot, self.filter.as_deref(), period.previous_since)?;
        let read = ChosenTraffic::read(work, period.previous_since, keys.as_ref())?;
        let traffic = read.chosen();
        let mut report = OverviewReport::of(work, traffic, period.clone());
        report.order = self.order;
        if [report.used.current, report.used.previous]
            .iter()
            .all(|tally| tally.cost.amount().is_some())
        {
            report.change = change::split(traffic, &period);
        }
        let simulation = Simulation::since(work, &read.whole, period.since)?;
        report.events = events::events(work, &simulation.reporting_on(read.filter()), &period)?;
        report.judge(self.limits, traffic);
        Ok(report)
    }
}

impl OverviewReport {
    /// The name of the chat that a turn of the period is in.
    pub(super) fn chat_of(&self, place: &TurnPlace) -> Option<&Text> {
        let has_it =
            |chat: &&Chat| chat.turns.iter().any(|(turn, _)| turn.place.as_ref() == Some(place));
        self.chats.iter().find(has_it).map(|chat| &chat.entry.chat_name)
    }

    pub(super) fn of(work: &Work, traffic: &Traffic, period: Period) -> Self {
        let (mut chats, places) = group_by_chat(traffic.entries.clone());
        let mut used = Compared::default();
        let mut models: BTreeMap<String, Compared> = BTreeMap::new();
        let mut days: BTreeMap<Date, Compared> = BTreeMap::new();
        let mut unpriced = BTreeSet::new();
        let mut quotes = Quotes::default();
        for rows in by_turn(&traffic.billed).filter(|rows| rows[0].turn.started_at < period.until) {
            let turn = &rows[0].turn;
            let half = period.half_of(turn.started_at);
            let day = days.entry(period.day_of(turn.started_at)).or_default();
            for row in rows {
                day.add(half.unwrap_or(Half::Previous), row);
            }
            let Some(half) = half else { continue };
            let chat = &mut chats[places[&turn.session_key]];
            for row in rows {
                used.add(half, row);
                chat.used.add(half, row);
            }
            for row in rows.iter().filter(|row| row.is_billed) {
                // A turn may have called several models, so it counts under none.
                models
                    .entry(row.model().into())
                    .or_default()
                    .add(half, &CallRow { is_first: false, ..row.clone() });
                let Some(count) = row.count else { continue };
                if row.cost.rests_on(Basis::Unpriced) {
                    unpriced.insert(row.model().to_owned());
                } else if half == Half::Current {
                    quotes.add(&traffic.snapshot, &row.facts, count, row.cost);
                }
            }
            if half == Half::Current && turn.is_judgment {
                for row in rows {
                    chat.judge.add(row);
                }
            } else if half == Half::Current {
                chat.turns.push((turn.clone(), Tally::of(rows)));
            }
        }
        chats.retain(|chat| chat.used.current.calls > 0 || !chat.turns.is_empty());
        chats.sort_by(|a, b| a.used.current.dearer_first(&b.used.current));
        for chat in &mut chats {
            chat.turns.sort_by(|(_, a), (_, b)| a.dearer_first(b));
        }
        let mut models = Vec::from_iter(models);
        models.sort_by(|(_, a), (_, b)| a.current.dearer_first(&b.current));
        Self {
            pricing: Pricing::of(&traffic.snapshot),
            unpriced: unpriced.into_iter().collect(),
            quotes: quotes.into_list(),
            uncounted: uncounted(work, traffic, &period),
            last_active: work.bot.last_active(),
            order: ChatOrder::Cost,
            change: Vec::new(),
            events: Vec::new(),
            alerts: Vec::new(),
            is_filtered: traffic.is_partial,
            failures: traffic.failures.clone(),
            period,
            used,
            chats,
            models,
            days,
        }
    }

    pub fn markdown(&self, presenter: &Presenter) -> String {
        changes_view::digest(self, presenter)
    }

    /// The cost; the input, if nothing has a price.
    pub(super) fn size(&self, tally: &Tally) -> f64 {
        if self.used.current.cost.amount().is_some() {
            tally.cost.known()
        } else {
            tally.input as f64
        }
    }
}

impl Report for OverviewReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::overview(self, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        let chats = self.chats.iter().filter(|_| self.is_filtered);
        self.lines(context)
            .into_iter()
            .chain(chats.flat_map(|chat| view::chat(chat, self, context)))
            .collect()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::overview(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.failures.clone()
    }

    fn has_failed(&self) -> bool {
        !self.alerts.is_empty()
    }
}

/// For each session key, the place of its chat. One id on two platforms is two chats.
fn group_by_chat(mut entries: Vec<SessionEntry>) -> (Vec<Chat>, HashMap<String, usize>) {
    entries.sort_by_key(|entry| !entry.is_titled);
    let mut chats = Vec::new();
    let mut by_id: HashMap<(SceneKind, String), Vec<ChatOfPlatform>> = HashMap::new();
    let mut places = HashMap::new();
    for entry in entries {
        if places.contains_key(&entry.info.key) {
            continue;
        }
        let in_key = || {
            crate::zhin::scene::split_key(&entry.info.key)
                .and(entry.info.key.split(':').next())
                .map(String::from)
        };
        let platform = entry.info.source_platform.clone().or_else(in_key);
        let namesakes = by_id
            .entry((
                entry.scene.kind,
                entry.scene_id.clone().unwrap_or_else(|| entry.info.key.clone()),
            ))
            .or_default();
        let same = namesakes
            .iter()
            .find(|(other, _)| other.is_none() || platform.is_none() || *other == platform);
        let place = same.map_or(chats.len(), |(_, place)| *place);
        places.insert(entry.info.key.clone(), place);
        if place == chats.len() {
            namesakes.push((platform, place));
            let scene =
                Scene { master: entry.scene.master && !entry.scene.is_shared(), ..entry.scene };
            chats.push(Chat {
                entry,
                scene,
                used: Compared::default(),
                turns: Vec::new(),
                judge: Tally::default(),
            });
        }
    }
    (chats, places)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ChatOrder {
    #[default]
    Cost,
    Change,
    Turns,
    Input,
}

impl ChatOrder {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    fn sorted(self, overview: &OverviewReport) -> Vec<&Chat> {
        let mut chats = Vec::from_iter(&overview.chats);
        let rise =
            |chat: &Chat| overview.size(&chat.used.current) - overview.size(&chat.used.previous);
        match self {
            Self::Cost => {}
            Self::Change => chats.sort_by(|a, b| rise(b).total_cmp(&rise(a))),
            Self::Turns => chats.sort_by_key(|chat| Reverse(chat.used.current.turns)),
            Self::Input => chats.sort_by_key(|chat| Reverse(chat.used.current.input)),
        }
        chats
    }
}
