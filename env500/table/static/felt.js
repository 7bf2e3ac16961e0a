// The table itself: the other seats, the trick, and whatever the person can do now.

import { backs, face, played, spoken } from "./cards.js";
import { $, classes, el, fill, signed, suited } from "./dom.js";

// `view` has the scene, the bid or discards `picked` so far, and the moves that a hint `suggested`.
// `on` has what to call when the person acts.
export function drawFelt(view, on) {
  const { scene } = view;
  const [me, ...others] = scene.seats;
  $("felt").dataset.phase = scene.phase;
  $("felt").dataset.players = scene.seats.length;
  fill($("score"), scene.sides.map(s => el("span", {}, `${s.name} `, el("b", {}, `${s.score}`))));
  fill($("contract"), contract(scene));
  fill($("others"), others.map(otherSeat));
  fill($("me"), plate(me));
  fill($("middle"), scene.phase === "bid" ? biddingBox(view, on) : trick(scene));
  fill($("actions"), actions(view, on));
  fill($("hand"), sorted(view).map(card => ownCard(card, view, on)));
  fill($("prompt"), suited(view.remark ?? prompt(view)));
  $("prompt").className = classes({ remark: view.remark });
}

function contract(scene) {
  if (!scene.contract) return scene.phase === "bid" ? "No bid yet" : "No contract";
  const { label, by, value } = scene.contract;
  const name = [el("b", { class: "chip" }, suited(label)), ` by ${by}, for ${value}`];
  if (scene.phase === "bid") return el("span", {}, "Highest bid: ", name);
  const tricks = scene.sides.map(side => `${side.name} ${side.tricks}`).join(" · ");
  return [el("span", {}, name), el("span", {}, "Tricks: ", el("b", {}, tricks))];
}

function plate(seat) {
  const tags = { dealer: seat.is_dealer, bidder: seat.is_bidder, "sits out": seat.sits_out };
  return el("div", { class: classes({ plate: true, acting: seat.to_act }) },
    el("b", {}, seat.place),
    seat.agent && el("span", { class: "agent", title: seat.agent }, seat.agent),
    Object.keys(tags).map(tag => tags[tag] && el("span", { class: "tag" }, tag)),
    seat.call && el("span", { class: "chip" }, suited(seat.call)));
}

function otherSeat(seat) {
  const cards = seat.open.length
    ? el("div", { class: "open" }, seat.open.map(face))
    : el("div", { class: "backs", role: "img", "aria-label": `${seat.cards} cards` }, backs(seat.cards));
  return el("div", { class: `seat ${seat.place}` }, plate(seat), cards);
}

// A finished trick stays until the next card, so that there is time to see who took it.
function trick(scene) {
  const isFinished = !scene.trick.length;
  return el("div", { id: "trick" }, (isFinished ? scene.last_trick : scene.trick).map(move => {
    const hasWon = isFinished && move.place === scene.last_winner;
    const caption = move.action.includes(":") ? move.label : hasWon && `${move.place} won`;
    return el("div", { class: classes({ [move.place]: true, taken: isFinished, won: hasWon }) },
      played(move), caption && el("span", { class: "chip" }, suited(caption)));
  }));
}

function biddingBox({ scene, picked, suggested }, on) {
  return el("div", { id: "bids", role: "group", "aria-label": "Bids" }, scene.bids.map(bid =>
    el("button", {
      class: classes({ wide: bid.action.includes("MISERE"), suggested: suggested.includes(bid.action) }),
      "data-action": bid.action,
      "aria-disabled": bid.why_not && "true",
      "aria-pressed": `${picked.includes(bid.action)}`,
      click() {
        if (bid.why_not) on.remark(bid.why_not);
        else if (picked.includes(bid.action)) on.move([bid.action]);
        else on.pick([bid.action]);
      },
    }, el("span", {}, suited(bid.label)), el("small", {}, `${bid.value}`))));
}

