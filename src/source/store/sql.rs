//! What the three SQL dialects have in common.

use crate::source::error::StoreError;
use std::borrow::Cow;

/// One value of a result row.
pub enum Cell<'a> {
    Null,
    Number(i64),
    Text(Cow<'a, str>),
}

/// One result row. Columns are found by name, since upgrades change their order and number.
pub struct SqlRow<'a> {
    pub columns: &'a [String],
    pub cells: Vec<Cell<'a>>,
}

impl SqlRow<'_> {
    pub fn cell(&self, column: &str) -> Option<&Cell<'_>> {
        let is_it = |name: &String| name == column || name.eq_ignore_ascii_case(column);
        self.cells.get(self.columns.iter().position(is_it)?)
    }

    pub fn text(&self, column: &str) -> Option<Cow<'_, str>> {
        match self.cell(column)? {
            Cell::Null => None,
            Cell::Number(number) => Some(number.to_string().into()),
            Cell::Text(text) => Some(text.as_ref().into()),
        }
    }

    pub fn number(&self, column: &str) -> Option<i64> {
        match self.cell(column)? {
            Cell::Null => None,
            Cell::Number(number) => Some(*number),
            Cell::Text(text) => text.trim().parse::<f64>().ok().map(|number| number as i64),
        }
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;

pub type Visit<'a> = &'a mut dyn FnMut(&SqlRow) -> Result<()>;

/// A consistent, read-only view of the store.
pub trait Sql {
    /// `sql` has a `?` if there is a `parameter`.
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// What numbers a message where the first schema has no `id`.
    fn row_number(&self) -> &'static str {
        "id"
    }
}
