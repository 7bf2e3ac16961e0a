// What a screen reader is told: the deal, each move and the result.

import { $, el, fill, signed } from "./dom.js";

function resultInWords({ result, sides }) {
  const parts = result.parts.map(part => `${sides[part.side].name}: ${part.why}, ${signed(part.points)}.`);
  const totals = sides.map(side => `${side.name} ${side.score}`).join(", ");
  const sentences = [`${result.headline}.`, ...parts, `${totals}.`, result.note, result.ending?.headline];
  return sentences.filter(Boolean).join(" ");
}

export function tell(scene, earlier) {
  const say = line => $("story").append(el("p", {}, line));
  const isSameHand = scene.hand_number === earlier?.hand_number && scene.file === earlier.file;
  const told = isSameHand ? earlier.story.length : 0;
  if (!isSameHand) fill($("story"));
  if (!isSameHand && !scene.result) {
    say(`Hand ${scene.hand_number + 1}. You hold ${scene.hand.map(card => card.said).join("; ")}.`);
  }
  if (told > scene.story.length) say("Your move is taken back.");
  scene.story.slice(told).forEach(say);
  if (scene.result) say(resultInWords(scene));
}
