// The list of runs.

import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { badge, dollars, duration, moment, number } from "./format.js";
import { here, link, taskLink } from "./places.js";
import { pager, table } from "./widgets.js";

const PAGE = 50;
const HEADINGS = ["Workflow", "Status", "Started", "Time#", "Calls#", "Tokens#", "Cost#"];

export function runsPage(root) {
  document.title = "Runs · Gatepost";
  return async () => {
    const { page } = here();
    const { runs } = await get("/api/runs", { limit: PAGE + 1, offset: (page - 1) * PAGE });
    patch(
      root,
      h("h1", "Runs"),
      runs.length
        ? table(HEADINGS, runs.slice(0, PAGE).map(cells))
        : h("p.card.empty", "No runs here. Start one with ", h("code", "gatepost run FILE"), "."),
      pager(page, runs.length > PAGE, (to) => link("runs", { page: to }), `Page ${page}`),
    );
  };
}

function cells(run) {
  const { calls, input_tokens, output_tokens, usd } = run.usage;
  const name = [h("b", run.workflow), " ", h("code.muted", run.run_id)];
  return [
    h("a.whole-row", { href: taskLink(run.run_id) }, name),
    badge(run.status),
    moment(run.created),
    run.status === "running" ? null : duration(run.seconds),
    number(calls),
    number(input_tokens + output_tokens),
    dollars(usd) ?? "–",
  ];
}
