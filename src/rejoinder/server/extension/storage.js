// What the extension keeps: the token, its holder's name, the sites, and unsent feedback.
//
// The first three are in IndexedDB, since content scripts could read `chrome.storage.local`.

export const SIGNED_OUT = ""; // as the name
const STORE = "kept";

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("rejoinder");
opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
const database = settled(opening);

const store = async (mode) => (await database).transaction(STORE, mode).objectStore(STORE);

// Each key that the agent types needs both, so they are read once, and again after a change.
const known = new Map();
const changes = new BroadcastChannel("kept");
changes.onmessage = () => known.clear();

export function recall(key) {
  if (!known.has(key))
    known.set(
      key,
      store("readonly").then((each) => settled(each.get(key))),
    );
  return known.get(key);
}

export async function keep(key, value) {
  const { transaction } = (await store("readwrite")).put(value, key);
  await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
  known.clear();
  changes.postMessage(key);
}

/** Feedback holds customers' text, so it waits in memory, where content scripts cannot read it. */
export const unsent = {
  set: (id, record) => chrome.storage.session.set({ [id]: record }),
  remove: (id) => chrome.storage.session.remove(id),
  values: async () => Object.values(await chrome.storage.session.get()),
  clear: () => chrome.storage.session.clear(),
};
