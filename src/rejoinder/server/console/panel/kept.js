// What a tab keeps across a reload: unsent replies, their conversation, and unsent feedback.
//
// That is customers' text. So it is in session storage, which ends with the tab, and it is erased
// when its owner signs out or anyone else signs in.

const PREFIX = `rejoinder ${location.pathname} `;
const OWNER = `${PREFIX}owner`;
const memory = new Map(); // A frame may be refused storage, and storage may be full.
const signOuts = new BroadcastChannel(PREFIX);
let era = 0; // Each erasure begins one, and what was opened before it keeps nothing more.

function stored(action) {
  try {
    return action(sessionStorage);
  } catch {
    return undefined;
  }
}

const keysFrom = (start) =>
  [...new Set([...(stored(Object.keys) ?? []), ...memory.keys()])].filter((key) =>
    key.startsWith(start),
  );
const read = (key) => JSON.parse(memory.get(key) ?? stored((all) => all.getItem(key)) ?? "null");

function write(key, value) {
  const json = JSON.stringify(value);
  memory.set(key, json);
  stored((all) => (all.setItem(key, json), memory.delete(key)));
}

function remove(key) {
  memory.delete(key);
  stored((all) => all.removeItem(key));
}

function erase() {
  era++;
  keysFrom(PREFIX).forEach(remove);
}

/** Returns a function that gives each of this person's stores by its name. */
export function keptFor(owner) {
  if (read(OWNER) !== owner) erase();
  write(OWNER, owner);
  const mine = era;
  return (name) => {
    const start = `${PREFIX}${name} `;
    return {
      get: (key) => read(start + key),
      set: (key, value) => mine === era && write(start + key, value),
      remove: (key) => remove(start + key),
      values: () => keysFrom(start).map(read),
      clear: () => keysFrom(start).forEach(remove),
    };
  };
}

/** Erase what is kept, in every tab. */
export function signOut() {
  erase();
  signOuts.postMessage(null);
}

signOuts.onmessage = () => {
  erase();
  location.reload();
};
