// What has been typed and not sent. It is kept for this tab alone, so closing the tab asks first.

const UNSENT = /^(typed|reason|inputs) /;
const TYPIST = "gatepost-typist";
const DISCARDED = "gatepost-discarded";

export const hasUnsent = () =>
  Object.entries(sessionStorage).some(([key, state]) => UNSENT.test(key) && state !== '""');

/** Whose typing this tab holds, if anyone has signed in. */
export const typist = () => sessionStorage.getItem(TYPIST);
export const noteTypist = (name) => sessionStorage.setItem(TYPIST, name);

/** Discards the typing, and keeps the token, for another person who has taken over this tab. */
export function forgetTypist() {
  const hadUnsent = hasUnsent();
  for (const key of Object.keys(sessionStorage)) {
    if (key === TYPIST || !key.startsWith("gatepost-")) sessionStorage.removeItem(key);
  }
  if (hadUnsent) sessionStorage.setItem(DISCARDED, "true");
}

/** True once, after typing was discarded in that way. */
export function wasDiscarded() {
  const was = sessionStorage.getItem(DISCARDED) !== null;
  sessionStorage.removeItem(DISCARDED);
  return was;
}

// A browser does not say whether the page is being closed or only reloaded.
addEventListener("beforeunload", (event) => {
  if (hasUnsent()) event.preventDefault();
});
