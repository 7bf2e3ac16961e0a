// The rules, the choices for a new match, and asking before what cannot be taken back.

import { ask } from "./api.js";
import { $, el, fill, note } from "./dom.js";

const PLACES = { 3: ["Left", "Right"], 4: ["Left", "Partner", "Right"] };
const NO_RIVAL = { name: "off", about: "Name an agent, and it plays each deal from your seat too, to measure you by." };

export function isSure(warning, deed) {
  if (!warning) return true;
  fill($("question"), warning);
  fill($("yes"), deed);
  $("sure").returnValue = "no";
  $("sure").showModal();
  return new Promise(resolve => ($("sure").onclose = () => resolve($("sure").returnValue === "yes")));
}

// A sentence is shown `data-if` an option is on, or `data-unless` it is.
export async function showRules() {
  const { options } = await ask("choices");
  options.has_teams = options.players === 4;
  options.is_avondale = options.chart === "avondale";
  options.is_open_low = options.open_misere_value === 500;
  const each = (name, act) => $("primer").querySelectorAll(`[data-${name}]`)
    .forEach(part => act(part, options[part.dataset[name]]));
  each("if", (part, value) => (part.hidden = !value));
  each("unless", (part, value) => (part.hidden = Boolean(value)));
  each("value", (part, value) => fill(part, `${value}`));
  $("rules").showModal();
}

// A list of things with a `name`, which says what the chosen one is `about`.
function field(label, id, things, chosen) {
  const about = note(things[chosen].about);
  const select = el("select", { id, change: () => fill(about, things[select.selectedIndex].about) },
    things.map(thing => el("option", {}, thing.name)));
  select.selectedIndex = chosen;
  return el("label", { class: "field", id: `${id}-field` }, el("span", {}, label), select, about);
}

const tickBox = ({ name, about }, at, isTicked) =>
  el("label", { class: "tick" },
    el("input", { type: "checkbox", id: `new-house-${at}`, checked: isTicked && "checked" }),
    el("span", {}, `${name}. `, el("small", {}, about)));

// `begin` is given the places of the choices, and may throw a refusal.
export async function showSetup(file, begin) {
  const { agents, rules, house_rules, chosen, adviser } = await ask("choices");
  const seated = { Partner: adviser };
  PLACES[chosen.agents.length + 1].forEach((place, at) => (seated[place] = chosen.agents[at]));
  const value = id => $(id).selectedIndex;
  const places = () => PLACES[rules[value("new-rules")].players];
  fill($("fields"),
    field("Rules", "new-rules", rules, chosen.rules),
    house_rules.map((rule, at) => tickBox(rule, at, chosen.house_rules.includes(at))),
    PLACES[4].map(place => field(place, `new-${place}`, agents, seated[place])),
    field("Duplicate", "new-rival", [NO_RIVAL, ...agents], (chosen.rival ?? -1) + 1));
  $("fields").onchange = () => ($("new-Partner-field").hidden = !places().includes("Partner"));
  $("fields").onchange();
  $("cancel-setup").onclick = () => $("setup").close();
  $("setup-form").onsubmit = event => {
    event.preventDefault();
    begin({
      rules: value("new-rules"),
      house_rules: [...house_rules.keys()].filter(at => $(`new-house-${at}`).checked),
      agents: places().map(place => value(`new-${place}`)),
      rival: value("new-rival") ? value("new-rival") - 1 : null,
    }).then(() => $("setup").close(), error => fill($("setup-fault"), error.message));
  };
  fill($("leaving"), `The match that you leave stays in ${file}.`);
  fill($("setup-fault"));
  $("setup").showModal();
}
