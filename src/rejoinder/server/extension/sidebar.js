// The browser's side panel: signing in, turning sites on, and the panel for the tab in front.
//
// It is no part of any web page, so no page can read it, frame it or click in it.

import { createClient } from "../console/client/client.js";
import { HELD_KEY } from "../console/client/keys.js";
import { $, el, fill, onSubmit } from "../console/common/dom.js";
import { failure } from "../console/common/notices.js";
import { keptFor, signOut } from "../console/panel/kept.js";
import { mountPanel } from "../console/panel/panel.js";
import { connect } from "./server.js";
import { SERVER } from "./settings.js";
import * as sites from "./sites.js";
import { keep, recall, SIGNED_OUT, unsent } from "./storage.js";
import { frontTab } from "./tab.js";

const REVOKED = "Your token is no longer valid, and may be revoked. Ask a lead for a new one.";
const NOT_A_SITE = "That is not a web address. Write it as https://desk.example.com.";
const NOT_ALLOWED = "The browser did not allow this site. Try again, and choose Allow.";
const PAUSE_MILLISECONDS = 200;
const client = connect(askToSignIn);
let panel; // once the agent is signed in
let shown; // what the page last said of itself: { request, note, text }
let timer; // while the panel has not heard the latest text
let offered = []; // the latest suggestions for this conversation

const withoutText = ({ request, note }) => JSON.stringify([request, note]);
const say = (error) => fill($("problem"), error && failure(error));

const tab = await frontTab({
  state(state) {
    const isNew = state.request.id !== shown?.request.id;
    const hasChanged = !isNew && state.text !== shown.text;
    const isAsShown = shown && withoutText(state) === withoutText(shown);
    if (isNew) {
      tell();
      offered = [];
    }
    shown = state;
    if (!isAsShown) panel.show(state.request, { note: state.note });
    if (hasChanged) tellSoon(state.text);
    if (isNew) layOut();
  },
  pick({ at }) {
    tell();
    panel.pick(at);
  },
  took({ suggestion, isAll, text }) {
    tell();
    panel.took(suggestion, isAll, text);
  },
  sent({ request, text, completions }) {
    tell();
    panel.show(request, { note: shown?.note });
    panel.sent(text, completions);
  },
  gone(url) {
    tell();
    shown = undefined;
    panel?.clear();
    $("site").defaultValue = /^https?:/.test(url) ? new URL(url).origin : "";
    layOut();
  },
});

/** The panel asks the server anew for each text, so it waits while grey text is being fetched. */
function tellSoon(text) {
  clearTimeout(timer);
  timer = setTimeout(tell, PAUSE_MILLISECONDS);
  if (!text) tell(); // It must know that another reply begins.
}

function tell() {
  if (!timer) return;
  clearTimeout(timer);
  timer = undefined;
  panel.typed(shown.text);
}

/** The page refuses to write unless it still shows the conversation that the panel does. */
const write = (how) => tab.ask({ ...how, id: shown?.request.id, offered });
const box = {
  text() {
    tell();
    return shown?.text;
  },
  insert: (text, how) => write({ ...how, text }),
  replace: (text, how) => write({ ...how, text, isWhole: true }),
  complete: (typed, suggestions) => suggestions.length && (offered = suggestions),
};

/** The worker sends it, since the sidebar may close first. */
const outbox = { add: (record) => chrome.runtime.sendMessage({ type: "record", record }) };

async function layOut() {
  const isIn = $("sign-in").hidden;
  $("panel").hidden = !isIn || !shown;
  $("turn-on").hidden = !isIn || Boolean(shown);
  $("account").hidden = !isIn;
  fill($("sites"), (await sites.listed()).map(siteRow));
}

function siteRow(origin) {
  const onclick = () => sites.turnOff(origin).then(layOut, say);
  return el("li", origin, el("button.small", { onclick }, "Turn off"));
}

async function askToSignIn() {
  if (!$("sign-in").hidden) return;
  $("sign-in").hidden = false;
  tab.leave();
  if (await recall("token")) say(new Error(REVOKED));
}

async function enter() {
  try {
    const { name, has_sign_in } = await client.me();
    await keep("name", name);
    fill($("who"), `Signed in as ${name}`);
    $("signed-in").hidden = !has_sign_in;
  } catch (error) {
    if (error.status === 401) return;
    // With a token, the panel says what is wrong for as long as it lasts.
    if (!(await recall("token"))) return fill($("problem"), failure(error, enter));
  }
  say();
  panel = mountPanel($("panel"), {
    client,
    box,
    outbox,
    kept: keptFor((await recall("name")) ?? ""),
  });
  tab.follow();
}

onSubmit($("sign-in"), async (fields) => {
  const token = fields.token.trim();
  let name;
  try {
    ({ name } = await createClient({ base: SERVER, token: () => token }).me());
  } catch (error) {
    return say(error);
  }
  if (name !== (await recall("name"))) await unsent.clear(); // It would count as this agent's.
  await keep("name", name);
  await keep("token", token);
  location.reload(); // Nothing that the last token was shown stays.
});

onSubmit($("turn-on"), async ({ site }) => {
  const url = URL.parse(site.includes("://") ? site : `https://${site.trim()}`);
  if (!/^https?:\/\/[\w.-]+(:\d+)?$/.test(url?.origin)) return say(new Error(NOT_A_SITE));
  try {
    if (!(await sites.turnOn(url.origin))) throw new Error(NOT_ALLOWED);
    $("turn-on").reset();
    say();
  } catch (error) {
    say(error);
  }
  layOut();
});

$("sign-out").onclick = async () => {
  await Promise.all([keep("token", ""), keep("name", SIGNED_OUT)]);
  panel?.close();
  await unsent.clear();
  signOut();
  location.reload();
};
addEventListener("keydown", tell, { capture: true }); // The panel's keys act on the latest text.

fill($("server"), SERVER);
const key = (name) => el("kbd", name);
fill($("keys"), key(`${HELD_KEY}+1`), " to ", key("9"), " takes one. ", key("Tab"), " completes.");
enter();
