//! Learned rules as TOML, each with its evidence in a comment.

use super::{Lesson, Rule};
use crate::rules::{Order, Rulebook, Table, toml_string};
use crate::text::Pattern;
use std::collections::BTreeMap;

/// The tables of `lessons`, ready to be appended to the file that `existing` was read from.
pub fn to_toml(lessons: &[Lesson], existing: &Rulebook) -> String {
    let mut tables: BTreeMap<_, Vec<&Lesson>> = BTreeMap::new();
    for lesson in lessons {
        tables.entry((&lesson.case, lesson.tool.text())).or_default().push(lesson);
    }
    tables.values().map(|lessons| table(lessons, existing)).collect()
}

/// TOML takes each table once. One that is there already is named in another way, or else left as a comment.
fn table(lessons: &[&Lesson], existing: &Rulebook) -> String {
    let own = lessons[0].table();
    let for_all_cases = own.case.is_none().then(|| Table { case: Some(Pattern::every()), ..own.clone() });
    let is_free = |heading: &String| existing.tables().iter().all(|other| other.heading() != *heading);
    match [Some(&own), for_all_cases.as_ref()].into_iter().flatten().map(Table::heading).find(is_free) {
        Some(heading) => format!("\n[{heading}]\n{}", body(lessons)),
        None => {
            let lines = String::from_iter(body(lessons).lines().map(|line| format!("# {line}\n")));
            format!("\n# Move these into [{}] above:\n{lines}", own.heading())
        }
    }
}

fn body(lessons: &[&Lesson]) -> String {
    let mut text = String::new();
    let mut ignored = Vec::new();
    let mut sources = Vec::new();
    let mut nulls = Vec::new();
    for lesson in lessons {
        let comment = format!("# {}\n", lesson.evidence.replace(char::is_control, " "));
        match &lesson.rule {
            Rule::Optional => text += &format!("optional = true  {comment}"),
            Rule::IgnoreFailed => text += &format!("ignore_failed = true  {comment}"),
            Rule::AtLeastOnce => text += &format!("at_least = 1  {comment}"),
            Rule::AnyOrder(Order::Fixed) => text += &format!("any_order = false  {comment}"),
            Rule::AnyOrder(Order::Free(group)) if group.is_empty() => text += &format!("any_order = true  {comment}"),
            Rule::AnyOrder(Order::Free(group)) => text += &format!("any_order = {}  {comment}", toml_string(group)),
            Rule::Ignore(path) => ignored.push((toml_string(&path.text), comment)),
            Rule::IgnoreNull(path) => nulls.push((toml_string(&path.text), comment)),
            Rule::From(path, tools) => {
                let names = Vec::from_iter(tools.iter().map(|tool| toml_string(tool.text()))).join(", ");
                let names = if tools.len() == 1 { names } else { format!("[{names}]") };
                sources.push((format!("{} = {names}", toml_string(&path.text)), comment));
            }
        }
    }
    text += &list_of_paths("ignore", &ignored);
    text += &list_of_paths("ignore_null", &nulls);
    match sources.as_slice() {
        [(source, comment)] => text += &format!("from = {{ {source} }}  {comment}"),
        several => text.extend(several.iter().map(|(source, comment)| format!("from.{source}  {comment}"))),
    }
    text
}

/// A key whose value is some paths, each with its comment.
fn list_of_paths(key: &str, paths: &[(String, String)]) -> String {
    match paths {
        [] => String::new(),
        [(path, comment)] => format!("{key} = [{path}]  {comment}"),
        several => {
            let lines = String::from_iter(several.iter().map(|(path, comment)| format!("  {path},  {comment}")));
            format!("{key} = [\n{lines}]\n")
        }
    }
}
