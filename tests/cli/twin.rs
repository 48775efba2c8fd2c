//! An invented bot that lives the same eight days under any settings, so that the difference
//! between two of its bills is the true effect of a change. It shares no code with the product.

use crate::harness::{Bot, PLAIN_SCHEMA};
use serde_json::{Value, json};

/// The last four days.
pub const PERIOD: [&str; 4] = ["--since", "2026-11-05", "--until", "2026-11-09"];
pub const CONFIG: &str = "zhin.config.yml";
pub const FIRST_DAY: i64 = 1_793_491_200_000;
pub const DAY: i64 = 86_400_000;
const MINUTE: i64 = 60_000;
const FIRST_BILLED_DAY: i64 = 4;
pub const CHATS: [(&str, &str); 4] =
    [("group", "9100101"), ("group", "9100202"), ("group", "9100303"), ("private", "9100404")];
/// A million tokens of input, cached input and output.
const RATES: [(&str, [f64; 3]); 2] =
    [("small-1", [100.0, 10.0, 200.0]), ("large-1", [400.0, 20.0, 900.0])];

#[derive(Clone, Copy)]
pub struct Settings {
    /// Of the groups.
    pub budget: usize,
    pub row_limit: usize,
    pub has_menu: bool,
    /// Whether the section on deploying is kept to the master.
    pub is_scoped: bool,
    pub has_more_skills: bool,
    pub model: &'static str,
}

pub const PLAIN: Settings = Settings {
    budget: 2_000,
    row_limit: 80,
    has_menu: false,
    is_scoped: false,
    has_more_skills: false,
    model: "small-1",
};

/// The provider's habits, and the seed of the chats.
#[derive(Clone, Copy)]
pub struct World {
    pub seed: u64,
    pub ratio: f64,
    pub cache_minutes: i64,
    pub step: usize,
}

pub const WORLDS: [World; 2] = [
    World { seed: 1, ratio: 0.7, cache_minutes: 20, step: 16 },
    World { seed: 2, ratio: 1.25, cache_minutes: 180, step: 64 },
];

pub struct Twin {
    pub bot: Bot,
    /// Of [`PERIOD`].
    pub cost: f64,
}

fn quarters(text: impl Iterator<Item = char>) -> usize {
    text.map(|c| if c >= '\u{3000}' { 4 } else { 1 }).sum()
}

fn estimate(text: &str) -> usize {
    quarters(text.chars()).div_ceil(4)
}

/// No two stretches of it are alike.
fn prose(seed: u64, length: u64) -> String {
    (0..length)
        .filter_map(|n| char::from_u32(0x4e00 + ((seed * 7_919 + n * n * 31 + n) % 20_000) as u32))
        .collect()
}

impl Settings {
    fn agents(&self, is_as_sent: bool) -> String {
        let mut sections = vec![format!("# 守则\n\n{}", prose(1, 300))];
        if !(self.is_scoped && is_as_sent) {
            let scope = if self.is_scoped { "<!-- scope: master-private -->\n" } else { "" };
            sections.push(format!("## 部署\n{scope}\n{}", prose(2, 500)));
        }
        sections.extend(self.has_menu.then(|| format!("## 菜单\n\n{}", prose(3, 550))));
        sections.join("\n\n")
    }

    fn skills(&self) -> Vec<(String, String)> {
        let count = if self.has_more_skills { 8 } else { 1 };
        (0..count).map(|n| (format!("skill-{n}"), prose(10 + n, 18 + 20 * n.min(1)))).collect()
    }

    /// The files of a bot that runs under them.
    pub fn write(&self, bot: &Bot) {
        let Self { budget, row_limit, model, .. } = self;
        let config = [
            "database: {dialect: sqlite, filename: ./data/bot.db}",
            "ai:",
            "  providers:",
            "    p: {sdk: deepseek}",
            "  agents:",
            &format!("    zhin: {{provider: p, model: {model}}}"),
            "  context:",
            &format!("    historyTokens: {{group: {budget}, private: 2000}}"),
            &format!("  sessions: {{coldStartMaxMessages: {row_limit}}}\n"),
        ];
        bot.write(CONFIG, config.join("\n"));
        bot.write("AGENTS.md", self.agents(false) + "\n");
        _ = std::fs::remove_dir_all(bot.root().join("skills"));
        for (name, words) in self.skills() {
            bot.write(
                &format!("skills/{name}/SKILL.md"),
                format!("---\nname: {name}\ndescription: {words}\n---\n照做。\n"),
            );
        }
        let rates = RATES.map(|(model, [input, cached, output])| {
            format!("[models.{model}]\ninput = {input}\ncached = {cached}\noutput = {output}\n")
        });
        bot.write("../prices.toml", format!("version = 1\ncurrency = \"USD\"\n{}", rates.concat()));
    }

