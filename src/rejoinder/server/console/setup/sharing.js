// Whether agents see past answers, and from which inboxes.

import { $, el, fill, onSubmit } from "../common/dom.js";
import { failure, note } from "../common/notices.js";
import { ruleList } from "./rules.js";

const ALL = "*";
const form = $("sharing");
const rule = ruleList("open_inboxes", meaning);

/** `known` has the conversations' inboxes, and `open` those that agents see. "" is no inbox. */
export function showSharing(known, open) {
  rule.saw(open);
  const chosen = open.filter((name) => name !== ALL);
  // The server ignores case in an inbox's name.
  const names = new Map([...known, ...chosen].map((name) => [name.toLowerCase(), name]));
  const choice = (name) =>
    el(
      "label.choice",
      el("input", { type: "checkbox", name: "inbox", value: name, checked: chosen.includes(name) }),
      name || "Tickets without an inbox",
    );
  fill($("inboxes"), [...names.values()].map(choice));
  $("some-inboxes").hidden = !known.some(Boolean) && !chosen.length;
  form.elements.share.value = open.includes(ALL) ? "all" : chosen.length ? "some" : "none";
}

function meaning(open) {
  if (!open.length) return "Only leads see past answers.";
  if (open.includes(ALL)) return "Agents see past answers from all inboxes.";
  const names = open.map((name) => name || "tickets without an inbox");
  return `Agents see past answers from these inboxes: ${names.join(", ")}.`;
}

onSubmit(form, async ({ share }) => {
  const wanted = { none: [], all: [ALL], some: new FormData(form).getAll("inbox") }[share];
  try {
    fill($("sharing-note"), note("good", `Saved. ${meaning(await rule.save(wanted))}`));
  } catch (error) {
    fill($("sharing-note"), failure(error));
  }
});
form.onchange = () => fill($("sharing-note"));
