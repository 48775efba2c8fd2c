//! Forwarding one request, and its reply as it comes.

use super::call::{BODY_LIMIT, Ending, RelayedCall};
use super::recorder::{InFlight, Recorder};
use super::upstream::Upstream;
use crate::source::error::with_causes;
use crate::source::file;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use std::error::Error;
use std::io::ErrorKind;
use std::sync::Arc;

/// With it the server closes the connection, and leaves the reply unfinished.
type Break = Box<dyn Error + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, Break>;

const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "expect",
];

/// The server drops this future, or the reply's body, when the bot hangs up. That cancels the upstream's call.
pub async fn forward(
    request: Request<Incoming>,
    upstream: Arc<Upstream>,
    recorder: Arc<Recorder>,
) -> Result<Response<Body>, Break> {
    let (head, body) = request.into_parts();
    if head.method == Method::CONNECT {
        return Ok(own_reply(
            StatusCode::METHOD_NOT_ALLOWED,
            "it is no tunnel; put its address in baseUrl",
        ));
    }
    let mut call = RelayedCall::new(&head, upstream.origin());
    let body = take_body(body, &mut call).await?;
    let mut flight = InFlight::new(call, recorder);

    let mut headers = end_to_end(head.headers);
    headers.remove(header::HOST);
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let request = upstream
        .client
        .request(head.method, upstream.url_of(&head.uri))
        .headers(headers)
        .body(body);
    let error = match request.send().await {
        Ok(reply) => return Ok(pass_on(reply, flight).await),
        // The URL may have a key in its query.
        Err(error) => error.without_url(),
    };
    let cause = with_causes(&error);
    if error.is_connect() {
        flight.finish(Ending::Unreachable(cause.clone())).await;
        return Ok(own_reply(
            StatusCode::BAD_GATEWAY,
            &format!("cannot reach the upstream: {cause}"),
        ));
    }
    flight.finish(Ending::Broken).await;
    Err(error.into())
}

/// The body is read first, so that it is on record even if the upstream never takes it. What is
/// past the limit is passed on as it comes.
async fn take_body(body: Incoming, call: &mut RelayedCall) -> Result<reqwest::Body, Break> {
    let mut rest = body.into_data_stream();
    let mut start = Vec::new();
    while let Some(chunk) = rest.try_next().await? {
        start.extend_from_slice(&chunk);
        if start.len() > BODY_LIMIT {
            return Ok(reqwest::Body::wrap_stream(
                stream::iter([Ok(Bytes::from(start))]).chain(rest),
            ));
        }
    }
    Ok(call.body.insert(start.into()).clone().into())
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let listed = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<String> =
        listed.flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
    for name in HOP_BY_HOP.into_iter().chain(named.iter().map(String::as_str)) {
        headers.remove(name);
    }
    headers
}

/// In the shape that the SDKs take an error's message from.
fn own_reply(status: StatusCode, message: &str) -> Response<Body> {
    let error = serde_json::json!({"error": {"type": "tap_error", "message": format!("zhin-inspect tap: {message}")}});
    let mut reply =
        Response::new(Full::from(error.to_string()).map_err(Break::from).boxed_unsync());
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

/// To the bot, the upstream's own address is another origin, to which it would not send its key.
fn location_through_tap(reply: &reqwest::Response) -> Option<HeaderValue> {
    let written = file::utf8(reply.headers().get(header::LOCATION)?.as_bytes());
    let target = reply.url().join(&written).ok()?;
    let names_a_host = written.starts_with("//") || url::Url::parse(&written).is_ok();
    if !names_a_host || target.origin() != reply.url().origin() {
        return None;
    }
    let relative = &target[url::Position::BeforePath..];
    // Two slashes at the start would name a host.
    let start = if relative.starts_with("//") { "/." } else { "" };
    format!("{start}{relative}").parse().ok()
}

async fn pass_on(reply: reqwest::Response, mut flight: InFlight) -> Response<Body> {
    let status = reply.status();
    let mut headers = end_to_end(reply.headers().clone());
    if let Some(location) = location_through_tap(&reply) {
        headers.insert(header::LOCATION, location);
    }
    flight.note(|call| call.answer(status, &headers));
    let bytes_left = reply.content_length();
    if bytes_left == Some(0) {
        flight.finish(Ending::Whole).await;
    }
    let chunks = stream::try_unfold(PassingReply { reply, bytes_left, flight }, PassingReply::next);
    let mut passed = Response::new(StreamBody::new(chunks).boxed_unsync());
    *passed.status_mut() = status;
    *passed.headers_mut() = headers;
    passed
}

/// A reply on its way. The call is on record before the bot sees its end.
struct PassingReply {
    reply: reqwest::Response,
    bytes_left: Option<u64>,
    flight: InFlight,
}

impl PassingReply {
    fn ends_with_its_connection(&self) -> bool {
        self.bytes_left.is_none() && !self.reply.headers().contains_key(header::TRANSFER_ENCODING)
    }

    async fn next(mut self) -> Result<Option<(Frame<Bytes>, Self)>, Break> {
        let mut next = self.reply.chunk().await;
        if next
            .as_ref()
            .is_err_and(|error| self.ends_with_its_connection() && is_abrupt_close(error))
        {
            next = Ok(None);
        }
        let chunk = match next {
            Ok(Some(chunk)) => chunk,
            Ok(None) => {
                self.flight.finish(Ending::Whole).await;
                return Ok(None);
            }
            Err(error) => {
                // The server sends what it holds only while the body has nothing more for it.
                tokio::task::yield_now().await;
                self.flight.finish(Ending::Broken).await;
                return Err(error.without_url().into());
            }
        };
        self.flight.note(|call| call.add_to_reply(&chunk));
        self.bytes_left = self.bytes_left.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.bytes_left == Some(0) {
            self.flight.finish(Ending::Whole).await;
        }
        Ok(Some((Frame::data(chunk), self)))
    }
}

/// A reset, or the end of TLS without its goodbye. Node takes both for an ordinary close.
fn is_abrupt_close(error: &reqwest::Error) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut io_errors = causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    io_errors
        .any(|error| matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset))
}
