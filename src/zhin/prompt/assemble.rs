//! Putting today's files among the sections that a recording lends.

use super::PromptRules;
use super::bootstrap::{Bootstrap, has_nickname_slot};
use super::cap::{SectionRetention, SectionSize, TRUNCATED, fit};
use super::catalog::{CatalogRules, catalog_blocks, unconfirmed_catalog};
use super::global::global_blocks;
use super::orchestration::orchestration_blocks;
use super::section::{
    BOOTSTRAP, CAPABILITIES, GLOBAL, KNOWLEDGE, Kind, ORCHESTRATION, Rank, Section, lay_out,
    title_of,
};
use crate::js;
use crate::model::{
    Block, BlockId, Bound, Diagnostic, Mark, MarkKind, Model, Scene, SceneKind, Segment,
    SystemPrompt, Workspace, count, items,
};
use crate::text::tr;
use serde_json::Value;

/// All that a system prompt is put together from.
pub struct PromptSources<'a> {
    pub rules: &'a PromptRules,
    pub catalog: CatalogRules,
    /// The scene of the recording that lends `shared`.
    pub lent_by: Option<Scene>,
    pub workspace: &'a Workspace,
    pub model: &'a Model,
    pub scene: Scene,
    pub bootstrap: Bootstrap,
    /// A recording's sections but for the scene's, a block each. `None` if there is no recording.
    pub shared: Option<Vec<Section>>,
    /// The scene's sections, from a recording of this session.
    pub personal: Option<Vec<Section>>,
    /// A `context_budget`, for the sizes of unknown sections.
    pub sizes: Value,
}

/// A rebuilt system prompt, as blocks and as text.
pub struct Assembled {
    pub blocks: Vec<Block>,
    pub prompt: SystemPrompt,
    pub notices: Vec<Diagnostic>,
}

pub fn assemble(sources: PromptSources) -> Assembled {
    let PromptSources { rules, workspace, model, scene, .. } = sources;
    let unknown = |is_scene: bool| {
        let wanted = rules.sections.iter().filter(|section| {
            section.always_sent && (section.rank.kind == Kind::Scene) == is_scene
        });
        let sections = wanted.map(|section| {
            let listed =
                items(&sources.sizes["sections"]).iter().find(|entry| entry["id"] == section.id);
            let block = Block::unknown(
                BlockId::Fixed(section.id),
                title_of(section.id, ""),
                listed.and_then(|entry| count(&entry["tokens"])),
            );
            Section { id: section.id.into(), rank: section.rank, blocks: vec![block] }
        });
        sections.collect()
    };
    let has_recording = sources.shared.is_some();
    let mut sections: Vec<Section> = sources.shared.unwrap_or_else(|| unknown(false));
    let before_instruction = sections
        .iter()
        .position(|section| section.rank.kind == Kind::Instruction)
        .unwrap_or(sections.len());
    sections.splice(
        before_instruction..before_instruction,
        sources.personal.unwrap_or_else(|| unknown(true)),
    );

    place_bootstrap(&mut sections, rules, scene);
    put(&mut sections, rules, BOOTSTRAP, sources.bootstrap.blocks);
    if rules.reads_global_context {
        put(&mut sections, rules, GLOBAL, global_blocks(&workspace.global));
    }
    let lent = |sections: &[Section], id: &str| {
        sections
            .iter()
            .find(|section| section.id == id && section.is_sent())
            .and_then(|section| section.blocks.first().cloned())
    };
    let sdk = model.format.map(|format| format.sdk());
    if let Some(blocks) =
        orchestration_blocks(&workspace.prompts, sdk, lent(&sections, ORCHESTRATION).as_ref())
    {
        put(&mut sections, rules, ORCHESTRATION, blocks);
    }
    if let Some(recorded) = lent(&sections, CAPABILITIES) {
        let new_scene = (sources.lent_by != Some(scene)).then_some(scene);
        put(
            &mut sections,
            rules,
            CAPABILITIES,
            catalog_blocks(&recorded, workspace, new_scene, &sources.catalog),
        );
    } else if !has_recording {
        add_unrecorded_catalogs(&mut sections, rules, workspace, scene);
    }
    sections.retain(|section| !section.blocks.is_empty());

    let notices =
        apply_cap(&mut sections, workspace.config.system_prompt_cap).into_iter().collect();
    let (blocks, prompt) = lay_out(sections, model.splits_system());
    Assembled { blocks, prompt, notices }
}

