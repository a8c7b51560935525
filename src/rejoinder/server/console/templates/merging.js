// The dialog in which other templates are merged into one.

import { $, el, fill, onSubmit } from "../common/dom.js";
import { isCommandEnter } from "../common/keys.js";
import { failure } from "../common/notices.js";
import { folded, likeness, listed, shortened } from "../common/words.js";
import { stateBadge } from "./detail.js";
import * as library from "./library.js";

const SHOWN = 20;
const TEXT_LENGTH = 200;
const form = $("merge-form");
const search = $("merge-search");
const chosen = new Set();
let kept, others, onDone;

/** Choose what to merge into `template`. `done` gets the result, and how many went into it. */
export function openMerging(template, done) {
  onDone = done;
  search.value = "";
  fill($("merge-note"));
  show(template, []);
  $("merging").showModal();
}

function show(template, ticked) {
  kept = template;
  const likenessOf = likeness(`${kept.title} ${kept.text}`);
  others = library.templates
    .filter(({ id }) => id !== kept.id)
    .map((other) => ({ other, score: likenessOf(`${other.title} ${other.text}`) }))
    .sort((a, b) => b.score - a.score)
    .map(({ other }) => other);
  chosen.clear();
  for (const other of ticked) chosen.add(other);
  $("merge-kept").textContent = kept.title;
  render();
}

/** What is ticked stays in sight through any search, since it would be merged. */
function render() {
  const words = listed(folded(search.value), /\s/);
  const found = others.filter((other) => !chosen.has(other) && library.matches(other, words));
  fill(
    $("merge-choices"),
    [...chosen, ...found.slice(0, SHOWN)].map(row),
    !found.length && el("li.aside", "No other template matches."),
  );
  $("confirm-merge").disabled = !chosen.size;
}

function row(template) {
  const { title, text } = template;
  const onchange = ({ target }) => {
    chosen[target.checked ? "add" : "delete"](template);
    $("confirm-merge").disabled = !chosen.size;
  };
  return el(
    "li",
    el(
      "label.choice",
      el("input", { type: "checkbox", checked: chosen.has(template), onchange }),
      el(
        "span",
        !text.startsWith(title) && el("strong", { dir: "auto" }, title),
        el("span.row-text", { dir: "auto" }, shortened(text, TEXT_LENGTH)),
      ),
    ),
    stateBadge(template),
  );
}

onSubmit(form, async () => {
  try {
    const merged = await library.merge(kept, [...chosen]);
    $("merging").close();
    onDone(merged, chosen.size);
  } catch (error) {
    fill($("merge-note"), failure(error));
    if (error.code === "conflict") await showTheirs();
  }
});

/** Show the templates as they are now. One that someone else has changed must be ticked again. */
async function showTheirs() {
  await library.catchUp();
  const isUnchanged = (template) => library.find(template.id) === template;
  if (isUnchanged(kept)) show(kept, [...chosen].filter(isUnchanged));
  else $("merging").close(); // The page shows what became of it.
}

search.oninput = render;
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.matches("button")) return;
  event.preventDefault(); // Enter after a search must not merge.
  if (isCommandEnter(event) && chosen.size) form.requestSubmit();
});
