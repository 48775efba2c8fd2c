//! Driving the TUI in a test, with no terminal and no threads.

use super::app::App;
use super::background::{Background, Inboxes};
use super::selection::Selection;
use super::{Presenter, layout, typing};
use crate::bot::Bot;
use crate::measure::Scenario;
use crate::reports::subject::Subject;
use crossterm::event::{Event, KeyCode};
use ratatui::backend::TestBackend;
use ratatui::layout::Rect;

pub struct Drive {
    app: App,
    inboxes: Inboxes,
    area: Rect,
}

impl Drive {
    pub fn new(
        bot: Bot,
        subject: Subject,
        scenario: Scenario,
        presenter: Presenter,
        (width, height): (u16, u16),
    ) -> Self {
        let (background, inboxes) = Background::new();
        let selection = Selection::new(bot, subject, scenario, true, background.clone());
        let mut app = App::new(selection, presenter, None, background);
        app.has_prices = true;
        Self { app, area: Rect::new(0, 0, width, height), inboxes }
    }

    /// Each key is followed by all the work that it starts.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\r' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                '→' => KeyCode::Right,
                key => KeyCode::Char(key),
            };
            typing::handle_input(&mut self.app, Event::Key(code.into()));
            layout::lay_out(&mut self.app, self.area);
            while let Ok(job) = self.inboxes.jobs.try_recv() {
                job();
                for event in self.inboxes.events.try_iter() {
                    self.app.take_news(event);
                }
                layout::lay_out(&mut self.app, self.area);
            }
        }
        self
    }

    /// The frame's text, row by row.
    pub fn screen(&mut self) -> String {
        let frame = layout::lay_out(&mut self.app, self.area);
        let mut terminal =
            ratatui::Terminal::new(TestBackend::new(self.area.width, self.area.height)).unwrap();
        let drawn =
            terminal.draw(|canvas| super::draw::draw(canvas, &frame, &Default::default())).unwrap();
        let mut screen = String::new();
        for cells in drawn.buffer.content.chunks(self.area.width.into()) {
            let mut row = String::new();
            let mut column = 0;
            while let Some(cell) = cells.get(column) {
                row += cell.symbol();
                column += frame.ruler.width(cell.symbol()).max(1);
            }
            screen += row.trim_end();
            screen.push('\n');
        }
        screen
    }

    pub fn effects(&mut self) -> Vec<super::screen::Effect> {
        self.app.take_effects()
    }

    /// All of the open page's lines, and the width that they were made for.
    pub fn page(&mut self) -> (String, usize) {
        let pager = self.app.pager();
        (pager.whole_text(), pager.area().width.into())
    }
}
