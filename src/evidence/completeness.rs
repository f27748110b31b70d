//! Whether a call that a run lacks could have been lost.
//!
//! A closing prompt vouches for one turn of one agent, and for no turn that left no span. So prompts
//! make a run complete only beside another run that has no more turns.

use crate::run::Name;
use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

/// How many turns the agents of a run took.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Turns {
    /// The traces of the run: more than one in a conversation.
    pub traces: u32,
    /// By name.
    pub agents: ThinVec<AgentTurns>,
}

/// The turns of one agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentTurns {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    /// Turns with a closing prompt.
    pub whole: u32,
    /// Turns that no prompt vouches for. There is at least one if prompts and rows disagree.
    pub other: u32,
}

impl Turns {
    pub(super) fn new(traces: usize) -> Self {
        Self { traces: traces as u32, agents: ThinVec::new() }
    }

    fn entry(&mut self, agent: Option<Name>) -> &mut AgentTurns {
        let place = self.agents.binary_search_by_key(&agent, |turns| turns.agent).unwrap_or_else(|place| {
            self.agents.reserve_exact(1);
            self.agents.insert(place, AgentTurns { agent, ..AgentTurns::default() });
            place
        });
        &mut self.agents[place]
    }

    pub(super) fn note_whole_turn(&mut self, agent: Option<Name>) {
        self.entry(agent).whole += 1;
    }

    pub(super) fn note_other_turn(&mut self, agent: Option<Name>) {
        self.entry(agent).other += 1;
    }

    pub(super) fn note_doubt(&mut self, agent: Option<Name>) {
        let turns = self.entry(agent);
        turns.other = turns.other.max(1);
    }

    fn of(&self, agent: &str) -> Option<AgentTurns> {
        let place = self.agents.binary_search_by_key(&Some(agent), |turns| turns.agent.map(Name::as_str));
        Some(self.agents[place.ok()?])
    }

    fn of_all(&self) -> AgentTurns {
        let sum = |count: fn(&AgentTurns) -> u32| self.agents.iter().map(count).fold(0, u32::saturating_add);
        AgentTurns { agent: None, whole: sum(|turns| turns.whole), other: sum(|turns| turns.other) }
    }

    /// The names of the agents that took a turn.
    pub fn agent_names(&self) -> impl Iterator<Item = Name> {
        self.agents.iter().filter_map(|turns| turns.agent)
    }

    /// Whether closing prompts vouch for every turn that left a span.
    pub fn are_all_whole(&self) -> bool {
        self.of_all().covers(AgentTurns::default())
    }
}

impl AgentTurns {
    /// Whether these turns are all whole, and are no fewer than `other`.
    fn covers(self, other: Self) -> bool {
        self.other == 0 && self.whole >= other.whole.saturating_add(other.other).max(1)
    }
}

/// How much of a run is known to be there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Extent {
    /// Nothing is known.
    Unknown,
    /// The calls with spans, of the turns that have a closing prompt.
    CallsOfTurns,
    /// The model requests of those turns too, and so the calls that leave no span.
    Turns,
    /// Each trace that arrived. A later trace of the conversation may be lost.
    Traces,
    Run,
}

/// What is known of the calls that a run does not have.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Completeness {
    pub(super) extent: Extent,
    /// Whether the run is a conversation without its first turn.
    pub(super) starts_midway: bool,
    pub turns: Turns,
}

impl Completeness {
    /// A run that is complete by definition, such as a stored one that its user vouches for.
    pub fn whole(mut turns: Turns) -> Self {
        turns.agents.sort_by_key(|turns| turns.agent);
        Self { extent: Extent::Run, starts_midway: false, turns }
    }

    /// Whether nothing at all can have been lost.
    pub fn is_whole(&self) -> bool {
        self.extent == Extent::Run
    }

    /// Whether no span of the traces that arrived can have been lost.
    pub fn has_whole_traces(&self) -> bool {
        matches!(self.extent, Extent::Traces | Extent::Run)
    }

    /// Whether nothing can have been lost, short of a later turn or a sub-agent that left no span.
    pub fn is_known(&self) -> bool {
        match self.extent {
            Extent::Unknown => false,
            Extent::CallsOfTurns | Extent::Turns => self.turns.are_all_whole() && !self.starts_midway,
            Extent::Traces | Extent::Run => true,
        }
    }

    /// Whether this run may have lost a trace that `other` has.
    pub fn may_lack_a_trace_of(&self, other: &Self) -> bool {
        self.extent != Extent::Run && self.turns.traces < other.turns.traces
    }

    /// What this run may have lost of the calls that `other` has.
    pub fn beside<'c>(&'c self, other: &'c Self) -> Beside<'c> {
        Beside {
            own: self,
            other,
            shares_names: other.turns.agent_names().any(|name| self.turns.of(&name).is_some()),
            has_all_turns: self.turns.of_all().covers(other.turns.of_all()),
        }
    }
}

/// One run beside another, to be asked about each call of that other.
pub struct Beside<'c> {
    own: &'c Completeness,
    other: &'c Completeness,
    shares_names: bool,
    has_all_turns: bool,
}

impl Beside<'_> {
    /// Whether the run may have made and lost a call by that agent, with or without a span.
    pub fn may_have_lost_call(&self, agent: Option<&str>, is_name_only: bool) -> bool {
        let is_vouched_for = match self.own.extent {
            Extent::Run | Extent::Traces => true,
            Extent::Unknown => false,
            Extent::CallsOfTurns if is_name_only => false,
            Extent::CallsOfTurns | Extent::Turns => self.has_turns_of(agent),
        };
        !is_vouched_for || self.own.may_lack_a_trace_of(self.other)
    }

    /// An agent that hands off closes no turn of its own, and one that was renamed cannot be followed.
    /// Then all agents count together.
    fn has_turns_of(&self, agent: Option<&str>) -> bool {
        match agent.and_then(|agent| Some((agent, self.other.turns.of(agent)?))) {
            Some((agent, theirs)) if self.shares_names => {
                self.own.turns.of(agent).is_some_and(|own| own.covers(theirs))
            }
            _ => self.has_all_turns,
        }
    }
}
