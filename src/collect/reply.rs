//! Replies, as the OTLP specification words them for HTTP and for gRPC.

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use serde_json::json;
use std::convert::Infallible;

pub type Reply = Response<BoxBody<Bytes, Infallible>>;

const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
const GRPC_MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
/// An uncompressed gRPC message of no bytes, which says that everything was accepted.
const GRPC_EMPTY_MESSAGE: &[u8] = &[0; 5];
/// The key of field 2 of `google.rpc.Status`, its message.
const STATUS_MESSAGE_KEY: u8 = 0x12;
/// A message is cut to this, so that its length takes one byte in protobuf.
const LONGEST_MESSAGE: usize = 127;

/// Why a request was not served.
pub struct Refusal {
    pub status: StatusCode,
    pub cause: String,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string() }
    }

    /// No resend would mend it.
    pub fn bad_data(cause: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// Exporters send the request again after this one.
    pub fn unavailable(cause: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    /// The gRPC code that exporters treat as they treat the HTTP status.
    fn grpc_code(&self) -> u16 {
        match self.status {
            StatusCode::BAD_REQUEST => 3,          // INVALID_ARGUMENT
            StatusCode::REQUEST_TIMEOUT => 4,      // DEADLINE_EXCEEDED
            StatusCode::PAYLOAD_TOO_LARGE => 8,    // RESOURCE_EXHAUSTED
            StatusCode::SERVICE_UNAVAILABLE => 14, // UNAVAILABLE
            StatusCode::UNAUTHORIZED => 16,        // UNAUTHENTICATED
            _ => 12,                               // UNIMPLEMENTED
        }
    }

    /// The header that tells the client what to do next.
    fn advice(&self) -> Option<(HeaderName, HeaderValue)> {
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => (header::ALLOW, "POST"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return None,
        };
        Some((name, HeaderValue::from_static(value)))
    }
}

/// How a request is encoded, and so its reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Json,
    Protobuf,
    Grpc,
}

impl Protocol {
    pub fn of(content_type: &str) -> Option<Self> {
        match content_type {
            "application/json" => Some(Self::Json),
            "application/x-protobuf" | "application/protobuf" => Some(Self::Protobuf),
            "application/grpc" | "application/grpc+proto" => Some(Self::Grpc),
            _ => None,
        }
    }

    /// A reply with this body.
    pub fn reply(self, body: impl Into<Bytes>) -> Reply {
        self.labelled(Full::new(body.into()).boxed())
    }

    fn labelled(self, body: BoxBody<Bytes, Infallible>) -> Reply {
        let content_type = match self {
            Self::Json => "application/json",
            Self::Protobuf => "application/x-protobuf",
            Self::Grpc => "application/grpc",
        };
        let mut reply = Response::new(body);
        reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        reply
    }

    /// The reply to an export that is stored whole.
    pub fn stored(self) -> Reply {
        match self {
            Self::Json => self.reply("{}"),
            Self::Protobuf => self.reply(""),
            Self::Grpc => {
                let trailers = HeaderMap::from_iter([(GRPC_STATUS, HeaderValue::from(0))]);
                // Mapping hides the length, at which some clients would stop before the trailers.
                let message = Full::new(Bytes::from_static(GRPC_EMPTY_MESSAGE)).map_frame(|frame| frame);
                self.labelled(message.with_trailers(std::future::ready(Some(Ok(trailers)))).boxed())
            }
        }
    }

    pub fn refused(self, refusal: &Refusal) -> Reply {
        let cause = &refusal.cause;
        let mut reply = match self {
            Self::Json => self.reply(json!({"message": cause}).to_string()),
            Self::Protobuf => {
                let message = &cause.as_bytes()[..cause.floor_char_boundary(LONGEST_MESSAGE)];
                self.reply([&[STATUS_MESSAGE_KEY, message.len() as u8], message].concat())
            }
            Self::Grpc => self.labelled(Empty::new().boxed()),
        };
        let headers = reply.headers_mut();
        headers.extend(refusal.advice());
        if self == Self::Grpc {
            // To HTTP, every gRPC call succeeds.
            headers.insert(GRPC_STATUS, refusal.grpc_code().into());
            headers.extend(HeaderValue::try_from(percent_encoded(cause)).ok().map(|cause| (GRPC_MESSAGE, cause)));
        } else {
            *reply.status_mut() = refusal.status;
        }
        reply
    }
}

/// Text that is safe in a gRPC message header, and as a value in OpenTelemetry's lists of headers.
pub fn percent_encoded(text: &str) -> String {
    let spell = |byte: u8| match byte {
        b'!'..=b'~' if !b"%,;+\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(spell).collect()
}
