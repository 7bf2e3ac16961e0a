// The page's flow. The server holds the match and every rule; this shows it and sets the pace.

import { ask } from "./api.js";
import { closeReview, drawAdvice, openReview } from "./coach.js";
import { showRules, showSetup } from "./dialogs.js";
import { $, el, fill } from "./dom.js";
import { drawFelt } from "./felt.js";
import { keepingFocus, listenToKeys } from "./keyboard.js";
import { drawPanels } from "./panels.js";

const STALE = 409;
const AFTER_A_TRICK = 2; // times the usual pause

const view = { scene: null, picked: [], suggested: [], remark: null };
let pause = null;
let isMoving = false;
let clickedAt = null; // the turn

const on = {
  pick: picked => draw({ picked, remark: null }),
  remark: remark => draw({ remark }),
  move: actions => move("move", { actions }),
  next: () => move("next"),
  setUp: () => showSetup(begin).catch(complain),
};

function draw(changes = {}) {
  const { scene } = Object.assign(view, changes);
  keepingFocus(() => drawFelt(view, on));
  $("hint").disabled = !scene.my_turn;
  $("undo").disabled = !scene.can_undo;
  document.body.dataset.turn = scene.turn;
}

function show(scene) {
  const isNew = scene.turn !== view.scene?.turn;
  view.scene = scene;
  drawPanels(scene, review);
  $("trouble").hidden = !scene.unsaved;
  fill($("trouble"), scene.unsaved);
  clearTimeout(pause);
  if (scene.awaits_agent) pause = setTimeout(() => send("step"), pauseBefore(scene));
  if (!isNew) return;
  draw({ picked: [], suggested: [], remark: null });
  drawAdvice(null);
  if (scene.phase !== "over") return;
  openReview(scene.hand_number).catch(complain);
  if (scene.duplicate?.is_waiting) compare();
}

function pauseBefore(scene) {
  const endsTrick = scene.last_trick.length && !scene.trick.length;
  return $("pace").value * (endsTrick ? AFTER_A_TRICK : scene.phase === "discard" ? 0.5 : 1);
}

function complain(error) {
  $("trouble").hidden = false;
  fill($("trouble"), error.message, " ", el("button", { click: refresh }, "Try again"));
}

async function refresh() {
  try {
    show(await ask("table"));
    if (view.scene.duplicate?.is_waiting) compare();
  } catch (error) {
    complain(error);
  }
}

async function send(name, more = {}) {
  const { turn } = view.scene;
  try {
    show(await ask(name, { turn, ...more }));
  } catch (error) {
    if (turn !== view.scene.turn) return;
    if (error.status !== STALE) return complain(error);
    await refresh();
    if (name !== "step") on.remark(error.message);
  }
}

// The person's own requests go one at a time.
async function move(name, more) {
  if (isMoving) return;
  isMoving = true;
  closeReview();
  await send(name, more);
  isMoving = false;
}

async function begin(choices) {
  clearTimeout(pause);
  try {
    const { turn } = await ask("table");
    const scene = await ask("new", { turn, ...choices });
    closeReview();
    show(scene);
  } catch (error) {
    refresh();
    throw error;
  }
}

async function hint() {
  const { turn } = view.scene;
  drawAdvice({ verdict: "Thinking…" });
  on.remark("The coach is thinking. You need not wait.");
  const advice = await ask("hint", { turn }).catch(error => ({ verdict: error.message }));
  if (turn !== view.scene.turn) return;
  drawAdvice(advice);
  draw({ suggested: advice.choices?.[0].moves ?? [], remark: advice.verdict });
  refresh();
}

async function compare() {
  try {
    const scene = await ask("compare", {});
    if (scene.turn === view.scene.turn) drawPanels(scene, review);
  } catch (error) {
    complain(error);
  }
}

async function review(hand) {
  await openReview(hand).catch(complain);
  $("review").scrollIntoView({ behavior: "smooth" });
}

$("hint").onclick = hint;
$("undo").onclick = () => move("undo");
$("show-rules").onclick = () => showRules().catch(complain);
$("show-setup").onclick = on.setUp;
$("pace").value = localStorage.getItem("pace") ?? $("pace").value;
$("pace").onchange = () => localStorage.setItem("pace", $("pace").value);
// The second click of a double click would land on whatever the first one brought under the pointer.
$("felt").addEventListener("click", event => {
  if (event.detail > 1 && view.scene.turn !== clickedAt) event.stopPropagation();
  else clickedAt = view.scene?.turn;
}, { capture: true });
listenToKeys();
refresh();
