//! Costs and their changes, in words.

use crate::analysis::prices::{Pricing, RatesUsed, TABLE};
use crate::measure::{Difference, PartChange, Tally};
use crate::model::{Area, Basis, BudgetKey, Cost, Currency};
use crate::render::doc::{Doc, Line, Span, Tone, line, lines, span};
use crate::render::table::{Column, Table};
use crate::render::{Presenter, RenderContext};
use crate::text::{Text, counted, percent, shown, text, tr};

pub fn source(pricing: &Pricing) -> Text {
    match &pricing.file {
        None => tr!(
            "List prices of {table}; --prices gives your own",
            "价格取自 {table} 的官方标价；可用 --prices 指定自己的价格",
            table = Text::own(TABLE)
        ),
        Some(path) if pricing.uses_table() => tr!(
            "Prices from {path}, else from {table}",
            "价格取自 {path}，其余取自 {table}",
            path = path,
            table = Text::own(TABLE)
        ),
        Some(path) => tr!("Prices from {path}", "价格取自 {path}", path = path),
    }
}

/// What a reader must know of costs that are no plain list prices.
pub fn basis_remarks(cost: Cost) -> impl Iterator<Item = Text> {
    cost.bases().filter_map(remark_on)
}

fn remark_on(basis: Basis) -> Option<Text> {
    let remark = match basis {
        Basis::Reported => {
            tr!("Where a reply told its cost, that is used.", "回复中给出了花费的，以它为准。")
        }
        Basis::Guess => tr!(
            "Costs at a host that the price table lacks are a guess: what the model's maker charges. --prices gives your own.",
            "价格表中没有的主机，其花费只是猜测：按模型厂商的标价计算。可用 --prices 指定自己的价格。"
        ),
        Basis::Local => tr!(
            "Calls to your own models are not charged by the token.",
            "调用自己部署的模型不按 token 计费。"
        ),
        Basis::Plan => tr!(
            "Calls under a subscription are not charged by the token; they use up its quota.",
            "订阅套餐内的调用不按 token 计费，只消耗套餐额度。"
        ),
        Basis::File | Basis::List | Basis::Unpriced => return None,
    };
    Some(remark)
}

pub fn basis_notes(cost: Cost) -> Doc {
    basis_remarks(cost).map(|remark| line(Tone::Note, remark)).collect()
}

fn basis_label(basis: Basis) -> Text {
    match basis {
        Basis::Reported => tr!("reported", "提供商报告"),
        Basis::File => tr!("your file", "价格文件"),
        Basis::List => tr!("list price", "官方标价"),
        Basis::Guess => tr!("a guess", "猜测"),
        Basis::Local => tr!("own model", "自己部署"),
        Basis::Plan => tr!("subscription", "订阅套餐"),
        Basis::Unpriced => tr!("unpriced", "未定价"),
    }
}

/// A line for each set of rates that was used.
pub fn rates(quotes: &[(RatesUsed, usize)], pricing: &Pricing, context: RenderContext) -> Doc {
    if quotes.is_empty() {
        return Doc::new();
    }
    let header = [
        tr!(
            "{code} a million",
            "每百万 tokens（{code}）",
            code = Text::own(pricing.currency.code().to_owned())
        ),
        tr!("host", "主机"),
        tr!("basis", "依据"),
        tr!("calls", "调用"),
        tr!("input", "输入"),
        tr!("cached", "缓存"),
        tr!("written", "写缓存"),
        tr!("output", "输出"),
    ];
    let columns =
        [[Column::Flexible, Column::Flexible, Column::Left].as_slice(), &[Column::Right; 5]]
            .concat();
    let mut table = Table::new(&columns, header);
    for (quote, calls) in quotes {
        let mut cells = vec![
            span(Tone::Strong, shown(&quote.model)),
            span(Tone::Dim, quote.host.as_ref().map_or(text!("?"), shown)),
            span(Tone::Dim, basis_label(quote.basis)),
            span(Tone::Plain, shown(calls)),
        ];
        let figures = quote
            .rates
            .iter()
            .flat_map(|rates| [rates.input, rates.cached, rates.cache_write, rates.output]);
        cells.extend(figures.map(|rate| span(Tone::Plain, Text::own(rate.to_string()))));
        table.row(cells, None);
    }
    [Line::default()].into_iter().chain(table.lines(context)).collect()
}

/// The lines that would price these models. Their numbers are left out, so that none is pasted as 0.
pub fn unpriced(models: &[String], pricing: &Pricing, presenter: &Presenter) -> Doc {
    if models.is_empty() {
        return Doc::new();
    }
    let mut toml = if pricing.file.is_some() {
        String::new()
    } else {
        "version = 1\ncurrency = \"USD\"\n".into()
    };
    for model in models {
        toml += &format!(
            "[models.{}]\ninput = …\ncached = …\noutput = …\n",
            crate::js::stringify(&presenter.data(model).into())
        );
    }
    let advice = tr!(
        "Unpriced: {models}. Put the prices of a million tokens in the file for --prices:",
        "未定价：{models}。请把每百万 tokens 的价格写入 --prices 指定的文件：",
        models = Text::join(models, ", ")
    );
    let snippet = lines(Tone::JsonString, toml.trim_end()).into_iter().map(|line| line.indent(4));
    [line(Tone::Warn, advice)].into_iter().chain(snippet).collect()
}

