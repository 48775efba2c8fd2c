//! What the user types, and what the last row says back.

use crate::text::{Text, tr};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::InputRequest;
use tui_input::backend::crossterm::to_input_request;

/// What the typed line is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Search,
    Find,
    Budget,
    Draft,
    Turn,
    SessionFilter,
}

impl Purpose {
    pub fn label(self) -> Text {
        match self {
            Self::Search => tr!("search: ", "搜索："),
            Self::Budget => tr!(
                "budget (8k; 0 is no limit; empty is the config's): ",
                "预算（如 8k；0 为不限；留空用配置值）："
            ),
            Self::Draft => tr!("next message: ", "下一条消息："),
            Self::Find => tr!("find in every chat: ", "在所有聊天中查找："),
            Self::Turn => tr!("turn id: ", "轮次 id："),
            Self::SessionFilter => tr!("filter: ", "筛选："),
        }
    }
}

#[derive(Default)]
pub struct Input {
    /// `None` while keys are commands.
    purpose: Option<Purpose>,
    line: tui_input::Input,
    search: String,
    status: Option<Text>,
}

impl Input {
    pub fn purpose(&self) -> Option<Purpose> {
        self.purpose
    }

    pub fn typed(&self) -> &str {
        self.line.value()
    }

    /// What is typed before the cursor, and what after it.
    pub fn around_cursor(&self) -> (&str, &str) {
        let text = self.typed();
        let byte = text.char_indices().nth(self.line.cursor()).map_or(text.len(), |(at, _)| at);
        text.split_at(byte)
    }

    pub fn search(&self) -> &str {
        &self.search
    }

    pub fn set_search(&mut self, search: &str) {
        self.search = search.into();
    }

    pub fn session_filter(&self) -> &str {
        if self.purpose == Some(Purpose::SessionFilter) { self.typed().trim() } else { "" }
    }

    pub fn status(&self) -> Option<&Text> {
        self.status.as_ref()
    }

    pub fn set_status(&mut self, status: Text) {
        self.status = Some(status);
    }

    pub fn clear_status(&mut self) {
        self.status = None;
    }

    pub fn ask(&mut self, purpose: Purpose, text: &str) {
        self.purpose = Some(purpose);
        self.line = text.into();
    }

    pub fn close(&mut self) {
        self.purpose = None;
    }

    /// An id copied from `zhin trace` needs no key first.
    pub fn paste(&mut self, pasted: &str) {
        if self.purpose.is_none() {
            self.ask(Purpose::Turn, "");
        }
        let (before, after) = self.around_cursor();
        let before = before.to_owned() + &pasted.replace("\r\n", "\n").replace('\r', "\n");
        let cursor = before.chars().count();
        self.line = tui_input::Input::new(before + after).with_cursor(cursor);
    }

    /// False for a key that does not edit.
    pub fn edit(&mut self, key: KeyEvent) -> bool {
        let request = match key.code {
            // Windows reports AltGr as Ctrl and Alt together.
            KeyCode::Char(c)
                if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) =>
            {
                Some(InputRequest::InsertChar(c))
            }
            _ => to_input_request(&Event::Key(key)),
        };
        let Some(request) = request else { return false };
        self.line.handle(request);
        if self.purpose == Some(Purpose::Search) {
            self.search = self.typed().into();
        }
        true
    }
}
