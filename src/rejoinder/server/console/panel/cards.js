// A card for each kind of help. All are laid out alike, and answer to the same keys.
//
// Each function returns an item for list.js:
//   take()     Inserts wording that is ready to send. What is for reference opens first, to be read.
//   source()   Shows where it comes from.
//   dismiss()  Takes it off the list, if `on.dismiss` is given.
// `on` has `insert(text, warning)`, and perhaps `opened()`, `dismiss()` and a `lead`'s tools.

import { ADDRESS } from "../client/html.js";
import { HELD_KEY } from "../client/keys.js";
import { el, fill, keyHint } from "../common/dom.js";
import { isWebAddress, link, withLinks } from "../common/links.js";
import { withSlotsMarked } from "../common/slots.js";
import { calendarDay, shortened } from "../common/words.js";
import { CHECK, CHECK_BEFORE_SENDING, checkMark, methodBadge } from "./check.js";
import { withUnsupportedMarked } from "./unsupported.js";

const FOLDED_LENGTH = 600;
const TYPED_LENGTH = 20;
const ID_LENGTH = 24;
const LINK_LENGTH = 36;
const OTHER_TICKET = "Another customer’s ticket";
const CHECK_ANSWER = "This was written for another customer. Check that it holds for this one.";
const CHECK_INTERNAL = "This comes from an internal article. Check that the customer may see it.";
const OWN_WORDING =
  "Your team has sent this to several customers, or a lead wrote it. A lead can see where.";

export function suggestionCard(suggestion, on) {
  const { text, check } = suggestion;
  const source = wordingSource(suggestion, on);
  const wording = withSlotsMarked(text);
  return readyCard("suggestion", { label: "Suggestion", text, wording, check, source }, on);
}

/** `typed` is what the completion goes on from. */
export function completionCard({ text, check }, typed, on) {
  const start = text.startsWith(typed) ? typed : "";
  const rest = text.slice(start.length);
  const wording = [start && el("span.typed", endOf(start)), withSlotsMarked(rest)];
  return readyCard("suggestion", { text, wording, check }, on);
}

export function draftCard(draft, on) {
  const { text, check, sources, unsupported } = draft;
  const wording = withUnsupportedMarked(text, unsupported, withSlotsMarked);
  const listed = () =>
    el(
      "ol.sources",
      sources.map((each) => draftSource(each, on.lead)),
    );
  const source = sources.length > 0 && inPlace(listed);
  return readyCard("draft", { label: methodBadge(draft), text, wording, check, source }, on);
}

export function templateCard(template, on) {
  const { title, text, state } = template;
  const check = state !== "approved";
  const label = check ? "Unreviewed template" : "Approved template";
  const wording = [!text.startsWith(title) && el("strong", title), withSlotsMarked(text)];
  const insert = () => on.insert(text, check && CHECK_BEFORE_SENDING);
  const source = wordingSource(template, on);
  return readyCard("template", { label, text, wording, source }, { insert });
}

export function answerCard(answer, on) {
  const { text, question, date, worked, solved, url } = answer;
  const outcome = worked ? "It worked" : solved && "Solved";
  const parts = {
    label: [otherTicket(), date && el("span.date", calendarDay(date))],
    title: [outcome && el("span.outcome", `✓ ${outcome}`), asked(question)],
    text,
    spoken: `${OTHER_TICKET}. ${text}`,
    source: isWebAddress(url) ? { url } : inPlace(() => storedTicket(answer, on.lead)),
    actions: [
      action("Insert", () => on.insert(text, CHECK_ANSWER)),
      on.lead && action("Make a template", () => on.lead.editAsTemplate(answer), ".quiet"),
    ],
  };
  return referenceCard("answer", parts, on);
}

export function articleCard({ title, url, internal, passage }, on) {
  const insert = (text) => () => {
    if (!internal) on.insert(text);
    else if (confirm(`“${title}” is internal, and not meant for customers. Insert it anyway?`))
      on.insert(text, CHECK_INTERNAL);
  };
  const parts = {
    label: internal ? el("span.badge.is-blocked", "Internal: not for customers") : "Article",
    title: el("strong", title),
    text: passage,
    marked: String, // Brackets in an article are not slots.
    spoken: `${internal ? "Internal article" : "Article"}: ${title}`,
    source: isWebAddress(url) ? { url } : inPlace(() => el("p.aside", "It has no web address.")),
    actions: [
      isWebAddress(url) && action("Insert link", insert(url)),
      action("Insert passage", insert(passage)),
    ],
  };
  return referenceCard("article", parts, on);
}

/** Wording that is ready to send. The whole card inserts it. */
function readyCard(kind, { text, wording, check, ...parts }, on) {
  const take = () => on.insert();
  const main = el(
    "button.main",
    { onclick: once(take) },
    el("span.wording", { dir: "auto" }, wording),
  );
  const spoken = check ? `${text} Check: ${CHECK}` : text;
  return { ...card(kind, main, check && checkMark(), parts, on), take, spoken };
}

