//! The user's own prices. The file is a stored format; `docs/prices.md` describes it.

use super::file;
use crate::model::{Currency, PriceFile, Rates, Tariff, Times};
use crate::text::{Text, text, tr};
use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Spanned;

const VERSION: u32 = 1;
/// Keeps every sum finite.
const HIGHEST_PRICE: f64 = 1e9;

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Option<u32>,
    currency: Spanned<String>,
    zone: Option<Spanned<String>>,
    #[serde(default)]
    models: BTreeMap<String, WrittenRates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRates {
    input: Spanned<f64>,
    cached: Option<Spanned<f64>>,
    cache_write: Option<Spanned<f64>>,
    cache_write_1h: Option<Spanned<f64>>,
    output: Spanned<f64>,
    #[serde(default)]
    when: Vec<WrittenTimedRates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTimedRates {
    from: Option<Spanned<toml::Value>>,
    until: Option<Spanned<toml::Value>>,
    days: Option<Vec<Spanned<String>>>,
    hours: Option<Spanned<String>>,
    input: Spanned<f64>,
    cached: Option<Spanned<f64>>,
    cache_write: Option<Spanned<f64>>,
    cache_write_1h: Option<Spanned<f64>>,
    output: Spanned<f64>,
}

/// A byte of the file, and what is wrong there.
type Fault = (usize, Text);

pub fn default_path() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("zhin-inspect").join("prices.toml"))
}

pub fn read(path: &Path) -> Result<PriceFile, Text> {
    from_text(&file::read_named(path, file::CONFIG_LIMIT)?, path)
}

pub fn from_text(text: &str, path: &Path) -> Result<PriceFile, Text> {
    parse(text, path).map_err(|(byte, cause)| {
        let line = 1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count() as u32;
        text!("{path}:{line}: {cause}", path = path, line = line, cause = cause)
    })
}

fn parse(text: &str, path: &Path) -> Result<PriceFile, Fault> {
    let invalid = |error: toml::de::Error| {
        let cause = tr!(
            "not a valid price file ({cause})",
            "不是有效的价格文件（{cause}）",
            cause = error.message()
        );
        (error.span().map_or(0, |span| span.start), cause)
    };
    let Versioned { version } = toml::from_str(text).map_err(invalid)?;
    if let Some(version) = version.filter(|version| *version.get_ref() != VERSION) {
        return Err((
            version.span().start,
            tr!(
                "this release reads price files of version 1",
                "本版本只能读取 version 为 1 的价格文件"
            ),
        ));
    }
    let written: Written = toml::from_str(text).map_err(invalid)?;
    let Some(currency) = Currency::parse(written.currency.get_ref()) else {
        return Err((
            written.currency.span().start,
            tr!(
                "the currency must be three letters, such as CNY",
                "currency 必须是三个字母，例如 CNY"
            ),
        ));
    };
    let mut models = BTreeMap::new();
    for (name, rates) in &written.models {
        if models.insert(name.to_lowercase(), tariff(rates)?).is_some() {
            return Err((
                rates.input.span().start,
                tr!(
                    "{name} is priced twice; letter case does not count",
                    "{name} 定价了两次；不区分大小写",
                    name = name
                ),
            ));
        }
    }
    Ok(PriceFile { path: path.into(), currency, zone: zone(&written)?, models, text: text.into() })
}

fn zone(written: &Written) -> Result<TimeZone, Fault> {
    if let Some(name) = &written.zone {
        let unknown = tr!(
            "zone must be a time zone, such as Asia/Shanghai",
            "zone 必须是时区，例如 Asia/Shanghai"
        );
        return TimeZone::get(name.get_ref()).map_err(|_| (name.span().start, unknown));
    }
    let Some(timed) = written.models.values().find_map(|rates| rates.when.first()) else {
        return Ok(TimeZone::UTC);
    };
    let missing = tr!(
        "hours and dates need a zone at the top of the file, such as zone = \"Asia/Shanghai\"",
        "使用时段和日期时，须在文件开头写明时区，例如 zone = \"Asia/Shanghai\""
    );
    Err((timed.input.span().start, missing))
}

