//! The collector, on loopback ports of its own choosing.

use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::Duration;

const JSON: &str = "Content-Type: application/json";
const PROTOBUF: &str = "Content-Type: application/x-protobuf";

struct Collector {
    process: Child,
    address: String,
}

impl Collector {
    fn start(shell: &Shell, prefix: &str, flags: &str) -> Self {
        let script = format!("{prefix} exec tg-collect --out dump --listen 127.0.0.1:0 {flags}");
        let mut process = shell.command("bash").args(["-c", &script]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let address =
            lines.find_map(|line| Some(line.unwrap().strip_prefix("listening on http://")?.to_owned())).unwrap();
        std::thread::spawn(move || lines.count());
        Self { process, address }
    }

    fn post(&self, path: &str, headers: &str, body: impl AsRef<[u8]>) -> (u16, Vec<u8>) {
        post(&self.address, path, headers, body.as_ref()).unwrap()
    }

    fn accepted(&self, ids: &[String]) -> Value {
        let manifest = json!({"run_id": "r", "spans": ids.iter().map(|id| json!({"span_id": id})).collect::<Value>()});
        serde_json::from_slice::<Value>(&self.post("/v1/ack", JSON, manifest.to_string()).1).unwrap()["accepted_ids"]
            .take()
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        let _already_gone = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn exchange(address: &str, request: &[u8]) -> Option<Vec<u8>> {
    let (mut stream, mut reply) = (TcpStream::connect(address).ok()?, Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(20))).ok()?;
    stream.write_all(request).and_then(|()| stream.read_to_end(&mut reply)).ok()?;
    Some(reply)
}

fn post(address: &str, path: &str, headers: &str, body: &[u8]) -> Option<(u16, Vec<u8>)> {
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n{headers}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let reply = exchange(address, &[head.as_bytes(), body].concat())?;
    let body_start = reply.windows(4).position(|window| window == b"\r\n\r\n")? + 4;
    Some((str::from_utf8(&reply[9..12]).ok()?.parse().ok()?, reply[body_start..].to_vec()))
}

#[test]
fn protobuf_and_json_land_as_the_same_spans() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "");
    for number in 1..=14 {
        let body = gzip(&fixture(&format!("wire/pb/{number:03}.pb")));
        assert_eq!(
            collector.post("/v1/traces", &format!("{PROTOBUF}\r\nContent-Encoding: gzip"), body),
            (200, Vec::new())
        );
    }
    assert!(shell.run("tg-reduce --view dump").exits(0).out == feed("tg-reduce --view", dump("pydantic-ai")).out);
    for request in parse(&dump("pydantic-ai")) {
        assert_eq!(
            collector.post("/v1/traces", &format!("{JSON}; charset=utf-8"), format!("{request:#}")),
            (200, b"{}".into())
        );
    }
    assert_eq!(shell.run("tg-reduce dump").exits(0).out, feed("tg-reduce", dump("pydantic-ai")).out);
    assert_eq!(
        (shell.read("dump").lines().count(), shell.path("dump").metadata().unwrap().permissions().mode() & 0o777),
        (28, 0o600)
    );
}

#[test]
fn chunked_bodies_and_keep_alive_work_beside_a_stalled_client() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "");
    let mut stalled = TcpStream::connect(&collector.address).unwrap();
    write!(stalled, "POST /v1/traces HTTP/1.1\r\n{JSON}\r\nContent-Length: 99\r\n\r\n{{").unwrap();
    let request = |number, connection: &str| {
        let body = otlp(&[root(number, "r")]);
        format!(
            "POST /v1/traces HTTP/1.1\r\nConnection: {connection}\r\n{JSON}\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n",
            &body[..9],
            body.len() - 9,
            &body[9..]
        )
    };
    let replies = exchange(&collector.address, (request(1, "keep-alive") + &request(2, "close")).as_bytes()).unwrap();
    assert_eq!(String::from_utf8(replies).unwrap().matches("200 OK").count(), 2);
    assert_eq!(collector.accepted(&[id(1), id(2), id(3)]), json!([id(1), id(2)]));
}

