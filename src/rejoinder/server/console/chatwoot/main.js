// Starts the Reply page as a Chatwoot dashboard app: for Chatwoot's agent, on its conversation.

import { $, fill } from "../common/dom.js";
import { blank, loading } from "../common/notices.js";
import "../common/shell.js";
import { following } from "../frame/following.js";
import { isFramed } from "../frame/parent.js";
import { signing } from "../frame/signing.js";
import * as reply from "../reply/page.js";
import { poll } from "./context.js";

const TEXTS = {
  waiting: "When the customer writes, the best help appears here.",
  afterSending: "Paste it into Chatwoot’s reply box.",
};
let record, conversations;

const identify = signing({
  signedIn(client, kept) {
    reply.start(client, { kept, texts: TEXTS });
    $("reply-page").hidden = false;
    conversations = following(client, reply.follow);
    conversations.follow(record);
  },
  signedOut() {
    conversations?.stop();
    conversations = undefined;
    reply.stop();
    $("reply-page").hidden = true;
  },
});

function onContext(context) {
  record = context.record;
  identify({ key: `chatwoot.token.${context.agent.id}`, name: context.agent.name });
  conversations?.follow(record);
}

if (isFramed) {
  fill($("startup"), loading("Waiting for Chatwoot…"));
  poll(onContext);
} else {
  fill($("startup"), blank("This page belongs in Chatwoot", "Add it there as a dashboard app."));
}
