//! What each command does.

use super::app::App;
use super::background::Reading;
use super::input::Purpose;
use super::keys::{Action, BINDINGS};
use super::opening;
use super::page::{Page, View};
use super::pager::{Pager, Search};
use super::request_pane::{Folding, Half};
use super::screen::Effect;
use super::what_if::{
    cycle, {self},
};
use crate::model::{Bound, Scene};
use crate::rebuild::Draft;
use crate::render::doc::Link;
use crate::reports::overview::ChatOrder;
use crate::text::{Text, tr};

/// In days.
const PERIODS: [usize; 6] = [7, 14, 30, 90, 365, 1];

pub fn act(app: &mut App, action: Action) {
    let is_on_request = app.pages.is_on_request();
    match action {
        Action::Show(view) => {
            app.pages.forget_trail();
            app.pages.show(view);
        }
        Action::Causes => descend_to(app, Page::Causes),
        Action::Budgets => descend_to(app, Page::Budgets),
        Action::Period => app.selection.set_days(cycle(&PERIODS, &app.selection.days(), 1)),
        Action::FollowBot => opening::set_following_bot(app, !app.follows_bot),
        Action::Sort if app.pages.current() == Page::View(View::Overview) => {
            app.chat_order = cycle(ChatOrder::ALL, &app.chat_order, 1)
        }
        Action::Sessions => {
            app.pages.open(Page::Sessions);
            app.input.ask(Purpose::SessionFilter, "");
        }
        Action::Turn(by) => app.selection.step_turn(by),
        Action::Call(by) => app.selection.step_call(by),
        Action::Ask(purpose) => match (purpose, &app.selection.scenario().what_if.draft) {
            (Purpose::Draft, Some(Draft::Text(draft))) => app.input.ask(purpose, draft),
            (Purpose::Find, _) => {
                let searched = app.input.search().to_owned();
                app.input.ask(purpose, &searched);
            }
            _ => app.input.ask(purpose, ""),
        },
        Action::Follow => app.selection.toggle_following(),
        Action::Scene(by) => {
            let scene = cycle(&Scene::ALL, &app.selection.scene(), by);
            what_if::set_scene(&mut app.selection, Some(scene));
        }
        Action::RaiseBudget => {
            try_budget(app, Some(what_if::raised(what_if::budget(&app.selection))))
        }
        Action::LowerBudget => {
            try_budget(app, Some(what_if::lowered(what_if::budget(&app.selection))))
        }
        Action::Source => {
            app.refresh();
            let result = what_if::switch_source(&mut app.selection);
            app.tell_if_refused(result);
        }
        Action::Provider => {
            let format = what_if::next_provider(&mut app.selection);
            app.input.set_status(Text::own(format.name()));
        }
        Action::Rules => what_if::next_rules(&mut app.selection),
        Action::Attempt => {
            let result = what_if::next_attempt(&mut app.selection);
            app.tell_if_refused(result);
        }
        Action::Tokenizer => app.choose_tokenizer(&app.tokenizers.next_name()),
        Action::Reset => app.selection.undo_what_ifs(),
        Action::Step(by) if is_on_request => app.move_by(|pager| pager.move_cursor(by)),
        Action::Step(by) => app.move_by(|pager| pager.step(by)),
        Action::Page(by) => app.move_by(|pager| pager.scroll(by * pager.page())),
        Action::HalfPage(by) => app.move_by(|pager| pager.scroll(by * (pager.page() + 1) / 2)),
        Action::Top => app.move_by(|pager| pager.select(0)),
        Action::Bottom => app.move_by(Pager::go_to_end),
        Action::Pane if is_on_request => app.pane.switch_focus(),
        Action::Fold(folding) if is_on_request => app.pane.fold(folding),
        Action::Fold(Folding::Toggle) => act(app, Action::Page(1)),
        Action::Pane | Action::Fold(Folding::Open) => {
            app.pages.show(cycle(View::ALL, &app.pages.view(), 1))
        }
        Action::Fold(Folding::Close) => app.pages.show(cycle(View::ALL, &app.pages.view(), -1)),
        Action::FoldAll(folding) => app.pane.fold_all(folding),
        Action::Open => open_selection(app),
        Action::Find(search) => find(app, search),
        Action::Annotations => app.pane.toggle_annotations(),
        Action::Sort => app.pane.toggle_order(),
        Action::Boundaries => {
            app.pane.toggle_shading();
            // An estimate has no boundaries.
            if app.pane.shades_tokens() && app.selection.scenario().tokenizer.is_estimate() {
                act(app, Action::Tokenizer);
            }
        }
        Action::Compare if app.pages.view() == View::Scope => {
            what_if::toggle_scene_comparison(&mut app.selection)
        }
        Action::Compare => toggle_pin(app),
        Action::Edit => opening::edit(app),
        Action::Copy => opening::export(app, Effect::Copy),
        Action::Save => opening::export(app, Effect::Save),
        Action::Mouse => app.add_effect(Effect::ToggleMouse),
        Action::Notices => app.pages.open(Page::Notices),
        Action::Reload => {
            app.read(Reading::Reload);
            app.add_effect(Effect::Repaint);
        }
        Action::Back
            if app.pages.has_trail()
                && !app.pages.current().is_aside()
                && (app.input.search().is_empty() || app.pages.has_overlay()) =>
        {
            _ = app.pages.ascend()
        }
        Action::Help if app.pages.has_overlay() && !app.pages.current().is_aside() => {
            app.pages.open(Page::Help)
        }
        Action::Back | Action::Help if app.pages.has_overlay() => app.pages.close_overlay(),
        Action::Back if !app.input.search().is_empty() => app.input.set_search(""),
        Action::Back if !is_on_request => app.pages.show(View::Request),
        Action::Back | Action::Help => app.pages.open(Page::Help),
        Action::Suspend => app.add_effect(Effect::Suspend),
        Action::Quit => app.add_effect(Effect::Quit(0)),
    }
}

