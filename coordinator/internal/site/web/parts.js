// The pieces that pages are made of. Each gives null when it has nothing to show.

/** Longer tables and lists show their other rows on request. */
const FIRST_ROWS = 200;

function section(title, content, aside) {
  return content && h("section", null, h("div", { class: "heading" }, h("h2", null, title), aside), content);
}

/** Puts the first items in a holder, and returns a button that adds the rest. */
function fillGradually(holder, items, render, first = FIRST_ROWS) {
  fill(holder, items.slice(0, first).map(render));
  const onclick = ({ target }) => {
    fill(holder, items.map(render));
    holder.children[first].querySelector("a")?.focus();
    target.remove();
  };
  return items.length > first && h("button", { type: "button", class: "button more", onclick }, `Show all ${items.length.toLocaleString("en")}`);
}

/** Makes a table from a function for each column. A column that is empty throughout is left out. */
function table(items, cells) {
  if (!items?.length) return null;
  const columns = Object.entries(cells).filter(([, cell]) => items.some((item) => [cell(item)].flat(Infinity).some(Boolean)));
  const body = h("tbody");
  const more = fillGradually(body, items, (item) => h("tr", null, columns.map(([title, cell]) => h("td", { "data-title": title }, cell(item)))));
  const head = h("thead", null, h("tr", null, columns.map(([title]) => h("th", { scope: "col" }, title))));
  return h("div", null, h("div", { class: "scroll sheet" }, h("table", null, head, body)), more);
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "" && value !== false && value.length !== 0);
  return known.length > 0 ? h("dl", { class: "facts" }, known.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value)))) : null;
}

function nodeList(nodes) {
  if (nodes.length === 0) return null;
  const list = h("ul", { class: "nodes" });
  return h("div", null, list, fillGradually(list, nodes.toSorted(byLabel), (node) => h("li", null, nodeLink(node)), 30));
}

const mono = (text) => text != null && text !== "" && h("code", null, String(text));

const chip = (text, href, title) => h(href ? "a" : "span", { class: "chip", href, title }, text);

const prose = (project, text) => text && markdown(text, project.assets);

/** Returns the start of a description as plain text. */
function summaryOf(node) {
  const start = (node.description ?? "").trim().slice(0, 600);
  const blocks = start ? [...markdown(start.replace(/!\[[^\]]*\]\([^)]*\)/g, ""), new Map()).children] : [];
  return (blocks.find((block) => block.matches("p")) ?? blocks[0])?.textContent;
}

function isBlank(value) {
  return value == null || value === "" || typeof value === "object" && Object.values(value).every(isBlank);
}

/** Shows any value of the manifest, such as a config or `meta`, without its empty parts. */
function outline(value) {
  if (isBlank(value)) return null;
  if (typeof value !== "object") return /^https?:\/\/\S+$/.test(value) ? outwardLink(value, value) : String(value);
  if (Array.isArray(value)) {
    return value.some((item) => typeof item === "object") ? h("div", { class: "items" }, value.map(outline)) : value.join(", ");
  }
  const entries = Object.entries(value).filter(([, item]) => !isBlank(item));
  return h("dl", { class: "outline" }, entries.map(([key, item]) => [h("dt", null, key), h("dd", null, outline(item))]));
}

const boxedOutline = (value) => !isBlank(value) && h("div", { class: "sheet padded" }, outline(value));

const ownerText = (owner) => [owner?.name, owner?.email].flat().filter(Boolean).join(", ");

function timeText(text) {
  const time = new Date(text ?? NaN);
  return Number.isNaN(time.valueOf()) ? text : time.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function page(kicker, title, ...content) {
  return h("article", null, h("header", null, h("p", { class: "kicker" }, kicker), h("h1", null, title)), content);
}