fn tariff(written: &WrittenRates) -> Result<Tariff, Fault> {
    let WrittenRates { input, cached, cache_write, cache_write_1h, output, when } = written;
    let usual = rates(input, [cached, cache_write, cache_write_1h], output)?;
    let mut timed = Vec::new();
    for own in when {
        let of_cache = [&own.cached, &own.cache_write, &own.cache_write_1h];
        // Neither the usual figure nor the input's would be a safe default.
        if [cached, cache_write, cache_write_1h]
            .iter()
            .zip(of_cache)
            .any(|(usual, own)| usual.is_some() && own.is_none())
        {
            let missing = tr!(
                "give each price here that the model has above",
                "模型在上面给出的每项价格，这里也都要给出"
            );
            return Err((own.input.span().start, missing));
        }
        timed.push((times(own)?, rates(&own.input, of_cache, &own.output)?));
    }
    Ok(Tariff { usual, timed })
}

fn rates(
    input: &Spanned<f64>,
    [cached, write, write_1h]: [&Option<Spanned<f64>>; 3],
    output: &Spanned<f64>,
) -> Result<Rates, Fault> {
    let write = write.as_ref().unwrap_or(input);
    Ok(Rates {
        input: price(input)?,
        cached: price(cached.as_ref().unwrap_or(input))?,
        cache_write: price(write)?,
        cache_write_1h: price(write_1h.as_ref().unwrap_or(write))?,
        output: price(output)?,
    })
}

fn times(written: &WrittenTimedRates) -> Result<Times, Fault> {
    let times = Times {
        from: written.from.as_ref().map(date).transpose()?,
        until: written.until.as_ref().map(date).transpose()?,
        days: written.days.as_ref().map(|days| days.iter().map(weekday).collect()).transpose()?,
        hours: written.hours.as_ref().map(hours).transpose()?,
    };
    if let Some(until) = written.until.as_ref().filter(|_| times.from > times.until) {
        return Err((until.span().start, tr!("until lies before from", "until 早于 from")));
    }
    Ok(times)
}

/// With quotes or without.
fn date(given: &Spanned<toml::Value>) -> Result<Date, Fault> {
    let text = given.get_ref().to_string();
    Date::strptime("%Y-%m-%d", text.trim_matches('"')).map_err(|_| {
        (given.span().start, tr!("a date is written as 2026-08-23", "日期应写成 2026-08-23 的形式"))
    })
}

fn weekday(given: &Spanned<String>) -> Result<Weekday, Fault> {
    let mut days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
        .into_iter()
        .zip(Weekday::Monday.cycle_forward());
    let named = days.find(|(name, _)| name.eq_ignore_ascii_case(given.get_ref()));
    named.map(|(_, day)| day).ok_or_else(|| {
        (
            given.span().start,
            tr!(
                "a day is mon, tue, wed, thu, fri, sat or sun",
                "星期应写成 mon、tue、wed、thu、fri、sat 或 sun"
            ),
        )
    })
}

fn hours(given: &Spanned<String>) -> Result<(Time, Time), Fault> {
    let time = |text: &str| Time::strptime("%H:%M", text.trim().replace("24:00", "00:00")).ok();
    let ends = given.get_ref().split_once('-');
    ends.and_then(|(start, end)| time(start).zip(time(end))).ok_or_else(|| {
        (
            given.span().start,
            tr!("hours are written as \"22:30-08:00\"", "时段应写成 \"22:30-08:00\" 的形式"),
        )
    })
}

fn price(given: &Spanned<f64>) -> Result<f64, Fault> {
    if (0.0..=HIGHEST_PRICE).contains(given.get_ref()) {
        return Ok(*given.get_ref());
    }
    Err((
        given.span().start,
        tr!("a price must be a number from 0 to a billion", "价格必须是 0 到十亿之间的数字"),
    ))
}
