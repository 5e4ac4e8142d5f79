// The fields that cause the most repairs, across runs.

import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { count, number } from "./format.js";
import { taskLink } from "./places.js";
import { table } from "./widgets.js";

const HEADINGS = ["Field", "Step", "Rejected replies", "Runs#", "Latest violation"];

export function repairsPage(root) {
  document.title = "Repairs · Gatepost";
  let found = null;
  return async () => {
    // It reads every verdict of many runs, which is too much to repeat unasked.
    found ??= await get("/api/viewer/repairs");
    const { runs, replies, rejected, fields } = found;
    patch(
      root,
      h("h1", "Fields that cause repairs"),
      h(
        "p.lead",
        `The gate rejected ${number(rejected)} ` +
          `of the newest ${count(replies, "reply", "replies")}, `,
        `in ${count(runs, "run")}. `,
        fields.length > 0 && "Mend the prompt or the schema at the top first.",
      ),
      fields.length
        ? table(
            HEADINGS,
            fields.map((field) => cells(field, fields[0].repairs)),
          )
        : h("p.card.empty", "Nothing has needed a repair."),
    );
  };
}

function cells({ field, rules, workflow, step, repairs, replies, runs, latest }, most) {
  const bar = h("span.bad", { style: { width: `${(100 * repairs) / most}%` } });
  return [
    [field ? h("code.strong", field) : h("b", "The whole reply"), h("div.muted", rules.join(", "))],
    [step, h("div.muted", workflow)],
    [h("b", number(repairs)), h("span.muted", ` of ${number(replies)}`), h("div.meter", bar)],
    number(runs),
    h("a.whole-row", { href: taskLink(latest.run_id, latest.path) }, latest.message.slice(0, 300)),
  ];
}
