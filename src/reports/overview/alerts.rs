//! AlertLimits for cron and CI. One that is passed is an alert; one that cannot be judged is an error, never a pass.

use super::OverviewReport;
use crate::measure::{CallRow, Tally, Traffic, by_turn};
use crate::model::{Diagnostic, short_id};
use crate::reports::money::Rise;
use crate::text::{Text, tr};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct AlertLimits {
    pub max_cost: Option<f64>,
    pub max_rise: Option<Rise>,
    pub max_turn_calls: Option<usize>,
    pub max_call_tokens: Option<usize>,
}

pub struct Alert {
    pub rule: &'static str,
    pub message: Text,
    pub chat: Option<Text>,
    pub turn_id: Option<String>,
}

impl OverviewReport {
    pub(super) fn judge(&mut self, limits: AlertLimits, traffic: &Traffic) {
        let [current, previous] = [self.used.current, self.used.previous];
        let spell = |tally: &Tally| self.pricing.currency.spell(tally.cost);
        let why_unsure = |tally: &Tally| match tally {
            Tally { calls: 0, .. } => Some(tr!("a period has no calls", "有一个时段没有调用")),
            Tally { uncounted: 1.., .. } => {
                Some(tr!("the provider gave no count for some calls", "有些调用没有提供商计数"))
            }
            _ if !tally.is_priced() && !self.unpriced.is_empty() => Some(tr!(
                "{models} has no price",
                "{models} 没有价格",
                models = Text::join(&self.unpriced, ", ")
            )),
            _ => (!tally.is_priced())
                .then(|| tr!("the cost is not wholly known", "花费并不完全已知")),
        };
        let mut alerts = Vec::new();
        let mut doubts = Vec::new();
        if let Some(limit) = limits.max_cost {
            let chat = self.chats.first().map(|chat| chat.entry.chat_name.clone());
            if current.cost.known() > limit {
                let message = tr!(
                    "the cost is {cost}, over the limit of {limit}; the dearest chat is {chat}",
                    "花费 {cost}，超过 {limit} 的上限；最多的是 {chat}",
                    cost = spell(&current),
                    limit = self.pricing.currency.amount(limit),
                    chat = chat.clone().unwrap_or_default()
                );
                alerts.push(Alert { rule: "max-cost", turn_id: None, message, chat });
            } else {
                doubts.extend(why_unsure(&current).map(|cause| ("max-cost", cause)));
            }
        }
        if let Some(limit) = limits.max_rise {
            let chat = super::ChatOrder::Change
                .sorted(self)
                .first()
                .map(|chat| chat.entry.chat_name.clone());
            let doubt = why_unsure(&previous);
            if doubt.is_none()
                && limit.is_passed(
                    previous.cost.known(),
                    current.cost.known(),
                    self.period.months(),
                )
            {
                let message = tr!(
                    "the cost rose from {old} to {new}, by more than {limit}; most in {chat}",
                    "花费从 {old} 涨到 {new}，涨幅超过 {limit}；涨得最多的是 {chat}",
                    old = spell(&previous),
                    new = spell(&current),
                    limit = limit.label(&self.pricing),
                    chat = chat.clone().unwrap_or_default()
                );
                alerts.push(Alert { rule: "max-rise", turn_id: None, message, chat });
            } else {
                doubts.extend(doubt.or(why_unsure(&current)).map(|cause| ("max-rise", cause)));
            }
        }
        for rows in
            by_turn(&traffic.billed).filter(|rows| self.period.holds(rows[0].turn.started_at))
        {
            alerts.extend(self.of_turn(rows, limits));
        }
        for (rule, is_set, needs_counts) in [
            ("max-turn-calls", limits.max_turn_calls.is_some(), false),
            ("max-call-tokens", limits.max_call_tokens.is_some(), true),
        ] {
            if is_set
                && (current.calls == 0 || (needs_counts && current.uncounted > 0))
                && alerts.iter().all(|alert| alert.rule != rule)
            {
                doubts.extend(why_unsure(&current).map(|cause| (rule, cause)));
            }
        }
        let error = |(rule, cause): (&'static str, Text)| {
            Diagnostic::error(tr!(
                "--{rule} cannot be judged: {cause}",
                "无法判断 --{rule}：{cause}",
                rule = Text::own(rule),
                cause = cause
            ))
        };
        self.failures.extend(doubts.into_iter().map(error));
        self.alerts = alerts;
    }

    fn of_turn(&self, rows: &[CallRow], limits: AlertLimits) -> Vec<Alert> {
        let turn = &rows[0].turn;
        let calls = rows.iter().filter(|row| row.is_billed).count();
        let largest =
            rows.iter().filter_map(|row| row.count).map(|count| count.input).max().unwrap_or(0);
        let mut passed = Vec::new();
        if let Some(limit) = limits.max_turn_calls.filter(|&limit| calls > limit) {
            passed.push((
                "max-turn-calls",
                tr!(
                    "made {n}, over the limit of {limit}",
                    "调用了 {n} 次，超过 {limit} 的上限",
                    n = crate::text::counted(calls, "call", "calls"),
                    limit = limit
                ),
            ));
        }
        if let Some(limit) = limits.max_call_tokens.filter(|&limit| largest > limit) {
            passed.push((
                "max-call-tokens",
                tr!(
                    "had a call of {n} tokens, over the limit of {limit}",
                    "有一次调用达 {n} tokens，超过 {limit} 的上限",
                    n = largest,
                    limit = limit
                ),
            ));
        }
        let alert = |(rule, what): (&'static str, Text)| {
            let chat = self
                .chats
                .iter()
                .find(|chat| chat.turns.iter().any(|(other, _)| other.id == turn.id));
            let chat = chat.map(|chat| chat.entry.chat_name.clone());
            let message = tr!(
                "turn {id} in {chat} {what}",
                "{chat} 的轮次 {id} {what}",
                id = short_id(&turn.id),
                chat = chat.clone().unwrap_or_default(),
                what = what
            );
            Alert { rule, message, chat, turn_id: Some(turn.id.clone()) }
        };
        passed.into_iter().map(alert).collect()
    }
}
