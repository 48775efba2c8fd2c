//! What the recordings and rows show to have changed, and what each change has cost since. That is
//! found by billing the turns after it as if it had not happened.

use super::budget_event;
use crate::measure::{
    CallRow, Difference, Label, Part, Period, Prompt, Scenario, Simulation, Work, amend_prompts,
};
use crate::model::{Area, BlockId, Cancelled, Scene, Segment};
use crate::text::{Text, public, text, tr};
use std::collections::{HashMap, HashSet};

/// A model or a release has changed if so many turns on each side agree; fewer may be a fallback.
const STEADY_TURNS: usize = 3;
const MOST_NAMED: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EventKind {
    File,
    Model,
    Tools,
    Budget,
    Release,
}

pub struct Event {
    /// Of the first turn that shows it.
    pub time: i64,
    pub kind: EventKind,
    pub what: Text,
    /// Up to the period's end, without it and with it. `None` if the turns cannot be run without it.
    pub effect: Option<Difference>,
}

/// The period's calls, to be billed with and without an event.
pub struct Calls<'a> {
    pub work: &'a Work<'a>,
    pub simulation: &'a Simulation<'a>,
    pub period: &'a Period,
    /// As they were sent, and billed by the simulation too, so that its error is on both sides.
    with: std::cell::OnceCell<Vec<CallRow>>,
}

impl Calls<'_> {
    /// The first call of each turn.
    pub fn firsts(&self) -> impl Iterator<Item = &CallRow> {
        self.simulation
            .as_sent
            .iter()
            .filter(|row| row.is_first && row.is_step && row.turn.started_at < self.period.until)
    }

    pub fn effect(&self, time: i64, without: Vec<CallRow>) -> Option<Difference> {
        let with = self.with.get_or_init(|| self.simulation.bill(self.simulation.as_sent.clone()));
        Some(Difference::between(&self.simulation.bill(without), with, |row| {
            (time..self.period.until).contains(&row.turn.started_at)
        }))
    }
}

/// By time.
pub fn events(
    work: &Work,
    simulation: &Simulation,
    period: &Period,
) -> Result<Vec<Event>, Cancelled> {
    let calls = Calls { work, simulation, period, with: Default::default() };
    let mut events = of_prompts(&calls);
    events.extend(of_models(&calls));
    events.extend(of_releases(&calls)?);
    events.extend(budget_event::of_budgets(&calls)?);
    events.sort_by_key(|event| event.time);
    Ok(events)
}

/// The times in the period at which one steady value gave way to another.
fn switches<T: PartialEq + Copy>(values: &[(i64, T)], period: &Period) -> Vec<(i64, T, T)> {
    let runs: Vec<&[(i64, T)]> =
        values.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() >= STEADY_TURNS).collect();
    let changes = runs.windows(2).map(|pair| (pair[1][0].0, pair[0][0].1, pair[1][0].1));
    let changes: Vec<(i64, T, T)> = changes.filter(|(_, old, new)| old != new).collect();
    // Chats that each have a model of their own take turns all day.
    let is_rare = changes.len() <= 2 * STEADY_TURNS;
    changes.into_iter().filter(|(time, ..)| is_rare && period.holds(*time)).collect()
}

fn of_models(calls: &Calls) -> Vec<Event> {
    let models: Vec<(i64, &str)> = calls
        .firsts()
        .filter(|row| row.is_billed)
        .map(|row| (row.turn.started_at, row.model()))
        .collect();
    let mut events = Vec::new();
    for (time, old, new) in switches(&models, calls.period) {
        let mut without = calls.simulation.as_sent.clone();
        for row in
            without.iter_mut().filter(|row| row.turn.started_at >= time && row.model() == new)
        {
            row.facts.model = Some(old.into());
            row.facts.receipt = None;
            row.price(&calls.simulation.traffic.snapshot);
        }
        let what = text!("{old} → {new}", old = public(old), new = public(new));
        events.push(Event {
            effect: calls.effect(time, without),
            kind: EventKind::Model,
            time,
            what,
        });
    }
    events
}

