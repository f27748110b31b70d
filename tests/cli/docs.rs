//! The manual's commands, and its schemas against real output.

use crate::support::*;
use serde_json::Value;

/// The commands of a page's `console` blocks, each with the output shown for it.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    for line in blocks.flat_map(str::lines) {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push((command.into(), String::new())),
            (None, Some((command, _))) if command.ends_with('|') => command.push_str(line),
            (None, last) => last.unwrap().1.push_str(&format!("{line}\n")),
        }
    }
    examples
}

#[test]
fn every_example_gives_the_output_shown() {
    let pages = std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|page| page.unwrap().path());
    let mut count = 0;
    for page in pages.chain([format!("{ROOT}/README.md").into()]).filter(|page| page.is_file()) {
        let shell = Shell::new();
        for (command, shown) in examples(&std::fs::read_to_string(&page).unwrap()) {
            assert_eq!(shell.run(&format!("exec 2>&1; {command}")).out, shown, "{}: {command}", page.display());
            count += 1;
        }
    }
    assert!(count > 40);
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
