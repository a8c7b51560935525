// Reads Chatwoot's messages to the frame, and turns its conversation into one of our records.

const ASK = "chatwoot-dashboard-app:fetch-info";
const ASKING_MILLISECONDS = 2000;

export const origin = document.querySelector("meta[name=chatwoot-origin]").content;

/** Poll for the conversation, since Chatwoot sends it unasked only when the frame loads. */
export function listen(onContext) {
  addEventListener("message", (event) => {
    if (event.origin !== origin || event.source !== parent) return;
    const context = read(event.data);
    if (context) onContext(context);
  });
  const ask = () => document.hidden || parent.postMessage(ASK, origin);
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

const text = (value) => (["string", "number"].includes(typeof value) ? `${value}` : undefined);
const word = (value) => text(value)?.toLowerCase();

function recordOf({ id, inbox_id, meta, messages, additional_attributes }) {
  // Chatwoot gives only an inbox's number. The app's address may name it: ?inbox-3=Returns
  const inbox = new URLSearchParams(location.search).get(`inbox-${inbox_id}`) ?? text(inbox_id);
  return {
    id: text(id),
    subject: text(additional_attributes?.mail_subject) ?? "",
    inbox: inbox ?? "",
    team: text(meta?.team?.name) ?? "",
    messages: (Array.isArray(messages) ? messages : [])
      .filter((message) => text(message?.content)?.trim() && !message.content_attributes?.deleted)
      .map((message) => ({
        role: roleOf(message),
        text: text(message.content),
        author: text(message.sender?.name),
      })),
  };
}

/** Returns a message's role, by the same rules as the importer of Chatwoot's exports. */
function roleOf(message) {
  const is = (...kinds) => kinds.includes(word(message.message_type));
  if (is("2", "activity") || message.content_attributes?.email?.auto_reply) return "system";
  if (message.private) return "note";
  if (is("0", "incoming")) return "customer";
  const isByHand =
    is("1", "outgoing") &&
    word(message.sender?.type ?? message.sender_type) === "user" &&
    !message.content_attributes?.automation_rule_id &&
    !message.additional_attributes?.campaign_id;
  return isByHand ? "agent" : "bot";
}
