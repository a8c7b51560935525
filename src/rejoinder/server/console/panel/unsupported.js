// Sentences that no source supports: their marks, and the warning while one is in the reply.

import { findWording } from "../client/slots.js";
import { el, fill } from "../common/dom.js";
import { note } from "../common/notices.js";

const SENTENCE_END = /(?<=[.!?…؟])\s+|(?<=[。！？])|\n/;

/** Returns `text` with these sentences marked. `show` renders each part. */
export function withUnsupportedMarked(text, sentences, show = String) {
  const sentence = sentences.find((each) => each && text.includes(each));
  if (!sentence) return show(text);
  const mark = () => el("span.unsupported", show(sentence));
  return text
    .split(sentence)
    .map((part, at) => [at > 0 && mark(), withUnsupportedMarked(part, sentences, show)]);
}

/** `text()` gives the reply that is in `box`. */
export function unsupportedWarning(box, text) {
  const element = el("div", { id: "unsupported", role: "status" });
  let watched = new Map(); // each inserted sentence, with the wordings that reworks have given it
  let shown = "";

  function watch(sentences) {
    for (const sentence of sentences) if (!watched.has(sentence)) watched.set(sentence, []);
    warn();
  }

  /** Watch the sentences of another reply, or none. */
  function reset(others = []) {
    watched = new Map(others);
    warn();
  }

  /** A rework rests on the reply as it was, so new words must not make a claim look supported. */
  function followRework(before, after) {
    const fresh = after.split(SENTENCE_END).filter((part) => !before.includes(part.trim()));
    for (const [sentence, wordings] of watched)
      if (placeOf(sentence, before) && !placeOf(sentence, after)) wordings.push(...fresh);
  }

  function placeOf(sentence, within = text()) {
    const wordings = [sentence, ...watched.get(sentence)];
    return wordings.map((wording) => findWording(wording, within)).find(Boolean);
  }

  function warn() {
    const items = [...watched.keys()].filter((sentence) => placeOf(sentence)).map(item);
    // A screen reader reads the warning again whenever it is replaced.
    const state = items.map(({ textContent }) => textContent).join("\n");
    if (state === shown) return;
    shown = state;
    const which = items.length > 1 ? "these sentences. Check them" : "this sentence. Check it";
    const heading = el("p", `No source supports ${which} before sending:`);
    fill(element, items.length > 0 && note("warning", heading, el("ul", items)));
  }

  function item(sentence) {
    const onclick = () => box.select(placeOf(sentence));
    return el(
      "li",
      box.select
        ? el("button.wording", { dir: "auto", title: "Select it in the reply", onclick }, sentence)
        : el("p.wording", { dir: "auto" }, sentence),
      !findWording(sentence, text()) && el("p.aside", "It may be there in other words."),
    );
  }

  return { element, watch, reset, followRework, warn, watched: () => [...watched] };
}
