//! Taking everyone's words out of Zhin's records, whose structure, times and counts stay.

use super::filler::{Apart, Filler, Vocabulary};
use crate::analysis::prices::anonymous_address;
use crate::js;
use crate::zhin::prompt::section::{RANKED_SECTIONS, WORKSPACE_LAST_SECTIONS};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use url::Url;
use xxhash_rust::xxh3::xxh3_128;

/// Their values are words of Zhin's or of a provider's, such as `toolResult`.
const KINDS: &str = "type role roles authorizationRoles kind kinds status body_status scope intent \
    presentation origin stopReason stop_reason finish_reason finishReason sdk protocol mode format \
    effort reasoning_effort thinkingLevel mediaType media_type mimeType mime_type object api \
    tool_choice omitted eventType field modality include ttl promptCacheRetention \
    prompt_cache_retention alwaysLoadedMode method responseMimeType display midConversationSystem";
/// Their values name something that other records name too. So does any key that ends in `id`.
const IDS: &str = "toolName tool_name provider platform endpoint adapter key session_key \
    sessionKey master alwaysLoadedTools chat sender digest";
/// Their own keys are names.
const MAPS: &str = "providers agents plugins services accounts profiles adapters";
/// A tool's own, in whatever shape it likes.
const DATA: &str = "arguments args details data metadata value default const enum examples";
/// Their numbers are sizes and counts, however large.
const FIGURES: &str = "usage usageMetadata subagent_usage model_calls estimated_tokens \
    context_budget compaction";
/// A key that holds one of these names a time or a size.
const MEASURES: &str =
    "time _at At _ms Ms Until created oken Window Chars udget Messages Count Version";
const API_WORDS: &str = "api chat completions responses messages models embeddings anthropic openai \
    paas coding backend-api codex zen inference go compatible-mode client accounts ai v1 v1beta v2 v3 v4";
/// A longer argument is prose, and a shorter one a choice that tells two calls apart.
const LONGEST_CHOICE: usize = 64;
/// Calls repeat nearly all their text, and a text this long is worth remembering.
const LONG_TEXT: usize = 64;
const LONGEST_MODEL: usize = 128;
const MOST_MODELS: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Structure,
    Figures,
    Data,
    /// The fields of a state, which its block repeats as text.
    State,
}

/// An id must get its stand-in wherever it stands, so all records pass through twice.
enum Pass {
    Learning(Vocabulary),
    Filling(Filler),
}

pub struct Redactor {
    pass: Pass,
    /// Lines that stay as they are.
    public: HashSet<String>,
    long_texts: HashMap<u128, String>,
}

fn is_among(list: &str, key: &str) -> bool {
    list.split(' ').any(|known| known == key)
}

fn is_id(key: &str) -> bool {
    is_among(IDS, key) || key == "id" || ["Id", "Ids", "_id"].iter().any(|end| key.ends_with(end))
}

fn is_measure(key: &str) -> bool {
    MEASURES.split(' ').any(|part| key.contains(part))
}

/// Such as a digest, under a key that we do not know.
fn looks_like_an_id(text: &str) -> bool {
    (8..=128).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && text.contains(|c: char| c.is_ascii_digit())
}

/// As the keys and kinds of a format are spelt, and no id or sentence is.
fn is_keyword(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-./$".contains(c);
    word.len() <= 40
        && word.chars().all(is_allowed)
        && word.matches(|c: char| c.is_ascii_digit()).count() <= 2
}

impl Redactor {
    pub fn learning() -> Self {
        Self {
            pass: Pass::Learning(Vocabulary::default()),
            public: HashSet::new(),
            long_texts: HashMap::new(),
        }
    }

    pub fn sparing(public: HashSet<String>) -> Self {
        Self { public, ..Self::learning() }
    }

