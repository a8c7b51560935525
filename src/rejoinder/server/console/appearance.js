// The light or dark theme. This is no module, so that it runs before anything is painted.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);

  try {
    root.dataset.theme = localStorage.getItem("rejoinder.theme") ?? "";
  } catch {
    // Storage may be refused in a side panel. The system's theme then holds.
  }

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("appearance");
    const show = () => button.setAttribute("aria-pressed", isDark());
    show();
    system.addEventListener("change", show);
    button.addEventListener("click", () => {
      // Choosing the system's own theme goes back to following the system.
      root.dataset.theme = isDark() !== system.matches ? "" : isDark() ? "light" : "dark";
      show();
      try {
        localStorage.setItem("rejoinder.theme", root.dataset.theme);
      } catch {
        // Without storage, the choice lasts until the page is closed.
      }
    });
  });
}
