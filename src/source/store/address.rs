//! Where the store is: from the config, or from `--db`.

use super::settings::{ServerSettings, Variables, of_url};
use crate::model::{Database, Dialect, scalar_text};
use crate::text::{Text, tr};
use serde_json::Value;
use std::path::Path;

/// Where Zhin keeps its store when the config names none.
pub fn default_database(root: &Path) -> Database {
    Database::Sqlite(root.join(".zhin/data.sqlite"))
}

fn unreadable(dialect: &str) -> Database {
    Database::Unreadable(match dialect {
        "memory" => tr!(
            "this bot keeps its sessions in memory, so there are none to read; its traces still open",
            "该机器人的会话只保存在内存中，无法读取；它的轨迹仍可打开"
        ),
        "mongodb" | "redis" => tr!(
            "sessions in {dialect} cannot be read, only those in SQLite, PostgreSQL and MySQL; the traces still open",
            "无法读取 {dialect} 中的会话，只支持 SQLite、PostgreSQL 和 MySQL；轨迹仍可打开",
            dialect = Text::own(if dialect == "redis" { "Redis" } else { "MongoDB" })
        ),
        _ => tr!(
            "Zhin has no database dialect \"{dialect}\"; it has sqlite, pg, mysql, mongodb, redis and memory",
            "Zhin 没有名为“{dialect}”的数据库方言；可用的有 sqlite、pg、mysql、mongodb、redis 和 memory",
            dialect = dialect
        ),
    })
}

/// `None` when the config leaves the store to Zhin's default.
pub fn from_config(config: &Value, root: &Path, variables: Variables) -> Option<Database> {
    if config["ai"]["sessions"]["useDatabase"] == false {
        return Some(unreadable("memory"));
    }
    let settings = config.get("database").filter(|settings| settings.is_object())?;
    let field = |key: &str| scalar_text(&settings[key]).filter(|text| !text.is_empty());
    let dialect = match field("dialect").as_deref().unwrap_or("sqlite") {
        "sqlite" if settings["filename"] == ":memory:" => return Some(unreadable("memory")),
        "sqlite" => {
            let file = field("filename").unwrap_or("data/bot.db".into());
            return Some(Database::Sqlite(root.join(file).components().collect()));
        }
        "pg" => Dialect::Postgres,
        "mysql" => Dialect::MySql,
        other => return Some(unreadable(other)),
    };
    let server = || {
        let in_url =
            field("connectionString").or(field("uri")).map(|url| of_url(&url)).transpose()?;
        let in_url = in_url.map(|(_, parts)| parts).unwrap_or_default();
        // node-postgres lets the URL win, and mysql2 the fields.
        let layers = if dialect == Dialect::Postgres {
            vec![&in_url, settings]
        } else {
            vec![settings, &in_url]
        };
        let settings = ServerSettings { dialect, layers, variables, folder: root };
        settings.server(settings.tls_of_drivers()?)
    };
    Some(server().map_or_else(Database::Unreadable, Database::Server))
}

pub fn from_flag(given: &str) -> Result<Database, Text> {
    match given.split_once("://") {
        Some(("sqlite" | "file", path)) => Ok(Database::Sqlite(path.into())),
        Some(_) => from_url(given),
        None => Ok(Database::Sqlite(given.into())),
    }
}

fn from_url(text: &str) -> Result<Database, Text> {
    let (scheme, parts) = of_url(text)?;
    let dialect = match scheme.as_str() {
        "postgres" | "postgresql" | "pg" => Dialect::Postgres,
        "mysql" | "mariadb" => Dialect::MySql,
        "mongodb+srv" => return Ok(unreadable("mongodb")),
        "rediss" => return Ok(unreadable("redis")),
        other => return Ok(unreadable(other)),
    };
    let settings = ServerSettings {
        dialect,
        layers: vec![&parts],
        variables: &|name| std::env::var(name).ok(),
        folder: Path::new(""),
    };
    let mut server = settings.server(settings.tls_of_clients()?)?;
    if dialect == Dialect::MySql && server.password.is_none() {
        server.password = std::env::var("MYSQL_PWD").ok();
    }
    Ok(Database::Server(server))
}
