//! The matrix of sections and scenes, two scenes side by side, and changes since a revision.

use super::{heading, side_by_side};
use crate::analysis::matrix::{Fate, Matrix, SectionRow};
use crate::analysis::{Finding, Tokenizer};
use crate::model::Scene;
use crate::output::conceal::conceal_text;
use crate::output::doc::{Doc, Line, Link, Span, Tone, line, lines, span};
use crate::output::table::Table;
use crate::say::{Text, change, percent, pick, shown, text, tr};
use crate::zhin::prompt::bootstrap::{CAP, section_title};
use crate::zhin::release::Detected;
use std::collections::BTreeSet;

const FATES: [(Fate, &str, Tone, [&str; 2]); 5] = [
    (Fate::Sent, "●", Tone::Good, ["sent", "发送"]),
    (Fate::Skipped, "⊘", Tone::Dim, ["skipped", "跳过"]),
    (Fate::SkippedWithParent, "↑", Tone::Dim, ["skipped with its parent", "随上级跳过"]),
    (Fate::Cut, "✂", Tone::Warn, ["cut", "被截断"]),
    (Fate::Lost, "✗", Tone::Bad, ["lost to the cap", "超出上限"]),
];
const SHORT_NAMES: [&str; 8] = ["grp", "pri", "m-pri", "m-grp", "chn", "m-chn", "oth", "m-oth"];

fn fate_sign(fate: Fate) -> Span {
    FATES
        .iter()
        .find(|(known, ..)| *known == fate)
        .map_or_else(Span::default, |(_, sign, tone, _)| span(*tone, *sign))
}

