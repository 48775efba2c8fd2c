//! The call on view, under the user's what-ifs, and how it follows the bot.

use super::background::{Background, Job};
use crate::bot::Bot;
use crate::measure::{Scenario, SourceChoice, Tokenizer};
use crate::model::{Bound, Scene, Workspace};
use crate::rebuild::{
    CallRef, Conversation, Rebuilder, Request, TurnRef, WhatIf, WindowStart, first_calls,
};
use crate::reports::screen::{Edit, edited};
use crate::reports::show::{CallBaseline, RequestReport};
use crate::reports::subject::Subject;
use crate::zhin::history::Limits;
use crate::zhin::release::Detected;
use std::sync::Arc;

/// How much has to be worked out again before the next frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Nothing,
    /// A what-if or the source changed.
    Projection,
    /// The call, the files or the way of counting changed.
    Everything,
}

/// Each rises when what it names has changed.
#[derive(Clone, Copy, Default)]
pub struct Revisions {
    pub records: u64,
    /// The workspace, or the way of counting it.
    pub files: u64,
    pub session: u64,
    /// The call on view, its source, or what it is compared with.
    pub call: u64,
    pub period: u64,
}

/// The report lags behind a change until [`Self::refresh`].
pub struct Selection {
    bot: Bot,
    subject: Subject,
    scenario: Scenario,
    baseline: CallBaseline,
    report: RequestReport,
    stale: Stale,
    revisions: Revisions,
    follows: bool,
    /// The length of the period that the whole bot is seen over.
    days: usize,
    /// The config's history limits when the TUI opened, which the recordings were made under.
    first_limits: [Limits; 8],
    /// The workspace as it was then.
    first_files: Arc<Workspace>,
    /// The fixes that the scenario's files have.
    tried: Vec<Edit>,
    /// The request that the diff compares with, in place of the call before.
    pinned: Option<Request>,
    /// The scene that the scope view sets beside the current one.
    compared: Option<Scene>,
    background: Background,
    warming: Option<Job>,
}

fn config_limits(rebuilder: &Rebuilder) -> [Limits; 8] {
    Scene::ALL.map(|scene| rebuilder.limits(scene, &WhatIf::default()))
}

impl Selection {
    pub fn new(
        bot: Bot,
        subject: Subject,
        scenario: Scenario,
        follows: bool,
        background: Background,
    ) -> Self {
        let baseline = CallBaseline::of(&subject, &scenario);
        Self {
            report: baseline.under(&subject, &scenario),
            first_limits: config_limits(&subject.rebuilder),
            stale: Stale::Nothing,
            revisions: Revisions::default(),
            first_files: bot.workspace.clone(),
            tried: Vec::new(),
            days: 7,
            pinned: None,
            compared: None,
            warming: None,
            bot,
            subject,
            scenario,
            baseline,
            follows,
            background,
        }
    }

