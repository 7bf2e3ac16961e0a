// Cards glide from where they were. A new one comes from its `data-from`, and one that goes flies off.

import { $ } from "./dom.js";

const STILL = matchMedia("(prefers-reduced-motion: reduce)");
const DEALING = 12; // milliseconds between cards
const boxOf = element => element?.getBoundingClientRect();
const onTheTable = () => [...$("felt").querySelectorAll("[data-card]")];

function offset(from, to) {
  const x = from.x + from.width / 2 - to.x - to.width / 2;
  const y = from.y + from.height / 2 - to.y - to.height / 2;
  return Math.hypot(x, y) > 2 && to.width > 0 ? `${x}px ${y}px` : null;
}

// `exits` names the element that a card flies to, by the id of the one that it leaves.
export function gliding(draw, exits, pace) {
  if (STILL.matches || !pace) return draw();
  const timing = { duration: Math.min(pace / 2, 380), easing: "ease-out", fill: "backwards" };
  const kitty = boxOf($("kitty"));
  const before = new Map(onTheTable().map(card =>
    [card.dataset.card, { card, box: boxOf(card), exit: exits[card.closest("#trick, #kitty")?.id] }]));
  draw();
  let dealt = 0;
  for (const card of new Set([...$("hand").querySelectorAll(".card"), ...onTheTable()])) {
    const old = before.get(card.dataset.card)?.box, box = boxOf(card);
    const source = card.closest("[data-from]")?.dataset.from;
    const from = old ?? (source === "kitty" ? kitty : boxOf($(source)));
    const translate = from?.width && offset(from, box);
    before.delete(card.dataset.card);
    if (!translate) continue;
    const start = old ? { translate, scale: old.width / box.width } : { translate, scale: 0.4, opacity: 0 };
    card.animate([start, {}], { ...timing, delay: old ? 0 : DEALING * dealt++ });
    if (!old && card.closest("#trick")) card.nextSibling?.animate([{ opacity: 0 }, { opacity: 0 }], timing);
  }
  for (const { card, box, exit } of before.values()) if (exit) flyOff(card, box, boxOf($(exit)), timing);
}

function flyOff(card, box, to, timing) {
  card.classList.add("flying");
  card.setAttribute("aria-hidden", "true");
  card.style.cssText = `left: ${box.x}px; top: ${box.y}px; --card: ${box.width}px`;
  document.body.append(card);
  const end = { translate: offset(to, box) ?? "0 0", scale: 0.3, opacity: 0.2 };
  card.animate([{}, end], { ...timing, easing: "ease-in" }).onfinish = () => card.remove();
}
