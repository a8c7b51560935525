// Reply: the panel, beside a conversation and a reply box of the console's own, and their keys.

import { HELD_KEY } from "../client/keys.js";
import { slotNames } from "../client/slots.js";
import { copyText } from "../common/clipboard.js";
import { $, $$, el, fill, isInDialog, isTyping } from "../common/dom.js";
import { onErased } from "../common/erasures.js";
import { isCommandEnter, shortcuts } from "../common/keys.js";
import { examplesOf } from "../common/messages.js";
import { note } from "../common/notices.js";
import { isEmbedded, me, recall, remember } from "../common/session.js";
import { keptFor, signOut } from "../panel/kept.js";
import { mountPanel } from "../panel/panel.js";
import { editAsTemplate } from "../templates/editor.js";
import * as completion from "./completion.js";
import * as conversation from "./conversation.js";
import * as draft from "./draft.js";
import { forgetPicks, pickConversation } from "./picker.js";
import { showSources } from "./sources.js";

const TEXTS = {
  waiting: "Paste a conversation, and the best help for it appears here.",
  sent: "Copied",
  afterSending:
    "Paste it into your help desk. Then paste a new conversation here, or press M to add the customer’s answer.",
};
const page = $("reply-page");
let panel, kept, isCopying;

/** Mount the panel for whoever has signed in. `options` are as for `mountPanel`. */
export function start(client, options = {}) {
  const lead = me.role === "lead" && { trace: showSources, editAsTemplate, examplesOf };
  const box = { ...draft.asBox, element: $("reply-box"), complete: completion.complete };
  kept = options.kept ?? keptFor(me.name ?? "");
  panel = mountPanel($("panel"), {
    client,
    box,
    kept,
    lead,
    texts: { ...TEXTS, ...options.texts },
  });
  conversation.connect((text) => client.plain({ text, agent: request().agent }));
  completion.connect((typed) => client.suggest({ ...request(), typed }), panel.took);
  // A lead's token may have a name such as "Lead", which must not sign a reply.
  $("agent-field").hidden = me.role === "agent";
  if (isEmbedded) return;
  const { record, identity } = kept("conversation").get("open") ?? {};
  conversation.open(record, identity);
}

export function show() {
  conversation.scrollToLatest();
  (request().messages.length || draft.box.value ? draft.box : $("paste")).focus();
  panel.refresh(); // On the other pages, a lead may have trained or changed the rules.
}

/** Show the help desk's conversation. A reply stays with the one that it was written for. */
export function follow(record) {
  if (record.id === conversation.request().id) conversation.update(record);
  else conversation.open(record, { key: record.id });
}

/** Leave the conversation, and stop the panel. */
export function stop() {
  if (!panel) return;
  conversation.open();
  panel.close();
  panel = undefined;
}

function request() {
  const agent = me.role === "agent" ? me.name : $("agent").value.trim();
  return { ...conversation.request(), agent: agent || undefined };
}

/** An open slot stops it, however often it is tried. Only the warning's own button gets past. */
async function copy({ isInsisted } = {}) {
  const text = draft.box.value;
  const warn = (kind, ...content) => fill($("copy-note"), note(kind, ...content));
  if (isCopying) return;
  if (!text.trim()) return warn("plain", "There is nothing to copy yet.");
  const slots = slotNames(text);
  if (slots.length && !isInsisted) {
    const onclick = ({ detail }) => detail < 2 && copy({ isInsisted: true });
    const anyway = el("button.small", { onclick }, "Copy anyway");
    warn("warning", el("p", `Not copied yet. Still to fill: ${slots.join(", ")}.`), anyway);
    return draft.selectFirstSlot();
  }
  const { key } = conversation.identity();
  isCopying = true;
  const isCopied = await copyText(text);
  isCopying = false;
  if (key !== conversation.identity().key) return; // The help desk has moved on while the browser asked.
  if (!isCopied)
    return warn("error", "The browser refused to copy. Select the reply and copy it yourself.");
  panel.sent(text);
  conversation.addReply(text, request().agent);
  keep();
  clearBox();
  page.focus({ preventScroll: true });
}

function clearBox() {
  draft.clear();
  completion.clear();
  fill($("copy-note"));
}

/** Open a conversation, or a blank one. Returns false if the agent keeps their reply instead. */
function open(record, options) {
  if (draft.box.value.trim() && !confirm("Discard the reply that you have not copied?"))
    return false;
  conversation.open(record, options);
  // A replay is stepped through with single keys, which a box would take as letters.
  (options?.isReplay ? page : record ? draft.box : $("paste")).focus({ preventScroll: true });
  return true;
}

