//! The scope value that an author most likely meant.

use crate::zhin::prompt::outline::SCOPE_WORDS;

const SYNONYMS: [(&str, &[&str]); 4] = [
    ("master", &["owner", "admin", "主人", "管理员"]),
    ("private", &["dm", "pm", "direct", "私聊"]),
    ("group", &["群", "群聊", "群组"]),
    ("channel", &["guild", "频道"]),
];

pub fn annotation_line(scope: &str) -> String {
    format!("<!-- scope: {scope} -->")
}

fn word(written: &str) -> Option<&'static str> {
    let synonym =
        SYNONYMS.iter().find(|(_, others)| others.contains(&written)).map(|(word, _)| *word);
    let is_near =
        |word: &&str| written.len() <= 12 && strsim::damerau_levenshtein(written, word) <= 2;
    synonym.or_else(|| SCOPE_WORDS.into_iter().find(is_near))
}

/// `None` if some part resembles no scope word.
pub fn suggest(value: &str) -> Option<String> {
    let spaced = value.to_lowercase().replace("master", " master ").replace("主人", " 主人 ");
    let mut items: Vec<String> = Vec::new();
    for item in spaced.split([',', '，', '、', ';', '；', '|', '/']) {
        let words =
            item.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).map(word);
        let (masters, kinds): (Vec<_>, Vec<_>) =
            words.collect::<Option<Vec<_>>>()?.into_iter().partition(|word| *word == "master");
        if masters.is_empty() {
            items.extend(kinds.into_iter().map(Into::into));
        } else if kinds.is_empty() {
            items.push("master".into());
        } else {
            items.extend(kinds.into_iter().map(|kind| format!("master-{kind}")));
        }
    }
    items.dedup();
    (!items.is_empty()).then(|| items.join(", "))
}

#[cfg(test)]
mod tests {
    use super::suggest;

    #[test]
    fn common_slips_get_the_meant_spelling() {
        for (written, meant) in [
            ("master_private", "master-private"),
            ("masterPrivate", "master-private"),
            ("mastr private", "master-private"),
            ("owner", "master"),
            ("gruop，channel", "group, channel"),
            ("group private", "group, private"),
            ("主人私聊", "master-private"),
        ] {
            assert_eq!(suggest(written).as_deref(), Some(meant));
        }
        assert_eq!((suggest("weekends"), suggest("")), (None, None));
    }
}
