//! Edits of the files and of the tools, as two recordings in a row show them.

use super::cost_event::{Calls, CostEvent, EventKind, STEADY_TURNS};
use crate::measure::{CallRow, Label, Prompt, SizedPart, amend_prompts};
use crate::model::{Area, BlockId, Scene, Segment};
use crate::text::{Text, tr};
use std::collections::{HashMap, HashSet};

const MOST_NAMED: usize = 2;

/// One part of the prompt, before and after an event.
#[derive(Clone)]
struct PartEdit {
    id: u64,
    label: Label,
    old: Option<SizedPart>,
    new: Option<SizedPart>,
    /// The part that it followed.
    after: Option<u64>,
    /// Where it was seen to change, each with the session that showed it.
    seen: Vec<(Scene, Option<usize>)>,
}

impl PartEdit {
    fn between(
        then: &Prompt,
        now: &Prompt,
        is_watched: fn(&SizedPart, &Label) -> bool,
    ) -> Vec<Self> {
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

fn is_of_a_file(part: &SizedPart, label: &Label) -> bool {
    part.segment == Segment::Bootstrap || matches!(label.id, BlockId::Skill(_))
}

fn recorded_prompt(row: &CallRow) -> Option<&Prompt> {
    row.size.as_ref().filter(|size| size.is_recorded && row.is_step).map(|size| &*size.prompt)
}

/// Files are the same for all of a scene's chats, and so are compared by scene. A chat can load
/// tools of its own, so those are compared by chat, with its last call.
pub fn of_prompts(calls: &Calls) -> Vec<CostEvent> {
    let mut by_scene: HashMap<Scene, &Prompt> = HashMap::new();
    let mut by_chat: HashMap<(Option<usize>, Scene), &Prompt> = HashMap::new();
    let mut found: Vec<(i64, EventKind, Vec<PartEdit>)> = Vec::new();
    for row in calls.simulation.chosen().filter(|row| row.turn.started_at < calls.period.until) {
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
        events.push(CostEvent {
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
    let all_chats: HashSet<usize> = calls.firsts().filter_map(|row| row.session).collect();
    let is_shared = kind == EventKind::File || chats.len() > 1 || all_chats.len() == 1;
    was_everywhere && was_nowhere && stays && is_shared && earlier.len() >= STEADY_TURNS
}
