//! Rules applied to the calls of one run, which leaves what is compared.

use super::expect::Breach;
use super::returned::{Returned, has_mark, rest_after_mark};
use super::scope::{Scope, Treatment};
use super::{ArgPath, Args, Entry, FromRule, Rehasher, Rulebook, Usage, hash_credentials, retain_entries};
use crate::filter::Step;
use crate::fingerprint::Hasher;
use crate::json::{self, Canon, Value};
use crate::sensitive::is_credential;
use bumpalo::Bump;
use foldhash::HashMap;

/// How `from` reads a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    /// Values are looked up in results. Where those are missing, a value is presumed to be in them.
    Recorded,
    /// The run is a snapshot, whose values were looked up when it was stored, if the rule was there.
    Stored,
    /// The values are not compared at all.
    Blind,
}

/// The calls of a run that are compared.
#[derive(Debug, Clone, Default)]
pub struct Applied<'r> {
    pub calls: Vec<Entry<'r>>,
    /// The number of calls that rules left out.
    pub left_out: usize,
    /// Whether a value was presumed to be in a result that is missing.
    pub lacks_results: bool,
    /// Whether a value should come from a tool that was not called before.
    pub lacks_source: bool,
    /// Whether only the start of some value was returned.
    pub has_marked_paths: bool,
}

/// Applies a rulebook. Each worker has its own, which remembers what the globs match.
pub struct Applier<'b> {
    book: &'b Rulebook,
    usage: Option<&'b Usage>,
    hashes_credentials: bool,
    has_expectations: bool,
    /// The places of the tables for every case, for one case, and for a glob of cases.
    general: Vec<usize>,
    by_case: HashMap<&'b str, Vec<usize>>,
    with_glob: Vec<usize>,
    /// By the places of the case tables that hold.
    scopes: HashMap<Vec<usize>, Scope<'b>>,
    arena: Bump,
    rehasher: Rehasher,
}

impl<'b> Applier<'b> {
    /// An applier that leaves credentials in clear, and notes nothing.
    pub fn new(book: &'b Rulebook) -> Self {
        // This form leaves numbers as they are, whichever form they were put in.
        let rehasher = Rehasher::in_form(Canon::Python);
        let mut by_case: HashMap<&str, Vec<usize>> = HashMap::default();
        let mut general = Vec::new();
        let mut with_glob = Vec::new();
        for (at, table) in book.tables().iter().enumerate() {
            match &table.case {
                Some(case) if case.is_name() => by_case.entry(case.text()).or_default().push(at),
                Some(_) => with_glob.push(at),
                None => general.push(at),
            }
        }
        Self {
            book,
            rehasher,
            general,
            by_case,
            with_glob,
            usage: None,
            hashes_credentials: false,
            has_expectations: book.has_expectations(),
            scopes: HashMap::default(),
            arena: Bump::new(),
        }
    }

    /// Notes in `usage` which rules match something.
    pub fn noting(self, usage: &'b Usage) -> Self {
        Self { usage: Some(usage), ..self }
    }

    /// Whether to compare credentials by their hashes, as a snapshot holds them.
    pub fn hashing_credentials(self, hashes_credentials: bool) -> Self {
        Self { hashes_credentials, ..self }
    }

    fn scope(&mut self, case: &str) -> &mut Scope<'b> {
        let tables = self.book.tables();
        let mut holds = self.by_case.get(case).cloned().unwrap_or_default();
        holds.extend(self.with_glob.iter().filter(|&&at| tables[at].is_for_case(case)));
        self.scopes.entry(holds).or_insert_with_key(|holds| {
            let mut places = [self.general.as_slice(), holds].concat();
            places.sort_unstable();
            Scope::new(places.into_iter().map(|at| (at, &tables[at])).collect(), self.usage)
        })
    }

    /// The expectations that a run breaks, or may break, in the order of their lines. They see all its calls.
    pub fn breaches(&mut self, case: &str, calls: &[Entry]) -> Vec<Breach<'b>> {
        if self.has_expectations { self.scope(case).breaches(calls) } else { Vec::new() }
    }

    /// What is compared of `calls`, whose fingerprints were made by `hasher`.
    pub fn apply<'r>(
        &mut self,
        case: &str,
        mut calls: Vec<Entry<'r>>,
        hasher: Option<&Hasher>,
        lookup: Lookup,
    ) -> Applied<'r> {
        if self.book.tables().is_empty() && !self.hashes_credentials {
            return Applied { calls, ..Applied::default() };
        }
        let treatments = self.scope(case).treatments(&calls);
        let is_compared =
            |call: &Entry, rules: &Treatment| !(rules.is_optional || rules.ignores_failed && call.has_failed);
        let mut applied = Applied::default();
        let mut sources = Vec::new();
        for (at, rules) in treatments.iter().enumerate() {
            let (earlier, rest) = calls.split_at_mut(at);
            rest[0].group = rules.group.or(rest[0].group);
            if is_compared(&rest[0], rules) {
                // Each rule copies the objects on its path.
                self.arena.reset();
                let mut rewriter = Rewriter {
                    arena: &self.arena,
                    rehasher: &mut self.rehasher,
                    usage: self.usage.filter(|_| lookup == Lookup::Recorded),
                    hashes_credentials: self.hashes_credentials,
                    hasher,
                    lookup,
                    sources: &mut sources,
                    applied: &mut applied,
                };
                rewriter.rewrite(&mut rest[0], earlier, rules);
            }
        }
        let mut rules = treatments.iter();
        retain_entries(&mut calls, |call| rules.next().is_some_and(|rules| is_compared(call, rules)));
        Applied { left_out: treatments.len() - calls.len(), calls, ..applied }
    }
}

