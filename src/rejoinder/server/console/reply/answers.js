// Past answers and articles for the conversation, or whatever the search box finds.

import { latestOnly, post, sendFeedback } from "../common/api.js";
import { $, el, fill } from "../common/dom.js";
import { failure, withCode } from "../common/notices.js";
import { isEmbedded, me } from "../common/session.js";
import { counted, percent } from "../common/words.js";
import { answerCard, articleCard, templateCard } from "./cards.js";
import { events } from "./conversation.js";

const TYPING_MILLISECONDS = 250;
const SEARCH_LIMIT = 5; // of each kind
const CARDS = { answer: answerCard, article: articleCard, template: templateCard };
const latest = latestOnly();
const list = $("answers");
const search = $("search");
const recorded = new Set(); // feedback in this conversation, such as "opened article 7"
let page, timer;

/** Shown in place of suggestions. It jumps to these results, and is empty if there are none. */
export const jumpButton = el("span");

/** `request()` gives the conversation, and `insert(text, warning)` adds to the reply. */
export function connect(request, insert) {
  page = { request, insert };
}

export const focusFirst = () => list.querySelector(".buttons button")?.focus();

export function refresh() {
  clear();
  const request = page.request();
  const words = search.value.trim();
  if (!words && !request.messages.length)
    return say("Those that fit the conversation appear here.");
  const { inbox, team } = request;
  list.ariaBusy = "true";
  latest(
    words ? post("search", { words, inbox, team, limit: SEARCH_LIMIT }) : post("answers", request),
    (found) => show(found, words),
    (error) => {
      list.ariaBusy = null;
      fill($("answers-note"), failure(error, refresh));
    },
  );
}

function refreshSoon() {
  clear();
  list.ariaBusy = "true";
  timer = setTimeout(refresh, TYPING_MILLISECONDS);
}

/** Remove the results, and ignore any request that is still pending. */
function clear() {
  clearTimeout(timer);
  latest();
  if (list.contains(document.activeElement)) $("reply-page").focus({ preventScroll: true });
  fill(list).ariaBusy = null;
  fill($("answers-note"));
  fill(jumpButton);
}

const say = (text) => fill($("answers-note"), el("p.aside", text));

function show({ tickets, articles, templates = [], notice }, words) {
  const cards = Object.entries({ answer: tickets, article: articles, template: templates })
    .flatMap(([kind, items]) => items.map((item) => ({ ...item, kind })))
    .filter(({ kind, id }) => !recorded.has(`dismissed ${kind} ${id}`))
    .sort((a, b) => b.confidence - a.confidence)
    .map((item) => CARDS[item.kind](item, actions(item, words)));
  fill(list, cards).ariaBusy = null;
  fill($("answers-notice"), me.role === "lead" && notice && withCode(notice));
  if (words) say(cards.length ? counted(cards.length, "result") : "Nothing matches these words.");
  else if (!cards.length) say("None is near this conversation. Try a search.");
  updateJumpButton();
}

function updateJumpButton() {
  const label = "See past answers and articles";
  const hasAny = list.children.length > 0;
  fill(jumpButton, hasAny && el("button.primary", { onclick: focusFirst }, label));
}

function actions({ kind, id, confidence }, words) {
  const record = (outcome) => {
    const key = `${outcome} ${kind} ${id}`;
    if (kind === "template" || recorded.has(key)) return;
    recorded.add(key);
    const request = page.request();
    // With no conversation, the words searched for are the question.
    if (!request.messages.length) request.messages = [{ role: "customer", text: words }];
    sendFeedback({ ...request, outcome, [kind]: id });
  };
  return {
    score: `${percent(confidence)} ${words ? "match" : "likely"}`,
    isOpen: recorded.has(`opened ${kind} ${id}`),
    opened: () => record("opened"),
    insert(text, warning) {
      record("inserted");
      page.insert(text, warning);
    },
    dismiss({ target }) {
      record("dismissed");
      const card = target.closest(".found");
      const next = card.nextElementSibling ?? card.previousElementSibling;
      (next?.querySelector(".buttons button") ?? $("reply-page")).focus({ preventScroll: true });
      card.remove();
      fill($("answers-note"));
      updateJumpButton();
    },
  };
}

events.addEventListener("new", () => {
  search.value = "";
  recorded.clear();
});
events.addEventListener("message", () => {
  // A help desk's messages arrive by themselves, and must not interrupt a search.
  if (!isEmbedded) search.value = "";
  if (!search.value.trim()) refresh();
});
events.addEventListener("change", refreshSoon);

search.addEventListener("input", refreshSoon);
search.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "ArrowDown") focusFirst();
  else if (event.key === "Escape" && search.value) {
    search.value = "";
    refresh();
  } else return;
  event.preventDefault();
});
