// The rules dialog: approved-only mode, blocked phrases, stop topics and privacy.

import { client, get } from "../common/api.js";
import { $, $$, el, fill, onSubmit } from "../common/dom.js";
import { counted, shortened } from "../common/words.js";
import { failureList } from "./failures.js";
import * as library from "./library.js";
import { privacyRules } from "./privacy.js";

// A phrase ends at a comma, unless it is in quotation marks or the comma is within a number.
const PHRASE = /\s*["“]([^"“”]+)["”]\s*(?=[,，、،]|$)|(?:(?<=\d),(?=\d)|[^,，、،])+/g;
const dialog = $("rules");
const topicForm = $("new-topic");
const failures = failureList($("rules-note"));
const privacy = privacyRules((key, edit) => change(key, "PATCH", "", () => ({ body: edit(shown) })));
let shown;
let turn = Promise.resolve();
dialog.append(...privacy.controls);

const phrasesIn = (text) =>
  [...text.matchAll(PHRASE)].map(([whole, quoted]) => (quoted ?? whole).trim()).filter(Boolean);

export function openRules() {
  dialog.showModal();
  refresh();
}

/** Requests take turns, so that each names the version that the one before it left. */
function inTurn(key, request, retry) {
  turn = turn.then(async () => {
    try {
      render(await request());
      failures.clear(key);
      return true;
    } catch (error) {
      failures.add(key, error, { "Try again": retry });
      if (error.code === "conflict") refresh();
      return false;
    }
  });
  return turn;
}

const refresh = () => inTurn("reading", () => get("rules"), refresh);

/** Change the rules, unless someone else has since they were shown. Returns whether it worked. */
function change(key, method, path, options) {
  return inTurn(key, async () => {
    shown ??= await get("rules");
    const { body, query } = options();
    return client.call(method, `rules${path}`, { body, query: { ...query, version: shown.version } });
  });
}

function render(rules) {
  const opened = $$("details[open]", dialog).map(({ id }) => id);
  // A reading that was under way must not undo a click.
  if (!$("approved-only").ariaBusy) $("approved-only").checked = rules.approved_only;
  fill($("phrases"), rules.blocked_phrases.map(phraseRow));
  fill($("topics"), rules.stop_topics.map(topicRow));
  for (const details of $$("details", dialog)) details.open = opened.includes(details.id);
  offerEscalations(rules.stop_topics);
  privacy.show(rules, shown);
  shown = rules;
}

/** The choice stays as it is, even if that template is no longer approved: saving then says so. */
function offerEscalations(topics) {
  const { value } = $("escalation");
  const inUse = new Set([value, ...topics.map(({ escalation }) => escalation)]);
  const offers = library.templates
    .filter(({ id, state }) => state === "approved" || inUse.has(id))
    .map(({ id, title }) => el("option", { value: id }, `Offer only: ${shortened(title, 60)}`));
  fill($("escalation"), el("option", { value: "" }, "Stay silent"), offers).value = value;
  if ($("escalation").selectedIndex < 0) $("escalation").value = "";
}

/** The focus goes to `form`, since the button will be gone. */
function remover(name, form, path, query, { label = "Remove", question } = {}) {
  const onclick = () => {
    if (question && !confirm(question)) return;
    form.elements[0].focus({ preventScroll: true });
    change(`${path} ${name}`, "DELETE", path, () => ({ query }));
  };
  return el("button.quiet.small", { ariaLabel: `Remove ${name}`, onclick }, label);
}

function phraseRow(phrase) {
  const remove = remover(phrase, $("new-phrase"), "/blocked-phrases", { phrase });
  return el("li", el("p", phrase), remove);
}

function response(escalation) {
  const template = library.find(escalation);
  if (!template) return "stays silent";
  if (template.state === "approved") return `offers only “${template.title}”`;
  return `stays silent until “${template.title}” is approved`;
}

function topicRow({ name, phrases, escalation }) {
  const count = counted(phrases.length, "phrase");
  const chip = (phrase) =>
    el(
      "span.badge",
      phrase,
      remover(`${phrase} from ${name}`, topicForm, "/stop-topics", { name, phrase }, { label: "×" }),
    );
  const onclick = () => {
    topicForm.elements.name.value = name;
    $("escalation").value = escalation ?? "";
    $("escalation").focus();
  };
  const question = `Remove the stop topic “${name}”, with its ${count}?`;
  return el(
    "li",
    el(
      "div",
      el("p", el("strong", name), ` ${response(escalation)}`),
      el(
        "details",
        { id: `phrases-of-${encodeURIComponent(name)}` },
        el("summary", count),
        el("div.badges", phrases.map(chip)),
      ),
    ),
    el("button.quiet.small", { ariaLabel: `Change ${name}`, onclick }, "Change"),
    remover(name, topicForm, "/stop-topics", { name }, { question }),
  );
}

$("approved-only").onchange = async ({ target }) => {
  const body = { approved_only: target.checked };
  target.ariaBusy = "true";
  await change("approved-only", "PATCH", "", () => ({ body }));
  target.ariaBusy = null;
  target.checked = Boolean(shown?.approved_only);
};

onSubmit($("new-phrase"), async ({ phrase }) => {
  const phrases = phrasesIn(phrase);
  const body = { phrase: phrases.length ? phrases : phrase };
  if (await change("phrase", "POST", "/blocked-phrases", () => ({ body }))) $("new-phrase").reset();
});

onSubmit(topicForm, async ({ name, phrases, escalation }) => {
  const body = { name, phrases: phrasesIn(phrases), escalation };
  if (await change("topic", "POST", "/stop-topics", () => ({ body }))) topicForm.reset();
});

// The second click of a double click would remove whatever has moved up under the pointer.
dialog.addEventListener(
  "click",
  (event) => event.detail > 1 && event.target.closest(".rows button") && event.stopPropagation(),
  { capture: true },
);
library.events.addEventListener("change", () => dialog.open && refresh());
