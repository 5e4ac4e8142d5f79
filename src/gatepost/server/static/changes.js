// What changed between two replies, word by word.

import { h } from "./dom.js";
import { clipped } from "./widgets.js";

const WORD = /[\p{L}\p{N}_]+|\s+|./gsu;
const MOST_EDITS = 600;

export function changes(before, after) {
  if (before === after) return h("p.muted", "Nothing: the same text came again.");
  const runs = [];
  for (const [kind, text] of edits(before.match(WORD) ?? [], after.match(WORD) ?? [])) {
    if (runs.at(-1)?.[0] === kind) runs.at(-1)[1] += text;
    else if (text) runs.push([kind, text]);
  }
  const draw = ([kind, text]) => (kind ? h(kind, clipped(text)) : clipped(text, 160, 160));
  return h("pre.changes", runs.map(draw));
}

/** Myers's shortest edit script. Texts that differ too much for it are shown as replaced. */
function edits(a, b) {
  // For each diagonal: how far into `a` it has come, and the steps that led there, last first.
  const furthest = new Map([[1, { x: 0, trail: null }]]);
  for (let d = 0; d <= MOST_EDITS; d++) {
    for (let k = -d; k <= d; k += 2) {
      const [left, above] = [furthest.get(k - 1), furthest.get(k + 1)];
      const inserts = k === -d || (k !== d && left.x < above.x);
      const start = inserts ? above.x : left.x + 1;
      let x = start;
      while (x < a.length && a[x] === b[x - k]) x++;
      const edit = inserts ? ["ins", b[start - k - 1] ?? ""] : ["del", a[start - 1] ?? ""];
      const trail = { edit, start, end: x, previous: (inserts ? above : left).trail };
      if (x >= a.length && x - k >= b.length) return unwind(trail, a);
      furthest.set(k, { x, trail });
    }
  }
  return [
    ["del", a.join("")],
    ["ins", b.join("")],
  ];
}

function unwind(trail, a) {
  const script = [];
  for (let step = trail; step; step = step.previous) {
    script.push([null, a.slice(step.start, step.end).join("")], step.edit);
  }
  return script.reverse();
}
