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
        ("/v1/traces", JSON, br#"{"resourceMetrics":[]}"#.into(), 400),
        ("/v1/traces", &zipped, good.clone().into(), 400),
        ("/v1/traces", JSON, large.clone().into(), 413),
        ("/v1/traces", &zipped, gzip(large.as_bytes()), 413),
        ("/v1/traces", "Content-Type: text/plain", good.clone().into(), 415),
        ("/v1/metrics", JSON, b"{}".into(), 404),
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
    let resend = format!("curl -si --noproxy '*' --json @- http://{}/v1/traces", collector.address);
    assert!(shell.feed(&resend, otlp(&[root(2, &"x".repeat(2000))])).out.contains("retry-after: 1"));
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
}

#[test]
fn no_other_file_is_changed_in_any_way() {
    let request = otlp(&[root(1, "r")]);
    let foreign = [
        "notes".into(),
        "\n\n".into(),
        "{}".into(),
        "{\"a\":1}\n".into(),
        "{\"a\": [1,".into(),
        "\0\0\0\0".into(),
        "{{ template }}".into(),
        "{\"resourceMetrics\":[]}\n".into(),
        format!("{:#}\n", parse(&request)[0]),
        format!("{request}{}", typed("ab")),
        format!("{request}my notes"),
    ];
    let shell = Shell::new();
    shell.run("touch other; chmod 644 other; ln -s other link").exits(0);
    for content in foreign {
        shell.save("other", &content).run("tg-collect --out link -- true").exits(3).says("nothing is appended");
        let mode = shell.path("other").metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((shell.read("other"), mode), (content, 0o644));
    }
    shell.save("other", "notes").save("dump", format!("{request}{{\"reso"));
    shell.run("ln -s other .dump.torn; tg-collect --out dump -- true").exits(0);
    assert_eq!((shell.read("other"), shell.read(".dump.torn.2")), ("notes".into(), "{\"reso".into()));
}

