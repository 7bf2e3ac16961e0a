// What is always within reach: the score sheet, the duplicate score, the auction and the last trick.

import { face } from "./cards.js";
import { $, button, classes, el, fill, note, row, signed, suited, table } from "./dom.js";
import { caption } from "./felt.js";

// A panel is redrawn only if it has changed, so that its buttons keep their focus.
function draw(id, ...children) {
  const fresh = el("div", {}, children);
  if (fresh.innerHTML !== $(id).innerHTML) fill($(id), ...fresh.childNodes);
}

export function drawPanels(scene, on) {
  draw("auction", auction(scene));
  draw("last-trick", lastTrick(scene));
  draw("sheet", sheet(scene, on));
  $("duplicate").hidden = !scene.duplicate;
  draw("duplicate", scene.duplicate && duplicate(scene, on));
  draw("saved", !scene.unsaved && `Every move is saved in ${scene.file}.`);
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
  return [table(columns, rounds.map(cells => row(cells))), discards];
}

function lastTrick(scene) {
  if (!scene.last_trick.length) return note("No trick has been taken yet.");
  return el("div", { class: "row" }, scene.last_trick.map((move, at) => {
    const hasWon = move.place === scene.last_winner;
    return el("figure", { class: classes({ won: hasWon }) },
      face(move), el("figcaption", {}, move.place, hasWon && " won", note(suited(caption(move, at) || ""))));
  }));
}

// As on paper: each hand's points, a ruled line, and the totals.
function sheet(scene, on) {
  if (!scene.sheet.length) return note("No hand has been scored yet.");
  const rows = scene.sheet.map((hand, number) => [
    row([
      `${number + 1}`,
      button(hand.outcome, () => on.review(number), { class: "link", title: "Review this hand" }),
      `${hand.tricks ?? ""}`,
      ...hand.points.map(points => (points ? signed(points) : "–")),
    ]),
    row(["", "Total", "", ...hand.scores.map(String)], { class: "total" }),
  ]);
  return table(["Hand", "Contract", "Tricks", ...scene.sides.map(side => side.name)], rows);
}

function duplicate({ duplicate: { rival, hands, mean, ci95, needed, is_left_out }, sheet, phase }, on) {
  const theirs = (hand, number) => {
    if (!hand.has_rivals_play) return suited(hand.left_out ? "left out" : hand.rival ?? "playing…");
    return button(hand.rival, () => on.replay(number, "?rival"), { class: "link", title: "See its play" });
  };
  const rows = sheet.map((hand, number) =>
    row([`${number + 1}`, theirs(hand, number), hand.difference !== null && signed(hand.difference)]));
  const doubt = ci95 ? `The 95% interval is ${signed(ci95[0])} to ${signed(ci95[1])}.`
    : `That is mostly luck so far. An interval needs ${needed} more that end differently.`;
  const summary = hands
    ? [el("b", {}, signed(mean)), ` points a hand over ${hands} hand${hands === 1 ? "" : "s"}. ${doubt}`]
    : "It plays each deal from your seat, once you have.";
  return [
    el("h2", {}, `You against ${rival}`),
    el("p", { id: "difference" }, summary),
    rows.length > 0 && table(["Hand", "At its table", "Your gain"], rows),
    is_left_out && phase !== "over" && note("This hand is left out, as is any with a hint, an undo or a stand-in."),
  ];
}
