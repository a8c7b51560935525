// Signing in within a help desk's frame, where cookies do not reach: each call sends the token.

import { createClient } from "../client/client.js";
import { latestOnly } from "../client/latest.js";
import { base } from "../common/api.js";
import { $, el, fill, onSubmit } from "../common/dom.js";
import { failure, loading, note } from "../common/notices.js";
import { me, recall, remember } from "../common/session.js";
import { keptFor, signOut } from "../panel/kept.js";

const NOT_VALID = "That token is not valid. Check it, or ask a lead for a new one.";
const NOT_AN_AGENTS = "That token is a lead’s, and is too powerful to keep here. Use an agent’s.";

/**
 * Returns a function that is told who the desk says is there: { key, name }. That grants nothing,
 * but agents who share a browser each have their own token, which is kept under their `key`.
 * `signedIn(client, kept)` gets what `mountPanel` needs.
 */
export function signing({ signedIn, signedOut }) {
  const latest = latestOnly();
  let user, current;

  function showInstead(content) {
    current = undefined;
    signedOut();
    $("sign-out").hidden = true;
    fill($("who"));
    fill($("startup"), content);
  }

  function signIn(token) {
    showInstead(loading("Signing in…"));
    const refused = () => client === current && signIn(token);
    const client = createClient({ base, token: () => token, refused });
    const decided = ({ who, refusal }) => {
      remember(user.key, who ? token : "");
      if (!who) return showInstead(signInForm(refusal, signIn));
      // Where the server has no sign-in, everyone is a lead, but a frame has no lead's tools.
      Object.assign(me, who, { role: "agent", name: who.name ?? user.name });
      fill($("who"), me.name);
      fill($("startup"));
      $("sign-out").hidden = !who.has_sign_in;
      signedIn((current = client), keptFor(`${user.key} ${me.name}`));
    };
    const failed = (error) => showInstead(failure(error, () => signIn(token)));
    latest(check(client, token), decided, failed);
  }

  $("sign-out").onsubmit = (event) => {
    event.preventDefault();
    remember(user.key, "");
    signIn("");
    signOut();
  };

  return (next) => {
    if (next.key === user?.key) return;
    user = next;
    signIn(recall(user.key) ?? "");
  };
}

/** Returns { who } if the token is accepted, or else { refusal }. */
async function check(client, token) {
  let who;
  try {
    who = await client.me();
  } catch (error) {
    if (error.status !== 401) throw error;
    return { refusal: token && NOT_VALID };
  }
  if (who.has_sign_in && who.role !== "agent") return { refusal: NOT_AN_AGENTS };
  return { who };
}

function signInForm(refusal, submitted) {
  const form = el(
    "form.panel.sign-in",
    el("h2", "Sign in to Rejoinder"),
    el("p.aside", "Paste your agent’s token, from your team lead."),
    el(
      "div.one-line",
      el("label", "Token", el("input", { name: "token", type: "password", required: true })),
      el("button.primary", "Sign in"),
    ),
    refusal && note("error", refusal),
  );
  onSubmit(form, ({ token }) => submitted(token.trim()));
  return form;
}
