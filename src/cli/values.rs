//! Reading the values of flags and variables.

use crate::measure::SourceChoice;
use crate::model::{Bound, BudgetKey, Format, Scene, Switch, parse_tokens};
use crate::rebuild::WindowStart;
use crate::render::Presenter;
use crate::reports::check::Limit;
use crate::reports::money::Rise;
use crate::reports::overview::ChatOrder;
use crate::text::{Text, tr};
use crate::zhin::release::{RELEASES, RuleSet};
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// One of the environment; an empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Advice on a value that cannot be read. clap shows it in English.
#[derive(Debug)]
pub struct BadValue(pub Text);

impl std::fmt::Display for BadValue {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&Presenter::default().say(&self.0))
    }
}

impl std::error::Error for BadValue {}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: Vec<(&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(choices.iter().map(|(name, _)| name));
    names.try_map(move |given| {
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        found.map(|(_, value)| *value).ok_or(given)
    })
}

pub fn sources() -> impl TypedValueParser<Value = SourceChoice> {
    one_of(vec![
        ("auto", SourceChoice::Auto),
        ("recorded", SourceChoice::Recorded),
        ("projected", SourceChoice::Projected),
    ])
}

pub fn switches() -> impl TypedValueParser<Value = Switch> {
    one_of(Switch::ALL.map(|switch| (switch.name(), switch)).into())
}

pub fn scenes() -> impl TypedValueParser<Value = Scene> {
    one_of(Scene::ALL.map(|scene| (scene.name(), scene)).into())
}

/// `None` is `auto`.
#[derive(Clone, Copy, PartialEq)]
pub struct RulesChoice(pub Option<&'static RuleSet>);

pub fn releases() -> impl TypedValueParser<Value = RulesChoice> {
    let names = ["auto"].into_iter().chain(RELEASES.map(|rules| rules.name));
    PossibleValuesParser::new(names).map(|name| RulesChoice(RuleSet::named(&name)))
}

pub fn tokens(text: &str) -> Result<usize, BadValue> {
    parse_tokens(&text.into()).ok_or_else(|| {
        BadValue(tr!(
            "write a number of tokens, such as 8000 or 8k",
            "请写 token 数，例如 8000 或 8k"
        ))
    })
}

pub fn window(text: &str) -> Result<WindowStart, BadValue> {
    match text {
        "recorded" => Ok(WindowStart::Recorded),
        "replay" => Ok(WindowStart::Replay),
        "cold" => Ok(WindowStart::Cold),
        row => match row.trim_start_matches("row:").parse() {
            Ok(id) => Ok(WindowStart::Row(id)),
            Err(_) => Err(BadValue(tr!(
                "write recorded, replay, cold or a row id",
                "请写 recorded、replay、cold 或行 id"
            ))),
        },
    }
}

pub fn provider(text: &str) -> Result<Format, BadValue> {
    Format::parse(text).ok_or_else(|| {
        let names = Text::join(Format::ALL.iter().map(|format| Text::own(format.name())), ", ");
        BadValue(tr!("write one of: {names}", "可选值：{names}", names = names))
    })
}

pub fn limit(text: &str) -> Result<Limit, BadValue> {
    let Some((name, size)) = text.split_once(['=', ':']) else {
        return Ok(Limit { scene: None, tokens: tokens(text)? });
    };
    let Some(scene) = Scene::parse(name) else {
        return Err(BadValue(tr!(
            "the scenes are: {names}",
            "场景有：{names}",
            names = Text::join(Scene::ALL, ", ")
        )));
    };
    Ok(Limit { scene: Some(scene), tokens: tokens(size)? })
}

pub fn chat_orders() -> impl TypedValueParser<Value = ChatOrder> {
    one_of(ChatOrder::ALL.iter().map(|&order| (order.into(), order)).collect())
}

/// A scene is named as in the config, or as in a scope.
pub fn budget(text: &str) -> Result<(Option<BudgetKey>, Bound), BadValue> {
    let Some((name, size)) = text.split_once('=') else {
        return Ok((None, Bound::from_number(tokens(text)?)));
    };
    let Some(key) = name.parse().ok().or_else(|| Scene::parse(name).map(Scene::budget_key)) else {
        return Err(BadValue(tr!(
            "the scenes are: {names}",
            "场景有：{names}",
            names = Text::own("group, private, master-private")
        )));
    };
    Ok((Some(key), Bound::from_number(tokens(size)?)))
}

pub fn amount(text: &str) -> Result<f64, BadValue> {
    let number = text.trim().trim_start_matches(['$', '¥', '￥', '+']).parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| {
        BadValue(tr!("write a number, such as 20 or 0.5", "请写一个数字，例如 20 或 0.5"))
    })
}

pub fn rise(text: &str) -> Result<Rise, BadValue> {
    match text.trim().strip_suffix(['%', '％']) {
        Some(percent) => Ok(Rise::Share(amount(percent)? / 100.0)),
        None => Ok(Rise::AMonth(amount(text)?)),
    }
}