fn of_releases(calls: &Calls) -> Result<Vec<Event>, Cancelled> {
    let Calls { work, simulation, period, .. } = *calls;
    let release_of = |row: &CallRow| {
        let release = simulation.traffic.sessions[row.session?].own_release(row.at.turn);
        release.is_certain().then_some((row.turn.started_at, release.rules))
    };
    let mut events = Vec::new();
    for (time, old, new) in switches(&Vec::from_iter(calls.firsts().filter_map(release_of)), period)
    {
        let mut effect = None;
        // Later rows lack what such a release would have stored with them.
        if !old.history.stores_turn_context {
            let [without, with] = [old, new].map(|rules| {
                simulation
                    .run(work, &Scenario::default().with(|what_if| what_if.rules = Some(rules)))
            });
            effect = Some(Difference::between(&without?, &with?, |row| {
                (time..period.until).contains(&row.turn.started_at)
            }));
        }
        events.push(Event {
            kind: EventKind::Release,
            what: text!("Zhin {old} → {new}", old = old.label(), new = new.label()),
            time,
            effect,
        });
    }
    Ok(events)
}

/// One part of the prompt, before and after an event.
#[derive(Clone)]
struct PartEdit {
    id: u64,
    label: Label,
    old: Option<Part>,
    new: Option<Part>,
    /// The part that it followed.
    after: Option<u64>,
    /// Where it was seen to change, each with the session that showed it.
    seen: Vec<(Scene, Option<usize>)>,
}

impl PartEdit {
    fn between(then: &Prompt, now: &Prompt, is_watched: fn(&Part, &Label) -> bool) -> Vec<Self> {
        let find =
            |prompt: &Prompt, id: u64| prompt.parts.iter().find(|part| part.id == id).copied();
        let mut edits = Vec::new();
        for (place, (old, label)) in
            then.labelled_parts().enumerate().filter(|(_, (part, label))| is_watched(part, label))
        {
            let new = find(now, old.id);
            if new.is_none_or(|new| new.content != old.content) {
                let after = place.checked_sub(1).map(|before| then.parts[before].id);
                edits.push(Self {
                    id: old.id,
                    label: label.clone(),
                    old: Some(*old),
                    seen: Vec::new(),
                    new,
                    after,
                });
            }
        }
        for (new, label) in now
            .labelled_parts()
            .filter(|(part, label)| is_watched(part, label) && !then.has(part.id))
        {
            edits.push(Self {
                id: new.id,
                label: label.clone(),
                old: None,
                new: Some(*new),
                after: None,
                seen: Vec::new(),
            });
        }
        edits
    }

    /// Whether a prompt has the part as it was before.
    fn is_undone_in(&self, prompt: &Prompt) -> bool {
        let content = prompt.parts.iter().find(|part| part.id == self.id).map(|part| part.content);
        content == self.old.map(|old| old.content)
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let contents = |edit: &Self| [edit.old, edit.new].map(|part| part.map(|part| part.content));
        self.id == other.id && contents(self) == contents(other)
    }

    fn undo(&self, scene: Scene, prompt: &mut Prompt) {
        let place = prompt.parts.iter().position(|part| part.id == self.id);
        match (self.old, self.new, place) {
            (None, _, Some(_)) => prompt.remove(|part| part.id == self.id),
            (Some(old), Some(new), Some(place)) if prompt.parts[place].content == new.content => {
                prompt.parts[place] = old
            }
            (Some(old), None, None) if self.seen.iter().any(|(seen, _)| *seen == scene) => {
                let before = prompt.parts.iter().position(|part| Some(part.id) == self.after);
                let start_of_area = prompt.parts.partition_point(|part| part.area < old.area);
                prompt.insert(
                    before.map_or(start_of_area, |before| before + 1),
                    old,
                    self.label.clone(),
                );
            }
            _ => {}
        }
    }

    fn words(&self) -> Text {
        let title = &self.label.title;
        match (self.old, self.new) {
            (None, _) => tr!("{title} added", "新增 {title}", title = title),
            (_, None) => {
                let scenes: std::collections::BTreeSet<Scene> =
                    self.seen.iter().map(|(scene, _)| *scene).collect();
                tr!(
                    "{title} no longer sent in {scenes}",
                    "{scenes} 不再发送 {title}",
                    title = title,
                    scenes = Text::join(scenes, ", ")
                )
            }
            _ => tr!("{title} edited", "修改 {title}", title = title),
        }
    }
}

fn is_of_a_file(part: &Part, label: &Label) -> bool {
    part.segment == Segment::Bootstrap || matches!(label.id, BlockId::Skill(_))
}

