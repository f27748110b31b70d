//! The snapshot format: for each variant of a case a heading line, and then one line for each call.
//!
//! Users store snapshots, so whatever this writes, every later release must read. A line that is not
//! understood is an error, because a call that was skipped would be a call that is not checked.

use crate::diff::{Outline, Stored};
use crate::error::{Error, Result};
use crate::evidence::{Completeness, Turns};
use crate::fingerprint::Rules;
use crate::input::read_text;
use crate::json::{self, Canon, ObjectWriter, Value};
use crate::rules::{Args, Entry, Rehasher, hash_credentials};
use crate::run::{Fingerprint, RunName, text};
use bumpalo::Bump;
use compact_str::CompactString;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};

const VERSION: u64 = 1;
const HEADING_FIELDS: [&str; 7] = ["kind", "version", "case", "run_id", "status", "turns", "rules"];
const CALL_FIELDS: [&str; 10] = [
    "name",
    "agent",
    "args",
    "fingerprint",
    "args_state",
    "status",
    "paused",
    "earlier_attempts",
    "overlaps",
    "verbatim",
];

/// One file.
pub struct Snapshot {
    pub path: PathBuf,
    /// At least one, and all of one case.
    pub variants: Vec<Variant>,
}

/// One accepted way through a case.
pub struct Variant {
    /// Its file and its line, which stand in for a run id.
    place: String,
    /// Its lines as they are in the file.
    pub text: String,
    pub case: CompactString,
    /// For a run that had no case.
    pub run_id: CompactString,
    has_failed: bool,
    completeness: Completeness,
    /// What its arguments were hashed under.
    pub rules: Rules,
    pub calls: Vec<StoredCall>,
}

/// One line of a variant.
pub struct StoredCall {
    pub name: CompactString,
    agent: CompactString,
    pub args: Args<'static>,
    /// The fingerprint that the call had before its credentials were hashed.
    pub in_clear: Option<Fingerprint>,
    /// Whether some of its arguments are hashes of credentials.
    pub holds_hashes: bool,
    has_failed: bool,
    is_paused: bool,
    earlier_attempts: u8,
    overlaps: usize,
    is_verbatim: bool,
}

impl Snapshot {
    /// Its case and its run id, one of which is empty.
    pub fn subject(&self) -> (&str, &str) {
        (&self.variants[0].case, &self.variants[0].run_id)
    }
}

/// Reads files, of which a folder may have thousands, with one set of buffers.
pub struct Reader {
    keeps_text: bool,
    arena: Bump,
    /// For the form of numbers that the last variant has.
    rehasher: Rehasher,
    variants: Vec<Variant>,
    /// Those of the last variant, so far.
    calls: Vec<StoredCall>,
}

impl Reader {
    /// Without `keeps_text`, [`Variant::text`] stays empty.
    pub fn new(keeps_text: bool) -> Self {
        let rehasher = Rehasher::in_form(Canon::default());
        Self { keeps_text, arena: Bump::new(), rehasher, variants: Vec::new(), calls: Vec::new() }
    }

    pub fn read(&mut self, path: &Path) -> Result<Snapshot> {
        let content = read_text(path).map_err(|error| Error::at(path.display(), error))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut lines = content.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let outcome = lines.try_for_each(|(line, number)| {
            self.read_line(line, || format!("{name}:{number}"))
                .map_err(|cause| Error::at(format!("{}:{number}", path.display()), cause))
        });
        self.close_variant();
        let variants = Vec::from_iter(self.variants.drain(..));
        outcome?;
        if variants.is_empty() {
            return Err(Error::at(path.display(), "the snapshot is empty; restore it, or delete it to drop the case"));
        }
        Ok(Snapshot { path: path.into(), variants })
    }

