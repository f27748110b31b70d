//! The endpoints. A request is answered with success only once all of it is in the dump.

use super::ack;
use super::body::{self, BodyReader};
use super::budget::{Account, Budget};
use super::line::Line;
use super::reply::{Protocol, Refusal, Reply};
use super::store::Store;
use crate::decode::Signal;
use crate::input::Notify;
use crate::parallel::lock;
use hyper::body::Incoming;
use hyper::header;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use std::sync::{Arc, Mutex};
use subtle::ConstantTimeEq;

/// The memory budget, in requests of the largest size.
const BUDGET_IN_REQUESTS: usize = 2;
/// The memory that the work on a body takes, in bodies. Protobuf usually doubles as JSON.
const WORK_IN_BODIES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Endpoint {
    Export(Signal),
    Ack,
}

impl Endpoint {
    fn at(path: &str) -> Option<Self> {
        Some(match path {
            "/v1/traces" | "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => {
                Self::Export(Signal::Traces)
            }
            "/v1/logs" | "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => Self::Export(Signal::Logs),
            "/v1/ack" => Self::Ack,
            _ => return None,
        })
    }
}

/// What clients have done so far.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// Exports that began and are not stored: refused, abandoned, or still in flight.
    pub unstored_exports: usize,
    pub spans: usize,
    pub log_records: usize,
    pub acks: usize,
}

/// What every connection shares.
pub struct Service {
    pub store: Store,
    pub token: Option<String>,
    max_request_bytes: usize,
    budget: Budget,
    traffic: Mutex<Traffic>,
    notify: Notify<'static>,
}

impl Service {
    pub fn new(store: Store, token: Option<String>, max_request_bytes: usize, notify: Notify<'static>) -> Self {
        let budget = Budget::new(max_request_bytes.saturating_mul(BUDGET_IN_REQUESTS));
        Self { store, token, max_request_bytes, budget, traffic: Mutex::default(), notify }
    }

    pub fn traffic(&self) -> Traffic {
        *lock(&self.traffic)
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let (head, mut body) = request.into_parts();
        let endpoint = Endpoint::at(head.uri.path());
        let protocol = match endpoint {
            Some(Endpoint::Ack) => Some(Protocol::Json),
            _ => Protocol::of(&header_word(&head, "content-type")),
        };
        let outcome = match self.admit(&head, endpoint) {
            Ok(Endpoint::Ack) => self.acknowledge(&head, &mut body).await,
            Ok(Endpoint::Export(signal)) => {
                let outcome = self.export(signal, protocol, &head, &mut body).await;
                outcome.inspect_err(|Refusal { status, cause }| {
                    (self.notify)(&format!("refused a request with {status}: {cause}"));
                })
            }
            Err(refusal) => Err(refusal),
        };
        match outcome {
            Ok(reply) => reply,
            Err(refusal) => {
                // Reading would invite a client that asked first to send its body.
                if !head.headers.contains_key(header::EXPECT) {
                    body::drain(&mut body).await;
                }
                protocol.unwrap_or(Protocol::Json).refused(&refusal)
            }
        }
    }

    fn admit(&self, head: &Parts, endpoint: Option<Endpoint>) -> Result<Endpoint, Refusal> {
        if !self.is_authorized(head) {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "this collector needs its bearer token"));
        }
        let Some(endpoint) = endpoint else {
            let cause = "tg-collect stores no metrics: it takes /v1/traces and /v1/logs and answers /v1/ack";
            return Err(Refusal::new(StatusCode::NOT_FOUND, cause));
        };
        if head.method != Method::POST {
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "use POST"));
        }
        Ok(endpoint)
    }

    fn is_authorized(&self, head: &Parts) -> bool {
        let Some(token) = &self.token else {
            return true;
        };
        let (scheme, given) = header_text(head, "authorization").split_once(' ').unwrap_or_default();
        scheme.eq_ignore_ascii_case("bearer") && token.as_bytes().ct_eq(given.trim().as_bytes()).into()
    }

    async fn export(
        self: &Arc<Self>,
        signal: Signal,
        protocol: Option<Protocol>,
        head: &Parts,
        body: &mut Incoming,
    ) -> Result<Reply, Refusal> {
        // Counted first, since a client that hangs up ends this function at any `await`.
        lock(&self.traffic).unstored_exports += 1;
        let protocol = protocol.ok_or_else(|| {
            let cause = "the Content-Type must be application/json, application/x-protobuf or application/grpc";
            Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause)
        })?;
        let (body, account) = self.read(protocol, head, body).await?;
        let service = Arc::clone(self);
        let line =
            off_thread(move || Line::of_request(body, protocol, signal, &service.store.adapter, account)).await?;
        let (spans, log_records) = line.as_ref().map_or((0, 0), |line| (line.spans, line.log_records));
        if let Some(line) = line
            && !self.store.append(line).await
        {
            return Err(Refusal::unavailable("the request could not be stored; send it again"));
        }
        let mut traffic = lock(&self.traffic);
        traffic.unstored_exports -= 1;
        traffic.spans += spans;
        traffic.log_records += log_records;
        Ok(protocol.stored())
    }

    async fn acknowledge(self: &Arc<Self>, head: &Parts, body: &mut Incoming) -> Result<Reply, Refusal> {
        lock(&self.traffic).acks += 1;
        let (body, _held_to_the_end) = self.read(Protocol::Json, head, body).await?;
        let service = Arc::clone(self);
        let ack = off_thread(move || ack::answer(&service.store, body, service.max_request_bytes)).await?;
        Ok(Protocol::Json.reply(ack))
    }

    /// The plain body, and the account that is charged for it and for the work on it.
    async fn read(&self, protocol: Protocol, head: &Parts, body: &mut Incoming) -> Result<(Vec<u8>, Account), Refusal> {
        let mut account = self.budget.open_account();
        let mut reader = BodyReader { limit: self.max_request_bytes, account: &mut account };
        let bytes = match protocol {
            Protocol::Grpc => reader.grpc_message(body, &header_word(head, "grpc-encoding")).await?,
            _ => reader.http_body(body, &header_word(head, "content-encoding")).await?,
        };
        account.charge(WORK_IN_BODIES * bytes.len()).await?;
        Ok((bytes, account))
    }
}

/// Does long work where it holds up no connection.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Refusal::unavailable("the collector is stopping"))?
}

fn header_text<'h>(head: &'h Parts, name: &str) -> &'h str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// A header's value without its parameters, in lower case.
fn header_word(head: &Parts, name: &str) -> String {
    header_text(head, name).split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
