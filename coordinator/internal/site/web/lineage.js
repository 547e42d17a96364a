// The lineage page, and the small graph on a resource's page.

/** A larger selection opens with one box for each folder. */
const MAX_UNFOLDED_NODES = 300;
const MAX_FOLDERS = 60;

function nodeBox(node) {
  return { node, label: labelOf(node), kind: node.resource_type, color: customColorOf(node), dashed: isHidden(node) || isForeign(node) };
}

/** Returns the name of the source, package or folder, at most so deep, that a node folds into, and its selector. */
function foldOf(project, node, depth) {
  const term = (method, value) => `${method}:${selectable(value)}`;
  if (node.resource_type === "source") return [node.source_name, term("source", node.source_name)];
  if (node.package_name !== project.name) return [node.package_name, term("package", node.package_name)];
  if (SELECTOR_METHODS.has(node.resource_type)) return [kindOf(node).many, term("resource_type", node.resource_type)];
  const parts = folderOf(node).slice(0, depth);
  // The subfolders of a shallower folder have boxes of their own.
  return [parts.join("/").replace(/^models\//, ""), term("path", [...parts, ...(parts.length < depth ? ["*.*"] : [])].join("/"))];
}

/** Folds nodes into the deepest folders that are still few enough to read. */
function folderBoxes(project, nodes) {
  const deepest = nodes.reduce((most, node) => Math.max(most, folderOf(node).length), 1);
  let boxes = [];
  for (let depth = 1; depth <= deepest; depth++) {
    const folds = grouped(nodes, (node) => foldOf(project, node, depth)[1]);
    if (folds.size > MAX_FOLDERS && depth > 2 && boxes.length > 1) break;
    boxes = [...folds].map(([selector, members]) => ({
      members, selector, label: `${foldOf(project, members[0], depth)[0]} · ${members.length}`, kind: members[0].resource_type,
    }));
  }
  return boxes;
}

/** Gives boxes the edges of the nodes that they stand for. */
function linkBoxes(project, boxes) {
  const membersOf = (box) => box.members ?? [box.node];
  const boxOf = new Map(boxes.flatMap((box) => membersOf(box).map((node) => [node, box])));
  for (const box of boxes) box.children = [];
  for (const box of boxes) {
    const parents = new Set(membersOf(box).flatMap((node) => project.parentsOf(node)).map((parent) => boxOf.get(parent)));
    box.parents = [...parents].filter((parent) => parent && parent !== box);
    for (const parent of box.parents) parent.children.push(box);
  }
  return boxes;
}

const lineageAddress = (select, more) => address("lineage", "", { select, ...more });

const wholeLineageOf = (project, node) => lineageAddress(`+${selectorOf(project, node)}+`);

function nearbyLineage(project, node) {
  const near = [...project.parentsOf(node), ...project.childrenOf(node)].filter(inGraph);
  if (near.length === 0) return null;
  const graph = new Graph({ inline: true, open: (box) => location.assign(addressOf(box.node)) });
  graph.show(linkBoxes(project, [{ ...nodeBox(node), central: true }, ...near.sort(byLabel).map(nodeBox)]));
  graph.element.style.height = `${clamp(graph.size.height + 48, 140, 380)}px`;
  return graph.element;
}

class LineagePage {
  constructor(project, parameters) {
    this.project = project;
    this.omitted = new Set(parameters.get("omit")?.split(","));
    this.by = parameters.get("by");
    const field = (name, label, placeholder) => {
      this[name] = h("input", { value: parameters.get(name), placeholder, spellcheck: "false", autocapitalize: "off", autocomplete: "off" });
      return h("label", { class: name }, h("span", null, label), this[name]);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      this.by = null;
      this.update();
    };
    this.status = h("span", { class: "status", role: "status" });
    this.grain = h("span");
    this.card = h("aside", { class: "picked", hidden: true });
    this.graph = new Graph({ choose: (box) => this.describe(box), open: (box) => location.assign(this.addressOf(box)) });
    this.graph.element.prepend(h("div", { class: "extent" }, this.status, this.grain));
    this.graph.element.append(this.card);
    this.element = h("div", { class: "lineage-page" },
      h("h1", { class: "unseen" }, "Lineage"),
      h("form", { onsubmit },
        field("select", "Select", "+orders+  tag:daily  source:shop+2"),
        field("exclude", "Exclude", "path:models/staging"),
        h("button", { class: "button primary" }, "Show")),
      h("div", { class: "filters" }, this.kindFilters()),
      this.graph.element);
    this.update();
  }

  kindFilters() {
    const present = grouped(this.project.graphNodes, (node) => node.resource_type);
    return [...KINDS].filter(([kind]) => present.has(kind)).map(([kind, { many }]) => {
      const onchange = ({ target }) => {
        this.omitted[target.checked ? "delete" : "add"](kind);
        this.update();
      };
      const box = h("input", { type: "checkbox", checked: !this.omitted.has(kind), onchange });
      box.style.accentColor = `var(--${kind})`;
      return h("label", null, box, many);
    });
  }

  selected() {
    const { project } = this;
    const included = this.select.value.trim() ? [...selectNodes(project, this.select.value)] : project.graphNodes;
    const excluded = selectNodes(project, this.exclude.value);
    return included.filter((node) => !excluded.has(node) && !this.omitted.has(node.resource_type)).sort(byLabel);
  }

  update() {
    const { project } = this;
    let nodes;
    try {
      nodes = this.selected();
    } catch (error) {
      if (!(error instanceof SelectorError)) throw error;
      fill(this.status, h("span", { class: "problem" }, error.message));
      return;
    }
    history.replaceState(null, "", lineageAddress(this.select.value, { exclude: this.exclude.value, omit: [...this.omitted].join(), by: this.by }));
    const folders = folderBoxes(project, nodes);
    const folded = this.by ? this.by === "folders" : nodes.length > MAX_UNFOLDED_NODES && folders.length > 1;
    const named = selectNodes(project, this.select.value.replace(/(?<=^|[\s,])(@|\d*\+)|\+\d*(?=$|[\s,])/g, ""));
    const boxOf = (node) => ({ ...nodeBox(node), central: named.size === 1 && named.has(node) });
    this.graph.show(linkBoxes(project, folded ? folders : nodes.map(boxOf)));
    const total = counted(nodes.length, "node") + (folded ? ` in ${counted(folders.length, "folder")}` : "");
    fill(this.status, nodes.length > 0 ? total : "Nothing matches this selection.");
    const hadFocus = this.grain.contains(document.activeElement);
    fill(this.grain, switcher("One box for each of the", ["Nodes", "Folders"], folded ? "Folders" : "Nodes", (name) => {
      this.by = name.toLowerCase();
      this.update();
    }));
    if (hadFocus) this.grain.querySelector("[aria-pressed=true]").focus();
  }

  addressOf(box) {
    return box.node ? addressOf(box.node) : lineageAddress(box.selector);
  }

  describe(box) {
    this.card.hidden = !box;
    if (!box) return;
    const selector = box.selector ?? selectorOf(this.project, box.node);
    const exclude = () => {
      this.exclude.value = `${this.exclude.value} ${selector}`.trim();
      this.update();
      this.graph.canvas.focus();
    };
    fill(this.card,
      h("strong", null, box.node && kindMark(box.node), box.label),
      h("p", null, box.node ? summaryOf(box.node) || kindOf(box.node).one : box.members.slice(0, 12).map(labelOf).join(", ")),
      h("div", { class: "actions" },
        h("a", { class: "button primary", href: this.addressOf(box) }, "Open"),
        h("a", { class: "button", href: lineageAddress(`+${selector}+`) }, "Its lineage"),
        h("button", { type: "button", class: "button", onclick: exclude }, "Exclude")));
  }
}
