// For a lead: the past conversations behind a suggestion, and blocking it or a phrase of it.

import { latestOnly } from "../client/latest.js";
import { SLOT } from "../client/slots.js";
import { get, patch, post } from "../common/api.js";
import { $, el, fill, onSubmit } from "../common/dom.js";
import { examplesOf } from "../common/messages.js";
import { failure, loading, toast } from "../common/notices.js";
import { withSlotsMarked } from "../common/slots.js";
import { counted } from "../common/words.js";

const latest = latestOnly();
const form = $("block-phrase");
let onBlocked;

export function showSources({ id }, blocked) {
  const body = $("sources-body");
  const path = `templates/${encodeURIComponent(id)}`;
  function loaded(template) {
    form.elements.phrase.value = longestPhrase(template.text);
    fill(
      body,
      el("p.note.wording", { dir: "auto" }, withSlotsMarked(template.text)),
      template.count > 0 && el("h3", `Sent ${counted(template.count, "time")}`),
      examplesOf(template),
    );
  }
  onBlocked = blocked;
  $("block-suggestion").onclick = () =>
    block(patch(path, { state: "blocked" }), "Blocked. It will not be suggested again.");
  form.reset();
  fill($("block-note"));
  fill(body, loading("Looking it up…"));
  $("sources").showModal();
  latest(get(path), loaded, (error) => fill(body, failure(error)));
}

/** Returns the longest run of a sentence that has no slot, since a slot's filling varies. */
function longestPhrase(text) {
  const runs = text.replace(SLOT, "\n").split(/[.!?]+(?:\s|$)|[\n。！？]/);
  const trimmed = runs.map((run) => run.replace(/^[\s,:;]+|[\s,:;]+$/g, ""));
  return trimmed.sort((a, b) => b.length - a.length)[0];
}

async function block(request, done) {
  try {
    await request;
  } catch (error) {
    return fill($("block-note"), failure(error));
  }
  $("sources").close();
  toast(done);
  return onBlocked();
}

onSubmit(form, ({ phrase }) =>
  block(post("rules/blocked-phrases", { phrase }), "Blocked. Nothing with this phrase is offered."),
);
