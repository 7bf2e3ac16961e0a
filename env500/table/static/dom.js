// Building elements. Strings always become text nodes, so no name is ever read as markup.

export const $ = id => document.getElementById(id);

const isShown = part => part !== null && part !== undefined && part !== false && part !== "";
const flat = children => children.flat(Infinity).filter(isShown);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[`on${name}`] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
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

// As `fill`, but a button that stays is the same element, so it keeps its focus and its animation.
export function update(parent, ...children) {
  const old = new Map([...parent.children].map(child => [child.dataset.action, child]));
  const wanted = flat(children).map(child => renewed(old.get(child.dataset.action), child));
  [...parent.children].filter(child => !wanted.includes(child)).forEach(child => child.remove());
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

function renewed(old, fresh) {
  if (!old) return fresh;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  old.onclick = fresh.onclick;
  if (old.innerHTML !== fresh.innerHTML) fill(old, ...fresh.childNodes);
  return old;
}

export const note = (...text) => el("p", { class: "note" }, text);

export const button = (label, click, more = {}) => el("button", { click, ...more }, suited(label));

export const classes = flags => Object.keys(flags).filter(name => flags[name]).join(" ");

export const suited = text =>
  text.split(/([♥♦])/).map(part => (/[♥♦]/.test(part) ? el("span", { class: "red" }, part) : part));

export const signed = number => `${Math.round(number) > 0 ? "+" : ""}${Math.round(number)}`;

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export const row = (cells, more = {}) => el("tr", more, cells.map(cell => el("td", {}, cell)));

export const table = (headings, rows) =>
  el("table", {},
    el("thead", {}, el("tr", {}, headings.map(heading => el("th", { scope: "col" }, heading)))),
    el("tbody", {}, rows));
