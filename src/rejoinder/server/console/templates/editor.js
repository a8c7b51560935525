// The dialog in which a template is written or changed. Nothing typed there is lost unasked.

import { $, el, fill, onSubmit } from "../common/dom.js";
import { isCommandEnter } from "../common/keys.js";
import { failure, note, toast } from "../common/notices.js";
import { listed } from "../common/words.js";
import { lastChange, stateBadge } from "./detail.js";
import * as library from "./library.js";

const LISTS = ["tags", "inboxes", "teams", "languages"];
const FIELDS = ["text", "title", ...LISTS];
const PROPOSED =
  "This was written for one customer. It waits under Proposed on the Templates page, and is not suggested until you approve it.";
const REMOVED =
  "This template was removed or merged meanwhile, so nothing was saved. Save again to add your text as a new one.";
const dialog = $("editor");
const form = $("editor-form");
// `opened` has the fields before the lead's typing, and nothing once there is no work to lose.
let editing, opened, onDone;

const asTyped = (template) =>
  Object.fromEntries(FIELDS.map((name) => [name, [template?.[name] ?? ""].flat().join(", ")]));
const touched = () => FIELDS.filter((name) => opened && form.elements[name].value !== opened[name]);

/** Edit a template, or add one. `done` gets what was saved, or nothing after a deletion. */
export function openEditor(template, done, start = template) {
  if (touched().length) return; // The lead has just chosen to keep an edit.
  onDone = done;
  show(template, start);
  fill($("editor-note"), template?.state === "proposed" && note("plain", PROPOSED));
  dialog.showModal();
}

/** Show a template's fields, but leave those that the lead has typed in. */
function show(template, start = template) {
  const typed = touched().map((name) => [name, form.elements[name].value]);
  for (const [name, value] of Object.entries(asTyped(start))) form.elements[name].value = value;
  // A field may not hold exactly what it was given, such as a carriage return.
  opened = Object.fromEntries(FIELDS.map((name) => [name, form.elements[name].value]));
  for (const [name, value] of typed) form.elements[name].value = value;
  editing = template;
  $("editor-title").textContent = template ? "Edit template" : "Add a template";
  $("delete-template").hidden = !template;
}

/** Turn a past answer into a template, and open it to be edited and approved. */
export async function editAsTemplate(answer) {
  openEditor(await library.fromAnswer(answer), (saved) => {
    if (saved) toast(`${saved.state === "approved" ? "Approved" : "Saved"}: ${saved.title}`);
  });
}

async function save(given, approve) {
  // Only what was typed in is sent. So a title follows its text, and a name keeps its commas.
  const names = editing ? touched() : FIELDS;
  const fields = Object.fromEntries(
    names.map((name) => [name, LISTS.includes(name) ? listed(given[name]) : given[name]]),
  );
  if (!editing) return library.add({ ...fields, approve });
  if (approve) fields.state = "approved";
  return Object.keys(fields).length ? library.edit(editing, fields) : editing;
}

async function finish(work) {
  try {
    const saved = await work;
    opened = null;
    dialog.close();
    onDone(saved);
  } catch (error) {
    fill($("editor-note"), failure(error));
    if (error.code === "conflict") await showTheirs();
  }
}

/** Show what someone else made of the template. Saving again then replaces that knowingly. */
async function showTheirs() {
  await library.catchUp();
  const theirs = library.find(editing.id);
  if (!theirs) {
    show(null, editing);
    return fill($("editor-note"), note("warning", REMOVED));
  }
  const [before, now] = [asTyped(editing), asTyped(theirs)];
  const differences = FIELDS.filter((name) => before[name] !== now[name]).map((name) =>
    el("p.wording", { dir: "auto" }, el("strong", `Their ${name}: `), now[name] || "none"),
  );
  show(theirs);
  const advice = "What you typed is still here. Save again to put it over theirs.";
  fill(
    $("editor-note"),
    note(
      "warning",
      el("p", `${lastChange(theirs)}, while you were editing, so nothing was saved. `, stateBadge(theirs)),
      differences,
      touched().length > 0 && el("p", advice),
    ),
  );
}

onSubmit(form, (given, button) => finish(save(given, button?.value === "approve")));

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && !event.target.matches("textarea"))
    return event.preventDefault();
  if (!isCommandEnter(event)) return;
  event.preventDefault();
  if (!event.repeat) form.requestSubmit($("save-approved"));
});

// Esc, Cancel and the browser's Back button all end here.
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  if (touched().length && !confirm("Discard what you have typed?")) dialog.showModal();
  else opened = null;
});
addEventListener("beforeunload", (event) => touched().length && event.preventDefault());

$("delete-template").onclick = () => {
  const question =
    "Delete this template? Agents may still be offered its wording; to stop that, block it instead.";
  if (confirm(question)) finish(library.discard(editing));
};
