// A template that began as a past answer: the question and its sources, beside the answer.

import { get } from "../common/api.js";
import { el, fill } from "../common/dom.js";
import { link } from "../common/links.js";
import { examplesOf } from "../common/messages.js";
import { note } from "../common/notices.js";
import { withSlotsMarked } from "../common/slots.js";
import { calendarDay, counted, number } from "../common/words.js";

const UNAPPROVED =
  "A proposal may rest on one ticket, and is not suggested until you approve it. Check that it is right, and says nothing about that customer.";
let articles;

/** Read the articles' titles again when they are next needed. */
export function forgetArticles() {
  articles = undefined;
}

export const timesAsked = ({ asked, asked_lately }) =>
  `Asked ${counted(asked, "time")}, ${number(asked_lately)} lately`;

/** `answer` is the template's wording, with any note of a macro that covers it. */
export function withProblem({ state, text, problem }, answer) {
  const { sources, wordings, article, disagreements } = problem;
  const asked = el(
    "section",
    { ariaLabel: "Question and sources" },
    el("h3", "Question"),
    el("p.wording", { dir: "auto" }, problem.question),
    el("p.aside", timesAsked(problem)),
    wordings.length > 0 && [
      el("h3", "Also asked as"),
      el(
        "ul.wordings",
        wordings.map((wording) => el("li", { dir: "auto" }, wording)),
      ),
    ],
    sources.length > 0 && el("h3", counted(sources.length, "source ticket")),
    sources.map((id) => ticket(id, text)),
  );
  const answered = el(
    "section",
    { ariaLabel: "Answer" },
    el("h3", "Answer"),
    // An answer can be long, so what bears on approving it goes first.
    disagreements.length > 0 && note("warning", "Some past answers disagree. They follow below."),
    article && covering(article),
    answer,
    disagreements.length > 0 && el("h3", "Past answers that disagree"),
    disagreements.map(disagreement),
  );
  return [state === "proposed" && note("warning", UNAPPROVED), el("div.problem", asked, answered)];
}

function ticket(id, text) {
  const stored = el("div");
  const ontoggle = () => stored.firstChild ?? fill(stored, examplesOf({ examples: [id], text }));
  return el("details.ticket", { ontoggle }, el("summary", `Ticket ${id}`), stored);
}

function disagreement({ text, conversation, date }) {
  return el(
    "div.disagreement",
    el("strong", date ? calendarDay(date) : "Undated"),
    el("p.wording", { dir: "auto" }, withSlotsMarked(text)),
    ticket(conversation, text),
  );
}

function covering(id) {
  const name = el("bdi", id);
  articles ??= get("articles");
  articles.then((answer) => {
    const article = answer.articles.find((article) => article.id === id);
    fill(name, article ? link(article.url, article.title) : `${id} (since removed)`);
  }, forgetArticles);
  return note("plain", el("strong", "Covered by an article: ", name));
}
