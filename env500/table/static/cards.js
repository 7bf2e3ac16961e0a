// Drawing a card, 100 wide and 140 high. Its left edge says all, since hands overlap.

import { classes, el, shape } from "./dom.js";

const PIPS = {
  S: "M0-10C3-5 10-2 10 3C10 8 3 9 1 5C1 8 2 10 4 11H-4C-2 10-1 8-1 5C-3 9-10 8-10 3C-10-2-3-5 0-10Z",
  C: "M-2.6-1.4A4.7 4.7 0 1 1 2.6-1.4A4.7 4.7 0 1 1 1 4.5C1 8 2 10 4 11H-4C-2 10-1 8-1 4.5A4.7 4.7 0 1 1-2.6-1.4Z",
  D: "M0-11Q3.5-5 8.5 0Q3.5 5 0 11Q-3.5 5-8.5 0Q-3.5-5 0-11Z",
  H: "M0 10C-3 5-10 1-10-4C-10-10-2-11 0-5C2-11 10-10 10-4C10 1 3 5 0 10Z",
};
// By rank: the heights of the pips in each outer column, and in the middle one.
const LAYOUTS = {
  4: [[0, 6], []], 5: [[0, 6], [3]], 6: [[0, 3, 6], []], 7: [[0, 3, 6], [1.5]],
  8: [[0, 3, 6], [1.5, 4.5]], 9: [[0, 2, 4, 6], [3]], T: [[0, 2, 4, 6], [1, 5]],
};

// The top half of each figure, as a paint and a path for each part, from the back to the front.
const ROBE = [["robe", "M29 70C29 58 38 52 48 49H66C78 52 86 58 88 70Z"], ["trim", "M46 50L57 70L68 50L63 48L57 59L51 48Z"]];
const FACE = [
  ["skin", "M47 27H67V38Q66 49 57 50Q48 49 47 38Z"],
  ["line", "M50 33H55M59 33H64M57 35L55.5 40H58M54 44Q57 45.5 60 44"],
  ["ink", "M51.5 34.5h2v2h-2zM60.5 34.5h2v2h-2z"],
];
const FIGURES = {
  K: [
    ["steel", "M80 56V17L83 10L86 17V56Z"], ["grey", "M44 26H70Q75 44 69 50H45Q39 44 44 26Z"], ...ROBE, ...FACE,
    ["grey", "M47 38Q50 44 57 41.5Q64 44 67 38Q68 52 57 58Q46 52 47 38Z"], ["line", "M54 46H60"],
    ["gold", "M44 28L41 11L50 19L57 8L64 19L73 11L70 28ZM75 54H91V58H75Z"], ["robe", "M57 19L60 23L57 27L54 23Z"],
  ],
  Q: [
    ["gold", "M45 24H69Q78 42 75 58H39Q36 42 45 24Z"], ...ROBE, ...FACE,
    ["gold", "M46 37Q45 24 57 24Q69 24 68 37Q66 28 57 28Q48 28 46 37Z"], ["rose", "M54 44Q57 42.5 60 44Q57 47 54 44Z"],
    ["trim", "M46 25L44 14Q50 20 51 12Q55 18 57 9Q59 18 63 12Q64 20 70 14L68 25Q57 21 46 25Z"], ["line", "M83 44Q85 54 80 64"],
    ["rose", "M83 33Q87 30 87 36Q92 38 87 41Q87 47 83 43Q78 47 79 41Q74 38 79 36Q79 30 83 33Z"],
  ],
  J: [
    ["line", "M83 64V20"], ["steel", "M83 9L87 21L83 27L79 21Z"], ["brown", "M44 26H70V42Q74 46 68 47H46Q40 46 44 42Z"],
    ...ROBE, ...FACE, ["gold", "M50 20Q38 20 34 9Q48 8 54 18Z"],
    ["robe", "M45 26Q42 14 57 14Q74 14 69 26Z"], ["trim", "M43 25H71V29H43Z"],
  ],
  JOKER: [
    ["robe", "M57 70L46 58L36 64L41 52L48 48H66L73 52L78 64L68 58Z"], ...FACE, ["line", "M51 42Q57 49 63 42"],
    ["robe", "M46 29Q42 20 34 25Q38 8 52 20Q51 8 61 7Q58 14 63 20Q78 8 82 26Q73 20 68 29Z"],
    ["gold", "M45 27H69V31H45Z" + ["34 28", "63 7", "82 29", "35 66", "79 66"].map(at => `M${at}m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0`).join("")],
  ],
};
const FRAME = "M30 6H94V84H70V134H6V56H30Z";

const pip = (suit, x, y, size, isTurned) =>
  shape("path", { d: PIPS[suit], transform: `translate(${x} ${y}) scale(${isTurned ? -size : size})` });

const bothWays = make => [make(), shape("g", { transform: "rotate(180 50 70)" }, make())];

const figure = name => FIGURES[name].map(([paint, d]) => shape("path", { class: paint, d }));

function middle(suit, rank) {
  if (rank === "A") return pip(suit, 50, 70, suit === "S" ? 2.3 : 1.9);
  if (rank in FIGURES) return [shape("path", { class: "frame", d: FRAME }), bothWays(() => figure(rank))];
  const [outer, inner] = LAYOUTS[rank];
  const column = (x, heights) => heights.map(height => pip(suit, x, 28 + 14 * height, 0.8, height > 3));
  return [column(36, outer), column(64, outer), column(50, inner)];
}

function drawing(name) {
  if (name === "JOKER") {
    const word = () => [...name].map((letter, at) => shape("text", { class: "small", x: 14, y: 19 + 14 * at }, letter));
    return bothWays(() => [word(), figure(name)]);
  }
  const [suit, rank] = name;
  const fitted = rank === "T" ? { textLength: 26, lengthAdjust: "spacingAndGlyphs" } : {};
  const index = () => [shape("text", { x: 15, y: 28, ...fitted }, rank.replace("T", "10")), pip(suit, 15, 43, 1)];
  return [middle(suit, rank), bothWays(index)];
}

// `card` is a name such as HJ, and `role` says what it is among the trumps.
export function face({ card, role, said }) {
  const look = classes({ card: true, red: /^[DH]/.test(card), joker: card === "JOKER" });
  return el("span", { class: look, role: "img", "aria-label": said, "data-card": card },
    shape("svg", { viewBox: "0 0 100 140", "aria-hidden": "true" }, drawing(card)),
    role && el("span", { class: "band" }, role.split(" ").pop()));
}

export const backs = (owner, count) =>
  Array.from({ length: count }, (_, at) => el("span", { class: "back", "data-card": `${owner} ${at}` }));
