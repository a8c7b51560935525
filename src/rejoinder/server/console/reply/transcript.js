// Reading pasted text as a conversation: JSON, lines such as "Customer: …", or one message.

const ROLE_WORDS = {
  customer: "customer client user visitor requester cliente kunde kundin klant utente usuario",
  agent: "agent support assistant operator staff me you agente mitarbeiter conseiller medewerker",
  note: "note",
  bot: "bot chatbot",
  system: "system",
};
const ROLES = new Map(
  Object.entries(ROLE_WORDS).flatMap(([role, words]) =>
    words.split(" ").map((word) => [word, role]),
  ),
);
// "Agent:", "Agent (Tom Bell):" and "[10:02] Agent:"
const LABEL = /^\s{0,8}(?:[[(][^\])]{1,40}[\])] ?)?(\p{L}{1,20})(?: \(([^()]{1,60})\))? ?[:：]\s*/u;
const SUBJECT = /^subject:[ \t]*(.+)\n/i;

/** Returns a request: `messages`, and whatever else the text gave. */
export function readTranscript(pasted) {
  const text = pasted.replace(/\r\n?/g, "\n").trim();
  if (/^(\[\s*)?\{\s*"/.test(text)) return readJson(text);
  const messages = [];
  for (const line of text.replace(SUBJECT, "").split("\n")) {
    const [label, word, author] = LABEL.exec(line) ?? [];
    const role = ROLES.get(word?.toLowerCase());
    // In a customer's own text, "Note:" and "System:" are just words.
    const isTurn = role === "customer" || role === "agent" || role === "bot";
    if (isTurn) messages.push({ role, author, text: line.slice(label.length) });
    else if (messages.length) messages.at(-1).text += `\n${line}`;
    else messages.push({ role: "customer", text: line });
  }
  return { subject: SUBJECT.exec(text)?.[1], messages: tidied(messages) };
}

function readJson(text) {
  let record;
  try {
    record = JSON.parse(text);
  } catch {
    throw new Error(
      "This starts like JSON but is not valid. Paste all of it, or put “Customer:” before it.",
    );
  }
  if (Array.isArray(record)) record = { messages: record };
  if (!Array.isArray(record.messages)) {
    throw new Error(
      "This JSON has no list of “messages”. If a customer wrote it, put “Customer:” before it.",
    );
  }
  const messages = record.messages.map((message, at) => {
    const role = ROLES.get(String(message?.role).toLowerCase());
    const text = message?.text ?? message?.content;
    if (!role || typeof text !== "string") {
      throw new Error(`Message ${at + 1} needs a “role”, such as customer or agent, and a “text”.`);
    }
    return { role, text, author: message.author?.toString(), contact: message.contact?.toString() };
  });
  return { ...record, messages: tidied(messages) };
}

function tidied(messages) {
  return messages
    .map((message) => ({ ...message, text: message.text.trim() }))
    .filter(({ text }) => text);
}
