// Numbers, dates and lists, as people read and write them.

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function listed(text, separator = ",") {
  return text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
}
