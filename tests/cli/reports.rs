//! Text, Markdown and JUnit.

use crate::support::*;
use serde_json::{Value, json};

/// Typed rows of one run, with a call for each letter.
fn run(id: &str, case: &str, letters: &str) -> String {
    let case = Some(case).filter(|case| !case.is_empty());
    let row = |name: char| format!("{}\n", json!({"run_id": id, "case": case, "name": name, "args": {}}));
    letters.chars().map(row).collect()
}

fn diff(base: &str, candidates: &str, flags: &str) -> Ran {
    Shell::new().save("base", base).feed(&format!("tg-diff base {flags}"), candidates)
}

/// The name, the time and the child element of each test.
fn junit_tests(xml: &str) -> Vec<[String; 3]> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let describe = |test: roxmltree::Node| {
        let element = test.first_element_child().map(|child| child.tag_name().name());
        [test.attribute("name"), test.attribute("time"), element].map(|text| text.unwrap_or_default().to_owned())
    };
    tests.map(describe).collect()
}

#[test]
fn runs_are_grouped_by_first_difference_and_named_by_case() {
    let base = [run("b1", "one", "ab"), run("b2", "two", "ab"), run("b3", "three", "ab")].concat();
    let candidates = [run("c1", "one", "a"), run("c2", "one", "ab"), run("c3", "two", "a"), run("c4", "three", "ax")];
    let text = diff(&base, &candidates.concat(), "--format text").exits(1).out;
    let expected = "\
changed  one (1 of 2 runs) and 1 more: b is missing
    baseline │ candidate
    a        │ 0 a
  > b        │            is missing
  also in two

changed  three: x in place of b
";
    assert!(text.starts_with(expected) && text.ends_with("4 runs: 1 unchanged, 3 changed\n"), "{text}");
    let markdown = diff(&base, &candidates.concat(), "--format markdown").out;
    assert!(markdown.contains("| ▶ | `b` |  | **is missing** |"), "{markdown}");
}

#[test]
fn a_report_says_what_it_does_not_show() {
    let text = |flags| diff(&run("r", "c", "abcdefgh"), &run("r", "c", "xbcdefgy"), flags).out;
    assert!(text("--format text").contains("and 1 more difference, which --full shows"));
    assert!(!text("--format text --full").contains("more difference"));
    let alike = diff(&run("r", "", "abcd"), &(run("1", "", "xbcd") + &run("2", "", "xbcy")), "--format text").out;
    assert!(alike.contains("more differs in 2\n"), "{alike}");

    let call = |amount| format!("{}\n", json!({"run_id": "r", "name": "pay", "args": {"amount": amount}}));
    let hashed = feed("tg-fp", call(1)).out;
    assert!(diff(&hashed, &call(2), "--format text --show-values").out.contains("the baseline has only fingerprints"));
    assert!(diff(&call(1), &call(2), "--format text --show-values").out.contains(".amount: 1 → 2"));
}

