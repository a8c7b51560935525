// The conversation being answered: pasting it, correcting it and showing it.

import { latestOnly } from "../client/latest.js";
import { newId } from "../client/outbox.js";
import { copyText } from "../common/clipboard.js";
import { $, el, fieldsOf, fill } from "../common/dom.js";
import { ROLE_NAMES } from "../common/messages.js";
import { failure, toast } from "../common/notices.js";
import { isEmbedded } from "../common/session.js";
import { chatLine, isMail, letter } from "./thread.js";

const SHOWN_MESSAGES = 200;
const GREETING_LENGTH = 40; // Two customers may open with the same words, up to about this many.
const box = $("paste");
const context = $("context");
const latest = latestOnly();
let id;
let origin = {}; // { key, isReplay }
let messages = [];
let read; // asks the server for the turns in a text
let typed = {}; // what was last in the box, as { text, messages }
let isReadingTyped = false;

/**
 * Fires "change" after an edit, "message" for new messages, "new" for another conversation, and
 * "leave" when the agent would remove the last message.
 */
export const events = new EventTarget();
const tell = (name) => events.dispatchEvent(new Event(name));

export const connect = (reader) => (read = reader);

/** Returns the conversation as a request, including what is still being typed in the box. */
export function request() {
  const given = Object.entries(fieldsOf(context)).filter(([, value]) => value.trim());
  return { ...Object.fromEntries(given), id, messages: [...messages, ...inBox()] };
}

/** Returns { key, isReplay }. The key tells it from all others, though a pasted one has no id. */
export const identity = () => origin;

/** Until the server has read it, the box's text counts as the customer's. */
function inBox() {
  const text = box.value.trim();
  if (!text) return [];
  return text === typed.text ? typed.messages : [{ role: "customer", text }];
}

export function open(record = { messages: [] }, { key = newId(), isReplay } = {}) {
  latest();
  $("another").close();
  tell("new");
  origin = { key, isReplay };
  id = record.id?.toString();
  messages = [];
  box.value = context.elements.subject.value = "";
  for (const field of context.elements)
    if (field.dataset.isGiven) field.value = field.dataset.isGiven = "";
  add(record);
}

/** Replace the messages with the help desk's current ones. */
export function update(record) {
  messages = [];
  add(record);
}

/** Have the server read a text, and `take` it. If that fails, it is in the box, with the reason. */
export function paste(text, take) {
  if (!text.trim()) return;
  const held = box.value;
  function done(record) {
    // What the agent has typed in the meantime stays.
    if (box.value.startsWith(held)) box.value = box.value.slice(held.length);
    fill($("paste-error"));
    take(record);
  }
  function failed(error) {
    if (!box.value.startsWith(text)) box.value = [box.value, text].filter(Boolean).join("\n");
    const mayPass = !error.status || error.status >= 500;
    fill($("paste-error"), failure(error, mayPass && (() => paste(box.value, take))));
  }
  box.ariaBusy = "true";
  const reading = read(text).finally(() => (box.ariaBusy = null));
  latest(reading, done, failed);
}

export function addReply(text, author) {
  messages = [...request().messages, { role: "agent", text, author }];
  latest();
  box.value = "";
  renderLatest();
}

function add(record) {
  for (const field of context.elements) {
    if (typeof record[field.name] !== "string") continue;
    field.value = record[field.name];
    field.dataset.isGiven = "true"; // It is cleared with the conversation, unlike the agent's own.
  }
  if (!messages.length) id ??= record.id?.toString();
  messages = [...messages, ...record.messages];
  renderLatest();
  tell("message");
}

/**
 * Add to the conversation, but ask if it may be another customer's. Any paste may be, so while a
 * reply is written each one is asked about.
 */
function goOn(record, text, isPasted) {
  const hasReply = Boolean($("draft").value.trim());
  const extend = () => (isRepeatedIn(record) ? update(record) : add(record));
  const seemsSame = isRepeatedIn(record) ? saysEnough() : isNextMessage(record);
  if (!messages.length || (seemsSame && !(isPasted && hasReply))) return extend();
  const dialog = $("another");
  $("another-loss").hidden = !hasReply;
  const answered = (act) => () => (dialog.close(), act(), $("draft").focus());
  $("another-new").onclick = answered(() => open(record));
  $("another-same").onclick = answered(extend);
  // What is in the box counts as the conversation's. A paste is still on the clipboard.
  dialog.oncancel = () => isPasted || (box.value = text);
  dialog.showModal();
}

const namesIn = (all) => all.flatMap(({ role, author }) => (role === "customer" && author) || []);

/** Whether the record is this conversation again, now longer. */
function isRepeatedIn({ messages: given }) {
  const isThere = ({ role, text, author }, at) =>
    given[at].role === role &&
    given[at].text === text &&
    (role !== "customer" || given[at].author === author);
  return given.length >= messages.length && messages.every(isThere);
}

