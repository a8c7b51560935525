// Drafts that a generator writes when asked, and the message shown when there are none.

import { latestOnly, post } from "../common/api.js";
import { $, el, fill } from "../common/dom.js";
import { blank, failure, loading, note } from "../common/notices.js";
import { me } from "../common/session.js";
import { withSlotsMarked } from "../common/slots.js";
import { checkMark } from "./check.js";

export const READ_IT = "A model wrote this, and it can be wrong. Read it before sending.";
const READ_THEM = "A model wrote these, and they can be wrong. Read before sending.";
const FIRST_KEY = 4; // after the suggestions'
const latest = latestOnly();

export const pick = (at) => $("generated").children[at]?.querySelector("button").click();

export function ask(request, insert) {
  if ($("generate").ariaDisabled) return;
  if (!request.messages.length && !request.typed)
    return say(note("plain", "There is nothing to answer yet. Paste a conversation first."));
  say(loading("Writing drafts…"));
  $("generate").ariaDisabled = "true";
  latest(
    post("draft", request),
    ({ drafts }) => show(drafts, request.typed, insert),
    (error) => say(excuse(error)),
  );
}

/** Remove the drafts, and ignore any request that is still pending. */
export function clear() {
  latest();
  replace(null, []);
}

function show(drafts, typed, insert) {
  const cards = drafts
    .filter(({ text }) => text !== typed)
    .map((draft, at) => card(draft, at, insert));
  if (cards.length)
    return say(el("p.aside", el("span.badge.is-generated", "Generated"), " ", READ_THEM), cards);
  const why = typed
    ? "The generator has nothing to add to what you have written."
    : "The generator wrote nothing that may be shown, or a rule leaves this one to you.";
  say(blank("No draft for this one", why));
}

function excuse(error) {
  if (error.status !== 409) return failure(error, () => $("generate").click());
  if (/approved/.test(error.message))
    return blank("Drafting is off", "Your team sends only approved templates.");
  if (!/No generator/.test(error.message)) return failure(error);
  return blank(
    "No generator yet",
    "Drafts begin once a lead has trained a generator, on the Set-up page.",
    me.role === "lead" && el("a.button", { href: "#setup" }, "Go to Set-up"),
  );
}

function say(content, cards = []) {
  replace(content, cards);
  // An agent who has gone on typing meanwhile must not lose sight of the box.
  if (!$("draft").matches(":focus")) $("generation").scrollIntoView({ block: "nearest" });
}

function replace(content, cards) {
  if ($("generation").contains(document.activeElement))
    $("reply-page").focus({ preventScroll: true });
  $("generate").ariaDisabled = null;
  fill($("generated-note"), content);
  fill($("generated"), cards);
}

function card(draft, at, insert) {
  const key = el("span.key", { ariaHidden: "true" }, el("kbd.digit", `${FIRST_KEY + at}`));
  const wording = el("span.wording", { dir: "auto" }, withSlotsMarked(draft.text));
  return el(
    "li.suggestion",
    el("button.insert", { onclick: () => insert(draft) }, key, wording),
    draft.check && checkMark(),
  );
}
