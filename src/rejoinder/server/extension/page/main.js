// The extension's part in a page. It hears the agent, and tells the sidebar and the worker.
//
// It acts only on the agent's own keys and clicks, and on the sidebar's word. It listens for no
// message from the page, and holds neither the token nor any past answer.

import * as feedback from "../../console/client/feedback.js";
import { pickedBy } from "../../console/client/keys.js";
import { aim, isBox, isPlain, rangeIn, read, write } from "./box.js";
import { completions } from "./completion.js";
import { look, noteSelection } from "./conversation.js";
import { documents, focused } from "./frames.js";
import * as sending from "./sending.js";
import * as slots from "./slots.js";

const LOOKING_MILLISECONDS = 300;
const SETTLING_MILLISECONDS = 30; // for an editor to take up a moved caret, or new text
const MOVED_ON = "Another conversation is open now, so nothing was inserted.";
const NO_BOX = "There is no reply box to write in. Open the reply, click in it, and try again.";
const REFUSED = "This editor did not take the text. Copy it from here instead.";
const turns = new Map(); // by conversation, for a reply that is sent while the sidebar is away
let running; // an AbortController
let sidebar; // its port, while it shows this tab
let isEditing = false; // between the agent's key and its effect
let told; // what it last heard, as JSON

const settle = () => new Promise((resolve) => setTimeout(resolve, SETTLING_MILLISECONDS));

/** With the extension removed or updated, this script is left with nobody to ask. */
async function toWorker(message) {
  try {
    return await chrome.runtime.sendMessage(message);
  } catch {
    return undefined;
  }
}

function turnIn({ id }) {
  if (!turns.has(id)) turns.set(id, feedback.newTurn());
  return turns.get(id);
}

const completion = completions({
  look,
  ask: (request) => toWorker({ type: "complete", request }),
  took(suggestion, isAll, text) {
    const { request } = update();
    feedback.saw(turnIn(request), { ...request, typed: suggestion.text }, [suggestion]);
    if (isAll && feedback.isWholeReply(suggestion)) feedback.chose(turnIn(request), suggestion);
    feedback.completed(turnIn(request), text);
    slots.watch(text);
    sidebar?.postMessage({ type: "took", suggestion, isAll, text });
  },
});

/** Look at the page, pass on what has changed, and return what is there. */
function update() {
  const now = look();
  record(sending.outcome(now));
  completion.render(now);
  if (!sidebar) return now;
  const { request, note, box } = now;
  const state = { type: "state", request, note, text: box ? read(box).written : "" };
  const json = JSON.stringify(state);
  if (json !== told) sidebar.postMessage(state);
  told = json;
  return now;
}

function record(sent) {
  if (!sent) return;
  const { request, text } = sent;
  const turn = turnIn(request);
  turns.delete(request.id);
  if (sidebar) sidebar.postMessage({ type: "sent", request, text, completions: turn.completions });
  else
    for (const each of feedback.sent(turn, request, text))
      toWorker({ type: "record", record: each });
}

/** Write for the sidebar, but only in the conversation that it meant. */
async function insert({ id, text, offered, origin, ...how }) {
  function target() {
    const now = look();
    if (now.request.id !== id) throw new Error(MOVED_ON);
    if (!now.box) throw new Error(NO_BOX);
    return now;
  }
  const { request, box } = target();
  const around = aim(box, how);
  if (!isPlain(box)) await settle();
  if (target().box !== box || focused() !== box) throw new Error(MOVED_ON);
  const before = read(box);
  write(box, text, around, how);
  await settle();
  if (read(box).text === before.text && !how.isWhole) throw new Error(REFUSED);
  const holds = (each) => feedback.flat(each.text) === feedback.flat(read(box).written);
  feedback.saw(turnIn(request), request, offered);
  if (!how.isParagraph) feedback.chose(turnIn(request), offered.find(holds));
  if (origin) feedback.inserted(turnIn(request), { ...origin, text });
  slots.watch(text);
}

function onConnect(port) {
  if (!running) return port.disconnect();
  [sidebar, told] = [port, undefined];
  port.onDisconnect.addListener(() => sidebar === port && (sidebar = undefined));
  port.onMessage.addListener(async ({ number, ...message }) => {
    const error = await insert(message).catch(({ message }) => message);
    update();
    if (sidebar === port) port.postMessage({ type: "answer", number, error });
  });
  return update();
}

function onPress(event) {
  const now = update();
  const at = event.type === "keydown" && sidebar ? pickedBy(event) : -1;
  if (at >= 0) sidebar.postMessage({ type: "pick", at });
  const isUsed = at >= 0 || (event.type === "keydown" && completion.onKey(event));
  if (isUsed || slots.stops(event, now)) return withhold(event);
  // Words in an empty box begin another reply.
  if (now.box && !read(now.box).written) turns.delete(now.request.id);
  sending.press(event, now);
  return event.key === "Enter" && onEdit(); // Some editors keep the key from the browser.
}

function withhold(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** A question on `pointerdown` would swallow the click, so a button is stopped only now. */
function onClick(event) {
  if (!slots.isWatching()) return;
  const now = look();
  if (slots.stops(event, now)) (withhold(event), sending.cancel());
}

/** A script can cause an `input` that seems the agent's, but never a `beforeinput`. */
function onEdit() {
  isEditing = true;
  setTimeout(() => {
    isEditing = false;
    if (!running) return;
    completion.refresh(update()); // Some editors make the change themselves, with no `input`.
  });
}

const onSelected = () => setTimeout(() => running && (noteSelection(), update()));

const LISTENERS = Object.entries({
  keydown: onPress,
  pointerdown: onPress,
  click: onClick,
  beforeinput: onEdit,
  input: () => isEditing && completion.refresh(), // A timer would wait for the next frame.
  compositionstart: () => completion.setComposing(true),
  compositionend: () => (completion.setComposing(false), onEdit()),
  pointerup: onSelected,
  keyup: ({ shiftKey, key }) => (shiftKey || key === "Shift") && onSelected(),
  selectionchange: () => isBox(focused()) && !isPlain(focused()) && rangeIn(focused()),
  scroll: () => completion.render(),
  blur: () => (completion.clear(), setTimeout(listen)), // The focus may have gone into a new frame.
}).map(([type, listener]) => [type, (event) => event.isTrusted && listener(event)]);

/** Listen in every frame. Doing so twice changes nothing. */
function listen() {
  if (!running) return;
  const options = { capture: true, signal: running.signal };
  for (const { defaultView } of documents())
    for (const [type, listener] of LISTENERS)
      defaultView?.addEventListener(type, listener, options);
}

function stop() {
  running?.abort();
  sidebar?.disconnect();
  running = sidebar = undefined;
  completion.clear();
}

export function start() {
  if (running) return;
  running = new AbortController();
  const { signal } = running;
  const timer = setInterval(() => {
    if (!chrome.runtime?.id) return stop();
    listen();
    return (sidebar || sending.isPending() || completion.isShowing()) && update();
  }, LOOKING_MILLISECONDS);
  signal.onabort = () => clearInterval(timer);
  const onHide = () => {
    record(sending.outcome(null));
    sidebar = undefined; // A page that is kept for the Back button loses its port unawares.
  };
  addEventListener("pagehide", (event) => event.isTrusted && onHide(), { signal });
  addEventListener("pageshow", () => toWorker({ type: "look" }), { signal });
  listen();
  toWorker({ type: "look" });
}

chrome.runtime.onConnect.addListener(onConnect);
chrome.runtime.onMessage.addListener(({ type }) => void (type === "stop" && stop()));
