//! Text and JSON as JavaScript treats them.

mod cursor;
mod json;
mod surrogate;
mod text;

pub use cursor::{Cursor, parse_raw, pick_fields, raw_string, read};
pub use json::{number, ordered_entries, parse, pretty, quote, stringify};
pub use surrogate::{export, first_escaped_half, first_half, import, lone_surrogate, utf16};
pub use text::{
    array_index, clip_chars, collapse_spaces, common_prefix, common_suffix, compare, cut, head,
    is_blank, is_space, marker_starts, trim, trim_end, trim_start, units, without_lines,
};
