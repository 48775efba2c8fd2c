//! Opening, editing and copying what is selected.

use super::app::App;
use super::background::Reading;
use super::page::{Page, View};
use super::screen::Effect;
use crate::model::{BlockId, MarkKind, Origin, TurnPlace};
use crate::rebuild::CallRef;
use crate::render::doc::Link;
use crate::reports::show::wire::wire;
use crate::reports::subject::Target;
use crate::text::tr;

fn open(app: &mut App, target: Target, view: View) {
    set_following_bot(app, false);
    app.pages.expect(view);
    app.read(Reading::Open(target));
}

pub fn open_session(app: &mut App, name: String) {
    open(app, Target { session: Some(name), ..Target::default() }, View::Request);
}

pub fn open_turn(app: &mut App, name: &str) {
    open(app, Target { turn: name.into(), ..Target::default() }, View::Request);
}

pub fn open_place(app: &mut App, TurnPlace { session, turn_id }: TurnPlace) {
    let view = if matches!(app.pages.current(), Page::Find(_)) { View::Request } else { View::Why };
    open(app, Target { session: Some(session), turn: turn_id.as_str().into(), call: None }, view);
}

pub fn set_following_bot(app: &mut App, follows: bool) {
    app.follows_bot = follows;
    app.read(Reading::FollowBot(follows));
    if follows && !app.selection.follows() {
        app.selection.toggle_following();
    }
}

pub fn open_block(app: &mut App, index: usize, mark: Option<usize>) {
    let Some(block) = app.pane.request().blocks.get(index) else { return };
    if mark.is_some_and(|mark| block.marks[mark].kind == MarkKind::FirstChange) {
        app.pages.show(View::Diff);
    } else {
        app.pages.open(Page::Detail(block.id.clone(), mark));
    }
}

pub fn jump(app: &mut App, at: CallRef, block: Option<BlockId>) {
    // A pinned request may be another session's.
    if !app.selection.conversation().has_call(at) {
        return;
    }
    app.selection.go_to(at);
    app.pages.show(View::Request);
    app.refresh();
    app.pane.unfold_to(|other| Some(&other.id) == block.as_ref());
}

pub fn edit(app: &mut App) {
    let place = match app.pager().link() {
        Some(Link::File { path, line }) => Some((path, line)),
        _ if app.pages.view() == View::Scope => None,
        _ => selected_line(app),
    };
    let Some((path, line)) = place else {
        return app
            .input
            .set_status(tr!("the selection does not come from a file", "所选内容不是来自文件"));
    };
    app.add_effect(Effect::Edit(app.selection.projector().workspace().root.join(path), line));
}

fn selected_line(app: &App) -> Option<(String, u32)> {
    let Origin::File { path, line } = &app.pane.selected_block()?.origin else { return None };
    let workspace = app.selection.projector().workspace();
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
pub fn export(app: &mut App, effect: fn(String) -> Effect) {
    app.refresh();
    let text = match app.pages.current() {
        Page::View(View::Request) => app.pane.selected_text(),
        Page::View(View::Wire) => {
            wire(app.pane.request(), app.selection.projector().workspace(), app.presenter()).text
        }
        _ if app.pages.is_working() => {
            return app.input.set_status(tr!("this page is not ready yet", "本页尚未算完"));
        }
        _ => app.pages.pager().whole_text(),
    };
    app.add_effect(effect(text));
}
