// What the review queue shows: its progress, its rows, and what stands in for them.

import { el } from "../common/dom.js";
import { blank } from "../common/notices.js";
import { counted, number, percent, shortened } from "../common/words.js";
import { stateBadge, waiting } from "./detail.js";
import * as library from "./library.js";
import { timesAsked } from "./problem.js";

export function progress() {
  const all = library.templates;
  if (!all.length) return "The replies that your team sends again and again.";
  const reviewed = all.filter((template) => template.state !== waiting(template));
  const saved = (templates) =>
    templates.reduce((sum, template) => sum + library.typingSaved(template), 0);
  const share = saved(reviewed)
    ? `, covering ${percent(saved(reviewed) / saved(all))} of the typing`
    : "";
  return `${number(reviewed.length)} of ${number(all.length)} reviewed${share}.`;
}

export function emptiness(state, isSearched) {
  if (!library.templates.length) {
    const mine = el("button.primary", "Mine templates");
    mine.dataset.starts = "mine";
    return blank(
      "No templates yet",
      "Mine them from your conversations, import your help desk’s macros, or add your own.",
      mine,
    );
  }
  if (isSearched) return blank("No template matches", "Try other words, or look under All.");
  if (state === "proposed")
    return blank(
      "No proposals",
      "Mining proposes a whole answer to each question that customers ask again and again.",
    );
  if (state === "unreviewed")
    return blank(
      "All reviewed",
      "Mine again after your next import, and new templates will be waiting here.",
    );
  return blank(`Nothing is ${state} yet`, "Go through those under To review.");
}

/** `state` is the one that the queue is filtered by, if any. */
export function row(template, state, onclick) {
  const { id, text, title, count, covered_by } = template;
  const problem = template.origin === "answer" ? template.problem : null;
  return el(
    "li",
    { id: `template-${id}`, role: "option", ariaSelected: "false", onclick },
    el("p.row-text", { dir: "auto" }, shortened(problem ? title : text, 240)),
    el(
      "p.row-facts",
      el("span", problem ? timesAsked(problem) : `Sent ${counted(count, "time")}`),
      covered_by && el("span.badge", "Covered by a macro"),
      !covered_by && problem?.article && el("span.badge", "Has an article"),
      problem?.disagreements.length > 0 && el("span.badge.is-check", "Answers disagree"),
      state !== template.state && stateBadge(template),
    ),
  );
}
