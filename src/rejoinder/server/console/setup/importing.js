// Importing an export: a preview first, which the lead can correct.

import { latestOnly } from "../client/latest.js";
import { get, post } from "../common/api.js";
import { $, el, fieldsOf, fill, onSubmit } from "../common/dom.js";
import { ROLE_NAMES } from "../common/messages.js";
import { caveats, failure, loading, note, outcome } from "../common/notices.js";
import { counted, listed, number } from "../common/words.js";

const options = $("import-options");
const latest = latestOnly();
let file;
let isEdited = false; // since the last preview was asked for

export const events = new EventTarget();

function choose(chosen) {
  file = chosen;
  options.reset();
  $("export-file").value = "";
  $("corrections").open = false;
  $("remembered").hidden = true;
  $("corrections").hidden = $("import-actions").hidden = !file;
  if (!file) {
    latest();
    return fill($("preview"));
  }
  $("import").disabled = true;
  latest(get("import/settings"), startFrom, failed);
}

/** Fill in the last import's settings, in plain sight, since this file may need others. */
function startFrom({ agents, mapping, ...others }) {
  const pairs = Object.entries(mapping).map((pair) => pair.join("="));
  const values = { agent: agents.join("\n"), map: pairs.join("\n"), ...others };
  for (const [name, value] of Object.entries(values)) options.elements[name].value = value ?? "";
  $("corrections").open = Object.values(values).some(Boolean);
  $("remembered").hidden = !$("corrections").open;
  preview();
}

const lines = (text) => listed(text, /\n|--agent |--map /); // as copied from the manual

function send(isPreview) {
  const { agent, map, ...others } = fieldsOf(options);
  const query = {
    name: file.name,
    dry_run: isPreview,
    agent: lines(agent),
    map: lines(map),
    ...others,
  };
  isEdited = false;
  $("import").disabled = true;
  $("cancel-import").disabled = !isPreview;
  fill($("preview"), loading(`${isPreview ? "Reading" : "Importing"} ${file.name}…`));
  return post("import", file, query);
}

const preview = () => latest(send(true), previewed, failed);

function previewed(summary) {
  const agents = Object.entries(summary.agents);
  const rows = agents.map(([name, count]) =>
    el("li", el("p", name), el("span.aside", counted(count, "message"))),
  );
  fill(
    $("preview"),
    el("h3.file-name", file.name, el("span.badge", Object.keys(summary.formats).join(", "))),
    el("p", outcome(summary, "conversation"), " Nothing is stored yet."),
    roleChanges(summary.role_changes),
    agents.length
      ? [
          el("h3.spaced", "Are these your agents?"),
          el("p.aside", `${number(agents.length)} in all. Only their side becomes a suggestion.`),
          el("ul.rows.agents.is-scrolling", { tabIndex: 0, ariaLabel: "The team" }, rows),
        ]
      : note(
          "warning",
          "Nobody was taken for an agent, so there would be nothing to learn. Name your team below.",
        ),
    caveats(summary),
  );
  if (!agents.length) $("corrections").open = true;
  $("import").disabled = isEdited;
}

function roleChanges(changes) {
  if (!changes.length) return null;
  const total = changes.reduce((sum, { messages }) => sum + messages, 0);
  const rows = changes.map(({ author, old, new: role, messages }) => {
    const change = `from ${ROLE_NAMES[old]} to ${ROLE_NAMES[role]}`;
    return el("li", el("bdi", author), `: ${counted(messages, "message")}, ${change}`);
  });
  const { agent } = options.elements;
  const dropped = changes.filter(({ old }) => old === "agent").map(({ author }) => author);
  const keep = () => {
    agent.value = [...new Set([...lines(agent.value), ...dropped])].join("\n");
    preview();
  };
  return note(
    "warning",
    el("p", el("strong", `This changes the role of ${counted(total, "stored message")}.`)),
    el("ul.is-scrolling", { tabIndex: 0, ariaLabel: "Changes of role" }, rows),
    agent.value && dropped.length > 0 && el("button", { onclick: keep }, "Keep them as agents"),
  );
}

function failed(error) {
  const cause = failure(error, !error.status && preview);
  fill($("preview"), el("h3.file-name", file.name), cause);
  $("corrections").open = true;
  $("cancel-import").disabled = false;
}

function imported(summary) {
  choose(null);
  fill(
    $("preview"),
    note("good", `Imported ${outcome(summary, "conversation")}`),
    caveats(summary),
  );
  events.dispatchEvent(new Event("imported"));
}

onSubmit(options, preview);
// What is imported must be what was previewed.
options.oninput = () => ($("import").disabled = isEdited = true);
$("clear-options").onclick = () => {
  options.reset();
  $("remembered").hidden = true;
  options.elements.agent.focus();
  preview();
};
$("export-file").onchange = ({ target }) => target.files.length && choose(target.files[0]);
$("import").onclick = () => latest(send(false), imported, failed);
$("cancel-import").onclick = () => {
  choose(null);
  $("export-file").focus();
};

// A file dropped beside the target counts too; otherwise the browser would leave the page for it.
const isFileForUs = (event) =>
  !$("setup-page").hidden && event.dataTransfer.types.includes("Files");

document.addEventListener("dragover", (event) => {
  if (!isFileForUs(event)) return;
  event.preventDefault();
  $("drop").classList.add("is-over");
});
document.addEventListener("dragleave", () => $("drop").classList.remove("is-over"));
document.addEventListener("drop", (event) => {
  if (!isFileForUs(event)) return;
  event.preventDefault();
  $("drop").classList.remove("is-over");
  const { files, items } = event.dataTransfer;
  if (files.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory) return choose(files[0]);
  choose(null);
  fill(
    $("preview"),
    note("error", "Drop one file at a time. For a folder or several files, zip them together."),
  );
});
