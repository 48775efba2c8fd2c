//! What the user asks of a rebuild.

use crate::model::{Bound, BudgetKey, Format, Scene, Switch};
use crate::zhin::release::RuleSet;
use jiff::tz::TimeZone;
use serde_json::Value;
use std::collections::BTreeMap;

/// Where the window's remembered start comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowStart {
    Recorded,
    /// Exactly where the recording starts, whatever the limits are now.
    AsRecorded,
    Replay,
    Cold,
    Row(i64),
}

/// A next message that the user types, to see what it would send.
#[derive(Clone, Debug, PartialEq)]
pub enum Draft {
    Text(String),
    /// The whole unsaved turn, as Zhin messages.
    Messages(Vec<Value>),
}

impl Draft {
    pub fn typed(text: &str) -> Self {
        Self::Text(crate::js::import(text).into_owned())
    }
}

/// The default changes nothing, and leaves the zone and the provider to the evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WhatIf {
    /// `None` is the release that the evidence shows.
    pub rules: Option<&'static RuleSet>,
    pub scene: Option<Scene>,
    /// For every scene.
    pub budget: Option<Bound>,
    /// For some scenes, where `budget` is not given.
    pub budgets: BTreeMap<BudgetKey, Bound>,
    pub max_messages: Option<Bound>,
    pub window: Option<WindowStart>,
    /// Sorted, and each at most once.
    pub without: Vec<Switch>,
    pub draft: Option<Draft>,

    pub zone: Option<TimeZone>,
    pub format: Option<Format>,
}

impl WhatIf {
    /// The same bot, with nothing changed.
    pub fn baseline(&self) -> Self {
        Self {
            zone: self.zone.clone(),
            format: self.format,
            draft: self.draft.clone(),
            ..Self::default()
        }
    }

    /// Naming `own`, the release that made the turn, changes nothing.
    pub fn is_what_if(&self, own: &'static RuleSet) -> bool {
        let unchanged = Self { rules: self.rules.filter(|rules| *rules == own), ..self.baseline() };
        *self != unchanged || self.draft.is_some()
    }

    pub fn turn_off(&mut self, switches: &[Switch]) {
        self.without.extend(switches);
        self.without.sort();
        self.without.dedup();
    }

    pub fn toggle(&mut self, switch: Switch) {
        if self.applies(switch) {
            self.turn_off(&[switch]);
        } else {
            self.without.retain(|other| *other != switch);
        }
    }

    pub fn budget_of(&self, key: BudgetKey) -> Option<Bound> {
        self.budget.or(self.budgets.get(&key).copied())
    }

    pub fn sets_a_budget(&self) -> bool {
        self.budget.is_some() || !self.budgets.is_empty()
    }

    pub fn applies(&self, rule: Switch) -> bool {
        !self.without.contains(&rule)
    }
}
