//! What each command does.

use super::app::App;
use super::background::Reading;
use super::input::Purpose;
use super::keys::Action;
use super::page::Place;
use super::page::{Page, Tab};
use super::pager::{Pager, Search};
use super::request_pane::{Folding, PaneHalf};
use super::screen::Effect;
use super::trail::{ascend, descend, go_to};
use super::what_if::{self, cycle};
use super::{fixes, opening};
use crate::model::{Bound, Scene};
use crate::rebuild::Draft;
use crate::render::doc::Link;
use crate::reports::overview::ChatOrder;
use crate::text::{Text, tr};

/// In days.
const PERIODS: [usize; 6] = [7, 14, 30, 90, 365, 1];

pub fn act(app: &mut App, action: Action) {
    let page = app.pages.current().clone();
    let is_on_request = page == Page::Request;
    let follows_bot = app.follows_bot();
    if !matches!(action, Action::Show(_) | Action::Help | Action::Back) {
        app.stop_watching();
    }
    match action {
        Action::Show(tab) => show(app, tab.first_page()),
        Action::Why if page == Page::WhyTurn => app.pages.show(Page::WhyPeriod, None),
        Action::Why if page == Page::WhyPeriod => app.pages.show(Page::WhyTurn, None),
        Action::Why if app.pages.tab() == Tab::Costs => descend(app, Place::of(Page::WhyPeriod)),
        Action::Why => descend(app, Place::of(Page::WhyTurn)),
        Action::Diff => toggle(app, Page::Diff),
        Action::Wire => toggle(app, Page::Wire),
        Action::Notices => toggle(app, Page::Notices),
        Action::Period => app.selection.set_days(cycle(&PERIODS, &app.selection.days(), 1)),
        Action::FollowBot => app.set_following_bot(!follows_bot),
        Action::Sessions => {
            descend(app, Place::of(Page::Sessions));
            app.input.ask(Purpose::SessionFilter, "");
        }
        Action::Turn(by) => app.selection.step_turn(by),
        Action::Call(by) => app.selection.step_call(by),
        Action::Ask(purpose) => ask(app, purpose),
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
        Action::TryFix => {
            let result = fixes::try_selected(app);
            app.tell_if_refused(result);
        }
        Action::SavePatch => {
            let result = fixes::save_patch(app);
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
        Action::Fold(folding) if page == Page::Chat => in_chat(app, folding),
        Action::Fold(Folding::Toggle) => act(app, Action::Page(1)),
        Action::Pane | Action::Fold(Folding::Open) => {
            show(app, cycle(Tab::ALL, &app.pages.tab(), 1).first_page())
        }
        Action::Fold(Folding::Close) => {
            show(app, cycle(Tab::ALL, &app.pages.tab(), -1).first_page())
        }
        Action::FoldAll(folding) => app.pane.fold_all(folding),
        Action::Open => opening::open_selection(app),
        Action::Find(search) => find(app, search),
        Action::Annotations => app.pane.toggle_annotations(),
        Action::SortOutline => app.pane.toggle_order(),
        Action::SortChats => app.chat_order = cycle(ChatOrder::ALL, &app.chat_order, 1),
        Action::Boundaries => {
            app.pane.toggle_shading();
            // An estimate has no boundaries.
            if app.pane.shades_tokens() && app.selection.scenario().tokenizer.is_estimate() {
                act(app, Action::Tokenizer);
            }
        }
        Action::CompareScenes => what_if::toggle_scene_comparison(&mut app.selection),
        Action::Pin => toggle_pin(app),
        Action::Edit => opening::edit(app),
        Action::Copy => opening::export(app, Effect::Copy),
        Action::Save => opening::export(app, Effect::Save),
        Action::Mouse => app.add_effect(Effect::ToggleMouse),
        Action::Reload => {
            app.read(Reading::Reload);
            app.add_effect(Effect::Repaint);
        }
        Action::Back => back(app),
        Action::Help => app.menu = Some(0),
        Action::Suspend => app.add_effect(Effect::Suspend),
        Action::Quit => app.add_effect(Effect::Quit(0)),
    }
}

/// Starts a new trail.
pub fn show(app: &mut App, page: Page) {
    app.trail.clear();
    app.input.set_search("");
    go_to(app, Place::of(page));
}

/// Another way of showing the call on view, which stays when the way is left.
fn toggle(app: &mut App, page: Page) {
    if *app.pages.current() != page {
        descend(app, Place::of(page));
        app.trail.last_mut().expect("the place that was left").call = None;
    } else if !ascend(app) {
        show(app, Page::Request);
    }
}

/// With nowhere to go back to, it opens the help, which an input method cannot keep from the user.
fn back(app: &mut App) {
    let has_search = !app.input.search().is_empty();
    if has_search
        && (app.trail.is_empty() || matches!(app.pages.current(), Page::Costs | Page::Find(_)))
    {
        app.input.set_search("");
        if *app.pages.current() == Page::Costs || app.trail.is_empty() {
            return;
        }
    }
    if ascend(app) {
        return;
    }
    if app.pages.is_on_request() {
        app.menu = Some(0);
    } else {
        show(app, Page::Request);
    }
}

fn ask(app: &mut App, purpose: Purpose) {
    let searched = app.input.search().to_owned();
    match (purpose, &app.selection.scenario().what_if.draft) {
        (Purpose::Draft, Some(Draft::Text(draft))) => app.input.ask(purpose, draft),
        (Purpose::Find, _) if app.pages.tab() != Tab::Chat => app.input.ask(purpose, &searched),
        _ => app.input.ask(purpose, ""),
    }
}

/// Space selects the cursor's turn; the arrows fold its tool result.
fn in_chat(app: &mut App, folding: Folding) {
    let Some(Link::Message { place, row }) = app.pager().link() else { return };
    match (folding, row) {
        (Folding::Toggle, _) => go_to(app, Place::of(Page::Chat).about(opening::turn_at(place))),
        (Folding::Open, Some(row)) => _ = app.unfolded.insert(row),
        (Folding::Close, Some(row)) if app.unfolded.remove(&row) => {
            let first = app.pages.pager().line_of(&Link::Message { place, row: Some(row) });
            app.pages.pager().select(first.unwrap_or(0));
        }
        _ => {}
    }
}

/// For the scene on view. `None` is the config's.
pub fn try_budget(app: &mut App, budget: Option<Bound>) {
    let key = app.selection.scene().budget_key();
    if let Err(reason) = what_if::set_budget(&mut app.selection, key, budget) {
        return app.input.set_status(reason);
    }
    app.pane.show_window_edge();
    if *app.pages.current() == Page::Chat && app.recalled_row().is_none() {
        app.pages.land_on(Link::WindowEdge);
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
        app.pane.focus(PaneHalf::Text);
    }
    let mut is_found = false;
    app.move_by(|pager| {
        pager.set_query(&query);
        is_found = pager.find(search);
    });
    if !is_found {
        app.input.set_status(tr!(
            "not found: {query} · F looks in every chat, and says why it is not here",
            "未找到：{query} · 按 F 在所有聊天中查找，并说明它为何不在这里",
            query = query
        ));
    }
}