/** What is for the agent to read. The whole card opens it, and the first action is its key's. */
function referenceCard(kind, { title, text, marked = withSlotsMarked, ...parts }, on) {
  const main = el("button.main", { dir: "auto", onclick: once(() => setOpen(!isOpen())) });
  const wording = el("p.wording", { dir: "auto" });
  const buttons = el("div.buttons", parts.actions);
  const isOpen = () => main.ariaExpanded === "true";
  const opened = () => setOpen(true);
  const item = card(`${kind}.found`, fill(main, el("span", title)), [wording, buttons], parts, {
    ...on,
    opened,
  });

  function setOpen(is) {
    main.ariaExpanded = is;
    fill(wording, is ? withLinks(text, marked) : marked(startOf(text)));
    if (!is) return;
    on.opened();
    item.element.scrollIntoView({ block: "nearest" });
  }

  setOpen(false);
  const take = () => (isOpen() ? buttons.firstChild.click() : setOpen(true));
  return { ...item, take, close: () => setOpen(false), spoken: parts.spoken };
}

/** `source` has a `url`, or an `open()` and perhaps an `element` to open in. */
function card(kind, main, body, { label, source }, { opened, dismiss }) {
  const key = el("kbd.place", { ariaHidden: "true" });
  const name = ["Source", keyHint([el("span.held", `${HELD_KEY} `), "S"])];
  const toSource = source && (source.url ? link(source.url, name) : el("button", name));
  if (source) {
    toSource.className = "button quiet small";
    toSource.onclick = () => void (source.open?.(), opened?.());
  }
  const named = { ariaLabel: "Dismiss", title: "Dismiss (X)", onclick: once(dismiss) };
  const tools = el("span.tools", toSource, dismiss && el("button.quiet.small", named, "✕"));
  const about = label && el("div.about", el("span.label", label), tools);
  return {
    element: el(`li.card.${kind}`, key, about, main, body, source?.element),
    number: (place) => fill(key, `${place}`),
    focus: () => main.focus({ preventScroll: true }),
    source: () => toSource && toSource.click(),
    dismiss,
  };
}

/** A source that opens within its card. */
function inPlace(content) {
  const element = el("div.source");
  const open = () =>
    fill(element, !element.firstChild && content()).scrollIntoView({ block: "nearest" });
  return { element, open };
}

const wordingSource = (wording, { lead, blocked }) =>
  lead ? { open: () => lead.trace(wording, blocked) } : inPlace(() => el("p.aside", OWN_WORDING));

/** A lead may read the whole of a stored conversation. */
const storedTicket = ({ conversation, text }, lead) =>
  lead
    ? lead.examplesOf({ examples: [conversation], text })
    : el("p.aside", `Ticket ${shortened(conversation, ID_LENGTH)}`);

/** What a draft rests on is only read, so it has no actions and records nothing. */
function draftSource(source, lead) {
  const { kind, title, url, text } = source;
  const isTicket = kind === "ticket";
  const stored = isTicket && !isWebAddress(url) && inPlace(() => storedTicket(source, lead));
  const label = isTicket ? otherTicket() : kind === "article" ? "Article" : "Template";
  return el(
    "li",
    el("p.label", label, stored && action("Ticket", stored.open, ".quiet")),
    title && el("p", { dir: "auto" }, link(url, isTicket ? asked(title) : el("strong", title))),
    el(
      "p.wording",
      { dir: "auto" },
      withLinks(text, kind === "article" ? String : withSlotsMarked),
    ),
    stored?.element,
  );
}

const otherTicket = () => el("span.other-ticket", OTHER_TICKET);

const asked = (question) => el("span.asked", `Asked: ${question.replace(/\s*\n\s*/g, " · ")}`);

/** Returns a text for a folded card, without blank lines, and with its links cut short. */
function startOf(text) {
  const brief = (piece, at) => (at % 2 ? shortened(piece.split("//")[1], LINK_LENGTH) : piece);
  return shortened(
    text
      .split(ADDRESS)
      .map(brief)
      .join("")
      .replace(/\s*\n\s*/g, "\n"),
    FOLDED_LENGTH,
  );
}

/** The second click of a double click would land on whatever has taken the first one's place. */
const once = (act) => (event) => void (event.detail < 2 && act());

const action = (label, act, style = "") =>
  el(`button.small${style}`, { onclick: once(act) }, label);

/** Returns the last words of what is typed, so that a long reply does not bury what is new. */
function endOf(typed) {
  const line = typed.replace(/\s+/g, " ");
  if (line.length <= TYPED_LENGTH) return line;
  const end = [...line].slice(-TYPED_LENGTH).join("");
  return `…${end.replace(/^\S{0,20}\s+/, "")}`;
}
