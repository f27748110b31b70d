//! A model's replies and prompts as witnesses to the calls of its run.
//!
//! A call that they tell of and no row answers either needs no span, or is a sign of loss.

use super::completeness::Turns;
use super::pairing::pair_in_time;
use super::requests::{self, CallLabel, NEIGHBOURS, Sequel, Testified, are_concurrent};
use super::{InputIndex, Leftovers, pair, pauses, unpaired};
use crate::adapter;
use crate::row::{RequestKind, Status};
use crate::run::{Call, Interval, Model, Name, Origin, Run, Turn};

/// A call that left no span.
#[derive(Debug, Clone)]
pub struct Spanless {
    pub name: Option<Name>,
    /// Why it needs none. Without that, the span was lost or the framework refused the call.
    pub kind: Option<RequestKind>,
    /// How many of the run's calls came before it.
    pub position: usize,
    pub at_ns: Option<u64>,
    label: CallLabel,
    model: usize,
    turn: Option<Turn>,
    is_requested: bool,
    is_listed: bool,
    /// Whether other calls of its tool have spans.
    is_traced: bool,
}

impl Spanless {
    /// The call as it is compared, if it is one.
    pub fn to_call(&self, run: &Run, is_run_whole: bool) -> Option<Call> {
        let (origin, status) = match self.kind {
            Some(RequestKind::Output) => return None,
            Some(RequestKind::Refused) => (Origin::Request(RequestKind::Refused), Status::Error),
            Some(kind) => (Origin::Request(kind), Status::Unset),
            // In a run that lost nothing, a call that only a prompt lists is from before the run.
            None if !is_run_whole || !self.is_requested => return None,
            None if self.is_traced => (Origin::Request(RequestKind::Refused), Status::Error),
            None => (Origin::Untraced, Status::Unset),
        };
        let model = &run.models[self.model];
        // The prompt that lists a hand-off is of the agent that took over.
        let is_of_this_agent = self.is_requested || self.kind != Some(RequestKind::Handoff);
        Some(Call {
            agent: model.agent.filter(|_| is_of_this_agent),
            root: model.root,
            time: Interval::of(self.at_ns, None),
            call_key: self.label.id,
            turn: self.turn,
            status,
            ..Call::named(self.name?, origin)
        })
    }

    /// Whether a reply asked for it, and neither a row nor a prompt tells what became of it.
    fn is_only_requested(&self) -> bool {
        self.kind.is_none() && self.is_requested && !self.is_listed
    }

    /// Whether its reply was thrown away and the request made again: the next reply asks for the same tool,
    /// and the closing prompt of that turn goes on without it.
    fn was_retried(&self, models: &[Model], sequels: &[Sequel]) -> bool {
        let model = &models[self.model];
        let Some(place) = sequels[self.model].next.filter(|_| self.is_only_requested()) else {
            return false;
        };
        let next = &models[place];
        let has_same_prompt = model.input_tokens.is_some() && model.input_tokens == next.input_tokens;
        let is_of_its_turn =
            |closing: &Model| !closing.history.is_empty() && (closing.opening.is_some() || has_same_prompt);
        next.requested.iter().any(|call| call.name == self.name)
            && sequels[place].closing.is_some_and(|closing| is_of_its_turn(&models[closing]))
    }
}

/// What the witnesses say. Calls are known by their place in the run.
#[derive(Debug, Default)]
pub struct Testimony {
    pub spanless: Vec<Spanless>,
    /// The calls that were asked for together with others.
    pub shared_turns: Vec<(usize, Turn)>,
    /// Paused calls that a later call resumed, in order.
    pub resumed: Vec<usize>,
    /// Paused calls that a later prompt shows to be rejected.
    pub rejected: Vec<usize>,
    pub turns: Turns,
    /// Whether some call lacks its request, so that model spans were lost or say too little.
    pub lacks_requests: bool,
}

