// What a task has done so far: an agent's tool calls, a script's stderr, its commit.

import { h } from "./dom.js";
import { facts } from "./format.js";
import { block, clipped, fold } from "./widgets.js";

const BAD = ["denied", "tool_error", "undone"];

export function activityView(lines) {
  return lines.length > 0 && [h("h3", "Activity"), h("ol.card.activity", lines.map(line))];
}

function line({ at, kind, tool, text }) {
  return h(
    BAD.includes(kind) ? "li.faulty" : "li",
    h("time.muted", { datetime: at }, new Date(at).toLocaleTimeString()),
    h("strong", [kind.replace("_", " "), tool].filter(Boolean).join(" ")),
    h("span", clipped(text)),
  );
}

export function worktreeView({ branch, commit, diffstat }) {
  const body = () => [facts(branch, commit), diffstat && block(diffstat)];
  return fold("Branch", body, true);
}
