// The list of batches, and one batch: its progress and its table.

import { get, post } from "./api.js";
import { h, patch, redraw } from "./dom.js";
import { editsDrop } from "./edits.js";
import { STATUSES, badge, count, facts, moment, number, percent, toneOf } from "./format.js";
import { choices, filterBar, form, submit } from "./forms.js";
import { here, link, taskLink, withChanges } from "./places.js";
import { downloadButton } from "./saving.js";
import { fold, notice, pager, table } from "./widgets.js";

const PAGE = 50;
const REMARK = 300;
const ENDED = ["succeeded", "stale", "waiting", "failed", "refused", "cancelled"];
const ROW_STATUSES = [...STATUSES, "stale", "pending"];
const BELOW = { 0.5: "below 50%", 0.8: "below 80%", 0.95: "below 95%" };

export const sourceOf = ({ source }) =>
  /^upload-\w{12}$/.test(source) ? "uploaded files" : source;

export function batchesPage(root) {
  document.title = "Batches · Gatepost";
  const cells = (batch) => [
    h("a.whole-row", { href: link("batches", { batch: batch.batch_id }) }, h("b", batch.workflow)),
    sourceOf(batch),
    [moment(batch.created), " ", batch.is_running && badge("running")],
    number(batch.rows),
  ];
  return async () => {
    const { batches } = await get("/api/viewer/batches");
    patch(
      root,
      h("h1", "Batches"),
      batches.length
        ? table(["Workflow", "Over", "Started", "Rows#"], batches.map(cells))
        : h(
            "p.card.empty",
            "No batches here. ",
            h("a", { href: link("start", {}) }, "Start one"),
            ".",
          ),
    );
  };
}

export function batchPage(root, { wake }) {
  const id = here().batch;
  const url = `/api/viewer/batches/${encodeURIComponent(id)}`;
  const [head, action, alerts, stale, rows] = Array.from({ length: 5 }, () => h("div"));
  const filters = filterBar();
  const downloads = ["xlsx", "csv", "jsonl"].map((kind) =>
    downloadButton(kind.toUpperCase(), `results.${kind}`, `${url}/results.${kind}`),
  );
  const review = h("a.button", { href: link("review", { batch: id }) }, "Review");
  root.append(
    h("header.run-head", head, h("div.row", review, h("div.needs-operate", action))),
    alerts,
    stale,
    h("div.row.toolbar", filters.element, h("div.row", h("span.muted", "Download"), downloads)),
    fold("Take an edited sheet back", () => editsDrop(wake)),
    rows,
  );
  filters.show(choices("status", "Status", ROW_STATUSES), choices("below", "Confidence", BELOW));

  return async () => {
    const { status, below, sort, descending, page } = here();
    const range = { limit: PAGE + 1, offset: (page - 1) * PAGE };
    const batch = await get(url, { status, below, sort, descending, ...range });
    document.title = `${batch.workflow}: batch · Gatepost`;
    const ended = ENDED.reduce((sum, each) => sum + (batch.counts[each] ?? 0), 0);
    patch(head, heading(batch, ended));
    const offer = batch.is_running
      ? "Stop"
      : (ended < batch.rows || batch.counts.failed) && "Resume";
    const act = () => post(`${url}/${offer.toLowerCase()}`).then(wake);
    redraw(action, offer, () => offer && form(act, submit(offer, "plain")));
    patch(alerts, progress(batch), troubles(batch));
    const redo = () => post(`${url}/resume?redo=stale`).then(wake);
    const outdated = !batch.is_running && batch.counts.stale;
    redraw(stale, outdated, () => outdated && staleNotice(outdated, redo));
    filters.sync();
    patch(
      rows,
      batch.lines.length ? results(batch, id) : h("p.card.empty", "No rows here."),
      pager(page, batch.lines.length > PAGE, (to) => withChanges({ page: to }), `Page ${page}`),
    );
    return batch.is_running ? () => {} : null;
  };
}

function heading(batch, ended) {
  const counts = Object.entries(batch.counts).map(([status, size]) => `${number(size)} ${status}`);
  const state = batch.is_running ? "running" : ended < batch.rows ? "interrupted" : "done";
  return [
    h("div.row", h("h1", batch.workflow), h("span", { role: "status" }, badge(state))),
    facts(
      sourceOf(batch),
      moment(batch.created),
      `${number(ended)} of ${count(batch.rows, "row")}`,
      ...counts,
    ),
  ];
}

