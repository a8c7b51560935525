// Starts the console: finds who is signed in, and shows the page that the address names.
// An address such as #setup/train also names a step on that page.

import { client, get } from "./common/api.js";
import { $, $$ } from "./common/dom.js";
import { followJobs } from "./common/jobs.js";
import { shortcuts } from "./common/keys.js";
import { failure, loading } from "./common/notices.js";
import { offerRemedies } from "./common/remedies.js";
import { identify, me } from "./common/session.js";
import "./common/shell.js";
import * as reply from "./reply/page.js";
import * as report from "./report/page.js";
import * as setup from "./setup/page.js";
import * as templates from "./templates/page.js";

const pages = new Map([["reply", reply]]);

function showPage() {
  const [wanted, step] = location.hash.slice(1).split("/");
  const name = pages.has(wanted) ? wanted : "reply";
  for (const dialog of $$("dialog[open]")) dialog.close();
  for (const other of pages.keys()) $(`${other}-page`).hidden = other !== name;
  for (const link of $$("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.title = `${$(`${name}-title`).textContent} · Rejoinder`;
  $(`${name}-page`).focus({ preventScroll: true });
  scrollTo(0, 0);
  pages.get(name).show();
  $(`${step}-step`)?.scrollIntoView();
}

async function admitLead() {
  const status = await get("status");
  setup.flagFailure(status);
  const isNew = !status.model && !status.articles && !Object.values(status.templates).some(Boolean);
  if (isNew && !location.hash) history.replaceState(null, "", "#setup");
  pages.set("templates", templates).set("report", report).set("setup", setup);
  for (const part of $$("[data-lead]")) part.hidden = false;
  const go = (name) => () => (location.hash = name);
  shortcuts(document.body, {
    "g r": go("reply"),
    "g t": go("templates"),
    "g p": go("report"),
    "g s": go("setup"),
  });
  offerRemedies();
  followJobs();
}

async function start() {
  $("startup").replaceChildren(loading("Loading…"));
  try {
    await identify();
    if (me.role === "lead") await admitLead();
  } catch (error) {
    return $("startup").replaceChildren(failure(error, start));
  }
  $("startup").replaceChildren();
  reply.start(client);
  addEventListener("hashchange", showPage);
  showPage();
}

start();
