// The one list of help: what it holds, in which order, which item is marked, and its keys.
//
// Drafts lead, since the agent has asked for them. Completions are numbered before all else, but
// stand by the reply box. A search's results take the place of the rest.
//
// An item has its `element`, a card from cards.js, and that card's actions. Suggestions, past answers
// and articles also have what client/ranking.js goes by.

import { heldKey, pickedBy } from "../client/keys.js";
import { ranked } from "../client/ranking.js";
import { el, fill, isInDialog } from "../common/dom.js";
import { loading } from "../common/notices.js";

const UNFOLDED = 5;
const KEYS = 9;
const COMPLETIONS = 3;
const HOLDING_MILLISECONDS = 400;

export function helpList({ box, keepFocus, request }) {
  const completionList = el("ol.cards", { id: "completions", ariaLabel: "Completions" });
  const list = el("ol.cards", { id: "help-list", ariaLabel: "Help with this reply" });
  const more = el("button.quiet.small", { id: "more", onclick: unfold });
  const waiting = el("div", { id: "waiting" });
  const announcement = el("p.unseen", { id: "announcement", role: "status" });
  const groups = { completions: [], drafts: [], suggestions: [], found: [], results: null };
  const pending = new Set(); // "suggestions" and "found", while they are asked for
  let items = []; // those in sight
  let numbered = []; // the same, by their keys
  let chosen; // the item that the agent has marked
  let holding; // a timer, while the list waits for all its sources
  let isFolded = true;
  let isWriting = false;

  /** In the middle of a reply, a stray key must not reach for what the agent has not marked. */
  const marked = () => chosen ?? (isWriting ? groups.completions : items)[0];

  function render() {
    if (!pending.size) release();
    const { completions, drafts, suggestions, found, results } = groups;
    const best = holding ? [] : ranked([...suggestions, ...found], request().messages);
    const shown = isFolded && best.length > UNFOLDED + 1 ? best.slice(0, UNFOLDED) : best;
    const listed = results ?? [...drafts, ...shown];
    items = [...completions, ...listed];
    if (!items.includes(chosen)) chosen = undefined;
    place(completionList, completions);
    place(list, listed);
    // The completions' keys are kept for them, so that the others' do not change at each letter.
    const reserved = Array.from(
      { length: isWriting ? COMPLETIONS : 0 },
      (_, at) => completions[at],
    );
    numbered = [...reserved, ...listed].slice(0, KEYS);
    for (const item of items) item.number(numbered.indexOf(item) + 1 || "");
    mark(chosen);
    list.ariaBusy = pending.size ? "true" : null;
    fill(more, `${best.length - shown.length} more`).hidden = Boolean(results) || shown === best;
    fill(waiting, pending.size > 0 && !items.length && !isWriting && loading("Finding help…"));
    // Completions come and go at each key, and what stands below them must not jump.
    if (!isWriting) completionList.style.minHeight = "";
    else completionList.style.minHeight = `${completionList.offsetHeight}px`;
    const first = !isWriting && !pending.size && items[0];
    if (first && announcement.textContent !== first.spoken) fill(announcement, first.spoken);
    if (!items.length) fill(announcement); // It may name the customer before.
  }

  /** A card that stays is not moved, so that it keeps the focus and any selection. */
  function place(parent, wanted) {
    const elements = wanted.map(({ element }) => element);
    for (const gone of [...parent.children].filter((each) => !elements.includes(each))) {
      if (gone.matches(":focus-within")) keepFocus();
      gone.remove();
    }
    elements.forEach((element, at) => {
      if (parent.children[at] !== element) parent.insertBefore(element, parent.children[at]);
    });
  }

  function mark(item) {
    chosen = item;
    for (const each of items) each.element.classList.toggle("is-marked", each === marked());
  }

  /** Move the mark, around the ends. Returns whether there was anything to mark. */
  function move(step) {
    if (!items.length) return false;
    if (step > 0 && marked() === items.at(-1)) unfold();
    const from = marked() ? items.indexOf(marked()) : Math.min(0, -step);
    mark(items.at((from + step) % items.length));
    if (list.matches(":focus-within")) chosen.focus();
    else fill(announcement, chosen.spoken);
    chosen.element.scrollIntoView({ block: "nearest" });
    return true;
  }

  function unfold() {
    if (more.matches(":focus")) keepFocus();
    isFolded = false;
    render();
  }

  /** Show the next conversation's help all at once, unless one source is slow. */
  function hold() {
    release();
    holding = setTimeout(() => (release(), render()), HOLDING_MILLISECONDS);
    isFolded = true;
  }

  function release() {
    clearTimeout(holding);
    holding = undefined;
  }

  /** Replace some of the groups. `source` is no longer waited for. */
  function show(given, source) {
    Object.assign(groups, given);
    if (given.drafts?.length && !box.hasFocus?.()) [chosen] = given.drafts;
    pending.delete(source);
    render();
  }

  function remove(item) {
    const [at, hadFocus] = [items.indexOf(item), item.element.matches(":focus-within")];
    for (const [name, group] of Object.entries(groups))
      groups[name] = group && group.filter((each) => each !== item);
    render();
    mark(items[at] ?? items.at(-1));
    if (hadFocus) chosen?.focus();
  }

  /** Take the item with this key, from 0, or else the marked one. */
  function pick(at) {
    const item = at === undefined ? marked() : numbered[at];
    if (item) mark(item);
    return item?.take();
  }

  const source = () => marked()?.source();
  const dismiss = () => marked()?.dismiss?.();

  /** The keys that work wherever the panel is, and while typing too. */
  function onKey(event) {
    if (isInDialog() || event.defaultPrevented) return;
    const step = list.contains(event.target) && { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (pickedBy(event) >= 0) pick(pickedBy(event));
    else if (heldKey(event) === "s") source();
    else if (heldKey(event) === "x") dismiss();
    else if (step) move(step);
    else return;
    event.preventDefault();
  }

  // A click has been aimed already, so only the keyboard's focus may move the mark at once.
  const follow = ({ target }) => mark(items.find(({ element }) => element.contains(target)));
  list.addEventListener(
    "focusin",
    (event) => event.target.matches(":focus-visible") && follow(event),
  );
  list.addEventListener("click", follow, { capture: true });

  return {
    completions: completionList,
    element: [list, waiting, more, announcement],
    show,
    expect: (name) => (pending.add(name), render()),
    hold,
    unfold,
    remove,
    pick,
    move,
    source,
    dismiss,
    onKey,
    hasMarked: () => Boolean(marked()),
    close: () => marked()?.close?.(),
    focus: () => items[groups.completions.length]?.focus(),
    setWriting(is) {
      [isWriting, chosen] = [is, undefined];
    },
  };
}
