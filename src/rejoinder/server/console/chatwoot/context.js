// Reads Chatwoot's messages to the frame, and turns its conversation into one of our records.

import { listen, text } from "../frame/parent.js";

const ASK = "chatwoot-dashboard-app:fetch-info";
const ASKING_MILLISECONDS = 2000;

/** Poll for the conversation, since Chatwoot sends it unasked only when the frame loads. */
export function poll(onContext) {
  listen((data) => {
    const context = read(data);
    if (context) onContext(context);
  });
  const ask = () => document.hidden || parent.postMessage(ASK, "*"); // It holds nothing.
  addEventListener("focus", ask);
  setInterval(ask, ASKING_MILLISECONDS);
  ask();
}

function read(data) {
  let message;
  try {
    message = JSON.parse(data);
  } catch {
    return null; // Other scripts in Chatwoot's page may post too.
  }
  if (message?.event !== "appContext") return null;
  const { conversation, currentAgent } = message.data ?? {};
  return {
    agent: { id: text(currentAgent?.id), name: text(currentAgent?.name) },
    record: recordOf(conversation ?? {}),
  };
}

const word = (value) => text(value)?.toLowerCase();

function recordOf({ id, inbox_id, meta, messages, additional_attributes }) {
  // Chatwoot gives only an inbox's number. The app's address may name it: ?inbox-3=Returns
  const inbox = new URLSearchParams(location.search).get(`inbox-${inbox_id}`) ?? text(inbox_id);
  return {
    id: text(id),
    subject: text(additional_attributes?.mail_subject) ?? "",
    inbox: inbox ?? "",
    inbox_id: text(inbox_id) ?? "",
    team: text(meta?.team?.name) ?? "",
    team_id: text(meta?.team?.id) ?? "",
    messages: (Array.isArray(messages) ? messages : [])
      .filter((message) => hasContent(message) && !message.content_attributes?.deleted)
      .map((message) => ({
        role: roleOf(message),
        text: text(message.content) ?? "",
        format: isMarkdown(message) ? "markdown" : undefined,
        author: text(message.sender?.name),
      })),
  };
}

const hasContent = (message) => text(message?.content)?.trim() || message?.attachments?.length;

const isOf = (message, ...kinds) => kinds.includes(word(message.message_type));

/** A reply sent from WhatsApp's or Instagram's own app has no user as its sender. */
const isEcho = (message) => Boolean(message.content_attributes?.external_echo);

/** Chatwoot's editor saves Markdown. What was written elsewhere is plain text. */
const isMarkdown = (message) =>
  isOf(message, "1", "outgoing", "3", "template") &&
  word(message.content_type) !== "incoming_email" &&
  !isEcho(message);

/** Returns a message's role, by the same rules as the importer of Chatwoot's exports. */
function roleOf(message) {
  const is = (...kinds) => isOf(message, ...kinds);
  if (is("2", "activity") || message.content_attributes?.email?.auto_reply) return "system";
  if (message.private) return "note";
  if (is("0", "incoming")) return "customer";
  if (["3", "failed"].includes(word(message.status))) return "system";
  const isByHand =
    is("1", "outgoing") &&
    (word(message.sender?.type ?? message.sender_type) === "user" || isEcho(message)) &&
    !message.content_attributes?.automation_rule_id &&
    !message.additional_attributes?.campaign_id;
  return isByHand ? "agent" : "bot";
}
