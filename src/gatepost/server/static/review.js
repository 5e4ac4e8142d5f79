// The queue of tasks that wait for a person or that a model doubts, one at a time.

import { post, viewUrl } from "./api.js";
import { h, patch } from "./dom.js";
import { facts, number } from "./format.js";
import { choices, filterBar } from "./forms.js";
import { emptyHand, heldNotice, leasing } from "./leasing.js";
import { here, link, rewrite, taskLink } from "./places.js";
import { decision, fetchTask } from "./question.js";
import { button, notice } from "./widgets.js";

const DONE = {
  Confirm: "Confirmed",
  Correct: "Corrected",
  Answer: "Answered",
  Approve: "Approved",
  Reject: "Rejected",
};
const keyOf = (task) => task && `${task.run_id} ${task.path}`;
// What can be undone outlasts a visit to another page.
const past = [];

export function reviewPage(root, { wake, signal }) {
  document.title = "Review · Gatepost";
  const [left, title, stage] = [h("span.muted"), h("div"), h("div")];
  const [takeRows, rival] = [leasing(signal), h("div")];
  const said = h("span.muted", { role: "status" });
  const filters = filterBar();
  const head = h("div.row", h("h1", "Review"), left, said, button("Undo", undo, "link"));
  root.append(h("header.run-head", head, filters.element), title, rival, stage, keys());
  const skipped = [];
  // `queue` has only the rows that this tab was handed, and `hand` says how the rest stand.
  let [queue, hand, current, shown, ready, isBusy] = [[], {}, null, null, null, false];
  let decisions = 0;
  const isDeciding = () => isBusy || shown?.sending?.();

  /** Those that were skipped come last, in turn. */
  function upcoming() {
    const others = queue.filter((task) => keyOf(task) !== keyOf(current));
    return others.sort((a, b) => skipped.indexOf(keyOf(a)) - skipped.indexOf(keyOf(b)))[0];
  }

  /** It is built ahead, so that its page is fetched too. */
  async function prepare(wanted) {
    const task = await fetchTask(wanted.run_id, wanted.path);
    const reload = () => show(task);
    const onDone = (word, version, restore) => finish({ task, word, version, restore });
    return { task, ...decision(task, { onDone, reload, buttons: button("Skip", skip) }) };
  }

  async function show(wanted) {
    if (signal.aborted) return;
    const early = wanted && keyOf(wanted) === ready?.key && ready.view;
    [current, shown, ready] = [wanted ?? null, null, null];
    rewrite({ run: wanted?.run_id, task: wanted?.path });
    count();
    patch(rival);
    // The record that is on its way out must take no more keys.
    stage.inert = Boolean(wanted);
    if (!wanted) {
      patch(title);
      return stage.replaceChildren(emptyHand(hand, here().batch));
    }
    // The server may have been away when it was asked ahead.
    const built = early ? early.catch(() => prepare(wanted)) : prepare(wanted);
    const view = await built.catch((error) => ({
      isUnreached: !error.status,
      element: h("div", notice("bad", error.message), button("Skip", skip)),
    }));
    if (current !== wanted || signal.aborted) return;
    [shown, stage.inert] = [view, false];
    view.hold?.();
    const home = h("a", { href: taskLink(wanted.run_id, wanted.path) }, wanted.path);
    patch(title, facts(wanted.workflow ?? view.task?.workflow, home, h("code", wanted.run_id)));
    stage.replaceChildren(view.element);
    view.enter?.();
    enter();
    // Once this one is painted, which the work on the next would hold up.
    requestAnimationFrame(() => setTimeout(() => shown === view && !signal.aborted && lookAhead()));
  }

  function enter() {
    // On a phone, the focus would cover the source with the keyboard.
    if (!matchMedia("(pointer: coarse)").matches) return shown?.first?.().focus();
    rival.scrollIntoView();
    shown?.first?.().scrollIntoView({ block: "nearest" });
  }

  function lookAhead() {
    const next = upcoming();
    if (keyOf(next) === ready?.key) return;
    ready = next && { key: keyOf(next), task: next, view: prepare(next) };
    ready?.view.catch(() => {}); // It is tried again when its turn comes.
  }

  function count() {
    left.textContent = `${number(hand.count)}${hand.has_more ? "+" : ""} to do`;
  }

  function finish(step) {
    decisions++;
    past.push(step);
    said.textContent = `${DONE[step.word]}.`;
    if (queue.some((task) => keyOf(task) === keyOf(step.task))) hand.count--;
    queue = queue.filter((task) => keyOf(task) !== keyOf(step.task));
    forgetAhead(step.task);
    if (keyOf(current) === keyOf(step.task)) show(upcoming());
    wake();
  }

  /** A decision may reword a question of its run, or of a duplicate's. */
  function forgetAhead({ run_id }) {
    if (ready?.task.run_id === run_id || ready?.task.confidence === null) ready = null;
  }

  function say(text) {
    said.textContent = text;
  }

  function skip() {
    if (!current || isDeciding()) return;
    if (!upcoming() && hand.count - hand.with_others < 2) return say("There is no other.");
    past.push({ task: current });
    skipped.push(...skipped.splice(0).filter((key) => key !== keyOf(current)), keyOf(current));
    say("Skipped.");
    // The row goes back to the others, and a list that is on its way would still have it.
    queue = queue.filter((task) => keyOf(task) !== keyOf(current));
    decisions++;
    show(upcoming());
    wake();
  }

  async function undo() {
    // What is meant is the decision under way, and not the one before it.
    if ((await shown?.sending?.()) === false || isBusy) return;
    const step = past.pop();
    const { task, word, version, restore } = step ?? {};
    if (!task) return say("There is nothing to undo.");
    if (word === "Reject" || (word && task.question !== null)) {
      return say("That answer stands, since its run has gone on with it.");
    }
    [isBusy, stage.inert] = [true, true];
    try {
      const query = new URLSearchParams({ path: task.path });
      if (word) await post(`${viewUrl(task.run_id)}/form/undo?${query}`, { version });
      restore?.();
      decisions++;
      forgetAhead(task);
      await show(task);
      // Only now, since whoever reads it goes on to the record.
      const wentOn = word && task.kind === "draft";
      said.textContent = wentOn
        ? "Undone as a review, but its run has gone on with it."
        : "Undone.";
      wake();
    } catch (error) {
      if (!error.status) past.push(step); // The server was not reached, so it may be tried again.
      said.textContent = error.message;
    } finally {
      [isBusy, stage.inert] = [false, false];
      if (document.activeElement === document.body) enter();
    }
  }

  addEventListener(
    "keydown",
    (event) => {
      const isEnter = event.key === "Enter" && (event.ctrlKey || event.metaKey);
      // AltGr, which types letters, reports Ctrl too.
      const withAlt = event.altKey && !event.ctrlKey && { KeyS: skip, KeyU: undo }[event.code];
      const action = isEnter ? !isBusy && shown?.confirm : withAlt;
      if (!action || event.defaultPrevented || document.querySelector("dialog")) return;
      event.preventDefault();
      if (!event.repeat) action();
    },
    { signal },
  );

  return async () => {
    const [{ batch }, before] = [here(), decisions];
    const found = await takeRows(here(), skipped);
    // A list from before the last decision would bring that task back.
    if (before !== decisions || signal.aborted) return;
    [queue, hand] = [found.tasks, found];
    filters.show(choices("workflow", "Workflow", found.workflows), batch && ofBatch(batch));
    count();
    const { run, task } = here();
    const wanted = run ? { run_id: run, path: task } : queue[0];
    if (!wanted || keyOf(wanted) !== keyOf(current) || shown?.isUnreached) await show(wanted);
    else if (shown) lookAhead();
    patch(rival, heldNotice(found));
  };
}

const ofBatch = (batch) => [
  h("a", { href: link("batches", { batch }) }, "Back to the batch"),
  h("a", { href: link("review", {}) }, "One batch only. Show all"),
];

function keys() {
  const key = (press, does) => [h("kbd", press), ` ${does}`];
  const all = [key("Ctrl+Enter", "confirm or correct"), key("Alt+S", "skip"), key("Alt+U", "undo")];
  const filling = "Choose a field, then drag over words or double-click one to fill it";
  return h("p.keys", facts(...all, filling));
}
