//! Adapters of sessions: one record in, events out. A record is for the first adapter that gives any.
//!
//! A built-in one is compiled when a record is first tried on it, so OTLP traces pay for none.

use super::builtins::{SESSIONS, builtin};
use super::{Adapter, Definition, Filtered, USER, each_item};
use crate::filter::{Definitions, Fault, Filter, Input, Run};
use crate::json::Value;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use std::sync::OnceLock;

static BUILTIN: [OnceLock<Option<Filter>>; SESSIONS.len()] = [const { OnceLock::new() }; SESSIONS.len()];

/// What an adapter made of a record.
pub struct RecordEvents<'a> {
    pub adapter: &'static str,
    pub events: &'a [Value<'a>],
    /// Why a built-in adapter stopped halfway through a record that it had taken for its own.
    pub fault: Option<Fault>,
}

impl Adapter {
    /// Whether the user gave a definition.
    pub fn is_users_own(&self, definition: Definition) -> bool {
        self.filter(definition, USER).is_some()
    }

    /// The events of a JSON document or of a log record's view, if some adapter knows it.
    pub fn events_of<'a>(&self, record: Value<'a>, arena: &'a Bump) -> Filtered<'static, Option<RecordEvents<'a>>> {
        let run = |adapter, filter: &Filter| {
            let mut events = ArenaVec::new_in(arena);
            let outcome = each_item(filter, &Run::on_value(record, arena), |event| events.push(event));
            RecordEvents { adapter, events: events.into_bump_slice(), fault: outcome.err() }
        };
        let own = self.filter(Definition::Events, USER).map(|filter| run("your adapter", filter));
        if let Some(RecordEvents { fault: Some(fault), .. }) = own {
            return Err(Definition::Events.failed(fault));
        }
        let builtin = BUILTIN.iter().zip(SESSIONS).filter_map(|(cell, &(name, code))| {
            let filter = cell.get_or_init(|| compile(name, code)).as_ref()?;
            Some(run(name, filter))
        });
        Ok(own.into_iter().chain(builtin).find(|found| !found.events.is_empty()))
    }
}

/// The tests compile every built-in adapter, so none fails here.
fn compile(name: &str, code: &'static str) -> Option<Filter> {
    let helpers = Definitions::default().with_builtin("helpers", builtin("helpers")?).ok()?;
    helpers.with_builtin(name, code).ok()?.get(Definition::Events.name(), Input::Value)
}
