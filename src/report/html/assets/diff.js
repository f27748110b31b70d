
// The page of tg-diff.

/**
 * Steps are many, so they are arrays.
 * @typedef {[number, string, boolean, ?number, ?number]} Call Its index, its name, whether it failed, its start and length.
 * @typedef {[?Call, ?Call, string, string[][]]} Step The two calls, how they differ, and each path with its two values.
 */

// The equal calls that stay in view on each side of a difference.
const CONTEXT = 3;

/** @type {(call: ?Call, side: string, whole: number) => HTMLElement} */
function callCell(call, side, whole) {
  if (!call) return element("div.call.absent");
  const [index, name, failed, at, seconds] = call;
  const timeline = at !== null && bar(at, seconds, whole, side);
  if (timeline) timeline.title = `at ${duration(at)}, for ${duration(seconds)}`;
  return element("div.call", element("span.index", index), element("span.what", name, failed && badge("failed", "bad")), timeline);
}

/** @type {(difference: string[]) => HTMLElement} */
function pathRow([path, base, candidate]) {
  return element("div.path", element("code", path), element("del", base), "→", element("ins", candidate));
}

/** @type {(step: Step, whole: number) => HTMLElement} */
function stepRow([base, candidate, change, paths], whole) {
  return element(
    change ? "div.aligned.differs" : "div.aligned",
    callCell(base, "baseline", whole),
    callCell(candidate, "candidate", whole),
    element("div.change", paths.length > 0 ? paths.map(pathRow) : change && element("b", change)),
  );
}

/**
 * The steps, with each long stretch of equal calls as one array.
 * @type {(steps: Step[]) => ({step: Step} | {hidden: Step[]})[]}
 */
function foldEqual(steps) {
  if (steps.length <= 8 * CONTEXT) return steps.map((step) => ({ step }));
  const parts = [];
  steps.forEach((step, index) => {
    const isNear = steps.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((other) => other[2]);
    if (isNear) parts.push({ step });
    else if (parts.at(-1)?.hidden) parts.at(-1).hidden.push(step);
    else parts.push({ hidden: [step] });
  });
  return parts;
}

/** @type {(steps: Step[]) => HTMLElement} */
function sideBySide(steps) {
  const calls = steps.flatMap((step) => step.slice(0, 2)).filter(Boolean);
  const whole = calls.reduce((end, [, , , at, seconds]) => Math.max(end, at + seconds), 0);
  const row = (step) => stepRow(step, whole);
  const draw = ({ step, hidden }) =>
    step ? row(step) : expandable(element("span.note", plural(hidden.length, "equal call")), () => paged(hidden, 200, row), false);
  const heading = element("div.aligned.heading", ["baseline", "candidate", "difference"].map((word) => element("h4", word)));
  return element("div.steps", heading, paged(foldEqual(steps), 200, draw));
}

/** @type {(run: *, isOpen: boolean) => HTMLElement} */
function runRow(run, isOpen) {
  const heading = [element("span.name", run.title), element("span.note", run.aside)];
  if (run.steps.length === 0 && run.notes.length === 0) return element("div.line", heading);
  const inside = () =>
    element("div", run.steps.length > 0 && sideBySide(run.steps), run.notes.map((note) => element("p.note", note)));
  return expandable(heading, inside, isOpen);
}

/** @type {(group: *, runs: *[], isOpen: boolean) => HTMLElement} */
function groupCard(group, runs, isOpen) {
  const tone = TONES[group.status];
  return element(
    `section.card.${tone}`,
    element("h2", badge(group.verdict, tone), " ", group.headline, element("span.count", plural(runs.length, "run"))),
    paged(runs, group.status === 0 ? 5 : 20, (run, index) => runRow(run, isOpen && index === 0)),
    group.advice.map((advice) => element("p.advice", advice)),
  );
}

const tally = new Map();
for (const { verdict, status, runs } of data.groups) {
  tally.set(verdict, { status, runs: (tally.get(verdict)?.runs ?? 0) + runs.length });
}
const badges = [...tally].map(([verdict, { status, runs }]) => badge(`${runs.toLocaleString("en")} ${verdict}`, TONES[status]));

start(badges, (matches, isFiltered) => {
  const groups = data.groups
    .map((group) => ({ group, runs: group.runs.filter((run) => matches(run.title)) }))
    .filter(({ runs }) => runs.length > 0);
  return [
    data.shortfall && element("section.card.held", element("p", data.shortfall)),
    paged(groups, 30, ({ group, runs }, index) => groupCard(group, runs, index < 5)),
    isFiltered && groups.length === 0 && noMatch(),
    data.remarks.map((remark) => element("p.note", remark)),
  ];
});
