// The search box. Every word must occur somewhere in a resource; where it does decides the rank.

const SHOWN_RESULTS = 50;

/** The places that are searched after the name, best first. */
const SEARCHED_FIELDS = {
  relation: (node) => [node.alias, node.identifier, node.label].filter(Boolean).join(" "),
  tag: (node) => tagsOf(node).join(", "),
  column: (node, project) => [...new Set([node, project.catalog.get(node.unique_id)].flatMap((each) => Object.keys(each?.columns ?? {})))].join(", "),
  description: (node) => node.description ?? "",
  "column description": (node) => Object.values(node.columns ?? {}).map((column) => column.description).join(" "),
  code: (node) => (node.test_metadata ? "" : sourceCodeOf(node) ?? ""),
};

function searchIndex(project) {
  return project.listed.map((node) => ({
    node,
    name: labelOf(node).toLowerCase(),
    fields: Object.values(SEARCHED_FIELDS).map((read) => read(node, project).toLowerCase()),
  }));
}

/** Returns how well a word fits, from 0 for the very name, or -1 if it does not occur. */
function closeness({ name, fields }, word) {
  if (name.includes(word)) return name === word ? 0 : name.startsWith(word) ? 1 : 2;
  const field = fields.findIndex((text) => text.includes(word));
  return field < 0 ? -1 : 3 + field;
}

function search(index, words) {
  // A generic test's name repeats those of its model and column, which should come first.
  const handicap = (node) => (node.test_metadata ? 100 : inGraph(node) ? 0 : 0.5);
  return index.flatMap((entry) => {
    const scores = words.map((word) => closeness(entry, word));
    return scores.includes(-1) ? [] : { entry, scores, total: scores.reduce((a, b) => a + b, handicap(entry.node)) };
  }).sort((a, b) => a.total - b.total || a.entry.name.length - b.entry.name.length || (a.entry.name < b.entry.name ? -1 : 1));
}

function highlighted(text, word, before = Infinity) {
  const at = text.toLowerCase().indexOf(word);
  if (at < 0) return text;
  const start = Math.max(at - before, 0);
  return [start > 0 && "…", text.slice(start, at), h("mark", null, text.slice(at, at + word.length)), text.slice(at + word.length, at + 200)];
}

class SearchBox {
  constructor(project) {
    this.project = project;
    this.input = h("input", {
      type: "search", role: "combobox", placeholder: "Search", "aria-label": "Search", "aria-controls": "results", "aria-expanded": "false",
      autocomplete: "off", autocapitalize: "off", spellcheck: "false",
      oninput: () => this.update(), onfocus: () => this.update(), onblur: () => this.setOpen(false), onkeydown: (event) => this.onKey(event),
    });
    this.list = h("div", { id: "results", role: "listbox", "aria-label": "Results", tabindex: -1 });
    this.count = h("p", { role: "status" });
    // A press must not take the focus, or the list would close before the click.
    this.panel = h("div", { class: "results", hidden: true, onmousedown: (event) => event.preventDefault() }, this.list, this.count);
    this.element = h("div", { class: "search-box", role: "search" }, icon("search"), this.input, h("kbd", { "aria-hidden": "true" }, "/"), this.panel);
  }

  setOpen(open) {
    this.panel.hidden = !open;
    this.input.setAttribute("aria-expanded", open);
  }

  update() {
    const words = this.input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.length > 0 ? search(this.index ??= searchIndex(this.project), words) : [];
    fill(this.list, found.slice(0, SHOWN_RESULTS).map((result, i) => this.option(result, words, i)));
    fill(this.count, found.length > SHOWN_RESULTS && `The first ${SHOWN_RESULTS} of `, counted(found.length, "result"));
    this.setOpen(words.length > 0);
    this.activate(0);
  }

  option({ entry: { node }, scores }, words, i) {
    const weakest = scores.indexOf(Math.max(...scores));
    const [place, read] = Object.entries(SEARCHED_FIELDS)[scores[weakest] - 3] ?? [];
    const onclick = () => {
      this.input.value = "";
      document.querySelector("main").focus();
    };
    return h("a", { id: `result-${i}`, role: "option", tabindex: -1, href: addressOf(node), onclick },
      kindMark(node),
      h("strong", null, highlighted(labelOf(node), words[0])),
      h("span", { class: "muted" }, `${kindOf(node).one} · ${node.package_name}`),
      h("small", null, place ? [`${place}: `, highlighted(read(node, this.project), words[weakest], 30)] : summaryOf(node)));
  }

  activate(i) {
    const options = [...this.list.children];
    this.active = (i + options.length) % options.length;
    options.forEach((option, at) => option.setAttribute("aria-selected", at === this.active));
    options[this.active]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", options[this.active]?.id ?? "");
  }

  onKey(event) {
    switch (event.key) {
      case "ArrowDown": this.activate(this.active + 1); break;
      case "ArrowUp": this.activate(this.active - 1); break;
      case "Enter": this.list.children[this.active]?.click(); break;
      case "Escape": document.querySelector("main").focus(); break;
      default: return;
    }
    event.preventDefault();
  }
}
