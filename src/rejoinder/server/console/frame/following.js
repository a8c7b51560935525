// Follows a desk's conversation, once the server has read it as an import would.

import { latestOnly } from "../client/latest.js";
import { $, fill } from "../common/dom.js";
import { failure } from "../common/notices.js";

/** A customer's message with no text is a picture or a file, which the agent must know of. */
const isShown = ({ role, text }) => role === "customer" || text.trim();

/** `show(conversation)` is given plain text. Returns { follow, stop }. */
export function following(client, show) {
  const latest = latestOnly();
  let given, shownId;

  function convert(conversation) {
    const done = ({ messages }) => {
      fill($("startup"));
      show({ ...conversation, messages: messages.filter(isShown) });
    };
    const failed = (error) =>
      fill(
        $("startup"),
        failure(error, () => convert(conversation)),
      );
    latest(client.plain({ messages: conversation.messages }), done, failed);
  }

  function follow(conversation) {
    const json = JSON.stringify(conversation);
    if (json === given) return;
    given = json;
    // The last customer's replies must not stay on offer while the server is waited for.
    if (conversation.id !== shownId) show({ ...conversation, messages: [] });
    shownId = conversation.id;
    convert(conversation);
  }

  return { follow, stop: () => latest() };
}
