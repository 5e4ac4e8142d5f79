// The items, rounds or steps inside a task, a page at a time.

import { get, viewUrl } from "./api.js";
import { h } from "./dom.js";
import { badge, count, duration, number } from "./format.js";
import { taskLink } from "./places.js";
import { pager, table } from "./widgets.js";

const PAGE = 50;
const HEADINGS = ["Task", "Status", "Result", "Repairs#", "Time#"];
// The rows of a stopped run still say `running`.
const FILTER_NAMES = { running: "unfinished" };

export function fetchParts(runId, { task, only, page }) {
  const query = { path: task, only, limit: PAGE, offset: (page - 1) * PAGE };
  return get(`${viewUrl(runId)}/${task ? "parts" : "failures"}`, query);
}

export function partsView(runId, { task, only, page }, { total, counts, parts }) {
  const pages = Math.ceil((only && task ? (counts[only] ?? 0) : total) / PAGE);
  const filter = (value, label, size) =>
    h(
      "a.chip",
      { href: taskLink(runId, task, { only: value }), "aria-current": value === only && "true" },
      `${label} `,
      h("b", number(size)),
    );
  const filters = Object.entries(counts).map(([status, size]) =>
    filter(status, FILTER_NAMES[status] ?? status, size),
  );
  const pageLink = (to) => taskLink(runId, task, { only, page: to });
  return [
    task !== "" &&
      h(
        "div.row.toolbar",
        h("nav.row", { "aria-label": "Filter" }, filter(null, "all", total), filters),
        total > PAGE && parts[0]?.path[task.length] === "[" && jump(runId, task),
      ),
    parts.length
      ? table(
          HEADINGS,
          parts.map((part) => cells(runId, task, part)),
        )
      : h("p.card.empty", "No tasks here."),
    pager(page, page < pages, pageLink, `Page ${number(page)} of ${number(pages)}`),
  ];
}

function cells(runId, parent, part) {
  const name = part.path[parent.length] === "/" ? part.path.slice(parent.length + 1) : part.path;
  return [
    h("a.whole-row", { href: taskLink(runId, part.path) }, h("code.strong", name)),
    badge(part.status),
    h("code.preview", part.preview ?? (part.items !== null && count(part.items, "item"))),
    part.repairs ? number(part.repairs) : null,
    duration(part.seconds),
  ];
}

function jump(runId, task) {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = taskLink(runId, `${task}[${event.target.elements[0].valueAsNumber}]`);
  }
  const label = "Go to item";
  const input = { type: "number", min: 0, required: true, placeholder: label, "aria-label": label };
  return h("form.jump", { onsubmit }, h("input", input));
}