    pub fn bot(&self) -> &Bot {
        &self.bot
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn rebuilder(&self) -> &Rebuilder {
        &self.subject.rebuilder
    }

    pub fn conversation(&self) -> &Conversation {
        &self.subject.rebuilder.conversation
    }

    pub fn at(&self) -> CallRef {
        self.subject.at
    }

    pub fn scene(&self) -> Scene {
        self.rebuilder().scene(self.at().turn, &self.scenario.what_if)
    }

    pub fn release(&self) -> Detected {
        self.rebuilder().release(self.at().turn, &self.scenario.what_if)
    }

    pub fn shown(&self) -> &RequestReport {
        &self.report
    }

    pub fn has_lints(&self) -> bool {
        self.baseline.has_lints()
    }

    pub fn follows(&self) -> bool {
        self.follows
    }

    pub fn pinned(&self) -> Option<&Request> {
        self.pinned.as_ref()
    }

    pub fn compared(&self) -> Option<Scene> {
        self.compared
    }

    pub fn revisions(&self) -> Revisions {
        self.revisions
    }

    pub fn turn_id(&self) -> &str {
        self.conversation().turn_id(self.at().turn)
    }

    pub fn first_files(&self) -> &Arc<Workspace> {
        &self.first_files
    }

    /// A file has been saved, a fix tried, or a setting that `plan` prices changed.
    pub fn has_edits(&self) -> bool {
        let Scenario { what_if, files, model, .. } = &self.scenario;
        let has_what_if = what_if.sets_a_budget()
            || what_if.max_messages.is_some()
            || what_if.rules.is_some()
            || !what_if.without.is_empty();
        has_what_if
            || files.is_some()
            || model.is_some()
            || !Arc::ptr_eq(&self.first_files, &self.bot.workspace)
    }

    pub fn tried(&self) -> &[Edit] {
        &self.tried
    }

    pub fn try_fix(&mut self, fix: Edit) {
        if !self.tried.contains(&fix) {
            self.tried.push(fix);
        }
        self.scenario.files =
            Some(Arc::new(edited(&self.bot.workspace, &Vec::from_iter(&self.tried))));
        self.invalidate(Stale::Everything);
    }

    fn forget_fixes(&mut self) {
        self.tried.clear();
        if self.scenario.files.take().is_some() {
            self.invalidate(Stale::Everything);
        }
    }

    fn invalidate(&mut self, stale: Stale) {
        self.stale = self.stale.max(stale);
        self.revisions.call += 1;
    }

    /// Does the work of any number of changes once. Returns whether there was any.
    pub fn refresh(&mut self) -> bool {
        if self.stale == Stale::Nothing {
            return false;
        }
        if self.stale == Stale::Everything {
            self.baseline = CallBaseline::of(&self.subject, &self.scenario);
        }
        self.report = self.baseline.under(&self.subject, &self.scenario);
        self.stale = Stale::Nothing;
        true
    }

    /// Measures every start of every turn's window, so that a change of budget only looks them up.
    pub fn warm_up(&mut self) {
        let rebuilder = self.rebuilder().clone();
        let what_if = &self.scenario.what_if;
        if rebuilder.snapshot.recorded.partial {
            return;
        }
        // No start fits a budget of 1, so each is tried.
        let tightest =
            WhatIf { budget: Some(Bound::AtMost(1)), rules: what_if.rules, ..what_if.baseline() };
        self.warming = Some(self.background.start(move |cancel| {
            _ = first_calls(&rebuilder, &tightest, cancel);
            None
        }));
    }

    pub fn days(&self) -> usize {
        self.days
    }

    pub fn set_days(&mut self, days: usize) {
        self.days = days;
        self.revisions.period += 1;
    }

    /// A fix names lines, which a saved file may have moved.
    fn set_bot(&mut self, bot: Bot) {
        let old = std::mem::replace(&mut self.bot, bot);
        if !Arc::ptr_eq(&old.workspace, &self.bot.workspace) {
            self.revisions.files += 1;
            self.forget_fixes();
        }
        if !Arc::ptr_eq(&old.recorded, &self.bot.recorded) || old.sessions != self.bot.sessions {
            self.revisions.records += 1;
        }
    }

    pub fn open(&mut self, bot: Bot, rebuilder: Rebuilder, at: CallRef) {
        self.set_bot(bot);
        self.revisions.session += 1;
        self.subject.rebuilder = rebuilder;
        self.scenario.what_if.window = None;
        self.subject.attempt = None;
        self.go_to(at);
        self.warm_up();
    }

    pub fn reload(&mut self, bot: Bot, rebuilder: Rebuilder) {
        self.set_bot(bot);
        self.revisions.records += 1;
        let old = std::mem::replace(&mut self.subject.rebuilder, rebuilder.clone());
        if !Arc::ptr_eq(&old.snapshot.workspace, &rebuilder.snapshot.workspace)
            && !rebuilder.workspace().config_is_broken
        {
            self.scenario.source = SourceChoice::Projected;
        }
        let limits = config_limits(&rebuilder);
        if limits != config_limits(&old) {
            self.scenario.what_if.window =
                (limits != self.first_limits).then_some(WindowStart::Replay);
        }
        if !Arc::ptr_eq(&old.conversation, &rebuilder.conversation) {
            self.find_place_again(&old.conversation, &rebuilder.conversation);
            self.warm_up();
        }
        self.stale = Stale::Everything;
    }

    fn find_place_again(&mut self, then: &Conversation, now: &Conversation) {
        let was_at = self.at();
        if was_at.turn == TurnRef::Next && !then.turns.is_empty() {
            return;
        }
        let same = now.past_turns().find(|(_, turn)| turn.id == then.turn_id(was_at.turn));
        match same {
            Some((place, turn)) if !self.follows || place == now.last_turn() => {
                self.subject.at = CallRef { turn: place, call: was_at.call.min(turn.calls()) };
            }
            _ => {
                self.subject.attempt = None;
                if now.turns.is_empty() {
                    self.subject.at = TurnRef::Next.first_call();
                    self.revisions.call += 1;
                } else {
                    self.go_to(now.last_turn().first_call());
                }
            }
        }
    }

    /// A turn opens as recorded, unless a what-if is in force.
    pub fn go_to(&mut self, at: CallRef) {
        if at.turn != self.subject.at.turn {
            self.scenario.source = SourceChoice::Auto;
        }
        if at.turn != TurnRef::Next {
            self.scenario.what_if.draft = None;
        }
        self.follows = at.turn == self.conversation().last_turn();
        if at != self.subject.at {
            self.subject.attempt = None;
        }
        self.subject.at = at;
        self.invalidate(Stale::Everything);
    }

    pub fn step_turn(&mut self, by: isize) {
        self.go_to(self.conversation().turn_beside(self.at().turn, by).first_call());
    }

    pub fn step_call(&mut self, by: isize) {
        let conversation = self.conversation();
        let at = self.at();
        let beside = conversation.turn_beside(at.turn, by);
        let mut calls: Vec<CallRef> =
            conversation.calls_of(at.turn).chain(conversation.calls_of(beside)).collect();
        calls.sort();
        let next = if by > 0 {
            calls.iter().find(|other| **other > at)
        } else {
            calls.iter().rfind(|other| **other < at)
        };
        if let Some(&next) = next {
            self.go_to(next);
        }
    }

    pub fn toggle_following(&mut self) {
        if self.follows {
            self.follows = false;
        } else {
            self.go_to(self.conversation().last_turn().first_call());
        }
    }

    pub fn change_what_if(&mut self, change: impl FnOnce(&mut WhatIf)) {
        let before = self.scenario.what_if.clone();
        change(&mut self.scenario.what_if);
        self.scenario.source = SourceChoice::Projected;
        let keeps_baseline = self.scenario.what_if.baseline() == before.baseline()
            && self.scenario.what_if.rules == before.rules;
        self.invalidate(if keeps_baseline { Stale::Projection } else { Stale::Everything });
    }

    pub fn undo_what_ifs(&mut self) {
        self.change_what_if(|what_if| {
            *what_if = WhatIf { zone: what_if.zone.take(), ..WhatIf::default() }
        });
        self.set_source(SourceChoice::Auto);
        self.pinned = None;
        self.forget_fixes();
    }

    pub fn set_source(&mut self, source: SourceChoice) {
        self.scenario.source = source;
        self.invalidate(Stale::Projection);
    }

    pub fn set_attempt(&mut self, attempt: usize) {
        self.subject.attempt = Some(attempt);
        self.scenario.source = SourceChoice::Recorded;
        self.invalidate(Stale::Everything);
    }

    pub fn set_tokenizer(&mut self, tokenizer: Arc<Tokenizer>) {
        self.scenario.tokenizer = tokenizer;
        self.revisions.files += 1;
        self.invalidate(Stale::Everything);
    }

    pub fn set_pinned(&mut self, request: Option<Request>) {
        self.pinned = request;
        self.invalidate(Stale::Nothing);
    }

    pub fn set_compared(&mut self, scene: Option<Scene>) {
        self.compared = scene;
        self.invalidate(Stale::Nothing);
    }
}
