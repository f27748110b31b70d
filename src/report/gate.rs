//! The report of `tg-gate`: held runs first, each with its owner and the next edit.

use super::escape::code;
use super::junit::{self, Case};
use super::{Report, counts_line, finding_lines, list, plain, style, tell, write_ndjson};
use crate::error::Outcome;
use crate::gate::{Basis, Gate, Health, Judged, Receipt};
use crate::row::spelling;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

/// Receipts, with the health of the ready runs if that was asked for.
pub struct GateReport<'r> {
    pub gate: &'r Gate,
    pub judged: &'r Judged,
    pub health: &'r [Health],
    pub shortfall: Option<String>,
}

/// What a ready receipt may be taken to mean.
fn grounds(receipt: &Receipt) -> String {
    let is_ground = |basis: &&Basis| {
        !receipt.proof.is_whole() || matches!(basis, Basis::Seal | Basis::Transcript | Basis::Emitted | Basis::Ack)
    };
    let bases = receipt.basis.iter().filter(is_ground).map(spelling).collect::<Vec<_>>().join(", ");
    let waived = receipt.allowed.iter().map(|reason| format!("; {} allowed", spelling(reason)));
    let noted = tell(&receipt.notes).into_iter().map(|told| format!("; {} noted", told.reason));
    let verdict = match receipt.basis[..] {
        _ if bases.is_empty() => "proven by an earlier gate".into(),
        _ if receipt.proof.is_whole() => format!("proven by {bases}"),
        [Basis::Structure] => "structure only: no loss detected, which is no proof".into(),
        [Basis::Structure, Basis::History] => "complete by history: closing prompts list every call".into(),
        _ => format!("checked by {bases}"),
    };
    [verdict].into_iter().chain(waived).chain(noted).collect()
}

fn symptoms(health: &Health) -> impl Iterator<Item = String> {
    let unseen = health.findings.is_empty().then(|| "there are no rows to examine".into());
    health.findings.iter().map(ToString::to_string).chain(unseen)
}

fn health_word(health: &Health) -> &'static str {
    if health.healthy.is_some() { "unhealthy" } else { "of unknown health" }
}

impl GateReport<'_> {
    fn held(&self) -> impl Iterator<Item = &Receipt> {
        self.judged.receipts.iter().filter(|receipt| !receipt.is_ready())
    }

    fn unwell(&self) -> impl Iterator<Item = &Health> {
        self.health.iter().filter(|health| health.outcome() != Outcome::Pass)
    }

    /// The ids of ready runs, by their grounds.
    fn ready(&self) -> BTreeMap<String, Vec<&str>> {
        let mut ready: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for receipt in self.judged.receipts.iter().filter(|receipt| receipt.is_ready()) {
            ready.entry(grounds(receipt)).or_default().push(&receipt.run_id);
        }
        ready
    }
}

impl Report for GateReport<'_> {
    fn ndjson(&self, out: &mut dyn Write) -> io::Result<()> {
        write_ndjson(out, &self.judged.receipts, |receipt| self.gate.in_full(receipt, self.judged))
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (hold, pass) = (style(Outcome::Hold), style(Outcome::Pass));
        for receipt in self.held() {
            writeln!(out, "{hold}hold{hold:#}   {}", plain(&receipt.run_id))?;
            for (label, names) in [("missing", receipt.missing()), ("extra", receipt.extra())]
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
            {
                writeln!(out, "       {label}: {}", list(names, plain))?;
            }
            finding_lines(&receipt.findings).iter().try_for_each(|line| writeln!(out, "       {line}"))?;
        }
        for (grounds, ids) in self.ready() {
            writeln!(out, "{pass}ready{pass:#}  {}\n       {grounds}", list(ids, plain))?;
        }
        self.unwell().try_for_each(|health| {
            let style = style(health.outcome());
            writeln!(
                out,
                "{style}{}{style:#}  {}: {}",
                health_word(health),
                plain(&health.run_id),
                list(symptoms(health), plain)
            )
        })
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### tg-gate: {}\n", self.counts())?;
        if self.held().next().is_some() {
            writeln!(out, "| held run | finding | about | owner | next |\n|---|---|---|---|---|")?;
            for (receipt, told) in
                self.held().flat_map(|receipt| tell(&receipt.findings).into_iter().map(move |told| (receipt, told)))
            {
                writeln!(
                    out,
                    "| {} | `{}` | {} | {} | {} |",
                    code(&receipt.run_id),
                    told.reason,
                    list(&told.subjects, code),
                    told.owner,
                    told.next
                )?;
            }
            writeln!(out)?;
        }
        self.ready()
            .into_iter()
            .try_for_each(|(grounds, ids)| writeln!(out, "- Ready ({grounds}): {}", list(ids, code)))?;
        self.unwell().try_for_each(|health| {
            writeln!(out, "- {} is {}: {}", code(&health.run_id), health_word(health), list(symptoms(health), code))
        })
    }

    fn junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let unwell: HashMap<_, _> = self.unwell().map(|health| (&health.run_id, health)).collect();
        let case = |receipt: &Receipt| {
            let (outcome, message, details) = match unwell.get(&receipt.run_id) {
                Some(health) => (health.outcome(), health_word(health).into(), symptoms(health).collect()),
                None if receipt.is_ready() => (Outcome::Pass, String::new(), Vec::new()),
                None => {
                    let reasons = list(tell(&receipt.findings).into_iter().map(|told| told.reason), plain);
                    (Outcome::Hold, format!("hold: {reasons}"), finding_lines(&receipt.findings))
                }
            };
            Case { name: receipt.run_id.to_string(), outcome, message, details }
        };
        junit::write(out, "tg-gate", self.judged.receipts.iter().map(case).collect(), self.shortfall.as_deref())
    }

    fn counts(&self) -> String {
        let (total, held) = (self.judged.receipts.len(), self.held().count());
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
        let is_held = self.shortfall.is_some() || self.held().next().is_some();
        self.health.iter().map(Health::outcome).fold(if is_held { Outcome::Hold } else { Outcome::Pass }, Outcome::max)
    }
}
