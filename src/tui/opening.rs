//! Opening, editing and copying what is selected.

use super::app::App;
use super::page::Place;
use super::page::{Extent, Page};
use super::request_pane::Folding;
use super::screen::Effect;
use super::trail::{call_on_view, descend, go_to};
use super::what_if;
use crate::model::{MarkKind, Origin, TurnPlace};
use crate::render::doc::Link;
use crate::reports::show::wire::wire;
use crate::reports::subject::Target;
use crate::text::tr;

pub fn open_session(app: &mut App, name: String) {
    app.trail.clear();
    let page = if app.pages.tab().first_page().extent() >= Extent::Turn {
        app.pages.tab().first_page()
    } else {
        Page::Request
    };
    go_to(app, Place::of(page).about(Target { session: Some(name), ..Target::default() }));
}

pub fn open_turn(app: &mut App, name: &str) {
    descend(app, Place::of(Page::Request).about(Target { turn: name.into(), ..Target::default() }));
}

pub fn turn_at(TurnPlace { session, turn_id }: TurnPlace) -> Target {
    Target { session: Some(session), turn: turn_id.as_str().into(), call: None }
}

pub fn open_selection(app: &mut App) {
    let mut link = app.pager().link().filter(|_| !app.pages.is_waiting());
    if app.pages.is_on_request() {
        if app.pane.is_on_fold() {
            return app.pane.fold(Folding::Toggle);
        }
        link =
            Some(Link::Block { block: app.pane.selection().start, mark: app.pane.selected_mark() });
    }
    if let Some(link) = link {
        follow(app, link);
    }
}

fn follow(app: &mut App, link: Link) {
    match link {
        Link::Block { block, mark } => open_block(app, block, mark),
        // A pinned request may be another session's.
        Link::Call { at, .. } if !app.selection.conversation().has_call(at) => {}
        Link::Call { at, block } => {
            let turn = app.selection.conversation().turn_id(at.turn).into();
            let call = Target { turn, call: Some(at.call), ..call_on_view(app) };
            descend(app, Place { block, ..Place::of(Page::Request).about(call) });
        }
        Link::Cause { opens: Some(link), .. } => follow(app, *link),
        Link::Cause { opens: None, .. } | Link::WindowEdge => {}
        Link::Message { place, .. } if *app.pages.current() == Page::Chat => {
            descend(app, Place::of(Page::Calls).about(turn_at(place)))
        }
        // The selected turn stays, since the question is whether it saw the match.
        Link::Message { ref place, row } => {
            let is_here = place.session == app.selection.conversation().session.info.handle();
            let call = (!is_here)
                .then(|| Target { session: Some(place.session.clone()), ..Target::default() });
            app.unfolded.extend(row);
            descend(app, Place { call, link: Some(link), ..Place::of(Page::Chat) });
        }
        Link::Chat(key) => descend(app, Place::of(Page::ChatCosts(key))),
        Link::Causes => descend(app, Place::of(Page::WhyPeriod)),
        Link::Day(day) => descend(app, Place::of(Page::Day(day))),
        Link::Place(place) => descend(app, Place::of(Page::WhyTurn).about(turn_at(place))),
        Link::Session(name) => descend(
            app,
            Place::of(Page::Chat).about(Target { session: Some(name), ..Target::default() }),
        ),
        Link::Turn(id) => descend(
            app,
            Place::of(Page::WhyTurn)
                .about(Target { turn: id.as_str().into(), ..Target::default() }),
        ),
        Link::File { .. } => edit(app),
        Link::Budget(key, budget) => {
            let result = what_if::set_budget(&mut app.selection, key, Some(budget));
            app.tell_if_refused(result);
        }
        Link::Switch(switch) => app.selection.change_what_if(|what_if| what_if.toggle(switch)),
    }
}

fn open_block(app: &mut App, index: usize, mark: Option<usize>) {
    let Some(block) = app.pane.request().blocks.get(index) else { return };
    let is_first_change = mark.is_some_and(|mark| block.marks[mark].kind == MarkKind::FirstChange);
    let page = if is_first_change { Page::Diff } else { Page::Detail(block.id.clone(), mark) };
    descend(app, Place::of(page));
}

pub fn edit(app: &mut App) {
    let place = match app.pager().link() {
        Some(Link::File { path, line }) => Some((path, line)),
        _ if app.pages.current().extent() < Extent::Call => None,
        _ => selected_line(app),
    };
    let Some((path, line)) = place else {
        return app
            .input
            .set_status(tr!("the selection does not come from a file", "所选内容不是来自文件"));
    };
    if app.selection.rebuilder().workspace().is_exported {
        return app.input.set_status(tr!(
            "the files of an export cannot be edited",
            "导出文件中的文件无法编辑"
        ));
    }
    app.add_effect(Effect::Edit(app.selection.rebuilder().workspace().root.join(path), line));
}

fn selected_line(app: &App) -> Option<(String, u32)> {
    let Origin::File { path, line } = &app.pane.selected_block()?.origin else { return None };
    let workspace = app.selection.rebuilder().workspace();
    let mut files = workspace.bootstrap.iter().chain(&workspace.global).chain(&workspace.prompts);
    // Annotations and blank lines were taken out, so the line is found by its words.
    if let Some(words) = app.pane.selected_words().map(str::trim)
        && !words.is_empty()
        && let Some(file) = files.find(|file| file.path == *path)
        && let Some(below) =
            file.text.lines().skip(*line as usize - 1).position(|text| text.trim() == words)
    {
        return Some((path.clone(), line + below as u32));
    }
    Some((path.clone(), *line))
}

/// Hands the selected text to the clipboard or a file.
pub fn export(app: &mut App, effect: impl FnOnce(String) -> Effect) {
    app.refresh();
    let text = match app.pages.current() {
        Page::Request => app.pane.selected_text(),
        Page::Wire => {
            wire(app.pane.request(), app.selection.rebuilder().workspace(), app.presenter()).text
        }
        _ if app.pages.is_waiting() => {
            return app.input.set_status(tr!("this page is not ready yet", "本页尚未算完"));
        }
        _ => app.pages.pager().whole_text(),
    };
    app.add_effect(effect(text));
}
