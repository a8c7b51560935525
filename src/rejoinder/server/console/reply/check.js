// The warning on a reply that states or promises something unapproved.

import { el } from "../common/dom.js";

export const CHECK = "It makes a claim or promise that no lead has approved.";
export const CHECK_BEFORE_SENDING =
  "Check before sending: no lead has approved what this reply states or promises.";

export const checkMark = () => el("p.check", el("span.badge.is-check", "Check"), el("span", CHECK));
