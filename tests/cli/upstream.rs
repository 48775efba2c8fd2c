//! A mock provider and a running `tap`, both on loopback, and HTTP by hand so that every byte shows.

use crate::harness::Bot;
use serde_json::Value;
use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// Only how long a failing test takes to say so.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n";
pub const LAST_CHUNK: &str = "0\r\n\r\n";

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
    /// It had every byte that its framing promised.
    pub is_whole: bool,
}

impl Message {
    pub fn read(stream: impl Read) -> Self {
        let mut reader = BufReader::new(stream);
        let mut message = Self::default();
        while !message.head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut message.head).unwrap_or(0) == 0 {
                return message;
            }
        }
        if message.header("transfer-encoding").is_none() {
            let length = message.header("content-length").map_or(0, |n| n.parse().unwrap());
            _ = reader.take(length).read_to_end(&mut message.body);
            message.is_whole = message.body.len() as u64 == length;
            return message;
        }
        loop {
            let mut line = String::new();
            _ = reader.read_line(&mut line);
            let Ok(size) = u64::from_str_radix(line.trim(), 16) else { return message };
            _ = reader.by_ref().take(size).read_to_end(&mut message.body);
            _ = reader.read_line(&mut line);
            if size == 0 {
                return Self { is_whole: true, ..message };
            }
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut pairs = self.head.lines().filter_map(|line| line.split_once(": "));
        pairs.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn status(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub fn whole_reply(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

pub fn chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

pub trait Duplex: Read + Write + Send {}
impl<T: Read + Write + Send> Duplex for T {}

/// The test plays the provider's side of each request.
pub struct Upstream {
    pub url: String,
    requests: Receiver<(Message, Box<dyn Duplex>)>,
}

impl Upstream {
    pub fn start(tls: Option<rustls::ServerConfig>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/v1", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        let tls = tls.map(Arc::new);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                socket.set_read_timeout(Some(PATIENCE)).unwrap();
                let mut stream: Box<dyn Duplex> = match &tls {
                    Some(config) => Box::new(rustls::StreamOwned::new(
                        rustls::ServerConnection::new(config.clone()).unwrap(),
                        socket,
                    )),
                    None => Box::new(socket),
                };
                let request = Message::read(&mut stream);
                if request.is_whole {
                    _ = sender.send((request, stream));
                }
            }
        });
        Self { url, requests }
    }

    pub fn next(&self) -> (Message, Box<dyn Duplex>) {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.requests.try_recv().is_err()
    }

    /// One call through `tap`: what the provider got, and what the bot got.
    pub fn answer(&self, bot_side: TcpStream, reply: &[u8]) -> (Message, Message) {
        std::thread::scope(|scope| {
            let answered = scope.spawn(|| Message::read(bot_side));
            let (request, mut stream) = self.next();
            stream.write_all(reply).unwrap();
            drop(stream);
            (request, answered.join().unwrap())
        })
    }
}

pub struct Tap {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    pub address: String,
    pub instructions: String,
}

impl Tap {
    pub fn command(bot: &Bot, args: &[&str]) -> Command {
        Self::command_as_typed(bot, &[&["--listen", "0"], args].concat())
    }

    pub fn command_as_typed(bot: &Bot, args: &[&str]) -> Command {
        let mut command = bot.command(&[&["tap"], args].concat());
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command
    }

    pub fn to(bot: &Bot, upstream: &Upstream) -> Self {
        Self::start(&mut Self::command(
            bot,
            &["--upstream", &upstream.url, "--captures", "../captures"],
        ))
    }

    fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, address: String::new(), instructions: String::new() }
    }

    pub fn start(command: &mut Command) -> Self {
        let mut tap = Self::spawn(command);
        while !tap.instructions.ends_with("Ctrl-C stops.\n\n") {
            let line = tap.line();
            tap.instructions += &(line + "\n");
        }
        let url = tap.instructions.split_once("http://").unwrap().1;
        tap.address = url.split(['/', ' ']).next().unwrap().into();
        tap
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        match self.lines.next() {
            Some(line) => line.unwrap(),
            None => panic!("tap ended: {}", self.errors()),
        }
    }

    pub fn send(&self, head: &str, body: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(socket, "{head}\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
        socket.write_all(body).unwrap();
        socket
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> TcpStream {
        self.send(&format!("POST {path} HTTP/1.1\r\nhost: {}", self.address), body.as_ref())
    }

    pub fn interrupt(&self) {
        send_signal("INT", self.id());
    }

    pub fn id(&self) -> i64 {
        self.child.id().into()
    }

    pub fn port(&self) -> String {
        self.address.rsplit(':').next().unwrap().into()
    }

    /// It takes no new call from then on.
    pub fn wait_until_closed(&self) {
        let start = std::time::Instant::now();
        while TcpStream::connect(&self.address).is_ok() {
            assert!(start.elapsed() < PATIENCE, "tap still listens");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn wait(&mut self) -> std::process::ExitStatus {
        self.child.wait().unwrap()
    }

    /// Standard error, of a `tap` that must not start.
    #[track_caller]
    pub fn refusal(command: &mut Command) -> String {
        let mut tap = Self::spawn(command);
        assert_eq!(tap.lines.next().map(Result::unwrap), None);
        assert_eq!(tap.wait().code(), Some(2));
        tap.errors()
    }

    /// Standard error, to its end.
    pub fn errors(&mut self) -> String {
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }

    /// What it printed after the instructions, and on standard error.
    pub fn stop(mut self) -> String {
        self.interrupt();
        let printed: Vec<String> = self.lines.by_ref().map(Result::unwrap).collect();
        assert!(self.child.wait().unwrap().success());
        printed.join("\n") + &self.errors()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A negative id names a group of processes.
pub fn send_signal(name: &str, id: i64) {
    let kill = format!("kill -s {name} -- {id}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// The files that [`Tap::to`] has had written.
pub fn capture_files(bot: &Bot) -> Vec<std::path::PathBuf> {
    let entries = bot.root().join("../captures").read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    paths
}

pub fn recorded(bot: &Bot) -> Vec<Value> {
    let text: String =
        capture_files(bot).iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
