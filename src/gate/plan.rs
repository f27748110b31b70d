//! The plan: the tools that each run is meant to call.

use super::emitted::LoggedRun;
use crate::error::Result;
use crate::finding::{Finding, Reason};
use crate::input::{Inputs, read_all_records};
use crate::json::{Value, write_value};
use crate::run::{Run, text};
use crate::source::read_records;
use bumpalo::Bump;
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// One planned call.
pub(super) struct Planned {
    pub tool: CompactString,
    /// As JSON, for the health check.
    pub args: Option<Box<[u8]>>,
}

/// The planned calls.
#[derive(Default)]
pub struct Plan {
    /// By run id. Those for every run have none.
    calls: HashMap<CompactString, Vec<Planned>>,
    catalog: Option<HashSet<CompactString>>,
    has_exact_counts: bool,
}

/// The tool that a record names: a row, a bare name, or a tool definition as OpenAI writes it.
fn tool_name(record: Value, arena: &Bump) -> Result<CompactString, String> {
    let name = record.get("tool").or(record.get("name")).or(record.get("function").get("name")).or(record);
    Some(text(name.label(arena)))
        .filter(|name| !name.is_empty())
        .ok_or_else(|| "expected a tool's name under tool or name".into())
}

fn is_meant_to_choose_runs(key: &[u8]) -> bool {
    let letters: Vec<u8> = key.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    key != b"run_id" && matches!(&letters[..], b"run" | b"runid" | b"case")
}

impl Plan {
    /// Reads a plan, and the catalog of the tools that exist.
    pub fn read(plan: Inputs, catalog: Option<Inputs>, has_exact_counts: bool) -> Result<Self> {
        let mut calls: HashMap<CompactString, Vec<Planned>> = HashMap::default();
        read_records(plan, |record| {
            let row = record.value;
            let arena = record.arena;
            // The rows of a good run serve as a plan.
            if matches!(row.get("kind").label(arena), b"model" | b"run" | b"gap") {
                return Ok(());
            }
            if row.get("run_id").is_null() && row.members().iter().any(|(key, _)| is_meant_to_choose_runs(key)) {
                return Err(
                    "a row without run_id is for every run, but this one seems meant for some: name them under run_id"
                        .into(),
                );
            }
            let planned = calls.entry(text(row.get("run_id").label(arena))).or_default();
            let listed = if let Value::Array(tools) = row.get("tools") { tools } else { &[row] };
            for entry in listed {
                let mut args = Vec::new();
                if !entry.get("args").is_null() {
                    write_value(&mut args, entry.get("args")).map_err(|why| format!("in args, {why}"))?;
                }
                planned
                    .push(Planned { tool: tool_name(*entry, arena)?, args: (!args.is_empty()).then(|| args.into()) });
            }
            Ok(())
        })?;
        Ok(Self { calls, catalog: catalog.map(read_catalog).transpose()?, has_exact_counts })
    }

    pub(super) fn run_ids(&self) -> impl Iterator<Item = &str> {
        self.calls.keys().map(CompactString::as_str).filter(|id| !id.is_empty())
    }

    pub(super) fn calls_of(&self, id: &str) -> impl Iterator<Item = &Planned> {
        [id, ""].into_iter().filter_map(|id| self.calls.get(id)).flatten()
    }

    /// Compares the counts of a run's tools with the plan's. The log, if there is one, tells whose fault a
    /// missing call is.
    pub(super) fn check(&self, id: &str, run: &Run, logged: Option<&LoggedRun>) -> Vec<Finding> {
        #[derive(Default)]
        struct Counts {
            planned: usize,
            exported: usize,
            emitted: usize,
        }
        let mut counts: BTreeMap<&str, Counts> = BTreeMap::new();
        for call in self.calls_of(id) {
            counts.entry(&call.tool).or_default().planned += 1;
        }
        for call in &run.calls {
            counts.entry(&call.name).or_default().exported += 1;
        }
        for call in logged.iter().flat_map(|logged| logged.calls()) {
            counts.entry(&call.name).or_default().emitted += 1;
        }
        let mut findings = Vec::new();
        if !self.calls.contains_key(id) && !self.calls.contains_key("") {
            findings.push(Finding::new(Reason::UnplannedRun));
        }
        for (name, Counts { planned, exported, emitted }) in counts {
            if planned > 0 && self.catalog.as_ref().is_some_and(|catalog| !catalog.contains(name)) {
                findings.push(Finding::about(Reason::UnknownTool, name, ""));
            }
            let reason = match logged {
                _ if exported > planned && (planned == 0 || self.has_exact_counts) => Reason::NotPlanned,
                _ if exported >= planned => continue,
                // The log's own check has named the exporter for these.
                Some(_) if emitted >= planned => continue,
                Some(logged) if logged.lists_every_call_of(run) => Reason::NotEmitted,
                _ => Reason::MissingCall,
            };
            findings.push(Finding::about(reason, name, "").with(format!("planned {planned}, exported {exported}")));
        }
        findings
    }
}

fn read_catalog(catalog: Inputs) -> Result<HashSet<CompactString>> {
    let mut names = HashSet::default();
    read_all_records(catalog, |record| {
        let listed = if let Value::Array(tools) = record.value.get("tools") { tools } else { &[record.value] };
        listed.iter().try_for_each(|tool| tool_name(*tool, record.arena).map(|name| _ = names.insert(name)))
    })?;
    Ok(names)
}
