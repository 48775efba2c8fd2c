//! Real PostgreSQL and MariaDB servers, each in a temporary folder on loopback.

use crate::harness::*;
use crate::terminal::Terminal;
use mysql_async::prelude::Queryable;
use rusqlite::types::Value as Cell;
use std::net::TcpListener;

struct Server {
    kind: &'static str,
    folder: tempfile::TempDir,
    port: u16,
}

impl Server {
    fn start(kind: &'static str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { kind, folder: tempfile::tempdir().unwrap(), port };
        assert!(server.control("start"));
        server
    }

    fn control(&self, action: &str) -> bool {
        let mut script = std::process::Command::new("bash");
        script
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/database"))
            .args([action, self.kind])
            .arg(self.folder.path())
            .arg(self.port.to_string());
        script.status().unwrap().success()
    }

    /// Restarts with another certificate for the same key. `how` ends an `openssl` command.
    fn present(&self, how: &str) {
        let mut shell = std::process::Command::new("sh");
        let script = format!(
            "openssl req -new -key server.key -subj /CN=localhost | openssl {how} -days 2 -out server.pem"
        );
        assert!(
            shell
                .args(["-c", &script])
                .current_dir(self.folder.path())
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(self.control("kill") && self.control("start"));
    }

    fn url(&self, password: &str) -> String {
        format!("{}://bot:{password}@localhost:{}/bot", self.kind, self.port)
    }

    fn execute(&self, statements: &[String]) {
        if self.kind == "postgres" {
            postgres::Client::connect(&self.url("ZQX-password"), postgres::NoTls)
                .unwrap()
                .batch_execute(&statements.join(";"))
                .unwrap();
        } else {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let mut connection =
                    mysql_async::Conn::from_url(self.url("ZQX-password")).await.unwrap();
                connection
                    .query_drop("SET NAMES utf8mb4, sql_mode = 'NO_BACKSLASH_ESCAPES'")
                    .await
                    .unwrap();
                for statement in statements {
                    connection.query_drop(statement).await.unwrap();
                }
            });
        }
    }

    /// Replaces the tables with those of the bot's SQLite file, in Zhin's types for a server.
    fn load(&self, bot: &Bot) {
        let (db, mut statements) = (bot.db(), Vec::new());
        db.execute_batch("CREATE TABLE IF NOT EXISTS agent_inference_graphs (id, revision, value)")
            .unwrap();
        for table in
            ["agent_inference_graphs", "agent_messages", "agent_summaries", "agent_sessions"]
        {
            let mut query = db.prepare(&format!("SELECT * FROM {table}")).unwrap();
            let column = |name: &str| match name {
                "timestamp" | "created_at" | "updated_at" => format!("{name} BIGINT"),
                "id" if table == "agent_messages" => "id INTEGER PRIMARY KEY".into(),
                "revision" => "revision INTEGER".into(),
                name if name.ends_with("message_id") || name == "parent_id" => {
                    format!("{name} INTEGER")
                }
                name => format!("{name} TEXT"),
            };
            let columns: Vec<String> = query.column_names().map(column).collect();
            statements.extend([
                format!("DROP TABLE IF EXISTS {table}"),
                format!("CREATE TABLE {table} ({})", columns.join(",")),
            ]);
            let literal = |cell: Cell| match cell {
                Cell::Integer(number) => number.to_string(),
                Cell::Text(text) => format!("'{}'", text.replace('\'', "''")),
                _ => "NULL".into(),
            };
            let rows = query
                .query_map([], |row| {
                    Ok((0..columns.len())
                        .map(|at| literal(row.get_unwrap(at)))
                        .collect::<Vec<_>>()
                        .join(","))
                })
                .unwrap();
            statements.extend(
                rows.map(|values| format!("INSERT INTO {table} VALUES ({})", values.unwrap())),
            );
        }
        self.execute(&statements);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.control("kill");
    }
}

