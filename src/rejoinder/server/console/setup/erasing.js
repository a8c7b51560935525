// Erasing a customer, a conversation or everything before a date, and lifting an erasure.

import { get, post, remove } from "../common/api.js";
import { $, el, fieldsOf, fill, onSubmit } from "../common/dom.js";
import { announceErasure } from "../common/erasures.js";
import { failure, loading, note, toast, withCode } from "../common/notices.js";
import { counted, day, number } from "../common/words.js";
import * as answering from "../reply/conversation.js";

const MAX_LISTED = 200;
const say = (...content) => fill($("erase-note"), ...content);

export const events = new EventTarget();

async function preview(target) {
  say(loading("Looking"));
  try {
    const found = await post("forget", { ...target, dry_run: true });
    if (!found.erased && !found.feedback.length && !found.votes)
      return say(note("plain", "Nothing is that old."));
    say(
      note(
        "warning",
        el("p", el("strong", "This would go for good. Later imports will not bring it back.")),
        listing(counted(found.conversations.length, "conversation"), found.conversations),
        listing(counted(found.feedback.length, "feedback record"), found.feedback),
        listing(counted(found.templates.length, "template"), found.templates),
        found.votes > 0 && el("p", `${counted(found.votes, "vote")} on past answers.`),
        named("Retrained without them", found.rankers),
        named("Removed", removed(found)),
        found.report && el("p", "The saved report is deleted."),
        el("button.danger", { onclick: () => erase(target) }, "Erase"),
        el("button", { onclick: () => say() }, "Cancel"),
      ),
      doubtful(found),
    );
  } catch (error) {
    const { problem, choices } = error.answer ?? {};
    say(choices ? choosing(problem, choices) : failure(error));
  }
}

async function erase(target) {
  say(loading("Erasing and retraining. This takes about as long as training."));
  try {
    const done = await post("forget", target);
    say(
      note("good", `${counted(done.erased, "conversation")} erased.`),
      removed(done).length > 0 && note("warning", named("Removed; train anew", removed(done))),
      [...done.notices, done.caveat].map((text) => text && note("warning", withCode(text))),
      doubtful(done),
    );
    $("erase").reset();
    if (done.conversations.some(({ id }) => id === answering.request().id)) answering.open();
    announceErasure([...done.conversations, ...done.feedback].map(({ id }) => id));
    events.dispatchEvent(new Event("erased"));
    showErasures();
  } catch (error) {
    say(failure(error, () => erase(target)));
  }
}

const named = (label, names) => names.length > 0 && el("p", `${label}: ${names.join(", ")}.`);
const removed = ({ generators, summarizer }) =>
  summarizer ? [...generators, "the summariser"] : generators;

function listing(heading, items) {
  const rows = items.slice(0, MAX_LISTED).map(({ id, description }) => `${id}: ${description}`);
  if (items.length > MAX_LISTED) rows.push(`and ${number(items.length - MAX_LISTED)} more`);
  const list = el("ul", { tabIndex: 0, ariaLabel: heading });
  fill(list, rows.map((row) => el("li", row)));
  return items.length > 0 && [el("p", heading), list];
}

function doubtful({ doubtful: items }) {
  const heading = "These may be someone else’s, so they stay. Erase any that is theirs by its id.";
  return items.length > 0 && note("plain", listing(heading, items));
}

function choosing(problem, choices) {
  const button = (choice) =>
    el(
      "button",
      { onclick: () => preview(choice) },
      choice.customer ?? `Conversation ${choice.conversation}`,
    );
  return note("warning", el("p", `${problem}. Choose:`), choices.slice(0, MAX_LISTED).map(button));
}

async function showErasures() {
  const query = fieldsOf($("find-erasure"));
  try {
    const { erasures } = await get("erasures", query);
    const none = query.matching ? "No erasure matches." : "Nothing is being kept out.";
    fill($("erasures"), erasures.map(row));
    fill($("erasures-note"), !erasures.length && el("p.aside", none));
  } catch (error) {
    fill($("erasures-note"), failure(error, showErasures));
  }
}

function row({ id, time, kind, conversations, before }) {
  const what = {
    customer: "A customer",
    conversation: "Conversations",
    before: `All that ended before ${before?.slice(0, 10)}`,
  }[kind];
  const facts = [
    time ? `Erased ${day(time)}` : "Date unknown",
    conversations !== null && counted(conversations, "conversation"),
  ];
  const lift = async () => {
    if (!confirm("Lift this erasure? What it keeps out can then be imported again.")) return;
    await remove(`erasures/${id}`);
    toast("Lifted. Import or pull again to bring its conversations back.");
    $("find-erasure").elements.matching.focus();
    await showErasures();
  };
  return el(
    "li",
    el("div", el("p", what), el("p.aside", facts.filter(Boolean).join(", "))),
    el("button.quiet", { ariaLabel: `Lift erasure ${id}`, onclick: lift }, "Lift"),
  );
}

onSubmit($("erase"), ({ kind, value }) => preview({ [kind]: value }));
$("erase").addEventListener("input", () => say()); // An edit makes the preview stale.
onSubmit($("find-erasure"), showErasures);
$("kept-out").addEventListener("toggle", showErasures);
