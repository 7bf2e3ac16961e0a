// Hints, and the review of a finished hand.

import { ask } from "./api.js";
import { face } from "./cards.js";
import { $, el, fill, percent, signed, suited, table } from "./dom.js";

const LOOSE = "Some of the others' moves are unusual, so the deals fit them only loosely.";
const LEGEND = "Makes is the contract's chance, and Wins is your side's chance in the match. " +
  "Behind is how far that trails the best, with a 95% interval.";

const behind = choice => `${(100 * choice.behind).toFixed(1)} ± ${percent(choice.behind_reach, 1)}`;

function choices({ choices, leanings }) {
  const rows = choices.map((choice, place) => [
    el("b", {}, suited(choice.label)),
    [signed(choice.points), el("small", {}, ` ±${Math.round(choice.ci95[1] - choice.points)}`)],
    percent(choice.make_chance),
    percent(choice.win_chance),
    place ? behind(choice) : "",
  ]);
  return [
    table(["Move", "Points", "Makes", "Wins", "Behind"], rows),
    el("p", { class: "note" }, `${leanings.agent} favours `, suited(leanings.moves), "."),
  ];
}

export function drawAdvice(advice) {
  $("advice").hidden = !advice;
  if (!advice) return;
  fill($("advice"), el("h2", {}, "Hint"), el("p", {}, suited(advice.verdict)), advice.choices && [
    choices(advice),
    [advice.is_loose && LOOSE, LEGEND].map(text => text && el("p", { class: "note" }, text)),
  ]);
}

// Each of these stands for one showing, so that a late answer to an earlier one is dropped.
let opening = null;
let judging = null;

export function closeReview() {
  opening = judging = null;
  $("review").hidden = true;
}

export async function openReview(hand) {
  const token = (opening = {});
  const { seats, kitty, discards } = await ask("review", { hand });
  if (opening !== token) return;
  const row = (name, cards) => cards.length > 0 &&
    el("div", { class: "row" }, el("b", {}, name), el("div", { class: "cards" }, cards.map(face)));
  const list = el("div", { id: "decisions" });
  const whose = el("select", {
    id: "whose",
    change: () => judge(list, hand, seats[whose.selectedIndex]),
  }, seats.map(seat => el("option", {}, seat.place)));
  fill($("review"),
    el("div", {},
      el("h2", {}, `Hand ${hand + 1}, as dealt`),
      seats.map(seat => row(seat.place, seat.cards)), row("Kitty", kitty), row("Discards", discards),
      el("p", {}, el("a", { id: "replay", href: `replay/${hand}`, target: "_blank" },
        "Step through the replay"), ", with the solver's verdicts.")),
    el("div", {},
      el("h2", {}, el("label", {}, "Decisions by ", whose)),
      el("p", { class: "note" }, "Each is judged by the chance of winning the match, on deals that " +
        "fit what that seat could see at the time. Open one for the other choices."),
      list));
  $("review").hidden = false;
  judge(list, hand, seats[0]);
}

async function judge(list, hand, { seat, decisions }) {
  const token = (judging = {});
  const items = decisions.map(decision => {
    const grade = el("span", { class: "grade" }, "…");
    const after = decision.after && `, after ${decision.after}`;
    const details = el("details", {},
      el("summary", {}, `${decision.when}: `, el("b", {}, suited(decision.made)), grade),
      el("p", { class: "note" }, suited(`Holding ${decision.holding}${after}.`)));
    return { details, grade };
  });
  fill(list, items.length ? items.map(item => item.details) : "There was no choice to make.");
  for (const [decision, { details, grade }] of items.entries()) {
    const verdict = await ask("verdict", { hand, seat, decision }).catch(error => error);
    if (judging !== token) return;
    if (verdict instanceof Error) return fill(grade, verdict.message);
    const best = verdict.choices[0].label;
    const words = {
      best: "✓ best",
      close: "✓ as good as any",
      worse: `✗ ${best} gains ${behind(verdict.made)}`,
    };
    grade.classList.add(verdict.grade);
    fill(grade, suited(words[verdict.grade]));
    details.append(...choices(verdict));
  }
}
