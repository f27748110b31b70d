//! What may leave the machine: rows, manifests and OTLP requests, with ids and fingerprints in place of bodies.
//!
//! Manifests and requests give a call the same id on every attempt, so that a resend answers its manifest.

mod blocks;
mod manifest;
mod otlp;
mod rows;
mod stray;
mod wire;

pub use rows::fingerprint_rows;

use crate::error::{Error, Result};
use crate::evidence::{InputIndex, flaws_of_log};
use crate::parallel;
use crate::row::{CallRow, Kind, Row, SpanLink};
use crate::run::manifest::{Link, Manifest};
use crate::run::{Call, Run, Runs, text};
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use std::io::{self, Write};

/// Runs whose requests are made at once, in parallel.
const RUNS_AT_ONCE: usize = 256;

/// A call with all that its row said.
struct Exported<'a> {
    call: &'a Call,
    row: Row<'a>,
    fields: CallRow<'a>,
    /// Its span id, or one made from its run and its place in call order.
    id: CompactString,
    /// The request that it names itself, or else the one that the user named.
    link: Link,
}

impl<'a> Exported<'a> {
    /// The call at a place of a run.
    fn new(run: &'a Run, index: usize, remote_request_id: &str, arena: &'a Bump) -> Self {
        let call = &run.calls[index];
        let row = Row::parse(call.row().unwrap_or_default(), arena);
        let fields = if let Kind::Call(fields) = row.kind { fields } else { CallRow::default() };
        let id = match call.span_key() {
            Some(_) => call.span_id.text(),
            None => format_compact!("{}-tool-{index:03}", run.id),
        };
        Self { call, row, fields, id, link: link_of(&fields, remote_request_id) }
    }
}

fn link_of(call: &CallRow, remote_request_id: &str) -> Link {
    let linked = |id_of: for<'l> fn(&SpanLink<'l>) -> &'l [u8]| call.links.iter().map(id_of).find(|id| !id.is_empty());
    let named =
        [linked(|link| link.request_id).unwrap_or_default(), call.remote_request_id, remote_request_id.as_bytes()];
    match named.into_iter().find(|id| !id.is_empty()) {
        Some(id) => Link { remote_request_id: text(id), ..Link::default() },
        None => Link { span_id: text(linked(|link| link.span_id).unwrap_or_default()), ..Link::default() },
    }
}

/// The runs of a local log, ready to be exported.
pub struct Export<'r> {
    all: &'r Runs,
    index: InputIndex<'r>,
    /// The model request of calls that name none themselves.
    remote_request_id: &'r str,
}

impl<'r> Export<'r> {
    /// Checks that every call can be exported.
    pub fn new(all: &'r Runs, remote_request_id: &'r str) -> Result<Self> {
        all.check_one_set_of_rules().map_err(Error::new)?;
        match all.stray.calls.len() {
            0 => Ok(Self { all, index: InputIndex::new(all), remote_request_id }),
            count => Err(Error::new(format!("{count} call(s) have no run_id, so nothing can say whose they are"))),
        }
    }

    /// The manifest of a run.
    pub fn manifest(&self, run: &Run) -> Manifest {
        manifest::of_run(run, &flaws_of_log(run, &self.index), self.remote_request_id)
    }

    /// Writes every row as OTLP/JSON requests, one a line.
    pub fn write_otlp(&self, out: &mut dyn Write) -> io::Result<()> {
        let requests = |run: &&Run| otlp::requests(run, &flaws_of_log(run, &self.index), self.remote_request_id);
        let groups: Vec<&Run> = self.all.groups().collect();
        for runs in groups.chunks(RUNS_AT_ONCE) {
            parallel::map(runs, requests).iter().try_for_each(|lines| out.write_all(lines))?;
        }
        Ok(())
    }

    /// Why what was exported cannot pass a gate, if it cannot.
    pub fn flaw(&self) -> Option<String> {
        let is_flawed = |run: &Run| run.is_run() && !flaws_of_log(run, &self.index).is_empty();
        match parallel::map(&self.all.runs, is_flawed).into_iter().filter(|is_flawed| *is_flawed).count() {
            0 => self.all.real().next().is_none().then(|| "the rows hold no run".into()),
            count => Some(format!(
                "the log of {count} run(s) is incomplete, so tg-gate will hold them; pipe these rows to tg-gate to see why"
            )),
        }
    }
}