/** Keep the conversation for a reload. A help desk gives its own again. */
function keep() {
  const [record, identity] = [conversation.request(), conversation.identity()];
  if (!isEmbedded) kept("conversation").set("open", { record, identity });
}

function tellPanel(options) {
  keep();
  panel.show(request(), { ...conversation.identity(), ...options });
}

const startAfresh = () => isEmbedded || open();
const pick = () => me.role === "lead" && pickConversation(open);
const edited = () => tellPanel({ isEdit: true });

conversation.events.addEventListener("new", () => {
  // Only a help desk comes back to a conversation, so elsewhere its reply is not kept.
  if (!isEmbedded) panel.typed("");
  panel.clear();
  clearBox();
  $("next-turn").hidden = true;
});
conversation.events.addEventListener("leave", startAfresh);
conversation.events.addEventListener("change", edited);
conversation.events.addEventListener("message", () => {
  if (!isEmbedded) panel.answers.endSearch();
  tellPanel();
});

draft.box.addEventListener("input", (event) => {
  fill($("copy-note"));
  if (!event.isComposing) panel.typed(draft.box.value);
});
draft.box.addEventListener("compositionend", () => panel.typed(draft.box.value));

// At the end of the text these arrows have nothing else to do, so they never get in the way.
draft.box.addEventListener("keydown", (event) => {
  const { ctrlKey, metaKey, altKey, shiftKey, repeat, isComposing } = event;
  const isPlain = !(ctrlKey || metaKey || altKey || shiftKey || repeat || isComposing);
  if (!isPlain || !draft.isAtEnd()) return;
  const onward = getComputedStyle(draft.box).direction === "rtl" ? "ArrowLeft" : "ArrowRight";
  if (event.key === onward && panel.list.hasMarked()) panel.pick();
  else if (event.key === "ArrowDown") panel.list.move(1);
  else if (event.key === "ArrowUp" && !draft.box.value) panel.list.move(-1);
  else return;
  event.preventDefault();
});

page.addEventListener("keydown", (event) => {
  if (event.isComposing || event.repeat || event.defaultPrevented || isInDialog()) return;
  if (isCommandEnter(event)) copy();
  else if (event.key !== "Escape" || !isTyping(event)) return;
  else if (!panel.drafts.cancel()) page.focus({ preventScroll: true });
  event.preventDefault();
});

document.addEventListener("paste", (event) => {
  if (isEmbedded || page.hidden || isTyping(event) || isInDialog()) return;
  event.preventDefault();
  conversation.paste(event.clipboardData.getData("text"), open);
});

shortcuts(page, {
  ...Object.fromEntries([..."123456789"].map((digit, at) => [digit, () => panel.pick(at)])),
  arrowdown: () => panel.list.move(1),
  arrowup: () => panel.list.move(-1),
  arrowright: () => panel.pick(),
  "/": () => panel.answers.search.focus(),
  c: copy,
  d: () => panel.drafts.ask(),
  h: () => panel.summarise(),
  i: () => panel.drafts.instruct(),
  m: () => $("paste").focus(),
  n: startAfresh,
  p: pick,
  r: () => draft.box.focus(),
  s: () => panel.list.source(),
  t: () => $("next-turn").hidden || $("next-turn").click(),
  w: () => panel.drafts.focusReworks(),
  x: () => panel.list.dismiss(),
  escape: () => panel.drafts.cancel() || panel.list.close(),
});

// A pasted conversation has no id, and may be the erased customer's.
onErased(({ ids }) => {
  if (!panel) return;
  const mayBeErased = ({ id }) => id === undefined || ids.includes(id);
  if (mayBeErased(request())) conversation.open();
  const waiting = kept("feedback");
  for (const { event_id } of waiting.values().filter(mayBeErased)) waiting.remove(event_id);
  $("sources").close();
  forgetPicks();
  panel.answers.endSearch();
  panel.refresh();
});

if (!isEmbedded) $("sign-out").addEventListener("submit", () => (stop(), signOut()));
for (const key of $$("[data-held-key]")) key.textContent = HELD_KEY;
$("copy").onclick = ({ detail }) => detail < 2 && copy();
$("new-conversation").onclick = startAfresh;
$("pick").onclick = pick;
$("agent").value = recall("agent") ?? "";
$("agent").oninput = () => {
  remember("agent", $("agent").value);
  edited();
};
