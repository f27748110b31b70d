//! What every tool has in common.

use crate::support::*;

const TOOLS: [&str; 5] = ["tg-reduce", "tg-fp", "tg-gate", "tg-diff", "tg-collect"];

#[test]
fn every_tool_has_help_a_version_completions_and_a_man_page() {
    for tool in TOOLS {
        let print = |flag: &str| sh(&format!("{tool} {flag}")).exits(0).out;
        assert!(print("--help").contains("Examples:") && print("-h").contains("Exit status:"));
        assert_eq!(print("--version"), format!("{tool} {}\n", env!("CARGO_PKG_VERSION")));
        assert!(print("--completions bash").contains("--quiet") && print("--man").contains(&format!(".TH {tool} 1")));
        sh(&format!("{tool} --no-such-flag")).exits(3);
    }
}

/// Runs a script on a terminal of its own, and returns all that the terminal got.
fn on_terminal(shell: &Shell, script: &str) -> String {
    let python = "import pty, sys; pty.spawn(['bash', '-c', open('script').read()], stdin_read=lambda fd: b'')";
    shell
        .save("script", format!("stty cols 100 rows 30; {script}"))
        .run(&format!("TERM=xterm python3 -c \"{python}\""))
        .out
}

#[test]
fn a_terminal_gets_text_and_is_not_waited_on() {
    let shell = Shell::new();
    for tool in ["tg-reduce", "tg-fp", "tg-gate", "tg-diff base"] {
        let shown = on_terminal(&shell, &format!("{tool}; echo exit $?"));
        assert!(shown.contains(": expected ") && shown.contains("exit 3"), "{shown}");
    }
    let gate = |setting: &str| on_terminal(&shell, &format!("tg-reduce fixtures/wire/pb | {setting} tg-gate"));
    assert!(gate("").contains("\u{1b}[32mready") && gate("NO_COLOR=1").starts_with("ready  run-base"));
    assert_eq!(gate("").matches("5 runs: 5 ready").count(), 1);
}

#[test]
fn long_work_shows_progress_on_a_terminal_alone() {
    let (shell, slow) = (Shell::new(), "(cat fixtures/split-host/exported.jsonl; sleep 1.5) | tg-reduce");
    assert!(on_terminal(&shell, &format!("{slow} > rows")).contains("iB/s"));
    assert_eq!(on_terminal(&shell, &format!("{slow} --quiet > rows")), "");
}

#[test]
fn a_closed_pipe_is_quiet_and_changes_no_verdict() {
    let shell = Shell::new();
    shell.save("dump", crate::reduce::many_traces("split-host", 200));
    assert_eq!(shell.run("tg-reduce dump | tg-fp | head -n 1").exits(0).err, "");
    shell.save("a", typed("a")).save("b", typed("b"));
    for (tool, status) in
        [("tg-gate a", 2), ("tg-gate a --pass", 2), ("tg-diff a b", 1), ("tg-diff a b --format text", 1)]
    {
        shell.run(&format!("(sleep 0.1; {tool}) | true")).exits(status);
    }
    shell.run("tg-fp a > /dev/full").exits(3).says("cannot write");
}

#[test]
fn standard_input_serves_one_reader() {
    feed("tg-gate --plan -", typed("a")).exits(3).says("only one input");
    feed("tg-diff -", typed("a")).exits(3).says("only one input");
}

#[test]
fn rows_plans_manifests_and_acks_read_however_they_are_saved() {
    let shell = Shell::new();
    shell
        .save("rows", typed("ab"))
        .save("plan", typed("ab"))
        .save("ack", r#"{"accepted_ids":["r-tool-000","r-tool-001","req"]}"#);
    shell.run("tg-fp rows --manifest --remote-request-id req > expected").exits(0);
    let (command, names) =
        ("tg-gate rows --plan plan --expect expected --ack ack", ["rows", "plan", "expected", "ack"]);
    let (expected, records) = (shell.run(command).exits(0).out, names.map(|name| parse(&shell.read(name))));
    type Form = fn(&[serde_json::Value]) -> Vec<u8>;
    let forms: [Form; 5] = [
        |records| format!("{:#}", serde_json::json!(records)).into(),
        |records| records.iter().flat_map(|record| format!("{record:#}").into_bytes()).collect(),
        |records| format!("\u{feff}\n{}", ndjson(records)).replace('\n', "\r\n\r\n").into(),
        |records| gzip(ndjson(records).as_bytes()),
        |records| zstd::encode_all(ndjson(records).as_bytes(), 1).unwrap(),
    ];
    for form in forms {
        names.iter().zip(&records).for_each(|(name, records)| _ = shell.save(name, form(records)));
        assert_eq!(shell.run(command).exits(0).out, expected);
    }
}
