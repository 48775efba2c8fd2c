//! The fixed cost of each scene, before and after a change to the workspace's files.

use super::{Baseline, Matrix};
use crate::analysis::Inspector;
use crate::analysis::baseline::{fixed_tokens, from_files_alone};
use crate::analysis::matrix::{SectionChange, SectionChangeKind, changes};
use crate::model::{Area, Block, BlockId, Origin, Scene, SceneKind, Uncompared};
use crate::rebuild::Request;
use crate::text::Text;

/// A workspace at one revision.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub inspector: &'a Inspector,
    pub matrix: &'a Matrix,
}

/// Each pair is before and after.
pub struct SceneChanges {
    pub scene: Scene,
    pub bootstrap_tokens: [usize; 2],
    pub fixed_tokens: [usize; 2],
    /// Sections, then skills.
    pub sections: Vec<SectionChange>,
}

/// The first place where two chat scenes get different text from the files.
pub struct Parting {
    pub scenes: [Scene; 2],
    pub title: Text,
}

pub struct Comparison {
    pub scenes: Vec<SceneChanges>,
    /// Without a baseline, the fixed cost is that of the files alone.
    pub has_built_ins: bool,
    /// Before and after; `None` if every chat scene has the same prefix.
    pub partings: [Option<Parting>; 2],
    pub uncompared: Vec<Uncompared>,
}

pub fn compare(
    sides: [Side; 2],
    baseline: Option<&Baseline>,
    uncompared: Vec<Uncompared>,
) -> Comparison {
    let [earlier, now] = sides;
    let requests =
        sides.map(|side| Scene::ALL.map(|scene| from_files_alone(side.inspector, scene)));
    let mut scenes = Vec::new();
    for (index, scene) in Scene::ALL.into_iter().enumerate() {
        let pair = [&requests[0][index], &requests[1][index]];
        let built_in = baseline.map_or(0, |baseline| baseline.built_in(scene));
        let mut sections = changes(earlier.matrix, now.matrix, scene, &now.inspector.tokenizer);
        sections.extend(skill_changes(pair, now.inspector));
        scenes.push(SceneChanges {
            bootstrap_tokens: sides.map(|side| side.matrix.scenes[&scene].tokens),
            fixed_tokens: pair.map(|request| built_in + fixed_tokens(request)),
            scene,
            sections,
        });
    }
    Comparison {
        scenes,
        has_built_ins: baseline.is_some(),
        partings: [parting(&requests[0]), parting(&requests[1])],
        uncompared,
    }
}

fn skill_changes([then, now]: [&Request; 2], inspector: &Inspector) -> Vec<SectionChange> {
    let mut changes = Vec::new();
    let gone = then.blocks.iter().filter(|block| now.block(&block.id).is_none());
    for block in now.blocks.iter().chain(gone) {
        let (BlockId::Skill(name), Origin::File { path, .. }) = (&block.id, &block.origin) else {
            continue;
        };
        let [before, after] =
            [then, now].map(|request| request.block(&block.id).map(|block| block.text.trim_end()));
        let kind = match (before, after) {
            _ if before == after => continue,
            (None, _) => SectionChangeKind::Gained,
            (_, None) => SectionChangeKind::Lost,
            _ => SectionChangeKind::Edited,
        };
        let [tokens_before, tokens_after] =
            [before, after].map(|text| text.map(|text| inspector.tokenizer.count(text)));
        changes.push(SectionChange {
            kind,
            file: path.clone(),
            title: name.clone(),
            tokens_before,
            tokens_after,
        });
    }
    changes
}

fn parting(by_scene: &[Request]) -> Option<Parting> {
    fn sent(request: &Request) -> Vec<&Block> {
        request.in_area(Area::System).filter(|block| block.is_sent()).collect()
    }
    let (first, others) = by_scene.split_first()?;
    let own = sent(first);
    let mut partings = Vec::new();
    for other in others.iter().filter(|other| other.scene.kind != SceneKind::Other) {
        let theirs = sent(other);
        let same = own
            .iter()
            .zip(&theirs)
            .take_while(|(a, b)| a.text.trim_end() == b.text.trim_end())
            .count();
        let only_theirs =
            theirs.get(same).filter(|block| own.iter().all(|known| known.id != block.id));
        if let Some(block) = only_theirs.or(own.get(same)) {
            partings.push((
                same,
                Parting { scenes: [first.scene, other.scene], title: block.full_title() },
            ));
        }
    }
    partings.into_iter().min_by_key(|(same, _)| *same).map(|(_, parting)| parting)
}
