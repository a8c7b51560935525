// The panel in any help desk's frame. docs/reference/formats.md has the messages that they exchange.

import { toHtml } from "../client/html.js";
import { slotNames } from "../client/slots.js";
import { $, fill } from "../common/dom.js";
import { blank, loading } from "../common/notices.js";
import { me } from "../common/session.js";
import { mountPanel } from "../panel/panel.js";
import { following } from "./following.js";
import { isFramed, listen, text } from "./parent.js";
import { signing } from "./signing.js";

const desk = { typed: "" }; // what it has last said, and its `origin`
let client, panel, conversations; // while an agent is signed in

/** Ask the desk to write in its box. The id tells it which conversation the text is for. */
function write(action, whole, { isParagraph = false } = {}) {
  const message = { id: desk.conversation?.id, text: whole, html: toHtml(whole, { isParagraph }) };
  const slots = slotNames(whole); // The desk can stop a reply in which one is still open.
  parent.postMessage({ rejoinder: action, ...message, isParagraph, slots }, desk.origin);
}

function replace(whole) {
  write("replace", whole);
  desk.typed = whole;
}

const identify = signing({
  signedIn(given, kept) {
    const box = {
      text: () => desk.typed,
      insert: (whole, options) => write("insert", whole, options),
      replace: desk.canReplace ? replace : undefined,
    };
    client = given;
    panel = mountPanel($("panel"), { client, box, kept });
    conversations = following(client, ({ note, ...conversation }) =>
      panel.show({ ...conversation, agent: me.name }, { note }),
    );
    $("panel").hidden = false;
    if (desk.conversation) conversations.follow(desk.conversation);
  },
  signedOut() {
    conversations?.stop();
    panel?.close();
    client = panel = conversations = undefined;
    $("panel").hidden = true;
  },
});

function conversationOf({ id, subject, inbox, inbox_id, team, team_id, messages }) {
  return {
    id: text(id),
    subject: text(subject),
    inbox: text(inbox),
    inbox_id: text(inbox_id),
    team: text(team),
    team_id: text(team_id),
    messages: (Array.isArray(messages) ? messages : [])
      .filter((message) => text(message?.text) || message?.role === "customer")
      .map(({ role, format, ...rest }) => ({
        role,
        format,
        text: text(rest.text) ?? "",
        author: text(rest.author),
      })),
  };
}

const HANDLERS = {
  show({ conversation, user, note, canReplace }, origin) {
    const next = { ...conversationOf(conversation ?? {}), note: text(note) };
    if (desk.conversation && next.id !== desk.conversation.id) desk.typed = "";
    Object.assign(desk, { origin, canReplace, conversation: next });
    identify({ key: `panel.token.${origin}.${text(user?.id)}`, name: text(user?.name) });
    conversations?.follow(next);
  },
  typed(message) {
    desk.typed = text(message.text) ?? "";
    panel?.typed(desk.typed);
  },
  async sent({ format, ...message }) {
    const [mine, id] = [panel, desk.conversation?.id];
    let said = text(message.text) ?? "";
    desk.typed = "";
    // If this fails, so would the feedback, and the next request says what is wrong.
    if (mine && format) said = await converted(said, format).catch(() => "");
    if (mine === panel && id === desk.conversation?.id) panel?.sent(said);
  },
  pick: ({ index }) => Number.isInteger(index) && void panel?.pick(index),
};

async function converted(reply, format) {
  const { messages } = await client.plain({ messages: [{ role: "agent", text: reply, format }] });
  return messages[0].text;
}

if (isFramed) {
  fill($("startup"), loading("Waiting for the help desk…"));
  let queue = Promise.resolve(); // A reply is recorded before the conversation that follows it.
  listen((data, origin) => {
    if (!Object.hasOwn(HANDLERS, text(data?.rejoinder))) return;
    queue = queue.then(() => HANDLERS[data.rejoinder](data, origin)).catch(reportError);
  });
  parent.postMessage({ rejoinder: "ready" }, "*"); // It holds nothing, so any parent may hear it.
} else {
  const how = "A help desk shows it in a frame, and tells it the conversation.";
  fill($("startup"), blank("This page belongs in a help desk", how));
}
