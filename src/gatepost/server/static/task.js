// One task: its outcome, its parts, its tries and its document.

import { activityView, worktreeView } from "./activity.js";
import { get, viewUrl } from "./api.js";
import { documentView } from "./document.js";
import { h, patch, redraw } from "./dom.js";
import { badge, duration, facts, spending } from "./format.js";
import { fetchParts, partsView } from "./parts.js";
import { taskLink } from "./places.js";
import { questionView } from "./question.js";
import { showTries } from "./tries.js";
import { clipped, fold, notice } from "./widgets.js";

export function taskPanel(parent, path, wake) {
  const body = Array.from({ length: 9 }, () => h("div"));
  const [head, error, given, question, branch, parts, tries, activity, result] = body;

  async function refresh(run, place) {
    const task = await get(`${viewUrl(run.run_id)}/task`, { path });
    const page = path && task.role !== "task" ? await fetchParts(run.run_id, place) : null;
    const isAsking = task.role === "task" && task.status === "waiting";
    const fault = path ? task.error : run.error;
    patch(head, heading(run, task));
    redraw(error, fault, () => fault && notice("bad", clipped(fault)));
    redraw(question, [isAsking, task.given], () => isAsking && questionView(run, task, wake));
    redraw(given, [task.item, task.given, isAsking], () => givenView(task, isAsking));
    patch(parts, page && partsView(run.run_id, place, page));
    showTries(tries, task.tries, task.status === "running");
    redraw(branch, task.worktree, () => task.worktree && worktreeView(task.worktree));
    redraw(activity, task.activity, () => activityView(task.activity));
    redraw(result, [task.value, task.status], () => resultView(task));
    if (!head.isConnected) enter();
  }

  function enter() {
    const hadFocus = parent.contains(document.activeElement);
    parent.replaceChildren(...body);
    if (hadFocus) head.querySelector("h2").focus();
    if (head.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  return { path, refresh };
}

function heading(run, task) {
  const trail = [...task.ancestors.slice(1), task.path];
  const name = (index) => trail[index].slice(trail[index - 1]?.length ?? 0);
  const crumbs = trail.map((path, index) =>
    path === task.path ? name(index) : h("a", { href: taskLink(run.run_id, path) }, name(index)),
  );
  const step = run.steps.find(({ id }) => id === task.path);
  return [
    h(
      "div.row",
      h("h2.trail", { tabindex: -1 }, task.path ? crumbs : "Inputs and output"),
      task.path !== "" && badge(task.status),
    ),
    task.path !== "" && facts(step?.description, duration(task.seconds), ...spending(task.usage)),
  ];
}

function givenView({ item, given, role, path }, isAsking) {
  const label = role === "workflow" ? "Inputs" : "Question";
  const isShown = given !== null && given !== "{}" && !isAsking;
  return [
    item !== null && fold("Item", () => documentView(item), isAsking),
    isShown && fold(label, () => documentView(given), path === "" || role === "task"),
  ];
}

function resultView({ path, value, document, status }) {
  if (value !== null) {
    return [h("h3", path ? "Accepted document" : "Output"), documentView(value, document)];
  }
  if (!path) return h("p.card.empty", "There is no output yet. Choose a step to see its work.");
  const words = { pending: "This step has not started.", skipped: "This task was skipped." };
  return words[status] && h("p.card.empty", words[status]);
}