/// The calls that have rows.
struct Found<'r> {
    run: &'r Run,
    start_ns: Option<u64>,
    /// Their places in the run.
    places: Vec<usize>,
    labels: Vec<CallLabel>,
}

impl Found<'_> {
    /// The place of each call's row. Calls that should have one choose first.
    fn answers(&self, calls: &[Testified], is_too_early: impl Fn(&Testified, &Call) -> bool) -> Vec<Option<usize>> {
        if calls.is_empty() {
            return Vec::new();
        }
        let mut order: Vec<usize> = (0..calls.len()).collect();
        order.sort_by_key(|&index| calls[index].mention.kind.is_some());
        let labels: Vec<CallLabel> = order.iter().map(|&index| calls[index].label).collect();
        let mut answers = vec![None; calls.len()];
        let is_too_early =
            |call: usize, row: usize| is_too_early(&calls[order[call]], &self.run.calls[self.places[row]]);
        for (&index, partner) in order.iter().zip(pair_in_time(&labels, &self.labels, Leftovers::All, &is_too_early)) {
            answers[index] = partner.map(|partner| self.places[partner]);
        }
        answers
    }

    /// The calls that no row answers, each placed after the last one before it that has a row.
    fn spanless(&self, calls: &[Testified], answers: &[Option<usize>]) -> Vec<Spanless> {
        let mut spanless = Vec::new();
        // A prompt may be trimmed, so the calls that it does not list came before all that it does.
        let mut position = answers.iter().flatten().min().copied().unwrap_or(0);
        for (call, answer) in calls.iter().zip(answers) {
            match answer {
                Some(place) => position = position.max(place + 1),
                None => spanless.push(Spanless {
                    name: call.mention.name,
                    kind: call.mention.kind,
                    position,
                    at_ns: self.time_before(position),
                    label: call.label,
                    model: call.model,
                    turn: None,
                    is_requested: false,
                    is_listed: false,
                    is_traced: false,
                }),
            }
        }
        spanless
    }

    fn time_before(&self, position: usize) -> Option<u64> {
        match position.checked_sub(1) {
            Some(previous) => self.run.calls[previous].time.map(|time| time.end()),
            None => self.start_ns,
        }
    }
}

/// Hears the witnesses of a run.
pub fn hear(run: &Run, index: &InputIndex) -> Testimony {
    let resumed = pauses::resumed(&run.calls);
    let places: Vec<usize> = (0..run.calls.len()).filter(|place| resumed.binary_search(place).is_err()).collect();
    let label_of = |&place: &usize| requests::label(Some(run.calls[place].name), run.calls[place].call_key);
    let found = Found {
        run,
        start_ns: run.time().map(|time| time.start),
        labels: places.iter().map(label_of).collect(),
        places,
    };
    let mut testimony = Testimony { resumed, ..Testimony::default() };
    hear_requests(&found, &mut testimony);
    // One instrumentation may give ids and another none, and then both list the same calls.
    let (with_ids, without_ids): (Vec<_>, Vec<_>) =
        requests::listed(&run.models).into_iter().partition(|call| call.label.id.is_some());
    for listed in [with_ids, without_ids].iter().filter(|listed| !listed.is_empty()) {
        hear_prompts(&found, listed, index, &mut testimony);
    }
    for call in testimony.spanless.iter_mut().filter(|call| call.kind.is_none()) {
        call.is_traced = call.name.is_some_and(|name| index.is_traced(name));
        // A name that has rows is a real tool, whatever it sounds like.
        call.kind = call.name.filter(|_| !call.is_traced).and_then(|name| adapter::kind_by_name(name.as_str()));
    }
    let lists_every_row;
    (testimony.turns, lists_every_row) = count_turns(&found, &testimony);
    // A trimmed prompt lacks calls too, but then it lacks some that have rows.
    if lists_every_row && testimony.spanless.iter().any(Spanless::is_only_requested) {
        let sequels = requests::sequels(&run.models);
        testimony.spanless.retain(|call| !call.was_retried(&run.models, &sequels));
    }
    testimony
}

