//! The user's own prices. The file is a stored format; `docs/money.md` describes it.

use super::file;
use crate::model::{Currency, PriceFile, Rates};
use crate::text::{Text, text, tr};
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
    #[serde(default)]
    models: BTreeMap<String, WrittenRates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRates {
    input: Spanned<f64>,
    cached: Option<Spanned<f64>>,
    cache_write: Option<Spanned<f64>>,
    output: Spanned<f64>,
}

/// A byte of the file, and what is wrong there.
type Fault = (usize, Text);

pub fn default_path() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("zhin-inspect").join("prices.toml"))
}

pub fn read(path: &Path) -> Result<PriceFile, Text> {
    let text = file::read_named(path, file::CONFIG_LIMIT)?;
    parse(&text, path).map_err(|(byte, cause)| {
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
        let or_input = |given: &Option<Spanned<f64>>| price(given.as_ref().unwrap_or(&rates.input));
        let checked = Rates {
            input: price(&rates.input)?,
            cached: or_input(&rates.cached)?,
            cache_write: or_input(&rates.cache_write)?,
            output: price(&rates.output)?,
        };
        if models.insert(name.to_lowercase(), checked).is_some() {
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
    Ok(PriceFile { path: path.into(), currency, models })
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
