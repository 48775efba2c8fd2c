//! Whether the start of the prompt is the same for every chat and sender, as a shared cache needs.

use crate::js;
use crate::model::{Cancel, Cancelled, Known, RecordedTurn, Scene};
use crate::rebuild::{Rebuilder, first_recording};
use crate::recording::Recording;
use crate::text::{Text, text, tr};
use crate::zhin::display_name::is_personal;
use crate::zhin::prompt::section::{BOOTSTRAP, Kind, SCENE, UNRECOGNISED, block_id, title_of};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

/// A part of the prompt that should not depend on who asks.
#[derive(Clone, PartialEq)]
pub struct StablePart {
    /// `None` for the tools.
    pub section: Option<String>,
    /// Which of the sections with that id it is.
    place: usize,
    hash: u64,
}

impl StablePart {
    pub fn is_same_part(&self, other: &Self) -> bool {
        (&self.section, self.place) == (&other.section, other.place)
    }

    pub fn label(&self) -> Text {
        match &self.section {
            None => tr!("tools", "工具"),
            Some(id) if id == UNRECOGNISED => tr!("an unnamed section", "一个未命名的章节"),
            Some(id) if block_id(id).holds_user_data() => block_id(id).label(),
            Some(id) => {
                text!("{title} ({id})", title = title_of(id, ""), id = block_id(id).label())
            }
        }
    }
}

pub fn stable_parts(recording: &Recording) -> Vec<StablePart> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let tools: Vec<String> = recording
        .body
        .tools
        .iter()
        .map(|tool| js::stringify(&tool.to_json("input_schema")))
        .collect();
    let mut parts = vec![StablePart { section: None, place: 0, hash: hasher.hash_one(tools) }];
    for section in recording
        .sections(Known::Recorded)
        .filter(|section| section.rank.kind < Kind::Scene && section.id != SCENE)
    {
        let place = parts.iter().filter(|part| part.section.as_ref() == Some(&section.id)).count();
        parts.push(StablePart {
            hash: hasher.hash_one(section.text()),
            section: Some(section.id),
            place,
        });
    }
    parts
}

/// A part that was not the same in two turns.
pub struct Instability {
    pub part: StablePart,
    pub turns: [Arc<RecordedTurn>; 2],
    /// One sender saw all its forms, or each gave way to the next for good, as after an edit.
    pub is_over_time: bool,
}

/// The first calls of one scene's turns.
pub struct SceneStability {
    pub scene: Scene,
    pub turns: usize,
    pub chats: usize,
    pub senders: usize,
    pub parts: Vec<Instability>,
}

struct Sample {
    turn: Arc<RecordedTurn>,
    parts: Vec<StablePart>,
}

impl Sample {
    /// The members of a group may each have a session.
    fn chat(&self) -> &str {
        let shared = self.turn.scene_id.as_deref().filter(|_| is_personal(&self.turn.session_key));
        shared.unwrap_or(&self.turn.session_key)
    }

    fn asker(&self) -> (&str, Option<&str>) {
        (&self.turn.session_key, self.turn.sender.as_ref().map(|sender| sender.id.as_str()))
    }
}

/// In a chat that many share, the master is one more sender. Models have caches of their own.
pub fn stability(rebuilder: &Rebuilder, cancel: &Cancel) -> Result<Vec<SceneStability>, Cancelled> {
    let mut groups: BTreeMap<(Scene, Option<String>), Vec<Sample>> = BTreeMap::new();
    for turn in rebuilder.snapshot.recorded.turns.iter().filter(|turn| turn.parent.is_none()) {
        cancel.check()?;
        let Some(recording) = first_recording(rebuilder, turn) else { continue };
        let scene = Scene { master: turn.scene.master && !turn.scene.is_shared(), ..turn.scene };
        let key = (scene, recording.model_id().map(Into::into));
        groups
            .entry(key)
            .or_default()
            .push(Sample { turn: turn.clone(), parts: stable_parts(&recording) });
    }
    groups.retain(|_, samples| samples.len() > 1);
    Ok(groups.into_iter().map(|((scene, _), samples)| of_scene(scene, &samples)).collect())
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> usize {
    items.collect::<std::collections::BTreeSet<T>>().len()
}

fn of_scene(scene: Scene, samples: &[Sample]) -> SceneStability {
    let mut all_parts: Vec<&StablePart> = Vec::new();
    for part in samples.iter().flat_map(|sample| &sample.parts) {
        if !all_parts.iter().any(|known| known.is_same_part(part)) {
            all_parts.push(part);
        }
    }
    let mut parts = Vec::new();
    for part in all_parts {
        // Scopes and permissions give the master other files and tools on purpose.
        let may_differ_for_master = part.section.as_deref().is_none_or(|id| id == BOOTSTRAP);
        let among = |is_master: bool| {
            let chosen = samples
                .iter()
                .filter(|sample| !may_differ_for_master || sample.turn.scene.master == is_master);
            instability(part, &Vec::from_iter(chosen))
        };
        parts.extend(among(false).or_else(|| among(true)));
    }
    SceneStability {
        turns: samples.len(),
        chats: distinct(samples.iter().map(Sample::chat)),
        senders: distinct(samples.iter().filter_map(|sample| sample.asker().1)),
        scene,
        parts,
    }
}

fn instability(part: &StablePart, samples: &[&Sample]) -> Option<Instability> {
    let form = |sample: &Sample| {
        sample.parts.iter().find(|other| other.is_same_part(part)).map(|other| other.hash)
    };
    let runs: Vec<&[&Sample]> = samples.chunk_by(|a, b| form(a) == form(b)).collect();
    let [first, second, ..] = runs[..] else { return None };
    let never_returns = distinct(runs.iter().map(|run| form(run[0]))) == runs.len();
    let has_one_asker_across = |pair: &[&[&Sample]]| {
        pair[0].iter().any(|then| pair[1].iter().any(|now| then.asker() == now.asker()))
    };
    let has_one_asker = distinct(samples.iter().map(|sample| sample.asker())) == 1;
    let is_over_time =
        has_one_asker || (never_returns && runs.windows(2).all(has_one_asker_across));
    Some(Instability {
        part: part.clone(),
        turns: [first[first.len() - 1].turn.clone(), second[0].turn.clone()],
        is_over_time,
    })
}
