// The page of one resource: what all have, around what its type adds.

function resourcePage(project, node) {
  const [parents, children] = [project.parentsOf(node), project.childrenOf(node)];
  const isTest = (each) => each.resource_type === "test" || each.resource_type === "unit_test";
  const isMacro = (each) => each.resource_type === "macro";
  const tests = isMacro(node) ? [] : children.filter(isTest);
  const entry = project.catalog.get(node.unique_id);
  const title = node.label || labelOf(node);
  const relatives = [
    section("Depends on", nodeList(parents.filter((each) => !isMacro(each)))),
    section("Used by", nodeList(children.filter((each) => (isMacro(node) || !isTest(each)) && !project.isBuiltIn(each)))),
    section("Macros", nodeList(parents.filter((each) => isMacro(each) && !project.isBuiltIn(each)))),
  ].filter(Boolean);

  return page([kindMark(node), kindOf(node).one, h("span", { class: "path" }, node.original_file_path)], title,
    h("p", { class: "chips" },
      isForeign(node) && chip("from another project"),
      isHidden(node) && chip("hidden"),
      tagsOf(node).map((tag) => chip(`#${tag}`, lineageAddress(`tag:${selectable(tag)}`), "Show the lineage of this tag"))),
    prose(project, node.description || entry?.metadata?.comment),
    facts([...commonFacts(project, node), ...catalogFacts(entry)]),
    DETAILS[node.resource_type]?.(project, node),
    section("Columns", columnTable(project, node)),
    inGraph(node) && section("Lineage", nearbyLineage(project, node),
      h("a", { class: "button", href: wholeLineageOf(project, node) }, icon("lineage"), "Whole lineage")),
    relatives.length > 0 && h("div", { class: "relatives" }, relatives),
    section("Tests", testTable(project, node, tests)),
    section("Code", codeViewer({ Source: sourceCodeOf(node), Compiled: node.compiled_code ?? node.compiled_sql }, node.language ?? "sql")),
    section("Meta", boxedOutline({ ...node.source_meta, ...node.meta, ...node.config?.meta })),
    !isForeign(node) && !isBlank(node.config) && h("details", null, h("summary", null, "Configuration"), boxedOutline(node.config)));
}

function commonFacts(project, node) {
  const config = node.config ?? {};
  const built = ["model", "snapshot"].includes(node.resource_type) && !isForeign(node);
  const group = project.listed.find((each) => each.resource_type === "group" && each.name === groupOf(node));
  const versions = node.resource_type !== "model" || node.version == null ? [] : project.listed
    .filter((other) => other.resource_type === "model" && other.name === node.name && other.package_name === node.package_name).sort(byLabel);
  const age = (limit) => limit?.count != null && counted(limit.count, limit.period);
  return [
    ["Name", node.label && node.label !== node.name && mono(node.name)],
    ["Relation", mono(node.relation_name ?? node.node_relation?.relation_name)],
    ["Materialized", built && [config.materialized, config.incremental_strategy ?? config.strategy].filter(Boolean).join(", ")],
    ["Unique key", built && mono([config.unique_key].flat().join(", "))],
    ["Type", node.type],
    ["Maturity", node.maturity],
    ["Address", node.url && outwardLink(node.url, node.url)],
    ["Package", h("a", { href: address("overview", node.package_name) }, node.package_name)],
    ["Source", node.source_name && h("a", { href: address("source_list", node.source_name) }, node.source_name)],
    ["Loader", node.loader],
    ["Loaded at", mono(node.loaded_at_field)],
    ["Warn after", age(node.freshness?.warn_after)],
    ["Fail after", age(node.freshness?.error_after)],
    ["Access", node.access],
    ["Group", group ? h("a", { href: addressOf(group) }, group.name) : groupOf(node)],
    ["Owner", ownerText(node.owner ?? group?.owner)],
    ["Contract", node.contract?.enforced && "enforced"],
    ["Versions", versions.map((each) => chip(`v${each.version}${versionState(each) === "latest" ? " (latest)" : ""}`, each !== node && addressOf(each)))],
    ["Deprecation", timeText(node.deprecation_date)],
    ["Severity", node.resource_type === "test" && config.severity?.toLowerCase()],
    ["Column", mono(node.column_name)],
    ["Returns", mono(node.returns?.data_type)],
  ];
}

