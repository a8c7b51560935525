// Asking before a reply goes out with a slot that the extension put there and that is still open.
//
// The agent's own brackets are left alone, and each slot is asked about until they say to go on.

import { slotNames } from "../../console/client/slots.js";
import { read } from "./box.js";
import { isSendButton } from "./elsewhere.js";

const watched = new Set();

/** Hear of text that was put in the box. */
export const watch = (text) => slotNames(text).forEach((slot) => watched.add(slot));

export const isWatching = () => watched.size > 0;

/** Returns whether this click or key may send an open slot, and the agent would rather it didn't. */
export function stops(event, { box, desk }) {
  if (!box || !isWatching() || !maySend(event, box, desk)) return false;
  const open = slotNames(read(box).written).filter((slot) => watched.has(slot));
  if (!open.length) return false;
  if (!confirm(`Your reply still has ${open.join(", ")} to fill. Go on anyway?`)) return true;
  for (const slot of open) watched.delete(slot);
  return false;
}

function maySend(event, box, desk) {
  const [target] = event.composedPath();
  if (event.type === "click") return isOnSend(target, desk);
  if (event.key !== "Enter" || event.isComposing || event.shiftKey) return false;
  if (!box.contains(target)) return false; // On a button it becomes a click.
  // In a chat Enter sends. Within a reply, it is far more likely to begin a line.
  const { typed, written } = read(box);
  return event.ctrlKey || event.metaKey || typed?.trim() === written.trim();
}

/** Chatwoot's button has no name of its own, but in every language it shows its key. */
const isOnSend = (target, desk) =>
  (desk?.send && target.closest(desk.send)) ||
  isSendButton(target) ||
  target.closest("button")?.textContent.includes("↵");
