// Shows the page that the address names.

import { h } from "./dom.js";
import { keepFresh } from "./live.js";
import { here } from "./places.js";
import { repairsPage } from "./repairs.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

const main = document.querySelector("main");
let shown = null;

function navigate() {
  const { name, run } = here();
  const open = name === "repairs" ? repairsPage : run ? runPage : runsPage;
  if (shown?.open === open && shown.run === run) return shown.live.wake();
  if (shown) {
    shown.live.stop();
    main.focus();
  }
  const section = name === "repairs" ? "#/repairs" : "#/runs";
  for (const tab of document.querySelectorAll(".bar a")) {
    tab.ariaCurrent = tab.hash === section ? "page" : null;
  }
  const root = h("div");
  main.replaceChildren(root);
  const live = keepFresh(open(root, { id: run, wake: () => live.wake() }));
  shown = { open, run, live };
}

addEventListener("hashchange", navigate);
navigate();
