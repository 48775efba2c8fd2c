//! Scrolling lines that wrap. Only those on screen are ever rendered.

use crate::measure::Tokenizer;
use crate::rebuild::Request;
use crate::render::doc::{Doc, Line, Link, Tone};
use crate::render::row::{TextRow, paint, row_text, spans_of};
use crate::render::transcript::{self, Entry, Item};
use crate::render::wrap::wrapped;
use crate::render::{Presenter, RenderContext};
use ratatui::layout::Rect;
use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

const MOST_REMEMBERED: usize = 1_000;

pub enum PagerContent {
    Doc(Doc),
    /// Lines whose plain ones are JSON.
    Json(Doc),
    Transcript {
        request: Rc<Request>,
        entries: Vec<Entry>,
        boundaries: Option<Arc<Tokenizer>>,
    },
}

impl Default for PagerContent {
    fn default() -> Self {
        Self::Doc(Doc::new())
    }
}

impl PagerContent {
    pub fn len(&self) -> usize {
        match self {
            Self::Doc(doc) | Self::Json(doc) => doc.len(),
            Self::Transcript { entries, .. } => entries.len(),
        }
    }

    fn line(&self, index: usize, presenter: &Presenter) -> Line {
        match self {
            Self::Doc(doc) => doc[index].clone(),
            Self::Json(doc) => match &doc[index].spans[..] {
                [only] if only.tone == Tone::Plain => {
                    let row = presenter.json_row(Tone::Plain, &presenter.say(&only.words));
                    Line { spans: spans_of(row), ..doc[index].clone() }
                }
                _ => doc[index].clone(),
            },
            Self::Transcript { request, entries, boundaries } => {
                transcript::render(request, &entries[index], boundaries.as_deref(), presenter)
            }
        }
    }

    fn text(&self, index: usize, presenter: &Presenter) -> Cow<'_, str> {
        match self {
            Self::Doc(doc) | Self::Json(doc) => presenter.plain(&doc[index]).into(),
            Self::Transcript { request, entries, .. } => match &entries[index] {
                Entry { block, item: Item::Text(range), .. } => {
                    transcript::sent_text(&request.blocks[*block], range).into()
                }
                _ => presenter.plain(&self.line(index, presenter)).into(),
            },
        }
    }

    fn link(&self, index: usize) -> Option<Link> {
        match self {
            Self::Doc(doc) | Self::Json(doc) => doc.get(index)?.link.clone(),
            Self::Transcript { entries, .. } => entries.get(index).map(Entry::link),
        }
    }
}

/// A row of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub row: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Forwards, starting with the cursor's own line.
    FromHere,
    Next,
    Previous,
}

/// Its top and its cursor may lie past the content's end, and are brought back when they are used.
#[derive(Default)]
pub struct Pager {
    content: PagerContent,
    presenter: Presenter,
    top: Position,
    cursor: Position,
    /// Where it was last laid out.
    area: Rect,
    query: String,
    rows: HashMap<usize, Rc<[TextRow]>>,
}

/// Letter case matters only once the query has a capital.
fn matches(text: &str, query: &str) -> Vec<std::ops::Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    let folded = if query.contains(char::is_uppercase) {
        Cow::from(text)
    } else {
        text.to_ascii_lowercase().into()
    };
    folded.match_indices(query).map(|(at, found)| at..at + found.len()).collect()
}

impl Pager {
    pub fn content(&self) -> &PagerContent {
        &self.content
    }

    pub fn top(&self) -> Position {
        self.top
    }

    pub fn cursor(&self) -> Position {
        self.cursor
    }

    pub fn area(&self) -> Rect {
        self.area
    }

    /// That of the cursor's line.
    pub fn link(&self) -> Option<Link> {
        self.content.link(self.cursor.line)
    }

    pub fn selected_line(&self) -> Option<&Line> {
        let PagerContent::Doc(doc) = &self.content else { return None };
        doc.get(self.cursor.line)
    }

