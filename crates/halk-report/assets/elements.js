// Building elements and wording numbers. Text enters the page only as text nodes, never as markup.

// Blue, orange and grey stay apart under every kind of colour blindness.
const BLUE = "#0b66b3", ORANGE = "#d9730d", GREY = "#97a1ac", INK = "#17212b", RULE = "#e8ebef";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const refill = (node, ...children) => (node.replaceChildren(), filled(node, {}, children));
const byId = (id) => document.getElementById(id);

const known = (value) => value != null && Number.isFinite(value);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const range = (length) => Array.from({ length }, (_, index) => index);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const ascending = (values) => values.filter(known).sort((a, b) => a - b);
const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];
const extent = (values) =>
  values.filter(known).reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

const count = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share, digits = 1) => (known(share) ? `${(100 * share).toFixed(digits)}%` : "–");
const signed = (share) => (share > 0 ? "+" : "") + percent(share).replace("-", "−");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const compareNames = new Intl.Collator("en", { numeric: true }).compare;
const byName = (map, sites) => [...sites].sort((a, b) => compareNames(map.name[a], map.name[b]));
const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

function number(value, digits = 4) {
  if (!known(value)) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) return value.toExponential(digits - 1).replace(/\.?0+e/, "e");
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

function card(title, control, ...content) {
  return html("figure", { class: "card" }, html("div", { class: "head" }, html("h3", {}, title), control), ...content);
}

const hint = (...text) => html("p", { class: "hint" }, ...text);

/** A drop-down list of `names`, or nothing if there is no choice. */
function chooser(label, names, chosen, choose) {
  const options = names.map((name, index) => html("option", { selected: index === chosen }, shortened(name, 40)));
  const change = (event) => choose(event.target.selectedIndex);
  return names.length > 1 && html("select", { "aria-label": label, change }, options);
}

/** A table whose rows are [name, ...cells]. */
function table(header, rows) {
  const row = ([name, ...cells]) =>
    html("tr", {}, html("th", { class: "name", scope: "row", title: name }, name), cells.map((cell) => html("td", {}, cell)));
  const head = html("thead", {}, html("tr", {}, header.map((name) => html("th", {}, name))));
  return html("div", { class: "scrolls" }, html("table", {}, head, html("tbody", {}, rows.map(row))));
}

/** A box that is drawn again whenever its width changes. `draw(width, tip)` returns its picture. */
function canvas(draw) {
  const box = html("div", { class: "canvas" });
  const label = html("div", { class: "tip", hidden: true });
  const tip = (text, x, y) => {
    label.hidden = !text;
    label.textContent = text;
    label.style.left = `${x > box.clientWidth / 2 ? Math.max(0, x - 12 - label.offsetWidth) : x + 12}px`;
    label.style.top = `${y}px`;
  };
  box.addEventListener("pointerleave", () => tip(""));
  let drawn = 0;
  box.fit = () => {
    if (box.clientWidth > 0 && box.clientWidth !== drawn) refill(box, draw((drawn = box.clientWidth), tip), label);
  };
  return box;
}

const fitCanvases = () => document.querySelectorAll(".canvas").forEach((box) => box.fit());

function pointer(event) {
  const { left, top } = event.currentTarget.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