#[test]
fn a_dump_of_format_version_1_is_appended_to_and_acknowledged() {
    let shell = Shell::new();
    let stored = String::from_utf8(fixture("stored/v1/collector.jsonl")).unwrap();
    let ids: Vec<String> =
        one_span_each(&stored).iter().map(|request| span_in(request)["spanId"].as_str().unwrap().into()).collect();
    let collector = Collector::start(shell.save("dump", &stored), "", "");
    assert_eq!(collector.post("/v1/traces", JSON, otlp(&[root(1, "r")])).0, 200);
    assert_eq!((collector.accepted(&ids), shell.read("dump")), (json!(ids), stored + &otlp(&[root(1, "r")])));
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

/// Sends the file named first to the collector that wraps the script.
const SEND: &str = "curl -sf --json @$1 $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";

/// A folder with the script `send`, and the whole runs `a` and `b`.
fn recording() -> Shell {
    let shell = Shell::new();
    let other_trace = json!({"traceId": "ab".repeat(16)});
    shell.save("send", SEND).save("a", otlp(&[root(1, "a")])).save("b", otlp(&[with(root(2, "b"), other_trace)]));
    shell
}

fn gap_reasons(shell: &Shell) -> Value {
    column(&shell.run("tg-reduce dump").of_kind("gap"), "reason")
}

#[test]
fn a_failed_command_is_told_of_and_a_killed_one_holds_every_run() {
    let shell = recording();
    shell.run("tg-collect -- sh -c 'sh send a; exit 1' > dump").exits(1);
    assert_eq!(gap_reasons(&shell), json!(["command_failed"]));
    shell.run("tg-gate dump").exits(2).says("1 ready");
    shell.run("tg-gate dump --allow command_failed").exits(0);
    for (ending, status) in [("kill -KILL $$", 137), ("exit 139", 139), ("timeout 0.01 sleep 9", 124)] {
        shell.run(&format!("tg-collect -- sh -c 'sh send a; {ending}' > dump")).exits(status);
        assert_eq!(gap_reasons(&shell), json!(["unfinished"]));
        shell.run("tg-gate dump --allow command_failed").exits(2).says("1 held");
    }
}

#[test]
fn a_command_that_sends_nothing_cannot_pass_on_an_earlier_ones_spans() {
    for (command, status, message) in [("true", 0, "no span arrived"), ("./none", 3, "cannot run")] {
        let shell = recording();
        shell.run("tg-collect --out dump -- sh send a && tg-gate dump").exits(0);
        shell.run(&format!("tg-collect -q --out dump -- {command}")).exits(status).says(message);
        shell.run("tg-gate dump").exits(2);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_outlives_the_command_is_waited_for_or_leaves_a_gap() {
    let shell = recording();
    shell.run("tg-collect -- sh -c 'sh send a; (sleep 0.3; setsid -f sh send b) &' > dump").exits(0);
    shell.run("tg-gate dump").exits(0).says("2 ready");
    let script = "tg-collect --linger 50ms -- sh -c 'sh send a; sleep 60 >&- 2>&- & echo $! > pid' > dump";
    shell.run(&format!("{script}; kill $(cat pid)")).exits(0).says("--linger");
    assert_eq!(gap_reasons(&shell), json!(["unfinished"]));
    // This reader is a child of the collector too, and ends only after it.
    let ran = shell.run("(exec tg-collect -- sh send a > >(tg-reduce))").exits(0);
    assert_eq!(column(&ran.rows(), "kind"), json!(["run"]));
}

#[test]
fn a_commands_sdk_is_pointed_here_and_its_own_choices_stay() {
    let settings = |own: &str| {
        let script = format!("echo 'a,b%' > token; env -i PATH=$PATH {own} tg-collect --token-file token -- env");
        sh(&script).exits(0)
    };
    settings("OTEL_BSP_MAX_QUEUE_SIZE=")
        .says("OTEL_BSP_MAX_QUEUE_SIZE=262144\n")
        .says("OTEL_LOGS_EXPORTER=otlp\n")
        .says("/v1/logs\n")
        .says("OTEL_EXPORTER_OTLP_LOGS_HEADERS=authorization=Bearer%20a%2Cb%25\n");
    let own = settings("OTEL_BSP_MAX_QUEUE_SIZE=9 OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
        .says("OTEL_BSP_MAX_QUEUE_SIZE=9\n")
        .says("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc\n");
    assert!(!own.err.contains("/v1/"));
}

#[test]
fn the_dump_equals_a_direct_read_of_what_was_accepted() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "");
    let mut rng = fastrand::Rng::with_seed(11);
    let mut bodies = Vec::from(["old", "nan", "utf8"].map(|name| fixture(&format!("faults/{name}.pb"))));
    for _ in 0..150 {
        let mut damaged = bodies[rng.usize(..3)].clone();
        let at = rng.usize(1..damaged.len());
        damaged[at] = rng.u8(..);
        bodies.push(damaged);
    }
    let mut accepted = Vec::new();
    for (index, body) in bodies.iter().enumerate() {
        match collector.post("/v1/traces", PROTOBUF, body).0 {
            200 => accepted.extend([&(body.len() as u32).to_be_bytes(), &body[..]].concat()),
            status => assert!(status == 400 && index >= 3, "{status} for request {index}"),
        }
    }
    shell.save("accepted", accepted);
    for reader in ["tg-reduce -q --view", "tg-reduce -q"] {
        let direct = shell.run(&format!("{reader} accepted")).out;
        assert!(!direct.is_empty() && shell.run(&format!("{reader} dump")).out == direct, "{reader}");
    }
    // Only a field that OTLP does not have.
    assert_eq!(collector.post("/v1/traces", PROTOBUF, b"\x0a\x03\x4a\x01x").0, 400);
}

/// A protobuf request of one log record: its time, and the event name `hi`.
const LOG_REQUEST: &[u8] = b"\x0a\x11\x12\x0f\x12\x0d\x09\x07\0\0\0\0\0\0\0\x62\x02hi";
const LOG_LINE: &str =
    "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"timeUnixNano\":\"7\",\"eventName\":\"hi\"}]}]}]}\n";

#[test]
fn log_records_are_stored_and_never_taken_for_spans() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "");
    assert_eq!(collector.post("/v1/logs", PROTOBUF, LOG_REQUEST).0, 200);
    assert_eq!(collector.post("/v1/logs", JSON, LOG_LINE).0, 200);
    assert_eq!(collector.post("/v1/traces", PROTOBUF, LOG_REQUEST).0, 400);
    assert_eq!(collector.post("/v1/logs", PROTOBUF, fixture("wire/pb/001.pb")).0, 400);
    drop(collector);
    let _reopened = Collector::start(&shell, "", "");
    assert_eq!(shell.read("dump"), LOG_LINE.repeat(2));
}

