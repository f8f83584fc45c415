// What the reader has chosen for every report: the theme, and which panes there are and how large.

/** @type {Map<string, string>} For a browser that keeps nothing. */
const chosenSettings = new Map();

/** @param {string} name */
export function setting(name) {
  try {
    return chosenSettings.get(name) ?? localStorage.getItem(`jitglass.${name}`);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function changeSetting(name, value) {
  chosenSettings.set(name, value);
  try {
    localStorage.setItem(`jitglass.${name}`, value);
  } catch {
    // It then holds until the page is left.
  }
}

/**
 * Until the reader uses the button, the theme is the system's.
 * @param {HTMLElement} toggle
 */
export function startTheme(toggle) {
  const apply = () => (document.documentElement.style.colorScheme = setting("theme") ?? "");
  toggle.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    changeSetting("theme", (setting("theme") ?? system) === "dark" ? "light" : "dark");
    apply();
  });
  apply();
}
