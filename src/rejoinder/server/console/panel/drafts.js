// Drafts and reworks: asking for them, showing them as they are written, and cancelling.

import { latestOnly } from "../client/latest.js";
import { el, fill, isInDialog, isTyping, keyHint } from "../common/dom.js";
import { blank, failure, loading, note, withCode } from "../common/notices.js";
import { draftCard } from "./cards.js";
import { caution } from "./check.js";

const NOT_REPLACED = "You had moved on, so your reply is as it was. Insert this to replace it.";
const REWORKS = [
  ["shorter", "Shorter", ""],
  ["warmer", "Warmer", ""],
  ["corrected", "Correct", "Correct spelling and grammar"],
  ["translated", "Translate", "Translate into the customer’s language"],
];

/** `onAsk()` hears that the agent wants a draft. */
export function drafting({ client, box, lead, request, keepFocus }, reply, list, onAsk) {
  const latest = latestOnly();
  const title = "Draft a reply from past answers and articles";
  const start = el("button.quiet", { id: "generate", title, onclick: ask }, "Draft ", keyHint("D"));
  const stop = el(
    "button.quiet.small",
    { id: "cancel", onclick: cancel },
    "Cancel ",
    keyHint("Esc"),
  );
  const instruction = el("input", {
    id: "instruction",
    hidden: true,
    maxLength: 300,
    autocomplete: "off",
    dir: "auto",
    enterKeyHint: "go",
    ariaLabel: "Instruction for the draft",
    placeholder: "Instruction, such as “decline politely”",
    onkeydown: onKey,
  });
  const reworks = REWORKS.map(([kind, label, title]) =>
    el("button.quiet.small", { title, onclick: () => rework(kind) }, label),
  );
  const group = { id: "reworks", role: "group", ariaLabel: "Rework your reply" };
  const reworking = el("div.buttons", { ...group, hidden: true }, reworks);
  const status = el("div", { id: "generated-note", role: "status" });
  const soFar = el("p.wording", { id: "writing", dir: "auto", ariaHidden: "true", tabIndex: -1 });
  const results = el("div", { id: "generation" }, instruction, status, soFar, stop);
  let hasLanguageModel = false;
  let writing; // the AbortController of the request in progress

  async function ask() {
    await reply.read();
    if (writing) return;
    instruction.hidden = !hasLanguageModel;
    const typed = reply.ownWords() || undefined;
    const asked = { ...request(), typed, instruction: instruction.value.trim() || undefined };
    if (!asked.messages.length && !typed)
      return say(note("plain", "There is nothing to answer yet."));
    write(asked, "Writing a draft…", ask, ({ drafts, notice }) => {
      const added = drafts.filter(({ text }) => text.trim() !== typed);
      const why = typed ? "There is nothing to add to your words." : "No source is near it.";
      show(added, notice ?? (added.length ? null : why));
    });
  }

  async function rework(kind) {
    const typed = await reply.read();
    if (writing) return;
    if (!typed.trim()) return say(note("plain", "Write or insert a reply first."));
    const done = async ({ drafts, notice }) => {
      // A draft that stands in for a failed model is no rework, and must not replace the reply.
      const reworked = drafts.find(({ method }) => method === "llm");
      if (!reworked) return show(drafts, notice ?? "The language model wrote nothing.");
      if (reworked.text.trim() === typed.trim()) return say(note("plain", "Nothing was changed."));
      const mine = writing;
      const canReplace = (await reply.read()) === typed && !isElsewhere();
      if (writing !== mine) return;
      show([{ ...reworked, isRework: true }], canReplace ? notice : NOT_REPLACED);
      if (canReplace) reply.insertDraft(reworked, true);
    };
    write({ ...request(), typed, rework: kind }, "Reworking your reply…", () => rework(kind), done);
  }

  /** Whether writing in the reply box would take the focus from other work. */
  function isElsewhere() {
    const isInField = isTyping({ target: document.activeElement }) && !box.hasFocus?.();
    return Boolean(results.closest("[hidden]")) || isInDialog() || isInField;
  }

  function write(asked, doing, retry, done) {
    onAsk();
    say(loading(doing));
    const mine = new AbortController();
    setWriting(mine);
    const onText = (text) => {
      if (writing !== mine) return;
      const isFirst = !soFar.textContent;
      fill(soFar, text).scrollTop = soFar.scrollHeight;
      if (isFirst) bringIntoView();
    };
    const answer = client.draft(asked, { signal: mine.signal, onText });
    latest(answer, done, (error) => say(excuse(error, retry)));
  }

  /** Stop the writing. Returns whether there was any. */
  function cancel() {
    if (!writing) return false;
    clear();
    fill(status, el("p.aside", "Cancelled."));
    return true;
  }

  /** Remove the drafts, and stop any that is being written. */
  function clear() {
    latest();
    writing?.abort();
    replace(null, []);
  }

  function show(drafts, notice) {
    if (!drafts.length) return say(blank("No draft for this one", withCode(notice)));
    const about = el("p.aside", el("span.unseen", "A draft is ready. "), caution(drafts[0]));
    say([notice && note("warning", withCode(notice)), about], drafts.map(itemFor));
  }

  function itemFor(draft) {
    const insert = () => reply.insertDraft(draft, draft.isRework);
    return draftCard(draft, { lead, insert, dismiss: clear });
  }

  function say(content, cards = []) {
    replace(content, cards);
    bringIntoView();
  }

  /** An agent who has gone on typing meanwhile must not lose sight of the box. */
  function bringIntoView() {
    if (document.hasFocus() && !box.hasFocus?.() && !isElsewhere())
      results.scrollIntoView({ block: "nearest" });
  }

  function replace(content, cards) {
    if (status.matches(":focus-within")) keepFocus();
    setWriting(undefined);
    fill(status, content);
    list.show({ drafts: cards });
  }

  function setWriting(controller) {
    writing = controller;
    if (stop.matches(":focus")) start.focus({ preventScroll: true });
    stop.hidden = !writing;
    for (const button of [start, ...reworks]) button.ariaDisabled = writing ? "true" : null;
    fill(soFar);
  }

  function onKey(event) {
    const isPlain = !(event.ctrlKey || event.metaKey || event.isComposing);
    if (event.key !== "Enter" || !isPlain) return;
    start.focus(); // Outside a box, the draft's keys work.
    event.preventDefault();
    cancel();
    ask();
  }

  /** Show the controls that need a language model, if the server has one. */
  function allow(languageModel) {
    hasLanguageModel = Boolean(languageModel);
    reworking.hidden = !hasLanguageModel || !box.replace;
  }

  function reset() {
    clear();
    Object.assign(instruction, { value: "", hidden: true });
  }

  function instruct() {
    instruction.hidden = !hasLanguageModel;
    instruction.focus();
  }

  const controls = { button: start, reworks: reworking, element: results };
  const focusReworks = () => reworks[0].focus();
  return { ...controls, allow, ask, cancel, clear, reset, instruct, focusReworks };
}

function excuse(error, retry) {
  if (error.code !== "approved_only") return failure(error, error.code !== "untrained" && retry);
  return blank("Drafting is off", "Your team sends only approved templates.");
}
