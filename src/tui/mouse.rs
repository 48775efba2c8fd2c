//! Clicks and the wheel.

use super::app::App;
use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_ROWS: isize = 3;

#[derive(PartialEq, Eq)]
pub enum Click {
    Handled,
    /// It was on the row that was selected already, which opens that row.
    Repeated,
}

pub fn use_mouse(app: &mut App, mouse: MouseEvent) -> Click {
    let at = Position::new(mouse.column, mouse.row);
    let is_click = matches!(mouse.kind, MouseEventKind::Down(_));
    if is_click && let Some(&(_, tab)) = app.tab_areas.iter().find(|(area, _)| area.contains(at)) {
        app.input.close();
        app.menu = None;
        super::actions::show(app, tab.first_page());
        return Click::Handled;
    }
    if app.menu.is_some() {
        return Click::Handled;
    }
    app.stop_watching();
    let old_focus = app.pane.focused_half();
    if app.pages.is_on_request()
        && let Some(half) = app.pane.half_at(at)
    {
        app.pane.focus(half);
    }
    let old_cursor = app.pager().cursor();
    match mouse.kind {
        MouseEventKind::ScrollDown => app.move_by(|pager| pager.scroll(WHEEL_ROWS)),
        MouseEventKind::ScrollUp => app.move_by(|pager| pager.scroll(-WHEEL_ROWS)),
        _ if app.pager().area().contains(at) => {
            app.move_by(|pager| pager.click(mouse.row));
            if app.pager().cursor() == old_cursor && app.pane.focused_half() == old_focus {
                return Click::Repeated;
            }
        }
        _ => {}
    }
    Click::Handled
}
