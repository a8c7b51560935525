// The next step for each of the report's problems: approving an answer, or writing an article.

import { post } from "../common/api.js";
import { $, $$, el, fieldsOf, fill, onSubmit } from "../common/dom.js";
import { onErased } from "../common/erasures.js";
import { examplesOf } from "../common/messages.js";
import { failure, toast } from "../common/notices.js";

const form = $("article-form");
const unsaved = new Map(); // each article's fields by its id, so that closing loses nothing
let articleId, saved;

const templateAddress = (id) => `#templates/${encodeURIComponent(id)}`;

export const onArticleSaved = (action) => (saved = action);

/** Turn the steps that the report states into buttons. */
export function offerSteps(report) {
  for (const name of $$("[data-template] bdi", report)) {
    const href = templateAddress(name.parentElement.dataset.template);
    fill(name, el("a", { href }, name.textContent));
  }
  for (const step of $$(".next-step", report)) {
    const { proposal, article } = step.dataset;
    const problem = step.closest("li");
    const answer = problem.querySelector("[data-answer]")?.dataset.answer;
    const button = (label, onclick) => el("button", { onclick }, label);
    fill(
      step,
      proposal && el("a.button", { href: templateAddress(proposal) }, "Review and approve"),
      article && button("Write the article", () => write(article, problem)),
      !proposal && answer && button("Make a template", () => propose(answer, step)),
    );
    if (step.closest("#rising, #next")) step.firstChild.classList.add("primary");
  }
}

async function propose(answer, step) {
  try {
    location.hash = templateAddress((await post("templates/from-answer", { answer })).id);
  } catch (error) {
    step.querySelector(".note")?.remove();
    step.append(failure(error));
  }
}

function write(id, problem) {
  const title = problem.querySelector("h3").textContent;
  const answers = $$("[data-answer]", problem).map((quote) => quote.textContent);
  const examples = $$(".ids code", problem).map((code) => code.textContent);
  articleId = id;
  for (const [name, value] of Object.entries(unsaved.get(id) ?? { title, text: "", url: "" }))
    form.elements[name].value = value;
  fill($("article-note"));
  fill(
    $("article-sources"),
    answers.length > 0 && el("h3", "Past answers to write from"),
    el("div.report", answers.map(source)),
    el("h3", "Typical tickets"),
    examplesOf({ examples, text: answers[0] ?? title }),
  );
  $("article-writer").showModal();
}

function source(answer) {
  const onclick = () => {
    const { text } = form.elements;
    text.value = [text.value.trimEnd(), answer].filter(Boolean).join("\n\n");
    text.dispatchEvent(new Event("input", { bubbles: true }));
    text.focus();
  };
  const add = el("button.quiet.small", { onclick }, "Add to the text");
  return el("div", el("blockquote", { dir: "auto" }, answer), add);
}

form.addEventListener("input", () => unsaved.set(articleId, fieldsOf(form)));

onSubmit(form, async ({ title, text, url }) => {
  const id = articleId;
  try {
    await post("articles", { id, title, text, url: url || null });
  } catch (error) {
    return fill($("article-note"), failure(error));
  }
  unsaved.delete(id);
  $("article-writer").close();
  toast("Saved. Agents can find the article now.");
  await saved();
});

onErased(() => fill($("article-sources")));
