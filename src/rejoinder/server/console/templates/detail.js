// One template in full: its wording, its figures and its examples.

import { $, el, fill } from "../common/dom.js";
import { examplesOf } from "../common/messages.js";
import { note } from "../common/notices.js";
import { withSlotsMarked } from "../common/slots.js";
import { counted, day, number } from "../common/words.js";
import { find, typingSaved } from "./library.js";

// Wait before fetching examples, so that moving quickly down the list fetches none.
const SETTLE_MILLISECONDS = 120;
const STATE_NAMES = { unreviewed: "To review", approved: "Approved", blocked: "Blocked" };
let timer;

export const stateBadge = ({ state }) => el(`span.badge.is-${state}`, STATE_NAMES[state]);

export function showDetail(template) {
  const { title, text, count, agents, state, changed, changed_by } = template;
  const macro = find(template.covered_by);
  const examples = el("div");
  fill(
    $("template"),
    el("div.heading", el("h2", { dir: "auto" }, title), stateBadge(template)),
    el("p.template-text.wording", { dir: "auto" }, withSlotsMarked(text)),
    macro &&
      note(
        "plain",
        el("strong", "Covered by a macro: ", macro.title),
        el("p.wording", { dir: "auto" }, macro.text),
      ),
    el(
      "dl.figures",
      figure("Times sent", count),
      figure("Agents", agents),
      figure("Characters saved", typingSaved(template)),
    ),
    el(
      "div.badges",
      labels(template).map((label) => el("span.badge", label)),
    ),
    changed &&
      el("p.aside.spaced", `Changed ${changed_by ? `by ${changed_by} ` : ""}on ${day(changed)}`),
    el(
      "h3.divided",
      template.examples.length ? counted(template.examples.length, "example") : "Examples",
    ),
    examples,
  );
  $("approve").ariaDisabled = state === "approved" || null;
  $("block").ariaDisabled = state === "blocked" || null;
  $("reset").hidden = state === "unreviewed";
  clearTimeout(timer);
  timer = setTimeout(() => fill(examples, examplesOf(template)), SETTLE_MILLISECONDS);
}

const figure = (name, value) => el("div", el("dt.aside", name), el("dd", number(value)));

function labels({ slots, tags, inboxes, teams, languages, origin, is_paragraph, last_used }) {
  const lists = { Slots: slots, Tags: tags, Inboxes: inboxes, Teams: teams, Languages: languages };
  return [
    { mined: "Mined", added: "Added by hand", imported: "Imported macro" }[origin],
    is_paragraph && "Part of longer replies",
    last_used && `Last sent ${day(last_used)}`,
    ...Object.entries(lists).map(
      ([name, items]) => items.length > 0 && `${name}: ${items.join(", ")}`,
    ),
  ].filter(Boolean);
}
