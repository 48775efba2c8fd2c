//! The setting that would have kept a match in a turn's history. It is tried on that turn, and priced on the last week.

use super::{Fate, Judge};
use crate::advice::budgets::ladder;
use crate::advice::{Edit, edited};
use crate::analysis::Inspector;
use crate::measure::Pricing;
use crate::model::{Bound, Cancelled, Currency};
use crate::rebuild::{TurnRef, WindowStart};
use crate::reports::Work;
use crate::reports::money::signed;
use crate::reports::plan::last_week_under;
use crate::reports::subject::Subject;
use crate::text::{Text, tr};
use crate::zhin::release::Setting;
use std::collections::HashMap;

/// Replaying a history of more rows than this is slow, and no bot would pay for it.
const MOST_ROWS: usize = 1_000;

pub struct Fixes<'a> {
    work: &'a Work<'a>,
    inspector: Inspector,
    turn: TurnRef,
    /// The first row that is sent, by row limit and budget.
    starts: HashMap<(usize, Bound), Option<i64>>,
    prices: HashMap<(usize, Bound), Text>,
}

impl<'a> Fixes<'a> {
    pub fn new(work: &'a Work, subject: &Subject) -> Self {
        let mut inspector = subject.under(work.scenario).measuring();
        inspector.what_if.window = Some(WindowStart::Replay);
        Self {
            work,
            inspector,
            turn: subject.at.turn,
            starts: HashMap::new(),
            prices: HashMap::new(),
        }
    }

    pub fn of(
        &mut self,
        fate: Fate,
        row: Option<i64>,
        judge: &Judge,
    ) -> Result<Option<Text>, Cancelled> {
        Ok(match (fate, row) {
            (Fate::NotLoaded | Fate::OutsideWindow, Some(row)) => {
                self.keeping(row, judge.rows_back(row))?
            }
            (Fate::Summarised, _) => Some(tr!(
                "no setting brings it back; ai.agent.compaction decides when the next summary is made",
                "没有设置能找回它；下一次摘要的时机由 ai.agent.compaction 决定"
            )),
            (Fate::Trimmed, _) => Some(tr!(
                "no setting keeps it; have the tool put what matters first",
                "没有设置能保留它；请让工具把要点放在最前面"
            )),
            (Fate::Stripped, _) => Some(tr!("no setting keeps it", "没有设置能保留它")),
            _ => None,
        })
    }

    fn keeping(&mut self, row: i64, rows_back: usize) -> Result<Option<Text>, Cancelled> {
        let config = &self.work.files().config;
        let scene = self.inspector.scene(self.turn);
        let in_use = (
            config.row_limit,
            self.inspector.rebuilder.limits(scene, &self.inspector.what_if).budget,
        );
        if self.keeps(in_use, row) {
            return Ok(Some(tr!(
                "today's settings would have kept it",
                "按现在的设置已经能保留它"
            )));
        }
        // Some rows to spare, since a history starts at a turn.
        let rows = if rows_back > config.row_limit {
            (rows_back + 1).next_multiple_of(40)
        } else {
            config.row_limit
        };
        if rows > MOST_ROWS.max(config.row_limit) {
            return Ok(Some(tr!(
                "it is too far back for the history; put it in the bot's memory or files",
                "它太早了，不适合留在历史中；请写入机器人的记忆或文件"
            )));
        }
        let mut budgets = vec![in_use.1];
        if self.inspector.release(self.turn).rules.has(Setting::HistoryTokens) {
            budgets = ladder(0..=usize::MAX, [in_use.1, Bound::Unlimited]);
            budgets.retain(|budget| *budget >= in_use.1);
        }
        let Some(budget) = budgets.into_iter().find(|&budget| self.keeps((rows, budget), row))
        else {
            return Ok((config.max_messages != Bound::Unlimited).then(|| {
                tr!("raise ai.context.maxRecentMessages", "请调高 ai.context.maxRecentMessages")
            }));
        };
        let key = scene.budget_key();
        let mut settings = Vec::new();
        if budget != in_use.1 {
            settings.push(Text::own(format!(
                "ai.context.historyTokens.{}: {}",
                key.name(),
                budget.to_number()
            )));
        }
        if rows != in_use.0 {
            settings.push(Text::own(format!("ai.sessions.coldStartMaxMessages: {rows}")));
        }
        if !self.prices.contains_key(&(rows, budget)) {
            self.prices.insert(
                (rows, budget),
                self.price(&[&Edit::RowLimit(rows), &Edit::Budget(key, budget)])?,
            );
        }
        Ok(Some(tr!(
            "{settings} would have kept it{price} (a change needs a restart)",
            "{settings} 可以保留它{price}（修改后须重启）",
            settings = Text::join(settings, ", "),
            price = self.prices[&(rows, budget)]
        )))
    }

    fn keeps(&mut self, (rows, budget): (usize, Bound), row: i64) -> bool {
        let start = self.starts.entry((rows, budget)).or_insert_with(|| {
            let mut tried = self.inspector.with_what_if(|what_if| what_if.budget = Some(budget));
            tried.rebuilder = tried.rebuilder.with_workspace(|files| files.config.row_limit = rows);
            tried.rebuilt(self.turn.first_call()).history.start_row
        });
        start.is_some_and(|start| start <= row)
    }

    fn price(&self, edits: &[&Edit]) -> Result<Text, Cancelled> {
        let work = self.work;
        let Some((difference, weeks)) = last_week_under(work, edited(work.files(), edits))? else {
            return Ok(Text::default());
        };
        if difference.is_priced() && difference.change().abs() < Currency::LEAST_SHOWN * weeks {
            return Ok(tr!(", at next to no cost", "，几乎不增加花费"));
        }
        let pricing = Pricing::of(&self.inspector.rebuilder.snapshot);
        let change = signed(&difference, 1.0 / weeks, &pricing);
        Ok(tr!(", for about {change} a week", "，每周约 {change}", change = change))
    }
}
