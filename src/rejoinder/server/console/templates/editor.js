// The dialog in which a template is written or changed.

import { $, fill, onSubmit } from "../common/dom.js";
import { isCommandEnter } from "../common/keys.js";
import { failure, note, toast } from "../common/notices.js";
import { listed } from "../common/words.js";
import * as library from "./library.js";

const LISTS = ["tags", "inboxes", "teams", "languages"];
const PROPOSED =
  "This was written for one customer. It waits under Proposed on the Templates page, and is not suggested until you approve it.";
const form = $("editor-form");
let editing, onDone;

/** Edit a template, or add one. `done` gets what was saved, or nothing after a deletion. */
export function openEditor(template, done) {
  [editing, onDone] = [template, done];
  for (const name of ["text", "title", ...LISTS]) {
    form.elements[name].value = [template?.[name] ?? ""].flat().join(", ");
  }
  $("editor-title").textContent = template ? "Edit template" : "Add a template";
  $("delete-template").hidden = !template;
  fill($("editor-note"), template?.state === "proposed" && note("plain", PROPOSED));
  $("editor").showModal();
}

/** Turn a past answer into a template, and open it to be edited and approved. */
export async function editAsTemplate(answer) {
  openEditor(await library.fromAnswer(answer), (saved) => {
    if (saved) toast(`${saved.state === "approved" ? "Approved" : "Saved"}: ${saved.title}`);
  });
}

async function save(given, approve) {
  const fields = { text: given.text, title: given.title };
  for (const name of LISTS) {
    // A name may hold a comma of its own, so a list that was left alone is not split again.
    if (given[name] !== editing?.[name].join(", ")) fields[name] = listed(given[name]);
  }
  if (!editing) return library.add({ ...fields, approve });
  if (fields.text === editing.text) delete fields.text;
  return library.edit(editing, approve ? { ...fields, state: "approved" } : fields);
}

async function finish(work) {
  try {
    const saved = await work;
    $("editor").close();
    onDone(saved);
  } catch (error) {
    fill($("editor-note"), failure(error));
  }
}

onSubmit(form, (given, button) => finish(save(given, button.value === "approve")));

form.addEventListener("keydown", (event) => {
  if (!isCommandEnter(event)) return;
  event.preventDefault();
  form.requestSubmit($("save-approved"));
});

$("delete-template").onclick = () => {
  const question =
    "Delete this template for good? Agents may still be offered its wording; to stop that, block it instead.";
  if (confirm(question)) finish(library.discard(editing));
};
