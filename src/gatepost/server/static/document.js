// An accepted document, laid out for reading, with its source at hand.

import { h } from "./dom.js";
import { count } from "./format.js";
import { takeAway } from "./saving.js";
import { Literal, parse } from "./values.js";
import { batched, block, clipped, fold, more } from "./widgets.js";

const FIRST_VALUES = 400;

export function documentView(json, xml = null) {
  const value = parse(json);
  const hasSource = xml !== null || !(typeof value === "string" || value instanceof Literal);
  const isText = typeof value === "string";
  const name = `value.${xml ? "xml" : isText ? "txt" : "json"}`;
  return [
    takeAway(name, () => xml ?? (isText ? value : json)),
    h("div.card.document", draw(value, { left: FIRST_VALUES })),
    hasSource && fold(xml ? "XML source" : "JSON source", () => block(xml ?? json)),
  ];
}

/** `budget` counts the values drawn unasked; past it, lists and records wait for a click. */
function draw(value, budget) {
  budget.left--;
  if (value instanceof Literal) return h("code.literal", value.source);
  if (typeof value === "string") return value ? h("span.prose", clipped(value)) : none("empty");
  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  if (!entries.length) return none(isList ? "none" : "no fields");
  if (budget.left < 0) {
    const label = count(entries.length, isList ? "item" : "field");
    return more(label, () => draw(value, { left: FIRST_VALUES }));
  }
  function entry([key, part], index) {
    if (index > 0 && index % 50 === 0) budget.left = FIRST_VALUES;
    return h("div.entry", h("span.key", key), h("div", draw(part, budget)));
  }
  return h(isList ? "div.list" : "div.record", batched(entries, entry, 50));
}

const none = (word) => h("i.muted", word);