fn recorded_prompt(row: &CallRow) -> Option<&Prompt> {
    row.size.as_ref().filter(|size| size.is_recorded && row.is_step).map(|size| &*size.prompt)
}

/// Files are the same for all of a scene's chats, and so are compared by scene. A chat can load
/// tools of its own, so those are compared by chat, with its last call.
fn of_prompts(calls: &Calls) -> Vec<Event> {
    let mut by_scene: HashMap<Scene, &Prompt> = HashMap::new();
    let mut by_chat: HashMap<(Option<usize>, Scene), &Prompt> = HashMap::new();
    let mut found: Vec<(i64, EventKind, Vec<PartEdit>)> = Vec::new();
    for row in
        calls.simulation.as_sent.iter().filter(|row| row.turn.started_at < calls.period.until)
    {
        let Some(prompt) = recorded_prompt(row) else { continue };
        let scene = row.turn.scene;
        let of_files = by_scene
            .insert(scene, prompt)
            .map(|then| PartEdit::between(then, prompt, is_of_a_file));
        let earlier = by_chat.insert((row.session, scene), prompt).filter(|_| row.is_first);
        let of_tools =
            earlier.map(|then| PartEdit::between(then, prompt, |part, _| part.area == Area::Tools));
        for (kind, edits) in [(EventKind::File, of_files), (EventKind::Tools, of_tools)] {
            let mut new = Vec::new();
            for mut edit in edits.into_iter().flatten() {
                let known = found
                    .iter_mut()
                    .flat_map(|(.., edits)| edits)
                    .rfind(|known| known.id == edit.id);
                match known.filter(|known| known.is_same_as(&edit)) {
                    Some(known) => known.seen.push((scene, row.session)),
                    None => {
                        edit.seen.push((scene, row.session));
                        new.push(edit);
                    }
                }
            }
            if !new.is_empty() {
                found.push((row.turn.started_at, kind, new));
            }
        }
    }
    let mut events = Vec::new();
    for (time, kind, mut edits) in found.into_iter().filter(|(time, ..)| calls.period.holds(*time))
    {
        edits.retain(|edit| is_of_the_whole_bot(calls, time, kind, edit));
        if edits.is_empty() {
            continue;
        }
        let mut without = calls.simulation.as_sent.clone();
        let later = without.iter_mut().filter(|row| row.is_step && row.turn.started_at >= time);
        amend_prompts(later, |row, prompt| {
            edits.iter().for_each(|edit| edit.undo(row.turn.scene, prompt))
        });
        let mut named: Vec<Text> = edits.iter().take(MOST_NAMED).map(PartEdit::words).collect();
        named.extend(
            (edits.len() > MOST_NAMED)
                .then(|| tr!("and {n} more", "以及另外 {n} 个", n = edits.len() - MOST_NAMED)),
        );
        events.push(Event {
            effect: calls.effect(time, without),
            what: Text::join(named, "; "),
            time,
            kind,
        });
    }
    events
}

/// A skill can depend on the sender, and a restart drops the tools that chats have loaded. Neither is an edit.
fn is_of_the_whole_bot(calls: &Calls, time: i64, kind: EventKind, edit: &PartEdit) -> bool {
    if kind == EventKind::File && !matches!(edit.label.id, BlockId::Skill(_)) {
        return true;
    }
    let of_scene = calls.firsts().filter(|row| row.turn.scene == edit.seen[0].0);
    let prompts =
        of_scene.filter_map(|row| Some((row.turn.started_at >= time, recorded_prompt(row)?)));
    let (later, earlier): (Vec<_>, Vec<_>) = prompts.partition(|(is_later, _)| *is_later);
    let was_everywhere = edit.old.is_none()
        || earlier.iter().rev().take(10).all(|(_, prompt)| edit.is_undone_in(prompt));
    let was_nowhere = kind == EventKind::Tools
        || earlier.iter().rev().take(10).all(|(_, prompt)| edit.is_undone_in(prompt));
    let stays = !later.iter().take(10).any(|(_, prompt)| edit.is_undone_in(prompt));
    let chats: HashSet<Option<usize>> = edit.seen.iter().map(|(_, session)| *session).collect();
    let is_shared =
        kind == EventKind::File || chats.len() > 1 || calls.simulation.traffic.sessions.len() == 1;
    was_everywhere && was_nowhere && stays && is_shared && earlier.len() >= STEADY_TURNS
}
