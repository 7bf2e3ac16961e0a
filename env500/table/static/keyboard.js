// Playing without a pointer. Only the person moves the focus, so no key does what they did not aim at.

import { $ } from "./dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -5, ArrowDown: 5 };
const SHORTCUTS = { h: "#hint", u: "#undo", p: "[data-action=PASS]" };
const GROUPS = "#bids, #hand, #actions, #result";
const OPEN = "button:not([aria-disabled], :disabled)";

export function listenToKeys(letGo) {
  document.addEventListener("keydown", event => {
    // A key that is held down must not play card after card.
    if (event.repeat && ["Enter", " ", ...Object.keys(SHORTCUTS)].includes(event.key)) return event.preventDefault();
    const isElsewhere = document.querySelector("dialog[open]") || event.target.matches("select");
    if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") return letGo();
    if ($("menu").checkVisibility() && $("side").checkVisibility()) return; // it covers the table
    if (event.key in STEPS) return moveFocus(event);
    const shortcut = SHORTCUTS[event.key.toLowerCase()];
    if (shortcut) document.querySelector(shortcut)?.click();
  });
  // Nor does a click leave the focus on a card or on Undo, for a later Space to press.
  document.addEventListener("mousedown", event => {
    if (!event.target.closest(`${GROUPS}, #hint, #undo`)) return;
    event.preventDefault();
    document.activeElement.blur();
  });
}

function moveFocus(event) {
  if (event.target.closest("aside")) return;
  event.preventDefault();
  const group = event.target.matches("button") && event.target.closest(GROUPS);
  if (!group || !group.querySelector(OPEN)) {
    const firsts = ["#result", "#bids", "#hand", "#actions"].map(id => document.querySelector(`${id} ${OPEN}`));
    return firsts.find(Boolean)?.focus();
  }
  const buttons = [...group.querySelectorAll("button:not(:disabled)")];
  const step = group.id === "bids" ? STEPS[event.key] : Math.sign(STEPS[event.key]);
  const place = buttons.indexOf(event.target) + step;
  buttons[Math.max(0, Math.min(buttons.length - 1, place))].focus();
}

// If the focused button goes, the focus rests on the hand, where Enter does nothing.
export function keepingFocus(draw) {
  const before = document.activeElement;
  draw();
  if (before === document.activeElement || before === document.body) return;
  (before.isConnected && before.checkVisibility() ? before : $("hand")).focus({ preventScroll: true });
}
