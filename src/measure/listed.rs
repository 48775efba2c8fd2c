//! Tools and skills come from recordings, whatever the files list. Where two sets of files differ
//! in a name, each side gets what its own files say.

use super::{CallRow, Label, Part, Scenario, Traffic, amend_prompts, digest};
use crate::model::{Area, BlockId, Workspace};
use std::collections::HashMap;

pub(super) fn apply(
    traffic: &Traffic,
    rows: &mut [CallRow],
    as_sent: &[CallRow],
    scenario: &Scenario,
    [own, rival]: [&Workspace; 2],
) {
    let has_skill = |name: &String| own.skills.iter().any(|skill| skill.name == *name);
    let lacking = rival.skills.iter().filter(|skill| !has_skill(&skill.name));
    let skills: Vec<u64> =
        lacking.map(|skill| digest(BlockId::Skill(skill.name.clone()))).collect();
    let resident_list =
        |files: &Workspace| (files.config.always_loaded.clone(), files.config.replaces_resident);
    if skills.is_empty() && resident_list(own) == resident_list(rival) {
        return;
    }
    let mut seen: HashMap<u64, (&Part, &Label)> = HashMap::new();
    for size in as_sent.iter().flat_map(|row| &row.size) {
        seen.extend(
            size.prompt
                .labelled_parts()
                .filter(|(part, _)| part.area == Area::Tools)
                .map(|tool| (tool.0.id, tool)),
        );
    }
    let projected =
        rows.iter_mut().filter(|row| row.size.as_ref().is_some_and(|size| !size.is_recorded));
    amend_prompts(projected, |row, prompt| {
        prompt.remove(|part| skills.contains(&part.id));
        let Some(projector) = row.session.map(|session| &traffic.sessions[session]) else { return };
        let rules = projector.release(row.at.turn, &scenario.what_if).rules;
        let [ours, theirs] =
            [own, rival].map(|files| rules.resident_tools.names(row.turn.scene, &files.config));
        let id = |name: &str| digest(BlockId::Tool(name.into()));
        for name in theirs.iter().filter(|name| !ours.contains(name)) {
            if !projector.conversation.tool_use().may_have_loaded(name) {
                prompt.remove(|part| part.id == id(name));
            }
        }
        for name in ours.iter().filter(|name| !theirs.contains(name)) {
            if let Some((part, label)) = seen.get(&id(name)).filter(|_| !prompt.has(id(name))) {
                let is_before = |label: &&Label| matches!(&label.id, BlockId::Tool(other) if other.as_str() < *name);
                prompt.insert(
                    prompt.labels.iter().filter(is_before).count(),
                    **part,
                    (*label).clone(),
                );
            }
        }
    });
}
