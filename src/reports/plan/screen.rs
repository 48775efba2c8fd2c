//! The Plan tab's own part, and the price in the frame.

use super::{PlanReport, view};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Tone, line};
use crate::reports::Report;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::text::{Text, counted, tr};

impl OnScreen for PlanReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        let basis = tr!(
            "on {turns}, against {against}",
            "按 {turns} 轮计，对照：{against}",
            turns = counted(self.billed.turns, "turn", "turns"),
            against = self.against
        );
        let price = match self.a_month() {
            Some(price) => price,
            None if self.doubts.keys.is_empty() => tr!("no edits yet", "还没有改动"),
            None => tr!("no price", "无法计价"),
        };
        let summary = line(Tone::Heading, price).add(Tone::Dim, " · ").add(Tone::Dim, basis);
        let mut lines = Doc::new();
        if self.edits.is_empty() {
            let hint = tr!(
                "Save AGENTS.md, a skill or the config, press + or -, or try a fix from Why: its price shows here.",
                "保存 AGENTS.md、技能或配置，按 + 或 -，或在“原因”页试用一项修复，这里就会显示它的花费。"
            );
            lines.push(line(Tone::Plain, hint));
        } else {
            lines.push(line(Tone::Heading, view::headline(self)));
            lines.push(Line::default());
            lines.extend(view::priced_edits(self, context));
            lines.pop_if(|last| last.spans.is_empty());
        }
        if self.is_edited() {
            lines.extend(self.doubts.gap.iter().map(|gap| line(Tone::Note, gap)));
        }
        lines.extend(self.notices().iter().map(crate::render::widgets::diagnostic));
        lines.push(Line::default());
        Shown { summary, lines }
    }

    fn small_print(&self) -> Doc {
        if self.is_edited() { view::small_print(self) } else { Doc::new() }
    }

    fn in_brief(&self) -> Option<Text> {
        self.a_month()
    }
}

impl PlanReport {
    /// Whether or not the edit can be priced.
    fn is_edited(&self) -> bool {
        !self.edits.is_empty() || !self.doubts.keys.is_empty()
    }
}
