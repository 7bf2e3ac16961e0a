// The coach's figures, the review of a finished hand, and its replay.

import { ask, prepare } from "./api.js";
import { face } from "./cards.js";
import { $, button, el, fill, note, percent, row, signed, suited, table } from "./dom.js";

export const FIRST_TIME = "The first time, the coach has to compile its search, which can take a minute.";
const LOOSE = "Some of the others' moves are unusual, so the imagined deals fit them only loosely.";
const LEGEND = "Each move is tried on deals that fit what the seat can see. Points is how many more its side " +
  "scores on this hand than the other side, on average. Makes is the chance that the contract is made, or " +
  "for a bid, that the bid is. Wins is the side's chance of winning the match. Each ± is a 95% interval.";

function standing(choice, place) {
  if (!place) return "advised";
  if (choice.is_close) return "as good";
  return `wins ${(100 * choice.behind).toFixed(1)} ± ${(100 * choice.behind_reach).toFixed(1)} fewer in 100 matches`;
}

function figures({ choices, leanings, is_loose }) {
  const rows = choices.map((choice, place) => row([
    el("b", {}, suited(choice.label)),
    [signed(choice.points), el("small", {}, ` ±${Math.round(choice.ci95[1] - choice.points)}`)],
    choice.make_chance === null ? "–" : percent(choice.make_chance),
    percent(choice.win_chance, 1),
    el("small", {}, standing(choice, place)),
  ]));
  return [
    table(["Move", "Points", "Makes", "Wins", "Verdict"], rows),
    note(`Without searching, ${leanings.agent} favours `, suited(leanings.moves), ". ", is_loose && LOOSE),
    note(LEGEND),
  ];
}

const advised = advice => el("p", {}, el("b", {}, suited(`${advice.instruction}. `)), suited(advice.reason));

function open(id, title, ...content) {
  const close = button("Close", () => $(id).close());
  fill($(id), el("header", {}, el("h2", {}, title), close), content);
  if (!$(id).open) $(id).showModal();
}

export const showFigures = hint => open("figures", "Hint", advised(hint), figures(hint));

// `whose` is "?rival" for the rival's play.
export async function showReplay(hand, whose = "", step = "") {
  const path = `replay/${hand}${whose}`;
  const place = el("div", { class: "frame", role: "status" }, note("Solving the hand for the replay. ", FIRST_TIME));
  open("replay", `Hand ${hand + 1}${whose && ", as the rival played it"}`, place);
  try {
    await prepare(path);
    fill(place, el("iframe", { src: `${path}#${step}`, title: "The replay", load: event => event.target.focus() }));
  } catch (error) {
    fill(place, el("p", {}, error.message, " ", button("Try again", () => showReplay(hand, whose, step))));
  }
}

// Keys that are pressed in the frame do not reach its dialog.
addEventListener("message", event => {
  if (event.source === document.querySelector("iframe")?.contentWindow) $("replay").close();
});

export async function showReview(hand) {
  const { seats, kitty, discards } = await ask("review", { hand });
  const held = (name, cards) => cards.length > 0 &&
    el("div", { class: "held" }, el("b", {}, name), el("div", { class: "cards" }, cards.map(face)));
  const list = el("div", { id: "decisions" });
  const whose = el("select", { id: "whose", change: () => judge(list, hand, seats[whose.selectedIndex]) },
    seats.map(seat => el("option", {}, seat.place)));
  open("review", `Hand ${hand + 1} in review`, el("div", { class: "columns" },
    el("div", {}, el("label", {}, "Decisions by ", whose), list),
    el("div", {},
      el("h3", {}, "As dealt"),
      seats.map(seat => held(seat.place, seat.cards)), held("Kitty", kitty), held("Discards", discards),
      button("Replay the hand", () => showReplay(hand), { id: "show-replay" }))));
  judge(list, hand, seats[0]);
}

function summary(items) {
  const count = grade => items.filter(item => item.verdict?.grade === grade).length;
  const waiting = items.filter(item => !item.verdict && !item.hasFailed).length;
  if (waiting) return `Judging decision ${items.length - waiting + 1} of ${items.length}. ${FIRST_TIME}`;
  const faults = ["blunder", "mistake", "slip"].filter(count).map(g => `${count(g)} ${g}${count(g) > 1 ? "s" : ""}`);
  const failed = items.filter(item => item.hasFailed).length;
  const all = [...faults, `${count("sound")} sound`, failed && `${failed} not judged`].filter(Boolean).join(", ");
  return items.length ? `${all}. Each is judged only by what that seat could see.` : "There was no choice to make.";
}

// The verdicts come one by one. Faults rise to the top, costliest first, and that one is open.
async function judge(list, hand, { seat, decisions }) {
  const status = el("p", { id: "summary", role: "status" }), stack = el("div");
  const items = decisions.map((decision, number) => ({ decision, number, box: el("details", {}, el("summary")) }));
  let isInUse = false;
  stack.addEventListener("focusin", () => (isInUse = true));
  stack.onclick = () => (isInUse = true);

  function arrange() {
    fill(status, summary(items));
    if (isInUse) return;
    const sorted = items.toSorted((a, b) => (b.verdict?.cost ?? 0) - (a.verdict?.cost ?? 0));
    sorted.forEach((item, place) => (item.box.open = !place && item.verdict?.cost > 0));
    if (sorted.some((item, place) => stack.children[place] !== item.box)) fill(stack, sorted.map(item => item.box));
  }

  async function settle(item) {
    drawDecision(item, hand, "…");
    try {
      Object.assign(item, { verdict: await ask("verdict", { hand, seat, decision: item.number }), hasFailed: false });
      const { grade, words } = item.verdict;
      drawDecision(item, hand, grade, el("p", {}, words), grade !== "sound" && advised(item.verdict),
        el("details", {}, el("summary", {}, "Figures"), figures(item.verdict)));
    } catch (error) {
      item.hasFailed = true;
      drawDecision(item, hand, "not judged", el("p", {}, error.message, " ", button("Try again", () => settle(item))));
    }
    arrange();
  }

  items.forEach(item => drawDecision(item, hand, "…"));
  fill(list, status, stack);
  arrange();
  for (const item of items) if (stack.isConnected && $("review").open) await settle(item);
}

function drawDecision({ box, decision }, hand, grade, ...findings) {
  const [heading, earlier] = box.children; // the heading stays, since it may have the focus
  fill(heading, `${decision.when}: `, el("b", {}, suited(decision.made)), el("span", { class: `grade ${grade}` }, grade));
  earlier?.remove();
  box.append(el("div", {},
    el("div", { class: "cards" }, decision.holding.map(face)),
    decision.after && note(suited(`Before it: ${decision.after}.`)),
    findings,
    button("See it in the replay", () => showReplay(hand, "", decision.step), { class: "link to-replay" })));
}
