// For a lead: choosing a stored conversation to try suggestions on.

import { latestOnly } from "../client/latest.js";
import { get } from "../common/api.js";
import { $, $$, el, fill } from "../common/dom.js";
import { blank, failure, loading } from "../common/notices.js";
import { counted, day, shortened } from "../common/words.js";

const LIMIT = 30;
const TYPING_MILLISECONDS = 200;
const latest = latestOnly();
const search = $("picker-search");
let onPicked, timer;

export function pickConversation(action) {
  onPicked = action;
  $("picker").showModal();
  search.select();
  find();
}

/** Drop the results, which may list a conversation that is erased. */
export function forgetPicks() {
  latest();
  $("picker").close();
  fill($("picker-results"));
}

function find() {
  if (!$("picker-results").children.length)
    fill($("picker-note"), loading("Loading conversations…"));
  const show = (note, choices) => {
    fill($("picker-note"), note);
    fill($("picker-results"), choices).ariaBusy = null;
  };
  const none = search.value
    ? blank("No conversation matches", "Try fewer or other words.")
    : blank("No conversations yet", "Import some in Set-up.");
  latest(
    get("conversations", { search: search.value, limit: LIMIT }),
    ({ conversations }) => show(!conversations.length && none, conversations.map(choice)),
    (error) => show(failure(error, find)),
  );
}

function choice(record) {
  const { id, subject, messages } = record;
  const opening = messages.find(({ role }) => role === "customer") ?? messages[0] ?? { text: "" };
  const facts = [
    opening.author,
    opening.time && day(opening.time),
    counted(messages.length, "message"),
    id,
  ];
  const onclick = () => {
    $("picker").close();
    replay(record, pauses(messages));
  };
  const title = el("span", { dir: "auto" }, shortened(subject ?? opening.text, 200));
  return el(
    "li",
    el("button", { onclick }, title, el("span.aside", facts.filter(Boolean).join(" · "))),
  );
}

/** Returns where to pause: at the end if the customer is waiting, or else before each answer. */
function pauses(messages) {
  const lastToSpeak = (end) =>
    messages.slice(0, end).findLast(({ role }) => role === "customer" || role === "agent");
  const isWaiting = (end) => lastToSpeak(end)?.role === "customer";
  const answers = messages.flatMap(({ role }, at) =>
    role === "agent" && isWaiting(at) ? [at] : [],
  );
  return isWaiting(messages.length) || !answers.length ? [messages.length] : answers;
}

function replay(record, [end, ...later]) {
  if (!onPicked({ ...record, messages: record.messages.slice(0, end) }, { isReplay: true })) return;
  $("next-turn").hidden = !later.length;
  $("next-turn").onclick = () => replay(record, later);
}

search.addEventListener("input", () => {
  $("picker-results").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(find, TYPING_MILLISECONDS);
});

$("picker").addEventListener("keydown", (event) => {
  const stops = [search, ...$$("button", $("picker-results"))];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const isChoice = event.key === "Enter" && event.target === search && !event.isComposing;
  if (step || isChoice) event.preventDefault();
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  if (isChoice && !$("picker-results").ariaBusy) stops[1]?.click();
});
