// The templates, held in the page so that a decision shows at once. Saving follows, in order.

import { get, patch, post, remove } from "../common/api.js";
import { toast } from "../common/notices.js";
import { folded } from "../common/words.js";

export const events = new EventTarget();
export let templates = [];
let undos = [];
let saving = Promise.resolve();
let unsaved = 0;
let changes = 0;

export const typingSaved = ({ count, text }) => count * text.length;
export const canUndo = () => undos.length > 0;
export const find = (id) => templates.find((template) => template.id === id);

export function matches({ title, text, tags, problem }, words) {
  const asked = problem ? [problem.question, ...problem.wordings] : [];
  const whole = words.length ? folded([title, text, ...tags, ...asked].join(" ")) : "";
  return words.every((word) => whole.includes(word));
}

const pathOf = (id) => `templates/${encodeURIComponent(id)}`;
const tell = () => events.dispatchEvent(new Event("change"));

export async function load() {
  let before, lists;
  do {
    before = changes; // A list that was read before the latest decision would undo it on the page.
    await saving;
    lists = await Promise.all([get("templates"), get("templates", { state: "proposed" })]);
  } while (before !== changes);
  templates = lists.flatMap((list) => list.templates).sort(inOrder);
}

/** Past answers go by how often they were asked for, and the rest by the typing they save. */
function inOrder(a, b) {
  const merits = (t) =>
    t.origin === "answer" ? [0, t.problem?.asked, t.problem?.asked_lately] : [1, typingSaved(t)];
  const [ofA, ofB] = [merits(a), merits(b)];
  return ofB.map((merit, at) => merit - ofA[at]).find(Boolean) ?? 0;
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
  return find(template.id) ?? saved;
}

export const add = (fields) => postAndLoad("templates", fields);
export const fromAnswer = ({ id }) => inTurn(() => post("templates/from-answer", { answer: id }));

export async function merge(kept, others) {
  const ids = [kept, ...others].map(({ id }) => id);
  const merged = await postAndLoad("templates/merge", { ids });
  undos = undos.filter(({ id }) => !ids.includes(id));
  return merged;
}

async function postAndLoad(path, body) {
  const { id } = await inTurn(() => post(path, body));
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
