// The team's tokens.

import { get, post, remove } from "../common/api.js";
import { copyText } from "../common/clipboard.js";
import { $, el, fill, onSubmit } from "../common/dom.js";
import { failure, note, toast } from "../common/notices.js";
import { identify, me } from "../common/session.js";
import { counted, day } from "../common/words.js";

const NO_SIGN_IN =
  "Sign-in is off, and only this machine can reach the console. The first token turns it on, and you get a lead’s token to keep.";
const OWN_TOKEN =
  "This is your own token. If you revoke it, you are signed out at once, and need another token to come back. Revoke it?";
const failed = (error) => fill($("token-note"), failure(error));

export async function showTeam() {
  fill($("sign-in-note"), !me.has_sign_in && note("plain", NO_SIGN_IN));
  const { tokens } = await get("tokens");
  fill($("tokens"), tokens.map(row));
  $("team-step").classList.toggle("is-done", tokens.length > 0);
  $("team-step").querySelector("[data-standing]").textContent = tokens.length
    ? counted(tokens.length, "token")
    : "";
}

function row({ name, role, created }) {
  const revoke = async () => {
    const theirs = `Revoke the token of ${name}? They are signed out at once.`;
    if (!confirm(name === me.name ? OWN_TOKEN : theirs)) return;
    await remove(`tokens/${encodeURIComponent(name)}`);
    fill($("token-note"));
    $("new-token").elements.name.focus();
    await showTeam();
  };
  return el(
    "li",
    el(
      "div",
      el("p", name, name === me.name && " (you)"),
      el("p.aside", `${role === "lead" ? "Lead" : "Agent"} since ${day(created)}`),
    ),
    el(
      "button.quiet.danger",
      { ariaLabel: `Revoke ${name}`, onclick: () => revoke().catch(failed) },
      "Revoke",
    ),
  );
}

function secret(kind, purpose, token) {
  const copy = async () => (await copyText(token)) && toast("Copied.");
  const button = el("button", { onclick: copy }, "Copy token");
  return note(kind, el("p", `${purpose} It is shown only once.`), el("code.token", token), button);
}

/** Show a new token. The first turns sign-in on, and signs its maker in with it or `lead`. */
async function reveal({ name, token, lead }) {
  const own = lead ?? (me.has_sign_in ? null : { token });
  if (own)
    fill(
      $("own-token"),
      secret("warning", "Sign-in is now on. Keep this token: it is your own way in.", own.token),
    );
  fill(
    $("token-note"),
    own?.token !== token && secret("good", `Give this token to ${name}.`, token),
  );
  $("new-token").reset();
  $("team-step").querySelector(".token + button").focus();
  await identify();
  await showTeam();
}

onSubmit($("new-token"), (fields) => post("tokens", fields).then(reveal).catch(failed));