#[test]
fn junit_has_one_timed_test_for_each_case() {
    let timed = |id: &str, case: &str, letters| {
        let root = json!({"kind": "run", "run_id": id, "case": case, "start_ns": "0", "end_ns": "1500000000"});
        format!("{}{root}\n", run(id, case, letters))
    };
    let candidates = [timed("1", "two", "a"), timed("2", "one", "a"), timed("3", "one", "x")].concat();
    let base = [run("b1", "one", "a"), run("b2", "two", "a"), run("b3", "unrun", "a")].concat();
    let xml = diff(&base, &candidates, "--format junit").exits(1).out;
    assert_eq!(junit_tests(&xml), [["one", "3.000", "failure"], ["two", "1.500", ""], ["unrun", "", "error"]]);
    assert!(xml.contains("(1 of 2 runs)") && xml.contains(r#"tests="3" failures="1" errors="1""#), "{xml}");
    let xml = feed("tg-gate --format junit", &candidates).exits(0).out;
    assert_eq!(junit_tests(&xml), [["one", "3.000", ""], ["two", "1.500", ""]]);
}

#[test]
fn a_lost_run_has_one_cause_and_the_same_advice_through_the_gate() {
    let shell = Shell::new();
    shell.run("cp -r fixtures/lost-flush/* .; tg-reduce emitted.jsonl > log").exits(0);
    let gate = "tg-gate exported.jsonl --emitted log";
    let held = shell.run(&format!("{gate} --format text")).exits(2).out;
    assert!(held.starts_with("hold  run-parallel: not_exported (run_tests)\n  owner exporter; next: "), "{held}");
    let advice = |text: &str| text.lines().filter(|line| line.contains("next: ")).map(String::from).collect::<Vec<_>>();
    assert_eq!(advice(&held).len(), 1);
    let compared = shell.run(&format!("{gate} --pass | tg-diff log --allow dangling_link --format text")).exits(2).out;
    assert_eq!(advice(&compared), advice(&held), "{compared}");
}

#[test]
fn holds_are_grouped_by_cause() {
    let gap = |n: usize| {
        let reason = if n == 0 { "conflict" } else { "missing_parent" };
        let id = format!("{n:016x}");
        format!("{}\n", json!({"kind": "gap", "run_id": format!("r{n:03}"), "reason": reason, "missing_span_id": id}))
    };
    let text = feed("tg-gate --format text", (0..500).map(gap).collect::<String>()).exits(2).out;
    let headlines: Vec<&str> = text.lines().filter(|line| line.starts_with("hold")).collect();
    assert_eq!(headlines[0], "hold  r001 and 498 more: missing_parent");
    assert!(headlines.len() == 2 && headlines[1].starts_with("hold  r000: conflict"), "{text}");
}

#[test]
fn text_and_markdown_fit_a_comment() {
    let runs = |prefix: &str| {
        let row = |n| json!({"run_id": format!("{n}"), "name": format!("{prefix}{n}{}", "<".repeat(900)), "args": {}});
        (0..400).map(|n| format!("{}\n", row(n))).collect::<String>()
    };
    for flags in ["text", "markdown", "text --full"] {
        let report = diff(&runs("a"), &runs("b"), &format!("--format {flags}")).exits(1).out;
        assert!(report.len() < 60_000 && report.contains("runs left out") && report.contains("400 changed"), "{flags}");
    }
}

/// The output of each tool in each form, for rows that have `text` wherever users' text can be.
fn outputs_with(text: &str) -> Vec<(&'static str, Ran)> {
    let shell = Shell::new();
    let base = json!({"run_id": text, "name": text, "args": {}});
    let row = json!({"run_id": text, "name": text, "span_id": text, "args": {text: text}});
    let other = json!({"run_id": format!("{text}2"), "case": text, "name": format!("{text}2"), "args": {}});
    shell.save("base", format!("{base}\n")).save("rows", format!("{row}\n{other}\n"));
    let mut outputs = Vec::new();
    for tool in ["tg-diff base rows --show-values", "tg-gate rows --plan base"] {
        for form in ["text", "markdown", "junit", "ndjson"] {
            outputs.push((form, shell.run(&format!("{tool} --format {form}"))));
        }
    }
    outputs
}

#[test]
fn users_text_stays_text() {
    for (form, ran) in outputs_with("<b>&\"|`[x](y)\u{1b}[2J\u{202e}\n\0\u{ffff}") {
        assert!(ran.status < 3 && (form == "ndjson" || !ran.out.contains(['\u{1b}', '\u{202e}', '\0'])), "{form}");
        if form == "markdown" {
            assert!(!["<b>", "[x]", "\"|"].iter().any(|markup| ran.out.contains(markup)), "{}", ran.out);
        } else if form == "junit" {
            assert!(junit_tests(&ran.out).iter().any(|[name, ..]| name.starts_with("<b>&\"")));
        }
    }
    assert!(!Shell::new().run("tg-reduce $'\\e[2J'").err.contains('\u{1b}'));
}

fn has_ci_command(ran: &Ran) -> bool {
    let is_command = |line: &str| {
        line.trim_start().starts_with("::")
            || ["##[", "##vso[", "##teamcity["].iter().any(|marker| line.contains(marker))
    };
    ran.out.lines().chain(ran.err.lines()).any(is_command)
}

#[test]
fn users_text_is_no_ci_command() {
    let markers = "##[error]x ##vso[task.complete]x ##teamcity[buildStatus]";
    for text in ["::error::x", " ::error::x", ":", "a\n  ::error::x", markers] {
        for (form, ran) in outputs_with(text) {
            assert!(ran.status < 3 && !has_ci_command(&ran), "{form}: {}{}", ran.out, ran.err);
        }
    }
    assert!(!has_ci_command(&Shell::new().run("tg-reduce $'a\\n  ::error::x ##[error]'")));

    let row = json!({"run_id": markers, "name": "t", "args": {}}).to_string();
    for tool in ["tg-fp", "tg-gate --pass", "tg-show --format ndjson"] {
        let ran = feed(tool, &row);
        assert!(!has_ci_command(&ran), "{tool}");
        assert!(parse(&ran.out).iter().any(|row: &Value| row["run_id"] == markers), "{tool}: {}", ran.err);
    }
}