    /// With the list of its sections, as a trace has that.
    fn system(&self, kind: &str, id: &str) -> (String, Value) {
        let skills: String =
            self.skills().iter().map(|(name, words)| format!("\n- {name}: {words}")).collect();
        let sections = [
            (
                "§1b_critical_rules",
                "system",
                150,
                format!("# Rules\n{}", " - Be brief, and be right.\n".repeat(63).trim_end()),
            ),
            (
                "§1_runtime",
                "environment",
                160,
                "# Runtime\n - Timezone: UTC\n - Sdk: deepseek".into(),
            ),
            ("§11_bootstrap", "role_rules", 155, format!("## AGENTS.md\n{}", self.agents(true))),
            (
                "§11_capabilities",
                "platform",
                9,
                format!("## Available skills\nLoad one to use it.{skills}"),
            ),
            ("§0_scene", "scene", 100, format!("Scene: demo {kind} {id}")),
        ];
        let listed = sections.iter().map(|(id, kind, weight, text)| json!({"id": id, "kind": kind, "weight": weight, "tokens": estimate(text), "chars": text.chars().count()}));
        let listed = listed.collect();
        (sections.map(|(.., text)| text).join("\n\n---\n\n"), listed)
    }
}

#[derive(Default)]
struct Chat {
    /// Questions and replies, in turn.
    rows: Vec<String>,
    start: Option<usize>,
    leaf: Option<i64>,
    /// Of its first and its last turn.
    times: Option<[i64; 2]>,
}

impl Chat {
    /// Zhin's window keeps its start while that fits, and then moves to three quarters of the budget.
    fn window(&mut self, budget: usize, row_limit: usize) -> usize {
        let end = self.rows.len();
        let loaded = end.saturating_sub(row_limit);
        let cost =
            |from: usize| self.rows[from..].iter().map(|text| 4 + estimate(text)).sum::<usize>();
        let first_fit = |most: usize| {
            (loaded..=end)
                .find(|&from| (from == loaded || from % 2 == 0) && cost(from) <= most)
                .unwrap()
        };
        let start = match self.start.filter(|&start| start >= loaded) {
            Some(start) if cost(start) <= budget => start,
            Some(_) => first_fit(budget * 3 / 4),
            None => first_fit(budget),
        };
        self.start = (start < end).then_some(start);
        start
    }
}

impl World {
    /// The time, the chat, the question and the reply of each turn.
    fn script(mut self) -> Vec<(i64, usize, String, String)> {
        let mut below = |bound: u64| {
            self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (self.seed >> 33) % bound
        };
        let mut turns = Vec::new();
        for burst in 0..8 * 7 {
            let chat = below(4) as usize;
            let start = FIRST_DAY + burst / 7 * DAY + (480 + below(720) as i64) * MINUTE;
            for turn in 0..2 + below(4) as i64 {
                let [question, reply] =
                    [20, 100].map(|least| prose(below(9_999), least + below(least * 2)));
                turns.push((start + turn * 3 * MINUTE + burst * 100, chat, question, reply));
            }
        }
        turns.sort();
        turns
    }

