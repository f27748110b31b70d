//! What there is to say about a comparison as a whole.

use super::{Answer, Settings, Verdict};
use crate::text::plural;

const LEARN_THE_NOISE: &str = "If this is a model's noise, tg-golden DIR RUNS learns it from a few good runs, \
    and tg-drift tells whether two sets of runs differ by more than that.";
const REVIEW_THE_RULES: &str = "Most runs differ. If that is intended, accept it with tg-golden. If it is noise, \
    tg-golden --suggest on several nights gives rules for it, and tg-drift tells whether they differ by more than that.";

/// Counts and advice.
#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// The candidates' calls that were compared, and that rules left out.
    pub compared: usize,
    pub left_out: usize,
    /// Whether those counts are worth telling.
    has_rules: bool,
    /// The way out of noise, if there seems to be some.
    pub advice: Vec<String>,
    pub unused_rules: Vec<String>,
    /// Why the comparison cannot pass, whatever its verdicts are.
    pub shortfall: Option<String>,
}

impl Summary {
    /// `verdicts` are those on the candidates.
    pub(super) fn new(
        verdicts: &[Box<Verdict>],
        has_baseline: bool,
        is_golden: bool,
        trials_disagree: bool,
        unused_rules: Vec<String>,
        settings: &Settings,
    ) -> Self {
        let compared = verdicts.iter().map(|verdict| verdict.calls_compared as usize).sum();
        let left_out = verdicts.iter().map(|verdict| verdict.left_out as usize).sum();
        let differing =
            verdicts.iter().filter(|verdict| verdict.first.is_some() && verdict.verdict != Answer::BrokeRule);
        let most_differ = verdicts.len() > 2 && 2 * differing.count() > verdicts.len();
        let advice = match (is_golden, trials_disagree, most_differ) {
            (false, true, _) => Some(format!("The baseline's own runs of a case differ. {LEARN_THE_NOISE}")),
            (false, false, true) => Some(format!("Most runs differ. {LEARN_THE_NOISE}")),
            (true, _, true) => Some(REVIEW_THE_RULES.into()),
            (_, _, false) => None,
        };
        let rules = &settings.rules;
        let expects_any = verdicts.iter().any(|verdict| rules.has_expectations_for(&verdict.case));
        let checks_nothing = compared == 0 && left_out > 0 && rules.has_files() && !expects_any;
        let shortfall = if checks_nothing {
            Some("the rules leave no call to compare")
        } else {
            (!has_baseline && !expects_any && !verdicts.is_empty())
                .then_some("no expectation is for the case of any run")
        };
        Self {
            compared,
            left_out,
            has_rules: compared + left_out > 0 && (is_golden || rules.has_files() || left_out > 0),
            advice: Vec::from_iter(advice),
            unused_rules,
            shortfall: shortfall.map(|cause| format!("{cause}, and nothing passes on nothing")),
        }
    }

    /// How much was compared, if rules had a say in that.
    pub fn calls_line(&self) -> Option<String> {
        let calls = plural(self.compared, "call");
        self.has_rules.then(|| format!("{calls} compared, {} left out by rules", self.left_out))
    }
}
