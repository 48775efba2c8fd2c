//! The system prompt: workspace files, catalogs, and the sections borrowed from a recording.

mod assemble;
pub mod bootstrap;
mod cap;
pub mod catalog;
mod global;
mod orchestration;
pub mod outline;
pub mod scope;
pub mod section;
pub mod skill_entry;
pub mod split;
#[cfg(test)]
mod vectors;
pub mod workspace_last;

use crate::js;
use crate::model::{PromptLayout, Scene, SourceFile, Workspace};
pub use assemble::{PromptSources, assemble};
use catalog::CatalogRules;
use scope::Scoping;
use section::{BuiltIn, Rank};
use split::{Split, SplitHints};

/// How one release builds its system prompt.
pub struct PromptRules {
    pub layout: PromptLayout,
    pub sections: &'static [BuiltIn],
    /// Finds the sections of a recorded prompt.
    pub split: fn(&str, &SplitHints) -> Split,
    pub bootstrap_weight_outside_chats: Option<i64>,
    /// Without this, a scope annotation is sent as text and hides nothing.
    pub applies_scopes: bool,
    /// A `BOT.md` takes the place of `AGENTS.md`.
    pub reads_bot_file: bool,
    pub reads_global_context: bool,
    pub fills_nickname: bool,
    /// Replies follow a schema unless the config says otherwise.
    pub has_output_schema: bool,
    pub has_knowledge_index: bool,
    pub catalog: CatalogRules,
}

impl PromptRules {
    pub fn rank_of(&self, id: &str) -> Option<Rank> {
        self.sections.iter().find(|section| section.id == id).map(|section| section.rank)
    }

    /// Of `AGENTS.md` and `BOT.md`, the one that is not read.
    pub fn unread_name(&self, files: &[SourceFile]) -> &'static str {
        let has_bot_file =
            files.iter().any(|file| file.path == "BOT.md" && !js::is_blank(&file.text));
        if self.reads_bot_file && has_bot_file { "AGENTS.md" } else { "BOT.md" }
    }

    /// The bootstrap files that are read.
    pub fn files_read<'a>(&self, files: &'a [SourceFile]) -> Vec<&'a SourceFile> {
        let unread = self.unread_name(files);
        files.iter().filter(|file| file.path != unread).collect()
    }

    pub fn scoping(&self, scene: Scene) -> Scoping {
        if self.applies_scopes { Scoping::For(scene) } else { Scoping::AsText }
    }

    /// What `{{nickname}}` becomes, if anything.
    pub fn nickname<'a>(&self, workspace: &'a Workspace) -> Option<&'a str> {
        self.fills_nickname.then_some(&workspace.config.nickname)
    }
}
