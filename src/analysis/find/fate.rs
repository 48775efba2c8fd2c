//! Whether one turn's model saw a match, and if not, the first step that removed it.

use super::{Match, Phrase};
use crate::analysis::Inspector;
use crate::model::{Bound, Cancel, Cancelled, MarkKind, Role};
use crate::rebuild::{Request, TurnRef, WindowStart};
use crate::text::{Text, tr};
use crate::zhin::release::Setting;
use std::collections::HashSet;

const LARGER_BUDGETS: [usize; 12] =
    [2_000, 4_000, 6_000, 8_000, 12_000, 16_000, 24_000, 32_000, 48_000, 64_000, 96_000, 128_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Fate {
    Sent,
    OtherSession,
    Later,
    OtherBranch,
    Summarised,
    /// With the row limit that would load it.
    NotLoaded(usize),
    /// With the setting's key, and the smallest round budget that keeps it.
    OutsideWindow(&'static str, Option<usize>),
    Stripped,
    Trimmed,
}

impl Fate {
    pub fn label(self) -> Text {
        match self {
            Self::Sent => tr!("the model saw it", "模型看到了"),
            Self::OtherSession => tr!("said in another session", "在另一个会话中"),
            Self::Later => tr!("said after that turn's last call", "晚于该轮的最后一次调用"),
            Self::OtherBranch => tr!("on a branch that the chat had left", "在已放弃的分支上"),
            Self::Summarised => tr!("replaced by a summary", "已被摘要取代"),
            Self::NotLoaded(_) => tr!("too many rows back to be loaded", "记录太早，没有加载"),
            Self::OutsideWindow(..) => tr!("dropped by the history budget", "被历史预算挤出"),
            Self::Stripped => {
                tr!("stored, but left out of later requests", "已保存，但之后的请求不再带它")
            }
            Self::Trimmed => tr!("in the part that Zhin cut off", "在被 Zhin 截掉的部分里"),
        }
    }

    /// What would bring it back.
    pub fn remedy(self) -> Option<Text> {
        match self {
            Self::NotLoaded(rows) => Some(tr!(
                "ai.sessions.coldStartMaxMessages: {n} would load it; a history budget must then hold it too",
                "ai.sessions.coldStartMaxMessages: {n} 可以加载它；历史预算也要容得下",
                n = rows as i64
            )),
            Self::OutsideWindow(key, Some(budget)) => Some(tr!(
                "ai.context.historyTokens.{key}: {n} would keep it",
                "ai.context.historyTokens.{key}: {n} 可以保留它",
                key = Text::own(key),
                n = budget as i64
            )),
            Self::OutsideWindow(key, None) => Some(tr!(
                "raise ai.context.maxRecentMessages, or set ai.context.historyTokens.{key} to 0",
                "请调高 ai.context.maxRecentMessages，或把 ai.context.historyTokens.{key} 设为 0",
                key = Text::own(key)
            )),
            Self::Summarised => Some(tr!(
                "no setting brings it back; ai.agent.compaction decides when the next summary is made",
                "没有设置能找回它；下一次摘要的时机由 ai.agent.compaction 决定"
            )),
            Self::Trimmed => Some(tr!(
                "no setting keeps it; have the tool put what matters first",
                "没有设置能保留它；请让工具把要点放在最前面"
            )),
            Self::Stripped => Some(tr!("no setting keeps it", "没有设置能保留它")),
            Self::Sent | Self::OtherSession | Self::Later | Self::OtherBranch => None,
        }
    }
}

/// What the calls of one turn did with each row that holds a phrase.
pub struct Judge<'a> {
    inspector: &'a Inspector,
    turn: TurnRef,
    /// Some call held the phrase, wherever it came from.
    pub was_carried: bool,
    carried: HashSet<i64>,
    present: HashSet<i64>,
    trimmed: HashSet<i64>,
    above: Vec<i64>,
    summarised_to: Option<i64>,
    rows_before: usize,
    start_row: Option<i64>,
    /// For each larger budget, the first row that it keeps.
    larger_starts: std::cell::OnceCell<Vec<(usize, Option<i64>)>>,
}

impl<'a> Judge<'a> {
    pub fn new(
        inspector: &'a Inspector,
        turn: TurnRef,
        phrase: &Phrase,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let conversation = inspector.conversation();
        let own = conversation.turn(turn);
        let loaded =
            conversation.rows.history(own, inspector.workspace().config.row_limit, &|_, _| {});
        let mut judge = Self {
            inspector,
            turn,
            was_carried: false,
            carried: HashSet::new(),
            present: HashSet::new(),
            trimmed: HashSet::new(),
            above: conversation.rows.ids_above(own),
            summarised_to: loaded.summarised_to,
            rows_before: loaded.rows_before,
            start_row: None,
            larger_starts: std::cell::OnceCell::new(),
        };
        for at in conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at)) {
            cancel.check()?;
            let request = inspector.request(at);
            judge.start_row = judge.start_row.or(request.history.start_row);
            judge.note(&request, phrase, |_| true);
            // What a trace redacted was sent all the same.
            let redacted: HashSet<i64> = request
                .blocks
                .iter()
                .filter(|block| block.has_mark(MarkKind::Redacted))
                .filter_map(|block| block.origin.row())
                .collect();
            if !redacted.is_empty() {
                judge.note(&inspector.projected(at), phrase, |row| {
                    row.is_some_and(|row| redacted.contains(&row))
                });
            }
        }
        Ok(judge)
    }

    fn note(
        &mut self,
        request: &Request,
        phrase: &Phrase,
        is_wanted: impl Fn(Option<i64>) -> bool,
    ) {
        for block in request.blocks.iter().filter(|block| is_wanted(block.origin.row())) {
            let holds_it = phrase.is_in(&block.text)
                || phrase.is_in(&crate::zhin::reply::readable(&block.text));
            self.was_carried |= holds_it;
            let Some(row) = block.origin.row() else { continue };
            self.present.insert(row);
            if holds_it {
                self.carried.insert(row);
            }
            let mut cuts = block.marks.iter().filter(|mark| {
                matches!(mark.kind, MarkKind::Trimmed | MarkKind::Cut | MarkKind::Cleared)
            });
            if cuts.any(|mark| mark.stored.iter().chain(&mark.lost).any(|text| phrase.is_in(text)))
            {
                self.trimmed.insert(row);
            }
        }
    }

    pub fn fate(&self, found: &Match) -> Fate {
        let conversation = self.inspector.conversation();
        if found.session != conversation.session.info.handle() {
            return Fate::OtherSession;
        }
        let turn = conversation.turn(self.turn);
        let is_later_in_time = turn.is_some_and(|turn| found.time > turn.started_at);
        let Some(row) = found.row else {
            return match (is_later_in_time, self.was_carried) {
                (true, _) => Fate::Later,
                (false, true) => Fate::Sent,
                (false, false) => self.outside_window(None),
            };
        };
        if self.carried.contains(&row) {
            return Fate::Sent;
        }
        let own_rows: Vec<&crate::model::Row> = turn
            .iter()
            .flat_map(|turn| &turn.rows)
            .map(|&index| &conversation.session.rows[index])
            .collect();
        let last_reply =
            own_rows.iter().rfind(|own| own.role == Role::Assistant).map_or(i64::MAX, |own| own.id);
        if own_rows.iter().any(|own| own.id == row) {
            return if row >= last_reply { Fate::Later } else { self.removed_from(row) };
        }
        let Some(place) = self.above.iter().position(|&id| id == row) else {
            let is_later = own_rows.first().map_or(is_later_in_time, |first| row > first.id);
            return if is_later { Fate::Later } else { Fate::OtherBranch };
        };
        if self.present.contains(&row) {
            self.removed_from(row)
        } else if Some(row) <= self.summarised_to {
            Fate::Summarised
        } else if place < self.rows_before {
            Fate::NotLoaded(self.above.len() - place)
        } else if self.start_row.is_some_and(|start| row >= start) {
            Fate::Stripped
        } else {
            self.outside_window(Some(row))
        }
    }

    fn removed_from(&self, row: i64) -> Fate {
        if self.trimmed.contains(&row) { Fate::Trimmed } else { Fate::Stripped }
    }

    /// A release without a budget shortens its history only by a summary.
    fn outside_window(&self, row: Option<i64>) -> Fate {
        if !self.inspector.release(self.turn).rules.has(Setting::HistoryTokens) {
            return Fate::Summarised;
        }
        let start_under = |budget: usize| {
            let larger = self.inspector.with_what_if(|what_if| {
                what_if.budget = Some(Bound::AtMost(budget));
                what_if.window = Some(WindowStart::Replay);
            });
            (budget, larger.projected(self.turn.first_call()).history.start_row)
        };
        let scene = self.inspector.scene(self.turn);
        let in_use = self.inspector.projector.limits(scene, &self.inspector.what_if).budget;
        let starts = self.larger_starts.get_or_init(|| {
            LARGER_BUDGETS
                .into_iter()
                .filter(|&budget| Bound::AtMost(budget) > in_use)
                .map(start_under)
                .collect()
        });
        let keeping = starts.iter().find(|(_, start)| start.is_some() && *start <= row);
        Fate::OutsideWindow(scene.budget_key().name(), keeping.map(|(budget, _)| *budget))
    }
}
