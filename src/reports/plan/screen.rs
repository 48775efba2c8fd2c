//! The Plan tab's own part, and the price in the frame.

use super::PlanReport;
use crate::render::Sheet;
use crate::render::doc::{Line, Tone, line};
use crate::reports::Report;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::text::{Text, counted, tr};

impl OnScreen for PlanReport {
    fn on_screen(&self, _: &Focus, sheet: Sheet) -> Shown {
        let basis = tr!(
            "on {turns}, against {against}",
            "按 {turns} 轮计，与 {against} 比较",
            turns = counted(self.billed.turns, "turn", "turns"),
            against = self.against
        );
        let price = self.a_month().unwrap_or(tr!("no edits yet", "还没有改动"));
        let summary = line(Tone::Heading, price).add(Tone::Dim, " · ").add(Tone::Dim, basis);
        let mut lines = self.lines(sheet);
        if self.edits.is_empty() {
            let hint = tr!(
                "Save AGENTS.md, a skill or the config, press + or -, or try a fix from Why: its price shows here.",
                "保存 AGENTS.md、技能或配置，按 + 或 -，或在“原因”页试用一项修复，这里就会显示它的花费。"
            );
            lines = vec![line(Tone::Plain, hint)];
        }
        lines.extend(self.notices().iter().map(crate::render::widgets::diagnostic));
        lines.push(Line::default());
        Shown { summary, lines }
    }

    fn in_brief(&self) -> Option<Text> {
        self.a_month()
    }
}
