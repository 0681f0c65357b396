// Makes elements. Strings only ever become text nodes, so a label cannot turn into markup.

const SERVICES = ["sensitive", "moderate", "tolerant"];
const SHAPES = { sensitive: "●", moderate: "▲", tolerant: "■" };
const DATA = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const html = (name, attributes = {}, ...children) => furnish(document.createElement(name), attributes, children);
const svg = (name, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

function fill(element, ...children) {
  element.replaceChildren();
  return furnish(element, {}, children);
}

const picture = (width, height, name, label, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, class: name, role: "img", "aria-label": label }, children);

const marked = (service, text = service) => html("span", { class: service && `marked ${service}` }, text);
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
const brief = (value) => value.toFixed(value < 1 ? 2 : value < 100 ? 1 : 0);
const signed = (length) => (length > 0 ? `+${length}` : `−${-length}`);

// Cuts a text to what fits a width, at a font size.
function fitted(text, width, size) {
  const letters = [...text], room = Math.floor(width / (0.6 * size));
  return letters.length <= room ? text : room < 3 ? "" : `${letters.slice(0, room - 1).join("")}…`;
}

// Dots for sensitive, dashes for moderate and a solid line for tolerant.
function setStrand(line, service, width) {
  const dashes = { sensitive: `0 ${1.45 * width}`, moderate: `${10 + width} ${3 + width / 6}` }[service] ?? "none";
  return furnish(line, { class: `strand ${service}`, "stroke-width": width, "stroke-dasharray": dashes }, []);
}

// `onChoice` hears of the one service that is to be shown, or of null for all.
function legend(onChoice) {
  let chosen = null;
  const buttons = SERVICES.map((service) => {
    const line = setStrand(svg("line", { x1: 4, x2: 48, y1: 8, y2: 8 }), service, 7);
    const onclick = () => {
      chosen = chosen === service ? null : service;
      buttons.forEach((button) => button.setAttribute("aria-pressed", button.value === chosen));
      onChoice(chosen);
    };
    return html("button", { value: service, "aria-pressed": false, onclick }, svg("svg", { viewBox: "0 0 48 16" }, line), service);
  });
  return html("div", { class: "legend" }, buttons);
}
