// Forms that act on the server, and show what it refuses.

import { h, patch } from "./dom.js";
import { here, rewrite } from "./places.js";
import { button, notice } from "./widgets.js";

/** `act` gets the form's values, with the pressed button's as `choice`. */
export function form(act, ...content) {
  const refusal = h("div", { role: "alert" });
  let isBusy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    refusal.replaceChildren();
    try {
      await act(Object.fromEntries(new FormData(event.target, event.submitter)));
    } catch (error) {
      refusal.append(notice("bad", error.message));
    } finally {
      isBusy = false;
    }
  }
  return h("form", { onsubmit }, content, refusal);
}

export const submit = (label, kind = "primary") =>
  h(`button.${kind}`, { name: "choice", value: label }, label);

export const field = (label, control) => h("label", h("span", label), control);

/** Resolves once it has closed: true if `act` succeeded. */
export function dialog(title, content, label, act) {
  const finish = async (values) => {
    await act(values);
    box.close("done");
  };
  const buttons = h(
    "div.row",
    submit(label),
    button("Close", () => box.close()),
  );
  const box = h("dialog", { "aria-label": title }, h("h2", title), form(finish, content, buttons));
  document.body.append(box);
  box.showModal();
  // It is about the page under it, which Back can replace.
  const close = () => box.close();
  addEventListener("popstate", close);
  return new Promise((resolve) => {
    box.onclose = () => {
      removeEventListener("popstate", close);
      box.remove();
      resolve(box.returnValue === "done");
    };
  });
}

/** A list for `filterBar`. `options` are names, or a map of values to names. */
export function choices(name, label, options, all = "All") {
  const pairs = Array.isArray(options)
    ? options.map((each) => [each, each])
    : Object.entries(options);
  const list = [...(all ? [["", all]] : []), ...pairs].map(([value, text]) =>
    h("option", { value }, text),
  );
  return field(label, h("select", { name }, list));
}

/** Controls whose values are kept in the address, by their names. */
export function filterBar() {
  const element = h("form.filters", { onsubmit: (event) => event.preventDefault() });
  element.oninput = ({ target }) => {
    rewrite({ [target.name]: target.value, page: null, run: null, task: null });
    dispatchEvent(new Event("filtered"));
  };
  function sync() {
    for (const control of element.elements) {
      const value = here()[control.name] ?? control.options?.[0]?.value ?? "";
      if (control.value !== value) control.value = value;
    }
  }
  function show(...controls) {
    patch(element, controls);
    sync();
  }
  return { element, show, sync };
}
