//! The settings that point a command's OpenTelemetry SDK at this collector.
//!
//! Endpoints are always replaced. Any other choice that the user made stays.

use super::reply::percent_encoded;
use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

/// An SDK drops what does not fit its queue, 2,048 by default, and a lost leaf span leaves no sign.
/// Some SDKs allocate the queue at once, so it cannot be endless.
const QUEUE_SIZE: &str = "262144";
/// The protocol that most SDKs can speak without another package.
const PROTOCOL: &str = "http/protobuf";

const DEFAULTS: [(&str, &str); 6] = [
    ("OTEL_TRACES_EXPORTER", "otlp"),
    ("OTEL_LOGS_EXPORTER", "otlp"),
    ("OTEL_METRICS_EXPORTER", "none"),
    ("OTEL_EXPORTER_OTLP_PROTOCOL", PROTOCOL),
    ("OTEL_BSP_MAX_QUEUE_SIZE", QUEUE_SIZE),
    ("OTEL_BLRP_MAX_QUEUE_SIZE", QUEUE_SIZE),
];

/// Sets the environment of `command` for a collector at `address`.
pub fn point_here(command: &mut Command, mut address: SocketAddr, token: Option<&str>) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    for (name, default) in DEFAULTS {
        command.env(name, setting(name).unwrap_or(default.into()));
    }
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"));
    for (signal, path) in [("TRACES", "/v1/traces"), ("LOGS", "/v1/logs")] {
        let protocol_name = format!("OTEL_EXPORTER_OTLP_{signal}_PROTOCOL");
        let chosen = setting(&protocol_name).or_else(|| setting("OTEL_EXPORTER_OTLP_PROTOCOL"));
        let protocol = chosen.unwrap_or(PROTOCOL.into());
        let path = if protocol == "grpc" { "" } else { path };
        command.env(format!("OTEL_EXPORTER_OTLP_{signal}_ENDPOINT"), format!("http://{address}{path}"));
        command.env(protocol_name, protocol);
    }
    if let Some(token) = token {
        let header = format!("authorization={}", percent_encoded(&format!("Bearer {token}")));
        for signal in ["", "TRACES_", "LOGS_"] {
            command.env(format!("OTEL_EXPORTER_OTLP_{signal}HEADERS"), &header);
        }
    }
    // A proxy in the environment must not see the spans.
    for (name, other_spelling) in [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")] {
        let hosts = match setting(name).or_else(|| setting(other_spelling)) {
            None => address.ip().to_string(),
            Some(hosts) if hosts == "*" => hosts,
            Some(hosts) => format!("{hosts},{}", address.ip()),
        };
        command.env(name, hosts);
    }
}

/// The user's own setting. To an SDK, an empty one is none.
fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