fn add_unrecorded_catalogs(
    sections: &mut Vec<Section>,
    rules: &PromptRules,
    workspace: &Workspace,
    scene: Scene,
) {
    let skills = rules.catalog.listed(&workspace.skills, scene);
    let names_the_bot = skills.iter().any(|skill| has_nickname_slot(&skill.description.text));
    if let Some(mut rank) = rules.rank_of(CAPABILITIES) {
        // The bot's name can differ by chat, so such a catalog leaves the shared prefix.
        if names_the_bot && rules.catalog.has_turn_catalog && scene.kind != SceneKind::Other {
            rank.kind = Kind::Scene;
        }
        let blocks = unconfirmed_catalog(&skills, workspace, &rules.catalog);
        insert_by_rank(sections, Section { id: CAPABILITIES.into(), rank, blocks });
    }
    if rules.has_knowledge_index && workspace.config.has_knowledge_base {
        let unknown = Block::unknown(BlockId::Fixed(KNOWLEDGE), title_of(KNOWLEDGE, ""), None);
        put(
            sections,
            rules,
            KNOWLEDGE,
            vec![Block { segment: Segment::KnowledgeIndex, ..unknown }],
        );
    }
}

/// Outside chats the bootstrap has another weight, so a recording of the other kind misplaces it.
fn place_bootstrap(sections: &mut Vec<Section>, rules: &PromptRules, scene: Scene) {
    let Some(weight) = rules.bootstrap_weight_outside_chats else { return };
    let is_outside = scene.kind == SceneKind::Other;
    sections
        .retain(|section| section.id != BOOTSTRAP || (section.rank.weight == weight) == is_outside);
    if is_outside && sections.iter().all(|section| section.id != BOOTSTRAP) {
        let rank = Rank { kind: Kind::RoleRules, weight };
        insert_by_rank(sections, Section { id: BOOTSTRAP.into(), rank, blocks: Vec::new() });
    }
}

/// Replaces a section where the recording has it, or else puts it where its rank belongs.
fn put(sections: &mut Vec<Section>, rules: &PromptRules, id: &str, blocks: Vec<Block>) {
    if let Some(recorded) = sections.iter_mut().find(|section| section.id == id) {
        recorded.blocks = blocks;
    } else if let Some(rank) = rules.rank_of(id) {
        insert_by_rank(sections, Section { id: id.into(), rank, blocks });
    }
}

fn insert_by_rank(sections: &mut Vec<Section>, section: Section) {
    let place = sections.iter().position(|other| other.rank > section.rank);
    sections.insert(place.unwrap_or(sections.len()), section);
}

fn apply_cap(sections: &mut [Section], cap: Bound) -> Option<Diagnostic> {
    let bootstrap_weight =
        sections.iter().find(|section| section.id == BOOTSTRAP).map(|section| section.rank.weight);
    let size = |section: &Section| {
        let Rank { kind, weight } = section.rank;
        let order =
            if section.id == CAPABILITIES { bootstrap_weight.unwrap_or(weight) } else { weight };
        // A plugin's retention is not recorded, so its section stays as it was sent.
        let is_optional = kind == Kind::Scene
            || [BOOTSTRAP, GLOBAL, CAPABILITIES, "§8_skills"].contains(&section.id.as_str());
        SectionSize {
            units: if matches!(kind, Kind::Appended | Kind::Instruction) {
                0
            } else {
                js::units(&section.text())
            },
            retention: if is_optional {
                SectionRetention::Preferred
            } else {
                SectionRetention::Required
            },
            order: (order, weight),
        }
    };
    let fitted = fit(&sections.iter().map(size).collect::<Vec<_>>(), cap);
    let cap = cap.to_number();
    for (section, kept) in sections.iter_mut().zip(fitted.kept) {
        if let Some(kept) = kept {
            cut_section(section, kept, cap);
        }
    }
    (!fitted.fits).then(|| {
        Diagnostic::error(tr!(
            "the required sections exceed systemPromptMaxChars ({cap}), so Zhin would fail this turn",
            "必需章节已超过 systemPromptMaxChars（{cap}），Zhin 会让本轮失败",
            cap = cap
        ))
    })
}

pub(super) fn cut_section(section: &mut Section, kept: usize, cap: usize) {
    let mut allowance = kept;
    for block in section.blocks.iter_mut().filter(|block| block.is_sent()) {
        let (head, lost) = js::cut(&block.text, allowance);
        let units = js::units(&head);
        let ends_here = allowance > 0 && units == allowance;
        allowance -= units;
        block.set_text(if ends_here { head + TRUNCATED } else { head });
        if !lost.is_empty() {
            let label = tr!(
                "{n} units lost to systemPromptMaxChars ({cap})",
                "{n} 字超出 systemPromptMaxChars（{cap}）",
                n = js::units(&lost),
                cap = cap
            );
            block.marks.push(Mark::new(MarkKind::Cut, label).lost(lost));
        }
    }
}
