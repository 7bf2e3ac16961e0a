// What is always within reach: the auction, the last trick, the score sheet and the duplicate score.

import { face, played } from "./cards.js";
import { $, classes, el, fill, signed, suited, table } from "./dom.js";

const note = (...text) => el("p", { class: "note" }, text);

export function drawPanels(scene, review) {
  fill($("auction"), auction(scene));
  fill($("last-trick"), lastTrick(scene));
  fill($("sheet"), sheet(scene, review));
  $("duplicate").hidden = !scene.duplicate;
  fill($("duplicate"), scene.duplicate && duplicate(scene));
  fill($("saved"), !scene.unsaved && `Every move is saved in ${scene.file}.`);
}

function auction(scene) {
  if (!scene.calls.length) return note("Nobody has called yet.");
  const places = scene.seats.map(seat => seat.place);
  const first = places.indexOf(scene.calls[0].place);
  const columns = [...places.slice(first), ...places.slice(0, first)];
  const rounds = [];
  let last = Infinity;
  for (const call of scene.calls) {
    const column = columns.indexOf(call.place);
    if (column <= last) rounds.push(columns.map(() => ""));
    rounds.at(-1)[column] = suited(call.label);
    last = column;
  }
  const discards = scene.discards.length > 0 &&
    el("div", { class: "row" }, note("Your discards"), scene.discards.map(face));
  return [table(columns, rounds), discards];
}

function lastTrick(scene) {
  if (!scene.last_trick.length) return note("No trick has been taken yet.");
  return el("div", { class: "row" }, scene.last_trick.map(move => {
    const hasWon = move.place === scene.last_winner;
    return el("figure", { class: classes({ won: hasWon }) },
      played(move), el("figcaption", {}, move.place, hasWon && " won"));
  }));
}

function sheet(scene, review) {
  if (!scene.sheet.length) return note("The first side to reach 500 wins.");
  const rows = scene.sheet.map((hand, number) => [
    el("button", { class: "link", title: "Review this hand", click: () => review(number) },
      suited(hand.outcome)),
    ...hand.scores.map((score, side) => [
      el("small", {}, hand.points[side] ? `${signed(hand.points[side])} ` : ""), el("b", {}, `${score}`),
    ]),
  ]);
  return table(["Hand", ...scene.sides.map(side => side.name)], rows);
}

function duplicate({ duplicate: { rival, hands, mean, ci95, is_left_out }, sheet, phase }) {
  const rows = sheet.map((hand, number) => [
    `${number + 1}`,
    hand.left_out ? "left out" : suited(hand.rival ?? "playing…"),
    hand.difference === null ? "" : signed(hand.difference),
  ]);
  const interval = ci95 ? `95% interval ${signed(ci95[0])} to ${signed(ci95[1])}` : "no interval yet";
  const summary = hands
    ? [el("b", {}, signed(mean)), ` points a hand over ${hands} hand${hands === 1 ? "" : "s"} (${interval}).`]
    : "It plays each deal from your seat, once you have.";
  return [
    el("h2", {}, `You against ${rival}`),
    el("p", { id: "difference" }, summary),
    rows.length > 0 && table(["Hand", "At its table", "Your gain"], rows),
    is_left_out && phase !== "over" && note("This hand is left out, as is any with a hint or an undo."),
  ];
}
