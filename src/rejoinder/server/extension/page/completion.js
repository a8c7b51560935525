// Completions: asking as the agent types, showing the grey text, and the keys that take it.
//
// Typing never waits for it, and no key is touched unless grey text is in sight.

import { extend, read } from "./box.js";
import { focused } from "./frames.js";
import * as grey from "./grey.js";

const MIN_CONFIDENCE = 0.5;
const NEXT_WORD = /^[\s\p{P}]*(?:\[[^\]\n]*\]|\S)*/u; // A slot is one word.

/** `look()` gives the conversation, `ask(request)` a completion, and `took` hears what is taken. */
export function completions({ look, ask, took }) {
  let offered; // a suggestion, with the conversation's `id`, its `box` and what was `typed`
  let rest = ""; // the grey text
  let asked; // the latest request, as { id, box, typed }
  let [isWaiting, isBehind, isComposing] = [false, false, false];

  /** Returns what is typed, if the caret is at the end of a line of the agent's own. */
  function typedIn(box) {
    if (!box || box !== focused() || isComposing) return undefined;
    const { typed, text, caret } = read(box);
    return /^ *(\n|$)/.test(text.slice(caret)) && typed ? typed : undefined;
  }

  /** Work the grey text out afresh, so that typing its letters only shortens it. */
  function render(now) {
    if (!offered) return;
    const { request, box } = now ?? look();
    const typed = offered.id === request.id && offered.box === box && typedIn(box);
    const holds =
      typed && typed.startsWith(offered.typed) && offered.suggestion.text.startsWith(typed);
    rest = holds ? offered.suggestion.text.slice(typed.length) : "";
    if (!rest.trim() || !grey.draw(box, rest)) clear();
  }

  function clear() {
    [offered, rest] = [undefined, ""];
    grey.erase();
  }

  /** Only one request is ever under way, so a slow server gathers no queue. */
  async function refresh(now) {
    if (isWaiting) return void (isBehind = true);
    const { request, box } = now ?? look();
    const typed = typedIn(box);
    if (!typed) asked = undefined;
    if (!typed || (asked?.id === request.id && asked.typed === typed)) return;
    const mine = (asked = { id: request.id, typed, box });
    [isWaiting, isBehind] = [true, false];
    const suggestion = await ask({ ...request, typed });
    isWaiting = false;
    if (!mine.isDismissed) {
      if (suggestion?.confidence >= MIN_CONFIDENCE) offered = { ...mine, suggestion };
      else clear();
      render();
    }
    if (isBehind) refresh();
  }

  function take(text) {
    const { suggestion, box } = offered;
    const isAll = text === rest;
    extend(box, text);
    took(suggestion, isAll, text);
    setTimeout(refresh);
  }

  function dismiss() {
    if (asked) asked.isDismissed = true; // Its answer may still be on its way.
    clear();
  }

  /** Returns whether it used the key. */
  function onKey({ key, ctrlKey, altKey, shiftKey, metaKey, repeat }) {
    if (!rest || shiftKey || metaKey) return false;
    const isBare = !ctrlKey && !altKey && !repeat;
    const onward = getComputedStyle(offered.box).direction === "rtl" ? "ArrowLeft" : "ArrowRight";
    if (key === "Tab" && isBare) take(rest);
    else if (key === onward && ctrlKey !== altKey) take(rest.match(NEXT_WORD)[0]);
    else if (key === "Escape" && isBare) dismiss();
    else return false;
    return true;
  }

  function setComposing(is) {
    isComposing = is;
    clear();
  }

  return { isShowing: () => Boolean(rest), render, refresh, clear, onKey, setComposing };
}
