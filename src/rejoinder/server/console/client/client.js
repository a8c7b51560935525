// Calls to the server. Nothing in this folder touches a page, so it also runs in a service worker.

import { finalLine } from "./stream.js";

const KEEPALIVE_LENGTH = 10_000; // Browsers send only 64 kB after a page has closed.
const FEEDBACK_MILLISECONDS = 30_000;
const UNREACHABLE = "The server cannot be reached. Check that it is running.";
const TOO_SLOW = "The server does not answer in time.";
const BROKEN_OFF = "The connection broke before the draft was finished.";
const REFUSED = "Your token is not valid, or was revoked. Sign in again, or ask a lead for one.";

/**
 * Its message is fit to show, and its `code` is the server's, to go by. `status` is the HTTP status,
 * or 0 if no answer came.
 */
class ApiError extends Error {
  constructor(message, status, answer) {
    super(message);
    Object.assign(this, { status, answer, code: answer?.code });
  }
}

/**
 * `base` is the server's address, with any path prefix. `token()` gives a bearer token, and then no
 * cookie is sent, since it may be a lead's. `refused()` hears of each 401. Both are optional.
 *
 * The `options` of each method may have a `signal`, which cancels it.
 */
export function createClient({ base, token, refused }) {
  const root = String(base).replace(/\/*$/, "/");

  /** Returns the URL of a route. Empty parameters are left out, and a list repeats its key. */
  function address(path, query = {}) {
    const url = new URL(`v1/${path}`, root);
    for (const [key, values] of Object.entries(query)) {
      for (const value of [values].flat().filter(Boolean)) url.searchParams.append(key, value);
    }
    return url.href;
  }

  /**
   * `body` is a file or a record. Returns the answer's record, or its text if it is not JSON.
   * With `read`, an answer that is no refusal is passed to it unread.
   */
  async function call(method, path, { query, body, keepalive, headers, signal, read } = {}) {
    const isFile = body instanceof Blob;
    const type = body && {
      "Content-Type": isFile ? "application/octet-stream" : "application/json",
    };
    const request = {
      method,
      keepalive,
      signal,
      credentials: token ? "omit" : "same-origin",
      headers: { ...(token && bearer(await token())), ...headers, ...type },
      body: isFile ? body : JSON.stringify(body),
    };
    let response, answer;
    try {
      response = await fetch(address(path, query), request);
      if (!(response.ok && read)) answer = await answerIn(response);
    } catch {
      if (signal?.reason?.name === "TimeoutError") throw new ApiError(TOO_SLOW, 0);
      signal?.throwIfAborted();
      throw new ApiError(UNREACHABLE, 0);
    }
    if (response.ok) return read ? read(response) : answer;
    if (response.status === 401) refused?.();
    throw new ApiError(reason(response.status, answer), response.status, answer);
  }

  const post = (path, body, { signal, always } = {}) =>
    call("POST", path, { body, signal, query: { always } });

  return {
    address,
    call,
    /** Returns { name, role, has_sign_in, language_model }. */
    me: (options) => call("GET", "me", options),
    /** Returns { suggestions }. With `request.typed`, they are completions, and begin with it. */
    suggest: (request, options) => post("suggest", request, options),
    /** Returns { tickets, articles, notice }. */
    answers: (request, options) => post("answers", request, options),
    /** Takes { words, limit } and any scope, and returns { tickets, articles, templates }. */
    search: (query, options) => post("search", query, options),
    /** Returns { summary, method, notice, unsupported }. */
    summarize: (request, options) => post("summarize", request, options),
    /**
     * Takes pasted { text, agent }, or a desk's { messages }, whose `format` may be "html" or
     * "markdown". Returns a request, with the turns as an import would store them.
     */
    plain: (unread, options) => post("plain-text", unread, options),

    /** Returns { drafts, notice }. `onText` hears the text so far, which is only for reading. */
    async draft(request, { signal, onText } = {}) {
      const body = { ...request, model: "grounded", stream: true };
      const read = ({ body }) => finalLine(body, (line) => "text" in line && onText?.(line.text));
      const last = await call("POST", "draft", { body, signal, read });
      if (!last.drafts) throw new ApiError(last.error ?? BROKEN_OFF, 0);
      return last;
    },

    /**
     * Send a record at once, since a page that is closing may get no time to. The server is asked
     * not to hold it while the database is busy: suggestions need one of the six connections.
     * Returns whether it is stored, and not just waiting in the server's memory.
     */
    feedback(body) {
      const keepalive = JSON.stringify(body).length < KEEPALIVE_LENGTH;
      const headers = { Prefer: "respond-async" };
      const signal = AbortSignal.timeout(FEEDBACK_MILLISECONDS);
      const read = ({ status }) => status !== 202;
      return call("POST", "feedback", { body, keepalive, headers, signal, read });
    },
  };
}

/** A header holds bytes, and the server reads them as UTF-8. */
function bearer(token) {
  if (!token) return {};
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` };
}

async function answerIn(response) {
  const text = await response.text();
  return text && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : text;
}

function reason(status, answer) {
  if (status === 401) return REFUSED;
  return answer?.error ?? `The server answered with error ${status}. Try again, or see its log.`;
}
