// The rules, and the choices for a new match.

import { ask } from "./api.js";
import { $, el, fill } from "./dom.js";

const PLACES = { 3: ["Left", "Right"], 4: ["Left", "Partner", "Right"] };

// A sentence is shown `data-if` an option is on, or `data-unless` it is.
export async function showRules() {
  const { options } = await ask("choices");
  options.has_teams = options.players === 4;
  const each = (name, act) => $("primer").querySelectorAll(`[data-${name}]`)
    .forEach(part => act(part, options[part.dataset[name]]));
  each("if", (part, value) => (part.hidden = !value));
  each("unless", (part, value) => (part.hidden = Boolean(value)));
  each("value", (part, value) => fill(part, `${value}`));
  $("rules").showModal();
}

function field(label, id, options, chosen) {
  const select = el("select", { id }, options.map(text => el("option", {}, text)));
  select.selectedIndex = Math.min(chosen, options.length - 1);
  return el("label", {}, label, select);
}

// `begin` is given the places of the choices, and may throw a refusal.
export async function showSetup(begin) {
  const { agents, rules, house_rules, chosen, adviser } = await ask("choices");
  const seated = { Partner: adviser };
  PLACES[chosen.agents.length + 1].forEach((place, at) => (seated[place] = chosen.agents[at]));
  const value = id => $(id).selectedIndex;
  const places = () => PLACES[rules[value("new-rules")].players];

  const seats = el("div");
  const drawSeats = () => fill(seats,
    field("Your seat", "new-seat", ["You", ...places()].map((_, seat) => `${seat}`), chosen.seat),
    places().map(place => field(place, `new-${place}`, agents, seated[place])));
  const names = rules.map(each => `${each.name} (${each.players} players)`);
  fill($("fields"),
    field("Rules", "new-rules", names, chosen.rules),
    house_rules.map((label, at) =>
      field(label, `new-house-${at}`, ["no", "yes"], Number(chosen.house_rules.includes(at)))),
    seats,
    field("Duplicate", "new-rival", ["off", ...agents], (chosen.rival ?? -1) + 1));
  drawSeats();
  $("new-rules").onchange = drawSeats;
  $("cancel-setup").onclick = () => $("setup").close();
  $("setup-form").onsubmit = event => {
    event.preventDefault();
    begin({
      rules: value("new-rules"),
      house_rules: [...house_rules.keys()].filter(at => value(`new-house-${at}`)),
      seat: value("new-seat"),
      agents: places().map(place => value(`new-${place}`)),
      rival: value("new-rival") ? value("new-rival") - 1 : null,
    }).then(() => $("setup").close(), error => fill($("setup-fault"), error.message));
  };
  fill($("setup-fault"));
  $("setup").showModal();
}
