// Templates: the review queue, its filters and its keys.

import { latestOnly } from "../client/latest.js";
import { $, el, fill } from "../common/dom.js";
import { onErased } from "../common/erasures.js";
import { onFinished } from "../common/jobs.js";
import { shortcuts } from "../common/keys.js";
import { failure, loading, note, toast } from "../common/notices.js";
import { counted, folded, listed, number } from "../common/words.js";
import { forgetDetail, lastChange, showDetail, stateBadge, waiting } from "./detail.js";
import { openEditor } from "./editor.js";
import * as exchange from "./exchange.js";
import { failureList } from "./failures.js";
import * as library from "./library.js";
import { openMerging } from "./merging.js";
import { forgetArticles } from "./problem.js";
import { emptiness, progress, row } from "./queue.js";
import { openRules } from "./rules.js";

const ROWS_AT_A_TIME = 40;
const POLL_MILLISECONDS = 2000;
const DECISIONS = { approved: "Approved", blocked: "Blocked", rejected: "Rejected" };
const page = $("templates-page");
const queue = $("queue");
const search = $("template-search");
const latest = latestOnly();
const failures = failureList($("save-failures"));
let state = "unreviewed";
let visible = [];
let selected;
// Someone else has changed what is selected. No decision counts until the lead has taken that in.
let isHeld = false;
let lingering; // what someone else has decided, kept in the queue while the lead is on it
let isCutOff = false; // Polls are failing, which is said once.

export function show() {
  if (!library.templates.length) fill($("queue-note"), loading("Loading templates…"));
  forgetArticles();
  const loaded = () => {
    const has = (name) => library.templates.some((template) => template.state === name);
    if (state === "unreviewed" && !has(state) && has("proposed")) state = "proposed";
    render();
    if (document.activeElement === page) focusQueue();
    followLink();
  };
  latest(library.load(), loaded, (error) => fill($("queue-note"), failure(error, show)));
}

