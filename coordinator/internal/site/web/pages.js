// The pages that cover many resources.

function resourceTable(nodes) {
  return table(nodes.toSorted(byLabel), {
    Name: nodeLink,
    Description: summaryOf,
    Materialized: (node) => node.resource_type === "model" && !isForeign(node) && node.config?.materialized,
    Package: (node) => node.package_name,
  });
}

function overviewPage(project, packageName) {
  const nodes = project.listed.filter((node) => !packageName || node.package_name === packageName);
  const byKind = grouped(nodes, (node) => node.resource_type);
  const tiles = [...KINDS].filter(([kind]) => byKind.has(kind)).map(([kind, { one, many }]) => {
    const count = byKind.get(kind).length;
    return h("a", { href: address("list", kind, { package: packageName }) },
      kindMark({ resource_type: kind }), h("strong", null, count.toLocaleString("en")), " ", count === 1 ? one : many);
  });
  const { adapter_type: adapter, generated_at: generated } = project.metadata;
  const isRoot = !packageName || packageName === project.name;
  const text = project.overview(packageName) ?? (isRoot ? project.overview() : null);
  const guide = "Pick a resource from the tree, press <kbd>/</kbd> to search, or follow the [lineage](#!/lineage).\n\n"
    + "To write this page, add a docs block named `__overview__` to the project.";
  return page(isRoot ? ["project", h("span", { class: "path" }, [adapter, timeText(generated)].filter(Boolean).join(" · "))] : "package",
    packageName || project.name,
    h("div", { class: "tiles" }, tiles),
    prose(project, text ?? (isRoot && guide)));
}

function listPage(project, kind, packageName) {
  const nodes = project.listed.filter((node) => node.resource_type === kind && (!packageName || node.package_name === packageName));
  return KINDS.has(kind) && page(packageName ?? project.name, capitalized(KINDS.get(kind).many), h("section", null, resourceTable(nodes)));
}

function sourcePage(project, name) {
  const tables = project.listed.filter((node) => node.resource_type === "source" && node.source_name === name);
  const [first] = tables;
  return first && page([kindMark(first), "source"], name,
    prose(project, first.source_description),
    facts([["Database", mono(first.database)], ["Schema", mono(first.schema)], ["Loader", first.loader]]),
    section("Tables", resourceTable(tables), h("a", { class: "button", href: lineageAddress(`source:${selectable(name)}+`) }, icon("lineage"), "Lineage")),
    section("Meta", boxedOutline(first.source_meta)));
}

function missingPage(name) {
  return page("not found", "Nothing is here",
    h("p", null, "The project has no ", mono(name), ". It may have been renamed or removed; try the search."));
}
