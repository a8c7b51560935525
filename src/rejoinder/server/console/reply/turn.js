// What became of the suggestions for one reply. It is recorded once, when that is known:
// as "shown", and as "used", "edited" or "dismissed" too if it came to that.

import { sendFeedback } from "../common/api.js";
import { onlyFills } from "../common/slots.js";

const MAX_SHOWN = 20;

/** A completion of only the next few words is no reply, and feedback does not name it. */
export const isWholeReply = ({ id }) => !id.startsWith("phrase-");

export class Turn {
  #request;
  #shown = new Set();
  #inserted;

  saw(request, suggestions) {
    if (!suggestions.length) return;
    // With nothing typed, new suggestions mean a corrected conversation, and replace the old.
    if (!request.typed && !this.#inserted) this.#shown.clear();
    this.#request = request;
    for (const { id } of suggestions.filter(isWholeReply))
      if (this.#shown.size < MAX_SHOWN) this.#shown.add(id);
  }

  /** Note which suggestion is in the reply box, or that none is. */
  inserted(suggestion) {
    this.#inserted = suggestion;
  }

  get hasInserted() {
    return Boolean(this.#inserted);
  }

  sent(request, text) {
    const chosen = this.#inserted;
    const outcome = !chosen ? "shown" : onlyFills(chosen.text, text) ? "used" : "edited";
    this.#inserted = undefined;
    this.#record(request, { outcome, text, suggestion: chosen?.id });
  }

  dismissed(suggestions) {
    this.#shown = new Set(suggestions.filter(isWholeReply).map(({ id }) => id));
    this.#record(this.#request, { outcome: "dismissed" });
  }

  abandoned() {
    this.#inserted = undefined;
    if (this.#shown.size) this.#record(this.#request, { outcome: "shown" });
  }

  #record(request, result) {
    const record = { ...request, typed: undefined, shown: [...this.#shown] };
    this.#shown.clear();
    if (result.outcome !== "shown") sendFeedback({ ...record, outcome: "shown" });
    sendFeedback({ ...record, ...result });
  }
}
