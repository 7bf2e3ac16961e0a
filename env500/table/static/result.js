// The panel after a hand, and the end of a match.

import { $, button, classes, el, fill, row, signed, suited, table } from "./dom.js";

const CONFETTI = 36;

export function hideResult() {
  $("result").hidden = true;
  fill($("result"));
}

export function drawResult(scene, on) {
  const { result, sides } = scene;
  if (!$("result").hidden) return;
  $("result").hidden = false;
  const { headline, before, parts, note, ending } = result;
  const rows = [
    row(["Before", ...before.map(String)], { class: "note" }),
    parts.map(part => row([suited(part.why), ...sides.map((_, side) => side === part.side && signed(part.points))])),
    row(["Total", ...sides.map(side => `${side.score}`)], { class: "total" }),
  ];
  const onward = scene.is_over ? ["New match", on.setUp] : ["Next hand", on.next];
  fill($("result"),
    ending?.is_won && confetti(),
    el("div", { class: classes({ panel: true, ending, won: ending?.is_won }) },
      el("h2", {}, suited(ending?.headline ?? headline)),
      el("p", {}, [note, ending?.summary].filter(Boolean).join(" ")),
      table([ending ? suited(headline) : `Hand ${scene.hand_number + 1}`, ...sides.map(side => side.name)], rows),
      el("footer", {},
        button(...onward, { id: "onward", class: "main" }),
        button("Review", () => on.review(scene.hand_number), { id: "show-review" }))));
}

const confetti = () =>
  el("div", { class: "confetti", "aria-hidden": "true" }, Array.from({ length: CONFETTI }, (_, at) =>
    el("span", { "--x": `${(at * 37) % 100}%`, "--wait": `${2 * Math.random()}s` }, "♠♥♣♦"[at % 4])));
