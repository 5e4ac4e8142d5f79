// Answering a task that waits for a person, or reviewing a model's result.

import { get, post, viewUrl } from "./api.js";
import { h, patch } from "./dom.js";
import { filling, store } from "./filling.js";
import { percent } from "./format.js";
import { field, form, submit } from "./forms.js";
import { here, link } from "./places.js";
import { linkedSource } from "./pointing.js";
import { parse, stringify } from "./values.js";
import { block, button, clipped, fold, notice } from "./widgets.js";

const GLANCE_MS = 400;
const CONTESTED =
  "The question has changed since this was reviewed, and so has the model's answer. Choose one.";
const OUTDATED = "This has changed since you typed what is below. Someone may have reviewed it.";

export const fetchTask = (runId, path) => get(`${viewUrl(runId)}/form`, { path });

/** On a run's own page. */
export function questionView(run, path, wake) {
  const holder = h("div");
  function draw(task) {
    const view = decision(task, { onDone: wake, reload });
    holder.replaceChildren(view.element);
    view.enter();
  }
  const fail = (error) => holder.replaceChildren(notice("idle", error.message));
  const reload = () => fetchTask(run.run_id, path).then(draw, fail);
  reload();
  return holder;
}

/**
 * The form beside its source. `onDone` gets the word for what was done, the new version, and a
 * function that brings back what was typed.
 */
export function decision(task, { onDone, reload, buttons }) {
  const url = (end) =>
    `${viewUrl(task.run_id)}/form${end}?${new URLSearchParams({ path: task.path })}`;
  const check = (document) => post(url("/check"), document, parseVerdict);
  const keyOf = (what) => `${what} ${task.run_id} ${task.path}`;
  const kept = (what) => JSON.parse(sessionStorage.getItem(keyOf(what)));
  const filled = task.kind !== "approval" && filling(keyOf("typed"), task, check);
  const [main, stale] = [submit(""), h("div")];
  const word = () =>
    !filled
      ? "Approve"
      : task.value === null
        ? "Answer"
        : filled.isChanged()
          ? "Correct"
          : "Confirm";

  let sending = null;
  async function act(values) {
    if (main.ariaDisabled) return;
    const sent = send(values);
    sending = sent.then(() => true).catch(() => false);
    await sent.finally(() => (sending = null));
  }

  async function send({ choice, reason }) {
    if (reason?.trim() && choice !== "Reject") {
      throw new Error("You gave a reason to reject. Press Reject, or clear the reason.");
    }
    // A quick hand sends the form before the selection has been read.
    if ((await source?.pending()) === false) return;
    const given = filled ? filled.document() : { approve: true };
    const body = choice === "Reject" ? { reject: true, reason: reason || null } : given;
    try {
      const { version } = await post(url(""), { ...body, version: filled.version ?? task.version });
      const restore = filled.remember?.();
      filled.forget?.();
      for (const what of ["reason", "refused"]) sessionStorage.removeItem(keyOf(what));
      onDone(choice === "Reject" ? choice : word(), version, restore);
    } catch (error) {
      patch(stale, error.status === 409 && offerAfresh());
      const hasFaults = filled.showFaults?.(error.violations ?? []);
      throw hasFaults ? new Error("It was not accepted. Mend what is marked.") : error;
    }
  }

  function offerAfresh() {
    return button("Show it as it is now", () => {
      const typed = filled.isChanged?.() && filled.document();
      if (typed) store(keyOf("refused"), typed.text ?? stringify(typed.value, ""));
      return startOver();
    });
  }

  function startOver() {
    filled.forget?.();
    return reload();
  }

  // In a one-line field, Enter after a reason would press the first button, which approves.
  const why = h("textarea", { name: "reason", rows: 1 });
  why.value = kept("reason") ?? "";
  why.oninput = () => store(keyOf("reason"), why.value);
  const reason = field("Reason, if you reject", why);
  const discard = button("Discard changes", startOver, "link");
  const reject = submit("Reject", "plain");
  const sheet = form(
    act,
    filled ? filled.element : reason,
    h("div.row.actions", main, !filled && reject, buttons, discard),
    filled &&
      task.kind !== "result" &&
      fold("Reject it instead", () => [reason, reject], Boolean(why.value)),
    kept("refused") && fold("What you had typed", () => block(kept("refused"))),
  );
  sheet.noValidate = true;
  const isOutdated = filled && filled.version !== task.version;
  patch(stale, isOutdated && offerAfresh());
  // Beside the buttons, which stay in sight however long the form is.
  main.parentNode.append(stale, sheet.querySelector(":scope > [role=alert]"));
  sheet.oninput = () => {
    main.textContent = word();
    discard.hidden = word() !== "Correct";
  };
  sheet.oninput();

  const hasSource = task.source.text !== "" || task.source.files.length > 0;
  const source = hasSource ? linkedSource(task, sheet, filled) : null;
  const card = h(
    "div.card.question",
    task.question !== null && h("p.asked", clipped(task.question)),
    isOutdated ? notice("warn", OUTDATED) : about(task),
    doubtsBehind(task),
    sheet,
  );
  const element = h(source ? "div.beside" : "div", source?.element, card);
  const confirm = () => sheet.requestSubmit(main);
  element.onkeydown = (event) => {
    // A key that is held down would go on to decide one record after another.
    if (event.key === "Enter" && event.repeat && !event.target.matches(".long, .raw")) {
      return event.preventDefault();
    }
    if (!(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    if (!event.repeat) confirm();
  };
  // An approval's button gets no focus, so that no stray key presses it.
  const first = () => filled.first?.() ?? Object.assign(card, { tabIndex: -1 });
  /** So that a double press does not decide a record that nobody has seen. */
  function hold() {
    function disable(state) {
      for (const each of [main, reject]) each.ariaDisabled = state;
    }
    disable("true");
    setTimeout(disable, GLANCE_MS, null);
  }
  // A mark can be scrolled to only once it is on the screen.
  const enter = () => source?.enter();
  // `sending` gives a promise of whether the decision under way was taken, if there is one.
  return { element, confirm, first, hold, enter, sending: () => sending };
}

const parseVerdict = (json) => ({ text: JSON.parse(json).text, value: parse(json).value });

function doubtsBehind({ run_id, in_doubt }) {
  const links = in_doubt.map((task, at) => [
    at > 0 && ", ",
    h("a", { href: link("review", { batch: here().batch, run: run_id, task }) }, task),
  ]);
  return links.length > 0 && notice("warn", "An answer in this run is in doubt. Review ", links);
}

function about({ kind, reason, review, reviewer, confidence, contested }) {
  if (contested.length) return notice("warn", CONTESTED);
  const by = reviewer ? `, by ${reviewer}` : "";
  if (review) return notice("good", `This has been ${review} already${by}. You may change it.`);
  if (confidence !== null) {
    const waits = kind === "draft" ? ", so its run waits for you" : "";
    return h("p.muted", `The model is ${percent(confidence)} sure of all this${waits}.`);
  }
  if (!reason) return null;
  // The faults of a rejected reply are written for a model, and would push the form out of sight.
  const [gist, ...faults] = reason.split("\n");
  const details = faults.length > 0 && fold("Details", () => block(faults.join("\n")));
  return notice("warn", clipped(details ? gist.replace(/:$/, ".") : gist), details);
}
