//! Whether one turn's model saw one whole message, and what would have kept it.

use super::{Fate, Fixes, Judge};
use crate::measure::Work;
use crate::model::Cancelled;
use crate::render::RenderContext;
use crate::render::doc::{Line, Tone, line};
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::Subject;
use crate::text::{text, tr};

pub struct Recall(Vec<Line>);

impl Recall {
    pub fn of(work: &Work, subject: &Subject, row: i64) -> Result<Self, Cancelled> {
        let inspector = subject.under(work.scenario);
        let judge = Judge::new(&inspector, subject.at.turn, None, work.cancel)?;
        let fate = judge.fate_of_row(row);
        let verdict = match fate {
            Fate::Sent => line(Tone::Good, text!("✓ {fate}", fate = fate.label(judge.sight))),
            Fate::Trimmed => line(
                Tone::Warn,
                tr!(
                    "✂ only a part of it is sent; Zhin cuts the rest off",
                    "✂ 只发送一部分，其余被 Zhin 截掉"
                ),
            ),
            _ => line(Tone::Warn, text!("✗ {fate}", fate = fate.label(judge.sight))),
        };
        let fix = Fixes::new(work, subject).of(fate, Some(row), &judge)?;
        Ok(Self(
            [verdict]
                .into_iter()
                .chain(fix.map(|fix| line(Tone::Plain, text!("→ {fix}", fix = fix))))
                .collect(),
        ))
    }
}

impl OnScreen for Recall {
    fn on_screen(&self, _: &Focus, _: RenderContext) -> Shown {
        Shown { lines: self.0.clone(), ..Shown::default() }
    }
}
