// The panel: one list of the best help for a conversation, beside any reply box.
//
//   const panel = mountPanel(root, { client, box, kept });
//
// A page holds one panel, in `root`, and links panel/panel.css. That imports ../common/ and
// ../theme.css, which is `rejoinder.evaluation.page.asset("theme.css")`. The scripts import only
// from this folder, client/ and common/. `client` comes from client/client.js, and `kept` from
// kept.js. `outbox` is optional, and takes the place of the tab's own from client/outbox.js.
//
// `box` is the reply box, wherever it is. Its methods may be async, and the panel shows the message
// of an error that `insert` or `replace` throws. Texts are plain: see client/html.js.
//   text()         Returns what the agent has written.
//   insert(text, { isParagraph, origin })
//                  Adds text at the caret. With `isParagraph` it does not continue a sentence.
//                  `origin` is the { kind, id } of the help, for a box that records feedback itself.
//   replace(text, { origin })
//                  Optional. Replaces what the agent has written. Without it there are no reworks.
//
// The panel has these methods.
//   show(request, { note })  Follows a conversation: { id, subject, messages, inbox, team }, and
//                  perhaps `inbox_id` and `team_id`. Another `id` is another conversation, and a repeat
//                  changes nothing. `note` is a line to show, such as "Read from the selected text".
//   typed(text)    Hears what the box now holds.
//   pick(n)        Takes the nth item, from 0. A past answer or an article opens first.
//   took(suggestion, isAll, text)  Hears that the box itself inserted `text` of a completion.
//   sent(text)     Records the reply that was sent, as used, edited or written from scratch.
//   clear()        Leaves the conversation.
//   close()        Leaves it, and stops for good.
//
// The rest is for a box on the panel's own page, as in reply/.
//   box.element, box.focus(), box.hasFocus(), box.select({ start, end })
//   box.restore(text)                 Puts back an unsent reply.
//   box.complete(typed, suggestions)  Hears each answer, to show it as grey text.
//   texts          Replaces TEXTS in suggesting.js.
//   lead           A lead's tools: { trace(suggestion), editAsTemplate(answer), examplesOf(answer) }.
//   show(request, { key, isEdit, isReplay })
//                  `key` tells conversations apart in place of `id`. With `isEdit` the agent is typing
//                  the conversation, so wait for a pause. With `isReplay` nothing is recorded.
//   panel.refresh(), panel.list, panel.answers, panel.drafts, panel.summarise()
//                  For shortcuts.

import { before } from "../client/feedback.js";
import { outbox as ownOutbox } from "../client/outbox.js";
import { el, fill } from "../common/dom.js";
import { answering } from "./answers.js";
import { drafting } from "./drafts.js";
import { helpList } from "./list.js";
import { replyIn } from "./reply.js";
import { suggesting } from "./suggesting.js";
import { summaryDialog } from "./summary.js";

const NO_CONVERSATION = { messages: [] };

export function mountPanel(root, { client, box, kept, texts, lead, ...options }) {
  const outbox = options.outbox ?? ownOutbox(client, kept("feedback"));
  const mounted = new AbortController();
  let request = NO_CONVERSATION;
  let shown = {}; // what `show` was last given: { key, json, isReplay, hasAttachment }
  let isIdentified = false;
  let isIdentifying = false;

  /** What the parts share. */
  const context = {
    client,
    box,
    lead,
    refresh,
    request: () => request,
    hasAttachment: () => shown.hasAttachment,
    record: (...records) => shown.isReplay || records.forEach((record) => outbox.add(record)),
    /** Keep the focus in the panel, when what had it is removed. */
    keepFocus: () => root.closest("[tabindex]").focus({ preventScroll: true }),
  };
  const list = helpList(context);
  const reply = replyIn(context, kept("reply"), () => suggestions.typed());
  const answers = answering(context, reply, list);
  const suggestions = suggesting(context, reply, list, texts);
  const drafts = drafting(context, reply, list, answers.endSearch);
  const summary = summaryDialog(context);
  const line = el("p.aside", { id: "panel-note", role: "status" });

  if (!root.closest("[tabindex]")) root.tabIndex = -1;
  root.classList.add("rejoinder", box.element ? "has-box" : "panel");
  const section = (id, ariaLabel, ...parts) =>
    el(box.element ? "section.panel" : "section", { id, ariaLabel }, parts);
  const bar = el("div.bar", answers.search, drafts.button, summary.button);
  fill(
    root,
    section(
      "answering",
      "Your reply",
      line,
      box.element,
      drafts.reworks,
      reply.element,
      list.completions,
    ),
    section(
      "helping",
      "Help",
      bar,
      drafts.element,
      list.element,
      suggestions.element,
      answers.element,
    ),
    summary.element,
  );

  async function identify() {
    if (isIdentifying) return;
    isIdentifying = true;
    try {
      drafts.allow((await client.me()).language_model);
      isIdentified = true;
    } catch (error) {
      if (!request.messages.length) suggestions.failed(error);
    }
    isIdentifying = false;
  }

  function leave() {
    reply.leave();
    answers.forget();
    summary.close();
    drafts.reset();
  }

  function follow(next, isEdit) {
    request = next;
    summary.button.ariaDisabled = request.messages.length ? null : "true";
    drafts.clear();
    list.expect("suggestions");
    if (!isEdit) list.hold();
    answers.follow(isEdit);
    suggestions.follow(isEdit);
  }

  function show(next, { note, key = next.id, isEdit, isReplay } = {}) {
    fill(line, note);
    const json = JSON.stringify([key, next]);
    if (json === shown.json && !isEdit) return;
    const isAnother = key !== shown.key;
    if (isAnother) leave();
    // A message with no text is a picture or a file.
    const all = next.messages ?? [];
    const hasAttachment = all.some(({ role, text }) => role === "customer" && !text.trim());
    shown = { key, json: isEdit ? undefined : json, isReplay, hasAttachment };
    follow({ ...next, messages: all.filter(({ text }) => text.trim()) }, isEdit);
    if (isAnother) reply.resume(key);
    reply.read().then(reply.render);
    if (!isIdentified && !isEdit) identify();
  }

  function clear() {
    leave();
    shown = {};
    fill(line);
    follow(NO_CONVERSATION);
  }

  function close() {
    clear();
    outbox.close?.();
    mounted.abort();
  }

  function sent(text, completions) {
    if (!text.trim()) return;
    reply.sent(text, completions);
    const said = { role: "agent", text, author: request.agent };
    request = { ...request, messages: [...before(request, text).messages, said] };
    drafts.reset();
    answers.sent();
    suggestions.sent();
  }

  function refresh() {
    follow(request);
    identify();
  }

  const { signal } = mounted;
  addEventListener("pagehide", reply.pause, { signal });
  addEventListener("keydown", (event) => root.closest("[hidden]") || list.onKey(event), { signal });
  refresh();
  const { typed, took } = reply;
  const shortcuts = { refresh, list, answers, drafts, summarise: summary.open };
  return { show, typed, pick: list.pick, took, sent, clear, close, ...shortcuts };
}
