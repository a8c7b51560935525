// The templates, held in the page so that a decision shows at once. Saving follows, in order.
//
// A lead's own change alters a template's object. Anyone else's replaces it, so whatever still holds
// the old object sends the version that the lead saw, and the server refuses the change.

import { client, get, post } from "../common/api.js";
import { folded } from "../common/words.js";

const MAX_FETCHED_SINGLY = 10;

/** "change" says that the library or the rules may differ. "failed" and "saved" tell of one save. */
export const events = new EventTarget();
export let templates = [];
const byId = new Map();
let undos = [];
const doubtful = new Set(); // the ids of those whose save failed, to be read again
let reverts = []; // of the saves that have failed since none was under way, the latest first
let revision;
let saving = Promise.resolve();
let reading = Promise.resolve();
let unsaved = 0;
let changes = 0;

export const typingSaved = ({ count, text }) => count * text.length;
export const canUndo = () => undos.length > 0;
export const whenSaved = () => saving;
export const find = (id) => byId.get(id);
export const pathOf = (id) => `templates/${encodeURIComponent(id)}`;

export function matches({ title, text, tags, problem }, words) {
  const asked = problem ? [problem.question, ...problem.wordings] : [];
  const whole = words.length ? folded([title, text, ...tags, ...asked].join(" ")) : "";
  return words.every((word) => whole.includes(word));
}

const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

/** Read all the templates, with their counts. */
export const load = () => read(everything);

/** Read what others have changed. If nothing has, that is one small request. */
export const catchUp = () => read(differences);

async function everything() {
  const states = ["", "proposed", "rejected"];
  const lists = await Promise.all(states.map((state) => get("templates", { state })));
  const fresh = lists.flatMap((list) => list.templates);
  return { fresh, ids: new Set(fresh.map(({ id }) => id)) };
}

async function differences() {
  const { versions, revision: latest } = await get("templates/versions", { unless: revision });
  if (!versions) return null;
  const ids = Object.keys(versions);
  const changed = ids.filter((id) => find(id)?.version !== versions[id] || doubtful.has(id));
  if (changed.length > MAX_FETCHED_SINGLY) return { ...(await everything()), latest };
  const fresh = await Promise.all(changed.map((id) => get(pathOf(id))));
  return { fresh, ids: new Set(ids), latest };
}

/** Reads take turns, and each is repeated if the lead decided meanwhile: it would revert that. */
function read(request) {
  const done = reading.then(async () => {
    let before, found;
    do {
      before = changes;
      await saving;
      found = await request();
    } while (before !== changes);
    if (!found) return;
    revision = found.latest;
    doubtful.clear();
    for (const id of byId.keys()) if (!found.ids.has(id)) byId.delete(id);
    found.fresh.forEach(take);
    sort();
    tell("change");
  });
  reading = done.catch(() => {});
  return done;
}

function take(fresh) {
  const known = find(fresh.id);
  byId.set(fresh.id, known?.version === fresh.version ? Object.assign(known, fresh) : fresh);
}

function sort() {
  templates = [...byId.values()].sort(inOrder);
}

/** Past answers go by how often they were asked for, and the rest by the typing they save. */
function inOrder(a, b) {
  const merits = (t) =>
    t.origin === "answer" ? [0, t.problem?.asked, t.problem?.asked_lately] : [1, typingSaved(t)];
  const [ofA, ofB] = [merits(a), merits(b)];
  return ofB.map((merit, at) => merit - ofA[at]).find(Boolean) ?? 0;
}

/** Returns a function that puts these templates back in the page as they are now. */
function snapshot(ids) {
  const held = ids.map((id) => [id, find(id), { ...find(id) }]);
  return () => {
    for (const [id, template, { version: _, ...fields }] of held) {
      if (template) byId.set(id, Object.assign(template, fields));
      else byId.delete(id);
    }
    sort();
  };
}

/** Note a change that is about to show. Its step gets the server's `undo` once it is saved. */
function remember(template, ids) {
  undos.push({ template, ids, revert: snapshot(ids), time: performance.now() });
  return undos.at(-1);
}

/** Send a change to a template. Its version is read only now, after the lead's earlier changes. */
function send(method, template, body) {
  const query = { version: template.version, undoable: true };
  return client.call(method, pathOf(template.id), { body, query });
}

/** What to take from an answer. The rest is on show already, or has been decided anew since. */
const receipt = ({ version, changed, changed_by }) => ({ version, changed, changed_by });

/** Set a template's state at once. If saving fails, it is reverted. */
export function decide(template, state) {
  const step = remember(template, [template.id]);
  template.state = state;
  inTurn(async () => {
    try {
      const saved = await send("PATCH", template, { state });
      Object.assign(template, receipt(saved));
      step.undo = saved.undo;
      tell("saved", { template });
    } catch (error) {
      undos = undos.filter((other) => other !== step);
      failed(step, step.revert, { error, state });
    }
  });
}

/** Take back a change at once, by default the last, and return the template that it was made to. */
export function undo(step = undos.at(-1)) {
  if (!undos.includes(step)) return null;
  undos = undos.filter((other) => other !== step);
  const redo = snapshot(step.ids);
  step.revert();
  inTurn(async () => {
    if (!step.undo) return; // The change itself was never saved.
    try {
      const restored = (await post("templates/undo", step.undo)).templates;
      for (const saved of restored) Object.assign(find(saved.id) ?? {}, receipt(saved));
      tell("saved", step);
    } catch (error) {
      if (error.code !== "conflict") undos = [...undos, step].sort((a, b) => a.time - b.time);
      failed(step, redo, { error, step });
    }
  });
  return step.template;
}

function failed({ template, ids }, revert, failure) {
  reverts.unshift(revert); // A later one holds what an earlier change showed, so it goes first.
  for (const each of reverts) each();
  for (const id of ids) doubtful.add(id);
  revision = undefined;
  tell("failed", { template, ...failure });
}

export const add = (fields) => change({}, () => post("templates", fields, { undoable: true }));
export const edit = (template, fields) => change(template, () => send("PATCH", template, fields));
export const discard = (template) => change(template, () => send("DELETE", template));

export function merge(kept, others) {
  return change(kept, () => {
    const ids = [kept, ...others].map(({ id }) => id);
    const versions = Object.fromEntries([kept, ...others].map(({ id, version }) => [id, version]));
    return post("templates/merge", { ids, versions }, { undoable: true });
  });
}

/** Make a change that shows only once it is saved. Returns the template, unless it is deleted. */
function change(template, request) {
  return inTurn(async () => {
    const { undo, ...saved } = await request();
    const ids = Object.keys(undo.versions);
    remember(template, ids).undo = undo;
    byId.set(saved.id, Object.assign(template, saved));
    for (const id of ids) if (!undo.versions[id]) byId.delete(id);
    sort();
    tell("saved", { template });
    return find(saved.id);
  });
}

export async function fromAnswer({ id }) {
  const proposal = await inTurn(() => post("templates/from-answer", { answer: id }));
  take(proposal);
  return find(proposal.id);
}

/** Drop what could be undone, since it may hold the words of someone who has been erased. */
export function forgetUndos() {
  undos = [];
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
  if (!unsaved) reverts = [];
  document.body.toggleAttribute("data-saving", unsaved > 0);
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
