// The page's flow. The server holds the match and every rule; this shows it and sets the pace.

import { GONE, ask } from "./api.js";
import { FIRST_TIME, showFigures, showReplay, showReview } from "./coach.js";
import { isSure, showRules, showSetup } from "./dialogs.js";
import { $, button, fill } from "./dom.js";
import { drawFelt } from "./felt.js";
import { keepingFocus, listenToKeys } from "./keyboard.js";
import { gliding } from "./motion.js";
import { drawPanels } from "./panels.js";
import { drawResult, hideResult } from "./result.js";
import { tell } from "./story.js";

const STALE = 409, AGENT_FAILED = 502;
const BRIEFLY = 0.5, AT_LENGTH = 1.6; // times the usual pause
const GLANCE = 1000, LONG_WAIT = 4000; // milliseconds

const view = { scene: null, picked: [], remark: null, is_swept: true, is_hurried: false };
const pending = new Set();
let pause = null;
let isGone = false;
let clickedAt = null; // the turn

// One of each kind at a time: a browser has few connections, and slow requests would take them all.
async function alone(kind, act) {
  if (pending.has(kind)) return;
  pending.add(kind);
  await act().finally(() => pending.delete(kind));
}

const pace = () => (view.is_hurried ? 0 : Number($("pace").value));

const isUndone = (scene, earlier) => scene.story.length < earlier.story.length;

const on = {
  pick: picked => draw({ picked, remark: null }),
  remark: remark => draw({ remark }),
  move: actions => move("move", { actions }),
  next: () => move("next"),
  hint: () => alone(`hint ${view.scene.turn}`, hint),
  hurry() {
    draw({ is_hurried: true });
    goOn();
  },
  setUp: () => showSetup(view.scene.file, begin).catch(complain),
  showFigures: () => showFigures(view.scene.hint),
  review: hand => showReview(hand).catch(complain),
  replay: showReplay,
};

function draw(changes = {}) {
  const earlier = view.scene;
  const { scene } = Object.assign(view, changes);
  const bidder = scene.seats.find(seat => seat.is_bidder);
  const exits = {
    trick: earlier?.last_winner && !isUndone(scene, earlier) && `pile-${earlier.last_winner}`,
    kitty: bidder?.agent && `seat-${bidder.place}`, // the person's own come face up
  };
  keepingFocus(() => gliding(() => drawFelt(view, on), exits, pace()));
  $("hint").ariaDisabled = !scene.my_turn;
  $("undo").ariaDisabled = !scene.can_undo;
}

function show(scene) {
  const earlier = view.scene;
  if (scene.turn < earlier?.turn || JSON.stringify(scene) === JSON.stringify(earlier)) return;
  const isNew = scene.turn !== earlier?.turn;
  const endsTrick = Boolean(earlier) && !isUndone(scene, earlier) && scene.last_trick.length > 0 && !scene.trick.length;
  const is_hurried = view.is_hurried && scene.seats[0].sits_out;
  draw(isNew ? { scene, picked: [], remark: null, is_swept: !endsTrick, is_hurried } : { scene });
  drawPanels(scene, on);
  if (isNew || scene.unsaved !== earlier.unsaved) warn(scene.unsaved);
  if (!isNew) return;
  keepingFocus(hideResult);
  tell(scene, earlier);
  goOn();
  document.body.dataset.turn = scene.turn;
  if (scene.duplicate?.is_waiting && (scene.result || !earlier)) compare();
}

// A finished trick stays long enough to see who took it. Then comes the result, or an agent's move.
function goOn() {
  clearTimeout(pause);
  if ($("sure").open) return;
  const { scene, is_swept } = view;
  const after = (share, act) => (pause = setTimeout(act, share * pace()));
  if (!is_swept) {
    after(AT_LENGTH, () => {
      draw({ is_swept: true });
      goOn();
    });
  } else if (scene.result) {
    after(BRIEFLY, () => drawResult(scene, on));
  } else if (scene.awaits_agent) {
    const isJustDealt = !scene.story.length;
    after(isJustDealt ? AT_LENGTH : scene.phase === "discard" ? BRIEFLY : 1, () => send("step"));
  }
}

