// Use and typing saved, for each agent and each template, over a period that the lead chooses.

import { latestOnly } from "../client/latest.js";
import { address, get } from "../common/api.js";
import { $, el, fill } from "../common/dom.js";
import { failure, loading } from "../common/notices.js";
import { counted, number, percent } from "../common/words.js";

const FIRST_ROWS = 10;
const DAY_MILLISECONDS = 86_400_000;
const KINDS = {
  suggestion: "suggestions",
  answer: "past answers",
  article: "articles",
  draft: "drafts",
  completion: "grey text",
};
const { period, since, until } = $("usage-period").elements;
const latest = latestOnly();

const daysAgo = (days) => new Date(Date.now() - days * DAY_MILLISECONDS).toISOString().slice(0, 10);
const share = ({ saved, characters }) => percent(saved / (characters || 1));

export function show() {
  if (period.value === "all") since.value = until.value = "";
  else if (period.value !== "chosen") [since.value, until.value] = [period.value - 1, 0].map(daysAgo);
  fill($("usage-note"), !$("usage-body").children.length && loading("Counting…"));
  $("usage-body").ariaBusy = "true";
  const days = { since: since.value, until: until.value };
  return latest(get("usage", days), (usage) => loaded(usage, days), failed);
}

function loaded({ total, agents, templates }, days) {
  const isEmpty = !total.replies && !templates.some(({ offered }) => offered);
  fill($("usage-note"), isEmpty ? nothing(days) : total.replies > 0 && summary(total));
  const parts = !isEmpty && [
    heading("By agent", "agents", days),
    agentTable(agents),
    heading("By template", "templates", days),
    templateTable(templates),
    el("p", el("small", "A suggestion that is no template counts only for its agent.")),
  ];
  fill($("usage-body"), parts).ariaBusy = null;
}

function failed(error) {
  fill($("usage-body")).ariaBusy = null; // Its figures are another period's.
  fill($("usage-note"), failure(error, error.status !== 400 && show));
}

function nothing(days) {
  const isBounded = days.since || days.until;
  return el(
    "p.empty",
    isBounded ? "No reply was recorded in this period. " : "No reply has been recorded yet. ",
    "Each is counted when an agent copies it from the ",
    el("a", { href: "#reply" }, "Reply page"),
    ", or sends it from a help desk that is connected.",
  );
}

function summary(total) {
  const replies = `${number(total.helped)} of ${number(total.replies)}`;
  return el(
    "p.total",
    el("strong", `${share(total)} of the typing was saved`),
    `: ${counted(total.saved, "character")}. Help went into ${replies} `,
    total.replies === 1 ? "reply." : "replies.",
  );
}

function heading(title, table, days) {
  const href = address(`usage/${table}.csv`, days);
  const link = { href, download: "", ariaLabel: `Download CSV of ${table}` };
  return el("div.heading", el("h3", title), el("a.button", link, "Download CSV"));
}

function agentTable(agents) {
  if (!agents.length) return el("p.empty", "Suggestions were shown, but no reply was recorded.");
  const columns = ["Agent", "Replies", "With help", "Characters saved", "Share saved"];
  return table("agents", columns, agents, (own) => [
    [el("bdi", own.agent ?? "No name given"), el("small", kindsOfHelp(own.helped_by))],
    ...[own.replies, own.helped, own.saved].map(number),
    share(own),
  ]);
}

function kindsOfHelp(counts) {
  const used = Object.entries(counts).filter(([, count]) => count);
  const parts = used.map(([kind, count]) => `${KINDS[kind]} in ${number(count)}`.replaceAll(" ", "\xa0"));
  return parts.join(", ");
}

function templateTable(templates) {
  if (!templates.length) {
    const link = el("a", { href: "#templates" }, "Templates page");
    return el("p.empty", "No template was offered or used. Find, write or import some on the ", link, ".");
  }
  const columns = ["Template", "Offered", "Used", "Unchanged", "Edited", "Characters saved"];
  return table("templates", columns, templates, (own) => [
    [el("bdi", own.title), own.state === "blocked" && el("small", "now blocked")],
    ...[own.offered, own.used, own.unchanged, own.edited, own.saved].map(number),
  ]);
}

/** `cellsOf(item)` returns a row's heading, and then its figures. */
function table(name, columns, items, cellsOf) {
  const row = (item) => {
    const [title, ...figures] = cellsOf(item);
    return el("tr", el("th", { scope: "row" }, title), figures.map((figure) => el("td", figure)));
  };
  const head = el("thead", el("tr", columns.map((column) => el("th", { scope: "col" }, column))));
  const body = el("tbody", items.slice(0, FIRST_ROWS).map(row));
  const region = { id: `usage-${name}`, role: "region", ariaLabel: `Use by ${name}`, tabIndex: 0 };
  const scroller = el("div.scrolls", region, el("table", head, body));
  const onclick = () => {
    fill(body, items.map(row));
    scroller.focus({ preventScroll: true });
    more.remove();
  };
  const more = el("button.quiet", { onclick }, `Show all ${number(items.length)} ${name}`);
  return [scroller, items.length > FIRST_ROWS && more];
}

$("usage-period").onsubmit = (event) => event.preventDefault();
$("usage-period").onchange = ({ target }) => {
  if (target !== period) period.value = "chosen";
  show();
};
