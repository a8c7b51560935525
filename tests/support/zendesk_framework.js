// Stands in for Zendesk's app framework. A test plays the agent and the customer through `desk`.

const handlers = [];
const editor = document.createElement("div");
const fire = (name) => handlers.forEach(([wanted, handler]) => wanted === name && handler());

window.desk = {
  calls: [],
  refusal: undefined,
  data: {
    currentUser: { id: 9, name: "Tom Bell" },
    "ticket.id": 7,
    "ticket.subject": "My order",
    "ticket.assignee": { group: { id: 3, name: "Care" } },
    "ticket.conversation": [],
    "comment.type": "publicReply",
  },
  html: () => editor.innerHTML,
  type(html) {
    editor.innerHTML = html;
    fire("comment.text.changed");
  },
  add(role, content, { channel = "email", contentType = "text/html", id = 9 } = {}) {
    const author = { role, id: role === "agent" ? id : 1, name: "Somebody" };
    const entry = { author, channel: { name: channel }, message: { content, contentType } };
    this.data["ticket.conversation"].push(entry);
    fire("ticket.conversation.changed");
  },
  /** Returns true, or why the app stops the saving that is tried at this `time`. */
  save(time) {
    Date.now = () => time;
    const [, hook] = handlers.find(([name]) => name === "ticket.save");
    return hook().catch((reason) => reason);
  },
  async submit(isSaved = true) {
    const [html, isNote] = [this.html(), this.data["comment.type"] === "internalNote"];
    fire("ticket.submit.start");
    await new Promise((saved) => setTimeout(saved));
    if (!isSaved) return fire("ticket.submit.fail");
    this.type("");
    fire("ticket.submit.done");
    this.add("agent", `${html}<p>Tom, of the shop</p>`, { channel: isNote ? "internal" : "email" });
  },
};

const client = {
  on: (name, handler) => handlers.push([name, handler]),
  context: async () => ({ account: { subdomain: "shop" } }),
  async get(paths) {
    const all = structuredClone({ ...desk.data, "comment.text": desk.html() });
    return { errors: {}, ...Object.fromEntries([paths].flat().map((path) => [path, all[path]])) };
  },
  async set(path, value) {
    desk.calls.push(path);
    if (path === "comment.text") desk.type(value);
  },
  async invoke(action, html) {
    desk.calls.push(action);
    if (action !== "ticket.editor.insert") return;
    if (desk.refusal) throw new Error(desk.refusal);
    // The caret is at the end, where words go on in the last paragraph.
    if (/^<(p|ul|ol)\b/.test(html)) desk.type(desk.html() + html);
    else desk.type(`${(desk.html() || "<p>").replace(/<\/p>$/, "")}${html}</p>`);
  },
};
window.ZAFClient = { init: () => client };
