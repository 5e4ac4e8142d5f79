// What has been typed and not sent. It is kept for this tab alone, so closing the tab asks first.

const UNSENT = /^(typed|reason|inputs) /;
const TYPIST = "gatepost-typist";

export const hasUnsent = () =>
  Object.entries(sessionStorage).some(([key, state]) => UNSENT.test(key) && state !== '""');

/** Whose typing this tab holds, if anyone has signed in. */
export const typist = () => sessionStorage.getItem(TYPIST);
export const noteTypist = (name) => sessionStorage.setItem(TYPIST, name);

/** Discards the typing, and keeps the token, for another person who has taken over this tab. */
export function forgetTypist() {
  for (const key of Object.keys(sessionStorage)) {
    if (key === TYPIST || !key.startsWith("gatepost-")) sessionStorage.removeItem(key);
  }
}

// A browser does not say whether the page is being closed or only reloaded.
addEventListener("beforeunload", (event) => {
  if (hasUnsent()) event.preventDefault();
});
