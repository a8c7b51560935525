// Who is here, and what this browser remembers for them.

export const me = { name: null, role: "agent", has_sign_in: false };

// Storage may be refused in a side panel. Settings then last until the page is closed.
export function recall(key) {
  try {
    return localStorage.getItem(`rejoinder.${key}`);
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(`rejoinder.${key}`, value);
  } catch {
    // As above.
  }
}
