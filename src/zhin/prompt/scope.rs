//! Applying scope annotations to one file.

use super::outline::{Heading, Outline};
use crate::js;
use crate::model::Scene;

/// What becomes of one heading's own lines.
pub struct Piece {
    pub heading: Heading,
    /// The pieces' sent texts join to the scoped file.
    pub sent: String,
    pub written: String,
    /// The index of the piece whose annotation hides this one.
    pub hidden_by: Option<usize>,
}

/// What is done about a file's annotations.
#[derive(Clone, Copy)]
pub enum Scoping {
    /// They hide what the scene may not see.
    For(Scene),
    /// They are taken out, and hide nothing.
    Removed,
    /// They are sent like any other line.
    AsText,
}

pub fn apply_scope(text: &str, scoping: Scoping) -> Vec<Piece> {
    let mut outline = Outline::of(text);
    if let Scoping::AsText = scoping {
        for heading in &mut outline.headings {
            heading.annotation = None;
        }
    }
    let hidden = match scoping {
        Scoping::For(scene) => outline.hidden_by(scene),
        Scoping::Removed | Scoping::AsText => vec![None; outline.headings.len()],
    };
    let is_changed = outline.headings.iter().any(|heading| heading.annotation.is_some());
    let piece = |(heading, hidden_by): (&Heading, Option<usize>)| {
        let lines = heading.lines.clone();
        let written = outline.text_of(lines.clone());
        let sent = match &heading.annotation {
            _ if hidden_by.is_some() => String::new(),
            Some(annotation) => {
                outline.text_of(lines.start..lines.start + 1)
                    + &outline.text_of(annotation.line + 1..lines.end)
            }
            None => written.clone(),
        };
        let sent = if is_changed { collapse_blank_lines(&sent) } else { sent };
        Piece { heading: heading.clone(), sent, written, hidden_by }
    };
    let mut pieces: Vec<Piece> = outline.headings.iter().zip(hidden).map(piece).collect();
    if is_changed {
        let last = pieces.iter().rposition(|piece| !js::is_blank(&piece.sent)).unwrap_or(0);
        for piece in &mut pieces[last..] {
            piece.sent.truncate(js::trim_end(&piece.sent).len());
        }
        if text.ends_with('\n') {
            pieces[last].sent.push('\n');
        }
    }
    pieces
}

/// The titles that Zhin reports: those hidden by their own annotation.
pub fn skipped_titles(pieces: &[Piece]) -> impl Iterator<Item = String> {
    let own = pieces.iter().enumerate().filter(|(index, piece)| piece.hidden_by == Some(*index));
    own.map(|(_, piece)| piece.heading.title.clone())
}

fn collapse_blank_lines(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line != "\n" || !out.ends_with("\n\n") {
            out.push_str(line);
        }
    }
    out
}
