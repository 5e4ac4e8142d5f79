// Who has signed in, and what their role lets them do.

import { get, hasToken } from "./api.js";
import { h, patch } from "./dom.js";
import { dialog } from "./forms.js";
import { hasUnsent, noteTypist } from "./unsent.js";
import { button } from "./widgets.js";

const LIMITS = {
  review: ["review", "Your role lets you look, but not answer or review."],
  start: ["operate", "Your role does not let you start a workflow. Ask an operator."],
  learn: ["operate", "Your role lets you look, but not train a model or change a workflow."],
};
let known = null;

/** Resolves to the person's `name` and `role`, and what they `may` do. */
export function account() {
  known ??= get("/api/me").then(showAccount, (error) => {
    known = null;
    throw error;
  });
  return known;
}

function showAccount(me) {
  if (me.name && (me.named || hasToken())) noteTypist(me.name);
  // The style sheet hides what the role may not use.
  document.body.dataset.may = me.may.join(" ");
  patch(
    document.getElementById("account"),
    (me.named || hasToken()) && h("span", h("b", me.name), h("span.muted", ` ${me.role}`)),
    hasToken() && button("Sign out", signOut, "link"),
  );
  return me;
}

/** Whoever signs in next must not find this person's typing, and send it under their own name. */
async function signOut() {
  const warning = h("p", "What you have typed and not sent will be discarded.");
  if (hasUnsent() && !(await dialog("Sign out", warning, "Discard and sign out", () => {}))) return;
  dispatchEvent(new Event("signingout"));
  sessionStorage.clear();
  location.reload();
}

/** Says what a page's controls will be refused for. It shows only to a role that lacks it. */
export function roleNotice(page) {
  const [needed, words] = Object.hasOwn(LIMITS, page) ? LIMITS[page] : [];
  return needed ? h(`div.notice.idle.lacks-${needed}`, words) : "";
}

function refresh() {
  known = null;
  account().catch(() => {}); // The page's own requests say what is wrong.
}

addEventListener("signedin", refresh);
refresh();
