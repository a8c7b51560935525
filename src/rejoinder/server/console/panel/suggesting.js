// Asks for suggestions as the conversation and the reply change, and says why there are none.

import * as feedback from "../client/feedback.js";
import { latestOnly } from "../client/latest.js";
import { el, fill } from "../common/dom.js";
import { blank, failure } from "../common/notices.js";
import { completionCard, suggestionCard } from "./cards.js";

const TYPING_MILLISECONDS = 60;
const NONE = { suggestions: [], completions: [] };
const TEXTS = {
  waiting: "Open a conversation, and the best help for it appears here.",
  sent: "Sent",
  afterSending: "When the customer writes again, more help appears here.",
};

export function suggesting(context, reply, list, givenTexts) {
  const { client, box, lead, request, record } = context;
  const texts = { ...TEXTS, ...givenTexts };
  const latest = latestOnly();
  const silence = el("div", { id: "silence", role: "status" });
  const dismissed = new Set(); // ids, until the conversation moves on
  let mode = "default"; // or "always" or "sent", until then too
  let followed, timer;
  let isStale = false;

  /** Cancel the timer, and ignore any request that is still pending. */
  function forgetPending() {
    clearTimeout(timer);
    latest();
    isStale = true;
    list.setWriting(Boolean(reply.text().trim()));
    list.expect("suggestions");
  }

  function refreshSoon() {
    forgetPending();
    timer = setTimeout(refresh, TYPING_MILLISECONDS);
  }

  function refresh() {
    forgetPending();
    const asked = { ...request(), typed: reply.text().trim() ? reply.text() : undefined };
    const reason = reasonNotToAsk(asked);
    if (reason) return say(reason);
    const answer = client.suggest(asked, { always: mode === "always" });
    latest(answer, ({ suggestions }) => present(asked, suggestions), failed);
  }

  function reasonNotToAsk({ messages, typed }) {
    const again = el("button", { onclick: context.refresh }, "Suggest a follow-up");
    if (mode === "sent") return blank(texts.sent, texts.afterSending, again);
    if (messages.length || typed) return null;
    if (!context.hasAttachment()) return blank("Nothing to answer yet", texts.waiting);
    return blank(
      "Only an attachment so far",
      "Look at it in your help desk, and search for what it shows.",
    );
  }

  function present(asked, suggestions) {
    const typed = asked.typed ?? "";
    const offered = suggestions.filter(
      ({ id, text }) => text.trim() !== typed.trim() && !dismissed.has(id),
    );
    feedback.saw(reply.turn, asked, offered);
    box.complete?.(typed, suggestions);
    const items = offered.map((suggestion) => itemFor(suggestion, typed));
    isStale = false;
    list.show({ ...NONE, [typed ? "completions" : "suggestions"]: items }, "suggestions");
    if (mode === "always") list.unfold();
    const insist = el("button", { onclick: showClosest }, "Show the closest anyway");
    const why = "No stock reply fits well enough, or a rule leaves this one to you.";
    const isSilent = !typed && !suggestions.length;
    fill(
      silence,
      isSilent && blank("No suggestion for this one", why, mode !== "always" && insist),
    );
  }

  function showClosest() {
    box.focus?.();
    mode = "always";
    refresh();
  }

  function itemFor(suggestion, typed) {
    const insert = () => insertSuggestion(suggestion, typed);
    if (typed) return completionCard(suggestion, typed, { insert });
    const card = suggestionCard(suggestion, { insert, dismiss, lead, blocked: context.refresh });
    const item = { ...suggestion, kind: "suggestion", ...card };
    function dismiss() {
      dismissed.add(suggestion.id);
      record({
        ...request(),
        outcome: "dismissed",
        shown: [suggestion.id],
        suggestion: suggestion.id,
      });
      list.remove(item);
    }
    return item;
  }

  function say(content) {
    box.complete?.("", []);
    list.show(NONE, "suggestions");
    fill(silence, content);
  }

  function failed(error) {
    if (error.code !== "untrained") return say(failure(error, context.refresh));
    const setUp = lead && el("a.button", { href: "#setup/train" }, "Go to Set-up");
    const when = "Suggestions begin once a lead has imported conversations and trained.";
    say(blank("Not trained yet", when, setUp));
  }

  /** Insert a suggestion, unless it is stale and does not go on from what has been typed since. */
  async function insertSuggestion(suggestion, typed) {
    if (isStale && !suggestion.text.startsWith(reply.text())) return;
    forgetPending();
    list.show(NONE);
    await reply.insertSuggestion(suggestion, typed);
    refreshSoon();
  }

  function follow(isEdit) {
    const hasMoved = request() !== followed;
    followed = request();
    if (hasMoved || mode === "sent") mode = "default";
    if (hasMoved) dismissed.clear();
    box.complete?.("", []);
    if (isEdit) return refreshSoon();
    fill(silence);
    refresh();
    list.show(NONE);
  }

  function typed() {
    if (mode === "sent" && reply.text().trim()) mode = "default";
    refreshSoon();
  }

  function sent() {
    mode = "sent";
    refresh();
  }

  return { element: silence, follow, typed, failed, sent };
}