function progress({ counts, rows }) {
  const share = (status) => ({ style: { width: `${(100 * (counts[status] ?? 0)) / rows}%` } });
  return h(
    "div.meter.large",
    ENDED.map((status) => h(`span.${toneOf(status)}`, share(status))),
  );
}

function troubles({ stopped, refused, counts, warnings }) {
  const lines = refused.map(([row, error]) => `Row ${number(row)}: ${error}`);
  return [
    stopped && notice("bad", `The batch was stopped: ${stopped}`),
    warnings.length > 0 && notice("warn", warnings.join("\n")),
    refused.length > 0 &&
      notice("bad", [`${count(counts.refused, "row")} got no run.`, ...lines].join("\n")),
  ];
}

function staleNotice(size, redo) {
  const why = `In ${count(size, "row")}, a step worked from a value that has been corrected since.`;
  const what = "Redoing runs those steps again, scripts too.";
  const button = submit(`Redo ${count(size, "stale row")}`, "plain");
  return notice("warn", form(redo, h("div.row", `${why} ${what}`, h("div.needs-operate", button))));
}

function results({ columns, lines }, batch) {
  const { sort, descending } = here();
  function sortable(title, name) {
    const isChosen = (sort ?? "row") === name;
    const href = withChanges({ sort: name, descending: isChosen && !descending, page: null });
    const order = isChosen && (descending ? "descending" : "ascending");
    return h("th", { scope: "col", "aria-sort": order }, h("a", { href }, title));
  }
  const head = [
    ["Row", "Status", "Confidence"].map((title) => sortable(title, title.toLowerCase())),
    ["Notes", ...columns].map((title) => h("th", { scope: "col" }, title)),
  ];
  const rows = lines.slice(0, PAGE).map((line) => row(line, columns, batch));
  const whole = h("table.results", h("thead", h("tr", head)), h("tbody", rows));
  return h("div.card.scrolls", whole);
}

function row(line, columns, batch) {
  const doubt = line.status === "succeeded" ? "This is in doubt" : "This is only a draft";
  const isDoubted = (title) => line.doubtful.includes(title);
  function cell(title) {
    const tag = /\n| · /.test(line.cells[title]) ? "td.lines" : "td";
    return isDoubted(title)
      ? h(`${tag}.doubtful`, { title: doubt }, line.cells[title] ?? "–")
      : h(tag, line.cells[title]);
  }
  const doubted = line.status === "succeeded" ? columns.filter(isDoubted) : [];
  const stated = (title) =>
    /^.{1,40}$/.test(line.cells[title] ?? "") ? `${title} ${line.cells[title]}` : title;
  // A row that has not begun has no run to go to.
  const run = line.run_id && taskLink(line.run_id);
  const review = line.task && link("review", { batch, run: line.run_id, task: line.task });
  const named = { href: review || run, "aria-label": `Row ${line.number}` };
  const errand = review && errandOf(line);
  return h(
    "tr",
    h("td", run ? h("a", named, number(line.number)) : number(line.number)),
    h(
      "td",
      run ? h("a.quiet", { href: run }, badge(line.status)) : badge(line.status),
      errand && h("a.errand", { href: review }, errand),
    ),
    h("td", sureness(line)),
    h(
      "td.notes",
      // A wide table has the doubted cell itself out of sight.
      doubted.length > 0 && h("div.note", `In doubt: ${doubted.map(stated).join("; ")}`),
      line.error && h("div.muted", line.error),
      line.note && h("div.note", line.note.slice(0, REMARK)),
    ),
    columns.map(cell),
  );
}

/** What a person can do for the row, if it needs one. */
function errandOf({ status, doubtful }) {
  if (status === "failed") return doubtful.length ? "Review" : "Fill in";
  return (status === "waiting" || (status === "succeeded" && doubtful.length > 0)) && "Review";
}

/** A review leaves in doubt a field that is new, or whose question has changed. */
function sureness({ confidence, is_reviewed, doubtful, status }) {
  const isSettled = is_reviewed && !(status === "succeeded" && doubtful.length);
  return isSettled ? "reviewed" : confidence === null ? "–" : percent(confidence);
}
