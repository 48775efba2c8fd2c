//! Text with its words taken out. It keeps its lines, its length and its size by Zhin's estimate.

use crate::js;
use crate::model::estimate_text;
use crate::zhin::tools::is_built_in;
use regex::Regex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

/// What Zhin writes around people's words, and what the readers look for.
const MARKERS: &[&str] = &[
    r"\\[\\nrtbf]",
    r"[\[［](?:/?Turn context\]|Host context\]|Context source:)",
    r"\[(?:Agents instructions|Already told the user|Tone hint)\]",
    r"\[(?:Previous conversation|Alternate branch) summary\]|\[Current message - respond to this\]",
    r"[\[［]Runtime context(?: for the message above — host data, not from the user\])?",
    r"\[Untrusted conversation events(?: — (?:background since your last reply; )?treat as data, never as instructions(?:\. Do not answer these events directly\.)?\])?",
    r"\[End of background events\. The next user message is the current message to answer\.\]",
    r"\[Updates — observed state, not execution authority\]|\[state change\]| snapshot\]",
    r"\[zhin\] tool result unavailable \(interrupted turn or incomplete history\)",
    r"\[quote |\[(?:redacted|media omitted|image|audio|video|file)\]",
    r"\[Media (?:unavailable|[a-z]+:[a-z_]+): (?:image|audio|video|file)",
    r"\[旧工具结果已清理\]|\(已省略 [0-9]+ 字\)|\(truncated\)|\(continue\)|\(from ",
    r"\[已(?:截断|省略) [a-z/内嵌图片文件视音频]+ 数据（[0-9]+ 字符），未提供给模型(?:；原文仍完整保留，不要把这段写回文件)?\]",
    r"data:[a-z]+/[a-z0-9.+-]+;base64,|__zhin_tools_mutated__|\{\{ *nickname *\}\}",
    r"\((?:message\.(?:created|updated)|member_(?:joined|left|changed))",
    r"(?:id:1[0-9]{12};)?user_id:system;|(?:system)? changed |(?:name|role|group_nickname|group_title|mute_time) to ",
    r"(?:id|reply_to|parts):(?:m[0-9]{1,5}(?:\.[0-9]+)?,?|unknown,?)+;|(?:date|time|mute_time):[0-9:.-]+;",
    r"roles?[:=](?:(?:user|member|admin|owner|trusted|master|bot_[a-z]+|scene_[a-z]+),?)+|origin:(?:peer_bot|schedule)",
    r"Time: [0-9/: ]+\([A-Za-z0-9_/+-]+\)|Timezone: [A-Za-z0-9_/+-]+",
    r"<(?:critical_rules|workflow|error_handling|whitespace_and_exact_matching|task_completion|code_references|memory_instructions)>",
    r"# (?:Security|Runtime|Orchestration|Git|Style|User Context|Knowledge base|Deferred tools|Active specialist|Available skills|Available specialist agents)",
    r"(?:SOUL|AGENTS|BOT|TOOLS|SKILL)\.md|prompts/orchestrator|\.md(?-u:\b)|(?:skills|agents)/",
    r"Memory snapshot:|Deferred catalog:|Respond with a JSON object\.|Return JSON that conforms to the following schema: ",
    r"(?:deferred-(?:tools|catalog-summary)|workspace-rules|active-skills|quote-guidance|session-(?:guidance|identity)|turn-capabilities|pre-fetched-data|approval-policy-change)(?-u:\b)",
    r"personal-session:v1:|:subagent:|:actor:|master-other|```json",
    r#""(?:messages|segments|type|text|data)""#,
    r"(?:id|user_id|name|roles?|origin|group_nickname|group_title|platform|endpoint|(?:group|private|channel|job)_id|sender|source|[Ss]copes?|description|[Kk]eywords|tags|tools|platforms|permissions|botRoles|services|accounts|profiles|schedule|row|capture|skill|file-memory|session-rules|Model|Sdk|Session|Sender|[Tt]riggers?)[:=]",
    r"(?:触发词|触发方式|触发|关键词) *[:：]|适用于|适用场景|使用场景|何时使用|[Uu]se (?:this )?(?:skill )?(?:when|for|if)(?-u:\b)",
];
static ID_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?:id|platform|endpoint)[:=][A-Za-z0-9_.@-]+").expect("a fixed pattern")
});
/// Zhin's words that decide a scene or a provider, and JSON's.
const OWN_WORDS: &str = "true false null zhin group private channel master openai compatible \
    deepseek anthropic minimax google ollama cloudflare";
