// Shared by all pages: opening and closing dialogs, and reporting unhandled errors.

import { $ } from "./dom.js";
import { shortcuts } from "./keys.js";
import { toast } from "./notices.js";

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) $(opener.dataset.opens).showModal();
  target.closest("[data-closes]")?.closest("dialog").close();
});

// Show an error that no page has handled. A refused token already leads to signing in.
addEventListener("unhandledrejection", (event) => {
  if (event.reason.status === 401) event.preventDefault();
  else toast(event.reason.message, "error");
});

shortcuts(document.body, { "?": () => $("help").showModal() });
