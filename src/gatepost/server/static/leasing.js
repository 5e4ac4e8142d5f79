// Getting rows of the review queue that no other reviewer has.

import { account } from "./account.js";
import { get, post, request } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { link } from "./places.js";
import { typist } from "./unsent.js";
import { notice } from "./widgets.js";

const TAB = "gatepost-tab";
const QUEUE = "/api/viewer/queue";
const tab = sessionStorage.getItem(TAB) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
sessionStorage.setItem(TAB, tab);
let last = Promise.resolve();

/** Each request replaces the tab's leases, so none may overtake another. */
function inTurn(send) {
  last = last.then(send, send);
  return last;
}

/** A key is a run's id, which has no space, and then a path. */
function rowOf(key) {
  const at = key.indexOf(" ");
  return { run_id: key.slice(0, at), path: key.slice(at + 1) };
}

/** Gives the function that takes rows, and keeps them. They go back when `signal` aborts. */
export function leasing(signal) {
  let hasRows = false;
  function release() {
    const headers = { "Content-Type": "application/json" };
    const options = { method: "POST", headers, body: JSON.stringify({ tab }), keepalive: true };
    // If this fails, the leases run out.
    return hasRows && request(`${QUEUE}/release`, options).catch(() => {});
  }
  signal.addEventListener("abort", () => inTurn(release));
  // Once the person has signed out, there is no token to give them back with.
  for (const event of ["pagehide", "signingout"]) addEventListener(event, release, { signal });

  return async ({ workflow, batch, run, task }, skipped) => {
    if (!(await account()).may.includes("review")) {
      return { ...(await get(QUEUE, { workflow, batch })), with_others: 0 };
    }
    const filters = Object.entries({ workflow, batch }).filter(([, value]) => value);
    const showing = run ? { run_id: run, path: task ?? "" } : null;
    const wish = { tab, showing, skipped: skipped.map(rowOf) };
    hasRows = true;
    return inTurn(() => post(`${QUEUE}/take?${new URLSearchParams(filters)}`, wish));
  };
}

export function emptyHand({ count, with_others }, batch) {
  if (count > with_others) return h("p.card.empty", "Fetching the next…");
  const taken = `Other reviewers have all that is left: ${number(with_others)}.`;
  const back = batch && [" ", h("a", { href: link("batches", { batch }) }, "See the table")];
  return h("p.card.empty", with_others ? taken : "Nothing waits, and nothing is in doubt.", back);
}

export function heldNotice({ showing_held_by: name }) {
  const holder = name === typist() ? "another tab of yours" : name;
  return name && notice("warn", `This one has been handed to ${holder}. The first decision counts.`);
}
