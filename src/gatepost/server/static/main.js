// Shows the page that the address names.

import { roleNotice } from "./account.js";
import { batchPage, batchesPage } from "./batches.js";
import { h } from "./dom.js";
import { learnPage } from "./learn.js";
import { keepFresh } from "./live.js";
import { here } from "./places.js";
import { repairsPage } from "./repairs.js";
import { reviewPage } from "./review.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { startPage } from "./start.js";
import { trendsPage } from "./trends.js";
import { wasDiscarded } from "./unsent.js";
import { notice } from "./widgets.js";

const PAGES = {
  review: reviewPage,
  start: startPage,
  learn: learnPage,
  trends: trendsPage,
  repairs: repairsPage,
};
const DISCARDED = "Someone else has signed in, so what was typed here before has not been saved.";
const main = document.querySelector("main");
let shown = null;

/** The page's function, and the thing that it is about. */
function pageFor({ name, run, batch }) {
  if (name === "batches") return [batch ? batchPage : batchesPage, batch];
  return Object.hasOwn(PAGES, name) ? [PAGES[name], null] : [run ? runPage : runsPage, run];
}

// A page is empty when the browser would scroll it back, so that is done here once it is drawn.
history.scrollRestoration = "manual";
const leftAt = new Map();
let [visit, returning] = [null, null];

function noteVisit() {
  leftAt.set(visit, { top: scrollY, href: document.activeElement.getAttribute("href") });
  if (!history.state) history.replaceState({ visit: Math.random() }, "");
  visit = history.state.visit;
  returning = leftAt.get(visit);
}

function comeBack({ top, href }) {
  const links = [...main.querySelectorAll("a")];
  links.find((each) => href && each.getAttribute("href") === href)?.focus({ preventScroll: true });
  scrollTo(0, top);
  returning = null;
}

function navigate() {
  noteVisit();
  const [open, id] = pageFor(here());
  if (shown?.open === open && shown.id === id) return shown.live.wake();
  if (shown) {
    shown.live.stop();
    shown.leaving.abort();
    main.focus();
  }
  for (const tab of document.querySelectorAll(".bar a")) {
    tab.ariaCurrent = tab.hash === `#/${here().name}` ? "page" : null;
  }
  const [root, leaving] = [h("div"), new AbortController()];
  const discarded = wasDiscarded() ? notice("warn", DISCARDED) : "";
  main.replaceChildren(discarded, roleNotice(here().name), root);
  const refresh = open(root, { id, wake: () => live.wake(), signal: leaving.signal });
  const live = keepFresh(async () => {
    const place = returning;
    const changed = await refresh();
    if (place && place === returning) comeBack(place);
    return changed;
  });
  shown = { open, id, live, leaving };
}

addEventListener("hashchange", navigate);
addEventListener("filtered", () => shown.live.wake());
navigate();
