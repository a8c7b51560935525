// The team's tokens.

import { get, post, remove } from "../common/api.js";
import { copyText } from "../common/clipboard.js";
import { $, el, fill, onSubmit } from "../common/dom.js";
import { failure, note, toast } from "../common/notices.js";
import { me } from "../common/session.js";
import { counted, day } from "../common/words.js";

const NO_SIGN_IN =
  "Sign-in is off, so only this machine can reach the console. To let the team in, start the server with REJOINDER_TOKEN set.";
const failed = (error) => fill($("token-note"), failure(error));

export async function showTeam() {
  fill($("sign-in-note"), !me.has_sign_in && note("plain", NO_SIGN_IN));
  const { tokens } = await get("tokens");
  fill($("tokens"), tokens.map(row));
  $("team-step").classList.toggle("is-done", tokens.length > 0);
  $("team-step").querySelector("[data-standing]").textContent = tokens.length ? counted(tokens.length, "token") : "";
}

function row({ name, role, created }) {
  const revoke = async () => {
    if (!confirm(`Revoke the token of ${name}? They are signed out at once.`)) return;
    await remove(`tokens/${encodeURIComponent(name)}`);
    fill($("token-note"));
    $("new-token").elements.name.focus();
    await showTeam();
  };
  return el(
    "li",
    el("div", el("p", name), el("p.aside", `${role === "lead" ? "Lead" : "Agent"} since ${day(created)}`)),
    el("button.quiet.danger", { ariaLabel: `Revoke ${name}`, onclick: () => revoke().catch(failed) }, "Revoke"),
  );
}

function reveal({ name, token }) {
  const copy = el("button", { onclick: async () => (await copyText(token)) && toast("Copied.") }, "Copy token");
  fill($("token-note"), note("good", el("p", `Give this token to ${name}. It is shown only once.`), el("code.token", token), copy));
  $("new-token").reset();
  copy.focus();
  return showTeam();
}

onSubmit($("new-token"), (fields) => post("tokens", fields).then(reveal).catch(failed));