/** Open what the address names: `#templates/ID`, or `#templates/new?title=WORDS`. */
function followLink() {
  const [, name, query] = location.hash.match(/^#templates\/([^?]+)\??(.*)/) ?? [];
  if (!name) return;
  history.replaceState(null, "", "#templates"); // The same link then works again.
  if (name === "new") return add({ title: new URLSearchParams(query).get("title") });
  const template = library.templates.find(({ id }) => encodeURIComponent(id) === name);
  if (template) return reveal(template);
  hold("That template is no longer in the library.");
}

/** Keep up with other leads while the page is in sight. */
async function poll() {
  if (!page.hidden && !document.hidden) await catchUp();
  setTimeout(poll, POLL_MILLISECONDS);
}

async function catchUp() {
  try {
    await library.catchUp();
    failures.clear("polling");
    isCutOff = false;
  } catch ({ message }) {
    if (!isCutOff) failures.add("polling", { message: `Others’ decisions are not shown. ${message}` });
    isCutOff = true;
  }
}

/** Show the library as it is now. A template never changes or leaves under a lead's hand unsaid. */
function follow() {
  const [old, now] = [selected, library.find(selected?.id)];
  if (now === old) return render();
  lingering = now;
  render(now ?? library.find(neighbour()?.id));
  if (now) hold(`${lastChange(now)}, while you had it open. It is now `, stateBadge(now));
  else hold(`“${old.title}” was removed or merged meanwhile.`);
}

function hold(...news) {
  if (!selected) return toast(news[0], "error");
  const onclick = () => {
    release();
    focusQueue();
  };
  isHeld = true;
  const button = el("button.small", { onclick }, "I have read it");
  fill($("meanwhile"), note("warning", el("p", news), button));
}

function release() {
  isHeld = false;
  fill($("meanwhile"));
}

function saveFailed({ detail: { template, error, state: decision, step } }) {
  const isStale = error.code === "conflict";
  const current = () => library.find(template.id);
  const retry = () => {
    failures.clear(template.id);
    if (step) return undo(step);
    library.decide(template, decision);
    render();
  };
  const what = decision ? `“${template.title}” was not saved.` : "Nothing was undone.";
  // It may have been only the answer that was lost.
  const isDone = () => decision && !error.status && current()?.state === decision;
  failures.add(
    template.id,
    { message: isStale ? error.message : `${what} ${error.message}`, code: error.code },
    { "Try again": !isStale && retry, Show: () => current() && reveal(current()) },
    isDone,
  );
  toast(what, "error");
  follow();
  if (isStale) catchUp();
}

function render(wanted = selected) {
  const words = listed(folded(search.value), /\s/);
  const matching = library.templates.filter((template) => library.matches(template, words));
  const inState = (name) => matching.filter((template) => !name || template.state === name);
  for (const button of $("states").children) {
    button.ariaPressed = button.value === state;
    button.lastChild.textContent = number(inState(button.value).length);
  }
  const rejected = $("states").querySelector("[value=rejected]");
  rejected.hidden = state !== "rejected" && !inState("rejected").length;
  if (wanted !== lingering) lingering = undefined;
  const shown = new Set([lingering, ...inState(state)]);
  visible = library.templates.filter((template) => shown.has(template));
  page.classList.toggle("shows-proposals", state === "proposed");
  $("queue-order").textContent = `Most ${state === "proposed" ? "asked" : "typing saved"} first`;
  $("undo").disabled = !library.canUndo();
  $("review-progress").textContent = progress();
  if (!visible.length && $("review").contains(document.activeElement)) page.focus();
  $("review").hidden = !visible.length;
  fill($("queue-note"), !visible.length && emptiness(state, words.length > 0));
  const { scrollTop, childElementCount } = queue;
  const isSame = wanted === selected;
  fill(queue);
  extendTo(Math.max(visible.indexOf(wanted) + ROWS_AT_A_TIME, isSame ? childElementCount : 0));
  queue.scrollTop = scrollTop;
  select(visible.includes(wanted) ? wanted : visible[0]);
  if (isSame && wanted === selected) queue.scrollTop = scrollTop; // The lead may have scrolled away.
}

function extendTo(length) {
  const more = visible.slice(queue.children.length, length);
  queue.append(...more.map((template) => row(template, state, () => select(template))));
}

function select(template) {
  if (template !== selected) release();
  selected = template;
  if (!template) return;
  const at = visible.indexOf(template);
  extendTo(at + 10);
  const item = queue.children[at];
  queue.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  item.ariaSelected = "true";
  queue.setAttribute("aria-activedescendant", item.id);
  // Not scrollIntoView, which would move the whole page too.
  const least = item.offsetTop + item.offsetHeight - queue.clientHeight;
  queue.scrollTop = Math.min(item.offsetTop, Math.max(least, queue.scrollTop));
  showDetail(template);
}

function move(step) {
  select(visible[Math.max(0, Math.min(visible.length - 1, visible.indexOf(selected) + step))]);
}

function neighbour() {
  const at = visible.indexOf(selected);
  return visible[at + 1] ?? (state ? visible[at - 1] : selected);
}

const focusQueue = () => ($("review").hidden ? page : queue).focus({ preventScroll: true });

function decide(decision) {
  if (!selected || selected.state === decision) return;
  if (isHeld) return toast("Nothing was decided. Read the note above the template first.", "error");
  if (decision === "rejected" && selected.origin !== "answer") return;
  const next = neighbour();
  library.decide(selected, decision);
  toast(`${DECISIONS[decision] ?? "Back in the queue"}: ${selected.title}`);
  render(next);
}

function reveal(template) {
  release();
  if (state && template.state !== state) state = template.state;
  if (!library.matches(template, listed(folded(search.value), /\s/))) search.value = "";
  render(template);
  focusQueue();
}

function undo(step) {
  const template = library.undo(step);
  if (!template) return render();
  toast(`Undone: ${template.title}`);
  const restored = library.find(template.id);
  if (restored) return reveal(restored);
  render(template === selected ? neighbour() : selected);
}

function edit() {
  if (!selected) return;
  const [before, next] = [selected.state, neighbour()];
  openEditor(selected, (saved) => {
    release();
    render(saved?.state === before ? saved : library.find(next?.id));
    focusQueue();
  });
}

function merge() {
  if (!selected) return;
  openMerging(selected, (merged, count) => {
    toast(`Merged ${counted(count, "template")} into: ${merged.title}`);
    reveal(merged);
  });
}

const add = (start) => openEditor(null, reveal, start);

const ACTIONS = {
  a: [$("approve"), () => decide("approved")],
  b: [$("block"), () => decide("blocked")],
  x: [$("reject"), () => decide("rejected")],
  r: [$("reset"), () => selected && decide(waiting(selected))],
  m: [$("merge"), merge],
  e: [$("edit"), edit],
  n: [$("add-template"), () => add()],
  u: [$("undo"), undo],
};
for (const [key, [button, action]] of Object.entries(ACTIONS)) {
  // A decision brings up the next template. Neither the second click of a double click, nor Enter
  // on a button that kept the focus, may decide on that one unread.
  button.onclick = ({ detail }) => {
    if (key === "u") return action();
    focusQueue();
    if (detail < 2) action();
  };
  shortcuts(page, { [key]: action });
}
shortcuts(page, { "/": () => (search.focus(), search.select()) });
shortcuts(page, { j: () => move(1), k: () => move(-1) }, { repeats: true });

queue.addEventListener("keydown", (event) => {
  const step = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: 10,
    PageUp: -10,
    Home: -Infinity,
    End: Infinity,
  }[event.key];
  if (!step) return;
  event.preventDefault();
  move(step);
});
queue.addEventListener("scroll", () => {
  if (queue.scrollTop > queue.scrollHeight - 2 * queue.clientHeight)
    extendTo(queue.children.length + ROWS_AT_A_TIME);
});

search.oninput = () => render(null);
search.onkeydown = (event) => {
  if (event.isComposing || !["Enter", "Escape", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Escape") search.value = "";
  render();
  focusQueue();
};
for (const button of $("states").children) {
  button.onclick = () => {
    state = button.value;
    render(null);
  };
}
$("open-rules").onclick = openRules;
library.events.addEventListener("change", follow);
library.events.addEventListener("change", failures.clearMended);
library.events.addEventListener("failed", saveFailed);
library.events.addEventListener("saved", ({ detail }) => failures.clear(detail.template.id));
exchange.events.addEventListener("imported", show);
onFinished("mine", () => page.hidden || show());
onErased(() => {
  library.forgetUndos();
  forgetDetail();
  if (!page.hidden) show();
});
setTimeout(poll, POLL_MILLISECONDS);
