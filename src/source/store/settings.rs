//! A server's settings, read as the bot's own driver reads them, or as libpq reads a URL.

use crate::model::{Dialect, Server, Tls, items, scalar_text};
use crate::text::{Text, tr};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use std::path::Path;

pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The parts of a URL, under the names that a config has for them.
pub fn of_url(text: &str) -> Result<(String, Value), Text> {
    // A socket's URL may have a user and no host.
    let (parsed, has_host) = match url::Url::parse(text) {
        Err(url::ParseError::EmptyHost) => {
            (url::Url::parse(&text.replacen("@/", "@none/", 1)), false)
        }
        parsed => (parsed, true),
    };
    // Errors never repeat the URL, which may hold a password.
    let url = parsed.map_err(|error| {
        tr!(
            "the database URL is not valid: {error}",
            "数据库 URL 无效：{error}",
            error = Text::own(error.to_string())
        )
    })?;
    let host = url.host_str().filter(|_| has_host).unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", host),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("database", url.path().trim_start_matches('/')),
    ];
    let mut settings = Map::new();
    for (name, part) in parts {
        settings.insert(name.into(), percent_decode_str(part).decode_utf8_lossy().into());
    }
    for (name, value) in url.query_pairs() {
        let object =
            crate::js::parse(&value).ok().filter(|parsed| name == "ssl" && parsed.is_object());
        settings.insert(name.into(), object.unwrap_or(value.into()));
    }
    Ok((url.scheme().into(), settings.into()))
}

/// The places that a server's settings may come from.
pub struct ServerSettings<'a> {
    pub dialect: Dialect,
    /// The first that has a setting gives it.
    pub layers: Vec<&'a Value>,
    pub variables: Variables<'a>,
    /// Where the paths of certificates start.
    pub folder: &'a Path,
}

impl ServerSettings<'_> {
    fn value(&self, names: &[&str]) -> Option<&Value> {
        let mut given = self.layers.iter().flat_map(|layer| names.iter().map(|name| &layer[name]));
        given.find(|value| !value.is_null() && *value != "")
    }

    /// PostgreSQL's clients fill a gap from the environment.
    fn text(&self, names: &[&str], variable: &str) -> Option<String> {
        let from_environment = || {
            (self.variables)(variable)
                .filter(|value| self.dialect == Dialect::Postgres && !value.is_empty())
        };
        self.value(names).and_then(scalar_text).or_else(from_environment)
    }

    /// PEM text under `ssl`, or else the path of a file.
    fn pem(&self, key: &str, path_names: &[&str]) -> Option<String> {
        if let Some(path) = self.value(path_names).and_then(Value::as_str) {
            return Some(self.folder.join(path).to_string_lossy().into());
        }
        let given = &self.value(&["ssl"])?[key];
        let texts: Vec<&str> =
            items(given).iter().chain([given]).filter_map(Value::as_str).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    fn authority(&self) -> Option<String> {
        self.pem("ca", &["sslrootcert", "ssl-ca"])
    }

    /// As libpq and the `mysql` command take a URL.
    pub fn tls_of_clients(&self) -> Result<Tls, Text> {
        if self.value(&["ssl"]).is_some_and(Value::is_object) {
            return Ok(self.tls_of_ssl_key());
        }
        let mode = self
            .text(&["sslmode", "ssl-mode", "ssl"], "PGSSLMODE")
            .map(|mode| mode.to_ascii_lowercase().replace('_', "-"));
        Ok(match mode.as_deref() {
            Some("disable" | "disabled" | "false") => Tls::Off,
            None | Some("allow" | "prefer" | "preferred") => Tls::Prefer,
            Some("require" | "required") if self.authority().is_some() => Tls::VerifyAuthority,
            Some("require" | "required" | "no-verify") => Tls::Require,
            // Any site has a certificate of some public authority.
            Some("verify-ca") if self.authority().is_some() => Tls::VerifyAuthority,
            Some("verify-ca" | "verify-full" | "verify-identity" | "true") => Tls::Verify,
            Some(_) => {
                return Err(tr!(
                    "sslmode must be disable, prefer, require, verify-ca or verify-full",
                    "sslmode 必须是 disable、prefer、require、verify-ca 或 verify-full"
                ));
            }
        })
    }

    /// As node-postgres and mysql2 take a config.
    pub fn tls_of_drivers(&self) -> Result<Tls, Text> {
        let has_mode = self.value(&["sslmode", "ssl-mode"]).is_some();
        let follows_libpq = self.dialect == Dialect::MySql
            || self.value(&["uselibpqcompat"]).is_some_and(|flag| flag == "true");
        if has_mode && follows_libpq {
            return self.tls_of_clients();
        }
        if !has_mode && self.value(&["sslrootcert", "sslcert"]).is_some() {
            return Ok(Tls::Verify);
        }
        if !has_mode && self.value(&["ssl"]).is_some() {
            return Ok(self.tls_of_ssl_key());
        }
        Ok(match self.text(&["sslmode"], "PGSSLMODE").as_deref() {
            None | Some("disable") => Tls::Off,
            Some("no-verify") => Tls::Require,
            Some(_) => Tls::Verify,
        })
    }

    fn tls_of_ssl_key(&self) -> Tls {
        let ssl = self.value(&["ssl"]).unwrap_or(&Value::Null);
        if *ssl == false || *ssl == "false" || *ssl == "0" {
            return Tls::Off;
        }
        if *ssl == "no-verify" || ssl["rejectUnauthorized"] == false {
            return Tls::Require;
        }
        if self.dialect == Dialect::MySql && ssl["verifyIdentity"] != true {
            Tls::VerifyAuthority
        } else {
            Tls::Verify
        }
    }

    pub fn server(&self, tls: Tls) -> Result<Server, Text> {
        let usual_port = if self.dialect == Dialect::Postgres { 5432 } else { 3306 };
        let Ok(port) =
            self.text(&["port"], "PGPORT").map_or(Ok(usual_port), |port| port.trim().parse())
        else {
            return Err(tr!(
                "database.port in the config is not a port number",
                "配置中的 database.port 不是端口号"
            ));
        };
        Ok(Server {
            dialect: self.dialect,
            host: self
                .text(&["socketPath", "socket", "host"], "PGHOST")
                .unwrap_or("localhost".into()),
            user: self.text(&["user", "username"], "PGUSER"),
            password: self.text(&["password"], "PGPASSWORD"),
            database: self.text(&["database"], "PGDATABASE"),
            options: self.text(&["options"], "PGOPTIONS"),
            authority: self.authority(),
            identity: self.pem("cert", &["sslcert"]).zip(self.pem("key", &["sslkey"])),
            port,
            tls,
        })
    }
}
