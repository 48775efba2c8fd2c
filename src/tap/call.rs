//! The copy of one call, and the capture line that is made of it.

use crate::mask::{Masker, mask_body, mask_path};
use crate::model::Secret;
use crate::source::captures::CaptureLine;
use crate::source::error::MIB;
use crate::source::{file, secrets};
use bytes::Bytes;
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, Uri};
use std::io::Read;

/// For a request and for a reply, packed or unpacked.
pub const BODY_LIMIT: usize = 16 * MIB;
/// Any other part of a query may be a key.
const HARMLESS_PARAMETERS: [&str; 3] = ["alt", "api-version", "beta"];

/// How a forwarded call's reply ended.
#[derive(Clone, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// The upstream ended the connection before its reply's end.
    Broken,
    HungUp,
    Unreachable(String),
}

pub struct RelayedCall {
    time: i64,
    upstream: String,
    method: Method,
    target: Uri,
    headers: HeaderMap,
    /// `None` if it is over the limit, and so for the reply.
    pub body: Option<Bytes>,
    reply: Option<Vec<u8>>,
    reply_encoding: String,
    status: Option<u16>,
}

impl RelayedCall {
    pub fn new(head: &Parts, upstream: String) -> Self {
        Self {
            time: jiff::Timestamp::now().as_millisecond(),
            upstream,
            method: head.method.clone(),
            target: head.uri.clone(),
            headers: head.headers.clone(),
            body: None,
            reply: Some(Vec::new()),
            reply_encoding: String::new(),
            status: None,
        }
    }

    pub fn answer(&mut self, status: StatusCode, headers: &HeaderMap) {
        self.status = Some(status.as_u16());
        self.reply_encoding = encoding_of(headers);
    }

    pub fn add_to_reply(&mut self, chunk: &[u8]) {
        self.reply.take_if(|reply| reply.len() + chunk.len() > BODY_LIMIT);
        if let Some(reply) = &mut self.reply {
            reply.extend_from_slice(chunk);
        }
    }

    /// The line without its bodies.
    pub fn outline(&self, masker: &Masker) -> CaptureLine {
        let is_harmless = |pair: &&str| {
            pair.split_once('=').is_some_and(|(name, _)| HARMLESS_PARAMETERS.contains(&name))
        };
        let query: Vec<&str> =
            self.target.query().unwrap_or_default().split('&').filter(is_harmless).collect();
        let mut path = self.target.path().to_owned();
        if !query.is_empty() {
            path = format!("{path}?{}", query.join("&"));
        }
        let path = mask_path(&path, masker);
        CaptureLine::new(
            self.time,
            self.upstream.clone(),
            self.method.to_string(),
            path,
            self.status,
        )
    }

    /// `None` if the request is over the limit. A body that is no text is left out.
    pub fn line(&self, masker: &Masker) -> Option<CaptureLine> {
        let mut line = self.outline(masker);
        let body = unpacked(self.body.as_ref()?, &encoding_of(&self.headers))?;
        line.body = String::from_utf8(body).ok();
        line.redacted = mask(&mut line.body, masker);
        let reply = self.reply.as_ref().filter(|_| self.status.is_some());
        line.response = reply
            .and_then(|reply| unpacked(reply, &self.reply_encoding))
            .map(|bytes| file::utf8(&bytes).into_owned());
        mask(&mut line.response, masker);
        Some(line)
    }

    /// The keys that the request carries.
    pub fn keys(&self) -> Vec<Secret> {
        let in_headers = self
            .headers
            .iter()
            .map(|(name, value)| (name.as_str().into(), file::utf8(value.as_bytes())));
        let in_query =
            url::form_urlencoded::parse(self.target.query().unwrap_or_default().as_bytes());
        secrets::secrets_of_pairs(in_headers.chain(in_query))
    }
}

/// Says whether there was any secret.
fn mask(body: &mut Option<String>, masker: &Masker) -> bool {
    let Some(masked) = body.as_deref().and_then(|text| mask_body(text, masker)) else {
        return false;
    };
    *body = Some(masked);
    true
}

fn encoding_of(headers: &HeaderMap) -> String {
    headers
        .get(CONTENT_ENCODING)
        .map(|value| file::utf8(value.as_bytes()).trim().to_ascii_lowercase())
        .unwrap_or_default()
}

/// What comes before a break is kept. `None` if it is over the limit, or packed in an unknown way.
fn unpacked(bytes: &[u8], encoding: &str) -> Option<Vec<u8>> {
    let reader: Box<dyn Read> = match encoding {
        "" | "identity" => return Some(bytes.into()),
        "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
        "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).ok()?),
        _ => return None,
    };
    let mut plain = Vec::new();
    _ = reader.take(BODY_LIMIT as u64 + 1).read_to_end(&mut plain);
    (plain.len() <= BODY_LIMIT).then_some(plain)
}