#[test]
fn grpc_stores_the_same_lines_behind_the_same_token() {
    const TRACES: &str = "trace.v1.TraceService";
    const TOKEN: &str = "-H 'authorization: Bearer sesame'";
    let shell = Shell::new();
    let collector = Collector::start(shell.save("token", "sesame"), "", "--token-file token --max-request 1");
    let framed = |flag: u8, message: &[u8]| [&[flag][..], &(message.len() as u32).to_be_bytes(), message].concat();
    let status = |service: &str, flags: &str, body: &[u8]| {
        let url = format!("http://{}/opentelemetry.proto.collector.{service}/Export", collector.address);
        let script = format!(
            "curl -sSf --noproxy '*' --http2-prior-knowledge \
             -H 'content-type: application/grpc' -H 'grpc-encoding: gzip' {flags} \
             --data-binary @- -D - -o /dev/null {url} | sed -n 's/^grpc-status: //p'"
        );
        shell.feed(&script, body).exits(0).out.trim().parse::<u8>().unwrap()
    };
    let spans = fixture("wire/pb/001.pb");
    assert_eq!(status(TRACES, "", &framed(0, &spans)), 16);
    assert_eq!(status(TRACES, TOKEN, &framed(0, &spans).repeat(2)), 3);
    assert_eq!(status(TRACES, TOKEN, &framed(0, b"\x0a\xff")), 3);
    assert_eq!(status(TRACES, TOKEN, &framed(1, &gzip(&vec![0; 2 << 20]))), 8);
    assert_eq!(status("metrics.v1.MetricsService", TOKEN, &framed(0, b"")), 12);
    assert_eq!(shell.read("dump"), "");
    assert_eq!(status(TRACES, TOKEN, &framed(0, &spans)), 0);
    assert_eq!(status(TRACES, TOKEN, &framed(1, &gzip(&spans))), 0);
    assert_eq!(status("logs.v1.LogsService", TOKEN, &framed(0, LOG_REQUEST)), 0);
    assert_eq!(collector.post("/v1/traces", &format!("{PROTOBUF}\r\nAuthorization: Bearer sesame"), &spans).0, 200);
    let dump = shell.read("dump");
    let lines: Vec<&str> = dump.lines().collect();
    assert_eq!(lines, [lines[3], lines[3], LOG_LINE.trim(), lines[3]]);
}

#[test]
fn requests_take_turns_at_the_memory_budget_and_get_503_while_it_stays_spent() {
    let shell = Shell::new();
    let collector = Collector::start(&shell, "", "--max-request 1");
    let large = |number| otlp(&[with(root(number, "r"), json!({"attributes": {"padding": "x".repeat(1_000_000)}}))]);
    std::thread::scope(|scope| {
        for number in 1..=8 {
            let (collector, body) = (&collector, large(number));
            scope.spawn(move || assert_eq!(collector.post("/v1/traces", JSON, body).0, 200));
        }
    });
    // Uploads that stop short: two fill the budget, and the third overdraws it.
    let request = |body: &str| {
        format!(
            "POST /v1/traces HTTP/1.1\r\nConnection: close\r\n{JSON}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    let stall = |_| {
        let mut stream = TcpStream::connect(&collector.address).unwrap();
        stream.write_all(request(&large(9)).strip_suffix('\n').unwrap().as_bytes()).unwrap();
        stream
    };
    let stalled = [1, 2, 3].map(stall);
    // It is small on the wire, so only its decompressed bytes can be what does not fit.
    let zipped = gzip(large(10).as_bytes());
    let headers = format!("{JSON}\r\nContent-Encoding: gzip");
    let mut replies = (0..50).map(|_| collector.post("/v1/traces", &headers, &zipped).0);
    assert_eq!(replies.find(|status| *status != 200), Some(503));
    drop(stalled);
    assert_eq!(collector.post("/v1/traces", &headers, &zipped).0, 200);
}
