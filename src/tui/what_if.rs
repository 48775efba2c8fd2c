//! Trying another scene, budget or source on the call on view.

use super::app::{App, Stale};
use super::panels::View;
use crate::model::Scene;
use crate::project::{Settings, SourceChoice};
use crate::say::tr;
use crate::zhin::release::{RuleSet, Setting};

const LARGEST_BUDGET: usize = 1_000_000;

/// Round steps that grow with the budget. Above the largest comes 0, which is no limit.
fn stepped_budget(budget: usize, direction: isize) -> usize {
    let size = |around: usize| {
        [(1_000, 100), (4_000, 250), (8_000, 500), (32_000, 1_000), (128_000, 8_000)]
            .into_iter()
            .find(|(below, _)| around < *below)
            .map_or(128_000, |(_, step)| step)
    };
    match (budget, direction > 0) {
        (0, true) => 0,
        (0, false) => 128_000,
        (budget, true) if budget >= LARGEST_BUDGET => 0,
        (budget, true) => (budget / size(budget) + 1) * size(budget),
        (budget, false) => {
            ((budget - 1) / size(budget - 1) * size(budget - 1)).max(budget.min(100))
        }
    }
}

impl App {
    pub fn step_budget(&mut self, direction: isize) {
        let limits = self.inspector.projector.limits(self.scene(), &self.inspector.settings);
        self.set_budget(Some(stepped_budget(limits.budget, direction)));
    }

    pub fn set_scene(&mut self, scene: Option<Scene>) {
        let own = self.inspector.projector.scene(self.at.turn, &Settings::default());
        self.change_settings(|settings| settings.scene = scene.filter(|scene| *scene != own));
    }

    pub fn set_rules(&mut self, rules: &'static RuleSet) {
        let own = self.inspector.projector.own_release(self.at.turn).rules;
        self.change_settings(|settings| {
            settings.rules = (rules != own).then_some(rules);
            if !rules.has(Setting::HistoryTokens) {
                settings.budget = None;
            }
        });
        self.invalidate(Stale::Everything);
        self.warm_up();
    }

    pub fn next_attempt(&mut self) {
        let attempts = self.inspector.conversation().attempts(self.at).len();
        if attempts < 2 {
            self.status = Some(tr!(
                "no other attempt at this call is on record",
                "这次调用没有其他尝试的实录"
            ));
            return;
        }
        let shown = self
            .inspector
            .attempt
            .filter(|(at, _)| *at == self.at)
            .map_or(attempts, |(_, attempt)| attempt);
        self.inspector.attempt = Some((self.at, shown % attempts + 1));
        self.inspector.source = SourceChoice::Recorded;
        self.invalidate(Stale::Everything);
    }

    pub fn set_budget(&mut self, budget: Option<usize>) {
        let rules = self.inspector.projector.release(self.at.turn, &self.inspector.settings).rules;
        if !rules.has(Setting::HistoryTokens) {
            self.status = Some(tr!(
                "Zhin {name} has no history budget; R tries a later release",
                "Zhin {name} 没有历史预算；按 R 可试用较新的版本",
                name = rules.label()
            ));
            return;
        }
        let configured = self.inspector.projector.limits(self.scene(), &Settings::default()).budget;
        self.change_settings(|settings| {
            settings.budget = budget.filter(|budget| *budget != configured)
        });
        self.pane.show_window_edge();
    }

    pub fn switch_source(&mut self) {
        self.refresh();
        if !self.inspection.has_recording {
            return self.status = Some(self.inspector.why_unrecorded(self.at));
        }
        self.inspector.source = if self.inspection.request.is_recorded() {
            SourceChoice::Projected
        } else {
            SourceChoice::Recorded
        };
        self.invalidate(Stale::Projection);
    }

    pub fn compare(&mut self) {
        self.refresh();
        if self.view == View::Scope {
            self.compared = self.compared.xor(Some(self.scene()));
            let other = Scene::ALL[if self.scene().is_master_private() { 0 } else { 2 }];
            return self.set_scene(self.compared.map(|_| other));
        }
        self.pinned = self.pinned.take().xor(Some(self.inspection.request.clone()));
        self.status = self.pinned.as_ref().map(|_| {
            tr!(
                "pinned: go to another call or change a setting, then press d",
                "已固定：切到另一次调用或改动设置，然后按 d"
            )
        });
        self.invalidate(Stale::Nothing);
    }
}

#[test]
fn budget_steps_are_round_and_reversible() {
    assert_eq!(
        [780, 1_000, 8_000, 1_024_000].map(|budget| stepped_budget(budget, 1)),
        [800, 1_250, 9_000, 0]
    );
    assert_eq!(
        [780, 1_250, 8_000, 100, 0].map(|budget| stepped_budget(budget, -1)),
        [700, 1_000, 7_500, 100, 128_000]
    );
}
