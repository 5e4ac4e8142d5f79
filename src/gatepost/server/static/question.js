// Approving, rejecting or answering a task that waits for a person.

import { get, post, runUrl, viewUrl } from "./api.js";
import { h } from "./dom.js";
import { field, form, submit } from "./forms.js";
import { block, clipped, fold, notice } from "./widgets.js";

export function questionView(run, task, wake) {
  const question = JSON.parse(task.given);
  const card = h("div.card.question", h("p.asked", clipped(question)));
  async function answer(choice) {
    const body = { ...choice, question };
    try {
      await post(`${runUrl(run.run_id)}/steps/${encodeURIComponent(task.path)}/answer`, body);
    } finally {
      wake();
    }
  }
  get(`${viewUrl(run.run_id)}/question`, { path: task.path }).then(
    (kind) => card.append(answerForm(kind, answer)),
    (error) => card.append(notice("idle", error.message)),
  );
  return card;
}

function answerForm({ approval, outline, draft }, answer) {
  function act({ choice, text, reason }) {
    if (choice === "Reject") return answer({ reject: true, reason: reason || null });
    return answer(approval ? { approve: true } : { text });
  }
  // In a one-line field, Enter after a reason would press the first button, which approves.
  const area = (name, rows) => h("textarea", { name, rows, spellcheck: "false" });
  return form(
    act,
    !approval && [
      outline && fold("What the answer must look like", () => block(outline), true),
      field("Your answer", Object.assign(area("text", 5), { value: draft ?? "" })),
    ],
    field("Reason, if you reject", area("reason", 1)),
    h("div.row", submit(approval ? "Approve" : "Answer"), submit("Reject", "plain")),
  );
}
