// The help centre: uploading it, and removing an article.

import { get, post, remove } from "../common/api.js";
import { $, el, fill, onSubmit } from "../common/dom.js";
import { link } from "../common/links.js";
import { caveats, failure, loading, note, outcome } from "../common/notices.js";
import { number } from "../common/words.js";

const form = $("new-articles");
const say = (...content) => fill($("articles-note"), content);

export const events = new EventTarget();

export async function showArticles() {
  const { articles } = await get("articles");
  articles.sort((a, b) => a.title.localeCompare(b.title));
  fill($("articles"), articles.map(row));
  $("article-list").hidden = !articles.length;
}

function row({ id, title, url, internal }) {
  const onclick = () =>
    confirm(`Remove “${title}”? It returns if it is in a later import.`) &&
    change(remove(`articles/${encodeURIComponent(id)}`), () => {
      say(note("good", `Removed “${title}”.`));
      $("article-list").querySelector("summary").focus();
    });
  return el(
    "li",
    el("p", { dir: "auto" }, link(url, title)),
    internal && el("span.badge.is-blocked", "Internal"),
    el("button.quiet.small", { ariaLabel: `Remove ${title}`, onclick }, "Remove"),
  );
}

async function change(request, done) {
  try {
    done(await request);
    events.dispatchEvent(new Event("changed"));
  } catch (error) {
    say(failure(error));
  }
}

onSubmit(form, ({ file, base_url }) => {
  say(loading(`Importing ${file.name}…`));
  return change(post("articles/import", file, { name: file.name, base_url }), (summary) => {
    const withdrawn = summary.withdrawn > 0 && ` Withdrawn: ${number(summary.withdrawn)}.`;
    say(note("good", `Imported ${outcome(summary, "article")}`, withdrawn), caveats(summary));
    form.reset();
  });
});

// Dropped anywhere else on the page, a file is taken for conversations.
for (const type of ["dragover", "drop"]) {
  $("articles-step").addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    if (type === "drop") form.elements.file.files = event.dataTransfer.files;
  });
}
