// One template in full: its wording, its figures and its examples.

import { latestOnly } from "../client/latest.js";
import { $, el, fill } from "../common/dom.js";
import { examplesOf } from "../common/messages.js";
import { failure, note } from "../common/notices.js";
import { withSlotsMarked } from "../common/slots.js";
import { counted, day, number } from "../common/words.js";
import { find, typingSaved } from "./library.js";
import { withProblem } from "./problem.js";
import { whySilent } from "./silence.js";

// Wait before fetching anything, so that moving quickly down the list fetches nothing.
const SETTLE_MILLISECONDS = 120;
const STATE_NAMES = {
  proposed: "Proposed",
  unreviewed: "To review",
  approved: "Approved",
  blocked: "Blocked",
  rejected: "Rejected",
};
const ORIGINS = {
  mined: "Mined",
  added: "Added by hand",
  imported: "Imported macro",
  answer: "From a past answer",
};
const silence = el("div", { id: "why-silent" });
const latest = latestOnly();
let shown, timer;

export const stateBadge = ({ state }) => el(`span.badge.is-${state}`, STATE_NAMES[state]);

/** The state in which a template waits for a decision. */
export const waiting = ({ origin }) => (origin === "answer" ? "proposed" : "unreviewed");

export const lastChange = ({ changed, changed_by }) =>
  changed ? `Changed ${changed_by ? `by ${changed_by} ` : ""}on ${day(changed)}` : "Changed";

/** Have the next template shown afresh, even if it is the same. */
export function forgetDetail() {
  shown = undefined;
}

/** Show a template. If it is on show already, the lead keeps their place in it. */
export function showDetail(template) {
  const { version: _, ...fields } = template;
  if (shown !== (shown = JSON.stringify(fields))) render(template);
  clearTimeout(timer);
  latest(null);
  timer = setTimeout(() => settle(template), SETTLE_MILLISECONDS);
}

function settle(template) {
  const box = $("template-examples");
  if (box && !box.firstChild) fill(box, examplesOf(template));
  const failed = (error) => fill(silence, failure(error, () => settle(template)));
  latest(whySilent(template), (reasons) => fill(silence, reasons), failed);
}

function render(template) {
  const { title, text, state, problem, changed } = template;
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
  fill(
    $("template"),
    el("div.heading", el("h2", { dir: "auto" }, title), stateBadge(template)),
    fill(silence),
    problem ? withProblem(template, [covered, wording]) : [wording, covered],
    isReply && figures(template),
    el(
      "div.badges",
      labels(template).map((label) => el("span.badge", label)),
    ),
    changed && el("p.aside.spaced", lastChange(template)),
    formerWordings(template),
    isReply && examples(template),
  ).scrollTop = 0;
  $("approve").ariaDisabled = state === "approved" || null;
  $("block").ariaDisabled = state === "blocked" || null;
  $("reject").ariaDisabled = state === "rejected" || null;
  $("reject").hidden = isReply;
  $("reset").hidden = state === waiting(template);
}

function figures(template) {
  return el(
    "dl.figures",
    figure("Times sent", template.count),
    template.agents > 0 && figure("Agents", template.agents), // A history may have no names.
    figure("Characters saved", typingSaved(template)),
  );
}

function examples(template) {
  const { length } = template.examples;
  const heading = el("h3.divided", length ? counted(length, "example") : "Examples");
  return [heading, el("div", { id: "template-examples" })];
}

function formerWordings({ former }) {
  const items = former.map((text) => el("li.wording", { dir: "auto" }, text));
  const summary = el("summary", counted(former.length, "former wording"));
  return former.length > 0 && el("details.spaced", summary, el("ul.wordings", items));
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