    pub fn line_of(&self, link: &Link) -> Option<usize> {
        let (PagerContent::Doc(doc) | PagerContent::Json(doc)) = &self.content else { return None };
        doc.iter().position(|line| line.link.as_ref() == Some(link))
    }

    /// The cursor stays with its link, at the same height on the screen.
    pub fn replace_content(&mut self, content: PagerContent, presenter: &Presenter) {
        let link = self.link();
        let then = link.as_ref().and_then(|link| self.line_of(link));
        self.set_content(content, presenter);
        if let Some((then, now)) = then.zip(link.and_then(|link| self.line_of(&link))) {
            let top =
                if self.top.line == 0 { 0 } else { (self.top.line + now).saturating_sub(then) };
            self.move_to_lines(top, self.cursor.line + now - then);
            self.reveal();
        }
    }

    pub fn whole_text(&self) -> String {
        (0..self.content.len())
            .map(|line| self.content.text(line, &self.presenter) + "\n")
            .collect()
    }

    /// For lines that new content has moved. Their rows stay the same.
    pub fn move_to_lines(&mut self, top: usize, cursor: usize) {
        self.top.line = top;
        self.cursor.line = cursor;
    }

    pub fn set_content(&mut self, content: PagerContent, presenter: &Presenter) {
        self.content = content;
        self.presenter = presenter.clone();
        self.forget_rows();
    }

    fn forget_rows(&mut self) {
        self.rows.clear();
    }

    pub fn set_area(&mut self, area: Rect) {
        let was = std::mem::replace(&mut self.area, area);
        if was.width != area.width {
            self.forget_rows();
        }
        if was.as_size() != area.as_size() {
            self.reveal();
        }
    }

    pub fn set_query(&mut self, query: &str) {
        if self.query != query {
            query.clone_into(&mut self.query);
            self.forget_rows();
        }
    }

    fn rows_of(&mut self, index: usize) -> Rc<[TextRow]> {
        if self.rows.len() > MOST_REMEMBERED {
            self.forget_rows();
        }
        let render = || {
            if index >= self.content.len() {
                return [TextRow::new()].into();
            }
            let mut line = self.content.line(index, &self.presenter);
            let row = self.presenter.row(&line.spans);
            let found = matches(&row_text(&row), &self.query);
            line.spans = spans_of(paint(row, found.into_iter().map(|range| (range, Tone::Match))));
            let columns = if self.area.width == 0 { 80 } else { self.area.width.into() };
            wrapped(&line, RenderContext { presenter: &self.presenter, columns }).into()
        };
        self.rows.entry(index).or_insert_with(render).clone()
    }

    pub fn height(&self) -> isize {
        self.area.height.max(1) as isize
    }

    /// `rows` further on, stopping at either end.
    fn offset(&mut self, from: Position, rows: isize) -> Position {
        let last = self.content.len().saturating_sub(1);
        let mut line = from.line.min(last);
        let mut row = from.row.min(self.rows_of(line).len() - 1) as isize + rows;
        while row < 0 && line > 0 {
            line -= 1;
            row += self.rows_of(line).len() as isize;
        }
        while row >= self.rows_of(line).len() as isize && line < last {
            row -= self.rows_of(line).len() as isize;
            line += 1;
        }
        Position { line, row: (row.max(0) as usize).min(self.rows_of(line).len() - 1) }
    }

    /// Scrolls as little as shows the cursor.
    pub fn reveal(&mut self) {
        self.cursor = self.offset(self.cursor, 0);
        self.top = self.top.clamp(self.offset(self.cursor, 1 - self.height()), self.cursor);
    }

    pub fn move_cursor(&mut self, rows: isize) {
        self.cursor = self.offset(self.cursor, rows);
        self.reveal();
    }

    /// Moves the text, and the cursor with it.
    pub fn scroll(&mut self, rows: isize) {
        self.top = self.offset(self.top, rows);
        self.move_cursor(rows);
    }

