// Feedback on its way to the server. A record is kept until the server has stored or refused it.

// Each try keeps an extension's worker awake, which the browser stops after 30 idle seconds.
const RETRY_SECONDS = [1, 2, 4, 8, 15, 20];
const PASSING = [0, 401, 408, 429, 502, 503, 504]; // Any other refusal would only come again.

/** Returns a unique string. `crypto.randomUUID` is missing on a page served over plain HTTP. */
export const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].join("-");

/**
 * `store` has `set(id, record)`, `remove(id)` and `values()`, which may be async. What it holds
 * already is sent too. The server counts an `event_id` once, so a record may be sent any number of
 * times. Returns { add(record), close() }.
 */
export function outbox(client, store) {
  const underWay = new Set();
  let failures = 0;
  let timer, isClosed;

  /** Returns whether the record is done with. */
  async function attempt(record) {
    const id = record.event_id;
    if (isClosed || underWay.has(id)) return true;
    underWay.add(id);
    const isDone = await client.feedback(record).catch(({ status }) => !PASSING.includes(status));
    if (isDone) await store.remove(id);
    else retryLater();
    underWay.delete(id);
    return isDone;
  }

  function retryLater() {
    timer ??= setTimeout(flush, 1000 * (RETRY_SECONDS[failures++] ?? RETRY_SECONDS.at(-1)));
  }

  async function flush() {
    timer = undefined;
    for (const record of await store.values()) if (!(await attempt(record))) return;
    failures = 0;
  }

  function add(given) {
    const record = { ...given, event_id: newId() };
    store.set(record.event_id, record);
    attempt(record);
  }

  flush();
  return { add, close: () => (isClosed = true) };
}
