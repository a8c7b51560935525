// What became of the suggestions for one reply. It is recorded once, when that is known:
// as "shown", and as "used", "edited" or "dismissed" too if it came to that.

import { sendFeedback } from "../common/api.js";
import { onlyFills } from "../common/slots.js";

const MOST_SHOWN = 20;

export class Turn {
  #request;
  #shown = new Set();
  #inserted;

  saw(request, suggestions) {
    if (!suggestions.length) return;
    // Untyped suggestions for a corrected conversation take the place of the earlier ones.
    if (!request.typed && !this.#inserted) this.#shown.clear();
    this.#request = request;
    for (const { id } of suggestions) if (this.#shown.size < MOST_SHOWN) this.#shown.add(id);
  }

  /** Without a suggestion, the agent has started afresh. */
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
    this.#shown = new Set(suggestions.map(({ id }) => id));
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
