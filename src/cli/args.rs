//! The command line. Its help is chosen by language before it is parsed.

use super::language::said;
use super::values::{self, RulesChoice};
use crate::measure::{PeriodChoice, SourceChoice};
use crate::model::{Bound, BudgetKey, Format, Scene, Switch};
use crate::rebuild::WindowStart;
use crate::reports::check::Limit;
use crate::reports::money::Rise;
use crate::reports::overview::ChatOrder;
use crate::text::tr;
use clap::{Args as Group, ColorChoice, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

#[derive(Parser)]
#[command(name = "zhin-inspect", version, args_override_self = true, max_term_width = 100)]
#[command(about = said(tr!("Shows the exact request that a Zhin bot sends to its model", "查看 Zhin 机器人发给模型的确切请求")))]
pub struct Args {
    #[arg(value_name = "DIR|TURN", help = said(tr!("A workspace, or a turn to open in the TUI", "工作区目录，或要在终端界面中打开的轮次")))]
    pub target: Option<String>,
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten, next_help_heading = said(tr!("Where", "位置")))]
    pub place: SourceFlags,
    #[command(flatten, next_help_heading = said(tr!("Which call", "选择调用")))]
    pub choice: Choice,
    #[command(flatten, next_help_heading = said(tr!("What if", "假设")))]
    pub what_if: WhatIfFlags,
    #[command(flatten, next_help_heading = said(tr!("Output", "输出")))]
    pub output: Output,
}

#[derive(Group)]
pub struct SourceFlags {
    #[arg(long, global = true, value_name = "DIR", help = said(tr!("The workspace; by default found from here upwards", "工作区；默认从当前目录向上查找")))]
    pub cwd: Option<PathBuf>,
    #[arg(long, global = true, value_name = "DIR", help = said(tr!("The trace folder", "轨迹目录")))]
    pub dir: Option<PathBuf>,
    #[arg(long, global = true, value_name = "FILE|DIR", help = said(tr!("Captured requests: JSON Lines, plain or gzipped", "抓包记录：JSON Lines 格式，可以是 gzip 压缩的")))]
    pub captures: Option<PathBuf>,
    #[arg(long, global = true, value_name = "FILE|URL", help = said(tr!("The store: a SQLite file, postgres://… or mysql://…", "数据库：SQLite 文件、postgres://… 或 mysql://…")))]
    pub db: Option<String>,
    #[arg(long, global = true, value_name = "NAME", help = said(tr!("Read .env.NAME over .env, in place of .env.development", "用 .env.NAME 代替 .env.development 覆盖 .env")))]
    pub environment: Option<String>,
    #[arg(long, global = true, value_name = "FILE", help = said(tr!("Your own prices, over the built-in table", "你自己的价格表，优先于内置价格")))]
    pub prices: Option<PathBuf>,
    #[arg(long, global = true, value_name = "FILE", help = said(tr!("Read an export in place of a bot; - is standard input", "读取导出文件而不是机器人；- 表示标准输入")))]
    pub from: Option<PathBuf>,
}

/// The flags that pick a session and a call.
#[derive(Group)]
pub struct Choice {
    #[arg(short, long, global = true, value_name = "KEY", help = said(tr!("A key, a session id, or part of a key or name; by default the latest", "会话的键、id，或键与名称的一部分；默认为最新的会话")))]
    pub session: Option<String>,
    #[arg(long, global = true, value_name = "N", help = said(tr!("The model call of the turn, from 1", "本轮的第几次模型调用，从 1 起")))]
    pub call: Option<usize>,
    #[arg(long, global = true, value_name = "N", help = said(tr!("The attempt at a captured call, from 1; by default the last", "抓包调用的第几次尝试，从 1 起；默认为最后一次")))]
    pub attempt: Option<usize>,
    #[arg(long, global = true, value_parser = values::sources(), help = said(tr!("auto is recorded, unless there is none or a what-if flag is given", "auto 表示实录；没有实录或给出假设选项时改为重建")))]
    pub source: Option<SourceChoice>,
    #[arg(long, global = true, value_name = "ZONE", help = said(tr!("The bot's time zone; for usage, the zone that groups days", "机器人的时区；对 usage 而言是划分日期的时区")))]
    pub tz: Option<String>,
}

