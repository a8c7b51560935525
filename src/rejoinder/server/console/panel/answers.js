// Asks for past answers and articles for the conversation, or for whatever is in the search box.

import { latestOnly } from "../client/latest.js";
import { el, fill } from "../common/dom.js";
import { failure, withCode } from "../common/notices.js";
import { counted } from "../common/words.js";
import { answerCard, articleCard, templateCard } from "./cards.js";

const TYPING_MILLISECONDS = 250;
const SEARCH_LIMIT = 5; // of each kind
const CARDS = { answer: answerCard, article: articleCard, template: templateCard };

export function answering(context, reply, list) {
  const { client, box, lead, request, record } = context;
  const latest = latestOnly();
  const status = el("div", { id: "answers-note", role: "status" });
  const leadsNotice = el("p.aside", { id: "answers-notice" });
  const search = el("input", {
    id: "search",
    type: "search",
    maxLength: 1000,
    autocomplete: "off",
    dir: "auto",
    ariaLabel: "Search past answers, articles and templates",
    placeholder: `Search answers and articles${box.element ? " ( / )" : ""}`,
    oninput: refreshSoon,
    onkeydown: onKey,
  });
  const recorded = new Set(); // feedback in this conversation, such as "opened article 7"
  const words = () => search.value.trim();
  let timer;

  function refresh() {
    const { messages, inbox, inbox_id, team, team_id } = request();
    const query = { words: words(), inbox, inbox_id, team, team_id, limit: SEARCH_LIMIT };
    if (!query.words && !messages.length) return clear();
    expect();
    const failed = (error) => (clear(), fill(status, failure(error, context.refresh)));
    latest(query.words ? client.search(query) : client.answers(request()), show, failed);
  }

  function refreshSoon() {
    expect();
    timer = setTimeout(refresh, TYPING_MILLISECONDS);
  }

  function expect() {
    list.expect("found");
    clear(true);
  }

  /** Remove the results, and ignore any request that is still pending. */
  function clear(isExpected = false) {
    clearTimeout(timer);
    latest();
    fill(status);
    list.show({ found: [], results: words() ? [] : null }, !isExpected && "found");
  }

  function show({ tickets, articles, templates = [], notice }) {
    const items = Object.entries({ answer: tickets, article: articles, template: templates })
      .flatMap(([kind, each]) => each.map((found) => ({ ...found, kind })))
      .filter(({ kind, id }) => !recorded.has(`dismissed ${kind} ${id}`))
      .map(itemFor);
    fill(leadsNotice, lead && notice && withCode(notice));
    if (!words()) return list.show({ found: items }, "found");
    // A search gives all kinds their relevance on one scale.
    list.show({ results: items.sort((a, b) => b.confidence - a.confidence) }, "found");
    const count = items.length ? counted(items.length, "result") : "Nothing matches these words.";
    fill(status, el("p.aside", count));
  }

  function itemFor(found) {
    const { kind, id } = found;
    const origin = kind === "template" ? { kind: "suggestion", id } : { kind };
    // With no conversation, the words searched for are the question.
    const asked = !request().messages.length && { messages: [{ role: "customer", text: words() }] };
    function recordOnce(outcome) {
      const key = `${outcome} ${kind} ${id}`;
      if (kind === "template" || recorded.has(key)) return;
      recorded.add(key);
      record({ ...request(), ...asked, outcome, [kind]: id });
    }
    const card = CARDS[kind](found, {
      lead,
      blocked: context.refresh,
      opened: () => recordOnce("opened"),
      async insert(text, warning) {
        if (await reply.insertPart(text, origin, warning)) recordOnce("inserted");
      },
      dismiss: () => (recordOnce("dismissed"), list.remove(item)),
    });
    const item = { ...found, ...card };
    return item;
  }

  function onKey(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") list.focus();
    else if (event.key === "Escape" && search.value) endSearch();
    else return;
    event.preventDefault();
  }

  const emptySearch = () => (search.value = "");
  const endSearch = () => search.value && (emptySearch(), refresh());

  /** A help desk's messages arrive by themselves, and must not interrupt a search. */
  function follow(isEdit) {
    if (isEdit) refreshSoon();
    else if (!words() || status.querySelector(".is-error")) refresh();
  }

  return {
    search,
    element: [status, leadsNotice],
    follow,
    endSearch,
    sent: () => (emptySearch(), clear()),
    forget: () => (emptySearch(), recorded.clear()),
  };
}