/** Whether the conversation is more than a greeting, with which any other might open. */
function saysEnough() {
  const said = messages.filter(({ role }) => role === "customer").map(({ text }) => text);
  return said.join("").length > GREETING_LENGTH || namesIn(messages).length > 0;
}

/** Whether it is one message, with no sign of being someone else's. */
function isNextMessage({ messages: given, subject, id: givenId = id }) {
  const [names, [name]] = [namesIn(messages), namesIn(given)];
  const known = context.elements.subject.value;
  const isOnSubject = !subject || (known && (subject.includes(known) || known.includes(subject)));
  const isSameName = !name || !names.length || names.includes(name);
  return given.length <= 1 && givenId === id && isOnSubject && isSameName;
}

function change(at, replacements) {
  const changed = messages.flatMap((message, index) => (index === at ? replacements : message));
  if (!changed.length) return tell("leave"); // The reply must not wait for the next customer.
  messages = changed;
  render();
  ($(`role-${at}`) ?? box).focus();
  tell("change");
}

function controls(message, at) {
  const { role, text } = message;
  const other = role === "customer" ? "agent" : "customer";
  const action = (label, title, onclick, properties) =>
    el(
      "button.quiet.small",
      { title, ariaLabel: `${label}: ${title}`, onclick, ...properties },
      label,
    );
  const paragraphs = text
    .split(text.includes("\n\n") ? /\n{2,}/ : "\n")
    .filter((part) => part.trim());
  const split = () =>
    change(
      at,
      paragraphs.map((part) => ({ ...message, text: part })),
    );
  const copy = async () => (await copyText(text)) && toast("Copied.");
  return [
    action(
      `${ROLE_NAMES[role]} ⇄`,
      `change to ${other}`,
      () => change(at, [{ text, role: other }]),
      { id: `role-${at}` },
    ),
    el(
      "span.more",
      role === "agent" && action("Copy", "copy this message", copy),
      paragraphs.length > 1 && action("Split", "make a message of each part", split),
      action("Remove", "take this message out", () => change(at, [])),
    ),
  ];
}

function render() {
  const isEmpty = !messages.length;
  const first = Math.max(0, messages.length - SHOWN_MESSAGES);
  const isLetters = isMail(context.elements.subject.value, messages);
  const asked = latestQuestion();
  const shown = messages.slice(first).map((message, index) => {
    const at = first + index;
    const tools = isEmbedded ? null : controls(message, at);
    return isLetters ? letter(message, tools, at < asked) : chatLine(message, tools);
  });
  fill($("thread"), shown).classList.toggle("is-mail", isLetters);
  $("replay-note").hidden = !origin.isReplay;
  fill($("paste-error"));
  showSubject();
  $("new-conversation").hidden = $("thread").hidden = isEmpty;
  $("paste-label").textContent = isEmpty ? "Paste a conversation" : "Add the next message";
  box.placeholder = isEmpty
    ? "Customer: Where is my parcel?\nAgent: What is the order number?\nCustomer: It is 48213."
    : "Add the next message";
  box.rows = isEmpty ? 7 : 1;
}

/** Returns where the customer's latest run of messages begins. */
function latestQuestion() {
  const last = messages.findLastIndex(({ role }) => role === "customer");
  return messages.findLastIndex(({ role }, at) => at < last && role !== "customer") + 1;
}

function renderLatest() {
  render();
  scrollToLatest();
}

/** A chat is read at its end, and a letter from its start. */
export function scrollToLatest() {
  const thread = $("thread");
  const isAsked = thread.matches(".is-mail") && messages.at(-1)?.role === "customer";
  thread.scrollTop = isAsked ? thread.lastChild.offsetTop : thread.scrollHeight;
}

function showSubject() {
  $("subject").textContent = context.elements.subject.value;
  $("subject").hidden = !context.elements.subject.value;
}

/** Only one request is ever under way, so a slow server gathers no queue. */
async function readTyped() {
  const text = box.value.trim();
  if (isReadingTyped || !text) return;
  isReadingTyped = true;
  // It may be half typed. An error is shown once the agent presses Enter.
  const record = await read(text).catch(() => null);
  isReadingTyped = false;
  if (text !== box.value.trim()) return void readTyped();
  const assumed = JSON.stringify(inBox());
  typed = record ? { text, messages: record.messages } : {};
  if (JSON.stringify(inBox()) !== assumed) tell("change");
}

function enter(event) {
  event.preventDefault();
  const text = box.value;
  paste(text, (record) => {
    goOn(record, text, event.type === "paste");
    if (!box.value && !$("another").open) $("draft").focus();
  });
}

box.addEventListener("paste", (event) => {
  if (box.value.trim()) return;
  box.value = event.clipboardData.getData("text");
  enter(event);
});
box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) enter(event);
});
box.addEventListener("input", () => {
  fill($("paste-error"));
  tell("change");
  readTyped();
});
context.addEventListener("input", ({ target }) => {
  target.dataset.isGiven = "";
  showSubject();
  tell("change");
});
render();