function warn(words, ...buttons) {
  $("trouble").hidden = !words;
  keepingFocus(() => fill($("trouble"), words, " ", buttons));
}

function complain(error, ...remedies) {
  isGone = error.status === GONE;
  const file = view.scene?.file;
  if (isGone) warn(`${error.message} ${file ? `To go on, run: env500 table --resume ${file}` : ""}`);
  else warn(error.message, remedies.length ? remedies : button("Close", carryOn));
}

function carryOn() {
  warn(view.scene.unsaved);
  goOn();
}

// Another page may have moved, or the server may have stopped or come back.
async function refresh() {
  try {
    const scene = await ask("table");
    show(scene);
    if (!isGone) return;
    isGone = false;
    carryOn();
  } catch (error) {
    if (!isGone) complain(error);
  }
}

async function send(name, more = {}) {
  const { turn } = view.scene;
  try {
    show(await ask(name, { turn, ...more }));
  } catch (error) {
    if (turn !== view.scene.turn) return;
    if (error.status === STALE) {
      await refresh();
      if (name !== "step") on.remark(error.message);
    } else if (error.status === AGENT_FAILED && name === "step") {
      complain(error, button("Try again", () => move("step")),
        button("Let natural make this move", standIn, { id: "stand-in" }));
    } else complain(error);
  }
}

const move = (name, more) => alone("move", () => send(name, more));

async function begin(chosen) {
  clearTimeout(pause);
  try {
    show(await ask("new", { turn: (await ask("table")).turn, chosen }));
    showSide(false);
  } catch (error) {
    goOn();
    throw error;
  }
}

// Play waits for the answer. Another page may move meanwhile, and change what is at stake.
async function agreed(kind, deed) {
  const warning = view.scene.warnings[kind];
  clearTimeout(pause);
  const isAgreed = await isSure(warning, deed);
  const isSame = warning === view.scene.warnings[kind];
  if (!isAgreed || !isSame) goOn();
  if (isAgreed && !isSame) on.remark("The table has moved on, so nothing was done.");
  return isAgreed && isSame;
}

async function standIn() {
  if (await agreed("help", "Let natural move")) move("step", { stand_in: true });
}

async function hint() {
  if (!view.scene.my_turn || !(await agreed("help", "Take the hint"))) return;
  goOn();
  const { turn } = view.scene;
  const say = remark => turn === view.scene.turn && on.remark(remark);
  say("The coach is thinking. You need not wait.");
  const later = setTimeout(() => say(`Still thinking. ${FIRST_TIME}`), LONG_WAIT);
  try {
    show(await ask("hint", { turn }));
    say(null);
  } catch (error) {
    say(`${error.message} Ask again to retry.`);
  }
  clearTimeout(later);
}

async function undo() {
  if (!view.scene.can_undo || !(await agreed("undo", "Undo"))) return;
  await move("undo");
  goOn();
}

const compare = () => alone("compare", async () => {
  try {
    show(await ask("compare", {}));
    if (view.scene.duplicate?.is_waiting) show(await ask("compare", {})); // a hand ended meanwhile
  } catch (error) {
    complain(error, button("Try again", () => (carryOn(), compare())), button("Close", carryOn));
  }
});

const showSide = isOpen => ($("menu").ariaExpanded = isOpen);

$("hint").onclick = on.hint;
$("undo").onclick = event => event.detail < 2 && undo();
$("menu").onclick = () => showSide($("menu").ariaExpanded !== "true");
$("show-rules").onclick = () => showRules().catch(complain);
$("show-setup").onclick = on.setUp;
try {
  $("pace").value = localStorage.getItem("pace") ?? $("pace").value;
  $("pace").onchange = () => localStorage.setItem("pace", $("pace").value);
} catch {
  // Where storage is blocked, the pace is not remembered.
}
// The second click of a double click would land on whatever the first one brought under the pointer.
$("felt").addEventListener("click", event => {
  if (event.detail > 1 && view.scene.turn !== clickedAt) event.stopPropagation();
  else clickedAt = view.scene?.turn;
}, { capture: true });
listenToKeys(() => {
  showSide(false);
  on.pick([]);
});
refresh();
setInterval(() => alone("glance", refresh), GLANCE);