#[derive(Default, PartialEq, Group)]
pub struct WhatIfFlags {
    #[arg(long, global = true, ignore_case = true, value_name = "RELEASE", value_parser = values::releases(), help = said(tr!("Whose rules to apply; auto goes by the evidence", "使用哪个 Zhin 版本的规则；auto 表示根据线索判断")))]
    pub rules: Option<RulesChoice>,
    #[arg(long, global = true, ignore_case = true, value_parser = values::scenes(), help = said(tr!("Another scene", "换一个场景")))]
    pub scene: Option<Scene>,
    #[arg(long, global = true, value_name = "[SCENE=]8k", value_delimiter = ',', value_parser = values::budget, help = said(tr!("The history budget in tokens, for all scenes or one; 0 is no limit", "历史预算（tokens），可针对全部或某个场景；0 表示不限")))]
    pub budget: Vec<(Option<BudgetKey>, Bound)>,
    #[arg(long, global = true, value_name = "N", help = said(tr!("The most history messages; 0 is no limit", "历史消息条数上限；0 表示不限")))]
    pub max_messages: Option<usize>,
    #[arg(long, global = true, value_name = "recorded|replay|cold|ROW", value_parser = values::window, help = said(tr!("The window's remembered start", "窗口记忆的起点")))]
    pub window: Option<WindowStart>,
    #[arg(long, global = true, value_name = "RULES", value_delimiter = ',', value_parser = values::switches(), help = said(tr!("Turn rules off", "关闭规则")))]
    pub without: Vec<Switch>,
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true, help = said(tr!("The next message", "下一条消息")))]
    pub draft: Option<String>,
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "draft", help = said(tr!("The unsaved turn, as a JSON list of Zhin messages", "尚未保存的一轮，格式为 Zhin 消息的 JSON 列表")))]
    pub draft_file: Option<PathBuf>,
    #[arg(long, global = true, value_name = "FORMAT", value_parser = values::provider, help = said(tr!(
        "The provider: openai-compatible, deepseek, openai-chat, openai-responses, anthropic, minimax or google",
        "提供商：openai-compatible、deepseek、openai-chat、openai-responses、anthropic、minimax 或 google")))]
    pub provider: Option<Format>,
    #[arg(long, global = true, value_name = "ID", help = said(tr!("Another model, at its price", "换一个模型，按其价格计算")))]
    pub model: Option<String>,
}

#[derive(Clone, Group)]
pub struct Output {
    #[arg(long, global = true, value_name = "zhin|o200k|cl100k|FILE", help = said(tr!("Count with Zhin's estimate (default), one of OpenAI's, or a tokenizer.json", "计数方式：Zhin 的估算（默认）、OpenAI 的分词器，或一个 tokenizer.json")))]
    pub tokenizer: Option<String>,
    #[arg(long, global = true, help = said(tr!("Print JSON", "输出 JSON")))]
    pub json: bool,
    #[arg(long, global = true, help = said(tr!("Leave the text of requests and chats out of the JSON", "在 JSON 中略去请求和聊天的文本")))]
    pub no_text: bool,
    #[arg(long, global = true, value_name = "N", help = said(tr!("Keep at most N items of each list in the JSON", "JSON 中每个列表最多保留 N 项")))]
    pub limit: Option<usize>,
    #[arg(long, global = true, help = said(tr!("Replace all text, names and ids with placeholders", "用占位符替换所有文本、名称和 id")))]
    pub redact: bool,
    #[arg(long, global = true, value_name = "WHEN", help = said(tr!("When to use colour", "何时使用颜色")))]
    pub color: Option<ColorChoice>,
    #[arg(long, global = true, value_name = "NAME|FILE", help = said(tr!("dark, light, colorblind, colorblind-light, mono, or your own file", "dark、light、colorblind、colorblind-light、mono，或你自己的主题文件")))]
    pub theme: Option<String>,
    #[arg(long, global = true, value_name = "WIDTH", env = "ZHIN_INSPECT_AMBIGUOUS_WIDTH", hide_env = true, help = said(tr!("How your terminal draws “ ” · … and boxes; by default it is asked", "终端把 “ ” · … 和制表符画成窄字符还是宽字符；默认自动探测")))]
    pub ambiguous_width: Option<AmbiguousWidth>,
    #[arg(long, global = true, value_parser = ["en", "zh"], help = said(tr!("The language; by default the locale's", "界面语言；默认跟随系统区域设置")))]
    pub lang: Option<String>,
}