pub fn descend_to(app: &mut App, page: Page) {
    if app.pages.current() != page {
        app.pages.descend();
        app.pages.open(page);
    }
}

/// `None` is the config's.
pub fn try_budget(app: &mut App, budget: Option<Bound>) {
    match what_if::set_budget(&mut app.selection, budget) {
        Ok(()) => app.pane.show_window_edge(),
        Err(reason) => app.input.set_status(reason),
    }
}

fn toggle_pin(app: &mut App) {
    if app.selection.pinned().is_some() {
        return app.selection.set_pinned(None);
    }
    app.refresh();
    app.selection.set_pinned(Some(app.selection.shown().request().clone()));
    app.input.set_status(tr!(
        "pinned: go to another call or change a setting, then press d",
        "已固定：切到另一次调用或改动设置，然后按 d"
    ));
}

pub fn find(app: &mut App, search: Search) {
    let query = app.input.search().to_owned();
    if query.is_empty() {
        return;
    }
    if app.pages.is_on_request() {
        app.pane.focus(Half::Text);
    }
    let mut is_found = false;
    app.move_by(|pager| {
        pager.set_query(&query);
        is_found = pager.find(search);
    });
    if !is_found {
        app.input.set_status(tr!(
            "not found: {query} · F looks in every chat, and says why it is not here",
            "未找到：{query} · 按 F 在所有会话中查找，并说明它为何不在这里",
            query = query
        ));
    }
}

fn open_selection(app: &mut App) {
    let mut link = app.pager().link();
    if app.pages.is_on_request() {
        if app.pane.is_on_fold() {
            return app.pane.fold(Folding::Toggle);
        }
        link =
            Some(Link::Block { block: app.pane.selection().start, mark: app.pane.selected_mark() });
    }
    let Some(link) = link else { return };
    match link {
        Link::Block { block, mark } => opening::open_block(app, block, mark),
        Link::Call { at, block } => {
            app.pages.descend();
            opening::jump(app, at, block);
        }
        Link::Chat(key) => descend_to(app, Page::Chat(key)),
        Link::Causes => descend_to(app, Page::Causes),
        Link::Place(place) => {
            app.pages.descend();
            opening::open_place(app, place);
        }
        Link::File { .. } => opening::edit(app),
        Link::Session(name) => opening::open_session(app, name),
        Link::Turn(id) => opening::open_turn(app, &id),
        Link::Day(day) => app.pages.open(Page::Day(day)),
        Link::Budget(budget) => try_budget(app, Some(budget)),
        Link::Switch(switch) => app.selection.change_what_if(|what_if| what_if.toggle(switch)),
        Link::Command(index) => {
            app.pages.close_overlay();
            act(app, BINDINGS[index].action);
        }
    }
}
