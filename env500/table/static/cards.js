// Drawing a card's face, 100 wide and 140 high.

import { classes, el, shape } from "./dom.js";

const PIPS = {
  S: "M0-10C3-5 10-2 10 3C10 8 3 9 1 5C1 8 2 10 4 11H-4C-2 10-1 8-1 5C-3 9-10 8-10 3C-10-2-3-5 0-10Z",
  C: "M-2.6-1.4A4.7 4.7 0 1 1 2.6-1.4A4.7 4.7 0 1 1 1 4.5C1 8 2 10 4 11H-4C-2 10-1 8-1 4.5A4.7 4.7 0 1 1-2.6-1.4Z",
  D: "M0-11Q3.5-5 8.5 0Q3.5 5 0 11Q-3.5 5-8.5 0Q-3.5-5 0-11Z",
  H: "M0 10C-3 5-10 1-10-4C-10-10-2-11 0-5C2-11 10-10 10-4C10 1 3 5 0 10Z",
};
const HATS = {
  K: "M-17 6L-21-14L-9-5L0-19L9-5L21-14L17 6Z",
  Q: "M-16 6L-19-8Q-12-2-10-13Q-4-3 0-16Q4-3 10-13Q12-2 19-8L16 6Z",
  J: "M-18 6Q-19-10 0-10Q8-10 12-6Q13-16 24-18Q24-7 17-1L18 6Z",
};
const JESTER = "M-20 12Q-18-6-32 0Q-26-22-9-6Q-10-26 8-30Q1-20 9-6Q26-22 32 0Q18-6 20 12Z";
const BELLS = [[-32, 4], [11, -31], [32, 4]];
const SUITS = { S: "spades", C: "clubs", D: "diamonds", H: "hearts" };
const RANKS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };

// By rank: the heights of the pips in each outer column, and in the middle one.
const LAYOUTS = {
  4: [[0, 6], []], 5: [[0, 6], [3]], 6: [[0, 3, 6], []], 7: [[0, 3, 6], [1.5]],
  8: [[0, 3, 6], [1.5, 4.5]], 9: [[0, 2, 4, 6], [3]], T: [[0, 2, 4, 6], [1, 5]],
};

const pip = (suit, x, y, size) =>
  shape("path", { d: PIPS[suit], transform: `translate(${x} ${y}) scale(${size})` });

function middle(suit, rank) {
  if (rank === "A") return pip(suit, 50, 84, 2.7);
  if (rank in HATS) {
    return [
      shape("rect", { class: "frame", x: 16, y: 44, width: 68, height: 84, rx: 5 }),
      shape("path", { class: "gold", d: HATS[rank], transform: "translate(50 72)" }),
      pip(suit, 50, 102, 1.7),
    ];
  }
  const [outer, inner] = LAYOUTS[rank];
  const column = (x, heights) => heights.map(height => pip(suit, x, 55 + 11 * height, 0.92));
  return [column(26, outer), column(74, outer), column(50, inner)];
}

function drawing(name) {
  if (name === "JOKER") {
    return [
      shape("text", { x: 50, y: 30, class: "word" }, "JOKER"),
      shape("g", { transform: "translate(50 88)" },
        shape("path", { d: JESTER }),
        shape("rect", { class: "gold", x: -21, y: 13, width: 42, height: 7, rx: 3 }),
        BELLS.map(([cx, cy]) => shape("circle", { class: "gold", cx, cy, r: 5 }))),
    ];
  }
  const [suit, rank] = name;
  const index = rank === "T"
    ? shape("text", { x: 4, y: 34, textLength: 38, lengthAdjust: "spacingAndGlyphs" }, "10")
    : shape("text", { x: 8, y: 34 }, rank);
  return [index, pip(suit, rank === "T" ? 60 : 52, 22, 1.25), middle(suit, rank)];
}

export function spoken({ card, role }) {
  const name = card === "JOKER" ? "joker" : `${RANKS[card[1]] ?? card[1]} of ${SUITS[card[0]]}`;
  return role ? `${name}, ${role}` : name;
}

// `card` is a name such as HJ, and `role` says what it is among the trumps.
export function face(described) {
  const { card, role } = described;
  const look = classes({ card: true, red: /^[DH]/.test(card), joker: card === "JOKER", trump: role });
  return el("span", { class: look, role: "img", "aria-label": spoken(described), "data-card": card },
    shape("svg", { viewBox: "0 0 100 140" }, drawing(card)),
    role && el("span", { class: "band" }, role.split(" ").pop()));
}

export const played = move => face({ card: move.action.split(":")[0] });

export const backs = count => Array.from({ length: count }, () => el("span", { class: "back" }));