    fn read_line(&mut self, line: &str, place: impl Fn() -> String) -> Result<(), String> {
        if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
            return Err("this is a merge conflict; resolve it, or delete the file and store the case again".into());
        }
        self.arena.reset();
        let Ok(fields @ Value::Object(_)) = json::parse_body(line.as_bytes(), &self.arena) else {
            return Err("each line of a snapshot must be one JSON object".into());
        };
        let fields = Fields { fields, arena: &self.arena };
        if !fields.get("kind").is_null() {
            self.open_variant(fields.heading(place())?)?;
        } else if !self.variants.is_empty() {
            self.calls.push(fields.call(&mut self.rehasher)?);
        }
        let variant = self.variants.last_mut().ok_or("a snapshot starts with a line of \"kind\":\"snapshot\"")?;
        if self.keeps_text {
            variant.text.extend([line, "\n"]);
        }
        Ok(())
    }

    fn open_variant(&mut self, variant: Variant) -> Result<(), String> {
        if self.variants.first().is_some_and(|first| (&first.case, &first.run_id) != (&variant.case, &variant.run_id)) {
            return Err("a snapshot holds one case, and this is another".into());
        }
        self.close_variant();
        let canon = variant.rules.canon;
        if canon != self.rehasher.canon() {
            self.rehasher = Rehasher::in_form(canon);
        }
        self.variants.push(variant);
        Ok(())
    }

    fn close_variant(&mut self) {
        if let Some(variant) = self.variants.last_mut() {
            variant.calls = self.calls.drain(..).collect();
        }
    }
}

/// One line, parsed.
struct Fields<'a> {
    fields: Value<'a>,
    arena: &'a Bump,
}

impl<'a> Fields<'a> {
    #[inline]
    fn get(&self, key: &str) -> Value<'a> {
        self.fields.get(key)
    }

    #[inline]
    fn text(&self, key: &str) -> CompactString {
        text(self.get(key).label(self.arena))
    }

    fn typed<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T, String> {
        if self.get(key).is_null() {
            return Ok(T::default());
        }
        serde_json::from_slice(&json::to_vec(self.get(key)))
            .map_err(|_| format!("{key} has a value that a snapshot cannot have"))
    }

    fn has_failed(&self) -> Result<bool, String> {
        match self.text("status").as_str() {
            "error" => Ok(true),
            "" | "ok" | "unset" => Ok(false),
            _ => Err("status must be error, or be left out".into()),
        }
    }

    fn check_keys(&self, known: &[&str]) -> Result<(), String> {
        match self.fields.members().iter().find(|(key, _)| !known.iter().any(|known| known.as_bytes() == *key)) {
            Some((key, _)) => Err(format!("unknown field {:?}; expected {}", text(key), known.join(", "))),
            None => Ok(()),
        }
    }

    fn heading(&self, place: String) -> Result<Variant, String> {
        if self.text("kind") != "snapshot" || self.get("version").to_u64() != Some(VERSION) {
            return Err(format!(
                "this release reads \"kind\":\"snapshot\" of \"version\":{VERSION}, and this is not that"
            ));
        }
        self.check_keys(&HEADING_FIELDS)?;
        let case = self.text("case");
        let run_id = self.text("run_id");
        if case.is_empty() == run_id.is_empty() {
            return Err("a snapshot needs a case, or else a run_id".into());
        }
        Ok(Variant {
            case,
            run_id,
            has_failed: self.has_failed()?,
            completeness: Completeness::whole(self.typed("turns")?),
            rules: self.typed("rules")?,
            place,
            text: String::new(),
            calls: Vec::new(),
        })
    }

    fn call(&self, rehasher: &mut Rehasher) -> Result<StoredCall, String> {
        self.check_keys(&CALL_FIELDS)?;
        let name = Some(self.text("name")).filter(|name| !name.is_empty()).ok_or("a call needs a name")?;
        let mut fingerprint = Fingerprint::read(self.get("fingerprint").label(self.arena));
        let args = match (self.get("args"), self.text("args_state").as_str()) {
            (Value::Null, "unknown") => Args::Unknown,
            (Value::Null, "by_name") => Args::ByName,
            (Value::Null, "") => Args::Known {
                fingerprint: fingerprint.take().ok_or("a call needs args, a fingerprint or args_state")?,
                body: None,
            },
            (args, "") => {
                let mut known = Args::Unknown;
                rehasher.set(&mut known, self.arena.alloc_str(&name), args, self.arena)?;
                known
            }
            _ => return Err("args_state must be unknown or by_name, and stands in place of args".into()),
        };
        Ok(StoredCall {
            name,
            agent: self.text("agent"),
            args,
            holds_hashes: fingerprint.is_some(),
            in_clear: fingerprint,
            has_failed: self.has_failed()?,
            is_paused: self.typed("paused")?,
            earlier_attempts: self.typed("earlier_attempts")?,
            overlaps: self.typed("overlaps")?,
            is_verbatim: self.typed("verbatim")?,
        })
    }
}

