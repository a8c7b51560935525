// Telling every page, in every tab of this browser, that conversations have been erased.

const NAME = "rejoinder.erasures";
const sender = new BroadcastChannel(NAME);
const receiver = new BroadcastChannel(NAME); // A channel does not hear its own messages.

export const announceErasure = (ids) => sender.postMessage({ ids });

/** `action` gets the conversations' { ids }, and drops whatever it shows or keeps of them. */
export const onErased = (action) => receiver.addEventListener("message", ({ data }) => action(data));
