// One order for all kinds of help, whose confidences are on different scales.
//
// Each is turned into a rough chance that it holds the substance of the reply:
//   A past answer's confidence is that already: the chance that the reply shares its rare words.
//   A suggestion's is the chance of a reply in nearly the same words, a far stricter test. But one
//   that is much shorter than the question is a courtesy or a start, and counts for that much less.
//   An article's is its share among the articles, and only some questions are answered by any.

// Both were chosen on the last fifth of ABCD's and Redash's training data.
const SUGGESTION_WEIGHT = 5;
const ARTICLE_WEIGHT = 1 / 5;
const FULL_LENGTH = 300; // A reply this long may answer a question of any length.
const REPEATED = 0.8; // of a past answer's words, in a suggestion

/**
 * Returns the items, best first. Each has a `kind`, a `confidence` and, but for an article, a `text`.
 * A suggestion stands in for any past answer that only repeats it.
 */
export function ranked(items, messages) {
  const question = messages.findLast(({ role }) => role === "customer")?.text ?? "";
  const chances = new Map(items.map((item) => [item, chanceOf(item, question)]));
  const ofKind = (wanted) => items.filter(({ kind }) => kind === wanted);
  for (const answer of ofKind("answer")) {
    const same = ofKind("suggestion").find(({ text }) => repeats(answer.text, text));
    if (!same) continue;
    chances.set(same, Math.max(chances.get(same), chances.get(answer)));
    chances.delete(answer);
  }
  return [...chances.keys()].sort((a, b) => chances.get(b) - chances.get(a));
}

function chanceOf({ kind, confidence, text }, question) {
  if (kind === "answer") return confidence;
  if (kind === "article") return confidence * ARTICLE_WEIGHT;
  const share = Math.min(1, text.length / Math.min(question.length, FULL_LENGTH));
  return confidence * SUGGESTION_WEIGHT * share;
}

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function repeats(text, other) {
  const [words, known] = [wordsOf(text), new Set(wordsOf(other))];
  return words.filter((word) => known.has(word)).length / words.length >= REPEATED;
}
