// The templates, held in the page so that a decision shows at once. Saving follows, in order.

import { get, patch, post, remove } from "../common/api.js";
import { toast } from "../common/notices.js";

export const events = new EventTarget();
export let templates = [];
const undos = [];
let saving = Promise.resolve();
let unsaved = 0;
let changes = 0;

export const typingSaved = ({ count, text }) => count * text.length;
export const canUndo = () => undos.length > 0;
export const find = (id) => templates.find((template) => template.id === id);

const pathOf = (id) => `templates/${encodeURIComponent(id)}`;
const tell = () => events.dispatchEvent(new Event("change"));

export async function load() {
  let before, answer;
  do {
    before = changes; // A list that was read before the latest decision would undo it on the page.
    await saving;
    answer = await get("templates");
  } while (before !== changes);
  templates = answer.templates.sort((a, b) => typingSaved(b) - typingSaved(a));
}

/** Set a template's state at once. If saving fails, it is reverted with a message. */
export function decide(template, state) {
  const undo = { id: template.id, fields: { state: template.state } };
  undos.push(undo);
  applyAtOnce(
    template,
    { state },
    () => undos.includes(undo) && undos.splice(undos.indexOf(undo), 1),
  );
}

/** Returns the template whose last change was taken back. */
export function undo() {
  const last = undos.pop();
  const template = last && find(last.id);
  if (template) applyAtOnce(template, last.fields, () => undos.push(last));
  return template;
}

export async function edit(template, fields) {
  const undo = { id: template.id, fields: valuesOf(template, fields) };
  const saved = await inTurn(() => patch(pathOf(template.id), fields));
  Object.assign(find(template.id) ?? {}, saved);
  undos.push(undo);
}

export async function add(fields) {
  const { id } = await inTurn(() => post("templates", fields));
  await load();
  return find(id);
}

export async function discard({ id }) {
  await inTurn(() => remove(pathOf(id)));
  templates = templates.filter((template) => template.id !== id);
}

function valuesOf(template, fields) {
  return Object.fromEntries(Object.keys(fields).map((key) => [key, template[key]]));
}

function applyAtOnce(template, fields, onFailure) {
  const old = valuesOf(template, fields);
  Object.assign(template, fields);
  inTurn(() => patch(pathOf(template.id), fields)).then(
    ({ changed, changed_by }) => Object.assign(template, { changed, changed_by }),
    (error) => {
      Object.assign(template, old);
      onFailure();
      toast(`“${template.title}” was not saved. ${error.message}`, "error");
      tell();
    },
  );
}

function inTurn(request) {
  changes++;
  count(1);
  const answer = saving.then(request);
  saving = answer.catch(() => {}).then(() => count(-1));
  return answer;
}

function count(step) {
  unsaved += step;
  document.body.toggleAttribute("data-saving", unsaved > 0);
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
