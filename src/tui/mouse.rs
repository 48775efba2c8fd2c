//! Clicks and the wheel.

use super::app::App;
use crossterm::event::{Event, KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn use_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_click = matches!(mouse.kind, MouseEventKind::Down(_));
        if let Some(&(_, view)) = self.tabs.iter().find(|(area, _)| is_click && area.contains(at)) {
            self.prompt = None;
            return self.show(view);
        }
        let focus = self.pane.text_has_focus;
        if self.is_on_request()
            && (self.pane.text.area.contains(at) || self.pane.outline.area.contains(at))
        {
            self.pane.text_has_focus = self.pane.text.area.contains(at);
        }
        let (before, is_inside) = (self.pager().cursor, self.pager().area.contains(at));
        match mouse.kind {
            MouseEventKind::ScrollDown => self.move_by(|pager| pager.scroll(WHEEL_ROWS)),
            MouseEventKind::ScrollUp => self.move_by(|pager| pager.scroll(-WHEEL_ROWS)),
            _ if is_inside => self.move_by(|pager| pager.click(mouse.row)),
            _ => {}
        }
        // A second click on a row opens it.
        if is_click
            && is_inside
            && self.pager().cursor == before
            && focus == self.pane.text_has_focus
        {
            self.handle_input(Event::Key(KeyCode::Enter.into()));
        }
    }
}
