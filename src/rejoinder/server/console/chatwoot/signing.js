// Signing in within Chatwoot's frame, where cookies do not reach: each call sends the token.

import { get, useToken } from "../common/api.js";
import { el, onSubmit } from "../common/dom.js";
import { note } from "../common/notices.js";
import { recall, remember } from "../common/session.js";

const NOT_VALID = "That token is not valid. Check it, or ask a lead for a new one.";
const NOT_AN_AGENTS = "That token is a lead’s, and is too powerful to keep here. Use an agent’s.";

// Agents who share a browser each have their own token.
const keyOf = (agent) => `chatwoot.token.${agent.id}`;

export const keptToken = (agent) => recall(keyOf(agent)) ?? "";
export const keepToken = (agent, token) => remember(keyOf(agent), token);

/** Returns { who } if the token is accepted, or else { refusal }. */
export async function check(token) {
  useToken(token, () => {});
  let who;
  try {
    who = await get("me");
  } catch (error) {
    if (error.status !== 401) throw error;
    return { refusal: token && NOT_VALID };
  }
  if (who.has_sign_in && who.role !== "agent") return { refusal: NOT_AN_AGENTS };
  return { who };
}

export function signInForm(refusal, submitted) {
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
