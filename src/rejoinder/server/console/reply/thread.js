// Showing a conversation: a chat as bubbles, and e-mail as letters, of which long ones are folded.

import { el, fill } from "../common/dom.js";
import { withLinks } from "../common/links.js";
import { bubble } from "../common/messages.js";
import { counted, shortened } from "../common/words.js";

const LETTER_LENGTH = 300; // A longer message is no line of a chat.
const EARLIER_LENGTH = 140;
const MAX_LENGTH = 50_000;
const NO_TEXT = "A picture or a file, with no text";
const QUESTION = /[?？؟](?!\S*[=\w])/; // but not in a link
// A mail program breaks a full line, and the sentence goes on in lower case.
const SOFT_BREAK = /(?<=^.{60,80})\n(?=\p{Ll})/gmu;

/** Returns about how many characters make a paragraph that is read at a glance. */
const glance = () => (innerWidth > 680 ? 450 : 200);

export const isMail = (subject, messages) =>
  Boolean(subject) || messages.some(({ text }) => text.length > LETTER_LENGTH);

/** Returns a message as a letter. An earlier one shows only its first line until it is opened. */
export function letter(message, controls, isEarlier) {
  const item = bubble({ ...message, text: "" }, controls);
  const text = shortened(message.text, MAX_LENGTH).replace(SOFT_BREAK, " ");
  const body = el("div.wording", { dir: "auto" });
  item.lastChild.replaceWith(body);
  const paragraphs = text.split(/\n\s*\n/);
  function unfold() {
    fill(body, paragraphs.map(paragraph)).tabIndex = -1;
    body.focus({ preventScroll: true });
  }
  const more = (label) => el("button.quiet.small.unfold", { onclick: unfold }, label);
  if (!text.trim()) fill(body, el("p.aside", NO_TEXT));
  else if (isEarlier && text.length > EARLIER_LENGTH)
    fill(
      body,
      el("p.earlier", shortened(text.replace(/\s+/g, " "), EARLIER_LENGTH)),
      more("Show all"),
    );
  else fill(body, text.length > 2 * glance() ? gist(paragraphs, more) : paragraphs.map(paragraph));
  return item;
}

export const chatLine = (message, controls) =>
  message.text.trim() ? bubble(message, controls) : letter(message, controls);

const paragraph = (text) => el("p", withLinks(text, String));

/** Keep how a letter opens and ends, and whatever it asks. The rest is a press away. */
function gist(paragraphs, more) {
  const parts = paragraphs.flatMap(inParts);
  let opening = 0;
  const isKept = parts.map((part, at) => {
    const isOpening = opening < glance() / 2;
    opening += part.length;
    return isOpening || QUESTION.test(part) || at === parts.length - 1;
  });
  return parts.map((part, at) => {
    if (isKept[at]) return paragraph(part);
    if (!isKept[at - 1]) return undefined;
    const hidden = parts.slice(at, isKept.indexOf(true, at));
    const words = hidden.join(" ").split(/\s+/).length;
    const isWorthIt = hidden.join(" ").length > EARLIER_LENGTH;
    return isWorthIt ? more(`⋯ ${counted(words, "more word")}`) : hidden.map(paragraph);
  });
}

/** Cut a long paragraph, such as a pasted log, between its lines or sentences. */
function inParts(text) {
  const parts = [""];
  for (const piece of text.split(/(?<=\n|[.!?] |[。！？])/)) {
    if (parts.at(-1) && parts.at(-1).length + piece.length > glance()) parts.push("");
    parts[parts.length - 1] += piece;
  }
  return parts.map((part) => part.trimEnd());
}
