//! The matrix of sections and scenes, two scenes side by side, and changes since a revision.

use super::revision::{Parting, SceneChanges};
use super::{Comparison, ScopeReport, ScopeView};
use crate::analysis::Finding;
use crate::analysis::matrix::{Delivery, Matrix, SectionChangeKind, SectionFate, SectionRow};
use crate::model::{Scene, SceneKind};
use crate::render::doc::{Doc, Line, Link, Span, Tone, line, lines, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::side_by_side;
use crate::render::{Presenter, RenderContext};
use crate::text::{Text, change, percent, shown, text, tr};
use crate::zhin::prompt::bootstrap::{CAP, section_title};
use std::collections::BTreeSet;

/// Each kind of chat has a column for anyone, and one for the master.
const KINDS: [SceneKind; 4] =
    [SceneKind::Group, SceneKind::Private, SceneKind::Channel, SceneKind::Other];
const COLUMNS_FOR_SCOPES: usize = 100;

pub fn scope(report: &ScopeReport, context: RenderContext) -> Doc {
    let mut doc = Doc::new();
    if !report.release.rules.prompt.applies_scopes {
        let warning = tr!(
            "This release has no scopes: annotations hide nothing, and every scene gets every section.",
            "这个版本不支持作用域：注解不会隐藏任何内容，每个场景都会收到全部章节。"
        );
        doc.push(line(Tone::Bad, warning));
    }
    doc.extend(match &report.view {
        ScopeView::Matrix { lints } => whole_matrix(report, lints, context),
        ScopeView::SideBySide(scenes) => two_scenes(&report.matrix, *scenes, context),
        ScopeView::Changes(comparison) => {
            let mut doc = comparison
                .scenes
                .iter()
                .map(scene_changes)
                .collect::<Vec<Doc>>()
                .join(&Line::default());
            doc.push(Line::default());
            doc.extend(comparison_notes(comparison).map(|note| line(Tone::Dim, note)));
            doc
        }
    });
    doc
}

fn fate_sign(fate: SectionFate) -> Span {
    match fate {
        SectionFate::Sent => span(Tone::Good, "●"),
        SectionFate::Skipped => span(Tone::Dim, "⊘"),
        SectionFate::SkippedByParent => span(Tone::Dim, "↑"),
        SectionFate::Cut => span(Tone::Warn, "✂"),
        SectionFate::Lost => span(Tone::Bad, "✗"),
    }
}

fn legend() -> Line {
    let mut spans = Vec::new();
    for (fate, label) in [
        (SectionFate::Sent, tr!("sent", "发送")),
        (SectionFate::Skipped, tr!("skipped", "跳过")),
        (SectionFate::SkippedByParent, tr!("skipped with its parent", "随上级跳过")),
        (SectionFate::Cut, tr!("cut", "被截断")),
        (SectionFate::Lost, tr!("lost to the cap", "超出上限")),
    ] {
        spans.extend([fate_sign(fate), span(Tone::Dim, text!(" {label}  ", label = label))]);
    }
    Line::of(spans)
}

fn whole_matrix(report: &ScopeReport, lints: &[Finding], context: RenderContext) -> Doc {
    let matrix = &report.matrix;
    if matrix.rows.is_empty() {
        let words = tr!(
            "There is no SOUL.md, AGENTS.md, BOT.md or TOOLS.md with text here.",
            "这里没有含内容的 SOUL.md、AGENTS.md、BOT.md 或 TOOLS.md。"
        );
        return vec![line(Tone::Dim, words)];
    }
    let cap = tr!(
        "The files take {n} of the {cap} characters allowed ({share})",
        "已用 {n} 字，上限 {cap} 字（{share}）",
        n = matrix.units,
        cap = CAP,
        share = percent(matrix.units, CAP)
    );
    let mut doc = vec![line(if matrix.units > CAP { Tone::Bad } else { Tone::Heading }, cap)];
    doc.extend(table(report, lints, context.columns).lines(context));
    doc.push(legend());
    doc.push(line(
        Tone::Dim,
        tr!(
            "tokens ({name}): sections are counted without annotations or file names",
            "tokens（{name}）：章节的数字不含作用域注解和文件名",
            name = report.counted_by
        ),
    ));
    doc.push(line(
        Tone::Dim,
        tr!(
            "★ the same chat when the master speaks; other: a turn from no chat",
            "★ 同一类聊天中由主人发言；其他：不是来自聊天的轮次"
        ),
    ));
    doc
}

/// `lints` mark the sections that they lie in.
fn table(report: &ScopeReport, lints: &[Finding], room: usize) -> Table {
    let faults: BTreeSet<(&str, u32)> =
        lints.iter().filter_map(|lint| lint.file.as_deref().zip(lint.line)).collect();
    let mut header = vec![tr!("section", "章节"), text!("tokens")];
    for name in
        [tr!("group", "群聊"), tr!("private", "私聊"), tr!("channel", "频道"), tr!("other", "其他")]
    {
        header.extend([name, text!("★")]);
    }
    let mut layout = vec![Column::Right; header.len()];
    layout[0] = Column::Flexible;
    if room >= COLUMNS_FOR_SCOPES {
        header.push(tr!("scope", "作用域"));
        layout.push(Column::Flexible);
    }
    let mut table = Table::new(&layout, header);
    for rows in report.matrix.rows.chunk_by(|a, b| a.file == b.file) {
        table.row([span(Tone::Heading, shown(&rows[0].file))], None);
        for (index, row) in rows.iter().enumerate() {
            let end = rows.get(index + 1).map_or(u32::MAX, |next| next.line);
            let next_fault = faults.range((row.file.as_str(), row.line)..).next();
            let is_faulty = next_fault.is_some_and(|&(file, line)| file == row.file && line < end);
            table.rich_row(
                section_cells(row, is_faulty),
                Link::File { path: row.file.clone(), line: row.line },
            );
        }
    }
    // With thousands separators the eight scenes would not fit 80 columns.
    let totals = columns().map(|scene| {
        span(Tone::Strong, Text::own(report.matrix.scenes[&scene].tokens.to_string()))
    });
    table.row(
        [span(Tone::Strong, tr!("tokens sent", "发送的 tokens")), Span::default()]
            .into_iter()
            .chain(totals),
        None,
    );
    table
}

fn columns() -> impl Iterator<Item = Scene> {
    KINDS.into_iter().flat_map(|kind| [Scene::new(kind, false), Scene::new(kind, true)])
}

fn section_cells(row: &SectionRow, is_faulty: bool) -> Vec<Vec<Span>> {
    let sign = if is_faulty { "! " } else { "" };
    let indent = Text::own(format!("{sign:>0$}", 1 + row.level.max(1)));
    let title = vec![span(Tone::Bad, indent), span(Tone::Plain, section_title(&row.title))];
    let mut cells = vec![title, vec![span(Tone::Dim, shown(row.tokens))]];
    cells.extend(columns().map(|scene| vec![fate_sign(row.scenes[&scene].fate)]));
    if let Some(scope) = &row.scope {
        cells.push(vec![span(Tone::Note, shown(scope))]);
    }
    cells
}

fn two_scenes(matrix: &Matrix, scenes: [Scene; 2], context: RenderContext) -> Doc {
    let title = |scene: Scene| {
        [line(
            Tone::Heading,
            text!("{scene} · {n} tokens", scene = scene, n = matrix.scenes[&scene].tokens),
        )]
    };
    let [left, right] = scenes.map(title);
    let mut doc = side_by_side(&left, &right, context);
    for row in &matrix.rows {
        let [left_fate, right_fate] = scenes.map(|scene| row.scenes[&scene].fate);
        let [left, right] =
            scenes.map(|scene| section_in(row, scene, left_fate != right_fate, context.presenter));
        let start = doc.len();
        doc.extend(side_by_side(&left, &right, context));
        doc[start].link = Some(Link::File { path: row.file.clone(), line: row.line });
    }
    doc
}

/// Only what the two scenes do not share is shown in full.
fn section_in(row: &SectionRow, scene: Scene, in_full: bool, presenter: &Presenter) -> Doc {
    let Delivery { fate, text } = &row.scenes[&scene];
    if in_full && !text.is_empty() {
        let text = lines(Tone::Plain, &presenter.content(text.trim_end()));
        return text.into_iter().map(|line| line.gutter(Tone::Good, "▌ ")).collect();
    }
    let title = text!(" {file} › {title}", file = row.file, title = section_title(&row.title));
    vec![Line::of(vec![fate_sign(*fate), span(Tone::Dim, title)]).clipped()]
}

/// What the figures cover, and whether the scenes share their prefix.
pub fn comparison_notes(comparison: &Comparison) -> [Text; 2] {
    let covers = if comparison.has_built_ins {
        tr!(
            "The fixed cost is the system prompt, the tools and the output schema.",
            "固定开销包括系统提示词、工具和输出格式。"
        )
    } else {
        tr!(
            "The fixed cost is that of the workspace's files and skills: Zhin's own parts are unknown without a recording or --baseline.",
            "固定开销只含工作区的文件和技能：没有实录或 --baseline 时，Zhin 自带部分的大小未知。"
        )
    };
    let place = |Parting { scenes: [one, other], title }: &Parting| {
        tr!(
            "{one} and {other} part at {title}",
            "{one} 与 {other} 从 {title} 起不同",
            one = one,
            other = other,
            title = title
        )
    };
    let prefix = match &comparison.partings {
        [None, None] => tr!(
            "Shared prefix: still the same in every chat scene.",
            "共享前缀：各聊天场景仍然相同。"
        ),
        [Some(_), None] => tr!(
            "Shared prefix: now the same in every chat scene.",
            "共享前缀：各聊天场景现在相同了。"
        ),
        [None, Some(now)] => tr!(
            "Shared prefix: no longer the same across scenes; {place}.",
            "共享前缀：各场景不再相同；{place}。",
            place = place(now)
        ),
        [Some(_), Some(now)] => tr!(
            "Shared prefix: differs across scenes, as before; {place}.",
            "共享前缀：和之前一样因场景而异；{place}。",
            place = place(now)
        ),
    };
    [covers, prefix]
}

fn scene_changes(changes: &SceneChanges) -> Doc {
    let [before, after] = changes.fixed_tokens;
    let sizes = text!(
        "{scene}  {before} → {after} ({change})",
        scene = changes.scene,
        before = before,
        after = after,
        change = change(before, after)
    );
    let mut doc = vec![line(Tone::Heading, sizes)];
    if changes.sections.is_empty() {
        doc.push(line(Tone::Dim, tr!("no change", "没有变化")).indent(2));
    }
    for section in &changes.sections {
        let label = match section.kind {
            SectionChangeKind::Gained => line(Tone::Good, tr!("+ gains ", "+ 新增 ")),
            SectionChangeKind::Lost => line(Tone::Bad, tr!("- loses ", "- 失去 ")),
            SectionChangeKind::Edited => line(Tone::Warn, tr!("~ edits ", "~ 改动 ")),
        };
        let title =
            text!("{file} › {title}", file = section.file, title = section_title(&section.title));
        let size = change(section.tokens_before.unwrap_or(0), section.tokens_after.unwrap_or(0));
        doc.push(
            label.add(Tone::Plain, title).add(Tone::Dim, text!("  {size}", size = size)).indent(2),
        );
    }
    doc
}