fn hear_requests(found: &Found, testimony: &mut Testimony) {
    let run = found.run;
    let asked = requests::requested(&run.models);
    let ended_before_request = |request: &Testified, call: &Call| {
        let model = &run.models[request.model];
        // Two traces may be of two hosts, which share no clock.
        model.root == call.root && model.time.zip(call.time).is_some_and(|(request, call)| call.end() < request.start)
    };
    let answers = found.answers(&asked, ended_before_request);
    let turn_of = |model: usize| (run.models[model].requested.len() > 1).then(|| Turn::at(model));
    let in_turn = |(call, answer): (&Testified, &Option<usize>)| answer.zip(turn_of(call.model));
    testimony.shared_turns = asked.iter().zip(&answers).filter_map(in_turn).collect();
    testimony.lacks_requests = answers.iter().flatten().count() < found.places.len();
    testimony.spanless = found.spanless(&asked, &answers);
    let starts_before = |call: &Call, at_ns: u64| call.time.is_some_and(|time| time.start < at_ns);
    let has_times = !testimony.spanless.is_empty() && run.calls.iter().all(|call| call.time.is_some());
    for call in &mut testimony.spanless {
        call.is_requested = true;
        call.turn = turn_of(call.model);
        // The time of the request holds even if the requests before it were lost.
        if let Some(time) = run.models[call.model].time.filter(|_| has_times) {
            call.at_ns = Some(time.end());
            call.position = run.calls.partition_point(|other| starts_before(other, time.end()));
        }
    }
}

fn hear_prompts(found: &Found, listed: &[Testified], index: &InputIndex, testimony: &mut Testimony) {
    let run = found.run;
    let answers = found.answers(listed, |_, _| false);
    for (call, answer) in listed.iter().zip(&answers) {
        if call.mention.kind == Some(RequestKind::Refused) {
            testimony.rejected.extend(answer.filter(|place| run.calls[*place].is_paused));
        }
    }
    let unanswered = found.spanless(listed, &answers);
    let labels = |calls: &[Spanless]| calls.iter().map(|call| call.label).collect::<Vec<_>>();
    let partners = pair(&labels(&unanswered), &labels(&testimony.spanless), Leftovers::All);
    let outset = run.conversation().zip(found.start_ns);
    let was_called_before =
        |call| outset.is_some_and(|(conversation, start_ns)| index.was_called_before(conversation, call, start_ns));
    for (call, partner) in unanswered.into_iter().zip(partners) {
        match partner.map(|partner| &mut testimony.spanless[partner]) {
            Some(asked) => {
                asked.kind = asked.kind.or(call.kind);
                asked.is_listed = true;
            }
            None if call.label.id.is_some_and(was_called_before) => {}
            None => testimony.spanless.push(call),
        }
    }
}