fn turn_help() -> String {
    said(tr!(
        "A turn id or its start, row:ID, last (default) or next",
        "轮次 id 或其开头、row:ID、last（默认）或 next"
    ))
}

#[derive(Subcommand, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(CommandName),
    derive(strum::EnumString),
    strum(serialize_all = "lowercase")
)]
pub enum Command {
    #[command(about = said(tr!("Open the TUI on a temporary copy of an invented bot", "在一个虚构机器人的临时副本上打开终端界面")))]
    Demo {
        #[arg(long, help = said(tr!("Use the sample that has every mistake that check finds", "使用包含 check 能发现的各种错误的示例")))]
        faulty: bool,
    },
    #[command(about = said(tr!("Rank the chats by cost, against the period before", "按花费排列各个聊天，并与上一时段比较")))]
    Overview {
        #[command(flatten)]
        period: PeriodFlags,
        #[arg(long, default_value = "cost", value_parser = values::chat_orders(), help = said(tr!("The order of the chats", "聊天的排序方式")))]
        sort: ChatOrder,
        #[arg(long, default_value = "text", help = said(tr!("markdown is a short digest for a chat or a mail", "markdown 是可发到聊天或邮件的简报")))]
        format: ReportFormat,
        #[command(flatten)]
        limits: LimitFlags,
    },
    #[command(about = said(tr!("Price your edits by running last week's turns again under them", "把上周的轮次在你的改动下重放一遍，得出改动的花费")))]
    Plan(PlanFlags),
    #[command(about = said(tr!("Find where a phrase was said, and whether a turn's model saw it", "查找一句话出现在哪里，以及某一轮的模型是否看到了它")))]
    Find {
        #[arg(required = true, help = said(tr!("All must be in one message; letter case and width do not matter", "须出现在同一条消息中；不区分大小写和全半角")))]
        words: Vec<String>,
        #[arg(long, help = turn_help())]
        turn: Option<String>,
    },
    #[command(about = said(tr!("List the sessions", "列出会话")))]
    Sessions,
    #[command(about = said(tr!("Print one request", "输出一个请求")))]
    Show {
        #[arg(help = turn_help())]
        turn: Option<String>,
        #[arg(long, default_value = "text", help = said(tr!("wire is the exact HTTP body; html is one self-contained page", "wire 是确切的 HTTP 请求体；html 是单个独立网页")))]
        format: ShowFormat,
        #[arg(long, help = said(tr!("Print only the text that is sent", "只输出实际发送的文本")))]
        no_marks: bool,
        #[arg(long, help = said(tr!("Show where each token ends; needs --tokenizer", "显示每个 token 的边界；需要 --tokenizer")))]
        boundaries: bool,
    },
    #[command(about = said(tr!("Say why a turn is large; with a period, what to change first in the whole bot", "说明一轮为什么这么大；给出时间段时，说明整个机器人最该先改什么")))]
    Why {
        #[command(flatten)]
        period: PeriodFlags,
        #[arg(help = turn_help())]
        turn: Option<String>,
        #[arg(long, default_value = "text", help = said(tr!("markdown is a turn's short report for an issue; patch is a period's fixes, for git apply", "markdown 是可贴到 issue 的单轮简报；patch 是一段时间的修复补丁，可用于 git apply")))]
        format: WhyFormat,
    },
    #[command(about = said(tr!("Compare a call with the one before: the first change and its cause", "与上一次调用比较：第一个变化及其原因")))]
    Diff {
        #[arg(help = turn_help())]
        turn: Option<String>,
        #[arg(long, value_name = "TURN", help = said(tr!("Compare with this turn instead", "改为与这一轮比较")))]
        against: Option<String>,
        #[arg(long, value_name = "N", help = said(tr!("Compare with this call instead", "改为与这一次调用比较")))]
        against_call: Option<usize>,
    },
    #[command(about = said(tr!("Plot every call of a session", "画出会话中的每一次调用")))]
    Timeline {
        #[arg(help = turn_help())]
        turn: Option<String>,
    },
    #[command(about = said(tr!("Run a session's turns under other settings", "在其他设置下重放会话的各轮")))]
    Replay {
        #[arg(long, help = said(tr!("Every chat, by scene, with a recommended budget", "按场景重放所有聊天，并推荐预算")))]
        all: bool,
        #[command(flatten)]
        period: PeriodFlags,
    },
    #[command(about = said(tr!("Show every section against every scene", "列出每个章节在每个场景中的去向")))]
    Scope(ScopeFlags),
    #[command(about = said(tr!("Find scope mistakes and check token limits", "查找作用域错误并检查 token 限额")))]
    Check(CheckFlags),
    #[command(about = said(tr!("Report token usage, as zhin usage report does", "统计 token 用量，与 zhin usage report 一致")))]
    Usage(UsageFlags),
    #[command(about = said(tr!("Check every recorded request against the rebuilt one", "逐一核对实录请求与重建结果")))]
    Verify,
    #[command(about = said(tr!("Record what the bot really sends, through a proxy on this machine", "通过本机代理录下机器人真正发出的请求")))]
    Tap(TapFlags),
    #[command(about = said(tr!("Pack a turn, some chats or a period into a zip that --from opens anywhere", "把一轮、若干会话或一段时间打包成 zip，可在任何地方用 --from 打开")))]
    Export(ExportFlags),
    #[command(about = said(tr!("Print a shell's completion script", "输出 shell 补全脚本")))]
    Completions { shell: clap_complete::Shell },
    #[command(about = said(tr!("Print the man page", "输出 man 手册页")))]
    Man,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum AmbiguousWidth {
    Auto,
    Narrow,
    Wide,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ShowFormat {
    Text,
    Json,
    Wire,
    Html,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum WhyFormat {
    Text,
    Json,
    Markdown,
    Patch,
}

#[derive(Group)]
pub struct PlanFlags {
    #[command(flatten)]
    pub period: PeriodFlags,
    #[arg(long, value_name = "GIT-REV|DIR", help = said(tr!("The files before your edits; by default HEAD", "改动之前的文件；默认为 HEAD")))]
    pub against: Option<String>,
    #[arg(long, value_name = "FILE", conflicts_with_all = ["days", "since", "until"], help = said(tr!("Take the turns from what check --write-baseline saved", "从 check --write-baseline 保存的文件中读取轮次")))]
    pub baseline: Option<PathBuf>,
    #[arg(long, value_name = "10%|AMOUNT", value_parser = values::rise, help = said(tr!("Fail if the cost would rise by more than a share, or an amount a month", "花费涨幅超过该比例或每月金额时失败")))]
    pub max_rise: Option<Rise>,
    #[arg(long, default_value = "text", help = said(tr!("markdown is the table for a pull request", "markdown 是可贴到拉取请求的表格")))]
    pub format: ReportFormat,
}

#[derive(Group)]
pub struct LimitFlags {
    #[arg(long, value_name = "AMOUNT", value_parser = values::amount, help = said(tr!("Fail if the period cost more", "这段时间的花费超过该金额时失败")))]
    pub max_cost: Option<f64>,
    #[arg(long, value_name = "10%|AMOUNT", value_parser = values::rise, help = said(tr!("Fail if the cost rose by more than a share, or an amount a month", "花费涨幅超过该比例或每月金额时失败")))]
    pub max_rise: Option<Rise>,
    #[arg(long, value_name = "N", help = said(tr!("Fail if a turn made more calls", "某一轮的调用次数超过该值时失败")))]
    pub max_turn_calls: Option<usize>,
    #[arg(long, value_name = "50k", value_parser = values::tokens, help = said(tr!("Fail if a call had more input tokens", "某次调用的输入 tokens 超过该值时失败")))]
    pub max_call_tokens: Option<usize>,
}

#[derive(Group)]
pub struct ScopeFlags {
    #[arg(long, value_name = "GIT-REV", help = said(tr!("Show what each scene gains and loses since a revision", "显示自某个 git 版本以来各场景的增减")))]
    pub against: Option<String>,
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = values::scenes(), conflicts_with = "against", help = said(tr!("Show two scenes side by side", "并排显示两个场景")))]
    pub compare: Vec<Scene>,
    #[arg(long, default_value = "text", requires_if("markdown", "against"), help = said(tr!("markdown is the table for a pull request", "markdown 是可贴到拉取请求的表格")))]
    pub format: ReportFormat,
    #[arg(long, value_name = "FILE", requires = "against", help = said(tr!("Take the sizes of Zhin's own parts from this file", "从该文件读取 Zhin 内置部分的大小")))]
    pub baseline: Option<PathBuf>,
}

#[derive(Group)]
pub struct CheckFlags {
    #[arg(long, help = said(tr!("Fail on warnings too", "有警告也视为失败")))]
    pub strict: bool,
    #[arg(long, value_name = "GIT-REV", help = said(tr!("Fail if text reaches a scene that its scope kept it from at this revision", "若某段内容发送到了在该版本中被作用域排除的场景，则失败")))]
    pub against: Option<String>,
    #[arg(long, default_value = "text", help = said(tr!("github annotates a pull request; sarif is for code scanning", "github 会在拉取请求中标注；sarif 用于代码扫描")))]
    pub format: CheckFormat,
    #[arg(long, value_name = "[SCENE=]N", value_delimiter = ',', value_parser = values::limit, help = said(tr!("Limit the tokens of the bootstrap files", "限制引导文件的 token 数")))]
    pub max_bootstrap: Vec<Limit>,
    #[arg(long, value_name = "[SCENE=]N", value_delimiter = ',', value_parser = values::limit, help = said(tr!("Limit the tokens of the system prompt, tools and output schema", "限制系统提示词、工具和输出格式的 token 数")))]
    pub max_fixed: Vec<Limit>,
    #[arg(long, value_name = "FILE", help = said(tr!("Take the sizes of Zhin's own parts from this file", "从该文件读取 Zhin 内置部分的大小")))]
    pub baseline: Option<PathBuf>,
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", help = said(tr!("Save those sizes, and the last week as numbers for plan", "保存这些大小，以及供 plan 使用的上周数字")))]
    pub write_baseline: Option<PathBuf>,
}

#[derive(Group)]
pub struct ExportFlags {
    #[arg(help = said(tr!("A turn id or its start, row:ID or last; with no turn and no period, all on record", "轮次 id 或其开头、row:ID 或 last；不指定轮次和时间段时导出全部记录")))]
    pub turn: Option<String>,
    #[command(flatten)]
    pub period: PeriodFlags,
    #[arg(short, long, value_name = "FILE", help = said(tr!("The zip to write; - is standard output", "要写入的 zip 文件；- 表示标准输出")))]
    pub output: PathBuf,
}

#[derive(Group)]
pub struct TapFlags {
    #[arg(long, value_name = "URL|PROVIDER", help = said(tr!("Where to forward to; by default the bot's provider", "转发目标；默认为机器人的提供商")))]
    pub upstream: Option<String>,
    #[arg(long, value_name = "[HOST:]PORT", help = said(tr!("Where to listen; by default the provider's own port, from 127.0.0.1:18790 up", "监听地址；默认为该提供商专用的端口，从 127.0.0.1:18790 起")))]
    pub listen: Option<String>,
    #[arg(long, value_name = "N",  value_parser = clap::value_parser!(u16).range(1..), help = said(tr!("Delete captures after so many days; by default as last time, or 14", "抓包记录保留的天数；默认沿用上次的值，否则为 14")))]
    pub keep_days: Option<u16>,
    #[arg(long, value_name = "MIB",  value_parser = clap::value_parser!(u32).range(1..=30_000), help = said(tr!("Delete the oldest captures above this size; by default as last time, or 1024", "超过这个大小时删除最早的抓包记录；默认沿用上次的值，否则为 1024")))]
    pub max_size: Option<u32>,
}

#[derive(Group)]
pub struct UsageFlags {
    /// Lets `zhin usage report` be pasted whole.
    #[arg(hide = true, value_parser = ["report"])]
    pub report: Option<String>,
    #[command(flatten)]
    pub period: PeriodFlags,
}

#[derive(clap::Args, Clone, Default, PartialEq, Eq)]
pub struct PeriodFlags {
    #[arg(long, value_name = "N", allow_hyphen_values = true, help = said(tr!("Today and the days before it; by default 7, and 1 for usage", "包含今天在内的天数；默认为 7，usage 默认为 1")))]
    pub days: Option<String>,
    #[arg(long, value_name = "TIME", help = said(tr!("From a date, a time, or 2h ago", "起始：日期、时间，或 2h 这样的相对时间")))]
    pub since: Option<String>,
    #[arg(long, value_name = "TIME", help = said(tr!("Up to such a time", "截止时间，格式同上")))]
    pub until: Option<String>,
}

impl PeriodFlags {
    /// `None` if none of them was given.
    pub fn choice(self) -> Option<PeriodChoice> {
        let Self { days, since, until } = self;
        Some(PeriodChoice { days, since, until })
            .filter(|choice| *choice != PeriodChoice::default())
    }

    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }
}
