// What the scheduled pulls and trainings have in common: their times and their failures.

import { el, fill } from "../common/dom.js";
import { failure, note, withCode } from "../common/notices.js";

const UNITS = { day: 86400, hour: 3600, minute: 60 };
const relative = new Intl.RelativeTimeFormat("en");
const shown = new WeakMap();

/** Say "3 hours ago" or "in 5 minutes". With `soon`, a time that is near or past reads as that. */
export function when(time, soon) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit || (soon ? seconds < 0 : seconds > 0)) return soon ?? "just now";
  return relative.format(Math.round(seconds / size), unit);
}

/** Show a task's last failure, with any `action` that mends it, and its notices. */
export function showProblems(box, noun, { is_failing, failure: last, notices }, action) {
  const age = last && when(last.time);
  const key = JSON.stringify([is_failing, last, age, notices]);
  if (shown.get(box) === key) return; // Drawing it again would take the focus from its button.
  shown.set(box, key);
  const view = () => {
    if (!is_failing)
      return el(
        "details",
        el("summary", `A ${noun} failed ${age}, and a later one worked`),
        el("p.aside", withCode(last.message)),
      );
    const message = `The last ${noun} failed ${age}. ${last.message}`;
    const error = failure({ message, code: last.code });
    return fill(error, [...error.children], action);
  };
  const warnings = notices.map((notice) => el("p", withCode(notice)));
  fill(box, last && view(), warnings.length > 0 && note("warning", warnings));
}
