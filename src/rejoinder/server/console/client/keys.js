// The list's keys as they work while typing. On a Mac, Option with a digit types a character.

const IS_APPLE = /Mac/.test(navigator.userAgent);
export const HELD_KEY = IS_APPLE ? "Ctrl" : "Alt";

/** Returns the letter or digit that is pressed with HELD_KEY, if one is. */
export function heldKey({ code, altKey, ctrlKey, metaKey, shiftKey, repeat }) {
  const isHeld = ctrlKey === IS_APPLE && altKey !== IS_APPLE && !metaKey && !shiftKey;
  return isHeld && !repeat ? code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase() : undefined;
}

/** Returns which of the list's items a key asks for, from 0, or -1. */
export const pickedBy = (event) => [..."123456789"].indexOf(heldKey(event));
