// Playing without a pointer.

import { $ } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -5, ArrowDown: 5 };
const SHORTCUTS = { h: "#hint", u: "#undo", p: "[data-action=PASS]" };
const OPEN = ":not([aria-disabled], :disabled)";

export function listenToKeys() {
  document.addEventListener("keydown", event => {
    const isElsewhere = document.querySelector("dialog[open]") || event.target.matches("select");
    if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in STEPS) return moveFocus(event);
    // A key that is held down must not play card after card.
    if (event.repeat && event.key !== "Tab") return event.preventDefault();
    const shortcut = SHORTCUTS[event.key.toLowerCase()];
    if (shortcut) document.querySelector(shortcut)?.click();
  });
}

function moveFocus(event) {
  const group = event.target.closest("#bids, #hand, #actions");
  if (!group || (group.id !== "bids" && Math.abs(STEPS[event.key]) > 1)) return;
  event.preventDefault();
  const buttons = [...group.querySelectorAll("button:not(:disabled)")];
  const place = buttons.indexOf(event.target) + STEPS[event.key];
  buttons[Math.max(0, Math.min(buttons.length - 1, place))].focus();
}

// Drawing replaces the buttons, so focus is put back, or on to the next thing to do.
export function keepingFocus(draw) {
  const before = document.activeElement;
  const isFree = before === document.body || before.closest("#felt, header button");
  draw();
  if (!isFree) return;
  const wanted = [
    "#actions [data-action^=JOKER]",
    "[data-phase=discard] #confirm:enabled",
    before.dataset.action && `[data-action="${before.dataset.action}"]${OPEN}`,
    before.getAttribute("aria-disabled") && `.remark ~ * [data-action="${before.dataset.action}"]`,
    `#bids button${OPEN}`, `#hand button${OPEN}`, `#actions button${OPEN}`,
  ];
  const found = wanted.map(selector => selector && $("felt").querySelector(selector));
  found.find(Boolean)?.focus({ preventScroll: true });
}
