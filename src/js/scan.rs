//! Reading the top level of a JSON text without building the rest.

/// Each top-level key and its raw value. The text is not checked, and is read no further than needed.
pub fn top_level_fields(text: &str) -> TopLevelFields<'_> {
    TopLevelFields { text, at: 0, depth: 0, ends_in_a_string: false }
}

pub struct TopLevelFields<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// Known once the last field has been read.
    pub ends_in_a_string: bool,
}

impl<'a> Iterator for TopLevelFields<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.text;
        let mut last_string = "";
        let mut open_field: Option<(&str, usize)> = None;
        while let Some(&byte) = text.as_bytes().get(self.at) {
            if self.depth == 1
                && matches!(byte, b',' | b'}')
                && let Some((key, start)) = open_field
            {
                return Some((key, text[start..self.at].trim()));
            }
            match byte {
                b'"' => {
                    let end = string_end(text.as_bytes(), self.at + 1);
                    self.ends_in_a_string = end.is_none();
                    last_string = &text[self.at + 1..end?];
                    self.at = end?;
                }
                b':' if self.depth == 1 => open_field = Some((last_string, self.at + 1)),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            self.at += 1;
        }
        open_field.map(|(key, start)| (key, text[start..].trim()))
    }
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = &bytes[start..];
    let backslashes =
        |at: usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    memchr::memchr_iter(b'"', rest).find(|&at| backslashes(at) % 2 == 0).map(|at| start + at)
}
