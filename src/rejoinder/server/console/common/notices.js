// The loading, empty and error states that all pages share.

import { $, el, fill } from "./dom.js";
import { counted, number } from "./words.js";

const TOAST_MILLISECONDS = { good: 3000, error: 10000 };
let toastTimer;

/** `kind` is "plain", "good", "warning" or "error". */
export const note = (kind, ...content) => el(`div.note.is-${kind}`, ...content);

export const loading = (text) => el("p.loading", text);

/** Render a notice from the server, with its `commands` as code. */
export const withCode = (text) =>
  text.split("`").map((part, at) => (at % 2 ? el("code", part) : part));

/** By an error's code, what makes the link that mends it. `remedies.js` fills it for a lead. */
export const remedies = new Map();

/** `error` has a `message`, and perhaps a `code`, as a refused call or a failed job does. */
export function failure(error, retry) {
  return note(
    "error",
    el("p", withCode(error.message)),
    remedies.get(error.code)?.(),
    retry && el("button", { onclick: () => retry() }, "Try again"),
  );
}

export function blank(title, text, ...actions) {
  return el("div.blank", el("strong", title), el("p", text), ...actions);
}

export function toast(text, kind = "good") {
  fill($("toast"), el(`p.is-${kind}`, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("toast")), TOAST_MILLISECONDS[kind]);
}

/** Describe what an import of conversations, articles or macros adds and updates. */
export function outcome({ added, updated, unchanged }, noun) {
  const parts = `${number(added)} new, ${number(updated)} updated, ${number(unchanged)} unchanged`;
  return `${counted(added + updated + unchanged, noun)}: ${parts}.`;
}

/** Describe what an import leaves out or guesses. */
export function caveats({ skipped, notices }) {
  const skips = skipped.map(({ count, reason, places }) => {
    const summary = `Skipped ${number(count)}: ${reason}`;
    if (!places.length) return el("p", summary);
    return el(
      "details",
      el("summary", summary),
      el(
        "ul",
        places.map((place) => el("li", place)),
      ),
    );
  });
  const all = [...skips, ...notices.map((notice) => el("p", notice))];
  return all.length > 0 && note("warning", all);
}
