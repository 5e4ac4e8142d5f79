// Data with every digit kept, and numbers and dates as people write them.

/** A number, a boolean or null as it was written. */
export class Literal {
  constructor(source) {
    this.source = source;
  }
}

export function parse(json) {
  return JSON.parse(json, (_, value, context) =>
    typeof value === "string" || (value && typeof value === "object")
      ? value
      : new Literal(context?.source ?? String(value)),
  );
}

export function stringify(value, indent = null) {
  if (value instanceof Literal) return value.source;
  if (!value || typeof value !== "object") return JSON.stringify(value);
  const inner = indent === null ? null : `${indent}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const members = Object.entries(value)
    .filter(([, part]) => part !== undefined)
    .map(
      ([key, part]) => (open === "[" ? "" : `${JSON.stringify(key)}: `) + stringify(part, inner),
    );
  if (inner === null || !members.length) return open + members.join(", ") + close;
  return `${open}\n${inner}${members.join(`,\n${inner}`)}\n${indent}${close}`;
}

export function kindOf(value) {
  if (typeof value === "string") return "string";
  if (!(value instanceof Literal)) return Array.isArray(value) ? "list" : "record";
  return { null: "null", true: "boolean", false: "boolean" }[value.source] ?? "number";
}

export const NUMBER = /\d+(?:[.,'’\u00a0\u202f]\d+)*/g;
const DATES = [
  /\d{4}[./-]\d\d?[./-]\d\d?/,
  /\d\d?[./-]\d\d?[./-]\d{4}/,
  /\d\d?(?:\.|\p{L}{2})?[ -]\p{L}{3,}\.?,?[ -]\d{4}/u,
  /\p{L}{3,}\.? \d\d?(?:\p{L}{2})?,? \d{4}/u,
];
export const DATE = new RegExp(
  `(?<!\\d)(?:${DATES.map((each) => each.source).join("|")})(?!\\d)`,
  "gu",
);

/** What it may mean, as JSON. `1,234` may be two things, and so may `1.234`. */
export function readNumber(text) {
  const plain = text
    .replace(/[\s'’]/g, "")
    .replace(/^\+/, "")
    .replace("−", "-");
  const readings = [
    /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && plain,
    /^-?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?$/.test(plain) &&
      plain.replaceAll(",", ""),
    /^-?(\d+,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$/.test(plain) &&
      plain.replaceAll(".", "").replace(",", "."),
  ];
  const tidy = (number) => number.replace(/^(-?)0*(?=\d|\.)/, "$1").replace(/^-?(?=\.)/, "$&0");
  return readings.filter(Boolean).map((each) => tidy(each).replace(/\.(?!\d)/, ""));
}

/** What the one number among these words may mean. A dash or brackets may be a sign, or not. */
export function numberIn(words) {
  const text = words.replace(/(?<=\d) (?=\d{3}\b)/g, "").replace(/[−–—]/g, "-");
  const whole = text.replace(/(?<=^|[\s\p{Sc}(-])(?=[.,]\d)/gu, "0");
  const [found, ...others] = whole.matchAll(NUMBER);
  if (!found || others.length) return [];
  const [before, after] = [whole.slice(0, found.index), whole.slice(found.index + found[0].length)];
  const isNegative = /(^|[\s\p{Sc}:(])-(\p{Sc} ?|[A-Z]{3} )?$|^\p{Sc}?- $/u.test(before);
  const isUnsure = /-\s*\p{Sc}?\s*$|\([^)]*$/u.test(before) || /^\s*(-|CR\b)/.test(after);
  const signs = isNegative ? ["-"] : isUnsure ? ["", "-"] : [""];
  return signs.flatMap((sign) => readNumber(sign + found[0]));
}

/** What it may mean, as ISO dates. `3/4/2026` may be two things. */
export function readDate(text) {
  const numbers = text.match(/\d+/g)?.map(Number) ?? [];
  const word = text.match(/\p{L}{3,}/u)?.[0].toLowerCase();
  let readings = [];
  if (word && numbers.length === 2) readings = [[numbers[1], monthOf(word), numbers[0]]];
  else if (numbers.length === 3 && numbers[0] > 99) readings = [numbers];
  else if (numbers.length === 3) {
    const [first, second, year] = numbers;
    readings = [[year, second, first], ...(text.includes(".") ? [] : [[year, first, second]])];
  }
  const exists = ([year, month, day]) =>
    year > 999 && month >= 1 && month <= 12 && new Date(year, month - 1, day).getDate() === day;
  const iso = (parts) => parts.map((part) => String(part).padStart(2, "0")).join("-");
  return [...new Set(readings.filter(exists).map(iso))];
}

function monthOf(word) {
  const names = (month) =>
    ["en", ...navigator.languages].map((language) =>
      new Date(2000, month).toLocaleString(language, { month: "long" }).toLowerCase(),
    );
  const months = Array.from({ length: 12 }, (_, month) => names(month));
  return months.findIndex((each) => each.some((name) => name.startsWith(word))) + 1;
}

/** As the server names a field: `lines[0].price`. */
export const spell = (keys) =>
  keys.map((key, at) => (typeof key === "number" ? `[${key}]` : (at ? "." : "") + key)).join("");
