//! A request's body as plain bytes, within the size limit and the memory budget.

use super::budget::Account;
use super::reply::Refusal;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use std::io::Read;
use std::time::Duration;
use tokio::time::timeout;

/// How long a client may send nothing before it is dropped.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The pause after which a refused body is taken to have stopped.
const DRAIN_PAUSE: Duration = Duration::from_secs(2);
/// The most that is decompressed before it is charged and other requests get a turn.
const STEP_BYTES: u64 = 256 << 10;
/// A gRPC message follows a byte that says whether it is compressed, and four of length.
const GRPC_PREFIX_BYTES: usize = 5;

/// Reads the bytes of one request.
pub struct BodyReader<'r> {
    /// The size limit, before and after decompression.
    pub limit: usize,
    pub account: &'r mut Account,
}

impl BodyReader<'_> {
    /// The body of an HTTP request whose `Content-Encoding` is `encoding`.
    pub async fn http_body(&mut self, body: &mut Incoming, encoding: &str) -> Result<Vec<u8>, Refusal> {
        let sent = self.receive(body).await?;
        if matches!(encoding, "" | "identity") { Ok(sent) } else { self.decompress(&sent, encoding).await }
    }

    /// The one message of a gRPC call whose `grpc-encoding` is `encoding`.
    pub async fn grpc_message(&mut self, body: &mut Incoming, encoding: &str) -> Result<Vec<u8>, Refusal> {
        let mut sent = self.receive(body).await?;
        let malformed = || Refusal::bad_data("the call must carry exactly one gRPC message");
        let (&[is_compressed, length @ ..], message) =
            sent.split_first_chunk::<GRPC_PREFIX_BYTES>().ok_or_else(malformed)?;
        if u32::from_be_bytes(length) as usize != message.len() {
            return Err(malformed());
        }
        if is_compressed != 0 {
            return self.decompress(message, encoding).await;
        }
        sent.drain(..GRPC_PREFIX_BYTES);
        Ok(sent)
    }

    fn check_size(&self, bytes: usize) -> Result<(), Refusal> {
        if bytes <= self.limit {
            return Ok(());
        }
        let cause = format!("the request is larger than the limit of {} MiB (--max-request)", self.limit >> 20);
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
    }

    async fn receive(&mut self, body: &mut Incoming) -> Result<Vec<u8>, Refusal> {
        self.check_size(body.size_hint().lower().try_into().unwrap_or(usize::MAX))?;
        let stalled = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body stopped coming");
        let mut bytes = Vec::new();
        while let Some(frame) = timeout(STALL_TIMEOUT, body.frame()).await.map_err(stalled)? {
            let data = frame.map_err(Refusal::bad_data)?.into_data().unwrap_or_default();
            self.check_size(bytes.len() + data.len())?;
            self.account.charge(data.len()).await?;
            bytes.extend_from_slice(&data);
        }
        Ok(bytes)
    }

    async fn decompress(&mut self, sent: &[u8], encoding: &str) -> Result<Vec<u8>, Refusal> {
        let broken = |error| Refusal::bad_data(format!("cannot decompress: {error}"));
        let mut decoder: Box<dyn Read + Send> = match encoding {
            "gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(sent)),
            "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(sent)),
            "zstd" => Box::new(zstd::Decoder::with_buffer(sent).map_err(broken)?),
            _ => {
                let cause = "the encoding must be gzip, deflate, zstd or none";
                return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
            }
        };
        let mut bytes = Vec::new();
        loop {
            let count = decoder.by_ref().take(STEP_BYTES).read_to_end(&mut bytes).map_err(broken)?;
            if count == 0 {
                return Ok(bytes);
            }
            self.check_size(bytes.len())?;
            self.account.charge(count).await?;
            tokio::task::yield_now().await;
        }
    }
}

/// Reads and discards the rest of a refused body, since a client that is still sending may miss the reply.
pub async fn drain(body: &mut Incoming) {
    let until_it_stops = async { while let Ok(Some(Ok(_))) = timeout(DRAIN_PAUSE, body.frame()).await {} };
    let _gave_up = timeout(STALL_TIMEOUT, until_it_stops).await;
}
