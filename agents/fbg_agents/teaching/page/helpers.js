// The page's data, which data.py describes, and small helpers. Names only ever become text nodes.

const byId = (id) => document.getElementById(id);
const page = JSON.parse(byId("data").textContent);
const allArms = page.names.map((_, arm) => arm);
const armsHaveNames = page.names.some((name, arm) => name !== String(arm));

function withContent(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    node.setAttribute(key, value);
  }
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return withContent(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS(byId("board").namespaceURI, tag);
  return withContent(node, attributes, children);
}

/** The class attribute for the keys whose values are true. */
function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function twoDigits(value) {
  return value.toFixed(2).replace("-0.00", "0.00");
}

function lossText(loss) {
  return Number.isInteger(loss) ? String(loss) : twoDigits(loss);
}

function countText(count) {
  return count.toLocaleString("en");
}

function shortened(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function armTitle(arm) {
  return armsHaveNames ? `${shortened(page.names[arm], 40)} (arm ${arm})` : `arm ${arm}`;
}
