//! The prompt layout that has Zhin's own text in a fixed order, and the workspace's files last.

use super::catalog::{AGENTS_HEADING, SKILLS_HEADING, SPECIALIST_LEAD};
use super::section::{
    BOOTSTRAP, CAPABILITIES, Kind, ORCHESTRATION, OUTPUT_INSTRUCTION, PERSONA, Rank, SECURITY,
    STYLE, UNRECOGNISED, WORKSPACE_LAST_SECTIONS, recognise,
};
use super::split::{RecordedSection, Split, SplitHints};
use crate::model::{PromptLayout, SECTION_SEPARATOR};

const INSTRUCTION_LINES: usize = 4;
const RUNTIME_HEADING: &str = "\n\n# Runtime\n";

/// The first line of each built-in section after the persona.
const OPENINGS: [(&str, &str); 10] = [
    ("<critical_rules>", "§1b_critical_rules"),
    ("<workflow>", "§1c_workflow"),
    ("# Style", STYLE),
    ("# Orchestration", ORCHESTRATION),
    ("# Security", SECURITY),
    ("<error_handling>", "§5_error_handling"),
    ("<whitespace_and_exact_matching>", "§5b_editing"),
    ("<task_completion>", "§5c_task_completion"),
    ("<code_references>", "§5d_code_references"),
    ("<memory_instructions>", "§5e_memory_instructions"),
];

/// In this layout the runtime facts end the persona; in the other they are a section.
pub fn layout_of(system_prompt: &str) -> PromptLayout {
    match system_prompt.split_once(RUNTIME_HEADING) {
        Some((before, _)) if !before.ends_with("\n\n---") => PromptLayout::WorkspaceLast,
        _ => PromptLayout::Ranked,
    }
}

pub fn split_workspace_last(text: &str, hints: &SplitHints) -> Split {
    let mut sections: Vec<RecordedSection> = Vec::new();
    let (mut rest, instruction) = split_instruction(text, hints.asks_for_json);
    // A workspace file may hold the separator, so everything from the first one on is theirs.
    while !rest.is_empty() && !matches!(recognise(rest), Some(BOOTSTRAP | CAPABILITIES)) {
        let (piece, after) = rest.split_once(SECTION_SEPARATOR).unwrap_or((rest, ""));
        add_built_in(&mut sections, piece);
        rest = after;
    }
    let (mut bootstrap, catalogs) = rest.split_at(catalogs_start(rest));
    if !catalogs.is_empty() {
        bootstrap = bootstrap.strip_suffix("\n\n").unwrap_or(bootstrap);
    }
    for (id, text) in
        [(BOOTSTRAP, bootstrap), (CAPABILITIES, catalogs), (OUTPUT_INSTRUCTION, instruction)]
    {
        if !text.is_empty() {
            sections.push(RecordedSection { id: id.into(), rank: rank_of(id), text: text.into() });
        }
    }
    Split { sections, ..Split::default() }
}

fn rank_of(id: &str) -> Rank {
    let listed = WORKSPACE_LAST_SECTIONS.iter().find(|section| section.id == id);
    listed.map_or(Rank { kind: Kind::System, weight: 0 }, |section| section.rank)
}

fn add_built_in(sections: &mut Vec<RecordedSection>, piece: &str) {
    let first_line = piece.lines().next().unwrap_or_default();
    let known = OPENINGS.iter().find(|(opening, _)| *opening == first_line);
    let id = match (known, sections.last_mut()) {
        (Some((_, id)), _) => id,
        (None, None) => PERSONA,
        // The persona and an override of the orchestration are the user's, and can hold anything.
        (None, Some(last)) if last.id == STYLE => ORCHESTRATION,
        (None, Some(last)) if last.id == PERSONA || last.id == ORCHESTRATION => {
            last.text.extend([SECTION_SEPARATOR, piece]);
            return;
        }
        (None, Some(_)) => UNRECOGNISED,
    };
    sections.push(RecordedSection { id: id.into(), rank: rank_of(id), text: piece.into() });
}

/// The prompt, and the paragraph on the reply's schema that may end it. That has no heading, so it is
/// known by its length, where the request asks for JSON or a catalog stands above it.
fn split_instruction(text: &str, asks_for_json: bool) -> (&str, &str) {
    let Some((above, paragraph)) = text.rsplit_once("\n\n") else { return (text, "") };
    let before = above.rsplit("\n\n").next().and_then(|before| before.lines().next());
    let is_expected = asks_for_json || matches!(before, Some(SKILLS_HEADING | AGENTS_HEADING));
    if is_expected && paragraph.lines().count() == INSTRUCTION_LINES && !paragraph.starts_with('#')
    {
        return (above, paragraph);
    }
    (text, "")
}

/// Where the catalogs begin: at the specialist that the turn chose, or else at the lists of agents
/// and skills, which are at most two closing paragraphs.
fn catalogs_start(workspace: &str) -> usize {
    if workspace.starts_with(SPECIALIST_LEAD) {
        return 0;
    }
    if let Some(above) = workspace.rfind(&format!("\n\n{SPECIALIST_LEAD}")) {
        return above + 2;
    }
    let mut start = workspace.len();
    let mut before = workspace;
    for heading in [SKILLS_HEADING, AGENTS_HEADING] {
        let (above, paragraph) = before.rsplit_once("\n\n").unwrap_or(("", before));
        if paragraph.lines().next() == Some(heading) {
            start = before.len() - paragraph.len();
            before = above;
        }
    }
    start
}
