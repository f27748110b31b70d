//! What may leave the machine: manifests and OTLP requests, with ids and fingerprints and no bodies.
//!
//! Both give a call the same id on every attempt, so that a resend answers its manifest.

mod otlp;

use crate::error::{Error, Result};
use crate::row::{CallRow, Ids, Kind, ModelRow, Row, SpanLink, spelling};
use crate::run::manifest::{ExpectedSpan, Link, Manifest};
use crate::run::{Call, Run, Runs, Surroundings, id_key, text};
use crate::span::{TRACE_ID_BYTES, is_hex_id};
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use rayon::prelude::*;
use std::io::{self, Write};

/// A call with all that its row said.
struct Exported<'a> {
    call: &'a Call,
    ids: Ids<'a>,
    row: CallRow<'a>,
    /// Its span id, or one made from its run and its place in call order.
    id: CompactString,
    /// The request that it names itself, or else the one that the user named.
    link: Link,
}

fn calls_of<'a>(run: &'a Run, remote_request_id: &str, arena: &'a Bump) -> Vec<Exported<'a>> {
    let export = |(index, call): (usize, &'a Call)| {
        let Row { ids, kind, .. } = Row::parse(call.detail.as_ref().map_or(&[], |detail| &detail.row), arena);
        let row = if let Kind::Call(row) = kind { row } else { CallRow::default() };
        let of_links = |id_of: fn(&SpanLink<'a>) -> &'a [u8]| row.links.iter().map(id_of).find(|id| !id.is_empty());
        let typed = Some(row.remote_request_id).filter(|id| !id.is_empty());
        let link = match of_links(|link| link.request_id).or(typed).map_or(remote_request_id.into(), text) {
            none if none.is_empty() => {
                Link { span_id: text(of_links(|link| link.span_id).unwrap_or_default()), ..Link::default() }
            }
            remote_request_id => Link { remote_request_id, ..Link::default() },
        };
        let id =
            if id_key(ids.span_id) == 0 { format_compact!("{}-tool-{index:03}", run.id) } else { call.span_id.clone() };
        Exported { call, ids, row, id, link }
    };
    run.calls.iter().enumerate().map(export).collect()
}

/// The runs of a local log, ready to be exported.
pub struct Export<'r> {
    all: &'r Runs,
    log: Surroundings<'r>,
    /// The model request of calls that name none themselves.
    remote_request_id: &'r str,
}

impl<'r> Export<'r> {
    /// Checks that every call can be exported.
    pub fn new(all: &'r Runs, remote_request_id: &'r str) -> Result<Self> {
        all.check_one_set_of_rules().map_err(Error::new)?;
        match all.stray.calls.len() {
            0 => Ok(Self { all, log: Surroundings::new(all), remote_request_id }),
            count => Err(Error::new(format!("{count} call(s) have no run_id, so nothing can say whose they are"))),
        }
    }

    /// The manifest of a run.
    pub fn manifest(&self, run: &Run) -> Manifest {
        manifest(run, &self.log, self.remote_request_id)
    }

    /// Writes every row as OTLP/JSON requests, one a line.
    pub fn write_otlp(&self, out: &mut dyn Write) -> io::Result<()> {
        let requests = |run: &&Run| otlp::requests(run, &self.log, self.remote_request_id);
        let groups: Vec<&Run> = self.all.groups().collect();
        groups
            .chunks(256)
            .try_for_each(|runs| out.write_all(&runs.par_iter().map(requests).collect::<Vec<_>>().concat()))
    }

    /// Why what was exported cannot pass a gate, if it cannot.
    pub fn flaw(&self) -> Option<String> {
        match self.all.runs.par_iter().filter(|run| run.is_run() && !self.log.flaws_of_log(run).is_empty()).count() {
            0 => self.all.real().next().is_none().then(|| "the rows hold no run".into()),
            count => Some(format!(
                "the log of {count} run(s) is incomplete, so tg-gate will hold them; pipe these rows to tg-gate to see why"
            )),
        }
    }
}

fn manifest(run: &Run, log: &Surroundings, remote_request_id: &str) -> Manifest {
    let arena = &Bump::new();
    let request_in = |text| match Row::parse(text, arena) {
        Row { ids, kind: Kind::Model(model), .. } => Some((ids.span_id, model)),
        _ => None,
    };
    let mut requests: Vec<(&[u8], ModelRow)> = run.other_rows.iter().filter_map(|row| request_in(row)).collect();
    requests.retain(|(span_id, model)| !(model.request_id.is_empty() && span_id.is_empty()));
    requests.sort_by_key(|(span_id, model)| (model.start_ns, *span_id));
    let link_to = |(span_id, model): &(&[u8], ModelRow)| match model.request_id {
        [] => Link { span_id: text(span_id), ..Link::default() },
        id => Link { remote_request_id: text(id), ..Link::default() },
    };
    let asked = requests.iter().flat_map(|request| request.1.requested.iter().map(move |call| (call.call_id, request)));
    let asked: HashMap<_, _> = asked.filter(|(call_id, _)| !call_id.is_empty()).collect();
    let span = |Exported { call, ids, row, id, link }: Exported| {
        // On one host no link is needed: the request is the one that asked, or the last before the call.
        let earlier = requests.partition_point(|(_, model)| model.start_ns <= Some(call.start_ns));
        let request = asked.get(row.call_id).copied().or(requests.get(earlier.saturating_sub(1)));
        ExpectedSpan {
            span_id: id,
            // Any other id is respelt on the wire.
            trace_id: text(if is_hex_id(ids.trace_id, TRACE_ID_BYTES) { ids.trace_id } else { b"" }),
            run_id: run.id.clone(),
            name: call.name.as_str().into(),
            link: request.filter(|_| link.id().is_empty()).map_or(link, link_to),
            tool_fingerprint: call.fingerprint.clone(),
            result_fingerprint: call.result().cloned(),
        }
    };
    let spans: Vec<_> = calls_of(run, remote_request_id, arena).into_iter().map(span).collect();
    let only_request = match spans.split_first() {
        _ if !remote_request_id.is_empty() => remote_request_id.into(),
        Some((first, rest)) if rest.iter().all(|span| span.link == first.link) => first.link.remote_request_id.clone(),
        Some(_) => "".into(),
        None => requests.last().map(|request| link_to(request).id().into()).unwrap_or_default(),
    };
    Manifest {
        run_id: run.id.clone(),
        remote_request_id: only_request,
        spans,
        rules: run.rules(),
        incomplete: log.flaws_of_log(run).into_iter().map(|flaw| spelling(flaw).into()).collect(),
    }
}
