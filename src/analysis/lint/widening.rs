//! `check --against`: text that had a scope, and now reaches a scene that it did not.

use super::overlap::{Sought, Wording};
use crate::analysis::{Finding, Tokenizer, Topic};
use crate::model::{Scene, Severity, Skill, SourceFile, Uncompared, Workspace};
use crate::text::{Text, tr};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::bootstrap::{apply_cap, section_title};
use crate::zhin::prompt::outline::{Outline, fence_border, parse_annotation, parse_heading};
use std::collections::HashSet;

/// A section, a skill or a whole file: text that a scene gets all of, or none of.
struct Passage<'a> {
    file: &'a str,
    line: u32,
    name: Name,
    text: String,
    readers: Vec<Scene>,
    wording: Wording,
}

#[derive(PartialEq, Eq, Hash)]
enum Name {
    Section(String),
    Skill(String),
    File,
}

impl<'a> Passage<'a> {
    fn new(file: &'a str, line: u32, name: Name, text: String, readers: Vec<Scene>) -> Self {
        Self { file, line, name, wording: Wording::of(&text), text, readers }
    }

    /// Without the headings, annotations and front matter, which are alike in many passages.
    fn sentences(&self) -> Vec<Wording> {
        let mut text = self.text.trim_start_matches('\u{feff}');
        if let Name::Skill(_) = self.name
            && let Some((_, body)) =
                text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"))
        {
            text = body;
        }
        let is_structure = |line: &str| {
            parse_heading(line).is_some()
                || parse_annotation(line).is_some()
                || fence_border(line).is_some()
        };
        text.lines().filter(|line| !is_structure(line)).flat_map(Wording::of_sentences).collect()
    }
}

/// The cap is left aside: what it cuts is sent as soon as the files are shorter.
fn passages<'a>(workspace: &'a Workspace, rules: &PromptRules) -> Vec<Passage<'a>> {
    let scenes = |admits: &dyn Fn(Scene) -> bool| {
        Scene::ALL.into_iter().filter(|&scene| admits(scene)).collect()
    };
    let mut passages = Vec::new();
    for file in apply_cap(&rules.files_read(&workspace.bootstrap)) {
        let outline = Outline::of(file.whole);
        let hidden = Scene::ALL.map(|scene| (scene, outline.hidden_by(scene)));
        for (index, heading) in outline.headings.iter().enumerate() {
            let readers =
                hidden.iter().filter(|(_, by)| by[index].is_none() || !rules.applies_scopes);
            passages.push(Passage::new(
                file.name,
                file.first_line + heading.lines.start as u32,
                Name::Section(heading.title.clone()),
                outline.text_of(heading.lines.clone()),
                readers.map(|(scene, _)| *scene).collect(),
            ));
        }
    }
    for skill in rules.catalog.loaded(&workspace.skills) {
        let Skill { name, file, is_conditional, .. } = skill;
        // Whoever else meets a skill's condition, the master is taken to.
        let is_guarded = *is_conditional && rules.catalog.reads_front_matter;
        let readers =
            scenes(&|scene| rules.catalog.admits(skill, scene) && (scene.master || !is_guarded));
        passages.push(Passage::new(
            &file.path,
            1,
            Name::Skill(name.clone()),
            file.text.clone(),
            readers,
        ));
    }
    let global = workspace.global.iter().filter(|_| rules.reads_global_context);
    for SourceFile { path, text, .. } in global.chain(&workspace.prompts) {
        passages.push(Passage::new(path, 1, Name::File, text.clone(), Scene::ALL.into()));
    }
    passages
}

/// The places in `now` of the passages that give `scene` what was kept from it: they are known by
/// their name, or by any of their sentences.
fn widened(earlier: &[Passage], now: &[Passage], scene: Scene) -> HashSet<usize> {
    let (open, closed): (Vec<&Passage>, Vec<&Passage>) =
        earlier.iter().partition(|passage| passage.readers.contains(&scene));
    if closed.is_empty() {
        return HashSet::new();
    }
    let mut names: HashSet<&Name> = closed.iter().map(|passage| &passage.name).collect();
    for passage in &open {
        names.remove(&passage.name);
    }
    let sentences: Vec<Wording> = closed.iter().flat_map(|passage| passage.sentences()).collect();
    let open: Vec<&Wording> = open.iter().map(|passage| &passage.wording).collect();
    let sought = Sought::new(&sentences, &open);
    let is_widened = |passage: &Passage| {
        passage.readers.contains(&scene)
            && (names.contains(&passage.name) || sought.is_in(&passage.wording))
    };
    (0..now.len()).filter(|&index| is_widened(&now[index])).collect()
}

pub fn check(
    [earlier, now]: [&Workspace; 2],
    revision: &str,
    rules: &PromptRules,
    tokenizer: &Tokenizer,
) -> Vec<Finding> {
    let [earlier, now] = [earlier, now].map(|workspace| passages(workspace, rules));
    let by_scene = Scene::ALL.map(|scene| (scene, widened(&earlier, &now, scene)));
    let mut findings = Vec::new();
    for (index, passage) in now.iter().enumerate() {
        let reached = by_scene.iter().filter(|(_, places)| places.contains(&index));
        let scenes: Vec<Scene> = reached.map(|(scene, _)| *scene).collect();
        if !scenes.is_empty() {
            let tokens = Some(tokenizer.count(&passage.text));
            findings.push(Finding { tokens, ..finding(passage, &scenes, revision) });
        }
    }
    findings
}

fn finding(passage: &Passage, scenes: &[Scene], revision: &str) -> Finding {
    let title = match &passage.name {
        Name::Section(title) | Name::Skill(title) => title,
        Name::File => passage.file,
    };
    let message = tr!(
        "\"{title}\" holds text that a scope kept from some scenes at {revision}",
        "“{title}”含有在 {revision} 时被作用域限制的内容",
        title = section_title(title),
        revision = revision
    );
    let fix = tr!(
        "give it its scope back; if the change is meant, this error ends once it is merged",
        "请恢复它的作用域；如果是有意改动，合并之后这个错误就会消失"
    );
    let effect = tr!(
        "it now also reaches: {scenes}",
        "现在它还会发送到：{scenes}",
        scenes = Text::join(scenes, ", ")
    );
    let finding = Finding::new(Topic::WidenedScope, message, fix);
    Finding { severity: Some(Severity::Error), effect: Some(effect), ..finding }
        .in_file(passage.file, passage.line)
}

pub fn uncompared(file: &Uncompared) -> Finding {
    let effect = tr!("a lost scope would go unseen", "作用域若被去掉，将无法发现");
    let finding = Finding::new(Topic::UncomparedFile, file.cause.clone(), file.fix.clone());
    Finding { severity: Some(file.severity), effect: Some(effect), ..finding }
        .in_file(&file.path, 1)
}
