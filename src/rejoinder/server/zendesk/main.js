// The sidebar app: it frames the server's panel, and passes messages between that and Zendesk.
//
// It writes only to the editor, and never sends a reply. It holds one up only once, for a slot that
// it inserted and that is still open. The agent's token stays in the panel's frame.

import { flatten } from "./text.js"; // the extension's, which `package` adds
import { conversationOf, isOwnReply, messageOf, PATHS } from "./ticket.js";

const HEIGHT = "640px";
const READY_MILLISECONDS = 3000;
const DOUBLE_CLICK_MILLISECONDS = 1000;
const zendesk = ZAFClient.init();
const frame = document.getElementById("panel");
const problem = document.getElementById("problem");
const server = new URL(frame.dataset.src).origin;
const insertedSlots = new Set();
let warned; // of open slots: { text, time }
let isReady = false;
let known; // how many entries the conversation had
let submitted; // the public reply that is being submitted
let isRecorded = false; // The agent's next entry was recorded when it was submitted.
let queue = Promise.resolve();

const tell = (action, fields) =>
  isReady && frame.contentWindow.postMessage({ rejoinder: action, ...fields }, server);

/** Returns a handler whose runs keep the order of their events, and whose failures are shown. */
function inTurn(work) {
  return (given) => {
    queue = queue
      .then(() => work(given))
      .catch((error) => (problem.textContent = `Zendesk refused: ${error?.message ?? error}`));
  };
}

async function showConversation() {
  const ticket = await zendesk.get(PATHS);
  const { "ticket.conversation": entries, currentUser: user } = ticket;
  if (!entries) throw new Error("it gave no conversation. The app needs the Agent Workspace.");
  // A chat message is not submitted, so it is known only by appearing.
  for (const entry of entries.slice(known ?? entries.length).filter(isOwnReply(user))) {
    recordSubmitted();
    if (!isRecorded) tell("sent", messageOf(entry));
    isRecorded = false;
  }
  known = entries.length;
  const conversation = conversationOf(ticket);
  tell("show", { conversation, user: { id: user.id, name: user.name }, canReplace: true });
}

/** It is HTML, or in a chat perhaps plain text. A space at its end stays, since typing goes on. */
function editorText(content) {
  if (!/^\s*<[a-z]/i.test(content)) return content;
  const { body } = new DOMParser().parseFromString(content, "text/html"); // It runs and loads nothing.
  return flatten(body)
    .text.replace(/\n\s*\n/g, "\n\n")
    .replace(/\n\s*$/, "");
}

async function comment() {
  const given = await zendesk.get(["comment.text", "comment.type"]);
  const text = editorText(given["comment.text"] ?? "");
  return { text, isNote: given["comment.type"] === "internalNote" };
}

const tellTyped = async () => tell("typed", { text: (await comment()).text });

async function noteSubmitted() {
  const { text, isNote } = await comment();
  submitted = isNote ? undefined : text.trim();
}

/** Returns true to let Zendesk save, or else the reason to show. */
async function checkSlots() {
  const { text, isNote } = await comment();
  const open = [...insertedSlots].filter((slot) => text.includes(slot));
  if (isNote || !open.length) return true;
  if (warned?.text !== text) warned = { text, time: Date.now() };
  else if (Date.now() - warned.time > DOUBLE_CLICK_MILLISECONDS) return true;
  return `Still to fill: ${open.join(", ")}. Submit again to send it as it is.`;
}

function recordSubmitted() {
  if (!submitted) return;
  tell("sent", { text: submitted });
  submitted = undefined;
  isRecorded = true;
}

async function write(change) {
  problem.textContent = "";
  try {
    await change();
  } finally {
    await tellTyped();
  }
}

async function hear({ rejoinder: action, html, slots = [] }) {
  for (const slot of slots) insertedSlots.add(slot);
  if (action === "insert") await write(() => zendesk.invoke("ticket.editor.insert", html));
  if (action === "replace") await write(() => zendesk.set("comment.text", html));
  if (action !== "ready") return;
  isReady = true;
  problem.textContent = "";
  await showConversation();
  await tellTyped();
}

/** A browser does not say why a frame stayed empty, so name both causes. */
async function explainSilence() {
  const { account } = await zendesk.context();
  if (isReady) return;
  const origins = `https://${account.subdomain}.zendesk.com\n${location.origin}`;
  problem.textContent = `The panel did not load. Check that ${server} can be reached, and have a lead allow these sites in Rejoinder’s Set-up:\n${origins}`;
}

addEventListener("message", ({ data, origin, source }) => {
  if (source === frame.contentWindow && origin === server) inTurn(hear)(data);
});
zendesk.on("ticket.conversation.changed", inTurn(showConversation));
zendesk.on("ticket.subject.changed", inTurn(showConversation));
zendesk.on("ticket.assignee.group.name.changed", inTurn(showConversation));
zendesk.on("comment.text.changed", inTurn(tellTyped));
// A fault here must never keep a ticket from being saved.
zendesk.on("ticket.save", async () => {
  const verdict = insertedSlots.size ? await checkSlots().catch(() => true) : true;
  return verdict === true || Promise.reject(verdict);
});
zendesk.on("ticket.submit.start", inTurn(noteSubmitted));
zendesk.on("ticket.submit.done", inTurn(recordSubmitted));
zendesk.on(
  "ticket.submit.fail",
  inTurn(() => (submitted = undefined)),
);
zendesk.invoke("resize", { width: "100%", height: HEIGHT });
setTimeout(inTurn(explainSilence), READY_MILLISECONDS);
frame.src = frame.dataset.src;
