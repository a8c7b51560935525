// The grey text after the caret: when it shows, and the keys that take it.
//
// It is worked out afresh from the latest completion and the box, so typing its letters only
// shortens it, and any other change removes it before the server has answered.

import { latestOnly } from "../client/latest.js";
import { slotsIn } from "../client/slots.js";
import { $ } from "../common/dom.js";
import { shortened } from "../common/words.js";
import * as draft from "./draft.js";
import * as overlay from "./overlay.js";

const MIN_CONFIDENCE = 0.5;
const PAUSE_MILLISECONDS = 500; // before it is read out, so that it never talks over typing
const SPOKEN_LENGTH = 200;
const CONTEXT_LENGTH = 20; // of the typed text, which tells where a half-typed word began
const UNSPACED = /[\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;
const { box } = draft;
const latest = latestOnly();
let offered; // a suggestion, with the text that was `typed` when it was asked for
let grey = "";
let isComposing, isDismissed, ask, onTaken, timer, announced;

/**
 * `suggest(typed)` asks for completions. `taken(suggestion, isAll, text)` hears when some of one, or
 * the last of it, is taken.
 */
export function connect(suggest, taken) {
  [ask, onTaken] = [suggest, taken];
}

/** Hear the completions of the whole reply. A caret within it needs a request of its own. */
export function complete(typed, suggestions) {
  latest();
  if (!typed || draft.isAtEnd()) return offer(typed, suggestions);
  const before = beforeCaret();
  if (before) latest(ask(before), (answer) => offer(before, answer.suggestions), clear);
  else clear();
}

/** Returns the text before the caret, if this is a place to complete it. */
function beforeCaret() {
  const { value, selectionStart: start, selectionEnd: end } = box;
  const isFree = start === end && document.activeElement === box && !isComposing && !isDismissed;
  const isInWord = /^\S/.test(value.slice(end)) && !UNSPACED.test(value.slice(end - 1, end + 1));
  // While a slot lies ahead, Tab is for going to it.
  const isFilling = draft.openSlots().some((slot) => slot.end > end);
  const before = value.slice(0, start);
  return isFree && !isInWord && !isFilling && before.trim() ? before : undefined;
}

/** Show the first of the completions of `typed`, if it is likely enough. */
function offer(typed, [first]) {
  const isLikely = typed && first?.confidence >= MIN_CONFIDENCE;
  offered = isLikely && document.activeElement === box ? { ...first, typed } : undefined;
  render();
}

export const clear = () => complete("", []);

function render() {
  grey = remainder();
  overlay.draw(grey);
  draft.showHint(grey ? overlay.direction() : undefined);
  announce();
}

function remainder() {
  const before = offered && beforeCaret();
  if (!before || !before.startsWith(offered.typed) || !offered.text.startsWith(before)) return "";
  const rest = upTo(offered.text.slice(before.length), box.value.slice(before.length));
  return rest.trim() ? rest : "";
}

/** Cut a completion where it would repeat the text that follows the caret. */
function upTo(rest, after) {
  const next = firstWord("", after.trimStart()).replace(/\p{P}+$/u, "");
  if (!next) return rest;
  for (let at = 0; at < rest.length;) {
    const word = firstWord("", rest.slice(at));
    if (word.replace(/\p{P}+$/u, "").trimStart() === next) return rest.slice(0, at);
    at += word.length;
  }
  return rest;
}

/** Returns `rest` up to the end of its first word. A slot or a link is one word. */
function firstWord(before, rest) {
  let end = rest.match(/^[\s\p{P}]*\S*/u)[0].length;
  if (Intl.Segmenter && UNSPACED.test(rest.slice(0, end))) {
    const context = before.slice(-CONTEXT_LENGTH);
    const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
    const [, second] = [...segmenter.segment(context + rest.slice(0, end))].filter(
      ({ segment, index, isWordLike }) => isWordLike && index + segment.length > context.length,
    );
    if (second) end = second.index - context.length;
  }
  const slot = slotsIn(rest).find((slot) => slot.start < end && end < slot.end);
  return rest.slice(0, slot?.end ?? end);
}

/** Read out each completion once, from the start of the word that it finishes. */
function announce() {
  if (grey && announced === offered.text) return;
  clearTimeout(timer);
  announced = undefined;
  $("completion-announcement").textContent = "";
  if (!grey) return;
  timer = setTimeout(() => {
    const begun = box.value.slice(0, box.selectionStart).slice(-CONTEXT_LENGTH).match(/\S*$/)[0];
    const words = shortened(/^\s/.test(grey) ? grey.trim() : begun + grey, SPOKEN_LENGTH);
    $("completion-announcement").textContent = `Tab completes: ${words}`;
    announced = offered.text;
  }, PAUSE_MILLISECONDS);
}

function take(text) {
  const [suggestion, at] = [offered, box.selectionStart];
  draft.write(text, at, at);
  onTaken(suggestion, box.value.trim() === suggestion.text.trim(), text);
}

// This runs before the box's other keys, which leave alone an event that it has used.
function onKey(event) {
  if (event.isComposing || event.shiftKey || event.metaKey) return;
  render(); // The browser reports a moved caret late.
  if (!grey) return;
  const onward = overlay.direction() === "rtl" ? "ArrowLeft" : "ArrowRight";
  const isPlain = !event.ctrlKey && !event.altKey && !event.repeat;
  if (event.key === "Tab" && isPlain) take(grey);
  else if (event.key === onward && event.ctrlKey !== event.altKey)
    take(firstWord(beforeCaret(), grey));
  else if (event.key === "Escape" && isPlain) {
    isDismissed = true;
    clear();
  } else return;
  event.preventDefault();
}

box.addEventListener("keydown", onKey, { capture: true });
box.addEventListener("input", () => {
  isDismissed = false;
  render();
  if (!grey) offered = undefined; // It must not return with a later edit, or an undo.
});
box.addEventListener("compositionstart", () => ((isComposing = true), clear()));
box.addEventListener("compositionend", () => (isComposing = false));
box.addEventListener("blur", clear); // Or tabbing through the page would take it.
document.addEventListener("selectionchange", render);
