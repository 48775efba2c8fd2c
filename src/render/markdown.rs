//! Writing Markdown in which a user's text stays text.

use super::Presenter;
use super::escape::visible;
use crate::text::Text;

pub struct MarkdownPage<'a> {
    presenter: &'a Presenter,
    pub text: String,
}

impl<'a> MarkdownPage<'a> {
    pub fn new(presenter: &'a Presenter) -> Self {
        Self { presenter, text: String::new() }
    }
    /// A user's text must not become markup, a mention or a link.
    pub fn words(&self, text: &Text) -> String {
        let mut escaped = String::new();
        let said = self.presenter.say(text);
        let characters: Vec<char> = visible(&said).chars().collect();
        for (index, &c) in characters.iter().enumerate() {
            let is_within_a_word = index > 0
                && characters[index - 1].is_alphanumeric()
                && characters.get(index + 1).is_some_and(|next| next.is_alphanumeric());
            let opens_a_link = c == '(' && index > 0 && characters[index - 1] == ']';
            match c {
                '<' => escaped += "&lt;",
                '&' => escaped += "&amp;",
                '@' => escaped += "@&#8203;",
                '_' if is_within_a_word => escaped.push(c),
                _ if opens_a_link || "\\`*_|~".contains(c) => escaped.extend(['\\', c]),
                _ => escaped.push(c),
            }
        }
        escaped
    }

    pub fn paragraph(&mut self, lead: &str, text: &Text) {
        self.text += &format!("{lead}{}\n\n", self.words(text));
    }

    /// The first row holds the heads. The columns of `figures` are set right.
    pub fn table(&mut self, figures: std::ops::Range<usize>, rows: &[Vec<Text>]) {
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<String> = row.iter().map(|cell| self.words(cell)).collect();
            self.text += &format!("| {} |\n", cells.join(" | "));
            if index == 0 {
                let rules: String = (0..row.len())
                    .map(|column| if figures.contains(&column) { "---:|" } else { "---|" })
                    .collect();
                self.text += &format!("|{rules}\n");
            }
        }
        self.text.push('\n');
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }
}
