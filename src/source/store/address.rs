//! Where the store is: from the config, or from `--db`.

use crate::model::{Database, Dialect, Server, Tls, scalar_text, string_at};
use crate::say::{Text, tr};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use std::path::Path;

pub const DEFAULT_FILE: &str = ".zhin/data.sqlite";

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

fn local_server(dialect: Dialect, tls: Tls) -> Server {
    let port = if dialect == Dialect::Postgres { 5432 } else { 3306 };
    Server {
        dialect,
        host: "localhost".into(),
        port,
        user: None,
        password: None,
        database: None,
        tls,
        authority: None,
    }
}

/// `None` when the config leaves the store to Zhin's default.
pub fn from_config(config: &Value, root: &Path) -> Option<Database> {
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
    let mut server = match field("connectionString").or(field("uri")).map(|url| from_url(&url)) {
        Some(Ok(Database::Server(server))) => server,
        Some(Err(reason)) => return Some(Database::Unreadable(reason)),
        _ => local_server(dialect, Tls::Off),
    };
    server.host = field("socketPath").or(field("host")).unwrap_or(server.host);
    server.user = field("user").or(field("username")).or(server.user);
    server.password = field("password").or(server.password);
    server.database = field("database").or(server.database);
    let Ok(port) = field("port").map_or(Ok(server.port), |port| port.trim().parse()) else {
        return Some(Database::Unreadable(tr!(
            "database.port in the config is not a port number",
            "配置中的 database.port 不是端口号"
        )));
    };
    let ssl = &settings["ssl"];
    let tls = match ssl {
        Value::Null => server.tls,
        _ if *ssl == false || *ssl == "false" => Tls::Off,
        _ if ssl["rejectUnauthorized"] == false => Tls::Require,
        _ => Tls::Verify,
    };
    Some(Database::Server(Server {
        port,
        tls,
        authority: string_at(ssl, "ca").or(server.authority.clone()),
        ..server
    }))
}

pub fn from_flag(given: &str) -> Result<Database, Text> {
    match given.split_once("://") {
        Some(("sqlite" | "file", path)) => Ok(Database::Sqlite(path.into())),
        Some(_) => from_url(given),
        None => Ok(Database::Sqlite(given.into())),
    }
}

/// Errors never repeat the URL, which may hold a password.
fn from_url(text: &str) -> Result<Database, Text> {
    let url = url::Url::parse(text).map_err(|error| {
        tr!(
            "the database URL is not valid: {error}",
            "数据库 URL 无效：{error}",
            error = Text::own(error.to_string())
        )
    })?;
    let dialect = match url.scheme() {
        "postgres" | "postgresql" | "pg" => Dialect::Postgres,
        "mysql" | "mariadb" => Dialect::MySql,
        "mongodb+srv" => return Ok(unreadable("mongodb")),
        "rediss" => return Ok(unreadable("redis")),
        other => return Ok(unreadable(other)),
    };
    let decoded = |part: &str| {
        Some(percent_decode_str(part).decode_utf8_lossy().into_owned())
            .filter(|text| !text.is_empty())
    };
    let option = |names: &[&str]| {
        url.query_pairs()
            .find(|(name, _)| names.contains(&name.as_ref()))
            .map(|(_, value)| value.into_owned())
    };
    let tls = match option(&["sslmode", "ssl-mode", "ssl"])
        .map(|mode| mode.to_ascii_lowercase().replace('_', "-"))
        .as_deref()
    {
        Some("disable" | "disabled" | "false") => Tls::Off,
        None | Some("allow" | "prefer" | "preferred") => Tls::Prefer,
        Some("require" | "required" | "no-verify") => Tls::Require,
        Some("verify-ca" | "verify-full" | "verify-identity" | "true") => Tls::Verify,
        Some(_) => {
            return Err(tr!(
                "sslmode must be disable, prefer, require or verify-full",
                "sslmode 必须是 disable、prefer、require 或 verify-full"
            ));
        }
    };
    let defaults = local_server(dialect, tls);
    let from_environment = || {
        std::env::var(if dialect == Dialect::Postgres { "PGPASSWORD" } else { "MYSQL_PWD" }).ok()
    };
    let password = url
        .password()
        .and_then(decoded)
        .or_else(|| option(&["password"]))
        .or_else(from_environment);

    let named_host = url.host_str().and_then(|host| decoded(host.trim_matches(['[', ']'])));
    Ok(Database::Server(Server {
        host: option(&["host", "socket"]).or(named_host).unwrap_or(defaults.host),
        port: url.port().unwrap_or(defaults.port),
        user: decoded(url.username()).or_else(|| option(&["user"])),
        database: decoded(url.path().trim_start_matches('/')),
        authority: option(&["sslrootcert", "ssl-ca"]),
        password,
        ..defaults
    }))
}
