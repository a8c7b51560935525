// Saves that failed. Each stays in sight until the lead deals with it.

import { el } from "../common/dom.js";
import { failure } from "../common/notices.js";

/** Returns a list in `box`, with one failure for each key. */
export function failureList(box) {
  const shown = new Map();

  function clear(key) {
    shown.get(key)?.note.remove();
    shown.delete(key);
  }

  function clearMended() {
    for (const [key, { isMended }] of shown) if (isMended?.()) clear(key);
  }

  /** `actions` are the buttons' functions, by label. `isMended()` says if it is no longer so. */
  function add(key, error, actions = {}, isMended) {
    clear(key);
    const buttons = Object.entries({ ...actions, Dismiss: () => clear(key) }).map(
      ([label, onclick]) => onclick && el("button.small", { onclick }, label),
    );
    const note = failure(error);
    note.classList.add("unsaved");
    note.append(el("div.buttons", buttons));
    shown.set(key, { note, isMended });
    box.append(note);
    note.scrollIntoView({ block: "nearest" });
  }

  return { add, clear, clearMended };
}
