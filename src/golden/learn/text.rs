//! Learned rules as TOML, each with its evidence in a comment.

use super::{Lesson, Rule};
use crate::rules::{Pattern, Rulebook, toml_string};
use std::collections::BTreeMap;

/// The tables of `lessons`, ready to be appended to the file that `existing` was read from.
pub fn to_toml(lessons: &[Lesson], existing: &Rulebook) -> String {
    let mut tables: BTreeMap<_, Vec<&Lesson>> = BTreeMap::new();
    for lesson in lessons {
        tables.entry((&lesson.case, lesson.tool.text())).or_default().push(lesson);
    }
    tables.values().map(|lessons| format!("\n[{}]\n{}", heading(lessons[0], existing), body(lessons))).collect()
}

/// TOML takes each table once, so one that is there already is named in another way.
fn heading(lesson: &Lesson, existing: &Rulebook) -> String {
    let mut table = lesson.table();
    let is_taken =
        |heading: &str| existing.tables().iter().any(|other| other.place.is_some() && other.heading() == heading);
    if is_taken(&table.heading()) && table.case.is_none() {
        table.case = Some(Pattern::exactly("*"));
    }
    table.heading()
}

fn body(lessons: &[&Lesson]) -> String {
    let (mut text, mut ignored, mut sources) = (String::new(), Vec::new(), Vec::new());
    for lesson in lessons {
        let comment = format!("# {}\n", lesson.evidence.replace(char::is_control, " "));
        match &lesson.rule {
            Rule::Optional => text += &format!("optional = true  {comment}"),
            Rule::IgnoreFailed => text += &format!("ignore_failed = true  {comment}"),
            Rule::AnyOrder(group) if group.is_empty() => text += &format!("any_order = true  {comment}"),
            Rule::AnyOrder(group) => text += &format!("any_order = {}  {comment}", toml_string(group)),
            Rule::Ignore(path) => ignored.push((toml_string(&path.text), comment)),
            Rule::From(path, tool) => sources.push((
                format!("{} = {}", toml_string(&path.text), toml_string(Pattern::of_tool_name(tool).text())),
                comment,
            )),
        }
    }
    match ignored.as_slice() {
        [] => {}
        [(path, comment)] => text += &format!("ignore = [{path}]  {comment}"),
        several => {
            let lines = String::from_iter(several.iter().map(|(path, comment)| format!("  {path},  {comment}")));
            text += &format!("ignore = [\n{lines}]\n");
        }
    }
    match sources.as_slice() {
        [(source, comment)] => text += &format!("from = {{ {source} }}  {comment}"),
        several => text.extend(several.iter().map(|(source, comment)| format!("from.{source}  {comment}"))),
    }
    text
}
