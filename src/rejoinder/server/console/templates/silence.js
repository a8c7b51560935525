// Why a template is not suggested, and the way to change that.

import { get } from "../common/api.js";
import { el } from "../common/dom.js";
import { note } from "../common/notices.js";
import { find, pathOf, whenSaved } from "./library.js";
import { openRules } from "./rules.js";

const rules = () => el("button.small", { onclick: openRules }, "Open rules");

function other(id) {
  const href = `#${pathOf(id)}`;
  return find(id) ? el("a", { href, dir: "auto" }, find(id).title) : "another template";
}

const REASONS = {
  blocked_phrase: (phrase) => [`It holds the blocked phrase “${phrase}”. `, rules()],
  escalation: (topic) => [`It is offered only on the stop topic “${topic}”. `, rules()],
  blocked_neighbour: (id) => ["Its near-duplicate is blocked: ", other(id), ". Approve it to keep it."],
  replaced: (id) => ["Another is suggested in its place: ", other(id), "."],
  outdated: (id) => ["It says what an updated macro took back: ", other(id), ". Edit or block it."],
  approved_only: () => ["Only approved templates are suggested. ", rules()],
  asks_secret: () => "It asks for a card number or a password, so it needs your approval.",
  fragment: () => "It is no whole reply by itself, so it needs your approval.",
};

/** Returns a note that says why the rules keep a template from agents, if they do. */
export async function whySilent({ id, state }) {
  if (state === "blocked" || state === "rejected") return null;
  await whenSaved();
  const { silences } = await get(`${pathOf(id)}/silences`);
  const heading = state === "proposed" ? "Not suggested, even if approved" : "Not suggested";
  const reasons = silences.map(({ reason, cause }) => el("p", REASONS[reason](cause)));
  return reasons.length > 0 && note("warning", el("strong", heading), reasons);
}
