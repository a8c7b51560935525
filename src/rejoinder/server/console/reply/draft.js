// The reply box and its open slots.

import { slotsIn } from "../client/slots.js";
import { $, el, fill } from "../common/dom.js";
import { WORD_KEY } from "../common/keys.js";
import { counted } from "../common/words.js";

export const box = $("draft");

export const openSlots = () => slotsIn(box.value);

export const isAtEnd = () => box.selectionStart === box.value.length;

/** Replace the text from `start` to `end`, and select the first slot from there on. */
export function write(text, start = 0, end = box.value.length) {
  const whole = box.value.slice(0, start) + text + box.value.slice(end);
  box.focus();
  box.setSelectionRange(start, end);
  // Unlike setting the value, this leaves the browser's own undo working.
  if (!document.execCommand("insertText", false, text) || box.value !== whole) {
    box.value = whole;
    box.setSelectionRange(start + text.length, start + text.length);
    box.dispatchEvent(new Event("input"));
  }
  select(openSlots().find((slot) => slot.start >= start));
}

/** Add text at the end. A paragraph follows directly if the reply ends in a space or a line break. */
function insert(text, { isParagraph }) {
  const start = box.value.trim() ? box.value.length : 0;
  write(isParagraph && /\S$/.test(box.value) ? `\n\n${text}` : text, start);
}

/** The box as the panel knows it. */
export const asBox = {
  text: () => box.value,
  insert,
  replace: (text) => write(text),
  restore: (text) => ((box.value = text), showHint()),
  select: (part) => (box.focus(), select(part)),
  focus: () => box.focus(),
  hasFocus: () => document.activeElement === box,
};

export function clear() {
  box.value = "";
  showHint();
}

export const selectFirstSlot = () => asBox.select(openSlots()[0]);

function select(part) {
  if (part) box.setSelectionRange(part.start, part.end);
}

/** Returns the slot that Tab goes to. If there is none, Tab leaves the box as usual. */
function slotAhead(isBack) {
  const { selectionStart: start, selectionEnd: end } = box;
  const slots = openSlots();
  if (isBack) return slots.findLast((slot) => slot.start < start);
  const next = slots.find((slot) => slot.end > end);
  return next ?? (start === end ? slots[0] : undefined);
}

/** Name the keys that work now. `greyDirection` is given while there is grey text. */
export function showHint(greyDirection) {
  const slots = greyDirection ? 0 : openSlots().length;
  const word = `${WORD_KEY} ${greyDirection === "rtl" ? "←" : "→"}`;
  const hint = greyDirection
    ? [el("kbd", "Tab"), " all\u2002", el("kbd", word), " word"]
    : slots
      ? [el("kbd", "Tab"), ` ${counted(slots, "slot")} to fill`]
      : [el("kbd", "↓"), " choose\u2002", el("kbd", "→"), " take"];
  // A screen reader may read the hint again whenever it is replaced.
  if (el("p", hint).textContent === $("draft-hint").textContent) return;
  fill($("draft-hint"), hint).classList.toggle("has-slots", slots > 0);
}

box.addEventListener("keydown", (event) => {
  const isPlainTab = event.key === "Tab" && !event.ctrlKey && !event.altKey && !event.metaKey;
  const slot = isPlainTab && !event.defaultPrevented && slotAhead(event.shiftKey);
  if (!slot) return;
  event.preventDefault();
  select(slot);
});
showHint();
