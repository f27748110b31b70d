//! A scratch folder with the binaries on its PATH, and builders of spans and rows.

use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const TRACE: &str = "7a11c0de00000000000000000000a001";

/// A folder to run commands in. `fixtures`, `scripts` and `docs` are linked into it.
pub struct Shell(TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["fixtures", "scripts", "docs"] {
            std::os::unix::fs::symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_tg-reduce")).parent().unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command.env("PYTHONDONTWRITEBYTECODE", "1").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        self.feed(script, "")
    }

    /// A script that hangs fails with status 124.
    pub fn feed(&self, script: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command("timeout");
        command
            .args(["120", "bash", "-o", "pipefail", "-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

pub fn sh(script: &str) -> Ran {
    Shell::new().run(script)
}

pub fn feed(script: &str, input: impl AsRef<[u8]>) -> Ran {
    Shell::new().feed(script, input)
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout: {:.2000}\nstderr: {}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "{text:?} is not in: {}", self.err);
        self
    }

    pub fn rows(&self) -> Vec<Value> {
        parse(&self.out)
    }

    pub fn of_kind(&self, kind: &str) -> Vec<Value> {
        self.rows().into_iter().filter(|row| row["kind"] == kind).collect()
    }

    /// One field of each call.
    pub fn calls(&self, field: &str) -> Value {
        column(&self.of_kind("tool"), field)
    }

    #[track_caller]
    pub fn only(&self) -> Value {
        let [only] = self.rows().try_into().unwrap_or_else(|_| panic!("not one row: {}\n{}", self.out, self.err));
        only
    }

    #[track_caller]
    pub fn of_run(&self, id: &str) -> Value {
        self.rows().into_iter().find(|row| row["run_id"] == id).unwrap_or_else(|| panic!("no run {id}: {}", self.out))
    }
}

pub fn parse(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// One field of each finding of a receipt or a verdict.
pub fn findings(verdict: &Value, field: &str) -> Value {
    column(verdict["findings"].as_array().unwrap(), field)
}

/// The reasons of the one receipt, which must be a hold.
pub fn reasons(ran: Ran) -> Value {
    findings(&ran.exits(2).only(), "reason")
}

pub fn ndjson<'v>(rows: impl IntoIterator<Item = &'v Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

pub fn sorted(values: impl IntoIterator<Item = Value>) -> Vec<String> {
    let mut texts: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    texts.sort();
    texts
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/fixtures/{name}")).unwrap()
}

/// The dump of a producer, as text.
pub fn dump(producer: &str) -> String {
    String::from_utf8(zstd::decode_all(&fixture(&format!("producers/{producer}/dump.jsonl.zst"))[..]).unwrap()).unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Every span of an OTLP/JSON dump, each as a request of its own.
pub fn one_span_each(dump: &str) -> Vec<Value> {
    let mut requests = Vec::new();
    for group in parse(dump).iter().flat_map(|request| request["resourceSpans"].as_array().unwrap()) {
        for scope in group["scopeSpans"].as_array().unwrap() {
            requests.extend(scope["spans"].as_array().unwrap().iter().map(|span| {
                json!({"resourceSpans": [{"resource": group["resource"], "scopeSpans": [{"scope": scope["scope"], "spans": [span]}]}]})
            }));
        }
    }
    requests
}

pub fn span_in(request: &Value) -> &Value {
    &request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
}

pub fn id(number: u64) -> String {
    format!("{number:016x}")
}

/// A span that starts at ten times its number. Parent 0 is none.
pub fn span(number: u64, parent: u64, attributes: Value) -> Value {
    json!({"traceId": TRACE, "spanId": id(number), "parentSpanId": id(parent), "name": "span", "attributes": attributes,
           "startTimeUnixNano": (number * 10).to_string(), "endTimeUnixNano": (number * 10 + 5).to_string()})
}

pub fn root(number: u64, run_id: &str) -> Value {
    span(number, 0, json!({"run.id": run_id}))
}

pub fn tool(number: u64, parent: u64, name: &str) -> Value {
    span(
        number,
        parent,
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": "{}"}),
    )
}

pub fn model(number: u64, parent: u64) -> Value {
    span(number, parent, json!({"gen_ai.operation.name": "chat"}))
}

/// `base` with the members of `more`, merged into its objects.
pub fn with(mut base: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        base[key] = if base[key].is_object() && value.is_object() {
            with(base[key].clone(), value.clone())
        } else {
            value.clone()
        };
    }
    base
}

/// One request for each span.
pub fn otlp(spans: &[Value]) -> String {
    spans.iter().map(|span| format!("{}\n", json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))).collect()
}

/// Typed calls of run `r`, one for each letter.
pub fn typed(names: &str) -> String {
    names.chars().map(|name| format!("{}\n", json!({"run_id": "r", "name": name, "args": {}}))).collect()
}
