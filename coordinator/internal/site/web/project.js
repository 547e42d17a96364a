// The manifest and the catalog, indexed. Resources stay the manifest's own objects.

/** The resource types in the order in which they are listed. Those with `graph` stand in the lineage. */
const KINDS = new Map(Object.entries({
  model: { one: "model", many: "models", mark: "M", graph: true },
  source: { one: "source", many: "sources", mark: "S", graph: true },
  seed: { one: "seed", many: "seeds", mark: "D", graph: true },
  snapshot: { one: "snapshot", many: "snapshots", mark: "H", graph: true },
  function: { one: "function", many: "functions", mark: "F", graph: true },
  exposure: { one: "exposure", many: "exposures", mark: "E", graph: true },
  semantic_model: { one: "semantic model", many: "semantic models", mark: "L", graph: true },
  metric: { one: "metric", many: "metrics", mark: "#", graph: true },
  saved_query: { one: "saved query", many: "saved queries", mark: "Q", graph: true },
  analysis: { one: "analysis", many: "analyses", mark: "A", graph: true },
  test: { one: "data test", many: "data tests", mark: "T" },
  unit_test: { one: "unit test", many: "unit tests", mark: "U" },
  macro: { one: "macro", many: "macros", mark: "{" },
  operation: { one: "hook", many: "hooks", mark: "O" },
  group: { one: "group", many: "groups", mark: "G" },
}));

const SECTIONS = [
  "nodes", "sources", "functions", "exposures", "semantic_models", "metrics", "saved_queries", "unit_tests", "macros", "groups",
];

class Project {
  constructor(manifest, catalog, assets) {
    this.metadata = manifest.metadata ?? {};
    this.name = this.metadata.project_name ?? "Project";
    this.docs = Object.values(manifest.docs ?? {});
    this.catalog = new Map(Object.entries({ ...catalog?.nodes, ...catalog?.sources }));
    this.assets = new Map(Object.entries(assets ?? {}));

    const all = SECTIONS.flatMap((section) => Object.values(manifest[section] ?? {}))
      .filter((node) => KINDS.has(node.resource_type) && node.config?.enabled !== false)
      .filter((node) => !isForeign(node) || !/^(analysis|operation)\./.test(node.unique_id));
    this.byId = new Map(all.map((node) => [node.unique_id, node]));
    this.parents = new Map();
    this.children = new Map();
    for (const node of all) {
      for (const id of new Set([...node.depends_on?.nodes ?? [], ...node.depends_on?.macros ?? []])) {
        const parent = this.byId.get(id);
        if (!parent) continue;
        pushTo(this.parents, node, parent);
        pushTo(this.children, parent, node);
      }
    }
    /** What the tree, the lists and the search show. */
    this.listed = all.filter((node) => !isHidden(node) && !this.isBuiltIn(node));
    this.graphNodes = all.filter(inGraph);
  }

  isBuiltIn(node) {
    return node.resource_type === "macro" && ["dbt", `dbt_${this.metadata.adapter_type}`].includes(node.package_name);
  }

  parentsOf(node) {
    return this.parents.get(node) ?? [];
  }

  childrenOf(node) {
    return this.children.get(node) ?? [];
  }

  /** Returns the text of the docs block that is the front page of the project, or of one package. */
  overview(packageName) {
    const blocks = this.docs.filter((doc) => doc.name === `__${packageName ?? "overview"}__` && doc.package_name !== "dbt");
    return (blocks.find((doc) => doc.package_name === this.name) ?? blocks[0])?.block_contents;
  }

  /** Returns the resource that a test is declared on, which for a relationship is one of two parents. */
  subjectOf(test) {
    const parents = this.parentsOf(test).filter(inGraph);
    const call = String(test.test_metadata?.kwargs?.model);
    return this.byId.get(test.attached_node)
      ?? parents.find((parent) => call.includes(`source('${parent.source_name}', '${parent.name}')`))
      ?? parents.at(-1);
  }

  /** Joins the warehouse's columns, in its order, with those that the project describes. */
  columnsOf(node) {
    const key = (name) => name.replace(/^["`]|["`]$/g, "").toLowerCase();
    const described = Object.values(node.columns ?? {});
    const exact = new Map(described.map((column) => [column.name, column]));
    const folded = new Map(described.map((column) => [key(column.name), column]));
    const unmatched = new Set(described);
    const entry = this.catalog.get(node.unique_id);
    const columns = Object.values(entry?.columns ?? {}).sort((a, b) => a.index - b.index).map((found) => {
      const column = exact.get(found.name) ?? folded.get(key(found.name));
      unmatched.delete(column);
      return { ...column, name: found.name, data_type: found.type, description: column?.description || found.comment };
    });
    for (const column of unmatched) columns.push({ ...column, absent: Boolean(entry) });

    const tests = grouped(
      this.childrenOf(node).filter((child) => child.column_name && this.subjectOf(child) === node),
      (test) => key(test.column_name));
    return columns.map((column) => ({ ...column, tests: tests.get(key(column.name)) ?? [] }));
  }
}

const kindOf = (node) => KINDS.get(node.resource_type);

const inGraph = (node) => kindOf(node).graph === true;

const isHidden = (node) => node.docs?.show === false || node.config?.docs?.show === false;

const tagsOf = (node) => [...new Set([node.tags ?? [], node.config?.tags ?? []].flat())];

const groupOf = (node) => node.group ?? node.config?.group;

const folderOf = (node) => (node.original_file_path ?? "").split(/[\\/]/).slice(0, -1);

const sourceCodeOf = (node) => node.raw_code ?? node.raw_sql ?? node.macro_sql;

/** Tells whether a node is another project's, known only from that project's manifest. */
const isForeign = (node) => node.resource_type === "model" && !node.original_file_path;

function labelOf(node) {
  if (node.resource_type === "source") return `${node.source_name}.${node.name}`;
  return node.resource_type === "model" && node.version != null ? `${node.name}.v${node.version}` : node.name;
}

const byLabel = (a, b) => collator.compare(labelOf(a), labelOf(b));

function customColorOf(node) {
  const color = node.docs?.node_color ?? node.config?.docs?.node_color;
  return typeof color === "string" && /^(#[\da-f]+|[a-z]+)$/i.test(color) && CSS.supports("color", color) ? color : null;
}

/** Returns a route's address. They have dbt's form, so that old links and Airflow's frame keep working. */
function address(page, name, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#!/${page}${name ? `/${encodeURIComponent(name)}` : ""}${query && `?${query}`}`;
}

const addressOf = (node) => address(node.resource_type, node.unique_id);

function kindMark(node) {
  const mark = h("span", { class: "mark", "data-mark": kindOf(node).mark, "aria-hidden": "true" });
  mark.style.setProperty("--kind", customColorOf(node) ?? `var(--${node.resource_type}, var(--muted))`);
  return mark;
}

const nodeLink = (node) => h("a", { class: "node", href: addressOf(node) }, kindMark(node), h("span", null, labelOf(node)));
