//! The questions behind the pages. Each is the one that its command asks.

use super::page::Page;
use super::selection::Selection;
use crate::measure::{PeriodChoice, Scenario, SourceChoice, Work};
use crate::model::Workspace;
use crate::rebuild::WhatIf;
use crate::reports::budgets::{Budgets, Replayed};
use crate::reports::causes::Causes;
use crate::reports::chat::ChatLog;
use crate::reports::diff::{Against, Compare};
use crate::reports::find::Find;
use crate::reports::find::recall::Recall;
use crate::reports::overview::Overview;
use crate::reports::plan::{Before, Plan, Turns};
use crate::reports::scope::Scope;
use crate::reports::screen::OnScreen;
use crate::reports::sessions::Sessions;
use crate::reports::timeline::TurnCalls;
use crate::reports::usage::{Options, Usage};
use crate::reports::why::Why;
use crate::reports::{Question, ask};
use anyhow::Result;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inquiry {
    Diff,
    WhyTurn,
    WhyPeriod,
    Chat,
    Calls,
    /// Whether the selected turn saw this row.
    Recall(i64),
    Find(String),
    Overview,
    Usage,
    Scope,
    Plan,
    Budgets,
    Sessions,
}

/// All that an answer depends on but the bot's records. One that was asked otherwise is never shown.
#[derive(Clone, PartialEq)]
pub struct Terms {
    what_if: WhatIf,
    files: Option<Arc<Workspace>>,
    revision: u64,
}

/// Any question, ready to be asked on another thread.
pub type AnyQuestion = Box<dyn FnOnce(&Work) -> Result<Box<dyn OnScreen>> + Send>;

fn any(question: impl Question<Answer: OnScreen>) -> AnyQuestion {
    Box::new(move |work| Ok(Box::new(ask(&question, work)?)))
}

impl Inquiry {
    /// In the order that the page shows them; none for one that is made from the request on view.
    pub fn all_of(page: &Page) -> Vec<Self> {
        match page {
            Page::Request | Page::Wire | Page::Detail(..) | Page::Notices => Vec::new(),
            Page::Diff => vec![Self::Diff],
            Page::WhyTurn => vec![Self::WhyTurn],
            Page::WhyPeriod => vec![Self::WhyPeriod],
            Page::Chat => vec![Self::Chat],
            Page::Calls => vec![Self::Calls],
            Page::Find(words) => vec![Self::Find(words.clone())],
            Page::Costs | Page::ChatCosts(_) => vec![Self::Overview],
            Page::Day(_) => vec![Self::Usage],
            Page::Scope => vec![Self::Scope],
            Page::Plan => vec![Self::Plan, Self::Budgets],
            Page::Sessions => vec![Self::Sessions],
        }
    }

    /// The user's scenario without what has no bearing on the answer.
    pub fn scenario(&self, selection: &Selection) -> Scenario {
        let chosen = selection.scenario();
        let mut of_period = chosen.with(|what_if| {
            what_if.window = None;
            what_if.draft = None;
        });
        of_period.source = SourceChoice::Auto;
        match self {
            Self::Diff | Self::Calls | Self::Recall(_) | Self::Find(_) | Self::Scope => {
                chosen.clone()
            }
            // Fixes are worked out on the files as they are, so that several can be tried at once.
            Self::WhyTurn => Scenario { files: None, ..chosen.clone() },
            Self::WhyPeriod => Scenario { files: None, ..of_period },
            Self::Budgets => {
                Scenario { files: None, ..of_period.with(|what_if| what_if.budgets.clear()) }
            }
            Self::Plan => of_period.with(|what_if| what_if.scene = None),
            Self::Chat | Self::Overview | Self::Usage | Self::Sessions => {
                Scenario::default().with(|what_if| what_if.zone.clone_from(&chosen.what_if.zone))
            }
        }
    }

    pub fn terms(&self, selection: &Selection) -> Terms {
        let revisions = selection.revisions();
        let own = match self {
            Self::Diff
            | Self::WhyTurn
            | Self::Calls
            | Self::Recall(_)
            | Self::Find(_)
            | Self::Scope => revisions.call,
            Self::Chat => revisions.session,
            Self::WhyPeriod | Self::Overview | Self::Plan => revisions.period,
            Self::Budgets | Self::Usage | Self::Sessions => 0,
        };
        let Scenario { what_if, files, .. } = self.scenario(selection);
        Terms { revision: revisions.files + own, what_if, files }
    }

    pub fn question(&self, selection: &Selection) -> AnyQuestion {
        let subject = selection.subject().clone();
        let period = PeriodChoice::days(selection.days());
        match self {
            Self::Diff => {
                let pinned =
                    selection.pinned().map(|request| Against::Pinned(Box::new(request.clone())));
                any(Compare { subject, against: pinned.unwrap_or(Against::CallBefore) })
            }
            Self::WhyTurn => any(Why(subject)),
            Self::WhyPeriod => any(Causes { period, filter: None }),
            Self::Chat => {
                Box::new(move |work| Ok(Box::new(ChatLog::of(work, &subject.rebuilder)?)))
            }
            Self::Calls => any(TurnCalls(subject)),
            &Self::Recall(row) => {
                Box::new(move |work| Ok(Box::new(Recall::of(work, &subject, row)?)))
            }
            Self::Find(typed) => any(Find {
                words: typed.split_whitespace().map(Into::into).collect(),
                filter: None,
                subject: Some(subject),
            }),
            Self::Overview => any(Overview { period, ..Overview::default() }),
            Self::Usage => Box::new(|work| {
                any(Usage { options: Options::all_days(work.zone()), is_priced: true })(work)
            }),
            Self::Scope => any(selection
                .compared()
                .map_or(Scope::Matrix, |other| Scope::SideBySide([other, selection.scene()]))),
            Self::Plan => any(Plan {
                against: Before::HeadOr(selection.first_files().clone()),
                turns: Turns::Period(period, None),
                max_rise: None,
            }),
            Self::Budgets => any(Budgets { turns: Replayed::Reference, filter: None }),
            Self::Sessions => any(Sessions { filter: None }),
        }
    }
}