// Picking a suit bid shows the hand as it would be with those trumps.
function sorted({ scene, picked }) {
  const order = scene.orders[picked[0]?.match(/^\d+([SCDH])$/)?.[1]];
  return order ? order.map(name => scene.hand.find(card => card.card === name)) : scene.hand;
}

function ownCard(card, { scene, picked, suggested }, on) {
  const isPicked = picked.includes(card.card);
  const isSuggested = card.plays.some(play => suggested.includes(play.action));
  const isBarred = card.why_not && scene.my_turn && scene.phase === "play";
  return el("button", {
    class: classes({ barred: isBarred, suggested: isSuggested }),
    "data-action": card.card,
    "aria-label": spoken(card) + (card.from_kitty ? ", from the kitty" : ""),
    "aria-disabled": card.why_not && "true",
    "aria-pressed": (scene.phase === "discard" || isPicked) && `${isPicked}`,
    click() {
      if (card.why_not) on.remark(card.why_not);
      else if (isPicked) on.pick(picked.filter(name => name !== card.card));
      else if (scene.phase === "discard") on.pick([...picked, card.card].slice(-scene.to_discard));
      else if (card.plays.length > 1) on.pick([card.card]);
      else on.move([card.plays[0].action]);
    },
  }, face(card), card.from_kitty && el("span", { class: "kitty" }, "kitty"));
}

function actions({ scene, picked, suggested }, on) {
  const button = (label, click, more = {}) => el("button", { click, ...more }, suited(label));
  const move = (label, action, more = {}) => button(label, () => on.move([action]), {
    "data-action": action, class: classes({ suggested: suggested.includes(action) }), ...more,
  });
  if (scene.phase === "over") {
    const onward = scene.is_over ? ["New match", on.setUp] : ["Next hand", on.next];
    return [
      button(...onward, { id: "onward", class: "main" }),
      button("Review", () => $("review").scrollIntoView({ behavior: "smooth" })),
    ];
  }
  if (!scene.my_turn) return [];
  if (scene.phase === "play") {
    const plays = scene.hand.find(card => card.card === picked[0])?.plays ?? [];
    return plays.map(play => move(play.label, play.action));
  }
  const bid = scene.bids.find(each => each.action === picked[0]);
  const isReady = picked.length === (scene.to_discard || 1);
  const label = scene.phase === "bid" ? `Bid ${bid?.label ?? ""}` : "Discard";
  return [
    scene.phase === "bid" && move("Pass", "PASS", { "aria-keyshortcuts": "p" }),
    button(label, () => on.move(picked), { id: "confirm", class: "main", disabled: !isReady }),
  ];
}

function prompt({ scene, picked }) {
  if (scene.phase === "over") return result(scene);
  if (!scene.my_turn) {
    const verb = { bid: "call", discard: "discard", play: "play" }[scene.phase];
    return `${scene.seats.find(seat => seat.to_act).place} to ${verb}`;
  }
  if (scene.phase === "bid") return scene.winners_choice ?? "Your call: choose a bid, or pass.";
  if (scene.phase === "discard") {
    return `You take the kitty. Discard ${scene.to_discard} (${picked.length} chosen).`;
  }
  if (picked.length) return "Name the suit that the others must follow.";
  return scene.trick.length ? "Your play." : "Your lead.";
}

function result(scene) {
  const hand = scene.sheet.at(-1);
  const tricks = hand.tricks === null ? "" : ` with ${hand.tricks} trick${hand.tricks === 1 ? "" : "s"}`;
  const points = scene.sides.map((side, place) => `${side.name} ${signed(hand.points[place])}`);
  const winners = { Us: "We win", Them: "They win", You: "You win" };
  const ending = scene.winner ? ` ${winners[scene.winner] ?? `${scene.winner} wins`} the match.` : "";
  return `${hand.outcome}${tricks}. ${points.join(", ")}.${ending}`;
}
