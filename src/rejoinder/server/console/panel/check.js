// The warnings on a draft, and on a reply that states or promises something unapproved.

import { el } from "../common/dom.js";

export const CHECK = "It makes a claim or promise that no lead has approved.";
export const CHECK_BEFORE_SENDING =
  "Check before sending: no lead has approved what this reply states or promises.";

const COMPOSED = "This was put together from your team’s words. Check that it fits this customer.";
const GENERATED = "A model wrote this, and it can be wrong. Read it before sending.";

export const caution = ({ method }) => (method === "composed" ? COMPOSED : GENERATED);

export const checkMark = () => el("p.check", el("span.badge.is-check", "Check"), el("span", CHECK));

export const methodBadge = ({ method }) =>
  method === "composed"
    ? el("span.badge", "Composed draft")
    : el("span.badge.is-generated", "Generated draft");
