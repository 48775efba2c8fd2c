//! The changes since a revision, as a table for a pull request.

use super::revision::Comparison;
use super::view::comparison_notes;
use crate::analysis::matrix::{SectionChange, SectionChangeKind};
use crate::render::markdown::MarkdownPage;
use crate::reports::Presenter;
use crate::text::{Text, change, shown, text, tr};
use crate::zhin::prompt::bootstrap::section_title;

pub fn comparison(comparison: &Comparison, tokenizer: &Text, presenter: &Presenter) -> String {
    let mut page = MarkdownPage::new(presenter);
    page.paragraph(
        "### ",
        &tr!(
            "Fixed cost of each scene, in tokens ({name})",
            "各场景的固定开销（tokens，{name}）",
            name = tokenizer
        ),
    );
    let mut rows = vec![vec![
        tr!("Scene", "场景"),
        tr!("Before", "之前"),
        tr!("After", "之后"),
        tr!("Change", "变化"),
        tr!("Gained", "新增"),
        tr!("Lost", "失去"),
        tr!("Edited", "改动"),
    ]];
    for scene in &comparison.scenes {
        let [before, after] = scene.fixed_tokens;
        let named = |section: &SectionChange| {
            let size =
                change(section.tokens_before.unwrap_or(0), section.tokens_after.unwrap_or(0));
            text!(
                "{file} › {title} ({size})",
                file = section.file,
                title = section_title(&section.title),
                size = size
            )
        };
        let listed = |kind: SectionChangeKind| {
            Text::join(
                scene.sections.iter().filter(|section| section.kind == kind).map(named),
                "; ",
            )
        };
        let mut row = vec![shown(scene.scene), shown(before), shown(after), change(before, after)];
        row.extend(
            [SectionChangeKind::Gained, SectionChangeKind::Lost, SectionChangeKind::Edited]
                .map(listed),
        );
        rows.push(row);
    }
    page.table(1..4, &rows);
    for note in comparison_notes(comparison) {
        page.paragraph("", &note);
    }
    page.finish()
}
