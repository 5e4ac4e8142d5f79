// A reply with each violation marked at its place.

import { h } from "./dom.js";
import { count } from "./format.js";
import { takeAway } from "./saving.js";
import { placer } from "./spans.js";
import { batched, clipped, more } from "./widgets.js";

const MOST_MARKS = 100;
const OPENING_LINES = 16;
const CONTEXT_LINES = 3;

export function marked(text, violations) {
  const lines = text ? text.split("\n") : [];
  const [byLine, unplaced] = [new Map(), []];
  const place = placer(violations.length ? lines : []);
  violations.forEach((violation, index) => {
    const fault = { ...violation, ...(index < MOST_MARKS && place(violation)), number: index + 1 };
    if (fault.line >= 1 && fault.line <= lines.length && index < MOST_MARKS) {
      byLine.set(fault.line, [...(byLine.get(fault.line) ?? []), fault]);
    } else unplaced.push(fault);
  });
  const listing = h("div.listing", batched(unplaced, remark), excerpts(lines, byLine));
  return h("div.block", listing, text && takeAway("text.txt", () => text));
}

/** The opening and the lines around each fault, with long stretches between them put away. */
function excerpts(lines, byLine) {
  const draw = (number) => line(number, lines[number - 1], byLine.get(number) ?? []);
  const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => from + i);
  const near = (number) => [number - CONTEXT_LINES, number + CONTEXT_LINES];
  const faulty = [...byLine.keys()].sort((a, b) => a - b);
  const drawn = [];
  let next = 1;
  for (const [from, to] of [
    [1, OPENING_LINES],
    ...faulty.map(near),
    [lines.length, lines.length],
  ]) {
    if (from - next > CONTEXT_LINES) {
      const hidden = [next, from - 1];
      drawn.push(
        more(count(from - next, "more line"), () => batched(numbers(...hidden), draw, 500)),
      );
      next = from;
    }
    for (; next <= Math.min(to, lines.length); next++) drawn.push(draw(next));
  }
  return drawn;
}

function line(number, text, faults) {
  const pieces = [];
  let at = 0;
  const ranged = faults.filter(({ range }) => range).sort((a, b) => a.range[0] - b.range[0]);
  for (const fault of ranged) {
    // The mark of an element or an object gives way to that of a fault inside it.
    const inner = ranged.find(({ range }) => range[0] > fault.range[0])?.range[0] ?? Infinity;
    const [start, end] = fault.range.map((offset) => Math.max(Math.min(offset, inner), at));
    const mark = h("mark", { "data-number": fault.number }, clipped(text.slice(start, end)));
    pieces.push(clipped(text.slice(at, start), 600), mark);
    at = end;
  }
  pieces.push(clipped(text.slice(at)));
  const row = h(faults.length ? "div.line.faulty" : "div.line", { "data-line": number });
  row.append(h("span", pieces));
  return [row, faults.map(remark)];
}

function remark({ number, path, message, rule }) {
  return h(
    "div.remark",
    { "data-number": number },
    h("span", path !== "" && [h("code.strong", clipped(path)), " "], clipped(message)),
    h("small.muted", rule),
  );
}
