// Erasing a customer, a conversation or everything before a date, and lifting an erasure.

import { latestOnly } from "../client/latest.js";
import { get, post, remove } from "../common/api.js";
import { $, el, fieldsOf, fill, onSubmit } from "../common/dom.js";
import { announceErasure } from "../common/erasures.js";
import { failure, loading, note, toast, withCode } from "../common/notices.js";
import { counted, day, number, shortened } from "../common/words.js";

const MAX_LISTED = 200;
const MAX_MENTIONS = 10;
const DESCRIPTION_LENGTH = 70;
const latest = latestOnly();
const say = (...content) => fill($("erase-note"), ...content);

export const events = new EventTarget();

function preview(target) {
  const waiting = el("div", loading("Checking every conversation, template and model…"));
  say(waiting);
  showMentions(target.customer ?? target.conversation, waiting);
  const failed = (error) =>
    say(error.code === "ambiguous_customer" ? choosing(error.answer) : failure(error));
  const asked = post("forget", { ...target, dry_run: true });
  latest(asked, (found) => say(previewOf(found, target), doubtful(found)), failed);
}

/** The preview reads the whole history. A search shows much sooner whether the name is right. */
async function showMentions(search, box) {
  if (!search) return;
  const none = () => ({ conversations: [] }); // The preview reports any fault.
  const { conversations } = await get("conversations", { search, limit: MAX_MENTIONS }).catch(none);
  const items = conversations.map(({ id, subject, messages }) => ({
    id,
    description: shortened(subject ?? messages[0]?.text ?? "", DESCRIPTION_LENGTH),
  }));
  if (items.length)
    box.append(note("plain", listing("Meanwhile, the latest that mention it:", items)));
}

function previewOf(found, target) {
  if (!found.erased && !found.feedback.length && !found.votes)
    return note("plain", target.before ? "Nothing is that old." : "Nothing is theirs alone.");
  return note(
    "warning",
    el("p", el("strong", "This would go for good. Later imports will not bring it back.")),
    listing(counted(found.conversations.length, "conversation"), found.conversations),
    listing(counted(found.feedback.length, "feedback record"), found.feedback, false),
    listing(counted(found.templates.length, "template"), found.templates, false),
    found.votes > 0 && el("p", `${counted(found.votes, "vote")} on past answers.`),
    found.rankers.length > 0 && el("p", "Suggestions are trained again without them."),
    named("Removed", removed(found)),
    found.report && el("p", "The saved report is deleted."),
    el("button.danger", { onclick: () => erase(target, found) }, "Erase"),
    el("button", { onclick: () => say() }, "Cancel"),
  );
}

async function erase(target, found) {
  say(loading("Erasing and retraining. This takes about as long as training."));
  try {
    const done = await post("forget", target);
    say(
      note("good", `${counted(done.erased, "conversation")} erased.`),
      removed(done).length > 0 && note("warning", named("Removed; train anew", removed(done))),
      [...done.notices, done.caveat].map((text) => text && note("warning", withCode(text))),
      doubtful(done),
    );
    $("erase").elements.value.value = "";
  } catch (error) {
    say(failure(error, () => erase(target, found)));
  }
  // The erasure may have happened even if its answer was lost.
  announceErasure([...found.conversations, ...found.feedback].map(({ id }) => id));
  events.dispatchEvent(new Event("erased"));
  showErasures();
}

const named = (label, names) => names.length > 0 && el("p", `${label}: ${names.join(", ")}.`);
const removed = ({ generators, summarizer }) =>
  summarizer ? [...generators, "the summariser"] : generators;

function listing(heading, items, showsIds = true) {
  const rows = items
    .slice(0, MAX_LISTED)
    .map(({ id, description }) => (showsIds ? `${id}: ${description}` : description));
  if (items.length > MAX_LISTED) rows.push(`and ${number(items.length - MAX_LISTED)} more`);
  const list = el("ul", { tabIndex: 0, ariaLabel: heading });
  fill(list, rows.map((row) => el("li", row)));
  return items.length > 0 && [el("p", heading), list];
}

function doubtful({ doubtful: items }) {
  const heading = "These may be someone else’s, so they stay. Erase any that is theirs by its id.";
  return items.length > 0 && note("plain", listing(heading, items));
}

function choosing({ problem, choices }) {
  const button = (choice) =>
    el(
      "button",
      { onclick: () => preview(choice) },
      choice.customer ?? `Conversation ${choice.conversation}`,
    );
  return note("warning", el("p", `${problem}. Choose:`), choices.slice(0, MAX_LISTED).map(button));
}

function showField() {
  const { kind, value } = $("erase").elements;
  value.type = kind.value === "before" ? "date" : "text";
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
$("erase").addEventListener("input", () => {
  showField();
  latest(); // An edit makes the preview stale, also one that has yet to come.
  say();
});
onSubmit($("find-erasure"), showErasures);
$("kept-out").addEventListener("toggle", showErasures);