fn reads_like_sqlite_and_survives_a_crash(kind: &'static str, dialect: &str) {
    let (server, bot) = (Server::start(kind), Bot::sample());
    server.load(&bot);
    let url = server.url("ZQX-password");
    let assert_same = |url: &str| {
        for command in [
            "sessions",
            "show --source projected",
            "show next -s master",
            "show row:1",
            "show 4a2f20aa",
            "replay",
            "replay --all",
            "find 书 --turn last",
            "overview --since 2026-11-01 --until 2026-12-01",
            "why --since 2026-11-01 --until 2026-12-01",
        ] {
            let args: Vec<&str> = command.split(' ').collect();
            assert_eq!(
                bot.json(&[&args, &["--db", url][..]].concat()),
                bot.json(&[&args, &["--db", "data/bot.db"][..]].concat()),
                "{command}"
            );
        }
    };
    let laptop = crate::export::sent(&bot, &format!("--db {url}"));
    for command in ["sessions", "show next", "show row:1", "replay --all"] {
        crate::export::assert_same(&bot, &laptop, command);
    }
    assert!(crate::export::entries(&laptop).values().all(|text| !text.contains("ZQX")));
    let authority = server.folder.path().join("authority.pem");
    for options in [
        String::new(),
        "?sslmode=disable".into(),
        format!("?sslmode=verify-full&sslrootcert={}", authority.display()),
    ] {
        assert_same(&(url.clone() + &options));
    }
    // The certificate names only localhost.
    let by_address = url.replace("localhost", "127.0.0.1");
    let stranger = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    bot.write("stranger.pem", stranger.cert.pem());
    for (options, code) in [
        (format!("verify-ca&sslrootcert={}", authority.display()), 0),
        (format!("verify-full&sslrootcert={}", authority.display()), 2),
        ("require&sslrootcert=stranger.pem".into(), 2),
    ] {
        let run = bot.run(&["sessions", "--db", &format!("{by_address}?sslmode={options}")]);
        assert_eq!(run.code, code, "{options}: {}", run.err);
    }
    for (url, cause) in [
        (url.clone() + "?sslmode=verify-full", "certificate"),
        (server.url("ZQX-wrong"), "password"),
    ] {
        let run = bot.run(&["sessions", "--db", &url]);
        assert!(
            run.code == 2 && run.err.contains(cause) && !run.err.contains("ZQX"),
            "{}",
            run.err
        );
    }

    let settings = format!(
        "dialect: {dialect}\n  host: localhost\n  port: {}\n  user: bot\n  password: ${{DB_PASSWORD}}\n  database: bot\n  ssl: {{rejectUnauthorized: false}}",
        server.port
    );
    bot.replace("zhin.config.yml", "dialect: sqlite", &settings);
    bot.write(".env", "DB_PASSWORD=ZQX-password");
    let terminal = Terminal::open(&bot, &[]);
    terminal.wait_for("turn 11/11");
    assert!(server.control("kill"));
    assert_has(&terminal.wait_for("error: "), &["turn 11/11"]);
    assert!(server.control("start"));
    terminal.wait_without("error: ");
    bot.append(&[user("重启之后")]);
    server.load(&bot);
    terminal.wait_for("turn 12/12");
    assert_same(&url);

    let newest = Bot::newest();
    server.load(&newest);
    assert_eq!(newest.json(&["show", "--db", &url])["model"]["output_limit"]["value"], 64_000);
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run installs it and runs this test"]
fn postgresql() {
    reads_like_sqlite_and_survives_a_crash("postgres", "pg");
}

#[test]
#[ignore = "needs MariaDB; .ci/run installs it and runs this test"]
fn mariadb() {
    reads_like_sqlite_and_survives_a_crash("mysql", "mysql");
}

/// Whether the sessions are read, on a system that trusts only the authorities in `system`.
fn is_trusted(server: &Server, options: &str, system: &str) -> bool {
    let bot = Bot::sample();
    for name in ["authority.pem", "server.pem"] {
        bot.write(name, std::fs::read(server.folder.path().join(name)).unwrap());
    }
    bot.write(
        "stranger.pem",
        rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem(),
    );
    bot.write("none.pem", "");
    let url = format!("{}?sslmode={options}", server.url("ZQX-password"));
    let mut command = bot.command(&["sessions", "--db", &url]);
    let output = command.env("SSL_CERT_FILE", system).env("SSL_CERT_DIR", "data").output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || error.contains("certificate"), "{error}");
    output.status.success()
}

fn trusting_only_the_given_authority(kind: &'static str) -> Server {
    let server = Server::start(kind);
    server.load(&Bot::sample());
    assert!(is_trusted(&server, "verify-full", "authority.pem"));
    assert!(!is_trusted(&server, "verify-full&sslrootcert=stranger.pem", "authority.pem"));
    assert!(!is_trusted(&server, "verify-ca&sslrootcert=stranger.pem", "authority.pem"));
    assert!(!is_trusted(&server, "verify-full", "none.pem"));
    assert!(is_trusted(&server, "require", "none.pem"));
    server
}

#[test]
#[ignore = "needs PostgreSQL; .ci/run installs it and runs this test"]
fn postgresql_takes_the_certificates_that_its_manual_teaches() {
    let server = trusting_only_the_given_authority("postgres");
    // Each names its host only as the common name. OpenSSL before 3.2 makes the first of version 1.
    for (how, authority) in [
        ("x509 -req -CA authority.pem -CAkey authority.key", "authority.pem"),
        ("req -x509 -in /dev/stdin -key server.key", "server.pem"),
    ] {
        server.present(how);
        assert!(is_trusted(&server, &format!("verify-full&sslrootcert={authority}"), "none.pem"));
        assert!(!is_trusted(&server, "verify-ca&sslrootcert=stranger.pem", "authority.pem"));
    }
}

#[test]
#[ignore = "needs MariaDB; .ci/run installs it and runs this test"]
fn mariadb_needs_no_host_name_unless_that_is_asked_for() {
    let server = trusting_only_the_given_authority("mysql");
    // Like the certificate that MySQL makes for itself, it has no alternative name.
    server.present("req -x509 -in /dev/stdin -CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE");
    assert!(is_trusted(&server, "verify-ca&sslrootcert=authority.pem", "none.pem"));
    assert!(!is_trusted(&server, "verify-full&sslrootcert=authority.pem", "none.pem"));
    assert!(!is_trusted(&server, "verify-ca&sslrootcert=stranger.pem", "authority.pem"));
}

#[test]
fn a_server_that_never_answers_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let run = Bot::sample().run(&[
        "show",
        "--db",
        &format!("postgres://bot@{}/bot", silent.local_addr().unwrap()),
    ]);
    assert_has(&run.err, &["PostgreSQL", "timed out"]);
    assert_has(&run.out, &["recorded"]);
}
