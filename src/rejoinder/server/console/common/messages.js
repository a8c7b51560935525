// Showing messages, and the past conversations in which a reply was sent.

import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { failure, loading } from "./notices.js";
import { day, likeness, shortened } from "./words.js";

const EXCERPT_LENGTH = 400;
const MESSAGE_LENGTH = 5000;

export const ROLE_NAMES = {
  customer: "Customer",
  agent: "Agent",
  note: "Note",
  bot: "Bot",
  system: "System",
};

export function bubble({ role, text, author }, controls, most = MESSAGE_LENGTH) {
  const byline = el(
    "div.byline",
    controls ?? el("strong", ROLE_NAMES[role]),
    author && el("bdi", author),
  );
  return el(
    `li.message.is-${role}`,
    byline,
    el("p.wording", { dir: "auto" }, shortened(text, most)),
  );
}

/** Returns a template's example conversations, which fill in as they arrive. */
export function examplesOf({ examples, text }) {
  if (!examples.length) return el("p.aside", "No imported conversation holds this reply yet.");
  return examples.map((id) => {
    const box = el("div.example", loading("Loading the conversation…"));
    get(`conversations/${encodeURIComponent(id)}`).then(
      (conversation) => fill(box, example(conversation, text)),
      (error) => fill(box, failure(error)),
    );
    return box;
  });
}

function example({ id, subject, messages }, text) {
  const reply = closestReply(messages, text);
  const question = messages
    .slice(0, messages.indexOf(reply))
    .findLast(({ role }) => role === "customer");
  const excerpt = [question, reply]
    .filter(Boolean)
    .map((message) => bubble(message, null, EXCERPT_LENGTH));
  const thread = el("ol.thread", excerpt);
  const toggle = el("button.quiet.small", { ariaExpanded: "false" }, "Whole conversation");
  toggle.onclick = () => {
    const isWhole = toggle.ariaExpanded === "false";
    toggle.ariaExpanded = isWhole;
    toggle.textContent = isWhole ? "Less" : "Whole conversation";
    fill(thread, isWhole ? messages.map((message) => bubble(message)) : excerpt);
  };
  const caption = [subject ?? id, reply?.time && day(reply.time)].filter(Boolean).join(" · ");
  return [el("div.heading", el("p.aside", caption), toggle), thread];
}

function closestReply(messages, text) {
  const likenessOf = likeness(text);
  const scored = messages
    .filter(({ role }) => role === "agent")
    .map((message) => ({ message, score: likenessOf(message.text.slice(0, MESSAGE_LENGTH)) }));
  return scored.sort((a, b) => b.score - a.score)[0]?.message;
}
