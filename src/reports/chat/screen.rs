//! The Chat tab. What the selected turn does not send is dimmed, above the window's edge.

use super::{ChatLog, ChatTurn, Entry, Said};
use crate::model::{Message, Segment, estimate_text};
use crate::render::doc::{Doc, Line, Link, Tone, concealed, line};
use crate::render::widgets::clock_time;
use crate::render::{Presenter, RenderContext};
use crate::reports::money::tally_line;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::text::{Text, counted, excerpt, shown, text, tr};

impl OnScreen for ChatLog {
    fn on_screen(&self, focus: &Focus, RenderContext { presenter, .. }: RenderContext) -> Shown {
        if self.turns.is_empty() {
            let words = tr!("This session has no turns yet.", "该会话还没有任何轮次。");
            return Shown { lines: vec![line(Tone::Dim, words)], ..Shown::default() };
        }
        let selected = self
            .turns
            .iter()
            .position(|turn| turn.place.turn_id == focus.turn)
            .unwrap_or(self.turns.len());
        let is_forgotten = |entry: &Entry| entry.row.is_some() && entry.row < focus.window_start;
        let mut is_behind_edge = false;
        let mut lines = Doc::new();
        for (index, turn) in self.turns.iter().enumerate() {
            let gutter = |line: Line| {
                let mut line = line;
                line.gutter.insert(
                    0,
                    crate::render::doc::span(
                        Tone::Key,
                        if index == selected { "▌ " } else { "  " },
                    ),
                );
                line
            };
            let mut title =
                Some(self.title(index, turn, turn.entries.first().is_some_and(is_forgotten)));
            for entry in &turn.entries {
                if is_behind_edge && entry.row.is_some() && !is_forgotten(entry) {
                    lines.push(edge(selected, focus));
                }
                is_behind_edge = is_forgotten(entry) || (is_behind_edge && entry.row.is_none());
                lines.extend(title.take().map(gutter));
                for mut line in self.entry(entry, focus, presenter) {
                    if is_forgotten(entry) {
                        dim(&mut line);
                    }
                    lines.push(
                        gutter(line)
                            .link(Link::Message { place: turn.place.clone(), row: entry.row }),
                    );
                }
            }
            lines.extend(title.map(gutter));
        }
        lines.extend(is_behind_edge.then(|| edge(selected, focus)));
        Shown { summary: self.summary(selected, focus), lines }
    }
}

fn dim(line: &mut Line) {
    for span in line.spans.iter_mut().chain(&mut line.right) {
        span.tone = Tone::Dim;
    }
}

fn edge(selected: usize, focus: &Focus) -> Line {
    let words = if focus.is_recorded {
        tr!(
            "↥ turn {n} did not send what is above",
            "↥ 第 {n} 轮没有发送以上内容",
            n = selected + 1
        )
    } else {
        tr!(
            "↥ turn {n} would not send what is above",
            "↥ 第 {n} 轮不会发送以上内容",
            n = selected + 1
        )
    };
    Line { fill: Some('═'), ..line(Tone::Warn, words).clipped().link(Link::WindowEdge) }
}

impl ChatLog {
    fn summary(&self, selected: usize, focus: &Focus) -> Line {
        let earlier: Vec<&ChatTurn> =
            self.turns[..selected].iter().filter(|turn| turn.is_on_branch).collect();
        if focus.window_start.is_none() || earlier.is_empty() {
            return line(
                Tone::Plain,
                tr!("{n}", "共 {n} 轮", n = counted(self.turns.len(), "turn", "turns")),
            );
        }
        let is_remembered =
            |turn: &&&ChatTurn| turn.entries.iter().any(|entry| entry.row >= focus.window_start);
        let remembered = earlier.iter().filter(is_remembered).count();
        let all = counted(earlier.len(), "earlier turn", "earlier turns");
        let words = if focus.is_recorded {
            tr!(
                "Turn {n} remembered {some} of {all}",
                "第 {n} 轮记得此前 {all} 轮中的 {some} 轮",
                n = selected + 1,
                some = remembered,
                all = all
            )
        } else {
            tr!(
                "Turn {n} would remember {some} of {all}",
                "第 {n} 轮会记得此前 {all} 轮中的 {some} 轮",
                n = selected + 1,
                some = remembered,
                all = all
            )
        };
        let since = earlier.iter().find(is_remembered).map(|turn| {
            tr!(
                ", back to {time}",
                "，最早到 {time}",
                time = clock_time(turn.started_at, &self.zone)
            )
        });
        line(Tone::Heading, words).add(Tone::Dim, since.unwrap_or_default())
    }