#[test]
fn refusals_follow_the_specification_and_store_nothing() {
    let shell = Shell::new();
    let (collector, good) = (Collector::start(&shell, "", "--max-request 1"), otlp(&[root(1, "r")]));
    let (zipped, large) = (format!("{JSON}\r\nContent-Encoding: gzip"), good.clone() + &" ".repeat(2 << 20));
    let cases: [(&str, &str, Vec<u8>, u16); 11] = [
        ("/v1/traces", JSON, good[..good.len() - 3].into(), 400),
        ("/v1/traces", JSON, good.repeat(2).into(), 400),
        ("/v1/traces", JSON, br#"{"resourceSpans":7}"#.into(), 400),
        ("/v1/traces", JSON, br#"{"resourceLogs":[]}"#.into(), 400),
        ("/v1/traces", &zipped, good.clone().into(), 400),
        ("/v1/traces", JSON, large.clone().into(), 413),
        ("/v1/traces", &zipped, gzip(large.as_bytes()), 413),
        ("/v1/traces", "Content-Type: text/plain", good.clone().into(), 415),
        ("/v1/logs", JSON, b"{}".into(), 404),
        ("/v1/ack", JSON, b"{}".into(), 400),
        ("/v1/ack", JSON, Vec::new(), 400),
    ];
    for (path, headers, body, expected) in cases {
        let (status, reply) = collector.post(path, headers, body);
        assert!(
            status == expected && serde_json::from_slice::<Value>(&reply).unwrap()["message"].is_string(),
            "{path}, {headers}: {status}"
        );
    }
    assert!(matches!(collector.post("/v1/traces", PROTOBUF, b"\x0a\xff"), (400, reply) if reply[0] == 0x12));
    assert_eq!((collector.post("/v1/traces", JSON, "{}").0, shell.read("dump")), (200, String::new()));
}

#[test]
fn a_failed_write_is_a_503_and_leaves_the_dump_whole() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "trap '' XFSZ; ulimit -f 1;", "");
    let statuses = [root(1, "r"), root(2, &"x".repeat(2000)), root(3, "s")]
        .map(|span| collector.post("/v1/traces", JSON, otlp(&[span])).0);
    assert_eq!((statuses, collector.accepted(&[id(1), id(2), id(3)])), ([200, 503, 200], json!([id(1), id(3)])));
    shell.run("tg-reduce dump").exits(0);
}

#[test]
fn a_restart_keeps_what_was_stored_and_sets_a_torn_tail_aside() {
    let shell = Shell::new();
    let torn = otlp(&[root(2, "s")]);
    shell.save("dump", otlp(&[root(1, "r")]) + &torn[..torn.len() - 4]);
    let collector = Collector::start(&shell, "", "");
    collector.post("/v1/traces", JSON, otlp(&[root(3, "t")]));
    assert_eq!(collector.accepted(&[id(1), id(2), id(3)]), json!([id(1), id(3)]));
    assert_eq!(column(&shell.run("tg-reduce dump").exits(0).rows(), "run_id"), json!(["r", "t"]));
    assert!(torn.starts_with(shell.read(".dump.torn").trim()));
    shell.run("tg-collect --out dump --listen 127.0.0.1:0").exits(3).says("another tg-collect");
    for foreign in ["notes", "{\"a\":1}\n"] {
        shell
            .save("other", foreign)
            .run("tg-collect --out other --listen 127.0.0.1:0")
            .exits(3)
            .says("nothing is appended");
        assert_eq!(shell.read("other"), foreign);
    }
}

#[test]
fn no_acknowledged_id_is_lost_when_the_collector_is_killed_under_load() {
    let (shell, stored, mut rng) = (Shell::new(), Mutex::new(Vec::new()), fastrand::Rng::with_seed(9));
    for round in 0..8 {
        let mut collector = Collector::start(&shell, "", "");
        let known = stored.lock().unwrap().clone();
        assert_eq!(collector.accepted(&known), json!(known));
        let (address, stored, enough) = (&collector.address.clone(), &stored, known.len() + rng.usize(5..40));
        std::thread::scope(|scope| {
            let client = |client: u64| {
                scope.spawn(move || {
                    for number in (1..100).map(|request| round << 32 | client << 16 | request) {
                        let request =
                            otlp(&[with(root(number, "r"), json!({"attributes": {"padding": "x".repeat(30_000)}}))]);
                        let Some((200, _)) = post(address, "/v1/traces", JSON, request.as_bytes()) else { return };
                        stored.lock().unwrap().push(id(number));
                    }
                })
            };
            let clients: Vec<_> = (0..4).map(client).collect();
            while stored.lock().unwrap().len() < enough && !clients.iter().all(|client| client.is_finished()) {
                std::thread::sleep(Duration::from_micros(200));
            }
            collector.process.kill().unwrap();
        });
    }
    let (collector, stored) = (Collector::start(&shell, "", ""), stored.into_inner().unwrap());
    assert!(stored.len() >= 40 && collector.accepted(&stored) == json!(stored));
    let rows = shell.run("tg-reduce dump").exits(0).out;
    assert!(stored.iter().all(|id| rows.contains(id)));
}

