// What every page shares. Data reaches the document only through `element`, as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Controls, and the marks that reorder or hide what follows.
const UNSAFE = /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/gu;
// The class of an outcome, by its exit status.
const TONES = ["good", "bad", "held", "bad"];

/**
 * @param {string} spec A tag and its classes, as in "div.row.bad".
 * @param {...*} children Nodes, text, or arrays of them. Null, false and "" are left out.
 * @returns {HTMLElement}
 */
function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const spell = (character) => "\\u{" + character.codePointAt(0).toString(16) + "}";
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(String(child).replace(UNSAFE, spell));
  }
  return node;
}

/** @type {(count: number, noun: string) => string} */
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(word: string, tone: string) => HTMLElement} */
const badge = (word, tone) => element(`span.badge.${tone}`, word.replaceAll("_", " "));

/** @type {(seconds: number) => string} */
function duration(seconds) {
  if (seconds < 0.0005) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}

/**
 * A bar that covers part of its track.
 * @type {(start: number, length: number, whole: number, tone: string) => HTMLElement}
 */
function bar(start, length, whole, tone) {
  const fill = element(`span.fill.${tone}`);
  fill.style.left = `min(${(100 * start) / (whole || 1)}%, 100% - 3px)`;
  fill.style.width = `${(100 * length) / (whole || 1)}%`;
  return element("span.track", fill);
}

/**
 * Draws the first items, and the next ones on request, so that a long list costs no more than a short one.
 * @template T
 * @param {T[]} items
 * @param {number} step
 * @param {(item: T, index: number) => Node} draw
 * @returns {HTMLElement}
 */
function paged(items, step, draw) {
  const more = element("button.more");
  const list = element("div.paged", more);
  let drawn = 0;
  const drawMore = () => {
    const wanted = drawn + Math.max(step, drawn);
    // A button would take as much room as the last few.
    const end = items.length <= wanted + 2 ? items.length : wanted;
    for (; drawn < end; drawn++) more.before(draw(items[drawn], drawn));
    more.textContent = `Show more (${(items.length - drawn).toLocaleString("en")} left)`;
    if (drawn === items.length) more.remove();
  };
  more.addEventListener("click", drawMore);
  drawMore();
  return list;
}

/**
 * A heading that opens. What is inside is drawn when it first does.
 * @type {(heading: *, drawInside: () => Node, isOpen: boolean) => HTMLElement}
 */
function expandable(heading, drawInside, isOpen) {
  const details = element("details", element("summary", heading));
  const fill = () => details.open && details.children.length === 1 && details.append(drawInside());
  details.open = isOpen;
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

/**
 * Replaces the fallback with the report.
 * @param {*} summary What stands beside the tool's name.
 * @param {(matches: (name: string) => boolean, isFiltered: boolean) => *} draw Draws the cases that match.
 */
function start(summary, draw) {
  const filter = element("input");
  Object.assign(filter, { type: "search", placeholder: "Filter by case", ariaLabel: "Filter by case" });
  const main = element("main");
  const redraw = () => {
    const words = filter.value.toLowerCase().split(/[\s*]+/).filter(Boolean);
    const matches = (name) => words.every((word) => name.toLowerCase().includes(word));
    main.replaceChildren(element("div", draw(matches, words.length > 0)));
  };
  filter.addEventListener("input", redraw);
  redraw();
  const header = element("header", element("h1", document.title), element("div.summary", summary), filter);
  document.getElementById("fallback").replaceWith(header, main);
}

/** @type {() => HTMLElement} */
const noMatch = () => element("p.empty", "No case matches the filter.");
