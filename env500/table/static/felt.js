// The table itself: the seats, the trick, and whatever the person can do now.

import { backs, face } from "./cards.js";
import { $, button, classes, el, fill, suited, update } from "./dom.js";

// `view` has the scene, the bid or cards `picked` so far, any `remark`, and whether a finished
// trick `is_swept`. `on` has what to call when the person acts.
export function drawFelt(view, on) {
  const { scene } = view;
  const [me, ...others] = scene.seats;
  const dealer = `seat-${scene.seats.find(seat => seat.is_dealer).place}`;
  Object.assign($("felt").dataset, { phase: scene.phase, players: scene.seats.length });
  if (scene.phase === "bid") $("felt").dataset.from = dealer;
  else delete $("felt").dataset.from;
  fill($("score"), scene.sides.map(side => el("span", {}, `${side.name} `, el("b", {}, `${side.score}`))));
  fill($("contract"), contract(scene));
  fill($("others"), others.map(seat => otherSeat(seat, scene.phase === "over")));
  fill($("me"), plate(me));
  $("kitty").hidden = scene.phase !== "bid";
  fill($("kitty"), scene.phase === "bid" && backs("kitty", 3));
  fill($("trick"), trick(view));
  $("bids").hidden = !scene.bids.length;
  update($("bids"), scene.bids.map(bid => bidButton(bid, view, on)));
  const hand = scene.phase === "over" ? [] : scene.hand;
  update($("hand"), hand.map((card, at) => cardButton(card, at - (hand.length - 1) / 2, view, on)));
  update($("actions"), actions(view, on));
  drawPrompt(view);
}

function contract(scene) {
  if (!scene.contract) return el("span", {}, scene.phase === "bid" ? "No bid yet" : "No contract");
  const { label, by, value } = scene.contract;
  const name = el("span", {}, el("b", { class: "chip" }, suited(label)), ` by ${by}, for ${value}`);
  const tricks = scene.sides.map(side => `${side.name} ${side.tricks}`).join(" · ");
  return [name, el("span", {}, scene.phase === "bid" ? "is the highest bid" : ["Tricks: ", el("b", {}, tricks)])];
}

function plate(seat) {
  const tags = { dealer: seat.is_dealer, bidder: seat.is_bidder, "sits out": seat.sits_out, "face up": seat.is_exposed };
  const pile = { id: `pile-${seat.place}`, class: classes({ pile: true, empty: !seat.tricks }) };
  return el("div", { id: `seat-${seat.place}`, class: classes({ plate: true, acting: seat.to_act }) },
    el("span", { class: "who" },
      el("b", {}, seat.place),
      seat.agent && el("span", { class: "agent", title: seat.agent }, seat.agent),
      el("span", { class: "tag" }, Object.keys(tags).findLast(tag => tags[tag]))),
    seat.call ? el("b", { class: "chip" }, suited(seat.call))
      : el("span", { ...pile, role: "img", "aria-label": `Tricks taken: ${seat.tricks}` }, `${seat.tricks}`));
}

function otherSeat(seat, isOver) {
  const count = isOver ? 0 : seat.cards;
  const cards = seat.open.length && !isOver
    ? el("div", { class: "open" }, seat.open.map(face))
    : el("div", { class: "backs", role: "img", "aria-label": `${count} cards` }, backs(seat.place, count));
  return el("div", { class: classes({ seat: true, [seat.place]: true, out: seat.sits_out }) }, plate(seat), cards);
}

// What goes under a played card, if anything.
export const caption = (move, at) => (move.action.includes(":") ? move.label : at === 0 && "led");

function trick({ scene, is_swept }) {
  const isFinished = !scene.trick.length;
  const moves = !isFinished ? scene.trick : is_swept ? [] : scene.last_trick;
  return moves.map((move, at) => {
    const hasWon = isFinished && move.place === scene.last_winner;
    const words = [caption(move, at), hasWon && "won"].filter(Boolean).join(", ");
    return el("div", { class: classes({ [move.place]: true, won: hasWon }), "data-from": `seat-${move.place}` },
      face(move), words && el("span", { class: "chip" }, suited(words)));
  });
}

