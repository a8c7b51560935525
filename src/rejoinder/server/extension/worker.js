// The service worker. It asks the server on a page's behalf, so that no page is near the token.
//
// A page gets only completions, which every agent may see. Past answers stay in the sidebar.
// All feedback leaves from here, since a page or the sidebar may close before the server is back.

import { outbox } from "../console/client/outbox.js";
import { connect } from "./server.js";
import * as sites from "./sites.js";
import { recall, SIGNED_OUT, unsent } from "./storage.js";

const PATIENCE_MILLISECONDS = 10_000;
const client = connect();
const feedback = outbox({ feedback: (record) => reported(client.feedback(record)) }, unsent);
let trouble;

const services = {
  async complete({ request }) {
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    return (await reported(client.suggest(request, { signal }))).suggestions[0];
  },
  async record({ record }) {
    if ((await recall("name")) !== SIGNED_OUT) feedback.add(record);
  },
};

/** Mark the toolbar's button, for an agent whose sidebar is closed. */
function report(message) {
  if (message === trouble) return;
  trouble = message;
  chrome.action.setBadgeText({ text: message && "!" });
  chrome.action.setTitle({ title: message ? `Rejoinder: ${message}` : "Rejoinder" });
}

async function reported(request) {
  try {
    const answer = await request;
    report("");
    return answer;
  } catch (error) {
    report(error.message);
    throw error;
  }
}

async function serve(message, { origin }) {
  const isOn = origin === location.origin || (await sites.listed()).includes(origin);
  return isOn ? services[message.type](message) : undefined;
}

chrome.runtime.onMessage.addListener((message, sender, answer) => {
  if (!Object.hasOwn(services, message.type)) return false;
  serve(message, sender).then(answer, () => answer());
  return true;
});

// The click also reveals the tab's address, so the sidebar can offer to turn that site on.
chrome.action.onClicked.addListener(({ windowId }) => {
  chrome.sidePanel.open({ windowId });
  chrome.runtime.sendMessage({ type: "look" }).catch(() => {}); // It may not be open yet.
});

chrome.runtime.onInstalled.addListener(sites.register); // An update unregisters the script.
chrome.permissions.onRemoved.addListener(sites.register);
