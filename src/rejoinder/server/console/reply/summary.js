// The hand-over summary, in a dialog, so that the conversation cannot change under it.

import { latestOnly, post } from "../common/api.js";
import { copyText } from "../common/clipboard.js";
import { $, el, fill } from "../common/dom.js";
import { failure, loading, note, withCode } from "../common/notices.js";
import { me } from "../common/session.js";

const EXTRACTED = "These sentences were picked from the conversation.";
const GENERATED = "A model wrote this, and it can be wrong. Check it against the conversation.";
const latest = latestOnly();
let shown = "";

export function showSummary(request) {
  say(loading("Summarising…"));
  $("summary").showModal();
  latest(post("summarize", request), present, (error) =>
    say(failure(error, () => showSummary(request))),
  );
}

function present({ summary, method, notice }) {
  if (!summary) return say(note("plain", notice ?? "There is nothing to summarise."));
  const isExtracted = method === "extractive";
  const badge = isExtracted
    ? el("span.badge", "Extracted")
    : el("span.badge.is-generated", "Generated");
  // An extract's notice says how to get a summariser, which only a lead can do.
  const about = isExtracted ? (me.role === "lead" && notice) || EXTRACTED : notice || GENERATED;
  const text = el("p.note.wording", { dir: "auto" }, summary);
  say([el("p.aside", badge, " ", withCode(about)), text], summary);
}

function say(content, summary = "") {
  shown = summary;
  fill($("summary-body"), content);
  fill($("summary-copied"));
  $("copy-summary").ariaDisabled = summary ? null : "true";
}

$("copy-summary").onclick = async () => {
  if (!shown) return;
  const refused = "The browser refused to copy. Select the summary and copy it yourself.";
  fill($("summary-copied"), (await copyText(shown)) ? "Copied." : refused);
};