/// What our own count of tokens would cost.
pub fn estimate(cost: Cost, pricing: &Pricing) -> Text {
    let sign = if cost.amount() >= Some(Currency::LEAST_SHOWN) { "~" } else { "" };
    text!("{sign}{cost}", sign = Text::own(sign), cost = pricing.currency.spell(cost))
}

pub fn growth(before: f64, now: f64) -> Span {
    if before <= 0.0 {
        return span(Tone::Dim, if now > 0.0 { tr!("new", "新增") } else { Text::default() });
    }
    if now >= before * 10.0 {
        return span(Tone::Warn, Text::own(format!("×{:.0}", now / before)));
    }
    let share = 100.0 * (now / before - 1.0);
    let tone = match share {
        20.0.. => Tone::Warn,
        ..-20.0 => Tone::Good,
        _ => Tone::Dim,
    };
    span(tone, Text::own(format!("{share:+.0}%")))
}

/// In cost if both have one, else in input tokens.
pub fn growth_of(before: &Tally, now: &Tally) -> Span {
    match before.cost.amount().zip(now.cost.amount()) {
        Some((before, now)) => growth(before, now),
        None => growth(before.input as f64, now.input as f64),
    }
}

/// Its cost is left out where there is no pricing.
pub fn tally_line(tally: &Tally, pricing: Option<&Pricing>) -> Line {
    let calls = tr!("{calls}", "{calls} 次调用", calls = counted(tally.calls, "call", "calls"));
    if tally.uncounted == tally.calls {
        return line(Tone::Plain, calls);
    }
    let sign = Text::own(if tally.uncounted > 0 { "≥" } else { "" });
    let tokens = tr!(
        "{calls} · {sign}{n} tokens in, reported",
        "{calls} · 上报输入 {sign}{n} tokens",
        calls = calls,
        sign = sign,
        n = tally.input
    );
    let cost = pricing.map(|pricing| text!(" · {cost}", cost = pricing.currency.spell(tally.cost)));
    line(Tone::Plain, tokens).add(Tone::Strong, cost.unwrap_or_default())
}

pub fn chats_of(key: BudgetKey) -> Text {
    match key {
        BudgetKey::Group => tr!("groups", "群聊"),
        BudgetKey::Private => tr!("private chats", "私聊"),
        BudgetKey::MasterPrivate => tr!("the master's chats", "主人私聊"),
    }
}

/// What the second side of a difference no longer remembers or gets.
pub fn losses(difference: &Difference) -> Vec<Text> {
    let forgotten = difference.memory.iter().filter(|(_, [before, after])| after < before);
    let mut losses: Vec<Text> = forgotten.map(memory_change).collect();
    let (tools, sections): (Vec<&PartChange>, Vec<&PartChange>) =
        difference.lost.iter().partition(|part| part.area == Area::Tools);
    for parts in sections.chunk_by(|a, b| a.chats == b.chats) {
        losses.push(tr!(
            "{chats} {titles}",
            "{chats} 个聊天不再收到 {titles}",
            chats = counted(parts[0].chats.len(), "chat no longer gets", "chats no longer get"),
            titles = Text::join(parts.iter().map(|part| &part.label.title), ", ")
        ));
    }
    if !tools.is_empty() {
        let names = Text::join(tools.iter().map(|part| &part.label.title), ", ");
        losses.push(tr!(
            "the model must load {names} before it can call them",
            "模型要先加载 {names} 才能调用",
            names = names
        ));
    }
    losses
}

pub fn memory_change(&(key, [before, after]): &(BudgetKey, [usize; 2])) -> Text {
    tr!(
        "{chats} remember {after}, not {before}",
        "{chats}记得的轮数从 {before} 变为 {after}",
        chats = chats_of(key),
        after = counted(after, "turn", "turns"),
        before = before
    )
}

pub fn cache_share(tally: &Tally) -> Text {
    if tally.input == 0 { Text::default() } else { percent(tally.cached, tally.input) }
}

/// A difference's change times `scale`, such as `+$0.12`; without prices, in tokens.
pub fn signed(difference: &Difference, scale: f64, pricing: &Pricing) -> Text {
    let change = difference.change() * scale;
    let sign = Text::own(if change < 0.0 { "-" } else { "+" });
    if difference.is_priced() {
        return signed_amount(change, pricing);
    }
    text!("{sign}{n} tokens", sign = sign, n = change.abs() as usize)
}

/// The most that a cost may rise by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rise {
    Share(f64),
    AMonth(f64),
}

impl Rise {
    /// `months` is the length of the time that the two costs are of.
    pub fn is_passed(self, before: f64, after: f64, months: f64) -> bool {
        match self {
            Self::Share(share) => after > before * (1.0 + share),
            Self::AMonth(amount) => after - before > amount * months,
        }
    }

    pub fn label(self, pricing: &Pricing) -> Text {
        match self {
            Self::Share(share) => Text::own(format!("{}%", (share * 1e4).round() / 100.0)),
            Self::AMonth(amount) => {
                tr!("{amount} a month", "每月 {amount}", amount = pricing.currency.amount(amount))
            }
        }
    }
}

pub fn signed_amount(amount: f64, pricing: &Pricing) -> Text {
    if amount.abs() < Currency::LEAST_SHOWN {
        return text!("±{zero}", zero = pricing.currency.amount(0.0));
    }
    let sign = Text::own(if amount < 0.0 { "-" } else { "+" });
    text!("{sign}{amount}", sign = sign, amount = pricing.currency.amount(amount.abs()))
}
