// The reply in the box: putting text there, knowing where it came from, and warning about it.
//
// All of that is kept for each conversation, so that it outlasts a reload or a look at another.

import * as feedback from "../client/feedback.js";
import { slotNames } from "../client/slots.js";
import { el, fill } from "../common/dom.js";
import { failure, note } from "../common/notices.js";
import { shortened } from "../common/words.js";
import { CHECK_BEFORE_SENDING, caution } from "./check.js";
import { unsupportedWarning } from "./unsupported.js";

const { flat } = feedback;
const MAX_KEPT = 50;
const START_LENGTH = 40; // by which a reply is known again

/** `store` keeps the unsent replies. `onChange()` hears of each change to the text. */
export function replyIn({ box, request, record }, store, onChange) {
  const turn = feedback.newTurn();
  const notes = el("div", { id: "reply-note", role: "alert" });
  const reminder = el("div", { id: "reply-reminder", role: "status" });
  const unsupported = unsupportedWarning(box, () => text);
  let key; // of the conversation, if it has one
  let text = "";
  let warnings = [];
  let insertedText; // the latest whole suggestion or draft
  let undoable; // { before, warnings }, until the next edit
  let earlier; // the reply that the box no longer holds, in case it comes back
  let edits = 0;

  const state = () => ({
    key,
    text,
    warnings,
    insertedText,
    turn: { ...turn, request: null },
    watched: unsupported.watched(),
    time: Date.now(),
  });

  function adopt(reply) {
    ({ warnings, insertedText } = reply);
    Object.assign(turn, reply.turn, { request: turn.request });
    unsupported.reset(reply.watched);
  }

  function keep() {
    if (key === undefined) return;
    if (text.trim()) store.set(key, state());
    // A desk may empty its box as it leaves a conversation, and fill it again on return.
    else if (earlier && !box.restore) store.set(key, earlier);
    else store.remove(key);
  }

  function typed(now) {
    if (undoable && flat(now) !== flat(text)) {
      if (now === undoable.before) warnings = undoable.warnings;
      undoable = undefined;
    }
    if (text.trim() && !now.trim()) earlier = { ...state(), isEmptied: true };
    // A desk may empty its box before it says what was sent, so the turn forgets only at new words.
    if (!text.trim() && now.trim()) begin(now);
    text = now;
    edits++;
    render();
    onChange();
  }

  function begin(now) {
    const known = earlier && flat(earlier.text);
    const isBack = earlier?.isEmptied
      ? flat(now) === known
      : known && flat(now).startsWith(known.slice(0, START_LENGTH));
    if (isBack) adopt(earlier);
    else {
      feedback.begun(turn);
      [warnings, insertedText] = [[], undefined];
    }
    earlier = undefined;
  }

  /** Show the warnings, and keep the reply. */
  function render() {
    const undo = () => change(undoable.before, () => box.replace(undoable.before));
    // The replaced reply is offered back for those who have no key for undo.
    const offer = undoable && el("p", "It replaced your reply. ", action("Undo", undo));
    const lines = text.trim() ? warnings.map((warning) => el("p", warning)) : [];
    update(notes, lines.length > 0 && note("warning", lines, offer));
    update(reminder, text.trim() ? openSlots() : lostReply());
    unsupported.warn();
    keep();
  }

  /** A screen reader reads a warning again whenever it is replaced. */
  function update(place, content) {
    if (place.textContent === (content?.textContent ?? "")) return;
    fill(place, content);
    // Where the box is elsewhere, nothing else would bring it into sight.
    if (content && !box.element) place.scrollIntoView({ block: "nearest" });
  }

  /** A box on the panel's own page has its own reminder. */
  function openSlots() {
    const slots = box.element ? [] : slotNames(text);
    return slots.length > 0 && note("warning", `Still to fill: ${slots.join(", ")}`);
  }

  /** Offer a reply that the desk has lost, unless it turns out to have been sent. */
  function lostReply() {
    if (!earlier || earlier.isEmptied) return undefined;
    const { text: lost } = earlier;
    const start = flat(lost).slice(0, START_LENGTH);
    const isSent = (each) => each.role === "agent" && flat(each.text).startsWith(start);
    if (request().messages.some(isSent)) return undefined;
    const back = action("Put it back", () => change(lost, () => box.insert(lost, {})));
    return note("plain", el("p", `You had begun a reply: “${shortened(flat(lost), 80)}”`), back);
  }

  /** Returns what the box holds. One that is closed holds nothing. */
  async function read() {
    const known = edits;
    let now = "";
    try {
      now = (await box.text()) ?? "";
    } catch {
      // Inserting will say what is wrong.
    }
    if (known === edits && now !== text) typed(now);
    return text;
  }

  /** Run `write(before)`, and return whether it worked in the conversation that is still shown. */
  async function change(written, write) {
    const mine = key;
    try {
      const before = await read();
      if (mine !== key) return false;
      await write(before);
    } catch (error) {
      update(notes, failure(error));
      return false;
    }
    const now = await read();
    if (mine !== key) return false;
    if (!now.trim()) typed(written); // An editor may report its change late.
    return true;
  }

  /**
   * Make `whole` the reply. Words that it continues stay, with any formatting that they have.
   * `origin` is the { kind, id } that feedback gives for the words that are new.
   */
  async function put(whole, origin, mayReplace) {
    let added = whole;
    let isReplaced = false;
    const isPut = await change(whole, (before) => {
      const kept = before.trimEnd();
      const goOn = (rest) => box.insert((added = rest), { origin });
      if (!kept) return goOn(whole);
      if (whole.startsWith(before)) return goOn(whole.slice(before.length));
      isReplaced = box.replace && mayReplace(before);
      if (isReplaced) return box.replace(whole, { origin });
      if (whole.startsWith(kept)) return goOn(whole.slice(kept.length).trimStart());
      return box.insert(whole, { isParagraph: true, origin });
    });
    if (!isPut || !origin) return isPut;
    if (isReplaced) warnings = [];
    feedback.inserted(turn, { ...origin, text: added });
    return true;
  }

  function warn(...given) {
    warnings = [...new Set([...warnings, ...given.filter(Boolean)])];
    render();
  }

  /** Only the whole of a whole reply counts as choosing it. */
  function chose(suggestion, isAll) {
    if (isAll && feedback.isWholeReply(suggestion)) {
      feedback.chose(turn, suggestion);
      insertedText = suggestion.text;
    }
    warn(suggestion.check && CHECK_BEFORE_SENDING);
  }

  function took(suggestion, isAll, grey) {
    feedback.completed(turn, grey);
    chose(suggestion, isAll);
  }

  /** `asked` is the text that it was suggested for. Any other words are not overwritten. */
  async function insertSuggestion(suggestion, asked) {
    const id = feedback.isWholeReply(suggestion) ? suggestion.id : undefined;
    const mayReplace = (before) => before.trim() === asked.trim();
    const isInserted = await put(suggestion.text, { kind: "suggestion", id }, mayReplace);
    if (isInserted) chose(suggestion, true);
    return isInserted;
  }

  /** Insert a draft, which feedback records as the agent's own writing, or a rework, as an edit. */
  async function insertDraft(draft, isRework) {
    const before = await read();
    const earlierWarnings = before.trim() ? warnings : [];
    const isLoss = box.replace && (isRework || !draft.text.startsWith(ownWords()));
    if (isRework) unsupported.followRework(before, draft.text);
    if (!(await put(draft.text, isRework ? undefined : { kind: "draft" }, () => true))) return;
    unsupported.watch(draft.unsupported);
    if (!isRework) feedback.chose(turn, null);
    insertedText = isRework ? undefined : draft.text;
    undoable = isLoss && { before, warnings: earlierWarnings };
    warn(caution(draft), draft.check && CHECK_BEFORE_SENDING);
  }

  /** Add a past answer, a passage, a link or a template, which is only part of a reply. */
  async function insertPart(part, origin, warning) {
    if (!(await change(part, () => box.insert(part, { isParagraph: true, origin })))) return false;
    feedback.inserted(turn, { ...origin, text: part });
    warn(warning);
    return true;
  }

  /** Drafts continue what the agent typed, but replace what was only inserted. */
  const ownWords = () => (flat(text) === flat(insertedText ?? "") ? "" : text.trim());

  function reset() {
    [text, warnings] = ["", []];
    insertedText = undoable = earlier = undefined;
    edits++;
    Object.assign(turn, feedback.newTurn());
    unsupported.reset();
    render();
  }

  /** Record what was shown, unless a reply is kept, whose turn goes on when it is taken up again. */
  function pause() {
    if (key === undefined || !text.trim()) record(...feedback.abandoned(turn));
    else keep();
  }

  function leave() {
    pause();
    key = undefined;
    reset();
  }

  function resume(next) {
    key = next;
    const newestFirst = store.values().sort((a, b) => b.time - a.time);
    for (const old of newestFirst.slice(MAX_KEPT)) store.remove(old.key);
    earlier = (key !== undefined && store.get(key)) || undefined;
    if (earlier) box.restore?.(earlier.text);
  }

  /** `completions` are those that a box elsewhere has noted, perhaps before the panel was there. */
  function sent(final, completions = []) {
    if (completions.length > turn.completions.length) turn.completions = completions;
    record(...feedback.sent(turn, request(), final));
    reset();
  }

  return {
    element: [notes, unsupported.element, reminder],
    turn,
    text: () => text,
    ownWords,
    read,
    render,
    typed,
    took,
    insertSuggestion,
    insertDraft,
    insertPart,
    pause,
    leave,
    resume,
    sent,
  };
}

const action = (label, onclick) => el("button.small", { onclick }, label);
