// Draws grey text at the caret. A textarea can hold only its own text, so an unseen copy of that
// text lies over it, wraps and scrolls alike, and carries the grey.

import { $, el, fill } from "../common/dom.js";
import { withSlotsMarked } from "../common/slots.js";
import { box } from "./draft.js";

const overlay = $("overlay");
let drawn = "";

/** The direction of the paragraph with the grey text: "ltr" or "rtl". */
export const direction = () => getComputedStyle($("grey")).direction;

export function draw(grey) {
  const { value, selectionStart: caret } = box;
  const state = grey && JSON.stringify([grey, caret, value]);
  if (state === drawn) return;
  drawn = state;
  const [before, after] = [value.slice(0, caret), value.slice(caret)];
  // Text after the caret has to make way, so then the copy is shown in place of the box's own.
  overlay.classList.toggle("is-in-text", Boolean(grey && after.trim()));
  fill(overlay, grey && paragraphs(before, grey, after));
  fit();
  if (grey) bringIntoView();
}

/** As in the box, each paragraph has the direction of its own first letter. */
function paragraphs(before, grey, after) {
  const [earlier, later] = [before.split("\n"), after.split("\n")];
  const span = el("span", { id: "grey" }, withSlotsMarked(grey));
  const all = [...earlier.slice(0, -1), [earlier.at(-1), span, later[0]], ...later.slice(1)];
  return all.map((content) => el("p", { dir: "auto" }, content || el("br")));
}

/** Give the box room for the lines that the grey text adds. */
function fit() {
  const grey = $("grey");
  let room = 0;
  if (grey) {
    overlay.dir = getComputedStyle(box).direction; // It decides the scroll bar's side.
    const { parentElement: paragraph } = grey;
    const height = paragraph.offsetHeight;
    grey.hidden = true;
    room = height - paragraph.offsetHeight;
    grey.hidden = false;
  }
  box.style.setProperty("--room", `${Math.min(room, innerHeight / 4)}px`);
  follow();
}

/** Scroll to the end of the grey text, as far as that leaves the caret in sight. */
function bringIntoView() {
  const [grey, frame] = [$("grey"), box].map((element) => element.getBoundingClientRect());
  const margin = parseFloat(getComputedStyle(box).paddingTop);
  const step = Math.min(grey.bottom - frame.bottom + margin, grey.top - frame.top - margin);
  if (step > 0) box.scrollTop += step;
  follow();
}

function follow() {
  overlay.scrollTop = box.scrollTop;
}

box.addEventListener("scroll", follow);
// Fitting may resize the box, which an observer may not do within its own call.
new ResizeObserver(() => drawn && requestAnimationFrame(fit)).observe(box);