    /// The files are those of the last day.
    pub fn live(self, on_day: impl Fn(i64) -> Settings) -> Twin {
        let bot = Bot::with("data/bot.db", "");
        let db = bot.db();
        db.execute_batch(&format!("BEGIN; {PLAIN_SCHEMA}")).unwrap();
        let mut chats = CHATS.map(|_| Chat::default());
        let mut cache: Vec<(i64, &str, String)> = Vec::new();
        let mut traces = Vec::new();
        let mut cost = 0.0;
        for (number, (time, place, question, reply)) in self.script().into_iter().enumerate() {
            let day = (time - FIRST_DAY) / DAY;
            let settings = on_day(day);
            let ((kind, id), chat, model) = (CHATS[place], &mut chats[place], settings.model);
            let start = chat
                .window(if kind == "group" { settings.budget } else { 2_000 }, settings.row_limit);
            chat.rows.push(question.clone());
            let message = |row: usize| json!({"role": (["user", "assistant"][row % 2]), "content": chat.rows[row]});
            let messages: Value = (start..chat.rows.len()).map(message).collect();
            let (system, sections) = settings.system(kind, id);

            let request = format!("{system}{messages}").trim_end_matches(']').to_owned();
            cache.retain(|(sent, ..)| time - sent <= self.cache_minutes * MINUTE);
            let common = |(.., earlier): &(i64, &str, String)| {
                quarters(
                    request
                        .chars()
                        .zip(earlier.chars())
                        .take_while(|(a, b)| a == b)
                        .map(|(a, _)| a),
                )
            };
            let shared =
                cache.iter().filter(|(_, other, _)| *other == model).map(common).max().unwrap_or(0);
            let [input, cached] = [quarters(request.chars()), shared]
                .map(|count| (count as f64 / 4.0 * self.ratio) as usize);
            let (cached, output) = (cached / self.step * self.step, estimate(&reply));
            cache.push((time, model, request));
            let rates = RATES.iter().find(|(name, _)| *name == model).unwrap().1;
            if day >= FIRST_BILLED_DAY {
                cost += [input - cached, cached, output]
                    .iter()
                    .zip(rates)
                    .map(|(&tokens, rate)| tokens as f64 * rate / 1e6)
                    .sum::<f64>();
            }

            let (key, turn_id) = (format!("demo:bot1:{kind}:{id}"), format!("turn{number:04}"));
            let usage = json!({"input": input, "cacheRead": cached, "output": output});
            for row in [
                json!({"role": "user", "content": [{"type": "text", "text": question, "presentation": "user-input"}], "cause": {"turnId": turn_id}, "timestamp": time}),
                json!({"role": "assistant", "content": [{"type": "text", "text": reply}], "model": model, "usage": usage, "timestamp": time + 50}),
            ] {
                let insert = "INSERT INTO agent_messages VALUES (NULL, ?1, ?2, ?3, ?4, '', ?5)";
                db.execute(
                    insert,
                    (
                        &key,
                        row["role"].as_str(),
                        row.to_string(),
                        chat.leaf,
                        row["timestamp"].as_i64(),
                    ),
                )
                .unwrap();
                chat.leaf = Some(db.last_insert_rowid());
            }
            chat.rows.push(reply);
            chat.times.get_or_insert([time; 2])[1] = time + 50;
            traces.push(json!({
                "version": 1, "turn_id": turn_id, "session_key": key, "started_at": time, "ended_at": time + 50,
                "origin": {"kind": "im", "platform": "demo", "scope": kind, "sceneId": id},
                "context_budget": {"sections": sections},
                "requests": [{"request_id": turn_id, "provider": "p", "model": model, "status": "completed", "started_at": time, "body_status": "recorded", "body": {"system": system, "messages": messages, "tools": []}}],
                "model_calls": [{"request_id": turn_id, "provider": "p", "model": model, "prompt_tokens": input, "cache_read_tokens": cached, "completion_tokens": output}],
            }));
        }
        for ((kind, id), chat) in CHATS.into_iter().zip(chats) {
            let [first, last] = chat.times.unwrap();
            let insert = "INSERT INTO agent_sessions VALUES (?1, ?1, 'active', ?2, ?3, ?4)";
            db.execute(insert, (format!("demo:bot1:{kind}:{id}"), chat.leaf, first, last)).unwrap();
        }
        db.execute_batch("COMMIT").unwrap();
        bot.write_lines("data/agent-traces/2026-11-08.jsonl", &traces);
        on_day(7).write(&bot);
        Twin { bot, cost }
    }
}

/// A command's arguments, with the twin's period and prices.
pub fn priced<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &PERIOD, &["--prices", "../prices.toml"]].concat()
}

#[track_caller]
pub fn assert_within_5_percent(found: &Value, truth: f64, what: &str) {
    let error = found.as_f64().unwrap_or(f64::NAN) / truth - 1.0;
    assert!(error.abs() < 0.05, "{what}: {found}, and in truth {truth}");
}
