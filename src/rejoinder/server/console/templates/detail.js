// One template in full: its wording, its figures and its examples.

import { $, el, fill } from "../common/dom.js";
import { examplesOf } from "../common/messages.js";
import { note } from "../common/notices.js";
import { withSlotsMarked } from "../common/slots.js";
import { counted, day, number } from "../common/words.js";
import { find, typingSaved } from "./library.js";
import { withProblem } from "./problem.js";

// Wait before fetching examples, so that moving quickly down the list fetches none.
const SETTLE_MILLISECONDS = 120;
const STATE_NAMES = {
  proposed: "Proposed",
  unreviewed: "To review",
  approved: "Approved",
  blocked: "Blocked",
};
const ORIGINS = {
  mined: "Mined",
  added: "Added by hand",
  imported: "Imported macro",
  answer: "From a past answer",
};
let timer;

export const stateBadge = ({ state }) => el(`span.badge.is-${state}`, STATE_NAMES[state]);

/** The state in which a template waits for a decision. */
export const waiting = ({ origin }) => (origin === "answer" ? "proposed" : "unreviewed");

export function showDetail(template) {
  const { title, text, state, problem, changed, changed_by } = template;
  const isReply = template.origin !== "answer";
  const macro = find(template.covered_by);
  const wording = el("p.template-text.wording", { dir: "auto" }, withSlotsMarked(text));
  const covered =
    macro &&
    note(
      "plain",
      el("strong", "Covered by a macro: ", macro.title),
      el("p.wording", { dir: "auto" }, macro.text),
    );
  clearTimeout(timer);
  fill(
    $("template"),
    el("div.heading", el("h2", { dir: "auto" }, title), stateBadge(template)),
    problem ? withProblem(template, [covered, wording]) : [wording, covered],
    isReply && figures(template),
    el(
      "div.badges",
      labels(template).map((label) => el("span.badge", label)),
    ),
    changed &&
      el("p.aside.spaced", `Changed ${changed_by ? `by ${changed_by} ` : ""}on ${day(changed)}`),
    isReply && examples(template),
  ).scrollTop = 0;
  $("approve").ariaDisabled = state === "approved" || null;
  $("block").ariaDisabled = state === "blocked" || null;
  $("reset").hidden = state === waiting(template);
}

function figures(template) {
  return el(
    "dl.figures",
    figure("Times sent", template.count),
    figure("Agents", template.agents),
    figure("Characters saved", typingSaved(template)),
  );
}

function examples(template) {
  const { length } = template.examples;
  const box = el("div");
  timer = setTimeout(() => fill(box, examplesOf(template)), SETTLE_MILLISECONDS);
  return [el("h3.divided", length ? counted(length, "example") : "Examples"), box];
}

const figure = (name, value) => el("div", el("dt.aside", name), el("dd", number(value)));

function labels({ slots, tags, inboxes, teams, languages, origin, is_paragraph, last_used }) {
  const lists = { Slots: slots, Tags: tags, Inboxes: inboxes, Teams: teams, Languages: languages };
  return [
    ORIGINS[origin],
    is_paragraph && "Part of longer replies",
    last_used && `Last sent ${day(last_used)}`,
    ...Object.entries(lists).map(
      ([name, items]) => items.length > 0 && `${name}: ${items.join(", ")}`,
    ),
  ].filter(Boolean);
}
