// Which characters of its line a violation is about.

const TOKEN = /"(?:[^"\\]|\\.)*"?|[\p{L}\p{N}_.+-]+|<\/?[^\s<>]+>?|./uy;
const TAG = /<(\/?)(?:[^\s<>/:]+:)?([^\s<>/!?]+)(?:\s[^<>]*?)?(\/?)>/g;

/** `[start, end]` in the line, or null if no more than the line is known. */
export function spanOf({ line, column, path }, lines) {
  const text = lines[line - 1];
  if (column === null) return elementSpan(path, lines, line);
  // The gate counts code points, and a string here counts UTF-16 units.
  let start = 0;
  for (let n = 1; n < column && start < text.length; n++) {
    start += text.codePointAt(start) > 0xffff ? 2 : 1;
  }
  TOKEN.lastIndex = start;
  return [start, start + (TOKEN.exec(text)?.[0].length ?? 0)];
}

/** XML comes without columns, so the path is followed through the tags. */
function elementSpan(path, lines, line) {
  const steps = path.split("/").filter((step) => !step.startsWith("@"));
  const wanted = steps.map((step) => (step.endsWith("]") ? step : `${step}[1]`)).join("/");
  const text = lines.slice(0, line).join("\n");
  const lineStart = text.length - lines[line - 1].length;
  const open = [];
  let found = null;
  for (const { 0: tag, 1: closes, 2: name, 3: isEmpty, index } of text.matchAll(TAG)) {
    if (closes) {
      open.pop();
      continue;
    }
    if (!open.length && name !== steps[0]) continue;
    const parent = open.at(-1);
    const nth = parent?.seen.set(name, (parent.seen.get(name) ?? 0) + 1).get(name);
    const here = parent ? `${parent.path}/${name}[${nth}]` : `${name}[1]`;
    if (here === wanted && index >= lineStart) {
      const next = text.indexOf("<", index + tag.length);
      const isLeaf = !isEmpty && !path.includes("@") && text[next + 1] === "/";
      const end = isLeaf ? text.indexOf(">", next) + 1 || next : index + tag.length;
      found = [index - lineStart, end - lineStart];
    }
    if (!isEmpty) open.push({ path: here, seen: new Map() });
  }
  return found;
}
