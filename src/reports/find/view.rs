//! Where a phrase was said, and whether a turn's model saw it.

use super::{Fate, FindReport, Match, Phrase, Sight};
use crate::js;
use crate::model::{Role, short_id};
use crate::render::doc::{Doc, Line, Link, Tone, concealed, line};
use crate::render::widgets::{clock_time, zone_name};
use crate::render::{Presenter, RenderContext};
use crate::text::{Text, counted, shown, text, tr};

const MOST_SHOWN: usize = 500;
const CHARACTERS_BEFORE: usize = 16;

/// The words before the phrase, the phrase, and at most so many characters after it. They are masked first.
pub fn excerpt(
    found: &Match,
    phrase: &Phrase,
    characters: usize,
    presenter: &Presenter,
) -> [String; 3] {
    let text = presenter.content(&found.text);
    let place = phrase.place_in(&text).filter(|_| !presenter.is_redacting()).unwrap_or(0..0);
    let before = &text[..place.start];
    let start = before.char_indices().rev().nth(CHARACTERS_BEFORE).map_or(0, |(start, _)| start);
    let lead = format!("{}{}", if start > 0 { "…" } else { "" }, &before[start..]);
    [lead, text[place.clone()].into(), js::clip_chars(&text[place.end..], characters)]
        .map(|piece| piece.replace(['\n', '\r', '\t'], " "))
}

fn speaker(found: &Match) -> Text {
    if let Some(tool) = &found.called {
        return tr!("call to {tool}", "对 {tool} 的调用", tool = tool);
    }
    let role = match found.role {
        _ if found.text.starts_with(crate::zhin::history::covered::EVENTS_LABEL) => {
            return tr!("overheard chat", "旁听到的聊天");
        }
        Role::ToolResult => {
            return tr!(
                "result of {name}",
                "{name} 的结果",
                name = found.sender.as_ref().map_or(tr!("a tool", "工具"), shown)
            );
        }
        Role::User => tr!("a member", "成员"),
        Role::Assistant => tr!("the bot", "机器人"),
        _ => tr!("an event", "事件"),
    };
    found.sender.as_ref().map_or(role, shown)
}

pub fn find(report: &FindReport, context: RenderContext) -> Doc {
    let title = tr!(
        "\"{phrase}\": {n}",
        "“{phrase}”：{n} 处匹配",
        phrase = report.phrase.typed,
        n = counted(report.matches.len(), "match", "matches")
    );
    let zone = tr!(" · times in {zone}", " · 时间按 {zone}", zone = zone_name(&report.zone));
    let mut doc = vec![line(Tone::Heading, title).add(Tone::Dim, zone)];
    doc.extend(verdict_on_turn(report));
    for found in report.matches.iter().take(MOST_SHOWN) {
        let turn = found.turn.as_ref().map(|place| short_id(&place.turn_id));
        let facts = Text::join(
            [clock_time(found.time, &report.zone), speaker(found)].into_iter().chain(turn),
            " · ",
        );
        let title = line(Tone::Strong, &report.names[&found.session_key])
            .add(Tone::Dim, text!(" · {facts}", facts = facts));
        let [before, phrase, after] =
            excerpt(found, &report.phrase, context.columns, context.presenter)
                .map(|piece| concealed(&piece));
        doc.extend([
            Line::default(),
            title
                .link(found.turn.clone().map(|place| Link::Message { place, row: found.row }))
                .clipped(),
            line(Tone::Plain, before)
                .add(Tone::Match, phrase)
                .add(Tone::Plain, after)
                .indent(2)
                .clipped(),
        ]);
        if let Some(fate) = found.fate {
            let verdict = if fate == Fate::Sent {
                line(Tone::Good, "✓ ").add(Tone::Good, fate.label(report.sight))
            } else {
                line(Tone::Warn, "✗ ").add(Tone::Warn, fate.label(report.sight))
            };
            let remedy = found.fix.as_ref().map(|remedy| text!(" → {remedy}", remedy = remedy));
            doc.push(verdict.add(Tone::Plain, remedy.unwrap_or_default()).indent(2));
        }
    }
    if report.matches.len() > MOST_SHOWN {
        let note = tr!(
            "The first {n} are shown; --json has all.",
            "只显示前 {n} 处；--json 可得到全部。",
            n = MOST_SHOWN
        );
        doc.extend([Line::default(), line(Tone::Dim, note)]);
    }
    doc
}

/// Whether the chosen turn's model had the words; with no turn, how to ask that.
fn verdict_on_turn(report: &FindReport) -> Option<Line> {
    let Some((id, has_words)) = &report.turn else {
        let hint = tr!(
            "Add --turn TURN to learn what that turn's model saw, and what would have kept the rest.",
            "加上 --turn TURN 可查看那一轮的模型看到了什么，以及怎样才能保留其余的。"
        );
        return (!report.matches.is_empty()).then(|| line(Tone::Dim, hint));
    };
    let id = short_id(id);
    let words = match (has_words, report.sight) {
        (true, Sight::Recorded) => tr!(
            "The model had these words in turn {id}.",
            "在轮次 {id} 中，模型收到了这些词。",
            id = id
        ),
        (false, Sight::Recorded) => tr!(
            "The recording of turn {id} does not have these words.",
            "轮次 {id} 的实录中没有这些词。",
            id = id
        ),
        (true, _) => tr!(
            "As rebuilt, the model would have had these words in turn {id}.",
            "按重建，模型在轮次 {id} 中会收到这些词。",
            id = id
        ),
        (false, _) => tr!(
            "As rebuilt, no known part of turn {id} would have had these words.",
            "按重建，轮次 {id} 的已知内容中不会有这些词。",
            id = id
        ),
    };
    Some(line(if *has_words { Tone::Good } else { Tone::Warn }, words))
}
