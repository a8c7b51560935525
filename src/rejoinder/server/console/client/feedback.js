// What became of the help for one reply. It is recorded once, when that is known: as "shown", and
// as "used" or "edited" too if it came to that.
//
// A turn is plain JSON, which these functions change in place. Those that end it return the records
// to add to the outbox, and leave it ready for the next reply.

import { ITEM } from "./html.js";
import { onlyFills, SLOT } from "./slots.js";

const MAX_LISTED = 20; // The server takes no more.
const ITEMS = new RegExp(ITEM, "gm");

const emptyBox = () => ({ chosen: null, inserted: [], completions: [] });
export const newTurn = () => ({ request: null, shown: [], ...emptyBox() });

/** A completion of only the next few words is no reply, and feedback does not name it. */
export const isWholeReply = ({ id }) => !id.startsWith("phrase-");

/** Returns a text without what an editor changes by itself: its spacing and its lists' markers. */
export const flat = (text) => text.replace(ITEMS, "").replace(/\s+/g, " ").trim();

const idsOf = (suggestions) => suggestions.filter(isWholeReply).map(({ id }) => id);

export function saw(turn, request, suggestions) {
  if (!suggestions.length) return;
  // With nothing typed, new suggestions mean a corrected conversation, and replace the old.
  const earlier = request.typed || turn.chosen ? turn.shown : [];
  turn.request = request;
  turn.shown = [...new Set([...earlier, ...idsOf(suggestions)])].slice(0, MAX_LISTED);
}

/** Note that the reply is begun afresh. */
export const begun = (turn) => Object.assign(turn, emptyBox());

/** Note which suggestion is in the reply box, or with null that none is. */
export function chose(turn, suggestion) {
  const isReply = suggestion && isWholeReply(suggestion);
  turn.chosen = isReply ? { id: suggestion.id, text: suggestion.text } : null;
}

/** Note text that was put in the box. `kind` is "suggestion", "answer", "article" or "draft". */
export function inserted(turn, { kind, text, id }) {
  turn.inserted = [...turn.inserted, { kind, text, id }].slice(-MAX_LISTED);
}

/** Note grey text that was taken. */
export const completed = (turn, text) => turn.completions.push(text);

/** End the turn with the reply that was sent: as used, as edited, or as written from scratch. */
export function sent(turn, request, text) {
  const { chosen, inserted, completions } = turn;
  const outcome = !chosen ? "shown" : onlyFills(flat(chosen.text), flat(text)) ? "used" : "edited";
  const saved = { inserted, completed: lengthLeft(completions, text) };
  return end(turn, before(request, text), { outcome, text, suggestion: chosen?.id, ...saved });
}

/** End a turn in which nothing was sent. */
export const abandoned = (turn) =>
  end(turn, turn.shown.length ? turn.request : null, { outcome: "shown" });

/** Returns the conversation that a reply answered. A help desk may already show the reply in it. */
export function before(request, text) {
  const last = request.messages.at(-1);
  const isThere = last?.role === "agent" && flat(last.text) === flat(text);
  return isThere ? { ...request, messages: request.messages.slice(0, -1) } : request;
}

/** Count the completions' characters that still stand in a text, each once, and none in a slot. */
function lengthLeft(completions, text) {
  const pieces = completions.flatMap((each) => each.split(SLOT).filter((_, at) => at % 2 === 0));
  let [rest, length] = [text, 0];
  for (let piece of pieces) {
    while (!rest.includes(piece)) piece = piece.replace(/\s*\S*$/, ""); // Its end may be rewritten.
    if (!piece.trim()) continue;
    rest = rest.replace(piece, "\0");
    length += [...piece].length;
  }
  return length;
}

function end(turn, request, result) {
  const record = { ...request, typed: undefined, shown: turn.shown };
  Object.assign(turn, newTurn());
  if (!record.messages?.length) return [];
  const last = { ...record, ...result };
  return result.outcome === "shown" ? [last] : [{ ...record, outcome: "shown" }, last];
}