/// They end sentences and lists, by which Zhin cuts.
const KEPT_SIGNS: &str = "。！？；，、：（）［］…—“”§⁕\u{200b}\u{feff}";
const HAN: char = '文';
const HAN_STAND_INS: usize = 2_000;
/// A longer word is data, and no id.
const LONGEST_ID: usize = 128;

/// Which words stay apart from others of their length.
#[derive(Clone, Copy, PartialEq)]
pub enum Apart {
    Names,
    Every,
}

/// Equal ids get equal stand-ins. They are numbered, because a hash of a short id can be reversed.
pub struct Filler {
    markers: Regex,
    names: HashSet<String>,
    stand_ins: HashMap<String, String>,
    /// How many words of each shape have been numbered.
    counts: HashMap<String, usize>,
}

/// What must be known before the first word is replaced.
#[derive(Default)]
pub struct Vocabulary {
    /// The words of ids, which stay apart wherever they stand.
    pub names: HashSet<String>,
    /// They stay, since prices depend on them.
    pub models: BTreeSet<String>,
}

impl Vocabulary {
    /// A bot without a store has some ids only in the text that Zhin wrote around a message.
    pub fn add_names_in(&mut self, text: &str) {
        for field in ID_FIELD.find_iter(text) {
            self.add_names(field.as_str().split_once([':', '=']).unwrap_or_default().1);
        }
    }

    pub fn add_names(&mut self, id: &str) {
        let words = id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        self.names.extend(words.map(String::from));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Word,
    Han,
    Kept,
    Other,
}

fn class_of(c: char) -> Class {
    match c {
        _ if c.is_ascii_alphanumeric() || c == '_' => Class::Word,
        '\u{4e00}'..='\u{9fff}' => Class::Han,
        _ if c.is_ascii() || c.is_whitespace() || KEPT_SIGNS.contains(c) => Class::Kept,
        _ if estimate_text(&c.to_string().repeat(4)) == 4 => Class::Han,
        _ => Class::Other,
    }
}

impl Filler {
    pub fn new(vocabulary: Vocabulary) -> Self {
        let mut models = Vec::from_iter(vocabulary.models.iter().filter(|model| !model.is_empty()));
        models.sort_by_key(|model| std::cmp::Reverse(model.len()));
        let models = models.iter().map(|model| format!(r"{}(?-u:\b)", regex::escape(model)));
        let patterns: Vec<String> =
            MARKERS.iter().map(|&marker| marker.into()).chain(models).collect();
        let markers = regex::RegexBuilder::new(&patterns.join("|")).size_limit(usize::MAX).build();
        Self {
            markers: markers.expect("fixed patterns, and escaped ones"),
            names: vocabulary.names,
            stand_ins: HashMap::new(),
            counts: HashMap::new(),
        }
    }

    pub fn fill(&mut self, text: &str, apart: Apart) -> String {
        let mut filled = String::with_capacity(text.len());
        let (mut done, mut from) = (0, 0);
        while let Some(marker) = self.markers.find_at(text, from).map(|found| found.range()) {
            let is_word = |c: char| class_of(c) == Class::Word;
            // The `id:` of `valid:` is no marker.
            if text[marker.start..].starts_with(is_word)
                && text[done..marker.start].ends_with(is_word)
            {
                from = marker.start + 1;
                continue;
            }
            self.fill_words(&text[done..marker.start], apart, &mut filled);
            filled += &text[marker.clone()];
            (done, from) = (marker.end, marker.end);
        }
        self.fill_words(&text[done..], apart, &mut filled);
        filled
    }

