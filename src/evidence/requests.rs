//! The calls that a run's models asked for or were reminded of, each once.

use super::Label;
use crate::run::{CallKey, Interval, LooseName, Mention, Model, Name};
use foldhash::{HashMap, HashSet};

/// Instrumentations of one request start within a few spans of each other.
pub const NEIGHBOURS: usize = 8;

pub type CallLabel = Label<CallKey, LooseName>;

pub fn label(name: Option<Name>, id: Option<CallKey>) -> CallLabel {
    Label { id, name: name.map(Name::loose) }
}

/// A call that a model row tells of.
#[derive(Debug, Clone, Copy)]
pub struct Testified {
    pub mention: Mention,
    pub label: CallLabel,
    /// The place of the row among the run's models.
    pub model: usize,
}

impl Testified {
    pub fn new(mention: &Mention, model: usize) -> Self {
        Self { mention: *mention, label: label(mention.name, mention.call_key), model }
    }
}

/// Whether two model spans ran at once for one agent, as two instrumentations of one request do.
pub fn are_concurrent(a: &Model, b: &Model) -> bool {
    let are_of_two_agents = matches!((a.agent, b.agent), (Some(a), Some(b)) if a != b);
    a.root.trace == b.root.trace && !are_of_two_agents && a.time.zip(b.time).is_some_and(|(a, b)| a.overlaps(b))
}

/// The calls that were asked for, in the order of their requests. A failed request was retried or
/// ended the run, so what it asked for is no evidence.
pub fn requested(models: &[Model]) -> Vec<Testified> {
    let mut all = Vec::new();
    let mut untimed = HashSet::default();
    let mut own = Vec::new();
    for (index, model) in
        models.iter().enumerate().filter(|(_, model)| !model.has_failed && !model.requested.is_empty())
    {
        own.extend(model.requested.iter().map(|call| Testified::new(call, index)));
        if model.time.is_none() {
            // With no times, only a response id can tell two requests that reuse a call id.
            own.retain(|call| call.label.id.is_none() || untimed.insert((call.label, model.request, model.root.trace)));
        }
        for earlier in &models[index.saturating_sub(NEIGHBOURS)..index] {
            if !own.is_empty() && !earlier.has_failed && are_concurrent(earlier, model) {
                drop_echoes(&mut own, model, earlier);
            }
        }
        all.append(&mut own);
    }
    all
}

/// Drops the calls of `model` that `earlier` has told of already. Two instrumentations may give one
/// call two ids, so names do where one span wraps the other.
fn drop_echoes(calls: &mut Vec<Testified>, model: &Model, earlier: &Model) {
    let is_nested = |(a, b): (Interval, Interval)| a.contains(b) || b.contains(a);
    let are_two_responses = matches!((model.request, earlier.request), (Some(a), Some(b)) if a != b);
    let names_do = !are_two_responses && model.time.zip(earlier.time).is_some_and(is_nested);
    let mut told: HashMap<CallLabel, usize> = HashMap::default();
    let key = |label: CallLabel| if names_do { Some(Label { id: None, ..label }) } else { label.id.map(|_| label) };
    for key in earlier.requested.iter().filter_map(|call| key(label(call.name, call.call_key))) {
        *told.entry(key).or_default() += 1;
    }
    calls.retain(|call| match key(call.label).and_then(|key| told.get_mut(&key)) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
}

/// The calls that prompts list. Prompts repeat each other, so a call counts as often as one prompt has it.
pub fn listed(models: &[Model]) -> Vec<Testified> {
    let mut all = Vec::new();
    let has_several_prompts = models.iter().filter(|model| !model.history.is_empty()).nth(1).is_some();
    let mut places: HashMap<(CallLabel, usize), usize> = HashMap::default();
    for (index, model) in models.iter().enumerate().filter(|(_, model)| !model.history.is_empty()) {
        let calls = model.history.iter().map(|call| Testified::new(call, index));
        if !has_several_prompts {
            all.extend(calls);
            continue;
        }
        let mut counts: HashMap<CallLabel, usize> = HashMap::default();
        for call in calls {
            let count = counts.entry(call.label).or_default();
            *count += 1;
            let place = *places.entry((call.label, *count)).or_insert(all.len());
            match all.get_mut(place) {
                Some(Testified { mention, .. }) => mention.kind = mention.kind.or(call.mention.kind),
                None => all.push(call),
            }
        }
    }
    all
}

/// The places of the closing prompts, one for each turn. A prompt that a later one goes on from, as
/// after a rejected answer, closed nothing.
pub fn closings(models: &[Model]) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    let mut by_first_call: HashMap<CallKey, usize> = HashMap::default();
    for (index, model) in models.iter().enumerate().filter(|(_, model)| model.is_closing) {
        let goes_on_from = |place: &usize| {
            let earlier = &models[kept[*place]].history;
            let is_same = |(a, b): (&Mention, &Mention)| (a.name, a.call_key) == (b.name, b.call_key);
            earlier.len() <= model.history.len() && earlier.iter().zip(&model.history).all(is_same)
        };
        let first_call = model.history.first().and_then(|call| call.call_key);
        let by_id = first_call.and_then(|id| by_first_call.get(&id).copied());
        let by_time = kept.len().checked_sub(1).filter(|last| are_concurrent(&models[kept[*last]], model));
        let place = by_id.filter(goes_on_from).or(by_time.filter(goes_on_from)).unwrap_or(kept.len());
        kept.resize(kept.len().max(place + 1), index);
        kept[place] = index;
        by_first_call.extend(first_call.map(|id| (id, place)));
    }
    kept
}

/// The places of the requests that follow one, of the same agent under the same root.
#[derive(Clone, Copy, Default)]
pub struct Sequel {
    pub next: Option<usize>,
    /// The next that closes a turn.
    pub closing: Option<usize>,
}

/// The sequel of each request.
pub fn sequels(models: &[Model]) -> Vec<Sequel> {
    let mut later: HashMap<_, Sequel> = HashMap::default();
    let mut sequels = vec![Sequel::default(); models.len()];
    for (place, model) in models.iter().enumerate().rev() {
        let later = later.entry((model.agent, model.root)).or_default();
        sequels[place] = *later;
        *later = Sequel { next: Some(place), closing: model.is_closing.then_some(place).or(later.closing) };
    }
    sequels
}
