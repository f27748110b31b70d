//! The two endpoints. Replies follow the OTLP/HTTP specification, in the request's encoding.

use super::ids;
use super::store::Store;
use crate::error::Position;
use crate::input::{Chunk, Encoding, Inputs, Notify};
use crate::json::Cursor;
use crate::run::manifest::Manifest;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;
use serde_json::json;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use subtle::ConstantTimeEq;
use tokio::time::timeout;

/// How long a client may send nothing before it is dropped.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a refused body is read on, since a client that is still sending may miss the reply.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

/// `google.rpc.Status`, the body of every error.
#[derive(Message)]
struct RpcStatus {
    #[prost(string, tag = "2")]
    message: String,
}

struct Refusal(StatusCode, String);

fn bad_data(cause: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, cause.to_string())
}

/// What every connection shares.
pub struct Service {
    pub store: Store,
    pub token: Option<String>,
    pub max_request_bytes: usize,
    pub notify: Notify<'static>,
    /// Whether spans were refused in a way that no exporter retries.
    pub has_refused: AtomicBool,
}

/// A header's value without its parameters, in lower case.
fn header_word(headers: &HeaderMap, name: HeaderName) -> String {
    let value = headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

impl Service {
    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (head, mut body) = request.into_parts();
        let is_protobuf =
            matches!(&*header_word(&head.headers, header::CONTENT_TYPE), PROTOBUF | "application/protobuf")
                && head.uri.path() != "/v1/ack";
        let (status, reply) = match Arc::clone(&self).route(&head, &mut body, is_protobuf).await {
            Ok(reply) => (StatusCode::OK, reply),
            Err(Refusal(status, message)) => {
                if head.uri.path() == "/v1/traces" && status != StatusCode::UNAUTHORIZED {
                    (self.notify)(&format!("refused a request with {status}: {message}"));
                    self.has_refused
                        .fetch_or(status.is_client_error() && head.method == Method::POST, Ordering::Relaxed);
                }
                if !head.headers.contains_key(header::EXPECT) {
                    let _gave_up =
                        timeout(DRAIN_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await;
                }
                (
                    status,
                    if is_protobuf {
                        RpcStatus { message }.encode_to_vec()
                    } else {
                        json!({"message": message}).to_string().into()
                    },
                )
            }
        };
        let mut response = Response::new(Full::from(reply));
        *response.status_mut() = status;
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let headers = [(header::CONTENT_TYPE, if is_protobuf { PROTOBUF } else { JSON })].into_iter().chain(extra);
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }

    async fn route(self: Arc<Self>, head: &Parts, body: &mut Incoming, is_protobuf: bool) -> Result<Vec<u8>, Refusal> {
        let refuse = |status, why: &str| Err(Refusal(status, why.into()));
        let (path, encoding) = (head.uri.path(), header_word(&head.headers, header::CONTENT_ENCODING));
        match path {
            _ if !self.is_authorized(&head.headers) => {
                return refuse(StatusCode::UNAUTHORIZED, "this collector needs its bearer token");
            }
            "/v1/traces" | "/v1/ack" if head.method != Method::POST => {
                return refuse(StatusCode::METHOD_NOT_ALLOWED, "use POST");
            }
            "/v1/traces" if !is_protobuf && header_word(&head.headers, header::CONTENT_TYPE) != JSON => {
                return refuse(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "the Content-Type must be application/json or application/x-protobuf",
                );
            }
            "/v1/traces" | "/v1/ack" => {}
            "/v1/logs" | "/v1/metrics" => {
                return refuse(StatusCode::NOT_FOUND, "tg-collect stores traces only, not logs or metrics");
            }
            _ => return refuse(StatusCode::NOT_FOUND, "the endpoints are POST /v1/traces and POST /v1/ack"),
        }
        let (sent, is_ack, service) = (self.read_body(body).await?, path == "/v1/ack", Arc::clone(&self));
        let work = move || {
            let body = service.decompress(sent, &encoding)?;
            if is_ack { service.ack(body).map(|reply| (reply, None)) } else { service.to_line(body, is_protobuf) }
        };
        let cannot_write =
            || Refusal(StatusCode::SERVICE_UNAVAILABLE, "the spans could not be stored; send them again".into());
        let (reply, line) = tokio::task::spawn_blocking(work).await.map_err(|_| cannot_write())??;
        match line {
            Some((line, ids)) => self.store.append(line, ids).await.then_some(reply).ok_or_else(cannot_write),
            None => Ok(reply),
        }
    }

    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let given =
            given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim());
        self.token.as_ref().is_none_or(|token| token.as_bytes().ct_eq(given.as_bytes()).into())
    }

    fn check_size(&self, bytes: u64) -> Result<(), Refusal> {
        let limit = self.max_request_bytes;
        if bytes > limit as u64 {
            Err(Refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the request is larger than the limit of {} MiB", limit >> 20),
            ))
        } else {
            Ok(())
        }
    }

    async fn read_body(&self, body: &mut Incoming) -> Result<Vec<u8>, Refusal> {
        self.check_size(body.size_hint().lower())?;
        let mut bytes = Vec::new();
        let stalled = |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the body stopped coming".into());
        while let Some(frame) = timeout(STALL_TIMEOUT, body.frame()).await.map_err(stalled)? {
            bytes.extend_from_slice(&frame.map_err(bad_data)?.into_data().unwrap_or_default());
            self.check_size(bytes.len() as u64)?;
        }
        Ok(bytes)
    }

    fn decompress(&self, sent: Vec<u8>, encoding: &str) -> Result<Vec<u8>, Refusal> {
        let decoder: Box<dyn Read> = match encoding {
            "" | "identity" => return Ok(sent),
            "gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(&sent[..])),
            "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(&sent[..])),
            "zstd" => Box::new(zstd::Decoder::with_buffer(&sent[..]).map_err(bad_data)?),
            _ => {
                return Err(Refusal(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "the Content-Encoding must be gzip, deflate, zstd or none".into(),
                ));
            }
        };
        let mut body = Vec::new();
        decoder
            .take(self.max_request_bytes as u64 + 1)
            .read_to_end(&mut body)
            .map_err(|error| bad_data(format!("cannot decompress: {error}")))?;
        self.check_size(body.len() as u64).map(|()| body)
    }

    fn ack(&self, body: Vec<u8>) -> Result<Vec<u8>, Refusal> {
        let manifests = Manifest::read_all(
            Inputs::from_stream("the manifest", io::Cursor::new(body)).with_record_limit(self.max_request_bytes),
        )
        .map_err(bad_data)?;
        if manifests.is_empty() {
            return Err(bad_data("the body holds no manifest; tg-fp --manifest makes one"));
        }
        let accepted = Vec::from_iter(self.store.accepted(manifests.values().flat_map(Manifest::ids)));
        Ok(format!("{}\n", json!({"accepted_ids": accepted})).into())
    }

    /// The reply to an export, and its line of the dump with its ids if it has spans.
    fn to_line(&self, body: Vec<u8>, is_protobuf: bool) -> Result<(Vec<u8>, Option<Line>), Refusal> {
        let mut line = if is_protobuf {
            // A request and the file format's `TracesData` are the same on the wire.
            serde_json::to_vec(&TracesData::decode(&body[..]).map_err(bad_data)?).map_err(bad_data)?
        } else {
            one_line(body)?
        };
        line.push(b'\n');
        let chunk = Chunk { bytes: &line, encoding: Encoding::Json, start: Position { file: "".into(), line: 1 } };
        let contents = ids::contents(&chunk, &self.store.adapter, &mut Default::default());
        if let Some(cause) = contents
            .fault
            .or(contents.has_other_signals.then(|| "tg-collect stores traces only, not logs or metrics".into()))
        {
            return Err(bad_data(cause));
        }
        Ok((if is_protobuf { Vec::new() } else { b"{}".into() }, (contents.spans > 0).then_some((line, contents.ids))))
    }
}

type Line = (Vec<u8>, Vec<u64>);

/// One JSON object, on one line. In valid JSON a line break can only be white space.
fn one_line(body: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    let text = body.trim_ascii();
    let mut cursor = Cursor::new(text, 0);
    cursor.object(|cursor, _| cursor.skip()).map_err(bad_data)?;
    if cursor.offset() < text.len() {
        return Err(bad_data("the body must be one request; send each line by itself"));
    }
    Ok(text.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }).collect())
}
