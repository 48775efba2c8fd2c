//! Tools and skills come from recordings, whatever the files list. Where sets of files differ in a
//! name, each side gets what its own files say.

use super::{CallRow, Label, Prompt, Scenario, SizedPart, amend_prompts, digest};
use crate::model::{Area, BlockId, Scene, Segment, Workspace, estimate_text};
use crate::rebuild::Rebuilder;
use crate::zhin::prompt::catalog::CatalogRules;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The names that are in some of the lists and not in all.
fn disputed<'a>(lists: &[Vec<&'a str>]) -> BTreeSet<&'a str> {
    let names = lists.iter().flatten().copied();
    names.filter(|name| !lists.iter().all(|list| list.contains(name))).collect()
}

pub(super) fn apply(
    sessions: &[Rebuilder],
    files: &Workspace,
    rows: &mut [CallRow],
    as_sent: &[CallRow],
    scenario: &Scenario,
) {
    let own = scenario.files.as_deref().unwrap_or(files);
    let is_alike = |rival: &Workspace| {
        rival.skills == own.skills
            && rival.config.always_loaded == own.config.always_loaded
            && rival.config.replaces_resident == own.config.replaces_resident
    };
    if scenario.rivals.iter().all(|rival| is_alike(rival)) {
        return;
    }
    let sides =
        Vec::from_iter([own].into_iter().chain(scenario.rivals.iter().map(|rival| &**rival)));
    let mut seen: HashMap<u64, (&SizedPart, &Label)> = HashMap::new();
    for size in as_sent.iter().flat_map(|row| &row.size) {
        let tools = size.prompt.labelled_parts().take_while(|(part, _)| part.area == Area::Tools);
        seen.extend(tools.map(|tool| (tool.0.id, tool)));
    }
    let rebuilt =
        rows.iter_mut().filter(|row| row.size.as_ref().is_some_and(|size| !size.is_recorded));
    amend_prompts(rebuilt, |row, prompt| {
        let Some(rebuilder) = row.session.map(|session| &sessions[session]) else { return };
        let rules = rebuilder.release(row.at.turn, &scenario.what_if).rules;
        let scene = row.turn.scene;
        list_skills(prompt, &rules.prompt.catalog, scene, &sides);
        let lists = Vec::from_iter(
            sides.iter().map(|files| rules.resident_tools.names(scene, &files.config)),
        );
        for name in disputed(&lists) {
            let id = digest(BlockId::Tool(name.into()));
            if !lists[0].contains(&name) {
                let stays = rebuilder.conversation.tool_use().may_have_loaded(name);
                prompt.remove(|part| part.id == id && !stays);
            } else if let Some((part, label)) = seen.get(&id).filter(|_| !prompt.has(id)) {
                let is_before = |label: &&Arc<Label>| matches!(&label.id, BlockId::Tool(other) if other.as_str() < name);
                prompt.insert(
                    prompt.labels.iter().filter(is_before).count(),
                    **part,
                    (*label).clone(),
                );
            }
        }
    });
}

/// The first of the `sides` is the prompt's own.
fn list_skills(prompt: &mut Prompt, rules: &CatalogRules, scene: Scene, sides: &[&Workspace]) {
    let listed = Vec::from_iter(sides.iter().map(|files| rules.listed(&files.skills, scene)));
    let names =
        listed.iter().map(|skills| skills.iter().map(|skill| skill.name.as_str()).collect());
    for name in disputed(&Vec::from_iter(names)) {
        let id = digest(BlockId::Skill(name.into()));
        let Some(skill) = listed[0].iter().find(|skill| skill.name == name) else {
            prompt.remove(|part| part.id == id);
            continue;
        };
        let Some(entry) = (rules.entries)(&[skill]).pop().filter(|_| !prompt.has(id)) else {
            continue;
        };
        let is_before = |(part, label): (&SizedPart, &Label)| match &label.id {
            BlockId::Skill(other) => other.as_str() < name,
            _ => part.segment == Segment::SkillCatalog,
        };
        let place = Vec::from_iter(prompt.labelled_parts()).into_iter().rposition(is_before);
        let part = SizedPart {
            content: digest(&entry.text),
            tokens: estimate_text(&format!("{}\n", entry.text)),
            area: Area::System,
            segment: Segment::SkillCatalog,
            id,
            ..SizedPart::default()
        };
        let label = Label { title: entry.full_title(), id: entry.id, origin: entry.origin };
        prompt.insert(place.map_or(prompt.parts.len(), |place| place + 1), part, label);
    }
}