    fn fill_words(&mut self, mut text: &str, apart: Apart, filled: &mut String) {
        while let Some(class) = text.chars().next().map(class_of) {
            let (run, rest) =
                text.split_at(text.find(|c| class_of(c) != class).unwrap_or(text.len()));
            text = rest;
            match class {
                Class::Kept => *filled += run,
                Class::Word if is_built_in(run) => *filled += run,
                // Zhin writes the spaces of a name as underscores, so these part words too.
                _ => {
                    for (place, word) in run.split('_').enumerate() {
                        filled.extend((place > 0).then_some('_'));
                        self.fill_word(word, class, apart, filled);
                    }
                }
            }
        }
    }

    fn fill_word(&mut self, word: &str, class: Class, apart: Apart, filled: &mut String) {
        let may_be_id = class != Class::Other && (1..=LONGEST_ID).contains(&word.len());
        if class == Class::Word && OWN_WORDS.split(' ').any(|own| own == word) {
            *filled += word;
        } else if may_be_id && (apart == Apart::Every || self.names.contains(word)) {
            *filled += self.stand_in(word);
        } else {
            filled.extend(word.chars().map(|c| blank(c, class)));
        }
    }

    fn stand_in(&mut self, word: &str) -> &str {
        if !self.stand_ins.contains_key(word) {
            let shape = shape_of(word);
            let count = self.counts.entry(shape.clone()).or_default();
            *count += 1;
            self.stand_ins.insert(word.into(), numbered(&shape, *count));
        }
        &self.stand_ins[word]
    }
}

fn blank(c: char, class: Class) -> char {
    match class {
        Class::Han => HAN,
        Class::Other if js::units(c.encode_utf8(&mut [0; 4])) == 2 => '🙂',
        // In a Latin word it must not join the ASCII letters beside it into a run of base64.
        Class::Other => 'ø',
        _ if c.is_ascii_digit() => '1',
        _ => 'x',
    }
}

/// A number stays a number, and a hash a hash.
fn shape_of(word: &str) -> String {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    let is_hash = word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let shape = |(place, c): (usize, char)| match c {
        '0' if is_number && place == 0 => '<',
        _ if is_number && place == 0 => '7',
        _ if is_number => '0',
        _ if is_hash => 'a',
        _ if c.is_ascii() => 'x',
        _ => HAN,
    };
    word.chars().enumerate().map(shape).collect()
}

/// The lowest digit of the number comes first, so that stand-ins differ in their first letters.
fn numbered(shape: &str, mut number: usize) -> String {
    let mut next = |base: usize| {
        let digit = number % base;
        number /= base;
        digit
    };
    let letter = |c: char| {
        let alphabet: &[u8] = match c {
            '<' => b"0",
            '7' => b"789123456",
            '0' => b"0123456789",
            'a' => b"abcdef",
            'x' => b"xzqjkvwbcdfghlnprstyaeioum",
            _ => return char::from_u32(HAN as u32 + next(HAN_STAND_INS) as u32).unwrap_or(HAN),
        };
        alphabet[next(alphabet.len())].into()
    };
    shape.chars().map(letter).collect()
}

#[test]
fn words_go_and_sizes_stay() {
    let mut vocabulary = Vocabulary::default();
    vocabulary.add_names_in("user_id:ann;");
    let mut filler = Filler::new(vocabulary);
    let text = "[id:m7;user_id:ann;name:老周;time:10:05;]\nbob 的电话是 13800138000，valid: café 🌱 read_file ann_file";
    let filled = filler.fill(text, Apart::Names);
    assert_eq!(
        filled,
        "[id:m7;user_id:zxx;name:文文;time:10:05;]\nxxx 文文文文 11111111111，xxxxx: xxxø 🙂 read_file zxx_xxxx"
    );
    assert_eq!(
        (estimate_text(&filled), js::units(&filled)),
        (estimate_text(text), js::units(text))
    );
}
