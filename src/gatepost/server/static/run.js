// One run: its state, its graph, and the chosen task.

import { runActions } from "./actions.js";
import { get, nextEvent, viewUrl } from "./api.js";
import { h, patch } from "./dom.js";
import { badge, duration, facts, moment, number, spending } from "./format.js";
import { graph } from "./graph.js";
import { here, taskLink } from "./places.js";
import { taskPanel } from "./task.js";
import { notice } from "./widgets.js";

export function runPage(root, { id, wake }) {
  const [head, alerts] = [h("header.run-head"), h("div")];
  const side = h("nav.side", { "aria-label": "Steps" });
  const body = h("section.task", { "aria-label": "Task" });
  root.append(head, alerts, h("div.columns", side, body));
  let panel = null;
  let seen = null;

  return async () => {
    const place = here();
    const run = await get(viewUrl(id));
    if (!root.isConnected) return null;
    // `last` and a prefix must not come to mean another run.
    id = run.run_id;
    document.title = `${run.workflow}: ${run.status} · Gatepost`;
    patch(head, heading(run), runActions(run, place.task, wake));
    patch(alerts, attention(run, place.task));
    const current = place.task === "" && "true";
    patch(
      side,
      h("a.button", { href: taskLink(id), "aria-current": current }, "Inputs and output"),
      graph(run, place.task.split(/[[@/]/)[0]),
    );
    if (panel?.path !== place.task) panel = taskPanel(body, place.task, wake);
    // The run's own task holds its whole output, which no event but the last changes.
    const state = JSON.stringify([place, run.status, place.task && run.last_event]);
    if (state !== seen) await panel.refresh(run, place);
    seen = state;
    return run.status === "running" ? (signal) => nextEvent(id, run.last_event, signal) : null;
  };
}

function heading(run) {
  const source = run.forked_from;
  return h(
    "div",
    h("div.row", h("h1", run.workflow), h("span", { role: "status" }, badge(run.status))),
    facts(
      h("code", run.run_id),
      moment(run.created),
      duration(run.seconds),
      ...spending(run.usage),
      ...Object.entries(run.scores).map(([name, score]) => `${name} ${number(score)}`),
      source && ["forked from ", h("a", { href: taskLink(source) }, source)],
    ),
  );
}

function attention(run, chosen) {
  function pointTo(tone, words, { count, paths }) {
    if (!count || (count === 1 && paths[0] === chosen)) return null;
    const links = paths.map((path, index) => [
      index > 0 && ", ",
      h("a", { href: taskLink(run.run_id, path) }, path),
    ]);
    const rest = count > paths.length && ` and ${number(count - paths.length)} more`;
    return notice(tone, words, links, rest);
  }
  return [
    pointTo("bad", "Failed at ", run.failed),
    pointTo("warn", "Waiting for your answer at ", run.waiting),
    !run.served && notice("idle", "This run's workflow is outside the served folder: read only."),
  ];
}
