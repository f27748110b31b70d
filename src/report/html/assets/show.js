
// The page of tg-show.

/**
 * Steps are many, so each is an array: kind, depth, start and length in seconds, name, text, whether it failed, agent.
 * @typedef {[string, number, ?number, ?number, string, string, boolean, ?string]} Step
 */

const MOST_INDENTS = 8;

/** @type {(step: Step, whole: number, namesAgent: boolean) => HTMLElement} */
function stepRow([kind, depth, at, seconds, name, text, failed, agent], whole, namesAgent) {
  if (kind === "turn") return element("div.turn", name);
  const tone = failed ? "bad" : kind;
  const what = element(
    "span.what",
    namesAgent && agent && element("span.agent", agent),
    element("b", name),
    failed && badge("failed", "bad"),
    element("span.text", text),
  );
  what.style.paddingLeft = `${Math.min(depth, MOST_INDENTS) * 1.25}em`;
  const timeline = at === null ? element("span") : bar(at, seconds ?? 0, whole, kind === "loss" ? "held" : tone);
  const row = element(`div.step.${kind}`, what, timeline, element("span.figure", seconds !== null && duration(seconds)));
  row.addEventListener("click", () => row.classList.add("whole"));
  return row;
}

/** @type {(run: *) => HTMLElement} */
function timeline(run) {
  const whole = run.steps.reduce((end, [, , at, seconds]) => Math.max(end, at + seconds), run.seconds ?? 0);
  const hasSeveralAgents = new Set(run.steps.map((step) => step[7]).filter(Boolean)).size > 1;
  const draw = (step, index) => stepRow(step, whole, hasSeveralAgents && step[7] !== run.steps[index - 1]?.[7]);
  return element("div.steps", run.steps.length ? paged(run.steps, 300, draw) : element("p.note", "No steps."));
}

/** @type {(run: *, isOpen: boolean) => HTMLElement} */
function runCard(run, isOpen) {
  const heading = [
    element("span.name", run.title),
    run.incomplete && badge("incomplete", "held"),
    run.failed && badge("failed", "bad"),
    element("span.note", run.facts),
  ];
  const tone = run.failed ? "bad" : run.incomplete ? "held" : "";
  return element(`section.card.compact.${tone}`, expandable(heading, () => timeline(run), isOpen));
}

start(element("span", data.counts), (matches, isFiltered) => {
  const runs = data.runs.filter((run) => matches(run.title));
  if (isFiltered && runs.length === 0) return noMatch();
  return paged(runs, 100, (run, index) => runCard(run, index < 3));
});