    /// Moves to the next link if one is near, else by a row.
    pub fn step(&mut self, direction: isize) {
        let from = self.cursor.line;
        let mut near = (1..self.height() * 2 / 3)
            .filter_map(|distance| from.checked_add_signed(direction * distance));
        let is_tall = self.rows_of(from).len() > 3;
        if !is_tall && let Some(line) = near.find(|&line| self.content.link(line).is_some()) {
            // What follows a link explains it, so it should come into view too.
            self.select(line);
            let beyond = self.offset(self.cursor, direction * (self.height() / 4));
            self.top = self.top.clamp(self.offset(beyond, 1 - self.height()), beyond);
        } else {
            self.move_cursor(direction);
        }
    }

    pub fn select(&mut self, line: usize) {
        self.cursor = Position { line, row: 0 };
        self.reveal();
    }

    /// Puts a line at the top, under `lead` rows of context.
    pub fn jump_to(&mut self, line: usize, lead: isize) {
        self.cursor = Position { line, row: 0 };
        self.top = self.offset(self.cursor, -lead);
        self.reveal();
    }

    pub fn page(&self) -> isize {
        (self.height() - 1).max(1)
    }

    /// The cursor rests on the last link in view, so that Enter has something to open.
    pub fn go_to_end(&mut self) {
        self.cursor = Position { line: usize::MAX, row: usize::MAX };
        self.reveal();
        let mut in_view = self.top.line + 1..=self.cursor.line;
        let last_link = in_view.rfind(|&line| self.content.link(line).is_some());
        if let Some(line) = last_link.filter(|&line| line != self.cursor.line) {
            self.select(line);
        }
    }

    pub fn click(&mut self, screen_row: u16) {
        self.cursor = self.offset(self.top, screen_row.saturating_sub(self.area.y) as isize);
    }

    /// The next line with the query, going round the ends.
    pub fn find(&mut self, search: Search) -> bool {
        let length = self.content.len();
        let here = self.cursor.line;
        let mut order = (0..length).map(|step| match search {
            Search::FromHere => (here + step) % length,
            Search::Next => (here + step + 1) % length,
            Search::Previous => (here + length - step - 1) % length,
        });
        let has_query = |line: &usize| {
            !matches(&self.content.text(*line, &self.presenter), &self.query).is_empty()
        };
        let Some(line) = order.find(has_query) else { return false };
        let row = self
            .rows_of(line)
            .iter()
            .position(|row| row.iter().any(|span| span.tone == Tone::Match))
            .unwrap_or(0);
        self.cursor = Position { line, row };
        self.top = self.offset(self.cursor, -self.height() / 3);
        true
    }

    /// The rows on screen, each with whether the cursor is on it.
    pub fn visible(&mut self) -> Vec<(TextRow, bool)> {
        let height = usize::from(self.area.height);
        self.cursor = self.offset(self.cursor, 0);
        let end = self.offset(self.top, self.height() - 1);
        self.top = self.offset(end, 1 - self.height());
        let mut shown = Vec::with_capacity(height);
        for line in self.top.line..self.content.len().min(end.line + 1) {
            let rows = self.rows_of(line);
            let wanted = rows
                .iter()
                .enumerate()
                .skip(if line == self.top.line { self.top.row } else { 0 })
                .take(height - shown.len());
            shown.extend(
                wanted.map(|(row, spans)| (spans.clone(), self.cursor == Position { line, row })),
            );
        }
        if let Some(head) = self.head_above()
            && let Some((first, false)) = shown.first_mut()
        {
            first.clone_from(&self.rows_of(head)[0]);
        }
        shown
    }

    /// The heads of the table that the top row is in, once they have scrolled out of sight.
    fn head_above(&self) -> Option<usize> {
        let PagerContent::Doc(doc) = &self.content else { return None };
        let above = doc.get(..=self.top.line)?.iter().enumerate().rev();
        above
            .take_while(|(_, line)| !line.spans.is_empty())
            .find(|(_, line)| line.is_head)
            .map(|(index, _)| index)
    }
}