function catalogFacts(entry) {
  const statistics = Object.values(entry?.stats ?? {}).filter((statistic) => statistic.include);
  return [
    ["In the warehouse", entry?.metadata?.type?.toLowerCase()],
    ["Warehouse owner", entry?.metadata?.owner],
    ...statistics.map(({ label, value }) => [label, value?.toLocaleString("en")]),
  ];
}

function testName({ test_metadata: generic, resource_type: kind }) {
  if (generic) return [generic.namespace, generic.name].filter(Boolean).join(".");
  return kind === "test" ? "singular" : "unit test";
}

function testArguments(test) {
  return Object.fromEntries(Object.entries(test.test_metadata?.kwargs ?? {}).filter(([name]) => name !== "model" && name !== "column_name"));
}

function columnTable(project, node) {
  return table(project.columnsOf(node), {
    Column: (column) => [h("code", { class: "name" }, column.name), column.absent && chip("not in the warehouse")],
    Type: (column) => mono(column.data_type?.toLowerCase()),
    Description: (column) => [
      prose(project, column.description),
      tagsOf(column).map((tag) => chip(`#${tag}`)),
      outline({ ...column.meta, ...column.config?.meta }),
    ],
    Checks: (column) => [
      (column.constraints ?? []).map(({ type, expression, to }) => chip(type.replace("_", " "), null, `Constraint ${expression ?? to ?? ""}`)),
      column.tests.map((test) => chip(testName(test), addressOf(test), test.name)),
    ],
  });
}

function testTable(project, node, tests) {
  const declaredHere = (test) => !test.test_metadata || project.subjectOf(test) === node;
  return table(tests.toSorted(byLabel), {
    Test: (test) => h("a", { href: addressOf(test), title: test.name }, test.test_metadata ? testName(test) : test.name),
    On: (test) => [!declaredHere(test) && `${labelOf(project.subjectOf(test))} `, mono(test.column_name), !test.test_metadata && chip(testName(test))],
    Details: (test) => [summaryOf(test), outline(testArguments(test))],
    Severity: (test) => test.config?.severity?.toLowerCase(),
  });
}

function argumentSection(project, node) {
  return section("Arguments", table(node.arguments, {
    Argument: (argument) => h("code", { class: "name" }, argument.name),
    Type: (argument) => mono(argument.type ?? argument.data_type),
    Default: (argument) => mono(argument.default_value),
    Description: (argument) => prose(project, argument.description),
  }));
}

function fixture({ rows, fixture: file, format }) {
  if (typeof rows === "string") return codeBlock(rows.trimEnd(), format);
  const names = new Set((rows ?? []).flatMap((row) => Object.keys(row)));
  const text = (value) => (typeof value === "object" ? JSON.stringify(value) : value);
  return table(rows, Object.fromEntries([...names].map((name) => [name, (row) => mono(text(row[name]))])))
    ?? h("p", { class: "muted" }, file ? `The fixture ${file}.` : "No rows.");
}

/** The sections that only one type of resource has. */
const DETAILS = {
  macro: argumentSection,
  function: argumentSection,
  model: (project, node) => section("Constraints", table(node.constraints, {
    Type: (constraint) => constraint.type.replace("_", " "),
    Columns: (constraint) => mono(constraint.columns?.join(", ")),
    Rule: (constraint) => mono(constraint.expression ?? constraint.to),
  })),
  test: (project, node) => section("Arguments", boxedOutline(testArguments(node))),
  unit_test: (project, node) => [
    node.given.map((input) => section(`Given ${input.input}`, fixture(input))),
    section("Expect", fixture(node.expect)),
    section("Overrides", boxedOutline(node.overrides)),
  ],
  metric: (project, node) => section("Definition", boxedOutline({ ...node.type_params, input_measures: null, filter: node.filter })),
  saved_query: (project, node) => [section("Query", boxedOutline(node.query_params)), section("Exports", boxedOutline(node.exports))],
  semantic_model: (project, node) => ["entities", "dimensions", "measures"].map((part) => section(capitalized(part), table(node[part], {
    Name: (item) => h("code", { class: "name" }, item.name),
    Type: (item) => item.type ?? item.agg,
    Expression: (item) => mono(item.expr),
    Description: (item) => prose(project, item.description),
  }))),
  group: (project, node) => section("Members", resourceTable(project.listed.filter((each) => inGraph(each) && groupOf(each) === node.name))),
};