impl Stored for Variant {
    fn name(&self) -> RunName<'_> {
        RunName { id: if self.run_id.is_empty() { &self.place } else { &self.run_id }, case: &self.case }
    }

    fn outline(&self, hashes_credentials: bool) -> Outline<'_> {
        let mut calls = Vec::with_capacity(self.calls.len());
        for (position, call) in self.calls.iter().enumerate() {
            let args = match &call.args {
                Args::Known { fingerprint, body } => Args::Known {
                    fingerprint: call.in_clear.filter(|_| !hashes_credentials).unwrap_or(*fingerprint),
                    body: body.as_deref().map(Into::into),
                },
                other => other.clone(),
            };
            calls.push(Entry {
                name: &call.name,
                agent: &call.agent,
                args,
                result: None,
                has_failed: call.has_failed,
                is_paused: call.is_paused,
                earlier_attempts: call.earlier_attempts,
                position,
                reach: position.saturating_add(call.overlaps).min(self.calls.len() - 1),
                group: None,
                is_verbatim: call.is_verbatim,
            });
        }
        let RunName { id, case } = self.name();
        Outline { id, case, calls, has_failed: self.has_failed, completeness: &self.completeness, recording: None }
    }
}

/// The lines of a variant. Its credentials are hashed here, so nothing can be stored without that.
pub fn write(outline: &Outline, rules: &Rules) -> String {
    let mut out = Vec::new();
    let mut arena = Bump::new();
    let mut heading = ObjectWriter::open(&mut out);
    heading.text("kind", "snapshot").literal("version", VERSION).text("case", outline.case);
    heading.text("run_id", if outline.case.is_empty() { outline.id } else { "" });
    heading.text("status", if outline.has_failed { "error" } else { "" });
    if outline.completeness.turns != Turns::default() {
        heading.literal("turns", serde_json::to_string(&outline.completeness.turns).unwrap_or_default());
    }
    if *rules != Rules::default() {
        heading.literal("rules", serde_json::to_string(rules).unwrap_or_default());
    }
    heading.close_line();
    for (at, call) in outline.calls.iter().enumerate() {
        arena.reset();
        write_call(call, call.reach - at, &mut ObjectWriter::open(&mut out), &arena);
    }
    String::from_utf8_lossy(&out).into_owned()
}

fn write_call(call: &Entry, overlaps: usize, line: &mut ObjectWriter, arena: &Bump) {
    line.text("name", call.name);
    let args = call.args.body().and_then(|body| json::parse_body(body, arena).ok());
    let hidden = args.and_then(|args| hash_credentials(args, arena));
    line.value("args", hidden.or(args).unwrap_or_default());
    if let Some(fingerprint) = call.args.fingerprint().filter(|_| args.is_none() || hidden.is_some()) {
        line.text("fingerprint", fingerprint.to_string());
    }
    let state = match call.args {
        Args::Known { .. } => "",
        Args::Unknown | Args::Gone => "unknown",
        Args::ByName => "by_name",
    };
    line.text("args_state", state);
    line.text("status", if call.has_failed { "error" } else { "" }).text("agent", call.agent);
    if call.is_paused {
        line.literal("paused", true);
    }
    if call.earlier_attempts > 0 {
        line.literal("earlier_attempts", call.earlier_attempts);
    }
    if overlaps > 0 {
        line.literal("overlaps", overlaps);
    }
    if call.is_verbatim {
        line.literal("verbatim", true);
    }
    line.close_line();
}