/// `lints` mark the sections that they lie in.
pub fn matrix(matrix: &Matrix, lints: &[Finding], tokenizer: &Tokenizer, columns: usize) -> Doc {
    let faults: BTreeSet<(&str, u32)> =
        lints.iter().filter_map(|lint| lint.file.as_deref().zip(lint.line)).collect();
    if matrix.rows.is_empty() {
        return vec![line(
            Tone::Dim,
            tr!(
                "There is no SOUL.md, AGENTS.md, BOT.md or TOOLS.md with text here.",
                "这里没有含内容的 SOUL.md、AGENTS.md、BOT.md 或 TOOLS.md。"
            ),
        )];
    }
    let (is_wide, has_scopes) = (columns >= 150, columns >= 100);
    let names = if is_wide { Scene::ALL.map(Scene::name) } else { SHORT_NAMES };
    let header =
        [tr!("section", "章节"), tokenizer.name.clone()].into_iter().chain(names.map(Text::own));
    let mut table = Table::new(
        if has_scopes { "frrrrrrrrrf" } else { "frrrrrrrrr" },
        header.chain(has_scopes.then(|| tr!("scope", "作用域"))),
    );
    for rows in matrix.rows.chunk_by(|a, b| a.file == b.file) {
        table.row([span(Tone::Heading, shown(&rows[0].file))], None);
        for (index, row) in rows.iter().enumerate() {
            let end = rows.get(index + 1).map_or(u32::MAX, |next| next.line);
            let is_faulty = (faults.range((row.file.as_str(), row.line)..).next())
                .is_some_and(|&(file, line)| file == row.file && line < end);
            let indent = Text::own(format!(
                "{:>1$}",
                if is_faulty { "! " } else { "" },
                1 + row.level.max(1)
            ));
            let title = vec![span(Tone::Bad, indent), span(Tone::Plain, section_title(&row.title))];
            let cells = [span(Tone::Dim, shown(row.tokens))]
                .into_iter()
                .chain(row.fates.iter().map(|(fate, _)| fate_sign(*fate)));
            let scope = row.scope.as_ref().map(|scope| span(Tone::Note, shown(scope)));
            table.rich_row(
                [title].into_iter().chain(cells.chain(scope).map(|cell| vec![cell])),
                Link::File { path: row.file.clone(), line: row.line },
            );
        }
    }
    let totals =
        matrix.scenes.iter().map(|scene| span(Tone::Strong, Text::own(scene.tokens.to_string())));
    table.row(
        [span(Tone::Strong, pick("tokens sent", "发送的 tokens")), Span::default()]
            .into_iter()
            .chain(totals),
        None,
    );
    let cap = tr!(
        "{n} of the {cap}-unit cap in use ({share})",
        "已用 {n} 字，上限 {cap} 字（{share}）",
        n = matrix.units,
        cap = CAP,
        share = percent(matrix.units, CAP)
    );
    let entry = |line: Line,
                 (_, sign, tone, [english, chinese]): (
        Fate,
        &'static str,
        Tone,
        [&'static str; 2],
    )| {
        line.add(tone, sign)
            .add(Tone::Dim, text!(" {label}  ", label = Text::own(pick(english, chinese))))
    };
    let mut doc = vec![line(if matrix.units > CAP { Tone::Bad } else { Tone::Heading }, cap)];
    doc.extend(table.lines(columns));
    doc.push(FATES.into_iter().fold(Line::default(), entry));
    doc.extend((!is_wide).then(|| {
        line(
            Tone::Dim,
            pick(
                "grp group, pri private, chn channel, oth not a chat; m- from the master",
                "grp 群聊，pri 私聊，chn 频道，oth 非聊天；m- 表示来自主人",
            ),
        )
    }));
    doc
}

/// Which rules the matrix follows, with a warning if they have no scopes.
pub fn release_lines(release: Detected) -> Doc {
    let mut doc = vec![super::summary::rules(release)];
    if !release.rules.prompt.applies_scopes {
        let warning = tr!(
            "This release has no scopes: annotations hide nothing, and every scene gets every section.",
            "这个版本不支持作用域：注解不会隐藏任何内容，每个场景都会收到全部章节。"
        );
        doc.push(line(Tone::Bad, warning));
    }
    doc
}

pub fn compare(matrix: &Matrix, scenes: [Scene; 2], columns: usize) -> Doc {
    let places =
        scenes.map(|scene| Scene::ALL.iter().position(|known| *known == scene).unwrap_or_default());
    let [left, right] = places.map(|at| {
        [line(
            Tone::Heading,
            text!("{scene} · {n} tokens", scene = Scene::ALL[at], n = matrix.scenes[at].tokens),
        )]
    });
    let mut doc = side_by_side(&left, &right, columns);
    for row in &matrix.rows {
        let differs = row.fates[places[0]].0 != row.fates[places[1]].0;
        let [left, right] = places.map(|at| section_in(row, at, differs));
        let start = doc.len();
        doc.extend(side_by_side(&left, &right, columns));
        doc[start].link = Some(Link::File { path: row.file.clone(), line: row.line });
    }
    doc
}

/// Only what the two scenes do not share is shown in full.
fn section_in(row: &SectionRow, scene: usize, in_full: bool) -> Doc {
    let (fate, text) = &row.fates[scene];
    if in_full && !text.is_empty() {
        return lines(Tone::Plain, &conceal_text(text.trim_end()))
            .map(|line| line.gutter(Tone::Good, "▌ "))
            .collect();
    }
    let title = text!(" {file} › {title}", file = row.file, title = section_title(&row.title));
    vec![Line::of(vec![fate_sign(*fate), span(Tone::Dim, title)]).clipped()]
}

pub fn changes(now: &Matrix, earlier: &Matrix, tokenizer: &Tokenizer) -> Doc {
    let mut doc = Doc::new();
    for (index, (total, before)) in now.scenes.iter().zip(&earlier.scenes).enumerate() {
        let sizes = text!(
            "{scene}  {before} → {after} ({change})",
            scene = total.scene,
            before = before.tokens,
            after = total.tokens,
            change = change(before.tokens, total.tokens)
        );
        doc.extend(heading(sizes).into_iter().skip(usize::from(index == 0)));
        let changes = now.changes_since(earlier, index);
        doc.extend(
            changes.is_empty().then(|| line(Tone::Dim, pick("no change", "没有变化")).indent(2)),
        );
        for section in changes {
            let (tone, label) = match section.name() {
                "gained" => (Tone::Good, pick("+ gains ", "+ 新增 ")),
                "lost" => (Tone::Bad, pick("- loses ", "- 失去 ")),
                _ => (Tone::Warn, pick("~ edits ", "~ 改动 ")),
            };
            let [then, now] = [section.before, section.after]
                .map(|text| tokenizer.count(text.unwrap_or_default()));
            let title = text!(
                "{file} › {title}",
                file = section.row.file,
                title = section_title(&section.row.title)
            );
            doc.push(
                line(tone, label)
                    .add(Tone::Plain, title)
                    .add(Tone::Dim, text!("  {change}", change = change(then, now)))
                    .indent(2),
            );
        }
    }
    doc
}
