// Numbers, dates and lists, as people read and write them.

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
// Without a time, a date would be read as UTC, and show as the day before in the west.
export const calendarDay = (date) => day(`${date}T00:00`);
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Returns a measure of likeness to `text`, by character trigrams, which need no spaces. */
export function likeness(text) {
  const runs = (whole) => new Set([...whole].map((_, at) => whole.slice(at, at + 3)));
  const wanted = runs(folded(text));
  return (other) => {
    const own = [...runs(folded(other))];
    return own.filter((run) => wanted.has(run)).length / (own.length + 4 * wanted.size);
  };
}

export function listed(text, separator = ",") {
  return text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}
