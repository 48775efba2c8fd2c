//! `.env` files, as dotenv 17 reads them. `dotenvy` would expand `$VAR`, and quotes bad lines.

use crate::js;
use regex::Regex;
use std::sync::LazyLock;

/// A name, then `=` or `: `, then a quoted or a bare value, then perhaps a comment. White space is
/// JavaScript's, and a quoted value may run over several lines.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let space = r"[\s\u{feff}--\u{85}]";
    let quoted =
        ["'", "\"", "`"].map(|quote| format!(r"{space}*{quote}(?:\\{quote}|[^{quote}])*{quote}"));
    let lead = format!(
        r"^{space}*(?:export{space}+)?(?<name>[A-Za-z0-9_.-]+)(?:{space}*={space}*?|:{space}+?)"
    );
    let value = format!(r"(?<value>{}|[^#\n]+)?", quoted.join("|"));
    Regex::new(&format!(r"(?m){lead}{value}{space}*(?:#.*)?$")).expect("a fixed pattern")
});

/// Each assignment in order. A line that is none is passed over.
pub fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = Vec::new();
    for found in ASSIGNMENT.captures_iter(&text) {
        let written = js::trim(found.name("value").map_or("", |value| value.as_str()));
        let mut value = without_quotes(written).to_owned();
        if written.starts_with('"') {
            value = value.replace("\\n", "\n").replace("\\r", "\r");
        }
        variables.push((found["name"].into(), value));
    }
    variables
}

fn without_quotes(written: &str) -> &str {
    let mut inner = ['\'', '"', '`']
        .into_iter()
        .filter_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    inner.next().unwrap_or(written)
}

#[cfg(test)]
mod tests {
    use super::parse;

    fn check(text: &str, expected: &[(&str, &str)]) {
        let parsed = parse(text);
        let parsed: Vec<_> =
            parsed.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        assert_eq!(parsed, expected, "{text:?}");
    }

    #[test]
    fn files_are_read_as_people_write_them() {
        check(
            "\u{feff}A=1\r\n# note\r\n\r\nexport B = two words # note\nC=\"x#y\\nz\"\nD='first\nsecond'\nnonsense\nE=\nF=a=b",
            &[
                ("A", "1"),
                ("B", "two words"),
                ("C", "x#y\nz"),
                ("D", "first\nsecond"),
                ("E", ""),
                ("F", "a=b"),
            ],
        );
    }

    /// The expected values are those that dotenv 17.4.2 gave.
    #[test]
    fn odd_lines_are_read_as_dotenv_reads_them() {
        check("A: b", &[("A", "b")]);
        check(r#"A="a\"b""#, &[("A", r#"a\"b"#)]);
        check(r#"A="{"a":"b"}""#, &[("A", r#"{"a":"b"}"#)]);
        check("A='it's'", &[("A", "it's")]);
        check("A=\"x\nN=a\nB=\"y\"", &[("A", "\"x"), ("N", "a"), ("B", "y")]);
    }
}
