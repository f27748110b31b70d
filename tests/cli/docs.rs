//! The manual's commands, and its schemas against real output.

use crate::support::*;
use serde_json::Value;
use similar::TextDiff;
use std::fs;
use std::path::Path;

/// The page with the output of each command in its `console` blocks replaced by what the command prints now.
fn with_real_output(page: &str) -> String {
    let shell = Shell::new();
    let mut rewritten = String::new();
    let mut is_in_block = false;
    let mut command = String::new();
    for line in page.split_inclusive('\n') {
        if line.starts_with("```") {
            is_in_block = line == "```console\n";
        } else if is_in_block {
            let is_continued = !command.is_empty();
            let Some(part) = line.strip_prefix("$ ").or(is_continued.then_some(line)) else { continue };
            command.push_str(part.trim_end());
        }
        rewritten.push_str(line);
        if !command.is_empty() && !command.ends_with('|') {
            rewritten.push_str(&shell.run(&format!("exec 2>&1; {command}")).out);
            command.clear();
        }
    }
    rewritten
}

/// `UPDATE_DOCS=docs/diff.md,README.md cargo test docs` rewrites the output on those pages, and looks at no others.
#[test]
fn every_example_gives_the_output_shown() {
    if let Ok(pages) = std::env::var("UPDATE_DOCS") {
        for page in pages.split(',').map(|page| Path::new(ROOT).join(page)) {
            fs::write(&page, with_real_output(&fs::read_to_string(&page).unwrap())).unwrap();
        }
        return;
    }
    let pages = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|page| page.unwrap().path());
    let mut commands = 0;
    let mut differences = String::new();
    for page in
        pages.chain([format!("{ROOT}/README.md").into()]).filter(|page| page.extension().is_some_and(|it| it == "md"))
    {
        let shown = fs::read_to_string(&page).unwrap();
        let real = with_real_output(&shown);
        commands += shown.matches("\n$ ").count();
        let name = page.to_string_lossy();
        differences += &TextDiff::from_lines(&shown, &real).unified_diff().header(&name, "real output").to_string();
    }
    assert!(differences.is_empty(), "{differences}");
    assert!(commands > 40);
}

/// Whether every key of `value` is named somewhere in the schema's text, so that none goes undescribed.
fn is_described(value: &Value, schema: &str) -> bool {
    match value {
        Value::Object(members) => members.iter().all(|(key, value)| {
            schema.contains(&format!("\"{key}\":"))
                && (["args", "result", "base", "candidate"].contains(&key.as_str()) || is_described(value, schema))
        }),
        Value::Array(items) => items.iter().all(|item| is_described(item, schema)),
        _ => true,
    }
}

#[test]
fn real_output_fits_the_schemas() {
    let shell = Shell::new();
    shell
        .run(
            "cp -r fixtures/lost-flush/* .; tg-reduce emitted.jsonl > log; tg-reduce exported.jsonl model-host* > rows",
        )
        .exits(0);
    let outputs = [
        (
            "row",
            "tg-reduce --results fixtures/producers/*/dump* fixtures/quirks/*[0-9a-z].json{,l}; tg-fp log --ignore .a --canon python; tg-gate rows --emitted log --pass",
        ),
        (
            "manifest",
            "tg-fp --manifest rows --normalize .; tg-reduce fixtures/producers/crewai*/dump* | tg-fp --manifest",
        ),
        (
            "receipt",
            "tg-gate rows; tg-fp --ignore .a log | tg-gate --allow dangling_link; tg-reduce exported.jsonl | tg-gate --plan plan.json --emitted log",
        ),
        (
            "verdict",
            "tg-diff rows rows --against run-error --full --show-values; tg-diff rows log; tg-gate rows | tg-diff rows --oracle /dev/null; tg-diff rows /dev/null",
        ),
    ];
    for (name, script) in outputs {
        let (path, mut schemas) = (format!("docs/schema/{name}.json"), boon::Schemas::new());
        let schema = boon::Compiler::new().compile(shell.path(&path).to_str().unwrap(), &mut schemas).unwrap();
        // The quirks hold a lone surrogate, which serde_json cannot read.
        let (records, text) = (parse(&shell.run(script).out.replace("\\ud83d", "")), shell.read(&path));
        assert!(records.len() > 5 && schemas.validate(&serde_json::json!({}), schema).is_err());
        for record in &records {
            assert!(schemas.validate(record, schema).is_ok() && is_described(record, &text), "{name}: {record}");
        }
    }
}
