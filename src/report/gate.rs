//! The report of `tg-gate`: held runs by cause, then unhealthy runs, then ready runs by their grounds.

use super::junit::{self, TestCase};
use super::names::RunCounts;
use super::page::{self, Markup, Section};
use super::{Report, counts_line, grouped, holds, write_each};
use crate::error::Outcome;
use crate::gate::{Basis, Gate, Health, Judged, Receipt};
use crate::row::spelling;
use crate::run::{Interval, RunName, title};
use foldhash::HashMap;
use indexmap::IndexSet;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

/// Receipts, with the health of the ready runs if that was asked for.
pub struct GateReport<'r> {
    pub gate: &'r Gate,
    pub judged: &'r Judged,
    pub health: &'r [Health],
    pub shortfall: Option<String>,
}

/// A run's receipt, with its health if that is not good.
#[derive(Clone, Copy)]
struct Entry<'r> {
    receipt: &'r Receipt,
    name: &'r str,
    ailing: Option<&'r Health>,
}

impl Entry<'_> {
    fn outcome(self) -> Outcome {
        match self.ailing {
            Some(health) => health.outcome(),
            None if self.receipt.is_ready() => Outcome::Pass,
            None => Outcome::Hold,
        }
    }

    fn label(self) -> &'static str {
        match self.ailing {
            Some(Health { healthy: Some(_), .. }) => "unhealthy",
            Some(Health { healthy: None, .. }) => "of unknown health",
            None if self.receipt.is_ready() => "ready",
            None => "hold",
        }
    }

    /// In a few words that runs can share.
    fn gist(self, markup: Markup) -> String {
        match (self.ailing, holds::cause(&self.receipt.findings)) {
            (Some(health), _) => symptoms(health, markup),
            (None, Some(cause)) => cause.name().into(),
            (None, None) => grounds(self.receipt),
        }
    }
}

/// What a ready receipt may be taken to mean.
fn grounds(receipt: &Receipt) -> String {
    let is_proven = receipt.proof.is_whole();
    let is_proof = |basis: &Basis| matches!(basis, Basis::Seal | Basis::Transcript | Basis::Emitted | Basis::Ack);
    let bases: Vec<String> = receipt.basis.iter().filter(|basis| !is_proven || is_proof(basis)).map(spelling).collect();
    let mut parts = vec![match receipt.basis[..] {
        _ if bases.is_empty() => "proven by an earlier gate".into(),
        _ if is_proven => format!("proven by {}", bases.join(", ")),
        [Basis::Structure] => "no loss detected in the structure, which is no proof".into(),
        [Basis::Structure, Basis::History] => "complete by history, since the closing prompts list every call".into(),
        _ => format!("checked by {}", bases.join(", ")),
    }];
    let noted: BTreeSet<&str> = receipt.notes.iter().map(|note| note.reason.name()).collect();
    parts.extend(receipt.allowed.iter().map(|reason| format!("{} allowed", reason.name())));
    parts.extend(noted.iter().map(|reason| format!("{reason} noted")));
    parts.join("; ")
}

fn symptoms(health: &Health, markup: Markup) -> String {
    let distinct: IndexSet<String> = health.findings.iter().map(ToString::to_string).collect();
    if distinct.is_empty() { "there are no rows to examine".into() } else { markup.list(distinct) }
}

/// What runs with one label and gist have in common, without their names.
fn section(group: &[Entry], markup: Markup) -> Section {
    let example = group[0];
    let findings: Vec<_> = group.iter().map(|entry| entry.receipt.findings.as_slice()).collect();
    let (headline, body) = match holds::tell(&findings, markup) {
        Some(hold) => (hold.cause, hold.body),
        None => (example.gist(markup), Vec::new()),
    };
    Section { outcome: example.outcome(), label: example.label().into(), headline, body, runs: group.len() }
}

impl GateReport<'_> {
    fn entries(&self) -> Vec<Entry<'_>> {
        let ailing = self.health.iter().filter(|health| health.outcome() != Outcome::Pass);
        let ailing: HashMap<_, _> = ailing.map(|health| (health.run_id.as_str(), health)).collect();
        let entry = |receipt| {
            let RunName { id, case } = self.judged.name_of(receipt);
            Entry { receipt, name: title(case, id), ailing: ailing.get(id).copied() }
        };
        let mut entries: Vec<Entry> = self.judged.receipts.iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.name);
        entries
    }

    fn held_count(&self) -> usize {
        self.judged.receipts.iter().filter(|receipt| !receipt.is_ready()).count()
    }

    fn write_page(&self, out: &mut dyn Write, markup: Markup) -> io::Result<()> {
        let entries = self.entries();
        let run_counts = RunCounts::count(entries.iter().map(|entry| entry.name));
        let mut groups = grouped(entries.iter().copied(), |entry| (entry.label(), entry.gist(Markup::Text)));
        groups.sort_by_key(|group| (group[0].receipt.is_ready(), Reverse((group[0].outcome(), group.len()))));
        let sections = groups
            .iter()
            .map(|group| section(group, markup).of(run_counts.name(group.iter().map(|entry| entry.name), markup)));
        page::write(out, markup, sections, entries.len())
    }

    fn test_case(&self, entry: Entry) -> TestCase {
        let time = self.judged.run_of(entry.receipt).and_then(|run| run.time());

        section(&[entry], Markup::Text).into_case(entry.name, time.map(Interval::duration))
    }
}

impl Report for GateReport<'_> {
    fn ndjson(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        write_each(out, &self.judged.receipts, |receipt, lines| {
            receipt.write(self.gate, self.judged, lines);
            Ok(())
        })
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_page(out, Markup::Text)
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### tg-gate: {}", self.counts())?;
        self.write_page(out, Markup::Markdown)
    }

    fn junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let cases = self.entries().into_iter().map(|entry| self.test_case(entry)).collect();
        junit::write(out, "tg-gate", cases, self.shortfall.as_deref())
    }

    fn counts(&self) -> String {
        let total = self.judged.receipts.len();
        let held = self.held_count();
        let with_health = |healthy| self.health.iter().filter(|health| health.healthy == healthy).count();
        let parts = [
            (total - held, "ready"),
            (held, "held"),
            (with_health(Some(false)), "unhealthy"),
            (with_health(None), "of unknown health"),
        ];
        counts_line(total, parts.map(|(count, what)| (count, what.into())), self.shortfall.as_deref())
    }

    fn outcome(&self) -> Outcome {
        let is_held = self.shortfall.is_some() || self.held_count() > 0;
        self.health.iter().map(Health::outcome).fold(if is_held { Outcome::Hold } else { Outcome::Pass }, Outcome::max)
    }
}
