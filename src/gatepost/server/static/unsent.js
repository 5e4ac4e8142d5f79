// What has been typed and not sent. It is kept for this tab alone, so closing the tab asks first.

const UNSENT = /^(typed|reason|inputs) /;
const TYPIST = "gatepost-typist";

export const hasUnsent = () =>
  Object.entries(sessionStorage).some(([key, state]) => UNSENT.test(key) && state !== '""');

/**
 * Notes whose typing this tab holds. If it was another's, that is discarded and the result is false:
 * the page must then be reloaded, or it would be sent under this name.
 */
export function claimTyping(name) {
  const isOwn = (sessionStorage.getItem(TYPIST) ?? name) === name;
  if (!isOwn) {
    for (const key of Object.keys(sessionStorage)) {
      if (!key.startsWith("gatepost-")) sessionStorage.removeItem(key);
    }
  }
  sessionStorage.setItem(TYPIST, name);
  return isOwn;
}

// A browser does not say whether the page is being closed or only reloaded.
addEventListener("beforeunload", (event) => {
  if (hasUnsent()) event.preventDefault();
});
