// Talking to the server, with its token if it wants one.

import { h } from "./dom.js";
import { dialog, field } from "./forms.js";
import { forgetTypist, typist } from "./unsent.js";
import { stringify } from "./values.js";

const TOKEN = "gatepost-token";
let asking = null;
let isLeaving = false;

export const runUrl = (id) => `/api/runs/${encodeURIComponent(id)}`;
export const viewUrl = (id) => `/api/viewer/runs/${encodeURIComponent(id)}`;

export async function get(url, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  return (await request(`${url}?${new URLSearchParams(given)}`)).json();
}

export async function post(url, body = {}, read = JSON.parse) {
  const headers = { "Content-Type": "application/json" };
  return read(
    await (await request(url, { method: "POST", headers, body: stringify(body) })).text(),
  );
}

/** Returns when the run has an event after that one, stops, or `signal` aborts. */
export async function nextEvent(id, after, signal) {
  try {
    const { body } = await request(`${runUrl(id)}/events?after=${after}`, { signal });
    const reader = body.getReader();
    await reader.read();
    await reader.cancel();
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** A refusal is thrown, with its `status` and its `violations`. */
export async function request(url, options = {}) {
  if (isLeaving) return new Promise(() => {});
  const token = sessionStorage.getItem(TOKEN);
  const named = typist() && { "Gatepost-If-Caller": encodeURIComponent(typist()) };
  const response = await send(url, { ...options, headers: { ...options.headers, ...named } }, token);
  if (response.ok) return response;
  if (response.status === 412) return startAfresh();
  if (response.status !== 401) {
    const { error, violations } = await response.json();
    throw Object.assign(new Error(error), { status: response.status, violations });
  }
  if (token === sessionStorage.getItem(TOKEN)) {
    asking ??= askForToken();
    await asking;
  }
  return request(url, options);
}

/** Someone else has signed in. This never resolves, so that nothing more is sent in their name. */
function startAfresh() {
  isLeaving = true;
  forgetTypist();
  return new Promise(() => location.reload());
}

async function send(url, options, token) {
  // A header holds bytes, and the server expects UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${bytes}` }) };
  try {
    return await fetch(url, { ...options, headers });
  } catch {
    throw new Error("The server does not answer.");
  }
}

async function askForToken() {
  async function keep({ token }) {
    const response = await send("/api/me", {}, token.trim());
    if (response.status === 401) throw new Error("That is not the server's token.");
    if (!response.ok) throw new Error((await response.json()).error);
    sessionStorage.setItem(TOKEN, token.trim());
  }
  const input = h("input", { name: "token", type: "password", required: true });
  const content = [h("p.muted", "It is kept until this tab closes."), field("Token", input)];
  // Nothing can be shown without it.
  while (!(await dialog("Sign in with your token", content, "Unlock", keep)));
  asking = null;
  dispatchEvent(new Event("signedin"));
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
