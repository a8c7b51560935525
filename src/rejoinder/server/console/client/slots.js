// Slots are what a reply leaves open, in brackets: "[order number]".

// A slot is words in brackets. The mark of an omission, […], is one, so that it is not sent
// unnoticed. `BRACKETED` in core/template.py has the same rule.
export const SLOT = new RegExp(
  [
    /(?:(?<!\w)|(?=\[(?:\w+ |(?:amount|date|time|number|code|reference|link)\])))/, // not row[key]
    /(?!\[(?:[\s^:"'-]|\W?(?:[aA]-[zZfF]|\d-\d)|[^\]\n]{0,40}\\))/, // not [^0-9], [a-z] or ["id"]
    /(?=\[[^\]\n]{0,40}(?:[A-Za-z]{2}|[^\0-\x7f]))/, // not [0] or [x]
    /(\[[^[\]\n]{1,40}\])/,
    /(?!\((?:https?:|mailto:|\.*\/|#|\[link\]))/, // not a Markdown link's label
  ]
    .map((part) => part.source)
    .join(""),
  "g",
);

export function slotsIn(text) {
  return [...text.matchAll(SLOT)].map(({ 0: name, index }) => ({
    name,
    start: index,
    end: index + name.length,
  }));
}

/** Returns the slots in a text, each once: ["[order number]"]. */
export const slotNames = (text) => [...new Set(text.match(SLOT))];

/** Returns where `wording` stands in `text`, however its slots are filled: { start, end }. */
export function findWording(wording, text) {
  const literal = (piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  const pieces = wording.trim().split(SLOT);
  // Slots alone would match any text.
  const hasWords = pieces.some((piece, at) => at % 2 === 0 && /\p{L}/u.test(piece));
  const parts = pieces.map((piece, at) => (at % 2 && hasWords ? ".{0,200}?" : literal(piece)));
  const found = new RegExp(parts.join("")).exec(text);
  return found?.[0] ? { start: found.index, end: found.index + found[0].length } : undefined;
}

/** Whether `text` is `wording` with nothing changed but what fills its slots. */
export function onlyFills(wording, text) {
  const [first, ...rest] = wording
    .trim()
    .split(SLOT)
    .filter((_, at) => at % 2 === 0);
  const whole = text.trim();
  if (!rest.length) return whole === first;
  let end = whole.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const start = end < 0 ? -1 : whole.indexOf(piece, end);
    end = start < 0 ? -1 : start + piece.length;
  }
  return end >= 0 && whole.endsWith(rest.at(-1));
}
