//! The line that the user types into.

use crate::say::pick;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Search,
    Budget,
    Draft,
    Turn,
    SessionFilter,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub before_cursor: String,
    pub after_cursor: String,
}

impl Prompt {
    pub fn new(purpose: Purpose, text: &str) -> Self {
        Self { purpose, before_cursor: text.into(), after_cursor: String::new() }
    }

    pub fn label(&self) -> &'static str {
        match self.purpose {
            Purpose::Search => pick("search: ", "搜索："),
            Purpose::Budget => pick(
                "budget (8k; 0 is no limit; empty is the config's): ",
                "预算（如 8k；0 为不限；留空用配置值）：",
            ),
            Purpose::Draft => pick("next message: ", "下一条消息："),
            Purpose::Turn => pick("turn id: ", "轮次 id："),
            Purpose::SessionFilter => pick("filter: ", "筛选："),
        }
    }

    pub fn text(&self) -> String {
        [&*self.before_cursor, &self.after_cursor].concat()
    }

    fn take_before(&mut self) -> String {
        let start = self.before_cursor.grapheme_indices(true).next_back().map_or(0, |(at, _)| at);
        self.before_cursor.split_off(start)
    }

    fn take_after(&mut self) -> String {
        self.after_cursor
            .drain(..self.after_cursor.graphemes(true).next().map_or(0, str::len))
            .collect()
    }

    /// False for a key that does not edit.
    pub fn edit(&mut self, key: KeyEvent) -> bool {
        // Windows reports AltGr as Ctrl and Alt together.
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL)
            && !key.modifiers.contains(KeyModifiers::ALT);
        match (key.code, is_control) {
            (KeyCode::Char(c), false) => self.before_cursor.push(c),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = self.take_before(),
            (KeyCode::Delete, _) => _ = self.take_after(),
            (KeyCode::Char('u'), true) => self.before_cursor.clear(),
            (KeyCode::Left, _) => {
                let moved = self.take_before();
                self.after_cursor.insert_str(0, &moved);
            }
            (KeyCode::Right, _) => {
                let moved = self.take_after();
                self.before_cursor.push_str(&moved);
            }
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                self.after_cursor.insert_str(0, &std::mem::take(&mut self.before_cursor))
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => {
                self.before_cursor.push_str(&std::mem::take(&mut self.after_cursor))
            }
            _ => return false,
        }
        true
    }
}