const isSuggested = (scene, action) => scene.hint?.choices[0].moves.includes(action);

function bidButton(bid, { scene, picked }, on) {
  const isPicked = picked.includes(bid.action);
  return el("button", {
    class: classes({ wide: bid.action.includes("MISERE"), suggested: isSuggested(scene, bid.action) }),
    tabindex: -1,
    "data-action": bid.action,
    "aria-label": `${bid.said}, for ${bid.value}`,
    "aria-disabled": bid.why_not && "true",
    "aria-pressed": `${isPicked}`,
    click: () => (bid.why_not ? on.remark(bid.why_not) : on.pick(isPicked ? [] : [bid.action])),
  }, el("span", {}, suited(bid.label)), el("small", {}, `${bid.value}`));
}

function cardButton(card, fromMiddle, { scene, picked }, on) {
  const isPicked = picked.includes(card.card);
  const look = {
    barred: card.why_not && scene.my_turn && scene.phase === "play",
    suggested: card.plays.some(play => isSuggested(scene, play.action)),
  };
  function click() {
    if (card.why_not) on.remark(card.why_not);
    else if (isPicked) on.pick(picked.filter(name => name !== card.card));
    else if (scene.phase === "play" && card.plays.length > 1) on.pick([card.card]);
    else if (scene.phase === "play") on.move([card.plays[0].action]);
    else if (picked.length < scene.to_discard) on.pick([...picked, card.card]);
    else on.remark(`You have chosen ${picked.length}. Choose one of them again to let it go.`);
  }
  return el("button", {
    click,
    class: classes(look),
    tabindex: -1,
    "--at": fromMiddle,
    "data-action": card.card,
    "data-from": card.from_kitty && "kitty",
    "aria-label": card.said + (card.from_kitty ? ", from the kitty" : ""),
    "aria-disabled": card.why_not && "true",
    "aria-pressed": (scene.phase === "discard" || isPicked) && `${isPicked}`,
  }, face(card), card.from_kitty && el("span", { class: "new" }, "new"));
}

function actions({ scene, picked, is_hurried }, on) {
  const offer = (action, label, click, more = {}) => button(label, click, { "data-action": action, ...more });
  const move = (label, action) =>
    offer(action, label, () => on.move([action]), { class: classes({ suggested: isSuggested(scene, action) }) });
  if (scene.phase === "over") return [];
  if (scene.seats[0].sits_out) return !is_hurried && offer("skip", "Skip to the result", on.hurry);
  if (!scene.my_turn) return [];
  const figures = scene.hint && offer("figures", "Figures", on.showFigures);
  if (scene.phase === "play") {
    const plays = scene.hand.find(card => card.card === picked[0])?.plays ?? [];
    return plays.length ? plays.map(play => move(play.label.replace("Joker ", ""), play.action)) : figures;
  }
  const bid = scene.bids.find(each => each.action === picked[0]);
  const label = scene.phase === "bid" ? `Bid ${bid?.label ?? ""}` : `Discard ${picked.length} of ${scene.to_discard}`;
  const disabled = picked.length !== (scene.to_discard || 1) && "disabled";
  const confirm = offer("confirm", label, () => on.move(picked), { id: "confirm", class: "main", disabled });
  // Hint keeps the place of Figures, so that nothing slides under the pointer when a hint arrives.
  return [confirm, scene.phase === "bid" && move("Pass", "PASS"), figures ?? offer("ask", "Hint", on.hint)];
}

function drawPrompt({ scene, picked, remark }) {
  const naming = scene.phase === "play" && picked.length > 0 && "Name the suit that the others must follow.";
  const hint = scene.hint && `${scene.hint.instruction}. ${scene.hint.reason}`;
  const text = remark || naming || hint || scene.prompt;
  if ($("prompt").textContent !== text) fill($("prompt"), suited(text)); // or it would be read out again
  $("prompt").className = classes({ remark: text !== scene.prompt || scene.seats[0].sits_out });
}
