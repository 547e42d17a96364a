// The side panel's trees. Only open branches have rows, so the size of a project does not matter.

function sourcePath(node) {
  return ["Sources", { label: node.source_name, href: address("source_list", node.source_name) }];
}

/** Each view gives the branches that lead to a resource, or nothing to leave it out. */
const TREE_VIEWS = {
  Project(node, project) {
    const kind = node.resource_type;
    if (kind === "source") return sourcePath(node);
    if (kind === "group" || kind === "operation" || kind === "unit_test" || node.test_metadata) return null;
    if (SELECTOR_METHODS.has(kind)) return [capitalized(kindOf(node).many)];
    const owner = { label: node.package_name, href: address("overview", node.package_name) };
    if (node.package_name === project.name) return [{ ...owner, first: true }, ...folderOf(node)];
    return [isForeign(node) ? "Other projects" : "Packages", owner, ...folderOf(node)];
  },
  Database(node) {
    const stored = ["model", "source", "seed", "snapshot"].includes(node.resource_type) && node.config?.materialized !== "ephemeral";
    return stored ? [node.database, node.schema].filter(Boolean) : null;
  },
  Groups(node) {
    return inGraph(node) && groupOf(node) ? [groupOf(node)] : null;
  },
};

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

class Tree {
  constructor(project) {
    this.project = project;
    this.built = new Map();
    this.list = h("div", { class: "tree", role: "tree", "aria-label": "Resources", onkeydown: (event) => this.onKey(event) });
    const views = Object.keys(TREE_VIEWS).filter((view) => view === "Project" || project.listed.some((node) => TREE_VIEWS[view](node)));
    this.element = h("nav", { class: "side", "aria-label": "Resources" }, switcher("Tree", views, "Project", (view) => this.use(view)), this.list);
    this.use("Project");
  }

  use(view) {
    if (!this.built.has(view)) this.built.set(view, this.build(view));
    this.view = this.built.get(view);
    this.reveal(this.current);
  }

  build(view) {
    const root = { branches: new Map(), children: [], leaves: new Map() };
    for (const node of this.project.listed) {
      const path = TREE_VIEWS[view](node, this.project);
      if (!path) continue;
      const parent = path.reduce((branch, step) => {
        const fields = typeof step === "string" ? { label: step } : step;
        if (!branch.branches.has(fields.label)) {
          const open = view === "Database" ? branch === root : fields.first || branch.first && fields.label === "models";
          branch.children.push({ ...fields, open, parent: branch, branches: new Map(), children: [] });
          branch.branches.set(fields.label, branch.children.at(-1));
        }
        return branch.branches.get(fields.label);
      }, root);
      const ownName = node.resource_type === "source" ? node.name : labelOf(node);
      const label = view === "Database" ? node.alias ?? node.identifier : ownName;
      root.leaves.set(node, { node, parent, label, href: addressOf(node) });
      parent.children.push(root.leaves.get(node));
    }
    return root;
  }

  /** Marks the resource whose page is open, and opens the branches above it. */
  reveal(node) {
    this.current = node;
    const leaf = this.view.leaves.get(node);
    for (let branch = leaf?.parent; branch; branch = branch.parent) branch.open = true;
    this.render(leaf ?? this.active)?.scrollIntoView({ block: "nearest" });
  }

  /** Makes the rows anew, and returns that of the active item, which alone is a tab stop. */
  render(active) {
    const order = (item) => (item.first ? 0 : item.children ? 1 : 2);
    const visible = (branch, level) => branch.children
      .sort((a, b) => order(a) - order(b) || collator.compare(a.label, b.label))
      .flatMap((item) => [Object.assign(item, { level }), ...(item.open ? visible(item, level + 1) : [])]);
    this.items = visible(this.view, 1);
    this.active = this.items.includes(active) ? active : this.items[0];
    fill(this.list, this.items.map((item) => this.row(item)));
    return this.active?.row;
  }

  row(item) {
    item.row = h("a", {
      role: "treeitem",
      href: item.href,
      title: item.label,
      tabindex: item === this.active ? 0 : -1,
      "aria-level": item.level,
      "aria-expanded": item.children && String(Boolean(item.open)),
      "aria-current": item.node && item.node === this.current && "page",
      onclick: item.children && ((event) => this.toggle(item, event)),
    }, item.node ? kindMark(item.node) : icon("chevron"), h("span", null, item.label));
    item.row.style.setProperty("--level", item.level - 1);
    return item.row;
  }

  /** Opening a branch also opens its page, if it has one, unless that would cover the tree. */
  toggle(item, event) {
    event?.preventDefault();
    item.open = !item.open;
    this.render(item).focus();
    if (event && item.open && item.href && !document.body.classList.contains("menu-open")) location.assign(item.href);
  }

  onKey(event) {
    const item = this.items.find((each) => each.row === event.target);
    if (!item || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = (by) => this.items[this.items.indexOf(item) + by];
    const focus = (next) => {
      if (!next?.row) return;
      [this.active.row.tabIndex, next.row.tabIndex, this.active] = [-1, 0, next];
      next.row.focus();
    };
    switch (event.key) {
      case "ArrowDown": focus(step(1)); break;
      case "ArrowUp": focus(step(-1)); break;
      case "Home": focus(this.items[0]); break;
      case "End": focus(this.items.at(-1)); break;
      case "ArrowRight": if (item.open) focus(step(1)); else if (item.children) this.toggle(item); break;
      case "ArrowLeft": if (item.open) this.toggle(item); else focus(item.parent); break;
      case "Enter": case " ": item.row.click(); break;
      default: return;
    }
    event.preventDefault();
  }
}
