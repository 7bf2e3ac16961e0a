// Building elements. Strings always become text nodes, so no name is ever read as markup.

export const $ = id => document.getElementById(id);

const isShown = part => part !== null && part !== undefined && part !== false && part !== "";
const flat = children => children.flat(Infinity).filter(isShown);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (isShown(value)) element.setAttribute(name, value);
  }
  element.append(...flat(children));
  return element;
}

export const el = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const fill = (element, ...children) => element.replaceChildren(...flat(children));

export const classes = flags => Object.keys(flags).filter(name => flags[name]).join(" ");

export const suited = text =>
  text.split(/([♥♦])/).map(part => (/[♥♦]/.test(part) ? el("span", { class: "red" }, part) : part));

export const signed = number => `${Math.round(number) > 0 ? "+" : ""}${Math.round(number)}`;

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export const table = (headings, rows) =>
  el("table", {},
    el("thead", {}, el("tr", {}, headings.map(heading => el("th", {}, heading)))),
    el("tbody", {}, rows.map(cells => el("tr", {}, cells.map(cell => el("td", {}, cell))))));