/// An agent's turn is whole if its closing prompt lists all the calls that have rows, and no others.
/// Also tells whether the closing prompts leave no row out.
fn count_turns(found: &Found, testimony: &Testimony) -> (Turns, bool) {
    let run = found.run;
    let spanless = &testimony.spanless;
    let mut turns = Turns::new(run.roots.len());
    let mut listed = Vec::new();
    let mut answer_tools = Vec::new();
    for place in requests::closings(&run.models) {
        let model = &run.models[place];
        turns.note_whole_turn(model.agent);
        listed.extend(model.history.iter().map(|call| Testified::new(call, place)));
        answer_tools.extend(model.requested.iter().map(|call| Testified::new(call, place)));
    }
    for place in (0..run.models.len()).filter(|&place| is_unwitnessed_answer(&run.models, place)) {
        turns.note_other_turn(run.models[place].agent);
    }
    // A tool that gives the answer is called after the closing prompt, and may have a span or not.
    let due = listed.len();
    listed.append(&mut answer_tools);
    let answers = found.answers(&listed, |_, _| false);
    let mut is_listed = vec![false; run.calls.len()];
    for &place in answers.iter().flatten() {
        is_listed[place] = true;
    }
    // A call that still waits may have gone on in spans that were lost.
    let is_waiting = |place: usize| run.calls[place].is_paused && !testimony.rejected.contains(&place);
    for &place in found.places.iter().filter(|&&place| !is_listed[place] || is_waiting(place)) {
        turns.note_doubt(run.calls[place].agent);
    }
    let rowless: Vec<&Testified> = unpaired(&listed[..due], &answers).collect();
    let excused: Vec<CallLabel> = spanless.iter().filter(|call| call.kind.is_some()).map(|call| call.label).collect();
    let excuses = pair(&Vec::from_iter(rowless.iter().map(|call| call.label)), &excused, Leftovers::All);
    let lost = spanless.iter().filter(|call| call.kind.is_none()).map(|call| call.model);
    for model in unpaired(&rowless, &excuses).map(|call| call.model).chain(lost) {
        turns.note_doubt(run.models[model].agent);
    }
    (turns, found.places.iter().all(|&place| is_listed[place]))
}

/// Whether a reply seems to end a turn, although its prompt is no witness.
fn is_unwitnessed_answer(models: &[Model], place: usize) -> bool {
    let says_more = |model: &Model| model.is_closing || model.awaits_tools || !model.requested.is_empty();
    let model = &models[place];
    let is_repeated = || neighbours(models, place).any(|other| says_more(other) && are_concurrent(model, other));
    !model.has_failed && !says_more(model) && !is_repeated()
}

/// The requests that started just before and after the one at `place`.
fn neighbours(models: &[Model], place: usize) -> impl Iterator<Item = &Model> {
    models[..place].iter().rev().take(NEIGHBOURS).chain(models[place + 1..].iter().take(NEIGHBOURS))
}

/// The model requests that ended for tool use without saying which, and that no call followed.
pub fn requests_without_sequel(run: &Run) -> Vec<&Model> {
    let awaits = |model: &Model| model.awaits_tools && !model.has_failed;
    if !run.models.iter().any(awaits) {
        return Vec::new();
    }
    let Some(mut starts) = run.calls.iter().map(|call| Some(call.time?.start)).collect::<Option<Vec<u64>>>() else {
        return Vec::new();
    };
    starts.sort_unstable();
    let is_followed = |place: usize, model: &Model, time: Interval| {
        let is_repeated = |other: &Model| !other.requested.is_empty() && are_concurrent(model, other);
        let starts_after = |other: &&Model| other.time.is_some_and(|other| other.start >= time.end());
        let mut later = run.models[place + 1..].iter().filter(starts_after).take(NEIGHBOURS).peekable();
        let has_later_request = later.peek().is_some();
        let is_same_loop = |other: &&Model| (other.agent, other.name) == (model.agent, model.name);
        // Where loops run side by side, the next request may be another's.
        let is_alone = neighbours(&run.models, place).filter(is_same_loop).all(|other| !are_concurrent(model, other));
        let next_request = later.find(is_same_loop).and_then(|next| next.time).filter(|_| is_alone);
        let next_call = starts.get(starts.partition_point(|start| *start < time.start));
        neighbours(&run.models, place).any(is_repeated)
            || match next_request {
                Some(next) => next_call.is_some_and(|start| *start <= next.start),
                // A hand-off is followed by another agent's request.
                None => next_call.is_some() || has_later_request,
            }
    };
    let is_cut_off = |(place, model): &(usize, &Model)| {
        awaits(model) && model.time.is_some_and(|time| !is_followed(*place, model, time))
    };
    run.models.iter().enumerate().filter(is_cut_off).map(|(_, model)| model).collect()
}
