import { el } from "./dom.js";

/** Copy, and return whether it worked. Plain HTTP and some frames have no clipboard API. */
export async function copyText(text) {
  if (document.featurePolicy?.allowsFeature("clipboard-write") === false) return copyByCommand(text);
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyByCommand(text);
  }
}

function copyByCommand(text) {
  const focused = document.activeElement;
  const textarea = el("textarea.unseen", { value: text, readOnly: true });
  // Whatever lies outside an open dialog cannot be selected.
  (document.querySelector("dialog[open]") ?? document.body).append(textarea);
  textarea.select();
  const isCopied = document.execCommand("copy");
  textarea.remove();
  focused.focus();
  return isCopied;
}