/// What the tools of one `from` have returned so far in a run.
#[derive(Default)]
struct SourceResults<'a> {
    mark: &'a str,
    calls_read: usize,
    returned: Returned,
    was_called: bool,
    lacks_result: bool,
}

/// Rewrites the arguments of one call.
struct Rewriter<'a, 'b> {
    arena: &'a Bump,
    rehasher: &'a mut Rehasher,
    usage: Option<&'a Usage>,
    hashes_credentials: bool,
    hasher: Option<&'a Hasher>,
    lookup: Lookup,
    sources: &'a mut Vec<SourceResults<'b>>,
    /// What has been found so far in its run, without the calls.
    applied: &'a mut Applied<'static>,
}

impl<'a, 'b> Rewriter<'a, 'b> {
    fn rewrite<'r: 'a>(&mut self, call: &mut Entry<'r>, earlier: &[Entry<'r>], rules: &Treatment<'b>) {
        let has_rules = !rules.ignore.is_empty() || !rules.ignore_null.is_empty() || !rules.from.is_empty();
        if !has_rules && !self.hashes_credentials || call.args == Args::ByName {
            return;
        }
        if rules.ignore.iter().any(|(_, path)| path.steps.is_empty()) {
            self.set_args(call, Value::Object(&[]));
            return;
        }
        let Some(body) = call.args.body() else {
            let was_dropped = |path: &ArgPath| {
                self.hasher.is_some_and(|hasher| hasher.dropped_from(call.name).any(|steps| steps == path.steps))
            };
            let is_hashed_so = rules.from.is_empty()
                && rules.ignore_null.is_empty()
                && rules.ignore.iter().all(|(_, path)| was_dropped(path));
            if !is_hashed_so && call.args.fingerprint().is_some() {
                call.args = Args::Gone;
            }
            return;
        };
        let Ok(mut args) = json::parse_body(self.arena.alloc_slice_copy(body), self.arena) else {
            call.args = Args::Unknown;
            return;
        };
        if let Some(usage) = self.usage {
            let from = rules.from.iter().map(|(table, source)| (*table, &source.path));
            for (table, path) in rules.ignore.iter().copied().chain(from) {
                usage.note_path(table, path, || path.is_in(args, self.arena));
            }
        }
        let mut is_verbatim = call.is_verbatim;
        for (_, source) in &rules.from {
            args = self.mark_returned(args, source, call, earlier, &mut is_verbatim);
        }
        for (_, path) in &rules.ignore {
            args = path.drop_from(args, self.arena);
        }
        for path in &rules.ignore_null {
            args = path.drop_nulls_from(args, self.arena);
        }
        let hidden = self.hashes_credentials.then(|| hash_credentials(args, self.arena)).flatten();
        if has_rules || hidden.is_some() {
            self.set_args(call, hidden.unwrap_or(args));
            call.is_verbatim = is_verbatim;
        }
    }

    fn set_args<'r: 'a>(&mut self, call: &mut Entry<'r>, value: Value<'a>) {
        if self.rehasher.set(&mut call.args, call.name, value, self.arena).is_err() {
            call.args = Args::Unknown;
        }
    }

    /// `args` with a mark in place of each value that came from `source`.
    fn mark_returned<'r: 'a>(
        &mut self,
        args: Value<'a>,
        source: &'b FromRule,
        call: &Entry,
        earlier: &[Entry<'r>],
        is_verbatim: &mut bool,
    ) -> Value<'a> {
        let arena = self.arena;
        let lookup = self.lookup;
        let results = SourceResults::of(self.sources, source, earlier, arena);
        let mark = |rest: &[u8]| Value::text(arena.alloc_slice_copy(&[source.mark.as_bytes(), rest].concat()));
        let is_secret = |step: &Step| matches!(step, Step::Key(key) if is_credential(key.as_bytes()));
        source.path.map_leaves(args, arena, |value| {
            let text = value.label(arena);
            match lookup {
                Lookup::Blind => return mark(b""),
                Lookup::Stored if has_mark(text) => return rest_after_mark(text, &source.tools).map_or(value, mark),
                Lookup::Stored if call.is_verbatim => return value,
                Lookup::Stored | Lookup::Recorded => {}
            }
            if let Some(rest) = results.returned.rest_of(text) {
                // A snapshot will hold the hash of this, in which no mark shows.
                let is_hashed =
                    || source.path.steps.iter().any(is_secret) || hash_credentials(mark(rest), arena).is_some();
                *is_verbatim |= !rest.is_empty() && is_hashed();
                self.applied.has_marked_paths |= !rest.is_empty();
                return mark(rest);
            }
            if results.lacks_result {
                self.applied.lacks_results = true;
                return mark(b"");
            }
            self.applied.lacks_source |= !results.was_called;
            *is_verbatim |= results.was_called;
            // An agent that spells out a mark must not pass for one that used a returned value.
            if has_mark(text) { Value::object([("verbatim", value)], arena) } else { value }
        })
    }
}

impl<'a> SourceResults<'a> {
    /// The results of `source`, brought up to the end of `earlier`.
    fn of<'s>(all: &'s mut Vec<Self>, source: &'a FromRule, earlier: &[Entry], arena: &Bump) -> &'s Self {
        let at = all.iter().position(|results| results.mark == source.mark).unwrap_or(all.len());
        if at == all.len() {
            all.push(Self { mark: &source.mark, ..Self::default() });
        }
        let results = &mut all[at];
        let is_source = |call: &&Entry| !call.has_failed && source.tools.iter().any(|tool| tool.matches(call.name));
        for call in earlier[results.calls_read..].iter().filter(is_source) {
            results.was_called = true;
            match call.result {
                Some(result) => results.returned.add(result, arena),
                None => results.lacks_result = true,
            }
        }
        results.calls_read = earlier.len();
        results
    }
}
