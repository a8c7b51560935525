// The list of suggestions, and the message shown when there are none.

import { $, el, fill } from "../common/dom.js";
import { me } from "../common/session.js";
import { withSlotsMarked } from "../common/slots.js";
import { counted, percent } from "../common/words.js";
import { CHECK, checkMark } from "./check.js";
import { isWholeReply } from "./turn.js";

const CONFIDENCE = "The estimated chance that your reply will be close to this one";
const COMPLETION_CONFIDENCE = "The estimated chance that your reply goes on like this";
const TYPED_LENGTH = 60;

export let current = [];
let markedAt = 0;

export const marked = () => current[markedAt];

const spoken = ({ text, check }) => (check ? `${text} Check: ${CHECK}` : text);

export function markNext() {
  mark((markedAt + 1) % current.length);
  $("announcement").textContent = spoken(marked());
}

export function show(suggestions, { typed, insert, trace }) {
  const isSame = current.map(({ id }) => id).join() === suggestions.map(({ id }) => id).join();
  replace(
    suggestions,
    suggestions.map((suggestion, at) => card(suggestion, at, typed, insert, trace)),
  );
  mark(isSame ? markedAt : 0);
  fill($("silence"));
  if (typed) return;
  $("announcement").textContent =
    `${counted(suggestions.length, "suggestion")}. ${spoken(marked())}`;
  // In a side panel they would lie below the conversation, out of sight.
  const isStacked = $("answering").offsetTop > $("paste").offsetTop;
  if (isStacked && $("draft").matches(":focus"))
    $("answering").scrollIntoView({ block: "nearest" });
}

export function say(content) {
  replace([], []);
  fill($("silence"), content);
}

function replace(suggestions, cards) {
  if (
    $("suggestions").contains(document.activeElement) ||
    (!cards.length && $("dismiss").matches(":focus"))
  ) {
    $("reply-page").focus({ preventScroll: true });
  }
  current = suggestions;
  fill($("suggestions"), cards).ariaBusy = null;
  $("dismiss").hidden = !cards.length;
}

function mark(place) {
  markedAt = place;
  [...$("suggestions").children].forEach((item, at) =>
    item.classList.toggle("is-marked", at === place),
  );
}

/** Returns the last words of what is typed, so that a long reply does not bury what is new. */
function endOf(typed) {
  if (typed.length <= TYPED_LENGTH) return typed;
  const end = [...typed].slice(-TYPED_LENGTH).join("");
  return `…${end.replace(/^\S{0,20}\s+/, "")}`;
}

function card(suggestion, at, typed, insert, trace) {
  const { text, confidence, check } = suggestion;
  const start = text.startsWith(typed) ? typed : "";
  const title = typed ? COMPLETION_CONFIDENCE : CONFIDENCE;
  const wording = el(
    "span.wording",
    { dir: "auto" },
    start && el("span.typed", endOf(start)),
    withSlotsMarked(text.slice(start.length)),
  );
  const key = el(
    "span.key",
    { ariaHidden: "true" },
    el("kbd.digit", `${at + 1}`),
    el("kbd.arrow", "→"),
  );
  return el(
    "li.suggestion",
    el("button.insert", { onclick: () => insert(suggestion) }, key, wording),
    check && checkMark(),
    el(
      "div.particulars",
      el("span", { title }, `${percent(confidence)} likely`),
      me.role === "lead" &&
        isWholeReply(suggestion) &&
        el("button.quiet.small", { onclick: () => trace(suggestion) }, "Sources"),
    ),
  );
}
