//! What the flags say, in the program's own terms.

use super::args::{Args, SourceFlags};
use crate::bot::Locations;
use crate::measure::Scenario;
use crate::model::{Bound, BudgetKey, Database, Role};
use crate::rebuild::{Draft, TurnName, WhatIf};
use crate::reports::subject::Target;
use crate::reports::usage::named_zone;
use crate::source::store::address;
use crate::source::workspace::find_root;
use crate::source::{document, file};
use crate::text::{Text, tr};
use anyhow::Result;
use serde_json::Value;
use std::path::{Component, Path, PathBuf, absolute};
use strum::VariantArray;

fn existing(path: &Path) -> Result<PathBuf> {
    if !file::may_exist(path) {
        return Err(tr!("there is nothing at {path}", "{path} 不存在", path = path).into());
    }
    Ok(absolute(path)?.components().collect())
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Err(tr!("{path} is not a folder", "{path} 不是目录", path = path).into());
    }
    existing(path)
}

pub fn locations(place: &SourceFlags) -> Result<Locations> {
    let mut start = existing_folder(place.cwd.as_deref().unwrap_or(Path::new(".")))?;
    // `..` must be resolved before the search goes upwards.
    if start.components().any(|part| part == Component::ParentDir) {
        start = start.canonicalize()?;
    }
    let database = match place.db.as_deref().map(address::from_flag).transpose()? {
        Some(Database::Sqlite(path)) => Some(Database::Sqlite(absolute(path)?)),
        other => other,
    };
    Ok(Locations {
        root: find_root(&start, place.cwd.is_some()),
        traces: place.dir.as_deref().map(absolute).transpose()?,
        captures: place.captures.as_deref().map(existing).transpose()?,
        environment: place.environment.clone(),
        price_file: None,
        export: None,
        database,
    })
}

/// With Zhin's estimate, since another tokenizer is slow to load and the TUI does that after its first frame.
pub fn scenario(args: &Args) -> Result<Scenario, Text> {
    let flags = &args.what_if;
    let draft = match &flags.draft_file {
        Some(path) => Some(read_draft(path)?),
        None => flags.draft.as_deref().map(Draft::typed),
    };
    let mut what_if = WhatIf {
        rules: flags.rules.and_then(|choice| choice.0),
        scene: flags.scene,

        max_messages: flags.max_messages.map(Bound::from_number),
        window: flags.window,
        zone: args.choice.tz.as_deref().map(named_zone).transpose()?,
        format: flags.provider,
        draft,
        ..WhatIf::default()
    };
    what_if.turn_off(&flags.without);
    for &(key, budget) in &flags.budget {
        let keys = key.as_ref().map_or(BudgetKey::VARIANTS, std::slice::from_ref);
        what_if.budgets.extend(keys.iter().map(|&key| (key, budget)));
    }
    if let Some(&(None, budget)) = flags.budget.last() {
        what_if.budgets.clear();
        what_if.budget = Some(budget);
    }
    Ok(Scenario {
        what_if,
        model: flags.model.clone(),
        source: args.choice.source.unwrap_or_default(),
        ..Scenario::default()
    })
}

fn read_draft(path: &Path) -> Result<Draft, Text> {
    let Value::Array(messages) = document::read_named_json(path, file::TEXT_LIMIT)? else {
        return Err(tr!(
            "{path} must hold a JSON list of messages",
            "{path} 必须是消息的 JSON 列表",
            path = path
        ));
    };
    let lacks_role =
        |message: &Value| Role::parse(message["role"].as_str().unwrap_or_default()) == Role::Other;
    if let Some(index) = messages.iter().position(lacks_role) {
        return Err(tr!(
            "{path}: the role of message {n} is none of user, assistant, toolResult and event",
            "{path}：第 {n} 条消息的 role 不是 user、assistant、toolResult 或 event",
            path = path,
            n = index + 1
        ));
    }
    Ok(Draft::Messages(messages))
}

pub fn has_draft(args: &Args) -> bool {
    args.what_if.draft.is_some() || args.what_if.draft_file.is_some()
}

pub fn target(args: &Args, turn: Option<TurnName>) -> Result<Target> {
    let turn = match turn {
        None | Some(TurnName::Next) if has_draft(args) => TurnName::Next,
        Some(_) if has_draft(args) => {
            return Err(tr!("a draft belongs to the turn `next`", "草稿只能用于轮次 `next`").into());
        }
        turn => turn.unwrap_or_default(),
    };
    if let Some(traces) = &args.place.dir {
        existing_folder(traces)?;
    }
    Ok(Target { session: args.choice.session.clone(), turn, call: args.choice.call })
}