    pub fn start_filling(&mut self) {
        if let Pass::Learning(vocabulary) = &mut self.pass {
            self.pass = Pass::Filling(Filler::new(std::mem::take(vocabulary)));
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        let filler = match &mut self.pass {
            Pass::Filling(filler) => filler,
            Pass::Learning(vocabulary) => {
                vocabulary.add_names_in(text);
                return String::new();
            }
        };
        let mut fill = || {
            let line = |line: &str| {
                if self.public.contains(line) {
                    line.into()
                } else {
                    filler.fill(line, Apart::Names)
                }
            };
            Vec::from_iter(text.split('\n').map(line)).join("\n")
        };
        if text.len() < LONG_TEXT {
            return fill();
        }
        self.long_texts.entry(xxh3_128(text.as_bytes())).or_insert_with(fill).clone()
    }

    fn learn(&mut self, id: &str) {
        if let Pass::Learning(vocabulary) = &mut self.pass {
            vocabulary.add_names(id);
        }
    }

    pub fn id(&mut self, id: &str) -> String {
        self.learn(id);
        self.choice(id)
    }

    /// An id that Zhin also writes into a text, where it must read the same.
    fn name(&mut self, name: &str) -> String {
        self.learn(name);
        self.text(name)
    }

    fn choice(&mut self, text: &str) -> String {
        let Pass::Filling(filler) = &mut self.pass else { return String::new() };
        filler.fill(text, Apart::Every)
    }

    pub fn model(&mut self, id: &str) -> String {
        if id.len() > LONGEST_MODEL {
            return self.text(id);
        }
        if let Pass::Learning(vocabulary) = &mut self.pass
            && vocabulary.models.len() < MOST_MODELS
        {
            vocabulary.models.insert(id.into());
        }
        id.into()
    }

    /// JSON, a stream of events that hold some, or else any text.
    pub fn json(&mut self, text: &str) -> String {
        if let Ok(value) = js::parse(text) {
            return js::stringify(&self.value(&value));
        }
        let line = |line: &str| match line.trim_end().split_once(':') {
            Some(("data", " [DONE]" | "[DONE]")) => line.into(),
            Some(("data", event)) if js::parse(event).is_ok() => {
                format!("data: {}", self.json(event))
            }
            Some(("event", name)) if is_keyword(name.trim()) => line.into(),
            _ => self.text(line),
        };
        Vec::from_iter(text.split('\n').map(line)).join("\n")
    }

    pub fn value(&mut self, value: &Value) -> Value {
        self.value_under("", value, Zone::Structure)
    }

    fn value_under(&mut self, key: &str, value: &Value, zone: Zone) -> Value {
        match value {
            Value::Object(map) => {
                map.iter().map(|(name, item)| self.entry(key, name, item, zone)).collect()
            }
            Value::Array(list) => {
                list.iter().map(|item| self.value_under(key, item, zone)).collect()
            }
            Value::String(text) => self.string(key, text, zone).into(),
            Value::Number(number) => {
                let digits = number.to_string();
                if zone == Zone::State {
                    return js::parse(&self.name(&digits)).unwrap_or(0.into());
                }
                let is_measure = zone == Zone::Figures || is_measure(key);
                let may_be_anyones = is_id(key)
                    || (number.as_f64().is_some_and(|n| n.abs() >= 10_000.0) && !is_measure);
                if zone != Zone::Data && !may_be_anyones {
                    return value.clone();
                }
                js::parse(&self.choice(&digits)).unwrap_or(0.into())
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    /// `above` is the key of the object that holds the entry.
    fn entry(&mut self, above: &str, name: &str, item: &Value, zone: Zone) -> (String, Value) {
        if zone == Zone::State {
            return (self.name(name), self.value_under(name, item, zone));
        }
        if zone == Zone::Data {
            let is_of_replies = is_among("messages segments type text data alt name content", name);
            let kept = if is_of_replies { name.into() } else { self.choice(name) };
            return (kept, self.value_under(name, item, zone));
        }
        let own_name = match above {
            "models"
                if name != "id"
                    && item.is_object()
                    && !is_among("compat providerOptions contextCache", name) =>
            {
                Some(self.model(name))
            }
            "properties" | "$defs" | "definitions" => Some(self.choice(name)),
            _ if is_among(MAPS, above) => Some(self.id(name)),
            _ if !is_keyword(name) => Some(self.choice(name)),
            _ => None,
        };
        if let Some(own_name) = own_name {
            return (own_name, self.value_under("", item, zone));
        }
        let is_arguments = (name == "input" && item.is_object())
            || (above, name) == ("functionResponse", "response");
        // A tool's result in plain text is a `value` too.
        let is_data = is_among(DATA, name) && !item.is_string();
        let inner = match (above, name, item) {
            (_, "arguments", Value::String(json)) => {
                let parsed = js::parse(json)
                    .map(|value| js::stringify(&self.value_under("", &value, Zone::Data)));
                return (name.into(), parsed.unwrap_or_else(|_| self.text(json)).into());
            }
            ("driver", "id", Value::String(driver)) if is_keyword(driver) => {
                return (name.into(), item.clone());
            }
            ("models", "id", Value::String(model)) => {
                return (name.into(), self.model(model).into());
            }
            (_, "historyTokens", _) => return (name.into(), item.clone()),
            ("state", "fields", _) => Zone::State,
            _ if is_arguments || is_data => Zone::Data,
            _ if is_among(FIGURES, name) => Zone::Figures,
            _ => zone,
        };
        (name.into(), self.value_under(name, item, inner))
    }

    fn string(&mut self, key: &str, text: &str, zone: Zone) -> String {
        let mut sections = RANKED_SECTIONS.iter().chain(&WORKSPACE_LAST_SECTIONS);
        match key {
            _ if zone == Zone::State => self.name(text),
            "type" if is_among("text image audio video file at reply face", text) => text.into(),
            _ if zone == Zone::Data && text.len() <= LONGEST_CHOICE && key != "text" => {
                self.choice(text)
            }
            _ if zone == Zone::Data => self.text(text),
            "model" | "models" | "modelVersion" => self.model(text),
            "baseUrl" | "host" => address(text),
            "input" if is_among("text image audio video file", text) => text.into(),
            _ if is_measure(key) && text.parse::<u32>().is_ok() => text.into(),
            "required" | "$ref" => self.choice(text),
            "id" if sections.any(|section| section.id == text) => text.into(),
            "name" if is_among("json zhin_outbound", text) => text.into(),
            _ if is_among(KINDS, key) && is_keyword(text) => text.into(),
            "name" if !text.contains(' ') => self.name(text),
            _ if is_id(key) && !text.contains(' ') => self.id(text),
            _ if looks_like_an_id(text) => self.name(text),
            _ => self.text(text),
        }
    }
}

/// With only as much as tells its price.
pub fn address(text: &str) -> String {
    let Some(mut url) = crate::source::ports::web_address(text) else { return String::new() };
    url.set_path(&api_path(url.path()));
    let anonymous: Url = anonymous_address(&url);
    anonymous.as_str().trim_end_matches('/').into()
}

/// With only the words that tell which API it is.
pub fn api_path(path: &str) -> String {
    let path = path.split('?').next().unwrap_or_default();
    let (base, model) = path.split_at(path.find("/models/").unwrap_or(path.len()));
    let part = |part| if is_among(API_WORDS, part) || str::is_empty(part) { part } else { "x" };
    Vec::from_iter(base.split('/').map(part)).join("/") + model
}
