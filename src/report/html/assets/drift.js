
// The page of tg-drift.

/** @typedef {{label: string, figures: number[], texts: string[]}} Pair A figure for each side. */

const SIDES = ["baseline", "candidate"];

/** @type {(pair: Pair, whole: number, extra?: *) => HTMLElement} */
function pairOfBars(pair, whole, extra) {
  const side = (tone, at) => [
    pair.figures[at] > 0 ? bar(0, pair.figures[at], whole, tone) : element("span.track"),
    element("span.figure", pair.texts[at]),
  ];
  return element("div.pair", element("span.label", pair.label, extra), SIDES.map(side));
}

/** @type {(shift: *) => HTMLElement} */
function examples(shift) {
  const call = (tool) => element(tool === shift.tool ? "li.marked" : "li", tool);
  const run = (tools, at) =>
    element("div", element("h4", SIDES[at]), tools.length ? element("ol", tools.map(call)) : element("p.note", "no calls"));
  return element("div.examples", shift.runs.map(run));
}

/** @type {(shift: *, cases: Pair[], isFirst: boolean) => HTMLElement} */
function shiftCard(shift, cases, isFirst) {
  const whole = shift.isCount ? Math.max(...[shift.overall, ...shift.cases].flatMap((pair) => pair.figures)) : 1;
  const listed = shift.cases.length < shift.affected ? `, of which the ${shift.cases.length} most affected are here` : "";
  const where = shift.cases.length ? `It shows in ${plural(shift.affected, "case")}${listed}. ` : "";
  const chance = `Noise alone moves anything this far in at most ${(shift.p * 100).toPrecision(1)}% of comparisons.`;
  const example = ["A run of each side", shift.cases.length > 0 && ` of ${shift.cases[0].label}`];
  return element(
    "section.card.bad",
    element("h2", shift.tool && [element("code", shift.tool), ": "], shift.text),
    shift.warning && element("p.warning", shift.warning),
    shift.asides.map((aside) => element("p.note", aside)),
    element("div.chart.overall", pairOfBars(shift.overall, whole)),
    cases.length > 0 && element("div.chart", paged(cases, 4, (pair) => pairOfBars(pair, whole))),
    element("p.note", where, chance),
    shift.runs && expandable(example, () => examples(shift), isFirst),
  );
}

/** @type {(cost: *) => HTMLElement} */
const costBars = (cost) => pairOfBars(cost, Math.max(...cost.figures), cost.change && element("b.change", cost.change));

/** @type {(flaky: *) => HTMLElement} */
const flakyRow = (flaky) => element("div.line", element("span.name", flaky.case), element("span.note", flaky.text));

start([badge(data.verdict, TONES[data.status]), element("span", data.headline)], (matches, isFiltered) => {
  const shifts = data.shifts
    .map((shift) => ({ shift, cases: shift.cases.filter((pair) => matches(pair.label)) }))
    .filter(({ cases }) => cases.length > 0 || !isFiltered);
  const flaky = data.flaky.filter((flaky) => matches(flaky.case));
  const legend = SIDES.map((side) => element("span.key", element(`span.swatch.${side}`), side));
  return [
    element("p.legend", element("span", data.extent), legend),
    paged(shifts, 20, ({ shift, cases }, index) => shiftCard(shift, cases, index === 0)),
    isFiltered && shifts.length === 0 && data.shifts.length > 0 && noMatch(),
    data.remarks.length > 0 &&
      element(`section.card.${data.shifts.length > 0 ? "" : TONES[data.status]}`, data.remarks.map((remark) => element("p", remark))),
    data.costs.length > 0 &&
      element("section.card", element("h2", "Cost of a run"), element("div.chart", data.costs.map(costBars))),
    flaky.length > 0 &&
      element(
        "section.card",
        element("h2", `Flaky in the baseline: ${plural(flaky.length, "case")}`),
        paged(flaky, 8, flakyRow),
      ),
  ];
});
