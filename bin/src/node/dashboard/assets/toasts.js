// Brief messages. A new one takes the place of any that has its key.

import { byId, element } from "./dom.js";

const MOST = 3;
const LASTS_MS = 8000;

/**
 * @param {string} key
 * @param {...Child} content
 */
export function toast(key, ...content) {
  const tray = byId("toasts");
  const made = element("div", { class: "toast", "data-key": key }, ...content);
  const others = [...tray.children].filter((other) => other.getAttribute("data-key") !== key);
  for (const other of [...tray.children]) {
    if (!others.slice(1 - MOST).includes(other)) other.remove();
  }
  tray.append(made);
  const leave = () => (made.matches(":hover, :focus-within") ? setTimeout(leave, 1000) : made.remove());
  setTimeout(leave, LASTS_MS);
}

/** @param {string} key */
export function dismiss(key) {
  byId("toasts")
    .querySelector(`[data-key="${CSS.escape(key)}"]`)
    ?.remove();
}
