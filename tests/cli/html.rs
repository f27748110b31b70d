//! The pages as documents. `scripts/browser/check.py` uses them in a browser.

use crate::support::*;
use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const MARKUP: &str = "</script></pre><!--<img src=x>";

fn between<'p>(page: &'p str, start: &str, end: &str) -> &'p str {
    page.split_once(start).unwrap().1.split_once(end).unwrap().0
}

fn data(page: &str) -> Value {
    serde_json::from_str(between(page, "type=\"application/json\">", "</script>")).unwrap()
}

fn two_sides() -> Shell {
    let shell = Shell::new();
    for side in ["old", "new"] {
        let call = |run: usize| json!({"run_id": format!("{side}{run}"), "case": MARKUP, "name": MARKUP, "args": {"to": format!("private-{side}")}});
        shell.save(side, ndjson(&(0..6).map(call).collect::<Vec<_>>()));
    }
    shell
}

#[test]
fn a_page_runs_only_its_own_script_and_users_text_is_only_data() {
    let shell = two_sides();
    for (command, status) in [("tg-diff old new", 1), ("tg-drift old new", 1), ("tg-show new", 0)] {
        let page = shell.run(&format!("{command} --format html")).exits(status).out;
        let policy = between(&page, "Content-Security-Policy\" content=\"", "\"");
        for source in [between(&page, "<script>", "</script>"), between(&page, "<style>", "</style>")] {
            assert!(policy.contains(&base64::engine::general_purpose::STANDARD.encode(Sha256::digest(source))));
        }
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(!page.contains("<img") && !page.contains("://") && page.matches("</script>").count() == 2, "{command}");
        assert!(data(&page).to_string().contains(MARKUP), "{command}");
    }
}

#[test]
fn values_are_in_a_page_only_on_request() {
    let shell = two_sides();
    for tool in ["tg-diff", "tg-drift"] {
        let page = shell.run(&format!("{tool} old new --format html")).out;
        assert!(page.contains(".to") && !page.contains("private-"), "{tool}");
        assert!(shell.run(&format!("{tool} old new --format html --show-values")).out.contains("private-"), "{tool}");
    }
}

#[test]
fn a_page_of_nothing_says_so_and_holds() {
    for command in ["tg-diff /dev/null /dev/null", "tg-drift /dev/null /dev/null", "tg-show /dev/null"] {
        let page = sh(&format!("{command} --format html")).exits(2).out;
        assert!(between(&page, "<pre", "</pre>").contains("nothing passes on nothing"), "{command}");
    }
}

#[test]
fn the_gate_has_no_page() {
    sh("tg-gate /dev/null --format html").exits(3);
}