#[test]
fn a_token_guards_both_endpoints_and_any_wider_address() {
    let shell = Shell::new();
    shell.run("tg-collect --out dump --listen 0.0.0.0:0").exits(3).says("--token-file");
    shell.save("token", "\n").run("tg-collect --out dump --token-file token").exits(3).says("one token");
    let collector = Collector::start(shell.save("token", "sesame\r\n"), "", "--token-file token");
    let status = |path, token: &str| collector.post(path, &format!("{JSON}\r\nAuthorization: {token}"), "{}").0;
    assert_eq!(
        [status("/v1/traces", "Bearer sesam"), status("/v1/ack", ""), status("/v1/traces", "Bearer sesame")],
        [401, 401, 200]
    );
}

#[test]
fn a_commands_spans_go_to_stdout_and_its_status_is_kept() {
    let shell = Shell::new();
    let agent = r#"import os, sys, urllib.request as web
print("working")
for line in open("spans", "rb"):
    web.urlopen(web.Request(os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], line, {"Content-Type": "application/json"}))
sys.exit(int(sys.argv[1]))"#;
    shell.save("agent.py", agent).save("spans", dump("strands"));
    shell
        .run("tg-collect -- python3 agent.py 0 | tg-reduce | tg-fp | tg-gate")
        .exits(0)
        .says("working")
        .says("5 ready");
    shell.run("tg-collect -- python3 agent.py 7").exits(7).says("the command failed");
    shell.run("tg-collect -- ./none").exits(3).says("cannot run");
    let script = "tg-collect -- bash -c 'trap \"exit 42\" TERM; touch up; for i in {1..600}; do sleep 0.05; done' &
        until [ -e up ]; do sleep 0.02; done; kill -TERM $!; wait $!";
    shell.run(script).exits(42);
}

#[test]
fn a_request_in_flight_finishes_before_the_exit() {
    let shell = Shell::new();
    let (mut collector, body) = (Collector::start(&shell, "", ""), otlp(&[root(1, "r")]));
    let (mut stream, mut reply) = (TcpStream::connect(&collector.address).unwrap(), [0; 25]);
    write!(
        stream,
        "POST /v1/traces HTTP/1.1\r\n{JSON}\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    stream.read_exact(&mut reply).unwrap();
    shell.run(&format!("kill -TERM {}; sleep 0.2", collector.process.id())).exits(0);
    stream.write_all(body.as_bytes()).and_then(|()| stream.read_exact(&mut reply)).unwrap();
    assert!(reply.starts_with(b"HTTP/1.1 200") && collector.process.wait().unwrap().success());
    assert_eq!(shell.read("dump"), body);
}

#[test]
fn an_id_is_acknowledged_only_in_its_trace() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "");
    assert_eq!(collector.post("/v1/traces", JSON, otlp(&[tool(2, 1, "a")])).0, 200);
    let accepted = |trace: &str| {
        let manifest = json!({"run_id": "r", "spans": [{"span_id": id(2), "trace_id": trace}]});
        parse(str::from_utf8(&collector.post("/v1/ack", JSON, manifest.to_string()).1).unwrap())[0]["accepted_ids"]
            .take()
    };
    assert_eq!([accepted(TRACE), accepted(&"ab".repeat(16))], [json!([id(2)]), json!([])]);
}

#[test]
fn spans_of_a_command_that_were_refused_hold_every_run() {
    let shell = Shell::new();
    shell.save("whole", otlp(&[root(1, "r")])).save("torn", "{\"resourceSpans\":[");
    shell.save("post", "for body in whole torn; do curl -s --json @$body $OTEL_EXPORTER_OTLP_ENDPOINT/v1/traces; done");
    shell.run("tg-collect -- bash post > dump").exits(3).says("refused");
    shell.run("tg-reduce dump | tg-gate").exits(2).says("1 held");
}
