// Noticing that a reply was sent. The extension itself never sends anything.
//
// Any click or Enter while a reply stands in the box may be an attempt. It has succeeded when the
// reply appears in the thread, or when it was on Send and the box or the page then goes. Whatever
// else the agent does in between, such as pressing Discard, takes its place.

import { read } from "./box.js";
import { isSendButton, modeOf } from "./elsewhere.js";
import { isVisible } from "./frames.js";

const PATIENCE_MILLISECONDS = 20_000;
let attempt;

const letters = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");

const timesSaid = ({ messages }, text) =>
  messages.filter((each) => each.role === "agent" && letters(each.text).startsWith(letters(text)))
    .length;

const failures = (desk) => (desk?.failure ? [...document.querySelectorAll(desk.failure)] : []);

/** Hear the agent's click or key, before the page does. */
export function press(event, { request, box, desk }) {
  const text = box && read(box).written.trim();
  if (!text) return;
  const [target] = event.composedPath();
  const isInBox = box.contains(target);
  const isEnter = event.key === "Enter" && !event.isComposing;
  const isPress = event.type === "pointerdown" || isEnter || (event.key === " " && !isInBox);
  const mode = isPress && (desk ? desk.mode(box) : modeOf(box, target));
  attempt = undefined;
  if (!isPress || mode === "note" || !request.messages.length) return;
  const isOnSend =
    !event.button && (desk ? desk.send && target.closest(desk.send) : isSendButton(target));
  const isByKey = isInBox && isEnter;
  attempt = {
    request,
    box,
    desk,
    text,
    time: performance.now(),
    earlierFailures: failures(desk),
    isSend: mode === "reply" && Boolean(isOnSend || (isByKey && (event.ctrlKey || event.metaKey))),
    maySend: mode === "reply" && isByKey, // In a chat it does, and elsewhere it begins a line.
  };
}

export const isPending = () => Boolean(attempt);
export const cancel = () => (attempt = undefined);

/** Returns { request, text } once, when the attempt has succeeded. `now` is null as the page goes. */
export function outcome(now) {
  if (!attempt) return undefined;
  const { request, box, desk, text, time, isSend, maySend } = attempt;
  const hasFailed = failures(desk).some((each) => !attempt.earlierFailures.includes(each));
  if (hasFailed || performance.now() - time > PATIENCE_MILLISECONDS) return (attempt = undefined);
  const isHere = now?.request.id === request.id;
  const isEmptied = isVisible(box) && !read(box).written;
  const isSent =
    (isHere && letters(text) && timesSaid(now.request, text) > timesSaid(request, text)) ||
    (isSend && (!isHere || isEmptied || !isVisible(box))) ||
    (maySend && isHere && isEmptied);
  if (!isSent) return undefined;
  attempt = undefined;
  return { request, text };
}