    fn title(&self, index: usize, turn: &ChatTurn, is_forgotten: bool) -> Line {
        let remark = turn.remark.as_ref().map(|remark| text!(" · {remark}", remark = remark));
        let mut title = line(Tone::Key, tr!("turn {n}", "第 {n} 轮", n = index + 1))
            .add(Tone::Dim, text!(" · {time}", time = clock_time(turn.started_at, &self.zone)))
            .add(Tone::Note, remark.unwrap_or_default());
        if turn.tally.calls > 0 {
            title.right = tally_line(&turn.tally, Some(&self.pricing)).spans;
        }
        if is_forgotten {
            dim(&mut title);
        }
        Line {
            fill: Some('─'),
            ..title.clipped().link(Link::Message { place: turn.place.clone(), row: None })
        }
    }

    fn entry(&self, entry: &Entry, focus: &Focus, presenter: &Presenter) -> Doc {
        let spoken = |tone: Tone, name: Text, words: &str| {
            let mut doc = paragraphs(words, Tone::Plain, presenter);
            doc[0].spans.insert(
                0,
                crate::render::doc::span(tone, tr!("{name}: ", "{name}：", name = name)),
            );
            doc
        };
        match &entry.said {
            Said::Member { name, words } => spoken(
                Tone::Segment(Segment::User),
                name.as_ref().map_or(tr!("a member", "成员"), shown),
                words,
            ),
            Said::Bot(words) => {
                spoken(Tone::Segment(Segment::History), shown(&self.bot_name), words)
            }
            Said::Overheard(words) => paragraphs(words, Tone::Dim, presenter)
                .into_iter()
                .map(|line| line.gutter(Tone::Dim, "┆ "))
                .collect(),
            Said::Tool { arguments, result } => tool(
                arguments,
                result,
                entry.row.is_some_and(|row| focus.unfolded.contains(&row)),
                presenter,
            ),
        }
    }
}

/// At least one line, and no empty one among several.
fn paragraphs(words: &str, tone: Tone, presenter: &Presenter) -> Doc {
    let words = presenter.content(words);
    let mut doc: Doc = words
        .lines()
        .filter(|text| !text.trim().is_empty())
        .map(|text| line(tone, concealed(text)))
        .collect();
    if doc.is_empty() {
        doc.push(Line::default());
    }
    doc
}

fn tool(arguments: &str, result: &Message, is_open: bool, presenter: &Presenter) -> Doc {
    let tokens: usize = result.texts().map(|block| estimate_text(&block.text)).sum();
    let title = line(
        Tone::Note,
        text!(
            "{sign} {name} ",
            sign = Text::own(if is_open { "▾" } else { "▸" }),
            name = result.meta.tool_name
        ),
    )
    .add_if(result.meta.is_error, Tone::Bad, tr!("failed ", "失败 "))
    .add(Tone::Dim, excerpt(arguments, 200))
    .right(Tone::Dim, text!("~{n} tokens", n = tokens));
    let mut doc = vec![title.clipped()];
    for block in result.texts().filter(|_| is_open) {
        doc.extend(
            paragraphs(&block.text, Tone::Plain, presenter).into_iter().map(|line| line.indent(2)),
        );
    }
    doc
}
