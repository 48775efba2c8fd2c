//! Where the money went in a period, by chat, model and day, beside the period before.

use super::prices::Pricing;
use super::span::{Half, Span};
use super::spending::{SpentTurn, Tally};
use crate::model::{Scene, SceneKind, SessionEntry, local_time};
use jiff::civil::Date;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

/// A platform, where it is known, and the place of its chat in a list.
type ChatOfPlatform = (Option<String>, usize);

#[derive(Clone, Copy, Debug, Default)]
pub struct Compared {
    pub current: Tally,
    pub previous: Tally,
}

impl Compared {
    fn add(&mut self, half: Half, tally: Tally) {
        match half {
            Half::Current => self.current += tally,
            Half::Previous => self.previous += tally,
        }
    }
}

/// A group or a person, with all of its sessions.
#[derive(Clone, Debug)]
pub struct Chat {
    /// The session that names it best.
    pub entry: SessionEntry,
    pub scene: Scene,
    pub used: Compared,
    /// Those of the period, the dearest first.
    pub turns: Vec<SpentTurn>,
}

#[derive(Clone, Debug)]
pub struct Overview {
    pub span: Span,
    pub pricing: Pricing,
    pub used: Compared,
    /// Those with a turn in the period, the dearest first.
    pub chats: Vec<Chat>,
    pub models: Vec<(String, Compared)>,
    /// The days of both periods that have a turn.
    pub days: BTreeMap<Date, Tally>,
    pub unpriced: Vec<String>,
    /// When any session was last written.
    pub last_active: Option<i64>,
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
            chats.push(Chat { entry, scene, used: Compared::default(), turns: Vec::new() });
        }
    }
    (chats, places)
}

/// `entries` has the session of each turn.
pub fn overview(
    turns: Vec<SpentTurn>,
    entries: Vec<SessionEntry>,
    span: Span,
    pricing: Pricing,
    last_active: Option<i64>,
) -> Overview {
    let (mut chats, places) = group_by_chat(entries);
    let mut used = Compared::default();
    let mut models: BTreeMap<String, Compared> = BTreeMap::new();
    let mut days: BTreeMap<Date, Tally> = BTreeMap::new();
    let mut unpriced = Vec::new();
    for turn in turns {
        let Some(half) = span.half_of(turn.started_at) else { continue };
        let tally = turn.tally();
        used.add(half, tally);
        *days.entry(local_time(turn.started_at, &span.zone).date()).or_default() += tally;
        for call in &turn.calls {
            models.entry(call.model.clone()).or_default().add(half, call.tally);
            if call.tally.uncounted == 0
                && call.tally.cost.amount().is_none()
                && !unpriced.contains(&call.model)
            {
                unpriced.push(call.model.clone());
            }
        }
        let chat = &mut chats[places[&turn.session_key]];
        chat.used.add(half, tally);
        if half == Half::Current {
            chat.turns.push(turn);
        }
    }
    chats.retain(|chat| !chat.turns.is_empty());
    chats.sort_by(|a, b| a.used.current.dearer_first(&b.used.current));
    for chat in &mut chats {
        chat.turns.sort_by(|a, b| a.tally().dearer_first(&b.tally()));
    }
    let mut models = Vec::from_iter(models);
    models.sort_by(|(_, a), (_, b)| a.current.dearer_first(&b.current));
    unpriced.sort();
    Overview { span, pricing, used, chats, models, days, unpriced, last_active }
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

    pub fn sorted(self, overview: &Overview) -> Vec<&Chat> {
        let mut chats = Vec::from_iter(&overview.chats);
        let rise =
            |chat: &Chat| size(&chat.used.current, overview) - size(&chat.used.previous, overview);
        match self {
            Self::Cost => {}
            Self::Change => chats.sort_by(|a, b| rise(b).total_cmp(&rise(a))),
            Self::Turns => chats.sort_by_key(|chat| Reverse(chat.used.current.turns)),
            Self::Input => chats.sort_by_key(|chat| Reverse(chat.used.current.input)),
        }
        chats
    }
}

/// The cost; the input, if nothing has a price.
pub fn size(tally: &Tally, overview: &Overview) -> f64 {
    if overview.used.current.cost.amount().is_some() {
        tally.cost.known()
    } else {
        tally.input as f64
    }
}
