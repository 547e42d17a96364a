// Every element of the site is made here, and text only ever becomes text nodes.

/** Makes an element. Attributes that are null or false are left out; those that are functions listen to events. */
function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children, skipping those that are null, false or empty. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const ICONS = {
  chevron: "M9 6l6 6-6 6",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  lineage: "M3 9.5h5v5H3zM16 3.5h5v5h-5zM16 15.5h5v5h-5zM8 12h4M16 6h-4v12h4",
  logo: "M3 5h7v5h5v4h-5v5H3zM14 5h7v14h-7",
  menu: "M4 6h16M4 12h16M4 18h16",
  minus: "M5 12h14",
  plus: "M5 12h14M12 5v14",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l4 4",
  theme: "M20 14.5A8 8 0 019.5 4 8 8 0 1020 14.5z",
};

function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

function iconButton(name, label, onclick) {
  return h("button", { type: "button", class: `plain ${name}`, "aria-label": label, title: label, onclick }, icon(name));
}

/** Makes a row of buttons of which one is pressed, and calls choose with its name. */
function switcher(label, names, chosen, choose) {
  const press = (name) => {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", names[i] === name));
    choose(name);
  };
  const buttons = names.map((name) =>
    h("button", { type: "button", "aria-pressed": String(name === chosen), onclick: () => press(name) }, name));
  return h("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}

/** Returns an address if it can only lead to a page, and never run a script. */
function safeAddress(address, protocols = ["http:", "https:", "mailto:"]) {
  try {
    return protocols.includes(new URL(address, "https://relative.invalid/").protocol) ? address : null;
  } catch {
    return null;
  }
}

/** Links to an address from the project, or gives the bare content if the address is unsafe. */
function outwardLink(address, content, title) {
  if (!safeAddress(address)) return h("span", null, content);
  const away = !address.startsWith("#");
  return h("a", { href: address, title, target: away && "_blank", rel: away && "noopener noreferrer" }, content);
}

const collator = new Intl.Collator("en", { numeric: true });

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function pushTo(map, key, value) {
  if (map.has(key)) map.get(key).push(value);
  else map.set(key, [value]);
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) pushTo(groups, keyOf(item), item);
  return groups;
}
