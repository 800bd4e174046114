// Whether the list is in use, so that nothing in it may move.

import { byId } from "./dom.js";

const SETTLES_MS = 2000;

const list = byId("threads");
let usedAt = -Infinity;
let isTouch = false;

/** @param {PointerEvent} event */
function use({ pointerType }) {
  usedAt = performance.now();
  isTouch = pointerType === "touch";
}

list.addEventListener("pointermove", use);
list.addEventListener("pointerdown", use);
list.addEventListener("pointerleave", () => {
  // A finger leaves after every tap, and may be about to tap again.
  if (!isTouch) usedAt = -Infinity;
});

export function isListInUse() {
  // What was last tapped counts as hovered for ever.
  const isAiming = !isTouch && list.querySelector(".stop:hover, .stop-all:hover") !== null;
  return isAiming || performance.now() - usedAt < SETTLES_MS;
}
